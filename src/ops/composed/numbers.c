#include "ops/core/compose.h"

#include <math.h>

static wf_array or_both_nan(wf_array is_same, wf_array a, wf_array b, bool equal_nan) {
    return equal_nan ? wf_logical_or(is_same, wf_logical_and(wf_isnan(a), wf_isnan(b))) : is_same;
}

static wf_array is_close(wf_array a, wf_array b, wf_array relative, wf_array absolute) {
    wf_dtype dtype = wf_result_type(WF_LIST(a, b));
    b = wf_astype(b, wf_dtype_is_float(dtype) ? dtype : wf_default_float(NULL));
    wf_array bound = wf_add(absolute, wf_mul(relative, wf_abs(b)));
    wf_array is_near = wf_logical_and(wf_less_equal(wf_abs(wf_sub(a, b)), bound), wf_isfinite(b));
    return wf_logical_or(is_near, wf_equal(a, b));
}

wf_array(wf_isclose)(wf_array a, wf_array b, wf_array relative, wf_array absolute, bool equal_nan) {
    return COMPOSED(or_both_nan(is_close(a, b, relative, absolute), a, b, equal_nan), a, b,
                    relative, absolute);
}

wf_array wf_array_equal(wf_array a, wf_array b, bool equal_nan) {
    wf_shape a_shape = wf_shape_of(a), b_shape = wf_shape_of(b);
    return COMPOSED(shape_equal(&a_shape, &b_shape)
                        ? wf_all(or_both_nan(wf_equal(a, b), a, b, equal_nan), WF_ALL)
                        : wf_bool(false),
                    a, b);
}

static wf_array round_decimals(wf_array x, int decimals) {
    wf_dtype dtype = wf_dtype_of(x);
    if (dtype == WF_BOOL) return wf_rint(x);
    if (decimals == 0 || (decimals > 0 && !wf_dtype_is_float(dtype))) return wf_round(x);
    double unit = pow(10, fabs((double)decimals));
    x = wf_astype(x, float_dtype_of(x));
    return wf_astype(decimals > 0 ? wf_div(wf_round(wf_mul(x, unit)), unit)
                                  : wf_mul(wf_round(wf_div(x, unit)), unit),
                     dtype);
}

wf_array wf_round_decimals(wf_array x, int decimals) {
    return COMPOSED(round_decimals(x, decimals), x);
}

static wf_array made_finite(wf_array x, wf_array nan, wf_array positive, wf_array negative) {
    wf_dtype dtype = wf_dtype_of(x);
    if (!dtype_is_float(dtype)) return x;
    const wf_dtype_info *info = &dtype_table[dtype];
    wf_shape shape = wf_shape_of(x);
    double largest = ldexp(2 - ldexp(1, -info->fraction_bits), info->max_exponent);
    wf_array y = wf_where(wf_isnan(x), wf_full(or_else(nan, wf_int(0)), dtype, shape), x);
    y = wf_where(wf_isposinf(x), wf_full(or_else(positive, wf_float(largest)), dtype, shape), y);
    return wf_where(wf_isneginf(x), wf_full(or_else(negative, wf_float(-largest)), dtype, shape),
                    y);
}

wf_array(wf_nan_to_num)(wf_array x, wf_array nan, wf_array positive, wf_array negative) {
    return COMPOSED(made_finite(x, nan, positive, negative), x, OPTIONAL(nan), OPTIONAL(positive),
                    OPTIONAL(negative));
}

wf_array(wf_float_power)(wf_array base, wf_array exponent) {
    return COMPOSED(wf_pow(wf_astype(base, wf_default_float(NULL)), exponent), base, exponent);
}

// ---- The parts of floats ----

// An internal row of elementwise.def, which takes one or two operands as they are.
static wf_array computed(enum elementwise_op op, wf_dtype dtype, wf_array a, wf_array b) {
    struct node *inputs[] = {op_input(a), is_absent(b) ? NULL : op_input(b)};
    return array_of(op_hold(node_elementwise(op, dtype, inputs)));
}

// As exp takes it.
static wf_dtype float_for(wf_array x) {
    const struct node *node = op_input(x);
    return node ? promote_node_to_float(node) : WF_NO_DTYPE;
}

static wf_array widened_float(wf_array x) {
    return wf_astype(x, promote_half_floats(float_for(x)));
}

static wf_array scaled(wf_array x, wf_array exponent) {
    if (wf_dtype_is_float(wf_dtype_of(exponent)))
        return wf_error_array(WF_ERROR_DTYPE, "the exponents must be integers");
    exponent = wf_astype(wf_clip(exponent, INT16_MIN, INT16_MAX), WF_INT32);
    return wf_astype(
        computed(OP_LDEXP, promote_half_floats(float_for(x)), widened_float(x), exponent),
        float_for(x));
}

wf_array(wf_ldexp)(wf_array x, wf_array exponent) {
    return COMPOSED(scaled(x, exponent), x, exponent);
}

wf_array wf_frexp_fraction(wf_array x) {
    return COMPOSED(computed(OP_FREXP_FRACTION, float_for(x), widened_float(x), wf_none()), x);
}

wf_array wf_frexp_exponent(wf_array x) {
    return COMPOSED(computed(OP_FREXP_EXPONENT, WF_INT32, widened_float(x), wf_none()), x);
}

static wf_array fraction_of(wf_array x) {
    return wf_copysign(wf_where(wf_isinf(x), 0, wf_sub(x, wf_trunc(x))), x);
}

wf_array wf_modf_fraction(wf_array x) {
    return COMPOSED(fraction_of(wf_astype(x, float_for(x))), x);
}

// ---- Bits ----

static wf_dtype unsigned_like(wf_dtype dtype) {
    return wf_dtype_find(WF_UNSIGNED, wf_dtype_size(dtype));
}

static wf_array refuse_floats(wf_array x) {
    if (!wf_dtype_is_float(wf_dtype_of(x))) return x;
    return wf_error_array(WF_ERROR_DTYPE, "it takes integers, not %s",
                          wf_dtype_name(wf_dtype_of(x)));
}

wf_array wf_bitwise_count(wf_array x) {
    return COMPOSED(computed(OP_POPCOUNT, WF_UINT8,
                             wf_astype(wf_abs(refuse_floats(x)), unsigned_like(wf_dtype_of(x))),
                             wf_none()),
                    x);
}

// Between a dtype and the unsigned integer of its size, either way.
static wf_array reinterpreted(wf_array x, wf_dtype dtype) {
    static const struct {
        wf_dtype dtype;
        enum elementwise_op to_bits, from_bits;
    } floats[] = {{WF_FLOAT16, OP_HALF_BITS, OP_AS_HALF},
                  {WF_BFLOAT16, OP_BFLOAT_BITS, OP_AS_BFLOAT},
                  {WF_FLOAT32, OP_FLOAT_BITS, OP_AS_FLOAT},
                  {WF_FLOAT64, OP_DOUBLE_BITS, OP_AS_DOUBLE}};
    for (size_t i = 0; i < COUNT_OF(floats); i++) {
        if (floats[i].dtype == dtype) return computed(floats[i].from_bits, dtype, x, wf_none());
        if (floats[i].dtype == wf_dtype_of(x))
            return computed(floats[i].to_bits, dtype, x, wf_none());
    }
    return wf_astype(x, dtype);
}

// Each run of as many elements of the last axis as there are shifts becomes one element.
static wf_array joined(wf_array x, wf_array shifts) {
    RETURN_IF_FAILED(x);
    RETURN_IF_FAILED(shifts);
    wf_shape shape = wf_shape_of(x);
    shape.dims[shape.rank - 1] /= wf_size(shifts);
    wf_array runs = wf_reshape(x, WF_SHAPE(shape_count(&shape), wf_size(shifts)));
    return wf_reshape(
        wf_sum_as(wf_bitwise_left_shift(runs, shifts), WF_AXES(1), wf_dtype_of(shifts)), shape);
}

// The reverse, but for the higher bits that each part still has.
static wf_array parted(wf_array x, wf_array shifts) {
    RETURN_IF_FAILED(x);
    wf_shape shape = wf_shape_of(x);
    if (__builtin_mul_overflow(shape.dims[shape.rank - 1], wf_size(shifts),
                               &shape.dims[shape.rank - 1]))
        return wf_error_array(WF_ERROR_SHAPE, "the result would have more than 2^63 - 1 elements");
    return wf_reshape(wf_bitwise_right_shift(wf_expand_dims(x, -1), shifts), shape);
}

static wf_array bitcast(wf_array x, wf_dtype dtype) {
    if (op_check_dtype(dtype) != WF_OK) return array_of(NULL);
    if (dtype == wf_dtype_of(x)) return x;
    int64_t from = (int64_t)wf_dtype_size(wf_dtype_of(x)), to = (int64_t)dtype_size(dtype);
    if (from != to && (wf_rank(x) == 0 || wf_dim(x, -1) % MAX(to / from, 1) != 0))
        return wf_error_array(WF_ERROR_SHAPE, "the last axis must hold a whole number of %s",
                              wf_dtype_name(dtype));
    wf_array bits = reinterpreted(x, unsigned_like(wf_dtype_of(x)));
    if (from < to) bits = joined(bits, wf_arange(0, 8 * to, 8 * from, unsigned_like(dtype)));
    if (from > to) bits = parted(bits, wf_arange(0, 8 * from, 8 * to, wf_dtype_of(bits)));
    return reinterpreted(wf_astype(bits, unsigned_like(dtype)), dtype);
}

wf_array wf_bitcast(wf_array x, wf_dtype dtype) {
    return COMPOSED(bitcast(x, dtype), x);
}

static wf_array bit_places(bool is_little) {
    return is_little ? wf_arange(0, 8, 1, WF_UINT8) : wf_arange(7, -1, -1, WF_UINT8);
}

static wf_array packed(wf_array x, int axis, bool is_little) {
    wf_array bits = wf_swapaxes(wf_astype(refuse_floats(x), WF_BOOL), axis, -1);
    RETURN_IF_FAILED(bits);
    wf_shape none = {.rank = wf_rank(x)}, missing = none;
    missing.dims[none.rank - 1] = -wf_dim(bits, -1) & 7;
    bits = wf_pad(bits, none, missing, WF_PAD_CONSTANT, 0);
    return wf_swapaxes(joined(bits, bit_places(is_little)), axis, -1);
}

wf_array wf_packbits(wf_array x, int axis, bool is_little) {
    return COMPOSED(packed(x, axis, is_little), x);
}

static wf_array unpacked(wf_array x, int axis, bool is_little) {
    if (wf_dtype_of(x) != WF_UINT8) return wf_error_array(WF_ERROR_DTYPE, "it takes uint8");
    wf_array parts = parted(wf_swapaxes(x, axis, -1), bit_places(is_little));
    return wf_swapaxes(wf_bitwise_and(parts, 1), axis, -1);
}

wf_array wf_unpackbits(wf_array x, int axis, bool is_little) {
    return COMPOSED(unpacked(x, axis, is_little), x);
}
