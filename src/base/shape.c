#include "base/shape.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

wf_status shape_check(const wf_shape *shape) {
    if (shape->rank < 0 || shape->rank > WF_MAX_RANK)
        return error_set(WF_ERROR_SHAPE, "rank %d is outside 0 to %d", shape->rank, WF_MAX_RANK);
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->dims[axis];
        if (size < 0)
            return error_set(WF_ERROR_SHAPE, "shape %s has a negative size",
                             shape_text(shape).text);
        if (size > 0 && __builtin_mul_overflow(count, size, &count))
            return error_set(WF_ERROR_SHAPE, "shape %s has more than 2^63 - 1 elements",
                             shape_text(shape).text);
    }
    return WF_OK;
}

int64_t shape_count(const wf_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) count *= shape->dims[axis];
    return count;
}

wf_status shape_bytes(const wf_shape *shape, size_t element_bytes, uint64_t *bytes) {
    TRY(shape_check(shape));
    int64_t product;
    if (__builtin_mul_overflow(shape_count(shape), element_bytes, &product))
        return error_set(WF_ERROR_SHAPE, "shape %s needs more than 2^63 bytes",
                         shape_text(shape).text);
    *bytes = (uint64_t)product;
    return WF_OK;
}

bool shape_equal(const wf_shape *a, const wf_shape *b) {
    if (a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis]) return false;
    return true;
}

wf_shape shape_squeezed(const wf_shape *shape) {
    wf_shape result = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1) result.dims[result.rank++] = shape->dims[axis];
    return result;
}

bool shape_is_last_axis(const wf_shape *shape, int axis) {
    while (++axis < shape->rank)
        if (shape->dims[axis] != 1) return false;
    return true;
}

OUT_OF_LINE struct shape_text shape_text(const wf_shape *shape) {
    struct shape_text result = {"("};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank && axis < WF_MAX_RANK; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis ? ", " : "", shape->dims[axis]);
    snprintf(result.text + length, sizeof result.text - length, shape->rank == 1 ? ",)" : ")");
    return result;
}

bool shape_broadcast(wf_shape *shape, const wf_shape *other) {
    int rank = shape->rank > other->rank ? shape->rank : other->rank;
    int64_t dims[WF_MAX_RANK];
    for (int back = 1; back <= rank; back++) {
        int64_t a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        int64_t b = back <= other->rank ? other->dims[other->rank - back] : 1;
        if (a != b && a != 1 && b != 1) return false;
        dims[rank - back] = a == 1 ? b : a;
    }
    shape->rank = rank;
    for (int axis = 0; axis < rank; axis++) shape->dims[axis] = dims[axis];
    return true;
}

void layout_dense(struct layout *layout, const wf_shape *shape) {
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t size = shape->dims[axis];
        layout->shape.dims[axis] = size;
        layout->strides[axis] = stride;
        stride *= size ? size : 1;
    }
    layout->shape.rank = shape->rank;
    layout->offset = 0;
}

bool layout_is_contiguous(const struct layout *layout) {
    int64_t stride = 1;
    for (int axis = layout->shape.rank - 1; axis >= 0; axis--) {
        if (layout->shape.dims[axis] != 1 && layout->strides[axis] != stride)
            return shape_count(&layout->shape) == 0;
        stride *= layout->shape.dims[axis];
    }
    return true;
}

bool layout_broadcast(struct layout *layout, const wf_shape *shape) {
    int added = shape->rank - layout->shape.rank;
    if (added < 0) return false;
    struct layout result = {.shape = *shape, .offset = layout->offset};
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t size = layout->shape.dims[axis];
        if (size != 1 && size != shape->dims[added + axis]) return false;
        result.strides[added + axis] = size == 1 ? 0 : layout->strides[axis];
    }
    *layout = result;
    return true;
}

bool layout_reshape(struct layout *layout, const wf_shape *shape) {
    int64_t strides[WF_MAX_RANK];
    // From the last axis on, each new axis is cut from a run of evenly spaced elements, which
    // grows over the next old axis when it is too short or does not divide.
    int source = layout->shape.rank - 1;
    int64_t run = 1, stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t size = shape->dims[axis];
        for (; run % size != 0; source--) {
            if (source < 0) return false;
            if (layout->shape.dims[source] == 1) continue;
            if (run == 1) stride = layout->strides[source];
            if (layout->strides[source] != stride * run) return false;
            run *= layout->shape.dims[source];
        }
        strides[axis] = stride;
        stride *= size;
        run /= size;
    }
    layout->shape = *shape;
    for (int axis = 0; axis < shape->rank; axis++) layout->strides[axis] = strides[axis];
    return true;
}

int64_t shape_reduce(const wf_shape *shape, uint32_t axes, bool keep_dims, wf_shape *result) {
    int64_t extent = 1;
    result->rank = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        bool is_reduced = axes >> axis & 1;
        if (is_reduced) extent *= shape->dims[axis];
        if (!is_reduced || keep_dims)
            result->dims[result->rank++] = is_reduced ? 1 : shape->dims[axis];
    }
    return extent;
}

int64_t layout_leading_dimension(const struct layout *layout, bool *is_transposed) {
    int rank = layout->shape.rank;
    const int64_t *sizes = &layout->shape.dims[rank - 2], *strides = &layout->strides[rank - 2];
    if (layout->strides[rank - 3] < 0) return 0;
    for (int slow = 0, fast = 1; slow < 2; slow++, fast--) {
        int64_t leading = sizes[slow] == 1 ? sizes[fast] : strides[slow];
        *is_transposed = slow == 1;
        if ((strides[fast] == 1 || sizes[fast] == 1) && leading >= sizes[fast] &&
            leading <= INT32_MAX)
            return leading;
    }
    return 0;
}
