#include "kernels/factor.h"

extern const char wk_factor[];

static struct kernel *get_kernel(struct job *job, const struct routine_call *call,
                                 const char *entry, uint32_t threads) {
    int64_t largest = MAX(shape_count(&call->inputs[0].layout.shape),
                          shape_count(&call->outputs[0].layout.shape));
    struct kernel_variant variant = {
        .source = wk_factor,
        .entry = entry,
        .threads = threads,
        .definitions = {DEFINE_TYPE(T, call->inputs[0].dtype),
                        DEFINE_TYPE(I, index_dtype_on(job->traits, largest)),
                        DEFINE(ITEMS, unrolled(job->traits, 8, 1))},
    };
    return job_kernel(job, &variant);
}

static wf_status run_substitute(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct substitution *how = call->settings;
    const int64_t *dims = call->outputs[0].layout.shape.dims;
    uint32_t threads = block_threads(job.traits, FAMILY_MATMUL, 64);
    JOB_LAUNCH(&job, get_kernel(&job, call, "substitute", threads),
               ceil_div(dims[0] * dims[2], threads), ARRAY(call->inputs[0].buffer),
               ARRAY(call->inputs[1].buffer), ARRAY(call->outputs[0].buffer), NUMBER(dims[1]),
               NUMBER(dims[2]), NUMBER(dims[0] * dims[2]), NUMBER(how->is_lower),
               NUMBER(how->has_unit_diagonal));
    return job_end(&job);
}

static wf_status run_cholesky(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const int64_t *dims = call->inputs[0].layout.shape.dims;
    uint32_t threads = block_threads(job.traits, FAMILY_MATMUL, 128);
    int64_t team = next_power_of_two(dims[1]);
    JOB_LAUNCH(&job, get_kernel(&job, call, "cholesky", threads), ceil_div(dims[0], threads / team),
               ARRAY(call->inputs[0].buffer), ARRAY(call->outputs[0].buffer), NUMBER(dims[1]),
               NUMBER(team), NUMBER(dims[0]));
    return job_end(&job);
}

static wf_status run_eliminate(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const int64_t *dims = call->inputs[0].layout.shape.dims;
    uint32_t threads = block_threads(job.traits, FAMILY_MATMUL, dims[2] > 128 ? 512 : 128);
    int64_t team = MIN(next_power_of_two(dims[2]), threads);
    struct buffer *places = job_scratch(&job, dims[0] * dims[2], WF_UINT32);
    JOB_LAUNCH(&job, get_kernel(&job, call, "eliminate", threads),
               ceil_div(dims[0], threads / team), ARRAY(call->inputs[0].buffer),
               ARRAY(call->outputs[0].buffer), ARRAY(call->outputs[1].buffer), ARRAY(places),
               NUMBER(dims[2]), NUMBER(dims[1]), NUMBER(team), NUMBER(dims[0]));
    return job_end(&job);
}

const struct routine substitute_routine = {.name = "substitute", .run = run_substitute};
const struct routine cholesky_routine = {.name = "cholesky", .run = run_cholesky};
const struct routine eliminate_routine = {.name = "eliminate", .run = run_eliminate};
