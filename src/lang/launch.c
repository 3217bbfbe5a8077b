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
                       const struct node *node, uint64_t *bits) {
    struct lang_field field = {kind, node->variable->parameter, (uint32_t)node->detail, WF_UINT64,
                               0};
    if (evaluation->read(evaluation->launch, &field, bits) != WF_OK) return false;
    *bits = lang_wrap(node->type.dtype, *bits);
    return true;
}

// Returns whether the value is an integer that the launch's arguments settle.
static bool evaluate(struct evaluation *evaluation, const struct node *node, uint64_t *bits) {
    uint64_t operands[3] = {0};
    if (--evaluation->steps_left < 0 || dtype_is_float(node->type.dtype) || node->count > 3)
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (!evaluate(evaluation, node->operands[i], &operands[i])) return false;
    switch (node->kind) {
    case NODE_CONSTANT: *bits = node->bits; return true;
    case NODE_LENGTH: return read_field(evaluation, LANG_FIELD_LENGTH, node, bits);
    case NODE_DIM: return read_field(evaluation, LANG_FIELD_DIM, node, bits);
    case NODE_VARIABLE:
        if (node->variable->storage == STORAGE_SCALAR_ARGUMENT)
            return read_field(evaluation, LANG_FIELD_SCALAR, node, bits);
        return !node->variable->is_assigned && evaluate(evaluation, node->variable->initial, bits);
    case NODE_CAST:
        *bits = lang_constant_cast(node->operands[0]->type.dtype, operands[0], node->type.dtype);
        return true;
    case NODE_OPERATION:
        *bits = node->detail == OP_SELECT ? operands[!operands[2]]
                                          : lang_fold((enum operation)node->detail,
                                                      node->operands[0]->type.dtype, operands);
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
