// Every dtype on the host, as long double, which holds each of their values exactly.
#ifndef WEFT_TESTS_NUMERICS_NUMBERS_H
#define WEFT_TESTS_NUMERICS_NUMBERS_H

#include "base/dtype.h"
#include "base/memory.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

typedef long double number;

struct float_format {
    int digits;
    int max_exponent; // the smallest normal number is 2^(1 - max_exponent)
};

static inline struct float_format float_format(wf_dtype dtype) {
    return (struct float_format){dtype_table[dtype].fraction_bits + 1,
                                 dtype_table[dtype].max_exponent};
}

static inline number smallest_normal(wf_dtype dtype) {
    return ldexpl(1, 1 - float_format(dtype).max_exponent);
}

static inline number last_place(number x, wf_dtype dtype) {
    return ldexpl(1,
                  ilogbl(fmaxl(fabsl(x), smallest_normal(dtype))) + 1 - float_format(dtype).digits);
}

static inline number round_to_float(number x, wf_dtype dtype) {
    if (!isfinite(x)) return x;
    number rounded = rintl(x / last_place(x, dtype)) * last_place(x, dtype);
    bool overflows = fabsl(rounded) >= ldexpl(2, float_format(dtype).max_exponent);
    return overflows ? copysignl(INFINITY, x) : rounded;
}

static inline number float_from_bits(uint64_t bits, wf_dtype dtype) {
    struct float_format format = float_format(dtype);
    uint64_t one = (uint64_t)1 << (format.digits - 1);
    uint64_t fraction = bits & (one - 1);
    int field = (int)(bits / one % (uint64_t)(2 * format.max_exponent + 2));
    number size = ldexpl(field ? one + fraction : 2 * fraction,
                         field - format.max_exponent + 1 - format.digits);
    if (field == 2 * format.max_exponent + 1) size = fraction ? NAN : INFINITY;
    return bits >> (8 * dtype_size(dtype) - 1) & 1 ? -size : size;
}

static inline uint64_t float_to_bits(number x, wf_dtype dtype) {
    struct float_format format = float_format(dtype);
    uint64_t one = (uint64_t)1 << (format.digits - 1);
    uint64_t sign = (uint64_t)(signbit(x) != 0) << (8 * dtype_size(dtype) - 1);
    if (!isfinite(x))
        return sign | (uint64_t)(2 * format.max_exponent + 1) * one | (isnan(x) ? one / 2 : 0);
    int binade = ilogbl(fmaxl(fabsl(x), smallest_normal(dtype))) + format.max_exponent - 1;
    return sign | ((uint64_t)binade * one + (uint64_t)(fabsl(x) / last_place(x, dtype)));
}

// Integers wrap.
static inline number number_from_bits(uint64_t bits, wf_dtype dtype) {
    int spare = 64 - 8 * (int)dtype_size(dtype);
    if (dtype_is_float(dtype)) return float_from_bits(bits, dtype);
    if (dtype_kind(dtype) == KIND_SIGNED) return (int64_t)(bits << spare) >> spare;
    return bits << spare >> spare;
}

static inline uint64_t number_to_bits(number x, wf_dtype dtype) {
    if (dtype_is_float(dtype)) return float_to_bits(x, dtype);
    return x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
}

static inline number *numbers_new(size_t count) {
    number *values = calloc(count + 1, sizeof *values);
    assert_non_null(values);
    return values;
}

// The values must be the dtype's own.
static inline wf_array numbers_upload(const number *values, wf_dtype dtype, wf_shape shape) {
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) count *= (size_t)shape.dims[axis];
    char *bytes = (char *)numbers_new(count);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = number_to_bits(values[i], dtype);
        memcpy(bytes + i * dtype_size(dtype), &bits, dtype_size(dtype));
    }
    wf_array x = wf_from_host(bytes, dtype, shape);
    free(bytes);
    return x;
}

// The caller frees the result.
static inline number *numbers_download(wf_array x) {
    assert_ok(wf_check(x));
    size_t count = (size_t)wf_size(x);
    wf_dtype dtype = wf_dtype_of(x);
    number *values = numbers_new(count);
    assert_ok(wf_read(x, (void *)values, count * sizeof *values));
    for (size_t i = count; i-- > 0;) {
        uint64_t bits = 0;
        memcpy(&bits, (char *)values + i * dtype_size(dtype), dtype_size(dtype));
        values[i] = number_from_bits(bits, dtype);
    }
    return values;
}

static inline bool numbers_identical(number a, number b) {
    return isnan(a) ? isnan(b) : a == b && signbit(a) == signbit(b);
}

static inline bool device_is_webgpu(void) {
    return strncmp(wf_adapter_id(wf_device_adapter(NULL)), "webgpu", 6) == 0;
}

// Whether a WebGPU device may treat x as zero. bfloat16 is computed as float32, and shares its
// range.
static inline bool may_flush(number x, wf_dtype dtype) {
    return dtype_is_float(dtype) && dtype != WF_FLOAT16 && x != 0 &&
           fabsl(x) < smallest_normal(dtype) && device_is_webgpu();
}

// A function of the kernel language, on one or two operands of one dtype.
static inline wf_array apply_formula(const char *formula, const wf_array *operands, size_t count) {
    const char *type = dtype_table[wf_dtype_of(operands[0])].kernel_name;
    char source[200];
    (void)snprintf(source, sizeof source, "%s f(%s a, %s b) { return %s; }", type, type, type,
                   formula);
    const wf_function *function;
    assert_ok(wf_function_build(wf_source_text(source), "f", &function));
    return wf_apply(function, WF_NO_DTYPE, operands[0], operands[count - 1]);
}

static inline wf_array apply_by_name(const char *name, const wf_array *operands) {
    for (size_t i = 0; i < wf_elementwise_count(); i++)
        if (strcmp(wf_elementwise_name(i), name) == 0) return wf_elementwise_apply(i, operands);
    return wf_error_array(WF_ERROR_VALUE, "no operation is named %s", name);
}

#endif
