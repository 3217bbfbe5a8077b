#include "graph/codegen/addresses.h"

static const char *stored_text(struct writer *w, const struct store *store,
                               const struct point *point) {
    if (store->part == STORE_RESULT) return write_value(w, store->value, point);
    const struct copy *copy = copy_at(w, store->value, point);
    return store->part == STORE_BEST_INDEX ? copy->index : copy->state;
}

// Of the threads that share a row, the first stores what belongs to the row as a whole.
static const char *store_condition(struct writer *w, uint32_t axes, const struct point *point) {
    const char *condition = NULL;
    if (axes & w->nest->roles[AXIS_WIDE])
        condition = w->turn_is_real[point->at[FOLD_TURN]];
    else if (w->wide_thread)
        condition = define(w, 0, "bool", "%s == 0u", w->wide_thread);
    return define_both(w, axes, w->repeat_is_real[point->at[FOLD_REPEAT]], condition);
}

static void write_statement(struct writer *w, uint32_t axes, const char *condition,
                            const char *statement) {
    struct text *text = writer_text(w, axes);
    text_append(text, writer_indent(w, text));
    if (condition) text_format(text, "if (%s) ", condition);
    text_format(text, "%s;\n", statement);
}

static const char *vector_store(struct writer *w, const char *array, wf_dtype dtype,
                                const char *position, const char *const *elements) {
    return writer_format(w, "store4(%s, %s, %s4(%s, %s, %s, %s))", array, position,
                         type_name(dtype), elements[0], elements[1], elements[2], elements[3]);
}

static void store_elements(struct writer *w, const struct store *store, const char *array) {
    const struct access *access = &w->nest->accesses[store->access];
    uint32_t axes = access_axes(access);
    struct point point = {0};
    do {
        const char *condition = store_condition(w, axes, &point);
        if (axes & lane_bit(w->schedule))
            condition = define_both(w, axes, condition, lane_is_real(w, &point));
        const char *position = write_position(w, access, &point);
        const char *element = stored_text(w, store, &point);
        write_statement(w, axes, condition,
                        writer_format(w, "%s[%s] = %s", array, position, element));
    } while (next_point(w, folds_of(w, axes), &point));
}

static void store_vectors(struct writer *w, const struct store *store, const char *array,
                          const struct dense_run *run) {
    const struct access *access = &w->nest->accesses[store->access];
    uint32_t axes = access_axes(access);
    uint32_t run_folds = folds_of(w, run->axes) & ~(1U << FOLD_REPEAT | 1U << FOLD_TURN);
    const char **elements = (const char **)writer_alloc(w, (size_t)run->length, sizeof(char *));
    if (!elements) return;
    struct point point = {0};
    do {
        do {
            elements[address_at(w, access, run, &point).place] = stored_text(w, store, &point);
        } while (next_point(w, run_folds, &point));
        const char *base = address_at(w, access, run, &point).base;
        const char *condition = store_condition(w, axes, &point);
        for (int64_t place = 0; place < run->length; place += LANES) {
            const char *position = address_text(w, base, place);
            write_statement(w, axes, condition,
                            vector_store(w, array, store->dtype, position, elements + place));
        }
    } while (next_point(w, folds_of(w, axes) & ~run_folds, &point));
}

// Four neighbouring elements, of which those at either end may not be real. NULL says that all are.
struct partial_vector {
    const char *position;
    const char *elements[LANES], *is_real[LANES];
};

static void store_partial_vector(struct writer *w, const struct store *store, const char *array,
                                 const char *condition, const struct partial_vector *vector) {
    const char *parts = "";
    for (int lane = 0; lane < LANES && vector->is_real[0]; lane++)
        parts = writer_format(w, "%s if (%s) %s[%s + %du] = %s;", parts, vector->is_real[lane],
                              array, vector->position, lane, vector->elements[lane]);
    const char *whole = vector_store(w, array, store->dtype, vector->position, vector->elements);
    write_statement(w, access_axes(&w->nest->accesses[store->access]), condition,
                    vector->is_real[0]
                        ? writer_format(w, "{ if (%s && %s) %s; else {%s } }", vector->is_real[0],
                                        vector->is_real[LANES - 1], whole, parts)
                        : whole);
}

static void store_shifted(struct writer *w, const struct store *store, const char *array) {
    const struct access *access = &w->nest->accesses[store->access];
    uint32_t axes = access_axes(access);
    struct point point = {0};
    do {
        struct partial_vector vector = {.position = shifted_vector(w, access, point)};
        do {
            vector.elements[point.at[FOLD_LANE]] = stored_text(w, store, &point);
            vector.is_real[point.at[FOLD_LANE]] = lane_is_real(w, &point);
        } while (next_point(w, 1U << FOLD_LANE, &point));
        store_partial_vector(w, store, array, store_condition(w, axes, &point), &vector);
    } while (next_point(w, folds_of(w, axes) & ~(1U << FOLD_LANE), &point));
}

// The results go into a shared tile by columns, and leave it by rows, in aligned vectors.
static void store_tiled(struct writer *w, const struct store *store, const char *array) {
    const struct schedule *schedule = w->schedule;
    const struct access *access = &w->nest->accesses[store->access];
    int along = schedule->repeat_axis, across = innermost(&schedule->parallel);
    int size = schedule->tile;
    const char *held = type_name(dtype_widened(store->dtype)), *tile = declare_tile(w, held);
    for (int repeat = 0; repeat < schedule->repeats; repeat++) {
        const char *element =
            stored_text(w, store, &(struct point){.at[FOLD_REPEAT] = (uint8_t)repeat});
        text_format(&w->body, "    %s[%s][%s] = (%s)%s;\n", tile, w->tile_column,
                    w->tile_rows[repeat], held, element);
    }
    text_append(&w->body, "    barrier();\n");

    bool is_aligned = schedule->tile_overlap == 0;
    int vectors = size / LANES;
    const char *start = write_start(w, access, 1U << along | 1U << across), *sizes[2];
    for (int i = 0; i < 2; i++) {
        int axis = i ? across : along;
        sizes[i] = define(w, 0, "uint", "(uint)min(%s - %s, %du)", extent_parameter(w, axis),
                          w->tile_origins[axis], size);
    }
    for (int first = 0; first < size * vectors; first += schedule->parallel_threads) {
        const char *slot = define(w, 0, "uint", "%s + %du", w->thread, first);
        const char *row = define(w, 0, "uint", "%s / %du", slot, vectors);
        const char *row_start = define(w, 0, w->index_type, "%s + %s + (%s + %s) * %s", start,
                                       w->tile_origins[along], w->tile_origins[across], row,
                                       number_parameter(w, across, access->strides[across]));
        const char *shift =
            is_aligned ? "0u" : define(w, 0, "uint", "(uint)%s %% %du", row_start, LANES);
        const char *place = define(w, 0, "uint", "%s %% %du * %du", slot, vectors, LANES);
        struct partial_vector vector = {
            .position = define(w, 0, w->index_type, "%s + %s - %s", row_start, place, shift)};
        for (int lane = 0; lane < LANES; lane++) {
            const char *column = define(w, 0, "uint", "%s + %du - %s", place, lane, shift);
            vector.is_real[lane] = define(w, 0, "bool", "%s < %s", column, sizes[0]);
            vector.elements[lane] = writer_format(w, "(%s)%s[%s][%s %% %du]",
                                                  type_name(store->dtype), tile, row, column, size);
        }
        const char *condition = define(w, 0, "bool", "%s < %s", row, sizes[1]);
        // The first vector was the last one of the tile before.
        if (!is_aligned)
            condition = define(w, 0, "bool", "%s && (%s > 0u || %s == 0u)", condition, place,
                               w->tile_origins[along]);
        store_partial_vector(w, store, array, condition, &vector);
    }
}

static void store_flat(struct writer *w, const struct store *store, const char *array) {
    const char *elements[LANES];
    for (int lane = 0; lane < LANES; lane++)
        elements[lane] = stored_text(w, store, &(struct point){.at[FOLD_REPEAT] = (uint8_t)lane});
    write_statement(w, 0, NULL, vector_store(w, array, store->dtype, w->flat_start, elements));
}

// The block's outputs are one stretch of the array, which its threads store side by side.
static void store_staged(struct writer *w, const struct store *store, const char *array) {
    const struct access *access = &w->nest->accesses[store->access];
    uint32_t axes = access_axes(access);
    int run = (int)fold_points(w, folds_of(w, axes)), threads = w->schedule->parallel_threads;
    const char *stage = writer_new_name(w), *held = type_name(dtype_widened(store->dtype));
    text_format(&w->declarations, "    shared %s %s[%d];\n", held, stage, run * threads);
    struct point point = {0};
    do {
        int64_t place = 0;
        FOR_EACH_BIT (axis, axes & (w->nest->roles[AXIS_SHORT] | lane_bit(w->schedule))) {
            place +=
                point.at[axis == w->schedule->lane_axis ? FOLD_LANE : axis] * access->strides[axis];
        }
        const char *element = stored_text(w, store, &point);
        text_format(&w->body, "    %s[%s * %du + %du] = (%s)%s;\n", stage, w->thread, run,
                    (int)place, held, element);
    } while (next_point(w, folds_of(w, axes), &point));
    text_append(&w->body, "    barrier();\n");

    const char *count = element_count_parameter(w, nest_copies(w->nest, axes));
    for (int first = 0; first < run * threads; first += LANES * threads) {
        const char *place = define(w, 0, "uint", "%s * %du + %du", w->thread, LANES, first);
        const char *position =
            define(w, 0, w->index_type, "%s * %du + %s", w->block, run * threads, place);
        const char *elements[LANES];
        for (int lane = 0; lane < LANES; lane++)
            elements[lane] =
                writer_format(w, "(%s)%s[%s + %du]", type_name(store->dtype), stage, place, lane);
        write_statement(
            w, 0, writer_format(w, "%s < %du && %s < %s", place, run * threads, position, count),
            vector_store(w, array, store->dtype, position, elements));
    }
}

static void write_store(struct writer *w, const struct store *store) {
    const struct access *access = &w->nest->accesses[store->access];
    const char *array = array_parameter(w, store->slot, store->dtype);
    struct dense_run run = run_of(w, access, true);
    bool overruns = w->schedule->is_ragged && (access_axes(access) & lane_bit(w->schedule)) &&
                    !(store->is_padded && (run.axes & lane_bit(w->schedule)));
    if (w->schedule->is_flat)
        store_flat(w, store, array);
    else if (w->schedule->tiles_stores)
        store_tiled(w, store, array);
    else if (schedule_shift_aligns(w->schedule, access))
        store_shifted(w, store, array);
    else if (w->schedule->stages_stores && nest_copies(w->nest, access_axes(access)) > 1)
        store_staged(w, store, array);
    else if (run.is_vector && !overruns)
        store_vectors(w, store, array, &run);
    else
        store_elements(w, store, array);
}

bool store_is_along_row(const struct nest *nest, const struct store *store) {
    return access_axes(&nest->accesses[store->access]) & nest->roles[AXIS_WIDE];
}

// All loads come before any store, which is what makes an update in place safe.
void write_stores(struct writer *w, bool along_row) {
    const struct nest *nest = w->nest;
    for (int i = 0; i < nest->store_count; i++)
        if (store_is_along_row(nest, &nest->stores[i]) == along_row)
            write_copies(w, nest->stores[i].value);
    for (int i = 0; i < nest->store_count; i++)
        if (store_is_along_row(nest, &nest->stores[i]) == along_row)
            write_store(w, &nest->stores[i]);
}
