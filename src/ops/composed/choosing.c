#include "ops/core/compose.h"

static wf_array fitted(wf_array indices, int64_t size, wf_index_mode mode) {
    if (wf_dtype_is_float(wf_dtype_of(indices)))
        return wf_error_array(WF_ERROR_DTYPE, "indices must be integers");
    if ((unsigned)mode > WF_INDEX_CLIP)
        return wf_error_array(WF_ERROR_VALUE, "%d is no mode", (int)mode);
    indices = wf_astype(indices, WF_INT64);
    if (size < 1 && wf_size(indices) > 0)
        return wf_error_array(WF_ERROR_INDEX, "no index fits an axis with no elements");
    if (mode == WF_INDEX_WRAP) return wf_remainder(indices, size);
    wf_array clipped = wf_clip(indices, 0, MAX(size, 1) - 1);
    if (mode == WF_INDEX_CLIP) return clipped;
    return unless_any(wf_not_equal(indices, clipped), "an index is out of range", indices);
}

wf_array wf_fit_indices(wf_array indices, int64_t size, wf_index_mode mode) {
    return COMPOSED(fitted(indices, size, mode), indices);
}

static wf_array chosen(wf_array index, wf_list choices, wf_index_mode mode) {
    if (!choices.count || !choices.items)
        return wf_error_array(WF_ERROR_VALUE, "there is no choice");
    index = fitted(index, (int64_t)choices.count, mode);
    wf_dtype dtype = wf_result_type(choices);
    wf_array result = wf_bool(false);
    for (size_t i = 0; i < choices.count; i++)
        result = wf_where(wf_equal(index, i), wf_astype(choices.items[i], dtype), result);
    return result;
}

wf_array wf_choose(wf_array index, wf_list choices, wf_index_mode mode) {
    return COMPOSED(chosen(index, choices, mode), index);
}

static wf_array selected(wf_list conditions, wf_list choices, wf_array result) {
    if (!choices.count || !choices.items || choices.count != conditions.count)
        return wf_error_array(WF_ERROR_VALUE, "each of one or more conditions needs its choice");
    // A number stays weak until it has met every array.
    wf_array like = wf_bool(false);
    for (size_t i = 0; i < choices.count; i++)
        if (choices.items[i].kind <= WF_KIND_ERROR)
            like = wf_where(wf_bool(true), like, choices.items[i]);
    if (like.kind != WF_KIND_BOOL) result = wf_where(wf_bool(true), result, like);
    for (size_t i = choices.count; i-- > 0;) {
        if (wf_dtype_of(conditions.items[i]) != WF_BOOL)
            return wf_error_array(WF_ERROR_DTYPE, "condition %zu is not bool", i);
        result = wf_where(conditions.items[i], choices.items[i], result);
    }
    return result;
}

wf_array(wf_select)(wf_list conditions, wf_list choices, wf_array otherwise) {
    return COMPOSED_OF_LIST(selected(conditions, choices, otherwise), conditions);
}

static wf_array placed(wf_array x, wf_array mask, wf_array values, bool takes_turns) {
    RETURN_IF_FAILED(mask = wf_reshape(wf_astype(mask, WF_BOOL), wf_shape_of(x)));
    int64_t count = wf_size(x);
    if (count == 0 || (wf_size(values) == 0 && !takes_turns)) return x;
    if (wf_size(values) == 0) return unless_any(mask, "there are no values to place", x);
    values = wf_astype(values, wf_dtype_of(x));
    if (!takes_turns || wf_size(values) == 1)
        return wf_where(mask, wf_resize(values, wf_shape_of(x)), x);
    wf_array turns =
        wf_cumulative_sum(wf_flatten(mask), 0, count <= INT32_MAX ? WF_INT32 : WF_INT64, false);
    values = cycled(values, wf_maximum(wf_sub(turns, 1), 0), count);
    return wf_where(mask, wf_reshape(values, wf_shape_of(x)), x);
}

wf_array(wf_place)(wf_array x, wf_array mask, wf_array values) {
    return COMPOSED(placed(x, mask, values, true), x, mask, values);
}

wf_array(wf_putmask)(wf_array x, wf_array mask, wf_array values) {
    return COMPOSED(placed(x, mask, values, false), x, mask, values);
}

// For positions that are in range.
static wf_array unravelled(wf_array rest, const wf_shape *shape, int axis_of_result) {
    wf_array coordinates[WF_MAX_RANK];
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        coordinates[axis] = axis ? wf_remainder(rest, shape->dims[axis]) : rest;
        rest = wf_floor_divide(rest, shape->dims[axis]);
    }
    if (shape->rank) return wf_stack(wf_list_of(coordinates, (size_t)shape->rank), axis_of_result);
    return sliced(wf_expand_dims(rest, axis_of_result), axis_of_result, 0, 0, 1);
}

wf_array wf_unravel_index(wf_array positions, wf_shape shape) {
    return COMPOSED(
        shape_check(&shape) == WF_OK
            ? unravelled(fitted(positions, shape_count(&shape), WF_INDEX_RAISE), &shape, 0)
            : array_of(NULL),
        positions);
}

static wf_array ravelled(wf_list coordinates, const wf_shape *shape, wf_index_mode mode) {
    if (shape_check(shape) != WF_OK) return array_of(NULL);
    if (coordinates.count != (size_t)shape->rank)
        return wf_error_array(WF_ERROR_SHAPE, "shape %s needs %d coordinates",
                              shape_text(shape).text, shape->rank);
    wf_array positions = wf_int(0);
    for (int axis = 0; axis < shape->rank; axis++)
        positions = wf_add(wf_mul(positions, shape->dims[axis]),
                           fitted(coordinates.items[axis], shape->dims[axis], mode));
    return positions;
}

wf_array wf_ravel_multi_index(wf_list coordinates, wf_shape shape, wf_index_mode mode) {
    return COMPOSED_OF_LIST(ravelled(coordinates, &shape, mode), coordinates);
}

wf_array wf_argwhere(wf_array x) {
    wf_shape shape = wf_shape_of(x);
    return COMPOSED(unravelled(wf_flatnonzero(x), &shape, 1), x);
}

static wf_array compressed(wf_array condition, wf_array x, int axis) {
    if (axis < 0) return array_of(NULL);
    RETURN_IF_FAILED(check_rank(condition, 1, "the condition"));
    wf_array positions = wf_flatnonzero(condition);
    if (wf_size(condition) > wf_dim(x, axis))
        positions = verified_indices(positions, wf_dim(x, axis));
    return wf_take(x, positions, axis);
}

wf_array wf_compress(wf_array condition, wf_array x, int axis) {
    return COMPOSED(compressed(condition, x, axis_of(x, axis)), condition, x);
}
