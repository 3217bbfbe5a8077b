// Tables of numbers as text. What could be read in two ways is refused, with its line.
#include "base/dtype.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/csv_rows.h"
#include "io/draft.h"
#include "ops/host/element_text.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <weft.h>

#define DIGITS "0123456789"

// A cell, for a message. Its line is 0 until there is one.
struct place {
    int64_t line;
    size_t column;
    char text[44];
};

#define PLACE "line %" PRId64 ", column %zu: '%s'"
#define PLACE_OF(place) (place).line, (place).column + 1, (place).text

struct table {
    wf_dtype dtype;
    const wf_csv_options *options;
    union scalar *values;
    size_t capacity;
    int64_t rows;
    size_t width;
    int64_t first_line;
    // The last row of names before the numbers.
    int64_t header_line;
    size_t header_width;
    bool has_row_labels; // in a first column without a name, as pandas and R write them
    // What tells how to read the numbers.
    struct place first_point, first_comma;
    bool has_sure_decimal, has_whole_number, counts_from_zero;
    char separator;
    struct text scratch;
};

static struct place place_of(const struct csv_row *row, size_t column) {
    struct place place = {row->line, .column = column};
    struct csv_cell cell = row->cells[column];
    size_t shown = MIN(cell.length, sizeof place.text - sizeof "...");
    for (size_t i = 0; i < shown; i++)
        place.text[i] = (unsigned char)cell.text[i] < ' ' ? '?' : cell.text[i];
    if (shown < cell.length) memcpy(place.text + shown, "...", sizeof "...");
    return place;
}

// ---- Numbers ----

static bool may_have_decimal_commas(const struct table *table) {
    if (table->options->decimal_mark) return table->options->decimal_mark == ',';
    return table->separator != ',' && table->separator != ' ';
}

static bool read_float(struct table *table, struct csv_cell cell, double *value) {
    const char *comma = may_have_decimal_commas(table) ? strchr(cell.text, ',') : NULL;
    if (table->options->decimal_mark == ',' && strchr(cell.text, '.')) return false;
    if (comma) {
        text_truncate(&table->scratch, 0);
        text_format(&table->scratch, "%.*s.%s", (int)(comma - cell.text), cell.text, comma + 1);
        cell.text = text_string(&table->scratch);
    }
    char *end;
    *value = strtod(cell.text, &end);
    return cell.length > 0 && end == cell.text + cell.length;
}

static bool read_integer(wf_dtype dtype, struct csv_cell cell, union scalar *value) {
    char *end;
    errno = 0;
    bool is_negative = cell.text[strspn(cell.text, " \t")] == '-';
    if (is_negative)
        value->i = strtoll(cell.text, &end, 10);
    else
        value->u = strtoull(cell.text, &end, 10);
    bool fits = is_negative ? value->i >= dtype_table[dtype].lowest
                            : value->u <= dtype_table[dtype].highest || dtype == WF_BOOL;
    return cell.length > 0 && end == cell.text + cell.length && !errno && fits;
}

// Such as 12.345, which is also a way to write 12345.
static bool looks_like_thousands(const char *text) {
    text += *text == '-' || *text == '+';
    size_t digits = strspn(text, DIGITS);
    return *text != '0' && digits >= 1 && digits <= 3 && strspn(text + digits + 1, DIGITS) == 3 &&
           text[digits + 4] == '\0';
}

static void note_marks(struct table *table, const struct csv_row *row, size_t column) {
    const char *text = row->cells[column].text, *mark = strpbrk(text, ".,");
    table->has_whole_number |= !mark;
    if (!mark) return;
    struct place *first = *mark == '.' ? &table->first_point : &table->first_comma;
    if (!first->line) *first = place_of(row, column);
    table->has_sure_decimal = table->has_sure_decimal || !looks_like_thousands(text);
}

static wf_status read_cell(struct table *table, const struct csv_row *row, size_t column,
                           union scalar *value) {
    struct csv_cell cell = row->cells[column];
    bool is_float = dtype_is_float(table->dtype);
    if (is_float ? read_float(table, cell, &value->f) : read_integer(table->dtype, cell, value)) {
        note_marks(table, row, column);
        return WF_OK;
    }
    TRY(text_status(&table->scratch));
    struct place place = place_of(row, column);
    if (cell.length == 0)
        return error_set(WF_ERROR_FORMAT, "line %" PRId64 ", column %zu is empty", row->line,
                         column + 1);
    return error_set(WF_ERROR_FORMAT, PLACE " is not a %s%s", PLACE_OF(place),
                     is_float ? "plain number" : "whole number that fits ",
                     is_float ? "" : wf_dtype_name(table->dtype));
}

// ---- Rows ----

static bool is_name(const char *text) {
    static const char *const missing[] = {"NA", "N/A", "#N/A", "null", "None", "?"};
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        if (strcasecmp(text, missing[i]) == 0) return false;
    return !strchr(DIGITS "+-.#", *text);
}

// The names that pandas gives to columns: 0, 1, 2 and so on.
static bool counts_from_zero(const struct csv_cell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        if (strcmp(cells[i].text, name) != 0) return false;
    }
    return count > 0;
}

static size_t wanted_count(const struct table *table, const struct csv_row *row) {
    return table->options->columns ? table->options->column_count
                                   : row->count - table->has_row_labels;
}

// Where in the row a column of the result is. It may be outside.
static size_t wanted_column(const struct table *table, const struct csv_row *row, size_t index) {
    if (!table->options->columns) return index + table->has_row_labels;
    int64_t column = table->options->columns[index];
    return (size_t)column + (column < 0 ? row->count : 0);
}

static bool is_header(struct table *table, const struct csv_row *row) {
    if (!row->cells[0].length && counts_from_zero(row->cells + 1, row->count - 1) && row->count > 2)
        return true;
    bool has_name = false;
    for (size_t i = 0; i < wanted_count(table, row); i++) {
        size_t column = wanted_column(table, row, i);
        double number;
        if (column >= row->count) continue;
        if (read_float(table, row->cells[column], &number)) return false;
        has_name |= is_name(row->cells[column].text);
    }
    return has_name || (table->options->columns && row->count == 1 && is_name(row->cells[0].text));
}

static void take_header(struct table *table, const struct csv_row *row) {
    table->header_line = row->line;
    table->header_width = row->count;
    table->has_row_labels = !table->options->columns && row->cells[0].length == 0;
}

static wf_status check_width(const struct table *table, const struct csv_row *row) {
    size_t width = table->rows ? table->width + table->has_row_labels : table->header_width;
    // One name is a title, unless the commas below it could be decimal marks.
    bool is_title = !table->rows && width == 1 && !(row->count == 2 && row->separator == ',');
    if (table->options->columns || width == 0 || width == row->count || is_title) return WF_OK;
    return error_set(WF_ERROR_FORMAT,
                     "line %" PRId64 " has %zu cell%s, and line %" PRId64 " has %zu", row->line,
                     row->count, row->count == 1 ? "" : "s",
                     table->rows ? table->first_line : table->header_line, width);
}

static wf_status take_numbers(struct table *table, const struct csv_row *row) {
    TRY(check_width(table, row));
    if (!table->rows) {
        table->first_line = row->line;
        table->width = wanted_count(table, row);
        table->counts_from_zero = row->count > 1 && counts_from_zero(row->cells, row->count);
    }
    size_t first = (size_t)table->rows++ * table->width;
    if (!mem_reserve(&table->values, &table->capacity, first + table->width, sizeof *table->values))
        return WF_ERROR_MEMORY;
    for (size_t i = 0; i < table->width; i++) {
        size_t column = wanted_column(table, row, i);
        if (column >= row->count)
            return error_set(WF_ERROR_FORMAT,
                             "line %" PRId64 " has %zu cells, so none has the index %" PRId64,
                             row->line, row->count, table->options->columns[i]);
        TRY(read_cell(table, row, column, &table->values[first + i]));
    }
    return WF_OK;
}

static wf_status take_row(void *user, const struct csv_row *whole, bool *is_done) {
    struct table *table = user;
    struct csv_row row = *whole;
    while (row.count > 0 && row.cells[row.count - 1].length == 0) row.count--;
    if (row.count == 0) return WF_OK;
    if (table->options->columns) row.count = whole->count;
    table->separator = row.separator;
    if (!table->rows && is_header(table, &row)) {
        take_header(table, &row);
        return WF_OK;
    }
    TRY(take_numbers(table, &row));
    *is_done = table->rows == table->options->max_rows;
    return WF_OK;
}

// ---- The whole table ----

static wf_status check_meaning(const struct table *table) {
    const struct place *point = &table->first_point, *comma = &table->first_comma;
    if (!table->rows) return error_set(WF_ERROR_FORMAT, "it is text, with no row of numbers");
    if (point->line && comma->line)
        return error_set(WF_ERROR_FORMAT, PLACE " has a decimal point, but " PLACE " has a comma",
                         PLACE_OF(*point), PLACE_OF(*comma));
    // Semicolons come from where a point groups thousands, and then smaller numbers have none.
    bool is_point_odd = point->line && table->separator == ';' && table->has_whole_number;
    if (!table->options->decimal_mark && !table->has_sure_decimal && (comma->line || is_point_odd))
        return error_set(WF_ERROR_FORMAT,
                         PLACE
                         " may be a fraction or thousands: state the decimal mark, or save the "
                         "file with commas between cells and no thousands separator",
                         PLACE_OF(*(comma->line ? comma : point)));
    if (table->counts_from_zero && !table->header_line && !table->options->separator &&
        table->separator != ' ' && table->separator != '\t' && (point->line || comma->line))
        return error_set(WF_ERROR_FORMAT,
                         "line %" PRId64 " counts 0, 1, ... and so may be a header: remove it, or "
                         "write its 0 as 0e0 if it is data",
                         table->first_line);
    return WF_OK;
}

static wf_status check_request(wf_dtype dtype, const wf_csv_options *options) {
    char mark = options->decimal_mark;
    if (!dtype_is_valid(dtype)) return error_set(WF_ERROR_DTYPE, "%d is not a dtype", (int)dtype);
    if (mark && mark != '.' && mark != ',')
        return error_set(WF_ERROR_VALUE, "the decimal mark must be a point or a comma");
    if (options->separator && (options->separator == mark || strchr("\"\r\n", options->separator)))
        return error_set(WF_ERROR_VALUE,
                         "the separator is a quote, a line end or the decimal mark");
    if (options->skipped_lines < 0 || options->max_rows < 0)
        return error_set(WF_ERROR_VALUE, "a count of lines or rows is negative");
    if (!options->columns == !options->column_count) return WF_OK;
    return error_set(WF_ERROR_VALUE, "the list of columns is NULL or empty");
}

static wf_status read_table(struct io_source *file, struct table *table) {
    struct io_format format;
    TRY(io_identify(file, &format));
    if (format.kind != IO_TEXT)
        return error_set(WF_ERROR_FORMAT, "not a table as text: it seems to be %s",
                         format.name ? format.name : "binary");
    // The program's locale must not change what a number is.
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return io_system_error("cannot read numbers");
    locale_t users = uselocale(plain);
    wf_status status = csv_read_rows(file, table->options, take_row, table);
    uselocale(users);
    freelocale(plain);
    return status == WF_OK ? check_meaning(table) : status;
}

static wf_array upload_table(const struct table *table) {
    wf_dtype wide = dtype_is_float(table->dtype) ? WF_FLOAT64 : WF_INT64;
    wf_scope scope = wf_scope_begin();
    wf_array values =
        wf_from_host(table->values, wide, WF_SHAPE(table->rows, (int64_t)table->width));
    return wf_scope_return(scope, wf_astype(values, table->dtype));
}

wf_array wf_load_csv(const char *path, wf_dtype dtype, const wf_csv_options *options) {
    struct table table = {dtype == WF_NO_DTYPE ? wf_default_float(NULL) : dtype,
                          .options = options ? options : &(wf_csv_options){0}};
    struct io_source file;
    wf_status status = io_source_open(path, &file);
    if (status == WF_OK) status = check_request(table.dtype, table.options);
    if (status == WF_OK) status = read_table(&file, &table);
    io_source_close(&file);
    wf_array array =
        status == WF_OK ? upload_table(&table) : wf_error_array(status, LOAD_FAILURE(path));
    mem_free(table.values);
    text_free(&table.scratch);
    return array;
}

// ---- Saving ----

static wf_status write_cells(struct io_writer *writer, wf_array x, wf_download *download,
                             struct text *pending) {
    wf_dtype dtype = wf_dtype_of(x);
    int64_t count = wf_size(x), width = wf_rank(x) == 2 ? wf_dim(x, 1) : 1;
    for (int64_t i = 1; i <= count; i++) {
        union scalar element;
        TRY(wf_download_read(download, &element, dtype_size(dtype)));
        text_append(pending,
                    element_text_alone(dtype == WF_BOOL ? WF_UINT8 : dtype, &element).text);
        text_append(pending, i % width ? "," : "\n");
        if (pending->length < IO_PIECE_BYTES / 2 && i < count) continue;
        TRY(io_report_save(writer->draft->path, text_status(pending)));
        TRY(io_write(writer, pending->data, pending->length));
        text_truncate(pending, 0);
    }
    return WF_OK;
}

wf_status wf_save_csv(const char *path, wf_array x) {
    TRY(io_check_array(x));
    if (wf_rank(x) > 2)
        return io_report_save(
            path, error_set(WF_ERROR_SHAPE, "a table has at most 2 axes, not %d", wf_rank(x)));
    wf_draft draft;
    TRY(io_draft_create(path, &draft));
    struct io_writer writer;
    struct text pending = {0};
    wf_download *download = NULL;
    wf_status status = io_writer_open(&draft, 0, &writer);
    if (status == WF_OK) status = wf_download_begin(x, &download);
    if (status == WF_OK) status = write_cells(&writer, x, download, &pending);
    wf_download_end(download);
    text_free(&pending);
    return io_draft_finish(&draft, io_writer_close(&writer, status));
}
