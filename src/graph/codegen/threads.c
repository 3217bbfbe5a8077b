// Gives each thread its loop indices. Past an end they are clamped, so that every load is in range
// and needs no branch; only stores and reductions look at whether an index was real.
#include "graph/codegen/stencil.h"
#include "graph/codegen/writer.h"

#include <string.h>

enum {
    GROUP_ITEMS = GROUP_EXTENT + NEST_MAX_AXES, // these three have one for each axis
    GROUP_RECIPROCAL = GROUP_ITEMS + NEST_MAX_AXES,
    GROUP_SHIFT = GROUP_RECIPROCAL + NEST_MAX_AXES,
    GROUP_BLOCKS = GROUP_SHIFT + NEST_MAX_AXES,
    GROUP_ROW_BLOCKS,
    GROUP_PARALLEL_ITEMS,
    GROUP_WIDE_ITEMS,
    GROUP_ROUND,
    GROUP_REPEAT_ITEMS,
    GROUP_WHOLE_ITEMS,
    GROUP_ELEMENTS,
};

enum {
    SECTOR_WORDS = 8
};

static const char *items_parameter(struct writer *w, int axis) {
    return number_parameter(w, GROUP_ITEMS + axis, schedule_items(w->nest, w->schedule, axis));
}

const char *element_count_parameter(struct writer *w, int64_t per_point) {
    return number_parameter(w, GROUP_ELEMENTS,
                            nest_extent(w->nest, w->nest->roles[AXIS_PARALLEL]) * per_point);
}

static const char *total_items(struct writer *w, const struct axis_list *list, int group) {
    if (list->count == 1) return items_parameter(w, list->axes[0]);
    return number_parameter(w, group, schedule_list_items(w->nest, w->schedule, list));
}

// An index lacks its top bit, so a product with a rounded-up reciprocal divides it exactly.
static const char *write_quotient(struct writer *w, uint32_t axes, const char *item, int axis) {
    bool is_long = w->schedule->has_long_index;
    // On some devices that gains only where a loop divides in each round.
    if ((is_long && !w->traits->vector_bytes) || (!w->traits->divides_slowly && !axes))
        return define(w, axes, w->index_type, "%s / %s", item, items_parameter(w, axis));
    int64_t divisor = schedule_items(w->nest, w->schedule, axis);
    int shift = __builtin_ctzll((uint64_t)next_power_of_two(divisor));
    __uint128_t power = (__uint128_t)1 << ((is_long ? 63 : 31) + shift);
    const char *reciprocal =
        number_parameter(w, GROUP_RECIPROCAL + axis, (int64_t)((power - 1) / divisor + 1));
    return define(w, axes, w->index_type, "mul_hi(%s * 2u, %s) >> %s", item, reciprocal,
                  number_parameter(w, GROUP_SHIFT + axis, shift));
}

// Splits a flat item number into one digit for each axis of the list.
static void write_digits(struct writer *w, uint32_t axes, const struct axis_list *list,
                         const char *item, const char **digits) {
    for (int i = list->count - 1; i > 0; i--) {
        const char *items = items_parameter(w, list->axes[i]);
        const char *rest = write_quotient(w, axes, item, list->axes[i]);
        digits[list->axes[i]] = define(w, axes, w->index_type, "%s - %s * %s", item, rest, items);
        item = rest;
    }
    if (list->count) digits[list->axes[0]] = item;
}

static const char *item_to_index(struct writer *w, int axis, const char *item) {
    if (axis != w->schedule->lane_axis) return item;
    const struct access *guide = w->schedule->shifted_to;
    if (!guide) return define(w, 1U << axis, w->index_type, "%s * %du", item, LANES);
    const char *shift =
        define(w, 0, w->index_type, "%s %% %du", write_start(w, guide, 1U << axis), LANES);
    return define(w, 1U << axis, w->index_type, "%s * %du - %s", item, LANES, shift);
}

void write_coordinate(struct writer *w, const struct axis_list *axes, const char *coordinate) {
    const char *digits[NEST_MAX_AXES] = {0};
    bool has_items = axes->count > 1 && innermost(axes) == w->schedule->lane_axis;
    if (has_items) coordinate = define(w, 0, w->index_type, "%s / %du", coordinate, LANES);
    write_digits(w, ~0U, axes, coordinate, digits); // as in a loop, since the caller has one
    for (int i = 0; i < axes->count; i++) {
        int axis = axes->axes[i];
        w->index[axis][0] = has_items ? item_to_index(w, axis, digits[axis]) : digits[axis];
    }
}

static const char *clamp(struct writer *w, uint32_t axes, const char *item, const char *count,
                         const char **is_real) {
    if (is_real) *is_real = define(w, axes, "bool", "%s < %s", item, count);
    return define(w, axes, w->index_type, "min(%s, %s - 1u)", item, count);
}

static void set_index(struct writer *w, int axis, const char *index) {
    for (int repeat = 0; repeat < MAX_REPEATS; repeat++) w->index[axis][repeat] = index;
}

// Repeats are neighbours unless that would break up the memory that a warp touches at once.
static void write_repeats(struct writer *w, const char *digit, const char *is_live) {
    const struct schedule *schedule = w->schedule;
    int axis = schedule->repeat_axis;
    int inner = innermost(&schedule->parallel);
    bool lie_apart = axis == inner || (w->nest->extents[inner] < 32 && !w->nest->roles[AXIS_SHORT]);
    const char *count =
        number_parameter(w, GROUP_REPEAT_ITEMS, schedule_axis_items(w->nest, schedule, axis));
    for (int repeat = 0; repeat < schedule->repeats; repeat++) {
        const char *item = lie_apart ? define(w, 0, w->index_type, "%s + %du * %s", digit, repeat,
                                              items_parameter(w, axis))
                                     : define(w, 0, w->index_type, "%s * %du + %du", digit,
                                              schedule->repeats, repeat);
        const char *is_real = NULL;
        if (repeat > 0) item = clamp(w, 0, item, count, &is_real);
        w->index[axis][repeat] = item_to_index(w, axis, item);
        w->repeat_is_real[repeat] = define_both(w, 0, is_live, is_real);
    }
}

// The last thread moves back, and skips the stores of the rows that it shares with the one before.
static void write_stencil_rows(struct writer *w, const char *digit) {
    int axis = w->schedule->repeat_axis, repeats = w->schedule->repeats;
    const char *first = define(w, 0, w->index_type, "%s * %du", digit, repeats);
    const char *moved =
        define(w, 0, w->index_type, "min(%s, %s - %du)", first, extent_parameter(w, axis), repeats);
    for (int repeat = 0; repeat < repeats; repeat++) {
        const char *row = w->index[axis][repeat] =
            define(w, 0, w->index_type, "%s + %du", moved, repeat);
        if (repeat < repeats - 1)
            w->repeat_is_real[repeat] = define(w, 0, "bool", "%s >= %s", row, first);
    }
}

// Elements past the end repeat the vector's first.
static void write_flat_indices(struct writer *w, const char *item) {
    const struct axis_list *parallel = &w->schedule->parallel;
    const char *count = element_count_parameter(w, 1);
    const char *position = w->flat_start = define(w, 0, w->index_type, "%s * %du", item, LANES);
    for (int lane = 0; lane < LANES; lane++) {
        const char *digits[NEST_MAX_AXES] = {0};
        if (lane > 0) {
            w->repeat_is_real[lane] =
                define(w, 0, "bool", "%s + %du < %s", w->flat_start, lane, count);
            position = define(w, 0, w->index_type, "%s + (%s ? %du : 0u)", w->flat_start,
                              w->repeat_is_real[lane], lane);
        }
        write_digits(w, 0, parallel, position, digits);
        for (int i = 0; i < parallel->count; i++)
            w->index[parallel->axes[i]][lane] = digits[parallel->axes[i]];
    }
}

const char *declare_tile(struct writer *w, const char *type) {
    const char *tile = writer_new_name(w);
    int size = w->schedule->tile;
    // The spare column puts a column's elements in different banks.
    text_format(&w->declarations, "    shared %s %s[%d][%d];\n", type, tile, size, size + 1);
    return tile;
}

static const char *tile_index(struct writer *w, int axis, const char *within,
                              const char **is_real) {
    const char *index = define(w, 0, w->index_type, "%s + %s", w->tile_origins[axis], within);
    return clamp(w, 0, index, extent_parameter(w, axis), is_real);
}

// Threads run along one axis of the tile, and their repeats along the other.
static void write_tile_indices(struct writer *w, int along, int across) {
    const char *column_is_real, *row_is_real;
    set_index(w, along, tile_index(w, along, w->tile_column, &column_is_real));
    for (int repeat = 0; repeat < w->schedule->repeats; repeat++) {
        w->index[across][repeat] = tile_index(w, across, w->tile_rows[repeat], &row_is_real);
        w->repeat_is_real[repeat] = define_both(w, 0, column_is_real, row_is_real);
    }
}

// Turns the columns so that no memory sector of an odd row is written by two warps.
static void align_tile_columns(struct writer *w, int along, int across) {
    const struct access *output = &w->nest->accesses[w->nest->stores[0].access];
    if (output->strides[across] % SECTOR_WORDS == 0 || output->strides[along] != 1) return;
    const char *skew = define(w, 0, "uint", "(uint)(%s * %s) %% %du", w->tile_rows[0],
                              number_parameter(w, across, output->strides[across]), SECTOR_WORDS);
    w->tile_column =
        define(w, 0, "uint", "(%s - %s) %% %du", w->tile_column, skew, w->schedule->tile);
}

// Threads first run along the repeat axis to fill the tiles, then along the innermost one.
static void write_tiles(struct writer *w, const char *const *digits) {
    const struct schedule *schedule = w->schedule;
    int along = innermost(&schedule->parallel);
    int across = schedule->repeat_axis;
    FOR_EACH_BIT (axis, 1U << along | 1U << across) {
        w->tile_origins[axis] =
            define(w, 0, w->index_type, "%s * %du", digits[axis], tile_step(schedule, axis));
    }
    w->tile_column = define(w, 0, "uint", "%s %% %du", w->thread, schedule->tile);
    for (int repeat = 0; repeat < schedule->repeats; repeat++)
        w->tile_rows[repeat] = define(w, 0, "uint", "%s / %du + %du", w->thread, schedule->tile,
                                      repeat * schedule->parallel_threads / schedule->tile);
    if (!schedule->tiles_stores) {
        write_tile_indices(w, across, along); // NOLINT(*-suspicious-call-argument)
        for (int i = 0; i < w->nest->value_count; i++)
            if (schedule_tiles_load(w->nest, schedule, &w->nest->values[i])) write_tile_fill(w, i);
        text_append(&w->body, "    barrier();\n");
        align_tile_columns(w, along, across);
    }
    write_tile_indices(w, along, across);
}

// The block's place among those that take different rows.
static const char *write_block(struct writer *w) {
    const struct schedule *schedule = w->schedule;
    int64_t blocks = schedule_blocks(w->nest, schedule);
    const char *block = define(w, 0, w->index_type, "scope_id(GRID, BLOCK)");
    // Threads that meet at barriers can only leave together.
    if (schedule->tile || schedule->stages_stores || schedule->wide_threads > 1 ||
        schedule->splits > 1)
        text_format(&w->body, "    if (%s >= %s) return;\n", block,
                    number_parameter(w, GROUP_BLOCKS, blocks));
    if (schedule->splits == 1) return block;
    const char *row_blocks = number_parameter(w, GROUP_ROW_BLOCKS, blocks / schedule->splits);
    const char *split = define(w, 0, w->index_type, "%s / %s", block, row_blocks);
    set_index(w, __builtin_ctz(w->nest->roles[AXIS_SPLIT]), split);
    return define(w, 0, w->index_type, "%s - %s * %s", block, split, row_blocks);
}

void write_parallel_indices(struct writer *w) {
    const struct schedule *schedule = w->schedule;
    const char *item = w->block = write_block(w), *is_live = NULL;
    const char *row_thread = w->thread = define(w, 0, "uint", "thread_id.x");
    if (schedule->wide_threads > 1) {
        bool by_rows = schedule->wide_is_fastest;
        int fast_threads = by_rows ? schedule->wide_threads : schedule->parallel_threads;
        const char *fast = define(w, 0, "uint", "%s %% %du", w->thread, fast_threads);
        const char *slow = define(w, 0, "uint", "%s / %du", w->thread, fast_threads);
        w->wide_thread = by_rows ? fast : slow;
        row_thread = by_rows ? slow : fast;
    }
    if (!schedule->tile && (schedule->parallel_threads > 1 || schedule->wide_threads == 1)) {
        const char *items = total_items(w, &schedule->parallel, GROUP_PARALLEL_ITEMS);
        item = define(w, 0, w->index_type, "%s * %du + %s", item, schedule->parallel_threads,
                      row_thread);
        if (schedule->wide_threads > 1 || schedule->stages_stores)
            item = clamp(w, 0, item, items, &is_live);
        else
            text_format(&w->body, "    if (%s >= %s) return;\n", item, items);
    }
    if (schedule->is_flat) {
        write_flat_indices(w, item);
        return;
    }
    const char *digits[NEST_MAX_AXES] = {0};
    write_digits(w, 0, &schedule->parallel, item, digits);
    // Outermost first, since a shifted item depends on its row.
    for (int i = 0; i < schedule->parallel.count; i++) {
        int axis = schedule->parallel.axes[i];
        if (axis != schedule->repeat_axis) set_index(w, axis, item_to_index(w, axis, digits[axis]));
    }
    w->repeat_is_real[0] = is_live;
    if (schedule->tile)
        write_tiles(w, digits);
    else if (stencil_shares_rows(schedule))
        write_stencil_rows(w, digits[schedule->repeat_axis]);
    else if (schedule->repeat_axis != NO_AXIS)
        write_repeats(w, digits[schedule->repeat_axis], is_live);
}

static void open_loop(struct writer *w, const char *bound, int reach, const char *step) {
    text_format(&w->loop, "    for (; %s + %du < %s; %s += %s) {\n", w->counter, reach, bound,
                w->counter, step);
    w->is_looping = true;
    w->loop_count++;
}

static void open_main_loop(struct writer *w, const char *first, const char *items) {
    const struct schedule *schedule = w->schedule;
    int round = schedule->wide_threads * schedule->wide_repeats;
    const char *step = writer_format(w, "%du", round);
    if (schedule->splits > 1) {
        const char *split = w->index[__builtin_ctz(w->nest->roles[AXIS_SPLIT])][0];
        first = define(w, 0, w->index_type, "%s * %s + %s", split, step, first);
        step = number_parameter(w, GROUP_ROUND, round * schedule->splits);
    }
    w->counter = writer_new_name(w);
    text_format(&w->body, "    %s %s = %s;\n", w->index_type, w->counter, first);
    // Along a lone axis only the last item can be ragged, and the tail takes it.
    w->has_whole_lanes = schedule->peels_tail && schedule->wide.count == 1 &&
                         schedule->lane_axis == schedule->wide.axes[0];
    if (w->has_whole_lanes)
        items =
            number_parameter(w, GROUP_WHOLE_ITEMS, w->nest->extents[schedule->lane_axis] / LANES);
    open_loop(w, items, schedule->peels_tail ? round - schedule->wide_threads : 0, step);
}

void begin_pass(struct writer *w, bool is_tail) {
    const struct schedule *schedule = w->schedule;
    uint32_t axes = w->nest->roles[AXIS_WIDE];
    const char *items = total_items(w, &schedule->wide, GROUP_WIDE_ITEMS);
    const char *first = w->wide_thread ? w->wide_thread : "0u";
    w->turns = is_tail ? 1 : schedule->wide_repeats;
    w->has_whole_lanes = false;
    if (is_tail)
        open_loop(w, items, 0, writer_format(w, "%du", schedule->wide_threads));
    else if (!schedule->is_resident)
        open_main_loop(w, first, items);
    if (w->is_looping) first = snapshot(w, w->index_type, w->counter);
    for (int turn = 0; turn < w->turns; turn++) {
        const char *item = first, *digits[NEST_MAX_AXES] = {0};
        if (turn > 0)
            item = define(w, axes, w->index_type, "%s + %du", first, turn * schedule->wide_threads);
        if ((schedule->is_resident && turn >= schedule->whole_turns) ||
            (turn > 0 && !schedule->is_resident && !schedule->peels_tail))
            item = clamp(w, axes, item, items, &w->turn_is_real[turn]);
        write_digits(w, axes, &schedule->wide, item, digits);
        FOR_EACH_BIT (axis, axes) {
            w->index[axis][turn] = item_to_index(w, axis, digits[axis]);
        }
    }
}

void end_pass(struct writer *w) {
    if (!w->is_looping) return;
    w->is_looping = false;
    text_format(&w->body, "%s    }\n", text_string(&w->loop));
    text_truncate(&w->loop, 0);
    for (int i = 0; i < w->nest->value_count; i++) {
        uint32_t axes = w->nest->values[i].axes;
        if (axes & w->nest->roles[AXIS_WIDE])
            memset(w->copies[i], 0, fold_points(w, folds_of(w, axes)) * sizeof *w->copies[i]);
    }
}

const char *index_at(const struct writer *w, int axis, const struct point *point) {
    bool is_wide = w->nest->roles[AXIS_WIDE] >> axis & 1;
    return w->index[axis][point->at[is_wide ? FOLD_TURN : FOLD_REPEAT]];
}

const char *shifted_index(struct writer *w, const struct point *point) {
    int axis = w->schedule->lane_axis;
    return define(w, 1U << axis, w->index_type, "%s + %du", index_at(w, axis, point),
                  point->at[FOLD_LANE]);
}

const char *lane_is_real(struct writer *w, const struct point *point) {
    int axis = w->schedule->lane_axis;
    int turn = point->at[FOLD_TURN];
    if (turn > 0 && turn < w->schedule->whole_turns) return NULL;
    if (w->schedule->shifted_to)
        return define(w, 1U << axis, "bool", "%s < %s", shifted_index(w, point),
                      extent_parameter(w, axis));
    if (!w->schedule->is_ragged || w->has_whole_lanes || point->at[FOLD_LANE] == 0) return NULL;
    return define(w, 1U << axis, "bool", "%s + %du < %s", index_at(w, axis, point),
                  point->at[FOLD_LANE], extent_parameter(w, axis));
}
