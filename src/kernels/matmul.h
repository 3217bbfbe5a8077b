// Products that are too large for the fuser's loops.
#ifndef WEFT_KERNELS_MATMUL_H
#define WEFT_KERNELS_MATMUL_H

#include "kernels/job.h"
#include "kernels/product.h"

bool product_needs_tiles(const struct device_traits *traits, struct matmul_sizes sizes);
// The same where the terms are another function of two elements.
bool pairs_need_tiles(const struct device_traits *traits, struct matmul_sizes sizes);

// Two inputs and one output, as for node_product. It runs on Weft's tiles or panels, a library,
// or Hopper's tensor cores.
extern const struct routine matmul_routine;

// ---- What the ways to run share ----

enum {
    MATMUL_MAX_TILE = 128,
    // Bounds a thread's loop for lavapipe, and the length of its serial sum.
    MATMUL_MAX_SPLIT_LENGTH = 32768,
};

// The coordinates of the ports. `a` has the rows, and `b` the columns, as its lines.
enum {
    MATMUL_BATCH,
    MATMUL_LINE,
    MATMUL_STEP,
};

struct matmul_tiling {
    uint32_t rows, columns, depth;  // of a block
    uint32_t own_rows, own_columns; // of a thread
    int64_t splits, split_length;   // of the k axis
};

struct matmul {
    struct job job;
    const struct routine_call *call;
    struct product product;
    struct matmul_tiling tiling;
};

// Of `a` (0) or `b` (1).
static inline struct port_form matmul_form(const struct matmul *matmul, int which) {
    return matmul->call->ports->forms[matmul->product.left ^ which];
}

// ---- matmul_tiles.c ----

struct matmul_tiling matmul_tiling(const struct routine_call *call, const struct product *product);

enum matmul_target {
    MATMUL_TO_PORT,
    MATMUL_TO_PARTS, // [splits, batch, m, n], in the dtype of the sums
    // Likewise, but `wanted` has a word for each square of MATMUL_MAX_TILE results, and those with
    // a zero are left as they are.
    MATMUL_TO_WANTED_PARTS,
};

struct kernel *matmul_tiles_kernel(struct matmul *matmul, enum matmul_target target);
void matmul_launch_tiles(struct matmul *matmul, struct kernel *kernel, struct buffer *parts,
                         struct buffer *wanted);

// Room for the parts; and their sums, which go to the port.
struct buffer *matmul_parts(struct matmul *matmul);
struct kernel *matmul_adding_kernel(struct matmul *matmul);
void matmul_add_parts(struct matmul *matmul, struct kernel *kernel, struct buffer *parts);

void matmul_run_tiles(struct matmul *matmul);

// ---- matmul_panels.c ----

struct matmul_tiling panels_tiling(const struct routine_call *call, struct matmul_sizes sizes);
void panels_run(struct matmul *matmul);

// ---- halves.c ----

// If splitting float32 for the 16-bit tensor cores pays: how many ranges of k to take. Otherwise 0.
int64_t halves_splits(const struct routine_call *call, struct matmul_sizes sizes);
void halves_run(struct matmul *matmul, int64_t splits);

#endif
