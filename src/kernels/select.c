#include "kernels/select.h"

extern const char wk_select[];

static wf_status run_select(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct tensor *keys = &call->inputs[0], *ranks = &call->inputs[1];
    int64_t searches = shape_count(&ranks->layout.shape);
    struct kernel_variant variant = {
        .source = wk_select,
        .entry = "select_by_digits",
        .threads = block_threads(job.traits, FAMILY_SORT, 256),
        .definitions = {DEFINE_TYPE(RAW, keys->dtype),
                        DEFINE_TYPE(K, dtype_size(keys->dtype) == 8 ? WF_UINT64 : WF_UINT32),
                        DEFINE_TYPE(I, index_dtype(shape_count(&keys->layout.shape))),
                        DEFINE(ITEMS, unrolled(job.traits, 4, 1))},
    };
    JOB_LAUNCH(&job, job_kernel(&job, &variant), searches, ARRAY(keys->buffer),
               ARRAY(ranks->buffer), ARRAY(call->outputs[0].buffer),
               NUMBER(keys->layout.shape.dims[1]), NUMBER(ranks->layout.shape.dims[1]),
               NUMBER(searches));
    return job_end(&job);
}

const struct routine select_routine = {.name = "select", .run = run_select};
