// Operators and casts give the same bits on every device as the constant folder does on the host.
#include "harness.h"
#include "lang/tree.h"

#include <inttypes.h>
#include <math.h>

enum {
    COUNT = 1024
};

// Every pair of edge cases comes up, and then random values of every magnitude.
static uint64_t sample(wf_dtype dtype, int index, uint64_t *seed) {
    static const double edges[] = {
        0,
        1,
        -1,
        2,
        -7,
        768,
        -0x1p31,
        0x1p31 - 1,
        -0x1p63,
        0x1p63,
        0x1p32,
        0x1p64,
        -0.0,
        NAN,
        INFINITY,
        -INFINITY,
        65519.99,
        65520,
        0x1.0100001p30,
        0x1.00200000001p0,
        0x1.8p-24,
        255.5,
        0x1.8p-140,
        -0x1p-149,
        0x1.8p-1060,
        -0x1p-1074,
    };
    if (index < (int)COUNT_OF(edges)) return lang_constant_from_value(dtype, edges[index]);
    uint64_t bits = random_next(seed);
    if (!dtype_is_float(dtype))
        return lang_wrap(dtype, (uint64_t)((int64_t)bits >> random_below(seed, 64)));
    return lang_constant_from_value(
        dtype, ldexp((double)(int64_t)bits, (int)random_below(seed, 100) - 90));
}

static void store_bits(void *array, wf_dtype dtype, size_t index, uint64_t bits) {
    memcpy((char *)array + index * dtype_size(dtype), &bits, dtype_size(dtype));
}

static bool is_same(wf_dtype dtype, uint64_t got, uint64_t wanted) {
    if (dtype_is_float(dtype) && isnan(lang_constant_value(dtype, wanted)))
        return isnan(lang_constant_value(dtype, got));
    return lang_wrap(dtype, got) == wanted;
}

static void check_casts(wf_device *device, wf_dtype from) {
    static uint64_t inputs[COUNT], values[COUNT], results[COUNT][WF_DTYPE_COUNT];
    uint64_t seed = from;
    for (int i = 0; i < COUNT; i++)
        store_bits(inputs, from, (size_t)i, values[i] = sample(from, i, &seed));
    struct job job = {
        .source = "unchecked kernel void casts(const T x[], ulong out[]) {"
                  "  T v = x[global_id.x];"
                  "  ulong bits[] = {(bool)v, (char)v, (short)v, (int)v, (long)v, (uchar)v, "
                  "(ushort)v, (uint)v,"
                  "    (ulong)v, as_ushort((half)v), as_ushort((bfloat)v), as_uint((float)v), "
                  "as_ulong((double)v)};"
                  "  unroll for (int i = 0; i < 13; i++) out[global_id.x * 13 + i] = bits[i];"
                  "}",
        .definitions = {{"T", dtype_table[from].kernel_name}},
        .block = {64},
        .grid = {COUNT / 64},
        .trusted = true,
        .operands = {ARRAY(inputs), ARRAY(results)},
    };
    assert_ok(run(device, &job));
    for (int i = 0; i < COUNT; i++)
        for (wf_dtype to = 0; to < WF_DTYPE_COUNT; to++)
            if (!is_same(to, results[i][to], lang_constant_cast(from, values[i], to)))
                fail_msg("%s %a as %s gave %#" PRIx64, wf_dtype_name(from),
                         lang_constant_value(from, values[i]), wf_dtype_name(to), results[i][to]);
}

TEST(casts_between_all_dtypes) {
    for (int i = 0; i < MIN(device_count, CRAMPED_DEVICE); i++)
        for (wf_dtype from = 0; from < WF_DTYPE_COUNT; from++) check_casts(devices[i], from);
}

struct formula {
    const char *text;
    enum operation operation;
};

static const struct formula formulas[] = {
    {"a < b", OPERATION_LESS},
    {"a <= b", OPERATION_AT_MOST},
    {"a == b", OPERATION_EQUAL},
    {"a != b", OPERATION_NOT_EQUAL},
    {"!(b > a) ? 0 : 1", OPERATION_LESS},
    {"!(a <= b) ? 0 : 1", OPERATION_AT_MOST},
    {"a + b", OPERATION_ADD},
    {"a - b", OPERATION_SUBTRACT},
    {"a * b", OPERATION_MULTIPLY},
    {"min(a, b)", OPERATION_MIN},
    {"max(a, b)", OPERATION_MAX},
    {"-a", OPERATION_NEGATE},
    {"abs(a)", OPERATION_ABS},
    // The rest are for integers.
    {"a / b", OPERATION_DIVIDE},
    {"a % b", OPERATION_REMAINDER},
    {"a & b", OPERATION_AND},
    {"a | b", OPERATION_OR},
    {"a ^ b", OPERATION_XOR},
    {"~a", OPERATION_NOT},
    {"a << b", OPERATION_SHIFT_LEFT},
    {"a >> b", OPERATION_SHIFT_RIGHT},
    {"popcount(a)", OPERATION_POPCOUNT},
    {"clz(a)", OPERATION_LEADING_ZEROS},
    {"ctz(a)", OPERATION_TRAILING_ZEROS},
    {"mul_hi(a, b)", OPERATION_MULTIPLY_HIGH},
};

enum {
    FLOAT_FORMULAS = 13,
    EDGES = 26
};

static uint64_t expected(enum operation operation, wf_dtype dtype, uint64_t a, uint64_t b) {
    if (operation == OPERATION_SHIFT_LEFT || operation == OPERATION_SHIFT_RIGHT)
        b &= 8 * dtype_size(dtype) - 1;
    wf_dtype own = dtype;
    if (operation == OPERATION_MULTIPLY_HIGH) own = dtype_size(dtype) == 4 ? WF_UINT32 : WF_UINT64;
    uint64_t result =
        lang_fold(operation, own, (uint64_t[3]){lang_wrap(own, a), lang_wrap(own, b)});
    bool is_comparison = operation >= OPERATION_LESS && operation <= OPERATION_NOT_EQUAL;
    return is_comparison ? lang_constant_cast(WF_BOOL, result, dtype) : lang_wrap(dtype, result);
}

static bool is_subnormal(wf_dtype dtype, uint64_t bits) {
    double size = fabs(lang_constant_value(dtype, bits));
    return size > 0 && size < (dtype == WF_FLOAT32 ? 0x1p-126 : 0x1p-1022);
}

static void check_operators(wf_device *device, wf_dtype dtype) {
    static uint64_t left[COUNT], right[COUNT], values[COUNT][2],
        results[COUNT_OF(formulas) * COUNT];
    size_t count = dtype_is_float(dtype) ? FLOAT_FORMULAS : COUNT_OF(formulas);
    uint64_t seed = dtype;
    for (int i = 0; i < COUNT; i++) {
        store_bits(left, dtype, (size_t)i, values[i][0] = sample(dtype, i / EDGES, &seed));
        store_bits(right, dtype, (size_t)i,
                   values[i][1] = sample(dtype, i < EDGES * EDGES ? i % EDGES : i, &seed));
    }
    struct text source = {0};
    text_append(&source, "unchecked kernel void operators(const T x[], const T y[], T out[]) {"
                         "uint i = global_id.x; T a = x[i], b = y[i];");
    for (size_t i = 0; i < count; i++)
        text_format(&source, "out[%zu + i] = %s;", i * COUNT, formulas[i].text);
    text_append(&source, "}");
    struct job job = {.source = text_string(&source),
                      .definitions = {{"T", dtype_table[dtype].kernel_name}},
                      .block = {64},
                      .grid = {COUNT / 64},
                      .trusted = true,
                      .operands = {ARRAY(left), ARRAY(right), ARRAY(results)}};
    assert_ok(run(device, &job));
    text_free(&source);
    for (size_t i = 0; i < count * COUNT; i++) {
        uint64_t got = 0;
        memcpy(&got, (char *)results + i * dtype_size(dtype), dtype_size(dtype));
        const uint64_t *pair = values[i % COUNT];
        // Of -0 and 0, either may count as the smaller.
        bool is_tie = dtype_is_float(dtype) &&
                      lang_fold(OPERATION_EQUAL, dtype, (uint64_t[3]){pair[0], pair[1]});
        enum operation operation = formulas[i / COUNT].operation;
        if (is_tie && (operation == OPERATION_MIN || operation == OPERATION_MAX) && got == pair[0])
            continue;
        uint64_t wanted = expected(operation, dtype, pair[0], pair[1]);
        bool has_subnormal = is_subnormal(dtype, pair[0]) || is_subnormal(dtype, pair[1]) ||
                             is_subnormal(dtype, wanted);
        if (has_subnormal && operation <= OPERATION_MULTIPLY &&
            device_traits(device)->uses_bindings)
            continue;
        if (!is_same(dtype, got, wanted))
            fail_msg("%s: %s at %g, %g gave %#" PRIx64, wf_dtype_name(dtype),
                     formulas[i / COUNT].text, lang_constant_value(dtype, pair[0]),
                     lang_constant_value(dtype, pair[1]), got);
    }
}

TEST(operators_on_edge_cases) {
    const wf_dtype dtypes[] = {WF_INT32, WF_UINT32, WF_INT64, WF_UINT64, WF_FLOAT32, WF_FLOAT64};
    for (int i = 0; i < MIN(device_count, CRAMPED_DEVICE); i++)
        for (size_t j = 0; j < COUNT_OF(dtypes); j++)
            if (dtypes[j] != WF_FLOAT64 || device_traits(devices[i])->has_float64)
                check_operators(devices[i], dtypes[j]);
}

// With a = 1e4 + 1/3, b = 1e-3, n = NaN and i = infinity, in float; double scales them to match.
static const struct {
    const char *text;
    double wanted;
} traps[] = {
    {"(a * a + b) - a * a", 0},
    {"a * a - a * a", 0},
    {"a * a - same * same", 0},
    {"-(a * a) + same * same", 0},
    {"(huge + b) - huge", 0},
    {"(b + huge) + -huge", 0},
    {"huge - (huge - b)", 0},
    {"(b + 0x1p80) - 0x1p80", 0},
    {"(huge + (b + b)) - (huge + b)", 0},
    {"fma(a, b, huge) - huge", 0},
    {"(largest * 4) * 0.25", INFINITY},
    {"largest * 2 - largest", INFINITY},
    {"(largest * 4) / 4", INFINITY},
    {"n * 0", NAN},
    {"i * 0", NAN},
    {"i - i", NAN},
    {"i + -i", NAN},
    {"i / i", NAN},
    {"(b - b) / (b - b)", NAN},
    {"-a * 0", -0.0},
    {"-a * 0 + 0", 0},
    {"0 - (b - b)", 0},
    {"n != n", 1},
    {"n == n", 0},
    {"n >= n", 0},
    {"!(n < b)", 1},
    {"abs(n) >= 0", 0},
    {"n * n >= 0", 0},
    {"abs(n) > -1", 0},
    {"-abs(n) < 1", 0},
    {"(1 + b * b * b) - 1", 0},
    {"(b * b * b - 2) + 2", 0},
    {"(b * b * b + 3) - 3", 0},
    {"(b * 2 + huge) - huge", 0},
    {"n <= INFINITY", 0},
    {"i == INFINITY", 1},
    {"n < b ? b : n", NAN},
    {"n > b ? n : 1", 1},
    {"max(n, 3)", NAN},
    {"min(3, n)", NAN},
    {"isnan(n * b + a)", 1},
    {"(bool)n", 1},
    {"(int)n", 0},
    {"(T)(half)(b + 2048)", 2048},
    {"(T)(int)(float)((int)a * 10000 + 1)", 1e8},
    {"21 * one / (7 * one)", 3},
};

static void check_traps(wf_device *device, bool is_double) {
    struct text source = {0};
    text_append(&source, "unchecked kernel void traps(const double x[], double out[]) {"
                         "T a = x[0], same = x[1], b = x[2], n = x[3], i = x[4], huge = x[5],"
                         "  largest = x[6], one = x[7];");
    for (size_t i = 0; i < COUNT_OF(traps); i++)
        text_format(&source, "out[%zu] = %s;", i, traps[i].text);
    text_append(&source, "}");
    double a = 1e4 + 1.0 / 3;
    double inputs[] = {a,        a,    is_double ? 1e-12 : 1e-3, NAN,
                       INFINITY, 1e20, is_double ? 1e308 : 3e38, 1};
    double results[COUNT_OF(traps)] = {0};
    struct job job = {.source = text_string(&source),
                      .definitions = {{"T", is_double ? "double" : "float"}},
                      .trusted = true,
                      .operands = {ARRAY(inputs), ARRAY(results)}};
    assert_ok(run(device, &job));
    text_free(&source);
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(traps); i++) {
        if (is_same(WF_FLOAT64, ((union scalar){.f = results[i]}).u,
                    ((union scalar){.f = traps[i].wanted}).u))
            continue;
        print_error("%s: %s gave %g\n", job.definitions[0].value, traps[i].text, results[i]);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

TEST(float_arithmetic_is_rounded_step_by_step) {
    check_traps(devices[FULL_DEVICE], false);
}

TEST(double_arithmetic_is_rounded_step_by_step) {
    if (!device_traits(devices[FULL_DEVICE])->has_float64) skip();
    check_traps(devices[FULL_DEVICE], true);
}

TEST(unsuffixed_literals_are_computed_in_the_type_that_is_wanted) {
    if (!device_traits(devices[FULL_DEVICE])->has_float64) skip();
    // With n = 3, k = {7}, and one a double.
    const struct {
        const char *text;
        double wanted;
    } cases[] = {
        {"1.0 / n", 1.0 / 3},
        {"one * sqrt(2.0)", sqrt(2)},
        {"one * sqrt(n)", sqrt(3)},
        {"-max(0.1 * n, 0) / (n + 0.5)", -(0.1 * 3) / 3.5},
        {"n > 0 ? 1.0 / n : 0", 1.0 / 3},
        {"n < 4 ? sqrt(1.0 / k[n - 3]) : k[n] + 0.1", sqrt(1.0 / 7)},
        {"n > 4 ? k[n] : n > 2 ? 0.1 * k[0] : 0.2", 0.1 * 7},
        {"true ? 0.1 * n : n", 0.1 * 3},
        {"(double2(one) * (1.0 / n)).y", 1.0 / 3},
        {"0.1 * n + n + n + n + n + n + n + n + n + n + n + n - 33", 0.1 * 3 + 33 - 33},
        {"(float)(1.0 / n)", 1.0f / 3},
        {"1.0f / n", 1.0f / 3},
        {"sizeof(sqrt(2.0) * n)", 4},
    };
    struct text source = {0};
    text_append(&source,
                "unchecked kernel void weak(double out[], int n, const int k[], double one) {");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        text_format(&source, "out[%zu] = %s;", i, cases[i].text);
    text_append(&source, "}");
    double out[COUNT_OF(cases)] = {0};
    int32_t k[] = {7};
    struct job job = {.source = text_string(&source),
                      .operands = {ARRAY(out), {.value.i = 3}, ARRAY(k), {.value.f = 1}}};
    assert_ok(run(devices[FULL_DEVICE], &job));
    text_free(&source);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!(fabs(out[i] - cases[i].wanted) < 1e-14))
            fail_msg("%s is %.17g", cases[i].text, out[i]);
}

TEST(integer_constants_keep_all_their_bits) {
    const uint64_t large = UINT64_C(1) << 53, past_tie = (UINT64_C(0x1000001) << 36) + 1;
    assert_false(lang_fold(OPERATION_EQUAL, WF_INT64, (uint64_t[3]){large + 1, large}));
    assert_true(lang_fold(OPERATION_LESS, WF_UINT64, (uint64_t[3]){UINT64_MAX - 1, UINT64_MAX}));
    assert_true(lang_constant_value(WF_FLOAT32, lang_constant_cast(WF_INT64, -past_tie,
                                                                   WF_FLOAT32)) == -0x1.000002p60);
}

TEST(arithmetic_in_double_needs_the_feature) {
    if (device_count == 1) skip();
    double x[] = {1.5};
    struct job job = {.source = "unchecked kernel void twice(double x[]) { x[0] += x[0]; }",
                      .operands = {ARRAY(x)}};
    assert_int_equal(run(devices[BARE_DEVICE], &job), WF_ERROR_UNSUPPORTED);
    assert_message("no float64 arithmetic");
}

TEST(scalar_arguments_of_every_size_arrive) {
    for (int i = 0; i < device_count; i++) {
        double out[8] = {0};
        struct job job = {
            "unchecked kernel void echo(double out[], bool a, long b, char c, double d, ushort e,"
            "                           half f, ulong g, float h) {"
            "  out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = f; out[6] = g;"
            "  h += 1; out[7] = h;"
            "}",
            .operands = {ARRAY(out),
                         {.value.u = 1},
                         {.value.i = -(1LL << 40)},
                         {.value.i = -5},
                         {.value.f = 0.1},
                         {.value.u = 65535},
                         {.value.f = 0.5},
                         {.value.u = 1ULL << 63},
                         {.value.f = 2.5}}};
        assert_ok(run(devices[i], &job));
        const double wanted[] = {1, -0x1p40, -5, 0.1, 65535, 0.5, 0x1p63, 3.5};
        assert_memory_equal(out, wanted, sizeof wanted);
    }
}

// Each statement is run on the device with n = 5, and leaves its result in r.
static const struct {
    const char *text;
    int wanted;
} programs[] = {
    {"uint m = n << 20; r = (ulong)m * m <= 0xfffffffful;", 0},
    {"uint m = n << 21; r = mul_hi(m, m) != 0;", 1},
    {"int a = n; r = a++; r = r * 10 + ++a;", 57},
    {"int a = n, b; r = (b = a -= 2) + 1; r += b * 10;", 34},
    {"int a = 0; r = n > 9 && ++a; r = n > 1 || ++a; r = r * 10 + a + (n ? 0 : ++a);", 10},
    {"for (int i = 0; i < 9; i++) { if (i == 2) continue; if (i > n) break; r += i; }", 13},
    {"unroll for (int i = 0; i < 9; i++) { if (i == n - 3) continue; if (i > n) break; r += i; }",
     13},
    {"unroll for (int i = 8; i > 0; i >>= 1) for (int j = 0;; j++) { if (j == n) break; r += i; }",
     75},
    {"int i = n; while (i--) r += 2;", 10},
    {"for (int i = 0, j = n; i < j; i++, j--) r++;", 3},
    {"int t[2][3] = {{1, 2}, {4, 5, 6}}; int i = 0; t[1][i++] += n; r = t[1][0] * 10 + t[0][n - 3] "
     "+ i;",
     91},
    {"r = primes[n - 2] * 100 + primes[1] + len(primes);", 707},
    {"int4 v = int4(1, 2, 3, n) * 2; v.y += v[3]; v = v > 5 ? v : -v; r = v.x + v.y + v.z + v.w;",
     28},
    {"float2 v = sqrt(float2(n - 1, 9)); r = kind(v) + kind(n) + kind((half)n) + (int)(v.x * v.y);",
     327},
    {"uchar c = 250; c += n + 5; char s = 127; s++; r = c * 1000 + s;", 3872},
    {"r = (-n < 1u) + (-n < 1l) * 10 + (n / 2 * 2.0 == 4) * 100;", 110},
    {"unroll if (sizeof(int) == 8) for (int i = 0; i < n; i++) r += i;", 10},
    {"r = -n / 2 * 10 + -n % 3;", -22},
    {"r = first_above(n) + sizeof(double2);", 23},
};

TEST(statements_mean_what_they_mean_in_c) {
    struct text source = {0};
    text_append(
        &source,
        "const int primes[] = {2, 3, 5, 7};"
        "int kind(int x) { return 1; } int kind(float x) { return 20; }"
        "int kind(float2 x) { return 300; }"
        "int first_above(int x) { for (int i = 0;; i++) if (primes[i] > x) return primes[i]; }"
        "unchecked kernel void programs(int out[], int n) {");
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        text_format(&source, "{ int r = 0; %s out[%zu] = r; }\n", programs[i].text, i);
    text_append(&source, "}");
    int results[COUNT_OF(programs)] = {0};
    struct job job = {.source = text_string(&source), .operands = {ARRAY(results), {.value.i = 5}}};
    assert_ok(run(devices[FULL_DEVICE], &job));
    text_free(&source);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (results[i] != programs[i].wanted) fail_msg("%s gave %d", programs[i].text, results[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(casts_between_all_dtypes),
        cmocka_unit_test(operators_on_edge_cases),
        cmocka_unit_test(float_arithmetic_is_rounded_step_by_step),
        cmocka_unit_test(double_arithmetic_is_rounded_step_by_step),
        cmocka_unit_test(unsuffixed_literals_are_computed_in_the_type_that_is_wanted),
        cmocka_unit_test(integer_constants_keep_all_their_bits),
        cmocka_unit_test(arithmetic_in_double_needs_the_feature),
        cmocka_unit_test(scalar_arguments_of_every_size_arrive),
        cmocka_unit_test(statements_mean_what_they_mean_in_c),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
