// Ownership, and errors as values.
#include "base/memory.h"
#include "support/arrays.h"

#include <pthread.h>
#include <string.h>

static wf_array some_array(void) {
    return wf_zeros(WF_FLOAT32, WF_SHAPE(2));
}

static uint64_t bytes_in_use(void) {
    return wf_stats(NULL, WF_STAT_BYTES_IN_USE);
}

TEST(a_scope_ends_its_arrays_and_frees_their_memory) {
    uint64_t before = bytes_in_use();
    wf_scope scope = wf_scope_begin();
    wf_array x = counting(WF_SHAPE(1000));
    wf_scope_begin(); // left open
    wf_array y = wf_add(x, 1);
    assert_true(bytes_in_use() > before);
    wf_scope_end(scope);
    assert_int_equal(bytes_in_use(), before);
    for (int i = 0; i < 8; i++) some_array(); // these reuse the slots
    assert_error(x, WF_ERROR_HANDLE, "stale");
    assert_error(wf_exp(y), WF_ERROR_HANDLE, "exp: the handle is stale");
    assert_int_equal(wf_rank(x), -1);
    wf_scope_end(scope);
    assert_fails(wf_sync(), WF_ERROR_HANDLE, "scope_end");
}

TEST(keeping_moves_a_handle_out_by_one_scope) {
    wf_scope outer = wf_scope_begin(), inner = wf_scope_begin();
    wf_array once = wf_keep(some_array()), twice = wf_keep(wf_keep(some_array()));
    wf_array returned = wf_scope_return(inner, some_array());
    assert_ok(wf_check(once));
    assert_ok(wf_check(returned));
    wf_scope_end(outer);
    assert_error(once, WF_ERROR_HANDLE, "stale");
    assert_error(returned, WF_ERROR_HANDLE, "stale");
    assert_ok(wf_check(twice));
}

TEST(retained_handles_outlive_scopes_until_released) {
    wf_scope scope = wf_scope_begin();
    wf_array retained = wf_retain(wf_retain(some_array())), early = some_array();
    wf_array detached = wf_detach(some_array());
    wf_release(early);
    assert_error(early, WF_ERROR_HANDLE, "stale");
    wf_scope_end(scope);
    wf_release(retained);
    assert_ok(wf_check(retained));
    assert_ok(wf_check(detached));
    wf_release(retained);
    wf_release(detached);
    assert_error(retained, WF_ERROR_HANDLE, "stale");
    assert_error(detached, WF_ERROR_HANDLE, "stale");
    assert_ok(wf_sync());
    wf_release(retained);
    assert_fails(wf_sync(), WF_ERROR_HANDLE, "released before");
    assert_ok(wf_sync());
}

TEST(handles_that_never_were_are_errors) {
    wf_scope scope = wf_scope_begin();
    assert_error(wf_exp(wf_none()), WF_ERROR_HANDLE, "names no array");
    wf_array forged[] = {{WF_KIND_HANDLE, 1U << 30, 1},
                         {WF_KIND_HANDLE, 0, 0},
                         {WF_KIND_HANDLE, scope.slot, scope.generation},
                         {99, 1, 1}};
    for (size_t i = 0; i < COUNT_OF(forged); i++)
        assert_error(wf_sum(forged[i], WF_ALL), WF_ERROR_HANDLE, "sum: ");
    wf_scope_end(scope);
}

static void count_error(wf_status code, const char *message, void *count) {
    *(int *)count += code == WF_ERROR_SHAPE && strstr(message, "add: ") ? 1 : 100;
}

TEST(the_first_error_travels_and_is_announced_once) {
    int count = 0;
    wf_on_error(count_error, &count);
    wf_array bad = wf_add(wf_ones(WF_FLOAT32, WF_SHAPE(2, 3)), wf_ones(WF_FLOAT32, WF_SHAPE(4)));
    wf_array later = wf_sum(wf_slice(wf_mul(2, bad), "nonsense"), WF_AXES(7));
    double value;
    wf_status status = wf_item(later, &value);
    wf_on_error(NULL, NULL);
    assert_true(wf_failed(later));
    assert_int_equal(status, WF_ERROR_SHAPE);
    assert_string_equal(wf_last_error(), "add: shapes (2, 3) and (4,) do not broadcast together");
    assert_int_equal(count, 1);
    assert_error(wf_add(wf_error_array(WF_ERROR_IO, "mine %d", 1), bad), WF_ERROR_IO, "mine 1");
    assert_string_equal(wf_explain(later), wf_last_error());
}

static void *make_two_arrays(void *arrays) {
    ((wf_array *)arrays)[0] = wf_zeros(WF_INT32, WF_SHAPE(2));
    ((wf_array *)arrays)[1] = wf_retain(wf_ones(WF_INT32, WF_SHAPE(2)));
    wf_set_slice(((wf_array *)arrays)[0], 1, "5"); // and makes no host call
    return NULL;
}

TEST(a_thread_takes_its_root_scope_and_leaves_its_error) {
    wf_array arrays[2];
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, make_two_arrays, arrays), 0);
    pthread_join(thread, NULL);
    assert_error(arrays[0], WF_ERROR_HANDLE, "stale");
    assert_fails(wf_eval(arrays[1]), WF_ERROR_INDEX, "set_slice: index 5");
    assert_array(arrays[1], "[1 1]");
    wf_release(arrays[1]);
}

TEST(items_convert_to_any_c_number) {
    wf_array x = FLOATS(-2.75F);
    signed char small;
    long double wide = 0;
    bool truth;
    unsigned natural = 7;
    uint64_t large;
    assert_ok(wf_item(x, &small));
    assert_ok(wf_item(x, &wide));
    assert_ok(wf_item(x, &truth));
    assert_true(small == -2 && wide == -2.75L && truth);
    assert_fails(wf_item(x, &natural), WF_ERROR_OVERFLOW, "-2.75 does not fit uint32");
    assert_int_equal(natural, 7);
    assert_ok(wf_item(VECTOR_OF(uint64_t, WF_UINT64, UINT64_MAX), &large));
    assert_true(large == UINT64_MAX);
    assert_fails(wf_item(FLOATS(1, 2), &wide), WF_ERROR_SHAPE, "(2,)");
    assert_fails(wf_read(FLOATS(1, 2), (void *)&natural, sizeof natural), WF_ERROR_VALUE,
                 "needs 8 bytes");
}

TEST(arrays_move_between_devices_and_do_not_mix) {
    wf_device *other;
    assert_ok(wf_device_open(NULL, &other));
    wf_array here = INTS(1, 2), there = wf_to_device(here, other);
    wf_device_close(other);
    assert_ptr_equal(wf_device_of(there), other);
    assert_error(wf_add(here, there), WF_ERROR_DEVICE, "wf_to_device");
    assert_fails(wf_set_slice(here, there, ":"), WF_ERROR_DEVICE, "wf_to_device");
    assert_int_equal(wf_take_error(), WF_ERROR_DEVICE);
    wf_array doubled = wf_mul(there, 2), tripled = wf_mul(here, 3);
    assert_ok(wf_eval(doubled, tripled, there));
    assert_array(wf_to_device(doubled, NULL), "[2 4]");
}

static wf_array many_operations(wf_array x) {
    wf_array y = wf_concat(WF_LIST(wf_transpose(x), wf_roll(x, WF_SHAPE(1), WF_ALL)), 0);
    wf_set_slice(y, wf_sum(x, WF_AXES(0)), "1");
    wf_set_index(y, 9, WF_SUBSCRIPTS(wf_by(INTS(0, 3)), wf_at(1)));
    return y;
}

TEST(each_allocation_may_fail_without_harm) {
    wf_array x = counting(WF_SHAPE(2, 2));
    const char *expected = "[[0 9] [2 4] [3 0] [1 9]]";
    assert_array(many_operations(x), expected);
    for (long allowed = 0, left = -1; left < 0; allowed++) {
        mem_fail_after(allowed);
        wf_scope scope = wf_scope_begin();
        const char *text = one_line(many_operations(x));
        wf_scope_end(scope);
        left = mem_fail_after(-1);
        if (left >= 0 || !strstr(text, "out of host memory")) assert_string_equal(text, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED_TEST(a_scope_ends_its_arrays_and_frees_their_memory),
        SCOPED_TEST(keeping_moves_a_handle_out_by_one_scope),
        SCOPED_TEST(retained_handles_outlive_scopes_until_released),
        SCOPED_TEST(handles_that_never_were_are_errors),
        SCOPED_TEST(the_first_error_travels_and_is_announced_once),
        SCOPED_TEST(a_thread_takes_its_root_scope_and_leaves_its_error),
        SCOPED_TEST(items_convert_to_any_c_number),
        SCOPED_TEST(arrays_move_between_devices_and_do_not_mix),
        SCOPED_TEST(each_allocation_may_fail_without_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
