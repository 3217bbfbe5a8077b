// Waits that hold no lock and can be given up, reads that are collected later, and exits.
#include "arrays.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_SIDE = 1 << 11,
    LAST_SIDE = 1 << 22,
};

// The odd sums among all pairs of 0 .. side - 1, which are half of them.
static wf_array count_odd_pairs(int32_t side) {
    wf_array ramp = stored_ramp(side);
    wf_array sums = wf_add(wf_reshape(ramp, WF_SHAPE(side, 1)), ramp);
    return wf_sum(wf_sum(wf_bitwise_and(sums, 1), WF_AXES(1)), WF_ALL);
}

static bool always_stop(void *user) {
    (void)user;
    return true;
}

// Doubles the work until the callback finds it running, and gives the array that it interrupted.
static wf_array interrupted_array(wf_wait_callback callback, void *user, int64_t *expected) {
    for (int32_t side = FIRST_SIDE; side <= LAST_SIDE; side *= 2) {
        wf_array count = count_odd_pairs(side);
        int64_t value;
        wf_on_wait(callback, user);
        wf_status status = wf_item(count, &value);
        wf_on_wait(NULL, NULL);
        *expected = (int64_t)side * side / 2;
        if (status == WF_ERROR_INTERRUPTED) return count;
        assert_ok(status);
    }
    fail_msg("no wait was long enough to be interrupted");
    return wf_none();
}

TEST(an_interrupted_wait_loses_nothing) {
    wf_scope scope = wf_scope_begin();
    int64_t expected;
    wf_array count = interrupted_array(always_stop, NULL, &expected);
    assert_int_equal(integer_of(count), expected);
    wf_scope_end(scope);
}

struct visit {
    wf_device *other;
    wf_array sum;
    int64_t elsewhere;
};

static void *use_both_devices(void *argument) {
    struct visit *visit = argument;
    wf_scope scope = wf_scope_begin();
    wf_array sum = wf_sum(wf_from_host((int32_t[]){1, 2, 3}, WF_INT32, WF_SHAPE(3)), WF_ALL);
    if (wf_eval(sum) == WF_OK) visit->sum = wf_retain(sum);
    wf_device_use(visit->other);
    if (wf_item(wf_add(wf_from_host(&(int32_t){4}, WF_INT32, WF_SHAPE()), 1), &visit->elsewhere))
        visit->elsewhere = -1;
    wf_scope_end(scope);
    return NULL;
}

// It would never return if the waiting thread held a lock.
static bool join_a_visitor(void *visit) {
    pthread_t thread;
    wf_on_wait(NULL, NULL);
    return pthread_create(&thread, NULL, use_both_devices, visit) == 0 &&
           pthread_join(thread, NULL) == 0;
}

TEST(other_threads_work_while_one_waits) {
    wf_scope scope = wf_scope_begin();
    struct visit visit = {.other = open_device(NULL)};
    int64_t expected;
    wf_array count = interrupted_array(join_a_visitor, &visit, &expected);
    assert_int_equal(visit.elsewhere, 5);
    assert_int_equal(integer_of(visit.sum), 6);
    assert_int_equal(integer_of(count), expected);
    wf_release(visit.sum);
    wf_device_close(visit.other);
    wf_scope_end(scope);
}

// ---- Readings ----

TEST(a_reading_keeps_the_value_that_it_began_with) {
    // The last lies in more pieces than are fetched early.
    static const struct {
        const char *options;
        int32_t count;
    } cases[] = {{NULL, 0}, {NULL, 5}, {NULL, 5 << 20}, {"binding_bytes=16K", 18 << 12}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        use_new_device(cases[i].options);
        wf_scope scope = wf_scope_begin();
        int32_t count = cases[i].count;
        size_t bytes = (size_t)count * sizeof(int32_t);
        wf_array x = stored_ramp(count);
        wf_reading *reading;
        assert_ok(wf_reading_begin(x, &reading));
        if (i < 3) assert_ok(wf_set_slice(x, -1, "1:"));
        assert_ok(wf_eval(x));
        wf_scope_end(scope);
        wf_device_use(NULL);
        for (int time = 0; time < 2; time++) {
            int32_t *found = calloc(bytes + 1, 1), right = 0;
            assert_ok(wf_reading_collect(reading, found, bytes));
            assert_true(wf_reading_is_ready(reading));
            for (int32_t j = 0; j < count; j++) right += found[j] == j;
            assert_int_equal(right, count);
            free(found);
        }
        wf_reading_end(reading);
    }
}

TEST(a_reading_waits_for_no_later_work) {
    wf_scope scope = wf_scope_begin();
    wf_array ramp = stored_ramp(10);
    for (int32_t side = FIRST_SIDE;; side *= 2) {
        assert_true(side <= LAST_SIDE);
        wf_array later = count_odd_pairs(side);
        wf_reading *first, *second;
        int32_t value = 0;
        assert_ok(wf_reading_begin(wf_take(ramp, wf_slice(ramp, "7"), 0), &first));
        assert_ok(wf_reading_begin(later, &second));
        assert_ok(wf_reading_collect(first, &value, sizeof value));
        assert_int_equal(value, 7);
        bool is_running = !wf_reading_is_ready(second);
        wf_reading_end(first);
        wf_reading_end(second);
        if (is_running) break;
    }
    assert_ok(wf_sync());
    wf_scope_end(scope);
}

TEST(a_reading_reports_faults_and_bad_arguments) {
    wf_scope scope = wf_scope_begin();
    wf_array ramp = stored_ramp(10);
    wf_reading *reading;
    int32_t values[10];
    assert_ok(wf_reading_begin(wf_take(ramp, wf_add(ramp, 5), 0), &reading));
    assert_int_equal(wf_reading_collect(reading, values, 8), WF_ERROR_VALUE);
    assert_int_equal(wf_reading_collect(reading, (float *)values, sizeof values), WF_ERROR_DTYPE);
    for (int time = 0; time < 2; time++)
        assert_int_equal(wf_reading_collect(reading, values, sizeof values), WF_ERROR_INDEX);
    wf_reading_end(reading);
    assert_int_equal(wf_reading_begin(wf_add(ramp, stored_ramp(3)), &reading), WF_ERROR_SHAPE);
    assert_null(reading);
    assert_int_equal(wf_reading_collect(NULL, values, sizeof values), WF_ERROR_VALUE);
    wf_reading_end(NULL);
    wf_scope_end(scope);
}

TEST(assigning_every_element_clears_a_fault) {
    wf_scope scope = wf_scope_begin();
    wf_array ramp = stored_ramp(10), x = wf_take(ramp, wf_add(ramp, 5), 0);
    int64_t sum;
    assert_ok(wf_eval(x));
    assert_ok(wf_set_slice(x, 1, "1:"));
    assert_int_equal(wf_item(wf_sum(x, WF_ALL), &sum), WF_ERROR_INDEX);
    assert_ok(wf_set_slice(x, 1, ":"));
    assert_int_equal(integer_of(wf_sum(x, WF_ALL)), 10);
    wf_scope_end(scope);
}

// ---- Exits ----

extern char **environ;
static const char *program;

static int leave_work_in_flight(void) {
    wf_array x = wf_astype(wf_arange(0, 1 << 16, 1, WF_INT32), WF_FLOAT32);
    for (int step = 0; step < 12; step++) {
        x = step % 3 == 0 ? wf_sin(x) : step % 3 == 1 ? wf_tanh(x) : wf_exp(x);
        if (wf_eval(x) != WF_OK) return 1;
    }
    return 0;
}

TEST(an_exit_with_work_in_flight_is_clean) {
    for (int run = 0; run < (getenv("WEFT_TEST_LONG") ? 50 : 4); run++) {
        char *const arguments[] = {"test_waiting", "exit", NULL};
        pid_t child;
        int status;
        setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
        assert_int_equal(posix_spawn(&child, program, NULL, NULL, arguments, environ), 0);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

int main(int argc, char **argv) {
    program = argv[0];
    if (argc > 1) return leave_work_in_flight();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupted_wait_loses_nothing),
        cmocka_unit_test(other_threads_work_while_one_waits),
        cmocka_unit_test(a_reading_keeps_the_value_that_it_began_with),
        cmocka_unit_test(a_reading_waits_for_no_later_work),
        cmocka_unit_test(a_reading_reports_faults_and_bad_arguments),
        cmocka_unit_test(assigning_every_element_clears_a_fault),
        cmocka_unit_test(an_exit_with_work_in_flight_is_clean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
