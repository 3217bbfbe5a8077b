// Away from an array's edges, a roll or a pad reads at positions that are affine after all. So a
// large nest runs as an interior, whose gathers have become loads, and thin borders that keep them.
#ifndef WEFT_GRAPH_CODEGEN_INTERIOR_H
#define WEFT_GRAPH_CODEGEN_INTERIOR_H

#include "graph/nest.h"

// What an integer value is, over all of a nest.
struct affine {
    bool is_affine;
    struct access access;
    int64_t lowest, highest;
};

// Fills in one for each value, and returns how many gathers have affine positions.
int interior_find_forms(const struct nest *nest, struct affine *forms);

struct interior {
    uint32_t axes; // that have borders; none where the nest is best left whole
    int64_t margins[NEST_MAX_AXES];
};

wf_status interior_choose(const struct nest *nest, const struct device_traits *traits,
                          struct arena *arena, struct interior *interior);

// Each of these turns a copy of the whole nest into one part.
wf_status interior_narrow(const struct interior *interior, struct arena *arena, struct nest *nest);
// Both ends of one of the axes, less what the borders of earlier axes cover.
void interior_narrow_to_border(const struct interior *interior, int axis, struct nest *nest);

#endif
