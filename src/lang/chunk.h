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

enum map_kind {
    MAP_LINEAR,
    MAP_CONTINUOUS,
    MAP_2D,
    MAP_RESHAPE,
};

// An index with what is known of it.
struct bounded {
    struct term *value;
    uint32_t most; // where the index is valid
};

struct map_axis {
    struct term *size;
    struct term *target;
    bool is_reversed;
};

// The arguments are uints, captured where the chunk is made.
struct index_map {
    enum map_kind kind;
    struct term *width;                     // W or X; for map_reshape, the offset
    struct term *is_sound;                  // whether the arguments meet the map's preconditions
    struct map_axis axes[2 * MAX_MAP_AXES]; // the local ones, then those of the threads
    int local_count;
    int axis_count;
    int order[2 * MAX_MAP_AXES];                  // fastest first
    struct term *arguments[4 * MAX_MAP_AXES + 1]; // as written
    int argument_count;
};

// One link of a chain.
struct chunk {
    const struct token *name;
    struct variable *memory;
    const struct chunk *parent;
    struct transition transition;
    struct index_map map;
    // For map_reshape, where this member lies on the thread axes, and whether it does at all.
    struct bounded member_digits[MAX_MAP_AXES];
    struct term *has_member;
};

static inline bool lang_is_owned(const struct chunk *chunk) {
    return chunk && chunk->transition.to.level == LEVEL_THREAD;
}

// Follows an index through maps, and gathers the conditions under which it is valid.
struct mapping {
    struct compiler *compiler;
    struct term *is_valid;      // NULL where nobody asks
    struct bounded row, column; // of the last map_2d
};

// ---- scope.c ----

int lang_parse_axis(struct compiler *compiler, int count);
uint32_t lang_parse_warp_size(struct compiler *compiler);
struct transition lang_parse_transition(struct compiler *compiler);
const char *lang_scope_name(struct compiler *compiler, struct scope scope);
struct term *lang_scope_id(struct compiler *compiler, struct transition transition, int axis);
struct term *lang_scope_dim(struct compiler *compiler, struct transition transition, int axis);
// thread_id.x and the like, after the name; NULL for any other name.
struct term *lang_parse_position(struct compiler *compiler, const struct token *name);
struct term *lang_parse_scope_query(struct compiler *compiler, const struct builtin *builtin);

// Notes that the launch must keep the scope's count below 2^32.
void lang_count_scope(struct compiler *compiler, struct transition transition);

// ---- index_map.c ----

void lang_parse_map(struct compiler *compiler, struct index_map *map);
// Does once what every use of the chunk would repeat.
void lang_place_member(struct compiler *compiler, struct chunk *chunk);
void lang_require(struct mapping *mapping, struct term *condition);
struct bounded lang_local_index(struct mapping *mapping, struct term *index);
struct bounded lang_apply_map(struct mapping *mapping, const struct chunk *chunk,
                              const struct bounded indices[]);
void lang_require_below(struct mapping *mapping, struct bounded *index, struct term *bound);
// Whether each aligned run of `width` local indices stays an aligned run.
struct term *lang_keeps_runs(struct compiler *compiler, const struct index_map *map,
                             uint32_t width);

// ---- safety.c ----

// Refuses a kernel whose threads could race, or part ways at a barrier.
void lang_check_safety(struct compiler *compiler);

// ---- chunk.c ----

// Refuses an access that does not go through the chunk that it needs.
void lang_check_ownership(struct compiler *compiler, const struct term *place, bool is_write);
void lang_parse_chunk(struct compiler *compiler);
int lang_chunk_rank(const struct chunk *chunk);
// Gives the indices into the memory of a place in a chunk, and returns whether they are valid.
struct term *lang_chunk_element(struct compiler *compiler, const struct term *place,
                                struct term *indices[]);
struct term *lang_parse_chunk_query(struct compiler *compiler, const struct builtin *builtin);

#endif
