// Eight threads on shared arrays and devices. The `thread` preset runs this under ThreadSanitizer.
#include "arrays.h"

#include <pthread.h>

enum {
    THREADS = 8,
    ROUNDS = 40,
    COUNT = 3000,
};

struct worker {
    pthread_t thread;
    int64_t number;
    wf_array stored;
    wf_array pending;
    wf_array board; // which every thread assigns its own element of
    wf_device *other_device;
    char failure[ERROR_MESSAGE_BYTES + 100];
};

static void expect(struct worker *worker, const char *what, wf_array x, int64_t expected) {
    int64_t found = 0;
    if (wf_item(x, &found) != WF_OK)
        snprintf(worker->failure, sizeof worker->failure, "%s: %s", what, wf_last_error());
    else if (found != expected)
        snprintf(worker->failure, sizeof worker->failure, "%s: %lld, not %lld", what,
                 (long long)found, (long long)expected);
}

static void work_one_round(struct worker *worker, int64_t round) {
    const int64_t total = (int64_t)COUNT * (COUNT - 1) / 2;
    int64_t salt = worker->number * 100 + round;
    wf_array own = wf_from_host(&salt, WF_INT64, WF_SHAPE());
    expect(worker, "sum", wf_sum(wf_add(worker->stored, own), WF_ALL), total + salt * COUNT);
    expect(worker, "pending", wf_sum(worker->pending, WF_ALL), total * 3);
    expect(worker, "scan", wf_slice(wf_cumsum(worker->stored, 0), "-1"), total);
    expect(worker, "other device", wf_add(wf_to_device(own, worker->other_device), 1), salt + 1);
    (void)wf_set_slice(worker->board, round + 1, "%d", (int)worker->number);
    expect(worker, "board", wf_slice(worker->board, "%d", (int)worker->number), round + 1);

    char words[32];
    snprintf(words, sizeof words, "(%d,)", (int)salt + 2);
    wf_status status = wf_check(wf_add(worker->stored, wf_zeros(WF_INT32, WF_SHAPE(salt + 2))));
    if (status != WF_ERROR_SHAPE || !strstr(wf_last_error(), words))
        snprintf(worker->failure, sizeof worker->failure, "not its own error: %s", wf_last_error());
    if (wf_stats(NULL, WF_STAT_LAUNCHES) == 0 || (round % 16 == 0 && wf_device_trim(NULL) != WF_OK))
        snprintf(worker->failure, sizeof worker->failure, "the device's counters are wrong");
}

static void *work(void *argument) {
    struct worker *worker = argument;
    for (int64_t round = 0; round < ROUNDS && !worker->failure[0]; round++) {
        wf_scope scope = wf_scope_begin();
        work_one_round(worker, round);
        wf_scope_end(scope);
    }
    (void)wf_from_host(&worker->number, WF_INT64, WF_SHAPE()); // ends with the thread
    return NULL;
}

static void run_workers(struct worker *workers, void *(*job)(void *)) {
    for (int i = 0; i < THREADS; i++) {
        workers[i].number = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, job, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) assert_string_equal(workers[i].failure, "");
}

static void *make_first_use(void *argument) {
    struct worker *worker = argument;
    expect(worker, "first use", wf_sum(wf_arange(0, 100, 1, WF_INT32), WF_ALL), 4950);
    (void)!wf_device_current(&worker->other_device);
    return NULL;
}

TEST(threads_that_start_together_get_one_default_device) {
    static struct worker workers[THREADS];
    run_workers(workers, make_first_use);
    for (int i = 1; i < THREADS; i++)
        assert_ptr_equal(workers[i].other_device, workers[0].other_device);
}

TEST(threads_share_arrays_and_devices) {
    static struct worker workers[THREADS];
    wf_scope scope = wf_scope_begin();
    struct worker shared = {.stored = stored_ramp(COUNT),
                            .board = wf_zeros(WF_INT32, WF_SHAPE(THREADS)),
                            .other_device = open_device(NULL)};
    shared.pending = wf_mul(shared.stored, 3);
    for (int i = 0; i < THREADS; i++) workers[i] = shared;
    run_workers(workers, work);
    assert_int_equal(integer_of(wf_sum(shared.board, WF_ALL)), THREADS * ROUNDS);
    wf_scope_end(scope);
    assert_int_equal(wf_stats(NULL, WF_STAT_BYTES_IN_USE), 0);
    assert_int_equal(wf_stats(shared.other_device, WF_STAT_BYTES_IN_USE), 0);
    wf_device_close(shared.other_device);
}

TEST(large_transfers_are_copied_by_several_threads) {
    enum {
        WORDS = 5 << 20
    };
    wf_scope scope = wf_scope_begin();
    int32_t *found = malloc(sizeof(int32_t[WORDS]));
    assert_ok(wf_read(stored_ramp(WORDS), found, sizeof(int32_t[WORDS])));
    int32_t right = 0;
    for (int32_t i = 0; i < WORDS; i++) right += found[i] == i;
    assert_int_equal(right, WORDS);
    free(found);
    wf_scope_end(scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_start_together_get_one_default_device),
        cmocka_unit_test(threads_share_arrays_and_devices),
        cmocka_unit_test(large_transfers_are_copied_by_several_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
