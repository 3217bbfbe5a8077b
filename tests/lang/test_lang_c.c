// What a C programmer types means what it means to the host's compiler.
#include "harness.h"
#include "nvrtc_check.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>

struct sample {
    const char *text;
    double wanted;
};

#define SAME(...) \
    { #__VA_ARGS__, (double)(__VA_ARGS__) }
#define TYPE(...) SAME(sizeof(__VA_ARGS__) * ((__VA_ARGS__)-1 > 0 ? 1 : 100))

static void compile_as_cuda(const struct job *job) {
    if (!has_nvrtc()) return;
    struct text cuda = {0};
    struct lang_request request = job_request(job);
    assert_ok(append_as_cuda(&cuda, &request));
    assert_ok(compile_with_nvrtc(&cuda));
}

// The samples see the float `x`, which the compiler does not know.
static void check(const struct sample samples[], size_t count, float x, double tolerance) {
    struct text source = {0};
    text_append(&source, "unchecked kernel void samples(double out[], float x) {");
    for (size_t i = 0; i < count; i++) text_format(&source, "out[%zu] = %s;\n", i, samples[i].text);
    text_append(&source, "}");
    double results[64] = {0};
    struct job job = {.source = text_string(&source), .operands = {ARRAY(results), {.value.f = x}}};
    assert_ok(run(devices[FULL_DEVICE], &job));
    compile_as_cuda(&job);
    text_free(&source);
    for (size_t i = 0; i < count; i++) {
        double got = results[i], wanted = samples[i].wanted;
        if (got != wanted && !(fabs(got - wanted) <= tolerance * fabs(wanted)))
            fail_msg("%s gave %a, not %a", samples[i].text, got, wanted);
    }
}

// clang-format off
TEST(integer_types_have_all_their_spellings) {
    const struct sample samples[] = {
        TYPE(unsigned), TYPE(signed), TYPE(unsigned int), TYPE(int unsigned), TYPE(signed char),
        TYPE(unsigned char), TYPE(short int), TYPE(unsigned short), TYPE(long int), TYPE(long long),
        TYPE(unsigned long), TYPE(long unsigned long int), TYPE(int8_t), TYPE(int16_t),
        TYPE(int32_t), TYPE(int64_t), TYPE(uint8_t), TYPE(uint16_t), TYPE(uint32_t), TYPE(uint64_t),
        TYPE(size_t), TYPE(ptrdiff_t),
    };
    check(samples, COUNT_OF(samples), 0, 0);
}

TEST(constants_keep_all_their_digits) {
    float x = 3;
    const struct sample samples[] = {
        SAME(M_E), SAME(M_LOG2E), SAME(M_LOG10E), SAME(M_LN2), SAME(M_LN10), SAME(M_PI),
        SAME(M_PI_2), SAME(M_PI_4), SAME(M_1_PI), SAME(M_2_PI), SAME(M_2_SQRTPI), SAME(M_SQRT2),
        SAME(M_SQRT1_2), SAME(FLT_MIN), SAME(FLT_MAX), SAME(FLT_EPSILON), SAME(DBL_MIN),
        SAME(DBL_MAX), SAME(DBL_EPSILON), SAME(INT_MIN), SAME(INT_MAX), SAME(UINT_MAX),
        SAME(LONG_MIN), SAME(LONG_MAX % 1000), SAME(ULONG_MAX % 1000),
        {"M_PI * x", (float)M_PI * x},
    };
    check(samples, COUNT_OF(samples), x, 0);
}

TEST(float_functions_take_and_give_floats) {
    float x = 0.625f;
    const struct sample near[] = {
        SAME(sqrtf(x)), SAME(cbrtf(-x)), SAME(expf(x)), SAME(exp2f(x)), SAME(expm1f(x)),
        SAME(logf(x)), SAME(log2f(x)), SAME(log10f(x)), SAME(log1pf(x)), SAME(erff(x)),
        SAME(erfcf(x)), SAME(lgammaf(x)), SAME(sinf(x)), SAME(cosf(x)), SAME(tanf(x)),
        SAME(asinf(x)), SAME(acosf(x)), SAME(atanf(x)), SAME(sinhf(x)), SAME(coshf(x)),
        SAME(tanhf(x)), SAME(asinhf(x)), SAME(acoshf(x + 1)), SAME(atanhf(x)), SAME(hypotf(x, 2)),
        SAME(powf(x, -3)), SAME(powf(2, -1)), SAME(atan2f(x, -2)), {"rsqrtf(x)", 1 / sqrtf(x)},
    };
    check(near, COUNT_OF(near), x, 8 * FLT_EPSILON);
    const struct sample exact[] = {
        SAME(fabsf(-x)), SAME(floorf(-x)), SAME(ceilf(x)), SAME(truncf(-3 * x)), SAME(rintf(4 * x)),
        SAME(rint(4 * x)), SAME(roundf(4 * x)), SAME(roundf(-4 * x)), SAME(roundf(x - 0.12500003f)),
        SAME(roundf(x * INFINITY)), SAME(fminf(x, NAN)), SAME(fmaxf(NAN, x)), SAME(fminf(x, -1)),
        SAME(fmaxf(x, -1)), SAME(fmodf(-7, x)), SAME(remainderf(7, x)), SAME(remainderf(-3, x)),
        SAME(remainderf(1.5f * x, x)), SAME(remainderf(2.5f * x, -x)), SAME(copysignf(x, -1)),
        SAME(nextafterf(x, 1)), SAME(fmaf(x, 2, 3)), SAME(ldexpf(x, -3)), SAME(cbrtf(x * x * x)),
        {"fabsf(0.1)", 0.1f}, SAME(erfcf(0 * x)), SAME(sizeof(sqrtf(2))), SAME(ldexpf(x, INT_MAX)), SAME(ldexpf(x, INT_MIN)),
    };
    check(exact, COUNT_OF(exact), x, 0);
}

TEST(plain_names_work_in_double_where_one_is_wanted) {
    if (!device_traits(devices[FULL_DEVICE])->has_float64) skip();
    const struct sample samples[] = {
        SAME(fabs(-0.1)), SAME(fmod(7, 2) / 2), SAME(fmin(0.1, 1)), SAME(ldexp(0.1, 900)),
        SAME(cbrt(2)), SAME(erfc(5)), SAME(lgamma(0.1)),
    };
    check(samples, COUNT_OF(samples), 0, 8 * DBL_EPSILON);
}
// clang-format on

TEST(declarations_take_c_s_qualifiers_and_a_source_s_own_names_come_first) {
    uint32_t out[1] = {0};
    struct job job = {
        "static const unsigned STEP = 3; const int M_PI = 100; unsigned const TABLE[] = {1, 20};"
        "static inline unsigned long twice(unsigned const a) { return 2 * a; }"
        "int fmin(int a, int b) { return 1000; }"
        "unchecked kernel void k(unsigned out[]) {"
        "  static const T ones = -1; static shared size_t room[1];"
        "  for (unsigned i = 0; i < 2; i++) out[0] += twice(STEP) + TABLE[i];"
        "  out[0] += M_PI + fmin(1, 2) + ones + sizeof(room[0]); }",
        .definitions = {{"T", "unsigned char"}, {"size_t", "uint"}},
        .operands = {ARRAY(out)},
    };
    assert_ok(run(devices[FULL_DEVICE], &job));
    assert_int_equal(out[0], 12 + 21 + 100 + 1000 + 255 + 4);
}

TEST(wide_atomics_work_on_cuda_and_are_refused_on_webgpu) {
    int64_t signs[3] = {0};
    uint64_t words[6] = {0, UINT64_MAX};
    double reals[5] = {0, 1, 1};
    struct job job = {
        "kernel void count(atomic long signs[], atomic ulong words[], atomic double reals[]) {"
        "  shared atomic ulong total[1]; long i = global_id.x;"
        "  if (thread_id.x == 0) atomic_store(total[0], 0);"
        "  barrier(); atomic_add(total[0], 1ul << 31); barrier();"
        "  if (thread_id.x == 0) atomic_add(words[0], atomic_load(total[0]));"
        "  atomic_min(signs[0], -i << 32); atomic_max(signs[1], i - 9 << 32);"
        "  atomic_add(signs[2], -1l << 32);"
        "  atomic_and(words[1], ~(1ul << 56 + i % 8)); atomic_or(words[2], 1ul << 56 + i % 8);"
        "  atomic_xor(words[3], i + 1 << 32); atomic_max(words[5], ~(ulong)i);"
        "  if (atomic_compare_exchange(words[4], 0, 7ul << 32) == 0) atomic_add(reals[4], 1);"
        "  atomic_add(reals[0], 1 + 0x1p-40); atomic_min(reals[1], -i); atomic_max(reals[2], i);"
        "  if (atomic_exchange(reals[3], 0.1) == 0) atomic_add(reals[4], 10);"
        "}",
        .block = {64},
        .grid = {4},
        .operands = {ARRAY(signs), ARRAY(words), ARRAY(reals)},
    };
    compile_as_cuda(&job);
    if (device_traits(devices[FULL_DEVICE])->uses_bindings) {
        assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_UNSUPPORTED);
        assert_message("WebGPU has no 64-bit atomics; use CUDA, or make 'total' int");
        return;
    }
    assert_ok(run(devices[FULL_DEVICE], &job));
    const int64_t unit = INT64_C(1) << 32;
    const uint64_t top = UINT64_C(0xff) << 56;
    assert_memory_equal(signs, ((int64_t[]){-255 * unit, 246 * unit, -256 * unit}), sizeof signs);
    assert_memory_equal(words,
                        ((uint64_t[]){128 * unit, ~top, top, 256 * unit, 7 * unit, UINT64_MAX}),
                        sizeof words);
    assert_memory_equal(reals, ((double[]){256 + 0x1p-32, -255, 255, 0.1, 11}), sizeof reals);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_types_have_all_their_spellings),
        cmocka_unit_test(constants_keep_all_their_digits),
        cmocka_unit_test(float_functions_take_and_give_floats),
        cmocka_unit_test(plain_names_work_in_double_where_one_is_wanted),
        cmocka_unit_test(declarations_take_c_s_qualifiers_and_a_source_s_own_names_come_first),
        cmocka_unit_test(wide_atomics_work_on_cuda_and_are_refused_on_webgpu),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
