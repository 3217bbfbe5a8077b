// Schedules a nest for a CPU: which axis fills the vectors, and how much of each a block takes.
// Nothing here depends on the number of threads or the size of vectors, and so no result does.
#include "graph/codegen/chooser.h"
#include "graph/codegen/gathers.h"

#include <stdlib.h>

enum {
    ROUND_BYTES = 64,            // of accumulators along a row
    MIN_SIMD_WORK = 1024,        // less gains too little to repay compiling it
    MIN_SHAPED_POINTS = 1 << 14, // a smaller nest is not worth a kernel for its own short extents
    BLOCK_WORK = 1 << 16,
    WANTED_BLOCKS = 64,
    MIN_SPLIT_WORK = 1 << 18,
    MIN_COLUMN_SHARE = 64,
    MAX_TURNS = 4,
    MIN_STREAMED_ROW = 4096,
    MAX_ROUND_WORK = 256,
    MAX_THIN_EXTENT = 6,
    MAX_FIXED_EXTENT = 16,
    STRIP_BYTES = 24 << 10, // of accumulators and staged values, which stay in the first cache
    MAX_STRIP = 2048,
    MAX_BUSY_STRIP = 128, // where the wide loop reads little that differs from column to column
    MIN_STRIP = 16,
    TILE_BYTES = 256 << 10, // of all tiles, which stay in the second cache
    SCATTERED_COST = 16,
    FAR_STRIDE = 256,
};

static int64_t point_count(const struct nest *nest) {
    const uint32_t *roles = nest->roles;
    return nest_extent(nest, roles[AXIS_PARALLEL] | roles[AXIS_WIDE] | roles[AXIS_SHORT]);
}

// ---- The axis of the vectors ----

static double stride_cost(int64_t stride) {
    if (stride == 0) return 0.25;
    if (stride == 1) return 1;
    return llabs(stride) <= MAX_WRITTEN_STRIDE ? 3 : SCATTERED_COST;
}

// For each point, in moves of a whole vector.
static double vector_cost(const struct nest *nest, int axis) {
    uint32_t wide = nest->roles[AXIS_WIDE];
    double row = (double)nest_extent(nest, wide), cost = (double)nest_work(nest) / 4;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        double copies = (double)nest_copies(nest, value->axes) / (value->axes & wide ? 1 : row);
        if (value->kind == VALUE_LOAD)
            cost += copies * stride_cost(nest->accesses[value->access].strides[axis]);
        if (value->kind == VALUE_GATHER && value->axes >> axis & 1)
            cost += copies * (gather_run(nest, i, axis) == GATHER_SCATTERED ? SCATTERED_COST : 1);
        // Along a row the lanes are joined at its end; across rows they pass through memory.
        if (value_is_wide(nest, value)) cost += copies * (wide >> axis & 1 ? 256 : row / 4);
    }
    for (int i = 0; i < nest->store_count; i++) {
        const struct access *access = &nest->accesses[nest->stores[i].access];
        uint32_t axes = access_axes(access);
        cost += 2 * (double)nest_copies(nest, axes) / (axes & wide ? 1 : row) *
                stride_cost(access->strides[axis]);
    }
    return cost * MAX(16.0 / (double)nest->extents[axis], 1);
}

static void move_inside(struct axis_list *list, int axis) {
    int place = 0;
    while (list->axes[place] != axis) place++;
    for (; place + 1 < list->count; place++) list->axes[place] = list->axes[place + 1];
    list->axes[place] = axis;
}

static int choose_axis(const struct nest *nest, struct schedule *schedule) {
    int best = innermost(schedule->wide.count ? &schedule->wide : &schedule->parallel);
    if (best == NO_AXIS || nest_wide_scan(nest)) return best;
    for (int i = schedule->parallel.count - 1; i >= 0; i--)
        if (vector_cost(nest, schedule->parallel.axes[i]) < vector_cost(nest, best))
            best = schedule->parallel.axes[i];
    if (nest->roles[AXIS_PARALLEL] >> best & 1) move_inside(&schedule->parallel, best);
    return best;
}

// A few neighbours in memory are unrolled, and the vectors run along the axis outside them.
static void unroll_thin_axis(struct nest *nest, struct axis_list *parallel) {
    struct stream largest = traffic_largest(nest, ~0U);
    int axis = traffic_inner_axis(largest.access, ~nest->roles[AXIS_SHORT]);
    if (axis == NO_AXIS || !(nest->roles[AXIS_PARALLEL] >> axis & 1)) return;
    int64_t extent = nest->extents[axis];
    if (extent > MAX_THIN_EXTENT || extent * nest_work(nest) > MAX_UNROLLED_COPIES ||
        extent * nest_copies(nest, ~0U) > MAX_ACCUMULATORS)
        return;
    move_inside(parallel, axis);
    parallel->count--;
    nest_set_role(nest, 1U << axis, AXIS_SHORT);
    nest_tidy(nest);
}

// ---- Widths ----

static int row_width(const struct nest *nest) {
    size_t narrowest = 8;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (value->axes & nest->roles[AXIS_WIDE] &&
            (value_reads_array(value) || value->dtype != WF_BOOL))
            narrowest = MIN(narrowest, dtype_size(value->dtype));
    }
    return (int)(ROUND_BYTES / narrowest);
}

static int strip_width(const struct chooser *c, int axis) {
    const struct nest *nest = c->nest;
    int64_t bytes = 1;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (value_is_wide(nest, value) || (value->kind == VALUE_LOAD && value->axes >> axis & 1 &&
                                           !(value->axes & nest->roles[AXIS_WIDE])))
            bytes += nest_copies(nest, value->axes) * (int64_t)dtype_size(value->dtype) *
                     (1 + value_is_wide(nest, value));
    }
    return clamp_power_of_two(STRIP_BYTES / bytes / 2 + 1, MIN_STRIP,
                              c->largest.axes >> axis & 1 ? MAX_STRIP : MAX_BUSY_STRIP);
}

// The axis along which a load that is scattered along `axis` is dense, or NO_AXIS.
static int transposed_axis(const struct nest *nest, int axis) {
    for (int i = 0; i < nest->value_count; i++) {
        FOR_EACH_BIT (across, nest->roles[AXIS_PARALLEL]) {
            if (loops_tile_load(nest, &nest->values[i], axis, across) &&
                MIN(nest->extents[axis], nest->extents[across]) >= MIN_STRIP)
                return across;
        }
    }
    return NO_AXIS;
}

// Long sides make up for the time that it takes to start on a new page.
static int tile_side(const struct chooser *c) {
    const struct loops *loops = &c->schedule->loops;
    int64_t bytes = 0, side = 256;
    for (int i = 0; i < c->nest->value_count; i++)
        if (loops_tile_load(c->nest, &c->nest->values[i], loops->axis, loops->tile_axis))
            bytes += (int64_t)dtype_size(c->nest->values[i].dtype);
    while (side > MIN_STRIP && side * side * bytes > threshold(c->traits, TILE_BYTES)) side /= 2;
    return (int)side;
}

bool loops_tile_load(const struct nest *nest, const struct value *value, int along, int across) {
    if (value->kind != VALUE_LOAD || value->axes & nest->roles[AXIS_SHORT]) return false;
    const int64_t *strides = nest->accesses[value->access].strides;
    return llabs(strides[along]) >= MIN_STRIP && strides[across] == 1;
}

// ---- Blocks ----

int64_t loops_blocks(const struct nest *nest, const struct schedule *schedule) {
    int64_t blocks = schedule->splits;
    for (int i = 0; i < schedule->parallel.count; i++) {
        int axis = schedule->parallel.axes[i];
        blocks *= ceil_div(nest->extents[axis], schedule->loops.spans[axis]);
    }
    return blocks;
}

static void choose_spans(const struct chooser *c) {
    const struct nest *nest = c->nest;
    const struct axis_list *parallel = &c->schedule->parallel;
    struct loops *loops = &c->schedule->loops;
    int64_t row_work = nest_extent(nest, nest->roles[AXIS_WIDE]);
    int64_t points = threshold(c->traits, BLOCK_WORK) / c->work / row_work;
    // A block's number has 31 bits.
    points = MAX(points, nest_extent(nest, nest->roles[AXIS_PARALLEL]) >> 24);
    for (int i = parallel->count - 1; i >= 0; i--) {
        int axis = parallel->axes[i];
        int64_t extent = nest->extents[axis], span = even_span(extent, points, 1);
        if (axis == loops->axis && c->schedule->wide.count) {
            bool needs_more = c->passes > 1 || row_work < WANTED_BLOCKS * MIN_COLUMN_SHARE / 8;
            int64_t most = needs_more ? MAX(MAX(points, extent / 8), MAX_BUSY_STRIP) : MAX_STRIP;
            if (!(c->largest.axes >> axis & 1))
                most = MAX(extent / (WANTED_BLOCKS / 4), 2 * MIN_STRIP);
            span = MIN(even_span(extent, MIN(most, loops->width), MIN_STRIP), loops->width);
        } else if (loops->tile_axis != NO_AXIS &&
                   (axis == loops->axis || axis == loops->tile_axis)) {
            span = loops->tile;
        } else if (axis == loops->axis) {
            span = even_span(extent, MAX(points, ROUND_BYTES), ROUND_BYTES);
        }
        loops->spans[axis] = span;
        points /= MIN(span, extent);
    }
}

static void choose_splits(const struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    struct loops *loops = &schedule->loops;
    int axis = schedule->wide.axes[0];
    for (int i = 1; i < schedule->wide.count; i++)
        if (nest->extents[axis] < WANTED_BLOCKS &&
            nest->extents[schedule->wide.axes[i]] > nest->extents[axis])
            axis = schedule->wide.axes[i];
    int64_t blocks = loops_blocks(nest, schedule), extent = nest->extents[axis];
    int64_t splits =
        (int64_t)MIN(nest_total_work(nest) / (uint64_t)threshold(c->traits, MIN_SPLIT_WORK / 2),
                     WANTED_BLOCKS) /
        blocks;
    if (!(nest->roles[AXIS_WIDE] >> loops->axis & 1))
        splits = MIN(splits, nest_extent(nest, nest->roles[AXIS_WIDE]) /
                                 threshold(c->traits, MIN_COLUMN_SHARE));
    if (splits < 2 || blocks >= WANTED_BLOCKS / 8) return;
    loops->split_axis = axis;
    loops->spans[axis] = even_span(extent, ceil_div(extent, splits),
                                   axis == loops->axis ? loops->width * schedule->wide_repeats : 1);
    schedule->splits = ceil_div(extent, loops->spans[axis]);
}

// A position must come from the first of equal terms, so those are taken in order.
static bool gains_from_streams(const struct chooser *c) {
    const struct nest *nest = c->nest;
    const struct loops *loops = &c->schedule->loops;
    for (int i = 0; i < nest->value_count; i++)
        if (value_is_arg_reduction(&nest->values[i])) return false;
    int64_t length = (loops->axis == loops->split_axis ? loops->spans : nest->extents)[loops->axis];
    return loops->is_simd && loops->axis == innermost(&c->schedule->wide) &&
           length >= threshold(c->traits, MIN_STREAMED_ROW);
}

// As a transpose does, which is better left to an elementwise kernel and its tiles.
static bool moves_across_pages(const struct chooser *c) {
    const struct nest *nest = c->nest;
    int axis = c->schedule->loops.axis;
    if (point_count(nest) < MIN_SPLIT_WORK) return false;
    for (int i = 0; i < nest->store_count + nest->value_count; i++) {
        const struct value *load = i < nest->value_count ? &nest->values[i] : NULL;
        if (load && load->kind != VALUE_LOAD) continue;
        const struct access *access =
            &nest->accesses[load ? load->access : nest->stores[i - nest->value_count].access];
        if (llabs(access->strides[axis]) >= FAR_STRIDE &&
            nest_extent(nest, access_axes(access)) == point_count(nest))
            return true;
    }
    return false;
}

static void choose_vectors(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    struct loops *loops = &schedule->loops;
    int axis = loops->axis = choose_axis(nest, schedule);
    if (axis == NO_AXIS) return;
    loops->is_simd = true;
    if (schedule->wide.count) {
        bool is_along_row = nest->roles[AXIS_WIDE] >> axis & 1;
        loops->width = is_along_row ? row_width(nest) : strip_width(c, axis);
        schedule->wide_repeats =
            clamp_power_of_two(MAX_ROUND_WORK / c->work / (is_along_row ? 8 : 2) + 1, 1, MAX_TURNS);
    } else if (point_count(nest) >= threshold(c->traits, MIN_SHAPED_POINTS) &&
               (loops->tile_axis = transposed_axis(nest, axis)) != NO_AXIS) {
        loops->tile = tile_side(c);
        move_inside(&schedule->parallel, loops->tile_axis);
        move_inside(&schedule->parallel, axis);
    }
}

bool choose_loops(struct nest *nest, const struct device_traits *traits, bool may_split,
                  struct schedule *schedule) {
    nest_tidy(nest);
    bool is_shaped = point_count(nest) >= threshold(traits, MIN_SHAPED_POINTS);
    if (!is_shaped) traffic_widen_short_row(nest);
    traffic_order(nest, &schedule->parallel, &schedule->wide);
    if (is_shaped) unroll_thin_axis(nest, &schedule->parallel);
    struct chooser c = {
        .nest = nest,
        .traits = traits,
        .schedule = schedule,
        .work = MAX(nest_work(nest), 1),
        .passes = nest_pass_count(nest),
        .largest = traffic_largest(nest, schedule->wide.count ? nest->roles[AXIS_WIDE] : ~0U),
    };
    struct loops *loops = &schedule->loops;
    *loops = (struct loops){
        .is_used = true,
        .axis = innermost(schedule->wide.count ? &schedule->wide : &schedule->parallel),
        .width = 1,
        .tile_axis = NO_AXIS,
        .split_axis = NO_AXIS};
    schedule->has_long_index = true;
    schedule->parallel_threads = 1;
    if (nest_total_work(nest) >= (uint64_t)threshold(traits, MIN_SIMD_WORK)) choose_vectors(&c);
    loops->has_fixed_extent = is_shaped && loops->is_simd &&
                              loops->axis == innermost(&schedule->parallel) &&
                              nest->extents[loops->axis] <= MAX_FIXED_EXTENT;
    choose_spans(&c);
    if (nest_wide_scan(nest)) return nest_extent(nest, nest->roles[AXIS_WIDE]) <= MAX_KEPT_ROW;
    if (!schedule->wide.count) return true;
    if (c.passes == 1 && may_split) choose_splits(&c);
    loops->spreads_turns = gains_from_streams(&c);
    if (!may_split) return true;
    if (c.passes > 1 && moves_across_pages(&c)) return false;
    // Several passes over a few long rows would leave the other threads idle.
    return c.passes == 1 || loops_blocks(nest, schedule) >= WANTED_BLOCKS / 16 ||
           nest_extent(nest, nest->roles[AXIS_WIDE]) <= threshold(traits, MIN_SPLIT_WORK / 4);
}
