// Whether a thread for each element of an array reaches all of it. That holds where an index into
// it grows, from one block to the next, by at least the block's threads. What is not shown to grow
// so, such as a remainder or a helper's result, counts as not growing.
#include "lang/chunk.h"

#include <math.h>

static struct growth larger(struct growth a, struct growth b) {
    for (int axis = 0; axis < 3; axis++) {
        a.step[axis] = MAX(a.step[axis], b.step[axis]);
        a.unknown_factors[axis] = MAX(a.unknown_factors[axis], b.unknown_factors[axis]);
    }
    return a;
}

// A factor that is not a constant is taken to be at least 1.
static struct growth times(struct growth growth, const struct term *factor) {
    for (int axis = 0; axis < 3; axis++) {
        if (lang_is_constant(factor))
            growth.step[axis] *= (float)fabs(lang_constant_value(factor->type.dtype, factor->bits));
        else
            growth.unknown_factors[axis] += growth.step[axis] > 0;
    }
    return growth;
}

static struct growth scaled(struct growth growth, double factor) {
    for (int axis = 0; axis < 3; axis++) growth.step[axis] *= (float)factor;
    return growth;
}

static struct growth of_operands(const struct term *term, size_t count) {
    struct growth growth = {0};
    for (size_t i = 0; i < count; i++) growth = larger(growth, lang_growth(term->operands[i]));
    return growth;
}

static struct growth of_operation(const struct term *term) {
    const struct term *a = term->operands[0], *b = term->operands[term->count - 1];
    double constant = lang_is_constant(b) ? lang_constant_value(b->type.dtype, b->bits) : 0;
    switch (term->detail) {
    case OPERATION_ADD:
    case OPERATION_SUBTRACT:
    case OPERATION_OR:
    case OPERATION_XOR:
    case OPERATION_MIN:
    case OPERATION_MAX:
    case OPERATION_SELECT: return of_operands(term, 2);
    case OPERATION_MULTIPLY: return larger(times(lang_growth(a), b), times(lang_growth(b), a));
    case OPERATION_DIVIDE: return scaled(lang_growth(a), constant > 0 ? 1 / constant : 0);
    case OPERATION_SHIFT_LEFT: return scaled(lang_growth(a), exp2(constant));
    case OPERATION_SHIFT_RIGHT: return scaled(lang_growth(a), constant > 0 ? exp2(-constant) : 0);
    default: return (struct growth){0};
    }
}

struct growth lang_growth(const struct term *term) {
    struct growth growth = {0};
    if (term->kind == TERM_VARIABLE) return term->variable->growth;
    if (term->kind == TERM_POSITION) growth.step[term->bits] = term->detail == POSITION_BLOCK;
    if (term->kind == TERM_CAST) return of_operands(term, term->count);
    return term->kind == TERM_OPERATION ? of_operation(term) : growth;
}

// A launch lays x along the array's last axis, so no later axis may run faster than it.
void lang_note_access(struct compiler *compiler, const struct term *element) {
    struct variable *array = element->variable;
    if (array->storage != STORAGE_ARRAY_ARGUMENT || compiler->module->is_trusted) return;
    const uint32_t *block = compiler->module->block;
    struct growth growth = lang_growth(element->operands[0]);
    for (int axis = 0; axis <= lang_last_axis(block); axis++) {
        growth.step[axis] /= (float)block[axis];
        if (!(growth.step[axis] >= 1)) return;
        if (axis == 0) continue;
        int more_factors = growth.unknown_factors[axis] - growth.unknown_factors[axis - 1];
        if (more_factors < 0 || (!more_factors && growth.step[axis] < growth.step[axis - 1]))
            return;
    }
    array->keeps_pace = true;
}

static bool chain_keeps_pace(const struct lang_module *module, const struct chunk *link) {
    while (link->parent) link = link->parent;
    struct scope owner = link->transition.to;
    if (owner.level == LEVEL_THREAD) return true;
    uint32_t threads = owner.level == LEVEL_BLOCK ? lang_block_threads(module) : owner.warp_size;
    return (link->map.kind == MAP_CONTINUOUS || link->map.kind == MAP_LINEAR) &&
           lang_is_constant(link->map.width) && link->map.width->bits >= threads;
}

static bool keeps_pace(const struct lang_module *module, const struct variable *array) {
    return array->keeps_pace || (array->last_link && chain_keeps_pace(module, array->last_link));
}

enum lang_coverage lang_coverage(const struct lang_module *module, size_t parameter) {
    const struct variable *array = module->arguments[parameter];
    if (!array->is_atomic && !array->is_scattered)
        return keeps_pace(module, array) ? LANG_THREAD_FOR_EACH : LANG_NOT_SHOWN;
    for (size_t i = 0; i < module->parameter_count; i++)
        if (keeps_pace(module, module->arguments[i])) return LANG_SCATTERED;
    return LANG_NOT_SHOWN;
}
