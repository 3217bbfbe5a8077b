// What the parts of the scheduler share.
#ifndef WEFT_GRAPH_CODEGEN_CHOOSER_H
#define WEFT_GRAPH_CODEGEN_CHOOSER_H

#include "graph/codegen/traffic.h"

enum {
    DEFAULT_BLOCK = 256,
    // Past these, unrolling costs compile time and gains nothing.
    MAX_LANE_WORK = 1024,
    MAX_THREAD_WORK = 512,
    MAX_REUSE_WORK = 1536,
    MAX_REUSE_REPEATS = 8,
};

struct chooser {
    struct nest *nest;
    const struct device_traits *traits;
    struct schedule *schedule;
    int block, max_block;
    int max_repeats;
    int64_t fill; // threads that keep the device busy
    int64_t work;
    int passes;
    struct stream largest;
};

static inline int clamp_power_of_two(int64_t value, int lowest, int highest) {
    return (int)MIN(MAX(next_power_of_two(value), lowest), highest);
}

static inline int64_t parallel_items(const struct chooser *c) {
    return schedule_list_items(c->nest, c->schedule, &c->schedule->parallel);
}

static inline int64_t wide_items(const struct chooser *c) {
    return schedule_list_items(c->nest, c->schedule, &c->schedule->wide);
}

static inline int lanes(const struct chooser *c) {
    return c->schedule->lane_axis == NO_AXIS ? 1 : LANES;
}

// ---- lanes.c ----

// Lanes pay when they turn the largest stream into vectors, and must not scatter a store.
void choose_lanes(struct chooser *c, int axis);
// Long rows that start between vectors can still move in them, with masks at both ends. Loads of
// another alignment then cost more than before, unless `allows_others`.
bool choose_shifted_lanes(struct chooser *c, int axis, const struct access *guide,
                          bool allows_others);
// Takes up to `wanted` items of the repeat axis, while that leaves the device enough threads.
void choose_repeats(struct chooser *c, int64_t wanted, int64_t threads_per_item);
int64_t largest_element_bytes(const struct chooser *c);

// ---- schedule_elementwise.c and schedule_reduction.c ----

void choose_elementwise(struct chooser *c);
bool choose_reduction(struct chooser *c, bool may_split);

// ---- schedule_loops.c ----

// All of schedule_nest, for a CPU.
bool choose_loops(struct nest *nest, const struct device_traits *traits, bool may_split,
                  struct schedule *schedule);

#endif
