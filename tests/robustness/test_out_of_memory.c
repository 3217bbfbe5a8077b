// Fails each allocation in turn. The sanitizer build also finds what a failure leaks on the host.
#include "arrays.h"

enum {
    POINTS = 600,
    CENTRES = 3,
};

// A round of k-means, and then something of every other family. The numbers are small integers, so
// the answer is exact however a failure changes the cuts between kernels.
static wf_status run_program(wf_array points, int64_t *answer) {
    wf_scope scope = wf_scope_begin();
    wf_array centres = wf_copy(wf_slice(points, ":%d", CENTRES));
    wf_array gaps = wf_sub(wf_slice(points, ":, None"), centres);
    wf_array labels = wf_argmin(wf_sum(wf_square(gaps), WF_AXES(2)), WF_AXES(1));
    wf_array members = wf_equal(labels, wf_slice(wf_arange(0, CENTRES, 1, WF_INT64), ":, None"));
    wf_array sums = wf_matmul(wf_astype(members, WF_FLOAT32), points);
    (void)wf_set_slice(sums, wf_slice(points, "-1"), "0");
    wf_array ranks = wf_cumsum(wf_sort(labels, 0, WF_DESCENDING), 0);
    wf_array picked = wf_take(ranks, labels, 0);
    wf_array total = wf_add(wf_sum(wf_astype(sums, WF_INT64), WF_ALL), wf_sum(picked, WF_ALL));
    wf_status status = wf_item(total, answer);
    wf_scope_end(scope);
    return status;
}

// A script at the usual thresholds. At low ones, a pipeline and a scatter whose sort is kept.
static wf_status run_loops(wf_array points, int64_t *answer) {
    wf_scope scope = wf_scope_begin();
    wf_array x = wf_astype(wf_slice(points, ":, 0"), WF_INT32), places = wf_copy(x);
    wf_status status = wf_eval(x, places);
    for (int i = 1; i < 3; i++) {
        wf_scope step = wf_scope_begin();
        (void)wf_set_slice(x, wf_max(wf_slice(x, ":%d", 40 * i), WF_ALL), "%d", i);
        wf_scope_end(step);
    }
    for (int i = 0; i < 2; i++) {
        wf_scope step = wf_scope_begin();
        (void)wf_set_slice(
            x, wf_sub(wf_add(wf_slice(x, "2:"), wf_slice(x, ":-2")), wf_slice(x, "1:-1")), "1:-1");
        wf_scope_end(step);
    }
    wf_array sums = wf_zeros(WF_INT16, WF_SHAPE(POINTS));
    for (int i = 0; i < 2; i++) sums = wf_scatter_add(sums, places, wf_astype(x, WF_INT16), 0);
    wf_array total = wf_sum(wf_square(sums), WF_ALL);
    wf_status read = wf_item(total, answer);
    wf_scope_end(scope);
    return status != WF_OK ? status : read;
}

static wf_array make_points(float values[POINTS][2]) {
    uint64_t seed = 3;
    for (int i = 0; i < POINTS * 2; i++) values[i / 2][i % 2] = (float)random_below(&seed, 50);
    return wf_from_host(values, WF_FLOAT32, WF_SHAPE(POINTS, 2));
}

static void assert_unharmed(wf_array points, float values[POINTS][2], uint64_t bytes_in_use) {
    float found[POINTS][2];
    (void)wf_take_error();
    assert_ok(wf_read(points, found, sizeof found));
    assert_memory_equal(found, values, sizeof found);
    assert_int_equal(wf_stats(NULL, WF_STAT_BYTES_IN_USE), bytes_in_use);
}

static uint64_t cached_things(void) {
    return wf_stats(NULL, WF_STAT_COMPILES) + wf_stats(NULL, WF_STAT_PLANS);
}

static void fail_each_host_allocation(wf_status (*run)(wf_array, int64_t *), const char *options) {
    float values[POINTS][2];
    int64_t expected, answer;
    wf_scope scope = wf_scope_begin();
    assert_ok(run(make_points(values), &expected));
    use_new_device(options);
    wf_array points = make_points(values);
    uint64_t bytes_in_use = wf_stats(NULL, WF_STAT_BYTES_IN_USE);
    long failures = 0;
    // What a run caches no longer allocates, so the count then starts again.
    for (long count = 0, restarts = 0;; count++) {
        uint64_t cached = cached_things();
        mem_fail_after(count);
        wf_status status = run(points, &answer);
        bool has_failed = mem_fail_after(-1) < 0;
        if (status != WF_OK && (status != WF_ERROR_MEMORY || !has_failed))
            fail_msg("allocation %ld: %s", count, wf_last_error());
        if (status == WF_OK) assert_int_equal(answer, expected);
        failures += status != WF_OK;
        assert_unharmed(points, values, bytes_in_use);
        if (!has_failed) break;
        if (cached_things() != cached && restarts++ < 40) count = -1;
    }
    assert_true(failures > 100);
    wf_scope_end(scope);
    wf_device_use(NULL);
}

TEST(each_host_allocation_of_a_program_can_fail) {
    fail_each_host_allocation(run_program, NULL);
    fail_each_host_allocation(run_loops, NULL);
    fail_each_host_allocation(run_loops, "thresholds=1M,workgroup_size=64");
}

TEST(each_device_allocation_of_a_program_can_fail) {
    enum {
        CAP = 1 << 20
    };
    float values[POINTS][2];
    int64_t expected, answer = 0;
    wf_device *device = use_new_device("heap_size=1M,heap_cap=1M");
    wf_scope scope = wf_scope_begin();
    wf_array points = make_points(values);
    assert_ok(run_program(points, &expected));
    uint64_t room = CAP - wf_stats(NULL, WF_STAT_BYTES_IN_USE), left = 0;
    for (wf_status status = WF_ERROR_MEMORY; status != WF_OK; left += BUFFER_ALIGNMENT) {
        struct buffer *ballast = buffer_of(device, NULL, room - left);
        status = run_program(points, &answer);
        if (status != WF_OK) assert_refused(status, WF_ERROR_MEMORY, "bytes were needed");
        assert_unharmed(points, values, CAP - left);
        buffer_release(ballast);
    }
    assert_true(left > 4 * BUFFER_ALIGNMENT);
    assert_int_equal(answer, expected);
    wf_scope_end(scope);
    wf_device_use(NULL);
}

TEST(each_allocation_of_opening_a_device_can_fail) {
    wf_device *device = NULL;
    long count = 0;
    // The heap tries again after a failure, so opening may survive one.
    for (bool has_failed = true; has_failed; count++) {
        mem_fail_after(count);
        wf_status status = wf_device_open("heap_size=1M", &device);
        has_failed = mem_fail_after(-1) < 0;
        assert_true(status == WF_OK ? device != NULL : status == WF_ERROR_MEMORY && has_failed);
        wf_device_close(device);
    }
    assert_true(count > 3);
}

TEST(an_array_too_large_to_store_fails_each_time_and_harms_nothing) {
    wf_scope scope = wf_scope_begin();
    wf_array small = stored_ramp(100);
    wf_array huge = wf_add(wf_zeros(WF_INT32, WF_SHAPE((int64_t)1 << 40, 1)), small);
    for (int attempt = 0; attempt < 2; attempt++) {
        wf_status status = wf_eval(huge);
        assert_true(status == WF_ERROR_MEMORY || status == WF_ERROR_LIMIT);
        assert_int_equal(integer_of(wf_sum(small, WF_ALL)), 4950);
    }
    wf_scope_end(scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_host_allocation_of_a_program_can_fail),
        cmocka_unit_test(each_device_allocation_of_a_program_can_fail),
        cmocka_unit_test(each_allocation_of_opening_a_device_can_fail),
        cmocka_unit_test(an_array_too_large_to_store_fails_each_time_and_harms_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
