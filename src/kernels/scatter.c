#include "kernels/scatter.h"

extern const char wk_scatter[];

static int64_t own_entries(const struct job *job) {
    return unrolled(job->traits, 8, 4);
}

static struct kernel *get_kernel(struct job *job, const struct routine_call *call,
                                 const char *entry, uint32_t threads) {
    int64_t largest = MAX(shape_count(&call->inputs[0].layout.shape),
                          shape_count(&call->outputs[0].layout.shape));
    struct kernel_variant variant = {
        .source = wk_scatter,
        .entry = entry,
        .threads = threads,
        .ports = call->ports,
        .definitions = {DEFINE_TYPE(T, call->inputs[0].dtype),
                        DEFINE_TYPE(P, call->inputs[1].dtype),
                        DEFINE_TYPE(ORDER, call->inputs[call->input_count - 1].dtype),
                        DEFINE_TYPE(I, index_dtype_on(job->traits, largest)),
                        DEFINE(SORTED, call->input_count == 3), DEFINE(ITEMS, own_entries(job))},
    };
    return job_kernel(job, &variant);
}

static wf_status run_each_value(const struct routine_call *call, const char *entry) {
    struct job job = job_begin(call->device);
    const struct tensor *values = &call->inputs[0], *target = &call->outputs[0];
    int axis = *(const int *)call->settings;
    struct axis_extents extents = axis_extents(&values->layout.shape, axis);
    uint32_t threads = block_threads(job.traits, FAMILY_SCATTER, 256);
    int64_t total = shape_count(&values->layout.shape);
    JOB_LAUNCH_WITH(&job, call->ports, get_kernel(&job, call, entry, threads),
                    ceil_div(total, threads),
                    ARRAY(call->input_count == 3 ? call->inputs[2].buffer : NULL),
                    ARRAY(target->buffer), NUMBER(target->layout.shape.dims[axis]),
                    NUMBER(extents.length), NUMBER(extents.inner), NUMBER(total));
    return job_end(&job);
}

static wf_status run_scatter(const struct routine_call *call) {
    return run_each_value(call, "scatter");
}

static wf_status run_scatter_max(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    int64_t count = shape_count(&call->inputs[0].layout.shape);
    struct kernel_variant variant = {
        .source = wk_scatter,
        .entry = "scatter_max",
        .threads = block_threads(job.traits, FAMILY_SCATTER, 256),
        .ports = call->ports,
        .definitions = {DEFINE_TYPE(P, call->inputs[1].dtype)},
    };
    struct kernel *kernel = job_kernel(&job, &variant);
    job_zero(&job, call->outputs[0].buffer);
    JOB_LAUNCH_WITH(&job, call->ports, kernel, ceil_div(count, variant.threads),
                    ARRAY(call->outputs[0].buffer), NUMBER(count));
    return job_end(&job);
}

static wf_status run_scatter_add(const struct routine_call *call) {
    if (call->input_count == 2) return run_each_value(call, "scatter_add_integers");
    struct job job = job_begin(call->device);
    const struct tensor *values = &call->inputs[0], *target = &call->outputs[0];
    int axis = *(const int *)call->settings;
    struct axis_extents extents = axis_extents(&values->layout.shape, axis);
    uint32_t threads = block_threads(job.traits, FAMILY_SCATTER, 128);
    int64_t columns = extents.outer * extents.inner, items = own_entries(&job);
    struct kernel *kernel = get_kernel(&job, call, "scatter_add", threads);
    struct buffer *levels[2] = {
        job_scratch(&job, columns * ceil_div(extents.length, items), values->dtype),
        job_scratch(&job, columns * ceil_div(extents.length, items * items), values->dtype),
    };
    struct buffer *source = levels[1]; // the first level reads the port instead
    for (int64_t level = 0, stride = 1;; level++, stride *= items) {
        int64_t entries = ceil_div(extents.length, stride), pieces = ceil_div(entries, items);
        JOB_LAUNCH_WITH(&job, call->ports, kernel, ceil_div(columns * pieces, threads),
                        ARRAY(source), ARRAY(call->inputs[2].buffer), ARRAY(target->buffer),
                        ARRAY(levels[level % 2]), NUMBER(target->layout.shape.dims[axis]),
                        NUMBER(extents.length), NUMBER(extents.inner), NUMBER(stride),
                        NUMBER(entries), NUMBER(pieces), NUMBER(columns * pieces));
        if (pieces == 1) return job_end(&job);
        source = levels[level % 2];
    }
}

void scatter_describe_ports(const struct routine_call *call, struct port *ports) {
    ports[0] = port_flat("values", 1);
    ports[1] = port_flat("positions", shape_count(&call->inputs[0].layout.shape) /
                                          shape_count(&call->inputs[1].layout.shape));
}

const struct routine scatter_max_routine = {.name = "scatter_max",
                                            .run = run_scatter_max,
                                            .ported_inputs = SCATTER_PORTS,
                                            .describe_ports = scatter_describe_ports,
                                            .own_bindings = 1};
const struct routine scatter_routine = {.name = "scatter",
                                        .run = run_scatter,
                                        .ported_inputs = SCATTER_PORTS,
                                        .describe_ports = scatter_describe_ports,
                                        .own_bindings = 1};
const struct routine scatter_add_routine = {.name = "scatter_add",
                                            .run = run_scatter_add,
                                            .ported_inputs = SCATTER_PORTS,
                                            .describe_ports = scatter_describe_ports,
                                            .own_bindings = 3};
