#include "graph/codegen/split.h"

#include <string.h>

static void keep_stores(struct nest *nest, bool along_row) {
    int kept = 0;
    for (int i = 0; i < nest->store_count; i++) {
        uint32_t axes = access_axes(&nest->accesses[nest->stores[i].access]);
        if (((axes & nest->roles[AXIS_WIDE]) != 0) == along_row)
            nest->stores[kept++] = nest->stores[i];
    }
    nest->store_count = kept;
}

// Dense, in the order that threads run; each split's share follows the last one's.
static struct access partial_access(const struct nest *nest, const struct schedule *schedule,
                                    const struct value *reduction, int split_axis) {
    struct access access = {0};
    int64_t stride = 1;
    for (int i = schedule->parallel.count - 1; i >= 0; i--) {
        int axis = schedule->parallel.axes[i];
        int64_t extent = nest->extents[axis];
        access.strides[axis] = stride;
        stride *= axis == schedule->lane_axis ? ceil_div(extent, LANES) * LANES : extent;
    }
    FOR_EACH_BIT (axis, reduction->axes & nest->roles[AXIS_SHORT]) {
        access.strides[axis] = stride;
        stride *= nest->extents[axis];
    }
    access.strides[split_axis] = stride;
    return access;
}

// Frees the first NEST_SPARE places, so that new loads can come before their users.
static void shift_values(struct nest *nest) {
    memmove(nest->values + NEST_SPARE, nest->values,
            (size_t)nest->value_count * sizeof *nest->values);
    memset(nest->values, 0, NEST_SPARE * sizeof *nest->values);
    nest->value_count += NEST_SPARE;
    for (int i = NEST_SPARE; i < nest->value_count; i++)
        for (int k = 0; k < nest->values[i].operand_count; k++)
            nest->values[i].operands[k] += NEST_SPARE;
    for (int i = 0; i < nest->store_count; i++) nest->stores[i].value += NEST_SPARE;
}

int split_nest(struct nest *nest, const struct schedule *schedule, struct nest *joining,
               int first_buffer, uint64_t scratch_bytes[NEST_SPARE]) {
    int split_axis = nest_add_axis(nest, schedule->splits, AXIS_SPLIT);
    nest_assign(joining, nest);
    keep_stores(nest, true);
    keep_stores(joining, false);
    shift_values(joining);
    joining->roles[AXIS_WIDE] = 0;
    nest_set_role(joining, 1U << split_axis, AXIS_WIDE);

    int count = 0;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *reduction = &nest->values[i];
        if (!value_is_wide(nest, reduction)) continue;
        struct value *joined = &joining->values[NEST_SPARE + i];
        joined->reduced = 1U << split_axis;
        joined->is_unordered = true;
        struct access access = partial_access(nest, schedule, reduction, split_axis);
        for (int part = 0; part <= (int)value_is_arg_reduction(reduction); part++, count++) {
            wf_dtype dtype = dtype_widened(nest->values[reduction->operands[part]].dtype);
            int slot = STEP_SLOT(first_buffer + count);
            nest->stores[nest->store_count++] =
                (struct store){.value = i,
                               .access = nest_add_access(nest, &access),
                               .slot = slot,
                               .dtype = dtype,
                               .part = part ? STORE_BEST_INDEX : STORE_ACCUMULATOR,
                               .is_padded = true};
            joining->values[count] = (struct value){.kind = VALUE_LOAD,
                                                    .dtype = dtype,
                                                    .slot = slot,
                                                    .access = nest_add_access(joining, &access),
                                                    .node = -1};
            joined->operands[part] = (int16_t)count;
            scratch_bytes[count] =
                (uint64_t)(access.strides[split_axis] * schedule->splits) * dtype_size(dtype);
        }
    }
    nest_tidy(nest);
    nest_tidy(joining);
    return count;
}
