// Elementwise operations against the C library's, within the bounds of docs/numerics.md.
#include "expect.h"
#include "groups.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    CASES = 4096,
    // How an operation is judged.
    EXACT_IF_POSSIBLE = 1,
    KEEPS_SUBNORMALS = 2, // even where the driver flushes them
};

typedef long double real;

static wf_array apply(const char *name, wf_array a, wf_array b) {
    size_t row = 0;
    while (row < wf_elementwise_count() && strcmp(wf_elementwise_name(row), name) != 0) row++;
    return wf_elementwise_apply(row, (wf_array[]){a, b});
}

// ---- Floats ----

static real add(real a, real b) {
    return a + b;
}

static real multiply(real a, real b) {
    return a * b;
}

static real divide(real a, real b) {
    return a / b;
}

static real less(real a, real b) {
    return a < b;
}

static real equal(real a, real b) {
    return a == b;
}

static real reciprocal_root(real x) {
    return 1 / sqrtl(x);
}

struct float_operation {
    const char *name;
    real (*unary)(real);
    real (*binary)(real, real);
    double ulps;
    int rules;
};

// Rounding the reference twice can put it just past half an ULP.
#define NEAREST 0.501

static const struct float_operation arithmetic[] = {
    {"add", NULL, add, NEAREST, 0},
    {"mul", NULL, multiply, NEAREST, 0},
    {"div", NULL, divide, 1, EXACT_IF_POSSIBLE},
    {"sqrt", sqrtl, NULL, 1, EXACT_IF_POSSIBLE | KEEPS_SUBNORMALS},
    {"less", NULL, less, 0, KEEPS_SUBNORMALS},
    {"equal", NULL, equal, 0, KEEPS_SUBNORMALS},
    {"floor", floorl, NULL, 0, KEEPS_SUBNORMALS},
    {"round", rintl, NULL, 0, KEEPS_SUBNORMALS},
    {0},
};

static const struct float_operation functions[] = {
    {"rsqrt", reciprocal_root, NULL, 4, KEEPS_SUBNORMALS},
    {"log", logl, NULL, 4, KEEPS_SUBNORMALS},
    {"log1p", log1pl, NULL, 4, 0},
    {"exp", expl, NULL, 4, 0},
    {"expm1", expm1l, NULL, 4, 0},
    {"pow", NULL, powl, 16, 0},
    {"hypot", NULL, hypotl, 4, 0},
    {"sin", sinl, NULL, 4, 0},
    {"cos", cosl, NULL, 4, 0},
    {"tan", tanl, NULL, 4, 0},
    {"asin", asinl, NULL, 4, 0},
    {"atan2", NULL, atan2l, 4, 0},
    {"tanh", tanhl, NULL, 4, 0},
    {"erf", erfl, NULL, 4, 0},
    {0},
};

static real random_real(int max_exponent) {
    real fraction = ldexpl((real)(int64_t)next_random(), -63);
    return ldexpl(fraction, (int)(next_random() % (2U * max_exponent + 1)) - max_exponent);
}

// Every pair of the special values; then exact quotients, squares, and random pairs.
static void fill_floats(wf_dtype dtype, number *a, number *b) {
    bool is_double = dtype == WF_FLOAT64;
    real huge = is_double ? DBL_MAX : FLT_MAX, least = is_double ? DBL_MIN : FLT_MIN;
    const real special[] = {0,   -0.0,      1,     -1,         0.5,         2.5,      -4,
                            49,  141,       1e10,  21047.113L, huge * 0.9L, -huge,    INFINITY,
                            NAN, -INFINITY, least, least / 64, -least / 3,  least * 9};
    size_t count = COUNT_OF(special);
    for (size_t i = 0; i < CASES; i++) {
        int range = i % 4 == 3 ? ilogbl(huge) : 4;
        real x = random_real(range), y = random_real(range);
        if (i % 4 == 0) {
            y = (real)(next_random() % 2000 + 1);
            x = y * (i % 8 ? y : (real)(next_random() % 2000));
        }
        a[i].real = rounded(i < count * count ? special[i / count] : x, dtype);
        b[i].real = rounded(i < count * count ? special[i % count] : y, dtype);
    }
}

static bool flushes_subnormals(wf_dtype dtype) {
    const char *flaw, *computed_in = wf_dtype_name(dtype == WF_BFLOAT16 ? WF_FLOAT32 : dtype);
    for (size_t i = 0; (flaw = wf_device_flaw(NULL, i)); i++)
        if (strstr(flaw, "subnormal") && strstr(flaw, computed_in)) return true;
    return false;
}

static void check_floats(wf_dtype dtype, const struct float_operation *operation) {
    number *a = numbers(CASES), *b = numbers(CASES), *wanted = numbers(CASES);
    bool *is_open = group_alloc(CASES, sizeof(bool));
    fill_floats(dtype, a, b);
    wf_array x = upload(a, dtype, WF_SHAPE(CASES)), y = upload(b, dtype, WF_SHAPE(CASES));
    for (; operation->name; operation++) {
        bool may_flush = flushes_subnormals(dtype) && !(operation->rules & KEEPS_SUBNORMALS);
        for (size_t i = 0; i < CASES; i++) {
            real answer = operation->unary ? operation->unary(a[i].real)
                                           : operation->binary(a[i].real, b[i].real);
            wanted[i] = (number){answer, answer != 0};
            is_open[i] =
                may_flush && (is_subnormal(a[i].real, dtype) || is_subnormal(answer, dtype) ||
                              (operation->binary && is_subnormal(b[i].real, dtype)));
        }
        expect((struct check){
            operation->name, apply(operation->name, x, y), wanted, CASES, .ulps = operation->ulps,
            .is_open = is_open, .is_exact_if_possible = operation->rules & EXACT_IF_POSSIBLE,
            .operands = {a, operation->binary ? b : NULL}, .operand_dtype = dtype});
    }
}

// A driver that fuses a product into the subtraction leaves its rounding error behind.
static void check_rounding_by_steps(wf_dtype dtype) {
    number *a = numbers(CASES);
    for (size_t i = 0; i < CASES; i++) a[i].real = random_real(4);
    wf_array x = upload(a, dtype, WF_SHAPE(CASES)), y = upload(a, dtype, WF_SHAPE(CASES));
    expect((struct check){"difference of squares", wf_sub(wf_mul(x, x), wf_mul(y, y)),
                          numbers(CASES), CASES, .operands = {a, a}, .operand_dtype = dtype});
}

void check_float32_arithmetic(void) {
    check_floats(WF_FLOAT32, arithmetic);
    check_rounding_by_steps(WF_FLOAT32);
}

void check_float32_functions(void) {
    check_floats(WF_FLOAT32, functions);
}

void check_float64_arithmetic(void) {
    if (!wf_device_limit(NULL, WF_LIMIT_FLOAT64)) return;
    check_floats(WF_FLOAT64, arithmetic);
    check_rounding_by_steps(WF_FLOAT64);
}

void check_float64_functions(void) {
    if (wf_device_limit(NULL, WF_LIMIT_FLOAT64)) check_floats(WF_FLOAT64, functions);
}

static void check_float_cast(wf_dtype from, wf_dtype to) {
    number *a = numbers(CASES), *b = numbers(CASES);
    fill_floats(from, a, b);
    // One more digit than a 16-bit float has makes a tie of every other value.
    for (size_t i = CASES / 2; i < CASES; i++)
        a[i].real =
            rounded(ldexpl((real)(next_random() % (i % 2 ? 4096 : 512)), (int)(i % 41) - 34), from);
    char name[32];
    snprintf(name, sizeof name, "to %s", wf_dtype_name(to));
    expect((struct check){name, wf_astype(upload(a, from, WF_SHAPE(CASES)), to), a, CASES,
                          .operands = {a}, .operand_dtype = from});
}

void check_16_bit_floats(void) {
    static const struct float_operation product[] = {{"mul", NULL, multiply, NEAREST, 0}, {0}};
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        if (!wf_dtype_is_float(dtype) || wf_dtype_size(dtype) != 2) continue;
        check_float_cast(WF_FLOAT32, dtype);
        check_float_cast(dtype, WF_FLOAT32);
        check_floats(dtype, product);
    }
}

// ---- Integers ----

enum integer_operation {
    ADD,
    MULTIPLY,
    FLOOR_DIVIDE,
    REMAINDER,
    LESS,
    SHIFT_RIGHT,
};

static const char *const integer_names[] = {"add",       "mul",  "floor_divide",
                                            "remainder", "less", "bitwise_right_shift"};

static uint64_t floor_quotient(uint64_t a, uint64_t b, wf_dtype dtype) {
    if (b == 0 || !is_signed(dtype)) return b ? a / b : 0;
    int64_t x = (int64_t)a, y = (int64_t)b;
    return y == -1 ? -a : (uint64_t)(x / y - (x % y != 0 && (x < 0) != (y < 0)));
}

static uint64_t integer_answer(enum integer_operation operation, uint64_t a, uint64_t b,
                               wf_dtype dtype) {
    switch (operation) {
    case ADD: return a + b;
    case MULTIPLY: return a * b;
    case FLOOR_DIVIDE: return floor_quotient(a, b, dtype);
    case REMAINDER: return b ? a - b * floor_quotient(a, b, dtype) : 0;
    case LESS: return is_signed(dtype) ? (int64_t)a < (int64_t)b : a < b;
    case SHIFT_RIGHT:
        if (is_signed(dtype)) return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
        return b < 64 ? a >> b : 0;
    }
    return 0;
}

static uint64_t random_integer(void) {
    uint64_t bits = next_random();
    return (uint64_t)((int64_t)bits >> next_random() % 64);
}

static void check_integers(wf_dtype dtype) {
    // An odd count leaves the last word of a narrow dtype partly filled.
    const size_t count = CASES - 1;
    uint64_t top = 1ULL << (8 * wf_dtype_size(dtype) - 1);
    const uint64_t special[] = {0, 1, -1, 7, -7, top, top - 1, 1ULL << 32};
    number *a = numbers(count), *b = numbers(count), *wanted = numbers(count);
    for (size_t i = 0; i < count; i++) {
        a[i].bits = wrapped(i < 64 ? special[i / 8] : random_integer(), dtype);
        b[i].bits = wrapped(i < 64 ? special[i % 8] : random_integer(), dtype);
    }
    wf_array x = upload(a, dtype, WF_SHAPE(count)), y = upload(b, dtype, WF_SHAPE(count));
    struct check check = {.wanted = wanted, count, .operands = {a, b}, .operand_dtype = dtype};
    for (enum integer_operation operation = 0; operation < COUNT_OF(integer_names); operation++) {
        for (size_t i = 0; i < count; i++)
            wanted[i].bits = integer_answer(operation, a[i].bits, b[i].bits, dtype);
        check.name = integer_names[operation];
        check.got = apply(check.name, x, y);
        expect(check);
    }
    for (size_t i = 0; i < count; i++)
        wanted[i].real = is_signed(dtype) ? (float)(int64_t)a[i].bits : (float)a[i].bits;
    check.name = "to float32";
    check.got = wf_astype(x, WF_FLOAT32);
    check.operands[1] = NULL;
    expect(check);
}

void check_64_bit_integers(void) {
    check_integers(WF_INT64);
    check_integers(WF_UINT64);
}

void check_narrow_integers(void) {
    check_integers(WF_INT8);
    check_integers(WF_UINT16);
    check_integers(WF_INT32);
}
