// Matrix products by cuBLASLt, which is opened at run time.
#ifndef WEFT_KERNELS_CUBLAS_H
#define WEFT_KERNELS_CUBLAS_H

#include "kernels/job.h"

// Loads the library on first use.
bool cublas_is_available(wf_device *device);

// The distance between the rows of the last two axes or, if they lie the other way, between their
// columns. 0 if the library cannot read them.
int64_t cublas_leading_dimension(const struct layout *layout, bool *is_transposed);

// The operands are floats, with three axes. Gives false, having done
// nothing, if the library has no kernel for them.
bool cublas_multiply(struct job *job, const struct tensor operands[2], const struct tensor *result);

#endif
