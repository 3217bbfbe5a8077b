#include "ops/core/op.h"

#include "base/memory.h"
#include "base/report.h"
#include "ops/core/expr.h"
#include "ops/core/handle.h"
#include "ops/core/number.h"
#include "ops/core/view.h"
#include "ops/indexing/masked.h"

#include <stdio.h>

// ---- Beginning and ending ----

static inline void enter(struct thread_state *thread) {
    graph_lock();
    thread->is_in_operation = true;
    graph_holder = thread;
}

struct op op_begin(const char *name) {
    struct thread_state *thread = &handle_thread;
    struct op op = {name, (uint32_t)thread->held_count, !thread->is_in_operation,
                    thread->input_failure != NULL};
    if (op.is_outermost) {
        enter(thread);
        thread->operation = name;
    }
    return op;
}

const char *op_name(void) {
    return handle_operating_thread()->operation;
}

void op_pause(void) {
    handle_operating_thread()->is_in_operation = false;
    graph_unlock();
}

void op_resume(void) {
    enter(&handle_thread);
}

static inline void drop_temporaries(struct op op) {
    struct thread_state *thread = handle_operating_thread();
    while (thread->held_count > op.held_before) node_release(thread->held[--thread->held_count]);
    if (!thread->input_failure || op.follows_failure) return;
    failure_release(thread->input_failure);
    thread->input_failure = NULL;
}

// `owned` is a result that now has a handle, or NULL.
static inline void leave(struct op op, const struct node *owned) {
    drop_temporaries(op);
    if (!op.is_outermost) return;
    if (owned) graph_bound(owned->device);
    op_pause();
}

// The error of an input if there was one, else the recorded error under the operation's name.
static struct failure *capture_failure(struct op op) {
    if (handle_operating_thread()->input_failure)
        return failure_retain(handle_operating_thread()->input_failure);
    const char *name = handle_operating_thread()->composed_name;
    if (!name) name = op.name;
    if (name) error_record(error_code(), "%s: %s", name, error_message());
    return failure_capture();
}

// Leaves the failure recorded, and tells the callback if this is where it arose.
static wf_status leave_failed(struct op op, struct failure *failure) {
    struct thread_state *thread = handle_operating_thread();
    bool is_new = !thread->input_failure && !thread->composed_failure;
    if (thread->composed_name && !thread->composed_failure)
        thread->composed_failure = failure_retain(failure);
    drop_temporaries(op);
    wf_status status = failure_record(failure);
    failure_release(failure);
    if (op.is_outermost) op_pause();
    if (is_new) report_to_callback();
    return status;
}

OUT_OF_LINE static void end_with_errors(struct op op, wf_array *arrays, size_t count) {
    struct failure *failure = capture_failure(op);
    for (size_t i = 0; i < count; i++) arrays[i] = handle_create_error(failure);
    leave_failed(op, failure);
}

wf_array op_end(struct op op, struct node *result) {
    wf_array array = result ? handle_create(result) : wf_none();
    if (array.kind == WF_KIND_HANDLE)
        leave(op, result);
    else
        end_with_errors(op, &array, 1);
    return array;
}

wf_array op_end_view(struct op op, struct node *result, wf_array source,
                     const struct layout *region) {
    wf_array array = result ? handle_create(result) : wf_none();
    if (array.kind != WF_KIND_HANDLE) return op_end(op, NULL);
    if (view_mark(array, source, region) != WF_OK) {
        wf_release(array);
        return op_end(op, NULL);
    }
    leave(op, result);
    return array;
}

wf_array op_end_masked(struct op op, struct node *result, struct node *mask) {
    wf_array array = result ? handle_create(result) : wf_none();
    if (array.kind != WF_KIND_HANDLE) return op_end(op, NULL);
    if (mask) handle_set_mask(array, mask);
    leave(op, result);
    return array;
}

void op_end_many(struct op op, wf_status status, struct node *const *results, wf_array *arrays,
                 size_t count) {
    size_t made = 0;
    for (; status == WF_OK && made < count && results[made]; made++) {
        arrays[made] = handle_create(results[made]);
        if (wf_failed(arrays[made])) break;
    }
    if (status == WF_OK && made == count) {
        leave(op, count ? results[0] : NULL);
        return;
    }
    while (made > 0) wf_release(arrays[--made]);
    end_with_errors(op, arrays, count);
}

wf_status op_end_status(struct op op, wf_status status) {
    if (status == WF_OK) {
        leave(op, NULL);
        return WF_OK;
    }
    status = leave_failed(op, capture_failure(op));
    report_as_last_error();
    return status;
}

static struct node *refuse_input(wf_array x) {
    struct failure *failure = handle_failure(x);
    if (!failure) {
        handle_explain(x);
        return NULL;
    }
    if (!handle_operating_thread()->input_failure)
        handle_operating_thread()->input_failure = failure_retain(failure);
    failure_record(failure);
    return NULL;
}

wf_status op_end_assignment(struct op op, wf_array target, struct node *result) {
    // Another thread may have released the target during a wait.
    if (result && !handle_like(target)) result = refuse_input(target);
    if (result && view_has_source(target)) {
        struct layout region;
        struct node *base = view_base(target, &region);
        result = expr_update(base, &region, result);
    }
    return op_end_base_assignment(op, target, result);
}

wf_status op_end_base_assignment(struct op op, wf_array target, struct node *base) {
    if (base && !handle_like(target)) base = refuse_input(target);
    if (base && view_rebind(target, base) == WF_OK) {
        leave(op, base);
        return WF_OK;
    }
    struct failure *failure = capture_failure(op);
    handle_defer(failure);
    wf_status status = leave_failed(op, failure);
    report_as_last_error();
    return status;
}

// ---- Inputs ----

OUT_OF_LINE static bool grow_held(struct thread_state *thread) {
    handle_watch_thread();
    return mem_reserve(&thread->held, &thread->held_capacity, thread->held_count + 1,
                       sizeof(struct node *));
}

struct node *op_hold(struct node *node) {
    struct thread_state *thread = handle_operating_thread();
    if (!node) return NULL;
    if (thread->held_count == thread->held_capacity && !grow_held(thread)) {
        node_release(node);
        return NULL;
    }
    thread->held[thread->held_count++] = node;
    return node;
}

static struct node *count_or_refuse(wf_array x) {
    return handle_like(x) ? masked_count(x) : refuse_input(x);
}

struct node *op_input(wf_array x) {
    struct node *node = handle_node(x);
    if (node) return op_hold(node_retain(node));
    if (!is_number(x)) return count_or_refuse(x);
    wf_device *device = op_device();
    node =
        expr_number(device, x.kind == WF_KIND_FLOAT ? default_float(device) : number_dtype(x), x);
    int64_t reach = MAX((int64_t)x.bits, ~(int64_t)x.bits);
    if (node && x.kind == WF_KIND_INT && reach < INT64_MAX) node->index_bound = reach + 1;
    return node;
}

struct node *op_handle_input(wf_array x) {
    struct node *node = handle_node(x);
    return node ? op_hold(node_retain(node)) : count_or_refuse(x);
}

struct node *op_target(wf_array x) {
    struct layout region;
    struct node *base = view_base(x, &region);
    return op_hold(node_view(base, &region));
}

struct node *op_input_like(wf_array x, const struct node *like) {
    if (!like) return NULL;
    if (is_number(x)) return expr_number(like->device, like->dtype, x);
    return expr_cast(op_input(x), like->dtype);
}

wf_status op_check_list(wf_list list) {
    if (list.count && !list.items) return error_set(WF_ERROR_VALUE, "the list is NULL");
    return WF_OK;
}

wf_status op_inputs(wf_list list, struct node ***nodes) {
    *nodes = NULL;
    TRY(op_check_list(list));
    *nodes = mem_zeroed(list.count, sizeof(struct node *));
    if (!*nodes) return WF_ERROR_MEMORY;
    for (size_t i = 0; i < list.count; i++) {
        (*nodes)[i] = op_input(list.items[i]);
        if (!(*nodes)[i]) return error_code();
    }
    return WF_OK;
}

wf_device *op_device(void) {
    wf_device *device = handle_thread.composed_device;
    return device || device_default(&device) == WF_OK ? device : NULL;
}

int op_axis_of_rank(int rank, int axis) {
    if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
    error_record(WF_ERROR_AXIS, "axis %d is out of range for rank %d", axis, rank);
    return -1;
}

int op_axis(const struct node *node, int axis) {
    if (!node) return -1;
    int result = op_axis_of_rank(node->shape.rank, axis);
    if (result < 0)
        error_record(WF_ERROR_AXIS, "axis %d is out of range for shape %s", axis,
                     shape_text(&node->shape).text);
    return result;
}

uint32_t op_axes(const struct node *node, const wf_axes *axes) {
    if (!node || axes->count == WF_EVERY_AXIS) return expr_every_axis(node);
    if (axes->count < 0 || axes->count > WF_MAX_RANK) {
        error_record(WF_ERROR_AXIS, "%d axes were given, and the most is %d", axes->count,
                     WF_MAX_RANK);
        return AXES_FAILED;
    }
    uint32_t bits = 0;
    for (int i = 0; i < axes->count; i++) {
        int axis = op_axis(node, axes->axes[i]);
        if (axis < 0) return AXES_FAILED;
        if (bits >> axis & 1) {
            error_record(WF_ERROR_AXIS, "axis %d is repeated", axis);
            return AXES_FAILED;
        }
        bits |= 1U << axis;
    }
    return bits;
}

wf_status op_check_dtype(wf_dtype dtype) {
    return dtype_is_valid(dtype) ? WF_OK : error_set(WF_ERROR_DTYPE, "%d is no dtype", (int)dtype);
}

// ---- Errors as values ----

wf_status op_take_deferred_error(void) {
    struct thread_state *thread = handle_operating_thread();
    struct failure *deferred = handle_take_deferred();
    if (!deferred) return WF_OK;
    failure_release(thread->input_failure);
    thread->input_failure = deferred;
    return failure_record(thread->input_failure);
}

wf_status wf_take_error(void) {
    struct op op = op_begin("take_error");
    return op_end_status(op, op_take_deferred_error());
}

wf_status wf_check(wf_array x) {
    if (is_number(x)) return WF_OK;
    struct op op = op_begin("check");
    return op_end_status(op, handle_like(x) || refuse_input(x) ? WF_OK : error_code());
}

wf_array wf_error_array(wf_status code, const char *format, ...) {
    char message[ERROR_MESSAGE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    if (format) vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct op op = op_begin(NULL);
    return op_end(op, op_fail(code == WF_OK ? WF_ERROR_VALUE : code, "%s", message));
}
