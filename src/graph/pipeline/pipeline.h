// A pipeline runs several stencil kernels in a row as one. A block computes every stage over a tile
// of one common grid. Values stay in registers and reach neighbours through shared memory; the
// tile's rim goes wrong a little further with each stage, so tiles overlap and only their middles
// are stored.
#ifndef WEFT_GRAPH_PIPELINE_PIPELINE_H
#define WEFT_GRAPH_PIPELINE_PIPELINE_H

#include "graph/codegen/codegen.h"
#include "graph/fusion/fusion.h"

enum {
    GRID_AXES = 3,
    MAX_STAGES = 24,
    MAX_FIELDS = 32,
    MAX_TAPS = 96, // of one stage
    NO_FIELD = -1,
    TAP_SLOT = INT32_MIN, // marks a load of a nest as a tap, whose number is its `op`
};

// What a roll or a pad reads in place of an element past an end, as bits.
enum edge {
    EDGE_WRAPS = 1,
    EDGE_CLAMPS = 2,
    EDGE_MIRRORS = 4,
};

// A read of a field at a fixed distance.
struct field_tap {
    int field;
    int64_t from[GRID_AXES];  // in the field, for the first point of the stage's nest
    int shift[GRID_AXES];     // on the grid
    uint8_t edges[GRID_AXES]; // that fit; 0 where it never passes an end
};

// An array whose tile is on chip.
struct field {
    int node, stage, value;
    wf_dtype dtype;
    int wrong[2][GRID_AXES]; // points at each end of the tile
};

// A nest whose axes are the grid's. It computes its arrays' region from `start`.
struct stage {
    struct nest *nest;
    int group; // NO_GROUP where it only loads an input
    int64_t dims[GRID_AXES], start[GRID_AXES];
    int skips[GRID_AXES];    // 1 where the region takes every other point
    int origin[GRID_AXES];   // of its arrays on the grid
    int base_tap, base_node; // outside an update's region: a tap, or else a node in memory; or -1
    struct field_tap *taps;
    int tap_count, end_field;
};

struct pipeline {
    struct fusion *fusion;
    int rank;
    uint64_t *seen_nodes; // scratch, with a bit for each
    struct stage stages[MAX_STAGES];
    struct field fields[MAX_FIELDS];
    int stage_count, field_count;
};

// How the first stages of a pipeline lie on a block.
struct tiling {
    int stage_count, group_count;
    uint64_t bytes_moved;
    uint32_t periodic; // axes of the grid, as bits
    int threads[GRID_AXES];
    int repeat_axis, repeats;                   // a thread takes so many neighbours along that axis
    int rim[2][GRID_AXES];                      // of a tile, which is not stored
    int padding[GRID_AXES];                     // of shared memory, so that no tap leaves it
    int64_t first[GRID_AXES], size[GRID_AXES];  // of the part of the grid that has outputs
    int outputs[NEST_MAX_STORES], output_count; // fields
    int slots[MAX_FIELDS];                      // of each field in shared memory, or -1
    int slot_counts[WF_DTYPE_COUNT];
};

static inline int tile_extent(const struct tiling *tiling, int axis) {
    return tiling->threads[axis] * (axis == tiling->repeat_axis ? tiling->repeats : 1);
}

static inline int tile_stride(const struct tiling *tiling, int axis) {
    return tile_extent(tiling, axis) - tiling->rim[0][axis] - tiling->rim[1][axis];
}

// Whether the tap needs another thread's element, somewhere in the tile.
static inline bool tap_is_shared(const struct field_tap *tap) {
    for (int axis = 0; axis < GRID_AXES; axis++)
        if (tap->shift[axis] || tap->edges[axis]) return true;
    return false;
}

// ---- stages.c ----

// Takes groups from `group` on for as long as they fit on one grid.
wf_status pipeline_gather(struct fusion *fusion, int group, struct pipeline *pipeline);

// ---- tiling.c ----

bool pipeline_may_pay(const struct fusion *fusion, int group);
// False where kernels of their own would do as well.
bool pipeline_tile(const struct pipeline *pipeline, struct tiling *tiling);

// ---- code.c ----

// Output k is the step's buffer k.
wf_status pipeline_write(const struct pipeline *pipeline, const struct tiling *tiling,
                         struct arena *arena, struct fused_kernel *kernel);

#endif
