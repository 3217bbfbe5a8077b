#include "kernels/matmul.h"

#include "kernels/cublas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char wk_matmul[];

enum {
    MIN_TILE = 16,
    MIN_LIBRARY_PRODUCTS = 1000000,
    CHEAP_SPLIT_LENGTH = 512, // whose partial results cost little beside the products
    MIN_SPLIT_LENGTH = 128,
    RESIDENT_THREADS = 512, // on one processor, given the registers that they take
    PADDING = 4,            // keeps the transposing stores out of each other's banks
};

// ---- Choosing tiles ----

static uint32_t tiling_threads(const struct matmul_tiling *tiling) {
    return tiling->rows / tiling->own_rows * (tiling->columns / tiling->own_columns);
}

static size_t stage_bytes(const struct matmul_tiling *tiling, wf_dtype dtype) {
    return (size_t)tiling->depth * (tiling->rows + tiling->columns + 2 * PADDING) *
           dtype_size(register_dtype(dtype));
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
                        wf_dtype dtype, struct matmul_sizes sizes) {
    if (traits->matmul_tile) {
        tiling->rows = tiling->columns = traits->matmul_tile;
        return;
    }
    uint32_t largest = dtype_size(dtype) == 8 || traits->compiles_slowly ? 64 : MATMUL_MAX_TILE;
    tiling->rows = tile_for(sizes.m, largest);
    tiling->columns = tile_for(sizes.n, largest);
    // Splitting k fills the device too, but its partial results cost memory traffic.
    int64_t cheap_splits = MAX(sizes.k / CHEAP_SPLIT_LENGTH, 1);
    while (tile_count(tiling, sizes) * cheap_splits < traits->processors * 9 / 10 &&
           MAX(tiling->rows, tiling->columns) > 32)
        halve_longer_side(tiling);
}

struct matmul_tiling matmul_tiling(wf_device *device, wf_dtype dtype, struct matmul_sizes sizes) {
    const struct device_traits *traits = device_traits(device);
    struct matmul_tiling tiling = {0};
    choose_tile(&tiling, traits, dtype, sizes);
    uint32_t area = tiling.rows * tiling.columns;
    bool has_room = dtype_size(dtype) < 8;
    tiling.own_rows = tiling.rows >= 64 && area >= 4096 ? 8 : 4;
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
    while (tiling.depth > 8 && 2 * stage_bytes(&tiling, dtype) > traits->max_shared_bytes)
        tiling.depth /= 2;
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

struct matmul_access matmul_access(const struct tensor *operand, int which) {
    const struct layout *layout = &operand->layout;
    int line_axis = MATMUL_BATCH_AXES + which, step_axis = MATMUL_BATCH_AXES + 1 - which;
    struct matmul_access access = {layout->strides[line_axis], layout->strides[step_axis], 0, 0};
    access.is_along_k = layout->shape.dims[line_axis] == 1 ||
                        llabs(access.step_stride) <= llabs(access.line_stride);
    int dense_axis = access.is_along_k ? step_axis : line_axis;
    int64_t multiples = layout->offset | layout->shape.dims[dense_axis];
    for (int axis = 0; axis < layout->shape.rank; axis++)
        if (axis != dense_axis && layout->shape.dims[axis] > 1) multiples |= layout->strides[axis];
    access.has_vectors =
        layout->strides[dense_axis] == 1 && multiples % 4 == 0 && !operand->buffer->is_foreign;
    return access;
}

struct vector_name {
    char text[12];
};

static struct vector_name vector_of(wf_dtype dtype) {
    struct vector_name name;
    (void)snprintf(name.text, sizeof name.text, "%s4", dtype_table[dtype].kernel_name);
    return name;
}

static int64_t buffer_elements(const struct tensor *tensor) {
    return (int64_t)(tensor->buffer->bytes / dtype_size(tensor->dtype));
}

static wf_dtype signed_index(const struct routine_call *call, const struct tensor *result,
                             int64_t k) {
    int64_t reach = MAX(MAX(buffer_elements(&call->inputs[0]), buffer_elements(&call->inputs[1])),
                        MAX(buffer_elements(result), k));
    for (size_t i = 0; call->epilogue && i < call->epilogue->argument_count; i++)
        if (call->epilogue->arguments[i].buffer)
            reach = MAX(reach, (int64_t)call->epilogue->arguments[i].buffer->bytes);
    return reach < INT32_MAX - MATMUL_MAX_TILE ? WF_INT32 : WF_INT64;
}

static const char *splice_epilogue(struct job *job, const struct epilogue *epilogue,
                                   struct text *source) {
    static const char mark[] = "/* epilogue */";
    if (!epilogue) return wk_matmul;
    const char *rest = wk_matmul, *parts[] = {epilogue->parameters, epilogue->statements};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *place = strstr(rest, mark);
        text_append_bytes(source, rest, (size_t)(place - rest));
        text_append(source, parts[i]);
        rest = place + strlen(mark);
    }
    text_append(source, rest);
    job_check(job, text_status(source));
    return text_string(source);
}

static const struct tensor *final_result(const struct routine_call *call) {
    return call->epilogue ? &call->epilogue->result : &call->outputs[0];
}

struct kernel *matmul_tiles_kernel(struct job *job, const struct routine_call *call,
                                   const struct matmul_tiling *tiling, bool is_guarded) {
    struct matmul_sizes sizes = matmul_call_sizes(call);
    struct matmul_access a = matmul_access(&call->inputs[0], 0),
                         b = matmul_access(&call->inputs[1], 1);
    wf_dtype dtype = call->inputs[0].dtype;
    struct vector_name vectors[] = {vector_of(dtype), vector_of(register_dtype(dtype)),
                                    vector_of(call->outputs[0].dtype),
                                    vector_of(final_result(call)->dtype)};
    bool fits_twice = 2 * stage_bytes(tiling, dtype) <= job->traits->max_shared_bytes;
    struct text source = {0};
    struct kernel_variant variant = {
        .source = splice_epilogue(job, call->epilogue, &source),
        .entry = "matmul",
        .threads = tiling_threads(tiling),
        .definitions = {DEFINE_TYPE(T, dtype),
                        DEFINE_TYPE(A, register_dtype(dtype)),
                        DEFINE_TYPE(OUT, call->outputs[0].dtype),
                        DEFINE_TYPE(RESULT, final_result(call)->dtype),
                        {"T4", vectors[0].text, 0},
                        {"A4", vectors[1].text, 0},
                        {"OUT4", vectors[2].text, 0},
                        {"RESULT4", vectors[3].text, 0},
                        DEFINE_TYPE(I, signed_index(call, final_result(call), sizes.k)),
                        DEFINE(IS_FLOAT, dtype_is_float(dtype)),
                        DEFINE(ROWS, tiling->rows),
                        DEFINE(COLUMNS, tiling->columns),
                        DEFINE(DEPTH, tiling->depth),
                        DEFINE(OWN_ROWS, tiling->own_rows),
                        DEFINE(OWN_COLUMNS, tiling->own_columns),
                        DEFINE(PADDING, PADDING),
                        DEFINE(UNROLLS, unrolled(job->traits, true, false)),

                        DEFINE(STAGES, fits_twice ? 2 : 1),
                        DEFINE(A_ALONG_K, a.is_along_k),
                        DEFINE(A_VECTORS, a.has_vectors),
                        DEFINE(B_ALONG_K, b.is_along_k),
                        DEFINE(B_VECTORS, b.has_vectors),
                        DEFINE(OUT_VECTORS, sizes.n % 4 == 0),
                        DEFINE(IS_GUARDED, is_guarded),
                        DEFINE(KEEPS_OUTPUT, call->epilogue && call->outputs[0].buffer)},
        .has_generated_source = call->epilogue != NULL,
    };
    struct kernel *kernel = job_kernel(job, &variant);
    text_free(&source);
    return kernel;
}

void matmul_launch_tiles(struct job *job, struct kernel *kernel, const struct routine_call *call,
                         const struct matmul_tiling *tiling, struct buffer *wanted) {
    const struct layout *a = &call->inputs[0].layout, *b = &call->inputs[1].layout;
    struct matmul_sizes sizes = matmul_call_sizes(call);
    struct matmul_access a_access = matmul_access(&call->inputs[0], 0),
                         b_access = matmul_access(&call->inputs[1], 1);
    int64_t blocks = tile_count(tiling, sizes) * tiling->splits;
    const struct argument own[] = {ARRAY(call->inputs[0].buffer),
                                   ARRAY(call->inputs[1].buffer),
                                   ARRAY(wanted),
                                   ARRAY(call->outputs[0].buffer),
                                   ARRAY(final_result(call)->buffer),
                                   NUMBER(sizes.m),
                                   NUMBER(sizes.n),
                                   NUMBER(sizes.k),
                                   NUMBER(tiling->split_length),
                                   NUMBER(blocks),
                                   NUMBER(sizes.batch),
                                   NUMBER(a->shape.dims[1]),
                                   NUMBER(a->shape.dims[2]),
                                   NUMBER(a->offset),
                                   NUMBER(a->strides[0]),
                                   NUMBER(a->strides[1]),
                                   NUMBER(a->strides[2]),
                                   NUMBER(a_access.line_stride),
                                   NUMBER(a_access.step_stride),
                                   NUMBER(b->offset),
                                   NUMBER(b->strides[0]),
                                   NUMBER(b->strides[1]),
                                   NUMBER(b->strides[2]),
                                   NUMBER(b_access.line_stride),
                                   NUMBER(b_access.step_stride)};
    struct argument arguments[COUNT_OF(own) + EPILOGUE_MAX_ARGUMENTS];
    size_t count = COUNT_OF(own);
    memcpy(arguments, own, sizeof own);
    for (size_t i = 0; call->epilogue && i < call->epilogue->argument_count; i++)
        arguments[count++] = call->epilogue->arguments[i];
    job_launch(job, kernel, blocks, arguments, count);
}

static wf_status run_tiled(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    matmul_launch_tiles(&job, matmul_tiles_kernel(&job, call, call->settings, false), call,
                        call->settings, NULL);
    return job_end(&job);
}

const struct routine matmul_tiled_routine = {
    .name = "matmul", .run = run_tiled, .takes_views = true, .takes_epilogue = true};

// ---- cuBLASLt ----

bool matmul_prefers_library(wf_device *device, wf_dtype dtype, struct matmul_sizes sizes) {
    if (!dtype_is_float(dtype) || device_traits(device)->matmul_tile) return false;
    if (dtype == WF_FLOAT64 && !device_traits(device)->has_float64) return false;
    if (MAX(MAX(sizes.m, sizes.n), MAX(sizes.k, sizes.batch)) > INT32_MAX) return false;
    double products = (double)sizes.batch * (double)sizes.m * (double)sizes.n * (double)sizes.k;
    // Weft's tiles are faster where one side is thin or all results fit a few tiles, unless the
    // library has tensor cores to use.
    bool is_thin = MIN(sizes.m, sizes.n) <= 32 || sizes.k <= 32 ||
                   (sizes.batch * sizes.m * sizes.n <= 128 * 128 && sizes.k >= 4096);
    if (dtype == WF_FLOAT32 && is_thin) return false;
    return products >= MIN_LIBRARY_PRODUCTS && cublas_is_available(device);
}

static wf_status run_library(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    if (!cublas_multiply(&job, call->inputs, &call->outputs[0])) {
        struct matmul_sizes sizes = matmul_call_sizes(call);
        struct matmul_tiling tiling = matmul_tiling(call->device, call->inputs[0].dtype, sizes);
        tiling.splits = 1;
        tiling.split_length = sizes.k;
        matmul_launch_tiles(&job, matmul_tiles_kernel(&job, call, &tiling, false), call, &tiling,
                            NULL);
    }
    return job_end(&job);
}

const struct routine matmul_library_routine = {
    .name = "matmul_cublas", .run = run_library, .takes_views = true};
