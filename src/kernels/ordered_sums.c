#include "kernels/scatter.h"

extern const char wk_ordered_sums[];

enum {
    STAGE = 512,              // as the kernel has it
    MAX_PLACES_PER_VALUE = 8, // with more, sums for all of them cost more than a sort
};

bool scatter_adds_in_order(const struct device_traits *traits, wf_dtype dtype, int64_t size,
                           int64_t count) {
    return works_alone(traits, FAMILY_SCATTER) &&
           (!dtype_is_float(dtype) ||
            (traits->has_float64 && size / MAX_PLACES_PER_VALUE <= count));
}

static wf_status run_ordered_sums(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct tensor *values = &call->inputs[0], *target = &call->outputs[0];
    int axis = *(const int *)call->settings;
    struct axis_extents extents = axis_extents(&values->layout.shape, axis);
    bool is_float = dtype_is_float(target->dtype);
    struct kernel_variant variant = {
        .source = wk_ordered_sums,
        .entry = "add_in_order",
        .threads = 1,
        .ports = call->ports,
        .definitions = {DEFINE_TYPE(T, target->dtype), DEFINE(IS_FLOAT, is_float),
                        DEFINE(HAS_COLUMNS, extents.inner > 1)},
    };
    struct kernel *kernel = job_kernel(&job, &variant);
    struct buffer *sums =
        is_float ? job_scratch(&job, 2 * shape_count(&target->layout.shape), WF_FLOAT64) : NULL;
    if (sums) job_zero(&job, sums);
    int64_t blocks = extents.outer * ceil_div(extents.inner, STAGE);
    job.work = SCALAR_STEP_WORK * (uint64_t)shape_count(&values->layout.shape);
    JOB_LAUNCH_WITH(&job, call->ports, kernel, blocks, ARRAY(target->buffer), ARRAY(sums),
                    NUMBER(target->layout.shape.dims[axis]), NUMBER(extents.length),
                    NUMBER(extents.inner), NUMBER(blocks));
    return job_end(&job);
}

const struct routine scatter_add_in_order_routine = {.name = "scatter_add",
                                                     .run = run_ordered_sums,
                                                     .ported_inputs = SCATTER_PORTS,
                                                     .describe_ports = scatter_describe_ports,
                                                     .own_bindings = 2};
