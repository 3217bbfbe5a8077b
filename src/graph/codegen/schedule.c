#include "graph/codegen/chooser.h"
#include "graph/codegen/pieces.h"

enum {
    SCAN_REPEATS = 8,
    THREADS_PER_PROCESSOR = 1024, // enough to hide the latency of memory
};

int64_t schedule_axis_items(const struct nest *nest, const struct schedule *schedule, int axis) {
    if (axis != schedule->lane_axis) return nest->extents[axis];
    return ceil_div(nest->extents[axis] + (schedule->shifted_to ? LANES - 1 : 0), LANES);
}

int64_t schedule_items(const struct nest *nest, const struct schedule *schedule, int axis) {
    int64_t items = schedule_axis_items(nest, schedule, axis);
    if (schedule->tile && (axis == schedule->repeat_axis || axis == innermost(&schedule->parallel)))
        return ceil_div(items, tile_step(schedule, axis));
    return axis == schedule->repeat_axis ? ceil_div(items, schedule->repeats) : items;
}

int64_t schedule_list_items(const struct nest *nest, const struct schedule *schedule,
                            const struct axis_list *list) {
    int64_t items = 1;
    for (int i = 0; i < list->count; i++) items *= schedule_items(nest, schedule, list->axes[i]);
    return schedule->is_flat ? ceil_div(items, LANES) : items;
}

int64_t schedule_blocks(const struct nest *nest, const struct schedule *schedule) {
    if (schedule->loops.is_used) return loops_blocks(nest, schedule);
    int64_t items = schedule_list_items(nest, schedule, &schedule->parallel);
    return schedule->tile ? items : ceil_div(items, schedule->parallel_threads) * schedule->splits;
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
    return index_dtype_on(traits, reach) == WF_UINT64;
}

static int largest_block(const struct device_traits *traits) {
    int most = clamp_power_of_two(traits->max_block_threads / 2 + 1, 1, 1024);
    return (int)MIN((uint32_t)most, traits->useful_block_threads);
}

static bool takes_loops(const struct device_traits *traits) {
    return works_alone(traits, FAMILY_ELEMENTWISE) && works_alone(traits, FAMILY_REDUCTION);
}

int64_t schedule_longest_scan(const struct device_traits *traits, wf_dtype dtype) {
    if (takes_loops(traits)) return threshold(traits, MAX_KEPT_ROW);
    uint32_t chosen = traits->workgroup_size[FAMILY_REDUCTION];
    return (int64_t)(SCAN_REPEATS >> (dtype_size(dtype) == 8)) *
           (chosen ? (int)chosen : largest_block(traits));
}

bool schedule_nest(struct nest *nest, const struct device_traits *traits, bool may_split,
                   struct schedule *schedule) {
    *schedule = schedule_of_one_item();
    // Only a nest that was wide from the start has had bindings set aside for partial results.
    may_split &= nest->roles[AXIS_WIDE] != 0;
    if (takes_loops(traits)) return choose_loops(nest, traits, may_split, schedule);
    traffic_arrange(nest, &schedule->parallel, &schedule->wide);
    bool reduces = nest->roles[AXIS_WIDE] | nest->roles[AXIS_SHORT];
    int chosen = (int)traits->workgroup_size[reduces ? FAMILY_REDUCTION : FAMILY_ELEMENTWISE];
    int most = largest_block(traits), fewest_repeats = nest_wide_scan(nest) ? SCAN_REPEATS : 1;
    struct chooser c = {
        .nest = nest,
        .traits = traits,
        .schedule = schedule,
        .block = chosen ? chosen : MIN(DEFAULT_BLOCK, most),
        .max_block = chosen ? chosen : most,
        .max_repeats = traits->compiles_slowly ? fewest_repeats : MAX_REPEATS,
        .fill = threshold(traits, (int64_t)traits->processors * THREADS_PER_PROCESSOR),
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
