#ifndef WEFT_GRAPH_PAIRS_H
#define WEFT_GRAPH_PAIRS_H

#include "graph/state.h"

// Where `terms` is a function of two smaller arrays, and its sum, minimum or maximum along `axes`
// is worth a product's tiles: gives that product, without those axes. Otherwise NULL.
wf_status pairs_record(enum reduce_op op, struct node *terms, uint32_t axes, struct node **result);

#endif
