// Running results along one axis: whole in one thread, or along a row that stays in the registers
// of a group of threads. There each turn's items are joined like a reduction's accumulators.
#include "graph/codegen/writer.h"

static struct copy widened_term(struct writer *w, const struct value *scan, const char *term) {
    const char *type = type_name(accumulator_dtype(w, scan));
    if (accumulator_dtype(w, scan) == scan->dtype) return (struct copy){.state = term};
    return (struct copy){.state = define(w, scan->axes, type, "(%s)%s", type, term)};
}

const char *write_short_scan(struct writer *w, int value, struct point point) {
    const struct value *scan = &w->nest->values[value];
    struct copy running = {0};
    do {
        struct copy term = widened_term(w, scan, copy_at(w, scan->operands[0], &point)->name);
        running = running.state ? write_combination(w, scan, running, term) : term;
        copy_at(w, value, &point)->name = write_result(w, scan, &running);
    } while (next_point(w, scan->scanned, &point));
    return copy_at(w, value, &point)->name;
}

// Terms past the row's end need no mask, since only results past its end depend on them.
void write_scan_items(struct writer *w, int value) {
    const struct value *scan = &w->nest->values[value];
    const char *type = type_name(accumulator_dtype(w, scan));
    struct point point = {0};
    struct copy running = {0};
    do {
        struct copy term = widened_term(w, scan, write_value(w, scan->operands[0], &point));
        if (w->schedule->shifted_to && point.at[FOLD_TURN] == 0)
            term.state = define(w, scan->axes, type, "%s ? %s : %s", lane_is_real(w, &point),
                                term.state, write_identity(w, scan));
        running = point.at[FOLD_LANE] ? write_combination(w, scan, running, term) : term;
        *copy_at(w, value, &point) = (struct copy){.state = running.state, .own = running.state};
    } while (next_point(w, folds_of(w, scan->axes), &point));
}

static const char *combine(struct writer *w, const struct value *scan, const char *a,
                           const char *b) {
    if (!a || !b) return a ? a : b;
    return write_combination(w, scan, (struct copy){.state = a}, (struct copy){.state = b}).state;
}

void write_scan_carry(struct writer *w, const struct value *scan, struct copy *item,
                      const char *is_earlier, const char *total) {
    const char *otherwise = item->before ? item->before : write_identity(w, scan);
    item->before = define(w, 0, type_name(accumulator_dtype(w, scan)), "%s ? %s : %s", is_earlier,
                          combine(w, scan, total, item->before), otherwise);
}

void write_scan_results(struct writer *w, int value) {
    const struct value *scan = &w->nest->values[value];
    size_t lanes = item_copies(w, scan), count = fold_points(w, folds_of(w, scan->axes));
    const char *earlier_turns = NULL;
    for (size_t first = 0; first < count; first += lanes) {
        struct copy *item = &w->copies[value][first], *last = &item[lanes - 1];
        if (first / lanes % (size_t)w->turns == 0) earlier_turns = NULL;
        const char *start = combine(w, scan, earlier_turns, last->before);
        for (size_t lane = 0; lane < lanes; lane++)
            item[lane].name = write_result(
                w, scan, &(struct copy){.state = combine(w, scan, start, item[lane].own)});
        earlier_turns = combine(w, scan, earlier_turns, last->state);
    }
}
