#include "graph/tuned.h"

#include "graph/codegen/schedule.h"
#include "kernels/matmul.h"

// Whether one kernel can hold the whole of the axis.
static bool scan_fits_on_chip(const struct node *node) {
    int axis = __builtin_ctz(node->axes);
    return node->shape.dims[axis] <=
           (shape_is_last_axis(&node->shape, axis)
                ? schedule_longest_scan(device_traits(node->device), node->dtype)
                : SHORT_EXTENT);
}

const struct routine *tuned_routine(const struct node *node) {
    if (node->kind == NODE_CALL) return node->call->routine;
    if (node->kind == NODE_SCAN)
        return node->function || !scan_fits_on_chip(node) ? &scan_routine : NULL;
    if (node->kind != NODE_PRODUCT) return NULL;
    if (node->function) return &matmul_routine;
    struct product product =
        product_of(&node->inputs[0]->shape, &node->inputs[1]->shape, node->axes);
    return product_needs_tiles(device_traits(node->device), product.sizes) ? &matmul_routine : NULL;
}

static struct scan scan_of(const struct node *node) {
    static const enum scan_operator operators[] = {[REDUCE_SUM] = SCAN_SUM,
                                                   [REDUCE_PROD] = SCAN_PRODUCT,
                                                   [REDUCE_MIN] = SCAN_MINIMUM,
                                                   [REDUCE_MAX] = SCAN_MAXIMUM,
                                                   [REDUCE_CUSTOM] = SCAN_IMPORTED};
    return (struct scan){.operator_kind = operators[node->op],
                         .source = node->function ? node->function->source : NULL,
                         .function = node->function ? node->function->name : NULL,
                         .dtype = node->dtype,
                         .extents = axis_extents(&node->shape, __builtin_ctz(node->axes))};
}

void tuned_describe(struct node *node, struct tuned_call *tuned) {
    struct routine_call *call = &tuned->call;
    *call = (struct routine_call){
        node->device, tuned->inputs, node->input_count, tuned->outputs, 1, &tuned->product, NULL};
    if (node->kind == NODE_CALL) {
        call->input_count = node->call->input_count;
        call->output_count = node->call->output_count;
        call->settings = node->call->settings;
        tuned->results = node->call->results;
    } else {
        tuned->only_result = (struct call_result){node, node->dtype, node->shape, -1};
        tuned->results = &tuned->only_result;
    }
    if (node->kind == NODE_PRODUCT)
        tuned->product =
            (struct product_settings){node->axes, node->function ? node->function->source : NULL,
                                      node->op == REDUCE_SUM   ? JOIN_SUM
                                      : node->op == REDUCE_MIN ? JOIN_MINIMUM
                                                               : JOIN_MAXIMUM};
    if (node->kind == NODE_SCAN) {
        tuned->scan = scan_of(node);
        call->settings = &tuned->scan;
    }
    for (size_t i = 0; i < node->input_count; i++) {
        struct tensor *input = &tuned->inputs[i];
        const struct node *base = node_peek_base(node->inputs[i], &input->layout);
        input->dtype = base->dtype;
        input->is_computed = base->kind != NODE_STORED;
        input->buffer = input->is_computed ? NULL : base->buffer;
    }
    for (size_t i = 0; i < call->output_count; i++) {
        struct tensor *output = &tuned->outputs[i];
        output->buffer = NULL;
        output->dtype = tuned->results[i].dtype;
        output->is_computed = false;
        layout_dense(&output->layout, &tuned->results[i].shape);
    }
}
