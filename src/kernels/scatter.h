// Writing and adding at positions along one axis of a dense array.
#ifndef WEFT_KERNELS_SCATTER_H
#define WEFT_KERNELS_SCATTER_H

#include "kernels/job.h"

// Both change their one output, and their settings are the axis, an int. The inputs are the values,
// the positions in sorted order, and the index that each of those had before the stable sort.
// scatter_routine also takes unsorted positions, with no third input, if their order is no matter.
extern const struct routine scatter_routine;
extern const struct routine scatter_add_routine;

#endif
