#include "graph/nest.h"

#include <stdlib.h>
#include <string.h>

enum {
    USER_FUNCTION_COST = 32
};

struct nest *nest_create(struct arena *arena) {
    struct nest *nest = arena_alloc(arena, sizeof *nest);
    if (!nest) return NULL;
    nest->values = arena_take(arena, (NEST_MAX_VALUES + NEST_SPARE) * sizeof *nest->values);
    nest->accesses = arena_take(arena, (NEST_MAX_ACCESSES + NEST_SPARE) * sizeof *nest->accesses);
    return nest->values && nest->accesses ? nest : NULL;
}

struct nest *nest_snapshot(struct arena *arena, const struct nest *nest) {
    struct nest *copy = arena_copy(arena, nest, sizeof *nest);
    if (!copy) return NULL;
    copy->values =
        arena_copy(arena, nest->values, (size_t)nest->value_count * sizeof *nest->values);
    copy->accesses =
        arena_copy(arena, nest->accesses, (size_t)nest->access_count * sizeof *nest->accesses);
    return copy->values && copy->accesses ? copy : NULL;
}

void nest_assign(struct nest *target, const struct nest *source) {
    memcpy(target, source, offsetof(struct nest, values));
    memcpy(target->values, source->values, (size_t)source->value_count * sizeof *source->values);
    memcpy(target->accesses, source->accesses,
           (size_t)source->access_count * sizeof *source->accesses);
}

void nest_clear(struct nest *nest) {
    memset(nest, 0, offsetof(struct nest, stores));
}

int nest_add_axis(struct nest *nest, int64_t extent, enum axis_role role) {
    nest->extents[nest->axis_count] = extent;
    nest->roles[role] |= 1U << nest->axis_count;
    return nest->axis_count++;
}

void nest_set_role(struct nest *nest, uint32_t axes, enum axis_role role) {
    for (int other = 0; other < AXIS_ROLE_COUNT; other++) nest->roles[other] &= ~axes;
    nest->roles[role] |= axes;
}

int nest_add_access(struct nest *nest, const struct access *access) {
    for (int i = 0; i < nest->access_count; i++)
        if (memcmp(&nest->accesses[i], access, sizeof *access) == 0) return i;
    nest->accesses[nest->access_count] = *access;
    return nest->access_count++;
}

static void derive(const struct nest *nest, struct value *value) {
    value->axes = value_has_address(value) ? access_axes(&nest->accesses[value->access]) : 0;
    value->phase = 0;
    for (int i = 0; i < value->operand_count; i++) {
        const struct value *operand = &nest->values[value->operands[i]];
        value->axes |= operand->axes;
        value->phase = MAX(value->phase, operand->phase);
    }
    value->axes = (value->axes | value->scanned | value->switched) & ~value->reduced;
    value->phase += value_is_joined(nest, value);
}

int nest_add_value(struct nest *nest, const struct value *value) {
    nest->values[nest->value_count] = *value;
    derive(nest, &nest->values[nest->value_count]);
    return nest->value_count++;
}

struct access nest_span(struct nest *nest, const struct layout *layout) {
    struct access access = {.offset = layout->offset};
    for (int axis = 0; axis < layout->shape.rank; axis++)
        if (layout->shape.dims[axis] > 1)
            access.strides[nest_add_axis(nest, layout->shape.dims[axis], AXIS_PARALLEL)] =
                layout->strides[axis];
    return access;
}

int nest_split(struct nest *nest, int axis, int64_t inner_extent) {
    uint32_t used = 0;
    for (int role = 0; role < AXIS_ROLE_COUNT; role++) used |= nest->roles[role];
    int outer = __builtin_ctz(~used);
    if (outer == NEST_MAX_AXES || nest->extents[axis] % inner_extent != 0) return -1;
    nest->axis_count = MAX(nest->axis_count, outer + 1);
    nest->roles[AXIS_PARALLEL] |= 1U << outer;
    nest->extents[outer] = nest->extents[axis] / inner_extent;
    nest->extents[axis] = inner_extent;
    for (int i = 0; i < nest->access_count; i++)
        nest->accesses[i].strides[outer] = nest->accesses[i].strides[axis] * inner_extent;
    return outer;
}

void nest_narrow(struct nest *nest, int axis, int64_t start, int64_t extent) {
    nest->extents[axis] = extent;
    for (int i = 0; i < nest->access_count; i++)
        nest->accesses[i].offset += start * nest->accesses[i].strides[axis];
    // What follows a part belongs to another.
    for (int i = 0; i < nest->store_count; i++) nest->stores[i].is_padded = false;
}

void nest_derive(struct nest *nest) {
    for (int i = 0; i < nest->value_count; i++) derive(nest, &nest->values[i]);
}

void nest_tidy(struct nest *nest) {
    bool is_needed[NEST_MAX_VALUES + NEST_SPARE] = {0};
    int16_t moved_to[NEST_MAX_VALUES + NEST_SPARE] = {0};
    int count = nest->value_count;
    for (int i = 0; i < nest->store_count; i++) is_needed[nest->stores[i].value] = true;
    for (int i = count - 1; i >= 0; i--)
        for (int k = 0; is_needed[i] && k < nest->values[i].operand_count; k++)
            is_needed[nest->values[i].operands[k]] = true;
    nest->value_count = 0;
    for (int i = 0; i < count; i++) {
        if (!is_needed[i]) continue;
        struct value value = nest->values[i];
        for (int k = 0; k < value.operand_count; k++)
            value.operands[k] = moved_to[value.operands[k]];
        moved_to[i] = (int16_t)nest_add_value(nest, &value);
    }
    for (int i = 0; i < nest->store_count; i++)
        nest->stores[i].value = moved_to[nest->stores[i].value];
}

int64_t nest_extent(const struct nest *nest, uint32_t axes) {
    const int64_t most = INT64_MAX >> 8; // leaves callers room to scale it
    int64_t extent = 1;
    FOR_EACH_BIT (axis, axes) {
        if (__builtin_mul_overflow(extent, nest->extents[axis], &extent) || extent > most)
            return most;
    }
    return extent;
}

int64_t nest_copies(const struct nest *nest, uint32_t axes) {
    return nest_extent(nest, axes & nest->roles[AXIS_SHORT]);
}

int nest_pass_count(const struct nest *nest) {
    int passes = 0;
    for (int i = 0; i < nest->store_count; i++) {
        const struct store *store = &nest->stores[i];
        bool is_along_row = access_axes(&nest->accesses[store->access]) & nest->roles[AXIS_WIDE];
        passes = MAX(passes, nest->values[store->value].phase + is_along_row);
    }
    return passes;
}

int operation_cost(int op, const struct user_function *function) {
    return function ? USER_FUNCTION_COST : elementwise_table[op].cost;
}

int64_t nest_work(const struct nest *nest) {
    int64_t work = 0;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        int cost = value->kind == VALUE_OP
                       ? operation_cost(value->op, value->function)
                       : value->kind != VALUE_CONSTANT && value->kind != VALUE_SWITCH;
        if (value_is_wide_scan(nest, value)) cost = SCAN_COST;
        work += cost * nest_copies(nest, value->axes | value->reduced);
    }
    return work;
}

uint64_t nest_total_work(const struct nest *nest) {
    int64_t points = nest_extent(nest, nest->roles[AXIS_PARALLEL] | nest->roles[AXIS_WIDE]), work;
    return __builtin_mul_overflow(points, nest_work(nest), &work) ? INT64_MAX : (uint64_t)work;
}

const struct value *nest_wide_scan(const struct nest *nest) {
    for (int i = nest->value_count - 1; i >= 0; i--)
        if (value_is_wide_scan(nest, &nest->values[i])) return &nest->values[i];
    return NULL;
}

const struct access *value_draw_indices(const struct nest *nest, const struct value *value) {
    if (value->kind != VALUE_OP || !elementwise_draws(value->op)) return NULL;
    const struct value *index = &nest->values[value->operands[0]];
    return index->kind == VALUE_INDEX ? &nest->accesses[index->access] : NULL;
}

bool nest_branches(const struct nest *nest, uint32_t axes) {
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (value->kind == VALUE_OP && (value->axes & axes) &&
            operation_cost(value->op, value->function) >= elementwise_table[OP_DIV].cost)
            return true;
    }
    return false;
}

bool value_can_fault(const struct value *value) {
    return value->function ||
           (value->kind == VALUE_OP && elementwise_can_fault(value->op, value->dtype));
}

bool nest_can_fault(const struct nest *nest) {
    for (int i = 0; i < nest->value_count; i++)
        if (nest->values[i].kind == VALUE_GATHER || value_can_fault(&nest->values[i])) return true;
    return false;
}

uint32_t access_axes(const struct access *access) {
    uint32_t axes = 0;
    for (int axis = 0; axis < NEST_MAX_AXES; axis++)
        if (access->strides[axis]) axes |= 1U << axis;
    return axes;
}

void access_range(const struct nest *nest, const struct access *access, int64_t *lowest,
                  int64_t *highest) {
    *lowest = *highest = access->offset;
    for (int axis = 0; axis < nest->axis_count; axis++) {
        int64_t reach = access->strides[axis] * (nest->extents[axis] - 1);
        *(reach < 0 ? lowest : highest) += reach;
    }
}

bool access_ranges_overlap(const struct nest *nest, int a, int b) {
    int64_t first, last, lowest, highest;
    access_range(nest, &nest->accesses[a], &first, &last);
    access_range(nest, &nest->accesses[b], &lowest, &highest);
    return highest >= first && lowest <= last;
}

// Whether a difference between their positions can be a multiple of `period`.
static bool meet_modulo(const struct nest *nest, struct access a, struct access b, int64_t period) {
    int64_t first, last, lowest, highest;
    for (int axis = 0; axis < nest->axis_count; axis++) {
        a.strides[axis] %= period;
        b.strides[axis] %= period;
    }
    access_range(nest, &a, &first, &last);
    access_range(nest, &b, &lowest, &highest);
    int64_t least = lowest - last, to_multiple = (period - least % period) % period;
    return least + to_multiple <= highest - first;
}

bool accesses_may_meet(const struct nest *nest, int a, int b) {
    bool may_meet = access_ranges_overlap(nest, a, b);
    FOR_EACH_BIT (axis, access_axes(&nest->accesses[a])) {
        may_meet = may_meet && meet_modulo(nest, nest->accesses[a], nest->accesses[b],
                                           llabs(nest->accesses[a].strides[axis]));
    }
    return may_meet;
}

bool access_is_permutation(const struct nest *nest, const struct access *access, int64_t count) {
    uint32_t left = access_axes(access);
    int64_t covered = 1;
    for (uint32_t before = 0; left != before;) {
        before = left;
        FOR_EACH_BIT (axis, before) {
            if (access->strides[axis] != covered) continue;
            covered *= nest->extents[axis];
            left &= ~(1U << axis);
        }
    }
    return left == 0 && access->offset == 0 && !access->slides_with && covered == count;
}

// Drops axes of size 1 and joins neighbours that step evenly, innermost first.
static int merge_runs(const struct layout *view, int64_t *sizes, int64_t *strides) {
    int count = 0;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        int64_t size = view->shape.dims[axis];
        if (size == 1) continue;
        if (count && view->strides[axis] == strides[count - 1] * sizes[count - 1]) {
            sizes[count - 1] *= size;
        } else {
            sizes[count] = size;
            strides[count++] = view->strides[axis];
        }
    }
    return count;
}

bool access_compose(const struct nest *nest, const struct access *access, const struct layout *view,
                    struct access *result) {
    int64_t sizes[WF_MAX_RANK], strides[WF_MAX_RANK];
    int run_count = merge_runs(view, sizes, strides);
    uint32_t axes = access_axes(access);
    struct access composed = {.offset = view->offset};
    int64_t weight = 1;
    for (int run = 0; run < run_count; weight *= sizes[run++]) {
        // The run's coordinate is affine if its first steps, kept up, never leave the run.
        int64_t start = access->offset / weight % sizes[run], lowest = start, highest = start;
        composed.offset += start * strides[run];
        FOR_EACH_BIT (axis, axes) {
            int64_t step = (access->offset + access->strides[axis]) / weight % sizes[run] - start;
            int64_t reach;
            if (__builtin_mul_overflow(step, nest->extents[axis] - 1, &reach) || reach < -lowest ||
                reach >= sizes[run] - highest)
                return false;
            *(reach < 0 ? &lowest : &highest) += reach;
            composed.strides[axis] += step * strides[run];
        }
    }
    *result = composed;
    return true;
}

int64_t access_find_split(const struct nest *nest, const struct access *access,
                          const struct layout *view, uint32_t axes, int *axis) {
    int64_t sizes[WF_MAX_RANK], strides[WF_MAX_RANK], span = 1;
    int run_count = merge_runs(view, sizes, strides);
    for (int run = 0; run + 1 < run_count; run++) {
        span *= sizes[run];
        FOR_EACH_BIT (candidate, axes & access_axes(access)) {
            int64_t stride = llabs(access->strides[candidate]), extent = nest->extents[candidate];
            int64_t inner = span / stride;
            if (span % stride == 0 && inner > 1 && inner < extent && extent % inner == 0) {
                *axis = candidate;
                return inner;
            }
        }
    }
    return 0;
}
