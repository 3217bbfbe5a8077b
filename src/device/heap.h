// A two-level segregated fit (TLSF) heap over slabs of device memory, with its records on the host.
// It grows on demand, merges free neighbours, and gives back slabs that it no longer needs.
#ifndef WEFT_DEVICE_HEAP_H
#define WEFT_DEVICE_HEAP_H

#include "base/error.h"
#include "device/leftover.h"

enum {
    HEAP_ALIGNMENT = 256,
    HEAP_LEVELS = 64,
    HEAP_STEPS = 16, // size classes between two powers of two
};

// Ranges of very different sizes lie in different slabs, so that a scalar never pins a large one.
enum heap_pool_kind {
    POOL_RESERVED,
    POOL_SMALL,
    POOL_MEDIUM,
    POOL_LARGE,
    POOL_COUNT,
};

struct heap_slab {
    void *block;
    uint64_t bytes;
    enum heap_pool_kind pool;
    double idle_since;        // when heap_release_idle first saw it empty, or 0
    struct heap_range *first; // keeps its record through every split and merge
    struct heap_slab *next;
    struct leftover leftover;
};

struct heap_range {
    struct heap_slab *slab;
    uint64_t offset;
    uint64_t bytes;
    bool is_free;
    struct heap_range *before, *after; // neighbours in the slab
    struct heap_range *previous_free, *next_free;
};

struct heap_pool {
    uint64_t levels;             // a bit for each level that has a free range
    uint32_t steps[HEAP_LEVELS]; // likewise for its steps
    struct heap_range *free_ranges[HEAP_LEVELS][HEAP_STEPS];
    uint64_t bytes;
};

// Set the first five members and zero the rest.
struct heap {
    // A failure other than WF_ERROR_MEMORY is passed straight on.
    wf_status (*take_block)(void *source, uint64_t bytes, void **block);
    void (*give_back)(void *source, struct heap_slab *slab); // its block and its record
    void *source;
    uint64_t cap;
    uint64_t max_slab_bytes;

    uint64_t bytes_in_use;
    uint64_t peak_bytes;
    uint64_t bytes_reserved;
    struct heap_slab *slabs;
    struct heap_pool pools[POOL_COUNT];
};

// Takes memory that stays with the heap until it is destroyed.
wf_status heap_reserve(struct heap *heap, uint64_t bytes);

// `bytes` is at most max_slab_bytes.
wf_status heap_allocate(struct heap *heap, uint64_t bytes, struct heap_range **range);
void heap_free(struct heap *heap, struct heap_range *range);

// Gives back every empty slab.
void heap_trim(struct heap *heap);

// Gives back the slabs that an earlier call saw empty, some seconds ago, and that stayed unused.
void heap_release_idle(struct heap *heap, double now_microseconds);

// Every range must have been freed.
void heap_destroy(struct heap *heap);

#endif
