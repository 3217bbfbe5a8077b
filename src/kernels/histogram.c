#include "kernels/histogram.h"

extern const char wk_histogram[];

enum {
    FEW_BINS = 1024,
    MAX_SHARED_BINS = 12288,
    MAX_ROUNDS = 256, // lavapipe cuts a thread's loops short after 65,535 rounds in all
    // On a CPU.
    SEARCHES = 256,
    LONE_ROUNDS = 1 << 14,
    MAX_LONE_BINS = 1 << 16,
};

static int64_t input_count(const struct routine_call *call, size_t input) {
    return shape_count(&call->inputs[input].layout.shape);
}

static int64_t shared_bins(const struct device_traits *traits, int64_t bins) {
    int64_t most = MIN(traits->max_shared_bytes / 4, MAX_SHARED_BINS);
    if (works_alone(traits, FAMILY_SCATTER)) most = MAX_LONE_BINS;
    return bins > most ? 0 : bins > FEW_BINS ? most : MIN(most, FEW_BINS);
}

static wf_status run_histogram(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct tensor *x = &call->inputs[0], *edges = &call->inputs[call->input_count - 1];
    int64_t count = input_count(call, 0), bins = shape_count(&call->outputs[0].layout.shape);
    uint32_t threads = block_threads(job.traits, FAMILY_SCATTER, bins > FEW_BINS ? 512 : 256);
    uint32_t items = unrolled(job.traits, 8, 1);
    struct kernel_variant variant = {
        .source = wk_histogram,
        .entry = "histogram",
        .threads = threads,
        .ports = call->ports,
        .definitions = {DEFINE_TYPE(T, x->dtype), DEFINE_TYPE(E, dtype_widened(edges->dtype)),
                        DEFINE_TYPE(I, index_dtype(MAX(count, bins))),
                        DEFINE(HAS_EDGES, edges != x),
                        DEFINE(SHARED_BINS, shared_bins(job.traits, bins)), DEFINE(ITEMS, items)},
    };
    int64_t tiles = ceil_div(count, (int64_t)threads * items);
    int64_t rounds = MIN(ceil_div(tiles, 8 * (int64_t)job.traits->processors), MAX_ROUNDS);
    if (threads == 1) {
        rounds = MIN(tiles, LONE_ROUNDS);
        job.work = SCALAR_STEP_WORK * (uint64_t)count;
    }
    struct kernel *kernel = job_kernel(&job, &variant);
    job_zero(&job, call->outputs[0].buffer);
    JOB_LAUNCH_WITH(&job, call->ports, kernel, ceil_div(tiles, rounds),
                    ARRAY(edges == x ? NULL : edges->buffer), ARRAY(call->outputs[0].buffer),
                    NUMBER(count), NUMBER(bins), NUMBER(rounds));
    return job_end(&job);
}

static wf_status run_search(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    int64_t length = input_count(call, 0), count = input_count(call, 1);
    bool is_alone = works_alone(job.traits, FAMILY_SORT);
    uint32_t threads = is_alone ? 1 : block_threads(job.traits, FAMILY_SORT, 256);
    if (is_alone)
        job.work = SCALAR_STEP_WORK * (uint64_t)count * (64 - __builtin_clzll(length + 1));
    struct kernel_variant variant = {
        .source = wk_histogram,
        .entry = is_alone ? "search_together" : "search",
        .threads = threads,
        .ports = call->ports,
        .definitions = {DEFINE_TYPE(E, call->inputs[0].dtype),
                        DEFINE_TYPE(I, index_dtype(MAX(count, length))), DEFINE(STAGE, SEARCHES)},
    };
    JOB_LAUNCH_WITH(&job, call->ports, job_kernel(&job, &variant),
                    ceil_div(count, is_alone ? SEARCHES : threads), ARRAY(call->inputs[0].buffer),
                    NUMBER(length), NUMBER(count), NUMBER(*(const bool *)call->settings));
    return job_end(&job);
}

static void describe_histogram(const struct routine_call *call, struct port *ports) {
    (void)call;
    ports[0] = port_flat("x", 1);
}

static void describe_search(const struct routine_call *call, struct port *ports) {
    (void)call;
    ports[1] = port_flat("x", 1);
    ports[2] = port_flat("place", 0);
}

const struct routine histogram_routine = {.name = "histogram",
                                          .run = run_histogram,
                                          .ported_inputs = 1U << 0,
                                          .describe_ports = describe_histogram,
                                          .own_bindings = 2};
const struct routine search_routine = {.name = "search",
                                       .run = run_search,
                                       .ported_inputs = 1U << 1,
                                       .describe_ports = describe_search,
                                       .own_bindings = 1};
