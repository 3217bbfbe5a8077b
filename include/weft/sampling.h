// Sampled functions: grids, derivatives, integrals, interpolation, filters and windows.
#ifndef WEFT_SAMPLING_H
#define WEFT_SAMPLING_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// wf_linspace along a new first axis, between arrays that broadcast together. wf_geomspace has
// equal ratios in place of equal steps, between ends of one sign.
WF_API wf_array wf_linspace_between(wf_array start, wf_array stop, int64_t count, bool endpoint);
WF_API wf_array wf_geomspace(wf_array start, wf_array stop, int64_t count, bool endpoint);

// `spacing` is the distance between samples, or a vector of their coordinates. For wf_trapezoid it
// may also have a coordinate for every element. Derivatives are of second order, and at the two
// ends of `edge_order`, 1 or 2.
WF_API wf_array wf_gradient(wf_array y, wf_array spacing, int edge_order, int axis);
WF_API wf_array wf_trapezoid(wf_array y, wf_array spacing, int axis);

// At each `x`, the line through the points (xs, ys), where xs rises. `left` and `right` are the
// values beyond the ends, or wf_none() for those at the ends. The result has the default float.
WF_API wf_array wf_interp(wf_array x, wf_array xs, wf_array ys, wf_array left, wf_array right);
// Likewise for a function with that period, whose points may come in any order.
WF_API wf_array wf_interp_periodic(wf_array x, wf_array xs, wf_array ys, double period);

// The polynomial with these coefficients, highest power first, at each `x`.
WF_API wf_array wf_polyval(wf_array coefficients, wf_array x);

typedef enum wf_overlap {
    WF_OVERLAP_VALID, // where the shorter vector lies within the longer
    WF_OVERLAP_SAME,  // as many results as the longer has elements
    WF_OVERLAP_FULL,  // wherever the two meet
} wf_overlap;

// Of two vectors. nn.h has the convolutions of networks.
WF_API wf_array wf_convolve(wf_array a, wf_array b, wf_overlap overlap);
WF_API wf_array wf_correlate(wf_array a, wf_array b, wf_overlap overlap);

// Adds whole periods, so that no step along the axis is larger than both half a period and `jump`.
WF_API wf_array wf_unwrap(wf_array x, double jump, wf_array period, int axis);

// Symmetric windows of `count` points, as the default float.
WF_API wf_array wf_bartlett(int64_t count);
WF_API wf_array wf_blackman(int64_t count);
WF_API wf_array wf_hamming(int64_t count);
WF_API wf_array wf_hanning(int64_t count);
WF_API wf_array wf_kaiser(int64_t count, double beta);

WF_END_DECLARATIONS

#define wf_linspace_between(start, stop, ...) \
    wf_linspace_between(WF_OPERAND(start), WF_OPERAND(stop), __VA_ARGS__)
#define wf_geomspace(start, stop, ...) \
    wf_geomspace(WF_OPERAND(start), WF_OPERAND(stop), __VA_ARGS__)
#define wf_gradient(y, spacing, ...) wf_gradient(y, WF_OPERAND(spacing), __VA_ARGS__)
#define wf_trapezoid(y, spacing, axis) wf_trapezoid(y, WF_OPERAND(spacing), axis)
#define wf_interp(x, xs, ys, left, right) \
    wf_interp(WF_OPERAND(x), xs, ys, WF_OPERAND(left), WF_OPERAND(right))
#define wf_polyval(coefficients, x) wf_polyval(coefficients, WF_OPERAND(x))
#define wf_unwrap(x, jump, period, axis) wf_unwrap(x, jump, WF_OPERAND(period), axis)

#endif
