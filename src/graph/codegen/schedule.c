#include "graph/codegen/schedule.h"

#include "graph/codegen/pieces.h"
#include "graph/codegen/traffic.h"

#include <stdlib.h>

enum {
    DEFAULT_BLOCK = 256,
    SOFTWARE_BLOCK = 64,
    THREADS_PER_PROCESSOR = 1024, // enough to hide the latency of memory
    // Blocks of a split reduction: one full wave. Columns take more registers.
    ROW_BLOCKS_PER_PROCESSOR = 8,
    COLUMN_BLOCKS_PER_PROCESSOR = 4,
    MAX_LANE_WORK = 1024, // past these, unrolling costs compile time and gains nothing
    MAX_THREAD_WORK = 512,
    MAX_ELEMENTWISE_WORK = 256,
    MAX_REUSE_WORK = 1536,
    ROW_REGISTERS = 32,
    USUAL_ROW_REGISTERS = 12,
    REUSE_REGISTERS = 64,
    MIN_TILED_EXTENT = 16,
    MAX_TILE = 64,
    MIN_SHIFTED_EXTENT = 128, // shorter rows lose too much at their ends
    THREAD_BYTES = 32,        // of the largest stream, which an elementwise thread has in flight
    MAX_ELEMENTWISE_REPEATS = 8,
    MAX_REUSE_REPEATS = 8,
    TILE_BLOCK = 512,
    REUSE_ROW_THREADS = 4,
    MAX_VECTOR_TURNS = 4,
    MAX_SCALAR_TURNS = 8,
    COLUMN_THREADS = 32,
    // A block gets through this much of a row in less time than a second launch takes.
    MAX_LONE_BLOCK_ELEMENTS = 1 << 15,
    // Software drivers end a thread's loops after 65,535 rounds in all.
    MAX_ROUNDS = 1 << 14,
};

struct chooser {
    struct nest *nest;
    const struct device_traits *traits;
    struct schedule *schedule;
    int block, max_block;
    int max_repeats;
    int64_t fill; // threads that keep the device busy
    int64_t work;
    int passes;
    struct stream largest;
};

static int innermost(const struct axis_list *list) {
    return list->count ? list->axes[list->count - 1] : NO_AXIS;
}

static int clamp_power_of_two(int64_t value, int lowest, int highest) {
    return (int)MIN(MAX(next_power_of_two(value), lowest), highest);
}

int64_t schedule_axis_items(const struct nest *nest, const struct schedule *schedule, int axis) {
    if (axis != schedule->lane_axis) return nest->extents[axis];
    return ceil_div(nest->extents[axis] + (schedule->shifted_to ? LANES - 1 : 0), LANES);
}

int64_t schedule_items(const struct nest *nest, const struct schedule *schedule, int axis) {
    int64_t items = schedule_axis_items(nest, schedule, axis);
    if (schedule->tile && (axis == schedule->repeat_axis || axis == innermost(&schedule->parallel)))
        return ceil_div(items, schedule->tile);
    return axis == schedule->repeat_axis ? ceil_div(items, schedule->repeats) : items;
}

int64_t schedule_list_items(const struct nest *nest, const struct schedule *schedule,
                            const struct axis_list *list) {
    int64_t items = 1;
    for (int i = 0; i < list->count; i++) items *= schedule_items(nest, schedule, list->axes[i]);
    return schedule->is_flat ? ceil_div(items, LANES) : items;
}

int64_t schedule_blocks(const struct nest *nest, const struct schedule *schedule) {
    int64_t items = schedule_list_items(nest, schedule, &schedule->parallel);
    return schedule->tile ? items : ceil_div(items, schedule->parallel_threads) * schedule->splits;
}

static int64_t parallel_items(const struct chooser *c) {
    return schedule_list_items(c->nest, c->schedule, &c->schedule->parallel);
}

static int64_t wide_items(const struct chooser *c) {
    return schedule_list_items(c->nest, c->schedule, &c->schedule->wide);
}

static int lanes(const struct chooser *c) {
    return c->schedule->lane_axis == NO_AXIS ? 1 : LANES;
}

struct dense_run schedule_dense_run(const struct nest *nest, const struct schedule *schedule,
                                    const struct access *access, bool has_whole_lanes) {
    uint32_t lane = schedule->lane_axis == NO_AXIS ? 0 : 1U << schedule->lane_axis;
    struct dense_run run = {.length = 1};
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH_BIT (axis, (nest->roles[AXIS_SHORT] | lane) & ~run.axes) {
            bool is_lane = lane >> axis & 1;
            // Only a vector that holds the last element itself is known to be inside the buffer.
            if (access->strides[axis] != run.length || (run.axes & lane) ||
                (is_lane && schedule->is_ragged && !has_whole_lanes && run.length > 1))
                continue;
            run.axes |= 1U << axis;
            run.length *= is_lane ? LANES : nest->extents[axis];
            grew = true;
        }
    }
    run.is_vector = run.length % LANES == 0 && access->offset % LANES == 0;
    FOR_EACH_BIT (axis, access_axes(access) & ~run.axes) {
        run.is_vector &= access->strides[axis] % LANES == 0;
    }
    return run;
}

bool schedule_shift_aligns(const struct schedule *schedule, const struct access *access) {
    const struct access *guide = schedule->shifted_to;
    if (!guide || access->strides[schedule->lane_axis] != 1) return false;
    bool aligns =
        access->slides_with == guide->slides_with && (access->offset - guide->offset) % LANES == 0;
    FOR_EACH_BIT (axis, access_axes(access) | access_axes(guide)) {
        aligns &= (access->strides[axis] - guide->strides[axis]) % LANES == 0;
    }
    return aligns;
}

int64_t schedule_dense_elements(const struct nest *nest, const struct schedule *schedule,
                                const struct access *access) {
    int64_t elements = nest_copies(nest, access_axes(access)), stride = elements;
    for (int i = schedule->parallel.count - 1; i >= 0; i--) {
        int axis = schedule->parallel.axes[i];
        if (access->strides[axis] != stride) return 0;
        stride *= nest->extents[axis];
    }
    return access_is_permutation(nest, access, stride) ? elements : 0;
}

static bool moves_in_vectors(const struct chooser *c, const struct access *access) {
    // A loop over a stream that all rows share peels its tail.
    bool will_peel = c->schedule->wide.count == 1 && c->nest->roles[AXIS_PARALLEL] &&
                     !(access_axes(access) & c->nest->roles[AXIS_PARALLEL]);
    return schedule_dense_run(c->nest, c->schedule, access, will_peel).is_vector;
}

// Lanes pay when they turn the largest stream into vectors, and must not scatter a store.
static void choose_lanes(struct chooser *c, int axis) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    if (axis == NO_AXIS || !c->largest.access || c->largest.is_foreign ||
        c->work * LANES > MAX_LANE_WORK || moves_in_vectors(c, c->largest.access))
        return;
    schedule->lane_axis = axis;
    // A lone row is cheap to mask, and one kernel then serves every length.
    bool is_lone_row =
        schedule->wide.count == 1 && nest_extent(nest, c->largest.axes) == nest->extents[axis];
    schedule->is_ragged = is_lone_row || nest->extents[axis] % LANES != 0;
    bool pays = moves_in_vectors(c, c->largest.access);
    for (int i = 0; i < nest->store_count; i++) {
        const struct access *access = &nest->accesses[nest->stores[i].access];
        if (!access->strides[axis]) continue;
        if (!moves_in_vectors(c, access))
            pays &= schedule->wide.count > 0 && !(access_axes(access) & nest->roles[AXIS_WIDE]);
        else if (schedule->is_ragged)
            pays &= nest->stores[i].is_padded && access_axes(access) == 1U << axis;
    }
    if (pays) return;
    schedule->lane_axis = NO_AXIS;
    schedule->is_ragged = false;
}

// Long rows that start between vectors can still move in them, with masks at both ends. Loads of
// another alignment then cost more than before, unless `allows_others`.
static bool choose_shifted_lanes(struct chooser *c, int axis, const struct access *guide,
                                 bool allows_others) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    if (lanes(c) > 1 || axis == NO_AXIS || !guide || guide->strides[axis] != 1 ||
        nest->extents[axis] < MIN_SHIFTED_EXTENT || nest->roles[AXIS_SHORT] ||
        (nest->roles[AXIS_PARALLEL] & ~access_axes(guide)) || c->work * LANES > MAX_LANE_WORK ||
        c->traits->is_software || nest_can_fault(nest))
        return false;
    schedule->lane_axis = axis;
    schedule->shifted_to = guide;
    bool pays = true;
    for (int i = 0; i < nest->store_count; i++) {
        const struct access *access = &nest->accesses[nest->stores[i].access];
        pays &= !access->strides[axis] || schedule_shift_aligns(schedule, access);
    }
    for (int i = 0; i < nest->value_count && !allows_others; i++) {
        const struct value *value = &nest->values[i];
        if (value->kind == VALUE_LOAD && value->axes == access_axes(guide))
            pays &= !value->is_foreign &&
                    schedule_shift_aligns(schedule, &nest->accesses[value->access]);
    }
    schedule->is_ragged = pays;
    if (!pays) schedule->lane_axis = NO_AXIS, schedule->shifted_to = NULL;
    return pays;
}

// ---- Kernels with no wide reduction ----

// The axis that a load runs along in memory, where the output runs along another.
static int crossing_axis(const struct nest *nest, const struct schedule *schedule,
                         const struct value *value) {
    int inner = innermost(&schedule->parallel);
    if (value->kind != VALUE_LOAD || inner == NO_AXIS || !(value->axes >> inner & 1))
        return NO_AXIS;
    const struct access *access = &nest->accesses[value->access];
    int axis = traffic_inner_axis(access, nest->roles[AXIS_PARALLEL]);
    return llabs(access->strides[axis]) < llabs(access->strides[inner]) ? axis : NO_AXIS;
}

bool schedule_tiles_load(const struct nest *nest, const struct schedule *schedule,
                         const struct value *value) {
    return schedule->tile && !schedule->tiles_stores && !(value->axes & nest->roles[AXIS_SHORT]) &&
           crossing_axis(nest, schedule, value) == schedule->repeat_axis;
}

static bool choose_tile(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int64_t extent =
        MIN(nest->extents[schedule->repeat_axis], nest->extents[innermost(&schedule->parallel)]);
    // Odd rows touch more cache lines, and so need more threads to wait for them.
    bool is_odd = nest->extents[innermost(&schedule->parallel)] % LANES != 0 && !schedule->tiles_stores;
    int block = MIN(TILE_BLOCK << is_odd, c->max_block);
    for (int tile = MAX_TILE; tile >= MIN_TILED_EXTENT; tile /= 2) {
        int threads = tile == MAX_TILE ? block : c->block, repeats = tile * tile / threads;
        if (tile > threads || tile > extent || repeats < 1 || repeats > MAX(c->max_repeats, 4) ||
            (repeats > 4 && repeats * c->work > MAX_THREAD_WORK))
            continue;
        schedule->tile = tile;
        size_t shared_bytes = 0;
        for (int i = 0; i < nest->value_count; i++)
            if (schedule_tiles_load(nest, schedule, &nest->values[i]))
                shared_bytes +=
                    (size_t)tile * (tile + 1) * dtype_size(dtype_widened(nest->values[i].dtype));
        for (int i = 0; i < nest->store_count && schedule->tiles_stores; i++)
            shared_bytes +=
                (size_t)tile * (tile + 1) * dtype_size(dtype_widened(nest->stores[i].dtype));
        if (shared_bytes > 0 && shared_bytes <= c->traits->max_shared_bytes) {
            schedule->repeats = repeats;
            schedule->parallel_threads = threads;
            return true;
        }
    }
    schedule->tile = 0;
    return false;
}

// Where every large load crosses the output, one tile for each result serves them all.
static bool choose_tiled_stores(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int along = innermost(&schedule->parallel), across = schedule->repeat_axis;
    bool fits = !nest->roles[AXIS_SHORT];
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        fits &= value->kind != VALUE_GATHER;
        if (value->kind == VALUE_LOAD && (value->axes >> along & 1) && (value->axes >> across & 1))
            fits &= crossing_axis(nest, schedule, value) == across;
    }
    for (int i = 0; i < nest->store_count; i++) {
        const struct access *access = &nest->accesses[nest->stores[i].access];
        fits &= access->strides[along] == 1 && access->strides[across];
    }
    if (!fits) return false;
    struct schedule before = *schedule;
    for (int i = 0; i < schedule->parallel.count; i++)
        if (schedule->parallel.axes[i] == across) schedule->parallel.axes[i] = along;
    schedule->parallel.axes[schedule->parallel.count - 1] = across;
    schedule->repeat_axis = along;
    schedule->tiles_stores = true;
    if (!choose_tile(c)) *schedule = before;
    return schedule->tiles_stores;
}

// Takes up to `wanted` items of the repeat axis, while that leaves the device enough threads.
static void choose_repeats(struct chooser *c, int64_t wanted, int64_t threads_per_item) {
    struct schedule *schedule = c->schedule;
    int repeats = 1;
    while (2L * repeats <= MIN(wanted, c->max_repeats)) repeats *= 2;
    if (schedule->repeat_axis != NO_AXIS) {
        int64_t items = schedule_items(c->nest, schedule, schedule->repeat_axis);
        repeats = (int)MIN(repeats, items);
        while (repeats > 1 && ceil_div(items, repeats) * repeats > items + items / 4) repeats--;
    }
    if (schedule->repeat_axis == NO_AXIS ||
        parallel_items(c) / repeats < c->fill / threads_per_item)
        repeats = 1;
    schedule->repeats = repeats;
}

static int64_t largest_element_bytes(const struct chooser *c) {
    if (!c->largest.access) return 4;
    return c->largest.bytes / nest_extent(c->nest, c->largest.axes & ~c->nest->roles[AXIS_SHORT]);
}

static bool stores_narrow(const struct nest *nest) {
    for (int i = 0; i < nest->store_count; i++)
        if (dtype_size(nest->stores[i].dtype) < 4) return true;
    return false;
}

// Rows of odd length spoil vectors along them, but not those of the array as a whole.
static bool choose_flat(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    if (schedule->parallel.count < 2 || nest->roles[AXIS_SHORT] || c->work * LANES > MAX_LANE_WORK)
        return false;
    for (int i = 0; i < nest->store_count; i++)
        if (!nest->stores[i].is_padded ||
            !schedule_dense_elements(nest, schedule, &nest->accesses[nest->stores[i].access]))
            return false;
    bool pays = stores_narrow(nest);
    for (int i = 0; i < nest->value_count; i++)
        pays |=
            nest->values[i].kind == VALUE_LOAD && nest->values[i].access == nest->stores[0].access;
    if (!pays) return false;
    schedule->is_flat = true;
    schedule->repeat_axis = NO_AXIS;
    schedule->repeats = LANES;
    return true;
}

// Threads that each store a run of their own write parts of many memory sectors at once.
static bool choose_staging(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int64_t bytes = 0;
    bool pays = false;
    for (int i = 0; i < nest->store_count; i++) {
        const struct store *store = &nest->stores[i];
        int64_t run = schedule_dense_elements(nest, schedule, &nest->accesses[store->access]);
        if (!store->is_padded || run == 0) return false;
        pays |= run > 1 && run * lanes(c) != LANES;
        bytes += run * lanes(c) * c->block * (int64_t)dtype_size(dtype_widened(store->dtype));
    }
    schedule->stages_stores = pays && !schedule->is_ragged && c->block % LANES == 0 &&
                              !c->traits->is_software && bytes <= c->traits->max_shared_bytes;
    return schedule->stages_stores;
}

static void choose_elementwise(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    const struct axis_list *parallel = &schedule->parallel;
    schedule->parallel_threads = c->block;
    for (int i = 0; i < nest->value_count && schedule->repeat_axis == NO_AXIS; i++)
        schedule->repeat_axis = crossing_axis(nest, schedule, &nest->values[i]);
    // A narrow element that is stored alone takes atomics on WebGPU.
    bool is_webgpu = c->traits->dialect == LANG_WGSL;
    bool must_pack = is_webgpu && stores_narrow(nest);
    bool crosses = schedule->repeat_axis != NO_AXIS;
    if (crosses && (must_pack ? choose_tiled_stores(c) : choose_tile(c))) return;
    // Neighbouring rows share their broadcast operands, and a stencil's cache lines.
    if (schedule->repeat_axis == NO_AXIS && parallel->count > 0)
        schedule->repeat_axis = parallel->axes[MAX(parallel->count - 2, 0)];

    int64_t points = nest_extent(nest, nest->roles[AXIS_PARALLEL] | nest->roles[AXIS_SHORT]);
    bool has_reuse = c->largest.access && nest->roles[AXIS_SHORT] &&
                     nest_extent(nest, c->largest.axes) * 2 < points;
    // In a table of all pairs, every row reads the same loads again.
    bool is_table = has_reuse && schedule->repeat_axis != NO_AXIS &&
                    nest->extents[schedule->repeat_axis] > SHORT_EXTENT;
    if (has_reuse) // a small matrix product: lanes should follow its output
        c->largest.access = &nest->accesses[nest->stores[0].access];
    const struct access *output = &nest->accesses[nest->stores[0].access];
    // There, four 8-byte elements are also two accesses that each use half of what they touch.
    bool is_wide = is_webgpu && largest_element_bytes(c) == 8 && !must_pack;
    if (!is_wide) choose_lanes(c, innermost(parallel));
    if (!is_wide && !crosses &&
        choose_shifted_lanes(c, innermost(parallel), output, stores_narrow(nest)))
        schedule->repeat_axis = schedule->lane_axis;
    else if ((lanes(c) == 1 && !is_wide && choose_flat(c)) || choose_staging(c))
        return;
    int64_t wanted = is_table    ? MAX_REUSE_REPEATS
                     : has_reuse ? MAX(nest_copies(nest, ~0U) / 8, LANES / lanes(c))
                                 : THREAD_BYTES / (largest_element_bytes(c) * lanes(c));
    int64_t budget = (has_reuse ? MAX_REUSE_WORK : MAX_ELEMENTWISE_WORK * (is_webgpu ? 4 : 1)) /
                     (c->work * lanes(c));
    choose_repeats(c,
                   MIN(MIN(wanted, budget), is_webgpu && lanes(c) == 1 ? MAX_ELEMENTWISE_REPEATS / 2
                                                                       : MAX_ELEMENTWISE_REPEATS),
                   1);
}

// ---- Kernels with wide reductions ----

// Registers that one item of the row takes: its loads that differ from row to row.
static int64_t item_registers(const struct chooser *c) {
    const struct nest *nest = c->nest;
    int64_t registers = 0;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (value_reads_array(value) && (value->axes & c->largest.axes) == c->largest.axes)
            registers += nest_copies(nest, value->axes) * (dtype_size(value->dtype) > 4 ? 2 : 1);
    }
    return MAX(registers, 1) * lanes(c);
}

// Several outputs to a thread, where they can share the loads of the largest stream.
static void choose_reuse(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    for (int i = 0; i < schedule->parallel.count; i++)
        if (!(c->largest.axes >> schedule->parallel.axes[i] & 1))
            schedule->repeat_axis = schedule->parallel.axes[i];
    int64_t registers = 1;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        // CUDA's division and math functions branch, so only other threads can fill their waits.
        if (value->kind == VALUE_OP && (value->axes & nest->roles[AXIS_WIDE]) &&
            operation_cost(value->op, value->function) >= 8 && c->traits->dialect == LANG_CUDA)
            return;
        int64_t copies = nest_copies(nest, value->axes) * (value_is_wide(nest, value) ? 2 : 1);
        if (schedule->lane_axis != NO_AXIS && (value->axes >> schedule->lane_axis & 1))
            copies *= LANES;
        if (!(value->axes & nest->roles[AXIS_WIDE])) registers = MAX(registers, copies);
    }
    int64_t wanted = MIN(REUSE_REGISTERS / registers, MAX_REUSE_WORK / (2 * c->work * lanes(c)));
    choose_repeats(c, MIN(wanted, MAX_REUSE_REPEATS), MAX(wide_items(c) / 8, 1));
}

// Rounds up to one of four steps in each octave, so that a few kernels serve all lengths.
static int size_class(int64_t repeats) {
    int64_t step = MAX(next_power_of_two(repeats) / 8, 1);
    return (int)(ceil_div(repeats, step) * step);
}

// Drops the warps that a row would leave idle, and the masks of the turns that lie inside it.
static void trim_resident_row(struct chooser *c) {
    struct schedule *schedule = c->schedule;
    int warp = 32, last_turn = schedule->wide_repeats - 1;
    if (schedule->wide_threads == DEFAULT_BLOCK && (int)c->traits->subgroup_size == warp &&
        !c->traits->workgroup_size[FAMILY_REDUCTION])
        schedule->wide_threads =
            (int)ceil_div(wide_items(c), (int64_t)schedule->wide_repeats * warp) * warp;
    if (c->nest->extents[schedule->lane_axis] >=
        (int64_t)last_turn * schedule->wide_threads * LANES)
        schedule->whole_turns = last_turn;
}

static bool choose_resident(struct chooser *c, int min_parallel_threads) {
    struct schedule *schedule = c->schedule;
    int64_t items = wide_items(c), registers = item_registers(c);
    int most = c->max_block / min_parallel_threads;
    int usual = MAX(c->block / min_parallel_threads, 1);
    int threads = clamp_power_of_two(items * registers / USUAL_ROW_REGISTERS, 1, usual);
    if (schedule->wide_is_fastest)
        threads = MAX(threads, clamp_power_of_two(items / 2, 1, MIN(8, most)));
    // With few rows latency is all that counts.
    bool has_few_rows = parallel_items(c) * usual <= c->fill;
    if (has_few_rows) threads = items > 4L * usual ? most : usual;
    while (threads < most && ceil_div(items, threads) * registers > ROW_REGISTERS) threads *= 2;
    int64_t repeats = ceil_div(items, threads);
    if (repeats > c->max_repeats || (repeats > 1 && repeats * registers > ROW_REGISTERS) ||
        repeats * lanes(c) * c->work > 8L * MAX_THREAD_WORK)
        return false;
    schedule->is_resident = true;
    schedule->wide_repeats = has_few_rows ? (int)next_power_of_two(repeats) : size_class(repeats);
    schedule->wide_threads = threads;
    schedule->parallel_threads = MAX(c->block / threads, min_parallel_threads);
    if (schedule->shifted_to && !has_few_rows) trim_resident_row(c);
    return true;
}

static int row_threads(const struct chooser *c) {
    int64_t items = wide_items(c), rows = parallel_items(c);

    if (c->passes > 1) return c->max_block;
    if (rows * c->block <= c->fill) return c->block;
    // Where loads come from cache, joining across threads is the cost to keep down.
    if (c->schedule->repeats > 1 && rows * REUSE_ROW_THREADS >= c->fill)
        return MIN(REUSE_ROW_THREADS, c->block);
    int64_t rounds = items / c->schedule->wide_repeats;
    if (rounds >= c->block) return c->block;
    int usual = MIN(rounds >= 24 ? 32 : clamp_power_of_two(items, 1, 8), c->block);
    // Rows too few to fill the device take more threads, and so fewer trips to memory in turn.
    return clamp_power_of_two(MIN(c->fill / rows, rounds), usual, c->block);
}

static void choose_looping(struct chooser *c, bool may_split) {
    struct schedule *schedule = c->schedule;
    int64_t work = c->work * lanes(c) * schedule->repeats;
    int64_t budget = schedule->repeats > 1 ? MAX_REUSE_WORK : MAX_THREAD_WORK;
    int64_t wanted = MIN(ROW_REGISTERS / item_registers(c), budget / work);
    schedule->wide_repeats = clamp_power_of_two(
        wanted / 2 + 1, 1, MIN(lanes(c) > 1 ? MAX_VECTOR_TURNS : MAX_SCALAR_TURNS, c->max_repeats));
    int block = c->passes > 1 ? c->max_block : c->block;
    // A stream that is the same for all rows is read best by a warp that spans many rows.
    if (!(c->largest.axes & c->nest->roles[AXIS_PARALLEL]) && parallel_items(c) > 1) {
        int64_t threads = MIN(2 * c->fill / parallel_items(c), wide_items(c) / 64);
        if (parallel_items(c) < c->fill / 8)
            threads = MAX(threads, MIN(c->fill / parallel_items(c), wide_items(c) / 2));
        schedule->wide_is_fastest = false;
        schedule->wide_threads = clamp_power_of_two(threads, 1, c->block);
        schedule->parallel_threads = c->block / schedule->wide_threads;
        return;
    }
    if (schedule->wide_is_fastest) {
        schedule->wide_threads = row_threads(c);
        schedule->parallel_threads = MAX(c->block / schedule->wide_threads, 1);
        return;
    }
    int64_t columns = parallel_items(c);
    if (columns >= c->fill || (wide_items(c) <= 64 && columns >= c->block)) {
        schedule->parallel_threads = c->block;
        return;
    }
    // Rows that cannot be split need narrow blocks, to make many.
    int widest = c->passes > 1 ? 32 / lanes(c) : may_split ? COLUMN_THREADS : 8 / lanes(c);
    schedule->parallel_threads = clamp_power_of_two(columns, 1, MIN(widest, block));
    schedule->wide_threads = block / schedule->parallel_threads;
}

static int64_t useful_splits(const struct chooser *c) {
    const struct schedule *schedule = c->schedule;
    int64_t rounds =
        ceil_div(wide_items(c), (int64_t)schedule->wide_threads * schedule->wide_repeats);
    int64_t needed = ceil_div(rounds, MAX_ROUNDS / c->passes);
    int64_t blocks = schedule_blocks(c->nest, schedule), processors = c->traits->processors;
    int64_t block_elements = wide_items(c) * lanes(c) * nest_copies(c->nest, c->largest.axes) *
                             MIN(schedule->parallel_threads, parallel_items(c));
    // Several passes in one kernel beat several kernels unless most of the device would idle.
    int64_t enough = c->passes > 1 ? ceil_div(processors, 2) : processors * 3;
    if (blocks >= enough || block_elements <= MAX_LONE_BLOCK_ELEMENTS) return needed;
    int64_t wave = processors *
                   (schedule->wide_is_fastest || (lanes(c) == 1 && c->traits->dialect == LANG_WGSL)
                        ? ROW_BLOCKS_PER_PROCESSOR
                        : COLUMN_BLOCKS_PER_PROCESSOR);
    return MAX(needed, MIN(wave / blocks, ceil_div(rounds, 2)));
}

static bool choose_reduction(struct chooser *c, bool may_split) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int inner = traffic_inner_axis(c->largest.access, ~nest->roles[AXIS_SHORT]);
    schedule->wide_is_fastest = inner == NO_AXIS || (nest->roles[AXIS_WIDE] >> inner & 1);
    choose_lanes(c, innermost(schedule->wide_is_fastest ? &schedule->wide : &schedule->parallel));
    if (schedule->wide_is_fastest && schedule->wide.count == 1 && c->largest.access &&
        (c->passes > 1 || largest_element_bytes(c) < 4))
        choose_shifted_lanes(c, schedule->wide.axes[0], c->largest.access, false);
    if (c->passes > 1) {
        int columns = clamp_power_of_two(parallel_items(c), 1, MIN(16 / lanes(c), c->block));
        if (choose_resident(c, schedule->wide_is_fastest ? 1 : columns)) return true;
    }
    choose_reuse(c);
    choose_looping(c, may_split);
    if (may_split) schedule->splits = useful_splits(c);
    int64_t turns = ceil_div(wide_items(c), schedule->wide_threads);
    if (turns <= schedule->wide_repeats && schedule->splits == 1 && parallel_items(c) > 1) {
        schedule->is_resident = true;
        schedule->wide_repeats = size_class(turns);
    }
    // Masks are a real cost only where arithmetic, not memory, sets the pace.
    bool is_streamed = !(nest->roles[AXIS_PARALLEL] & ~c->largest.axes);
    schedule->peels_tail = !is_streamed && !schedule->is_resident &&
                           (schedule->wide_repeats > 1 || schedule->is_ragged);
    return c->passes == 1 || schedule->splits == 1;
}

static bool needs_long_index(const struct nest *nest, const struct device_traits *traits,
                             const struct schedule *schedule) {
    int64_t reach = MAX(nest_extent(nest, nest->roles[AXIS_PARALLEL]) * schedule->splits,
                        nest_extent(nest, nest->roles[AXIS_WIDE]));
    for (int i = 0; i < nest->store_count + nest->value_count; i++) {
        const struct value *value = i < nest->value_count ? &nest->values[i] : NULL;
        if (value && !value_has_address(value)) continue;
        const struct store *store = value ? NULL : &nest->stores[i - nest->value_count];
        int64_t lowest, highest;
        access_range(nest, &nest->accesses[value ? value->access : store->access], &lowest,
                     &highest);
        bool may_wrap = highest > INT32_MAX && (store || value->kind == VALUE_LOAD) &&
                        pieces_allow_wrapping(nest, traits, value ? value->slot : store->slot);
        if (!may_wrap) reach = MAX(reach, highest);
    }
    return reach > INT32_MAX;
}

bool schedule_nest(struct nest *nest, const struct device_traits *traits, bool may_split,
                   struct schedule *schedule) {
    *schedule = (struct schedule){.lane_axis = NO_AXIS,
                                  .repeat_axis = NO_AXIS,
                                  .repeats = 1,
                                  .wide_repeats = 1,
                                  .wide_threads = 1,
                                  .splits = 1};
    // Only a nest that was wide from the start has had bindings set aside for partial results.
    may_split &= nest->roles[AXIS_WIDE] != 0;
    traffic_arrange(nest, &schedule->parallel, &schedule->wide);
    bool reduces = nest->roles[AXIS_WIDE] | nest->roles[AXIS_SHORT];
    int chosen = (int)traits->workgroup_size[reduces ? FAMILY_REDUCTION : FAMILY_ELEMENTWISE];
    int most = clamp_power_of_two(traits->max_block_threads / 2 + 1, 1, 1024);
    // A processor gains little from unrolling or large blocks, and its driver compiles slowly.
    if (traits->is_software) most = MIN(most, SOFTWARE_BLOCK);
    struct chooser c = {
        .nest = nest,
        .traits = traits,
        .schedule = schedule,
        .block = chosen ? chosen : MIN(DEFAULT_BLOCK, most),
        .max_block = chosen ? chosen : most,
        .max_repeats = traits->is_software ? 1 : MAX_REPEATS,
        .fill = (int64_t)traits->processors * THREADS_PER_PROCESSOR,
        .work = MAX(nest_work(nest), 1),
        .passes = nest_pass_count(nest),
        .largest = traffic_largest(nest, schedule->wide.count ? nest->roles[AXIS_WIDE] : ~0U),
    };
    if (schedule->wide.count == 0)
        choose_elementwise(&c);
    else if (!choose_reduction(&c, may_split))
        return false;
    if (schedule->repeats == 1 && !schedule->tile) schedule->repeat_axis = NO_AXIS;
    schedule->has_long_index = needs_long_index(nest, traits, schedule);
    return true;
}
