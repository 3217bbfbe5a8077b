// NumPy's ways to put arrays together, take them apart and change their size.
#ifndef WEFT_STACKING_H
#define WEFT_STACKING_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// A view with at least 1, 2 or 3 axes, as atleast_1d, atleast_2d and atleast_3d give.
WF_API wf_array wf_atleast(wf_array x, int rank);

// Joined along the first, second or third axis, which each array gets if it lacks it. wf_hstack
// joins vectors end to end, and wf_column_stack side by side.
WF_API wf_array wf_vstack(wf_list arrays);
WF_API wf_array wf_hstack(wf_list arrays);
WF_API wf_array wf_dstack(wf_list arrays);
WF_API wf_array wf_column_stack(wf_list arrays);

// A view of part number `part` of `parts`. The first ones are one longer if they cannot be equal.
WF_API wf_array wf_array_split(wf_array x, int64_t parts, int64_t part, int axis);

// A view, turned `turns` times by a quarter from the first of the axes towards the second.
WF_API wf_array wf_rot90(wf_array x, int64_t turns, int first_axis, int second_axis);

// The elements in row-major order, repeated or cut to fill the shape.
WF_API wf_array wf_resize(wf_array x, wf_shape shape);

typedef enum wf_margin_mode {
    WF_MARGIN_MINIMUM, // these four are of the nearest `setting` elements, or of all for INFINITY
    WF_MARGIN_MAXIMUM,
    WF_MARGIN_MEAN,
    WF_MARGIN_MEDIAN,
    WF_MARGIN_RAMP,          // a line from the edge to the value `setting`
    WF_MARGIN_ODD_REFLECT,   // twice the edge, less what WF_PAD_REFLECT gives
    WF_MARGIN_ODD_SYMMETRIC, // likewise for WF_PAD_SYMMETRIC
} wf_margin_mode;

// NumPy's pad in the modes that wf_pad lacks. Each axis has two widths, and two `settings`: one for
// before it, and one for after.
WF_API wf_array wf_pad_with_margins(wf_array x, wf_shape before, wf_shape after,
                                    wf_margin_mode mode, const double *settings);

// What that puts before or after one axis.
WF_API wf_array wf_margin(wf_array x, int64_t width, bool is_after, wf_margin_mode mode,
                          double setting, int axis);

// ---- These wait for the device, unless the index is a host integer ----

// A copy with values[..., i, ...] put before position indices[i], for a vector of indices.
// For a host integer, all the values go before that position.
WF_API wf_array wf_insert(wf_array x, wf_array indices, wf_array values, int axis);

// A copy without those positions, or without those where a vector of bool is true.
WF_API wf_array wf_delete(wf_array x, wf_array indices, int axis);

// Without the slices at the front, the back or both whose elements are all zero.
WF_API wf_array wf_trim_zeros(wf_array x, bool front, bool back, int axis);

WF_END_DECLARATIONS

#define wf_insert(x, indices, values, axis) \
    wf_insert(x, WF_OPERAND(indices), WF_OPERAND(values), axis)
#define wf_delete(x, indices, axis) wf_delete(x, WF_OPERAND(indices), axis)

#endif
