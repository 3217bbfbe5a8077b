// A nest's loads and stores as memory sees them, and the order of axes that suits them.
#ifndef WEFT_GRAPH_CODEGEN_TRAFFIC_H
#define WEFT_GRAPH_CODEGEN_TRAFFIC_H

#include "graph/codegen/schedule.h"

struct stream {
    const struct access *access; // NULL when there is none
    uint32_t axes;
    int64_t bytes;
    bool is_foreign;
};

// The load or store that moves most, among those that vary along any of `axes`; stores win ties.
struct stream traffic_largest(const struct nest *nest, uint32_t axes);
// Bytes that the nest must move: each array's largest access, once.
uint64_t traffic_bytes(const struct nest *nest);
// The one of `axes` with the smallest stride, or NO_AXIS.
int traffic_inner_axis(const struct access *access, uint32_t axes);

// Moves axes between roles where that makes neighbouring threads touch neighbouring memory, orders
// them by stride, and merges those that every access steps over evenly.
void traffic_arrange(struct nest *nest, struct axis_list *parallel, struct axis_list *wide);
// Two of its steps: one that makes a dense short row wide, and the ordering and merging.
void traffic_widen_short_row(struct nest *nest);
void traffic_order(struct nest *nest, struct axis_list *parallel, struct axis_list *wide);

// Lists the parallel axes by their strides in `guide`, largest first, and merges what it can.
void traffic_merge_parallel(struct nest *nest, const struct access *guide, struct axis_list *list);

#endif
