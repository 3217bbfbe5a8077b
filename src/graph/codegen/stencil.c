#include "graph/codegen/stencil.h"

#include <stdlib.h>
#include <string.h>

enum {
    // The places of the taps are part of the kernel's text, so `x[k:] - x[:-k]` is best left out.
    MIN_TAPS = 3,
    MAX_ROWS_APART = 2 * MAX_STENCIL_REACH,
    MAX_COLUMNS_APART = 4 * MAX_STENCIL_REACH,
};

struct distance {
    int64_t rows, columns;
};

static bool is_near(const struct nest *nest, const struct value *from, const struct value *to,
                    int64_t pitch, struct distance *distance) {
    if (to->kind != VALUE_LOAD || to->slot != from->slot) return false;
    const struct access *a = &nest->accesses[from->access], *b = &nest->accesses[to->access];
    int64_t apart = b->offset - a->offset;
    distance->rows = pitch ? (apart + (apart < 0 ? -pitch : pitch) / 2) / pitch : 0;
    distance->columns = apart - distance->rows * pitch;
    return !b->slides_with && memcmp(a->strides, b->strides, sizeof a->strides) == 0 &&
           llabs(distance->rows) <= MAX_ROWS_APART && llabs(distance->columns) <= MAX_COLUMNS_APART;
}

bool stencil_find_tap(const struct nest *nest, const struct schedule *schedule, int value,
                      struct tap *tap) {
    const struct value *load = &nest->values[value];
    if (load->kind != VALUE_LOAD) return false;
    const struct access *access = &nest->accesses[load->access];
    int columns = innermost(&schedule->parallel), rows = stencil_row_axis(schedule);
    bool suits = access->strides[columns] == 1 && !access->slides_with;
    FOR_EACH_BIT (axis, load->axes & ~(1U << columns)) suits &= access->strides[axis] > 0;
    if (!suits) return false;
    bool is_vector = schedule->lane_axis == columns && !load->is_foreign &&
                     steps_in_whole_vectors(access, 1U << columns);

    int64_t pitch = rows == NO_AXIS ? 0 : access->strides[rows], last = 0;
    struct distance least = {0}, distance;
    int count = 0;
    for (int i = 0; i < nest->value_count; i++) {
        if (!is_near(nest, load, &nest->values[i], pitch, &distance)) continue;
        least =
            (struct distance){MIN(least.rows, distance.rows), MIN(least.columns, distance.columns)};
        int64_t lowest, highest;
        access_range(nest, &nest->accesses[nest->values[i].access], &lowest, &highest);
        last = MAX(last, highest);
        count++;
    }
    *tap = (struct tap){*access, (int)-least.rows, (int)-least.columns, last, is_vector};
    tap->corner.offset += least.rows * pitch + least.columns;
    if (count < MIN_TAPS || tap->corner.offset < 0) return false;
    int slack = is_vector ? (int)(tap->corner.offset % LANES) : 0;
    tap->corner.offset -= slack;
    tap->column += slack;
    return true;
}
