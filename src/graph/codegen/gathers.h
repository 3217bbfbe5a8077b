// Gathers that pick whole runs of memory, as rows of a table or a padded image's channels.
#ifndef WEFT_GRAPH_CODEGEN_GATHERS_H
#define WEFT_GRAPH_CODEGEN_GATHERS_H

#include "graph/nest.h"

enum gather_run {
    GATHER_SCATTERED,
    GATHER_NEIGHBOURS,
    GATHER_VECTORS, // aligned ones, for each LANES indices from a multiple of that
};

// What a value reads as the index along `axis` rises by one. Any value but a gather is scattered.
enum gather_run gather_run(const struct nest *nest, int gather, int axis);

#endif
