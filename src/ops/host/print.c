// Arrays as text, laid out as NumPy does with its default options.
#include "base/memory.h"
#include "ops/core/expr.h"
#include "ops/core/handle.h"
#include "ops/host/element_text.h"

#include <errno.h>
#include <string.h>
#include <weft/host.h>

enum {
    SUMMARY_THRESHOLD = 1000, // elements
    EDGE_ITEMS = 3,
    LINE_WIDTH = 75,
    MAX_SHOWN = 1 << 22, // a summary of many axes is itself large
};

struct printer {
    struct text *text;
    struct element_style style;
    const char *next; // element
    wf_shape shown;
    uint32_t shortened; // the axes whose middle is left out
    size_t line_start;
    size_t margin; // before the first bracket
    bool has_commas;
};

// ---- Fetching ----

// The first and last positions of an axis, as one view.
static struct node *edges(struct node *x, int axis) {
    wf_shape shape = x->shape;
    int64_t gap = shape.dims[axis] - EDGE_ITEMS;
    shape.dims[axis] = 2 * (int64_t)EDGE_ITEMS;
    x = expr_around_axis(x, axis);
    if (!x) return NULL;
    struct layout old;
    struct node *base = node_base(x, &old);
    struct layout layout = {{4, {old.shape.dims[0], 2, EDGE_ITEMS, old.shape.dims[2]}},
                            {old.strides[0], gap * old.strides[1], old.strides[1], old.strides[2]},
                            old.offset};
    return expr_reshape(op_hold(node_view(base, &layout)), &shape);
}

static struct node *shorten(struct node *x, uint32_t *shortened) {
    if (x->count <= SUMMARY_THRESHOLD) return x;
    for (int axis = 0; x && axis < x->shape.rank; axis++) {
        if (x->shape.dims[axis] <= 2 * (int64_t)EDGE_ITEMS) continue;
        *shortened |= 1U << axis;
        x = edges(x, axis);
    }
    if (x && x->count > MAX_SHOWN)
        return op_fail(WF_ERROR_LIMIT, "even the edges have more than %d elements", MAX_SHOWN);
    return x;
}

// ---- Laying out ----

static size_t column(const struct printer *printer) {
    return printer->text->length - printer->line_start;
}

static void break_line(struct printer *printer, int newlines, size_t indent) {
    struct text *text = printer->text;
    size_t length = text->length;
    while (length > 0 && text->data[length - 1] == ' ') length--;
    text_truncate(text, length);
    for (int i = 0; i < newlines; i++) text_append(text, "\n");
    printer->line_start = text->length;
    text_format(text, "%*s", (int)indent, "");
}

static void print_word(struct printer *printer, const char *word) {
    size_t rank = (size_t)printer->shown.rank, indent = printer->margin + rank;
    // Leaves room for the closing brackets, and the parenthesis of a repr.
    size_t width = LINE_WIDTH - rank - printer->has_commas;
    if (column(printer) > indent && column(printer) + strlen(word) > width)
        break_line(printer, 1, indent);
    text_append(printer->text, word);
}

static void print_element(struct printer *printer) {
    print_word(printer, element_text(&printer->style, printer->next).text);
    printer->next += dtype_size(printer->style.dtype);
}

static void print_separator(struct printer *printer, int axis) {
    int axes_inside = printer->shown.rank - 1 - axis;
    text_append(printer->text, printer->has_commas ? ", " : " ");
    if (axes_inside) break_line(printer, axes_inside, printer->margin + (size_t)axis + 1);
}

// Recurses once for each axis.
static void print_axis(struct printer *printer, int axis) { // NOLINT(misc-no-recursion)
    if (axis == printer->shown.rank) {
        print_element(printer);
        return;
    }
    text_append(printer->text, "[");
    for (int64_t i = 0; i < printer->shown.dims[axis]; i++) {
        if (i > 0) print_separator(printer, axis);
        if (i == EDGE_ITEMS && (printer->shortened >> axis & 1)) {
            print_word(printer, "...");
            print_separator(printer, axis);
        }
        print_axis(printer, axis + 1);
    }
    text_append(printer->text, "]");
}

// Ends a repr with whatever its elements do not show.
static void print_details(struct printer *printer, const struct node *x) {
    bool shows_shape = x->count > SUMMARY_THRESHOLD || (x->count == 0 && x->shape.rank != 1);
    bool is_default = x->dtype == WF_BOOL || x->dtype == WF_INT64 || x->dtype == WF_FLOAT64;
    bool shows_dtype = !is_default || x->count == 0;
    char details[sizeof(struct shape_text) + 64];
    int length = snprintf(details, sizeof details, "%s%s%s%s%s)", shows_shape ? "shape=" : "",
                          shows_shape ? shape_text(&x->shape).text : "",
                          shows_shape && shows_dtype ? ", " : "", shows_dtype ? "dtype=" : "",
                          shows_dtype ? wf_dtype_name(x->dtype) : "");
    if (shows_shape || shows_dtype) {
        text_append(printer->text, ", ");
        if (column(printer) + (size_t)length > LINE_WIDTH) break_line(printer, 1, printer->margin);
    }
    text_append(printer->text, details);
}

static void lay_out(struct printer *printer, const struct node *x) {
    if (printer->has_commas) text_append(printer->text, "array(");
    printer->margin = printer->text->length;
    if (x->count == 0)
        text_append(printer->text, "[]");
    else if (x->shape.rank == 0 && !printer->has_commas)
        text_append(printer->text, element_text_alone(x->dtype, printer->next).text);
    else
        print_axis(printer, 0);
    if (printer->has_commas) print_details(printer, x);
}

static wf_status format_array(wf_array array, wf_text_style style, struct text *text) {
    struct node *x = op_host_input(array);
    if (!x) return error_code();
    struct printer printer = {.text = text, .has_commas = style == WF_REPR};
    struct node *shown = shorten(x, &printer.shortened);
    char *elements = shown ? mem_zeroed((size_t)shown->count, dtype_size(x->dtype)) : NULL;
    wf_status status = elements ? op_download(shown, elements) : error_code();
    if (elements && status == WF_OK) {
        printer.style = element_style_for(x->dtype, elements, shown->count, x->shape.rank);
        printer.next = elements;
        printer.shown = shown->shape;
        lay_out(&printer, x);
        status = text_status(text);
    }
    mem_free(elements);
    return status;
}

wf_status wf_format(wf_array x, wf_text_style style, const char **text) {
    struct op op = op_begin("format");
    if (!text)
        return op_end_status(op, error_set(WF_ERROR_VALUE, "the pointer for the text is NULL"));
    struct text *result = handle_fresh_text();
    wf_status status = format_array(x, style, result);
    *text = status == WF_OK ? text_string(result) : "";
    return op_end_status(op, status);
}

static wf_status write_line(FILE *file, const char *line) {
    if (!file) return error_set(WF_ERROR_VALUE, "the file is NULL");
    op_pause();
    int code = fprintf(file, "%s\n", line) < 0 ? errno : 0;
    op_resume();
    return code ? error_set(WF_ERROR_IO, "cannot write: %s", strerror(code)) : WF_OK;
}

wf_status wf_fprint(FILE *file, wf_array x) {
    struct op op = op_begin("print");
    struct text text = {0};
    wf_status status = format_array(x, WF_STR, &text);
    if (status == WF_OK) status = write_line(file, text_string(&text));
    text_free(&text);
    return op_end_status(op, status);
}

wf_status wf_print(wf_array x) {
    return wf_fprint(stdout, x);
}
