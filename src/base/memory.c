#include "base/memory.h"

#include "base/error.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_long allocations_until_failure = -1;

static bool failure_is_due(void) {
    return atomic_load_explicit(&allocations_until_failure, memory_order_relaxed) >= 0 &&
           atomic_fetch_sub(&allocations_until_failure, 1) == 0;
}

long mem_fail_after(long count) {
    return atomic_exchange(&allocations_until_failure, count);
}

static void *checked(void *block, size_t bytes) {
    if (!block) error_record(WF_ERROR_MEMORY, "out of host memory: %zu bytes were needed", bytes);
    return block;
}

void *mem_resize(void *block, size_t bytes) {
    return checked(failure_is_due() ? NULL : realloc(block, MAX(bytes, 1)), bytes);
}

void *mem_alloc(size_t bytes) {
    return mem_resize(NULL, bytes);
}

void *mem_zeroed(size_t count, size_t item_bytes) {
    void *block = failure_is_due() ? NULL : calloc(MAX(count, 1), MAX(item_bytes, 1));
    return checked(block, count * item_bytes);
}

void *mem_copy(const void *source, size_t bytes) {
    void *block = mem_alloc(bytes);
    if (block && bytes) memcpy(block, source, bytes);
    return block;
}

void mem_free(void *block) {
    free(block);
}

bool mem_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_bytes) {
    if (needed <= *capacity) return true;
    size_t grown = MAX(MAX(needed, *capacity * 2), 8);
    size_t bytes;
    if (__builtin_mul_overflow(grown, item_bytes, &bytes)) return checked(NULL, SIZE_MAX);
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = mem_resize(items, bytes);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
