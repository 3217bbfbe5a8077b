// A CPU kernel's passes over the wide axes. Each lane of a vector has accumulators of its own: the
// lanes either share a row and are joined at its end, or take neighbouring rows.
#include "graph/codegen/loops.h"

enum {
    MIN_KEPT_COST = 12,  // less is computed again in a later pass
    MAX_KEPT_COPIES = 8, // of all values
    MAX_SCALAR_JOIN = 8,
};

struct pass {
    int phase;
    bool is_last, reduces;
    bool is_needed[MAX_VALUES];
    const char *fills[MAX_VALUES]; // arrays that get a value of each point of the row
};

static bool reduces_in(const struct outline *o, const struct pass *pass, int value) {
    const struct value *reduction = &o->nest->values[value];
    return value_is_wide(o->nest, reduction) && reduction->phase == pass->phase;
}

#define FOR_EACH_REDUCTION(value, o, pass)                           \
    for (int value = 0; (value) < (o)->nest->value_count; (value)++) \
        if (reduces_in(o, pass, value))

static void begin(const struct outline *o, int phase, struct pass *pass) {
    const struct nest *nest = o->nest;
    *pass = (struct pass){.phase = phase, .is_last = phase == nest_pass_count(nest)};
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (!value_is_joined(nest, value) || value->phase != phase) continue;
        pass->reduces |= value_is_wide(nest, value);
        for (int k = 0; k < value->operand_count; k++) pass->is_needed[value->operands[k]] = true;
    }
    for (int i = 0; pass->is_last && i < nest->store_count; i++)
        pass->is_needed[nest->stores[i].value] |= store_is_along_row(nest, &nest->stores[i]);
    mark_inputs(o, pass->is_needed);
}

// ---- Accumulators ----

static wf_dtype index_dtype_of(const struct outline *o, const struct value *reduction) {
    return o->nest->values[reduction->operands[1]].dtype;
}

static void declare_sums(struct outline *o, const struct pass *pass) {
    FOR_EACH_REDUCTION(i, o, pass) {
        const struct value *reduction = &o->nest->values[i];
        wf_dtype dtype = accumulator_dtype(o->w, reduction);
        size_t copies = copy_count(o, i);
        o->sums[i].state = declare_array(o, dtype, copies, o->loops->width);
        if (value_is_arg_reduction(reduction))
            o->sums[i].index =
                declare_array(o, index_dtype_of(o, reduction), copies, o->loops->width);
        if (reduction_is_float_sum(reduction))
            o->sums[i].error = declare_array(o, dtype, copies, o->loops->width);
    }
}

static struct copy read_sum(struct outline *o, int value, size_t copy, const char *lane) {
    const struct value *reduction = &o->nest->values[value];
    const struct copy *arrays = &o->sums[value];
    const char *type = type_name(accumulator_dtype(o->w, reduction));
    struct copy sum = {.state = define(o->w, 0, type, "%s[%zu][%s]", arrays->state, copy, lane)};
    if (arrays->index)
        sum.index = define(o->w, 0, type_name(index_dtype_of(o, reduction)), "%s[%zu][%s]",
                           arrays->index, copy, lane);
    if (arrays->error) sum.error = define(o->w, 0, type, "%s[%zu][%s]", arrays->error, copy, lane);
    return sum;
}

static void write_sum(struct outline *o, int value, size_t copy, const char *lane,
                      struct copy sum) {
    const struct copy *arrays = &o->sums[value];
    const char *parts[][2] = {
        {arrays->state, sum.state}, {arrays->index, sum.index}, {arrays->error, sum.error}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i][0] && parts[i][1])
            write_line(o->w, "%s[%zu][%s] = %s;", parts[i][0], copy, lane, parts[i][1]);
}

static void clear_sums(struct outline *o, const struct pass *pass, const char *lane) {
    FOR_EACH_REDUCTION(i, o, pass) {
        struct copy empty = {
            .state = write_identity(o->w, &o->nest->values[i]), .index = "0", .error = "0"};
        for (size_t copy = 0; copy < copy_count(o, i); copy++) write_sum(o, i, copy, lane, empty);
    }
}

// One round of one lane.
static void write_round(struct outline *o, const struct pass *pass, const char *lane) {
    FOR_EACH_REDUCTION(i, o, pass) {
        const struct value *reduction = &o->nest->values[i];
        struct point point = {0};
        size_t copy = 0;
        do {
            struct copy before = read_sum(o, i, copy, lane);
            write_sum(o, i, copy++, lane, write_step(o->w, reduction, &point, before));
        } while (next_point(o->w, folds_of(o->w, reduction->axes), &point));
    }
}

static void open_outer_wide_loops(struct outline *o) {
    const struct axis_list *wide = &o->w->schedule->wide;
    for (int i = 0; i < wide->count - 1; i++)
        set_axis_index(o, wide->axes[i], open_loop(o, o->ranges[wide->axes[i]], false));
}

// Opens the loop of rounds that are whole, or of single turns that take the rest.
static void open_rounds(struct outline *o, const char *counter, int step, bool is_rest) {
    struct writer *w = o->w;
    w->turns = is_rest ? 1 : w->schedule->wide_repeats;
    open_scope(o, "for (; %s + %d < %s; %s += %d)", counter, is_rest ? 0 : step * w->turns - 1,
               o->ranges[innermost(&w->schedule->wide)].end, counter, step * w->turns);
}

static const char *declare_counter(struct outline *o) {
    const char *counter = writer_new_name(o->w);
    write_line(o->w, "ulong %s = %s;", counter, o->ranges[innermost(&o->w->schedule->wide)].first);
    return counter;
}

// ---- Lanes that share a row ----

// Keeps the dear values of this pass that a later one starts from, and the terms of scans.
static void choose_fills(struct outline *o, struct pass *pass) {
    const struct nest *nest = o->nest;
    uint32_t wide = nest->roles[AXIS_WIDE];
    bool is_wanted[MAX_VALUES] = {0};
    int costs[MAX_VALUES] = {0};
    for (int i = 0; i < nest->store_count && !pass->is_last; i++)
        is_wanted[nest->stores[i].value] = true;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        is_wanted[i] |= value_is_joined(nest, value) && value->phase > pass->phase;
        if (value->kind != VALUE_OP || !(value->axes & wide) || o->kept[i]) continue;
        for (int k = 0; k < value->operand_count; k++)
            costs[i] = MAX(costs[i], costs[value->operands[k]]);
        costs[i] += operation_cost(value->op, value->function);
    }
    bool fits = o->w->schedule->wide.count == 1 && nest_extent(nest, wide) <= MAX_KEPT_ROW;
    for (int i = nest->value_count - 1; i >= 0; i--) {
        const struct value *value = &nest->values[i];
        bool scans = value_is_wide_scan(nest, value) && value->phase == pass->phase;
        bool is_dear = is_wanted[i] && pass->is_needed[i] && costs[i] >= MIN_KEPT_COST &&
                       o->kept_copies + copy_count(o, i) <= MAX_KEPT_COPIES && fits &&
                       o->loops->is_simd;
        if (is_dear) o->kept_copies += copy_count(o, i);
        if (scans || is_dear)
            pass->fills[i] = declare_array(o, value->dtype, copy_count(o, i), MAX_KEPT_ROW);
        bool is_done = value_is_joined(nest, value) && value->phase <= pass->phase;
        for (int k = 0; is_wanted[i] && !pass->fills[i] && !is_done && k < value->operand_count;
             k++)
            is_wanted[value->operands[k]] = true;
    }
}

// `first` is the index of the first turn, and `spacing` leads to the next.
static void write_row_body(struct outline *o, const struct pass *pass, const char *first,
                           const char *spacing, const char *lane) {
    struct writer *w = o->w;
    const char **index = w->index[o->loops->axis];
    for (int turn = 0; turn < w->turns; turn++) {
        index[turn] = define(w, 0, "ulong", "%s + %d * %s", first, turn, spacing);
        recall_values(o, index[turn], &(struct point){.at[FOLD_TURN] = (uint8_t)turn});
    }
    write_round(o, pass, lane);
    for (int i = 0; i < o->nest->value_count; i++) {
        const struct value *value = &o->nest->values[i];
        for (int turn = 0; pass->fills[i] && turn < w->turns; turn++)
            keep_value(o, pass->fills[i], i, value->scanned ? value->operands[0] : i, index[turn],
                       &(struct point){.at[FOLD_TURN] = (uint8_t)turn});
    }
    if (pass->is_last) write_stores(w, true);
}

static struct range first_lanes(struct outline *o, int count) {
    return (struct range){"0", writer_format(o->w, "%d", count)};
}

static void write_lanes(struct outline *o, const struct pass *pass, const char *counter,
                        const char *count, const char *spacing) {
    const char *lane = open_loop(o, (struct range){"0", count}, true);
    write_row_body(o, pass, define(o->w, 0, "ulong", "%s + %s", counter, lane), spacing, lane);
    close_scope(o);
    close_scope(o);
}

static void write_row_rounds(struct outline *o, const struct pass *pass) {
    struct writer *w = o->w;
    int width = o->loops->width, turns = w->schedule->wide_repeats;
    struct range row = o->ranges[o->loops->axis];
    const char *counter = declare_counter(o), *whole = writer_format(w, "%d", width);
    if (o->loops->spreads_turns) {
        const char *part =
            define(w, 0, "ulong", "(%s - %s) / %d * %d", row.end, row.first, turns * width, width);
        w->turns = turns;
        open_scope(o, "for (; %s < %s + %s; %s += %d)", counter, row.first, part, counter, width);
        write_lanes(o, pass, counter, whole, part);
        write_line(w, "%s += %d * %s;", counter, turns - 1, part);
    } else {
        open_rounds(o, counter, width, false);
        write_lanes(o, pass, counter, whole, whole);
    }
    if (width == 1) return;
    open_rounds(o, counter, width, true);
    write_lanes(o, pass, counter,
                define(w, 0, "ulong", "min(%s - %s, %dul)", row.end, counter, width), whole);
}

// Folds the lanes from `count` on into those below.
static void fold_lanes(struct outline *o, const struct pass *pass, int count) {
    const char *lane = open_loop(o, first_lanes(o, count), true);
    const char *other = writer_format(o->w, "%s + %d", lane, count);
    FOR_EACH_REDUCTION(i, o, pass) {
        const struct value *reduction = &o->nest->values[i];
        for (size_t copy = 0; copy < copy_count(o, i); copy++) {
            struct copy a = write_settled(o->w, reduction, read_sum(o, i, copy, lane));
            struct copy b = write_settled(o->w, reduction, read_sum(o, i, copy, other));
            write_sum(o, i, copy, lane, write_combination(o->w, reduction, a, b));
        }
        o->sums[i].error = NULL;
    }
    close_scope(o);
}

static void join_lanes(struct outline *o, const struct pass *pass) {
    int count = o->loops->width;
    while (count > MAX_SCALAR_JOIN / 2) fold_lanes(o, pass, count /= 2);
    FOR_EACH_REDUCTION(i, o, pass) {
        const struct value *reduction = &o->nest->values[i];
        for (size_t copy = 0; copy < copy_count(o, i); copy++) {
            struct copy lanes[MAX_SCALAR_JOIN] = {0};
            for (int lane = 0; lane < count; lane++)
                lanes[lane] = write_settled(o->w, reduction,
                                            read_sum(o, i, copy, writer_format(o->w, "%d", lane)));
            struct copy *total = &o->w->copies[i][copy];
            *total = write_tree(o->w, reduction, lanes, (size_t)count);
            total->name = write_result(o->w, reduction, total);
        }
    }
}

// In place. A running sum of floats is kept in double, which costs no time and loses no digits.
static void write_scan(struct outline *o, int value) {
    struct writer *w = o->w;
    const struct value *scan = &o->nest->values[value];
    wf_dtype dtype = accumulator_dtype(w, scan);
    bool widens = reduction_is_float_sum(scan) && w->traits->has_float64;
    const char *type = type_name(widens ? WF_FLOAT64 : dtype);
    for (size_t copy = 0; copy < copy_count(o, value); copy++) {
        const char *running = writer_new_name(w);
        write_line(w, "%s %s = %s;", type, running, write_identity(w, scan));
        const char *element = writer_format(w, "%s[%zu][%s]", o->kept[value], copy,
                                            open_loop(o, o->ranges[o->loops->axis], false));
        struct copy term = {.state = define(w, 0, type, "%s", element)};
        write_line(w, "%s = %s;", running,
                   widens
                       ? writer_format(w, "%s + %s", running, term.state)
                       : write_combination(w, scan, (struct copy){.state = running}, term).state);
        write_line(w, "%s = (%s)%s;", element, type_name(dtype), running);
        close_scope(o);
    }
}

static void write_row_pass(struct outline *o, struct pass *pass) {
    struct writer *w = o->w;
    write_invariants(o, pass->is_needed, o->nest->roles[AXIS_WIDE]);
    choose_fills(o, pass);
    declare_sums(o, pass);
    int depth = o->depth;
    if (pass->reduces) {
        clear_sums(o, pass, open_loop(o, first_lanes(o, o->loops->width), true));
        close_scope(o);
    }
    open_outer_wide_loops(o);
    w->turns = 1;
    if (pass->reduces)
        write_row_rounds(o, pass);
    else
        write_row_body(o, pass, open_loop(o, o->ranges[o->loops->axis], true), "0", NULL);
    while (o->depth > depth) close_scope(o);
    if (pass->reduces) join_lanes(o, pass);
    for (int i = 0; i < o->nest->value_count; i++) {
        if (!pass->fills[i]) continue;
        o->kept[i] = pass->fills[i];
        if (o->nest->values[i].scanned) write_scan(o, i);
    }
}

void write_passes_along_row(struct outline *o) {
    struct pass *pass = writer_alloc(o->w, 1, sizeof *pass);
    for (int phase = 1; pass && phase <= nest_pass_count(o->nest); phase++) {
        begin(o, phase, pass);
        write_row_pass(o, pass);
    }
    if (pass) write_stores(o->w, false);
}

// ---- Lanes that take neighbouring rows ----

// Gives the lane.
static const char *open_strip(struct outline *o) {
    struct writer *w = o->w;
    struct range range = o->ranges[o->loops->axis];
    const char *count = define(w, 0, "ulong", "%s - %s", range.end, range.first);
    const char *lane = open_loop(o, (struct range){"0", count}, true);
    set_axis_index(o, o->loops->axis, define(w, 0, "ulong", "%s + %s", range.first, lane));
    recall_values(o, lane, &(struct point){0});
    for (int i = 0; i < o->nest->value_count; i++) {
        const struct value *reduction = &o->nest->values[i];
        for (size_t copy = 0; o->is_reduced[i] && copy < copy_count(o, i); copy++) {
            struct copy *total = &w->copies[i][copy];
            *total = write_settled(w, reduction, read_sum(o, i, copy, lane));
            total->name = write_result(w, reduction, total);
        }
    }
    return lane;
}

// What differs between the rows but not along them is computed once, into dense arrays.
static void stage_strip(struct outline *o, const struct pass *pass) {
    const struct nest *nest = o->nest;
    uint32_t wide = nest->roles[AXIS_WIDE];
    const char *lane = open_strip(o);
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *user = &nest->values[i];
        bool is_inside = reduces_in(o, pass, i) || (pass->is_needed[i] && user->axes & wide);
        for (int k = 0; is_inside && !user->switched && k < user->operand_count; k++) {
            int input = user->operands[k];
            const struct value *value = &nest->values[input];
            if (value->axes & wide || o->kept[input] ||
                (!(value->axes >> o->loops->axis & 1) && !value->phase))
                continue;
            o->kept[input] = declare_array(o, value->dtype, copy_count(o, input), o->loops->width);
            keep_value(o, o->kept[input], input, input, lane, &(struct point){0});
        }
    }
    clear_sums(o, pass, lane);
    close_scope(o);
}

static void write_strip_pass(struct outline *o, struct pass *pass) {
    struct writer *w = o->w;
    int depth = o->depth, axis = innermost(&w->schedule->wide);
    declare_sums(o, pass);
    stage_strip(o, pass);
    for (int i = 0; i < o->nest->value_count; i++) pass->is_needed[i] &= !o->nest->values[i].phase;
    open_outer_wide_loops(o);
    const char *counter = declare_counter(o);
    for (int is_rest = !pass->reduces || w->schedule->wide_repeats == 1; is_rest <= 1; is_rest++) {
        open_rounds(o, counter, 1, is_rest);
        for (int turn = 0; turn < w->turns; turn++)
            w->index[axis][turn] = define(w, 0, "ulong", "%s + %d", counter, turn);
        write_invariants(o, pass->is_needed, 1U << o->loops->axis);
        write_round(o, pass, open_strip(o));
        if (pass->is_last) write_stores(w, true);
        close_scope(o);
        close_scope(o);
    }
    while (o->depth > depth) close_scope(o);
    FOR_EACH_REDUCTION(i, o, pass) {
        o->is_reduced[i] = true;
    }
}

void write_passes_across_rows(struct outline *o) {
    struct pass *pass = writer_alloc(o->w, 1, sizeof *pass);
    if (!pass) return;
    for (int phase = 1; phase <= nest_pass_count(o->nest); phase++) {
        begin(o, phase, pass);
        write_strip_pass(o, pass);
    }
    open_strip(o);
    write_stores(o->w, false);
}
