#include "ops/algorithms/algorithms.h"
#include "ops/core/expr.h"

#include <math.h>
#include <string.h>
#include <weft/einsum.h>

// A label is one of the axes that `...` stands for, or a letter. Ascending order is that of an
// implicit output.
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

enum {
    MAX_OPERANDS = 64,
    FIRST_LETTER = WF_MAX_RANK,
    LABEL_COUNT = FIRST_LETTER + sizeof letters - 1,
};

struct labels {
    int count;
    int items[WF_MAX_RANK];
};

// An array with a label for each axis.
struct term {
    struct node *node;
    struct labels labels;
};

struct equation {
    struct term terms[MAX_OPERANDS];
    size_t term_count;
    struct labels output;
    int uses[LABEL_COUNT];
    int64_t sizes[LABEL_COUNT];
};

static int labels_find(const struct labels *labels, int label) {
    for (int i = 0; i < labels->count; i++)
        if (labels->items[i] == label) return i;
    return -1;
}

static bool labels_have(const struct labels *labels, int label) {
    return labels_find(labels, label) >= 0;
}

static wf_status labels_add(struct labels *labels, int label) {
    if (labels->count == WF_MAX_RANK)
        return error_set(WF_ERROR_LIMIT, "an array has at most %d axes", WF_MAX_RANK);
    labels->items[labels->count++] = label;
    return WF_OK;
}

// ---- Parsing ----

// Reads up to a comma, an arrow or the end. `dots` is how many letters come before `...`, or -1.
static wf_status parse_letters(const char **cursor, struct labels *labels, int *dots) {
    *labels = (struct labels){0};
    *dots = -1;
    const char *at = *cursor;
    for (; *at && *at != ',' && strncmp(at, "->", 2) != 0; at++) {
        const char *letter = strchr(letters, *at);
        if (letter) {
            TRY(labels_add(labels, FIRST_LETTER + (int)(letter - letters)));
        } else if (*dots < 0 && strncmp(at, "...", 3) == 0) {
            *dots = labels->count;
            at += 2;
        } else if (*at != ' ') {
            return error_set(WF_ERROR_VALUE, "expected a letter or a single '...' at \"%.20s\"",
                             at);
        }
    }
    *cursor = at;
    return WF_OK;
}

// Broadcast axes line up from the right, so they take the last labels before the letters.
static wf_status expand_dots(struct labels *labels, int dots, int axis_count) {
    struct labels expanded = {0};
    for (int i = 0; i <= labels->count; i++) {
        for (int axis = axis_count; i == dots && axis > 0; axis--)
            TRY(labels_add(&expanded, FIRST_LETTER - axis));
        if (i < labels->count) TRY(labels_add(&expanded, labels->items[i]));
    }
    *labels = expanded;
    return WF_OK;
}

static wf_status parse_term(const char **cursor, struct equation *equation, struct term *term) {
    const wf_shape *shape = &term->node->shape;
    int dots;
    TRY(parse_letters(cursor, &term->labels, &dots));
    int spare = shape->rank - term->labels.count;
    if (spare < 0 || (spare > 0 && dots < 0))
        return error_set(WF_ERROR_SHAPE, "%d subscripts do not fit an operand of shape %s",
                         term->labels.count, shape_text(shape).text);
    TRY(expand_dots(&term->labels, dots, spare));
    for (int axis = 0; axis < shape->rank; axis++) {
        int label = term->labels.items[axis];
        int64_t size = shape->dims[axis];
        int64_t *known = &equation->sizes[label];
        if (equation->uses[label]++ == 0 || *known == 1) *known = size;
        int64_t first = shape->dims[labels_find(&term->labels, label)];
        if (size != first || (size != *known && size != 1))
            return error_set(WF_ERROR_SHAPE, "subscript '%c' has sizes %lld and %lld",
                             label < FIRST_LETTER ? '.' : letters[label - FIRST_LETTER],
                             (long long)(size != first ? first : *known), (long long)size);
    }
    return WF_OK;
}

static wf_status parse_output(const char *cursor, struct equation *equation) {
    struct labels *output = &equation->output;
    int broadcast_axes = 0;
    for (int label = 0; label < FIRST_LETTER; label++) broadcast_axes += equation->uses[label] > 0;
    if (!*cursor) {
        for (int label = FIRST_LETTER; label < LABEL_COUNT; label++)
            if (equation->uses[label] == 1) TRY(labels_add(output, label));
        return expand_dots(output, 0, broadcast_axes);
    }
    cursor += strlen("->");
    int dots;
    TRY(parse_letters(&cursor, output, &dots));
    if (*cursor) return error_set(WF_ERROR_VALUE, "\"%.20s\" follows the output", cursor);
    if (dots < 0 && broadcast_axes > 0)
        return error_set(WF_ERROR_VALUE, "the output needs a '...' for the operands' other axes");
    for (int i = 0; i < output->count; i++) {
        int label = output->items[i];
        if (!equation->uses[label] || labels_find(output, label) != i)
            return error_set(WF_ERROR_VALUE, "output subscript '%c' is %s",
                             letters[label - FIRST_LETTER],
                             equation->uses[label] ? "repeated" : "in no operand");
    }
    return expand_dots(output, dots, broadcast_axes);
}

static wf_status parse_equation(const char *cursor, struct equation *equation) {
    for (size_t i = 0; i < equation->term_count; i++) {
        TRY(parse_term(&cursor, equation, &equation->terms[i]));
        bool has_next = *cursor == ',';
        if (has_next != (i + 1 < equation->term_count))
            return error_set(WF_ERROR_VALUE, "the subscripts are not for %zu operand%s",
                             equation->term_count, equation->term_count == 1 ? "" : "s");
        cursor += has_next;
    }
    return parse_output(cursor, equation);
}

// ---- Evaluation ----

// A view with one axis for each of `labels`: the diagonal where the term repeats the label, and
// size 1 where it lacks it. The axes left out must have size 1.
static struct term arrange(struct term term, const struct labels *labels) {
    if (!term.node) return term;
    struct layout old;
    struct node *base = node_base(term.node, &old);
    struct layout new = {.shape.rank = labels->count, .offset = old.offset};
    for (int i = 0; i < labels->count; i++) {
        new.shape.dims[i] = 1;
        for (int axis = 0; axis < term.labels.count; axis++) {
            if (term.labels.items[axis] != labels->items[i]) continue;
            new.shape.dims[i] = old.shape.dims[axis];
            new.strides[i] += old.strides[axis];
        }
    }
    return (struct term){op_hold(node_view(base, &new)), *labels};
}

// Takes diagonals, and drops the axes that only broadcast against the other operand.
static struct term distinct_axes(const struct equation *equation, struct term term) {
    struct labels kept = {0};
    for (int axis = 0; axis < term.labels.count; axis++) {
        int label = term.labels.items[axis];
        if (!labels_have(&kept, label) && term.node->shape.dims[axis] == equation->sizes[label])
            kept.items[kept.count++] = label;
    }
    return arrange(term, &kept);
}

static struct term sum_unneeded(struct term term, const struct labels *output,
                                const struct labels *other) {
    struct labels kept = {0};
    uint32_t axes = 0;
    for (int axis = 0; axis < term.labels.count; axis++) {
        int label = term.labels.items[axis];
        if (labels_have(output, label) || labels_have(other, label))
            kept.items[kept.count++] = label;
        else
            axes |= 1U << axis;
    }
    if (!axes || !term.node) return (struct term){term.node, kept};
    // A 16-bit float is rounded once, at the end: this sum may overflow where the result does not.
    struct node *wide = expr_cast(term.node, promote_half_floats(term.node->dtype));
    return (struct term){expr_reduce(REDUCE_SUM, wide, axes, false), kept};
}

// The term as a batch of matrices. Batch axes stay apart, as merging them could force a copy.
static struct node *as_matrices(struct term term, const struct labels *batch,
                                const struct labels *rows, const struct labels *columns) {
    struct labels order = *batch;
    for (int i = 0; i < rows->count; i++) order.items[order.count++] = rows->items[i];
    for (int i = 0; i < columns->count; i++) order.items[order.count++] = columns->items[i];
    struct node *arranged = arrange(term, &order).node;
    if (!arranged) return NULL;
    int batch_rank = batch->count > WF_MAX_RANK - 2 ? WF_MAX_RANK - 2 : batch->count;
    wf_shape shape = {batch_rank + 2, {0}};
    for (int axis = 0; axis < shape.rank; axis++) shape.dims[axis] = 1;
    for (int axis = 0; axis < order.count; axis++) {
        int target = batch_rank + (axis >= batch->count + rows->count);
        if (axis < batch->count) target = axis < batch_rank ? axis : batch_rank - 1;
        shape.dims[target] *= arranged->shape.dims[axis];
    }
    return expr_reshape(arranged, &shape);
}

static struct node *contract(const struct equation *equation, struct term left, struct term right,
                             const struct labels *output) {
    struct labels inner = {0};
    for (int i = 0; i < left.labels.count; i++)
        if (!labels_have(output, left.labels.items[i]))
            inner.items[inner.count++] = left.labels.items[i];
    if (inner.count == 0)
        return expr_binary(OP_MUL, arrange(left, output).node, arrange(right, output).node);

    struct labels groups[3] = {0}; // batch, rows, columns
    for (int i = 0; i < output->count; i++) {
        int label = output->items[i];
        int group = !labels_have(&left.labels, label) ? 2 : !labels_have(&right.labels, label);
        groups[group].items[groups[group].count++] = label;
    }
    struct node *a = as_matrices(left, &groups[0], &groups[1], &inner);
    struct node *b = as_matrices(right, &groups[0], &inner, &groups[2]);
    struct term product = {0};
    wf_shape shape = {0};
    for (int group = 0; group < 3; group++) {
        for (int i = 0; i < groups[group].count; i++) {
            product.labels.items[product.labels.count++] = groups[group].items[i];
            shape.dims[shape.rank++] = equation->sizes[groups[group].items[i]];
        }
    }
    product.node = expr_reshape(expr_matmul(a, b), &shape);
    return arrange(product, output).node;
}

// ---- The order of several contractions ----

// The labels of two terms that the output or another term has. False if they are too many.
static bool labels_kept(const struct equation *equation, size_t left, size_t right,
                        struct labels *kept) {
    *kept = equation->term_count == 2 ? equation->output : (struct labels){0};
    for (int side = 0; side < 2 && equation->term_count > 2; side++) {
        const struct labels *own = &equation->terms[side ? right : left].labels;
        for (int i = 0; i < own->count; i++) {
            bool is_needed = labels_have(&equation->output, own->items[i]);
            for (size_t other = 0; other < equation->term_count && !is_needed; other++)
                is_needed = other != left && other != right &&
                            labels_have(&equation->terms[other].labels, own->items[i]);
            if (is_needed && !labels_have(kept, own->items[i]) &&
                labels_add(kept, own->items[i]) != WF_OK)
                return false;
        }
    }
    return true;
}

static double elements_of(const struct equation *equation, const struct labels *labels) {
    double count = 1;
    for (int i = 0; i < labels->count; i++) count *= (double)equation->sizes[labels->items[i]];
    return count;
}

// The multiplications and stores that contracting two terms takes. An outer product only makes the
// later steps dearer, so it comes last.
static double cost_of(const struct equation *equation, const struct labels *left,
                      const struct labels *right, const struct labels *kept) {
    struct labels shared = {0};
    for (int i = 0; i < left->count; i++)
        if (labels_have(right, left->items[i])) shared.items[shared.count++] = left->items[i];
    double work = elements_of(equation, kept);
    for (int i = 0; i < shared.count; i++)
        if (!labels_have(kept, shared.items[i])) work *= (double)equation->sizes[shared.items[i]];
    return (work + elements_of(equation, kept)) * (shared.count ? 1 : 0x1p64);
}

static wf_status contract_cheapest_pair(struct equation *equation) {
    struct term *terms = equation->terms;
    size_t left = 0, right = 0;
    double least = INFINITY;
    struct labels kept;
    for (size_t j = 1; j < equation->term_count; j++) {
        for (size_t i = 0; i < j; i++) {
            if (!labels_kept(equation, i, j, &kept)) continue;
            double cost = cost_of(equation, &terms[i].labels, &terms[j].labels, &kept);
            if (!right || cost < least) least = cost, left = i, right = j;
        }
    }
    if (!right || !labels_kept(equation, left, right, &kept)) return WF_ERROR_LIMIT;
    struct node *product =
        contract(equation, sum_unneeded(terms[left], &kept, &terms[right].labels),
                 sum_unneeded(terms[right], &kept, &terms[left].labels), &kept);
    if (!product) return error_code();
    terms[left] = distinct_axes(equation, (struct term){product, kept});
    terms[right] = terms[--equation->term_count];
    return terms[left].node ? WF_OK : error_code();
}

static struct node *einsum(const char *subscripts, wf_list operands) {
    if (!subscripts || !operands.items || operands.count < 1 || operands.count > MAX_OPERANDS)
        return op_fail(WF_ERROR_VALUE, "it takes subscripts and 1 to %d operands", MAX_OPERANDS);
    struct node *nodes[MAX_OPERANDS];
    if (op_inputs_promoted(operands.items, operands.count, nodes) != WF_OK) return NULL;
    struct equation equation = {.term_count = operands.count};
    for (size_t i = 0; i < operands.count; i++) equation.terms[i].node = nodes[i];
    if (parse_equation(subscripts, &equation) != WF_OK) return NULL;

    // A sum of bools is true if any is, and a float count never wraps to zero. A 16-bit float is
    // rounded only once.
    wf_dtype dtype = nodes[0]->dtype;
    wf_dtype working = dtype == WF_BOOL     ? WF_FLOAT32
                       : operands.count > 2 ? promote_half_floats(dtype)
                                            : dtype;
    for (size_t i = 0; i < operands.count; i++) {
        equation.terms[i] = distinct_axes(&equation, equation.terms[i]);
        equation.terms[i].node = expr_cast(equation.terms[i].node, working);
    }
    while (equation.term_count > 1)
        if (contract_cheapest_pair(&equation) != WF_OK) return NULL;
    struct term result = sum_unneeded(equation.terms[0], &equation.output, &equation.output);
    return expr_cast(arrange(result, &equation.output).node, dtype);
}

wf_array wf_einsum(const char *subscripts, wf_list operands) {
    struct op op = op_begin("einsum");
    return op_end(op, einsum(subscripts, operands));
}
