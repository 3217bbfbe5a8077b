// Rearranging arrays. Negative axes count from the end.
#ifndef WEFT_MANIPULATION_H
#define WEFT_MANIPULATION_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// ---- Views, which move no data. indexing.h says what a write to one does. ----

// One size may be -1, to be worked out. The order is row-major.
WF_API wf_array wf_reshape(wf_array x, wf_shape shape);
WF_API wf_array wf_flatten(wf_array x);

// Axis i of the result is axes[i] of `x`.
WF_API wf_array wf_permute_dims(wf_array x, wf_axes axes);
WF_API wf_array wf_transpose(wf_array x);        // reverses the axes
WF_API wf_array wf_matrix_transpose(wf_array x); // swaps the last two
WF_API wf_array wf_swapaxes(wf_array x, int first, int second);
WF_API wf_array wf_moveaxis(wf_array x, wf_axes source, wf_axes destination);

// Adds an axis of size 1, at `axis` of the result.
WF_API wf_array wf_expand_dims(wf_array x, int axis);
// Drops axes of size 1; WF_ALL drops all of those.
WF_API wf_array wf_squeeze(wf_array x, wf_axes axes);
WF_API wf_array wf_flip(wf_array x, wf_axes axes);
WF_API wf_array wf_broadcast_to(wf_array x, wf_shape shape);

// Every window of that shape, which has a size for each of the axes. Each of those then counts
// windows, and a new last axis for each runs along one. An axis may be listed twice.
WF_API wf_array wf_sliding_window_view(wf_array x, wf_shape window, wf_axes axes);

// These fill one result for each array, or for each of the `count` positions along the axis.
// On failure every result is an error array.
WF_API void wf_broadcast_arrays(wf_list arrays, wf_array *results);
WF_API void wf_unstack(wf_array x, int axis, wf_array *results, size_t count);

// The same value, but no longer a view: evaluating it lays the elements out in row-major order,
// where evaluating a view stores only the array that it looks into.
WF_API wf_array wf_contiguous(wf_array x);

// ---- Joining and repeating ----

// Both promote their arrays to one dtype: wf_concat(WF_LIST(a, b), 0).
WF_API wf_array wf_concat(wf_list arrays, int axis);
WF_API wf_array wf_stack(wf_list arrays, int axis);

WF_API wf_array wf_tile(wf_array x, wf_shape repetitions);

// `repeats` is one count, or a vector with a count for each position along the axis. Counts on the
// device make the call wait, to learn the result's size.
WF_API wf_array wf_repeat(wf_array x, wf_array repeats, int axis);

// One shift for each axis, or one for all of them: wf_roll(x, WF_SHAPE(1, -1), WF_AXES(0, 1)).
// WF_ALL rolls the flattened array.
WF_API wf_array wf_roll(wf_array x, wf_shape shifts, wf_axes axes);

typedef enum wf_pad_mode {
    WF_PAD_CONSTANT,  // v v | a b c
    WF_PAD_EDGE,      // a a | a b c
    WF_PAD_REFLECT,   // c b | a b c
    WF_PAD_SYMMETRIC, // b a | a b c
    WF_PAD_WRAP,      // b c | a b c
} wf_pad_mode;

// `before` and `after` hold a width for each axis, or one for all. `value` is for WF_PAD_CONSTANT:
// a number, or an array that broadcasts to (rank, 2), with one for each end of each axis.
WF_API wf_array wf_pad(wf_array x, wf_shape before, wf_shape after, wf_pad_mode mode,
                       wf_array value);

WF_END_DECLARATIONS

#define wf_repeat(x, repeats, axis) wf_repeat(x, WF_OPERAND(repeats), axis)
#define wf_pad(x, before, after, mode, value) wf_pad(x, before, after, mode, WF_OPERAND(value))

#endif
