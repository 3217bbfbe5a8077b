#include "base/arena.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_BLOCK_BYTES = 4096,
    LARGEST_BLOCK_BYTES = 1 << 20
};

struct arena_block {
    struct arena_block *previous;
    size_t capacity;
    max_align_t data[];
};

void *arena_take(struct arena *arena, size_t bytes) {
    const size_t alignment = _Alignof(max_align_t);
    bytes = (MIN(bytes, SIZE_MAX / 4) + alignment - 1) / alignment * alignment;
    struct arena_block *block = arena->newest;
    if (!block || bytes > block->capacity - arena->used) {
        size_t capacity = block ? MIN(block->capacity * 2, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        capacity = MAX(capacity, bytes);
        block = mem_alloc(sizeof *block + capacity);
        if (!block) return NULL;
        block->previous = arena->newest;
        block->capacity = capacity;
        *arena = (struct arena){.newest = block};
    }
    char *start = (char *)block->data + arena->used;
    arena->used += bytes;
    return start;
}

void *arena_alloc(struct arena *arena, size_t bytes) {
    void *block = arena_take(arena, bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void *arena_copy(struct arena *arena, const void *source, size_t bytes) {
    void *copy = arena_take(arena, bytes);
    if (copy && bytes) memcpy(copy, source, bytes);
    return copy;
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_alloc(arena, bytes);
    if (!string) return NULL;
    va_start(arguments, format);
    vsnprintf(string, bytes, format, arguments);
    va_end(arguments);
    return string;
}

void arena_free(struct arena *arena) {
    for (struct arena_block *block = arena->newest, *previous; block; block = previous) {
        previous = block->previous;
        mem_free(block);
    }
    *arena = (struct arena){0};
}
