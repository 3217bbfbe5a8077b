#include "fixtures.h"

static void round_trip(wf_device *device, size_t bytes) {
    uint64_t seed = bytes;
    char *data = random_bytes(&seed, bytes);
    struct buffer *first = buffer_of(device, data, bytes), *second = buffer_of(device, NULL, bytes);
    assert_ok(buffer_copy(second, first));
    assert_ok(buffer_zero(first));
    assert_holds(second, data);
    assert_holds(first, memset(data, 0, bytes));
    buffer_release(first);
    buffer_release(second);
    free(data);
}

TEST(bytes_survive_upload_copy_and_download) {
    static const size_t sizes[] = {0, 1, 3, 4, 257, 131072, 131075, 3000001, (70 << 20) + 1};
    wf_device *device = open_device(NULL);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) round_trip(device, sizes[i]);
    assert_int_equal(wf_stats(device, WF_STAT_BYTES_IN_USE), 0);
    assert_ok(wf_device_trim(device));
    assert_int_equal(wf_stats(device, WF_STAT_BYTES_RESERVED), 0);
    wf_device_close(device);
}

TEST(ranges_cross_segments) {
    enum {
        BYTES = 50001
    };
    wf_device *device = open_device("binding_bytes=4K");
    uint64_t seed = 2;
    char *model = random_bytes(&seed, BYTES), *found = malloc(BYTES);
    struct buffer *buffer = buffer_of(device, model, BYTES);
    round_trip(device, BYTES);
    for (int round = 0; round < 50; round++) {
        size_t start = (size_t)random_below(&seed, BYTES / 4) * 4;
        size_t bytes = (size_t)random_below(&seed, (int64_t)(BYTES - start) / 4 + 1) * 4;
        assert_ok(buffer_download(buffer, start, found, bytes));
        assert_true(memcmp(found, model + start, bytes) == 0);
        for (size_t i = 0; i < bytes; i++) model[start + i] = (char)(i + (size_t)round);
        assert_ok(buffer_upload(buffer, start, model + start, bytes));
    }
    assert_holds(buffer, model);
    assert_int_equal(buffer_download(buffer, 50000, found, 4), WF_ERROR_VALUE);
    assert_int_equal(buffer_upload(buffer, 2, found, 4), WF_ERROR_VALUE);
    wf_device_close(device); // the buffer keeps it open
    assert_holds(buffer, model);
    buffer_release(buffer);
    free(model);
    free(found);
}

// Each upload reuses memory that queued work has yet to read, and together they lap the staging.
TEST(uploads_keep_their_place_in_the_queue) {
    enum {
        ROUNDS = 400,
        BYTES = 100000
    };
    wf_device *device = open_device(NULL);
    static char data[BYTES];
    struct buffer *copies[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        copies[i] = buffer_of(device, NULL, BYTES);
        struct buffer *source = buffer_of(device, memset(data, i, BYTES), BYTES);
        assert_ok(buffer_copy(copies[i], source));
        buffer_release(source);
    }
    for (int i = 0; i < ROUNDS; i++) {
        assert_holds(copies[i], memset(data, i, BYTES));
        buffer_release(copies[i]);
    }
    assert_int_equal(wf_stats(device, WF_STAT_BYTES_UPLOADED), ROUNDS * BYTES);
    assert_int_equal(wf_stats(device, WF_STAT_BYTES_DOWNLOADED), ROUNDS * BYTES);
    wf_device_close(device);
}

TEST(a_full_heap_gives_the_sizes_and_goes_on) {
    wf_device *device = open_device("heap_cap=8M");
    struct buffer *kept = buffer_of(device, "kept", 4), *refused;
    buffer_release(buffer_of(device, NULL, 4 << 20));
    assert_refused(buffer_create(device, 8 << 20, &refused), WF_ERROR_MEMORY,
                   "8388608 bytes were needed, with 256 in use");
    buffer_release(buffer_of(device, NULL, 7 << 20));
    assert_true(wf_stats(device, WF_STAT_BYTES_RESERVED) <= 8 << 20);
    assert_holds(kept, "kept");
    buffer_release(kept);
    wf_device_close(device);
}

TEST(sizes_past_any_memory_are_refused) {
    wf_device *device = open_device(NULL);
    struct buffer *refused;
    assert_int_equal(buffer_create(device, (uint64_t)1 << 50, &refused), WF_ERROR_MEMORY);
    assert_int_equal(buffer_create(device, UINT64_MAX, &refused), WF_ERROR_MEMORY);
    round_trip(device, 100);
    wf_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_survive_upload_copy_and_download),
        cmocka_unit_test(ranges_cross_segments),
        cmocka_unit_test(uploads_keep_their_place_in_the_queue),
        cmocka_unit_test(a_full_heap_gives_the_sizes_and_goes_on),
        cmocka_unit_test(sizes_past_any_memory_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
