// Inclusive scans along one axis that is too long for the fuser.
#ifndef WEFT_KERNELS_SCAN_H
#define WEFT_KERNELS_SCAN_H

#include "kernels/job.h"

// scan.wk has the same numbers.
enum scan_operator {
    SCAN_SUM,
    SCAN_PRODUCT,
    SCAN_MINIMUM,
    SCAN_MAXIMUM,
    SCAN_IMPORTED,
};

struct scan {
    enum scan_operator operator_kind;
    const char *source, *function; // for SCAN_IMPORTED
    wf_dtype dtype;
    struct axis_extents extents;
};

// Replaces each row of counts by its running sum.
void scan_counts(struct job *job, struct buffer *counts, wf_dtype dtype, int64_t rows,
                 int64_t length);

// One input and one output. The settings are a struct scan.
extern const struct routine scan_routine;

#endif
