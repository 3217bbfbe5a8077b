// The constructors of graph.h: they check, simplify what is trivial, and record the rest.
#include "graph/pairs.h"

#include <string.h>

enum {
    MAX_EXPANDED_SUM = 4 // a product of longer sums is worth storing, however large it is
};

static bool inputs_are_usable(struct node *const *inputs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!inputs[i]) return false;
    for (size_t i = 1; i < count; i++) {
        if (inputs[i]->device == inputs[0]->device) continue;
        error_record(WF_ERROR_DEVICE, "the arrays are on different devices; move one with "
                                      "wf_to_device");
        return false;
    }
    return true;
}

// An array with no elements needs no computing, so no kernel ever sees one.
static struct node *record(wf_device *device, enum node_kind kind, int op, wf_dtype dtype,
                           const wf_shape *shape, struct node *const *inputs, size_t input_count) {
    if (shape_check(shape) != WF_OK) return NULL;
    struct node *node = shape_count(shape) == 0
                            ? node_create(device, NODE_STORED, 0, dtype, NULL, 0)
                            : node_create(device, kind, op, dtype, inputs, input_count);
    if (node) node_set_shape(node, shape);
    return node;
}

static struct node *copy_of(struct node *node) {
    return node ? node_elementwise(OP_CAST, node->dtype, &node) : NULL;
}

// ---- Leaves ----

struct node *node_stored(wf_device *device, struct buffer *buffer, wf_dtype dtype,
                         const wf_shape *shape) {
    struct node *node = record(device, NODE_STORED, 0, dtype, shape, NULL, 0);
    if (node && node->count) {
        node->buffer = buffer_retain(buffer);
        node->graph->fresh_bytes += node_bytes(node);
    }
    return node;
}

struct node *node_constant(wf_device *device, wf_dtype dtype, union scalar value) {
    struct node *node = node_create(device, NODE_CONSTANT, 0, dtype, NULL, 0);
    // It travels as a float32, and must not be rounded twice.
    if (dtype_is_narrow_float(dtype)) value.f = dtype_round(dtype, value.f);
    if (node) node->value = value;
    return node;
}

struct node *node_fixed(wf_device *device, wf_dtype dtype, int64_t value) {
    struct node *node = node_create(device, NODE_FIXED, 0, dtype, NULL, 0);
    if (node) node->value.i = value;
    return node;
}

struct node *node_iota(wf_device *device, int64_t count) {
    return record(device, NODE_IOTA, 0, WF_INT64, &(wf_shape){1, {count}}, NULL, 0);
}

struct node *node_blank(wf_device *device, wf_dtype dtype, const wf_shape *shape) {
    return record(device, NODE_BLANK, 0, dtype, shape, NULL, 0);
}

// ---- Views ----

struct node *node_peek_base(struct node *node, struct layout *layout) {
    layout_dense(layout, &node->shape);
    if (node->kind != NODE_VIEW) return node;
    layout->offset = node->offset;
    memcpy(layout->strides, node->strides, (size_t)node->shape.rank * sizeof(int64_t));
    return node->inputs[0];
}

struct node *node_base(struct node *node, struct layout *layout) {
    if (!node) return NULL;
    if (node->kind == NODE_VIEW && node->walk_stamp == node->graph->walk_stamp)
        node->graph->is_walk_stale = true;
    return node_peek_base(node, layout);
}

static void set_region(struct node *node, const struct layout *layout) {
    node->offset = layout->offset;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        node->strides[axis] = layout->shape.dims[axis] == 1 ? 0 : layout->strides[axis];
}

static bool is_whole(const struct layout *layout, const struct node *base) {
    return layout->offset == 0 && shape_count(&layout->shape) == base->count &&
           layout_is_contiguous(layout);
}

struct node *node_dense_source(struct node *node) {
    struct layout layout;
    struct node *base = node_base(node, &layout);
    return base && is_whole(&layout, base) ? node_retain(base) : copy_of(node);
}

struct node *node_view(struct node *base, const struct layout *layout) {
    if (!base) return NULL;
    if (shape_equal(&layout->shape, &base->shape) && is_whole(layout, base))
        return node_retain(base);
    struct node *source = base->kind == NODE_VIEW ? node_dense_source(base) : node_retain(base);
    if (!source) return NULL;
    struct node *node = record(base->device, NODE_VIEW, 0, base->dtype, &layout->shape, &source, 1);
    if (node) set_region(node, layout);
    node_release(source);
    return node;
}

struct node *node_broadcast(struct node *node, const wf_shape *shape) {
    if (!node || shape_check(shape) != WF_OK) return NULL;
    if (shape_equal(&node->shape, shape)) return node_retain(node);
    struct layout layout;
    struct node *base = node_base(node, &layout);
    if (layout_broadcast(&layout, shape)) return node_view(base, &layout);
    error_record(WF_ERROR_SHAPE, "shape %s does not broadcast to %s", shape_text(&node->shape).text,
                 shape_text(shape).text);
    return NULL;
}

struct node *node_reshape(struct node *node, const wf_shape *shape) {
    if (!node || shape_check(shape) != WF_OK) return NULL;
    if (shape_count(shape) != node->count) {
        error_record(WF_ERROR_SHAPE, "cannot reshape %s to %s", shape_text(&node->shape).text,
                     shape_text(shape).text);
        return NULL;
    }
    struct layout layout;
    struct node *base = node_base(node, &layout);
    if (node->count && layout_reshape(&layout, shape)) return node_view(base, &layout);
    layout_dense(&layout, shape);
    return node_view(node, &layout);
}

// ---- Computation ----

static wf_status widen(wf_shape *shape, const wf_shape *other) {
    if (shape_broadcast(shape, other)) return WF_OK;
    return error_set(WF_ERROR_SHAPE, "shapes %s and %s do not broadcast together",
                     shape_text(shape).text, shape_text(other).text);
}

OUT_OF_LINE static struct node *record_broadcasting(int op, wf_dtype dtype,
                                                    struct node *const *inputs, size_t count) {
    wf_shape joint = inputs[0]->shape;
    for (size_t i = 1; i < count; i++)
        if (widen(&joint, &inputs[i]->shape) != WF_OK) return NULL;
    return record(inputs[0]->device, NODE_ELEMENTWISE, op, dtype, &joint, inputs, count);
}

// Mostly the inputs have one shape or none, and that shape has been checked.
static struct node *record_elementwise(int op, wf_dtype dtype, struct node *const *inputs,
                                       size_t count) {
    if (!inputs_are_usable(inputs, count)) return NULL;
    const struct node *like = inputs[0];
    bool are_alike = true;
    for (size_t i = 1; i < count; i++) {
        if (like->shape.rank == 0) like = inputs[i];
        are_alike &= inputs[i]->shape.rank == 0 || shape_equal(&like->shape, &inputs[i]->shape);
    }
    if (!are_alike || like->count == 0) return record_broadcasting(op, dtype, inputs, count);
    struct node *node = node_create(like->device, NODE_ELEMENTWISE, op, dtype, inputs, count);
    if (node) node_set_shape(node, &like->shape);
    return node;
}

struct node *node_elementwise(enum elementwise_op op, wf_dtype dtype, struct node *const *inputs) {
    const struct elementwise_info *info = &elementwise_table[op];
    const struct node *last = inputs[info->arity - 1];
    if (last && !info->expression[dtype_kind(last->dtype)]) {
        error_record(WF_ERROR_DTYPE, "%s does not take %s", info->name, wf_dtype_name(last->dtype));
        return NULL;
    }
    // The usual count as a constant lets the compiler unroll every loop over the inputs.
    if (info->arity == 2) return record_elementwise((int)op, dtype, inputs, 2);
    return record_elementwise((int)op, dtype, inputs, (size_t)info->arity);
}

struct node *node_cast(struct node *node, wf_dtype dtype) {
    if (!node || node->dtype == dtype) return node_retain(node);
    return node_elementwise(OP_CAST, dtype, &node);
}

struct node *node_apply(const struct user_function *function, wf_dtype dtype,
                        struct node *const *inputs, size_t input_count) {
    if (input_count == 0 || input_count > APPLY_MAX_INPUTS) {
        error_record(WF_ERROR_LIMIT, "a function takes 1 to %d arrays, not %zu", APPLY_MAX_INPUTS,
                     input_count);
        return NULL;
    }
    struct node *node = record_elementwise(OP_CAST, dtype, inputs, input_count);
    if (node && node->count) node->function = function;
    return node;
}

static struct node *reduce_nothing(enum reduce_op op, struct node *input, struct node *identity,
                                   const wf_shape *shape) {
    if (op != REDUCE_SUM && op != REDUCE_PROD && op != REDUCE_CUSTOM) {
        error_record(WF_ERROR_VALUE, "cannot reduce an empty axis of shape %s: it has no extreme",
                     shape_text(&input->shape).text);
        return NULL;
    }
    union scalar value = {.u = op == REDUCE_PROD};
    if (dtype_is_float(input->dtype)) value.f = op == REDUCE_PROD;
    struct node *constant =
        identity ? node_retain(identity) : node_constant(input->device, input->dtype, value);
    struct node *node = node_broadcast(constant, shape);
    node_release(constant);
    return node;
}

static struct node *record_reduce(enum reduce_op op, struct node *const *inputs, size_t count,
                                  uint32_t axes, bool keep_dims) {
    if (!inputs_are_usable(inputs, count)) return NULL;
    struct node *input = inputs[0];
    wf_shape shape;
    if (shape_reduce(&input->shape, axes, keep_dims, &shape) == 0)
        return reduce_nothing(op, input, count > 1 ? inputs[1] : NULL, &shape);
    wf_dtype dtype = op == REDUCE_ARGMIN || op == REDUCE_ARGMAX ? WF_INT64 : input->dtype;
    struct node *node = record(input->device, NODE_REDUCE, (int)op, dtype, &shape, inputs, count);
    if (node) node->axes = axes;
    return node;
}

struct node *node_reduce(enum reduce_op op, struct node *input, uint32_t axes, bool keep_dims) {
    struct node *pairs = NULL;
    bool may_pair = input && node_is_expanded(input) && input->kind == NODE_ELEMENTWISE &&
                    (op == REDUCE_SUM || op == REDUCE_MIN || op == REDUCE_MAX);
    if (may_pair && pairs_record(op, input, axes, &pairs) != WF_OK) return NULL;
    if (!pairs) return record_reduce(op, &input, 1, axes, keep_dims);
    wf_shape shape;
    shape_reduce(&input->shape, axes, keep_dims, &shape);
    struct node *node = node_reshape(pairs, &shape);
    node_release(pairs);
    return node;
}

struct node *node_reduce_with(const struct user_function *function, struct node *identity,
                              struct node *input, uint32_t axes, bool keep_dims) {
    struct node *node =
        record_reduce(REDUCE_CUSTOM, (struct node *[]){input, identity}, 2, axes, keep_dims);
    if (node && input->count) node->function = function;
    return node;
}

struct node *node_product(struct node *a, struct node *b, uint32_t axes) {
    struct node *inputs[] = {a, b};
    if (!inputs_are_usable(inputs, 2)) return NULL;
    wf_shape terms = a->shape, shape;
    if (widen(&terms, &b->shape) != WF_OK || shape_check(&terms) != WF_OK) return NULL;
    int64_t length = shape_reduce(&terms, axes, false, &shape);
    struct node *node = record(a->device, NODE_PRODUCT, REDUCE_SUM, a->dtype, &shape, inputs, 2);
    if (!node) return NULL;
    node->axes = axes;
    if (length > MAX_EXPANDED_SUM) {
        node->footprint = MAX(node->footprint, node->count);
        node->expanded_depth = 0;
    }
    return node;
}

struct node *node_scan(enum reduce_op op, struct node *input, int axis) {
    if (!input) return NULL;
    struct node *node =
        record(input->device, NODE_SCAN, (int)op, input->dtype, &input->shape, &input, 1);
    if (node) node->axes = 1U << axis;
    return node;
}

struct node *node_scan_with(const struct user_function *function, struct node *input, int axis) {
    struct node *node = node_scan(REDUCE_CUSTOM, input, axis);
    if (node && node->count) node->function = function;
    return node;
}

struct node *node_switch(struct node *before, struct node *after, const wf_shape *shape, int axis,
                         int place) {
    struct node *inputs[] = {before, after};
    if (!inputs_are_usable(inputs, 2)) return NULL;
    struct node *node = record(before->device, NODE_SWITCH, 0, before->dtype, shape, inputs, 2);
    if (!node) return NULL;
    node->axes = 1U << axis;
    node->place = (uint8_t)place;
    return node;
}

struct node *node_gather(struct node *source, struct node *index) {
    if (!inputs_are_usable((struct node *[]){source, index}, 2)) return NULL;
    if (source->count == 0 && index->count > 0) {
        error_record(WF_ERROR_INDEX, "cannot take elements from an empty array of shape %s",
                     shape_text(&source->shape).text);
        return NULL;
    }
    struct node *inputs[] = {node_dense_source(source), index};
    if (!inputs[0]) return NULL;
    struct node *node =
        record(index->device, NODE_GATHER, 0, source->dtype, &index->shape, inputs, 2);
    node_release(inputs[0]);
    return node;
}

size_t node_operands(const struct node *node, struct node **operands) {
    if (node->graph->is_evaluating) return 0; // a launch may be overwriting them
    if (node->kind == NODE_GATHER) {
        operands[0] = node->inputs[1];
        return 1;
    }
    if (node->kind != NODE_ELEMENTWISE || node->function ||
        elementwise_can_fault(node->op, node->dtype))
        return 0;
    for (size_t i = 0; i < node->input_count; i++) operands[i] = node->inputs[i];
    return node->input_count;
}

// NOLINTNEXTLINE(*-recursion): bounded by `depth`
static bool are_alike(const struct node *a, const struct node *b, int depth) {
    if (a == b) return true;
    if (depth == 0 || a->graph != b->graph || a->kind != b->kind || a->op != b->op ||
        a->dtype != b->dtype || a->input_count != b->input_count ||
        !shape_equal(&a->shape, &b->shape))
        return false;
    if (a->kind == NODE_CONSTANT) return a->value.u == b->value.u;
    if (a->kind == NODE_VIEW) {
        if (a->offset != b->offset) return false;
        for (int axis = 0; axis < a->shape.rank; axis++)
            if (a->strides[axis] != b->strides[axis]) return false;
    } else if (a->kind != NODE_ELEMENTWISE || a->function != b->function) {
        return false;
    }
    for (size_t i = 0; i < a->input_count; i++)
        if (!are_alike(a->inputs[i], b->inputs[i], depth - 1)) return false;
    return true;
}

bool node_is_same(const struct node *a, const struct node *b) {
    return are_alike(a, b, 5);
}

struct node *node_redo(const struct node *node, struct node *const *operands) {
    if (node->kind == NODE_GATHER) return node_gather(node->inputs[0], operands[0]);
    return record_elementwise(node->op, node->dtype, operands, node->input_count);
}

static struct node *record_update(struct node *base, const struct layout *region,
                                  struct node *value) {
    if (value->count == 0) return node_retain(base);
    if (is_whole(region, base)) return node_reshape(value, &base->shape);
    struct node *inputs[] = {node_dense_source(base), value};
    if (!inputs[0]) return NULL;
    struct node *node = record(base->device, NODE_UPDATE, 0, base->dtype, &base->shape, inputs, 2);
    if (node) set_region(node, region);
    base->graph->has_assigned = true;
    node_release(inputs[0]);
    return node;
}

struct node *node_update(struct node *base, const struct layout *region, struct node *value) {
    if (!inputs_are_usable((struct node *[]){base, value}, 2)) return NULL;
    value = node_broadcast(value, &region->shape);
    if (!value) return NULL;
    struct node *node = record_update(base, region, value);
    node_release(value);
    return node;
}

// ---- Routines ----

static struct node *heap_operand(struct node *node) {
    struct layout layout;
    const struct node *base = node_base(node, &layout);
    return is_whole(&layout, base) && !node_is_foreign(base) ? node_retain(node) : copy_of(node);
}

static struct call *create_call(const struct call_request *request) {
    struct call *call = mem_zeroed(1, sizeof *call + request->settings_bytes);
    if (!call) return NULL;
    call->results = mem_zeroed(request->output_count, sizeof *call->results);
    if (!call->results) {
        mem_free(call);
        return NULL;
    }
    call->input_count = request->input_count;
    call->output_count = request->output_count;
    if (request->settings_bytes) memcpy(call->settings, request->settings, request->settings_bytes);
    int next_initial = (int)request->input_count;
    for (size_t i = 0; i < request->output_count; i++) {
        const struct call_output *output = &request->outputs[i];
        call->results[i] = (struct call_result){.dtype = output->dtype,
                                                .shape = output->shape,
                                                .initial = output->initial ? next_initial++ : -1};
    }
    return call;
}

static struct node *record_call(const struct call_request *request) {
    struct node *inputs[2 * ROUTINE_MAX_OPERANDS];
    size_t count = 0;
    for (size_t i = 0; i < request->input_count; i++) inputs[count++] = request->inputs[i];
    for (size_t i = 0; i < request->output_count; i++)
        if (request->outputs[i].initial) inputs[count++] = request->outputs[i].initial;
    if (!inputs_are_usable(inputs, count)) return NULL;
    for (size_t i = 0; i < count; i++) {
        if (i >= request->input_count)
            inputs[i] = node_dense_source(inputs[i]);
        else
            inputs[i] = request->routine->ported_inputs >> i & 1 ? node_retain(inputs[i])
                                                                 : heap_operand(inputs[i]);
    }
    struct node *node = NULL;
    if (inputs_are_usable(inputs, count))
        node = node_create(count ? inputs[0]->device : request->device, NODE_CALL, 0, WF_BOOL,
                           inputs, count);
    for (size_t i = 0; i < count; i++) node_release(inputs[i]);
    if (node) node->call = create_call(request);
    if (!node || node->call) return node;
    node_release(node);
    return NULL;
}

wf_status node_call(const struct call_request *request, struct node **results) {
    if (MAX(request->input_count, request->output_count) > ROUTINE_MAX_OPERANDS)
        return error_set(WF_ERROR_LIMIT, "%s has more than %d inputs or outputs",
                         request->routine->name, ROUTINE_MAX_OPERANDS);
    struct node *node = record_call(request);
    if (!node) return error_code();
    size_t made = 0;
    for (; made < request->output_count; made++) {
        struct call_result *result = &node->call->results[made];
        results[made] =
            record(node->device, NODE_RESULT, 0, result->dtype, &result->shape, &node, 1);
        if (!results[made]) break;
        results[made]->place = (uint8_t)made;
        if (results[made]->count) result->node = results[made];
    }
    bool failed = made < request->output_count;
    // Only now does the call own its settings.
    if (!failed) node->call->routine = request->routine;
    while (failed && made > 0) {
        node_release(results[--made]);
        results[made] = NULL;
    }
    node_release(node);
    return failed ? error_code() : WF_OK;
}
