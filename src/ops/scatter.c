#include "kernels/scatter.h"
#include "ops/algorithms.h"
#include "ops/call.h"

#include <weft/algorithms.h>

enum {
MAX_ATOMICS_PER_PLACE = 4096
};

static bool is_constant_along(struct node *values, int axis) {
    struct layout layout;
    node_base(values, &layout);
    return layout.strides[axis] == 0 || layout.shape.dims[axis] == 1;
}

// Spares a sort, but reads and writes all of `base`.
static struct node *gather_last_values(struct node *base, int axis, struct node *positions, struct node *values) {
    wf_shape along = base->shape;
    for (int i = 0; i < along.rank; i++) along.dims[i] = i == axis ? along.dims[i] : 1;
    struct node *lasts = expr_call(&find_last_routine, &positions, 1, WF_UINT32, &along, NULL, 0);
    struct node *sources[WF_MAX_RANK] = {0};
    sources[axis] = expr_cast(expr_with_int(OP_SUB, expr_with_int(OP_MAXIMUM, lasts, 1), 1), WF_INT64);
    return sources[axis] ? expr_where(expr_cast(lasts, WF_BOOL), expr_gather_axes(values, sources), base) : NULL;
}

struct node *expr_scatter_along(enum scatter_mode mode, struct node *base, int axis,
                                struct node *positions, struct node *values) {
    if (!base || axis < 0 || !positions || !values) return NULL;
    wf_shape shape = base->shape;
    int64_t size = shape.dims[axis], count = shape.dims[axis] = positions->count;
    values = expr_broadcast(values, &shape);
    if (!values) return NULL;
    if (values->count == 0 || base->count == 0) return base;

    if (mode != SCATTER_SET_DISTINCT) positions = expr_cast(positions, index_dtype(size));
bool adds = mode == SCATTER_ADD;
// Atomics on one address run one after another.
bool suits_atomics = count / size < MAX_ATOMICS_PER_PLACE;
    bool needs_order = adds ? dtype_is_float(base->dtype) || dtype_size(base->dtype) < 4 || !suits_atomics
                            : mode == SCATTER_SET && !is_constant_along(values, axis);
    if (needs_order && !adds && suits_atomics && size / 2 <= count && count <= INT32_MAX)
        return gather_last_values(base, axis, positions, values);

    wf_dtype dtype = adds ? promote_half_floats(base->dtype) : base->dtype;
    struct call_output output = {dtype, base->shape, expr_cast(base, dtype)};
    struct node *inputs[3] = {expr_cast(values, dtype), positions}, *result;
    if (needs_order) inputs[1] = expr_sort_rows(positions, size, &inputs[2]);
    if (!output.initial) return NULL;
    expr_call_many((struct call_request){adds ? &scatter_add_routine : &scatter_routine, NULL, inputs, needs_order ? 3 : 2, &output, 1,
                                         &axis, sizeof axis},
                   &result);
    return expr_cast(result, base->dtype);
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
