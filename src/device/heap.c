#include "device/heap.h"

#include "base/memory.h"
#include "device/clock.h"

enum {
    STEP_BITS = 4,
    SMALL_RANGE_BYTES = 1 << 20,
    MEDIUM_RANGE_BYTES = 16 << 20,
    FIRST_SLAB_BYTES = 2 << 20,
    // Slabs that many ranges share grow with their pool up to this size.
    SHARED_SLAB_BYTES = 64 << 20,
    IDLE_MICROSECONDS = 2 * 1000 * 1000,
};

struct size_class {
    unsigned level;
    unsigned step;
};

static struct size_class class_of(uint64_t bytes) {
    unsigned level = 63 - (unsigned)__builtin_clzll(bytes);
    return (struct size_class){level, (bytes >> (level - STEP_BITS)) & (HEAP_STEPS - 1)};
}

static uint64_t round_up(uint64_t bytes, uint64_t power_of_two) {
    return (bytes + power_of_two - 1) & ~(power_of_two - 1);
}

// ---- Free lists ----

static void list_insert(struct heap *heap, struct heap_range *range) {
    struct heap_pool *pool = &heap->pools[range->slab->pool];
    struct size_class class = class_of(range->bytes);
    struct heap_range **head = &pool->free_ranges[class.level][class.step];
    range->is_free = true;
    range->previous_free = NULL;
    range->next_free = *head;
    if (*head) (*head)->previous_free = range;
    *head = range;
    pool->levels |= (uint64_t)1 << class.level;
    pool->steps[class.level] |= 1U << class.step;
}

static void list_remove(struct heap *heap, struct heap_range *range) {
    struct heap_pool *pool = &heap->pools[range->slab->pool];
    struct size_class class = class_of(range->bytes);
    struct heap_range **head = &pool->free_ranges[class.level][class.step];
    range->is_free = false;
    if (range->next_free) range->next_free->previous_free = range->previous_free;
    *(range->previous_free ? &range->previous_free->next_free : head) = range->next_free;
    if (!*head) pool->steps[class.level] &= ~(1U << class.step);
    if (!pool->steps[class.level]) pool->levels &= ~((uint64_t)1 << class.level);
}

static struct heap_range *first_in_larger_class(const struct heap_pool *pool,
                                                struct size_class class) {
    uint32_t steps = pool->steps[class.level] & (~1U << class.step);
    if (!steps) {
        uint64_t levels = pool->levels & (~(uint64_t)1 << class.level);
        if (!levels) return NULL;
        class.level = (unsigned)__builtin_ctzll(levels);
        steps = pool->steps[class.level];
    }
    return pool->free_ranges[class.level][__builtin_ctz(steps)];
}

// Programs repeat their sizes, so the request's own class is tried first, for a bounded while.
static struct heap_range *pool_find(const struct heap_pool *pool, uint64_t bytes, size_t tries) {
    if (!pool->levels) return NULL;
    struct size_class class = class_of(bytes);
    struct heap_range *range = pool->free_ranges[class.level][class.step];
    for (; range && tries > 0; range = range->next_free, tries--)
        if (range->bytes >= bytes) return range;
    return first_in_larger_class(pool, class);
}

// ---- Slabs ----

static bool slab_is_spare(const struct heap_slab *slab) {
    return slab->pool != POOL_RESERVED && slab->first->is_free && !slab->first->after;
}

static wf_status slab_create(struct heap *heap, enum heap_pool_kind pool, uint64_t bytes) {
    if (bytes > heap->cap - heap->bytes_reserved)
        return error_set(WF_ERROR_MEMORY, "the heap is at its cap");
    struct heap_slab *slab = mem_alloc(sizeof *slab);
    struct heap_range *range = slab ? mem_alloc(sizeof *range) : NULL;
    void *block = NULL;
    wf_status status = range ? heap->take_block(heap->source, bytes, &block) : WF_ERROR_MEMORY;
    if (status != WF_OK) {
        mem_free(slab);
        mem_free(range);
        return status;
    }
    *slab = (struct heap_slab){block, bytes, pool, .first = range, .next = heap->slabs};
    *range = (struct heap_range){.slab = slab, .bytes = bytes};
    heap->slabs = slab;
    heap->bytes_reserved += bytes;
    heap->pools[pool].bytes += bytes;
    list_insert(heap, range);
    return WF_OK;
}

static void slab_destroy(struct heap *heap, struct heap_slab **link) {
    struct heap_slab *slab = *link;
    *link = slab->next;
    list_remove(heap, slab->first);
    heap->bytes_reserved -= slab->bytes;
    heap->pools[slab->pool].bytes -= slab->bytes;
    mem_free(slab->first);
    heap->give_back(heap->source, slab);
}

static void release_spares(struct heap *heap, enum heap_pool_kind pool, uint64_t below_bytes) {
    for (struct heap_slab **link = &heap->slabs; *link;) {
        if (slab_is_spare(*link) && (*link)->pool == pool && (*link)->bytes < below_bytes)
            slab_destroy(heap, link);
        else
            link = &(*link)->next;
    }
}

void heap_trim(struct heap *heap) {
    for (int pool = 0; pool < POOL_COUNT; pool++) release_spares(heap, pool, UINT64_MAX);
}

void heap_release_idle(struct heap *heap, double now_microseconds) {
    for (struct heap_slab **link = &heap->slabs; *link;) {
        struct heap_slab *slab = *link;
        if (slab_is_spare(slab) && slab->idle_since == 0) slab->idle_since = now_microseconds;
        if (slab_is_spare(slab) && now_microseconds - slab->idle_since > IDLE_MICROSECONDS)
            slab_destroy(heap, link);
        else
            link = &slab->next;
    }
}

void heap_destroy(struct heap *heap) {
    while (heap->slabs) slab_destroy(heap, &heap->slabs);
}

wf_status heap_reserve(struct heap *heap, uint64_t bytes) {
    while (bytes >= HEAP_ALIGNMENT) {
        uint64_t slab_bytes = MIN(bytes, heap->max_slab_bytes) & ~(uint64_t)(HEAP_ALIGNMENT - 1);
        TRY(slab_create(heap, POOL_RESERVED, slab_bytes));
        bytes -= slab_bytes;
    }
    return WF_OK;
}

// ---- Growth ----

// A little room to spare lets an array that grows step by step stay in its slab.
static uint64_t generous_slab_bytes(const struct heap *heap, enum heap_pool_kind pool,
                                    uint64_t bytes) {
    uint64_t shared = MIN(MAX(heap->pools[pool].bytes, FIRST_SLAB_BYTES), SHARED_SLAB_BYTES);
    uint64_t step = (uint64_t)1 << (class_of(bytes).level - STEP_BITS);
    uint64_t own = round_up(bytes, MIN(step, MEDIUM_RANGE_BYTES));
    shared = pool == POOL_LARGE ? 0 : MIN(shared, heap->cap / 8);
    return MIN(round_up(MAX(shared, own), HEAP_ALIGNMENT), heap->max_slab_bytes);
}

static wf_status grow(struct heap *heap, enum heap_pool_kind pool, uint64_t bytes,
                      struct heap_range **range) {
    heap_release_idle(heap, clock_microseconds());
    uint64_t generous = generous_slab_bytes(heap, pool, bytes);
    // The new slab can serve whatever the smaller spare ones served.
    release_spares(heap, pool, bytes);
    wf_status status = slab_create(heap, pool, generous);
    if (status == WF_ERROR_MEMORY) {
        heap_trim(heap);
        status = slab_create(heap, pool, bytes);
    }
    if (status == WF_OK) *range = heap->slabs->first;
    if (status != WF_ERROR_MEMORY) return status;
    for (int other = 0; other < POOL_COUNT; other++)
        if ((*range = pool_find(&heap->pools[other], bytes, SIZE_MAX))) return WF_OK;
    return status;
}

// A range that outlived its neighbours would keep the whole of such a slab from the driver.
static bool would_pin(const struct heap_range *range, uint64_t bytes) {
    return range->slab->pool == POOL_LARGE && range->slab->bytes / 8 > bytes;
}

wf_status heap_allocate(struct heap *heap, uint64_t bytes, struct heap_range **range) {
    enum {
        TRIES = 8
    };
    bytes = round_up(MAX(bytes, 1), HEAP_ALIGNMENT);
    enum heap_pool_kind pool = bytes <= SMALL_RANGE_BYTES    ? POOL_SMALL
                               : bytes <= MEDIUM_RANGE_BYTES ? POOL_MEDIUM
                                                             : POOL_LARGE;
    struct heap_range *found = pool_find(&heap->pools[POOL_RESERVED], bytes, TRIES);
    if (!found) {
        found = pool_find(&heap->pools[pool], bytes, TRIES);
        if (!found || would_pin(found, bytes)) TRY(grow(heap, pool, bytes, &found));
    }
    struct heap_range *rest = NULL;
    if (found->bytes > bytes && !(rest = mem_alloc(sizeof *rest))) return WF_ERROR_MEMORY;
    list_remove(heap, found);
    if (rest) {
        *rest = (struct heap_range){found->slab, found->offset + bytes, found->bytes - bytes,
                                    .before = found, .after = found->after};
        if (rest->after) rest->after->before = rest;
        found->after = rest;
        found->bytes = bytes;
        list_insert(heap, rest);
    }
    found->slab->idle_since = 0;
    heap->bytes_in_use += bytes;
    heap->peak_bytes = MAX(heap->peak_bytes, heap->bytes_in_use);
    *range = found;
    return WF_OK;
}

static void absorb_next(struct heap_range *range) {
    struct heap_range *next = range->after;
    range->bytes += next->bytes;
    range->after = next->after;
    if (range->after) range->after->before = range;
    mem_free(next);
}

void heap_free(struct heap *heap, struct heap_range *range) {
    heap->bytes_in_use -= range->bytes;
    if (range->after && range->after->is_free) {
        list_remove(heap, range->after);
        absorb_next(range);
    }
    if (range->before && range->before->is_free) {
        range = range->before;
        list_remove(heap, range);
        absorb_next(range);
    }
    list_insert(heap, range);
}
