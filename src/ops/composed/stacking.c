#include "ops/core/compose.h"

#include <inttypes.h>

static wf_array at_least(wf_array x, int rank) {
    if (rank < 1 || rank > 3) return wf_error_array(WF_ERROR_VALUE, "%d is not 1, 2 or 3", rank);
    wf_shape shape = wf_shape_of(x);
    if (shape.rank < MIN(rank, 2)) shape = rank == 1 ? WF_SHAPE(1) : WF_SHAPE(1, wf_size(x));
    if (shape.rank < rank) shape.dims[shape.rank++] = 1;
    return wf_reshape(x, shape);
}

wf_array wf_atleast(wf_array x, int rank) {
    return COMPOSED_VIEW(at_least(x, rank), x);
}

static wf_array as_columns(wf_array x, int rank) {
    return wf_rank(x) < rank ? wf_transpose(at_least(x, rank)) : x;
}

static wf_array join_as(wf_list arrays, wf_array (*prepare)(wf_array, int), int rank, int axis) {
    wf_array *parts = mem_zeroed(arrays.count, sizeof *parts);
    if (!parts) return array_of(NULL);
    for (size_t i = 0; i < arrays.count; i++) parts[i] = prepare(arrays.items[i], rank);
    wf_array joined = wf_concat(wf_list_of(parts, arrays.count), axis);
    mem_free(parts);
    return joined;
}

wf_array wf_vstack(wf_list arrays) {
    return COMPOSED_OF_LIST(join_as(arrays, at_least, 2, 0), arrays);
}

wf_array wf_hstack(wf_list arrays) {
    return COMPOSED_OF_LIST(
        join_as(arrays, at_least, 1, arrays.count && wf_rank(arrays.items[0]) > 1), arrays);
}

wf_array wf_dstack(wf_list arrays) {
    return COMPOSED_OF_LIST(join_as(arrays, at_least, 3, 2), arrays);
}

wf_array wf_column_stack(wf_list arrays) {
    return COMPOSED_OF_LIST(join_as(arrays, as_columns, 2, 1), arrays);
}

static wf_array part_of(wf_array x, int64_t parts, int64_t part, int axis) {
    if (part < 0 || part >= parts)
        return wf_error_array(WF_ERROR_VALUE, "there is no part %" PRId64 " of %" PRId64, part,
                              parts);
    int64_t length = wf_dim(x, axis) / parts, longer = wf_dim(x, axis) % parts;
    int64_t start = part * length + MIN(part, longer);
    return sliced(x, axis_of(x, axis), start, start + length + (part < longer), 1);
}

wf_array wf_array_split(wf_array x, int64_t parts, int64_t part, int axis) {
    return COMPOSED_VIEW(part_of(x, parts, part, axis), x);
}

static wf_array turned(wf_array x, int turns, int first, int second) {
    RETURN_IF_FAILED(wf_flip(x, WF_AXES(first, second)));
    wf_axes flipped[] = {WF_AXES(), WF_AXES(second), WF_AXES(first, second), WF_AXES(first)};
    x = wf_flip(x, flipped[turns]);
    return turns % 2 ? wf_swapaxes(x, first, second) : x;
}

wf_array wf_rot90(wf_array x, int64_t turns, int first_axis, int second_axis) {
    return COMPOSED_VIEW(turned(x, (int)(turns & 3), first_axis, second_axis), x);
}

static wf_array resized(wf_array x, wf_shape shape) {
    wf_array zeros = wf_zeros(wf_dtype_of(x), shape);
    int64_t count = wf_size(zeros);
    if (count <= 0 || wf_size(x) == 0) return zeros;
    if (count <= wf_size(x)) return wf_reshape(sliced(wf_flatten(x), 0, 0, count, 1), shape);
    return wf_reshape(cycled(x, counting(count), count), shape);
}

wf_array wf_resize(wf_array x, wf_shape shape) {
    return COMPOSED(resized(x, shape), x);
}

// All of `values` at one place that the host knows, which takes no wait.
static wf_array spliced(wf_array x, int64_t place, wf_array values, int axis) {
    wf_shape shape = wf_shape_of(x);
    if (place < -shape.dims[axis] || place > shape.dims[axis])
        return wf_error_array(WF_ERROR_INDEX,
                              "index %" PRId64 " is out of range for an axis of size %" PRId64,
                              place, shape.dims[axis]);
    int back = shape.rank - axis;
    shape.dims[axis] = wf_rank(values) < back ? 1 : wf_dim(values, -back);
    return wf_concat(WF_LIST(sliced(x, axis, 0, place, 1), wf_full(values, wf_dtype_of(x), shape),
                             sliced(x, axis, place, WF_OMITTED, 1)),
                     axis);
}

static wf_array inserted(wf_array x, wf_array indices, wf_array values, int axis) {
    if (axis < 0) return array_of(NULL);
    if (indices.kind == WF_KIND_INT) return spliced(x, (int64_t)indices.bits, values, axis);
    indices = wf_atleast(indices, 1);
    RETURN_IF_FAILED(check_rank(indices, 1, "the indices"));
    wf_shape shape = wf_shape_of(x);
    int64_t old = shape.dims[axis], added = shape.dims[axis] = wf_size(indices);
    if (added == 0) return x;
    // There is one more gap than elements, and -1 is the last but one.
    wf_array gaps =
        verified_indices(wf_where(wf_less(indices, 0), wf_sub(indices, 1), indices), old + 1);
    wf_array order = wf_argsort(gaps, 0, WF_ASCENDING), places = counting(old + added);
    wf_array new_places = wf_add(wf_take(gaps, order, 0), counting(added));
    wf_array earlier = wf_searchsorted(new_places, places, WF_LEFT);
    wf_array next = wf_minimum(earlier, added - 1);
    wf_array sources = wf_where(wf_equal(wf_take(new_places, next, 0), places),
                                wf_add(wf_take(order, next, 0), old), wf_sub(places, earlier));
    return wf_take(wf_concat(WF_LIST(x, wf_full(values, wf_dtype_of(x), shape)), axis), sources,
                   axis);
}

wf_array(wf_insert)(wf_array x, wf_array indices, wf_array values, int axis) {
    return COMPOSED(inserted(x, indices, values, axis_of(x, axis)), x, indices, values);
}

static wf_array deleted(wf_array x, wf_array indices, int axis) {
    if (axis < 0) return array_of(NULL);
    int64_t size = wf_dim(x, axis);
    int64_t place = (int64_t)indices.bits;
    if (indices.kind == WF_KIND_INT && place >= -size && place < size)
        return wf_concat(WF_LIST(sliced(x, axis, 0, place, 1),
                                 sliced(x, axis, place + (place < 0 ? size : 0) + 1, size, 1)),
                         axis);
    if (wf_dtype_of(indices) != WF_BOOL) {
        wf_array positions = wf_flatten(verified_indices(indices, size));
        indices = scattered(wf_zeros(WF_BOOL, WF_SHAPE(size)), positions, wf_bool(true));
    } else if (wf_rank(indices) != 1 || wf_size(indices) != size) {
        return wf_error_array(WF_ERROR_SHAPE, "the mask must be a vector of %" PRId64, size);
    }
    return wf_compress(wf_logical_not(indices), x, axis);
}

wf_array(wf_delete)(wf_array x, wf_array indices, int axis) {
    return COMPOSED(deleted(x, indices, axis_of(x, axis)), x, indices);
}

static wf_array trimmed(wf_array x, bool front, bool back, int axis) {
    if (axis < 0) return array_of(NULL);
    int64_t size = wf_dim(x, axis), ends[2] = {0, 0};
    if (wf_size(x) == 0) return sliced(x, axis, 0, 0, 1);
    wf_array places = laid_along(counting(size), axis, wf_rank(x));
    wf_array first = wf_min(wf_where(x, places, size), WF_ALL);
    wf_array last = wf_max(wf_where(x, places, -1), WF_ALL);
    if (!read_as(wf_stack(WF_LIST(first, last), 0), WF_INT64, ends)) return array_of(NULL);
    return sliced(x, axis, front ? ends[0] : 0, back ? ends[1] + 1 : size, 1);
}

wf_array wf_trim_zeros(wf_array x, bool front, bool back, int axis) {
    return COMPOSED(trimmed(x, front, back, axis_of(x, axis)), x);
}
