// Einstein summation.
#ifndef WEFT_EINSUM_H
#define WEFT_EINSUM_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// NumPy's einsum for up to 64 operands: wf_einsum("bij,bjk->bik", WF_LIST(a, b)). It takes `...`,
// repeated letters for diagonals, and an implicit output. Each contraction runs as a matrix
// product, and the one that leaves the fewest elements goes first.
WF_API wf_array wf_einsum(const char *subscripts, wf_list operands);

WF_END_DECLARATIONS

#endif
