// Schedules nests with wide reductions.
#include "graph/codegen/chooser.h"

enum {
    // Blocks of a split reduction: one full wave. Columns take more registers.
    ROW_BLOCKS_PER_PROCESSOR = 8,
    COLUMN_BLOCKS_PER_PROCESSOR = 6,
    ROW_REGISTERS = 32,
    USUAL_ROW_REGISTERS = 12,
    REUSE_REGISTERS = 64,
    REUSE_ROW_THREADS = 4,
    MAX_VECTOR_TURNS = 4,
    MAX_SCALAR_TURNS = 8,
    WARP = 32,
    COLUMN_THREADS = 32,
    // A block gets through this much of a row in less time than a second launch takes.
    MAX_LONE_BLOCK_ELEMENTS = 1 << 15,
    // Software drivers end a thread's loops after 65,535 rounds in all.
    MAX_ROUNDS = 1 << 14,
};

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
    // Only other threads can fill the waits at a branch.
    if (c->traits->math_branches && nest_branches(nest, nest->roles[AXIS_WIDE])) return;
    int64_t registers = 1;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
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
    int last_turn = schedule->wide_repeats - 1;
    if (schedule->wide_threads == DEFAULT_BLOCK && (int)c->traits->subgroup_size == WARP &&
        !c->traits->workgroup_size[FAMILY_REDUCTION])
        schedule->wide_threads =
            (int)ceil_div(wide_items(c), (int64_t)schedule->wide_repeats * WARP) * WARP;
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
    // A scan joins each turn across the threads, so it wants few of them, and no barrier.
    if (nest_wide_scan(c->nest) && items <= (int64_t)WARP * MAX_VECTOR_TURNS)
        threads = clamp_power_of_two(ceil_div(items, MAX_VECTOR_TURNS), MIN(8, threads), usual);
    // With few rows latency is all that counts.
    bool has_few_rows = parallel_items(c) * usual <= c->fill;
    if (has_few_rows) threads = items > 4L * usual ? most : usual;
    while (threads < most &&
           (ceil_div(items, threads) * registers > ROW_REGISTERS ||
            (nest_wide_scan(c->nest) && ceil_div(items, threads) > c->max_repeats)))
        threads *= 2;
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
    if (blocks >= enough || block_elements <= threshold(c->traits, MAX_LONE_BLOCK_ELEMENTS))
        return needed;
    int64_t wave = processors * (schedule->wide_is_fastest ? ROW_BLOCKS_PER_PROCESSOR
                                                           : COLUMN_BLOCKS_PER_PROCESSOR);
    return MAX(needed, MIN(wave / blocks, ceil_div(rounds, 2)));
}

bool choose_reduction(struct chooser *c, bool may_split) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int inner = traffic_inner_axis(c->largest.access, ~nest->roles[AXIS_SHORT]);
    bool scans = nest_wide_scan(nest);
    schedule->wide_is_fastest = scans || inner == NO_AXIS || (nest->roles[AXIS_WIDE] >> inner & 1);
    choose_lanes(c, innermost(schedule->wide_is_fastest ? &schedule->wide : &schedule->parallel));
    if (schedule->wide_is_fastest && schedule->wide.count == 1 && c->largest.access &&
        (c->passes > 1 || largest_element_bytes(c) < 4))
        choose_shifted_lanes(c, schedule->wide.axes[0], c->largest.access, false);
    if (c->passes > 1) {
        int columns = clamp_power_of_two(parallel_items(c), 1, MIN(16 / lanes(c), c->block));
        if (choose_resident(c, schedule->wide_is_fastest ? 1 : columns)) return true;
    }
    if (scans) return false;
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
