// Writes values depth first, so that few are alive at once.
#include "graph/codegen/writer.h"

static const char *write_operation(struct writer *w, const struct value *value,
                                   const struct point *point) {
    const char *operands[APPLY_MAX_INPUTS] = {0};
    for (int i = 0; i < value->operand_count; i++)
        operands[i] = copy_at(w, value->operands[i], point)->name;
    wf_dtype last = w->nest->values[value->operands[value->operand_count - 1]].dtype;
    if (!value->function && value->op == OP_CAST && last == value->dtype) return operands[0];

    struct text *text = &w->expression;
    text_truncate(text, 0);
    if (value->function) {
        text_append(text, imported_function(w, value->function));
        for (int i = 0; i < value->operand_count; i++)
            text_format(text, "%s%s", i ? ", " : "(", operands[i]);
        text_append(text, ")");
    } else {
        elementwise_write(text, value->op, last, operands);
    }
    const char *type = type_name(value->dtype);
    return define(w, value->axes, type, "(%s)(%s)", type, text_string(text));
}

static const char *write_ready(struct writer *w, int index, const struct point *point) {
    const struct value *value = &w->nest->values[index];
    const char *type = type_name(value->dtype);
    switch (value->kind) {
    case VALUE_LOAD: return write_load(w, index, point);
    case VALUE_CONSTANT: return constant_parameter(w, value->slot, value->dtype);
    case VALUE_OP: return write_operation(w, value, point);
    case VALUE_REDUCE: return write_short_reduction(w, index, point);
    case VALUE_INDEX:
        return define(w, value->axes, type, "(%s)(%s)", type,
                      write_index(w, &w->nest->accesses[value->access], point));
    default:
        return define(w, value->axes, type, "%s[%s]", array_parameter(w, value->slot, value->dtype),
                      copy_at(w, value->operands[0], point)->name);
    }
}

// Finds the next input that the frame's value lacks; -1 when it has all.
static int missing_input(struct writer *w, struct pending_value *frame) {
    const struct value *value = &w->nest->values[frame->value];
    int inputs[APPLY_MAX_INPUTS], count = value->operand_count;
    for (int i = 0; i < count; i++) inputs[i] = value->operands[i];
    if (value->kind == VALUE_REDUCE) count = reduction_inputs(w, value, inputs);
    do {
        for (int i = 0; i < count; i++)
            if (!copy_at(w, inputs[i], &frame->point)->name) return inputs[i];
    } while (next_point(w, value->reduced, &frame->point));
    return -1;
}

// A wide reduction is never reached here: its pass has named all of its copies.
const char *write_value(struct writer *w, int value, const struct point *point) {
    int depth = 0;
    for (int next = copy_at(w, value, point)->name ? -1 : value; next >= 0 || depth > 0;) {
        if (next >= 0) {
            struct pending_value *frame = &w->stack[depth];
            *frame = (struct pending_value){next, depth ? w->stack[depth - 1].point : *point};
            FOR_EACH_BIT (axis, w->nest->values[next].reduced) {
                frame->point.at[axis] = 0;
            }
            depth++;
        }
        struct pending_value *top = &w->stack[depth - 1];
        next = missing_input(w, top);
        if (next >= 0) continue;
        copy_at(w, top->value, &top->point)->name = write_ready(w, top->value, &top->point);
        depth--;
    }
    return copy_at(w, value, point)->name;
}

void write_copies(struct writer *w, int value) {
    struct point point = {0};
    do {
        write_value(w, value, &point);
    } while (next_point(w, folds_of(w, w->nest->values[value].axes), &point));
}
