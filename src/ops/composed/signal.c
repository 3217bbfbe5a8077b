// Filters over vectors, phases and windows.
#include "ops/core/compose.h"

#include <math.h>

// ---- Sliding products ----

// The results for `count` shifts of `b` from `first` on, at which it hangs over an end of `a`.
// Padding `a` with zeros instead would spread an infinity or NaN in `b` to every one of them.
static wf_array overhanging(wf_array a, wf_array b, int64_t first, int64_t count) {
    wf_dtype dtype = wf_dtype_of(a), working = promote_half_floats(dtype);
    wf_array places = wf_add(wf_expand_dims(wf_arange(first, first + count, 1, WF_INT64), 1),
                             counting(wf_size(b)));
    wf_array inside = wf_clip(places, 0, wf_size(a) - 1);
    wf_array terms = wf_mul(wf_astype(wf_take(a, inside, 0), working), b);
    terms = wf_where(wf_equal(places, inside), terms, wf_bool(false));
    return wf_astype(wf_sum_as(terms, WF_AXES(1), working), dtype);
}

// `b` is not longer than `a`.
static wf_array slide(wf_array a, wf_array b, wf_overlap overlap) {
    RETURN_IF_FAILED(check_rank(a, 1, "each operand"));
    RETURN_IF_FAILED(check_rank(b, 1, "each operand"));
    if ((unsigned)overlap > WF_OVERLAP_FULL)
        return wf_error_array(WF_ERROR_VALUE, "%d is no overlap", (int)overlap);
    int64_t length = wf_size(b);
    if (length == 0) return wf_error_array(WF_ERROR_VALUE, "a vector has no elements");
    a = wf_astype(a, wf_result_type(WF_LIST(a, b)));
    wf_array within = wf_matmul(wf_sliding_window_view(a, WF_SHAPE(length), WF_ALL), b);
    if (overlap == WF_OVERLAP_VALID || wf_failed(within)) return within;
    int64_t before = overlap == WF_OVERLAP_FULL ? length - 1 : length / 2;
    int64_t after = overlap == WF_OVERLAP_FULL ? length - 1 : length - 1 - before;
    return wf_concat(WF_LIST(overhanging(a, b, -before, before), within,
                             overhanging(a, b, wf_size(within), after)),
                     0);
}

static wf_array backwards(wf_array x) {
    return wf_flip(wf_atleast(x, 1), WF_ALL);
}

wf_array wf_correlate(wf_array a, wf_array b, wf_overlap overlap) {
    return COMPOSED(
        wf_size(a) < wf_size(b) ? backwards(slide(b, a, overlap)) : slide(a, b, overlap), a, b);
}

wf_array wf_convolve(wf_array a, wf_array b, wf_overlap overlap) {
    return COMPOSED(wf_size(a) < wf_size(b) ? slide(wf_atleast(b, 1), backwards(a), overlap)
                                            : slide(wf_atleast(a, 1), backwards(b), overlap),
                    a, b);
}

// ---- Phases ----

static wf_array unwrap(wf_array x, double jump, wf_array period, int axis) {
    if (axis < 0) return array_of(NULL);
    wf_shape after = {.rank = wf_rank(x)}, before = after;
    before.dims[axis] = 1;
    wf_array steps = wf_size(x) ? wf_diff(wf_pad(x, before, after, WF_PAD_EDGE, 0), 1, axis) : x;
    bool is_float = wf_dtype_is_float(wf_result_type(WF_LIST(x, period)));
    period = wf_astype(period, wf_result_type(WF_LIST(x, period)));
    wf_array half = is_float ? wf_div(period, 2) : wf_floor_divide(period, 2);
    wf_array shortest = wf_sub(wf_remainder(wf_add(steps, half), period), half);
    // A step of exactly half a period keeps its sign.
    wf_array is_tie =
        wf_logical_and(wf_equal(wf_mul(shortest, 2), wf_negative(period)), wf_greater(steps, 0));
    wf_array changes = wf_sub(wf_where(is_tie, half, shortest), steps);
    wf_array is_small = wf_logical_or(wf_less(wf_abs(steps), jump), wf_less(wf_abs(steps), half));
    changes = wf_where(is_small, 0, changes);
    return wf_add(x, wf_cumulative_sum(changes, axis, wf_dtype_of(changes), false));
}

wf_array(wf_unwrap)(wf_array x, double jump, wf_array period, int axis) {
    return COMPOSED(unwrap(x, jump, period, axis_of(x, axis)), x, period);
}

// ---- Windows ----

// From -1 to 1, with exact symmetry. One point lies at 0.
static wf_array across(int64_t count) {
    count = MAX(count, 0);
    return wf_div(wf_arange(1 - count, count, 2, WF_INT64), MAX(count - 1, 1));
}

static wf_array cosine(int64_t count, double weight, int waves) {
    return wf_mul(wf_cos(wf_mul(across(count), M_PI * waves)), weight);
}

wf_array wf_bartlett(int64_t count) {
    return COMPOSED_OF_NOTHING(wf_sub(1, wf_abs(across(count))));
}

wf_array wf_blackman(int64_t count) {
    return COMPOSED_OF_NOTHING(wf_add(wf_add(0.42, cosine(count, 0.5, 1)), cosine(count, 0.08, 2)));
}

wf_array wf_hamming(int64_t count) {
    return COMPOSED_OF_NOTHING(wf_add(0.54, cosine(count, 0.46, 1)));
}

wf_array wf_hanning(int64_t count) {
    return COMPOSED_OF_NOTHING(wf_add(0.5, cosine(count, 0.5, 1)));
}

wf_array wf_kaiser(int64_t count, double beta) {
    return COMPOSED_OF_NOTHING(
        wf_div(wf_i0(wf_mul(beta, wf_sqrt(wf_sub(1, wf_square(across(count)))))), wf_i0(beta)));
}
