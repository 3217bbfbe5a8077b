// Many small allocations that end together. A zeroed struct is an empty arena.
#ifndef WEFT_BASE_ARENA_H
#define WEFT_BASE_ARENA_H

#include <weft/types.h>

struct arena {
    struct arena_block *newest;
    size_t used;
};

// Zeroed and aligned for any type; NULL with an error when memory runs out.
void *arena_alloc(struct arena *arena, size_t bytes);
void *arena_take(struct arena *arena, size_t bytes); // likewise, with undefined contents
void *arena_copy(struct arena *arena, const void *source, size_t bytes);
char *arena_format(struct arena *arena, const char *format, ...) WF_PRINTF(2, 3);
void arena_free(struct arena *arena);

#endif
