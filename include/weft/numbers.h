// Elementwise work that takes options or looks inside numbers: closeness, rounding, parts and bits.
#ifndef WEFT_NUMBERS_H
#define WEFT_NUMBERS_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// Whether |a - b| <= absolute + relative * |b|, or the two are equal.
WF_API wf_array wf_isclose(wf_array a, wf_array b, wf_array relative, wf_array absolute,
                           bool equal_nan);

// One bool: whether the shapes and all the elements are equal.
WF_API wf_array wf_array_equal(wf_array a, wf_array b, bool equal_nan);

// To that many digits after the point, or for a negative count to tens, hundreds and so on.
WF_API wf_array wf_round_decimals(wf_array x, int decimals);

// With these values for NaN and the infinities. wf_none() is 0, or the dtype's finite extreme.
WF_API wf_array wf_nan_to_num(wf_array x, wf_array nan, wf_array positive, wf_array negative);

// wf_pow in the default float.
WF_API wf_array wf_float_power(wf_array base, wf_array exponent);

// x * 2^exponent, for integer exponents. x is wf_ldexp(wf_frexp_fraction(x), wf_frexp_exponent(x)),
// where the fraction's size is in [0.5, 1) or x itself, and the exponent is int32.
WF_API wf_array wf_ldexp(wf_array x, wf_array exponent);
WF_API wf_array wf_frexp_fraction(wf_array x);
WF_API wf_array wf_frexp_exponent(wf_array x);

// What wf_trunc takes away, with the sign of `x`.
WF_API wf_array wf_modf_fraction(wf_array x);

// ---- Bits ----

// How many bits of an integer's absolute value are set, as uint8.
WF_API wf_array wf_bitwise_count(wf_array x);

// The same bytes as another dtype, in a new array. If its size differs, so does the last axis.
WF_API wf_array wf_bitcast(wf_array x, wf_dtype dtype);

// Eight integers or bools along the axis, each 1 unless it is 0, to a uint8; and back. The first is
// the highest bit, unless `is_little`.
WF_API wf_array wf_packbits(wf_array x, int axis, bool is_little);
WF_API wf_array wf_unpackbits(wf_array x, int axis, bool is_little);

WF_END_DECLARATIONS

#define wf_isclose(a, b, relative, absolute, equal_nan) \
    wf_isclose(WF_OPERAND(a), WF_OPERAND(b), WF_OPERAND(relative), WF_OPERAND(absolute), equal_nan)
#define wf_nan_to_num(x, nan, positive, negative) \
    wf_nan_to_num(x, WF_OPERAND(nan), WF_OPERAND(positive), WF_OPERAND(negative))
#define wf_float_power(base, exponent) wf_float_power(WF_OPERAND(base), WF_OPERAND(exponent))
#define wf_ldexp(x, exponent) wf_ldexp(WF_OPERAND(x), WF_OPERAND(exponent))

#endif
