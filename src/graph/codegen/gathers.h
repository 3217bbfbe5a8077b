// Gathers that pick whole runs of memory, as rows of a table or a padded image's channels.
#ifndef WEFT_GRAPH_CODEGEN_GATHERS_H
#define WEFT_GRAPH_CODEGEN_GATHERS_H

#include "graph/nest.h"

// For each value: whether it is a gather that reads an aligned vector for each LANES indices along
// `axis`, from a multiple of that.
void gathers_find_vectors(const struct nest *nest, int axis, bool *reads_vectors);

#endif
