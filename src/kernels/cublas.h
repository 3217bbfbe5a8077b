// Matrix products by cuBLASLt, which is opened at run time.
#ifndef WEFT_KERNELS_CUBLAS_H
#define WEFT_KERNELS_CUBLAS_H

#include "kernels/job.h"

// Loads the library on first use.
bool cublas_is_available(wf_device *device);

// The operands are floats, with three axes. Gives false, having done
// nothing, if the library has no kernel for them.
bool cublas_multiply(struct job *job, const struct tensor operands[2], const struct tensor *result);

#endif
