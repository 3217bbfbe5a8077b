// Float32 products on Hopper's 16-bit tensor cores: halves.wk splits the operands,
// halves_product.cuh multiplies them, and the ordinary tiles redo what that would get less right.
// The choice is made on the device, so the host never waits.
#include "device/cuda/native.h"
#include "kernels/matmul.h"

#include <math.h>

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

static int64_t padded_lines(int64_t lines) {
    return ceil_div(lines, SQUARE) * SQUARE;
}

int64_t halves_splits(const struct routine_call *call, struct matmul_sizes sizes) {
    if (settings_of_product(call)->pairing) return 0;
    const struct device_traits *traits = device_traits(call->device);
    if (call->inputs[0].dtype != WF_FLOAT32 || native_cuda_capability(call->device) != HOPPER ||
        traits->matmul_tile || traits->max_block_threads < 256)
        return 0;
    // The kernels count lines and steps in 32 bits.
    int64_t lines = sizes.batch * (padded_lines(sizes.m) + padded_lines(sizes.n));
    if (sizes.k < MIN_K || sizes.k > INT32_MAX || lines > INT32_MAX / NOTE_WORDS) return 0;
    int64_t slices = ceil_div(sizes.k, SLICE), splits = 1;
    double time = halves_time(sizes, 1, traits->processors);
    for (int64_t more = 2; more <= MIN(slices / MIN_SLICES_IN_SPLIT, traits->processors); more++) {
        double other = halves_time(sizes, more, traits->processors);
        if (other < 0.95 * time) time = other, splits = more;
    }
    bool pays = time <= plain_time(sizes, traits->processors) &&
                has_room_for(call->device, (double)lines * (double)sizes.k * sizeof(float));
    return pays ? splits : 0;
}

struct split_operand {
    int64_t lines, notes_start;
    struct kernel *measure, *split;
    struct buffer *halves;
};

static struct kernel *get_splitter(struct matmul *matmul, int which, bool measures) {
    struct port_form form = matmul_form(matmul, which);
    bool is_along_k = form.along == MATMUL_STEP;
    struct kernel_variant variant = {
        .source = wk_halves,
        .entry = "split_in_halves",
        .threads = 256,
        .ports = matmul->call->ports,
        .definitions = {DEFINE(IS_SECOND, which), DEFINE(MEASURES, measures),
                        DEFINE(ALONG_K, is_along_k),
                        DEFINE(VECTORS, is_along_k && form.has_vectors)},
    };
    return job_kernel(&matmul->job, &variant);
}

// A quarter of a line must be significant. Zeros add no error, so where they are all the rest, it
// is enough that two such lines meet in as many terms as they would at MIN_K.
static int zero_share(int64_t k) {
    double enough = sqrt((double)k * MIN_K) / 4;
    return (int)(256 * ((double)k / 4 - enough) / ((double)k - enough));
}

static void launch_splitter(struct matmul *matmul, struct kernel *kernel,
                            const struct split_operand *split, struct buffer *notes) {
    struct matmul_sizes sizes = matmul->product.sizes;
    int64_t slices = ceil_div(sizes.k, SLICE), padded = padded_lines(split->lines);
    int64_t blocks = sizes.batch * padded / 64 * slices;
    JOB_LAUNCH_WITH(&matmul->job, matmul->call->ports, kernel, blocks, ARRAY(split->halves),
                    ARRAY(notes), NUMBER(split->lines), NUMBER(padded), NUMBER(sizes.k),
                    NUMBER(slices), NUMBER(split->notes_start), NUMBER(zero_share(sizes.k)),
                    NUMBER(blocks));
}

static wf_status multiply_halves(const struct matmul *matmul, const struct split_operand splits[2],
                                 struct buffer *notes, struct buffer *parts) {
    const struct matmul_tiling *tiling = &matmul->tiling;
    struct matmul_sizes sizes = matmul->product.sizes;
    uint32_t squares = (uint32_t)(squares_in(sizes) * tiling->splits);
    uint32_t *words = native_cuda_pointer(notes);
    void *arrays[] = {native_cuda_pointer(splits[0].halves),
                      native_cuda_pointer(splits[1].halves),
                      words + splits[0].notes_start,
                      words + splits[1].notes_start,
                      native_cuda_pointer(parts),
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
        .grid = {MIN(squares, matmul->job.traits->processors)},
        .block_threads = 384,
        .dynamic_shared_bytes = SHARED_BYTES,
        .parameters = (void *[]){&arrays[0], &arrays[1], &arrays[2], &arrays[3], &arrays[4],
                                 &arrays[5], numbers},
        .bytes_moved = splits[0].halves->bytes + splits[1].halves->bytes + parts->bytes,
    };
    return native_cuda_launch(matmul->job.device, &kernel);
}

void halves_run(struct matmul *matmul, int64_t splits) {
    struct job *job = &matmul->job;
    struct matmul_tiling *tiling = &matmul->tiling;
    struct matmul_sizes sizes = matmul->product.sizes;
    int64_t slices = ceil_div(sizes.k, SLICE);
    tiling->split_length = MIN(ceil_div(slices, splits), MATMUL_MAX_SPLIT_LENGTH / SLICE) * SLICE;
    tiling->splits = ceil_div(sizes.k, tiling->split_length);
    // One buffer has a word for each square to redo, and then the notes on each line.
    int64_t words = ceil_div(squares_in(sizes) * tiling->splits, NOTE_WORDS) * NOTE_WORDS;
    struct split_operand operands[2];
    for (int i = 0; i < 2; i++) {
        int64_t lines = i ? sizes.n : sizes.m, all_lines = sizes.batch * padded_lines(lines);
        operands[i] = (struct split_operand){
            lines, words, get_splitter(matmul, i, true), get_splitter(matmul, i, false),
            job_scratch(job, all_lines * slices * SLICE, WF_UINT32)};
        words += all_lines * NOTE_WORDS;
    }
    bool is_direct = tiling->splits == 1 && !matmul->call->ports->has_epilogue &&
                     product_is_ordered(&matmul->product);
    struct kernel *redo = matmul_tiles_kernel(matmul, MATMUL_TO_WANTED_PARTS);
    struct kernel *adding = is_direct ? NULL : matmul_adding_kernel(matmul);
    struct buffer *parts = is_direct ? matmul->call->outputs[0].buffer : matmul_parts(matmul);
    struct buffer *notes = job_scratch(job, words, WF_UINT32);
    job_zero(job, notes);
    for (int i = 0; i < 2; i++) launch_splitter(matmul, operands[i].measure, &operands[i], notes);
    for (int i = 1; i >= 0; i--) launch_splitter(matmul, operands[i].split, &operands[i], notes);
    if (job->status == WF_OK) job_check(job, multiply_halves(matmul, operands, notes, parts));
    matmul_launch_tiles(matmul, redo, parts, notes);
    if (!is_direct) matmul_add_parts(matmul, adding, parts);
}
