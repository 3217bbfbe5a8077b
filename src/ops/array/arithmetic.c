// The elementwise operations: NumPy's type rules over the table in graph/elementwise.def.
#include "ops/core/handle.h"
#include "ops/core/number.h"
#include "ops/core/promote.h"
#include "ops/indexing/masked.h"

#include <math.h>
#include <weft/creation.h>
#include <weft/elementwise.h>

struct node *expr_cast(struct node *x, wf_dtype dtype) {
    return !x || x->dtype == dtype ? x : op_hold(node_cast(x, dtype));
}

static wf_dtype operand_dtype(enum type_rule rule, const struct promotion *promotion) {
    if (rule == RULE_LOGICAL) return WF_BOOL;
    if (rule == RULE_FLOAT) return promotion_float_dtype(promotion);
    wf_dtype dtype = promotion_dtype(promotion);
    if (rule == RULE_DIVIDE && !dtype_is_float(dtype)) return default_float(promotion->device);
    return rule == RULE_NUMERIC && dtype == WF_BOOL ? WF_INT8 : dtype;
}

// ---- Comparisons that promotion would get wrong ----

// The answer of a comparison whose operands differ.
static bool compare_unequal(enum elementwise_op op, bool is_first_less) {
    if (op == OP_LESS || op == OP_LESS_EQUAL) return is_first_less;
    if (op == OP_GREATER || op == OP_GREATER_EQUAL) return !is_first_less;
    return op == OP_NOT_EQUAL;
}

// operands[side] is a number, not NaN, that the other operand's integer dtype may not hold.
static struct node *compare_with_number(enum elementwise_op op, const struct operand *operands,
                                        int side) {
    struct node *x = operands[1 - side].node;
    if (x->dtype == WF_BOOL) x = expr_cast(x, WF_UINT8);
    if (!x) return NULL;
    wf_array number = operands[side].number;
    int change = number_move_into(&number, x->dtype);
    struct node *near = expr_number(x->device, x->dtype, number);
    struct node *answer = side ? expr_binary(op, x, near) : expr_binary(op, near, x);
    if (!change) return answer;
    return expr_where(expr_binary(OP_EQUAL, x, near),
                      expr_int(answer, compare_unequal(op, (change < 0) == (side == 1))), answer);
}

// Rounding integers to float32 keeps their order, so only ties need them back.
static struct node *compare_without_float64(enum elementwise_op op, struct node *a,
                                            struct node *b) {
    struct node *near_a = expr_cast(a, WF_FLOAT32), *near_b = expr_cast(b, WF_FLOAT32);
    wf_dtype whole = a->dtype == WF_UINT64 || b->dtype == WF_UINT64 ? WF_UINT64 : WF_INT64;
    return expr_where(expr_binary(OP_EQUAL, near_a, near_b),
                      expr_binary(op, expr_cast(a, whole), expr_cast(b, whole)),
                      expr_binary(op, near_a, near_b));
}

// A signed integer and a uint64 promote to float64, which cannot tell neighbours apart.
static struct node *compare_mixed_signs(enum elementwise_op op, struct node *a, struct node *b) {
    bool is_first_signed = b->dtype == WF_UINT64;
    struct node *is_negative = expr_with_int(OP_LESS, is_first_signed ? a : b, 0);
    struct node *as_unsigned = expr_binary(op, expr_cast(a, WF_UINT64), expr_cast(b, WF_UINT64));
    return expr_where(is_negative, expr_int(as_unsigned, compare_unequal(op, is_first_signed)),
                      as_unsigned);
}

static bool is_integer_array(const struct operand *operand) {
    return operand->node && !dtype_is_float(operand->node->dtype);
}

// Of a number beside integers, with which it promotes to `dtype`.
static bool spoils_comparison(wf_array number, wf_dtype dtype) {
    return dtype == WF_FLOAT32 ? !isnan(number_to_double(number)) : !number_fits(number, dtype);
}

// ---- Powers ----

// As in NumPy, the common host exponents take the exact and cheap way.
static struct node *power_by_number(struct node *base, wf_array exponent) {
    if (!base) return NULL;
    double value = number_to_double(exponent);
    if (value < 0 && !dtype_is_float(base->dtype))
        return op_fail(WF_ERROR_VALUE, "integers cannot be raised to a negative power");
    if (value == 1) return base;
    if (value == 2) return expr_unary(OP_SQUARE, base);
    if (value == 0.5) return expr_unary(OP_SQRT, base);
    if (value == -1) return expr_unary(OP_RECIPROCAL, base);
    if (value == 3 || value == 4) {
        struct node *wide = expr_cast(base, promote_half_floats(base->dtype));
        struct node *square = expr_unary(OP_SQUARE, wide);
        return expr_cast(expr_binary(OP_MUL, square, value == 3 ? wide : square), base->dtype);
    }
    return expr_binary(OP_POW, base, expr_number(base->device, base->dtype, exponent));
}

// ---- Any operation ----

static struct node *apply(enum elementwise_op op, const struct operand *operands) {
    const struct elementwise_info *info = &elementwise_table[op];
    int first_promoted = info->rule == RULE_SELECT;
    struct promotion promotion = {.device = operands[0].node ? operands[0].node->device : NULL};
    for (int i = first_promoted; i < info->arity; i++) promotion_add(&promotion, &operands[i]);
    wf_device *device = promotion.device = promotion.device ? promotion.device : op_device();
    wf_dtype dtype = operand_dtype(info->rule, &promotion);
    if (!info->expression[dtype_kind(dtype)])
        return op_fail(WF_ERROR_DTYPE, "operands of dtype %s are not supported",
                       wf_dtype_name(dtype));

    if (info->rule == RULE_PREDICATE && info->arity == 2) {
        for (int side = 0; side < 2; side++)
            if (is_integer_array(&operands[1 - side]) && !operands[side].node &&
                spoils_comparison(operands[side].number, dtype))
                return compare_with_number(op, operands, side);
        struct node *a = operands[0].node, *b = operands[1].node;
        if (dtype_is_float(dtype) && is_integer_array(operands) && is_integer_array(operands + 1))
            return compare_mixed_signs(op, a, b);
        if (a && b && dtype != promote_dtypes(a->dtype, b->dtype))
            return compare_without_float64(op, a, b);
        for (int side = 0; side < 2 && !a && !b; side++) {
            if (number_fits(operands[side].number, dtype)) continue;
            struct operand pair[] = {operands[0], operands[1]};
            pair[1 - side].node = op_input(pair[1 - side].number);
            return pair[1 - side].node ? compare_with_number(op, pair, side) : NULL;
        }
    }
    if (op == OP_POW && !operands[1].node)
        return power_by_number(operand_as(&operands[0], device, dtype), operands[1].number);

    struct node *inputs[ELEMENTWISE_MAX_ARITY];
    for (int i = 0; i < info->arity; i++) {
        inputs[i] = operand_as(&operands[i], device, i < first_promoted ? WF_BOOL : dtype);
        if (!inputs[i]) return NULL;
    }
    struct node *result =
        op_hold(node_elementwise(op, info->rule == RULE_PREDICATE ? WF_BOOL : dtype, inputs));
    if (result && op == OP_REMAINDER && !operands[1].node &&
        operands[1].number.kind == WF_KIND_INT && (int64_t)operands[1].number.bits > 0)
        result->index_bound = (int64_t)operands[1].number.bits;
    return result;
}

struct node *expr_unary(enum elementwise_op op, struct node *x) {
    return x ? apply(op, (struct operand[ELEMENTWISE_MAX_ARITY]){{.node = x}}) : NULL;
}

struct node *expr_binary(enum elementwise_op op, struct node *a, struct node *b) {
    if (!a || !b) return NULL;
    return apply(op, (struct operand[ELEMENTWISE_MAX_ARITY]){{.node = a}, {.node = b}});
}

struct node *expr_where(struct node *condition, struct node *if_true, struct node *if_false) {
    if (!condition || !if_true || !if_false) return NULL;
    return apply(OP_WHERE,
                 (struct operand[]){{.node = condition}, {.node = if_true}, {.node = if_false}});
}

struct node *expr_with_int(enum elementwise_op op, struct node *x, int64_t value) {
    return expr_binary(op, x, expr_int(x, value));
}

struct node *expr_with_size(enum elementwise_op op, struct node *x, int64_t size) {
    return expr_binary(op, x, expr_size(x, size));
}

struct node *expr_with_float(enum elementwise_op op, struct node *x, double value) {
    return expr_binary(op, x, expr_float(x, value));
}

// A bound is idle if it is absent, or a host integer past that end of the array's dtype.
static bool is_idle_bound(const struct operand *x, const struct operand *bound, bool is_lower) {
    if (bound->node) return false;
    if (bound->number.kind == WF_KIND_NONE) return true;
    return x->node && bound->number.kind != WF_KIND_FLOAT &&
           !number_fits(bound->number, x->node->dtype) &&
           number_is_negative_integer(bound->number) == is_lower;
}

static struct node *clip(struct operand *operands) {
    bool has_lower = !is_idle_bound(operands, &operands[1], true);
    bool has_upper = !is_idle_bound(operands, &operands[2], false);
    if (has_lower) return apply(has_upper ? OP_CLIP : OP_MAXIMUM, operands);
    if (!has_upper) return operands[0].node ? operands[0].node : op_input(operands[0].number);
    operands[1] = operands[2];
    return apply(OP_MINIMUM, operands);
}

// Nearly every call has arrays of one float dtype and perhaps host numbers, which need no
// promotion. Gives one of those arrays, or NULL for any other call. A number's input is left NULL.
static inline struct node *find_plain_inputs(enum elementwise_op id, const wf_array *arrays,
                                             int arity, struct node **inputs) {
    enum type_rule rule = elementwise_table[id].rule;
    if (rule == RULE_LOGICAL || id == OP_POW) return NULL;
    struct node *like = NULL;
    for (int i = 0; i < arity; i++) {
        inputs[i] = is_number(arrays[i]) ? NULL : handle_node(arrays[i]);
        if (i == 0 && rule == RULE_SELECT) {
            if (!inputs[i] || inputs[i]->dtype != WF_BOOL) return NULL;
        } else if (!is_number(arrays[i])) {
            if (!inputs[i] || (like && like->dtype != inputs[i]->dtype)) return NULL;
            like = inputs[i];
        }
    }
    return like && dtype_is_float(like->dtype) && elementwise_table[id].expression[KIND_FLOAT]
               ? like
               : NULL;
}

static inline struct node *apply_plainly(enum elementwise_op id, const wf_array *arrays, int arity,
                                         struct node **inputs, const struct node *like) {
    for (int i = 0; i < arity; i++)
        if (!inputs[i]) inputs[i] = expr_float(like, number_to_double(arrays[i]));
    bool is_predicate = elementwise_table[id].rule == RULE_PREDICATE;
    return op_hold(node_elementwise(id, is_predicate ? WF_BOOL : like->dtype, inputs));
}

// The elements that a mask leaves out are computed too, so they must not fault.
static struct node *mask_for(enum elementwise_op id, const wf_array *arrays, int arity) {
    bool may_fault = id == OP_POW && !is_number(arrays[1]) &&
                     !wf_dtype_is_float(wf_result_type(wf_list_of(arrays, 2)));
    return may_fault ? NULL : masked_common(arrays, arity);
}

OUT_OF_LINE static wf_array end_with_arrays(struct op op, enum elementwise_op id,
                                            const wf_array *arrays, int arity) {
    struct operand operands[ELEMENTWISE_MAX_ARITY] = {0};
    struct node *mask = handle_uncounted_bytes() ? mask_for(id, arrays, arity) : NULL, *own;
    for (int i = 0; i < arity; i++) {
        if (id == OP_CLIP && i > 0 && arrays[i].kind == WF_KIND_NONE) continue;
        if (mask && (operands[i].node = handle_uncounted(arrays[i], &own))) continue;
        if (operand_from_array(arrays[i], &operands[i]) != WF_OK) return op_end(op, NULL);
    }
    return op_end_masked(op, id == OP_CLIP ? clip(operands) : apply(id, operands), mask);
}

static inline wf_array run(enum elementwise_op id, const wf_array *arrays, int arity) {
    struct op op = op_begin(elementwise_table[id].name);
    struct node *inputs[ELEMENTWISE_MAX_ARITY];
    const struct node *like = find_plain_inputs(id, arrays, arity, inputs);
    return like ? op_end(op, apply_plainly(id, arrays, arity, inputs, like))
                : end_with_arrays(op, id, arrays, arity);
}

#define RUNNER(arity)                                                                 \
    OUT_OF_LINE INLINES_CALLEES static wf_array run_##arity(enum elementwise_op id,   \
                                                            const wf_array *arrays) { \
        return run(id, arrays, arity);                                                \
    }
RUNNER(1)
RUNNER(2)
RUNNER(3)

wf_array(wf_astype)(wf_array x, wf_dtype dtype) {
    struct op op = op_begin("astype");
    struct node *mask;
    struct operand operand = {.node = handle_uncounted(x, &mask)};
    if ((!mask && operand_from_array(x, &operand) != WF_OK) || op_check_dtype(dtype) != WF_OK)
        return op_end(op, NULL);
    return op_end_masked(op, operand_as(&operand, operand.node ? NULL : op_device(), dtype), mask);
}

// ---- The public functions, from the table ----

#define IF_PUBLIC_SAME(...) __VA_ARGS__
#define IF_PUBLIC_NUMERIC(...) __VA_ARGS__
#define IF_PUBLIC_FLOAT(...) __VA_ARGS__
#define IF_PUBLIC_DIVIDE(...) __VA_ARGS__
#define IF_PUBLIC_PREDICATE(...) __VA_ARGS__
#define IF_PUBLIC_LOGICAL(...) __VA_ARGS__
#define IF_PUBLIC_SELECT(...) __VA_ARGS__
#define IF_PUBLIC_INTERNAL(...)

#define PARAMETERS_1 wf_array a
#define PARAMETERS_2 wf_array a, wf_array b
#define PARAMETERS_3 wf_array a, wf_array b, wf_array c
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c

#define ELEMENTWISE(id, name, arity, rule, ...)                       \
    IF_PUBLIC_##rule(wf_array(wf_##name)(PARAMETERS_##arity) {        \
        return run_##arity(OP_##id, (wf_array[]){ARGUMENTS_##arity}); \
    })
#include "graph/elementwise.def"
#undef ELEMENTWISE

static const enum elementwise_op public_ops[] = {
#define ELEMENTWISE(id, name, arity, rule, ...) IF_PUBLIC_##rule(OP_##id, )
#include "graph/elementwise.def"
#undef ELEMENTWISE
};

size_t wf_elementwise_count(void) {
    return sizeof public_ops / sizeof *public_ops;
}

const char *wf_elementwise_name(size_t number) {
    return number < wf_elementwise_count() ? elementwise_table[public_ops[number]].name : NULL;
}

int wf_elementwise_arity(size_t number) {
    return number < wf_elementwise_count() ? elementwise_table[public_ops[number]].arity : 0;
}

wf_array wf_elementwise_apply(size_t number, const wf_array *operands) {
    if (number >= wf_elementwise_count())
        return wf_error_array(WF_ERROR_VALUE, "elementwise_apply: no operation %zu", number);
    if (!operands) return wf_error_array(WF_ERROR_VALUE, "elementwise_apply: operands is NULL");
    int arity = wf_elementwise_arity(number);
    return (arity == 1 ? run_1 : arity == 2 ? run_2 : run_3)(public_ops[number], operands);
}
