// What has happened to each piece of shared memory since the last barrier, at one point of a
// kernel.
#ifndef WEFT_LANG_HAZARD_H
#define WEFT_LANG_HAZARD_H

#include "lang/chunk.h"

// The tokens are those of an access that may have happened, or NULL.
struct hazard {
    const struct chunk *newest; // it and the chunks that it came from can be used
    const struct token *write;
    const struct token *own_read; // through a chunk that ends at THREAD
    const struct token *free_read;
};

// A zeroed struct stands for a point that is never reached.
struct hazards {
    struct hazard *of; // by shared_index
};

struct hazards hazards_start(struct compiler *compiler);
// Adds what may have happened on another path. Returns whether that changed anything.
bool hazards_merge(struct compiler *compiler, struct hazards *hazards, struct hazards other);
void hazards_pass_barrier(struct compiler *compiler, struct hazards hazards);
void hazards_access(struct compiler *compiler, struct hazards hazards, const struct term *element,
                    bool is_write);
void hazards_make_chunk(struct compiler *compiler, struct hazards hazards,
                        const struct chunk *chunk);

#endif
