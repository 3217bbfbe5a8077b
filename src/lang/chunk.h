// Scopes of threads, and chunks: the parts of an array that each member of a scope owns.
#ifndef WEFT_LANG_CHUNK_H
#define WEFT_LANG_CHUNK_H

#include "lang/compiler.h"

enum {
    MAX_MAP_AXES = 8,
    LINEAR_AXIS = -1, // all three axes as one, x fastest
};

// From the widest to the narrowest.
enum level {
    LEVEL_GRID,
    LEVEL_BLOCK,
    LEVEL_WARP,
    LEVEL_THREAD,
};

struct scope {
    enum level level;
    uint32_t warp_size;
};

struct transition {
    struct scope from;
    struct scope to;
};

struct chunk {
    const struct token *name;
};

// ---- scope.c ----

int lang_parse_axis(struct compiler *compiler, int count);
uint32_t lang_parse_warp_size(struct compiler *compiler);
struct transition lang_parse_transition(struct compiler *compiler);
const char *lang_scope_name(struct compiler *compiler, struct scope scope);
struct node *lang_scope_id(struct compiler *compiler, struct transition transition, int axis);
struct node *lang_scope_dim(struct compiler *compiler, struct transition transition, int axis);
// thread_id.x and the like, after the name; NULL for any other name.
struct node *lang_parse_position(struct compiler *compiler, const struct token *name);
struct node *lang_parse_scope_query(struct compiler *compiler, const struct builtin *builtin);

// ---- chunk.c ----

void lang_need_shared(struct compiler *compiler, const struct token *token);
void lang_parse_chunk(struct compiler *compiler);
int lang_chunk_rank(const struct chunk *chunk);
// Gives the indices into the memory of a place in a chunk, and returns whether they are valid.
struct node *lang_chunk_element(struct compiler *compiler, const struct node *place,
                                struct node *indices[]);
struct node *lang_parse_chunk_query(struct compiler *compiler, const struct builtin *builtin);

#endif
