// Weft's own product for a CPU. The order of each sum depends on the sizes alone.
#include "kernels/matmul.h"

extern const char wk_matmul_panels[];

enum {
    OWN_ROWS = 6,
    MAX_ROWS = 88 * OWN_ROWS,
    MAX_COLUMNS = 512,
    MIN_SIDE = 64,
    MIN_STEPS_PER_LINE = 32, // then the partial results cost little beside the operands
    DEPTH_BYTES = 1024,
    WANTED_BLOCKS = 16,
    MIN_BLOCK_PRODUCTS = 1 << 19,
};

static int lanes_of(const struct device_traits *traits, wf_dtype dtype) {
    return (int)(traits->vector_bytes / dtype_size(dtype_widened(dtype)));
}

// Fewer, where that spares a tenth of the work on padding.
static uint32_t own_rows(int64_t rows) {
    int64_t usual = ceil_div(rows, OWN_ROWS) * OWN_ROWS, fewer = ceil_div(rows, 4) * 4;
    return fewer < usual - usual / 10 ? 4 : OWN_ROWS;
}

static int64_t tile_count(struct matmul_sizes sizes, int64_t rows, int64_t columns) {
    return sizes.batch * ceil_div(sizes.m, rows) * ceil_div(sizes.n, columns);
}

struct matmul_tiling panels_tiling(const struct routine_call *call, struct matmul_sizes sizes) {
    const struct device_traits *traits = device_traits(call->device);
    wf_dtype dtype = call->inputs[0].dtype;
    double products = (double)sizes.batch * (double)sizes.m * (double)sizes.n * (double)sizes.k;
    int64_t wanted =
        (int64_t)MIN(products / (double)threshold(traits, MIN_BLOCK_PRODUCTS), WANTED_BLOCKS);
    int64_t rows = MAX_ROWS, columns = MAX_COLUMNS;
    // Narrower tiles read memory in shorter stretches, so a long k is split first.
    int64_t splits = MIN(wanted / tile_count(sizes, rows, columns),
                         sizes.k / (MIN_STEPS_PER_LINE * MIN(sizes.m, sizes.n)));
    splits = MAX(splits, 1);
    while (tile_count(sizes, rows, columns) * splits < wanted / 2) {
        int64_t down = MIN(rows, sizes.m), across = MIN(columns, sizes.n);
        if (MAX(down, across) <= MIN_SIDE) break;
        *(down > across ? &rows : &columns) /= 2;
    }

    int lanes = lanes_of(traits, dtype), vectors = traits->vector_registers >= 32 ? 4 : 2;
    while (vectors > 1 && sizes.n <= vectors / 2 * lanes) vectors /= 2;
    struct matmul_tiling tiling = {
        .rows = (uint32_t)even_span(sizes.m, rows, (int64_t)2 * OWN_ROWS),
        .columns = (uint32_t)even_span(sizes.n, columns, MAX(vectors * lanes, 16)),
        .depth = DEPTH_BYTES / (uint32_t)dtype_size(dtype_widened(dtype)),
        .own_rows = own_rows(sizes.m),
        .own_columns = (uint32_t)(vectors * lanes),
    };
    tiling.split_length = ceil_div(ceil_div(sizes.k, splits), tiling.depth) * tiling.depth;
    tiling.split_length = MIN(tiling.split_length, MATMUL_MAX_SPLIT_LENGTH);
    tiling.splits = ceil_div(sizes.k, tiling.split_length);
    return tiling;
}

static struct kernel *panels_kernel(struct matmul *matmul) {
    const struct matmul_tiling *tiling = &matmul->tiling;
    wf_dtype dtype = matmul->call->inputs[0].dtype;
    struct port_form a = matmul_form(matmul, 0), b = matmul_form(matmul, 1);
    int lanes = lanes_of(matmul->job.traits, dtype);
    struct kernel_variant variant = {
        .source = wk_matmul_panels,
        .entry = "multiply_panels",
        .threads = 1,
        .ports = matmul->call->ports,
        .definitions = {
            DEFINE_TYPE(T, dtype), DEFINE_VECTOR(T4, dtype), DEFINE_TYPE(A, dtype_widened(dtype)),
            DEFINE(FUSES, dtype_is_float(dtype)), DEFINE(ROWS, MAX_ROWS),
            DEFINE(COLUMNS, MAX_COLUMNS), DEFINE(DEPTH, tiling->depth), DEFINE(LANES, lanes),
            DEFINE(OWN_ROWS, tiling->own_rows), DEFINE(OWN_VECTORS, tiling->own_columns / lanes),
            DEFINE(A_ALONG_K, a.along == MATMUL_STEP), DEFINE(A_QUADS, a.has_vectors),
            DEFINE(B_ALONG_K, b.along == MATMUL_STEP), DEFINE(B_QUADS, b.has_vectors),
            DEFINE(SPLITS, tiling->splits > 1)}};
    return job_kernel(&matmul->job, &variant);
}

void panels_run(struct matmul *matmul) {
    const struct matmul_tiling *tiling = &matmul->tiling;
    struct matmul_sizes sizes = matmul->product.sizes;
    bool splits = tiling->splits > 1;
    struct kernel *kernel = panels_kernel(matmul);
    struct kernel *adding = splits ? matmul_adding_kernel(matmul) : NULL;
    struct buffer *parts = splits ? matmul_parts(matmul) : NULL;
    int64_t blocks = tile_count(sizes, tiling->rows, tiling->columns) * tiling->splits;
    matmul->job.work = 2 * (uint64_t)(sizes.batch * sizes.m * sizes.n * sizes.k);
    JOB_LAUNCH_WITH(&matmul->job, matmul->call->ports, kernel, blocks, ARRAY(parts),
                    NUMBER(sizes.m), NUMBER(sizes.n), NUMBER(sizes.k), NUMBER(tiling->rows),
                    NUMBER(tiling->columns), NUMBER(tiling->split_length), NUMBER(blocks),
                    NUMBER(sizes.batch));
    if (splits) matmul_add_parts(matmul, adding, parts);
}
