#include "graph/epilogue.h"

enum {
    // A kernel has a copy of the text for each result of a thread.
    MAX_VALUES = 48,
    MAX_WORK = 128,
    ROUTINE_BINDINGS = 5, // its own arrays, the result, and the words for faults
};

// Where a load finds the element that goes with a row and a column of the output.
struct placement {
    int64_t offset, row_stride, column_stride;
};

struct candidate {
    const struct fusion *fusion;
    const struct nest *nest;
    int output;      // the routine's, by its place in the walk
    int64_t columns; // the size of that output's last axis
};

static bool find_placement(const struct candidate *c, const struct value *load,
                           struct placement *placement) {
    const struct access *access = &c->nest->accesses[load->access];
    const struct access *dense = &c->nest->accesses[c->nest->stores[0].access];
    *placement = (struct placement){.offset = access->offset};
    for (int axis = 0; axis < c->nest->axis_count; axis++) {
        if (dense->strides[axis] == 1) placement->column_stride = access->strides[axis];
        if (dense->strides[axis] == c->columns) placement->row_stride = access->strides[axis];
    }
    for (int axis = 0; axis < c->nest->axis_count; axis++) {
        int64_t step = dense->strides[axis];
        bool is_row = step % c->columns == 0;
        if (!is_row && c->columns % (step * c->nest->extents[axis]) != 0) return false;
        int64_t expected =
            is_row ? step / c->columns * placement->row_stride : step * placement->column_stride;
        if (access->strides[axis] != expected) return false;
    }
    return true;
}

static bool fits_one_binding(const struct fusion *fusion, const struct node *node) {
    if (node->kind == NODE_VIEW) node = node->inputs[0];
    return node_bytes(node) <= fusion->traits->max_binding_bytes;
}

static bool can_take_value(const struct candidate *c, const struct value *value) {
    struct placement placement;
    // The work is also done on a tile's padding, where it must not raise a fault.
    if (value->kind == VALUE_OP) return !value_can_fault(value);
    if (value->kind != VALUE_LOAD) return value->kind == VALUE_CONSTANT;
    if (!fits_one_binding(c->fusion, fusion_node(c->fusion, value->slot))) return false;
    return value->slot == c->output ? value->access == c->nest->stores[0].access
                                    : find_placement(c, value, &placement);
}

static bool find_candidate(const struct fusion *fusion, int group, struct candidate *c) {
    const struct node *call = fusion_node(fusion, fusion->groups[group].members[0]);
    if (!call->call->routine->takes_epilogue || group + 1 == fusion->group_count) return false;
    const struct group *next = &fusion->groups[group + 1];
    const struct node *output = call->call->results[0].node,
                      *result = fusion_node(fusion, next->members[0]);
    if (!next->nest || next->member_count > 1 || result->kind == NODE_UPDATE ||
        result->count != output->count || next->nest->value_count > MAX_VALUES ||
        nest_work(next->nest) > MAX_WORK || !fits_one_binding(fusion, result))
        return false;
    for (int i = 0; i < call->input_count; i++)
        if (!fits_one_binding(fusion, call->inputs[i])) return false;

    *c = (struct candidate){fusion, next->nest, (int)output->walk_index,
                            output->shape.dims[output->shape.rank - 1]};
    uint32_t bindings = ROUTINE_BINDINGS;
    bool reads_output = false;
    for (int i = 0; i < c->nest->value_count; i++) {
        const struct value *value = &c->nest->values[i];
        if (!can_take_value(c, value)) return false;
        reads_output |= value->kind == VALUE_LOAD && value->slot == c->output;
        bindings += value->kind == VALUE_LOAD && value->slot != c->output;
    }
    return reads_output && bindings <= MIN(fusion->traits->max_bindings, ROUTINE_BINDINGS + 4);
}

// ---- Text ----

struct draft {
    struct text parameters, statements;
    struct argument_source sources[EPILOGUE_MAX_ARGUMENTS];
    size_t source_count;
    const char *names[MAX_VALUES];
};

static void write_load(struct draft *draft, const struct candidate *c, int index) {
    const struct value *load = &c->nest->values[index];
    struct placement placement;
    find_placement(c, load, &placement);
    text_format(&draft->parameters, ", const %s array%d[], I offset%d, I down%d, I across%d",
                dtype_table[load->dtype].kernel_name, index, index, index, index);
    const int64_t numbers[] = {placement.offset, placement.row_stride, placement.column_stride};
    draft->sources[draft->source_count++] =
        (struct argument_source){.kind = SOURCE_BUFFER, .slot = load->slot};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        draft->sources[draft->source_count++] =
            (struct argument_source){.kind = SOURCE_NUMBER, .number = (uint64_t)numbers[i]};
    // Leaving out a stride of 0 lets the compiler load a bias once for all rows.
    text_format(&draft->statements, "array%d[offset%d", index, index);
    if (placement.row_stride) text_format(&draft->statements, " + out_row * down%d", index);
    if (placement.column_stride) text_format(&draft->statements, " + out_column * across%d", index);
    text_append(&draft->statements, "]");
}

static void write_value(struct draft *draft, const struct candidate *c, int index) {
    const struct value *value = &c->nest->values[index];
    const char *type = dtype_table[value->dtype].kernel_name;
    text_format(&draft->statements, "%s %s = (%s)(", type, draft->names[index], type);
    if (value->kind == VALUE_CONSTANT) {
        text_format(&draft->parameters, ", %s number%d",
                    dtype_table[dtype_widened(value->dtype)].kernel_name, index);
        draft->sources[draft->source_count++] =
            (struct argument_source){.kind = SOURCE_CONSTANT, .slot = value->slot};
        text_format(&draft->statements, "number%d", index);
    } else if (value->kind == VALUE_OP) {
        const char *operands[ELEMENTWISE_MAX_ARITY] = {0};
        for (int i = 0; i < value->operand_count; i++)
            operands[i] = draft->names[value->operands[i]];
        wf_dtype last = c->nest->values[value->operands[value->operand_count - 1]].dtype;
        elementwise_write(&draft->statements, value->op, last, operands);
    } else if (value->slot == c->output) {
        text_append(&draft->statements, "output");
    } else {
        write_load(draft, c, index);
    }
    text_append(&draft->statements, ");\n");
}

static wf_status write_text(struct draft *draft, const struct candidate *c, struct arena *arena,
                            struct planned_epilogue *planned) {
    for (int i = 0; i < c->nest->value_count; i++) {
        if (!(draft->names[i] = arena_format(arena, "value%d", i))) return WF_ERROR_MEMORY;
        write_value(draft, c, i);
    }
    text_format(&draft->statements, "finished = %s;\n", draft->names[c->nest->stores[0].value]);
    TRY(text_status(&draft->parameters));
    TRY(text_status(&draft->statements));
    planned->text.parameters = arena_format(arena, "%s", text_string(&draft->parameters));
    planned->text.statements = arena_format(arena, "%s", text_string(&draft->statements));
    planned->text.argument_count = draft->source_count;
    planned->sources = arena_copy(arena, draft->sources, sizeof draft->sources);
    return planned->text.parameters && planned->text.statements && planned->sources
               ? WF_OK
               : WF_ERROR_MEMORY;
}

wf_status epilogue_plan(const struct fusion *fusion, int group, struct arena *arena,
                        const struct planned_epilogue **planned) {
    struct candidate c;
    *planned = NULL;
    if (!find_candidate(fusion, group, &c)) return WF_OK;
    struct planned_epilogue *epilogue = arena_alloc(arena, sizeof *epilogue);
    if (!epilogue) return WF_ERROR_MEMORY;
    epilogue->node = fusion->groups[group + 1].members[0];
    epilogue->keeps_output =
        fusion->facts[c.output].survives || fusion->facts[c.output].last_reader > group + 1;
    struct draft draft = {0};
    wf_status status = write_text(&draft, &c, arena, epilogue);
    text_free(&draft.parameters);
    text_free(&draft.statements);
    *planned = epilogue;
    return status;
}

// ---- Running ----

static wf_status create_tensor(const struct node *node, bool has_buffer, struct tensor *tensor) {
    *tensor = (struct tensor){.dtype = node->dtype};
    layout_dense(&tensor->layout, &node->shape);
    return has_buffer ? buffer_create(node->device, node_bytes(node), &tensor->buffer) : WF_OK;
}

static wf_status call_routine(const struct walk *walk, const struct step *step,
                              const struct tensor *output, const struct epilogue *epilogue) {
    struct node *node = walk->entries[step->call].node;
    struct tensor inputs[ROUTINE_MAX_OPERANDS];
    struct argument arguments[EPILOGUE_MAX_ARGUMENTS];
    struct buffer *read[ROUTINE_MAX_OPERANDS + EPILOGUE_MAX_ARGUMENTS];
    size_t read_count = call_inputs(node, inputs, read);
    for (size_t i = 0; i < epilogue->argument_count; i++) {
        const struct argument_source *source = &step->epilogue->sources[i];
        const struct node *from = walk->entries[source->slot].node;
        arguments[i] = (struct argument){.value.u = source->number};
        if (source->kind == SOURCE_CONSTANT) arguments[i].value = from->value;
        if (source->kind == SOURCE_BUFFER) read[read_count++] = arguments[i].buffer = from->buffer;
    }
    struct epilogue bound = *epilogue;
    bound.arguments = arguments;
    TRY(faults_prepare(walk->graph));
    uint64_t serial = device_fault_serial(node->device);
    TRY(node->call->routine->run(&(struct routine_call){node->device, inputs, node->input_count,
                                                        output, 1, node->call->settings, &bound}));
    struct buffer *written[] = {epilogue->result.buffer, output->buffer};
    faults_track(walk->graph, serial, read, read_count, written, output->buffer ? 2 : 1);
    return WF_OK;
}

wf_status epilogue_run(const struct walk *walk, const struct step *step) {
    struct node *output_node = walk->entries[step->call].node->call->results[0].node;
    struct node *result_node = walk->entries[step->epilogue->node].node;
    struct epilogue epilogue = step->epilogue->text;
    struct tensor output;
    wf_status status = create_tensor(output_node, step->epilogue->keeps_output, &output);
    if (status == WF_OK) status = create_tensor(result_node, true, &epilogue.result);
    if (status == WF_OK) status = call_routine(walk, step, &output, &epilogue);
    if (status != WF_OK) {
        buffer_release(output.buffer);
        buffer_release(epilogue.result.buffer);
        return status;
    }
    if (output.buffer) node_settle(output_node, output.buffer);
    node_settle(result_node, epilogue.result.buffer);
    return WF_OK;
}
