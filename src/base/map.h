// A hash map from byte strings, which it copies, to pointers. A zeroed struct is empty.
// Entries go many at once: a bounded cache clears or filters itself when it is full.
#ifndef WEFT_BASE_MAP_H
#define WEFT_BASE_MAP_H

#include "base/arena.h"

struct map {
    struct map_entry *entries;
    size_t capacity;
    size_t count;
    struct arena keys;
};

void *map_get(const struct map *map, const void *key, size_t key_bytes);

// Adds or replaces. A NULL value reads as absent.
wf_status map_put(struct map *map, const void *key, size_t key_bytes, void *value);

// Keeps the values that pass `keeps`, and gives the others to `free_value`. On failure, none go.
wf_status map_filter(struct map *map, bool (*keeps)(void *), void (*free_value)(void *));

// Empties the map, passing each value that is not NULL to `free_value` if that is given.
void map_clear(struct map *map, void (*free_value)(void *));

#endif
