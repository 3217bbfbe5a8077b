// Strides inside a dense run are part of the text, which lets its elements move as vectors. All
// other strides, and offsets, are launch arguments.
#include "graph/codegen/addresses.h"

#include <inttypes.h>
#include <stdlib.h>

// GCC would compute the neighbours that a round stores side by side, and so compute whatever they
// share again for each. It cannot if it does not see that they are neighbours.
static bool hides_strides(const struct writer *w, const struct access *access) {
    const struct loops *loops = &w->schedule->loops;
    bool is_stored = false;
    for (int i = 0; i < w->nest->store_count; i++)
        is_stored |= access == &w->nest->accesses[w->nest->stores[i].access];
    return is_stored && loops->is_simd && llabs(access->strides[loops->axis]) > MAX_WRITTEN_STRIDE;
}

struct dense_run run_of(const struct writer *w, const struct access *access, bool may_be_vector) {
    if (w->schedule->shifted_to || hides_strides(w, access)) return (struct dense_run){.length = 1};
    struct dense_run run = schedule_dense_run(w->nest, w->schedule, access, w->has_whole_lanes);
    run.is_vector &= may_be_vector;
    // Read one by one, ragged lanes need clamping like any other index.
    if (!run.is_vector && w->schedule->is_ragged && (run.axes & lane_bit(w->schedule)))
        run = (struct dense_run){.length = 1};
    return run;
}

static const char *add_term(struct writer *w, uint32_t axes, const char *sum, const char *index,
                            int axis, const struct access *access, const struct dense_run *run) {
    int64_t stride = access->strides[axis];
    const char *term = index;
    const struct loops *loops = &w->schedule->loops;
    // A compiler gives up on vectors at most strides that it can see, but at none that it cannot.
    bool fills_vectors = loops->is_simd && axis == loops->axis;
    if (stride != 1 && fills_vectors && llabs(stride) <= MAX_WRITTEN_STRIDE)
        term = writer_format(w, "%s * (ulong)%" PRId64, index, stride);
    else if (stride != 1 && !fills_vectors && ((run->axes >> axis & 1) || stride == run->length))
        term = writer_format(w, "%s * %" PRId64 "u", index, stride);
    else if (stride != 1 || hides_strides(w, access))
        term = writer_format(w, "%s * %s", index, number_parameter(w, axis, stride));
    if (sum) return define(w, axes, w->index_type, "%s + %s", sum, term);
    return term == index ? index : define(w, axes, w->index_type, "%s", term);
}

static const char *index_within_extent(struct writer *w, int axis, const struct point *point) {
    if (axis != w->schedule->lane_axis || !w->schedule->shifted_to) return index_at(w, axis, point);
    if (!lane_is_real(w, point)) return shifted_index(w, point);
    return define(w, 1U << axis, w->index_type, "min(%s, %s - 1u)", shifted_index(w, point),
                  extent_parameter(w, axis));
}

struct address address_at(struct writer *w, const struct access *access,
                          const struct dense_run *run, const struct point *point) {
    const uint32_t *roles = w->nest->roles;
    uint32_t axes = access_axes(access);
    struct address address = {.base = offset_parameter(w, access)};
    // What a loop does not change comes first, to be computed outside it.
    const uint32_t order[] = {roles[AXIS_PARALLEL] | roles[AXIS_SPLIT], roles[AXIS_WIDE]};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        FOR_EACH_BIT (axis, axes & order[i]) {
            address.base = add_term(w, order[i], address.base, index_within_extent(w, axis, point),
                                    axis, access, run);
        }
    }
    if (w->schedule->shifted_to) return address;
    FOR_EACH_BIT (axis, axes & (roles[AXIS_SHORT] | lane_bit(w->schedule))) {
        bool is_lane = axis == w->schedule->lane_axis;
        int at = point->at[is_lane ? FOLD_LANE : axis];
        if (at == 0 || (run->axes >> axis & 1)) {
            address.place += at * access->strides[axis];
            continue;
        }
        const char *index = writer_format(w, "%du", at);
        const char *is_real = is_lane ? lane_is_real(w, point) : NULL;
        if (is_real)
            index = define(w, lane_bit(w->schedule), "uint", "%s ? %s : 0u", is_real, index);
        address.base = add_term(w, axes, address.base, index, axis, access, run);
    }
    return address;
}

const char *address_text(struct writer *w, const char *base, int64_t place) {
    if (!base) return writer_format(w, "%" PRId64 "u", place);
    // A sum that cannot wrap lets the constant go into the instruction, beside a pointer.
    const char *suffix = w->traits->uses_bindings ? "u" : "ul";
    return place ? writer_format(w, "%s + %" PRId64 "%s", base, place, suffix) : base;
}

const char *write_position(struct writer *w, const struct access *access,
                           const struct point *point) {
    struct dense_run run = run_of(w, access, false);
    struct address address = address_at(w, access, &run, point);
    return address_text(w, address.base, address.place);
}

const char *write_start(struct writer *w, const struct access *access, uint32_t axes) {
    struct access start = *access;
    FOR_EACH_BIT (axis, axes) {
        start.strides[axis] = 0;
    }
    return write_position(w, &start, &(struct point){0});
}

const char *shifted_vector(struct writer *w, const struct access *access, struct point point) {
    point.at[FOLD_LANE] = LANES - 1;
    return define(w, access_axes(access), w->index_type, "%s / %du * %du",
                  write_position(w, access, &point), LANES, LANES);
}
