// The heap on its own, over a driver that only counts.
#include "device/clock.h"
#include "device/heap.h"
#include "fixtures.h"

#define MIB ((uint64_t)1 << 20)

struct driver {
    uint64_t capacity;
    uint64_t used;
    int allocations;
};

static wf_status allocate(void *queue, uint64_t bytes, void **block) {
    struct driver *driver = queue;
    if (bytes > driver->capacity - driver->used) return error_set(WF_ERROR_MEMORY, "full");
    driver->used += bytes;
    driver->allocations++;
    *block = memcpy(malloc(sizeof bytes), &bytes, sizeof bytes);
    return WF_OK;
}

static void give_back(void *driver, struct heap_slab *slab) {
    ((struct driver *)driver)->used -= *(uint64_t *)slab->block;
    free(slab->block);
    mem_free(slab);
}

static struct heap *heap_over(struct driver *driver) {
    static struct heap heap;
    heap =
        (struct heap){allocate, give_back, driver, .cap = UINT64_MAX, .max_slab_bytes = 2048 * MIB};
    return &heap;
}

static struct heap_range *take(struct heap *heap, uint64_t bytes) {
    struct heap_range *range = NULL;
    assert_ok(heap_allocate(heap, bytes, &range));
    assert_true(range->bytes >= bytes && range->offset % HEAP_ALIGNMENT == 0);
    return range;
}

static void assert_slabs_are_tiled(const struct heap *heap) {
    uint64_t used = 0, reserved = 0;
    for (const struct heap_slab *slab = heap->slabs; slab; slab = slab->next) {
        uint64_t end = 0;
        for (const struct heap_range *range = slab->first; range; range = range->after) {
            assert_int_equal(range->offset, end);
            assert_false(range->is_free && range->after && range->after->is_free);
            end += range->bytes;
            if (!range->is_free) used += range->bytes;
        }
        assert_int_equal(end, slab->bytes);
        reserved += end;
    }
    assert_int_equal(used, heap->bytes_in_use);
    assert_int_equal(reserved, heap->bytes_reserved);
}

TEST(random_ranges_never_overlap_and_all_come_back) {
    struct driver driver = {.capacity = UINT64_MAX};
    struct heap *heap = heap_over(&driver);
    struct heap_range *live[200] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 100000; step++) {
        struct heap_range **slot = &live[random_below(&seed, COUNT_OF(live))];
        if (*slot) heap_free(heap, *slot);
        *slot = take(heap, (uint64_t)random_below(&seed, (int64_t)2 << random_below(&seed, 28)));
        if (step % 100 == 0) assert_slabs_are_tiled(heap);
    }
    assert_true(heap->bytes_reserved < 2 * heap->peak_bytes);
    for (size_t i = 0; i < COUNT_OF(live); i++) heap_free(heap, live[i]);
    heap_trim(heap);
    assert_int_equal(driver.used, 0);
}

TEST(a_repeated_pattern_stops_calling_the_driver) {
    struct driver driver = {.capacity = UINT64_MAX};
    struct heap *heap = heap_over(&driver);
    int settled = 0;
    for (int round = 0; round < 20; round++) {
        heap_free(heap, take(heap, 70 * MIB + 300));
        struct heap_range *scalar = take(heap, 4);
        heap_free(heap, take(heap, 1000 * MIB + 300));
        heap_free(heap, scalar);
        if (round == 1) settled = driver.allocations;
    }
    assert_int_equal(driver.allocations, settled);
    heap_destroy(heap);
}

TEST(a_growing_array_leaves_no_trail_of_slabs) {
    struct driver driver = {.capacity = UINT64_MAX};
    struct heap *heap = heap_over(&driver);
    struct heap_range *array = take(heap, MIB);
    for (uint64_t bytes = 2 * MIB; bytes <= 1000 * MIB; bytes += MIB) {
        struct heap_range *longer = take(heap, bytes);
        heap_free(heap, array);
        array = longer;
    }
    assert_true(driver.used < 2200 * MIB && driver.allocations < 250);
    heap_free(heap, array);
    heap_destroy(heap);
}

TEST(a_small_range_does_not_pin_a_large_slab) {
    struct driver driver = {.capacity = UINT64_MAX};
    struct heap *heap = heap_over(&driver);
    heap_free(heap, take(heap, 2000 * MIB));
    struct heap_range *scalar = take(heap, 4), *vector = take(heap, 3 * MIB);
    heap_trim(heap);
    assert_true(driver.used < 100 * MIB);
    heap_free(heap, scalar);
    heap_free(heap, vector);
    heap_destroy(heap);
}

TEST(idle_slabs_go_back_but_reserved_ones_stay) {
    struct driver driver = {.capacity = UINT64_MAX};
    struct heap *heap = heap_over(&driver);
    assert_ok(heap_reserve(heap, 10 * MIB));
    heap_free(heap, take(heap, 4));
    heap_free(heap, take(heap, 10 * MIB));
    assert_int_equal(driver.allocations, 1);
    heap_free(heap, take(heap, 64 * MIB));
    double now = clock_microseconds();
    heap_release_idle(heap, now);
    heap_free(heap, take(heap, 64 * MIB));
    heap_release_idle(heap, now + 5e6);
    assert_int_equal(driver.used, 74 * MIB);
    heap_release_idle(heap, now + 10e6);
    assert_int_equal(driver.used, 10 * MIB);
    heap_destroy(heap);
    assert_int_equal(driver.used, 0);
}

TEST(cached_slabs_are_freed_before_running_out) {
    struct driver driver = {.capacity = 1001 * MIB};
    struct heap *heap = heap_over(&driver);
    struct heap_range *ranges[600], *range;
    for (size_t i = 0; i < COUNT_OF(ranges); i++) ranges[i] = take(heap, MIB);
    assert_int_equal(heap_allocate(heap, 1001 * MIB, &range), WF_ERROR_MEMORY);
    for (size_t i = 0; i < COUNT_OF(ranges); i++) heap_free(heap, ranges[i]);
    heap_free(heap, take(heap, 1001 * MIB));
    heap_destroy(heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_ranges_never_overlap_and_all_come_back),
        cmocka_unit_test(a_repeated_pattern_stops_calling_the_driver),
        cmocka_unit_test(a_growing_array_leaves_no_trail_of_slabs),
        cmocka_unit_test(a_small_range_does_not_pin_a_large_slab),
        cmocka_unit_test(idle_slabs_go_back_but_reserved_ones_stay),
        cmocka_unit_test(cached_slabs_are_freed_before_running_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
