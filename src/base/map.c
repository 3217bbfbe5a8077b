#include "base/map.h"

#include "base/memory.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct map_entry {
    uint64_t hash;
    const void *key; // NULL in a free entry
    size_t key_bytes;
    void *value;
};

static struct map_entry *probe(const struct map *map, uint64_t hash, const void *key,
                               size_t key_bytes) {
    for (size_t slot = hash;; slot++) {
        struct map_entry *entry = &map->entries[slot & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->key_bytes == key_bytes &&
                            memcmp(entry->key, key, key_bytes) == 0))
            return entry;
    }
}

static wf_status grow(struct map *map) {
    struct map grown = *map;
    grown.capacity = MAX(map->capacity * 2, 64);
    grown.entries = mem_zeroed(grown.capacity, sizeof *grown.entries);
    if (!grown.entries) return WF_ERROR_MEMORY;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_entry *entry = &map->entries[i];
        if (entry->key) *probe(&grown, entry->hash, entry->key, entry->key_bytes) = *entry;
    }
    mem_free(map->entries);
    *map = grown;
    return WF_OK;
}

void *map_get(const struct map *map, const void *key, size_t key_bytes) {
    return map->count ? probe(map, XXH3_64bits(key, key_bytes), key, key_bytes)->value : NULL;
}

wf_status map_put(struct map *map, const void *key, size_t key_bytes, void *value) {
    if (map->count * 2 >= map->capacity && grow(map) != WF_OK) return WF_ERROR_MEMORY;
    uint64_t hash = XXH3_64bits(key, key_bytes);
    struct map_entry *entry = probe(map, hash, key, key_bytes);
    if (!entry->key) {
        const void *copy = arena_copy(&map->keys, key, key_bytes);
        if (!copy) return WF_ERROR_MEMORY;
        *entry = (struct map_entry){.hash = hash, .key = copy, .key_bytes = key_bytes};
        map->count++;
    }
    entry->value = value;
    return WF_OK;
}

wf_status map_filter(struct map *map, bool (*keeps)(void *), void (*free_value)(void *)) {
    struct map kept = {0};
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_entry *entry = &map->entries[i];
        if (!entry->value || !keeps(entry->value) ||
            map_put(&kept, entry->key, entry->key_bytes, entry->value) == WF_OK)
            continue;
        map_clear(&kept, NULL);
        return WF_ERROR_MEMORY;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        struct map_entry *entry = &map->entries[i];
        if (entry->value && map_get(&kept, entry->key, entry->key_bytes)) entry->value = NULL;
    }
    map_clear(map, free_value);
    *map = kept;
    return WF_OK;
}

void map_clear(struct map *map, void (*free_value)(void *)) {
    for (size_t i = 0; free_value && i < map->capacity; i++)
        if (map->entries[i].value) free_value(map->entries[i].value);
    mem_free(map->entries);
    arena_free(&map->keys);
    *map = (struct map){0};
}
