#include "kernels/scatter.h"

extern const char wk_exact_sums[];

enum {
    LIMBS = 16,
    MAX_VALUES_PER_COPY = 1 << 24, // a limb has that many bits to spare
    MAX_COPIES = 64,               // for spreading, since one thread adds them up
    SPREAD_PLACES = 1 << 14,       // atomics on fewer would wait for each other
    MAX_PLACES_APART = 1 << 16,    // with a cache line each
};

static wf_status run_exact_sums(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct tensor *values = &call->inputs[0], *target = &call->outputs[0];
    int axis = *(const int *)call->settings;
    struct axis_extents extents = axis_extents(&values->layout.shape, axis);
    int64_t total = shape_count(&values->layout.shape), places = shape_count(&target->layout.shape);
    int64_t copies = next_power_of_two(MAX(ceil_div(extents.length, MAX_VALUES_PER_COPY),
                                           MIN(SPREAD_PLACES / places, MAX_COPIES)));
    int64_t sums = copies * places, words = 2 * (sums * LIMBS + places);
    bool are_apart = sums <= MAX_PLACES_APART, has_long_atomics = job.traits->dialect == LANG_CUDA;
    struct kernel_variant variant = {
        .source = wk_exact_sums,
        .entry = "add_to_limbs",
        .threads = block_threads(job.traits, FAMILY_SCATTER, 256),
        .definitions = {DEFINE_TYPE(T, target->dtype), DEFINE_TYPE(P, call->inputs[1].dtype),
                        DEFINE_TYPE(I, index_dtype(MAX(total, words))),
                        DEFINE_TYPE(WORD, has_long_atomics ? WF_UINT64 : WF_UINT32)},
    };
    struct kernel *add = job_kernel(&job, &variant);
    variant.entry = "round_limbs";
    struct kernel *round = job_kernel(&job, &variant);
    struct buffer *limbs = job_scratch(&job, sums * LIMBS + places, WF_UINT64);
    job_zero(&job, limbs);
    JOB_LAUNCH(&job, add, ceil_div(total, variant.threads), ARRAY(values->buffer),
               ARRAY(call->inputs[1].buffer), ARRAY(limbs), NUMBER(places), NUMBER(copies),
               NUMBER(are_apart ? LIMBS : 1), NUMBER(are_apart ? 1 : sums),
               NUMBER(target->layout.shape.dims[axis]), NUMBER(extents.length),
               NUMBER(extents.inner), NUMBER(total));
    JOB_LAUNCH(&job, round, ceil_div(places, variant.threads), ARRAY(limbs), ARRAY(target->buffer),
               NUMBER(places), NUMBER(copies), NUMBER(are_apart ? LIMBS : 1),
               NUMBER(are_apart ? 1 : sums));
    return job_end(&job);
}

const struct routine scatter_add_exactly_routine = {.name = "scatter_add", .run = run_exact_sums};
