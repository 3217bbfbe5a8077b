// NumPy 2's promotion of arrays together with weak host numbers.
#ifndef WEFT_OPS_PROMOTE_H
#define WEFT_OPS_PROMOTE_H

#include "ops/core/expr.h"

// An array's node, or with a NULL node a host number.
struct operand {
    struct node *node;
    wf_array number;
};

// Operands seen so far. A zeroed struct has seen none.
struct promotion {
    wf_device *device;    // of the first array; NULL if there was none
    uint32_t dtypes;      // of the arrays, as bits
    uint32_t number_kind; // the highest WF_KIND_ among the numbers
};

static inline void promotion_add(struct promotion *promotion, const struct operand *operand) {
    if (operand->node) {
        if (!promotion->device) promotion->device = operand->node->device;
        promotion->dtypes |= 1U << operand->node->dtype;
    } else if (operand->number.kind > promotion->number_kind) {
        promotion->number_kind = operand->number.kind;
    }
}

// Both follow default_float, once there is a device.
wf_dtype promotion_dtype(const struct promotion *promotion);

// For a function of floats, which makes each integer a float before they meet.
wf_dtype promotion_float_dtype(const struct promotion *promotion);

wf_status operand_from_array(wf_array x, struct operand *operand);
struct node *operand_as(const struct operand *operand, wf_device *device, wf_dtype dtype);

#endif
