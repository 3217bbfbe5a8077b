#include "graph/codegen/gathers.h"

#include "graph/codegen/schedule.h"

// An integer as step * (the index along one axis) + the rest.
struct stepping {
    int8_t step;     // 0, 1 or STEP_UNKNOWN
    bool is_aligned; // the rest is a multiple of LANES
};

enum {
    STEP_UNKNOWN = 2
};

static struct stepping index_stepping(const struct access *access, int axis) {
    int64_t step = access->strides[axis];
    return (struct stepping){(int8_t)(step == 0 || step == 1 ? step : STEP_UNKNOWN),
                             access->offset % LANES == 0 &&
                                 steps_in_whole_vectors(access, 1U << axis)};
}

static struct stepping value_stepping(const struct nest *nest, const struct value *value, int axis,
                                      const struct stepping *known) {
    struct stepping other = {value->axes >> axis & 1 ? STEP_UNKNOWN : 0, false};
    if (dtype_is_float(value->dtype) || dtype_size(value->dtype) < 4) return other;
    if (value->kind == VALUE_INDEX) return index_stepping(&nest->accesses[value->access], axis);
    if (value->kind != VALUE_OP || value->function) return other;
    struct stepping a = known[value->operands[0]];
    struct stepping b = known[value->operands[value->operand_count - 1]];
    if (value->op == OP_CAST) return a;
    if (value->op == OP_ADD)
        return (struct stepping){(int8_t)MIN(a.step + b.step, STEP_UNKNOWN),
                                 a.is_aligned && b.is_aligned};
    other.is_aligned = value->op == OP_MUL && (a.is_aligned || b.is_aligned);
    return other;
}

enum gather_run gather_run(const struct nest *nest, int gather, int axis) {
    const struct value *value = &nest->values[gather];
    if (value->kind != VALUE_GATHER || axis == NO_AXIS) return GATHER_SCATTERED;
    struct stepping known[NEST_MAX_VALUES + NEST_SPARE];
    for (int i = 0; i < gather; i++) known[i] = value_stepping(nest, &nest->values[i], axis, known);
    struct stepping position = known[value->operands[0]];
    if (position.step != 1) return GATHER_SCATTERED;
    return position.is_aligned && !value->is_foreign ? GATHER_VECTORS : GATHER_NEIGHBOURS;
}
