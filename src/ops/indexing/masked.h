// x[mask] before anything has asked for its size. Use it inside an operation.
//
// The handle of such an uncounted selection holds every element of x, beside the mask. Elementwise
// work runs on all of them, and a sum or an assignment through the same mask then leaves the others
// out. For any other use, op_input waits for the count and gives the handle the selected elements.
#ifndef WEFT_OPS_MASKED_H
#define WEFT_OPS_MASKED_H

#include "ops/core/op.h"

// Whether x[mask], where the mask fits the first axes, may stay uncounted.
bool masked_may_defer(const struct node *x, const struct node *mask);

// Waits, and makes the uncounted `x` an ordinary handle. Gives its value.
struct node *masked_count(wf_array x);

// The mask under which these operands, which broadcast together, can stay uncounted; or NULL.
struct node *masked_common(const wf_array *operands, int count);

// op_input for a reduction. If that takes in the first axis of an uncounted `x`, gives every
// element instead, with their `axes`, and a `mask` that broadcasts to them. Otherwise that is NULL.
struct node *masked_terms(wf_array x, wf_axes *axes, struct node **mask);

#endif
