// Joins accumulators across the threads of a row: by shuffles within a warp, and through shared
// memory beyond it. Every thread of the row ends with the result.
#include "graph/codegen/writer.h"

enum {
    MAX_GROUP = 8 // partial results that a thread reads from shared memory in one stage
};

struct accumulator {
    const struct value *reduction;
    struct copy *copy;
    int places[2]; // of its state and index in the exchanges
};

// A stage joins `group` partial results, each of which already covers `done` threads.
struct stage {
    int spacing; // between the thread ids of a row's neighbours
    int done, group;
    int slots;
    const char *own_slot, *first_slot;
};

static int part_count(const struct accumulator *accumulator) {
    return 1 + value_is_arg_reduction(accumulator->reduction);
}

static wf_dtype part_dtype(const struct writer *w, const struct accumulator *accumulator,
                           int part) {
    return dtype_widened(w->nest->values[accumulator->reduction->operands[part]].dtype);
}

static const char **part_of(struct copy *copy, int part) {
    return part ? &copy->index : &copy->state;
}

static void advance(const struct accumulator *accumulator, struct copy joined) {
    accumulator->copy->state = joined.state;
    accumulator->copy->index = joined.index;
}

// Signed and unsigned integers share an array, so that there are at most four.
static wf_dtype exchange_dtype(wf_dtype dtype) {
    if (dtype_is_float(dtype)) return dtype;
    return dtype_size(dtype) == 4 ? WF_UINT32 : WF_UINT64;
}

static void shuffle(struct writer *w, const struct accumulator *accumulator, int distance,
                    int warp) {
    struct copy other = {0};
    for (int part = 0; part < part_count(accumulator); part++)
        *part_of(&other, part) = define(w, 0, type_name(part_dtype(w, accumulator, part)),
                                        "warp_shuffle_xor(%s, %d, %d)",
                                        *part_of(accumulator->copy, part), distance, warp);
    if (accumulator->reduction->scanned)
        write_scan_carry(w, accumulator->reduction, accumulator->copy,
                         define(w, 0, "bool", "(%s & %du) != 0u", w->thread, distance),
                         other.state);
    advance(accumulator, write_combination(w, accumulator->reduction, *accumulator->copy, other));
}

static bool fits(const struct writer *w, const struct accumulator *accumulator,
                 const struct stage *stage) {
    for (int part = 0; part < part_count(accumulator); part++) {
        wf_dtype dtype = exchange_dtype(part_dtype(w, accumulator, part));
        size_t end =
            (size_t)w->exchange_used[dtype] + (size_t)stage->slots * part_count(accumulator);
        if (w->exchange_used[dtype] && end * dtype_size(dtype) > w->traits->max_shared_bytes / 4)
            return false;
    }
    return true;
}

static void publish(struct writer *w, struct accumulator *accumulator, const struct stage *stage) {
    for (int part = 0; part < part_count(accumulator); part++) {
        wf_dtype dtype = exchange_dtype(part_dtype(w, accumulator, part));
        accumulator->places[part] = w->exchange_used[dtype];
        w->exchange_used[dtype] += stage->slots;
        w->exchange_size[dtype] = MAX(w->exchange_size[dtype], w->exchange_used[dtype]);
        text_append(&w->body, "    ");
        if (stage->done > 1)
            text_format(&w->body, "if (%s %% %du == 0u) ", w->wide_thread, stage->done);
        text_format(&w->body, "%s_exchange[%s + %du] = (%s)%s;\n", type_name(dtype),
                    stage->own_slot, accumulator->places[part], type_name(dtype),
                    *part_of(accumulator->copy, part));
    }
}

static void collect(struct writer *w, const struct accumulator *accumulator,
                    const struct stage *stage) {
    struct copy members[MAX_GROUP] = {0};
    for (int member = 0; member < stage->group; member++) {
        for (int part = 0; part < part_count(accumulator); part++) {
            wf_dtype dtype = part_dtype(w, accumulator, part);
            const char *name = *part_of(&members[member], part) = writer_new_name(w);
            text_format(&w->body, "    %s %s = (%s)%s_exchange[%s + %du];\n", type_name(dtype),
                        name, type_name(dtype), type_name(exchange_dtype(dtype)), stage->first_slot,
                        accumulator->places[part] + member * stage->spacing);
        }
    }
    for (int member = stage->group - 2; accumulator->reduction->scanned && member >= 0; member--)
        write_scan_carry(w, accumulator->reduction, accumulator->copy,
                         define(w, 0, "bool", "%s / %du %% %du > %du", w->wide_thread, stage->done,
                                stage->group, member),
                         members[member].state);
    advance(accumulator, write_tree(w, accumulator->reduction, members, (size_t)stage->group));
}

static void exchange(struct writer *w, struct accumulator *accumulators, size_t count,
                     struct stage *stage) {
    int span = stage->spacing * stage->done;
    stage->slots = w->schedule->parallel_threads * w->schedule->wide_threads / stage->done;
    stage->own_slot = define(w, 0, "uint", "%s / %du * %du + %s %% %du", w->thread, span,
                             stage->spacing, w->thread, stage->spacing);
    stage->first_slot =
        define(w, 0, "uint", "%s / %du * %du + %s %% %du", w->thread, span * stage->group,
               stage->spacing * stage->group, w->thread, stage->spacing);
    for (size_t first = 0, end = 0; first < count; first = end) {
        if (!fits(w, &accumulators[first], stage)) {
            text_append(&w->body, "    barrier();\n");
            for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) w->exchange_used[dtype] = 0;
        }
        do {
            publish(w, &accumulators[end++], stage);
        } while (end < count && fits(w, &accumulators[end], stage));
        text_append(&w->body, "    barrier();\n");
        for (size_t i = first; i < end; i++) collect(w, &accumulators[i], stage);
    }
}

// Fills `accumulators`, if given, and returns their count.
static size_t list_accumulators(struct writer *w, int phase, struct accumulator *accumulators) {
    size_t count = 0;
    for (int i = 0; i < w->nest->value_count; i++) {
        const struct value *value = &w->nest->values[i];
        if (!value_is_joined(w->nest, value) || value->phase != phase) continue;
        size_t step = item_copies(w, value);
        for (size_t k = step - 1; k < fold_points(w, folds_of(w, value->axes)); k += step, count++)
            if (accumulators)
                accumulators[count] =
                    (struct accumulator){.reduction = value, .copy = &w->copies[i][k]};
    }
    return count;
}

void join_phase(struct writer *w, int phase) {
    const struct schedule *schedule = w->schedule;
    size_t count = list_accumulators(w, phase, NULL);
    struct accumulator *accumulators = writer_alloc(w, count, sizeof *accumulators);
    if (!accumulators || count == 0) return;
    list_accumulators(w, phase, accumulators);
    for (size_t i = 0; i < count; i++)
        *accumulators[i].copy = write_settled(w, accumulators[i].reduction, *accumulators[i].copy);

    int block = schedule->parallel_threads * schedule->wide_threads;
    int warp = MIN(MIN((int)w->traits->subgroup_size, 32), block);
    struct stage stage = {.spacing = schedule->wide_is_fastest ? 1 : schedule->parallel_threads,
                          .done = 1};
    for (; stage.done < schedule->wide_threads && stage.spacing * stage.done < warp;
         stage.done *= 2)
        for (size_t i = 0; i < count; i++)
            shuffle(w, &accumulators[i], stage.spacing * stage.done, warp);
    for (; stage.done < schedule->wide_threads; stage.done *= stage.group) {
        stage.group = MIN(schedule->wide_threads / stage.done, MAX_GROUP);
        exchange(w, accumulators, count, &stage);
    }
    for (size_t i = 0; i < count; i++)
        if (!accumulators[i].reduction->scanned)
            accumulators[i].copy->name =
                write_result(w, accumulators[i].reduction, accumulators[i].copy);
    for (int i = 0; i < w->nest->value_count; i++)
        if (value_is_wide_scan(w->nest, &w->nest->values[i]) && w->nest->values[i].phase == phase)
            write_scan_results(w, i);
}

void declare_exchanges(struct writer *w) {
    for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++)
        if (w->exchange_size[dtype])
            text_format(&w->declarations, "    shared %s %s_exchange[%d];\n", type_name(dtype),
                        type_name(dtype), w->exchange_size[dtype]);
}
