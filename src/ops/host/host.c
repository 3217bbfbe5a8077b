// Evaluation, and moving elements between the host and a device.
#include "base/memory.h"
#include "ops/core/expr.h"
#include "ops/core/handle.h"
#include "ops/core/number.h"
#include "ops/host/pointee.h"

#include <inttypes.h>
#include <string.h>
#include <weft/creation.h>
#include <weft/host.h>

enum {
    MAX_INDICES_SEEN_ON_HOST = 1 << 14
};

// ---- To the device ----

// A few indices are cheaper to look at here than on the device, which an assignment would wait for.
static int64_t index_bound(const void *data, wf_dtype dtype, int64_t count) {
    if ((dtype != WF_INT32 && dtype != WF_INT64) || count > MAX_INDICES_SEEN_ON_HOST) return 0;
    int64_t farthest = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t index;
        int32_t narrow;
        if (dtype == WF_INT64)
            memcpy(&index, (const char *)data + i * 8, 8);
        else
            memcpy(&narrow, (const char *)data + i * 4, 4), index = narrow;
        farthest = MAX(farthest, MAX(index, ~index));
    }
    return farthest < INT64_MAX ? farthest + 1 : 0;
}

struct node *op_upload(wf_device *device, const void *data, wf_dtype dtype, const wf_shape *shape) {
    size_t bytes;
    if (!device || op_check_dtype(dtype) != WF_OK || shape_check(shape) != WF_OK ||
        host_count_bytes(shape, dtype, &bytes) != WF_OK)
        return NULL;
    if (!bytes) return op_hold(node_stored(device, NULL, dtype, shape));
    if (!data) return op_fail(WF_ERROR_VALUE, "the data is NULL");
    struct buffer *buffer = NULL;
    op_pause();
    wf_status status = buffer_create(device, bytes, &buffer);
    if (status == WF_OK) status = buffer_upload(buffer, 0, data, bytes);
    op_resume();
    struct node *node = status == WF_OK ? node_stored(device, buffer, dtype, shape) : NULL;
    buffer_release(buffer);
    if (node) node->index_bound = index_bound(data, dtype, node->count);
    return op_hold(node);
}

wf_array wf_from_host_typed(wf_dtype pointee, const void *data, wf_dtype dtype, wf_shape shape) {
    struct op op = op_begin("from_host");
    if (pointee_check(pointee, dtype) != WF_OK) return op_end(op, NULL);
    return op_end(op, op_upload(op_device(), data, dtype, &shape));
}

wf_array(wf_from_host)(const void *data, wf_dtype dtype, wf_shape shape) {
    return wf_from_host_typed(WF_NO_DTYPE, data, dtype, shape);
}

// ---- To the host ----

struct node *op_host_input(wf_array x) {
    struct node *node = op_input(x);
    return op_take_deferred_error() == WF_OK ? node : NULL;
}

static wf_status wait_and_check(wf_device *device, const struct buffer *buffer) {
    op_pause();
    wf_status status = device_wait(device);
    op_resume();
    return status == WF_OK ? graph_check_faults(device, buffer) : status;
}

wf_status op_finished_buffer(struct node *node, struct buffer **buffer) {
    *buffer = NULL;
    if (!node) return error_code();
    TRY(graph_dense_buffer(node, buffer));
    wf_status status = wait_and_check(node->device, *buffer);
    if (status == WF_OK) return WF_OK;
    buffer_release(*buffer);
    *buffer = NULL;
    return status;
}

wf_status op_download(struct node *node, void *target) {
    if (!node) return error_code();
    struct buffer *buffer = NULL;
    TRY(graph_dense_buffer(node, &buffer));
    if (!buffer) return wait_and_check(node->device, NULL);
    op_pause();
    wf_status status =
        buffer_download(buffer, 0, target, (uint64_t)node->count * dtype_size(node->dtype));
    op_resume();
    if (status == WF_OK) status = graph_check_faults(node->device, buffer);
    buffer_release(buffer);
    return status;
}

static wf_status read_elements(wf_array x, struct host_target target) {
    struct node *node = op_host_input(x);
    if (!node) return error_code();
    TRY(host_check_target(target, &node->shape, node->dtype));
    return op_download(node, target.buffer);
}

wf_status wf_read_typed(wf_dtype pointee, wf_array x, void *buffer, size_t bytes) {
    struct op op = op_begin("read");
    return op_end_status(op, read_elements(x, (struct host_target){pointee, buffer, bytes}));
}

wf_status(wf_read)(wf_array x, void *buffer, size_t bytes) {
    return wf_read_typed(WF_NO_DTYPE, x, buffer, bytes);
}

static wf_status read_item(wf_array x, wf_dtype dtype, void *target) {
    struct node *node = op_host_input(x);
    if (!node) return error_code();
    TRY(op_check_dtype(dtype));
    if (!target) return error_set(WF_ERROR_VALUE, "the pointer is NULL");
    if (node->count != 1)
        return error_set(WF_ERROR_SHAPE, "shape %s has %" PRId64 " elements, not one",
                         shape_text(&node->shape).text, node->count);
    if (dtype != promote_half_floats(dtype)) return op_download(expr_cast(node, dtype), target);
    uint64_t element;
    TRY(op_download(node, &element));
    wf_array number = number_load(&element, node->dtype);
    TRY(number_check_fits(number, dtype));
    number_store(number, dtype, target);
    return WF_OK;
}

wf_status wf_item_as(wf_array x, wf_dtype dtype, void *number) {
    struct op op = op_begin("item");
    return op_end_status(op, read_item(x, dtype, number));
}

// ---- Between devices ----

// In pieces, so that the host need not hold the whole array.
static wf_status copy_through_host(struct buffer *target, struct buffer *source) {
    const uint64_t piece_bytes = MIN(target->bytes, (uint64_t)64 << 20);
    void *piece = mem_alloc(piece_bytes);
    wf_status status = piece ? WF_OK : WF_ERROR_MEMORY;
    for (uint64_t done = 0; status == WF_OK && done < target->bytes; done += piece_bytes) {
        uint64_t bytes = MIN(piece_bytes, target->bytes - done);
        status = buffer_download(source, done, piece, bytes);
        if (status == WF_OK) status = buffer_upload(target, done, piece, bytes);
    }
    mem_free(piece);
    return status;
}

static struct node *move_to_device(struct node *x, wf_device *device) {
    if (x && !device) device = op_device();
    if (!x || !device) return NULL;
    if (x->device == device) return x;
    struct buffer *source, *target = NULL;
    wf_status status = op_finished_buffer(x, &source);
    if (source) {
        op_pause();
        status = buffer_create(device, (uint64_t)x->count * dtype_size(x->dtype), &target);
        if (status == WF_OK) status = copy_through_host(target, source);
        op_resume();
    }
    struct node *result = status == WF_OK ? node_stored(device, target, x->dtype, &x->shape) : NULL;
    buffer_release(source);
    buffer_release(target);
    return op_hold(result);
}

wf_array wf_to_device(wf_array x, wf_device *device) {
    struct op op = op_begin("to_device");
    return op_end(op, move_to_device(op_input(x), device));
}

// ---- Evaluation ----

// Calls `visit` once for each device, with the nodes that are on it.
static wf_status for_each_device(struct node **nodes, size_t count,
                                 wf_status (*visit)(struct node *const *, size_t)) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (size_t i = first; i < count; i++) {
            struct node *node = nodes[i];
            if (node->device != nodes[first]->device) continue;
            nodes[i] = nodes[end];
            nodes[end++] = node;
        }
        TRY(visit(nodes + first, end - first));
    }
    return WF_OK;
}

static wf_status visit_list(wf_list arrays, wf_status (*visit)(struct node *const *, size_t)) {
    struct node **nodes;
    wf_status status = op_inputs(arrays, &nodes);
    if (status == WF_OK) status = for_each_device(nodes, arrays.count, visit);
    mem_free(nodes);
    return status;
}

wf_status wf_eval_all(wf_list arrays) {
    struct op op = op_begin("eval");
    wf_status status = op_take_deferred_error();
    if (status == WF_OK) status = visit_list(arrays, graph_evaluate);
    return op_end_status(op, status);
}

wf_status(wf_eval)(wf_array x) {
    return wf_eval_all(wf_list_of(&x, 1));
}

static wf_status sync_device(wf_device *device) {
    TRY(op_take_deferred_error());
    if (!device) TRY(device_default(&device));
    return wait_and_check(device, NULL);
}

wf_status wf_sync_device(wf_device *device) {
    struct op op = op_begin("sync");
    return op_end_status(op, sync_device(device));
}

wf_status wf_sync(void) {
    return wf_sync_device(NULL);
}

static wf_status explain_nodes(struct node *const *nodes, size_t count) {
    return graph_explain(nodes, count, &handle_thread.text);
}

static wf_status explain(wf_list arrays, const char **text) {
    if (!text) return error_set(WF_ERROR_VALUE, "the pointer for the text is NULL");
    *text = "";
    struct text *description = handle_fresh_text();
    TRY(visit_list(arrays, explain_nodes));
    TRY(text_status(description));
    *text = text_string(description);
    return WF_OK;
}

wf_status wf_explain_all(wf_list arrays, const char **text) {
    struct op op = op_begin("explain");
    return op_end_status(op, explain(arrays, text));
}

const char *wf_explain(wf_array x) {
    const char *text;
    return wf_explain_all(wf_list_of(&x, 1), &text) == WF_OK ? text : wf_last_error();
}
