#include "graph/codegen/pieces.h"

#include <stdlib.h>

enum {
    MAX_PIECES = 4096,
    PIECE_ALIGNMENT = 64, // keeps vectors and tiles whole
};

// Wider windows make fewer pieces, where there are bindings to spare.
static int64_t window_segments(const struct device_traits *traits) {
    return traits->max_bindings >= 64 ? 4 : 2;
}

// A load or store. `access` is NULL where the positions are not known beforehand.
struct touch {
    int slot;
    const struct access *access;
    int64_t segment_length;
};

// Numbers the values and then the stores. False for a value that reads no array.
static bool touch_at(const struct nest *nest, const struct device_traits *traits, int index,
                     struct touch *touch) {
    const struct value *value = index < nest->value_count ? &nest->values[index] : NULL;
    const struct store *store = value ? NULL : &nest->stores[index - nest->value_count];
    if (value && !value_reads_array(value)) return false;
    *touch = (struct touch){
        .slot = value ? value->slot : store->slot,
        .segment_length =
            (int64_t)(traits->max_binding_bytes / dtype_size(value ? value->dtype : store->dtype))};
    if (value && value->kind == VALUE_GATHER) return true;
    const struct access *access = &nest->accesses[value ? value->access : store->access];
    if (!access->slides_with) touch->access = access;
    return true;
}

// Shortens the axis along which the access goes farthest. False once it reaches under `limit`.
static bool shorten(const struct nest *nest, const struct access *access, int64_t limit,
                    int64_t *extents) {
    int64_t reach = 0, longest = 0;
    int chosen = 0;
    FOR_EACH_BIT (axis, access_axes(access)) {
        int64_t length = llabs(access->strides[axis]) * (extents[axis] - 1);
        reach += length;
        if (length > longest && (nest->roles[AXIS_PARALLEL] >> axis & 1))
            longest = length, chosen = axis;
    }
    if (reach < limit || longest == 0) return false;
    int64_t room = MAX(limit - 1 - (reach - longest), 0);
    int64_t extent = room / llabs(access->strides[chosen]) + 1;
    extents[chosen] = extent > PIECE_ALIGNMENT ? extent - extent % PIECE_ALIGNMENT : extent;
    return true;
}

struct pieces pieces_choose(const struct nest *nest, const struct device_traits *traits) {
    struct pieces pieces = {.count = 1};
    if (!traits->uses_bindings || nest->roles[AXIS_WIDE]) return pieces;
    for (int axis = 0; axis < nest->axis_count; axis++) pieces.extents[axis] = nest->extents[axis];
    struct touch touch;
    for (int i = 0; i < nest->value_count + nest->store_count; i++) {
        if (!touch_at(nest, traits, i, &touch) || !touch.access) continue;
        int64_t lowest, highest;
        access_range(nest, touch.access, &lowest, &highest);
        if (highest < window_segments(traits) * touch.segment_length) continue;
        // A piece may start anywhere in a segment. The margin is for a stencil's other reads.
        int64_t limit =
            (window_segments(traits) - 1) * touch.segment_length - touch.segment_length / 32;
        while (shorten(nest, touch.access, limit, pieces.extents)) {
        }
    }
    FOR_EACH_BIT (axis, nest->roles[AXIS_PARALLEL]) {
        pieces.count *= ceil_div(nest->extents[axis], pieces.extents[axis]);
    }
    if (pieces.count > MAX_PIECES) pieces.count = 1;
    return pieces;
}

void pieces_narrow(const struct pieces *pieces, int64_t number, struct nest *nest) {
    FOR_EACH_BIT (axis, nest->roles[AXIS_PARALLEL]) {
        int64_t along = ceil_div(nest->extents[axis], pieces->extents[axis]);
        int64_t start = number % along * pieces->extents[axis];
        number /= along;
        nest_narrow(nest, axis, start, MIN(pieces->extents[axis], nest->extents[axis] - start));
    }
}

struct segment_window pieces_window(const struct nest *nest, const struct device_traits *traits,
                                    int slot) {
    struct segment_window all = {0};
    if (!traits->uses_bindings) return all;
    int64_t first = INT64_MAX, last = 0;
    struct touch touch;
    for (int i = 0; i < nest->value_count + nest->store_count; i++) {
        if (!touch_at(nest, traits, i, &touch) || touch.slot != slot) continue;
        if (!touch.access) return all;
        int64_t lowest, highest;
        access_range(nest, touch.access, &lowest, &highest);
        first = MIN(first, lowest / touch.segment_length);
        last = MAX(last, highest / touch.segment_length);
    }
    if (last - first >= window_segments(traits)) return all;
    return (struct segment_window){(uint32_t)first, (uint32_t)window_segments(traits)};
}

bool pieces_allow_wrapping(const struct nest *nest, const struct device_traits *traits, int slot) {
    uint64_t bytes = pieces_window(nest, traits, slot).count * traits->max_binding_bytes;
    return bytes > 0 && bytes <= (uint64_t)1 << 32;
}
