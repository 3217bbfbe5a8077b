// The layers that are short programs over the primitives, which the fuser makes one kernel each.
#include "base/memory.h"
#include "ops/core/expr.h"

#include <math.h>
#include <weft/nn.h>

static struct node *widened(struct node *x) {
    return x ? expr_cast(x, promote_half_floats(promote_node_to_float(x))) : NULL;
}

// Rounds a result computed from widened(input).
static struct node *narrowed(struct node *result, const struct node *input) {
    return input ? expr_cast(result, promote_node_to_float(input)) : NULL;
}

static uint32_t axis_bit(const struct node *x, int axis) {
    int checked = op_axis(x, axis);
    return checked < 0 ? AXES_FAILED : 1U << checked;
}

static struct node *softmax(struct node *input, int axis, bool takes_log) {
    uint32_t axes = axis_bit(input, axis);
    if (axes == AXES_FAILED) return NULL;
    if (input->count == 0) return narrowed(input, input);
    struct node *x = widened(input);
    struct node *shifted = expr_binary(OP_SUB, x, expr_reduce(REDUCE_MAX, x, axes, true));
    struct node *weights = expr_unary(OP_EXP, shifted);
    struct node *total = expr_sum(weights, axes, true);
    if (takes_log) return narrowed(expr_binary(OP_SUB, shifted, expr_unary(OP_LOG, total)), input);
    return narrowed(expr_binary(OP_DIV, weights, total), input);
}

wf_array wf_softmax(wf_array x, int axis) {
    struct op op = op_begin("softmax");
    return op_end(op, softmax(op_input(x), axis, false));
}

wf_array wf_log_softmax(wf_array x, int axis) {
    struct op op = op_begin("log_softmax");
    return op_end(op, softmax(op_input(x), axis, true));
}

static struct node *with_optional(enum elementwise_op op, struct node *x, wf_array operand) {
    if (!x || operand.kind == WF_KIND_NONE) return x;
    return expr_binary(op, x, op_input_like(operand, x));
}

static struct node *normalize(struct node *input, bool centres, wf_array gain, wf_array bias,
                              double epsilon) {
    uint32_t axes = axis_bit(input, -1);
    if (axes == AXES_FAILED) return NULL;
    if (!(epsilon >= 0)) return op_fail(WF_ERROR_VALUE, "epsilon is %g, not 0 or more", epsilon);
    struct node *x = widened(input);
    if (centres) x = expr_binary(OP_SUB, x, expr_mean(x, axes, true));
    struct node *power = expr_mean(expr_unary(OP_SQUARE, x), axes, true);
    x = expr_binary(OP_MUL, x, expr_unary(OP_RSQRT, expr_with_float(OP_ADD, power, epsilon)));
    return narrowed(with_optional(OP_ADD, with_optional(OP_MUL, x, gain), bias), input);
}

wf_array(wf_layer_norm)(wf_array x, wf_array gain, wf_array bias, double epsilon) {
    struct op op = op_begin("layer_norm");
    return op_end(op, normalize(op_input(x), true, gain, bias, epsilon));
}

wf_array(wf_rms_norm)(wf_array x, wf_array gain, double epsilon) {
    struct op op = op_begin("rms_norm");
    return op_end(op, normalize(op_input(x), false, gain, wf_none(), epsilon));
}

wf_array wf_gated_silu(wf_array gate, wf_array value) {
    struct op op = op_begin("gated_silu");
    struct node *inputs[2];
    if (op_inputs_promoted((wf_array[]){gate, value}, 2, inputs) != WF_OK) return op_end(op, NULL);
    struct node *opened = expr_unary(OP_SILU, widened(inputs[0]));
    return op_end(op, narrowed(expr_binary(OP_MUL, opened, widened(inputs[1])), inputs[0]));
}

// ---- Rotary embedding ----

enum {
    ROTARY_MAX_WIDTH = 1 << 16
};

// As int64, with a last axis of size 1.
static struct node *rotary_positions(const struct node *x, wf_array positions) {
    int rank = x->shape.rank;
    struct node *given = positions.kind == WF_KIND_INT ? expr_number(x->device, WF_INT64, positions)
                                                       : op_input(positions);
    if (!given) return NULL;
    if (dtype_is_float(given->dtype) || given->dtype == WF_BOOL)
        return op_fail(WF_ERROR_DTYPE, "positions must be integers, not %s",
                       wf_dtype_name(given->dtype));
    if (positions.kind == WF_KIND_INT && rank >= 2)
        given = expr_binary(OP_ADD, expr_iota(x->device, x->shape.dims[rank - 2], 0, 1), given);
    if (!given) return NULL;
    wf_shape rows = x->shape;
    rows.rank--;
    wf_shape common = rows;
    if (!shape_broadcast(&common, &given->shape) || !shape_equal(&common, &rows))
        return op_fail(WF_ERROR_SHAPE, "positions of shape %s do not broadcast to %s",
                       shape_text(&given->shape).text, shape_text(&rows).text);
    return expr_expand_dims(expr_cast(given, WF_INT64), given->shape.rank);
}

// Angles count in units of 2^-64 turns, where integer overflow takes off the whole turns exactly.
static struct node *rotary_angles(struct node *positions, int64_t pairs, double base,
                                  wf_dtype dtype) {
    uint64_t *steps = positions ? mem_zeroed((size_t)pairs + 1, sizeof *steps) : NULL;
    if (!steps) return NULL;
    const long double turn = 6.28318530717958647692528676655900577L;
    long double ratio = powl(base, -1.0L / (long double)MAX(pairs, 1));
    long double step = 0x1p64L / turn;
    for (int64_t i = 0; i < pairs; i++) {
        steps[i] = (uint64_t)step;
        step *= ratio;
    }
    struct node *uploaded = op_upload(positions->device, steps, WF_INT64, &(wf_shape){1, {pairs}});
    mem_free(steps);
    struct node *units = expr_cast(expr_binary(OP_MUL, positions, uploaded), dtype);
    return expr_with_float(OP_MUL, units, (double)(turn * 0x1p-64L));
}

static wf_status rotary_check(const wf_shape *shape, double base, wf_rotary_pairs pairs) {
    if (pairs != WF_ROTARY_ADJACENT && pairs != WF_ROTARY_HALF_SPLIT)
        return error_set(WF_ERROR_VALUE, "%d is no way to pair elements", (int)pairs);
    if (!(base >= 1)) return error_set(WF_ERROR_VALUE, "the base is %g, not 1 or more", base);
    if (shape->rank == 0 || shape->dims[shape->rank - 1] % 2)
        return error_set(WF_ERROR_SHAPE, "shape %s has no last axis of even size",
                         shape_text(shape).text);
    if (shape->rank == WF_MAX_RANK || shape->dims[shape->rank - 1] > ROTARY_MAX_WIDTH)
        return error_set(WF_ERROR_LIMIT, "shape %s passes the limit of %d axes or a width of %d",
                         shape_text(shape).text, WF_MAX_RANK - 1, ROTARY_MAX_WIDTH);
    return WF_OK;
}

static struct node *rotary(struct node *input, wf_array positions, double base,
                           wf_rotary_pairs pairs) {
    if (!input || rotary_check(&input->shape, base, pairs) != WF_OK) return NULL;
    // The two members of a pair get an axis of their own, the last or the one before.
    int from_end = pairs == WF_ROTARY_ADJACENT ? 1 : 2;
    wf_shape split = input->shape;
    int64_t pair_count = split.dims[split.rank++ - 1] / 2;
    split.dims[split.rank - from_end] = 2;
    split.dims[split.rank - 3 + from_end] = pair_count;
    struct node *x = expr_reshape(widened(input), &split);
    if (!x) return NULL;

    struct node *angles =
        rotary_angles(rotary_positions(input, positions), pair_count, base, x->dtype);
    if (!angles) return NULL;
    int member_axis = angles->shape.rank + 1 - from_end;
    struct node *cosines = expr_expand_dims(expr_unary(OP_COS, angles), member_axis);
    struct node *sines = expr_expand_dims(expr_unary(OP_SIN, angles), member_axis);
    struct node *is_second = expr_cast(expr_iota(x->device, 2, 0, from_end), WF_BOOL);
    struct node *across = expr_binary(OP_MUL, expr_flip(x, 1U << (split.rank - from_end)), sines);
    across = expr_where(is_second, across, expr_unary(OP_NEGATIVE, across));
    struct node *turned = expr_binary(OP_ADD, expr_binary(OP_MUL, x, cosines), across);
    return expr_reshape(narrowed(turned, input), &input->shape);
}

wf_array(wf_rotary)(wf_array x, wf_array positions, double base, wf_rotary_pairs pairs) {
    struct op op = op_begin("rotary");
    return op_end(op, rotary(op_input(x), positions, base, pairs));
}
