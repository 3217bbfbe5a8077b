#include "kernels/product.h"

#include "base/memory.h"

static int64_t extent_of(const wf_shape *shape, uint32_t axes) {
    int64_t extent = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (axes >> axis & 1) extent *= shape->dims[axis];
    return extent;
}

struct product product_of(const wf_shape *a, const wf_shape *b, uint32_t summed) {
    uint32_t varying[2] = {0};
    for (int axis = 0; axis < a->rank; axis++) {
        varying[0] |= (uint32_t)(a->dims[axis] > 1) << axis;
        varying[1] |= (uint32_t)(b->dims[axis] > 1) << axis;
    }
    uint32_t own[] = {varying[0] & ~varying[1], varying[1] & ~varying[0]};
    int left = own[0] > own[1];
    struct product product = {
        varying[0] & varying[1] & ~summed, own[left], own[!left], summed, left, {0}};
    product.sizes =
        (struct matmul_sizes){extent_of(a, product.batch), extent_of(left ? b : a, product.rows),
                              extent_of(left ? a : b, product.columns), extent_of(a, summed)};
    return product;
}

uint32_t product_result_axes(const struct product *product, uint32_t axes) {
    uint32_t result = 0;
    for (int axis = 0, kept = 0; axis < WF_MAX_RANK; axis++)
        if (!(product->summed >> axis & 1)) result |= (axes >> axis & 1) << kept++;
    return result;
}

// Those of `axes` that come after all of `others`.
static uint32_t after(uint32_t axes, uint32_t others) {
    return others ? axes & ~(UINT32_MAX >> __builtin_clz(others)) : axes;
}

bool product_is_ordered(const struct product *product) {
    return after(product->columns, product->batch | product->rows) == product->columns &&
           after(product->rows, product->batch) == product->rows;
}

bool product_view_as_matrices(const struct product *product, const struct routine_call *call,
                              int operand, struct layout *layout) {
    uint32_t columns = after(product->columns, product->batch | product->rows);
    uint32_t rows = after(product->rows, product->batch | (product->columns & ~columns));
    uint32_t batch = (product->batch | product->rows | product->columns) & ~(rows | columns);
    bool is_left = operand == product->left;
    const uint32_t groups[] = {batch, is_left ? rows : product->summed,
                               is_left ? product->summed : columns};
    wf_shape terms = call->inputs[0].layout.shape, matrices = {.rank = COUNT_OF(groups)};
    shape_broadcast(&terms, &call->inputs[1].layout.shape);
    layout_broadcast(layout, &terms);
    struct layout sorted = {.offset = layout->offset};
    for (int group = 0; group < matrices.rank; group++) {
        matrices.dims[group] = extent_of(&terms, groups[group]);
        for (int axis = 0; axis < terms.rank; axis++) {
            if (!(groups[group] >> axis & 1)) continue;
            sorted.strides[sorted.shape.rank] = layout->strides[axis];
            sorted.shape.dims[sorted.shape.rank++] = terms.dims[axis];
        }
    }
    *layout = sorted;
    return layout_reshape(layout, &matrices);
}
