// The element of a given rank in each row, found without sorting.
#ifndef WEFT_KERNELS_SELECT_H
#define WEFT_KERNELS_SELECT_H

#include "kernels/job.h"

enum {
    SELECT_MAX_LENGTH = 1 << 19, // lavapipe cuts a thread's loops short after 65,535 rounds in all
};

// From unsigned keys as [rows, length] and uint32 ranks as [rows, searches], the key that has each
// rank in its row. A block takes each search.
extern const struct routine select_routine;

#endif
