#include "kernels/scan.h"

extern const char wk_scan[];

enum scan_mode {
    MODE_WALK,
    MODE_TOTALS,
    MODE_CARRIED,
    MODE_LOOK_BACK,
};

enum {
    // A longer chain of carries would be less accurate than pairwise summation.
    MAX_CHAIN = 16,
    COLUMN_ITEMS = 16,
};

// How one scan is cut up. An axis of several `pieces` needs their totals passed along.
struct scan_geometry {
    uint32_t threads, items;
    bool has_short_rows;
    int64_t pieces;
    int64_t span; // elements of a stretch of rows, or rows of a piece of a column
    int64_t tiles;
    int64_t blocks;
};

static int64_t element_count(const struct scan *scan) {
    return scan->extents.outer * scan->extents.length * scan->extents.inner;
}

// A user's operator sees its own dtype.
static wf_dtype accumulator_dtype(const struct scan *scan) {
    bool is_imported = scan->operator_kind == SCAN_IMPORTED;
    return is_imported ? scan->output_dtype : register_dtype(scan->output_dtype);
}

static struct scan_geometry row_geometry(const struct device_traits *traits,
                                         const struct scan *scan) {
    int64_t rows = scan->extents.outer, length = scan->extents.length;
    size_t item_bytes = MAX(dtype_size(accumulator_dtype(scan)), 4);
    struct scan_geometry geometry = {
        .threads = block_threads(traits, FAMILY_SCAN, tune("SCAN_T", 256)),
        .items = unrolled(traits, item_bytes == 8 ? 9 : tune("SCAN_I", 15), 5)};
    // One more item for each thread covers the totals, and shuffles that go through memory.
    while (geometry.threads * (geometry.items + 1 + !traits->subgroup_size) * item_bytes >
           traits->max_shared_bytes) {
        if (geometry.items > 3)
            geometry.items -= 2;
        else
            geometry.threads /= 2;
    }
    int64_t tile = (int64_t)geometry.threads * geometry.items;
    geometry.has_short_rows = rows > 1 && 2 * length <= tile;
    geometry.span = geometry.has_short_rows ? tile / length * length : length;
    geometry.tiles = ceil_div(geometry.span, tile);
    int64_t stretches = ceil_div(rows * length, geometry.span);
    bool fills_device = stretches >= 4 * (int64_t)traits->processors;
    geometry.pieces = geometry.tiles <= (fills_device ? MAX_CHAIN : 3) ? 1 : geometry.tiles;
    geometry.blocks = stretches * geometry.pieces;
    return geometry;
}

static struct scan_geometry column_geometry(const struct device_traits *traits,
                                            const struct scan *scan) {
    int64_t length = scan->extents.length, columns = scan->extents.outer * scan->extents.inner;
    struct scan_geometry geometry = {.threads = block_threads(traits, FAMILY_SCAN, 128),
                                     .items = length <= 4 ? 4 : unrolled(traits, COLUMN_ITEMS, 8),
                                     .span = (int64_t)COLUMN_ITEMS * MAX_CHAIN};
    int64_t enough = (int64_t)traits->processors * (length <= geometry.span ? 128 : 4096);
    while (geometry.span > (int64_t)2 * COLUMN_ITEMS &&
           columns * ceil_div(length, geometry.span) < enough)
        geometry.span /= 2;
    geometry.pieces = ceil_div(length, geometry.span);
    geometry.blocks = ceil_div(columns * geometry.pieces, geometry.threads);
    return geometry;
}

// `exchange` is the carries or the board, whichever the mode uses.
static void launch_pass(struct job *job, const struct scan *scan,
                        const struct scan_geometry *geometry, enum scan_mode mode,
                        struct buffer *input, struct buffer *output, struct buffer *exchange) {
    const struct axis_extents *extents = &scan->extents;
    struct lang_import import = {"imported", scan->source, scan->function};
    struct kernel_variant variant = {
        wk_scan,
        extents->inner == 1 ? "scan_rows" : "scan_columns",
        geometry->threads,
        {DEFINE_TYPE(T, scan->input_dtype), DEFINE_TYPE(OUT, scan->output_dtype),
         DEFINE_TYPE(A, accumulator_dtype(scan)), DEFINE_TYPE(I, index_dtype(element_count(scan))),
         DEFINE(IS_FLOAT, dtype_is_float(scan->output_dtype)),
         DEFINE(OPERATOR, scan->operator_kind), DEFINE(MODE, mode), DEFINE(ITEMS, geometry->items),
         DEFINE(SHORT_ROWS, geometry->has_short_rows)},
        scan->operator_kind == SCAN_IMPORTED ? &import : NULL,
    };
    struct kernel *kernel = job_kernel(job, &variant);
    if (extents->inner == 1)
        JOB_LAUNCH(job, kernel, geometry->blocks, ARRAY(input), ARRAY(output), ARRAY(exchange),
                   ARRAY(exchange), NUMBER(element_count(scan)), NUMBER(geometry->span),
                   NUMBER(geometry->has_short_rows ? extents->length : 1), NUMBER(geometry->tiles),
                   NUMBER(geometry->blocks));
    else
        JOB_LAUNCH(job, kernel, geometry->blocks, ARRAY(input), ARRAY(output), ARRAY(exchange),
                   NUMBER(extents->length), NUMBER(extents->inner), NUMBER(geometry->pieces),
                   NUMBER(geometry->span),
                   NUMBER(extents->outer * geometry->pieces * extents->inner));
}

// Each level of recursion divides the length by a tile or a span.
void scan_run(struct job *job, const struct scan *scan, struct buffer *input, // NOLINT(*-recursion)
              struct buffer *output) {
    if (job->status != WF_OK) return;
    const struct device_traits *traits = job->traits;
    bool has_rows = scan->extents.inner == 1;
    struct scan_geometry geometry =
        has_rows ? row_geometry(traits, scan) : column_geometry(traits, scan);
    struct job level = job_begin(job->device);
    if (geometry.pieces == 1) {
        launch_pass(&level, scan, &geometry, MODE_WALK, input, output, output);
    } else if (has_rows && traits->has_forward_progress && warp_lanes(traits) == 32 &&
               tune("SCAN_LB", 1)) {
        // A ticket counter, then twice the entries of level 0, of up to 3 words each.
        struct buffer *board = job_scratch(&level, 1 + geometry.blocks * 2 * 3, WF_UINT32);
        job_zero(&level, board);
        launch_pass(&level, scan, &geometry, MODE_LOOK_BACK, input, output, board);
    } else {
        struct scan totals = *scan;
        totals.input_dtype = totals.output_dtype = accumulator_dtype(scan);
        totals.extents.length = geometry.pieces;
        struct buffer *carries = job_scratch(&level, element_count(&totals), totals.output_dtype);
        launch_pass(&level, scan, &geometry, MODE_TOTALS, input, carries, carries);
        scan_run(&level, &totals, carries, carries);
        launch_pass(&level, scan, &geometry, MODE_CARRIED, input, output, carries);
    }
    job_check(job, job_end(&level));
}

void scan_counts(struct job *job, struct buffer *counts, wf_dtype dtype, int64_t rows,
                 int64_t length) {
    struct scan scan = {SCAN_SUM, NULL, NULL, dtype, dtype, {rows, length, 1}};
    scan_run(job, &scan, counts, counts);
}

static wf_status run_scan(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    scan_run(&job, call->settings, call->inputs[0].buffer, call->outputs[0].buffer);
    return job_end(&job);
}

const struct routine scan_routine = {.name = "scan", .run = run_scan};
