// The operations with one right answer, over every dtype: casts, integer functions and nextafter.
#include "numbers.h"

enum {
    POINTS = 3000,
    EDGES = 24,
};

static number integer_edge(size_t index, wf_dtype dtype) {
    uint64_t top = (uint64_t)1 << (8 * dtype_size(dtype) - 1);
    uint64_t sizes[EDGES / 2] = {0, 1, 2, 7, 8, 16, 31, 32, 64, 768, top - 1, top};
    return number_from_bits(index % 2 ? -sizes[index / 2] : sizes[index / 2], dtype);
}

static number random_integer(uint64_t *seed, wf_dtype dtype) {
    uint64_t bits = random_next(seed) >> random_below(seed, 64);
    return number_from_bits(random_below(seed, 2) ? bits : -bits, dtype);
}

static number nearest(number x, wf_dtype dtype) {
    if (dtype == WF_BOOL) return x != 0;
    if (dtype_is_float(dtype)) return round_to_float(x, dtype);
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED;
    number past_end = ldexpl(1, 8 * (int)dtype_size(dtype) - is_signed);
    return isnan(x) ? 0 : fminl(fmaxl(truncl(x), is_signed ? -past_end : 0), past_end - 1) + 0.0L;
}

static number cast(number x, wf_dtype from, wf_dtype to) {
    if (dtype_is_float(from) || dtype_is_float(to) || to == WF_BOOL) return nearest(x, to);
    return number_from_bits(number_to_bits(x, from), to);
}

// Most lie on or beside a tie or a limit of a narrower dtype, where rounding twice would show.
static number cast_point(uint64_t *seed, wf_dtype dtype) {
    if (dtype == WF_BOOL) return random_below(seed, 2);
    wf_dtype narrow = WF_FLOAT16 + random_below(seed, 4);
    int exponent = random_below(seed, 8) ? (int)random_below(seed, 96) - 28
                                         : -122 - (int)random_below(seed, 30);
    number x = round_to_float(ldexpl(random_unit(seed), exponent), narrow);
    if (isfinite(x)) x += last_place(x, narrow) / 2;
    if (random_below(seed, 4) == 0) x = ldexpl(1, (int)random_below(seed, 66));
    x = nearest(random_below(seed, 2) ? x : -x, dtype);
    uint64_t bits = number_to_bits(x, dtype) + (uint64_t)random_below(seed, 3) - 1;
    return number_from_bits(random_below(seed, 5) ? bits : random_next(seed), dtype);
}

static void check_casts_from(wf_dtype from) {
    static const number specials[] = {
        0,    -0.0L,  INFINITY,     -INFINITY,        NAN,     65504, 65520,
        -0.5, 1e-40L, -0x1.8p-149L, 0x1.fffffep-127L, -1e-310L};
    number x[POINTS];
    uint64_t seed = from;
    for (size_t i = 0; i < POINTS; i++)
        x[i] = i < COUNT_OF(specials) ? nearest(specials[i], from) : cast_point(&seed, from);
    wf_array source = numbers_upload(x, from, WF_SHAPE(POINTS));
    wf_array results[WF_DTYPE_COUNT];
    for (wf_dtype to = 0; to < WF_DTYPE_COUNT; to++) results[to] = wf_astype(source, to);
    assert_ok(wf_eval_all(wf_list_of(results, WF_DTYPE_COUNT)));
    for (wf_dtype to = 0; to < WF_DTYPE_COUNT; to++) {
        number *got = numbers_download(results[to]);
        for (size_t i = 0; i < POINTS; i++) {
            number wanted = cast(x[i], from, to);
            if (!numbers_identical(got[i], wanted))
                fail_msg("%s %.21Lg as %s is %.21Lg, not %.21Lg", wf_dtype_name(from), x[i],
                         wf_dtype_name(to), got[i], wanted);
        }
        free(got);
    }
}

TEST(casts_between_all_dtypes_round_once_wrap_and_saturate) {
    wf_scope scope = wf_scope_begin();
    for (wf_dtype from = 0; from < WF_DTYPE_COUNT; from++) check_casts_from(from);
    wf_scope_end(scope);
}

static const char *const integer_functions[] = {
    "floor_divide", "remainder", "bitwise_left_shift", "bitwise_right_shift", "abs", "sign", "pow"};

static uint64_t integer_result(size_t function, __int128 a, __int128 b) {
    __int128 rest = b == 0 ? 0 : (a % b + b) % b;
    bool shifts_all_out = b < 0 || b >= 64;
    uint64_t power = 1;
    switch (function) {
    case 0: return b == 0 ? 0 : (uint64_t)((a - rest) / b);
    case 1: return (uint64_t)rest;
    case 2: return shifts_all_out ? 0 : (uint64_t)a << b;
    case 3: return (uint64_t)(a >> (shifts_all_out ? 64 : b));
    case 4: return (uint64_t)(a < 0 ? -a : a);
    case 5: return (uint64_t)((a > 0) - (a < 0));
    default:
        for (int i = 0; i < (b & 127); i++) power *= (uint64_t)a;
        return power;
    }
}

static void upload_integer_pairs(wf_dtype dtype, number a[POINTS], number b[POINTS],
                                 wf_array operands[2]) {
    uint64_t seed = dtype;
    for (size_t i = 0; i < POINTS; i++) {
        bool is_edge = i < (size_t)EDGES * EDGES;
        a[i] = is_edge ? integer_edge(i % EDGES, dtype) : random_integer(&seed, dtype);
        b[i] = is_edge ? integer_edge(i / EDGES, dtype) : random_integer(&seed, dtype);
    }
    operands[0] = numbers_upload(a, dtype, WF_SHAPE(POINTS));
    operands[1] = numbers_upload(b, dtype, WF_SHAPE(POINTS));
}

static void check_integer_functions(wf_dtype dtype) {
    number a[POINTS], b[POINTS];
    wf_array operands[2];
    upload_integer_pairs(dtype, a, b, operands);
    wf_array results[COUNT_OF(integer_functions)];
    for (size_t f = 0; f < COUNT_OF(results); f++) {
        if (f + 1 == COUNT_OF(results)) operands[1] = wf_bitwise_and(operands[1], 127);
        results[f] = apply_by_name(integer_functions[f], operands);
    }
    assert_ok(wf_eval_all(wf_list_of(results, COUNT_OF(results))));
    for (size_t f = 0; f < COUNT_OF(results); f++) {
        number *got = numbers_download(results[f]);
        for (size_t i = 0; i < POINTS; i++)
            if (got[i] != number_from_bits(integer_result(f, a[i], b[i]), dtype))
                fail_msg("%s of %s %.0Lf and %.0Lf is not %.0Lf", integer_functions[f],
                         wf_dtype_name(dtype), a[i], b[i], got[i]);
        free(got);
    }
}

TEST(integer_functions_match_numpy_in_every_width) {
    wf_scope scope = wf_scope_begin();
    for (wf_dtype dtype = WF_INT8; dtype <= WF_UINT64; dtype++) check_integer_functions(dtype);
    wf_scope_end(scope);
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

TEST(gcd_and_lcm_match_euclid) {
    wf_scope scope = wf_scope_begin();
    const wf_dtype dtypes[] = {WF_INT8, WF_INT32, WF_UINT32, WF_INT64, WF_UINT64};
    for (size_t d = 0; d < COUNT_OF(dtypes); d++) {
        number a[POINTS], b[POINTS];
        wf_array operands[2];
        upload_integer_pairs(dtypes[d], a, b, operands);
        number *divisors = numbers_download(apply_formula("gcd(a, b)", operands, 2));
        number *multiples = numbers_download(apply_formula("lcm(a, b)", operands, 2));
        for (size_t i = 0; i < POINTS; i++) {
            uint64_t x = (uint64_t)fabsl(a[i]), y = (uint64_t)fabsl(b[i]),
                     divisor = common_divisor(x, y);
            if (divisors[i] != number_from_bits(divisor, dtypes[d]) ||
                multiples[i] != number_from_bits(divisor ? x / divisor * y : 0, dtypes[d]))
                fail_msg("%.0Lf and %.0Lf gave %.0Lf and %.0Lf", a[i], b[i], divisors[i],
                         multiples[i]);
        }
        free(divisors);
        free(multiples);
    }
    wf_scope_end(scope);
}

TEST(a_negative_integer_exponent_on_the_device_is_an_error) {
    wf_scope scope = wf_scope_begin();
    wf_array x = numbers_upload((number[]){2, -1}, WF_INT32, WF_SHAPE(2));
    int32_t powers[2];
    assert_int_equal(wf_read(wf_pow(x, x), powers, sizeof powers), WF_ERROR_VALUE);
    assert_non_null(strstr(wf_last_error(), "negative"));
    wf_scope_end(scope);
}

// Lavapipe ends every loop of a thread after 65,535 rounds in all, those of the prelude too.
TEST(functions_of_many_steps_are_right_in_long_sums) {
    wf_scope scope = wf_scope_begin();
    wf_shape shape = WF_SHAPE(8, 2000000);
    wf_array tens = wf_full(10, WF_FLOAT32, shape), threes = wf_full(3, WF_INT32, shape);
    wf_array large = wf_full(0x1p100, WF_FLOAT32, shape),
             longs = wf_full(3l << 60, WF_INT64, shape);
    const struct {
        wf_array terms;
        number each;
    } cases[] = {
        {wf_remainder(tens, 7), 3},
        {wf_remainder(large, 7), 2},
        {wf_pow(threes, threes), 27},
        {wf_remainder(longs, 7), 3},
        {wf_round(wf_mul(wf_sin(large), 4)), -3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        number *sums = numbers_download(wf_sum(cases[i].terms, WF_AXES(1)));
        for (int row = 0; row < 8; row++)
            if (sums[row] != 2000000 * cases[i].each) fail_msg("case %zu gives %Lg", i, sums[row]);
        free(sums);
    }
    wf_scope_end(scope);
}

TEST(subnormal_numbers_compare_and_order_at_their_values) {
    wf_scope scope = wf_scope_begin();
    wf_dtype last = wf_device_limit(NULL, WF_LIMIT_FLOAT64) ? WF_FLOAT64 : WF_FLOAT32;
    for (wf_dtype dtype = WF_BFLOAT16; dtype <= last; dtype++) {
        number tiny = float_from_bits(1, dtype);
        wf_array x = numbers_upload((number[]){tiny, 0, 3 * tiny, -tiny, tiny}, dtype, WF_SHAPE(5));
        const struct {
            wf_array got;
            number wanted[5];
        } cases[] = {
            {wf_equal(x, 0), {0, 1, 0, 0, 0}},
            {wf_greater(x, 0), {1, 0, 1, 0, 1}},
            {wf_where(x, 1, 0), {1, 0, 1, 1, 1}},
            {wf_relu(x), {tiny, 0, 3 * tiny, 0, tiny}},
            {wf_abs(x), {tiny, 0, 3 * tiny, tiny, tiny}},
            {wf_negative(x), {-tiny, 0, -3 * tiny, tiny, -tiny}},
            {wf_max(x, WF_ALL), {3 * tiny}},
            {wf_min(x, WF_ALL), {-tiny}},
            {wf_argmax(x, WF_ALL), {2}},
            {wf_argmin(x, WF_ALL), {3}},
            {wf_sort(x, 0, WF_ASCENDING), {-tiny, 0, tiny, tiny, 3 * tiny}},
            {wf_unique_values(x), {-tiny, 0, tiny, 3 * tiny}},
            {wf_searchsorted(wf_sort(x, 0, WF_ASCENDING), x, WF_LEFT), {2, 1, 4, 0, 2}},
        };
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            number *got = numbers_download(cases[i].got);
            for (int64_t j = 0; j < wf_size(cases[i].got); j++)
                if (got[j] != cases[i].wanted[j])
                    fail_msg("%s case %zu has %La", wf_dtype_name(dtype), i, got[j]);
            free(got);
        }
    }
    wf_scope_end(scope);
}

TEST(nextafter_takes_one_step_in_each_float_dtype) {
    wf_scope scope = wf_scope_begin();
    wf_dtype last = wf_device_limit(NULL, WF_LIMIT_FLOAT64) ? WF_FLOAT64 : WF_FLOAT32;
    for (wf_dtype dtype = WF_FLOAT16; dtype <= last; dtype++) {
        number step = last_place(1, dtype);
        number tiny = float_from_bits(1, dtype);
        number largest = float_from_bits(float_to_bits(INFINITY, dtype) - 1, dtype);
        number from[] = {1, 1, -1, -1, 0, 0, INFINITY, largest, 3, NAN, 1};
        number toward[] = {2, -2, -3, 0, -1, -0.0L, 0, INFINITY, 3, 1, NAN};
        number wanted[] = {1 + step, 1 - step / 2, -1 - step, -1 + step / 2, -tiny, -0.0L,
                           largest,  INFINITY,     3,         NAN,           NAN};
        wf_shape shape = WF_SHAPE(COUNT_OF(from));
        number *got = numbers_download(
            wf_nextafter(numbers_upload(from, dtype, shape), numbers_upload(toward, dtype, shape)));
        for (size_t i = 0; i < COUNT_OF(from); i++)
            if (!numbers_identical(got[i], wanted[i]))
                fail_msg("%s case %zu gives %La", wf_dtype_name(dtype), i, got[i]);
        free(got);
    }
    wf_scope_end(scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(casts_between_all_dtypes_round_once_wrap_and_saturate),
        cmocka_unit_test(integer_functions_match_numpy_in_every_width),
        cmocka_unit_test(gcd_and_lcm_match_euclid),
        cmocka_unit_test(a_negative_integer_exponent_on_the_device_is_an_error),
        cmocka_unit_test(functions_of_many_steps_are_right_in_long_sums),
        cmocka_unit_test(subnormal_numbers_compare_and_order_at_their_values),
        cmocka_unit_test(nextafter_takes_one_step_in_each_float_dtype),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
