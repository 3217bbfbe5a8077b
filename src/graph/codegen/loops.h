// What the parts of a CPU kernel's outline share. A block has one thread, which runs real loops.
#ifndef WEFT_GRAPH_CODEGEN_LOOPS_H
#define WEFT_GRAPH_CODEGEN_LOOPS_H

#include "graph/codegen/writer.h"

enum {
    MAX_VALUES = NEST_MAX_VALUES + NEST_SPARE
};

// The part of an axis that a block takes.
struct range {
    const char *first, *end;
};

struct outline {
    struct writer *w;
    const struct nest *nest;
    const struct loops *loops;
    struct range ranges[NEST_MAX_AXES];
    // Arrays [copy][place] that hold values from one loop for a later one.
    const char *kept[MAX_VALUES];
    size_t kept_copies;
    // Likewise for a wide reduction's accumulators.
    struct copy sums[MAX_VALUES];
    bool is_reduced[MAX_VALUES]; // across rows: its accumulators are complete
    int depth;
    struct copy *outer_copies[NEST_MAX_AXES + 4]; // as they were when each open loop began
};

// ---- loops.c ----

// Names that are made inside a loop or branch end with it.
void open_scope(struct outline *o, const char *format, ...) WF_PRINTF(2, 3);
void close_scope(struct outline *o);
// Gives the counter.
const char *open_loop(struct outline *o, struct range range, bool is_simd);
void set_axis_index(struct outline *o, int axis, const char *index);
const char *declare_array(struct outline *o, wf_dtype dtype, size_t copies, int64_t length);
size_t copy_count(const struct outline *o, int value);

// Adds the values that those in `is_needed` come from, as far as they have not been written.
void mark_inputs(const struct outline *o, bool *is_needed);
// Writes those needed values that vary along none of `axes`.
void write_invariants(struct outline *o, const bool *is_needed, uint32_t axes);
// Puts `source` into the array, with a copy for each of `value`'s.
void keep_value(struct outline *o, const char *array, int value, int source, const char *place,
                const struct point *turn);
// Names each kept value's copies by its array.
void recall_values(struct outline *o, const char *place, const struct point *turn);

// ---- loop_passes.c ----

// Each writes all that happens inside the loops over the parallel axes. In the second, the
// innermost of those is still to be opened.
void write_passes_along_row(struct outline *o);
void write_passes_across_rows(struct outline *o);

#endif
