// Other threads go on recording while one launches.
#include "ops/core/call.h"
#include "support/arrays.h"

#include <pthread.h>

static wf_array row, part_of_row;

static void *slice_the_row(void *unused) {
    part_of_row = wf_detach(wf_slice(row, ":3"));
    return unused;
}

// Would never return if the launching thread held the lock.
static wf_status run_beside_another_thread(const struct routine_call *call) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, slice_the_row, NULL), 0);
    pthread_join(thread, NULL);
    return buffer_zero(call->outputs[0].buffer);
}

static wf_array call_beside_another_thread(void) {
    static const struct routine routine = {.name = "beside", .run = run_beside_another_thread};
    struct op op = op_begin("beside");
    struct node *input = op_input(wf_int(0));
    return op_end(op, expr_call(&routine, &input, 1, WF_INT32, &(wf_shape){1, {1}}, NULL, 0));
}

// The plan stores the row and then overwrites its base, which the other thread has taken by then.
TEST(a_base_that_another_thread_takes_is_not_overwritten) {
    wf_scope scope = wf_scope_begin();
    wf_array grid = wf_add(wf_zeros(WF_FLOAT32, WF_SHAPE(100, 100)), 1);
    assert_ok(wf_eval(grid));
    row = wf_slice(grid, "0");
    assert_ok(wf_set_slice(grid, 2, "0"));
    assert_ok(wf_eval(call_beside_another_thread(), row, grid));
    assert_array(part_of_row, "[1. 1. 1.]");
    assert_array(wf_slice(grid, "0, :3"), "[2. 2. 2.]");
    wf_release(part_of_row);
    wf_scope_end(scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_base_that_another_thread_takes_is_not_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
