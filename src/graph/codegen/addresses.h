// What loads and stores build their positions from.
#ifndef WEFT_GRAPH_CODEGEN_ADDRESSES_H
#define WEFT_GRAPH_CODEGEN_ADDRESSES_H

#include "graph/codegen/writer.h"

// A variable part, which may be NULL, plus a place within the dense run.
struct address {
    const char *base;
    int64_t place;
};

struct dense_run run_of(const struct writer *w, const struct access *access, bool may_be_vector);
struct address address_at(struct writer *w, const struct access *access,
                          const struct dense_run *run, const struct point *point);
const char *address_text(struct writer *w, const char *base, int64_t place);
// The last lane is never before the row, and is clamped to the last vector that has a real one.
const char *shifted_vector(struct writer *w, const struct access *access, struct point point);

#endif
