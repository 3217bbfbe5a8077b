#include "kernels/scatter.h"
#include "ops/algorithms.h"
#include "ops/call.h"

#include <weft/algorithms.h>

static bool is_constant_along(struct node *values, int axis) {
    struct layout layout;
    node_base(values, &layout);
    return layout.strides[axis] == 0 || layout.shape.dims[axis] == 1;
}

struct node *expr_scatter_along(enum scatter_mode mode, struct node *base, int axis,
                                struct node *positions, struct node *values) {
    if (!base || axis < 0 || !positions || !values) return NULL;
    wf_shape shape = base->shape;
    shape.dims[axis] = positions->count;
    values = expr_broadcast(values, &shape);
    if (!values) return NULL;
    if (values->count == 0 || base->count == 0) return base;

    wf_dtype dtype = mode == SCATTER_ADD ? promote_half_floats(base->dtype) : base->dtype;
    struct call_output output = {dtype, base->shape, expr_cast(base, dtype)};
    struct node *inputs[3] = {expr_cast(values, dtype), positions};
    bool needs_order = mode == SCATTER_ADD || (mode == SCATTER_SET && !is_constant_along(values, axis));
    if (needs_order) {
        int64_t size = base->shape.dims[axis];
        inputs[1] = expr_sort_rows(expr_cast(positions, index_dtype(size)), size, &inputs[2]);
    }
    if (!output.initial) return NULL;
    const struct routine *routine = mode == SCATTER_ADD ? &scatter_add_routine : &scatter_routine;
    struct node *result;
    expr_call_many((struct call_request){routine, NULL, inputs, needs_order ? 3 : 2, &output, 1,
                                         &axis, sizeof axis},
                   &result);
    return expr_cast(result, base->dtype);
}

struct node *expr_scatter(struct node *base, struct node *positions, struct node *values) {
    struct node *flat = expr_scatter_along(SCATTER_SET, expr_flatten(base), 0,
                                           expr_flatten(positions), expr_flatten(values));
    return flat ? expr_reshape(flat, &base->shape) : NULL;
}

static struct node *scatter_add(struct node *x, struct node *indices, struct node *values, int axis) {
    if (!x || !indices || !values || axis < 0) return NULL;
    if (x->shape.rank - 1 + indices->shape.rank > WF_MAX_RANK)
        return op_fail(WF_ERROR_LIMIT, "the values would have more than %d axes", WF_MAX_RANK);
    if (x->shape.dims[axis] == 0 && indices->count > 0)
        return op_fail(WF_ERROR_INDEX, "every index is out of range for an axis of size 0");
    wf_shape taken = {0}, merged = x->shape;
    for (int i = 0; i < x->shape.rank; i++) {
        if (i != axis) taken.dims[taken.rank++] = x->shape.dims[i];
        for (int j = 0; i == axis && j < indices->shape.rank; j++)
            taken.dims[taken.rank++] = indices->shape.dims[j];
    }
    merged.dims[axis] = indices->count;
    struct node *positions = expr_flatten(expr_checked_index(indices, x->shape.dims[axis]));
    if (!positions) return NULL;
    return expr_scatter_along(SCATTER_ADD, x, axis, positions,
                              expr_reshape(expr_broadcast(values, &taken), &merged));
}

wf_array(wf_scatter_add)(wf_array x, wf_array indices, wf_array values, int axis) {
    struct op op = op_begin("scatter_add");
    struct node *base = op_input(x), *places = NULL;
    if (base && indices.kind == WF_KIND_INT) places = expr_number(base->device, WF_INT64, indices);
    else if (base) places = op_input(indices);
    struct node *added = places ? op_input_like(values, base) : NULL;
    return op_end(op, added ? scatter_add(base, places, added, op_axis(base, axis)) : NULL);
}
