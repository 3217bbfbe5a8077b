// Products of vectors and matrices, for every dtype. 16-bit floats accumulate in float32.
// docs/matmul.md says which kernel runs, and how accurate it is.
#ifndef WEFT_LINALG_H
#define WEFT_LINALG_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// Multiplies the last two axes and broadcasts the others. A vector is a row on the left and a
// column on the right.
WF_API wf_array wf_matmul(wf_array a, wf_array b);

// NumPy's dot: sums over the last axis of `a` and the second to last of `b`, or its only one.
// With an operand of rank 0, it multiplies.
WF_API wf_array wf_dot(wf_array a, wf_array b);

// Sums over pairs of axes: wf_tensordot(a, b, WF_AXES(1, 2), WF_AXES(0, 1)). The result has the
// other axes of `a`, then those of `b`.
WF_API wf_array wf_tensordot(wf_array a, wf_array b, wf_axes a_axes, wf_axes b_axes);

// Dot products along `axis` of each operand; the other axes broadcast.
WF_API wf_array wf_vecdot(wf_array a, wf_array b, int axis);

// Every product of an element of `a`, by row, and one of `b`.
WF_API wf_array wf_outer(wf_array a, wf_array b);

// Sums over the last axis of both; and over all their elements.
WF_API wf_array wf_inner(wf_array a, wf_array b);
WF_API wf_array wf_vdot(wf_array a, wf_array b);

// The Kronecker product: `b` in place of each element of `a`, scaled by it.
WF_API wf_array wf_kron(wf_array a, wf_array b);

// Of vectors along the last axis. If both have 2 components, only the third of the result.
WF_API wf_array wf_cross(wf_array a, wf_array b);

// ---- Diagonals. One above the main diagonal has a positive offset. ----

// A view that refuses writes, without those axes and with the diagonal last; and its sum.
WF_API wf_array wf_diagonal(wf_array x, int64_t offset, int first_axis, int second_axis);
WF_API wf_array wf_trace(wf_array x, int64_t offset, int first_axis, int second_axis,
                         wf_dtype dtype);

// A square matrix with a vector on that diagonal, or that diagonal of a matrix.
WF_API wf_array wf_diag(wf_array x, int64_t offset);

// Row i has the powers of x[i] below `columns`, falling unless `increasing`.
WF_API wf_array wf_vander(wf_array x, int64_t columns, bool increasing);

WF_END_DECLARATIONS

#define wf_dot(a, b) wf_dot(WF_OPERAND(a), WF_OPERAND(b))

#endif
