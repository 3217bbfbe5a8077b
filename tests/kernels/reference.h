// Moves arrays of any dtype to and from the host as long doubles, which hold them all exactly.
#ifndef WEFT_TESTS_KERNELS_REFERENCE_H
#define WEFT_TESTS_KERNELS_REFERENCE_H

#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

typedef long double number;

// Every dtype and larger sizes take minutes on a software driver.
static inline bool runs_long(void) {
    return getenv("WEFT_TEST_LONG") != NULL;
}

static inline number from_float16(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    number magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexpl(fraction, -24)
                                       : ldexpl(1024 + fraction, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

union element {
    uint64_t bits;
    uint32_t word;
    float narrow;
    double wide;
};

static inline number from_bits(wf_dtype dtype, uint64_t bits) {
    int unused = 64 - 8 * (int)dtype_size(dtype);
    switch (dtype) {
    case WF_FLOAT16: return from_float16((uint16_t)bits);
    case WF_BFLOAT16: return (union element){.word = (uint32_t)bits << 16}.narrow;
    case WF_FLOAT32: return (union element){.word = (uint32_t)bits}.narrow;
    case WF_FLOAT64: return (union element){.bits = bits}.wide;
    default: break;
    }
    if (dtype_kind(dtype) == KIND_SIGNED) return (number)((int64_t)(bits << unused) >> unused);
    return (number)(bits << unused >> unused);
}

// Cuts off what the dtype cannot hold. A float16 must be 0 or normal.
static inline uint64_t to_bits(wf_dtype dtype, number value) {
    uint32_t word = (union element){.narrow = (float)value}.word;
    switch (dtype) {
    case WF_BOOL: return value != 0;
    case WF_FLOAT16:
        return (word >> 31 << 15) | (value == 0 ? 0 : ((word << 1 >> 14) - (112 << 10)));
    case WF_BFLOAT16: return word >> 16;
    case WF_FLOAT32: return word;
    case WF_FLOAT64: return (union element){.wide = (double)value}.bits;
    default: return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    }
}

// What an exact whole number becomes in an integer dtype. Floats are left alone.
static inline number wrapped(wf_dtype dtype, number value) {
    return dtype_is_float(dtype) ? value : from_bits(dtype, to_bits(dtype, value));
}

// The caller frees the result.
static inline number *download(wf_array x) {
    if (wf_check(x) != WF_OK) fail_msg("%s", wf_last_error());
    size_t count = (size_t)wf_size(x), size = dtype_size(wf_dtype_of(x));
    char *bytes = malloc(count * size + 1);
    if (wf_read(x, bytes, count * size) != WF_OK) fail_msg("%s", wf_last_error());
    number *values = calloc(count + 1, sizeof *values);
    wf_dtype dtype = wf_dtype_of(x);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + i * size, size);
        values[i] = from_bits(dtype, bits);
    }
    free(bytes);
    return values;
}

enum filling {
    ANY_BITS,    // with NaN, infinities, both zeros and repeats
    SMALL_WHOLE, // -2 to 2, or 0 to 4 if unsigned: sums of these are exact
    NEAR_ONE,    // uniform in [0.5, 1.5)
    BELL,        // nearly normal
    MOSTLY_ZEROS,
};

static inline uint64_t random_bits(uint64_t *seed, wf_dtype dtype, enum filling filling) {
    static const float special[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 1, -1};
    static const uint16_t special16[] = {0x7e00, 0xfe01, 0x7c00, 0xfc00, 0, 0x8000, 0x3c00, 0xbc00};
    if (dtype == WF_BOOL) return random_below(seed, filling == MOSTLY_ZEROS ? 20 : 2) == 0;
    switch (filling) {
    case SMALL_WHOLE:
        return to_bits(dtype, random_below(seed, 5) - (dtype_kind(dtype) == KIND_UNSIGNED ? 0 : 2));
    case NEAR_ONE: return to_bits(dtype, 0.5 + random_unit(seed));
    case BELL:
        return to_bits(dtype,
                       sqrt(-2 * log(1 - random_unit(seed))) * cos(2 * M_PI * random_unit(seed)));
    case MOSTLY_ZEROS: return to_bits(dtype, random_below(seed, 20) == 0);
    default: break;
    }
    int64_t pick = random_below(seed, 40);
    if (pick >= 8) return random_next(seed);
    return dtype == WF_FLOAT16
               ? special16[pick]
               : to_bits(dtype, dtype_is_float(dtype) ? special[pick] : (float)pick - 4);
}

static inline wf_array random_array(uint64_t *seed, wf_dtype dtype, wf_shape shape,
                                    enum filling filling) {
    size_t count = (size_t)shape_count(&shape), size = dtype_size(dtype);
    char *bytes = malloc(count * size + 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(seed, dtype, filling);
        memcpy(bytes + i * size, &bits, size);
    }
    wf_array x = wf_from_host(bytes, dtype, shape);
    free(bytes);
    return x;
}

// With the sign of zero if `is_signed`; any NaN equals any other.
static inline void assert_numbers(wf_array x, const number *expected, int64_t count,
                                  bool is_signed) {
    number *got = download(x);
    assert_int_equal(wf_size(x), count);
    for (int64_t i = 0; i < count; i++) {
        bool signs_match = !is_signed || !signbit(got[i]) == !signbit(expected[i]);
        if (isnan(expected[i]) ? !isnan(got[i]) : got[i] != expected[i] || !signs_match) {
            wf_shape shape = wf_shape_of(x);
            fail_msg("element %ld of %s %s is %.20Lg, not %.20Lg", (long)i,
                     wf_dtype_name(wf_dtype_of(x)), shape_text(&shape).text, got[i], expected[i]);
        }
    }
    free(got);
}

#define assert_holds(x, ...)                                \
    do {                                                    \
        const number listed[] = {__VA_ARGS__};              \
        assert_numbers(x, listed, COUNT_OF(listed), false); \
    } while (0)

#define VECTOR_OF(type, dtype, ...)            \
    wf_from_host((type[]){__VA_ARGS__}, dtype, \
                 WF_SHAPE(sizeof((type[]){__VA_ARGS__}) / sizeof(type)))
#define FLOATS(...) VECTOR_OF(float, WF_FLOAT32, __VA_ARGS__)
#define INTS(...) VECTOR_OF(int32_t, WF_INT32, __VA_ARGS__)

static inline void assert_refused(wf_array x, wf_status code, const char *words) {
    assert_int_equal(wf_check(x), code);
    if (!strstr(wf_last_error(), words)) fail_msg("no '%s' in: %s", words, wf_last_error());
}

static inline void on_device(const char *options, void (*check)(void)) {
    wf_device *device;
    if (wf_device_open(options, &device) != WF_OK) fail_msg("%s", wf_last_error());
    wf_device_use(device);
    wf_scope scope = wf_scope_begin();
    check();
    wf_scope_end(scope);
    wf_device_use(NULL);
    wf_device_close(device);
}

// The least that WebGPU promises, with a grid that small data passes.
#define POOR_DEVICE "limits=default,features=none,grid_blocks=16,processors=1"
#define SMALL_BINDINGS "workgroup_size=32,binding_bytes=64K"

static inline void on_unusual_devices(void (*check)(void)) {
    on_device(POOR_DEVICE, check);
    if (!runs_long()) return;
    on_device(SMALL_BINDINGS, check);
    on_device("limits=default,features=none,workgroup_size=256", check);
    on_device("workgroup_size=1024", check);
}

// For cmocka: each test's arrays end with it.
static inline int open_scope(void **state) {
    static wf_scope scope;
    scope = wf_scope_begin();
    *state = &scope;
    return 0;
}

static inline int close_scope(void **state) {
    wf_device_use(NULL);
    wf_scope_end(*(wf_scope *)*state);
    return 0;
}

#define SCOPED(test) cmocka_unit_test_setup_teardown(test, open_scope, close_scope)

#endif
