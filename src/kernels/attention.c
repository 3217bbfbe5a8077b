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
    OPERANDS = 4,
    OPERAND_ARGUMENTS = 6,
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

static struct tiling choose_tiling(const struct device_traits *traits,
                                   const struct attention_settings *settings) {
    size_t sum_bytes = dtype_size(register_dtype(settings->dtype));
    // A software driver takes seconds to compile the tiles, which only many queries repay.
    bool takes_rows =
        settings->queries <= (traits->compiles_slowly ? 8 : 1) * (int64_t)FEW_QUERIES &&
        widest(settings) * (int64_t)sum_bytes <= ATTENTION_MAX_APPEND_BYTES;
    return (takes_rows ? row_tiling : square_tiling)(traits, settings, sum_bytes);
}

int64_t attention_parts(const wf_device *device, const struct attention_settings *settings) {
    const struct device_traits *traits = device_traits(device);
    if (traits->max_loop_rounds)
        return ceil_div(settings->keys, SOFTWARE_PART_WORK / (widest(settings) + 40));
    int64_t to_fill = 2 * (int64_t)traits->processors / choose_tiling(traits, settings).blocks;
    // A power of two, so that a growing cache seldom changes the plan.
    return MAX(MIN(to_fill, next_power_of_two(ceil_div(settings->keys, MIN_PART_KEYS))), 1);
}

static wf_dtype call_index_dtype(const struct routine_call *call) {
    const struct attention_settings *settings = call->settings;
    int64_t largest = settings->keys;
    for (size_t i = 0; i < call->input_count + call->output_count; i++) {
        const struct tensor *tensor =
            i < call->input_count ? &call->inputs[i] : &call->outputs[i - call->input_count];
        largest = MAX(largest, (int64_t)(tensor->buffer->bytes / dtype_size(tensor->dtype)));
    }
    return index_dtype(2 * largest); // queries and keys are added
}

static const char *quad_name(wf_dtype dtype) {
    static const char *const names[] = {"half4", "bfloat4", "float4", "double4"};
    return names[dtype - WF_FLOAT16];
}

static struct kernel *attention_kernel(struct job *job, const struct routine_call *call,
                                       const struct tiling *tiling) {
    const struct attention_settings *settings = call->settings;
    wf_dtype sum_dtype = register_dtype(settings->dtype);
    bool is_masked = call->input_count == OPERANDS;
    wf_dtype mask_dtype = call->inputs[is_masked ? OPERANDS - 1 : 0].dtype;
    struct kernel_variant variant = {.source = wk_attention,
                                     .entry = tiling->entry,
                                     .threads = (uint32_t)tiling->threads,
                                     .definitions = {DEFINE_TYPE(T, settings->dtype),
                                                     DEFINE_TYPE(A, sum_dtype),
                                                     {"T4", quad_name(settings->dtype), 0},
                                                     {"A4", quad_name(sum_dtype), 0},
                                                     DEFINE_TYPE(M, mask_dtype),
                                                     DEFINE_TYPE(O, call->outputs[0].dtype),
                                                     DEFINE_TYPE(I, call_index_dtype(call)),
                                                     DEFINE(WIDTH, settings->width),
                                                     DEFINE(VALUE_WIDTH, settings->value_width),
                                                     DEFINE(CAUSAL, settings->is_causal),
                                                     DEFINE(MASKED, is_masked),
                                                     DEFINE(MASK_ADDS, mask_dtype != WF_BOOL),
                                                     DEFINE(SPLIT, settings->parts > 1),
                                                     DEFINE(APPENDS, call->output_count > 1),
                                                     DEFINE(TEAM, tiling->team),
                                                     DEFINE(AHEAD, tiling->ahead),
                                                     DEFINE(DEPTH, tiling->depth),
                                                     DEFINE(QUADS, tiling->quads)}};
    return job_kernel(job, &variant);
}

// A negative stride wraps, and so does the index that it is used in.
static struct argument *describe_operand(struct argument *next, const struct tensor *operand,
                                         int axes) {
    *next++ = (struct argument)ARRAY(operand->buffer);
    *next++ = (struct argument)NUMBER(operand->layout.offset);
    for (int axis = 0; axis < axes; axis++) {
        bool moves = operand->layout.shape.dims[axis] > 1;
        *next++ = (struct argument)NUMBER(moves ? operand->layout.strides[axis] : 0);
    }
    return next;
}

static wf_status run_attention(const struct routine_call *call) {
    const struct attention_settings *settings = call->settings;
    struct job job = job_begin(call->device);
    struct tiling tiling = choose_tiling(job.traits, settings);
    // An array that the kernel does not use still needs a buffer of its type.
    const struct tensor *cache = call->output_count > 1 ? &call->outputs[1] : &call->inputs[0];
    const struct argument rest[] = {
        ARRAY(call->outputs[0].buffer),
        NUMBER(settings->batches),
        NUMBER(settings->heads),
        NUMBER(settings->heads / settings->key_heads),
        NUMBER(settings->queries),
        NUMBER(settings->keys),
        NUMBER(settings->parts),
        NUMBER(ceil_div(settings->keys, settings->parts)),
        {.value.f = settings->scale},
        ARRAY(cache->buffer),
        NUMBER(cache->layout.shape.dims[cache->layout.shape.rank - 2]),
    };
    struct argument arguments[(size_t)OPERANDS * OPERAND_ARGUMENTS + COUNT_OF(rest)];
    struct argument *next = arguments;
    for (size_t i = 0; i < OPERANDS; i++)
        next = describe_operand(next, &call->inputs[i < call->input_count ? i : 0],
                                i == OPERANDS - 1 ? 4 : 3);
    for (size_t i = 0; i < COUNT_OF(rest); i++) *next++ = rest[i];
    job_launch(&job, attention_kernel(&job, call, &tiling), tiling.blocks * settings->parts,
               arguments, (size_t)(next - arguments));
    return job_end(&job);
}

const struct routine attention_routine = {
    .name = "attention", .run = run_attention, .takes_views = true};
