// Users' kernels: building one, and making a launch of it a node of the graph.
#include "base/memory.h"
#include "base/report.h"
#include "ops/core/expr.h"
#include "ops/core/number.h"
#include "ops/user/user_source.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_BLOCK_THREADS = 256,
    MAX_KERNEL_PARAMETERS = 64,
    WORK_WITHOUT_LOOPS = 32, // roughly, a thread's operations
};

struct wf_kernel {
    struct arena arena;
    struct lang_request request;
    struct lang_module *module;
    const struct lang_parameter *parameters;
    size_t parameter_count;
    size_t result_count;
};

// ---- Building ----

static bool is_written(enum lang_access access) {
    return access == LANG_WRITE || access == LANG_ATOMIC;
}

static wf_status count_arrays(wf_kernel *kernel) {
    size_t read_count = 0;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        read_count += kernel->parameters[i].access == LANG_READ;
        kernel->result_count += is_written(kernel->parameters[i].access);
    }
    if (!kernel->result_count)
        return error_set(WF_ERROR_COMPILE, "kernel %s has no array to write its results to",
                         wf_kernel_name(kernel));
    if (kernel->parameter_count <= MAX_KERNEL_PARAMETERS &&
        MAX(read_count, kernel->result_count) <= ROUTINE_MAX_OPERANDS)
        return WF_OK;
    return error_set(WF_ERROR_LIMIT,
                     "kernel %s may have %d parameters at most, read %d arrays and write as many",
                     wf_kernel_name(kernel), MAX_KERNEL_PARAMETERS, ROUTINE_MAX_OPERANDS);
}

static wf_status build(wf_source source, wf_kernel_options options, wf_kernel *kernel) {
    struct lang_request *request = &kernel->request;
    TRY(user_source_load(source, &kernel->arena, request));
    TRY(user_source_define(options.definitions, &kernel->arena, request));
    for (int axis = 0; axis < 3; axis++) request->block[axis] = MAX(options.block[axis], 1);
    if (!options.block[0] && !options.block[1] && !options.block[2])
        request->block[0] = DEFAULT_BLOCK_THREADS;
    request->entry = options.entry;
    TRY(lang_compile(request, &kernel->module));
    request->entry = lang_kernel_name(kernel->module);
    kernel->parameters = lang_parameters(kernel->module, &kernel->parameter_count);
    return count_arrays(kernel);
}

wf_status wf_kernel_build(wf_source source, const wf_kernel_options *options, wf_kernel **kernel) {
    if (!kernel) return wf_fail(WF_ERROR_VALUE, "kernel_build: the pointer for the kernel is NULL");
    *kernel = mem_zeroed(1, sizeof **kernel);
    if (!*kernel) return report(WF_ERROR_MEMORY);
    wf_status status = build(source, options ? *options : (wf_kernel_options){0}, *kernel);
    if (status == WF_OK) return WF_OK;
    wf_kernel_free(*kernel);
    *kernel = NULL;
    return report(status);
}

void wf_kernel_free(wf_kernel *kernel) {
    if (!kernel) return;
    lang_module_free(kernel->module);
    arena_free(&kernel->arena);
    mem_free(kernel);
}

static wf_status check_one(wf_source source, wf_kernel_options options, const char *target,
                           wf_text_writer *write, void *user) {
    wf_kernel kernel = {0};
    struct lang_output output = {0};
    wf_status status = build(source, options, &kernel);
    if (status == WF_OK && target) {
        struct lang_target full = {.dialect = strcmp(target, "cuda") == 0 ? LANG_CUDA
                                              : strcmp(target, "c") == 0  ? LANG_C
                                                                          : LANG_WGSL,
                                   .has_int64 = true,
                                   .has_float64 = true,
                                   .subgroup_size = 32,
                                   .push_constant_bytes = 128};
        // The flaws of a typical card.
        if (full.dialect == LANG_WGSL)
            full.flaws = LANG_ROUGH_DIVISION | LANG_ROUGH_ROOT | LANG_FLUSHES_SUBNORMALS;
        status = lang_print(kernel.module, &full, &output);
        if (status == WF_OK) write(text_string(&output.source), user);
    }
    lang_output_free(&output);
    lang_module_free(kernel.module);
    arena_free(&kernel.arena);
    return status;
}

wf_status wf_kernel_check(wf_source source, const wf_kernel_options *given, const char *target,
                          wf_text_writer *write, void *user) {
    if (target && strcmp(target, "wgsl") != 0 && strcmp(target, "cuda") != 0 &&
        strcmp(target, "c") != 0)
        return wf_fail(WF_ERROR_VALUE, "kernel_check: the target is wgsl, cuda or c, not '%s'",
                       target);
    if (target && !write) return wf_fail(WF_ERROR_VALUE, "kernel_check: a target needs a writer");
    wf_kernel_options options = given ? *given : (wf_kernel_options){0};
    struct arena arena = {0};
    struct lang_request request = {0};
    struct text names = {0};
    wf_status status = user_source_load(source, &arena, &request);
    if (status == WF_OK && !options.entry) status = lang_list_kernels(&request, &names);
    source = wf_source_at(request.source, request.file, request.first_line);
    if (status == WF_OK && !names.length) status = check_one(source, options, target, write, user);
    for (size_t at = 0; status == WF_OK && at < names.length; at += strlen(names.data + at) + 1) {
        options.entry = names.data + at;
        status = check_one(source, options, target, write, user);
    }
    text_free(&names);
    arena_free(&arena);
    return report(status);
}

const char *wf_kernel_name(const wf_kernel *kernel) {
    return kernel ? kernel->request.entry : NULL;
}

wf_parameter wf_kernel_parameter(const wf_kernel *kernel, size_t index) {
    static const wf_access accesses[] = {[LANG_SCALAR] = WF_ACCESS_SCALAR,
                                         [LANG_READ] = WF_ACCESS_READ,
                                         [LANG_WRITE] = WF_ACCESS_WRITE,
                                         [LANG_ATOMIC] = WF_ACCESS_ATOMIC};
    if (!kernel || index >= kernel->parameter_count) return (wf_parameter){0};
    const struct lang_parameter *parameter = &kernel->parameters[index];
    return (wf_parameter){parameter->name, parameter->dtype, accesses[parameter->access]};
}

// ---- The routine ----

// Refers to nothing of the wf_kernel, which may be gone when it runs.
struct pending_launch {
    struct kernel *compiled;
    uint64_t work;
    uint32_t grid[3];
    uint32_t parameter_count;
    struct {
        union scalar value;
        enum lang_access access;
    } parameters[MAX_KERNEL_PARAMETERS];
};

static wf_status run_launch(const struct routine_call *call) {
    const struct pending_launch *pending = call->settings;
    struct argument arguments[MAX_KERNEL_PARAMETERS];
    const struct tensor *input = call->inputs, *output = call->outputs;
    for (size_t i = 0; i < pending->parameter_count; i++) {
        arguments[i] = (struct argument){.value = pending->parameters[i].value};
        if (pending->parameters[i].access == LANG_SCALAR) continue;
        const struct tensor *tensor =
            is_written(pending->parameters[i].access) ? output++ : input++;
        arguments[i].buffer = tensor->buffer;
        arguments[i].shape = &tensor->layout.shape;
    }
    struct launch launch = {
        .arguments = arguments, .argument_count = pending->parameter_count, .work = pending->work};
    memcpy(launch.grid, pending->grid, sizeof launch.grid);
    return kernel_launch(pending->compiled, &launch);
}

static void free_launch(void *settings) {
    kernel_release(((struct pending_launch *)settings)->compiled);
}

static const struct routine launch_routine = {
    .name = "a user's kernel", .run = run_launch, .free_settings = free_launch};

// ---- Arguments ----

struct launch_plan {
    struct pending_launch pending;
    struct call_request call;
    struct node *inputs[ROUTINE_MAX_OPERANDS];
    struct call_output outputs[ROUTINE_MAX_OPERANDS];
};

static wf_status take_scalar(const struct lang_parameter *parameter, wf_array argument,
                             union scalar *value) {
    if (!is_number(argument)) {
        if (!op_input(argument)) return error_code();
        return error_set(WF_ERROR_VALUE,
                         "%s takes a host number; declare it as a const array to pass an array",
                         parameter->name);
    }
    if (argument.kind == WF_KIND_FLOAT && !dtype_is_float(parameter->dtype))
        return error_set(WF_ERROR_DTYPE, "%s takes %s, not a float", parameter->name,
                         wf_dtype_name(parameter->dtype));
    if (number_to_scalar(argument, parameter->dtype, value) == WF_OK) return WF_OK;
    return error_set(error_code(), "%s: %s", parameter->name, error_message());
}

static wf_status take_array(const struct lang_parameter *parameter, wf_array argument,
                            struct launch_plan *plan) {
    if (is_number(argument))
        return error_set(WF_ERROR_VALUE, "%s takes an array, not a number", parameter->name);
    struct node *node = op_input(argument);
    if (!node) return error_code();
    if (node->dtype != parameter->dtype)
        return error_set(WF_ERROR_DTYPE, "%s takes an array of %s, not of %s", parameter->name,
                         wf_dtype_name(parameter->dtype), wf_dtype_name(node->dtype));
    plan->call.device = node->device;
    if (is_written(parameter->access))
        plan->outputs[plan->call.output_count++] =
            (struct call_output){node->dtype, node->shape, node};
    else
        plan->inputs[plan->call.input_count++] = node;
    return WF_OK;
}

static wf_status take_arguments(const wf_kernel *kernel, wf_list arguments,
                                struct launch_plan *plan) {
    TRY(op_check_list(arguments));
    if (arguments.count != kernel->parameter_count)
        return error_set(WF_ERROR_VALUE, "the kernel takes %zu arguments, not %zu",
                         kernel->parameter_count, arguments.count);
    plan->pending.parameter_count = (uint32_t)arguments.count;
    for (size_t i = 0; i < arguments.count; i++) {
        const struct lang_parameter *parameter = &kernel->parameters[i];
        plan->pending.parameters[i].access = parameter->access;
        if (parameter->access == LANG_SCALAR)
            TRY(take_scalar(parameter, arguments.items[i], &plan->pending.parameters[i].value));
        else
            TRY(take_array(parameter, arguments.items[i], plan));
    }
    return WF_OK;
}

// ---- Sizes ----

static wf_status read_sizes(const wf_shape *shape, const char *name, int64_t least,
                            int64_t sizes[3]) {
    if (shape->rank < 0 || shape->rank > 3)
        return error_set(WF_ERROR_VALUE, "a %s has 3 axes at most", name);
    for (int axis = 0; axis < 3; axis++) {
        sizes[axis] = axis < shape->rank ? shape->dims[axis] : 1;
        if (sizes[axis] < least)
            return error_set(WF_ERROR_VALUE, "%s is no size for a %s", shape_text(shape).text,
                             name);
    }
    return WF_OK;
}

static wf_status choose_block(const wf_shape *shape, uint32_t block[3]) {
    if (shape->rank == 0) return WF_OK;
    int64_t sizes[3];
    TRY(read_sizes(shape, "block", 1, sizes));
    for (int axis = 0; axis < 3; axis++) block[axis] = (uint32_t)MIN(sizes[axis], UINT32_MAX);
    return WF_OK;
}

// Spreads a shape, last axis first, over the axes that the block uses.
static void cover(const wf_shape *shape, const uint32_t block[3], int64_t threads[3]) {
    int last_used = lang_last_axis(block);
    for (int back = 0; back < shape->rank; back++)
        threads[MIN(back, last_used)] *= shape->dims[shape->rank - 1 - back];
}

// Whether the kernel has other arrays, and none is larger than its first result.
static bool is_result_largest(const struct launch_plan *plan) {
    int64_t most = -1;
    for (size_t i = 0; i < plan->call.input_count; i++) most = MAX(most, plan->inputs[i]->count);
    for (size_t i = 1; i < plan->call.output_count; i++)
        most = MAX(most, plan->outputs[i].initial->count);
    return most >= 0 && most <= plan->outputs[0].initial->count;
}

// Refuses to size a launch by a result that does not tell how much work there is.
static wf_status check_cover(const wf_kernel *kernel, const struct launch_plan *plan) {
    size_t first = 0;
    while (!is_written(kernel->parameters[first].access)) first++;
    enum lang_coverage coverage = lang_coverage(kernel_module(plan->pending.compiled), first);
    if (coverage == LANG_THREAD_FOR_EACH || (coverage == LANG_SCATTERED && is_result_largest(plan)))
        return WF_OK;
    return error_set(WF_ERROR_VALUE,
                     "a thread for each element of %s may be too few, since %s; give the number "
                     "of threads or blocks",
                     kernel->parameters[first].name,
                     coverage == LANG_SCATTERED
                         ? "the kernel scatters into it"
                         : "the kernel may give several threads to each one");
}

static wf_status choose_grid(const wf_kernel *kernel, const wf_geometry *geometry,
                             const uint32_t block[3], struct launch_plan *plan) {
    int64_t sizes[3];
    TRY(read_sizes(&geometry->grid, "grid", 0, sizes));
    if (geometry->grid.rank == 0) {
        TRY(check_cover(kernel, plan));
        cover(&plan->outputs[0].shape, block, sizes);
    }
    bool counts_threads = geometry->counts_threads || geometry->grid.rank == 0;
    for (int axis = 0; axis < 3 && counts_threads; axis++)
        sizes[axis] = ceil_div(sizes[axis], block[axis]);
    if (!sizes[0] || !sizes[1] || !sizes[2]) return WF_OK;

    // A long line of threads can be folded, if the kernel only ever asks for its place in the line.
    if (counts_threads && sizes[1] == 1 && sizes[2] == 1 && block[1] == 1 && block[2] == 1 &&
        !lang_sees_grid_shape(kernel->module)) {
        struct launch folded;
        TRY(launch_set_blocks(&folded, plan->call.device, (uint64_t)sizes[0]));
        memcpy(plan->pending.grid, folded.grid, sizeof folded.grid);
        return WF_OK;
    }
    const uint32_t *most = device_traits(plan->call.device)->max_grid;
    for (int axis = 0; axis < 3; axis++) {
        if (sizes[axis] > most[axis])
            return error_set(WF_ERROR_LIMIT,
                             "the grid has %" PRId64
                             " blocks along %c, and the device's limit is %u",
                             sizes[axis], "xyz"[axis], most[axis]);
        plan->pending.grid[axis] = (uint32_t)sizes[axis];
    }
    return WF_OK;
}

// ---- Launching ----

static wf_status record_call(struct launch_plan *plan, struct node **results) {
    struct call_request *call = &plan->call;
    if (!plan->pending.grid[0]) { // no thread runs
        for (size_t i = 0; i < call->output_count; i++) results[i] = plan->outputs[i].initial;
        return WF_OK;
    }
    call->routine = &launch_routine;
    call->inputs = plan->inputs;
    call->outputs = plan->outputs;
    call->settings = &plan->pending;
    call->settings_bytes = sizeof plan->pending;
    TRY(node_call(call, results));
    kernel_retain(plan->pending.compiled);
    for (size_t i = 0; i < call->output_count; i++) results[i] = op_hold(results[i]);
    return WF_OK;
}

static wf_status record_launch(const wf_kernel *kernel, const wf_geometry *geometry,
                               wf_list arguments, struct node **results, size_t result_count) {
    if (!kernel) return error_set(WF_ERROR_VALUE, "the kernel is NULL");
    if (result_count != kernel->result_count)
        return error_set(WF_ERROR_VALUE, "the kernel has %zu results, not %zu: see wf_launch_all",
                         kernel->result_count, result_count);
    struct launch_plan plan = {0};
    struct lang_request request = kernel->request;
    TRY(take_arguments(kernel, arguments, &plan));
    TRY(choose_block(&geometry->block, request.block));
    op_pause();
    wf_status status = kernel_get(plan.call.device, &request, &plan.pending.compiled);
    op_resume();
    TRY(status);
    TRY(choose_grid(kernel, geometry, request.block, &plan));
    plan.pending.work = lang_has_loop(kernel->module) ? 0 : WORK_WITHOUT_LOOPS;
    for (int axis = 0; axis < 3; axis++)
        plan.pending.work *= (uint64_t)plan.pending.grid[axis] * request.block[axis];
    return record_call(&plan, results);
}

void wf_launch_all(const wf_kernel *kernel, wf_geometry geometry, wf_list arguments,
                   wf_array *results, size_t result_count) {
    if (!results) return;
    struct op op = op_begin(kernel ? wf_kernel_name(kernel) : "launch");
    struct node *nodes[ROUTINE_MAX_OPERANDS] = {0};
    wf_status status = record_launch(kernel, &geometry, arguments, nodes, result_count);
    op_end_many(op, status, nodes, results, result_count);
}

wf_array(wf_launch)(const wf_kernel *kernel, wf_geometry geometry, wf_list arguments) {
    wf_array result;
    wf_launch_all(kernel, geometry, arguments, &result, 1);
    return result;
}
