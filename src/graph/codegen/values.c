// Writes values depth first, so that few are alive at once.
#include "graph/codegen/addresses.h"

// The first index of the aligned four that holds the point's, or NULL where lanes are not those.
static const char *aligned_draw(struct writer *w, const struct access *indices,
                                struct point point) {
    const struct schedule *schedule = w->schedule;
    if (w->can_fault && (schedule->is_ragged || schedule->is_flat)) return NULL;
    if (schedule->is_flat)
        return indices == &w->nest->accesses[w->nest->stores[0].access] ? w->flat_start : NULL;
    if (schedule_shift_aligns(schedule, indices)) return shifted_vector(w, indices, point);
    struct dense_run run = run_of(w, indices, true);
    point.at[FOLD_LANE] = 0;
    return run.is_vector && run.axes == lane_bit(schedule) ? write_position(w, indices, &point)
                                                           : NULL;
}

static const char *write_drawn_lane(struct writer *w, const struct value *value,
                                    const struct point *point, const char *const *operands) {
    const struct access *indices = value_draw_indices(w->nest, value);
    const char *first = indices ? aligned_draw(w, indices, *point) : NULL;
    if (!first) return NULL;
    const char *four = define(w, value->axes, writer_format(w, "%s4", type_name(value->dtype)),
                              "%s4((long)(%s), %s, %s)", elementwise_table[value->op].name, first,
                              operands[1], operands[2]);
    return writer_format(w, "%s.%c", four,
                         "xyzw"[point->at[w->schedule->is_flat ? FOLD_REPEAT : FOLD_LANE]]);
}

static const char *write_operation(struct writer *w, const struct value *value,
                                   const struct point *point) {
    const char *operands[APPLY_MAX_INPUTS] = {0};
    for (int i = 0; i < value->operand_count; i++)
        operands[i] = copy_at(w, value->operands[i], point)->name;
    wf_dtype last = w->nest->values[value->operands[value->operand_count - 1]].dtype;
    if (!value->function && value->op == OP_CAST && last == value->dtype) return operands[0];

    const char *drawn = write_drawn_lane(w, value, point, operands);
    if (drawn) return drawn;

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

static int switched_input(const struct value *value, const struct point *point) {
    return value->operands[value->takes_second >> point->at[__builtin_ctz(value->switched)] & 1];
}

static const char *write_ready(struct writer *w, int index, const struct point *point) {
    const struct value *value = &w->nest->values[index];
    const char *type = type_name(value->dtype);
    switch (value->kind) {
    case VALUE_LOAD: return write_load(w, index, point);
    case VALUE_CONSTANT: return constant_parameter(w, value->slot, value->dtype);
    case VALUE_OP: return write_operation(w, value, point);
    case VALUE_REDUCE: return write_short_reduction(w, index, point);
    case VALUE_SCAN: return write_short_scan(w, index, *point);
    case VALUE_SWITCH: return copy_at(w, switched_input(value, point), point)->name;
    case VALUE_INDEX:
        return define(w, value->axes, type, "(%s)(%s)", type,
                      write_position(w, &w->nest->accesses[value->access], point));
    default: return write_gather(w, index, point);
    }
}

// Finds the next input that the frame's value lacks; -1 when it has all.
static int missing_input(struct writer *w, struct pending_value *frame) {
    const struct value *value = &w->nest->values[frame->value];
    int inputs[APPLY_MAX_INPUTS], count = value->operand_count;
    for (int i = 0; i < count; i++) inputs[i] = value->operands[i];
    if (value->kind == VALUE_SWITCH) inputs[0] = switched_input(value, &frame->point), count = 1;
    if (value->kind == VALUE_REDUCE) count = reduction_inputs(w, value, inputs);
    do {
        for (int i = 0; i < count; i++)
            if (!copy_at(w, inputs[i], &frame->point)->name) return inputs[i];
    } while (next_point(w, value->reduced | value->scanned, &frame->point));
    return -1;
}

// A wide reduction or scan is never reached here: its pass has named all of its copies.
const char *write_value(struct writer *w, int value, const struct point *point) {
    int depth = 0;
    for (int next = copy_at(w, value, point)->name ? -1 : value; next >= 0 || depth > 0;) {
        if (next >= 0) {
            struct pending_value *frame = &w->stack[depth];
            *frame = (struct pending_value){next, depth ? w->stack[depth - 1].point : *point};
            FOR_EACH_BIT (axis, w->nest->values[next].reduced | w->nest->values[next].scanned) {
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
