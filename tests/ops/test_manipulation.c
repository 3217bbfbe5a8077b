// The edges of creation and manipulation; the table in docs/numpy.md covers their ordinary use.
#include "ops/core/expr.h"
#include "support/arrays.h"

#include <math.h>

TEST(impossible_shapes_and_axes_are_refused) {
    wf_array x = counting(WF_SHAPE(2, 3, 4));
    int64_t huge = 1L << 62;
    assert_error(wf_permute_dims(x, WF_AXES(0, 1, 0)), WF_ERROR_AXIS, "repeated");
    assert_error(wf_permute_dims(x, WF_AXES(0, 1)), WF_ERROR_AXIS, "3 axes");
    assert_error(wf_reshape(x, WF_SHAPE(5, -1)), WF_ERROR_SHAPE, "(2, 3, 4) cannot become (5, -1)");
    assert_error(wf_reshape(x, WF_SHAPE(-1, -1)), WF_ERROR_SHAPE, "cannot become");
    assert_error(wf_squeeze(x, WF_AXES(0)), WF_ERROR_SHAPE, "size 1");
    assert_error(wf_zeros(WF_BOOL, WF_SHAPE(huge, 2)), WF_ERROR_SHAPE, "2^63");
    assert_error(wf_zeros(WF_BOOL, WF_SHAPE(-1)), WF_ERROR_SHAPE, "negative");
    assert_error(wf_zeros(WF_BOOL, WF_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1)),
                 WF_ERROR_SHAPE, "rank 17");
    assert_error(wf_concat(WF_LIST(x, wf_slice(x, "0")), 0), WF_ERROR_SHAPE, "differ");
    assert_error(wf_stack(wf_list_of(NULL, 0), 0), WF_ERROR_VALUE, "no arrays");
    assert_error(wf_repeat(x, huge, 0), WF_ERROR_SHAPE, "2^63");
    assert_error(wf_repeat(x, INTS(1, -1), 0), WF_ERROR_VALUE, "negative");
    assert_error(wf_pad(x, WF_SHAPE(huge), WF_SHAPE(huge), WF_PAD_EDGE, 0), WF_ERROR_SHAPE, "2^63");
    assert_error(wf_from_host(NULL, WF_INT8, WF_SHAPE(1)), WF_ERROR_VALUE, "NULL");
    assert_error(wf_arange(0, INFINITY, 1, WF_FLOAT32), WF_ERROR_VALUE, "no end");
}

TEST(the_largest_rank_works) {
    wf_array x = counting(WF_SHAPE(2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2));
    assert_array(wf_flatten(wf_tile(wf_transpose(x), WF_SHAPE(2))), "[0 2 0 2 1 3 1 3]");
    wf_array tiled = wf_tile(INTS(1, 2), WF_SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 3));
    assert_array(wf_slice(tiled, "1, 1, 1, 1, 1, 1, 1, 1"), "[1 2 1 2 1 2]");
    assert_error(wf_expand_dims(x, 0), WF_ERROR_SHAPE, "rank 17");
    assert_error(wf_slice(x, "None"), WF_ERROR_INDEX, "16 axes");
}

TEST(empty_arrays_pass_through) {
    wf_array empty = wf_zeros(WF_INT32, WF_SHAPE(0, 2));
    assert_shape(wf_roll(empty, WF_SHAPE(1), WF_AXES(0, 1)), "(0, 2)");
    assert_shape(wf_tile(empty, WF_SHAPE(2, 3, 4)), "(2, 0, 8)");
    assert_shape(wf_repeat(empty, INTS(2, 3), 1), "(0, 5)");
    assert_shape(wf_take(empty, INTS(1), 1), "(0, 1)");
    assert_shape(wf_diff(INTS(1, 2), 5, 0), "(0,)");
    assert_array(wf_concat(WF_LIST(empty, counting(WF_SHAPE(1, 2)), empty), 0), "[[0 1]]");
    assert_array(wf_pad(empty, WF_SHAPE(1, 0), WF_SHAPE(0), WF_PAD_CONSTANT, 7), "[[7 7]]");
    assert_error(wf_pad(empty, WF_SHAPE(1), WF_SHAPE(1), WF_PAD_WRAP, 0), WF_ERROR_SHAPE, "axis 0");
}

TEST(padding_may_be_wider_than_the_array) {
    wf_array x = INTS(1, 2, 3);
    assert_array(wf_pad(x, WF_SHAPE(5), WF_SHAPE(1), WF_PAD_REFLECT, 0), "[2 1 2 3 2 1 2 3 2]");
    assert_array(wf_pad(x, WF_SHAPE(7), WF_SHAPE(0), WF_PAD_SYMMETRIC, 0), "[1 1 2 3 3 2 1 1 2 3]");
    assert_array(wf_pad(x, WF_SHAPE(0), WF_SHAPE(4), WF_PAD_WRAP, 0), "[1 2 3 1 2 3 1]");
}

TEST(padding_takes_a_constant_for_each_end) {
    wf_array row = wf_zeros(WF_INT32, WF_SHAPE(1, 2));
    assert_array(wf_pad(row, WF_SHAPE(1, 0), WF_SHAPE(1, 0), WF_PAD_CONSTANT, INTS(7, 8)),
                 "[[7 7] [0 0] [8 8]]");
    wf_array pairs = wf_reshape(INTS(1, 2, 3, 4), WF_SHAPE(2, 2));
    assert_array(wf_pad(row, WF_SHAPE(1), WF_SHAPE(1), WF_PAD_CONSTANT, pairs),
                 "[[3 1 1 4] [3 0 0 4] [3 2 2 4]]");
}

TEST(windows_may_have_a_step_and_a_dilation) {
    wf_array x = counting(WF_SHAPE(8));
    struct op op = op_begin("windows");
    wf_array windows = op_end(op, expr_windows(op_input(x), 0, 3, 2, 2));
    assert_array(windows, "[[0 2 4] [2 4 6]]");
    assert_array(wf_sliding_window_view(x, WF_SHAPE(7), WF_ALL),
                 "[[0 1 2 3 4 5 6] [1 2 3 4 5 6 7]]");
    assert_error(wf_sliding_window_view(x, WF_SHAPE(9), WF_ALL), WF_ERROR_SHAPE, "does not fit");
}

TEST(ranges_are_exact_at_the_ends_of_the_integers) {
    assert_array(wf_arange(UINT64_MAX, UINT64_MAX - 3, -2, WF_UINT64),
                 "[18446744073709551615 18446744073709551613]");
    assert_array(wf_arange(INT64_MIN, INT64_MAX, INT64_MAX, WF_NO_DTYPE),
                 "[-9223372036854775808 -1 9223372036854775806]");
    assert_shape(wf_arange(3, 3, 1, WF_INT8), "(0,)");
    assert_shape(wf_arange(0, 5, -1, WF_INT8), "(0,)");
}

TEST(several_results_come_or_fail_together) {
    wf_array results[2];
    wf_meshgrid(WF_LIST(INTS(1, 2, 3), INTS(4, 5)), true, results);
    assert_array(results[1], "[[4 4 4] [5 5 5]]");
    wf_unstack(counting(WF_SHAPE(3, 2)), -1, results, 2);
    assert_array(results[1], "[1 3 5]");
    wf_broadcast_arrays(WF_LIST(INTS(1, 2, 3), counting(WF_SHAPE(2, 1))), results);
    assert_shape(results[0], "(2, 3)");
    wf_broadcast_arrays(WF_LIST(INTS(1, 2, 3), INTS(4, 5)), results);
    assert_error(results[0], WF_ERROR_SHAPE, "(3,) and (2,)");
    assert_error(results[1], WF_ERROR_SHAPE, "(3,) and (2,)");
}

TEST(printing_downloads_only_the_edges) {
    wf_array x = wf_reshape(wf_arange(0, 1L << 40, 1, WF_INT64), WF_SHAPE(-1, 2));
    uint64_t before = wf_stats(NULL, WF_STAT_BYTES_DOWNLOADED);
    assert_array(x, "[[0 1] [2 3] [4 5] ... [1099511627770 1099511627771] "
                    "[1099511627772 1099511627773] [1099511627774 1099511627775]]");
    assert_int_equal(wf_stats(NULL, WF_STAT_BYTES_DOWNLOADED) - before, 12 * sizeof(int64_t));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED_TEST(impossible_shapes_and_axes_are_refused),
        SCOPED_TEST(the_largest_rank_works),
        SCOPED_TEST(empty_arrays_pass_through),
        SCOPED_TEST(padding_may_be_wider_than_the_array),
        SCOPED_TEST(padding_takes_a_constant_for_each_end),
        SCOPED_TEST(windows_may_have_a_step_and_a_dilation),
        SCOPED_TEST(ranges_are_exact_at_the_ends_of_the_integers),
        SCOPED_TEST(several_results_come_or_fail_together),
        SCOPED_TEST(printing_downloads_only_the_edges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
