// What the methods of NumPy's ufuncs do, for any operation of two arrays that is associative and
// commutative: wf_fold(wf_bitwise_xor, x, 0). Sums, products and extremes have faster functions of
// their own, in reduction.h and algorithms.h.
#ifndef WEFT_FOLDING_H
#define WEFT_FOLDING_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

typedef wf_array (*wf_operation)(wf_array, wf_array);

// ufunc.reduce, over an axis that has elements; and ufunc.accumulate.
WF_API wf_array wf_fold(wf_operation operation, wf_array x, int axis);
WF_API wf_array wf_accumulate(wf_operation operation, wf_array x, int axis);

// ---- These wait, to check a vector of indices ----

// ufunc.reduceat: the fold from each index up to the next, or to the end. If the next is not
// greater, that is the one element.
WF_API wf_array wf_reduceat(wf_operation operation, wf_array x, wf_array indices, int axis);

// ufunc.at, for a vector: a copy in which each values[i] has been folded into x[indices[i]].
WF_API wf_array wf_scatter_with(wf_operation operation, wf_array x, wf_array indices,
                                wf_array values);

WF_END_DECLARATIONS

#endif
