// A script on a CPU. There a launch is only a call, so each statement is one, of its form's own
// kernel. That has real loops, and is compiled once whatever other forms a script has.
#include "graph/nest.h"
#include "graph/script/parts.h"
#include "kernels/job.h"

enum {
    MIN_SIMD_EXTENT = 8,
    TURNS = 4,         // terms that are joined before they meet their accumulator
    ROW_LANES = 16,    // accumulators that share a result
    STRIP_LANES = 256, // accumulators of neighbouring results
    BLOCK_WORK = 1 << 15,
    MAX_ARGUMENTS = 120,
};

// Of an operand along the vectors, where it is part of the form.
enum step {
    STEP_ANY,
    STEP_BACK,
    STEP_NONE,
    STEP_ONE,
};

static int axis_count(const struct form_key *key) {
    return key->kept_axes + key->reduced_axes;
}

static int vector_axis(const struct form_key *key) {
    return (key->runs_across ? key->kept_axes : axis_count(key)) - 1;
}

static bool is_float_sum(const struct form_key *key) {
    return key->join == OP_ADD && dtype_is_float(key->dtype);
}

bool calls_shape_form(const struct script *s, const struct statement *st, struct form_key *key) {
    const struct operand *operand = operands_of(s, st);
    key->runs_across =
        key->reduces && key->kept_axes > 0 && st->extents[key->kept_axes - 1] >= MIN_SIMD_EXTENT &&
        (st->extents[axis_count(key) - 1] < MIN_SIMD_EXTENT || statement_reads_columns(s, st, key));
    int axis = vector_axis(key);
    key->is_simd = st->extents[axis] >= MIN_SIMD_EXTENT;
    for (int i = -1; key->is_simd && i < key->value_count; i++) {
        if (i >= 0 && key->values[i].kind == FORM_OPERATION) continue;
        int32_t stride = operand++->strides[axis];
        *(i < 0 ? &key->target_step : &key->values[i].op) =
            (uint8_t)(stride >= -1 && stride <= 1 ? STEP_NONE + stride : STEP_ANY);
    }
    return 2 + (st->operand_count + 1) * (2 + axis_count(key)) <= MAX_ARGUMENTS;
}

// ---- The kernel's text ----

struct call_writer {
    const struct form_key *key;
    struct text *text;
    const char *sum_type;
};

static const char *type_of(int dtype) {
    return dtype_table[dtype].kernel_name;
}

// The target is operand 0, and the operand of value i has the number i + 1.
static void write_operand_parameters(const struct call_writer *w, int number,
                                     struct form_value value, int axes) {
    if (value.kind == FORM_OPERATION) return;
    if (value.kind == FORM_CONSTANT) {
        text_format(w->text, ", %s c%d", type_of(dtype_widened(value.dtype)), number);
        return;
    }
    if (value.kind != FORM_INDEX) text_format(w->text, ", %s a%d[]", type_of(value.dtype), number);
    text_format(w->text, ", ulong o%d", number);
    for (int axis = 0; axis < axes && value.kind != FORM_GATHER; axis++)
        text_format(w->text, ", ulong s%d_%d", number, axis);
}

static void write_position(const struct call_writer *w, int number, int step, int axes) {
    text_format(w->text, "o%d", number);
    for (int axis = 0; axis < axes; axis++) {
        if (axis != vector_axis(w->key) || step == STEP_ANY)
            text_format(w->text, " + i%d * s%d_%d", axis, number, axis);
        else if (step != STEP_NONE)
            text_format(w->text, " %c i%d", step == STEP_ONE ? '+' : '-', axis);
    }
}

static void write_values(const struct call_writer *w) {
    const struct form_key *key = w->key;
    for (int i = 0; i < key->value_count; i++) {
        const struct form_value *value = &key->values[i];
        text_format(w->text, "    %s v%02d = (%s)(", type_of(value->dtype), i,
                    type_of(value->dtype));
        if (value->kind == FORM_OPERATION) source_write_operation(w->text, key, value);
        if (value->kind == FORM_CONSTANT) text_format(w->text, "c%d", i + 1);
        if (value->kind == FORM_GATHER)
            text_format(w->text, "a%d[o%d + (ulong)v%02d]", i + 1, i + 1, value->operands[0]);
        if (value->kind == FORM_LOAD) text_format(w->text, "a%d[", i + 1);
        if (value->kind == FORM_LOAD || value->kind == FORM_INDEX)
            write_position(w, i + 1, value->op, axis_count(key));
        text_append(w->text, value->kind == FORM_LOAD ? "]);\n" : ");\n");
    }
}

static void write_store(const struct call_writer *w, const char *value) {
    text_append(w->text, "    a0[");
    write_position(w, 0, w->key->target_step, w->key->kept_axes);
    text_format(w->text, "] = (%s)%s;\n", type_of(w->key->dtype), value);
}

// Blocks share out the first axis, if that is a kept one.
static void open_loop(const struct call_writer *w, int axis) {
    text_format(w->text, "for (ulong i%d = %s; i%d < n%d; i%d++) {\n", axis,
                axis == 0 && w->key->kept_axes > 0 ? "first" : "0", axis, axis, axis);
}

static void open_loops(const struct call_writer *w, int first, int end) {
    for (int axis = first; axis < end; axis++) {
        text_append(w->text, "    ");
        open_loop(w, axis);
    }
}

static void close_loops(const struct call_writer *w, int count) {
    for (int i = 0; i < count; i++) text_append(w->text, "    }\n");
}

static void write_elementwise(const struct call_writer *w) {
    int axis = vector_axis(w->key), last = w->key->value_count - 1;
    open_loops(w, 0, axis);
    text_append(w->text, w->key->is_simd ? "    simd " : "    ");
    open_loop(w, axis);
    write_values(w);
    write_store(w, (char[]){'v', (char)('0' + last / 10), (char)('0' + last % 10), 0});
    close_loops(w, axis + 1);
}

static void open_lanes(const struct call_writer *w, const char *count) {
    text_format(w->text, "    %sfor (ulong lane = 0; lane < %s; lane++) {\n",
                w->key->is_simd ? "simd " : "", count);
}

static void write_join(const struct call_writer *w, const char *target, const char *a,
                       const char *b) {
    text_format(w->text, "    %s = ", target);
    elementwise_write(w->text, w->key->join, dtype_widened(w->key->dtype), (const char *[]){a, b});
    text_append(w->text, ";\n");
}

static void write_clearing(const struct call_writer *w, const char *count) {
    wf_dtype wide = dtype_widened(w->key->dtype);
    const wf_dtype_info *info = &dtype_table[wide];
    bool is_least = w->key->join == OP_MINIMUM;
    open_lanes(w, count);
    text_format(w->text, "    lost[lane] = 0;\n    sums[lane] = (%s)", w->sum_type);
    if (w->key->join == OP_ADD || w->key->join == OP_MUL)
        text_append(w->text, w->key->join == OP_MUL ? "1" : "0");
    else if (dtype_is_float(wide))
        text_append(w->text, is_least ? "INFINITY" : "-INFINITY");
    else
        text_format(w->text, "%lluul",
                    (unsigned long long)(is_least ? info->highest : (uint64_t)info->lowest));
    text_append(w->text, ";\n    }\n");
}

// Runs along the last axis, `turns` terms at a time for each lane, as far as those go. A sum of
// floats keeps what each step loses to rounding.
static void write_rounds(const struct call_writer *w, int turns) {
    const struct form_key *key = w->key;
    int last = axis_count(key) - 1, step = key->runs_across ? 1 : ROW_LANES;
    text_format(w->text, "    for (; next + %d < n%d; next += %d) {\n",
                turns > 1 ? turns * step - 1 : 0, last, turns * step);
    if (!key->runs_across && turns > 1) text_format(w->text, "    ulong count = %d;\n", step);
    if (!key->runs_across && turns == 1)
        text_format(w->text, "    ulong count = min(n%d - next, %dul);\n", last, step);
    open_lanes(w, "count");
    if (key->runs_across) text_format(w->text, "    ulong i%d = start + lane;\n", vector_axis(key));
    text_format(w->text,
                "    %s terms = 0;\n    unroll for (uint turn = 0; turn < %d; turn++) {\n"
                "    ulong i%d = next + turn * %d%s;\n",
                w->sum_type, turns, last, step, key->runs_across ? "" : " + lane");
    write_values(w);
    text_format(w->text, "    %s term = (%s)v%02d;\n    if (turn == 0) terms = term; else",
                w->sum_type, w->sum_type, key->value_count - 1);
    write_join(w, "terms", "terms", "term");
    text_format(w->text, "    }\n    %s before = sums[lane];\n    %s", w->sum_type, w->sum_type);
    write_join(w, "after", "before", "terms");
    text_append(w->text, "    sums[lane] = after;\n");
    if (is_float_sum(key)) text_append(w->text, "    lost[lane] += terms - (after - before);\n");
    close_loops(w, 2);
}

static void write_terms(const struct call_writer *w) {
    open_loops(w, w->key->kept_axes, axis_count(w->key) - 1);
    text_append(w->text, "    ulong next = 0;\n");
    if (w->key->is_simd) write_rounds(w, TURNS);
    write_rounds(w, 1);
    close_loops(w, w->key->reduced_axes - 1);
}

static void write_reduction_across(const struct call_writer *w) {
    int axis = vector_axis(w->key);
    open_loops(w, 0, axis);
    text_format(w->text,
                "    for (ulong start = %s; start < n%d; start += %d) {\n"
                "    ulong count = min(n%d - start, %dul);\n",
                axis ? "0" : "first", axis, STRIP_LANES, axis, STRIP_LANES);
    write_clearing(w, "count");
    write_terms(w);
    open_lanes(w, "count");
    text_format(w->text, "    ulong i%d = start + lane;\n", axis);
    write_store(w, "settle(sums[lane], lost[lane])");
    close_loops(w, axis + 2);
}

static void write_reduction_along(const struct call_writer *w) {
    text_format(w->text, "    ulong used = min(n%d, %dul);\n", vector_axis(w->key), ROW_LANES);
    open_loops(w, 0, w->key->kept_axes);
    write_clearing(w, "used");
    write_terms(w);
    text_format(w->text,
                "    %s total = settle(sums[0], lost[0]);\n"
                "    for (ulong lane = 1; lane < used; lane++) {\n"
                "    %s term = settle(sums[lane], lost[lane]);\n",
                w->sum_type, w->sum_type);
    write_join(w, "total", "total", "term");
    close_loops(w, 1);
    write_store(w, "total");
    close_loops(w, w->key->kept_axes);
}

void calls_write_kernel(struct text *text, const struct form_key *key) {
    wf_dtype wide = dtype_widened(key->dtype);
    const struct call_writer w = {key, text, type_of(wide)};
    if (key->reduces)
        text_format(text, "%s settle(%s sum, %s lost) { return %s; }\n", w.sum_type, w.sum_type,
                    w.sum_type, is_float_sum(key) ? "isnan(sum + lost) ? sum : sum + lost" : "sum");
    text_append(text, "unchecked kernel void statement(ulong span");
    for (int axis = 0; axis < axis_count(key); axis++) text_format(text, ", ulong n%d", axis);
    write_operand_parameters(&w, 0, (struct form_value){FORM_LOAD, .dtype = key->dtype},
                             key->kept_axes);
    for (int i = 0; i < key->value_count; i++)
        write_operand_parameters(&w, i + 1, key->values[i], axis_count(key));
    text_append(text, ") {\n");
    if (key->kept_axes > 0)
        text_append(text, "    ulong first = scope_id(GRID, BLOCK) * span;\n"
                          "    n0 = min(first + span, n0);\n");
    if (key->reduces)
        text_format(text, "    shared %s sums[%d];\n    shared %s lost[%d];\n", w.sum_type,
                    STRIP_LANES, w.sum_type, STRIP_LANES);
    (!key->reduces      ? write_elementwise
     : key->runs_across ? write_reduction_across
                        : write_reduction_along)(&w);
    text_append(text, "}\n");
}

// ---- Running ----

wf_status calls_get_kernels(struct script *s) {
    for (int i = 0; i < s->form_count; i++) {
        struct form *form = s->used_forms[i];
        if (form->own_kernel) continue;
        struct text source = {0};
        struct kernel *kernel = NULL;
        calls_write_kernel(&source, &form->key);
        struct lang_request request = {.source = text_string(&source), .trusted = true};
        TRY(forms_compile(s, &source, &request, &kernel));
        form->own_kernel = kernel_retain(kernel);
    }
    return WF_OK;
}

static struct argument number_argument(int64_t number) {
    return (struct argument){.value.i = number};
}

static wf_status launch_statement(const struct script *s, const struct statement *st,
                                  struct buffer *scratch) {
    const struct form_key *key = &st->form->key;
    struct argument arguments[MAX_ARGUMENTS], *next = arguments + 1;
    struct launch launch = {.arguments = arguments,
                            .work = (uint64_t)(st->count * st->length) * st->form->cost};
    for (int axis = 0; axis < axis_count(key); axis++) *next++ = number_argument(st->extents[axis]);
    for (int i = 0; i < st->operand_count; i++) {
        const struct operand *operand = &operands_of(s, st)[i];
        if (operand_has_array(operand)) {
            const struct array *array = &s->arrays.items[operand->array];
            *next++ = (struct argument){.buffer = array->buffer ? array->buffer : scratch};
            *next++ = number_argument((int64_t)array->start + operand->number.i);
            launch.bytes_moved += array_bytes(operand_points(st, key, operand), array->dtype);
        } else {
            *next++ = (struct argument){.value = operand->number};
        }
        if (operand->kind == FORM_CONSTANT || operand->kind == FORM_GATHER) continue;
        for (int axis = 0; axis < (i ? axis_count(key) : key->kept_axes); axis++)
            *next++ = number_argument(operand->strides[axis]);
    }
    int64_t extent = key->kept_axes ? st->extents[0] : 1, unit = vector_axis(key) ? 1 : STRIP_LANES;
    int64_t most =
        MIN((int64_t)launch.work / threshold(s->traits, BLOCK_WORK) + 1, s->traits->processors);
    int64_t span = most > 1 ? ceil_div(extent, most * unit) * unit : extent;
    arguments[0] = number_argument(span);
    launch.argument_count = (size_t)(next - arguments);
    launch.grid[0] = most > 1 ? (uint32_t)ceil_div(extent, span) : 1;
    return kernel_launch(st->form->own_kernel, &launch);
}

wf_status calls_launch(const struct script *s, struct buffer *scratch) {
    for (size_t i = 0; i < s->statements.count; i++)
        TRY(launch_statement(s, &s->statements.items[i], scratch));
    return WF_OK;
}
