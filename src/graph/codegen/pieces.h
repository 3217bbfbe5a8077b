// A WebGPU kernel chooses among an array's bindings at every access, which is slow where they are
// many. So a nest over such arrays runs in pieces, each of which sees only a few.
#ifndef WEFT_GRAPH_CODEGEN_PIECES_H
#define WEFT_GRAPH_CODEGEN_PIECES_H

#include "graph/nest.h"

// Equal boxes that cover the parallel axes.
struct pieces {
    int64_t count;
    int64_t extents[NEST_MAX_AXES];
};

struct pieces pieces_choose(const struct nest *nest, const struct device_traits *traits);

// Narrows a copy of the nest to one piece.
void pieces_narrow(const struct pieces *pieces, int64_t number, struct nest *nest);

// The segments of a slot's buffer that the nest touches; all of them unless those are few.
struct segment_window pieces_window(const struct nest *nest, const struct device_traits *traits,
                                    int slot);

// Within a window only the low bits of a position count. Whether 32 of them are enough.
bool pieces_allow_wrapping(const struct nest *nest, const struct device_traits *traits, int slot);

#endif
