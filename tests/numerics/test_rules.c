// The rules of docs/numerics.md, each on the smallest input that a careless library gets wrong.
#include "numbers.h"

#include <unistd.h>

#define NUMBERS(...) (const number[]){__VA_ARGS__}, COUNT_OF(((const number[]){__VA_ARGS__}))
#define FLOATS(...) vector(WF_FLOAT32, NUMBERS(__VA_ARGS__))
#define INTS(...) vector(WF_INT32, NUMBERS(__VA_ARGS__))
#define assert_values(x, ...)                             \
    do {                                                  \
        if (!has_values(x, NUMBERS(__VA_ARGS__))) fail(); \
    } while (0)

static wf_array vector(wf_dtype dtype, const number *values, size_t count) {
    number *rounded = numbers_new(count);
    for (size_t i = 0; i < count; i++)
        rounded[i] = dtype_is_float(dtype) ? round_to_float(values[i], dtype) : values[i];
    wf_array x = numbers_upload(rounded, dtype, WF_SHAPE(count));
    free(rounded);
    return x;
}

static bool has_values(wf_array x, const number *wanted, size_t count) {
    number *got = numbers_download(x);
    bool same = wf_size(x) == (int64_t)count;
    for (size_t i = 0; same && i < count; i++) {
        same = numbers_identical(got[i], wanted[i]);
        if (!same) print_error("element %zu is %.12Lg, not %.12Lg\n", i, got[i], wanted[i]);
    }
    free(got);
    return same;
}

static double item(wf_array x) {
    double value = NAN;
    assert_ok(wf_item(x, &value));
    return value;
}

static wf_array stored(wf_array x) {
    wf_array dense = wf_add(x, 0);
    assert_ok(wf_eval(dense));
    return dense;
}

TEST(a_driver_does_not_rewrite_arithmetic) {
    wf_array nan = FLOATS(NAN);
    assert_values(wf_not_equal(nan, nan), 1);
    assert_values(wf_mul(nan, 0.0), NAN);
    assert_values(wf_sub(nan, nan), NAN);
    assert_values(wf_logical_not(wf_less(nan, 3)), 1);
    wf_array a = FLOATS(1e4, 0.1, 3.3);
    wf_array square = wf_mul(a, a);
    assert_values(wf_slice(wf_sub(wf_add(square, 3), square), "0"), 0);
    assert_values(wf_sqrt(wf_sub(square, wf_square(FLOATS(1e4, 0.1, 3.3)))), 0, 0, 0);
    assert_values(wf_negative(FLOATS(0, -0.0)), -0.0, 0);
    assert_values(wf_square(wf_sqrt(FLOATS(-1, 4))), NAN, 4);
    assert_values(wf_abs(wf_sqrt(FLOATS(-0.0))), 0);
    assert_values(wf_abs(wf_rsqrt(FLOATS(-0.0))), INFINITY);
    if (wf_device_limit(NULL, WF_LIMIT_FLOAT64))
        assert_values(wf_square(wf_sqrt(vector(WF_FLOAT64, NUMBERS(-1, 4)))), NAN, 4);
}

TEST(division_and_roots_are_exact_where_they_can_be) {
    assert_values(wf_div(FLOATS(21, 49, 1, -0.0, 0), FLOATS(7, 49, 0, 5, 0)), 3, 1, INFINITY, -0.0,
                  NAN);
    assert_values(wf_div(FLOATS(21, 35, 7), 7), 3, 5, 1);
    assert_values(wf_sqrt(FLOATS(49, 4095 * 4095, -0.0, -1)), 7, 4095, -0.0, NAN);
}

TEST(functions_hold_up_far_from_one) {
    const struct {
        wf_array result;
        double wanted;
    } cases[] = {
        {wf_sin(FLOATS(1e4)), sin(1e4)},
        {wf_log(wf_add(FLOATS(1e-6), 1)), log((double)(1 + 1e-6F))},
        {wf_sinh(FLOATS(1e-6)), 1e-6},
        {wf_tanh(FLOATS(1e-6)), 1e-6},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(fabs(item(cases[i].result) / cases[i].wanted - 1) < 3e-7);
    assert_values(wf_tanh(FLOATS(1000)), 1);
    assert_values(wf_gelu(FLOATS(-13.24, 20.6)), -0.0, 20.6F);
}

TEST(powers_take_negative_bases_and_hit_whole_results) {
    assert_values(wf_pow(FLOATS(-1, 2, -3), 2), 1, 4, 9);
    assert_values(wf_pow(FLOATS(-2), -1), -0.5);
    assert_values(wf_pow(FLOATS(-2), 3), -8);
    assert_values(wf_pow(FLOATS(-2, -2, 3, 10, 81, 7), FLOATS(3, -1, 15, 7, 0.25, 1)), -8, -0.5,
                  14348907, 1e7, 3, 7);
    assert_values(wf_log10(FLOATS(10, 100, 1000, 1e9)), 1, 2, 3, 9);
    assert_values(wf_log2(FLOATS(0.125, 8, 0x1p29)), -3, 3, 29);
}

TEST(nan_passes_through_wins_and_sorts_last) {
    wf_array x = FLOATS(3, NAN, 1, 5);
    assert_values(wf_argmax(x, WF_ALL), 1);
    assert_values(wf_argmin(x, WF_ALL), 1);
    assert_values(wf_max(x, WF_ALL), NAN);
    assert_values(wf_min(x, WF_ALL), NAN);
    assert_values(wf_maximum(x, 3), 3, NAN, 3, 5);
    assert_values(wf_minimum(3, x), 3, NAN, 1, 3);
    assert_values(wf_clip(FLOATS(NAN, -1, 2), 0, 1), NAN, 0, 1);
    assert_values(wf_relu(FLOATS(NAN, -1, 2)), NAN, 0, 2);
    assert_values(wf_sort(FLOATS(1, NAN, 2, 0), 0, WF_ASCENDING), 0, 1, 2, NAN);
}

TEST(piecewise_activations_take_numbers_or_arrays) {
    wf_array x = FLOATS(-4, 0, 2, NAN);
    assert_values(wf_step(x), 0, 0, 1, 0);
    assert_values(wf_leaky_relu(x, 0.25), -1, 0, 2, NAN);
    assert_values(wf_leaky_relu(x, FLOATS(2, 3, 4, 5)), -8, 0, 2, NAN);
    assert_values(wf_add_scalar(wf_scale(x, FLOATS(3)), 1), -11, 1, 7, NAN);
}

TEST(ties_go_to_the_first_index) {
    wf_array x = FLOATS(1, 5, 5, 1);
    assert_values(wf_argmax(x, WF_ALL), 1);
    assert_values(wf_argmin(x, WF_ALL), 0);
    assert_values(wf_argsort(x, 0, WF_ASCENDING), 0, 3, 1, 2);
    assert_ok(wf_set_index(x, FLOATS(7, 8, 9), WF_SUBSCRIPTS(wf_by(INTS(2, 2, 2)))));
    assert_values(x, 1, 5, 9, 1);
}

TEST(integer_division_follows_the_divisor) {
    assert_values(wf_floor_divide(INTS(1, -7, 5), INTS(-2, 2, 0)), -1, -4, 0);
    assert_values(wf_remainder(INTS(-1), 768), 767);
    assert_values(wf_add(INTS(INT32_MAX), 1), INT32_MIN);
}

// Long rows are taken in pieces, whose means differ here, and lie far from 0.
TEST(the_variance_of_long_rows_keeps_its_digits) {
    enum {
        LENGTH = 4300001,
        PERIOD = 9973
    };
    wf_array steps =
        wf_astype(wf_remainder(wf_arange(0, 2 * LENGTH, 1, WF_INT32), PERIOD), WF_FLOAT32);
    wf_array x = stored(wf_reshape(wf_add(wf_mul(steps, 0x1p-8), 40000), WF_SHAPE(2, LENGTH)));
    float got[2];
    assert_ok(wf_read(wf_var(x, WF_AXES(1), 1), got, sizeof got));
    for (int row = 0; row < 2; row++) {
        long double sum = 0, squares = 0;
        for (int i = 0; i < LENGTH; i++) {
            long double step = (row * LENGTH + i) % PERIOD * 0x1p-8L;
            sum += step, squares += step * step;
        }
        long double wanted = (squares - sum * sum / LENGTH) / (LENGTH - 1);
        assert_true(fabsl(got[row] - wanted) < 1e-6 * wanted);
    }
}

TEST(sums_and_variances_keep_their_digits) {
    wf_array hundreds = stored(wf_full(100, WF_FLOAT32, WF_SHAPE(1000000)));
    assert_values(wf_sum(hundreds, WF_ALL), 1e8);
    assert_values(wf_var(FLOATS(40000, 40001, 40002, 40003), WF_ALL, 0), 1.25);
    assert_values(wf_sum(stored(wf_ones(WF_FLOAT16, WF_SHAPE(4096))), WF_ALL), 4096);
    wf_array tenths = stored(wf_full(0.1, WF_FLOAT32, WF_SHAPE(1 << 20, 3)));
    wf_array error = wf_abs(wf_sub(wf_mean(tenths, WF_AXES(0)), 0.1));
    assert_true(item(wf_max(error, WF_ALL)) < 0.1 * 1e-6);
}

TEST(softmax_ignores_a_long_run_of_minus_infinity) {
    wf_array x = wf_full(-INFINITY, WF_FLOAT32, WF_SHAPE(4096));
    assert_ok(wf_set_slice(x, 0, "-2:"));
    wf_array weights = wf_softmax(x, 0);
    assert_ok(wf_eval(weights));
    assert_values(wf_slice(weights, "-3:"), 0, 0.5, 0.5);
    assert_values(wf_count_nonzero(weights, WF_ALL), 2);
}

TEST(sizes_pass_the_grid_and_a_binding) {
    const int64_t counts[] = {16776961, 33792000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        wf_scope scope = wf_scope_begin();
        wf_array x = stored(wf_arange(0, counts[i], 1, WF_INT32));
        assert_values(wf_slice(stored(wf_mul(x, 3)), "-1"), 3 * (counts[i] - 1));
        assert_values(wf_sum(x, WF_ALL), (number)counts[i] * (counts[i] - 1) / 2);
        wf_scope_end(scope);
    }
}

TEST(nothing_is_nonzero_among_false_values) {
    wf_array positions = wf_flatnonzero(wf_less(FLOATS(1, 2, 3), 0));
    assert_ok(wf_eval(positions));
    assert_int_equal(wf_size(positions), 0);
}

TEST(forty_arrays_meet_in_one_expression) {
    wf_array total = FLOATS(1, 1);
    for (int i = 1; i < 40; i++) total = wf_add(total, FLOATS(1, 1));
    assert_values(total, 40, 40);
}

TEST(a_matrix_takes_its_own_transpose) {
    wf_array x = stored(wf_reshape(wf_arange(0, 10000, 1, WF_FLOAT32), WF_SHAPE(100, 100)));
    assert_ok(wf_set_slice(x, wf_add(x, wf_transpose(x)), "..."));
    number *got = numbers_download(x);
    for (int i = 0; i < 10000; i++) assert_int_equal(got[i], 101 * (i / 100 + i % 100));
    free(got);
}

TEST(a_reshape_follows_a_permutation) {
    wf_array x = wf_reshape(FLOATS(0, 1, 2, 3, 4, 5), WF_SHAPE(2, 3));
    assert_values(wf_reshape(wf_permute_dims(x, WF_AXES(1, 0)), WF_SHAPE(6)), 0, 3, 1, 4, 2, 5);
}

TEST(impossible_axes_shapes_and_indices_are_errors) {
    wf_array cube = wf_zeros(WF_FLOAT32, WF_SHAPE(2, 2, 2));
    assert_int_equal(wf_check(wf_permute_dims(cube, WF_AXES(0, 1, 0))), WF_ERROR_AXIS);
    assert_true(wf_failed(wf_zeros(WF_FLOAT32, WF_SHAPE((int64_t)1 << 32, (int64_t)1 << 31))));
    float taken;
    assert_int_equal(wf_item(wf_take(FLOATS(1, 2), INTS(2), 0), &taken), WF_ERROR_INDEX);
}

TEST(similar_programs_keep_their_own_results) {
    wf_array a = FLOATS(1, 5, 9);
    wf_array b = FLOATS(1, 2, 3);
    assert_values(wf_clip(a, 2, 6), 2, 5, 6);
    assert_values(wf_clip(a, 0, 4), 1, 4, 4);
    assert_values(wf_add(a, b), 2, 7, 12);
    assert_values(wf_sub(a, b), 0, 3, 6);
}

TEST(views_are_saved_by_value) {
    char path[64];
    (void)snprintf(path, sizeof path, P_tmpdir "/weft_view_%ld.npy", (long)getpid());
    wf_array row = FLOATS(1, 2, 3);
    assert_ok(wf_save(path, wf_broadcast_to(row, WF_SHAPE(2, 3))));
    wf_array loaded = wf_load(path);
    assert_ok(wf_save(path, wf_transpose(loaded)));
    wf_array transposed = wf_load(path);
    unlink(path);
    assert_values(loaded, 1, 2, 3, 1, 2, 3);
    assert_values(transposed, 1, 1, 2, 2, 3, 3);
}

TEST(a_device_without_float64_casts_it_but_refuses_arithmetic) {
    if (strncmp(wf_adapter_id(wf_device_adapter(NULL)), "cuda", 4) == 0) skip();
    wf_device *device;
    assert_ok(wf_device_open("features=none", &device));
    wf_device_use(device);
    wf_array x = vector(WF_FLOAT64, NUMBERS(0.1, -0x1p40));
    wf_device_use(NULL);
    wf_device_close(device);
    assert_values(wf_astype(x, WF_FLOAT32), 0.1F, -0x1p40);
    assert_values(wf_floor_divide(wf_astype(x, WF_INT64), 3), 0, -366503875926);
    assert_int_equal(wf_eval(wf_add(x, x)), WF_ERROR_UNSUPPORTED);
    assert_non_null(strstr(wf_last_error(), "float64"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_driver_does_not_rewrite_arithmetic),
        cmocka_unit_test(division_and_roots_are_exact_where_they_can_be),
        cmocka_unit_test(functions_hold_up_far_from_one),
        cmocka_unit_test(powers_take_negative_bases_and_hit_whole_results),
        cmocka_unit_test(nan_passes_through_wins_and_sorts_last),
        cmocka_unit_test(piecewise_activations_take_numbers_or_arrays),
        cmocka_unit_test(ties_go_to_the_first_index),
        cmocka_unit_test(integer_division_follows_the_divisor),
        cmocka_unit_test(sums_and_variances_keep_their_digits),
        cmocka_unit_test(the_variance_of_long_rows_keeps_its_digits),
        cmocka_unit_test(softmax_ignores_a_long_run_of_minus_infinity),
        cmocka_unit_test(sizes_pass_the_grid_and_a_binding),
        cmocka_unit_test(nothing_is_nonzero_among_false_values),
        cmocka_unit_test(forty_arrays_meet_in_one_expression),
        cmocka_unit_test(a_matrix_takes_its_own_transpose),
        cmocka_unit_test(a_reshape_follows_a_permutation),
        cmocka_unit_test(impossible_axes_shapes_and_indices_are_errors),
        cmocka_unit_test(similar_programs_keep_their_own_results),
        cmocka_unit_test(views_are_saved_by_value),
        cmocka_unit_test(a_device_without_float64_casts_it_but_refuses_arithmetic),
    };
    wf_scope scope = wf_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wf_scope_end(scope);
    return failures;
}
