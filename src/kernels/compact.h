// The positions of the true elements of a dense mask, in two steps so that the host can size the
// result in between.
#ifndef WEFT_KERNELS_COMPACT_H
#define WEFT_KERNELS_COMPACT_H

#include "kernels/job.h"

int64_t compact_tiles(wf_device *device, int64_t mask_count);

// From the mask, how many elements are true up to the end of each tile, as its index_dtype.
extern const struct routine compact_count_routine;

// From the mask and those counts, the int64 positions.
extern const struct routine compact_routine;

#endif
