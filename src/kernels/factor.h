// The pieces of factorizations that are too narrow for matrix products. Each operand is a stack of
// float32 or float64 matrices.
#ifndef WEFT_KERNELS_FACTOR_H
#define WEFT_KERNELS_FACTOR_H

#include "kernels/job.h"

enum {
    FACTOR_MAX_WIDTH = 32, // the smallest workgroup has a thread for each column
};

struct substitution {
    bool is_lower, has_unit_diagonal;
};

// From triangular matrices and right-hand sides, the solutions. Takes a struct substitution.
extern const struct routine substitute_routine;

// From the lower triangles of symmetric matrices, their lower Cholesky factors.
extern const struct routine cholesky_routine;

// From transposed panels, no wider than high: L and U in the rows that they came from, transposed
// too, and as uint32 the order of those rows.
extern const struct routine eliminate_routine;

#endif
