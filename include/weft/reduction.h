// Reductions, statistics and searching: wf_sum(x, WF_AXES(0)), wf_max(x, WF_KEEP(-1)).
#ifndef WEFT_REDUCTION_H
#define WEFT_REDUCTION_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// bool and narrow integers give int64, or uint64 if unsigned. 16-bit floats accumulate in float32.
WF_API wf_array wf_sum(wf_array x, wf_axes axes);
WF_API wf_array wf_prod(wf_array x, wf_axes axes);

// Likewise, with the elements cast to `dtype`, which the result has too.
WF_API wf_array wf_sum_as(wf_array x, wf_axes axes, wf_dtype dtype);
WF_API wf_array wf_prod_as(wf_array x, wf_axes axes, wf_dtype dtype);

// bool and integers give float64. The variance of n elements divides by n - correction.
WF_API wf_array wf_mean(wf_array x, wf_axes axes);
WF_API wf_array wf_var(wf_array x, wf_axes axes, double correction);
WF_API wf_array wf_std(wf_array x, wf_axes axes, double correction);

// NaN wins. Reducing no elements is an error.
WF_API wf_array wf_min(wf_array x, wf_axes axes);
WF_API wf_array wf_max(wf_array x, wf_axes axes);

// The int64 position of the first extreme or NaN, counted in row-major order over those axes.
WF_API wf_array wf_argmin(wf_array x, wf_axes axes);
WF_API wf_array wf_argmax(wf_array x, wf_axes axes);

WF_API wf_array wf_all(wf_array x, wf_axes axes);
WF_API wf_array wf_any(wf_array x, wf_axes axes);
WF_API wf_array wf_count_nonzero(wf_array x, wf_axes axes);

// Differences of neighbours, taken `order` times.
WF_API wf_array wf_diff(wf_array x, int order, int axis);

typedef enum wf_side {
    WF_LEFT,
    WF_RIGHT,
} wf_side;

// Where each value would go in an ascending vector (NaN last): left or right of its equals.
WF_API wf_array wf_searchsorted(wf_array sorted, wf_array values, wf_side side);

WF_END_DECLARATIONS

#define wf_searchsorted(sorted, values, side) wf_searchsorted(sorted, WF_OPERAND(values), side)

#endif
