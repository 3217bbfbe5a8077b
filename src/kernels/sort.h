// Stable sorting of the rows of a dense array.
#ifndef WEFT_KERNELS_SORT_H
#define WEFT_KERNELS_SORT_H

#include "kernels/job.h"

struct sort {
    int64_t rows, length;
    int64_t keep; // the length of the sorted rows, if sort_keep allows less than `length`
    bool is_descending;
    bool puts_nan_first;
    int key_bits; // unsigned keys are below 2 to this power; 0 if unknown
};

// How long the sorted rows must be for a caller that wants their first `wanted` elements.
int64_t sort_keep(wf_device *device, wf_dtype dtype, int64_t length, int64_t wanted);

// One input. The outputs are the sorted rows and, if there is a second, the place in its row that
// each element came from, as index_dtype(rows * length). The settings are a struct sort.
extern const struct routine sort_routine;

#endif
