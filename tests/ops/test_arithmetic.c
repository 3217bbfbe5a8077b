// Promotion, host numbers, and the reductions. The expected values are NumPy 2's.
#include "base/memory.h"
#include "nested_calls.h"
#include "support/arrays.h"

#include <math.h>
#include <string.h>

static wf_array of(wf_dtype dtype) {
    return wf_ones(dtype, WF_SHAPE(2));
}

#define assert_dtype(x, name) assert_string_equal(wf_dtype_name(wf_dtype_of(x)), name)

TEST(forty_nested_calls_are_one_kernel) {
    wf_array y = forty_nested_calls(FLOATS(0, 1, 2));
    uint64_t before = wf_stats(NULL, WF_STAT_LAUNCHES);
    assert_array(y, "[8. 9. 10.]");
    assert_int_equal(wf_stats(NULL, WF_STAT_LAUNCHES) - before, 1);
}

TEST(macros_evaluate_each_argument_once) {
    int count = 0;
    wf_array x = wf_full(++count, WF_INT32, WF_SHAPE(2));
    x = wf_reshape(x, WF_SHAPE(++count));
    x = wf_add(x, ++count);
    x = wf_sum(x, WF_AXES(count++ - 3));
    int values[2] = {0}, *next = values;
    assert_ok(wf_item(x, next++));
    assert_true(count == 4 && next == values + 1 && values[0] == 8);
}

TEST(promotion_follows_the_table) {
    // numpy.promote_types in NumPy's type codes, with E for bfloat16.
    static const char codes[] = "?bhilBHILeEfd";
    static const char *const table[] = {
        "?bhilBHILeEfd", "bbhilhildeEfd", "hhhilhildfffd", "iiiiliilddddd", "llllllllddddd",
        "BhhilBHILeEfd", "HiiilHHILfffd", "IllllIIILdddd", "LddddLLLLdddd", "eefddefddeffd",
        "EEfddEfddfEfd", "fffddffddfffd", "ddddddddddddd",
    };
    for (int a = 0; a < WF_DTYPE_COUNT; a++)
        for (int b = 0; b < WF_DTYPE_COUNT; b++)
            assert_int_equal(codes[wf_promote_types(a, b)], table[a][b]);
    assert_int_equal(wf_result_type(WF_LIST(of(WF_INT8), of(WF_UINT8), of(WF_FLOAT16))),
                     WF_FLOAT16);
    assert_true(wf_can_cast(WF_INT64, WF_FLOAT64) && !wf_can_cast(WF_INT8, WF_UINT64));
}

TEST(every_real_c_type_is_an_operand) {
    wf_array x = FLOATS(1);
#ifdef __FLT16_MAX__
    assert_array(wf_mul(x, __extension__(_Float16) 0.5), "[0.5]");
#endif
    assert_array(wf_mul(x, 0.25L), "[0.25]");
    __extension__ __int128 one = 1, huge = one << 64;
    assert_array(wf_div(wf_mul(x, huge), -huge), "[-1.]");
    assert_array(wf_add(INTS(1), -one), "[0]");
    assert_error(wf_add(INTS(1), huge), WF_ERROR_OVERFLOW, "does not fit int32");
    assert_array(wf_less(VECTOR_OF(uint64_t, WF_UINT64, UINT64_MAX), huge), "[True]");
    assert_array(wf_less(-huge, INTS(0)), "[True]");
}

TEST(searching_rounds_nothing) {
    assert_array(wf_searchsorted(FLOATS(0, 0.1F, 0.2F), 0.1, WF_RIGHT), "1");
    assert_array(wf_searchsorted(INTS(1, 2), 1L << 40, WF_LEFT), "2");
    assert_array(wf_any(wf_isin(INTS(0, 1), 1L << 32), WF_ALL), "False");
    wf_array large = VECTOR_OF(uint64_t, WF_UINT64, (1UL << 60) + 1);
    assert_array(wf_isin(large, VECTOR_OF(int64_t, WF_INT64, (1L << 60) + 2)), "[False]");
}

TEST(random_integers_reach_the_end_of_uint64) {
    wf_array drawn =
        wf_random_between(wf_key_of(1, 0), UINT64_MAX - 1, UINT64_MAX, WF_UINT64, WF_SHAPE(99));
    assert_array(wf_min(drawn, WF_ALL), "18446744073709551614");
    assert_array(wf_max(drawn, WF_ALL), "18446744073709551615");
}

TEST(without_float64_the_default_float_is_float32) {
    wf_device *narrow;
    assert_ok(wf_device_open("float64=0", &narrow));
    wf_device_use(narrow);
    wf_array i = INTS(1, 2), ones = wf_ones(WF_NO_DTYPE, WF_SHAPE(2)), wide = of(WF_FLOAT64);
    wf_device_use(NULL);
    wf_device_close(narrow);
    assert_int_equal(wf_default_float(narrow), WF_FLOAT32);
    assert_array(wf_add(wf_mean(i, WF_ALL), wf_add(wf_div(i, 2), wf_mul(ones, i))), "[3. 4.5]");
    assert_dtype(wf_add(wide, ones), "float64");
}

TEST(host_numbers_are_weak) {
    assert_dtype(wf_add(of(WF_FLOAT16), 1.0), "float16");
    assert_dtype(wf_add(3L, of(WF_UINT8)), "uint8");
    assert_dtype(wf_add(of(WF_INT8), 1.0F), wf_dtype_name(wf_default_float(NULL)));
    assert_dtype(wf_add(of(WF_BOOL), 1), "int64");
    assert_dtype(wf_add(of(WF_BOOL), (bool)1), "bool");
    assert_dtype(wf_where(of(WF_FLOAT64), of(WF_INT8), 0), "int8");
    assert_dtype(wf_add(of(WF_INT8), wf_ones(WF_INT64, WF_SHAPE())), "int64");
    assert_error(wf_add(of(WF_UINT8), 256), WF_ERROR_OVERFLOW, "add: 256 does not fit uint8");
    assert_error(wf_mul(of(WF_UINT64), -1), WF_ERROR_OVERFLOW, "-1 does not fit uint64");
    assert_error(wf_add(of(WF_INT64), UINT64_MAX), WF_ERROR_OVERFLOW, "18446744073709551615");
}

TEST(each_rule_gives_its_dtype) {
    assert_dtype(wf_div(of(WF_INT8), 1000), wf_dtype_name(wf_default_float(NULL)));
    assert_dtype(wf_exp(of(WF_UINT8)), "float16");
    assert_dtype(wf_sqrt(of(WF_INT16)), "float32");
    assert_dtype(wf_atan2(of(WF_INT8), of(WF_UINT8)), "float16");
    assert_dtype(wf_square(of(WF_BOOL)), "int8");
    assert_dtype(wf_logical_and(of(WF_FLOAT32), 2), "bool");
    assert_dtype(wf_sum(of(WF_UINT8), WF_ALL), "uint64");
    assert_dtype(wf_prod(of(WF_BOOL), WF_ALL), "int64");
    assert_dtype(wf_mean(of(WF_INT32), WF_ALL), wf_dtype_name(wf_default_float(NULL)));
    assert_dtype(wf_std(of(WF_BFLOAT16), WF_ALL, 0), "bfloat16");
    assert_error(wf_sub(of(WF_BOOL), of(WF_BOOL)), WF_ERROR_DTYPE, "sub: operands of dtype bool");
    assert_error(wf_bitwise_or(of(WF_INT64), of(WF_UINT64)), WF_ERROR_DTYPE, "dtype float");
    assert_error(wf_pow(of(WF_INT32), -1), WF_ERROR_VALUE, "negative power");
    assert_error(wf_astype(of(WF_INT32), 77), WF_ERROR_DTYPE, "77 is no dtype");
}

TEST(integer_comparisons_are_exact) {
    wf_array negative = VECTOR_OF(int64_t, WF_INT64, -1, INT64_MAX, INT64_MAX - 1);
    wf_array natural = VECTOR_OF(uint64_t, WF_UINT64, UINT64_MAX, INT64_MAX, INT64_MAX);
    assert_array(wf_equal(negative, natural), "[False True False]");
    assert_array(wf_greater(natural, negative), "[True False True]");
    assert_array(wf_less(of(WF_UINT8), 1000), "[True True]");
    assert_array(wf_less_equal(-1, of(WF_UINT8)), "[True True]");
    assert_array(wf_equal(of(WF_INT64), UINT64_MAX), "[False False]");
}

TEST(powers_and_bounds_from_the_host) {
    wf_array x = FLOATS(-2, 4);
    assert_array(wf_stack(WF_LIST(wf_pow(x, 2), wf_pow(x, 3), wf_pow(x, -1), wf_pow(x, 0.5)), 0),
                 "[[4. 16.] [-8. 64.] [-0.5 0.25] [nan 2.]]");
    assert_array(wf_clip(FLOATS(NAN, -1, 2), 0, 1), "[nan 0. 1.]");
    assert_array(wf_clip(x, wf_none(), 3), "[-2. 3.]");
    assert_array(wf_clip(VECTOR_OF(uint8_t, WF_UINT8, 0, 200), -5, 100), "[0 100]");
}

TEST(the_table_is_open_to_bindings) {
    size_t number = 0;
    while (strcmp(wf_elementwise_name(number), "sub") != 0) number++;
    assert_int_equal(wf_elementwise_arity(number), 2);
    assert_array(wf_elementwise_apply(number, (wf_array[]){wf_int(5), INTS(1, 2)}), "[4 3]");
    assert_null(wf_elementwise_name(wf_elementwise_count()));
    assert_error(wf_elementwise_apply(wf_elementwise_count(), NULL), WF_ERROR_VALUE,
                 "no operation");
}

TEST(reductions_keep_their_precision) {
    wf_array halves = wf_full(1, WF_FLOAT16, WF_SHAPE(100000));
    assert_array(wf_mean(halves, WF_ALL), "1.0");
    assert_array(wf_astype(wf_sum(wf_slice(halves, ":5000"), WF_ALL), WF_INT32), "5000");
    assert_array(wf_var(FLOATS(40000, 40001, 40002, 40003), WF_ALL, 0), "1.25");
    assert_array(wf_sum(wf_full(-32768, WF_INT16, WF_SHAPE(70000)), WF_ALL), "-2293760000");
    assert_array(wf_argmax(FLOATS(3, NAN, 1, 5), WF_ALL), "1");
}

TEST(reductions_of_nothing) {
    wf_array empty = wf_zeros(WF_FLOAT32, WF_SHAPE(0, 2));
    assert_array(wf_sum(empty, WF_AXES(0)), "[0. 0.]");
    assert_array(wf_mean(empty, WF_AXES(0)), "[nan nan]");
    assert_array(wf_all(empty, WF_ALL), "True");
    assert_array(wf_any(empty, WF_ALL), "False");
    assert_shape(wf_max(empty, WF_KEEP(1)), "(0, 1)");
    assert_error(wf_max(empty, WF_AXES(0)), WF_ERROR_VALUE, "max: ");
    assert_array(wf_sum(INTS(1, 2), WF_AXES()), "[1 2]");
    assert_array(wf_argmin(wf_reshape(INTS(5), WF_SHAPE()), WF_ALL), "0");
    assert_error(wf_sum(empty, WF_AXES(0, -2)), WF_ERROR_AXIS, "repeated");
    assert_error(wf_sum(empty, WF_AXES(2)), WF_ERROR_AXIS,
                 "axis 2 is out of range for shape (0, 2)");
}

// Opens a device, and checks an elementwise operation and sums on it.
static void check_device(const char *options, int64_t count) {
    wf_device *device;
    assert_ok(wf_device_open(options, &device));
    wf_device_use(device);
    wf_device_close(device);
    wf_array doubled = wf_add(wf_mul(counting(WF_SHAPE(count)), 2), 1);
    assert_ok(wf_eval(doubled));
    int64_t total, last;
    assert_ok(wf_item(wf_sum(doubled, WF_ALL), &total));
    assert_ok(wf_item(wf_slice(doubled, "-1"), &last));
    assert_int_equal(total, count * count);
    assert_int_equal(last, 2 * count - 1);
}

TEST(an_array_may_be_larger_than_a_binding) {
    check_device("binding_bytes=1M", 700001);
}

TEST(each_family_takes_a_workgroup_size) {
    check_device("workgroup_size.elementwise=32, workgroup_size.reduction=64, "
                 "workgroup_size.scan=128, workgroup_size.sort=64, workgroup_size.scatter=32, "
                 "workgroup_size.matmul=64",
                 5003);
    wf_array x = counting(WF_SHAPE(5003)), square = counting(WF_SHAPE(70, 70));
    assert_array(wf_slice(wf_cumsum(x, 0), "-1"), "12512503");
    assert_array(wf_slice(wf_sort(wf_flip(x, WF_ALL), 0, WF_ASCENDING), "::2501"), "[0 2501 5002]");
    assert_array(wf_scatter_add(INTS(0, 0), wf_bitwise_and(x, 1), 1, 0), "[2502 2501]");
    assert_array(wf_slice(wf_matmul(square, square), "0, 0"), "7832650");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCOPED_TEST(forty_nested_calls_are_one_kernel),
        SCOPED_TEST(macros_evaluate_each_argument_once),
        SCOPED_TEST(promotion_follows_the_table),
        SCOPED_TEST(every_real_c_type_is_an_operand),
        SCOPED_TEST(searching_rounds_nothing),
        SCOPED_TEST(random_integers_reach_the_end_of_uint64),
        SCOPED_TEST(without_float64_the_default_float_is_float32),
        SCOPED_TEST(host_numbers_are_weak),
        SCOPED_TEST(each_rule_gives_its_dtype),
        SCOPED_TEST(integer_comparisons_are_exact),
        SCOPED_TEST(powers_and_bounds_from_the_host),
        SCOPED_TEST(the_table_is_open_to_bindings),
        SCOPED_TEST(reductions_keep_their_precision),
        SCOPED_TEST(reductions_of_nothing),
        SCOPED_TEST(an_array_may_be_larger_than_a_binding),
        SCOPED_TEST(each_family_takes_a_workgroup_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
