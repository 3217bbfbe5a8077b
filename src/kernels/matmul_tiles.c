// Weft's own product, which runs on every device.
#include "kernels/matmul.h"

#include <stdio.h>

extern const char wk_matmul[];

enum {
    MIN_TILE = 16,
    CHEAP_SPLIT_LENGTH = 512, // whose partial results cost little beside the products
    MIN_SPLIT_LENGTH = 128,
    RESIDENT_THREADS = 512, // on one processor, given the registers that they take
    FULL_TILES_PER_PROCESSOR = 3,
    MIN_PAIRED_EXTENT = 32,
    PADDING = 4,          // keeps the transposing stores out of each other's banks
    PARTS_PER_THREAD = 4, // that it loads at once when it adds them up
};

// ---- Choosing tiles ----

bool pairs_need_tiles(const struct device_traits *traits, struct matmul_sizes sizes) {
    return (traits->coalesces_accesses || traits->matmul_tile) && sizes.k > MIN_PAIRED_EXTENT &&
           MIN(sizes.m, sizes.n) > MIN_PAIRED_EXTENT;
}

// Such a sum is as exact as any other, and so takes three registers for each result.
static bool keeps_errors(const struct routine_call *call) {
    const struct product_settings *settings = settings_of_product(call);
    return settings->pairing && settings->join == JOIN_SUM && dtype_is_float(call->inputs[0].dtype);
}

static uint32_t tiling_threads(const struct matmul_tiling *tiling) {
    return tiling->rows / tiling->own_rows * (tiling->columns / tiling->own_columns);
}

static size_t stage_bytes(const struct matmul_tiling *tiling, wf_dtype dtype) {
    return (size_t)tiling->depth * (tiling->rows + tiling->columns + 2 * PADDING) *
           dtype_size(dtype_widened(dtype));
}

static int64_t tile_count(const struct matmul_tiling *tiling, struct matmul_sizes sizes) {
    return sizes.batch * ceil_div(sizes.m, tiling->rows) * ceil_div(sizes.n, tiling->columns);
}

// The largest tile that pads the extent by no more than a third.
static uint32_t tile_for(int64_t extent, uint32_t largest) {
    uint32_t tile = largest;
    while (tile > MIN_TILE && ceil_div(extent, tile) * tile > extent + extent / 3 &&
           ceil_div(extent, tile / 2) < 2 * ceil_div(extent, tile))
        tile /= 2;
    return tile;
}

static void halve_longer_side(struct matmul_tiling *tiling) {
    if (tiling->rows >= tiling->columns)
        tiling->rows /= 2;
    else
        tiling->columns /= 2;
}

// Changes the work of a thread, and failing that the tile, until a block has `threads`.
static void fit_threads(struct matmul_tiling *tiling, uint32_t threads, bool may_grow) {
    while (tiling_threads(tiling) > threads) {
        if (tiling->own_rows == 4 && tiling->rows > 4)
            tiling->own_rows = 8;
        else if (tiling->own_columns == 4 && tiling->columns > 4)
            tiling->own_columns = 8;
        else
            halve_longer_side(tiling);
    }
    while (tiling_threads(tiling) < threads) {
        if (tiling->own_columns == 8)
            tiling->own_columns = 4;
        else if (tiling->own_rows == 8)
            tiling->own_rows = 4;
        else if (!may_grow || MIN(tiling->rows, tiling->columns) == MATMUL_MAX_TILE)
            break;
        else if (tiling->rows <= tiling->columns)
            tiling->rows *= 2;
        else
            tiling->columns *= 2;
    }
}

static void choose_tile(struct matmul_tiling *tiling, const struct device_traits *traits,
                        bool has_room, struct matmul_sizes sizes, const bool is_computed[2]) {
    if (traits->matmul_tile) {
        tiling->rows = tiling->columns = traits->matmul_tile;
        return;
    }
    uint32_t largest = !has_room || traits->compiles_slowly ? 64 : MATMUL_MAX_TILE;
    tiling->rows = tile_for(sizes.m, largest);
    tiling->columns = tile_for(sizes.n, largest);
    // Half a tile shares out more evenly, and leaves a port's arithmetic its registers. The side
    // that stays long is the one that the computed elements serve.
    if (MIN(tiling->rows, tiling->columns) == MATMUL_MAX_TILE &&
        (is_computed[0] || is_computed[1] ||
         tile_count(tiling, sizes) < FULL_TILES_PER_PROCESSOR * (int64_t)traits->processors))
        *(is_computed[1] && !is_computed[0] ? &tiling->columns : &tiling->rows) /= 2;
    // Splitting k fills the device too, but its partial results cost memory traffic.
    int64_t cheap_splits = MAX(sizes.k / CHEAP_SPLIT_LENGTH, 1);
    while (tile_count(tiling, sizes) * cheap_splits < traits->processors * 9 / 10 &&
           MAX(tiling->rows, tiling->columns) > 32)
        halve_longer_side(tiling);
}

struct matmul_tiling matmul_tiling(const struct routine_call *call, const struct product *product) {
    const struct device_traits *traits = device_traits(call->device);
    wf_dtype dtype = call->inputs[0].dtype;
    struct matmul_sizes sizes = product->sizes;
    const bool is_computed[] = {call->inputs[product->left].is_computed,
                                call->inputs[!product->left].is_computed};
    struct matmul_tiling tiling = {0};
    bool has_room = dtype_size(dtype) < 8 && !keeps_errors(call); // in a thread's registers
    choose_tile(&tiling, traits, has_room, sizes, is_computed);
    uint32_t area = tiling.rows * tiling.columns;
    tiling.own_rows =
        tiling.rows >= 64 && area >= 4096 && (dtype_size(dtype) < 8 || !keeps_errors(call)) ? 8 : 4;
    tiling.own_columns = has_room && area >= 8192 ? 8 : 4;
    uint32_t threads = block_threads(traits, FAMILY_MATMUL, tiling_threads(&tiling));
    if (traits->matmul_tile) // of two wishes that conflict, the tile wins
        threads =
            MIN(MAX(threads, area / 64), 1U << (31 - __builtin_clz(traits->max_block_threads)));
    fit_threads(&tiling, threads, !traits->matmul_tile);
    // A few small tiles wait for memory, so they fetch more at a time.
    bool is_waiting =
        area <= 1024 && sizes.k > 32 && tile_count(&tiling, sizes) <= traits->processors;
    tiling.depth = sizes.k <= 8 || traits->compiles_slowly ? 8 : is_waiting ? 32 : 16;
    // A few large blocks do not miss the further ones that less shared memory would let in.
    uint32_t room = area == MATMUL_MAX_TILE * MATMUL_MAX_TILE
                        ? traits->max_shared_bytes
                        : MIN(traits->max_shared_bytes, traits->fast_shared_bytes);
    if (area >= 8192 && (is_computed[0] || is_computed[1])) tiling.depth = 8;
    while (tiling.depth > 8 && 2 * stage_bytes(&tiling, dtype) > room) tiling.depth /= 2;
    while (stage_bytes(&tiling, dtype) > traits->max_shared_bytes) tiling.depth /= 2;

    int64_t resident_blocks =
        (int64_t)traits->processors * MIN(RESIDENT_THREADS / MIN(tiling_threads(&tiling), 256), 8);
    int64_t splits = MIN(resident_blocks / tile_count(&tiling, sizes), sizes.k / MIN_SPLIT_LENGTH);
    int64_t length = MIN(ceil_div(sizes.k, MAX(splits, 1)), MATMUL_MAX_SPLIT_LENGTH);
    tiling.split_length = ceil_div(length, tiling.depth) * tiling.depth;
    tiling.splits = ceil_div(sizes.k, tiling.split_length);
    return tiling;
}

// ---- Launching ----

static int64_t part_count(const struct matmul *matmul) {
    struct matmul_sizes sizes = matmul->product.sizes;
    return matmul->tiling.splits * sizes.batch * sizes.m * sizes.n;
}

static struct kernel_variant common_variant(const struct matmul *matmul, const char *entry,
                                            uint32_t threads) {
    const struct routine_call *call = matmul->call;
    wf_dtype dtype = call->inputs[0].dtype, sum = dtype_widened(dtype);
    int64_t reach = MAX(part_count(matmul), matmul->product.sizes.k) + MATMUL_MAX_TILE;
    return (struct kernel_variant){
        .source = wk_matmul,
        .entry = entry,
        .threads = threads,
        .ports = call->ports,
        .definitions = {DEFINE_TYPE(T, dtype), DEFINE_VECTOR(T4, dtype), DEFINE_TYPE(A, sum),
                        DEFINE_VECTOR(A4, sum),
                        DEFINE_TYPE(I, index_dtype_on(matmul->job.traits, reach)),
                        DEFINE(OUT_VECTORS, call->ports->forms[2].has_vectors),
                        DEFINE(JOIN, settings_of_product(call)->join)}};
}

struct kernel *matmul_tiles_kernel(struct matmul *matmul, enum matmul_target target) {
    const struct matmul_tiling *tiling = &matmul->tiling;
    const struct device_traits *traits = matmul->job.traits;
    wf_dtype dtype = matmul->call->inputs[0].dtype;
    struct port_form a = matmul_form(matmul, 0), b = matmul_form(matmul, 1);
    struct lang_import pairing = {"pair", settings_of_product(matmul->call)->pairing, "pair"};
    char pair[16];
    (void)snprintf(pair, sizeof pair, "%s2", dtype_table[dtype_widened(dtype)].kernel_name);
    struct kernel_variant variant = common_variant(matmul, "matmul", tiling_threads(tiling));
    ADD_DEFINITIONS(
        &variant, DEFINE(IS_FLOAT, dtype_is_float(dtype)), DEFINE(ROWS, tiling->rows),
        DEFINE(COLUMNS, tiling->columns), DEFINE(DEPTH, tiling->depth),
        DEFINE(OWN_ROWS, tiling->own_rows), DEFINE(OWN_COLUMNS, tiling->own_columns),
        DEFINE(PADDING, PADDING), DEFINE(UNROLLS, unrolled(traits, true, false)),
        DEFINE(STAGES, 1 + (2 * stage_bytes(tiling, dtype) <= traits->max_shared_bytes)),
        DEFINE(A_ALONG_K, a.along == MATMUL_STEP), DEFINE(A_VECTORS, a.has_vectors),
        DEFINE(B_ALONG_K, b.along == MATMUL_STEP), DEFINE(B_VECTORS, b.has_vectors),
        DEFINE(TARGET, target), DEFINE(PAIRS, dtype_size(dtype) == 8), {"A2", pair, 0},
        DEFINE(IS_PAIRED, pairing.source != NULL),
        DEFINE(IS_SWAPPED, matmul->product.left && pairing.source),
        DEFINE(KEEPS_ERRORS, keeps_errors(matmul->call)));
    if (pairing.source) variant.import = &pairing;
    return job_kernel(&matmul->job, &variant);
}

void matmul_launch_tiles(struct matmul *matmul, struct kernel *kernel, struct buffer *parts,
                         struct buffer *wanted) {
    struct matmul_sizes sizes = matmul->product.sizes;
    int64_t blocks = tile_count(&matmul->tiling, sizes) * matmul->tiling.splits;
    matmul->job.work = 2 * (uint64_t)(sizes.batch * sizes.m * sizes.n * sizes.k);
    JOB_LAUNCH_WITH(&matmul->job, matmul->call->ports, kernel, blocks, ARRAY(parts), ARRAY(wanted),
                    NUMBER(sizes.m), NUMBER(sizes.n), NUMBER(sizes.k),
                    NUMBER(matmul->tiling.split_length), NUMBER(blocks), NUMBER(sizes.batch));
}

struct buffer *matmul_parts(struct matmul *matmul) {
    return job_scratch(&matmul->job, part_count(matmul),
                       dtype_widened(matmul->call->inputs[0].dtype));
}

// An item is a result, or four of them.
static int64_t adding_items(const struct matmul *matmul) {
    return part_count(matmul) / matmul->tiling.splits /
           (matmul->call->ports->forms[2].has_vectors ? 4 : 1);
}

static uint32_t adding_threads(const struct matmul *matmul) {
    return block_threads(matmul->job.traits, FAMILY_REDUCTION, 128);
}

// The threads that share an item.
static uint32_t adding_team(const struct matmul *matmul) {
    const struct device_traits *traits = matmul->job.traits;
    uint32_t team = 1;
    while (team < warp_size(traits) && (int64_t)team * PARTS_PER_THREAD < matmul->tiling.splits &&
           adding_items(matmul) * team < (int64_t)traits->processors * RESIDENT_THREADS)
        team *= 2;
    return team;
}

struct kernel *matmul_adding_kernel(struct matmul *matmul) {
    struct kernel_variant variant = common_variant(matmul, "add_parts", adding_threads(matmul));
    ADD_DEFINITIONS(&variant, DEFINE(TEAM, adding_team(matmul)),
                    DEFINE(AHEAD, matmul->tiling.splits > 1 ? PARTS_PER_THREAD : 1));
    return job_kernel(&matmul->job, &variant);
}

void matmul_add_parts(struct matmul *matmul, struct kernel *kernel, struct buffer *parts) {
    struct matmul_sizes sizes = matmul->product.sizes;
    int64_t items = adding_items(matmul);
    JOB_LAUNCH_WITH(&matmul->job, matmul->call->ports, kernel,
                    ceil_div(items * adding_team(matmul), adding_threads(matmul)), ARRAY(parts),
                    NUMBER(sizes.m), NUMBER(sizes.n), NUMBER(items), NUMBER(matmul->tiling.splits));
}

void matmul_run_tiles(struct matmul *matmul) {
    if (matmul->tiling.splits == 1) {
        matmul_launch_tiles(matmul, matmul_tiles_kernel(matmul, MATMUL_TO_PORT), NULL, NULL);
        return;
    }
    struct kernel *tiles = matmul_tiles_kernel(matmul, MATMUL_TO_PARTS);
    struct kernel *adding = matmul_adding_kernel(matmul);
    struct buffer *parts = matmul_parts(matmul);
    matmul_launch_tiles(matmul, tiles, parts, NULL);
    matmul_add_parts(matmul, adding, parts);
}
