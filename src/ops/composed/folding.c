#include "ops/algorithms/algorithms.h"
#include "ops/composed/keys.h"

// `x` in the dtype that the operation gives.
static wf_array as_result(wf_operation operation, wf_array x, int axis) {
    if (axis < 0) return array_of(NULL);
    if (!operation) return wf_error_array(WF_ERROR_VALUE, "the operation is NULL");
    wf_array trial = operation(x, x);
    return wf_failed(trial) ? trial : wf_astype(x, wf_dtype_of(trial));
}

// Each pair of neighbours folded, without an odd one at the end.
static wf_array paired(wf_operation operation, wf_array x, int axis) {
    return operation(sliced(x, axis, 0, -1, 2), sliced(x, axis, 1, WF_OMITTED, 2));
}

static wf_array fold(wf_operation operation, wf_array x, int axis) {
    RETURN_IF_FAILED(x = as_result(operation, x, axis));
    if (wf_dim(x, axis) == 0) return wf_error_array(WF_ERROR_VALUE, "the axis has no elements");
    wf_array total = wf_none();
    for (; wf_dim(x, axis) > 0; x = paired(operation, x, axis)) {
        if (wf_dim(x, axis) % 2 == 0) continue;
        total = is_absent(total) ? picked(x, axis, -1) : operation(picked(x, axis, -1), total);
    }
    return wf_failed(x) ? x : total;
}

wf_array wf_fold(wf_operation operation, wf_array x, int axis) {
    return COMPOSED(fold(operation, x, axis_of(x, axis)), x);
}

static wf_array accumulate(wf_operation operation, wf_array x, int axis) {
    x = as_result(operation, x, axis);
    for (int64_t reach = 1; reach < wf_dim(x, axis); reach *= 2) {
        wf_array later =
            operation(sliced(x, axis, 0, -reach, 1), sliced(x, axis, reach, WF_OMITTED, 1));
        x = wf_concat(WF_LIST(sliced(x, axis, 0, reach, 1), later), axis);
        if (reach > INT64_MAX / 2) break;
    }
    return x;
}

wf_array wf_accumulate(wf_operation operation, wf_array x, int axis) {
    return COMPOSED(accumulate(operation, x, axis_of(x, axis)), x);
}

// Folds x[places] into `total` where `is_taken`.
static wf_array take_in(wf_operation operation, wf_array total, wf_array is_taken, wf_array x,
                        wf_array places, int axis) {
    wf_array term = wf_take(x, wf_where(is_taken, places, 0), axis);
    return wf_where(laid_along(is_taken, axis, MAX(wf_rank(x), 1)), operation(total, term), total);
}

// A range takes its odd elements at either end, and goes on among the pairs of the rest. So the
// work is that of halving `x` once, and two elements of each level for each range.
static wf_array fold_ranges(wf_operation operation, wf_array x, wf_array starts, int axis) {
    RETURN_IF_FAILED(x);
    wf_array total = wf_take(x, starts, axis), low = wf_add(starts, 1);
    if (wf_size(starts) == 0) return total;
    wf_array high = wf_pad(sliced(starts, 0, 1, WF_OMITTED, 1), WF_SHAPE(0), WF_SHAPE(1),
                           WF_PAD_CONSTANT, wf_dim(x, axis));
    int64_t longest = 0;
    if (!read_as(wf_max(wf_sub(high, low), WF_ALL), WF_INT64, &longest)) return array_of(NULL);
    for (; longest > 0; longest /= 2, x = paired(operation, x, axis)) {
        wf_array is_open = wf_less(low, high);
        total = take_in(operation, total, wf_logical_and(is_open, wf_bitwise_and(low, 1)), x, low,
                        axis);
        total = take_in(operation, total, wf_logical_and(is_open, wf_bitwise_and(high, 1)), x,
                        wf_sub(high, 1), axis);
        low = wf_bitwise_right_shift(wf_add(low, 1), 1);
        high = wf_bitwise_right_shift(high, 1);
    }
    return total;
}

static wf_array reduce_at(wf_operation operation, wf_array x, wf_array indices, int axis) {
    RETURN_IF_FAILED(x = as_result(operation, x, axis));
    RETURN_IF_FAILED(check_rank(indices, 1, "the indices"));
    int64_t size = wf_dim(x, axis);
    wf_array starts =
        verified_indices(wf_where(wf_less(indices, 0), size, wf_astype(indices, WF_INT64)), size);
    return fold_ranges(operation, x, starts, axis);
}

wf_array wf_reduceat(wf_operation operation, wf_array x, wf_array indices, int axis) {
    return COMPOSED(reduce_at(operation, x, indices, axis_of(x, axis)), x, indices);
}

static wf_array greatest_words(wf_array indices, wf_array words, int64_t size) {
    return array_of(expr_scatter_max(op_input(wf_astype(indices, WF_UINT32)),
                                     op_input(wf_astype(words, WF_UINT32)), size));
}

// Atomics have 32 bits, so a wider key's low word competes once its high word has won.
static wf_array greatest_keys(wf_array indices, wf_array keys, int64_t size) {
    if (wf_dtype_of(keys) != WF_UINT64)
        return wf_astype(greatest_words(indices, keys, size), wf_dtype_of(keys));
    wf_array highs = wf_bitwise_right_shift(keys, 32);
    wf_array best = wf_astype(greatest_words(indices, highs, size), WF_UINT64);
    wf_array lows = wf_where(wf_equal(highs, wf_take(best, indices, 0)), keys, 0);
    return wf_bitwise_or(wf_bitwise_left_shift(best, 32), greatest_words(indices, lows, size));
}

// NaN wins, so its key is the greatest either way. Key 0 is no float, and an integer's identity.
static wf_array scatter_extreme(wf_operation operation, wf_array x, wf_array indices,
                                wf_array values) {
    bool is_least = operation == wf_minimum;
    wf_array keys = to_keys(values);
    if (is_least) keys = wf_where(wf_isnan(values), keys, wf_bitwise_invert(keys));
    keys = greatest_keys(indices, keys, wf_size(x));
    values = from_keys(is_least ? wf_bitwise_invert(keys) : keys, wf_dtype_of(values));
    return wf_where(keys, wf_astype(operation(x, values), wf_dtype_of(x)), x);
}

static wf_array scatter_with(wf_operation operation, wf_array x, wf_array indices,
                             wf_array values) {
    RETURN_IF_FAILED(check_rank(x, 1, "x"));
    RETURN_IF_FAILED(check_rank(indices, 1, "the indices"));
    RETURN_IF_FAILED(indices = verified_indices(indices, wf_size(x)));
    values = wf_full(values, wf_result_type(WF_LIST(x, values)), wf_shape_of(indices));
    if (operation == wf_add && wf_dtype_of(values) == wf_dtype_of(x))
        return wf_scatter_add(x, indices, values, 0);
    RETURN_IF_FAILED(values = as_result(operation, values, 0));
    if (wf_size(indices) == 0) return x;
    bool has_words = MAX(wf_size(indices), wf_size(x)) <= INT32_MAX;
    if (has_words && (operation == wf_minimum || operation == wf_maximum))
        return scatter_extreme(operation, x, indices, values);
    struct node *moves = NULL;
    wf_array sorted = array_of(expr_sort_rows(
        op_input(wf_astype(indices, has_words ? WF_UINT32 : WF_UINT64)), wf_size(x), &moves));
    RETURN_IF_FAILED(sorted = wf_astype(sorted, WF_INT64));
    wf_array order = array_of(moves);
    wf_array before =
        wf_pad(sliced(sorted, 0, 0, -1, 1), WF_SHAPE(1), WF_SHAPE(0), WF_PAD_CONSTANT, -1);
    wf_array starts = wf_flatnonzero(wf_not_equal(sorted, before)),
             places = wf_take(sorted, starts, 0);
    wf_array folded = fold_ranges(operation, wf_take(values, order, 0), starts, 0);
    return scattered(x, places, operation(wf_take(x, places, 0), folded));
}

wf_array wf_scatter_with(wf_operation operation, wf_array x, wf_array indices, wf_array values) {
    return COMPOSED(scatter_with(operation, x, indices, values), x, indices, values);
}
