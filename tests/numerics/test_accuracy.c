// Sweeps each math function over its range, against long double.
//
// WEFT_SWEEP=N takes N points for each function and prints the worst errors. WEFT_SWEEP=all prints
// them for every float32, checked on the device against float64; that needs a real GPU.
#include "numbers.h"

#include <stdio.h>

enum bound {
    EXACT,
    DIVISION, // rounded correctly on CUDA; elsewhere within 1 ULP, and exact where that is possible
    FOUR_ULP,
    EIGHT_ULP,
    LOG_OF_GAMMA, // 8 ULP; for negative x, of 1 or lgamma(-x) if larger, since the terms can cancel
    POWER,        // 16 ULP
    LOG_OF_SUM,   // 4 ULP of the result or of the larger operand, since the two can cancel
    ACTIVATION,   // 4e-6 relative or 1e-7 absolute, scaled down for float64
};

static const double limits[] = {0.5, 1, 4, 8, 8, 16, 4, 1};

struct function {
    const char *name; // of an operation, or a call in the kernel language
    enum bound bound;
    number (*unary)(number);
    number (*binary)(number, number);
};

// clang-format off
static number divide(number a, number b) { return a / b; }
static number reciprocal(number x) { return 1 / x; }
static number rsqrt(number x) { return 1 / sqrtl(x); }
static number sign(number x) { return isnan(x) ? x : (x > 0) - (x < 0); }
static number is_finite(number x) { return isfinite(x) != 0; }
static number is_infinite(number x) { return isinf(x) != 0; }
static number is_nan(number x) { return isnan(x) != 0; }
static number sign_bit(number x) { return signbit(x) != 0; }
static number sigmoid(number x) { return 1 / (1 + expl(-x)); }
static number silu(number x) { return x * sigmoid(x); }
static number gelu_quick(number x) { return x * sigmoid(1.702L * x); }
static number elu(number x) { return x > 0 ? x : expm1l(x); }
static number hard_sigmoid(number x) { return isnan(x) ? x : fminl(fmaxl((x + 3) / 6, 0), 1); }
static number hard_swish(number x) { return x * hard_sigmoid(x); }
static number gelu_erf(number x) { return x / 2 * erfcl(-x / sqrtl(2)); }
static number fraction_of(number x) { return frexpl(x, &(int){0}); }
static number exponent_of(number x) { return isfinite(x) && x != 0 ? ilogbl(x) + 1 : 0; }
// clang-format on

static number scaled(number a, number b) {
    return ldexpl(a, isnan(b) ? 0 : (int)fmaxl(fminl(b, 5000), -5000));
}

static number bessel_i0(number x) {
    if (!(fabsl(x) < 800)) return fabsl(x) * INFINITY;
    number sum = 1, term = 1;
    for (int k = 1; term > sum * 0x1p-70L; k++) sum += term *= x * x / (4.0L * k * k);
    return sum;
}

static number gelu(number x) {
    return x / 2 * (1 + tanhl(sqrtl(2 / acosl(-1)) * (x + 0.044715L * x * x * x)));
}

static number floor_remainder(number a, number b) {
    number rest = fmodl(a, b);
    if (rest == 0) return copysignl(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static number floor_divide(number a, number b) {
    if (b == 0) return a / b;
    number rest = fmodl(a, b);
    number whole = rintl((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    return whole == 0 ? copysignl(0, a / b) : whole;
}

static number logaddexp(number a, number b) {
    if (isnan(a) || isnan(b)) return NAN;
    return isinf(a) && a == b ? a : fmaxl(a, b) + log1pl(expl(-fabsl(a - b)));
}

static const struct function functions[] = {
    {"floor", EXACT, floorl, NULL},
    {"ceil", EXACT, ceill, NULL},
    {"trunc", EXACT, truncl, NULL},
    {"round", EXACT, rintl, NULL},
    {"sign", EXACT, sign, NULL},
    {"isfinite", EXACT, is_finite, NULL},
    {"isinf", EXACT, is_infinite, NULL},
    {"isnan", EXACT, is_nan, NULL},
    {"signbit", EXACT, sign_bit, NULL},
    {"copysign", EXACT, NULL, copysignl},
    {"remainder", EXACT, NULL, floor_remainder},
    {"fabs(a)", EXACT, fabsl, NULL},
    {"fmin(a, b)", EXACT, NULL, fminl},
    {"fmax(a, b)", EXACT, NULL, fmaxl},
    {"fmod(a, b)", EXACT, NULL, fmodl},
    {"ldexp(a, (int)b)", EXACT, NULL, scaled},
    {"frexp_fraction(a)", EXACT, fraction_of, NULL},
    {"frexp_exponent(a)", EXACT, exponent_of, NULL},
    {"div", DIVISION, NULL, divide},
    {"reciprocal", DIVISION, reciprocal, NULL},
    {"sqrt", DIVISION, sqrtl, NULL},
    {"floor_divide", FOUR_ULP, NULL, floor_divide},
    {"rsqrt", FOUR_ULP, rsqrt, NULL},
    {"cbrt(a)", FOUR_ULP, cbrtl, NULL},
    {"hypot", FOUR_ULP, NULL, hypotl},
    {"exp", FOUR_ULP, expl, NULL},
    {"exp2", FOUR_ULP, exp2l, NULL},
    {"expm1", FOUR_ULP, expm1l, NULL},
    {"log", FOUR_ULP, logl, NULL},
    {"log1p", FOUR_ULP, log1pl, NULL},
    {"log2", FOUR_ULP, log2l, NULL},
    {"log10", FOUR_ULP, log10l, NULL},
    {"logaddexp", LOG_OF_SUM, NULL, logaddexp},
    {"pow", POWER, NULL, powl},
    {"erf", FOUR_ULP, erfl, NULL},
    {"erfc(a)", EIGHT_ULP, erfcl, NULL},
    {"lgamma(a)", LOG_OF_GAMMA, lgammal, NULL},
    {"i0(a)", EIGHT_ULP, bessel_i0, NULL},
    {"sin", FOUR_ULP, sinl, NULL},
    {"cos", FOUR_ULP, cosl, NULL},
    {"tan", FOUR_ULP, tanl, NULL},
    {"asin", FOUR_ULP, asinl, NULL},
    {"acos", FOUR_ULP, acosl, NULL},
    {"atan", FOUR_ULP, atanl, NULL},
    {"atan2", FOUR_ULP, NULL, atan2l},
    {"sinh", FOUR_ULP, sinhl, NULL},
    {"cosh", FOUR_ULP, coshl, NULL},
    {"tanh", FOUR_ULP, tanhl, NULL},
    {"asinh", FOUR_ULP, asinhl, NULL},
    {"acosh", FOUR_ULP, acoshl, NULL},
    {"atanh", FOUR_ULP, atanhl, NULL},
    {"elu", FOUR_ULP, elu, NULL},
    {"sigmoid", ACTIVATION, sigmoid, NULL},
    {"silu", ACTIVATION, silu, NULL},
    {"gelu", ACTIVATION, gelu, NULL},
    {"gelu_erf(a)", ACTIVATION, gelu_erf, NULL},
    {"gelu_quick", ACTIVATION, gelu_quick, NULL},
    {"hard_sigmoid", ACTIVATION, hard_sigmoid, NULL},
    {"hard_swish", ACTIVATION, hard_swish, NULL},
};

// ---- Points ----

enum {
    SPECIALS = 32,
    QUICK_POINTS = 8000,
};

static number special_point(size_t index, wf_dtype dtype) {
    number top = ldexpl(1, float_format(dtype).max_exponent);
    number largest = 2 * top - last_place(top, dtype);
    // The last is the double that lies nearest to a multiple of pi / 2.
    number sizes[SPECIALS / 2] = {0,
                                  1,
                                  2,
                                  3,
                                  0.5,
                                  2.5,
                                  7,
                                  21,
                                  1e4,
                                  INFINITY,
                                  NAN,
                                  largest,
                                  smallest_normal(dtype),
                                  smallest_normal(dtype) / 3,
                                  last_place(0, dtype),
                                  0x1.6ac5b262ca1ffp849};
    return round_to_float(index % 2 ? -sizes[index / 2] : sizes[index / 2], dtype);
}

static number overflow_logarithm(wf_dtype dtype) {
    return (float_format(dtype).max_exponent + 1) * M_LN2;
}

static number random_point(uint64_t *seed, wf_dtype dtype) {
    number unit = (int64_t)random_next(seed) * 0x1p-63L;
    switch (random_below(seed, 8)) {
    case 0: return float_from_bits(random_next(seed), dtype);
    case 1: return unit;
    case 2: return 6 * unit;
    case 3: return 1.2L * overflow_logarithm(dtype) * unit;
    case 4: return ldexpl(unit, (int)random_below(seed, 70) - 35);
    case 5: return 1 + ldexpl(unit, -(int)random_below(seed, float_format(dtype).digits));
    case 6: return random_below(seed, 100000) * acosl(0);
    default: return rintl(20 * unit);
    }
}

// Some second operands bring a power to the ends of the range, and some divide the first exactly.
static void random_pair(uint64_t *seed, wf_dtype dtype, number *x, number *y) {
    *x = round_to_float(random_point(seed, dtype), dtype);
    *y = random_point(seed, dtype);
    int64_t kind = random_below(seed, 8);
    if (kind == 0) *y = (2 * random_unit(seed) - 1) * overflow_logarithm(dtype) / logl(fabsl(*x));
    if (kind == 1) {
        int exponent = (int)random_below(seed, 2 * float_format(dtype).max_exponent);
        *y = ldexpl(random_below(seed, 4096), exponent - 6 - float_format(dtype).max_exponent);
        *x = round_to_float(*y * random_below(seed, 4096), dtype);
    }
    *y = round_to_float(*y, dtype);
}

struct points {
    wf_dtype dtype;
    size_t count;
    number *x, *y;
    wf_array operands[2];
};

static struct points points_new(wf_dtype dtype, size_t count) {
    struct points points = {dtype, count, numbers_new(count), numbers_new(count), {{0}}};
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++) {
        points.x[i] = special_point(i % SPECIALS, dtype);
        points.y[i] = special_point(i / SPECIALS % SPECIALS, dtype);
        if (i < (size_t)SPECIALS * SPECIALS) continue;
        random_pair(&seed, dtype, &points.x[i], &points.y[i]);
    }
    points.operands[0] = numbers_upload(points.x, dtype, WF_SHAPE(count));
    points.operands[1] = numbers_upload(points.y, dtype, WF_SHAPE(count));
    return points;
}

// ---- Errors ----

static wf_array apply(const struct function *function, const wf_array *operands) {
    if (!strchr(function->name, '(')) return apply_by_name(function->name, operands);
    return apply_formula(function->name, operands, function->binary ? 2 : 1);
}

// The list has names between spaces.
static bool is_listed(const char *list, const struct function *function) {
    char word[32];
    (void)snprintf(word, sizeof word, " %.*s ", (int)strcspn(function->name, "("), function->name);
    return strstr(list, word);
}

// These take a subnormal operand at its value on every device.
static bool reads_subnormals(const struct function *function) {
    return is_listed(
        " floor ceil trunc round sign isfinite isinf isnan signbit copysign sqrt rsqrt "
        "log log1p log2 log10 pow fabs fmin fmax cbrt frexp_fraction frexp_exponent ",
        function);
}

// In the units of the function's bound. A wrong special value or sign is an infinite error.
static number error_at(const struct function *function, wf_dtype dtype, number x, number y,
                       number got) {
    number wanted = function->unary ? function->unary(x) : function->binary(x, y);
    number rounded = round_to_float(wanted, dtype);
    if (isnan(wanted) || isnan(got)) return isnan(wanted) == isnan(got) ? 0 : INFINITY;
    if (isinf(rounded) || isinf(got)) return got == rounded ? 0 : INFINITY;
    bool cancels = function->bound == LOG_OF_SUM || (function->bound == LOG_OF_GAMMA && x < 0);
    bool picks_a_zero = x == 0 && y == 0 && is_listed(" fmin fmax ", function);
    if (signbit(got) != signbit(wanted) && !cancels && !picks_a_zero) return INFINITY;
    if (got == 0 && may_flush(wanted, dtype) &&
        (wanted != x || !reads_subnormals(function) || function->bound == POWER))
        return 0;
    number miss = fabsl(got - wanted);
    if (function->bound == ACTIVATION && dtype_size(dtype) > 2)
        return ldexpl(miss / fmaxl(4e-6L * fabsl(wanted), 1e-7L), float_format(dtype).digits - 24);
    if (function->bound == DIVISION && rounded == wanted && miss > 0) return INFINITY;
    if (function->bound == LOG_OF_SUM && may_flush(expl(-fabsl(x - y)), dtype))
        miss = fminl(miss, fabsl(got - fmaxl(x, y)));
    if (function->bound == LOG_OF_SUM) wanted = fmaxl(fabsl(wanted), fabsl(fmaxl(x, y)));
    if (function->bound == LOG_OF_GAMMA && x < 0)
        wanted = fmaxl(fmaxl(fabsl(wanted), 1), lgammal(-x));
    return miss / last_place(wanted, dtype);
}

static bool report(const struct function *function, wf_dtype dtype, double worst, double x,
                   double y) {
    double limit = limits[function->bound];
    if (function->bound == DIVISION && !device_is_webgpu()) limit = 0.5;
    // Computed in float32 and rounded again.
    if (dtype_size(dtype) == 2) limit = 0.51;
    bool passes = worst <= limit;
    if (!passes || getenv("WEFT_SWEEP"))
        printf("%-17s %-8s %6.2f at %.17g, %.17g%s\n", function->name, wf_dtype_name(dtype), worst,
               x, function->binary ? y : 0, passes ? "" : "  PAST THE BOUND");
    return passes;
}

static bool sweep_function(const struct function *function, const struct points *points) {
    wf_array result = apply(function, points->operands);
    number *got = numbers_download(result);
    number worst = 0;
    size_t at = 0;
    bool takes_all = reads_subnormals(function);
    for (size_t i = 0; i < points->count; i++) {
        if (!takes_all && (may_flush(points->x[i], points->dtype) ||
                           (function->binary && may_flush(points->y[i], points->dtype))))
            continue;
        number error = error_at(function, points->dtype, points->x[i], points->y[i], got[i]);
        if (error <= worst) continue;
        worst = error;
        at = i;
    }
    free(got);
    wf_release(result);
    return report(function, points->dtype, (double)worst, (double)points->x[at],
                  (double)points->y[at]);
}

static bool sweeps_every_float(void) {
    const char *setting = getenv("WEFT_SWEEP");
    return setting && strcmp(setting, "all") == 0;
}

// A NULL list takes every function.
static void sweep(wf_dtype dtype, const char *only) {
    if (sweeps_every_float()) skip();
    const char *setting = getenv("WEFT_SWEEP");
    wf_scope scope = wf_scope_begin();
    struct points points = points_new(dtype, setting ? strtoul(setting, NULL, 10) : QUICK_POINTS);
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!only || is_listed(only, &functions[i]))
            failures += !sweep_function(&functions[i], &points);
    free(points.x);
    free(points.y);
    wf_scope_end(scope);
    assert_int_equal(failures, 0);
}

TEST(float32_functions_meet_their_bounds) {
    sweep(WF_FLOAT32, NULL);
}

TEST(float64_functions_meet_their_bounds) {
    if (!wf_device_limit(NULL, WF_LIMIT_FLOAT64)) skip();
    sweep(WF_FLOAT64, NULL);
}

TEST(sixteen_bit_functions_round_the_float32_result) {
    sweep(WF_FLOAT16, " div sqrt exp round ");
    sweep(WF_BFLOAT16, " div log copysign ");
}

// ---- Every float32 ----

// One row for each sign and exponent; the first two rows are the subnormal numbers.
static wf_array every_float32(void) {
    number scales[2 * 255];
    number leading_bits[COUNT_OF(scales)];
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        scales[i] = ldexpl(i % 2 ? -1 : 1, MAX((int)i / 2, 1) - 127);
        leading_bits[i] = i >= 2 || device_is_webgpu();
    }
    wf_shape column = WF_SHAPE(COUNT_OF(scales), 1);
    wf_array fractions = wf_mul(wf_arange(0, 1 << 23, 1, WF_FLOAT32), 0x1p-23);
    return wf_mul(wf_add(fractions, numbers_upload(leading_bits, WF_FLOAT32, column)),
                  numbers_upload(scales, WF_FLOAT32, column));
}

static bool sweep_every_float32(const struct function *function) {
    wf_scope scope = wf_scope_begin();
    wf_array x = every_float32();
    wf_array wide = wf_astype(x, WF_FLOAT64);
    wf_array got = apply(function, &x);
    wf_array wanted = apply(function, &wide);
    wf_array size = wf_maximum(wf_abs(wanted), 0x1p-126);
    wf_array unit = function->bound == ACTIVATION ? wf_maximum(wf_mul(size, 4e-6), 1e-7)
                                                  : wf_exp2(wf_sub(wf_floor(wf_log2(size)), 23));
    if (function->bound == LOG_OF_GAMMA) {
        wf_array term = wf_maximum(apply(function, (wf_array[]){wf_abs(wide)}), 1);
        unit = wf_where(wf_less(x, 0), wf_maximum(unit, wf_mul(term, 0x1p-23)), unit);
    }
    wf_array errors = wf_div(wf_abs(wf_sub(got, wanted)), unit);
    wf_array agree = wf_logical_and(wf_isnan(got), wf_isnan(wanted));
    agree = wf_logical_or(
        agree, wf_logical_and(wf_isinf(got), wf_equal(got, wf_astype(wanted, WF_FLOAT32))));
    if (device_is_webgpu())
        agree = wf_logical_or(agree, wf_logical_and(wf_equal(got, 0), wf_equal(size, 0x1p-126)));
    number *row_errors = numbers_download(wf_max(wf_where(agree, 0, errors), WF_AXES(1)));
    int at = 0;
    for (int row = 0; row < wf_dim(x, 0); row++)
        if (isnan(row_errors[row]) || row_errors[row] > row_errors[at]) at = row;
    bool passes = report(function, WF_FLOAT32, (double)row_errors[at],
                         ldexp(at % 2 ? -1 : 1, at / 2 - 127), 0);
    free(row_errors);
    wf_scope_end(scope);
    return passes;
}

TEST(every_float32_meets_the_bounds) {
    if (!sweeps_every_float()) skip();
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (functions[i].unary && functions[i].bound != EXACT)
            failures += !sweep_every_float32(&functions[i]);
    assert_int_equal(failures, 0);
}

// An argument picks tests by a pattern, so that a long sweep can run in several processes.
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(float32_functions_meet_their_bounds),
        cmocka_unit_test(float64_functions_meet_their_bounds),
        cmocka_unit_test(sixteen_bit_functions_round_the_float32_result),
        cmocka_unit_test(every_float32_meets_the_bounds),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
