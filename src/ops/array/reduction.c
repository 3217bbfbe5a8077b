#include "base/memory.h"
#include "ops/core/expr.h"
#include "ops/indexing/masked.h"

#include <weft/reduction.h>

enum {
    PIECE_LENGTH = 4096, // of a long row whose variance is wanted
    MIN_LENGTH_IN_PIECES = 1 << 17,
    MIN_ELEMENTS_IN_PIECES = 1 << 23,
};

// How many elements go into each result.
static int64_t reduced_count(const struct node *x, uint32_t axes) {
    wf_shape rest;
    return shape_reduce(&x->shape, axes, false, &rest);
}

struct node *expr_reduce(enum reduce_op op, struct node *x, uint32_t axes, bool keep_dims) {
    if (!x || axes == AXES_FAILED) return NULL;
    if (op != REDUCE_SUM && op != REDUCE_PROD) return op_hold(node_reduce(op, x, axes, keep_dims));
    wf_dtype working = promote_half_floats(x->dtype);
    if (working == WF_BOOL) {
        // These are "any" and "all", but min and max refuse to reduce nothing.
        if (reduced_count(x, axes) == 0)
            working = WF_INT32;
        else
            op = op == REDUCE_SUM ? REDUCE_MAX : REDUCE_MIN;
    }
    return expr_cast(op_hold(node_reduce(op, expr_cast(x, working), axes, keep_dims)), x->dtype);
}

struct node *expr_sum(struct node *x, uint32_t axes, bool keep_dims) {
    return expr_reduce(REDUCE_SUM, x, axes, keep_dims);
}

// ---- Sums and products ----

static struct node *masked_or(struct node *x, struct node *mask, int64_t neutral) {
    return mask ? expr_where(mask, x, expr_int(x, neutral)) : x;
}

// The input of a sum or product, which takes no wait for a selection's count.
static struct node *terms_of(wf_array x, wf_axes *axes, enum reduce_op reduction) {
    struct node *mask, *terms = masked_terms(x, axes, &mask);
    return masked_or(terms, mask, reduction == REDUCE_PROD);
}

// A sum of narrow integers that cannot overflow int32 is taken in that, which is faster.
static struct node *widening_sum(struct node *x, uint32_t axes, bool keep_dims) {
    if (axes == AXES_FAILED) return NULL;
    wf_dtype result = promote_for_sum(x->dtype);
    unsigned value_bits = x->dtype == WF_BOOL ? 0 : 8 * (unsigned)dtype_size(x->dtype);
    bool fits = !dtype_is_float(result) && value_bits < 32 &&
                reduced_count(x, axes) <= INT32_MAX >> value_bits;
    return expr_cast(expr_sum(expr_cast(x, fits ? WF_INT32 : result), axes, keep_dims), result);
}

wf_array wf_sum(wf_array x, wf_axes axes) {
    struct op op = op_begin("sum");
    struct node *node = terms_of(x, &axes, REDUCE_SUM);
    return op_end(op, widening_sum(node, op_axes(node, &axes), axes.keep_dims));
}

wf_array wf_count_nonzero(wf_array x, wf_axes axes) {
    struct op op = op_begin("count_nonzero");
    struct node *node = expr_cast(terms_of(x, &axes, REDUCE_SUM), WF_BOOL);
    return op_end(op, widening_sum(node, op_axes(node, &axes), axes.keep_dims));
}

// WF_NO_DTYPE picks NumPy's default.
static wf_array reduce_as(const char *name, enum reduce_op reduction, wf_array x, wf_axes *axes,
                          wf_dtype dtype) {
    struct op op = op_begin(name);
    struct node *node = terms_of(x, axes, reduction);
    if (node && dtype == WF_NO_DTYPE) dtype = promote_for_sum(node->dtype);
    if (!node || op_check_dtype(dtype) != WF_OK) return op_end(op, NULL);
    return op_end(
        op, expr_reduce(reduction, expr_cast(node, dtype), op_axes(node, axes), axes->keep_dims));
}

wf_array wf_prod(wf_array x, wf_axes axes) {
    return reduce_as("prod", REDUCE_PROD, x, &axes, WF_NO_DTYPE);
}

wf_array wf_sum_as(wf_array x, wf_axes axes, wf_dtype dtype) {
    return dtype == WF_NO_DTYPE ? wf_sum(x, axes) : reduce_as("sum", REDUCE_SUM, x, &axes, dtype);
}

wf_array wf_prod_as(wf_array x, wf_axes axes, wf_dtype dtype) {
    return reduce_as("prod", REDUCE_PROD, x, &axes, dtype);
}

wf_array wf_all(wf_array x, wf_axes axes) {
    return reduce_as("all", REDUCE_PROD, x, &axes, WF_BOOL);
}

wf_array wf_any(wf_array x, wf_axes axes) {
    return reduce_as("any", REDUCE_SUM, x, &axes, WF_BOOL);
}

// ---- Extremes ----

static wf_array extreme(const char *name, enum reduce_op reduction, wf_array x,
                        const wf_axes *axes) {
    struct op op = op_begin(name);
    struct node *node = op_input(x);
    return op_end(op, expr_reduce(reduction, node, op_axes(node, axes), axes->keep_dims));
}

wf_array wf_min(wf_array x, wf_axes axes) {
    return extreme("min", REDUCE_MIN, x, &axes);
}

wf_array wf_max(wf_array x, wf_axes axes) {
    return extreme("max", REDUCE_MAX, x, &axes);
}

wf_array wf_argmin(wf_array x, wf_axes axes) {
    return extreme("argmin", REDUCE_ARGMIN, x, &axes);
}

wf_array wf_argmax(wf_array x, wf_axes axes) {
    return extreme("argmax", REDUCE_ARGMAX, x, &axes);
}

// ---- Moments ----

static wf_dtype moment_dtype(const struct node *x) {
    return dtype_is_float(x->dtype) ? x->dtype : default_float(x->device);
}

// `total` over the count of its terms, less `correction`. `mask` may be NULL.
static struct node *per_term(struct node *total, const struct node *x, struct node *mask,
                             uint32_t axes, double correction) {
    if (!total) return NULL;
    double count = (double)reduced_count(x, axes);
    if (!mask) return expr_with_float(OP_DIV, total, count < correction ? 0 : count - correction);
    struct node *terms = expr_cast(widening_sum(mask, expr_every_axis(mask), false), total->dtype);
    terms = expr_with_float(OP_MUL, terms, count / (double)mask->count);
    terms = expr_with_float(OP_MAXIMUM, expr_with_float(OP_SUB, terms, correction), 0);
    return expr_binary(OP_DIV, total, terms);
}

static struct node *mean(struct node *x, struct node *mask, uint32_t axes, bool keep_dims) {
    if (!x || axes == AXES_FAILED) return NULL;
    struct node *wide = expr_cast(x, promote_half_floats(moment_dtype(x)));
    struct node *total = expr_sum(masked_or(wide, mask, 0), axes, keep_dims);
    return expr_cast(per_term(total, x, mask, axes, 0), moment_dtype(x));
}

struct node *expr_mean(struct node *x, uint32_t axes, bool keep_dims) {
    return mean(x, NULL, axes, keep_dims);
}

wf_array wf_mean(wf_array x, wf_axes axes) {
    struct op op = op_begin("mean");
    struct node *mask, *node = masked_terms(x, &axes, &mask);
    return op_end(op, mean(node, mask, op_axes(node, &axes), axes.keep_dims));
}

// Two passes, since the mean of squares less the square of the mean cancels.
static struct node *squared_deviations(struct node *x, struct node *mask, uint32_t axes) {
    struct node *squares = expr_unary(OP_SQUARE, expr_binary(OP_SUB, x, mean(x, mask, axes, true)));
    return expr_sum(masked_or(squares, mask, 0), axes, true);
}

// The same for [rows, length], with both passes over a piece made while it is on the chip. Then
// sum((x - m)^2) = sum((x - p)^2) + (p - m) (2 sum(x - p) + n (p - m)), for any p, moves each
// piece from its own mean p to its row's.
static struct node *squared_deviations_by_pieces(struct node *rows) {
    if (!rows) return NULL;
    int64_t length = rows->shape.dims[1], whole = length / PIECE_LENGTH * PIECE_LENGTH;
    struct node *pieces = expr_reshape(expr_slice(rows, 1, 0, whole, 1),
                                       &(wf_shape){3, {rows->shape.dims[0], -1, PIECE_LENGTH}});
    struct node *rest = expr_expand_dims(expr_slice(rows, 1, whole, length - whole, 1), 1);
    struct node *centres = expr_mean(pieces, 1U << 2, true);
    struct node *deviations = expr_binary(OP_SUB, pieces, centres);
    struct node *squares = expr_sum(expr_unary(OP_SQUARE, deviations), 1U << 2, true);
    struct node *residues = expr_sum(deviations, 1U << 2, true);

    struct node *total =
        expr_binary(OP_ADD, expr_with_int(OP_MUL, expr_sum(centres, 1U << 1, true), PIECE_LENGTH),
                    expr_sum(rest, 1U << 2, true));
    struct node *mean = expr_with_float(OP_DIV, total, (double)length);
    struct node *gaps = expr_binary(OP_SUB, centres, mean);
    struct node *factors = expr_binary(OP_ADD, expr_with_int(OP_MUL, residues, 2),
                                       expr_with_int(OP_MUL, gaps, PIECE_LENGTH));
    struct node *moved = expr_binary(OP_ADD, squares, expr_binary(OP_MUL, gaps, factors));
    return expr_binary(
        OP_ADD, expr_sum(moved, 1U << 1, true),
        expr_sum(expr_unary(OP_SQUARE, expr_binary(OP_SUB, rest, mean)), 1U << 2, true));
}

// Rows that lie whole in memory, but are too long for the chip and too many bytes for its cache.
static bool pays_to_take_pieces(struct node *x, uint32_t axes) {
    if (x->count < MIN_ELEMENTS_IN_PIECES || reduced_count(x, axes) < MIN_LENGTH_IN_PIECES)
        return false;
    struct layout layout;
    node_base(x, &layout);
    return node_is_private(x) && layout_is_contiguous(&layout) &&
           (axes | (axes - 1)) == expr_every_axis(x);
}

static struct node *spread(wf_array array, wf_axes *listed, double correction, bool as_root) {
    struct node *mask, *x = masked_terms(array, listed, &mask);
    uint32_t axes = op_axes(x, listed);
    if (axes == AXES_FAILED) return NULL;
    wf_dtype dtype = promote_half_floats(moment_dtype(x));
    struct node *total =
        !mask && pays_to_take_pieces(x, axes)
            ? squared_deviations_by_pieces(
                  expr_cast(expr_reshape(x, &(wf_shape){2, {-1, reduced_count(x, axes)}}), dtype))
            : squared_deviations(expr_cast(x, dtype), mask, axes);
    wf_shape shape;
    shape_reduce(&x->shape, axes, listed->keep_dims, &shape);
    struct node *variance = per_term(expr_reshape(total, &shape), x, mask, axes, correction);
    return expr_cast(as_root ? expr_unary(OP_SQRT, variance) : variance, moment_dtype(x));
}

wf_array wf_var(wf_array x, wf_axes axes, double correction) {
    struct op op = op_begin("var");
    return op_end(op, spread(x, &axes, correction, false));
}

wf_array wf_std(wf_array x, wf_axes axes, double correction) {
    struct op op = op_begin("std");
    return op_end(op, spread(x, &axes, correction, true));
}

// ---- Differences ----

static struct node *differences(struct node *x, int order, int axis) {
    if (axis < 0) return NULL;
    if (order < 0) return op_fail(WF_ERROR_VALUE, "the order %d is negative", order);
    if (order >= x->shape.dims[axis]) return expr_slice(x, axis, 0, 0, 1);
    for (int round = 0; x && round < order; round++) {
        int64_t count = x->shape.dims[axis] - 1;
        x = expr_binary(x->dtype == WF_BOOL ? OP_NOT_EQUAL : OP_SUB,
                        expr_slice(x, axis, 1, count, 1), expr_slice(x, axis, 0, count, 1));
    }
    return x;
}

wf_array wf_diff(wf_array x, int order, int axis) {
    struct op op = op_begin("diff");
    struct node *node = op_input(x);
    return op_end(op, differences(node, order, op_axis(node, axis)));
}
