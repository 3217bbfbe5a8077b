// What a thread takes at once: vectors along one axis, and repeats along another.
#include "graph/codegen/chooser.h"

enum {
    MIN_SHIFTED_EXTENT = 64, // shorter rows lose too much at their ends
};

bool steps_in_whole_vectors(const struct access *access, uint32_t other_than) {
    FOR_EACH_BIT (axis, access_axes(access) & ~other_than) {
        if (access->strides[axis] % LANES != 0) return false;
    }
    return true;
}

struct dense_run schedule_dense_run(const struct nest *nest, const struct schedule *schedule,
                                    const struct access *access, bool has_whole_lanes) {
    uint32_t lane = lane_bit(schedule);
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
    run.is_vector = run.length % LANES == 0 && access->offset % LANES == 0 &&
                    steps_in_whole_vectors(access, run.axes);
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

void choose_lanes(struct chooser *c, int axis) {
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

bool choose_shifted_lanes(struct chooser *c, int axis, const struct access *guide,
                          bool allows_others) {
    const struct nest *nest = c->nest;
    struct schedule *schedule = c->schedule;
    if (lanes(c) > 1 || axis == NO_AXIS || !guide || guide->strides[axis] != 1 ||
        nest->extents[axis] < MIN_SHIFTED_EXTENT || nest->roles[AXIS_SHORT] ||
        (nest->roles[AXIS_PARALLEL] & ~access_axes(guide)) || c->work * LANES > MAX_LANE_WORK ||
        !c->traits->coalesces_accesses || nest_can_fault(nest))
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

void choose_repeats(struct chooser *c, int64_t wanted, int64_t threads_per_item) {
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

int64_t largest_element_bytes(const struct chooser *c) {
    if (!c->largest.access) return 4;
    return c->largest.bytes / nest_extent(c->nest, c->largest.axes & ~c->nest->roles[AXIS_SHORT]);
}
