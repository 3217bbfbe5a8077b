// Grids, derivatives, integrals and interpolation.
#include "ops/core/compose.h"

#include <math.h>

// ---- Grids ----

// `values`, with exactly `end` at that place of the first axis.
static wf_array pinned(wf_array values, int64_t place, wf_array end) {
    wf_array places = laid_along(counting(wf_dim(values, 0)), 0, MAX(wf_rank(values), 1));
    return wf_where(wf_equal(places, place), end, values);
}

static wf_array spaced(wf_array start, wf_array stop, int64_t count, bool endpoint) {
    if (count < 0) return wf_error_array(WF_ERROR_VALUE, "the count is negative");
    wf_dtype dtype = float_dtype_of(wf_add(start, stop));
    start = wf_astype(start, dtype), stop = wf_astype(stop, dtype);
    wf_array step = wf_div(wf_sub(stop, start), MAX(count - endpoint, 1));
    RETURN_IF_FAILED(step);
    wf_array steps = laid_along(wf_astype(counting(count), dtype), 0, wf_rank(step) + 1);
    wf_array values = wf_add(wf_mul(steps, step), start);
    return endpoint && count > 1 ? pinned(values, count - 1, stop) : values;
}

wf_array(wf_linspace_between)(wf_array start, wf_array stop, int64_t count, bool endpoint) {
    return COMPOSED(spaced(start, stop, count, endpoint), start, stop);
}

static wf_array geometric(wf_array start, wf_array stop, int64_t count, bool endpoint) {
    RETURN_IF_FAILED(require(start, NOT_ZERO, "an end"));
    RETURN_IF_FAILED(require(stop, NOT_ZERO, "an end"));
    start = wf_astype(start, wf_default_float(NULL)),
    stop = wf_astype(stop, wf_default_float(NULL));
    wf_array sign = wf_sign(start);
    wf_array powers =
        spaced(wf_log10(wf_abs(start)), wf_log10(wf_mul(stop, sign)), count, endpoint);
    wf_array values = pinned(wf_mul(wf_pow(10, powers), sign), 0, start);
    return endpoint && count > 1 ? pinned(values, count - 1, stop) : values;
}

wf_array(wf_geomspace)(wf_array start, wf_array stop, int64_t count, bool endpoint) {
    return COMPOSED(geometric(start, stop, count, endpoint), start, stop);
}

// ---- Derivatives and integrals ----

static wf_array but_last(wf_array x, int axis) {
    return sliced(x, axis, 0, -1, 1);
}

static wf_array but_first(wf_array x, int axis) {
    return sliced(x, axis, 1, WF_OMITTED, 1);
}

// The first or last of an axis, which stays.
static wf_array end_of(wf_array x, int axis, bool is_last) {
    return wf_rank(x) > 0 ? sliced(x, axis, is_last ? -1 : 0, is_last ? WF_OMITTED : 1, 1) : x;
}

// The distances between neighbours, which broadcast against the differences of `y`.
static wf_array steps_of(wf_array spacing, wf_array y, int axis) {
    if (wf_rank(spacing) == 0) return spacing;
    if (wf_rank(spacing) == 1) return laid_along(wf_diff(spacing, 1, 0), axis, wf_rank(y));
    return wf_diff(spacing, 1, axis - wf_rank(y));
}

static wf_array gradient(wf_array values, wf_array spacing, int edge_order, int axis) {
    if (axis < 0) return array_of(NULL);
    if (edge_order != 1 && edge_order != 2)
        return wf_error_array(WF_ERROR_VALUE, "the order at the edges must be 1 or 2");
    if (wf_dim(values, axis) <= edge_order)
        return wf_error_array(WF_ERROR_SHAPE, "the axis needs %d samples", edge_order + 1);
    if (wf_dtype_of(values) == WF_BOOL) return wf_error_array(WF_ERROR_DTYPE, "bool has no slope");
    bool is_even = wf_rank(spacing) == 0;
    if (!is_even && (wf_rank(spacing) != 1 || wf_size(spacing) != wf_dim(values, axis)))
        return wf_error_array(WF_ERROR_SHAPE,
                              "there must be one spacing, or a coordinate for each sample");
    wf_array y = as_working_float(values);
    wf_array steps = wf_astype(steps_of(as_working_float(spacing), y, axis), wf_dtype_of(y));
    wf_array slopes = wf_div(wf_diff(y, 1, axis), steps), parts[3];
    // The parabola through three samples has those slopes half way along each step.
    wf_array spans =
        is_even ? wf_mul(steps, 2) : wf_add(but_last(steps, axis), but_first(steps, axis));
    wf_array bends = wf_div(wf_diff(slopes, 1, axis), spans);
    parts[1] =
        is_even
            ? wf_div(wf_sub(sliced(y, axis, 2, WF_OMITTED, 1), sliced(y, axis, 0, -2, 1)), spans)
            : wf_add(but_last(slopes, axis), wf_mul(bends, but_last(steps, axis)));
    for (int is_last = 0; is_last < 2; is_last++) {
        wf_array *end = &parts[is_last ? 2 : 0];
        *end = end_of(slopes, axis, is_last);
        if (edge_order == 1) continue;
        wf_array change = wf_mul(end_of(bends, axis, is_last), end_of(steps, axis, is_last));
        *end = is_last ? wf_add(*end, change) : wf_sub(*end, change);
    }
    return wf_astype(wf_concat(wf_list_of(parts, 3), axis), float_dtype_of(values));
}

wf_array(wf_gradient)(wf_array y, wf_array spacing, int edge_order, int axis) {
    return COMPOSED(gradient(y, spacing, edge_order, axis_of(y, axis)), y, spacing);
}

static wf_array trapezoid(wf_array y, wf_array spacing, int axis) {
    if (axis < 0) return array_of(NULL);
    wf_array sides = wf_add(but_first(y, axis), but_last(y, axis));
    return wf_sum(wf_div(wf_mul(steps_of(spacing, y, axis), sides), 2.0),
                  WF_AXES(axis - wf_rank(y)));
}

wf_array(wf_trapezoid)(wf_array y, wf_array spacing, int axis) {
    return COMPOSED(trapezoid(y, spacing, axis_of(y, axis)), y, spacing);
}

// ---- Interpolation ----

static wf_array check_points(wf_array xs, wf_array ys) {
    if (wf_rank(xs) == 1 && wf_rank(ys) == 1 && wf_size(xs) == wf_size(ys) && wf_size(xs) > 0)
        return wf_none();
    return wf_error_array(WF_ERROR_SHAPE, "the points must be two vectors of one length, not 0");
}

static wf_array interpolate(wf_array x, wf_array xs, wf_array ys, wf_array left, wf_array right) {
    RETURN_IF_FAILED(check_points(xs, ys));
    wf_dtype dtype = wf_default_float(NULL);
    x = wf_astype(x, dtype), xs = wf_astype(xs, dtype), ys = wf_astype(ys, dtype);
    wf_array passed = wf_searchsorted(xs, x, WF_RIGHT);
    wf_array low = wf_maximum(wf_sub(passed, 1), 0), high = wf_minimum(passed, wf_size(xs) - 1);
    wf_array x0 = wf_take(xs, low, 0), x1 = wf_take(xs, high, 0);
    wf_array y0 = wf_take(ys, low, 0), y1 = wf_take(ys, high, 0);
    wf_array slope = wf_div(wf_sub(y1, y0), wf_sub(x1, x0));
    wf_array y = wf_add(wf_mul(slope, wf_sub(x, x0)), y0);
    // An infinite point may still give a value from the other side.
    y = wf_where(wf_isnan(y), wf_add(wf_mul(slope, wf_sub(x, x1)), y1), y);
    y = wf_where(wf_logical_or(wf_equal(x, x0), wf_equal(y0, y1)), y0, y);
    y = wf_where(wf_less(x, x0), wf_astype(or_else(left, y0), dtype), y);
    y = wf_where(wf_greater(x, x1), wf_astype(or_else(right, y1), dtype), y);
    return wf_where(wf_isnan(x), x, y);
}

wf_array(wf_interp)(wf_array x, wf_array xs, wf_array ys, wf_array left, wf_array right) {
    return COMPOSED(interpolate(x, xs, ys, left, right), x, xs, ys, OPTIONAL(left),
                    OPTIONAL(right));
}

static wf_array interpolate_round(wf_array x, wf_array xs, wf_array ys, double period) {
    RETURN_IF_FAILED(check_points(xs, ys));
    if (!(period > 0)) return wf_error_array(WF_ERROR_VALUE, "the period must not be 0");
    wf_dtype dtype = wf_default_float(NULL);
    xs = wf_remainder(wf_astype(xs, dtype), period);
    // The last point also comes one period earlier, and the first one later.
    wf_array order =
        wf_pad(wf_argsort(xs, 0, WF_ASCENDING), WF_SHAPE(1), WF_SHAPE(1), WF_PAD_WRAP, 0);
    wf_array laps = wf_floor_divide(wf_arange(-1, wf_size(xs) + 1, 1, WF_INT64), wf_size(xs));
    return interpolate(wf_remainder(wf_astype(x, dtype), period),
                       wf_add(wf_take(xs, order, 0), wf_mul(laps, period)), wf_take(ys, order, 0),
                       wf_none(), wf_none());
}

wf_array wf_interp_periodic(wf_array x, wf_array xs, wf_array ys, double period) {
    return COMPOSED(interpolate_round(x, xs, ys, fabs(period)), x, xs, ys);
}

static wf_array horner(wf_array coefficients, wf_array x) {
    if (wf_rank(coefficients) == 0)
        return wf_error_array(WF_ERROR_DTYPE, "the coefficients need an axis");
    wf_array y = wf_zeros_like(x = wf_copy(x));
    for (int64_t i = 0; i < wf_dim(coefficients, 0) && !wf_failed(y); i++)
        y = wf_add(wf_mul(y, x), picked(coefficients, 0, i));
    return y;
}

wf_array(wf_polyval)(wf_array coefficients, wf_array x) {
    return COMPOSED(horner(coefficients, x), coefficients, x);
}
