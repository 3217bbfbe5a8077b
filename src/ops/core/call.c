#include "ops/core/call.h"

void expr_call_many(struct call_request request, struct node **results) {
    for (size_t i = 0; i < request.output_count; i++) results[i] = NULL;
    for (size_t i = 0; i < request.input_count; i++)
        if (!request.inputs[i]) return;
    request.device = request.inputs[0]->device;
    struct node *made[ROUTINE_MAX_OPERANDS];
    if (node_call(&request, made) != WF_OK) return;
    bool all_held = true;
    for (size_t i = 0; i < request.output_count; i++) all_held &= op_hold(made[i]) != NULL;
    for (size_t i = 0; all_held && i < request.output_count; i++) results[i] = made[i];
}

struct node *expr_call(const struct routine *routine, struct node *const *inputs,
                       size_t input_count, wf_dtype dtype, const wf_shape *shape,
                       const void *settings, size_t settings_bytes) {
    struct call_output output = {dtype, *shape, NULL};
    struct node *result;
    expr_call_many((struct call_request){routine, NULL, inputs, input_count, &output, 1, settings,
                                         settings_bytes},
                   &result);
    return result;
}

struct node *expr_filled(const struct node *like, int64_t value, wf_dtype dtype,
                         const wf_shape *shape) {
    return like ? expr_broadcast(expr_number(like->device, dtype, wf_int(value)), shape) : NULL;
}
