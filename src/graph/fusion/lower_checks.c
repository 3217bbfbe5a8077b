// Checks a lowered nest, once its axes have their final roles.
#include "graph/codegen/traffic.h"
#include "graph/fusion/lowering.h"

enum {
    MAX_WORK = 4096,
    // Accumulators that a row's threads exchange. Hundreds take drivers a long time to compile.
    MAX_JOINS = 64,
    // A small kernel gets a part of both: its few threads take longer over more than a launch does.
    SMALL_KERNEL_SHARE = 4,
    MAX_THREADS_OF_SMALL_KERNEL = 1 << 10,
    JOINS_OF_SCAN = 4, // one for each turn
    MAX_POINTS_TO_SCAN_ACROSS = 1 << 16,
    // Redundant work in a kernel smaller than this costs less than another launch.
    MIN_POINTS_TO_HOIST = 1 << 18,
    MIN_OPERATIONS_TO_HOIST = 16,
};

static int refuse_unrolling(struct lowering *l, uint32_t axes) {
    int culprit = -1;
    FOR_EACH_BIT (axis, axes & l->nest->roles[AXIS_SHORT]) {
        if (l->unrolled_by[axis] >= 0 && l->unrolled_by[axis] != l->root)
            culprit = l->unrolled_by[axis];
    }
    return lower_refuse(l, culprit >= 0 ? culprit : l->largest_part, CUT_KERNEL_FULL);
}

// Work that does not vary along some parallel axes is repeated by every thread along them.
static bool is_worth_hoisting(const struct lowering *l, const struct value *value) {
    const struct nest *nest = l->nest;
    if (value->node < 0 || l->fusion->facts[value->node].cut != CUT_NONE) return false;
    bool repeats_row = l->fusion->facts[value->node].has_reduction && nest->roles[AXIS_WIDE] &&
                       !(value->axes & nest->roles[AXIS_PARALLEL]) && lower_may_repeat_row(l);
    if (repeats_row) return false;
    int64_t repeats = nest_extent(nest, nest->roles[AXIS_PARALLEL] & ~value->axes);
    int64_t operations = l->fusion->facts[value->node].operations;
    int64_t points = nest_extent(nest, nest->roles[AXIS_PARALLEL] | value->axes);
    return repeats > TINY_EXTENT && operations >= MIN_OPERATIONS_TO_HOIST &&
           points >= threshold(l->fusion->traits, MIN_POINTS_TO_HOIST) /
                         (operations / MIN_OPERATIONS_TO_HOIST) &&
           !node_is_expanded(fusion_node(l->fusion, value->node));
}

static bool crosses_rows(const struct lowering *l, const struct access *access) {
    const struct nest *nest = l->nest;
    int inner = traffic_inner_axis(access, ~nest->roles[AXIS_SHORT]);
    return (access_axes(access) & nest->roles[AXIS_WIDE]) &&
           !(nest->roles[AXIS_WIDE] >> inner & 1) &&
           nest_extent(nest, access_axes(access)) >
               threshold(l->fusion->traits, MAX_POINTS_TO_SCAN_ACROSS);
}

// A wide scan's threads run along its row, so memory must too. Its results past the row's end
// repeat no real one, so nothing that can fault may see them.
static bool suits_wide_scan(const struct lowering *l, const struct access *stored) {
    const struct nest *nest = l->nest;
    bool follows_scan[NEST_MAX_VALUES] = {0};
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        for (int k = 0; k < value->operand_count; k++)
            follows_scan[i] |= follows_scan[value->operands[k]];
        if (follows_scan[i] && (value->kind == VALUE_GATHER || value_can_fault(value)))
            return false;
        if (value->kind == VALUE_LOAD && crosses_rows(l, &nest->accesses[value->access]))
            return false;
        follows_scan[i] |= value_is_wide_scan(nest, value);
    }
    return !crosses_rows(l, stored);
}

int lower_scan_to_store(const struct fusion *fusion, int root) {
    int scan = nest_wide_scan(fusion->nest)->node;
    return scan == root ? input_index(fusion_node(fusion, root), 0) : scan;
}

static bool is_small(const struct lowering *l) {
    return nest_extent(l->nest, l->nest->roles[AXIS_PARALLEL] | l->nest->roles[AXIS_WIDE]) <=
           threshold(l->fusion->traits, MAX_THREADS_OF_SMALL_KERNEL);
}

int lower_check(struct lowering *l, const struct access *stored) {
    struct nest *nest = l->nest;
    uint32_t stored_axes = access_axes(stored);
    if (nest_wide_scan(nest) && !suits_wide_scan(l, stored))
        return lower_refuse(l, lower_scan_to_store(l->fusion, l->root), CUT_SCAN);
    int wide_count = 0;
    int64_t joins = 0;
    for (int i = nest->value_count - 1; i >= 0; i--) {
        const struct value *value = &nest->values[i];
        bool is_wide = value_is_joined(nest, value);
        if (nest_copies(nest, value->axes | value->reduced) >
            (is_wide ? MAX_ACCUMULATORS : MAX_UNROLLED_COPIES))
            return refuse_unrolling(l, value->axes | value->reduced);
        if (is_worth_hoisting(l, value)) return lower_refuse(l, value->node, CUT_BROADCAST);
        wide_count += is_wide;
        if (is_wide) joins += nest_copies(nest, value->axes) * (value->scanned ? JOINS_OF_SCAN : 1);
    }
    if (nest_copies(nest, stored_axes) > MAX_UNROLLED_COPIES)
        return refuse_unrolling(l, stored_axes);
    int64_t share = is_small(l) ? SMALL_KERNEL_SHARE : 1;
    if (wide_count > NEST_MAX_WIDE_REDUCTIONS ||
        (lower_can_shrink(l) && (nest_work(nest) * share > MAX_WORK || joins * share > MAX_JOINS)))
        return lower_refuse_as_full(l);
    return 0;
}
