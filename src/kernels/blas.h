// Matrix products by a BLAS of the host's, which is opened at run time.
#ifndef WEFT_KERNELS_BLAS_H
#define WEFT_KERNELS_BLAS_H

#include "kernels/job.h"

// Loads the library on first use. False for a device that is no CPU.
bool blas_is_available(const wf_device *device);

// The operands are float32 or float64, with three axes, and each has a layout_leading_dimension.
void blas_multiply(struct job *job, const struct tensor operands[2], const struct tensor *result);

#endif
