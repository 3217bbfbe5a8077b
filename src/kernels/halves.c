// Float32 products on Hopper's 16-bit tensor cores: halves.wk splits the operands,
// halves_product.cuh multiplies them, and the ordinary tiles redo what that would get less right.
// The choice is made on the device, so the host never waits.
#include "device/cuda/native.h"
#include "kernels/matmul.h"

extern const char wk_halves[], cuh_halves_product[];

enum {
    HOPPER = 90,
    SQUARE = MATMUL_MAX_TILE,
    SLICE = 64,  // steps of k
    MIN_K = 256, // a shorter sum rounds too little to hide the split
    MIN_SLICES_IN_SPLIT = 4,
    NOTE_WORDS = 4,
    SHARED_BYTES = 3 * 65536 + 2048, // the ring, its alignment and its barriers
};

static int64_t squares_in(struct matmul_sizes sizes) {
    return sizes.batch * ceil_div(sizes.m, SQUARE) * ceil_div(sizes.n, SQUARE);
}

// In microseconds, fitted on an H100.
static double halves_time(struct matmul_sizes sizes, int64_t splits, int64_t processors) {
    double elements = (double)sizes.batch * (double)sizes.k * (double)(sizes.m + sizes.n);
    double results = (double)sizes.batch * (double)sizes.m * (double)sizes.n;
    double waves = (double)ceil_div(squares_in(sizes) * splits, processors);
    double square_time = 3 + (double)ceil_div(ceil_div(sizes.k, SLICE), splits);
    double adding_time = splits > 1 ? 3 + results * (double)(splits + 1) * 2e-6 : 0;
    return 20 + elements * 4.4e-6 + waves * square_time + adding_time;
}

static double plain_time(struct matmul_sizes sizes, int64_t processors) {
    double products = (double)sizes.batch * (double)sizes.m * (double)sizes.n * (double)sizes.k;
    return 6 + products * 6e-6 / (double)processors;
}

bool matmul_prefers_halves(wf_device *device, wf_dtype dtype, struct matmul_sizes sizes,
                           struct matmul_tiling *tiling) {
    const struct device_traits *traits = device_traits(device);
    if (dtype != WF_FLOAT32 || native_cuda_capability(device) != HOPPER || traits->matmul_tile ||
        traits->max_block_threads < 256)
        return false;
    // The kernels count lines and steps in 32 bits.
    if (sizes.k < MIN_K || sizes.k > INT32_MAX ||
        sizes.batch * (sizes.m + sizes.n + (int64_t)2 * SQUARE) > INT32_MAX / NOTE_WORDS)
        return false;
    int64_t slices = ceil_div(sizes.k, SLICE), splits = 1;
    double time = halves_time(sizes, 1, traits->processors);
    for (int64_t more = 2; more <= MIN(slices / MIN_SLICES_IN_SPLIT, traits->processors); more++) {
        double other = halves_time(sizes, more, traits->processors);
        if (other < 0.95 * time) time = other, splits = more;
    }
    if (time > plain_time(sizes, traits->processors)) return false;
    *tiling = matmul_tiling(device, dtype, sizes);
    tiling->split_length = MIN(ceil_div(slices, splits), MATMUL_MAX_SPLIT_LENGTH / SLICE) * SLICE;
    tiling->splits = ceil_div(sizes.k, tiling->split_length);
    return true;
}

struct split_operand {
    int64_t lines, padded_lines, notes_start;
    struct kernel *kernel;
    struct buffer *halves;
};

static struct kernel *get_splitter(struct job *job, struct matmul_access access) {
    struct kernel_variant variant = {
        .source = wk_halves,
        .entry = "split_in_halves",
        .threads = 256,
        .definitions = {DEFINE(ALONG_K, access.is_along_k),
                        DEFINE(VECTORS, access.is_along_k && access.has_vectors)},
    };
    return job_kernel(job, &variant);
}

static void split_in_halves(struct job *job, const struct routine_call *call, int which,
                            struct split_operand *split, struct buffer *notes) {
    const struct tensor *x = &call->inputs[which];
    struct matmul_sizes sizes = matmul_call_sizes(call);
    struct matmul_access access = matmul_access(x, which);
    int64_t slices = ceil_div(sizes.k, SLICE);
    int64_t blocks = sizes.batch * split->padded_lines / 64 * slices;
    split->halves = job_scratch(job, sizes.batch * split->padded_lines * slices * SLICE, WF_UINT32);
    JOB_LAUNCH(job, split->kernel, blocks, ARRAY(x->buffer), ARRAY(call->inputs[2 + which].buffer),
               ARRAY(split->halves), ARRAY(notes), NUMBER(x->layout.offset),
               NUMBER(x->layout.strides[MATMUL_BATCH_AXES - 1]), NUMBER(access.line_stride),
               NUMBER(access.step_stride), NUMBER(split->lines), NUMBER(split->padded_lines),
               NUMBER(sizes.k), NUMBER(slices), NUMBER(split->notes_start), NUMBER(blocks));
}

static wf_status multiply_halves(const struct routine_call *call, struct matmul_sizes sizes,
                                 const struct split_operand splits[2], struct buffer *notes) {
    const struct matmul_tiling *tiling = call->settings;
    uint32_t squares = (uint32_t)(squares_in(sizes) * tiling->splits);
    uint32_t *words = native_cuda_pointer(notes);
    void *arrays[] = {native_cuda_pointer(splits[0].halves),
                      native_cuda_pointer(splits[1].halves),
                      words + splits[0].notes_start,
                      words + splits[1].notes_start,
                      native_cuda_pointer(call->outputs[0].buffer),
                      words};
    uint32_t numbers[] = {sizes.m,
                          sizes.n,
                          sizes.k,
                          sizes.batch,
                          ceil_div(sizes.k, SLICE),
                          tiling->split_length / SLICE,
                          squares};
    struct native_cuda_kernel kernel = {
        .source = cuh_halves_product,
        .entry = "halves_product",
        .grid = {MIN(squares, device_traits(call->device)->processors)},
        .block_threads = 384,
        .dynamic_shared_bytes = SHARED_BYTES,
        .parameters = (void *[]){&arrays[0], &arrays[1], &arrays[2], &arrays[3], &arrays[4],
                                 &arrays[5], numbers},
        .bytes_moved =
            splits[0].halves->bytes + splits[1].halves->bytes + call->outputs[0].buffer->bytes,
    };
    return native_cuda_launch(call->device, &kernel);
}

static wf_status run_halves(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct matmul_tiling *tiling = call->settings;
    struct matmul_sizes sizes = matmul_call_sizes(call);
    // One buffer has a word for each square to redo, and then the notes on each line.
    int64_t words = ceil_div(squares_in(sizes) * tiling->splits, NOTE_WORDS) * NOTE_WORDS;
    struct split_operand splits[2] = {{.lines = sizes.m}, {.lines = sizes.n}};
    for (int i = 0; i < 2; i++) {
        splits[i].padded_lines = ceil_div(splits[i].lines, SQUARE) * SQUARE;
        splits[i].notes_start = words;
        splits[i].kernel = get_splitter(&job, matmul_access(&call->inputs[i], i));
        words += sizes.batch * splits[i].padded_lines * NOTE_WORDS;
    }
    struct kernel *redo = matmul_tiles_kernel(&job, call, tiling, true);
    struct buffer *notes = job_scratch(&job, words, WF_UINT32);
    job_zero(&job, notes);
    for (int i = 1; i >= 0; i--) split_in_halves(&job, call, i, &splits[i], notes);
    if (job.status == WF_OK) job_check(&job, multiply_halves(call, sizes, splits, notes));
    matmul_launch_tiles(&job, redo, call, tiling, notes);
    return job_end(&job);
}

const struct routine matmul_halves_routine = {
    .name = "matmul_halves", .run = run_halves, .takes_views = true};
