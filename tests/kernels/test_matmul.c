#include "kernels/reference.h"

static uint64_t seed = 4;

static wf_array whole(wf_dtype dtype, wf_shape shape) {
    return random_array(&seed, dtype, shape, dtype == WF_BOOL ? MOSTLY_ZEROS : SMALL_WHOLE);
}

static wf_array floats(wf_shape shape) {
    return whole(WF_FLOAT32, shape);
}

// Which matrix of an operand goes with matrix `index` of the result.
static int64_t matrix_of(const wf_shape *operand, const wf_shape *result, int64_t index) {
    int64_t matrix = 0, stride = 1;
    for (int back = 3; back <= operand->rank; back++) {
        int64_t size = operand->dims[operand->rank - back];
        if (size > 1) matrix += index % size * stride;
        index /= result->dims[result->rank - back];
        stride *= size;
    }
    return matrix;
}

// The operands have rank 2 or more, and products that their dtype holds exactly.
static void check_product(wf_array a, wf_array b) {
    wf_array result = wf_matmul(a, b);
    assert_ok(wf_check(result));
    wf_shape a_shape = wf_shape_of(a), b_shape = wf_shape_of(b), shape = wf_shape_of(result);
    int64_t m = wf_dim(a, -2), k = wf_dim(a, -1), n = wf_dim(b, -1), count = wf_size(result);
    number *left = download(a), *right = download(b),
           *expected = calloc(count + 1, sizeof *expected);
    for (int64_t i = 0; i < count; i++) {
        const number *row = left + (matrix_of(&a_shape, &shape, i / n / m) * m + i / n % m) * k;
        const number *column = right + matrix_of(&b_shape, &shape, i / n / m) * k * n + i % n;
        number sum = 0;
        for (int64_t step = 0; step < k; step++) sum += row[step] * column[step * n];
        expected[i] = wrapped(wf_dtype_of(result), sum);
    }
    assert_numbers(result, expected, count, false);
    free(left);
    free(right);
    free(expected);
}

static void check_sizes(wf_dtype dtype, int64_t m, int64_t k, int64_t n) {
    check_product(whole(dtype, WF_SHAPE(m, k)), whole(dtype, WF_SHAPE(k, n)));
}

TEST(every_route) {
    const int64_t sizes[][3] = {{1, 1, 1},      {3, 2, 4},      {1, 700, 50},
                                {50, 700, 1},   {500, 3, 3},    {3, 5000, 3},
                                {128, 64, 128}, {131, 67, 121}, {16, 70001, 15}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_sizes(WF_FLOAT32, sizes[i][0], sizes[i][1], sizes[i][2]);
    for (int i = 0; runs_long() && i < 12; i++)
        check_sizes(WF_FLOAT32, 1 + random_below(&seed, 400), 1 + random_below(&seed, 400),
                    1 + random_below(&seed, 400));
}

TEST(views_are_read_in_place) {
    wf_array a = floats(WF_SHAPE(64, 64)), b = floats(WF_SHAPE(64, 64));
    uint64_t launches = wf_stats(NULL, WF_STAT_LAUNCHES);
    assert_ok(wf_eval(wf_matmul(wf_transpose(a), wf_transpose(b))));
    assert_int_equal(wf_stats(NULL, WF_STAT_LAUNCHES) - launches, 1);
    check_product(wf_transpose(a), wf_transpose(b));
    check_product(wf_slice(a, "1:, 3:"), wf_slice(b, "-4::-1, -2::-1"));
}

TEST(batches_broadcast) {
    check_product(floats(WF_SHAPE(100, 8, 8)), floats(WF_SHAPE(100, 8, 8)));
    check_product(floats(WF_SHAPE(2, 1, 64, 40)), floats(WF_SHAPE(3, 40, 64)));
    check_product(floats(WF_SHAPE(2, 1, 2, 1, 64, 40)), floats(WF_SHAPE(3, 1, 2, 40, 64)));
    check_product(floats(WF_SHAPE(4, 16, 40)), floats(WF_SHAPE(1, 40, 64)));
    check_product(floats(WF_SHAPE(4, 40)), floats(WF_SHAPE(3, 40, 1)));
    check_product(wf_swapaxes(floats(WF_SHAPE(2, 64, 3, 40)), 1, 2),
                  floats(WF_SHAPE(2, 3, 40, 64)));
    if (!runs_long()) return;
    check_product(wf_swapaxes(floats(WF_SHAPE(2, 100, 3, 70)), 1, 2),
                  wf_matrix_transpose(floats(WF_SHAPE(3, 90, 70))));
    check_product(wf_slice(floats(WF_SHAPE(5, 100, 140)), "::-1, :, ::2"),
                  wf_slice(floats(WF_SHAPE(5, 71, 91)), ":, 1:, 2:"));
}

TEST(every_dtype) {
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        if (!runs_long() && dtype != WF_BOOL && dtype != WF_FLOAT16) continue;
        check_sizes(dtype, 16, 40, 16);
        check_sizes(dtype, 3, 9, 2);
        if (runs_long()) check_sizes(dtype, 128, 300, 136);
    }
    assert_int_equal(wf_dtype_of(wf_matmul(INTS(1), FLOATS(1))), wf_default_float(NULL));
    wf_array ones = wf_ones(WF_FLOAT16, WF_SHAPE(4096));
    assert_holds(wf_matmul(ones, ones), 4096);
}

TEST(nan_and_infinity_stay_in_their_rows_and_columns) {
    wf_array a = floats(WF_SHAPE(127, 41)), b = floats(WF_SHAPE(41, 63));
    assert_ok(wf_set_slice(a, NAN, "3, 0"));
    assert_ok(wf_set_slice(b, INFINITY, "40, 18"));
    check_product(a, b);
}

TEST(vectors_and_empty_operands) {
    wf_array matrix = wf_reshape(FLOATS(1, 2, 3, 4, 5, 6), WF_SHAPE(2, 3));
    assert_holds(wf_matmul(matrix, FLOATS(1, 0, -1)), -2, -2);
    assert_holds(wf_matmul(FLOATS(1, 1), matrix), 5, 7, 9);
    assert_int_equal(wf_rank(wf_matmul(FLOATS(1, 1), matrix)), 1);
    assert_int_equal(wf_rank(wf_matmul(FLOATS(1, 1), FLOATS(1, 1))), 0);
    check_sizes(WF_FLOAT32, 2, 0, 3);
    check_sizes(WF_FLOAT32, 0, 2, 3);
    assert_refused(wf_matmul(matrix, matrix), WF_ERROR_SHAPE, "(2, 3) and (2, 3)");
    assert_refused(wf_matmul(matrix, wf_slice(matrix, "0, 0")), WF_ERROR_SHAPE, "no axes");
    assert_refused(wf_matmul(floats(WF_SHAPE(2, 1, 1)), floats(WF_SHAPE(3, 1, 1))), WF_ERROR_SHAPE,
                   "broadcast");
}

TEST(dot_tensordot_and_vecdot) {
    wf_array matrix = wf_reshape(FLOATS(1, 2, 3, 4, 5, 6), WF_SHAPE(2, 3));
    wf_array stack = wf_reshape(FLOATS(1, 0, 0, 0, 1, 1), WF_SHAPE(2, 3, 1));
    assert_holds(wf_dot(FLOATS(1, 2), 3), 3, 6);
    assert_holds(wf_dot(matrix, stack), 1, 5, 4, 11);
    assert_int_equal(wf_rank(wf_dot(matrix, stack)), 3);
    assert_holds(wf_tensordot(matrix, wf_transpose(matrix), WF_AXES(0, 1), WF_AXES(1, 0)), 91);
    assert_holds(wf_tensordot(FLOATS(1, 2), FLOATS(3, 4), WF_AXES(), WF_AXES()), 3, 4, 6, 8);
    assert_holds(wf_vecdot(matrix, FLOATS(1, 1, 1), -1), 6, 15);
    assert_holds(wf_vecdot(matrix, FLOATS(1, -1), 0), -3, -3, -3);
    assert_refused(wf_tensordot(matrix, matrix, WF_AXES(0, 1), WF_AXES(1, 0)), WF_ERROR_SHAPE,
                   "differ");
    assert_refused(wf_tensordot(matrix, matrix, WF_AXES(0, 0), WF_AXES(0, 1)), WF_ERROR_AXIS,
                   "tensordot");
    assert_refused(wf_tensordot(matrix, matrix, WF_AXES(0), WF_AXES()), WF_ERROR_VALUE,
                   "equally many");
    assert_refused(wf_vecdot(matrix, FLOATS(1), -1), WF_ERROR_SHAPE, "differ");
}

static uint64_t launches_to_evaluate(wf_array x) {
    uint64_t before = wf_stats(NULL, WF_STAT_LAUNCHES);
    assert_ok(wf_eval(x));
    return wf_stats(NULL, WF_STAT_LAUNCHES) - before;
}

static void assert_same(wf_array x, wf_array y) {
    number *expected = download(y);
    assert_numbers(x, expected, wf_size(y), true);
    free(expected);
}

static wf_array layer(wf_array product, wf_array bias, wf_array residual) {
    return wf_add(wf_mul(wf_relu(wf_add(product, bias)), 0.5), residual);
}

TEST(elementwise_work_joins_the_tiled_kernel) {
    wf_array a = floats(WF_SHAPE(2, 30, 64)), b = floats(WF_SHAPE(64, 64));
    wf_array bias = floats(WF_SHAPE(64)),
             residual = wf_slice(floats(WF_SHAPE(2, 30, 65)), "..., 1:");
    wf_array stored = wf_matmul(a, b);
    assert_ok(wf_eval(stored));

    wf_scope scope = wf_scope_begin();
    wf_array alone = wf_scope_return(scope, layer(wf_matmul(a, b), bias, residual));
    assert_int_equal(launches_to_evaluate(alone), 1);
    assert_same(alone, layer(stored, bias, residual));

    // A product that the program holds on to is stored on the way.
    wf_array held = wf_keep(wf_matmul(a, b)), signs = wf_less(held, 0);
    assert_int_equal(launches_to_evaluate(signs), 1);
    assert_int_equal(launches_to_evaluate(held), 0);
    assert_same(held, stored);
    assert_same(signs, wf_less(stored, 0));

    // One that only awaits the end of its scope is not, and can still be read.
    wf_array passing = wf_matmul(a, b), bits = wf_less(passing, 0);
    uint64_t before = wf_stats(NULL, WF_STAT_BYTES_IN_USE);
    assert_ok(wf_eval(bits));
    assert_true(wf_stats(NULL, WF_STAT_BYTES_IN_USE) - before < 2 * (uint64_t)wf_size(bits));
    assert_same(passing, stored);

    wf_array by_batch = floats(WF_SHAPE(2, 1, 64));
    assert_same(wf_add(wf_matmul(a, b), by_batch), wf_add(stored, by_batch));
    assert_same(wf_negative(wf_transpose(wf_matmul(a, b))), wf_negative(wf_transpose(stored)));
}

// Large enough for the tensor cores, so only a GPU has the time.
static wf_array large(enum filling filling) {
    if (wf_device_limit(NULL, WF_LIMIT_PROCESSORS) < 100) skip();
    return random_array(&seed, WF_FLOAT32, WF_SHAPE(1531, 1531), filling);
}

// Each error is taken relative to its entry of |a| times |b|.
static void assert_error_below(wf_array a, wf_array b, double bound) {
    wf_array wide_a = wf_astype(a, WF_FLOAT64), wide_b = wf_astype(b, WF_FLOAT64);
    wf_array errors = wf_abs(wf_sub(wf_matmul(a, b), wf_matmul(wide_a, wide_b)));
    wf_array allowed = wf_mul(wf_matmul(wf_abs(wide_a), wf_abs(wide_b)), bound);
    assert_holds(wf_all(wf_less_equal(errors, allowed), WF_ALL), true);
}

TEST(large_products_are_as_right_as_float32) {
    wf_array bell = large(BELL), positive = large(NEAR_ONE);
    assert_error_below(bell, bell, 6e-7);
    assert_error_below(bell, wf_transpose(bell), 4e-6);
    assert_error_below(positive, positive, 4e-6);
    assert_error_below(wf_mul(bell, 1e30), wf_mul(bell, 1e-30), 6e-7);
    assert_same(wf_matmul(bell, wf_eye(1531, 1531, 0, WF_FLOAT32)), bell);

    // Each product has a factor far below the largest of its line.
    wf_array is_early = wf_less(wf_arange(0, 1531, 1, WF_INT32), 765);
    wf_array a = wf_where(is_early, positive, wf_mul(positive, 1e-12));
    wf_array b = wf_transpose(wf_where(is_early, wf_mul(positive, 1e-12), positive));
    assert_error_below(a, b, 4e-6);
}

TEST(large_products_keep_nan_and_infinity) {
    wf_array a = large(NEAR_ONE), b = large(NEAR_ONE);
    assert_ok(wf_set_slice(a, NAN, "200, 7"));
    assert_ok(wf_set_slice(b, -INFINITY, "1530, 1000"));
    wf_array product = wf_matmul(a, b);
    assert_holds(wf_count_nonzero(wf_isnan(product), WF_ALL), 1531);
    assert_holds(wf_count_nonzero(wf_equal(product, -INFINITY), WF_ALL), 1530);
    assert_holds(wf_all(wf_isnan(wf_slice(product, "200")), WF_ALL), true);
}

static void check_one(void) {
    check_sizes(WF_FLOAT32, 140, 132, 136);
}

TEST(unusual_devices_and_tile_sizes) {
    if (runs_long()) on_unusual_devices(check_one);
    if (runs_long()) on_device("matmul_tile=8", check_one);
    on_device(POOR_DEVICE ",matmul_tile=128,workgroup_size=256", check_one);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED(every_route),
        SCOPED(views_are_read_in_place),
        SCOPED(batches_broadcast),
        SCOPED(large_products_are_as_right_as_float32),
        SCOPED(large_products_keep_nan_and_infinity),
        SCOPED(elementwise_work_joins_the_tiled_kernel),
        SCOPED(every_dtype),
        SCOPED(nan_and_infinity_stay_in_their_rows_and_columns),
        SCOPED(vectors_and_empty_operands),
        SCOPED(dot_tensordot_and_vecdot),
        SCOPED(unusual_devices_and_tile_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
