// Elementwise operations. Operands broadcast and promote as in NumPy 2, and each may be a plain C
// number: wf_where(wf_less(x, 0), 0, x). They fuse with each other and with reductions.
#ifndef WEFT_ELEMENTWISE_H
#define WEFT_ELEMENTWISE_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// Arithmetic
WF_API wf_array wf_add(wf_array a, wf_array b);
WF_API wf_array wf_sub(wf_array a, wf_array b);
WF_API wf_array wf_mul(wf_array a, wf_array b);
WF_API wf_array wf_div(wf_array a, wf_array b);          // integers give float64
WF_API wf_array wf_floor_divide(wf_array a, wf_array b); // integers by 0 give 0
WF_API wf_array wf_remainder(wf_array a, wf_array b);    // has the sign of b
WF_API wf_array wf_fmod(wf_array a, wf_array b);         // has the sign of a
WF_API wf_array wf_gcd(wf_array a, wf_array b);
WF_API wf_array wf_lcm(wf_array a, wf_array b);
WF_API wf_array wf_pow(wf_array base, wf_array exponent);
WF_API wf_array wf_scale(wf_array x, wf_array factor);      // the same as wf_mul
WF_API wf_array wf_add_scalar(wf_array x, wf_array addend); // the same as wf_add
WF_API wf_array wf_negative(wf_array x);
WF_API wf_array wf_positive(wf_array x);
WF_API wf_array wf_abs(wf_array x);
WF_API wf_array wf_fabs(wf_array x); // integers become floats
WF_API wf_array wf_sign(wf_array x);
WF_API wf_array wf_square(wf_array x);
WF_API wf_array wf_reciprocal(wf_array x);
WF_API wf_array wf_copysign(wf_array magnitude, wf_array sign);
WF_API wf_array wf_heaviside(wf_array a, wf_array b); // 0 below zero, 1 above, and b at it
WF_API wf_array wf_nextafter(wf_array from, wf_array toward);

// Rounding, which leaves integers as they are
WF_API wf_array wf_ceil(wf_array x);
WF_API wf_array wf_floor(wf_array x);
WF_API wf_array wf_trunc(wf_array x);
WF_API wf_array wf_rint(wf_array x);  // wf_round, but integers become floats
WF_API wf_array wf_round(wf_array x); // a tie goes to the even neighbour

// Choosing; NaN passes through, but for wf_fmin and wf_fmax
WF_API wf_array wf_minimum(wf_array a, wf_array b);
WF_API wf_array wf_maximum(wf_array a, wf_array b);
WF_API wf_array wf_fmin(wf_array a, wf_array b); // NaN only if both are
WF_API wf_array wf_fmax(wf_array a, wf_array b);
WF_API wf_array wf_clip(wf_array x, wf_array low, wf_array high); // either bound may be wf_none()
WF_API wf_array wf_where(wf_array condition, wf_array if_true, wf_array if_false);

// Comparisons and tests, exact between any integers
WF_API wf_array wf_equal(wf_array a, wf_array b);
WF_API wf_array wf_not_equal(wf_array a, wf_array b);
WF_API wf_array wf_less(wf_array a, wf_array b);
WF_API wf_array wf_less_equal(wf_array a, wf_array b);
WF_API wf_array wf_greater(wf_array a, wf_array b);
WF_API wf_array wf_greater_equal(wf_array a, wf_array b);
WF_API wf_array wf_isfinite(wf_array x);
WF_API wf_array wf_isinf(wf_array x);
WF_API wf_array wf_isposinf(wf_array x);
WF_API wf_array wf_isneginf(wf_array x);
WF_API wf_array wf_isnan(wf_array x);
WF_API wf_array wf_signbit(wf_array x);

// Logic and bits
WF_API wf_array wf_logical_and(wf_array a, wf_array b);
WF_API wf_array wf_logical_or(wf_array a, wf_array b);
WF_API wf_array wf_logical_xor(wf_array a, wf_array b);
WF_API wf_array wf_logical_not(wf_array x);
WF_API wf_array wf_bitwise_and(wf_array a, wf_array b);
WF_API wf_array wf_bitwise_or(wf_array a, wf_array b);
WF_API wf_array wf_bitwise_xor(wf_array a, wf_array b);
WF_API wf_array wf_bitwise_invert(wf_array x);
WF_API wf_array wf_bitwise_left_shift(wf_array x, wf_array count);
WF_API wf_array wf_bitwise_right_shift(wf_array x, wf_array count);

// Roots, exponentials and logarithms; from here on, integers become floats
WF_API wf_array wf_sqrt(wf_array x);
WF_API wf_array wf_rsqrt(wf_array x);
WF_API wf_array wf_cbrt(wf_array x);
WF_API wf_array wf_hypot(wf_array a, wf_array b);
WF_API wf_array wf_exp(wf_array x);
WF_API wf_array wf_exp2(wf_array x);
WF_API wf_array wf_expm1(wf_array x);
WF_API wf_array wf_log(wf_array x);
WF_API wf_array wf_log1p(wf_array x);
WF_API wf_array wf_log2(wf_array x);
WF_API wf_array wf_log10(wf_array x);
WF_API wf_array wf_logaddexp(wf_array a, wf_array b);
WF_API wf_array wf_logaddexp2(wf_array a, wf_array b);
WF_API wf_array wf_erf(wf_array x);
WF_API wf_array wf_erfc(wf_array x);
WF_API wf_array wf_lgamma(wf_array x); // log |gamma(x)|
WF_API wf_array wf_i0(wf_array x);     // the modified Bessel function of order 0

// Circular and hyperbolic functions
WF_API wf_array wf_sin(wf_array x);
WF_API wf_array wf_cos(wf_array x);
WF_API wf_array wf_tan(wf_array x);
WF_API wf_array wf_asin(wf_array x);
WF_API wf_array wf_acos(wf_array x);
WF_API wf_array wf_atan(wf_array x);
WF_API wf_array wf_atan2(wf_array y, wf_array x);
WF_API wf_array wf_sinc(wf_array x); // sin(pi x) / (pi x)
WF_API wf_array wf_deg2rad(wf_array x);
WF_API wf_array wf_rad2deg(wf_array x);
WF_API wf_array wf_sinh(wf_array x);
WF_API wf_array wf_cosh(wf_array x);
WF_API wf_array wf_tanh(wf_array x);
WF_API wf_array wf_asinh(wf_array x);
WF_API wf_array wf_acosh(wf_array x);
WF_API wf_array wf_atanh(wf_array x);

// Activations
WF_API wf_array wf_step(wf_array x); // 1 above zero, else 0; keeps the dtype
WF_API wf_array wf_relu(wf_array x); // keeps the dtype
WF_API wf_array wf_leaky_relu(wf_array x, wf_array slope);
WF_API wf_array wf_elu(wf_array x);
WF_API wf_array wf_sigmoid(wf_array x);
WF_API wf_array wf_silu(wf_array x);
WF_API wf_array wf_gelu(wf_array x);         // the tanh form
WF_API wf_array wf_gelu_erf(wf_array x);     // x * (1 + erf(x / sqrt(2))) / 2
WF_API wf_array wf_gelu_quick(wf_array x);   // x * sigmoid(1.702 x)
WF_API wf_array wf_hard_sigmoid(wf_array x); // clip((x + 3) / 6, 0, 1)
WF_API wf_array wf_hard_swish(wf_array x);   // x * hard_sigmoid(x)

// ---- The same operations by number, for bindings ----

WF_API size_t wf_elementwise_count(void);
WF_API const char *wf_elementwise_name(size_t number); // such as "add"; NULL past the end
WF_API int wf_elementwise_arity(size_t number);        // 1 to 3; 0 past the end
WF_API wf_array wf_elementwise_apply(size_t number, const wf_array *operands);

WF_END_DECLARATIONS

#define wf_add(a, b) wf_add(WF_OPERAND(a), WF_OPERAND(b))
#define wf_sub(a, b) wf_sub(WF_OPERAND(a), WF_OPERAND(b))
#define wf_mul(a, b) wf_mul(WF_OPERAND(a), WF_OPERAND(b))
#define wf_div(a, b) wf_div(WF_OPERAND(a), WF_OPERAND(b))
#define wf_floor_divide(a, b) wf_floor_divide(WF_OPERAND(a), WF_OPERAND(b))
#define wf_remainder(a, b) wf_remainder(WF_OPERAND(a), WF_OPERAND(b))
#define wf_fmod(a, b) wf_fmod(WF_OPERAND(a), WF_OPERAND(b))
#define wf_gcd(a, b) wf_gcd(WF_OPERAND(a), WF_OPERAND(b))
#define wf_lcm(a, b) wf_lcm(WF_OPERAND(a), WF_OPERAND(b))
#define wf_pow(a, b) wf_pow(WF_OPERAND(a), WF_OPERAND(b))
#define wf_scale(a, b) wf_scale(WF_OPERAND(a), WF_OPERAND(b))
#define wf_add_scalar(a, b) wf_add_scalar(WF_OPERAND(a), WF_OPERAND(b))
#define wf_negative(x) wf_negative(WF_OPERAND(x))
#define wf_positive(x) wf_positive(WF_OPERAND(x))
#define wf_abs(x) wf_abs(WF_OPERAND(x))
#define wf_fabs(x) wf_fabs(WF_OPERAND(x))
#define wf_sign(x) wf_sign(WF_OPERAND(x))
#define wf_square(x) wf_square(WF_OPERAND(x))
#define wf_reciprocal(x) wf_reciprocal(WF_OPERAND(x))
#define wf_copysign(a, b) wf_copysign(WF_OPERAND(a), WF_OPERAND(b))
#define wf_heaviside(a, b) wf_heaviside(WF_OPERAND(a), WF_OPERAND(b))
#define wf_nextafter(a, b) wf_nextafter(WF_OPERAND(a), WF_OPERAND(b))
#define wf_ceil(x) wf_ceil(WF_OPERAND(x))
#define wf_floor(x) wf_floor(WF_OPERAND(x))
#define wf_trunc(x) wf_trunc(WF_OPERAND(x))
#define wf_rint(x) wf_rint(WF_OPERAND(x))
#define wf_round(x) wf_round(WF_OPERAND(x))
#define wf_minimum(a, b) wf_minimum(WF_OPERAND(a), WF_OPERAND(b))
#define wf_maximum(a, b) wf_maximum(WF_OPERAND(a), WF_OPERAND(b))
#define wf_fmin(a, b) wf_fmin(WF_OPERAND(a), WF_OPERAND(b))
#define wf_fmax(a, b) wf_fmax(WF_OPERAND(a), WF_OPERAND(b))
#define wf_clip(a, b, c) wf_clip(WF_OPERAND(a), WF_OPERAND(b), WF_OPERAND(c))
#define wf_where(a, b, c) wf_where(WF_OPERAND(a), WF_OPERAND(b), WF_OPERAND(c))
#define wf_equal(a, b) wf_equal(WF_OPERAND(a), WF_OPERAND(b))
#define wf_not_equal(a, b) wf_not_equal(WF_OPERAND(a), WF_OPERAND(b))
#define wf_less(a, b) wf_less(WF_OPERAND(a), WF_OPERAND(b))
#define wf_less_equal(a, b) wf_less_equal(WF_OPERAND(a), WF_OPERAND(b))
#define wf_greater(a, b) wf_greater(WF_OPERAND(a), WF_OPERAND(b))
#define wf_greater_equal(a, b) wf_greater_equal(WF_OPERAND(a), WF_OPERAND(b))
#define wf_isfinite(x) wf_isfinite(WF_OPERAND(x))
#define wf_isinf(x) wf_isinf(WF_OPERAND(x))
#define wf_isposinf(x) wf_isposinf(WF_OPERAND(x))
#define wf_isneginf(x) wf_isneginf(WF_OPERAND(x))
#define wf_isnan(x) wf_isnan(WF_OPERAND(x))
#define wf_signbit(x) wf_signbit(WF_OPERAND(x))
#define wf_logical_and(a, b) wf_logical_and(WF_OPERAND(a), WF_OPERAND(b))
#define wf_logical_or(a, b) wf_logical_or(WF_OPERAND(a), WF_OPERAND(b))
#define wf_logical_xor(a, b) wf_logical_xor(WF_OPERAND(a), WF_OPERAND(b))
#define wf_logical_not(x) wf_logical_not(WF_OPERAND(x))
#define wf_bitwise_and(a, b) wf_bitwise_and(WF_OPERAND(a), WF_OPERAND(b))
#define wf_bitwise_or(a, b) wf_bitwise_or(WF_OPERAND(a), WF_OPERAND(b))
#define wf_bitwise_xor(a, b) wf_bitwise_xor(WF_OPERAND(a), WF_OPERAND(b))
#define wf_bitwise_invert(x) wf_bitwise_invert(WF_OPERAND(x))
#define wf_bitwise_left_shift(a, b) wf_bitwise_left_shift(WF_OPERAND(a), WF_OPERAND(b))
#define wf_bitwise_right_shift(a, b) wf_bitwise_right_shift(WF_OPERAND(a), WF_OPERAND(b))
#define wf_sqrt(x) wf_sqrt(WF_OPERAND(x))
#define wf_rsqrt(x) wf_rsqrt(WF_OPERAND(x))
#define wf_cbrt(x) wf_cbrt(WF_OPERAND(x))
#define wf_hypot(a, b) wf_hypot(WF_OPERAND(a), WF_OPERAND(b))
#define wf_exp(x) wf_exp(WF_OPERAND(x))
#define wf_exp2(x) wf_exp2(WF_OPERAND(x))
#define wf_expm1(x) wf_expm1(WF_OPERAND(x))
#define wf_log(x) wf_log(WF_OPERAND(x))
#define wf_log1p(x) wf_log1p(WF_OPERAND(x))
#define wf_log2(x) wf_log2(WF_OPERAND(x))
#define wf_log10(x) wf_log10(WF_OPERAND(x))
#define wf_logaddexp(a, b) wf_logaddexp(WF_OPERAND(a), WF_OPERAND(b))
#define wf_logaddexp2(a, b) wf_logaddexp2(WF_OPERAND(a), WF_OPERAND(b))
#define wf_erf(x) wf_erf(WF_OPERAND(x))
#define wf_erfc(x) wf_erfc(WF_OPERAND(x))
#define wf_lgamma(x) wf_lgamma(WF_OPERAND(x))
#define wf_i0(x) wf_i0(WF_OPERAND(x))
#define wf_sin(x) wf_sin(WF_OPERAND(x))
#define wf_cos(x) wf_cos(WF_OPERAND(x))
#define wf_tan(x) wf_tan(WF_OPERAND(x))
#define wf_asin(x) wf_asin(WF_OPERAND(x))
#define wf_acos(x) wf_acos(WF_OPERAND(x))
#define wf_atan(x) wf_atan(WF_OPERAND(x))
#define wf_atan2(a, b) wf_atan2(WF_OPERAND(a), WF_OPERAND(b))
#define wf_sinc(x) wf_sinc(WF_OPERAND(x))
#define wf_deg2rad(x) wf_deg2rad(WF_OPERAND(x))
#define wf_rad2deg(x) wf_rad2deg(WF_OPERAND(x))
#define wf_sinh(x) wf_sinh(WF_OPERAND(x))
#define wf_cosh(x) wf_cosh(WF_OPERAND(x))
#define wf_tanh(x) wf_tanh(WF_OPERAND(x))
#define wf_asinh(x) wf_asinh(WF_OPERAND(x))
#define wf_acosh(x) wf_acosh(WF_OPERAND(x))
#define wf_atanh(x) wf_atanh(WF_OPERAND(x))
#define wf_step(x) wf_step(WF_OPERAND(x))
#define wf_relu(x) wf_relu(WF_OPERAND(x))
#define wf_leaky_relu(a, b) wf_leaky_relu(WF_OPERAND(a), WF_OPERAND(b))
#define wf_elu(x) wf_elu(WF_OPERAND(x))
#define wf_sigmoid(x) wf_sigmoid(WF_OPERAND(x))
#define wf_silu(x) wf_silu(WF_OPERAND(x))
#define wf_gelu(x) wf_gelu(WF_OPERAND(x))
#define wf_gelu_erf(x) wf_gelu_erf(WF_OPERAND(x))
#define wf_gelu_quick(x) wf_gelu_quick(WF_OPERAND(x))
#define wf_hard_sigmoid(x) wf_hard_sigmoid(WF_OPERAND(x))
#define wf_hard_swish(x) wf_hard_swish(WF_OPERAND(x))

#endif
