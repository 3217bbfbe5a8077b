// A stencil loads one array at several positions that lie close together. A thread that takes
// neighbouring rows and lanes then needs many elements more than once, and loads each just once.
#ifndef WEFT_GRAPH_CODEGEN_STENCIL_H
#define WEFT_GRAPH_CODEGEN_STENCIL_H

#include "graph/codegen/schedule.h"

// Where a load lies among its neighbours.
struct tap {
    struct access corner; // the first row and column of them all
    int row, column;      // from the corner
    int64_t last;         // the highest position that any of them reads
    bool is_vector;       // the corner's items lie on vectors
};

// The axis of rows, or NO_AXIS. Columns are along the innermost one.
static inline int stencil_row_axis(const struct schedule *schedule) {
    const struct axis_list *parallel = &schedule->parallel;
    return parallel->count > 1 ? parallel->axes[parallel->count - 2] : NO_AXIS;
}

static inline bool stencil_shares_rows(const struct schedule *schedule) {
    return schedule->is_stencil && schedule->repeat_axis != NO_AXIS &&
           schedule->repeat_axis == stencil_row_axis(schedule);
}

// False unless the value is a load with enough neighbours.
bool stencil_find_tap(const struct nest *nest, const struct schedule *schedule, int value,
                      struct tap *tap);

#endif
