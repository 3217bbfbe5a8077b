// All host memory comes from here, so that a test can fail each allocation in turn.
// A failure returns NULL (or false) with WF_ERROR_MEMORY recorded.
#ifndef WEFT_BASE_MEMORY_H
#define WEFT_BASE_MEMORY_H

#include "base/inlining.h"

#include <weft/types.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

OUT_OF_LINE void *mem_alloc(size_t bytes);
OUT_OF_LINE void *mem_zeroed(size_t count, size_t item_bytes);
void *mem_copy(const void *source, size_t bytes);
void *mem_resize(void *block, size_t bytes); // on failure the block is untouched
OUT_OF_LINE void mem_free(void *block);

// Grows the array that `items_address` points to until it holds `needed` items.
OUT_OF_LINE bool mem_reserve(void *items_address, size_t *capacity, size_t needed,
                             size_t item_bytes);

// For tests: lets `count` allocations succeed and fails the next one. Negative turns it off.
// Returns what was left of the previous count, which is negative if that failure happened.
long mem_fail_after(long count);

#endif
