// Putting values into bins: counting them, and finding their places among sorted edges.
#ifndef WEFT_KERNELS_HISTOGRAM_H
#define WEFT_KERNELS_HISTOGRAM_H

#include "kernels/job.h"

// Gives int64 counts. The inputs are values and the edges of the bins, or only integers that are
// known to be the numbers of bins.
extern const struct routine histogram_routine;

// From a sorted vector and values of its dtype, their int64 places. The settings are a bool:
// whether a value goes after its equals.
extern const struct routine search_routine;

#endif
