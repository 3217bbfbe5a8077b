#include "kernels/scatter.h"

extern const char wk_exact_sums[];

enum {
    LIMBS = 16,
    SURVEY_WORDS = 3,
    MAX_VALUES_PER_COPY = 1 << 24, // a limb has that many bits to spare
    MAX_COPIES = 64,               // for spreading, since one thread adds them up
    SPREAD_PLACES = 1 << 14,       // atomics on fewer would wait for each other
    MAX_PLACES_APART = 1 << 16,    // with a cache line each
    FEW_PLACES = 1024,
    MAX_SHARED_PLACES = 6144,
    MIN_VALUES_PER_SHARED_PLACE = 2, // in each block
    BLOCKS_PER_PROCESSOR = 4,
    MAX_ROUNDS = 256, // lavapipe cuts a thread's loops short after 65,535 rounds in all
};

static int64_t shared_places(const struct device_traits *traits, int64_t places, int64_t total) {
    int64_t most = MIN(traits->max_shared_bytes / 8, MAX_SHARED_PLACES);
    int64_t blocks = (int64_t)traits->processors * BLOCKS_PER_PROCESSOR;
    if (places > most || total / blocks < places * MIN_VALUES_PER_SHARED_PLACE) return 0;
    return places > FEW_PLACES ? most : MIN(most, FEW_PLACES);
}

static struct kernel *get_kernel(struct job *job, struct kernel_variant variant,
                                 const char *entry) {
    variant.entry = entry;
    return job_kernel(job, &variant);
}

static wf_status run_exact_sums(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct tensor *values = &call->inputs[0], *target = &call->outputs[0];
    int axis = *(const int *)call->settings;
    struct axis_extents extents = axis_extents(&values->layout.shape, axis);
    int64_t total = shape_count(&values->layout.shape), places = shape_count(&target->layout.shape);
    int64_t shared = shared_places(job.traits, places, total);
    // Blocks take turns at the copies less evenly than values do.
    int64_t needed = ceil_div(shared ? 2 * total : extents.length, MAX_VALUES_PER_COPY);
    int64_t copies = next_power_of_two(MAX(needed, MIN(SPREAD_PLACES / places, MAX_COPIES)));
    int64_t sums = copies * places, words = 2 * (sums * LIMBS + places);
    int64_t sum_stride = sums <= MAX_PLACES_APART ? LIMBS : 1,
            limb_stride = sum_stride > 1 ? 1 : sums;

    uint32_t threads = block_threads(job.traits, FAMILY_SCATTER, shared > FEW_PLACES ? 512 : 256);
    threads = MAX(threads, warp_size(job.traits));
    uint32_t items = unrolled(job.traits, 4, 1);
    int64_t tiles = ceil_div(total, (int64_t)threads * items);
    int64_t rounds =
        MIN(ceil_div(tiles, (int64_t)job.traits->processors * (2048 / threads)), MAX_ROUNDS);
    int64_t adding_rounds = shared ? rounds : 1;
    struct kernel_variant variant = {
        .source = wk_exact_sums,
        .threads = threads,
        .definitions = {DEFINE_TYPE(T, target->dtype),
                        DEFINE_TYPE(I, index_dtype(MAX(total, words))),
                        DEFINE_TYPE(WORD, job.traits->has_atomics64 ? WF_UINT64 : WF_UINT32),
                        DEFINE(ITEMS, items), DEFINE(SHARED_PLACES, shared)},
    };
    struct kernel *clear = get_kernel(&job, variant, "clear_limbs");
    struct kernel *round = get_kernel(&job, variant, "round_limbs");
    variant.ports = call->ports;
    struct kernel *survey_values = get_kernel(&job, variant, "survey_values");
    struct kernel *add = get_kernel(&job, variant, "add_to_limbs");
    struct buffer *survey = job_scratch(&job, SURVEY_WORDS, WF_UINT32);
    struct buffer *limbs = job_scratch(&job, sums * LIMBS + places, WF_UINT64);
    job_zero(&job, survey);
    JOB_LAUNCH_WITH(&job, call->ports, survey_values, ceil_div(tiles, rounds), ARRAY(survey),
                    NUMBER(total), NUMBER(rounds));
    JOB_LAUNCH(&job, clear, ceil_div(sums, threads), ARRAY(survey), ARRAY(limbs), NUMBER(places),
               NUMBER(copies), NUMBER(sum_stride), NUMBER(limb_stride));
    JOB_LAUNCH_WITH(&job, call->ports, add, ceil_div(tiles, adding_rounds), ARRAY(survey),
                    ARRAY(limbs), NUMBER(places), NUMBER(copies), NUMBER(sum_stride),
                    NUMBER(limb_stride), NUMBER(target->layout.shape.dims[axis]),
                    NUMBER(extents.length), NUMBER(extents.inner), NUMBER(total),
                    NUMBER(adding_rounds));
    JOB_LAUNCH(&job, round, ceil_div(places, threads), ARRAY(survey), ARRAY(limbs),
               ARRAY(target->buffer), NUMBER(places), NUMBER(copies), NUMBER(sum_stride),
               NUMBER(limb_stride));
    return job_end(&job);
}

static void describe_ports(const struct routine_call *call, struct port *ports) {
    scatter_describe_ports(call, ports);
    ports[0].reads = 2;
}

const struct routine scatter_add_exactly_routine = {.name = "scatter_add",
                                                    .run = run_exact_sums,
                                                    .ported_inputs = SCATTER_PORTS,
                                                    .describe_ports = describe_ports,
                                                    .own_bindings = 2};
