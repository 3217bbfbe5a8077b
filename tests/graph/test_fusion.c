// What the fuser promises: how many kernels a program takes, what it stores, and what it compiles.
#include "base/memory.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

static uint64_t seed = 1;

struct host_array {
    wf_array array;
    float *data;
};

static float *host_copies[16];
static size_t host_copy_count;
static wf_scope scope;

static float *host_floats(int64_t count) {
    assert_true(host_copy_count < COUNT_OF(host_copies));
    return host_copies[host_copy_count++] = calloc((size_t)count, sizeof(float));
}

static struct host_array uniform(int64_t rows, int64_t columns) {
    float *data = host_floats(rows * columns);
    for (int64_t i = 0; i < rows * columns; i++) data[i] = (float)(0.5 + random_unit(&seed));
    return (struct host_array){wf_from_host(data, WF_FLOAT32, WF_SHAPE(rows, columns)), data};
}

static const float *read_floats(wf_array x) {
    float *data = host_floats(wf_size(x));
    assert_ok(wf_read(x, data, (size_t)wf_size(x) * sizeof(float)));
    return data;
}

static double item(wf_array x) {
    double value;
    assert_ok(wf_item(x, &value));
    return value;
}

static void assert_near(double actual, double expected) {
    if (!(fabs(actual - expected) <= 1e-5 * fabs(expected) + 1e-6))
        fail_msg("%.9g is not %.9g", actual, expected);
}

static uint64_t stat(wf_stat which) {
    return wf_stats(NULL, which);
}

static uint64_t launches_for(wf_list arrays) {
    wf_stats_reset(NULL);
    assert_ok(wf_eval_all(arrays));
    return stat(WF_STAT_LAUNCHES);
}

static int begin(__attribute__((unused)) void **state) {
    scope = wf_scope_begin();
    wf_stats_reset(NULL);
    return 0;
}

static int end(__attribute__((unused)) void **state) {
    wf_scope_end(scope);
    while (host_copy_count > 0) free(host_copies[--host_copy_count]);
    return 0;
}

static void check_softmax(int64_t rows, int64_t length, int axis, bool is_one_kernel) {
    begin(NULL);
    struct host_array x = axis ? uniform(rows, length) : uniform(length, rows);
    wf_array e = wf_exp(wf_sub(x.array, wf_max(x.array, WF_KEEP(axis))));
    wf_array y = wf_div(e, wf_sum(e, WF_KEEP(axis)));
    uint64_t launches = launches_for(WF_LIST(y));
    if (is_one_kernel) assert_int_equal(launches, 1);
    const float *result = read_floats(y);
    int64_t row_step = axis ? length : 1, step = axis ? 1 : rows;
    for (int64_t row = 0; row < rows; row++) {
        double total = 0;
        for (int64_t i = 0; i < length; i++) total += exp(x.data[row * row_step + i * step]);
        for (int64_t i = 0, at = row * row_step; i < length; i++, at += step)
            assert_near(result[at] * total, exp(x.data[at]));
    }
    end(NULL);
}

TEST(softmax_is_one_kernel_along_either_axis) {
    const int64_t lengths[] = {3, 20, 100, 1001, 4096};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) check_softmax(50, lengths[i], 1, true);
    check_softmax(52, 3, 0, true);
    check_softmax(52, 300, 0, true);
    check_softmax(2, 1000000, 1, false);
}

TEST(layer_norm_is_one_kernel) {
    struct host_array x = uniform(30, 1000), gain = uniform(1, 1000);
    wf_array centred = wf_sub(x.array, wf_mean(x.array, WF_KEEP(1)));
    wf_array y = wf_mul(wf_div(centred, wf_std(x.array, WF_KEEP(1), 0)), gain.array);
    assert_int_equal(launches_for(WF_LIST(y)), 1);
    wf_array normal = wf_div(y, gain.array);
    assert_near(item(wf_mean(normal, WF_ALL)), 0);
    assert_near(item(wf_mean(wf_square(normal), WF_ALL)), 1);
}

TEST(pairwise_forces_are_one_kernel_with_no_temporary) {
    const int64_t count = 600;
    struct host_array p = uniform(count, 3);
    wf_array d = wf_sub(wf_slice(p.array, "None"), wf_slice(p.array, ":, None"));
    wf_array r = wf_add(wf_sum(wf_mul(d, d), WF_KEEP(2)), 0.01);
    wf_array force = wf_sum(wf_div(d, wf_mul(r, wf_sqrt(r))), WF_AXES(1));
    assert_int_equal(launches_for(WF_LIST(force)), 1);
    assert_true(stat(WF_STAT_PEAK_BYTES) <= count * count);
    double expected = 0;
    for (int64_t j = 0; j < count; j++) {
        double squared = 0.01;
        for (int c = 0; c < 3; c++) squared += pow(p.data[3 * j + c] - p.data[c], 2);
        expected += (p.data[3 * j + 1] - p.data[1]) / pow(squared, 1.5);
    }
    assert_near(read_floats(force)[1], expected);
}

TEST(nearest_centre_is_one_kernel_with_no_temporary) {
    const int64_t count = 3000;
    struct host_array centres = uniform(64, 16);
    wf_array labels = wf_remainder(wf_arange(0, count, 1, WF_INT64), 64);
    wf_array x = wf_take(centres.array, labels, 0);
    assert_ok(wf_eval(x));
    wf_array d = wf_sub(wf_slice(x, ":, None"), centres.array);
    wf_array nearest = wf_argmin(wf_sum(wf_mul(d, d), WF_AXES(2)), WF_AXES(1));
    assert_int_equal(launches_for(WF_LIST(nearest)), 1);
    assert_true(stat(WF_STAT_PEAK_BYTES) <= count * 64 * 2);
    assert_true(item(wf_all(wf_equal(nearest, labels), WF_ALL)));
}

TEST(a_small_step_with_reductions_is_one_launch) {
    wf_array x = uniform(1, 4001).array, p = uniform(1, 4001).array;
    wf_array unit = wf_div(p, wf_sqrt(wf_sum(wf_square(p), WF_ALL)));
    wf_array along = wf_sum(wf_mul(x, unit), WF_ALL), rest = wf_sub(x, wf_mul(along, unit));
    wf_array left = wf_sum(wf_square(rest), WF_ALL);
    assert_int_equal(launches_for(WF_LIST(left, rest, along, unit)), 1);
    assert_near(item(left) + pow(item(along), 2), item(wf_sum(wf_square(x), WF_ALL)));
}

TEST(sibling_outputs_and_reductions_share_a_kernel) {
    struct host_array x = uniform(2000, 300);
    wf_array twice = wf_mul(x.array, 2), sum = wf_sum(twice, WF_AXES(1));
    wf_array least = wf_min(x.array, WF_AXES(1));
    assert_int_equal(launches_for(WF_LIST(twice, sum, least)), 1);
    double expected_sum = 0, expected_least = INFINITY;
    for (int i = 300; i < 600; i++) {
        expected_sum += 2 * x.data[i];
        expected_least = fmin(expected_least, x.data[i]);
    }
    assert_near(read_floats(sum)[1], expected_sum);
    assert_near(read_floats(least)[1], expected_least);
}

TEST(a_live_handle_is_not_stored_but_a_costly_value_is_once_it_recurs) {
    wf_array x = uniform(300, 1000).array, costly = wf_pow(wf_sin(x), x);
    uint64_t before = stat(WF_STAT_BYTES_IN_USE);
    double total = item(wf_sum(costly, WF_ALL));
    assert_true(stat(WF_STAT_BYTES_IN_USE) <= before + 4096);
    assert_near(item(wf_mean(costly, WF_ALL)) * 300000, total);
    assert_int_equal(launches_for(WF_LIST(costly)), 0);
}

TEST(forty_arrays_add_up_within_any_limit_on_bindings) {
    const float ones[5] = {1, 1, 1, 1, 1};
    wf_device *device;
    assert_ok(wf_device_open("limits=default", &device));
    wf_device_use(device);
    wf_array left = wf_from_host(ones, WF_FLOAT32, WF_SHAPE(5)), right = left;
    for (int i = 1; i < 40; i++) {
        left = wf_add(left, wf_from_host(ones, WF_FLOAT32, WF_SHAPE(5)));
        right = wf_add(wf_from_host(ones, WF_FLOAT32, WF_SHAPE(5)), right);
    }
    wf_device_use(NULL);
    wf_device_close(device);
    assert_true(read_floats(left)[4] == 40 && read_floats(right)[4] == 40);
}

TEST(a_thousand_lengths_and_scalars_share_a_few_kernels) {
    struct host_array x = uniform(1, 40000);
    for (int with_sum = 0; with_sum < 2; with_sum++) {
        wf_stats_reset(NULL);
        for (int i = 0; i < 1000; i++) {
            wf_scope inner = wf_scope_begin();
            wf_array part = wf_from_host(x.data, WF_FLOAT32, WF_SHAPE(33 + i * 37));
            wf_array y = wf_add(wf_mul(part, i + 0.5), part);
            assert_ok(wf_eval(with_sum ? wf_sum(y, WF_ALL) : y));
            wf_scope_end(inner);
        }
        assert_true(stat(WF_STAT_COMPILES) <= 8);
    }
}

TEST(a_repeated_graph_replays_its_plan_with_new_scalars) {
    struct host_array x = uniform(1, 2);
    for (int i = 0; i < 10; i++) {
        wf_array total = wf_sum(wf_mul(x.array, i), WF_ALL);
        assert_near(item(total), i * ((double)x.data[0] + x.data[1]));
    }
    assert_int_equal(stat(WF_STAT_PLANS), 1);
}

TEST(a_loop_over_rows_needs_a_plan_only_for_each_alignment) {
    const int rows = 40, columns = 7;
    struct host_array x = uniform(rows, columns), steps = uniform(rows, columns);
    for (int row = 1; row < rows; row++) {
        wf_scope inner = wf_scope_begin();
        wf_array next = wf_add(wf_slice(x.array, "%d", row - 1), wf_slice(steps.array, "%d", row));
        wf_set_slice(x.array, next, "%d", row);
        wf_scope_end(inner);
        assert_ok(wf_eval(x.array));
        for (int i = row * columns; i < (row + 1) * columns; i++)
            x.data[i] = x.data[i - columns] + steps.data[i];
    }
    assert_true(stat(WF_STAT_PLANS) <= 4);
    assert_memory_equal(read_floats(x.array), x.data, sizeof(float) * rows * columns);
}

TEST(stacking_a_few_columns_is_one_kernel) {
    struct host_array x = uniform(1000, 2), y = uniform(1000, 1);
    wf_array joined = wf_concat(WF_LIST(x.array, wf_negative(y.array)), 1);
    assert_int_equal(launches_for(WF_LIST(joined)), 1);
    assert_memory_equal(read_floats(joined) + 2997,
                        ((float[]){x.data[1998], x.data[1999], -y.data[999]}), 12);
}

TEST(slice_assignment_is_in_place) {
    struct host_array x = uniform(1000, 300);
    wf_stats_reset(NULL);
    uint64_t before = stat(WF_STAT_BYTES_IN_USE);
    for (int row = 1; row < 4; row++) {
        wf_scope inner = wf_scope_begin();
        wf_array saved = wf_slice(x.array, "%d", row);
        wf_set_slice(x.array, wf_slice(x.array, "%d", row - 1), "%d", row);
        wf_set_slice(x.array, saved, "%d", row - 1);
        wf_scope_end(inner);
        assert_ok(wf_eval(x.array));
    }
    assert_true(stat(WF_STAT_PEAK_BYTES) <= before + 8192);
    const float *result = read_floats(x.array);
    assert_memory_equal(result, x.data + 300, 900 * sizeof(float));
    assert_memory_equal(result + 900, x.data, 300 * sizeof(float));
}

TEST(a_large_overlapping_assignment_keeps_what_lies_around_it) {
    const int64_t rows = 1030, columns = 1021;
    struct host_array u = uniform(rows, columns);
    wf_set_slice(u.array, wf_slice(u.array, ":-3, 3:"), "2:-1, 1:-2");
    const float *result = read_floats(u.array);
    for (int64_t i = 0; i < rows * columns; i++) {
        int64_t row = i / columns, column = i % columns;
        bool is_inside = row >= 2 && row < rows - 1 && column >= 1 && column < columns - 2;
        if (result[i] != u.data[is_inside ? i - 2 * columns + 2 : i])
            fail_msg("element %d", (int)i);
    }
}

TEST(a_dying_input_gives_its_memory_to_the_output) {
    wf_array x = wf_arange(0, 5000001, 1, WF_FLOAT32);
    assert_ok(wf_eval(x));
    wf_stats_reset(NULL);
    uint64_t before = stat(WF_STAT_BYTES_IN_USE);
    wf_set(x, wf_add(x, 1));
    assert_near(item(wf_max(x, WF_ALL)), 5000001);
    assert_true(stat(WF_STAT_PEAK_BYTES) <= before + 65536);
    assert_near(item(wf_min(x, WF_ALL)), 1);
}

// A rotation by three shears, whose state is two arrays that feed each other.
TEST(a_loop_that_never_evaluates_stays_small_and_compiles_little) {
    const int steps = 100000;
    const float shear = 0.001F, counter_shear = 0.002F;
    float expected_x = 1, expected_y = 0;
    wf_array x = wf_ones(WF_FLOAT32, WF_SHAPE(64)), y = wf_zeros(WF_FLOAT32, WF_SHAPE(64));
    for (int step = 0; step < steps; step++) {
        wf_scope inner = wf_scope_begin();
        wf_set(x, wf_sub(x, wf_mul(y, shear)));
        wf_set(y, wf_add(y, wf_mul(x, counter_shear)));
        wf_set(x, wf_sub(x, wf_mul(y, shear)));
        wf_scope_end(inner);
        expected_x -= expected_y * shear;
        expected_y += expected_x * counter_shear;
        expected_x -= expected_y * shear;
    }
    assert_ok(wf_eval(x, y));
    assert_true(stat(WF_STAT_COMPILES) <= 10);
    assert_true(stat(WF_STAT_PEAK_BYTES) <= 16384);
    assert_near(read_floats(x)[63], expected_x);
    assert_near(read_floats(y)[0], expected_y);
}

TEST(long_float_sums_keep_their_accuracy_along_any_axis) {
    wf_array tenths = wf_full(0.1, WF_FLOAT32, WF_SHAPE(500000, 12));
    tenths = wf_add(tenths, wf_zeros_like(tenths));
    assert_ok(wf_eval(tenths));
    assert_true(fabs(item(wf_sum(tenths, WF_ALL)) / (6000000 * (double)0.1F) - 1) < 3e-7);
    assert_true(fabs(read_floats(wf_sum(tenths, WF_AXES(0)))[5] / (500000 * (double)0.1F) - 1) <
                3e-7);
    wf_set_slice(tenths, INFINITY, "7, 5");
    assert_true(item(wf_sum(tenths, WF_ALL)) == INFINITY);
}

TEST(a_bad_index_spoils_what_follows_from_it_and_nothing_else) {
    struct host_array table = uniform(1, 10);
    wf_array bad = wf_take(table.array, wf_arange(5, 11, 1, WF_INT64), 1);
    wf_array good = wf_take(table.array, wf_arange(5, 9, 1, WF_INT64), 1);
    assert_ok(wf_eval(bad));
    assert_ok(wf_eval(good));
    double value;
    for (int attempt = 0; attempt < 2; attempt++)
        assert_int_equal(wf_item(wf_sum(bad, WF_ALL), &value), WF_ERROR_INDEX);
    assert_true(read_floats(good)[0] == table.data[5]);
}

TEST(explain_gives_the_reason_for_a_cut_and_runs_nothing) {
    wf_array x = uniform(100, 200).array;
    wf_stats_reset(NULL);
    const char *text = wf_explain(wf_sum(wf_max(x, WF_AXES(1)), WF_ALL));
    assert_non_null(strstr(text, "stores max, float32 (100,): it is a long reduction inside"));
    assert_non_null(strstr(text, "// 2. 1 launch"));
    assert_int_equal(stat(WF_STAT_LAUNCHES) + stat(WF_STAT_COMPILES), 0);
}

#define SCOPED(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax_is_one_kernel_along_either_axis),
        SCOPED(layer_norm_is_one_kernel),
        SCOPED(pairwise_forces_are_one_kernel_with_no_temporary),
        SCOPED(nearest_centre_is_one_kernel_with_no_temporary),
        SCOPED(a_small_step_with_reductions_is_one_launch),
        SCOPED(sibling_outputs_and_reductions_share_a_kernel),
        SCOPED(a_live_handle_is_not_stored_but_a_costly_value_is_once_it_recurs),
        SCOPED(forty_arrays_add_up_within_any_limit_on_bindings),
        SCOPED(a_thousand_lengths_and_scalars_share_a_few_kernels),
        SCOPED(a_repeated_graph_replays_its_plan_with_new_scalars),
        SCOPED(a_loop_over_rows_needs_a_plan_only_for_each_alignment),
        SCOPED(stacking_a_few_columns_is_one_kernel),
        SCOPED(slice_assignment_is_in_place),
        SCOPED(a_large_overlapping_assignment_keeps_what_lies_around_it),
        SCOPED(a_dying_input_gives_its_memory_to_the_output),
        SCOPED(a_loop_that_never_evaluates_stays_small_and_compiles_little),
        SCOPED(long_float_sums_keep_their_accuracy_along_any_axis),
        SCOPED(a_bad_index_spoils_what_follows_from_it_and_nothing_else),
        SCOPED(explain_gives_the_reason_for_a_cut_and_runs_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
