// Sets, and orders by several keys, which build on sorting and wf_unique.
#include "ops/core/compose.h"

static wf_array distinct(wf_array x) {
    return wf_unique(x, 0).values;
}

// The elements of the vector `a` that are among those of `b`, or that are not.
static wf_array filtered(wf_array a, wf_array b, bool are_among) {
    return wf_compress(wf_equal(wf_isin(a, b), are_among), a, 0);
}

static wf_array merged(wf_array a, wf_array b) {
    return wf_concat(WF_LIST(wf_flatten(a), wf_flatten(b)), 0);
}

wf_array wf_union1d(wf_array a, wf_array b) {
    return COMPOSED(distinct(merged(a, b)), a, b);
}

wf_array wf_intersect1d(wf_array a, wf_array b) {
    return COMPOSED(wf_astype(filtered(distinct(a), b, true), wf_dtype_of(merged(a, b))), a, b);
}

wf_array wf_setdiff1d(wf_array a, wf_array b) {
    return COMPOSED(filtered(distinct(a), b, false), a, b);
}

static wf_array in_just_one(wf_array a, wf_array b) {
    return wf_sort(merged(filtered(a, b, false), filtered(b, a, false)), 0, WF_ASCENDING);
}

wf_array wf_setxor1d(wf_array a, wf_array b) {
    return COMPOSED(in_just_one(distinct(a), distinct(b)), a, b);
}

// The order after one more stable sort. `order` is absent before the first.
static wf_array refined(wf_array order, wf_array key, int axis) {
    if (is_absent(order)) return wf_argsort(key, axis, WF_ASCENDING);
    wf_array moves = wf_argsort(wf_take_along_axis(key, order, axis), axis, WF_ASCENDING);
    return wf_take_along_axis(order, moves, axis);
}

static wf_array sorted_by_keys(wf_list keys, int axis) {
    if (!keys.count) return wf_error_array(WF_ERROR_DTYPE, "there is no key");
    wf_array order = wf_none();
    wf_shape first = wf_shape_of(keys.items[0]);
    for (size_t i = 0; i < keys.count; i++) {
        wf_shape own = wf_shape_of(keys.items[i]);
        if (!shape_equal(&own, &first))
            return wf_error_array(WF_ERROR_SHAPE, "the keys differ in shape");
        order = first.rank ? refined(order, keys.items[i], axis) : wf_int(0);
    }
    return order;
}

wf_array wf_lexsort(wf_list keys, int axis) {
    return COMPOSED_OF_LIST(sorted_by_keys(keys, axis), keys);
}

// For each slice, its place among the distinct ones.
static wf_array slice_numbers(wf_array x, int axis) {
    if (axis < 0) return array_of(NULL);
    int64_t count = wf_dim(x, axis);
    if (wf_size(x) == 0) return wf_zeros(WF_INT64, WF_SHAPE(count));
    wf_array rows = wf_reshape(wf_moveaxis(x, WF_AXES(axis), WF_AXES(0)), WF_SHAPE(count, -1));
    wf_array order = wf_none();
    for (int64_t column = wf_size(x) / count; column-- > 0;)
        order = refined(order, picked(rows, 1, column), 0);
    rows = wf_take(rows, order, 0);
    wf_array differs = wf_not_equal(sliced(rows, 0, 1, count, 1), sliced(rows, 0, 0, -1, 1));
    return scattered(order, order,
                     wf_cumulative_sum(wf_any(differs, WF_AXES(1)), 0, WF_INT64, true));
}

wf_unique_result wf_unique_slices(wf_array x, int axis) {
    wf_array numbers = COMPOSED(slice_numbers(x, axis_of(x, axis)), x);
    wf_unique_result unique = wf_unique_all(numbers);
    wf_release(numbers);
    wf_release(unique.values);
    unique.values = wf_take(x, unique.indices, axis);
    return unique;
}
