// How a nest's loops are dealt out to blocks, threads and registers.
#ifndef WEFT_GRAPH_CODEGEN_SCHEDULE_H
#define WEFT_GRAPH_CODEGEN_SCHEDULE_H

#include "graph/nest.h"

enum {
    LANES = 4, // elements in one vector access
    NO_AXIS = -1,
    MAX_REPEATS = 32,
};

// Outermost first.
struct axis_list {
    int count;
    int axes[NEST_MAX_AXES];
};

static inline int innermost(const struct axis_list *list) {
    return list->count ? list->axes[list->count - 1] : NO_AXIS;
}

enum {
    MAX_KEPT_ROW = 1 << 14,
    MAX_WRITTEN_STRIDE = 4, // along the vectors, strides up to this are part of the text
};

// On a CPU a block is one thread, which loops over a box of the parallel axes.
struct loops {
    bool is_used;
    bool is_simd;
    int axis;              // of the innermost loop, and so of the vectors
    bool has_fixed_extent; // that is part of the text
    int width;             // accumulators along it
    bool spreads_turns;    // over the whole row, as streams that memory serves side by side
    int tile_axis, tile;   // along which transposed loads are dense, and the side of their tiles
    int split_axis;        // the wide one that blocks share
    int64_t spans[NEST_MAX_AXES]; // of a block
};

// An item is what one thread takes of an axis at once: a vector, or one element.
struct schedule {
    struct axis_list parallel, wide;
    int lane_axis;
    bool is_ragged; // the lane axis may end inside a vector
    // Where rows start between vectors, their items are shifted back to lie on the vectors of this
    // access. NULL otherwise.
    const struct access *shifted_to;
    int repeat_axis; // the parallel axis that a thread takes several items of
    int repeats;
    // The repeats are instead one vector of the flattened output, which may span rows.
    bool is_flat;
    // Each thread's short run of outputs passes through shared memory, to leave in whole vectors.
    bool stages_stores;
    bool is_stencil;  // loads share elements, and so a thread's rows are all inside the array
    int wide_repeats; // items of the wide axes in each round of a thread's loop
    bool is_resident; // one round covers the row, so it stays in registers from pass to pass
    int whole_turns;  // of a resident row, the first ones, which end before the row does
    bool peels_tail;  // whole rounds run unmasked, and a second loop takes what is left
    int parallel_threads, wide_threads;
    bool wide_is_fastest; // neighbouring threads share a row
    // With a tile, a block takes a square of the repeat axis and the innermost parallel one.
    int tile;
    bool tiles_stores; // threads follow the loads, and it is the results that change direction
    // Where those start between vectors, tiles overlap by this much, so each vector lies in one.
    int tile_overlap;
    int64_t splits; // blocks that share a row; above 1, a second kernel joins their results
    bool has_long_index;
    struct loops loops; // with these, only the lists, wide_repeats and splits count
};

static inline struct schedule schedule_of_one_item(void) {
    return (struct schedule){.lane_axis = NO_AXIS,
                             .repeat_axis = NO_AXIS,
                             .repeats = 1,
                             .wide_repeats = 1,
                             .wide_threads = 1,
                             .splits = 1};
}

static inline uint32_t lane_bit(const struct schedule *schedule) {
    return schedule->lane_axis == NO_AXIS ? 0 : 1U << schedule->lane_axis;
}

// From one tile's start to the next, along either of its axes.
static inline int tile_step(const struct schedule *schedule, int axis) {
    return schedule->tile - (axis == schedule->repeat_axis ? schedule->tile_overlap : 0);
}

// Also puts the nest's axes in their final roles and merges them. Fails when the nest makes
// several passes over rows that are too few and too long to keep the device busy, or scans
// rows that do not fit in registers.
bool schedule_nest(struct nest *nest, const struct device_traits *traits, bool may_split,
                   struct schedule *schedule);

// The longest row that schedule_nest takes in a nest which only loads it, scans it and stores it.
int64_t schedule_longest_scan(const struct device_traits *traits, wf_dtype dtype);

// Items along an axis, before any are dealt out as repeats or tiles.
int64_t schedule_axis_items(const struct nest *nest, const struct schedule *schedule, int axis);
int64_t schedule_items(const struct nest *nest, const struct schedule *schedule, int axis);
int64_t schedule_list_items(const struct nest *nest, const struct schedule *schedule,
                            const struct axis_list *list);
int64_t schedule_blocks(const struct nest *nest, const struct schedule *schedule);

int64_t loops_blocks(const struct nest *nest, const struct schedule *schedule);
bool loops_tile_load(const struct nest *nest, const struct value *value, int along, int across);

// Whether a load goes through a shared tile, because it runs along the repeat axis in memory.
bool schedule_tiles_load(const struct nest *nest, const struct schedule *schedule,
                         const struct value *value);

// The elements that an access has for each point of the parallel axes, if it walks through memory
// from the start with no gaps in the order of those axes; else 0.
int64_t schedule_dense_elements(const struct nest *nest, const struct schedule *schedule,
                                const struct access *access);

// Whether its strides are multiples of LANES, apart from those along `other_than`.
bool steps_in_whole_vectors(const struct access *access, uint32_t other_than);

// The unrolled axes (short ones and the lane axis) that lie densely together in an access.
struct dense_run {
    uint32_t axes;
    int64_t length;
    bool is_vector; // aligned, and a whole number of vectors long
};

// `has_whole_lanes` leaves out the last item of a ragged axis.
struct dense_run schedule_dense_run(const struct nest *nest, const struct schedule *schedule,
                                    const struct access *access, bool has_whole_lanes);

// Whether shifted items lie on the access's own vectors too.
bool schedule_shift_aligns(const struct schedule *schedule, const struct access *access);

#endif
