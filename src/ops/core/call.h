// Routines as expressions, by the rules of expr.h.
#ifndef WEFT_OPS_CALL_H
#define WEFT_OPS_CALL_H

#include "ops/core/expr.h"

// The first input gives the device. `results` gets one node for each output, all NULL on failure.
void expr_call_many(struct call_request request, struct node **results);

// With one output, which the routine fills.
struct node *expr_call(const struct routine *routine, struct node *const *inputs,
                       size_t input_count, wf_dtype dtype, const wf_shape *shape,
                       const void *settings, size_t settings_bytes);

// `value` everywhere, on the device of `like`.
struct node *expr_filled(const struct node *like, int64_t value, wf_dtype dtype,
                         const wf_shape *shape);

#endif
