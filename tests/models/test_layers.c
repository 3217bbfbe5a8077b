#include "reference.h"

enum {
    ROWS = 5,
    WIDTH = 70,
    COUNT = ROWS * WIDTH
};

static uint64_t seed = 1;

TEST(softmax_and_its_logarithm_work_along_any_axis) {
    struct sample x = sample_new(&seed, WF_FLOAT32, WF_SHAPE(ROWS, WIDTH));
    number weights[COUNT];
    number logarithms[COUNT];
    for (int i = 0; i < COUNT; i++) {
        number total = 0;
        for (int j = 0; j < WIDTH; j++) total += expl(x.values[i / WIDTH * WIDTH + j]);
        weights[i] = expl(x.values[i]) / total;
        logarithms[i] = logl(weights[i]);
    }
    assert_near(wf_softmax(x.array, -1), weights, COUNT);
    assert_near(wf_transpose(wf_log_softmax(wf_transpose(x.array), 0)), logarithms, COUNT);
    wf_array far_apart = numbers_upload((number[]){1000, -1000}, WF_FLOAT16, WF_SHAPE(2));
    assert_near(wf_log_softmax(far_apart, 0), (number[]){0, -2000}, 2);
    assert_ok(wf_eval(wf_softmax(wf_zeros(WF_FLOAT32, WF_SHAPE(3, 0)), 1)));
    assert_int_equal(wf_check(wf_softmax(x.array, 2)), WF_ERROR_AXIS);
    free(x.values);
}

static void check_norms(wf_dtype dtype) {
    struct sample x = sample_new(&seed, dtype, WF_SHAPE(ROWS, WIDTH));
    struct sample gain = sample_new(&seed, dtype, WF_SHAPE(WIDTH));
    number centred[COUNT];
    number scaled[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const number *row = &x.values[i - i % WIDTH];
        number mean = 0;
        number power = 0;
        for (int j = 0; j < WIDTH; j++) mean += row[j] / WIDTH;
        for (int j = 0; j < WIDTH; j++) power += row[j] * row[j] / WIDTH;
        number deviation = sqrtl(power - mean * mean + 0.125);
        centred[i] = (x.values[i] - mean) / deviation * gain.values[i % WIDTH] + 3;
        scaled[i] = x.values[i] / sqrtl(power + 0.125);
    }
    wf_stats_reset(NULL);
    assert_near(wf_layer_norm(x.array, gain.array, 3, 0.125), centred, COUNT);
    assert_near(wf_rms_norm(x.array, wf_none(), 0.125), scaled, COUNT);
    assert_int_equal(wf_stats(NULL, WF_STAT_LAUNCHES), 2);
    assert_int_equal(wf_check(wf_rms_norm(x.array, gain.array, -1)), WF_ERROR_VALUE);
    free(x.values);
    free(gain.values);
}

TEST(norms_are_one_kernel_each_and_round_once) {
    check_norms(WF_FLOAT32);
    check_norms(WF_BFLOAT16);
}

TEST(gated_silu_multiplies_by_the_opened_gate) {
    struct sample x = sample_new(&seed, WF_FLOAT32, WF_SHAPE(2, WIDTH));
    number wanted[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        wanted[i] = x.values[i] / (1 + expl(-x.values[i])) * x.values[WIDTH + i];
    assert_near(wf_gated_silu(wf_slice(x.array, "0"), wf_slice(x.array, "1")), wanted, WIDTH);
    free(x.values);
}

TEST(rotary_turns_both_kinds_of_pairs_at_far_positions) {
    const int64_t first = 3000000;
    struct sample x = sample_new(&seed, WF_FLOAT32, WF_SHAPE(2, ROWS, WIDTH));
    for (wf_rotary_pairs pairs = 0; pairs < 2; pairs++) {
        number wanted[2 * COUNT];
        for (int row = 0; row < 2 * ROWS; row++) {
            for (int i = 0; i < WIDTH / 2; i++) {
                int a = row * WIDTH + (pairs == WF_ROTARY_ADJACENT ? 2 * i : i);
                int b = a + (pairs == WF_ROTARY_ADJACENT ? 1 : WIDTH / 2);
                number angle = (first + row % ROWS) * powl(10000, -2.0L * i / WIDTH);
                wanted[a] = x.values[a] * cosl(angle) - x.values[b] * sinl(angle);
                wanted[b] = x.values[a] * sinl(angle) + x.values[b] * cosl(angle);
            }
        }
        wf_array positions = pairs ? wf_arange(first, first + ROWS, 1, WF_INT32) : wf_int(first);
        assert_near(wf_rotary(x.array, positions, 10000, pairs), wanted, COUNT_OF(wanted));
    }
    wf_array odd = wf_slice(x.array, "..., 1:");
    wf_array too_many = wf_zeros(WF_INT32, WF_SHAPE(ROWS + 1));
    assert_int_equal(wf_check(wf_rotary(odd, 0, 100, WF_ROTARY_ADJACENT)), WF_ERROR_SHAPE);
    assert_int_equal(wf_check(wf_rotary(x.array, too_many, 100, 0)), WF_ERROR_SHAPE);
    assert_int_equal(wf_check(wf_rotary(x.array, 0.5, 100, WF_ROTARY_ADJACENT)), WF_ERROR_DTYPE);
    assert_int_equal(wf_check(wf_rotary(x.array, 0, 0, WF_ROTARY_ADJACENT)), WF_ERROR_VALUE);
    free(x.values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax_and_its_logarithm_work_along_any_axis),
        cmocka_unit_test(norms_are_one_kernel_each_and_round_once),
        cmocka_unit_test(gated_silu_multiplies_by_the_opened_gate),
        cmocka_unit_test(rotary_turns_both_kinds_of_pairs_at_far_positions),
    };
    wf_scope scope = wf_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wf_scope_end(scope);
    return failures;
}
