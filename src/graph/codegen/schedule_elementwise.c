// Schedules nests with no wide reduction.
#include "graph/codegen/chooser.h"
#include "graph/codegen/stencil.h"

#include <stdlib.h>

enum {
    MAX_ELEMENTWISE_WORK = 256,
    MIN_TILED_EXTENT = 16,
    MAX_TILE = 64,
    THREAD_BYTES = 32, // of the largest stream, which an elementwise thread has in flight
    MAX_ELEMENTWISE_REPEATS = 8,
    TILE_BLOCK = 512,
    MIN_STENCIL_COLUMNS = 32,
    MIN_HEAVY_TAPS = 8,
    STENCIL_POINTS = 16, // for each thread
};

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

// Of all the tiles that the schedule now takes.
static size_t tile_bytes(const struct nest *nest, const struct schedule *schedule) {
    size_t element_bytes = 0;
    for (int i = 0; i < nest->value_count; i++)
        if (schedule_tiles_load(nest, schedule, &nest->values[i]))
            element_bytes += dtype_size(dtype_widened(nest->values[i].dtype));
    for (int i = 0; i < nest->store_count && schedule->tiles_stores; i++)
        element_bytes += dtype_size(dtype_widened(nest->stores[i].dtype));
    return element_bytes * (size_t)schedule->tile * (size_t)(schedule->tile + 1);
}

// 0 where a smaller tile is better.
static int tile_threads(const struct chooser *c) {
    const struct schedule *schedule = c->schedule;
    bool is_large = schedule->tile == MAX_TILE;
    if (!c->traits->favours_small_tiles || schedule->tiles_stores)
        return is_large ? MIN(TILE_BLOCK, c->max_block) : c->block;
    // Odd rows touch more cache lines, and so need more threads to wait for them.
    bool is_odd = c->nest->extents[innermost(&schedule->parallel)] % LANES != 0;
    if (!is_large) return is_odd || c->block == c->max_block ? c->block : c->block / 2;
    bool pays = is_odd && tile_bytes(c->nest, schedule) <= c->traits->fast_shared_bytes;
    return pays ? MIN(2 * TILE_BLOCK, c->max_block) : 0;
}

static bool choose_tile(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int64_t extent =
        MIN(nest->extents[schedule->repeat_axis], nest->extents[innermost(&schedule->parallel)]);
    for (int tile = MAX_TILE; tile >= MIN_TILED_EXTENT; tile /= 2) {
        schedule->tile = tile;
        int threads = tile_threads(c);
        if (tile > threads || tile > extent) continue;
        int repeats = tile * tile / threads;
        size_t shared_bytes = tile_bytes(nest, schedule);
        if (repeats < 1 || repeats > MAX(c->max_repeats, 4) ||
            (repeats > 4 && repeats * c->work > MAX_THREAD_WORK) || shared_bytes == 0 ||
            shared_bytes > c->traits->max_shared_bytes)
            continue;
        schedule->repeats = repeats;
        schedule->parallel_threads = threads;
        return true;
    }
    schedule->tile = 0;
    return false;
}

// Where every large load crosses the output, one tile for each result serves them all.
static bool choose_tiled_stores(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int along = innermost(&schedule->parallel), across = schedule->repeat_axis;
    bool fits = !nest->roles[AXIS_SHORT], is_aligned = true;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        fits &= value->kind != VALUE_GATHER;
        if (value->kind == VALUE_LOAD && (value->axes >> along & 1) && (value->axes >> across & 1))
            fits &= crossing_axis(nest, schedule, value) == across;
    }
    for (int i = 0; i < nest->store_count; i++) {
        const struct access *access = &nest->accesses[nest->stores[i].access];
        fits &= access->strides[along] == 1 && access->strides[across];
        is_aligned &= access->offset % LANES == 0 && !access->slides_with &&
                      steps_in_whole_vectors(access, 1U << along);
    }
    if (!fits) return false;
    struct schedule before = *schedule;
    for (int i = 0; i < schedule->parallel.count; i++)
        if (schedule->parallel.axes[i] == across) schedule->parallel.axes[i] = along;
    schedule->parallel.axes[schedule->parallel.count - 1] = across;
    schedule->repeat_axis = along;
    schedule->tiles_stores = true;
    schedule->tile_overlap = is_aligned ? 0 : LANES;
    if (!choose_tile(c)) *schedule = before;
    return schedule->tiles_stores;
}

static bool stores_narrow(const struct nest *nest) {
    for (int i = 0; i < nest->store_count; i++)
        if (dtype_size(nest->stores[i].dtype) < 4) return true;
    return false;
}

static bool draws(const struct nest *nest) {
    for (int i = 0; i < nest->value_count; i++)
        if (value_draw_indices(nest, &nest->values[i])) return true;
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
    bool pays = stores_narrow(nest) || draws(nest);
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
                              c->traits->coalesces_accesses && bytes <= c->traits->max_shared_bytes;
    return schedule->stages_stores;
}

static int64_t streaming_repeats(const struct chooser *c) {
    bool favours_vectors = c->traits->favours_vectors;
    int64_t budget =
        (favours_vectors ? MAX_LANE_WORK : MAX_ELEMENTWISE_WORK) / (c->work * lanes(c));
    int most = MAX_ELEMENTWISE_REPEATS / (favours_vectors && lanes(c) == 1 ? 2 : 1);
    return MIN(MIN(THREAD_BYTES / (largest_element_bytes(c) * lanes(c)), budget), most);
}

static int64_t reusing_repeats(const struct chooser *c) {
    int axis = c->schedule->repeat_axis;
    // In a table of all pairs, every row reads the same loads again.
    bool is_table = axis != NO_AXIS && c->nest->extents[axis] > SHORT_EXTENT;
    int64_t wanted =
        is_table ? MAX_REUSE_REPEATS : MAX(nest_copies(c->nest, ~0U) / 8, LANES / lanes(c));
    return MIN(MIN(wanted, MAX_REUSE_WORK / (c->work * lanes(c))), MAX_REUSE_REPEATS);
}

// Counts the taps that lie on vectors, or all of them. Positions must fit one binding.
static int count_taps(const struct chooser *c, bool needs_vectors) {
    int count = 0;
    for (int i = 0; i < c->nest->value_count; i++) {
        struct tap tap;
        if (!stencil_find_tap(c->nest, c->schedule, i, &tap)) continue;
        if ((uint64_t)tap.last >=
            c->traits->max_binding_bytes / dtype_size(c->nest->values[i].dtype))
            return 0;
        count += tap.is_vector || !needs_vectors;
    }
    return count;
}

// A stencil of few taps is bound by memory, and gains more from many threads than from reuse.
static int64_t stencil_rows(const struct chooser *c) {
    bool is_light = count_taps(c, false) < MIN_HEAVY_TAPS && largest_element_bytes(c) >= 4;
    int64_t points = MIN(STENCIL_POINTS >> is_light, 2 * MAX_REUSE_WORK / c->work);
    return MIN(points / lanes(c),
               MAX_REUSE_REPEATS >> (is_light && c->schedule->parallel.count > 2));
}

static bool choose_stencil(struct chooser *c, bool must_pack) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    int columns = innermost(&schedule->parallel);
    if (columns == NO_AXIS || nest->extents[columns] < MIN_STENCIL_COLUMNS ||
        nest->roles[AXIS_SHORT] || parallel_items(c) < c->fill || nest_can_fault(nest) ||
        count_taps(c, false) == 0)
        return false;
    if (largest_element_bytes(c) < 8 || must_pack) choose_lanes(c, columns);
    // Lanes that are read one by one waste most of each request.
    if (largest_element_bytes(c) >= 4 && !must_pack && count_taps(c, true) == 0) {
        schedule->lane_axis = NO_AXIS;
        schedule->is_ragged = false;
    }
    if (must_pack && lanes(c) == 1) return false;
    schedule->is_stencil = true;
    choose_repeats(
        c, stencil_row_axis(schedule) == NO_AXIS ? streaming_repeats(c) : stencil_rows(c), 1);
    return true;
}

void choose_elementwise(struct chooser *c) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    const struct axis_list *parallel = &schedule->parallel;
    const struct access *output = &nest->accesses[nest->stores[0].access];
    schedule->parallel_threads = c->block;
    for (int i = 0; i < nest->value_count && schedule->repeat_axis == NO_AXIS; i++)
        schedule->repeat_axis = crossing_axis(nest, schedule, &nest->values[i]);
    bool must_pack = c->traits->packs_narrow_stores && stores_narrow(nest);
    bool crosses = schedule->repeat_axis != NO_AXIS;
    if (crosses && (must_pack ? choose_tiled_stores(c) : choose_tile(c))) return;
    // Neighbouring rows share their broadcast operands, and a stencil's cache lines.
    if (!crosses && parallel->count > 0)
        schedule->repeat_axis = parallel->axes[MAX(parallel->count - 2, 0)];

    if (!crosses && choose_stencil(c, must_pack)) return;

    int64_t points = nest_extent(nest, nest->roles[AXIS_PARALLEL] | nest->roles[AXIS_SHORT]);
    bool has_reuse = c->largest.access && nest->roles[AXIS_SHORT] &&
                     nest_extent(nest, c->largest.axes) * 2 < points;
    if (has_reuse) c->largest.access = output; // a small matrix product: lanes follow its output
    if (!c->traits->splits_wide_vectors || largest_element_bytes(c) != 8 || must_pack ||
        draws(nest)) {
        choose_lanes(c, innermost(parallel));
        if (!crosses && choose_shifted_lanes(c, innermost(parallel), output, stores_narrow(nest)))
            schedule->repeat_axis = schedule->lane_axis;
        if (lanes(c) == 1 && choose_flat(c)) return;
    }
    if (!choose_staging(c))
        choose_repeats(c, has_reuse ? reusing_repeats(c) : streaming_repeats(c), 1);
}
