#include "ops/core/handle.h"
#include "ops/core/number.h"
#include "ops/core/op.h"

#include <weft/creation.h>

// An error is also kept for the next host call, since a size has no room for it.
OUT_OF_LINE static wf_shape counted_shape(wf_array x) {
    struct op op = op_begin("index");
    const struct node *node = op_input(x);
    wf_shape shape = node ? node->shape : (wf_shape){.rank = -1};
    if (node)
        op_end_status(op, WF_OK);
    else
        op_end_assignment(op, x, NULL);
    return shape;
}

wf_shape wf_shape_of(wf_array x) {
    wf_shape shape = {is_number(x) ? 0 : -1, {0}};
    graph_lock();
    const struct node *node = handle_node(x);
    bool is_uncounted = !node && handle_like(x);
    if (node) shape.rank = node->shape.rank;
    for (int axis = 0; node && axis < shape.rank; axis++) shape.dims[axis] = node->shape.dims[axis];
    graph_unlock();
    return is_uncounted ? counted_shape(x) : shape;
}

int wf_rank(wf_array x) {
    if (is_number(x)) return 0;
    graph_lock();
    struct node *mask;
    const struct node *node = handle_like(x);
    int rank = node ? node->shape.rank : -1;
    if (handle_uncounted(x, &mask)) rank -= mask->shape.rank - 1;
    graph_unlock();
    return rank;
}

bool wf_is_uncounted(wf_array x) {
    graph_lock();
    struct node *mask;
    bool is_uncounted = handle_uncounted(x, &mask) != NULL;
    graph_unlock();
    return is_uncounted;
}

int64_t wf_dim(wf_array x, int axis) {
    wf_shape shape = wf_shape_of(x);
    if (axis < -shape.rank || axis >= shape.rank) return -1;
    return shape.dims[axis < 0 ? axis + shape.rank : axis];
}

int64_t wf_size(wf_array x) {
    wf_shape shape = wf_shape_of(x);
    return shape.rank < 0 ? -1 : shape_count(&shape);
}

wf_dtype wf_dtype_of(wf_array x) {
    if (is_number(x)) return x.kind == WF_KIND_FLOAT ? wf_default_float(NULL) : number_dtype(x);
    graph_lock();
    const struct node *node = handle_like(x);
    wf_dtype dtype = node ? node->dtype : WF_NO_DTYPE;
    graph_unlock();
    return dtype;
}

wf_device *wf_device_of(wf_array x) {
    graph_lock();
    const struct node *node = handle_like(x);
    wf_device *device = node ? node->device : NULL;
    graph_unlock();
    return device;
}

wf_array wf_copy(wf_array x) {
    struct op op = op_begin("copy");
    struct node *mask, *whole = handle_uncounted(x, &mask);
    return op_end_masked(op, whole ? whole : op_input(x), mask);
}
