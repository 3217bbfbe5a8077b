// Reduces within one thread: short reductions whole, and a thread's share of wide ones.
#include "graph/codegen/writer.h"

#include <inttypes.h>

enum {
    MAX_CHAIN = 8 // fused products in a row, before their sums go into a tree
};

wf_dtype accumulator_dtype(const struct writer *w, const struct value *reduction) {
    return dtype_widened(w->nest->values[reduction->operands[0]].dtype);
}

// Terms are folded inside the loop; accumulators are joined after it, when there is none.
static uint32_t working_axes(const struct value *reduction) {
    return reduction->axes | reduction->reduced;
}

bool reduction_is_float_sum(const struct value *reduction) {
    return reduction->op == REDUCE_SUM && dtype_is_float(reduction->dtype);
}

static const struct value *fusable_product(const struct writer *w, const struct value *reduction) {
    const struct value *term = &w->nest->values[reduction->operands[0]];
    bool is_product = term->kind == VALUE_OP && (term->op == OP_MUL || term->op == OP_SQUARE);
    return is_product && reduction_is_float_sum(reduction) && dtype_size(term->dtype) >= 4 ? term
                                                                                           : NULL;
}

int reduction_inputs(const struct writer *w, const struct value *reduction, int *inputs) {
    const struct value *product = fusable_product(w, reduction);
    const struct value *reader = product ? product : reduction;
    for (int i = 0; i < reader->operand_count; i++) inputs[i] = reader->operands[i];
    return reader->operand_count;
}

static const char *extreme(struct writer *w, wf_dtype dtype, bool is_highest) {
    if (dtype_is_float(dtype)) return is_highest ? "INFINITY" : "-INFINITY";
    uint64_t bits = is_highest ? dtype_table[dtype].highest : (uint64_t)dtype_table[dtype].lowest;
    return dtype_size(dtype) == 8 ? writer_format(w, "0x%" PRIx64 "ul", bits)
                                  : writer_format(w, "0x%" PRIx32 "u", (uint32_t)bits);
}

const char *write_identity(struct writer *w, const struct value *reduction) {
    wf_dtype dtype = accumulator_dtype(w, reduction);
    // A scan keeps a leading negative zero.
    const char *zero = reduction->scanned && dtype_is_float(dtype) ? "-0.0" : "0";
    const char *text = reduction->op == REDUCE_PROD ? "1" : zero;
    bool wants_least = reduction->op == REDUCE_MIN || reduction->op == REDUCE_ARGMIN;
    if (reduction->op == REDUCE_CUSTOM) {
        text = write_value(w, reduction->operands[1], &(struct point){0});
    } else if (reduction->op != REDUCE_SUM && reduction->op != REDUCE_PROD) {
        text = extreme(w, dtype, wants_least);
    }
    return writer_format(w, "(%s)(%s)", type_name(dtype), text);
}

static const char *index_type(const struct writer *w, const struct value *reduction) {
    return type_name(w->nest->values[reduction->operands[1]].dtype);
}

// Takes `b` where it beats `a` and is real. NaN beats every number, and ties go to the first
// index, which is `a`'s when they come in order.
static struct copy write_choice(struct writer *w, const struct value *reduction, struct copy a,
                                struct copy b, bool is_ordered, const char *is_real) {
    uint32_t axes = working_axes(reduction);
    wf_dtype dtype = accumulator_dtype(w, reduction);
    const char *no_better = reduction->op == REDUCE_ARGMIN ? ">=" : "<=";
    const char *b_wins = define(w, axes, "bool", "!(%s %s %s)", b.state, no_better, a.state);
    if (dtype_is_float(dtype))
        b_wins = define(w, axes, "bool", "%s && !isnan(%s)", b_wins, a.state);
    if (!is_ordered) {
        const char *b_holds = define(w, axes, "bool", "%s %s %s", a.state, no_better, b.state);
        if (dtype_is_float(dtype))
            b_holds = define(w, axes, "bool", "%s || isnan(%s)", b_holds, b.state);
        b_wins =
            define(w, axes, "bool", "%s || (%s && %s < %s)", b_wins, b_holds, b.index, a.index);
    }
    b_wins = define_both(w, axes, is_real, b_wins);
    return (struct copy){
        .state = define(w, axes, type_name(dtype), "%s ? %s : %s", b_wins, b.state, a.state),
        .index =
            define(w, axes, index_type(w, reduction), "%s ? %s : %s", b_wins, b.index, a.index)};
}

struct copy write_combination(struct writer *w, const struct value *reduction, struct copy a,
                              struct copy b) {
    if (value_is_arg_reduction(reduction)) return write_choice(w, reduction, a, b, false, NULL);
    static const char *const forms[][3] = {[REDUCE_SUM] = {"", " + ", ""},
                                           [REDUCE_PROD] = {"", " * ", ""},
                                           [REDUCE_MIN] = {"min(", ", ", ")"},
                                           [REDUCE_MAX] = {"max(", ", ", ")"}};
    const char *type = type_name(accumulator_dtype(w, reduction));
    uint32_t axes = working_axes(reduction);
    if (reduction->op == REDUCE_CUSTOM) {
        const char *narrow = type_name(reduction->dtype);
        return (struct copy){.state = define(w, axes, type, "(%s)%s((%s)%s, (%s)%s)", type,
                                             imported_function(w, reduction->function), narrow,
                                             a.state, narrow, b.state)};
    }
    const char *const *form = forms[reduction->op];
    return (struct copy){
        .state = define(w, axes, type, "%s%s%s%s%s", form[0], a.state, form[1], b.state, form[2])};
}

struct copy write_tree(struct writer *w, const struct value *reduction, struct copy *copies,
                       size_t count) {
    for (size_t step = 1; step < count; step *= 2)
        for (size_t i = 0; i + step < count; i += 2 * step)
            copies[i] = write_combination(w, reduction, copies[i], copies[i + step]);
    return copies[0];
}

const char *write_result(struct writer *w, const struct value *reduction, const struct copy *copy) {
    bool is_arg = value_is_arg_reduction(reduction);
    if (!is_arg && reduction->dtype == accumulator_dtype(w, reduction)) return copy->state;
    const char *type = type_name(reduction->dtype);
    return define(w, reduction->axes, type, "(%s)%s", type, is_arg ? copy->index : copy->state);
}

static const char *term_is_real(struct writer *w, const struct value *reduction,
                                const struct point *point) {
    if (!value_is_wide(w->nest, reduction)) return NULL;
    bool has_lanes = folds_of(w, reduction->reduced) >> FOLD_LANE & 1;
    return define_both(w, reduction->reduced, w->turn_is_real[point->at[FOLD_TURN]],
                       has_lanes ? lane_is_real(w, point) : NULL);
}

static const char *input_at(struct writer *w, const struct value *reduction, int input,
                            const struct point *point) {
    // A short reduction is reached from inside write_value, which has written its inputs.
    if (value_is_wide(w->nest, reduction)) return write_value(w, input, point);
    return copy_at(w, input, point)->name;
}

// The term at a point, added to `chain` if that is given.
static const char *write_term(struct writer *w, const struct value *reduction,
                              const struct point *point, const char *chain) {
    wf_dtype dtype = accumulator_dtype(w, reduction);
    const char *type = type_name(dtype);
    uint32_t axes = working_axes(reduction);
    const struct value *product = fusable_product(w, reduction);
    if (!product) {
        const char *term = input_at(w, reduction, reduction->operands[0], point);
        bool is_narrow = w->nest->values[reduction->operands[0]].dtype != dtype;
        return is_narrow ? define(w, axes, type, "(%s)%s", type, term) : term;
    }
    const char *left = input_at(w, reduction, product->operands[0], point);
    const char *right =
        input_at(w, reduction, product->operands[product->operand_count - 1], point);
    if (chain) return define(w, axes, type, "fma(%s, %s, %s)", left, right, chain);
    return define(w, axes, type, "%s * %s", left, right);
}

// `best` is the state so far, if there is one.
static struct copy choose_among_terms(struct writer *w, const struct value *reduction,
                                      struct point point, struct copy best) {
    do {
        struct copy term = {.state = write_term(w, reduction, &point, NULL)};
        term.index = input_at(w, reduction, reduction->operands[1], &point);
        bool is_ordered = !reduction->is_unordered || !value_is_wide(w->nest, reduction);
        best = best.state ? write_choice(w, reduction, best, term, is_ordered,
                                         term_is_real(w, reduction, &point))
                          : term;
    } while (next_point(w, folds_of(w, reduction->reduced), &point));
    return best;
}

// Terms that are real together are folded first, so that one selection masks them all.
static struct copy fold_terms(struct writer *w, const struct value *reduction, struct point point) {
    uint32_t folds = folds_of(w, reduction->reduced);
    struct copy *parts = writer_alloc(w, fold_points(w, folds), sizeof *parts);
    if (!parts) return (struct copy){.state = "_"};
    bool chains = fusable_product(w, reduction), has_more = true;
    size_t count = 0;
    while (has_more) {
        const char *is_real = term_is_real(w, reduction, &point);
        size_t first = count;
        for (int length = 0; has_more && term_is_real(w, reduction, &point) == is_real; length++) {
            const char *chain = chains && length % MAX_CHAIN ? parts[--count].state : NULL;
            parts[count++].state = write_term(w, reduction, &point, chain);
            has_more = next_point(w, folds, &point);
        }
        struct copy *group = &parts[first];
        *group = write_tree(w, reduction, group, count - first);
        count = first + 1;
        if (is_real)
            group->state =
                define(w, working_axes(reduction), type_name(accumulator_dtype(w, reduction)),
                       "%s ? %s : %s", is_real, group->state, write_identity(w, reduction));
    }
    return write_tree(w, reduction, parts, count);
}

const char *write_short_reduction(struct writer *w, int value, const struct point *point) {
    const struct value *reduction = &w->nest->values[value];
    struct copy total = value_is_arg_reduction(reduction)
                            ? choose_among_terms(w, reduction, *point, (struct copy){0})
                            : fold_terms(w, reduction, *point);
    return write_result(w, reduction, &total);
}

// A tail goes on with the variables of the loop before it.
static void declare_once(struct writer *w, const char **name, const char *type,
                         const char *initial) {
    if (*name) return;
    *name = writer_new_name(w);
    text_format(&w->body, "    %s %s = %s;\n", type, *name, initial);
}

static void assign(struct writer *w, const char **variable, const char *value) {
    if (w->is_looping)
        text_format(&w->loop, "        %s = %s;\n", *variable, value);
    else
        *variable = value;
}

// If nothing beats the identity then every term equals it, and index 0 is right.
static void accumulate_choice(struct writer *w, const struct value *reduction, struct copy *copy,
                              const struct point *point) {
    const char *type = type_name(accumulator_dtype(w, reduction));
    declare_once(w, &copy->state, type, write_identity(w, reduction));
    declare_once(w, &copy->index, index_type(w, reduction), "0");
    struct copy best = {.state = snapshot(w, type, copy->state)};
    best.index = snapshot(w, index_type(w, reduction), copy->index);
    best = choose_among_terms(w, reduction, *point, best);
    assign(w, &copy->state, best.state);
    assign(w, &copy->index, best.index);
}

// A long float sum keeps what each round loses to rounding, to add it back at the end.
static void accumulate_total(struct writer *w, const struct value *reduction, struct copy *copy,
                             const struct point *point) {
    struct copy round = fold_terms(w, reduction, *point);
    if (!w->is_looping) {
        copy->state = round.state;
        return;
    }
    const char *type = type_name(accumulator_dtype(w, reduction));
    declare_once(w, &copy->state, type, write_identity(w, reduction));
    struct copy before = {.state = snapshot(w, type, copy->state)};
    const char *after = write_combination(w, reduction, before, round).state;
    assign(w, &copy->state, after);
    if (!reduction_is_float_sum(reduction)) return;
    declare_once(w, &copy->error, type, "0");
    text_format(&w->loop, "        %s += %s - (%s - %s);\n", copy->error, round.state, after,
                before.state);
}

struct copy write_step(struct writer *w, const struct value *reduction, const struct point *point,
                       struct copy before) {
    if (value_is_arg_reduction(reduction)) return choose_among_terms(w, reduction, *point, before);
    struct copy round = fold_terms(w, reduction, *point);
    struct copy after = write_combination(w, reduction, before, round);
    if (before.error)
        after.error =
            define(w, 0, type_name(accumulator_dtype(w, reduction)), "%s + (%s - (%s - %s))",
                   before.error, round.state, after.state, before.state);
    return after;
}

// Once a sum is infinite its error is not a number, and the sum stands alone.
struct copy write_settled(struct writer *w, const struct value *reduction, struct copy sum) {
    if (!sum.error) return sum;
    const char *type = type_name(accumulator_dtype(w, reduction));
    const char *total = define(w, 0, type, "%s + %s", sum.state, sum.error);
    sum.state = define(w, 0, type, "isnan(%s) ? %s : %s", total, sum.state, total);
    sum.error = NULL;
    return sum;
}

void write_accumulation(struct writer *w, int value) {
    const struct value *reduction = &w->nest->values[value];
    struct point point = {0};
    do {
        struct copy *copy = copy_at(w, value, &point);
        if (value_is_arg_reduction(reduction))
            accumulate_choice(w, reduction, copy, &point);
        else
            accumulate_total(w, reduction, copy, &point);
    } while (next_point(w, folds_of(w, reduction->axes), &point));
}
