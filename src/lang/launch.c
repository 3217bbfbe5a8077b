// The preconditions of scopes and maps that depend on a launch. What the host cannot work out is
// left to the kernel, where a broken precondition makes every index invalid.
#include "base/error.h"
#include "lang/tree.h"

struct evaluation {
    lang_field_reader *read;
    const void *launch;
    int steps_left;
};

static bool read_field(struct evaluation *evaluation, enum lang_field_kind kind,
                       const struct term *term, uint64_t *bits) {
    struct lang_field field = {kind, term->variable->parameter, (uint32_t)term->detail, WF_UINT64,
                               0};
    if (evaluation->read(evaluation->launch, &field, bits) != WF_OK) return false;
    *bits = lang_wrap(term->type.dtype, *bits);
    return true;
}

// Returns whether the value is an integer that the launch's arguments settle.
static bool evaluate(struct evaluation *evaluation, const struct term *term, uint64_t *bits) {
    uint64_t operands[3] = {0};
    if (--evaluation->steps_left < 0 || dtype_is_float(term->type.dtype) || term->count > 3)
        return false;
    for (size_t i = 0; i < term->count; i++)
        if (!evaluate(evaluation, term->operands[i], &operands[i])) return false;
    switch (term->kind) {
    case TERM_CONSTANT: *bits = term->bits; return true;
    case TERM_LENGTH: return read_field(evaluation, LANG_FIELD_LENGTH, term, bits);
    case TERM_DIM: return read_field(evaluation, LANG_FIELD_DIM, term, bits);
    case TERM_VARIABLE:
        if (term->variable->storage == STORAGE_SCALAR_ARGUMENT)
            return read_field(evaluation, LANG_FIELD_SCALAR, term, bits);
        return !term->variable->is_assigned && evaluate(evaluation, term->variable->initial, bits);
    case TERM_CAST:
        *bits = lang_constant_cast(term->operands[0]->type.dtype, operands[0], term->type.dtype);
        return true;
    case TERM_OPERATION:
        *bits =
            term->detail == OPERATION_SELECT
                ? operands[!operands[2]]
                : lang_fold((enum operation)term->detail, term->operands[0]->type.dtype, operands);
        return true;
    default: return false;
    }
}

wf_status lang_check_launch(const struct lang_module *module, const uint32_t grid[3],
                            lang_field_reader *read, const void *launch) {
    const struct token *map = module->needs_flat_grid;
    if (map && grid[2] > 1)
        return error_set(
            WF_ERROR_VALUE,
            "%s:%d: in kernel '%s': map_2d needs a grid with one block along z, not %u",
            map->source->file, map->line, lang_kernel_name(module), grid[2]);
    if ((double)grid[0] * grid[1] * grid[2] * module->ids_per_block > UINT32_MAX)
        return error_set(WF_ERROR_LIMIT,
                         "kernel '%s' numbers the members of its grid in 32 bits, and %u x %u x %u "
                         "blocks of %u are too many; give each more work",
                         lang_kernel_name(module), grid[0], grid[1], grid[2],
                         module->ids_per_block);
    for (const struct precondition *each = module->preconditions; each; each = each->next) {
        uint64_t holds;
        if (evaluate(&(struct evaluation){read, launch, 200}, each->holds, &holds) && !holds)
            return error_set(WF_ERROR_VALUE, "%s", each->message);
    }
    return WF_OK;
}
