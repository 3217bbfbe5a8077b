#include "graph/codegen/traffic.h"

#include "graph/codegen/gathers.h"

#include <stdlib.h>

static struct stream stream_of(const struct nest *nest, int access, wf_dtype dtype) {
    struct stream stream = {.access = &nest->accesses[access]};
    stream.axes = access_axes(stream.access);
    stream.bytes = nest_extent(nest, stream.axes) * (int64_t)dtype_size(dtype);
    return stream;
}

// A reduction over gathered rows should run along them. The gather's own positions stand for those
// that it reads.
static bool is_stream(const struct nest *nest, int index) {
    const struct value *value = &nest->values[index];
    if (value->kind != VALUE_GATHER || !nest->roles[AXIS_WIDE]) return value->kind == VALUE_LOAD;
    const struct access *own = &nest->accesses[value->access];
    return access_axes(own) == value->axes &&
           gather_run(nest, index, traffic_inner_axis(own, value->axes)) != GATHER_SCATTERED;
}

struct stream traffic_largest(const struct nest *nest, uint32_t axes) {
    struct stream largest = {0};
    for (int i = 0; i < nest->store_count; i++) {
        struct stream stream = stream_of(nest, nest->stores[i].access, nest->stores[i].dtype);
        if ((stream.axes & axes) && stream.bytes > largest.bytes) largest = stream;
    }
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (!(value->axes & axes) || !is_stream(nest, i)) continue;
        struct stream stream = stream_of(nest, value->access, value->dtype);
        stream.is_foreign = value->is_foreign;
        if (stream.bytes > largest.bytes) largest = stream;
    }
    // Random numbers come in vectors too.
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (!value_draw_indices(nest, value) || !(value->axes & axes)) continue;
        struct stream stream = stream_of(nest, nest->values[value->operands[0]].access, WF_UINT8);
        if (stream.bytes > largest.bytes) largest = stream;
    }
    return largest;
}

static int64_t load_bytes(const struct nest *nest, const struct value *value) {
    return nest_extent(nest, value->axes) * (int64_t)dtype_size(value->dtype);
}

static bool may_overlap(const struct nest *nest, const struct value *a, const struct value *b) {
    if (!value_reads_array(a) || a->slot != b->slot) return false;
    return a->kind == VALUE_GATHER || b->kind == VALUE_GATHER ||
           access_ranges_overlap(nest, a->access, b->access);
}

uint64_t traffic_bytes(const struct nest *nest) {
    uint64_t bytes = 0;
    for (int i = 0; i < nest->store_count; i++)
        bytes += (uint64_t)stream_of(nest, nest->stores[i].access, nest->stores[i].dtype).bytes;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (!value_reads_array(value)) continue;
        int64_t counted = 0;
        for (int k = 0; k < i; k++)
            if (may_overlap(nest, &nest->values[k], value))
                counted = MAX(counted, load_bytes(nest, &nest->values[k]));
        bytes += (uint64_t)MAX(load_bytes(nest, value) - counted, 0);
    }
    return bytes;
}

int traffic_inner_axis(const struct access *access, uint32_t axes) {
    int inner = NO_AXIS;
    FOR_EACH_BIT (axis, access ? axes & access_axes(access) : 0) {
        if (inner == NO_AXIS || llabs(access->strides[axis]) <= llabs(access->strides[inner]))
            inner = axis;
    }
    return inner;
}

// A thread that reads a dense row of more than a few elements alone wastes its warp's requests.
void traffic_widen_short_row(struct nest *nest) {
    uint32_t row = nest->roles[AXIS_SHORT];
    if (nest->roles[AXIS_WIDE] || !row || nest_extent(nest, row) <= TINY_EXTENT) return;
    int reductions = 0;
    for (int i = 0; i < nest->value_count; i++) {
        if (nest->values[i].scanned || nest->values[i].switched ||
            (nest->values[i].reduced && nest->values[i].reduced != row))
            return;
        reductions += nest->values[i].reduced != 0;
    }
    struct stream largest = traffic_largest(nest, row);
    if (reductions > NEST_MAX_WIDE_REDUCTIONS || largest.axes != (row | nest->roles[AXIS_PARALLEL]))
        return;
    if (!(row >> traffic_inner_axis(largest.access, largest.axes) & 1)) return;
    int64_t lowest, highest;
    access_range(nest, largest.access, &lowest, &highest);
    if (highest - lowest + 1 < nest_extent(nest, largest.axes)) return; // windows share elements
    nest_set_role(nest, row, AXIS_WIDE);
    nest_tidy(nest);
}

// In a sum down the columns of an N x 3 array, each thread is better off with whole rows.
static void unroll_thin_columns(struct nest *nest) {
    struct stream largest = traffic_largest(nest, nest->roles[AXIS_WIDE]);
    int inner = traffic_inner_axis(largest.access, largest.axes);
    if (inner == NO_AXIS || !(nest->roles[AXIS_PARALLEL] >> inner & 1)) return;
    if (nest->extents[inner] * nest_copies(nest, ~0U) <= TINY_EXTENT)
        nest_set_role(nest, 1U << inner, AXIS_SHORT);
}

// A transpose with one thin side fills no tile. Its threads each take that side whole instead.
static void unroll_thin_transpose(struct nest *nest) {
    if (nest->roles[AXIS_WIDE] || nest->roles[AXIS_SHORT]) return;
    uint32_t axes = nest->roles[AXIS_PARALLEL];
    int along = traffic_inner_axis(&nest->accesses[nest->stores[0].access], axes);
    for (int i = 0; along != NO_AXIS && i < nest->value_count; i++) {
        const struct value *load = &nest->values[i];
        if (load->kind != VALUE_LOAD || load->axes != axes) continue;
        int across = traffic_inner_axis(&nest->accesses[load->access], axes);
        int thin = nest->extents[across] < nest->extents[along] ? across : along;
        int64_t extent = nest->extents[thin];
        if (across == along || extent > SHORT_EXTENT ||
            extent * nest_work(nest) > MAX_UNROLLED_COPIES ||
            nest->extents[across + along - thin] <= SHORT_EXTENT)
            continue;
        nest_set_role(nest, 1U << thin, AXIS_SHORT);
        return;
    }
}

// Where a few neighbouring outputs come from the same loads, one thread should make them all.
static void unroll_thin_output(struct nest *nest) {
    uint32_t axes = nest->roles[AXIS_PARALLEL];
    int along = traffic_inner_axis(&nest->accesses[nest->stores[0].access], axes);
    if (nest->roles[AXIS_WIDE] || nest->roles[AXIS_SHORT] || along == NO_AXIS ||
        nest->extents[along] > TINY_EXTENT || nest_extent(nest, axes) <= MAX_UNROLLED_COPIES ||
        nest_work(nest) > MAX_UNROLLED_COPIES)
        return;
    for (int i = 0; i < nest->value_count; i++)
        if (value_reads_array(&nest->values[i]) && nest->values[i].axes == (axes & ~(1U << along)))
            nest_set_role(nest, 1U << along, AXIS_SHORT);
}

// Largest stride first. Axes that `guide` does not vary along go outside, in their own order.
static void order_axes(uint32_t axes, const struct access *guide, struct axis_list *list) {
    list->count = __builtin_popcount(axes);
    for (int place = list->count - 1; place >= 0; place--) {
        int axis = traffic_inner_axis(guide, axes);
        list->axes[place] = axis == NO_AXIS ? 31 - __builtin_clz(axes) : axis;
        axes &= ~(1U << list->axes[place]);
    }
}

static bool steps_evenly(const struct nest *nest, int access, int outer, int inner) {
    const int64_t *strides = nest->accesses[access].strides;
    return strides[outer] == strides[inner] * nest->extents[inner];
}

static bool can_merge(const struct nest *nest, int outer, int inner) {
    for (int i = 0; i < nest->store_count; i++)
        if (!steps_evenly(nest, nest->stores[i].access, outer, inner)) return false;
    for (int i = 0; i < nest->value_count; i++)
        if (value_has_address(&nest->values[i]) &&
            !steps_evenly(nest, nest->values[i].access, outer, inner))
            return false;
    return true;
}

static void merge_axes(struct nest *nest, enum axis_role role, struct axis_list *list) {
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
        int inner = list->axes[i];
        if (kept > 0 && can_merge(nest, list->axes[kept - 1], inner)) {
            int outer = list->axes[--kept];
            nest->extents[inner] *= nest->extents[outer];
            nest->extents[outer] = 1;
            nest->roles[role] &= ~(1U << outer);
            for (int k = 0; k < nest->access_count; k++) nest->accesses[k].strides[outer] = 0;
        }
        list->axes[kept++] = inner;
    }
    list->count = kept;
}

void traffic_merge_parallel(struct nest *nest, const struct access *guide, struct axis_list *list) {
    order_axes(nest->roles[AXIS_PARALLEL], guide, list);
    merge_axes(nest, AXIS_PARALLEL, list);
}

void traffic_order(struct nest *nest, struct axis_list *parallel, struct axis_list *wide) {
    const struct access *guide = traffic_largest(nest, nest->roles[AXIS_WIDE]).access;
    const struct access *output = &nest->accesses[nest->stores[0].access];
    order_axes(nest->roles[AXIS_WIDE], guide, wide);
    int inner = traffic_inner_axis(guide, ~nest->roles[AXIS_SHORT]);
    bool follows_input = inner != NO_AXIS && (nest->roles[AXIS_PARALLEL] >> inner & 1);
    order_axes(nest->roles[AXIS_PARALLEL], follows_input ? guide : output, parallel);

    bool is_reordered = false;
    for (int i = 1; i < wide->count; i++) is_reordered |= wide->axes[i] < wide->axes[i - 1];
    for (int i = 0; i < nest->value_count; i++) nest->values[i].is_unordered |= is_reordered;
    merge_axes(nest, AXIS_PARALLEL, parallel);
    merge_axes(nest, AXIS_WIDE, wide);
    nest_tidy(nest);
}

void traffic_arrange(struct nest *nest, struct axis_list *parallel, struct axis_list *wide) {
    nest_tidy(nest);
    traffic_widen_short_row(nest);
    unroll_thin_columns(nest);
    unroll_thin_transpose(nest);
    unroll_thin_output(nest);
    traffic_order(nest, parallel, wide);
}
