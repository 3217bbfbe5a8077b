// A device that computes as the worst drivers do is found out, and still gives right answers.
#include "numbers.h"

static wf_device *device;

static int open_rough_device(void **state) {
    (void)state;
    assert_ok(wf_device_open("arithmetic=rough", &device));
    wf_device_use(device);
    return 0;
}

static int close_device(void **state) {
    (void)state;
    wf_device_use(NULL);
    wf_device_close(device);
    return 0;
}

static bool has_flaw(const char *name) {
    for (size_t i = 0; wf_device_flaw(device, i); i++)
        if (strcmp(wf_device_flaw(device, i), name) == 0) return true;
    return false;
}

TEST(the_probe_finds_each_flaw_and_leaves_no_trace) {
    if (!device_is_webgpu()) skip();
    assert_true(has_flaw("float32 fma is not fused"));
    assert_true(has_flaw("float32 division is approximate"));
    assert_true(has_flaw("float32 sqrt is approximate"));
    assert_true(has_flaw("float32 comparisons miss NaN"));
    bool has_doubles = wf_device_limit(device, WF_LIMIT_FLOAT64);
    assert_int_equal(has_flaw("float64 division is approximate"), has_doubles);
    assert_int_equal(has_flaw("float64 sqrt is approximate"), has_doubles);
    for (wf_stat stat = 0; wf_stat_name(stat); stat++) assert_int_equal(wf_stats(device, stat), 0);
}

static number computed(const char *name, wf_dtype dtype, number a, number b) {
    wf_scope scope = wf_scope_begin();
    wf_array operands[] = {numbers_upload(&(number){round_to_float(a, dtype)}, dtype, WF_SHAPE(1)),
                           numbers_upload(&b, dtype, WF_SHAPE(1))};
    number *values = numbers_download(apply_by_name(name, operands));
    number value = values[0];
    free(values);
    wf_scope_end(scope);
    return value;
}

TEST(the_prelude_makes_up_for_them) {
    wf_dtype last = wf_device_limit(device, WF_LIMIT_FLOAT64) ? WF_FLOAT64 : WF_FLOAT32;
    for (wf_dtype dtype = WF_FLOAT32; dtype <= last; dtype++) {
        number huge = ldexpl(1.75, float_format(dtype).max_exponent);
        assert_true(computed("div", dtype, 49, 49) == 1);
        assert_true(computed("div", dtype, 141, 141) == 1);
        assert_true(computed("div", dtype, huge, 0.5) == INFINITY);
        assert_true(isnan(computed("div", dtype, 1, NAN)));
        assert_true(isnan(computed("sqrt", dtype, -4, 0)));
        assert_true(computed("sqrt", dtype, 49, 0) == 7);
        assert_true(computed("less", dtype, NAN, 1) == 0);
        number cosine = cosl(round_to_float(21047.113L, dtype));
        assert_true(fabsl(computed("cos", dtype, 21047.113L, 0) - cosine) <=
                    4 * last_place(cosine, dtype));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_probe_finds_each_flaw_and_leaves_no_trace),
        cmocka_unit_test(the_prelude_makes_up_for_them),
    };
    return cmocka_run_group_tests(tests, open_rough_device, close_device);
}
