#include "graph/codegen/gathers.h"

#include "graph/codegen/schedule.h"

// What is known of an integer: it is step * index along the axis + a multiple of LANES.
enum lane_form {
    LANE_UNKNOWN,
    LANE_STEP_0,
    LANE_STEP_1,
};

static enum lane_form index_form(const struct access *access, int axis) {
    if (access->offset % LANES != 0 || !steps_in_whole_vectors(access, 1U << axis))
        return LANE_UNKNOWN;
    int64_t step = access->strides[axis];
    return step == 0 ? LANE_STEP_0 : step == 1 ? LANE_STEP_1 : LANE_UNKNOWN;
}

static enum lane_form value_form(const struct nest *nest, const struct value *value, int axis,
                                 const uint8_t *forms) {
    if (dtype_is_float(value->dtype) || dtype_size(value->dtype) < 4) return LANE_UNKNOWN;
    if (value->kind == VALUE_INDEX) return index_form(&nest->accesses[value->access], axis);
    if (value->kind != VALUE_OP || value->function) return LANE_UNKNOWN;
    enum lane_form a = forms[value->operands[0]];
    enum lane_form b = forms[value->operands[value->operand_count - 1]];
    if (value->op == OP_CAST) return a;
    if (value->op == OP_ADD) return a == LANE_STEP_0 ? b : b == LANE_STEP_0 ? a : LANE_UNKNOWN;
    bool is_multiple = value->op == OP_MUL && (a == LANE_STEP_0 || b == LANE_STEP_0);
    return is_multiple && !(value->axes >> axis & 1) ? LANE_STEP_0 : LANE_UNKNOWN;
}

void gathers_find_vectors(const struct nest *nest, int axis, bool *reads_vectors) {
    uint8_t forms[NEST_MAX_VALUES + NEST_SPARE];
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        forms[i] = axis == NO_AXIS ? LANE_UNKNOWN : value_form(nest, value, axis, forms);
        reads_vectors[i] = value->kind == VALUE_GATHER && !value->is_foreign &&
                           forms[value->operands[0]] == LANE_STEP_1;
    }
}
