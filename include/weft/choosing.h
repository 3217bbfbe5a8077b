// Choosing elements by conditions and indices, and arithmetic on indices.
#ifndef WEFT_CHOOSING_H
#define WEFT_CHOOSING_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// What becomes of an index that is out of range.
typedef enum wf_index_mode {
    WF_INDEX_RAISE, // an error, for which the call waits; so is a negative index
    WF_INDEX_WRAP,
    WF_INDEX_CLIP,
} wf_index_mode;

// Integers as int64 positions in an axis of that size, as for wf_take.
WF_API wf_array wf_fit_indices(wf_array indices, int64_t size, wf_index_mode mode);

// Elementwise, choices[index]. All of them broadcast together.
WF_API wf_array wf_choose(wf_array index, wf_list choices, wf_index_mode mode);

// Elementwise, the choice that goes with the first condition that holds, or else `otherwise`.
WF_API wf_array wf_select(wf_list conditions, wf_list choices, wf_array otherwise);

// A copy with other values where `mask`, which has as many elements, holds. wf_place takes them in
// turn, and wf_putmask those at the same row-major positions. Too few values are repeated.
WF_API wf_array wf_place(wf_array x, wf_array mask, wf_array values);
WF_API wf_array wf_putmask(wf_array x, wf_array mask, wf_array values);

// Between row-major positions in a shape and coordinates. wf_unravel_index stacks those along a
// first axis, and waits to check the positions.
WF_API wf_array wf_unravel_index(wf_array positions, wf_shape shape);
WF_API wf_array wf_ravel_multi_index(wf_list coordinates, wf_shape shape, wf_index_mode mode);

// ---- These wait, to learn the size of the result ----

// A row of int64 coordinates for each element that is not zero.
WF_API wf_array wf_argwhere(wf_array x);

// The positions along the axis where the vector `condition` is not zero.
WF_API wf_array wf_compress(wf_array condition, wf_array x, int axis);

WF_END_DECLARATIONS

#define wf_select(conditions, choices, otherwise) \
    wf_select(conditions, choices, WF_OPERAND(otherwise))
#define wf_place(x, mask, values) wf_place(x, mask, WF_OPERAND(values))
#define wf_putmask(x, mask, values) wf_putmask(x, mask, WF_OPERAND(values))

#endif
