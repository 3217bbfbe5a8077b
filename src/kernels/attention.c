#include "kernels/attention.h"

#include "kernels/job.h"

extern const char wk_attention[];

enum {
    FEW_QUERIES = 8,
    ROWS_TEAM = 8,
    STRIPE = 4 * ROWS_TEAM,
    // Merging parts costs a launch, which only this many keys repay.
    MIN_PART_KEYS = 1024,
    // Bounds keys x width in one part, so that no software driver cuts a thread's loops short.
    SOFTWARE_PART_WORK = 1 << 21,
    // What follows each row of a part: the largest score, and the sum of the weights.
    PART_EXTRAS = 2,
    MERGING_TEAM = 8,
    MAX_LANE_WIDTH = 1024, // wider tiles would not stay in a CPU's cache
};

// How one of the two kernels is laid out.
struct tiling {
    const char *entry;
    int64_t blocks; // for each part
    int threads, team, ahead, depth, quads;
};

static int64_t widest(const struct attention_settings *settings) {
    return MAX(settings->width, settings->value_width);
}

static struct tiling row_tiling(const struct device_traits *traits,
                                const struct attention_settings *settings, size_t sum_bytes) {
    struct tiling tiling = {"attention_rows",
                            settings->batches * settings->heads * settings->queries,
                            .team = ROWS_TEAM, .depth = 4, .quads = 1};
    tiling.threads = tiling.blocks < 2 * (int64_t)traits->processors ? 512 : 128;
    tiling.threads = (int)MIN((uint32_t)tiling.threads, traits->useful_block_threads);
    size_t team_bytes = ((size_t)ceil_div(settings->value_width, STRIPE) * STRIPE + 6) * sum_bytes;
    while (tiling.threads > 64 &&
           (tiling.threads > (int)traits->max_block_threads ||
            (size_t)tiling.threads / ROWS_TEAM * team_bytes > traits->max_shared_bytes))
        tiling.threads /= 2;
    // As many keys as a thread's registers hold.
    int64_t row_bytes = widest(settings) * (int64_t)sum_bytes;
    tiling.ahead = traits->compiles_slowly ? 1 : (int)MIN(MAX(1024 / row_bytes, 1), 4);
    return tiling;
}

static struct tiling square_tiling(const struct device_traits *traits,
                                   const struct attention_settings *settings, size_t sum_bytes) {
    struct tiling small = {"attention_tiles", 0, .threads = 64, .team = 8, .depth = 16};
    struct tiling large = {"attention_tiles", 0, .threads = 128, .team = 16, .depth = 32};
    bool fits_large = !traits->compiles_slowly && sum_bytes == 4 &&
                      traits->max_block_threads >= 128 && traits->max_shared_bytes >= 32768;
    struct tiling tiling = fits_large && settings->queries > 32 ? large : small;
    int64_t tile = 4 * (int64_t)tiling.team;
    tiling.ahead = 1;
    tiling.quads = settings->value_width > tile ? 2 : 1;
    tiling.blocks = settings->batches * settings->heads * ceil_div(settings->queries, tile) *
                    ceil_div(settings->value_width, tile * tiling.quads);
    return tiling;
}

static struct tiling lone_tiling(const struct device_traits *traits,
                                 const struct attention_settings *settings, size_t sum_bytes) {
    bool has_lanes = settings->queries > FEW_QUERIES / 2 && widest(settings) <= MAX_LANE_WIDTH;
    int vectors = traits->vector_registers >= 32 && traits->vector_bytes == 16 ? 4 : 2;
    int team = has_lanes ? vectors * (int)(traits->vector_bytes / sum_bytes) : 1;
    return (struct tiling){has_lanes ? "attend_in_lanes" : "attend_alone",
                           settings->batches * settings->heads * ceil_div(settings->queries, team),
                           .threads = 1, .team = team, .quads = vectors};
}

static struct tiling choose_tiling(const struct device_traits *traits,
                                   const struct attention_settings *settings) {
    size_t sum_bytes = dtype_size(dtype_widened(settings->dtype));
    if (works_alone(traits, FAMILY_MATMUL)) return lone_tiling(traits, settings, sum_bytes);
    // A software driver takes seconds to compile the tiles, which only many queries repay.
    bool takes_rows =
        settings->queries <= (traits->compiles_slowly ? 8 : 1) * (int64_t)FEW_QUERIES &&
        widest(settings) * (int64_t)sum_bytes <= ATTENTION_MAX_APPEND_BYTES;
    return (takes_rows ? row_tiling : square_tiling)(traits, settings, sum_bytes);
}

// How many ranges the keys are split into, to fill the device or to bound a thread's work.
static int64_t count_parts(const struct device_traits *traits,
                           const struct attention_settings *settings) {
    if (works_alone(traits, FAMILY_MATMUL)) return 1;
    if (traits->max_loop_rounds)
        return ceil_div(settings->keys, SOFTWARE_PART_WORK / (widest(settings) + 40));
    int64_t to_fill = 2 * (int64_t)traits->processors / choose_tiling(traits, settings).blocks;
    return MAX(
        MIN(to_fill, next_power_of_two(ceil_div(settings->keys, threshold(traits, MIN_PART_KEYS)))),
        1);
}

static int64_t part_elements(const struct attention_settings *settings, int64_t parts) {
    return settings->batches * settings->heads * settings->queries * parts *
           (settings->value_width + PART_EXTRAS);
}

static struct kernel_variant attention_variant(const struct routine_call *call,
                                               const struct tiling *tiling, int64_t parts) {
    const struct attention_settings *settings = call->settings;
    const struct port_form *forms = call->ports->forms;
    wf_dtype sum_dtype = dtype_widened(settings->dtype);
    bool is_masked = call->input_count > MASK, appends = call->output_count > 1;
    wf_dtype mask_dtype = call->inputs[is_masked ? MASK : QUERY].dtype;
    int64_t reach = MAX(MAX(settings->keys, part_elements(settings, parts)),
                        shape_count(&call->outputs[appends].layout.shape));
    return (struct kernel_variant){
        .source = wk_attention,
        .entry = tiling->entry,
        .threads = (uint32_t)tiling->threads,
        .ports = call->ports,
        .definitions = {DEFINE_TYPE(T, settings->dtype),
                        DEFINE_VECTOR(T4, settings->dtype),
                        DEFINE_TYPE(A, sum_dtype),
                        DEFINE_VECTOR(A4, sum_dtype),
                        DEFINE_TYPE(M, mask_dtype),
                        DEFINE_TYPE(I, index_dtype_on(device_traits(call->device),
                                                      2 * reach)), // queries and keys are added
                        DEFINE(WIDTH, settings->width),
                        DEFINE(VALUE_WIDTH, settings->value_width),
                        DEFINE(QUERY_VECTORS, forms[QUERY].has_vectors),
                        DEFINE(KEY_VECTORS, forms[KEY].has_vectors),
                        DEFINE(VALUE_VECTORS, forms[VALUE].has_vectors),
                        DEFINE(OUT_VECTORS, forms[call->input_count].has_vectors),
                        DEFINE(CAUSAL, settings->is_causal),
                        DEFINE(MASKED, is_masked),
                        DEFINE(MASK_ADDS, mask_dtype != WF_BOOL),
                        DEFINE(SPLIT, parts > 1),
                        DEFINE(APPENDS, appends),
                        DEFINE(TEAM, tiling->team),
                        DEFINE(AHEAD, tiling->ahead),
                        DEFINE(DEPTH, tiling->depth),
                        DEFINE(QUADS, tiling->quads)}};
}

static wf_status run_attention(const struct routine_call *call) {
    const struct attention_settings *settings = call->settings;
    struct job job = job_begin(call->device);
    struct tiling tiling = choose_tiling(job.traits, settings);
    int64_t parts = count_parts(job.traits, settings);
    int64_t rows = settings->batches * settings->heads * settings->queries;
    struct kernel_variant variant = attention_variant(call, &tiling, parts);
    struct kernel *attend = job_kernel(&job, &variant), *merge = NULL;
    struct buffer *scratch = NULL;
    if (parts > 1) {
        struct tiling merging = {"merge_parts", 0, .threads = 64, .team = MERGING_TEAM};
        variant = attention_variant(call, &merging, parts);
        merge = job_kernel(&job, &variant);
        scratch = job_scratch(&job, part_elements(settings, parts), dtype_widened(settings->dtype));
    }
    const struct tensor *cache = call->output_count > 1 ? &call->outputs[1] : NULL;
    job.work = 2 * (uint64_t)rows * (uint64_t)settings->keys *
               (uint64_t)(settings->width + settings->value_width);
    JOB_LAUNCH_WITH(&job, call->ports, attend, tiling.blocks * parts, ARRAY(scratch),
                    NUMBER(settings->batches), NUMBER(settings->heads),
                    NUMBER(settings->heads / settings->key_heads), NUMBER(settings->queries),
                    NUMBER(settings->keys), NUMBER(parts), NUMBER(ceil_div(settings->keys, parts)),
                    {.value.f = settings->scale}, ARRAY(cache ? cache->buffer : NULL),
                    NUMBER(cache ? cache->layout.shape.dims[cache->layout.shape.rank - 2] : 0));
    int64_t results = rows * settings->value_width;
    if (parts > 1)
        JOB_LAUNCH_WITH(&job, call->ports, merge, ceil_div(results * MERGING_TEAM, variant.threads),
                        ARRAY(scratch), NUMBER(settings->heads), NUMBER(settings->queries),
                        NUMBER(parts), NUMBER(results));
    return job_end(&job);
}

// A tile of queries reads all keys and values, and is itself read again for each tile of those.
static void describe_ports(const struct routine_call *call, struct port *ports) {
    static const char *const names[] = {"query", "key", "value", "mask"};
    const int64_t *query = call->inputs[QUERY].layout.shape.dims;
    const int64_t *key = call->inputs[KEY].layout.shape.dims;
    int64_t passes = query[2] <= FEW_QUERIES ? query[2] : ceil_div(query[2], 64);
    for (size_t i = 0; i <= call->input_count; i++) {
        bool is_mask = i == MASK && i < call->input_count;
        ports[i] = (struct port){i < call->input_count ? names[i] : "out",
                                 4,
                                 {1U << 0, 1U << 1, 1U << 2, 1U << 3},
                                 .vector_coordinates = is_mask ? 0 : 1U << 3,
                                 .reads = 1};
    }
    ports[QUERY].reads = query[2] <= FEW_QUERIES ? 1 : ceil_div(key[2], 64);
    ports[KEY].reads = ports[VALUE].reads = passes * (query[1] / key[1]);
}

const struct routine attention_routine = {.name = "attention",
                                          .run = run_attention,
                                          .ported_inputs = (1U << (MASK + 1)) - 1,
                                          .describe_ports = describe_ports,
                                          .own_bindings = 2};
