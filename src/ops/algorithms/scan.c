#include "base/memory.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/call.h"

#include <weft/algorithms.h>

struct node *expr_scan(enum reduce_op op, struct node *x, int axis, wf_dtype dtype) {
    if (op == REDUCE_SUM && dtype == WF_BOOL) op = REDUCE_MAX;
    x = expr_cast(x, dtype);
    if (!x || axis < 0) return NULL;
    return x->shape.dims[axis] > 1 ? op_hold(node_scan(op, x, axis)) : x;
}

struct node *expr_cumsum(struct node *x, int axis) {
    return x ? expr_scan(REDUCE_SUM, x, axis, x->dtype) : NULL;
}

struct node *expr_scan_with(const struct user_function *function, struct node *x, int axis) {
    if (!x || axis < 0) return NULL;
    return x->shape.dims[axis] > 1 ? op_hold(node_scan_with(function, x, axis)) : x;
}

static struct node *accumulate(enum reduce_op op, wf_array array, int axis, wf_dtype dtype,
                               bool include_initial) {
    struct node *x = op_input(array);
    if (x && x->shape.rank == 0) x = expr_flatten(x);
    axis = op_axis(x, axis);
    if (!x || axis < 0) return NULL;
    if (dtype == WF_NO_DTYPE)
        dtype = op == REDUCE_SUM || op == REDUCE_PROD ? promote_for_sum(x->dtype) : x->dtype;
    if (op_check_dtype(dtype) != WF_OK) return NULL;
    struct node *result = expr_scan(op, x, axis, dtype);
    if (!include_initial) return result;
    wf_shape edge = x->shape;
    edge.dims[axis] = 1;
    struct node *parts[] = {expr_filled(result, op == REDUCE_PROD, dtype, &edge), result};
    return expr_concat(parts, COUNT_OF(parts), axis);
}

wf_array wf_cumulative_sum(wf_array x, int axis, wf_dtype dtype, bool include_initial) {
    struct op op = op_begin("cumulative_sum");
    return op_end(op, accumulate(REDUCE_SUM, x, axis, dtype, include_initial));
}

wf_array wf_cumulative_prod(wf_array x, int axis, wf_dtype dtype, bool include_initial) {
    struct op op = op_begin("cumulative_prod");
    return op_end(op, accumulate(REDUCE_PROD, x, axis, dtype, include_initial));
}

wf_array wf_cumsum(wf_array x, int axis) {
    struct op op = op_begin("cumsum");
    return op_end(op, accumulate(REDUCE_SUM, x, axis, WF_NO_DTYPE, false));
}

wf_array wf_cumprod(wf_array x, int axis) {
    struct op op = op_begin("cumprod");
    return op_end(op, accumulate(REDUCE_PROD, x, axis, WF_NO_DTYPE, false));
}

wf_array wf_cumulative_min(wf_array x, int axis) {
    struct op op = op_begin("cumulative_min");
    return op_end(op, accumulate(REDUCE_MIN, x, axis, WF_NO_DTYPE, false));
}

wf_array wf_cumulative_max(wf_array x, int axis) {
    struct op op = op_begin("cumulative_max");
    return op_end(op, accumulate(REDUCE_MAX, x, axis, WF_NO_DTYPE, false));
}
