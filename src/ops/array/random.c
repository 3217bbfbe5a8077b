#include "ops/core/expr.h"
#include "ops/core/number.h"

#include <math.h>
#include <weft/random.h>

// What every generator starts from. `index` counts the elements, and is NULL after a failure.
struct draw {
    struct node *index;
    struct node *seed;
    struct node *stream;
};

static struct node *uint64_constant(wf_device *device, uint64_t value) {
    return op_hold(node_constant(device, WF_UINT64, (union scalar){.u = value}));
}

static struct draw draw_begin(wf_key key, wf_dtype dtype, const wf_shape *shape, bool wants_float) {
    struct draw failed = {0};
    if (op_check_dtype(dtype) != WF_OK || shape_check(shape) != WF_OK) return failed;
    if (dtype_is_float(dtype) != wants_float) {
        error_record(WF_ERROR_DTYPE, "the dtype must be %s, not %s",
                     wants_float ? "a float" : "an integer or bool", wf_dtype_name(dtype));
        return failed;
    }
    wf_device *device = op_device();
    if (!device) return failed;
    return (struct draw){expr_reshape(expr_iota(device, shape_count(shape), 0, 1), shape),
                         uint64_constant(device, key.seed), uint64_constant(device, key.stream)};
}

static struct node *draw_as(struct draw draw, enum elementwise_op op, wf_dtype dtype) {
    struct node *inputs[] = {draw.index, draw.seed, draw.stream};
    return op_hold(node_elementwise(op, dtype, inputs));
}

static struct node *draw_bits(struct draw draw, wf_dtype dtype) {
    return draw_as(draw, dtype == WF_UINT32 ? OP_RANDOM_WORD : OP_RANDOM_LONG, dtype);
}

// Half of the 128 bits that an element takes when 64 are too few.
static struct node *draw_half(struct draw draw, int which) {
    draw.index = expr_with_int(OP_ADD, expr_with_int(OP_MUL, draw.index, 2), which);
    return draw_bits(draw, WF_UINT64);
}

wf_array wf_random_uniform(wf_key key, wf_dtype dtype, wf_shape shape) {
    struct op op = op_begin("random_uniform");
    struct draw draw = draw_begin(key, dtype, &shape, true);
    // Only as many bits as the dtype holds, so that no step rounds.
    int kept = wf_dtype_describe(dtype)->fraction_bits + 1;
    int drawn = dtype == WF_FLOAT64 ? 64 : 32;
    struct node *bits = draw_bits(draw, drawn == 64 ? WF_UINT64 : WF_UINT32);
    struct node *whole =
        expr_cast(expr_with_int(OP_BITWISE_RIGHT_SHIFT, bits, drawn - kept), dtype);
    return op_end(op, expr_with_float(OP_MUL, whole, ldexp(1, -kept)));
}

wf_array wf_random_normal(wf_key key, wf_dtype dtype, wf_shape shape) {
    struct op op = op_begin("random_normal");
    struct draw draw = draw_begin(key, dtype, &shape, true);
    struct node *values = dtype == WF_FLOAT64 ? draw_as(draw, OP_RANDOM_NORMAL_DOUBLE, WF_FLOAT64)
                                              : draw_as(draw, OP_RANDOM_NORMAL_FLOAT, WF_FLOAT32);
    return op_end(op, expr_cast(values, dtype));
}

static wf_status check_bound(wf_array bound, wf_dtype dtype) {
    if (bound.kind == WF_KIND_FLOAT)
        return error_set(WF_ERROR_VALUE, "the bounds must be integers");
    if (dtype == WF_BOOL && bound.bits > 1) return error_set(WF_ERROR_OVERFLOW, "a bool is 0 or 1");
    return number_check_fits(bound, dtype);
}

static struct node *bound_in(wf_array bound, wf_dtype dtype, struct node **is_good) {
    struct node *given = op_input(bound), *fitted = expr_cast(given, dtype);
    *is_good = expr_binary(OP_LOGICAL_AND, *is_good, expr_binary(OP_EQUAL, fitted, given));
    return fitted;
}

static struct node *draw_between_arrays(struct draw draw, wf_array from, wf_array to,
                                        wf_dtype dtype) {
    struct node *is_good = expr_int(draw.index, 1);
    struct node *low = bound_in(from, dtype, &is_good), *last = bound_in(to, dtype, &is_good);
    is_good = expr_binary(OP_LOGICAL_AND, is_good, expr_binary(OP_LESS_EQUAL, low, last));
    is_good = expr_reduce(REDUCE_PROD, is_good, expr_every_axis(is_good), false);
    bool holds = false;
    if (!is_good || op_download(is_good, &holds) != WF_OK) return NULL;
    if (!holds)
        return op_fail(WF_ERROR_VALUE,
                       "the bounds must fit the dtype, with an integer between them");
    low = expr_cast(low, WF_UINT64);
    struct node *count =
        expr_with_int(OP_ADD, expr_binary(OP_SUB, expr_cast(last, WF_UINT64), low), 1);
    struct node *inputs[] = {draw_half(draw, 0), draw_half(draw, 1),
                             expr_broadcast(count, &draw.index->shape)};
    struct node *offset = op_hold(node_elementwise(OP_RANDOM_BELOW, WF_UINT64, inputs));
    offset = expr_where(count, offset, inputs[0]); // all 2^64
    return expr_cast(expr_binary(OP_ADD, offset, low), dtype);
}

static struct node *draw_integers(struct draw draw, wf_array low, wf_array last, wf_dtype dtype) {
    if (draw.index && (!is_number(low) || !is_number(last)))
        return draw_between_arrays(draw, low, last, dtype);
    if (!draw.index || check_bound(low, dtype) != WF_OK) return NULL;
    bool is_negative = number_is_negative_integer(last);
    bool is_empty =
        is_negative == number_is_negative_integer(low) ? last.bits < low.bits : is_negative;
    if (number_is_huge(last) ? is_negative : is_empty)
        return op_fail(WF_ERROR_VALUE, "no integer is between the bounds");
    if (check_bound(last, dtype) != WF_OK) return NULL;
    uint64_t count = last.bits - low.bits + 1;
    if (count == 0) return expr_cast(draw_bits(draw, WF_UINT64), dtype); // all 2^64
    // At least 32 spare bits keep every value's chance within 2^-32 of its share.
    wf_device *device = draw.index->device;
    bool is_wide = count > (uint64_t)1 << 32;
    struct node *inputs[3];
    inputs[0] = is_wide ? draw_half(draw, 0) : draw_bits(draw, WF_UINT64);
    inputs[1] = is_wide ? draw_half(draw, 1) : uint64_constant(device, 0);
    inputs[2] = uint64_constant(device, count);
    struct node *offset = op_hold(node_elementwise(OP_RANDOM_BELOW, WF_UINT64, inputs));
    return expr_cast(expr_with_int(OP_ADD, expr_cast(offset, WF_INT64), (int64_t)low.bits), dtype);
}

wf_array(wf_random_between)(wf_key key, wf_array low, wf_array last, wf_dtype dtype,
                            wf_shape shape) {
    struct op op = op_begin("random_between");
    return op_end(op, draw_integers(draw_begin(key, dtype, &shape, false), low, last, dtype));
}

wf_array wf_random_integers(wf_key key, int64_t low, int64_t high, wf_dtype dtype, wf_shape shape) {
    struct op op = op_begin("random_integers");
    if (low >= high)
        return op_end(op, op_fail(WF_ERROR_VALUE, "no integer is in [%lld, %lld)", (long long)low,
                                  (long long)high));
    return op_end(op, draw_integers(draw_begin(key, dtype, &shape, false), wf_int(low),
                                    wf_int(high - 1), dtype));
}
