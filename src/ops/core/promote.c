#include "ops/core/promote.h"

#include "base/memory.h"
#include "ops/core/handle.h"
#include "ops/core/number.h"

#include <weft/creation.h>

static wf_dtype wider(wf_dtype a, wf_dtype b) {
    return dtype_size(a) >= dtype_size(b) ? a : b;
}

// Twice the size holds every value of an integer.
wf_dtype promote_to_float(wf_dtype dtype) {
    return dtype_is_float(dtype) ? dtype : wf_dtype_find(KIND_FLOAT, MIN(2 * dtype_size(dtype), 8));
}

wf_dtype promote_for_sum(wf_dtype dtype) {
    if (dtype_is_float(dtype)) return dtype;
    return dtype_kind(dtype) == KIND_UNSIGNED ? WF_UINT64 : WF_INT64;
}

wf_dtype promote_half_floats(wf_dtype dtype) {
    return dtype_is_float(dtype) ? dtype_table[dtype].widened : dtype;
}

wf_dtype promote_dtypes(wf_dtype a, wf_dtype b) {
    if (a == b) return a;
    wf_dtype low = dtype_kind(a) < dtype_kind(b) ? a : b, high = low == a ? b : a;
    if (low == WF_BOOL) return high;
    // Two dtypes of one kind and size are floats that share their bits out differently.
    if (dtype_kind(low) == dtype_kind(high))
        return dtype_size(a) == dtype_size(b) ? dtype_table[a].widened : wider(a, b);
    if (dtype_is_float(high)) return wider(high, promote_to_float(low));
    if (dtype_size(high) > dtype_size(low)) return high;
    wf_dtype holds_both = wf_dtype_find(KIND_SIGNED, 2 * dtype_size(low));
    return holds_both == WF_NO_DTYPE ? WF_FLOAT64 : holds_both;
}

// Floats first, so that int8 and uint8 beside float16 do not meet as int16 and ask for float32.
static wf_dtype promote_set(uint32_t dtypes) {
    if (dtypes && !(dtypes & (dtypes - 1))) return (wf_dtype)__builtin_ctz(dtypes);
    wf_dtype result = WF_BOOL;
    for (int takes_floats = 1; takes_floats >= 0; takes_floats--) {
        for (uint32_t rest = dtypes; rest; rest &= rest - 1) {
            wf_dtype dtype = (wf_dtype)__builtin_ctz(rest);
            if (dtype_is_float(dtype) == takes_floats) result = promote_dtypes(result, dtype);
        }
    }
    return result;
}

wf_dtype default_float(const wf_device *device) {
    return !device || device_traits(device)->has_float64 ? WF_FLOAT64 : WF_FLOAT32;
}

static wf_dtype on_device(const struct promotion *promotion, wf_dtype dtype) {
    bool is_implied = dtype == WF_FLOAT64 && !(promotion->dtypes >> WF_FLOAT64 & 1);
    return is_implied ? default_float(promotion->device) : dtype;
}

wf_dtype promotion_dtype(const struct promotion *promotion) {
    wf_dtype dtype = on_device(promotion, promote_set(promotion->dtypes));
    if (promotion->number_kind <= WF_KIND_BOOL || dtype_is_float(dtype)) return dtype;
    if (promotion->number_kind == WF_KIND_FLOAT) return default_float(promotion->device);
    if (promotion->number_kind == WF_KIND_UINT && !promotion->dtypes) return WF_UINT64;
    return dtype == WF_BOOL ? WF_INT64 : dtype;
}

wf_dtype promotion_float_dtype(const struct promotion *promotion) {
    wf_dtype dtype = promotion_dtype(promotion);
    if (dtype_is_float(dtype)) return dtype;
    if (dtype != promote_set(promotion->dtypes)) // a number raised it
        return default_float(promotion->device);
    return on_device(promotion, promote_set(promotion->dtypes | 1U << WF_FLOAT16));
}

wf_dtype promote_nodes(const struct node *a, const struct node *b) {
    return promotion_dtype(&(struct promotion){a->device, 1U << a->dtype | 1U << b->dtype, 0});
}

wf_dtype promote_node_to_float(const struct node *x) {
    return promotion_float_dtype(&(struct promotion){x->device, 1U << x->dtype, 0});
}

wf_status operand_from_array(wf_array x, struct operand *operand) {
    *operand = (struct operand){.number = x};
    if (is_number(x)) return WF_OK;
    operand->node = op_input(x);
    return operand->node ? WF_OK : error_code();
}

struct node *operand_as(const struct operand *operand, wf_device *device, wf_dtype dtype) {
    if (operand->node) return expr_cast(operand->node, dtype);
    return expr_number(device, dtype, operand->number);
}

wf_status op_inputs_promoted(const wf_array *operands, size_t count, struct node **nodes) {
    struct promotion promotion = {0};
    bool is_good = true;
    for (size_t i = 0; i < count && is_good; i++) {
        struct operand operand;
        is_good = operand_from_array(operands[i], &operand) == WF_OK;
        nodes[i] = operand.node;
        promotion_add(&promotion, &operand);
    }
    if (is_good && !promotion.device) promotion.device = op_device();
    wf_dtype dtype = promotion_dtype(&promotion);
    for (size_t i = 0; i < count && is_good; i++) {
        nodes[i] = operand_as(&(struct operand){nodes[i], operands[i]}, promotion.device, dtype);
        is_good = nodes[i] != NULL;
    }
    if (is_good) return WF_OK;
    for (size_t i = 0; i < count; i++) nodes[i] = NULL;
    return error_code();
}

wf_dtype wf_promote_types(wf_dtype a, wf_dtype b) {
    return dtype_is_valid(a) && dtype_is_valid(b) ? promote_dtypes(a, b) : WF_NO_DTYPE;
}

bool wf_can_cast(wf_dtype from, wf_dtype to) {
    return dtype_is_valid(to) && wf_promote_types(from, to) == to;
}

wf_dtype wf_result_type(wf_list operands) {
    struct promotion promotion = {0};
    bool is_good = operands.items && operands.count;
    graph_lock();
    for (size_t i = 0; i < operands.count && is_good; i++) {
        struct operand operand = {(struct node *)handle_like(operands.items[i]), operands.items[i]};
        is_good = operand.node || is_number(operand.number);
        promotion_add(&promotion, &operand);
    }
    wf_dtype dtype = is_good ? promotion_dtype(&promotion) : WF_NO_DTYPE;
    graph_unlock();
    return dtype == WF_FLOAT64 && !promotion.device ? wf_default_float(NULL) : dtype;
}

wf_dtype wf_default_float(wf_device *device) {
    return default_float(device ? device : op_device());
}
