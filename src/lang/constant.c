// Arithmetic on constants, with the same results as on a device.
#include "base/memory.h"
#include "lang/tree.h"

#include <math.h>
#include <string.h>

static uint64_t narrow_float_bits(wf_dtype dtype, double value) {
    const wf_dtype_info *info = &dtype_table[dtype];
    uint64_t sign = (uint64_t)(signbit(value) != 0) << (8 * info->size - 1);
    uint64_t unit = UINT64_C(1) << info->fraction_bits;
    uint64_t infinity = (uint64_t)(2 * info->max_exponent + 1) * unit;
    double size = fabs(dtype_round(dtype, value));
    if (!isfinite(size)) return sign | infinity | (isnan(size) ? unit / 2 : 0);
    int exponent = MAX(ilogb(size), dtype_min_exponent(dtype));
    return sign | ((uint64_t)ldexp(size, info->fraction_bits - exponent) +
                   (uint64_t)(exponent - dtype_min_exponent(dtype)) * unit);
}

uint64_t lang_wrap(wf_dtype dtype, uint64_t bits) {
    if (dtype == WF_BOOL) return bits & 1;
    int spare = 64 - 8 * (int)dtype_size(dtype);
    if (dtype_kind(dtype) == KIND_SIGNED) return (uint64_t)((int64_t)(bits << spare) >> spare);
    return bits << spare >> spare;
}

double lang_constant_value(wf_dtype dtype, uint64_t bits) {
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    if (dtype == WF_FLOAT32) return single.value;
    if (dtype == WF_FLOAT64) return ((union scalar){.u = bits}).f;
    if (dtype_is_float(dtype)) return dtype_float_from_bits(dtype, bits);
    return dtype_kind(dtype) == KIND_SIGNED ? (double)(int64_t)bits : (double)bits;
}

static uint64_t saturate(wf_dtype dtype, double value) {
    const wf_dtype_info *info = &dtype_table[dtype];
    if (isnan(value)) return 0;
    if (value >= (double)info->highest) return info->highest;
    if (value >= 0) return (uint64_t)value;
    return (uint64_t)(value <= (double)info->lowest ? info->lowest : (int64_t)value);
}

uint64_t lang_constant_from_value(wf_dtype dtype, double value) {
    if (dtype == WF_BOOL) return value != 0;
    if (!dtype_is_float(dtype)) return saturate(dtype, value);
    if (dtype == WF_FLOAT64) return ((union scalar){.f = value}).u;
    if (dtype_is_narrow_float(dtype)) return narrow_float_bits(dtype, value);
    union {
        float value;
        uint32_t bits;
    } single = {(float)value};
    return single.bits;
}

// Keeps what a double holds of an integer and lets its last bit stand for the rest, so that
// rounding the result to a narrower float is the same as rounding the integer.
static double rounded_to_odd(wf_dtype dtype, uint64_t bits) {
    bool is_negative = dtype_kind(dtype) == KIND_SIGNED && (int64_t)bits < 0;
    uint64_t size = is_negative ? -bits : bits, dropped = size >> 53 ? 0x7ff : 0;
    if (size & dropped) size = (size & ~dropped) | (dropped + 1);
    return is_negative ? -(double)size : (double)size;
}

uint64_t lang_constant_cast(wf_dtype from, uint64_t bits, wf_dtype to) {
    if (dtype_is_float(from) || to == WF_BOOL || to == WF_FLOAT64)
        return lang_constant_from_value(to, lang_constant_value(from, bits));
    if (dtype_is_float(to)) return lang_constant_from_value(to, rounded_to_odd(from, bits));
    return lang_wrap(to, bits);
}

// Rounding to double and then to float is the same as rounding once, for all of these but fma.
static double fold_float(enum operation operation, bool is_single, double a, double b, double c) {
    switch (operation) {
    case OPERATION_ADD: return a + b;
    case OPERATION_SUBTRACT: return a - b;
    case OPERATION_MULTIPLY: return a * b;
    case OPERATION_DIVIDE: return a / b;
    case OPERATION_MIN: return a < b || isnan(a) ? a : b;
    case OPERATION_MAX: return a > b || isnan(a) ? a : b;
    case OPERATION_NEGATE: return -a;
    case OPERATION_ABS: return fabs(a);
    default: return is_single ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    }
}

static uint64_t fold_division(bool is_signed, uint64_t a, uint64_t b) {
    if (!b) return 0;
    if (!is_signed) return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t fold_integer(enum operation operation, wf_dtype dtype, uint64_t a, uint64_t b) {
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED;
    bool is_less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    int width = 8 * (int)dtype_size(dtype);
    uint64_t top = a << (64 - width);
    switch (operation) {
    case OPERATION_LESS: return is_less;
    case OPERATION_AT_MOST: return is_less || a == b;
    case OPERATION_EQUAL: return a == b;
    case OPERATION_NOT_EQUAL: return a != b;
    case OPERATION_ADD: return a + b;
    case OPERATION_SUBTRACT: return a - b;
    case OPERATION_MULTIPLY: return a * b;
    case OPERATION_DIVIDE: return fold_division(is_signed, a, b);
    case OPERATION_REMAINDER: return b ? a - fold_division(is_signed, a, b) * b : 0;
    case OPERATION_AND: return a & b;
    case OPERATION_OR: return a | b;
    case OPERATION_XOR: return a ^ b;
    case OPERATION_SHIFT_LEFT: return a << b;
    case OPERATION_SHIFT_RIGHT: return is_signed ? (uint64_t)((int64_t)a >> b) : a >> b;
    case OPERATION_MIN: return is_less ? a : b;
    case OPERATION_MAX: return is_less ? b : a;
    case OPERATION_MULTIPLY_HIGH: return (uint64_t)((unsigned __int128)a * b >> width);
    case OPERATION_NEGATE: return -a;
    case OPERATION_ABS: return is_signed && (int64_t)a < 0 ? -a : a;
    case OPERATION_POPCOUNT: return (uint64_t)__builtin_popcountll(top);
    case OPERATION_LEADING_ZEROS: return (uint64_t)(a ? __builtin_clzll(top) : width);
    case OPERATION_TRAILING_ZEROS: return (uint64_t)(a ? __builtin_ctzll(a) : width);
    default: return ~a;
    }
}

uint64_t lang_fold(enum operation operation, wf_dtype dtype, const uint64_t operands[3]) {
    if (!dtype_is_float(dtype))
        return lang_wrap(dtype, fold_integer(operation, dtype, operands[0], operands[1]));
    double a = lang_constant_value(dtype, operands[0]);
    double b = lang_constant_value(dtype, operands[1]);
    switch (operation) {
    case OPERATION_LESS: return a < b;
    case OPERATION_AT_MOST: return a <= b;
    case OPERATION_EQUAL: return a == b;
    case OPERATION_NOT_EQUAL: return a != b;
    case OPERATION_IS_NAN: return isnan(a) != 0;
    default: break;
    }
    double c = lang_constant_value(dtype, operands[2]);
    return lang_constant_from_value(dtype, fold_float(operation, dtype == WF_FLOAT32, a, b, c));
}
