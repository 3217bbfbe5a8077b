#include "kernels/reference.h"
#include "kernels/scan.h"
#include "ops/algorithms/algorithms.h"

static uint64_t seed = 1;

static number combine(enum reduce_op op, number a, number b) {
    if (op == REDUCE_SUM) return a + b;
    if (op == REDUCE_PROD) return a * b;
    if (isnan(a) || isnan(b)) return NAN;
    return op == REDUCE_MIN ? fminl(a, b) : fmaxl(a, b);
}

static number *scan_on_host(enum reduce_op op, wf_array x, int axis, wf_dtype dtype) {
    wf_shape shape = wf_shape_of(x);
    struct axis_extents extents = axis_extents(&shape, axis);
    number *values = download(x);
    for (int64_t i = 0, count = wf_size(x); i < count; i++)
        if (i / extents.inner % extents.length > 0)
            values[i] = wrapped(dtype, combine(op, values[i - extents.inner], values[i]));
    return values;
}

static void check_exact(enum reduce_op op, wf_array x, int axis) {
    wf_array (*const functions[])(wf_array, int) = {wf_cumsum, wf_cumprod, wf_cumulative_min,
                                                    wf_cumulative_max};
    wf_array result = functions[op](x, axis);
    number *expected = scan_on_host(op, x, axis, wf_dtype_of(result));
    assert_numbers(result, expected, wf_size(x), false);
    free(expected);
}

static void check_sum(wf_dtype dtype, wf_shape shape, int axis) {
    check_exact(REDUCE_SUM, random_array(&seed, dtype, shape, SMALL_WHOLE), axis);
}

TEST(rows_of_every_length) {
    const int64_t lengths[] = {1,   2,   3,   14,  15,   16,   31,   479,  480,
                               481, 959, 960, 961, 1920, 3839, 3840, 3841, 12001};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_sum(WF_FLOAT32, WF_SHAPE(lengths[i]), 0);
        check_sum(WF_FLOAT32, WF_SHAPE(2 + 30000 / lengths[i], lengths[i]), 1);
    }
    check_sum(WF_FLOAT32, WF_SHAPE(runs_long() ? 600 : 30, 2000), 1);
    check_sum(WF_FLOAT32, WF_SHAPE(runs_long() ? 4500001 : 300001), 0);
}

TEST(columns_of_every_length) {
    const int64_t lengths[] = {2, 4, 5, 16, 17, 32, 33, 256, 257, 1025, 40001};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_sum(WF_FLOAT32, WF_SHAPE(2, lengths[i], 2 + 20000 / lengths[i]), 1);
}

TEST(dtypes_are_numpys) {
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        if (!runs_long() && dtype != WF_BOOL) continue;
        check_sum(dtype, WF_SHAPE(7, 101), 1);
        if (!runs_long()) continue;
        check_sum(dtype, WF_SHAPE(101, 7), 0);
        check_exact(REDUCE_MIN,
                    random_array(&seed, dtype, WF_SHAPE(3, 20001),
                                 dtype_is_float(dtype) ? SMALL_WHOLE : ANY_BITS),
                    1);
    }

    assert_int_equal(wf_dtype_of(wf_cumsum(INTS(1, 2), 0)), WF_INT64);
    assert_holds(wf_cumulative_sum(INTS(100, 100, 312), 0, WF_INT8, false), 100, -56, 0);
    assert_holds(wf_cumulative_sum(FLOATS(0, 0.5F, -0.5F), 0, WF_BOOL, false), 0, 1, 1);
}

TEST(half_floats_accumulate_in_float32) {
    wf_array sums = wf_cumsum(wf_ones(WF_FLOAT16, WF_SHAPE(8192)), 0);
    assert_holds(wf_slice(sums, "4095::4096"), 4096, 8192);
}

TEST(other_operators) {
    assert_holds(wf_cumprod(FLOATS(2, -3, 0.5F), -1), 2, -6, -3);
    assert_holds(wf_cumulative_max(FLOATS(1, 3, 2, NAN, 5), 0), 1, 3, 3, NAN, NAN);
    check_exact(REDUCE_MAX,
                random_array(&seed, WF_FLOAT32, WF_SHAPE(runs_long() ? 20001 : 900), BELL), 0);
    check_exact(REDUCE_MIN, random_array(&seed, WF_INT16, WF_SHAPE(30, 5), ANY_BITS), 0);
}

TEST(views_initial_values_and_empty_arrays) {
    check_exact(REDUCE_SUM,
                wf_transpose(random_array(&seed, WF_FLOAT32, WF_SHAPE(9, 70), SMALL_WHOLE)), 1);
    assert_holds(wf_cumulative_sum(FLOATS(1, 2, 3), 0, WF_NO_DTYPE, true), 0, 1, 3, 6);
    assert_holds(wf_cumulative_prod(wf_zeros(WF_FLOAT32, WF_SHAPE(2, 0)), 1, WF_NO_DTYPE, true), 1,
                 1);
    assert_numbers(wf_cumsum(wf_zeros(WF_FLOAT32, WF_SHAPE(0, 5)), 1), NULL, 0, false);
    assert_refused(wf_cumsum(FLOATS(1), 1), WF_ERROR_AXIS, "cumsum");
    assert_refused(wf_cumulative_sum(FLOATS(1), 0, (wf_dtype)99, false), WF_ERROR_DTYPE,
                   "cumulative_sum");
}

// A serial float32 sum of this many would be off by 1e-5 or more.
TEST(sums_are_pairwise_and_repeatable) {
    wf_shape shapes[] = {WF_SHAPE(1000000), WF_SHAPE(500000, 2)};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        wf_array x = random_array(&seed, WF_FLOAT32, shapes[s], NEAR_ONE);
        number *expected = scan_on_host(REDUCE_SUM, x, 0, WF_FLOAT32),
               *got = download(wf_cumsum(x, 0));
        for (int64_t i = 0; i < 1000000; i++)
            assert_true(fabsl(got[i] - expected[i]) <= 5e-7 * expected[i]);
        for (int run = 0; run < 2; run++) assert_numbers(wf_cumsum(x, 0), got, 1000000, true);
        free(expected);
        free(got);
    }
}

// Carrying the last value that is not 0 forward is associative, but not commutative.
TEST(an_imported_operator_keeps_its_order) {
    static const struct user_function latest = {
        "int latest(int a, int b) { return b != 0 ? b : a; }", "latest"};
    wf_array x = wf_mul(random_array(&seed, WF_INT32, WF_SHAPE(200001), MOSTLY_ZEROS),
                        random_array(&seed, WF_INT32, WF_SHAPE(200001), MOSTLY_ZEROS));
    x = wf_mul(x, random_array(&seed, WF_INT32, WF_SHAPE(200001), ANY_BITS));
    const int64_t lengths[] = {200001, 3, 163}; // each divides the first
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        number *expected = download(x);
        for (int64_t i = 0; i < 200001; i++)
            if (expected[i] == 0 && i % lengths[k] > 0) expected[i] = expected[i - 1];
        wf_array rows = wf_reshape(x, WF_SHAPE(-1, lengths[k]));
        struct op op = op_begin("scan");
        assert_numbers(op_end(op, expr_scan_with(&latest, op_input(rows), 1)), expected, 200001,
                       false);
        free(expected);
    }
}

static void check_a_few(void) {
    check_sum(WF_FLOAT32, WF_SHAPE(40001), 0);
    if (!runs_long()) return;
    check_sum(WF_INT32, WF_SHAPE(300, 37), 1);
    check_sum(WF_FLOAT32, WF_SHAPE(3000, 11), 0);
}

static void check_segments(void) {
    check_sum(WF_INT32, WF_SHAPE(2, 16385), 1);
    if (runs_long()) check_sum(WF_FLOAT32, WF_SHAPE(1000, 50), 1);
}

TEST(unusual_devices) {
    on_unusual_devices(check_a_few);
    on_device(SMALL_BINDINGS, check_segments);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED(rows_of_every_length),
        SCOPED(columns_of_every_length),
        SCOPED(dtypes_are_numpys),
        SCOPED(half_floats_accumulate_in_float32),
        SCOPED(other_operators),
        SCOPED(views_initial_values_and_empty_arrays),
        SCOPED(sums_are_pairwise_and_repeatable),
        SCOPED(an_imported_operator_keeps_its_order),
        SCOPED(unusual_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
