#include "numbers.h"

// Word `index` of the key's sequence, written from the paper.
static uint32_t philox_word(wf_key key, uint64_t index) {
    uint32_t x[4] = {(uint32_t)(index / 4), (uint32_t)(index / 4 >> 32), (uint32_t)key.stream,
                     (uint32_t)(key.stream >> 32)};
    uint32_t keys[2] = {(uint32_t)key.seed, (uint32_t)(key.seed >> 32)};
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)x[0] * 0xD2511F53;
        uint64_t second = (uint64_t)x[2] * 0xCD9E8D57;
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ keys[0];
        x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ keys[1];
        x[3] = (uint32_t)first;
        keys[0] += 0x9E3779B9;
        keys[1] += 0xBB67AE85;
    }
    return x[index % 4];
}

static uint64_t philox_long(wf_key key, uint64_t index) {
    return (uint64_t)philox_word(key, 2 * index + 1) << 32 | philox_word(key, 2 * index);
}

static const wf_key key = {0xfedcba9876543210, 0x8123456789abcdef};

enum {
    COUNT = 7 * 143
};

TEST(the_reference_gives_the_published_answer) {
    static const uint32_t wanted[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    for (int i = 0; i < 4; i++) assert_int_equal(philox_word(wf_key_of(0, 0), i), wanted[i]);
}

static wf_dtype widest_float(void) {
    return wf_device_limit(NULL, WF_LIMIT_FLOAT64) ? WF_FLOAT64 : WF_FLOAT32;
}

TEST(uniform_values_are_the_top_bits_of_the_sequence) {
    for (wf_dtype dtype = WF_FLOAT16; dtype <= widest_float(); dtype++) {
        number *got = numbers_download(wf_random_uniform(key, dtype, WF_SHAPE(7, 143)));
        int digits = float_format(dtype).digits;
        for (int i = 0; i < COUNT; i++) {
            uint64_t bits = digits > 32 ? philox_long(key, i) : (uint64_t)philox_word(key, i) << 32;
            assert_true(got[i] == ldexpl(bits >> (64 - digits), -digits));
        }
        free(got);
    }
}

TEST(a_slice_far_into_a_huge_array_costs_only_the_slice) {
    wf_array huge = wf_random_uniform(key, WF_FLOAT32, WF_SHAPE((int64_t)1 << 40));
    number *got = numbers_download(wf_slice(huge, "-3:"));
    for (uint64_t i = 0; i < 3; i++)
        assert_true(got[i] == ldexpl(philox_word(key, ((uint64_t)1 << 40) - 3 + i) >> 8, -24));
    free(got);
}

TEST(integers_scale_the_sequence_to_the_range) {
    number *dice = numbers_download(wf_random_integers(key, -2, 4, WF_INT8, WF_SHAPE(COUNT)));
    number *wide = numbers_download(
        wf_random_integers(key, INT64_MIN, INT64_MAX / 2, WF_INT64, WF_SHAPE(COUNT)));
    unsigned __int128 range = (uint64_t)(INT64_MAX / 2) - (uint64_t)INT64_MIN;
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_true(dice[i] == (number)((unsigned __int128)philox_long(key, i) * 6 >> 64) - 2);
        unsigned __int128 scaled =
            philox_long(key, 2 * i) * range + (philox_long(key, 2 * i + 1) * range >> 64);
        assert_true(wide[i] == (number)(scaled >> 64) + INT64_MIN);
    }
    free(dice);
    free(wide);
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const number *)a > *(const number *)b) - (*(const number *)a < *(const number *)b);
}

TEST(normal_values_pass_a_kolmogorov_smirnov_test) {
    const int count = 100000;
    for (wf_dtype dtype = WF_FLOAT32; dtype <= widest_float(); dtype++) {
        number *got = numbers_download(wf_random_normal(key, dtype, WF_SHAPE(count)));
        number correlation = 0;
        for (int i = 1; i < count; i++) correlation += got[i - 1] * got[i] / count;
        assert_true(fabsl(correlation) < 4 / sqrt(count));
        qsort(got, count, sizeof *got, compare_numbers);
        for (int i = 0; i < count; i++) // the 1% level
            assert_true(fabs(erfc(-(double)got[i] / M_SQRT2) / 2 - (i + 0.5) / count) <
                        1.63 / sqrt(count));
        assert_true(got[0] < -3.5 && got[count - 1] > 3.5);
        free(got);
    }
}

TEST(a_monte_carlo_estimate_stores_no_samples) {
    wf_key state_key = wf_key_of(7, 0);
    wf_shape shape = WF_SHAPE(1 << 20);
    wf_array x = wf_random_uniform(wf_key_next(&state_key), WF_FLOAT32, shape);
    wf_array y = wf_random_uniform(wf_key_next(&state_key), WF_FLOAT32, shape);
    wf_stats_reset(NULL);
    uint64_t before = wf_stats(NULL, WF_STAT_BYTES_IN_USE);
    double inside;
    wf_array hits = wf_less(wf_add(wf_square(x), wf_square(y)), 1);
    assert_ok(wf_item(wf_sum(hits, WF_ALL), &inside));
    assert_true(fabs(4 * inside / (1 << 20) - M_PI) < 0.007); // four standard deviations
    assert_true(wf_stats(NULL, WF_STAT_PEAK_BYTES) - before < 1 << 19);
}

TEST(bad_requests_are_refused) {
    wf_shape shape = WF_SHAPE(3);
    assert_int_equal(wf_check(wf_random_uniform(key, WF_INT32, shape)), WF_ERROR_DTYPE);
    assert_int_equal(wf_check(wf_random_normal(key, WF_NO_DTYPE, shape)), WF_ERROR_DTYPE);
    assert_int_equal(wf_check(wf_random_integers(key, 0, 2, WF_FLOAT32, shape)), WF_ERROR_DTYPE);
    assert_int_equal(wf_check(wf_random_integers(key, 2, 2, WF_INT32, shape)), WF_ERROR_VALUE);
    assert_int_equal(wf_check(wf_random_integers(key, 0, 257, WF_UINT8, shape)), WF_ERROR_OVERFLOW);
    assert_int_equal(wf_check(wf_random_integers(key, 0, 3, WF_BOOL, shape)), WF_ERROR_OVERFLOW);
    assert_true(wf_failed(wf_random_uniform(key, WF_FLOAT32, WF_SHAPE(-1))));
    assert_ok(wf_eval(wf_random_integers(key, 0, 256, WF_UINT8, WF_SHAPE(0, 2))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_gives_the_published_answer),
        cmocka_unit_test(uniform_values_are_the_top_bits_of_the_sequence),
        cmocka_unit_test(a_slice_far_into_a_huge_array_costs_only_the_slice),
        cmocka_unit_test(integers_scale_the_sequence_to_the_range),
        cmocka_unit_test(normal_values_pass_a_kolmogorov_smirnov_test),
        cmocka_unit_test(a_monte_carlo_estimate_stores_no_samples),
        cmocka_unit_test(bad_requests_are_refused),
    };
    wf_scope scope = wf_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wf_scope_end(scope);
    return failures;
}
