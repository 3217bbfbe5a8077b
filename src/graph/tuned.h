// The nodes that a routine computes: calls, and the products and scans too large for a fused loop.
#ifndef WEFT_GRAPH_TUNED_H
#define WEFT_GRAPH_TUNED_H

#include "graph/state.h"
#include "kernels/product.h"
#include "kernels/scan.h"

// NULL where the fuser writes the loops.
const struct routine *tuned_routine(const struct node *node);

// Such a node as its routine sees it, and room for all that the call points to.
struct tuned_call {
    struct routine_call call;
    struct tensor inputs[2 * ROUTINE_MAX_OPERANDS]; // and then the initial values of outputs
    struct tensor outputs[ROUTINE_MAX_OPERANDS];
    const struct call_result *results;
    struct call_result only_result;
    struct scan scan;
    struct product_settings product;
};

// Inputs have buffers where they are stored, and outputs have none.
void tuned_describe(struct node *node, struct tuned_call *tuned);

#endif
