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
    SCOUT_LEAD_BYTES = 16 << 20, // of traffic, after which a tile is still in the cache
    // On a CPU.
    WALK_STAGE = 512, // as scan.wk has it
    WALK_ELEMENTS = 1 << 15,
    WALK_ROWS = 1024,
};

// How one scan is cut up. An axis of several `pieces` needs their totals passed along.
struct scan_geometry {
    uint32_t threads, items;
    bool has_short_rows;
    int64_t pieces;
    int64_t span;  // elements of a stretch of rows, or rows of a piece of a column
    int64_t tiles; // on a CPU, the rows that a block takes
    int64_t blocks;
    int64_t lead; // of the scouts that look-back adds to those blocks; 0 without it
};

static int64_t element_count(const struct scan *scan) {
    return scan->extents.outer * scan->extents.length * scan->extents.inner;
}

// A user's operator sees its own dtype.
static wf_dtype accumulator_dtype(const struct scan *scan) {
    bool is_imported = scan->operator_kind == SCAN_IMPORTED;
    return is_imported ? scan->dtype : dtype_widened(scan->dtype);
}

static struct scan_geometry row_geometry(const struct device_traits *traits,
                                         const struct scan *scan) {
    int64_t rows = scan->extents.outer, length = scan->extents.length;
    size_t item_bytes = MAX(dtype_size(accumulator_dtype(scan)), 4);
    struct scan_geometry geometry = {.threads = block_threads(traits, FAMILY_SCAN, 256),
                                     .items = unrolled(traits, item_bytes == 8 ? 9 : 15, 5)};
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

static struct scan_geometry walk_geometry(const struct device_traits *traits,
                                          const struct scan *scan) {
    const struct axis_extents *extents = &scan->extents;
    int64_t elements = MAX(threshold(traits, WALK_ELEMENTS), 32);
    int64_t span = extents->inner == 1 ? elements : MAX(threshold(traits, WALK_ROWS), 32);
    int64_t strips = ceil_div(extents->inner, WALK_STAGE);
    if (extents->outer * strips >= traits->processors) span = extents->length;
    struct scan_geometry geometry = {.threads = 1, .span = span};
    geometry.pieces = ceil_div(extents->length, span);
    geometry.tiles = extents->inner == 1 ? MAX(elements / extents->length, 1) : 1;
    geometry.blocks = ceil_div(extents->outer, geometry.tiles) * geometry.pieces * strips;
    return geometry;
}

// Either may be NULL, for its port. They may be the same.
struct scan_arrays {
    struct buffer *input, *output;
    const struct port_code *ports;
};

// `exchange` is the carries or the board, whichever the kernel's mode uses.
struct scan_pass {
    const struct scan *scan;
    const struct scan_geometry *geometry;
    struct buffer *exchange;
    struct scan_arrays arrays;
};

static struct kernel *get_kernel(struct job *job, const struct scan_pass *pass,
                                 enum scan_mode mode) {
    const struct scan *scan = pass->scan;
    const struct scan_geometry *geometry = pass->geometry;
    struct lang_import import = {"imported", scan->source, scan->function};
    static const char *const entries[2][2] = {{"scan_columns", "scan_rows"},
                                              {"walk_columns", "walk_rows"}};
    struct kernel_variant variant = {
        .source = wk_scan,
        .entry = entries[works_alone(job->traits, FAMILY_SCAN)][scan->extents.inner == 1],
        .threads = geometry->threads,
        .definitions = {DEFINE_TYPE(T, scan->dtype), DEFINE_TYPE(A, accumulator_dtype(scan)),
                        DEFINE_TYPE(I, index_dtype_on(job->traits, element_count(scan))),
                        DEFINE(IS_FLOAT, dtype_is_float(scan->dtype)),
                        DEFINE(OPERATOR, scan->operator_kind), DEFINE(MODE, mode),
                        DEFINE(ITEMS, geometry->items),
                        DEFINE(SHORT_ROWS, geometry->has_short_rows),
                        DEFINE(LOADS_BY_PORT, !pass->arrays.input),
                        DEFINE(STORES_BY_PORT, !pass->arrays.output)},
        .ports = pass->arrays.ports,
        .import = scan->operator_kind == SCAN_IMPORTED ? &import : NULL,
    };
    return job_kernel(job, &variant);
}

// Narrows an array to the segment that holds `element`, and gives the element where that starts.
static int64_t narrow(const struct job *job, struct argument *array, wf_dtype dtype,
                      int64_t element) {
    if (element < 0 || !array->buffer || array->buffer->bytes <= job->traits->max_binding_bytes)
        return 0;
    int64_t length = (int64_t)(job->traits->max_binding_bytes / dtype_size(dtype));
    array->window = (struct segment_window){(uint32_t)(element / length), 1};
    return element / length * length;
}

// `element` is negative, or shares its segment of both arrays with all that these blocks touch.
static void launch_rows(struct job *job, const struct scan_pass *pass, struct kernel *kernel,
                        int64_t first, int64_t end, int64_t element) {
    const struct scan *scan = pass->scan;
    struct argument input = ARRAY(pass->arrays.input), output = ARRAY(pass->arrays.output);
    int64_t input_origin = narrow(job, &input, scan->dtype, element);
    int64_t output_origin = narrow(job, &output, scan->dtype, element);
    if (first == end) return;
    JOB_LAUNCH_WITH(job, pass->arrays.ports, kernel, (end - first) * (pass->geometry->lead ? 2 : 1),
                    input, output, ARRAY(pass->exchange), ARRAY(pass->exchange),
                    NUMBER(element_count(scan)), NUMBER(pass->geometry->span),
                    NUMBER(pass->geometry->has_short_rows ? scan->extents.length : 1),
                    NUMBER(pass->geometry->tiles), NUMBER(first), NUMBER(end - first),
                    NUMBER(pass->geometry->lead), NUMBER(input_origin), NUMBER(output_origin));
}

// Choosing among many bindings at each access would halve the speed. So each segment of a large
// array has a launch of its own, and only the blocks on their borders see all of them.
static void launch_by_segments(struct job *job, const struct scan_pass *pass,
                               struct kernel *kernel) {
    const struct scan_geometry *geometry = pass->geometry;
    size_t item_bytes = dtype_size(pass->scan->dtype);
    int64_t length = (int64_t)(job->traits->max_binding_bytes / item_bytes), first = 0, start = 0;
    int64_t piece =
        geometry->pieces == 1 ? geometry->span : (int64_t)geometry->threads * geometry->items;
    for (; element_count(pass->scan) - start > length; start += length) {
        int64_t border = start + length;
        int64_t block =
            border / geometry->span * geometry->pieces + border % geometry->span / piece;
        if (block < first) continue;
        launch_rows(job, pass, kernel, first, block, start);
        launch_rows(job, pass, kernel, block, block + 1, -1);
        first = block + 1;
    }
    launch_rows(job, pass, kernel, first, geometry->blocks, start);
}

static void launch_walk(struct job *job, const struct scan_pass *pass, struct kernel *kernel) {
    const struct axis_extents *extents = &pass->scan->extents;
    const struct scan_geometry *geometry = pass->geometry;
    bool has_rows = extents->inner == 1;
    job->work = SCALAR_STEP_WORK / 4 * (uint64_t)element_count(pass->scan);
    JOB_LAUNCH_WITH(job, pass->arrays.ports, kernel, geometry->blocks, ARRAY(pass->arrays.input),
                    ARRAY(pass->arrays.output), ARRAY(pass->exchange), NUMBER(extents->length),
                    NUMBER(has_rows ? extents->outer : extents->inner), NUMBER(geometry->pieces),
                    NUMBER(geometry->span), NUMBER(has_rows ? geometry->tiles : geometry->blocks));
}

static void launch_pass(struct job *job, const struct scan_pass *pass, struct kernel *kernel) {
    const struct axis_extents *extents = &pass->scan->extents;
    const struct scan_geometry *geometry = pass->geometry;
    if (job->status != WF_OK) return;
    if (works_alone(job->traits, FAMILY_SCAN))
        launch_walk(job, pass, kernel);
    else if (extents->inner == 1)
        launch_by_segments(job, pass, kernel);
    else
        JOB_LAUNCH_WITH(job, pass->arrays.ports, kernel, geometry->blocks,
                        ARRAY(pass->arrays.input), ARRAY(pass->arrays.output),
                        ARRAY(pass->exchange), NUMBER(extents->length), NUMBER(extents->inner),
                        NUMBER(geometry->pieces), NUMBER(geometry->span),
                        NUMBER(extents->outer * geometry->pieces * extents->inner));
}

// Each level of recursion divides the length by a tile or a span.
// NOLINTNEXTLINE(*-recursion)
static void scan_run(struct job *job, const struct scan *scan, struct scan_arrays arrays) {
    if (job->status != WF_OK) return;
    const struct device_traits *traits = job->traits;
    bool has_rows = scan->extents.inner == 1;
    struct scan_geometry geometry = works_alone(traits, FAMILY_SCAN) ? walk_geometry(traits, scan)
                                    : has_rows                       ? row_geometry(traits, scan)
                                               : column_geometry(traits, scan);
    struct job level = job_begin(job->device);
    struct scan_pass pass = {scan, &geometry, NULL, arrays};
    if (geometry.pieces == 1) {
        launch_pass(&level, &pass, get_kernel(&level, &pass, MODE_WALK));
    } else if (has_rows && traits->has_forward_progress) {
        int64_t tile_bytes =
            2 * (int64_t)dtype_size(scan->dtype) * geometry.threads * geometry.items;
        geometry.lead = MIN(geometry.blocks, ceil_div(SCOUT_LEAD_BYTES, tile_bytes));
        // A ticket counter, then twice the entries of level 0, of up to 2 words each.
        pass.exchange = job_scratch(&level, (1 + geometry.blocks * 2) * 2, WF_UINT64);
        struct kernel *kernel = get_kernel(&level, &pass, MODE_LOOK_BACK);
        job_zero(&level, pass.exchange);
        launch_pass(&level, &pass, kernel);
    } else {
        struct scan totals = *scan;
        totals.dtype = accumulator_dtype(scan);
        totals.extents.length = geometry.pieces;
        pass.exchange = job_scratch(&level, element_count(&totals), totals.dtype);
        struct kernel *carried = get_kernel(&level, &pass, MODE_CARRIED);
        launch_pass(&level, &pass, get_kernel(&level, &pass, MODE_TOTALS));
        scan_run(&level, &totals, (struct scan_arrays){pass.exchange, pass.exchange, NULL});
        launch_pass(&level, &pass, carried);
    }
    job_check(job, job_end(&level));
}

void scan_counts(struct job *job, struct buffer *counts, wf_dtype dtype, int64_t rows,
                 int64_t length) {
    struct scan scan = {SCAN_SUM, NULL, NULL, dtype, {rows, length, 1}};
    scan_run(job, &scan, (struct scan_arrays){counts, counts, NULL});
}

// Plain arrays bypass the ports, so that each launch can see just one segment of them.
static wf_status run_scan(const struct routine_call *call) {
    struct job job = job_begin(call->device);
    const struct tensor *input = &call->inputs[0];
    bool is_plain = input->buffer && !input->buffer->is_foreign && input->layout.offset == 0 &&
                    layout_is_contiguous(&input->layout);
    struct scan_arrays arrays = {is_plain ? input->buffer : NULL,
                                 call->ports->has_epilogue ? NULL : call->outputs[0].buffer, NULL};
    if (!arrays.input || !arrays.output) arrays.ports = call->ports;
    scan_run(&job, call->settings, arrays);
    return job_end(&job);
}

static void describe_ports(const struct routine_call *call, struct port *ports) {
    (void)call;
    ports[0] = port_flat("x", 2);
    ports[1] = port_flat("out", 0);
}

const struct routine scan_routine = {.name = "scan",
                                     .run = run_scan,
                                     .ported_inputs = 1,
                                     .describe_ports = describe_ports,
                                     .own_bindings = 1};
