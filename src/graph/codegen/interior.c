#include "graph/codegen/interior.h"

#include <stdlib.h>

enum {
    // Borders take launches of their own.
    MIN_POINTS_PER_PROCESSOR = 1 << 14,
    MIN_GATHERS = 2,
    SECTOR_BYTES = 32,
};

// ---- What integer values are, over all of a nest ----

static bool is_constant(const struct affine *form) {
    return form->is_affine && form->lowest == form->highest;
}

// Magnitudes stay within 32 bits, so that no step here can overflow.
static struct affine form_of(const struct nest *nest, struct access access, wf_dtype dtype) {
    struct affine form = {.access = access};
    access_range(nest, &access, &form.lowest, &form.highest);
    if (dtype == WF_UINT32 && form.highest < 0) {
        int64_t period = (int64_t)1 << 32;
        form.access.offset += period, form.lowest += period, form.highest += period;
    }
    int64_t least = dtype_kind(dtype) == KIND_SIGNED ? INT32_MIN : 0;
    int64_t most = dtype == WF_INT32 ? INT32_MAX : UINT32_MAX;
    form.is_affine = !dtype_is_float(dtype) && dtype_size(dtype) >= 4 && !access.slides_with &&
                     form.lowest >= least && form.highest <= most;
    return form;
}

static struct affine truth(bool is_true, bool is_false) {
    return (struct affine){is_true || is_false, {.offset = is_true}, is_true, is_true};
}

static struct access add_multiple(struct access sum, const struct access *term, int64_t factor) {
    sum.offset += factor * term->offset;
    for (int axis = 0; axis < NEST_MAX_AXES; axis++)
        sum.strides[axis] += factor * term->strides[axis];
    return sum;
}

static struct affine binary_form(const struct nest *nest, const struct value *value,
                                 const struct affine *a, const struct affine *b) {
    struct access difference = add_multiple(a->access, &b->access, -1);
    int64_t lowest, highest;
    access_range(nest, &difference, &lowest, &highest);
    switch (value->op) {
    case OP_ADD: return form_of(nest, add_multiple(a->access, &b->access, 1), value->dtype);
    case OP_SUB: return form_of(nest, difference, value->dtype);
    case OP_MUL:
        if (!is_constant(b) || llabs(b->lowest) > INT32_MAX / 4) break;
        return form_of(nest, add_multiple((struct access){0}, &a->access, b->lowest), value->dtype);
    case OP_MINIMUM: return highest <= 0 ? *a : lowest >= 0 ? *b : (struct affine){0};
    case OP_MAXIMUM: return lowest >= 0 ? *a : highest <= 0 ? *b : (struct affine){0};
    case OP_LESS: return truth(highest < 0, lowest >= 0);
    case OP_EQUAL: return truth(lowest == 0 && highest == 0, lowest > 0 || highest < 0);
    case OP_LOGICAL_AND: return truth(a->lowest && b->lowest, !a->lowest || !b->lowest);
    default: break;
    }
    return (struct affine){0};
}

// The operand that a selection always takes, or -1.
static int settled_choice(const struct value *value, const struct affine *forms) {
    if (value->kind != VALUE_OP || value->op != OP_WHERE) return -1;
    const struct affine *condition = &forms[value->operands[0]];
    return is_constant(condition) ? value->operands[condition->lowest ? 1 : 2] : -1;
}

static struct affine value_form(const struct nest *nest, const struct value *value,
                                const struct affine *forms) {
    if (value->kind == VALUE_INDEX)
        return form_of(nest, nest->accesses[value->access], value->dtype);
    if (settled_choice(value, forms) >= 0) return forms[settled_choice(value, forms)];
    if (value->kind != VALUE_OP || value->function) return (struct affine){0};
    const struct affine *a = &forms[value->operands[0]];
    const struct affine *b = &forms[value->operands[value->operand_count - 1]];
    if (!a->is_affine || !b->is_affine) return (struct affine){0};
    return value->op == OP_CAST ? form_of(nest, a->access, value->dtype)
                                : binary_form(nest, value, a, b);
}

int interior_find_forms(const struct nest *nest, struct affine *forms) {
    int count = 0;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        forms[i] = value_form(nest, value, forms);
        count += value->kind == VALUE_GATHER && forms[value->operands[0]].is_affine;
    }
    return count;
}

// ---- Parts ----

static void trim(const struct interior *interior, uint32_t axes, struct nest *nest) {
    FOR_EACH_BIT (axis, axes) {
        int64_t margin = interior->margins[axis];
        nest_narrow(nest, axis, margin, nest->extents[axis] - 2 * margin);
    }
}

struct search {
    const struct nest *whole;
    struct nest *trial;
    struct affine *forms;
};

static int count_affine_gathers(const struct search *search, const struct interior *interior) {
    nest_assign(search->trial, search->whole);
    trim(interior, search->whole->roles[AXIS_PARALLEL], search->trial);
    return interior_find_forms(search->trial, search->forms);
}

// Along an axis that runs through memory, the interior starts on a whole sector of the output.
static int64_t aligned_margin(const struct nest *nest, int axis, int64_t margin) {
    const struct store *store = &nest->stores[0];
    int64_t bytes = nest->accesses[store->access].strides[axis] * (int64_t)dtype_size(store->dtype);
    int64_t aligned = margin;
    while (llabs(bytes) < SECTOR_BYTES && aligned * bytes % SECTOR_BYTES != 0) aligned++;
    return aligned <= nest->extents[axis] / 4 ? aligned : margin;
}

static bool may_pay(const struct nest *nest, const struct device_traits *traits) {
    int gathers = 0;
    for (int i = 0; i < nest->value_count; i++) gathers += nest->values[i].kind == VALUE_GATHER;
    return gathers >= MIN_GATHERS && !nest->roles[AXIS_WIDE] && nest->axis_count < NEST_MAX_AXES &&
           nest->access_count + gathers <= NEST_MAX_ACCESSES &&
           nest_extent(nest, nest->roles[AXIS_PARALLEL] | nest->roles[AXIS_SHORT]) >=
               threshold(traits, (int64_t)traits->processors * MIN_POINTS_PER_PROCESSOR);
}

wf_status interior_choose(const struct nest *nest, const struct device_traits *traits,
                          struct arena *arena, struct interior *interior) {
    *interior = (struct interior){0};
    if (!may_pay(nest, traits)) return WF_OK;
    struct search search = {nest, nest_snapshot(arena, nest),
                            arena_alloc(arena, (size_t)nest->value_count * sizeof(struct affine))};
    if (!search.trial || !search.forms) return WF_ERROR_MEMORY;
    FOR_EACH_BIT (axis, nest->roles[AXIS_PARALLEL]) {
        interior->margins[axis] = MIN(MAX_STENCIL_REACH, nest->extents[axis] / 8);
    }
    int most = count_affine_gathers(&search, interior);
    if (most < MIN_GATHERS) return WF_OK;
    FOR_EACH_BIT (axis, nest->roles[AXIS_PARALLEL]) {
        int64_t *margin = &interior->margins[axis], enough = *margin;
        for (; enough > 0; enough /= 2) {
            *margin = enough / 2;
            if (count_affine_gathers(&search, interior) != most) break;
        }
        *margin = aligned_margin(nest, axis, enough);
        interior->axes |= (uint32_t)(*margin > 0) << axis;
    }
    return WF_OK;
}

wf_status interior_narrow(const struct interior *interior, struct arena *arena, struct nest *nest) {
    struct affine *forms = arena_alloc(arena, (size_t)nest->value_count * sizeof *forms);
    if (!forms) return WF_ERROR_MEMORY;
    trim(interior, interior->axes, nest);
    interior_find_forms(nest, forms);
    for (int i = 0; i < nest->value_count; i++) {
        struct value *value = &nest->values[i];
        int choice = settled_choice(value, forms);
        if (choice >= 0) {
            value->op = OP_CAST;
            value->operand_count = 1;
            value->operands[0] = (int16_t)choice;
        } else if (value->kind == VALUE_GATHER && forms[value->operands[0]].is_affine) {
            value->kind = VALUE_LOAD;
            value->operand_count = 0;
            value->access = nest_add_access(nest, &forms[value->operands[0]].access);
        }
    }
    nest_tidy(nest);
    return WF_OK;
}

void interior_narrow_to_border(const struct interior *interior, int axis, struct nest *nest) {
    trim(interior, interior->axes & ((1U << axis) - 1), nest);
    int64_t margin = interior->margins[axis], far_end = nest->extents[axis] - margin;
    nest_narrow(nest, axis, 0, margin);
    int side = margin > 1 ? nest_add_axis(nest, 2, AXIS_PARALLEL) : axis;
    nest->extents[side] = 2;
    for (int i = 0; i < nest->access_count; i++)
        nest->accesses[i].strides[side] = nest->accesses[i].strides[axis] * far_end;
}
