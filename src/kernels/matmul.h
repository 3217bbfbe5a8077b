// Batches of matrix products that are too large for the fuser.
#ifndef WEFT_KERNELS_MATMUL_H
#define WEFT_KERNELS_MATMUL_H

#include "kernels/job.h"

enum {
    // Operands have these, then their two matrix axes.
    MATMUL_BATCH_AXES = 3,
    MATMUL_MAX_TILE = 128,
    // Bounds a thread's loop for lavapipe, and the length of its serial sum.
    MATMUL_MAX_SPLIT_LENGTH = 32768,
};

struct matmul_sizes {
    int64_t batch, m, n, k;
};

static inline struct matmul_sizes matmul_sizes(const wf_shape *a, const wf_shape *b) {
    struct axis_extents rows = axis_extents(a, a->rank - 2);
    return (struct matmul_sizes){rows.outer, rows.length, b->dims[b->rank - 1], rows.inner};
}

static inline struct matmul_sizes matmul_call_sizes(const struct routine_call *call) {
    return matmul_sizes(&call->inputs[0].layout.shape, &call->inputs[1].layout.shape);
}

// How to read operand 0 or 1, whose lines are its rows or its columns.
struct matmul_access {
    int64_t line_stride, step_stride;
    bool is_along_k, has_vectors;
};

struct matmul_access matmul_access(const struct tensor *operand, int which);

// ---- Weft's own tiles, on every device ----

struct matmul_tiling {
    uint32_t rows, columns, depth;  // of a block
    uint32_t own_rows, own_columns; // of a thread
    int64_t splits, split_length;   // of the k axis
};

struct matmul_tiling matmul_tiling(wf_device *device, wf_dtype dtype, struct matmul_sizes sizes);

struct kernel *matmul_tiles_kernel(struct job *job, const struct routine_call *call,
                                   const struct matmul_tiling *tiling, bool is_guarded);

// Writes [splits, batch, m, n] to the output. For a guarded kernel, `wanted` has a word for each
// square of MATMUL_MAX_TILE results, and those with a zero are left as they are.
void matmul_launch_tiles(struct job *job, struct kernel *kernel, const struct routine_call *call,
                         const struct matmul_tiling *tiling, struct buffer *wanted);

// The settings are a struct matmul_tiling.
extern const struct routine matmul_tiled_routine;

// ---- On CUDA ----

// Whether cuBLASLt is there, and the better choice. It takes one batch axis, the last.
bool matmul_prefers_library(wf_device *device, wf_dtype dtype, struct matmul_sizes sizes);
extern const struct routine matmul_library_routine;

// Whether to split float32 for the 16-bit tensor cores. That takes one batch axis too, `tiling` as
// its settings, and two more inputs: the largest magnitude in each line of each operand.
bool matmul_prefers_halves(wf_device *device, wf_dtype dtype, struct matmul_sizes sizes,
                           struct matmul_tiling *tiling);
extern const struct routine matmul_halves_routine;

#endif
