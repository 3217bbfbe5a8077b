#include "io/csv_rows.h"

#ifdef WEFT_WITH_LIBCSV

#include "base/memory.h"
#include "base/text.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define DIGITS "0123456789"

enum {
    PIECE_BYTES = 1 << 16,
    MAX_QUOTED_LINES = 100,
    SAMPLED_LINES = 20, // enough to get past any header
};

// ---- Lines ----

struct lines {
    struct io_source *file;
    const wf_csv_options *options;
    char *piece;
    size_t at, end;
    bool follows_return;
    int64_t number;
    struct text line;
};

// A line ends with LF, CR or both.
static wf_status read_line(struct lines *lines, bool *is_found) {
    text_truncate(&lines->line, 0);
    text_append(&lines->line, "");
    for (*is_found = false; !*is_found;) {
        if (lines->at == lines->end) {
            lines->at = 0;
            lines->end = MIN(lines->file->size - lines->file->position, PIECE_BYTES);
            if (lines->end == 0) break;
            TRY(io_source_read(lines->file, lines->piece, lines->end, "text"));
        }
        lines->at += lines->follows_return && lines->piece[lines->at] == '\n';
        const char *start = lines->piece + lines->at, *stop = start,
                   *end = lines->piece + lines->end;
        while (stop < end && *stop != '\n' && *stop != '\r') stop++;
        text_append_bytes(&lines->line, start, (size_t)(stop - start));
        *is_found = stop < end;
        lines->follows_return = *is_found && *stop == '\r';
        lines->at = (size_t)(stop - lines->piece) + *is_found;
    }
    *is_found |= lines->line.length > 0;
    lines->number++;
    return text_status(&lines->line);
}

// #N/A and #DIV/0! are a spreadsheet's cells, and their rows must not vanish.
static bool is_spreadsheet_error(const char *text) {
    size_t length = *text == '#' ? strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") : 0;
    return length >= 3 &&
           (strncmp(text, "#N/A", 4) == 0 || text[length + 1] == '!' || text[length + 1] == '?');
}

// A comment is a whole line, or follows numbers: a header may have a column "item #".
static void cut_comment(struct text *line, const char *mark) {
    const char *start = line->data + strspn(line->data, " \t");
    const char *comment = *mark ? strstr(start, mark) : NULL;
    if (!comment || is_spreadsheet_error(comment)) return;
    bool follows_numbers = start + strspn(start, DIGITS "+-.eEnaif,;:|\t \"") >= comment;
    if (follows_numbers) text_truncate(line, (size_t)(comment - line->data));
}

static wf_status next_line(struct lines *lines, bool is_in_quotes, bool *is_found) {
    do TRY(read_line(lines, is_found));
    while (*is_found && lines->number <= lines->options->skipped_lines);
    if (*is_found && !is_in_quotes)
        cut_comment(&lines->line, lines->options->comment ? lines->options->comment : "#");
    return WF_OK;
}

static wf_status rewind_lines(struct lines *lines) {
    char start[sizeof BYTE_ORDER_MARK] = "";
    lines->file->position = 0;
    TRY(io_source_read(lines->file, start, MIN(lines->file->size, sizeof start - 1), "text"));
    if (strcmp(start, BYTE_ORDER_MARK) != 0) lines->file->position = 0;
    lines->at = lines->end = 0;
    lines->number = 0;
    lines->follows_return = false;
    return WF_OK;
}

// ---- The separator ----

// A comma comes after the others, since beside them it is a decimal mark.
static char separator_in(const char *line) {
    const char *tab = strchr(line, '\t'), *comma = strchr(line, ',');
    if (strchr(line, ';')) return ';';
    if (strchr(line, '|')) return '|';
    if (comma && !(tab && strspn(comma + 1, DIGITS))) return ',';
    // Tabs among spaces, in a row or in front only line the columns up.
    bool is_numeric = line[strspn(line, DIGITS "+-.eE\t ")] == '\0';
    bool is_aligned = strstr(line, "\t\t") || (is_numeric && (strchr(line, ' ') || tab == line));
    return tab && !is_aligned ? '\t' : ' ';
}

// By the first line of numbers alone, or else the last of the sample that has a digit.
static wf_status find_separator(struct lines *lines, char *separator) {
    TRY(rewind_lines(lines));
    *separator = ' ';
    for (int sampled = 0; sampled < SAMPLED_LINES;) {
        bool is_found;
        TRY(next_line(lines, false, &is_found));
        if (!is_found) break;
        const char *line = lines->line.data;
        if (!strpbrk(line, DIGITS)) continue;
        *separator = separator_in(line);
        if (line[strspn(line, DIGITS "+-.eE,;|\t \"")] == '\0') break;
        sampled++;
    }
    return WF_OK;
}

// ---- Cells ----

struct splitter {
    struct csv_row row;
    struct csv_cell *cells; // lengths alone, until the row is whole
    size_t capacity;
    struct text contents;
    bool is_in_row, has_failed;
};

static void add_cell(void *text, size_t length, void *user) {
    struct splitter *splitter = user;
    if (length == 0 && splitter->row.separator == ' ') return;
    splitter->has_failed |= !mem_reserve(&splitter->cells, &splitter->capacity,
                                         splitter->row.count + 1, sizeof *splitter->cells);
    if (splitter->has_failed) return;
    splitter->cells[splitter->row.count++].length = length;
    text_append_bytes(&splitter->contents, text, length + 1);
}

static void end_row(__attribute__((unused)) int terminator, void *user) {
    ((struct splitter *)user)->is_in_row = false;
}

static wf_status split_line(struct csv_parser *parser, struct splitter *splitter,
                            struct lines *lines) {
    if (!splitter->is_in_row) {
        splitter->row.line = lines->number;
        splitter->row.count = 0;
        text_truncate(&splitter->contents, 0);
    }
    splitter->is_in_row = true;
    struct text *line = &lines->line;
    for (size_t i = 0; splitter->row.separator == ' ' && i < line->length; i++)
        if (line->data[i] == '\t') line->data[i] = ' ';
    text_append(line, "\n");
    TRY(text_status(line));
    if (csv_parse(parser, line->data, line->length, add_cell, end_row, splitter) < line->length ||
        splitter->has_failed)
        return error_set(WF_ERROR_MEMORY, "out of host memory");
    TRY(text_status(&splitter->contents));
    const char *text = splitter->contents.data;
    for (size_t i = 0; !splitter->is_in_row && i < splitter->row.count; i++) {
        splitter->cells[i].text = text;
        text += splitter->cells[i].length + 1;
    }
    splitter->row.cells = splitter->cells;
    return WF_OK;
}

static wf_status split_lines(struct csv_parser *parser, struct splitter *splitter,
                             struct lines *lines, csv_row_taker *take, void *user) {
    if (!splitter->row.separator) TRY(find_separator(lines, &splitter->row.separator));
    csv_set_delim(parser, (unsigned char)splitter->row.separator);
    TRY(rewind_lines(lines));
    for (bool is_found, is_done = false; !is_done;) {
        TRY(next_line(lines, splitter->is_in_row, &is_found));
        if (splitter->is_in_row &&
            (!is_found || lines->number - splitter->row.line > MAX_QUOTED_LINES))
            return error_set(WF_ERROR_FORMAT, "line %" PRId64 ": a quote is not closed",
                             splitter->row.line);
        if (!is_found) break;
        TRY(split_line(parser, splitter, lines));
        if (!splitter->is_in_row) TRY(take(user, &splitter->row, &is_done));
    }
    return WF_OK;
}

wf_status csv_read_rows(struct io_source *file, const wf_csv_options *options, csv_row_taker *take,
                        void *user) {
    struct lines lines = {file, options, .piece = mem_alloc(PIECE_BYTES)};
    if (!lines.piece) return WF_ERROR_MEMORY;
    struct splitter splitter = {.row.separator = options->separator};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_realloc_func(&parser, mem_resize);
    csv_set_free_func(&parser, mem_free);
    csv_set_blk_size(&parser, PIECE_BYTES);
    wf_status status = split_lines(&parser, &splitter, &lines, take, user);
    csv_free(&parser);
    text_free(&splitter.contents);
    mem_free(splitter.cells);
    text_free(&lines.line);
    mem_free(lines.piece);
    return status;
}

#else

wf_status csv_read_rows(struct io_source *file, const wf_csv_options *options, csv_row_taker *take,
                        void *user) {
    (void)file, (void)options, (void)take, (void)user;
    return error_set(WF_ERROR_UNSUPPORTED,
                     "it is text, and this Weft was built without libcsv, which reads that");
}

#endif
