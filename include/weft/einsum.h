// Einstein summation.
#ifndef WEFT_EINSUM_H
#define WEFT_EINSUM_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// NumPy's einsum for one or two operands: wf_einsum("bij,bjk->bik", WF_LIST(a, b)). It takes `...`,
// repeated letters for diagonals, and an implicit output. A contraction runs as a matrix product.
WF_API wf_array wf_einsum(const char *subscripts, wf_list operands);

WF_END_DECLARATIONS

#endif
