// Looking values up among others. As in NumPy a host number is not weak here, so nothing is rounded
// before it is compared.
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"
#include "ops/core/number.h"

#include <weft/algorithms.h>
#include <weft/reduction.h>

static struct node *numeric_input(wf_array x) {
    struct node *node = op_input(x);
    return node && node->dtype == WF_BOOL ? expr_cast(node, WF_UINT8) : node;
}

// Not so for uint64 with a signed integer, or where float32 stands in for float64.
static bool promotion_keeps_order(const struct node *a, const struct node *b) {
    wf_dtype dtype = promote_nodes(a, b);
    if (dtype != promote_dtypes(a->dtype, b->dtype)) return false;
    return !dtype_is_float(dtype) || dtype_is_float(a->dtype) || dtype_is_float(b->dtype);
}

// Values of `dtype` with no other between them and `x`, or the highest integer for NaN.
static struct node *nearest_in(struct node *x, wf_dtype dtype) {
    if (dtype_is_float(dtype)) return expr_cast(x, dtype);
    struct node *highest = expr_number(x->device, dtype, wf_uint(dtype_table[dtype].highest));
    struct node *cast = expr_cast(x, dtype);
    if (dtype_is_float(x->dtype)) return expr_where(expr_unary(OP_ISNAN, x), highest, cast);
    struct node *lowest = expr_int(highest, dtype_table[dtype].lowest);
    return expr_where(expr_binary(OP_GREATER, x, highest), highest,
                      expr_where(expr_binary(OP_LESS, x, lowest), lowest, cast));
}

static struct node *search(struct node *sorted, struct node *values, bool after_equals) {
    if (!sorted || !values) return NULL;
    if (promotion_keeps_order(sorted, values)) {
        wf_dtype dtype = promote_nodes(sorted, values);
        return expr_searchsorted(expr_cast(sorted, dtype), expr_cast(values, dtype), after_equals);
    }
    struct node *near = nearest_in(values, sorted->dtype);
    return expr_where(expr_binary(after_equals ? OP_LESS : OP_LESS_EQUAL, values, near),
                      expr_searchsorted(sorted, near, false),
                      expr_searchsorted(sorted, near, true));
}

static struct node *search_operand(struct node *sorted, wf_array values, wf_side side) {
    if (!sorted) return NULL;
    if (sorted->shape.rank != 1)
        return op_fail(WF_ERROR_SHAPE, "shape %s is no vector", shape_text(&sorted->shape).text);
    if (side != WF_LEFT && side != WF_RIGHT) return op_fail(WF_ERROR_VALUE, "%d is no side", side);
    if (!is_number(values)) return search(sorted, op_input(values), side == WF_RIGHT);
    int change = number_move_into(&values, sorted->dtype);
    return expr_searchsorted(sorted, expr_number(sorted->device, sorted->dtype, values),
                             change ? change < 0 : side == WF_RIGHT);
}

wf_array(wf_searchsorted)(wf_array sorted, wf_array values, wf_side side) {
    struct op op = op_begin("searchsorted");
    return op_end(op, search_operand(numeric_input(sorted), values, side));
}

static struct node *is_in(struct node *x, struct node *candidates) {
    if (!x || !candidates) return NULL;
    if (candidates->count == 0) return expr_filled(x, false, WF_BOOL, &x->shape);
    struct node *sorted = expr_sort_rows(expr_flatten(candidates), 0, NULL);
    struct node *place = expr_with_int(OP_MINIMUM, search(sorted, x, false), candidates->count - 1);
    return expr_binary(OP_EQUAL, expr_gather(sorted, place), x);
}

static struct node *equals_exactly(struct node *x, wf_array number) {
    if (!x) return NULL;
    if (number_move_into(&number, x->dtype)) return expr_filled(x, false, WF_BOOL, &x->shape);
    return expr_binary(OP_EQUAL, x, expr_number(x->device, x->dtype, number));
}

wf_array(wf_isin)(wf_array x, wf_array candidates) {
    struct op op = op_begin("isin");
    if (is_number(candidates)) return op_end(op, equals_exactly(numeric_input(x), candidates));
    struct node *node = is_number(x) ? NULL : op_input(x), *among = numeric_input(candidates);
    if (!is_number(x)) return op_end(op, is_in(node, among));
    return op_end(op,
                  expr_reduce(REDUCE_SUM, equals_exactly(among, x), expr_every_axis(among), false));
}
