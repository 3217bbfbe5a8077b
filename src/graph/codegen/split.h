// A reduction shared among several blocks takes two kernels: one leaves partial results in
// scratch buffers, and the other joins them and does whatever follows the reduction.
#ifndef WEFT_GRAPH_CODEGEN_SPLIT_H
#define WEFT_GRAPH_CODEGEN_SPLIT_H

#include "graph/codegen/schedule.h"

// Turns `nest` into the first kernel and fills `joining` with the second. The scratch buffers
// become the step's from `first_buffer` on; returns how many there are, with their sizes.
int split_nest(struct nest *nest, const struct schedule *schedule, struct nest *joining,
               int first_buffer, uint64_t scratch_bytes[NEST_SPARE]);

#endif
