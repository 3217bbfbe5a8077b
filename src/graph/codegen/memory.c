// Writes addresses, loads and stores. Strides inside a dense run are part of the text, which lets
// its elements move as vectors; all other strides, and offsets, are launch arguments.
#include "graph/codegen/writer.h"

#include <inttypes.h>

// A variable part, which may be NULL, plus a place within the dense run.
struct address {
    const char *base;
    int64_t place;
};

static uint32_t lane_bit(const struct writer *w) {
    return w->schedule->lane_axis == NO_AXIS ? 0 : 1U << w->schedule->lane_axis;
}

static struct dense_run run_of(const struct writer *w, const struct access *access,
                               bool may_be_vector) {
    if (w->schedule->shifted_to) return (struct dense_run){.length = 1};
    struct dense_run run = schedule_dense_run(w->nest, w->schedule, access, w->has_whole_lanes);
    run.is_vector &= may_be_vector;
    // Read one by one, ragged lanes need clamping like any other index.
    if (!run.is_vector && w->schedule->is_ragged && (run.axes & lane_bit(w)))
        run = (struct dense_run){.length = 1};
    return run;
}

static const char *add_term(struct writer *w, uint32_t axes, const char *sum, const char *index,
                            int axis, const struct access *access, const struct dense_run *run) {
    int64_t stride = access->strides[axis];
    const char *term = index;
    if (stride != 1 && ((run->axes >> axis & 1) || stride == run->length))
        term = writer_format(w, "%s * %" PRId64 "u", index, stride);
    else if (stride != 1)
        term = writer_format(w, "%s * %s", index, number_parameter(w, axis, stride));
    if (sum) return define(w, axes, w->index_type, "%s + %s", sum, term);
    return term == index ? index : define(w, axes, w->index_type, "%s", term);
}

static const char *index_within_extent(struct writer *w, int axis, const struct point *point) {
    if (axis != w->schedule->lane_axis || !w->schedule->shifted_to) return index_at(w, axis, point);
    if (!lane_is_real(w, point)) return shifted_index(w, point);
    return define(w, 1U << axis, w->index_type, "min(%s, %s - 1u)", shifted_index(w, point),
                  extent_parameter(w, axis));
}

static struct address address_at(struct writer *w, const struct access *access,
                                 const struct dense_run *run, const struct point *point) {
    const uint32_t *roles = w->nest->roles;
    uint32_t axes = access_axes(access);
    struct address address = {.base = offset_parameter(w, access)};
    // What a loop does not change comes first, to be computed outside it.
    const uint32_t order[] = {roles[AXIS_PARALLEL] | roles[AXIS_SPLIT], roles[AXIS_WIDE]};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        FOR_EACH_BIT (axis, axes & order[i]) {
            address.base = add_term(w, order[i], address.base, index_within_extent(w, axis, point),
                                    axis, access, run);
        }
    }
    if (w->schedule->shifted_to) return address;
    FOR_EACH_BIT (axis, axes & (roles[AXIS_SHORT] | lane_bit(w))) {
        bool is_lane = axis == w->schedule->lane_axis;
        int at = point->at[is_lane ? FOLD_LANE : axis];
        if (at == 0 || (run->axes >> axis & 1)) {
            address.place += at * access->strides[axis];
            continue;
        }
        const char *index = writer_format(w, "%du", at);
        const char *is_real = is_lane ? lane_is_real(w, point) : NULL;
        if (is_real) index = define(w, lane_bit(w), "uint", "%s ? %s : 0u", is_real, index);
        address.base = add_term(w, axes, address.base, index, axis, access, run);
    }
    return address;
}

static const char *address_text(struct writer *w, const char *base, int64_t place) {
    if (!base) return writer_format(w, "%" PRId64 "u", place);
    // A sum that cannot wrap lets CUDA put the constant in the instruction.
    const char *suffix = w->traits->dialect == LANG_CUDA ? "ul" : "u";
    return place ? writer_format(w, "%s + %" PRId64 "%s", base, place, suffix) : base;
}

const char *write_position(struct writer *w, const struct access *access,
                           const struct point *point) {
    struct dense_run run = run_of(w, access, false);
    struct address address = address_at(w, access, &run, point);
    return address_text(w, address.base, address.place);
}

// Lanes that differ by constants let the compiler share work, as random numbers do.
const char *write_index(struct writer *w, const struct access *access, const struct point *point) {
    if (w->can_fault || w->schedule->shifted_to || !lane_bit(w) ||
        access->strides[w->schedule->lane_axis] != 1)
        return write_position(w, access, point);
    struct point first = *point;
    first.at[FOLD_LANE] = 0;
    return writer_format(w, "%s + %du", write_position(w, access, &first), point->at[FOLD_LANE]);
}

const char *write_start(struct writer *w, const struct access *access, uint32_t axes) {
    struct access start = *access;
    FOR_EACH_BIT (axis, axes) {
        start.strides[axis] = 0;
    }
    return write_position(w, &start, &(struct point){0});
}

// The last lane is never before the row, and is clamped to the last vector that has a real one.
static const char *shifted_vector(struct writer *w, const struct access *access,
                                  struct point point) {
    point.at[FOLD_LANE] = LANES - 1;
    return define(w, access_axes(access), w->index_type, "%s / %du * %du",
                  write_position(w, access, &point), LANES, LANES);
}

static const char *load_element(struct writer *w, const struct value *load,
                                const struct point *point) {
    const char *position = write_position(w, &w->nest->accesses[load->access], point);
    return define(w, load->axes, type_name(load->dtype), "%s[%s]",
                  array_parameter(w, load->slot, load->dtype), position);
}

void write_tile_fill(struct writer *w, int value) {
    const struct value *load = &w->nest->values[value];
    const char *type = type_name(dtype_widened(load->dtype)), *elements[MAX_REPEATS];
    const char *tile = w->tiles[value] = writer_new_name(w);
    int size = w->schedule->tile, repeats = w->schedule->repeats;
    // The spare column puts a column's elements in different banks.
    text_format(&w->declarations, "    shared %s %s[%d][%d];\n", type, tile, size, size + 1);
    for (int repeat = 0; repeat < repeats; repeat++)
        elements[repeat] =
            load_element(w, load, &(struct point){.at[FOLD_REPEAT] = (uint8_t)repeat});
    for (int repeat = 0; repeat < repeats; repeat++)
        text_format(&w->body, "    %s[%s][%s] = (%s)%s;\n", tile, w->tile_rows[repeat],
                    w->tile_column, type, elements[repeat]);
}

// Where padding could cause a fault, a lane past the end repeats the first one.
static const char *load_lane(struct writer *w, const struct value *load, const char *position,
                             int lane, const char *is_real) {
    const char *type = type_name(load->dtype);
    const char *vector = define(w, load->axes, writer_format(w, "%s4", type), "load4(%s, %s)",
                                array_parameter(w, load->slot, load->dtype), position);
    const char *element = writer_format(w, "%s.%c", vector, "xyzw"[lane]);
    if (!is_real || !w->can_fault) return element;
    return define(w, load->axes, type, "(%s)(%s ? %s : %s.x)", type, is_real, element, vector);
}

const char *write_load(struct writer *w, int value, const struct point *point) {
    const struct value *load = &w->nest->values[value];
    const struct access *access = &w->nest->accesses[load->access];
    const char *type = type_name(load->dtype);
    if (w->tiles[value])
        return define(w, 0, type, "(%s)%s[%s][%s]", type, w->tiles[value], w->tile_column,
                      w->tile_rows[point->at[FOLD_REPEAT]]);
    if (w->schedule->is_flat && load->access == w->nest->stores[0].access && !load->is_foreign) {
        int lane = point->at[FOLD_REPEAT];
        return load_lane(w, load, w->flat_start, lane, w->repeat_is_real[lane]);
    }
    if (!load->is_foreign && schedule_shift_aligns(w->schedule, access))
        return load_lane(w, load, shifted_vector(w, access, *point), point->at[FOLD_LANE], NULL);
    struct dense_run run = run_of(w, access, !load->is_foreign);
    if (!run.is_vector) return load_element(w, load, point);

    struct address address = address_at(w, access, &run, point);
    int lane = (int)(address.place % LANES);
    const char *position = address_text(w, address.base, address.place - lane);
    return load_lane(w, load, position, lane,
                     run.axes & lane_bit(w) ? lane_is_real(w, point) : NULL);
}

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
    text_format(text, "%*s", text == &w->loop ? 8 : 4, "");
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
        if (axes & lane_bit(w))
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
    int along = schedule->repeat_axis,
        across = schedule->parallel.axes[schedule->parallel.count - 1];
    int size = schedule->tile;
    const char *tile = writer_new_name(w), *held = type_name(dtype_widened(store->dtype));
    text_format(&w->declarations, "    shared %s %s[%d][%d];\n", held, tile, size, size + 1);
    for (int repeat = 0; repeat < schedule->repeats; repeat++) {
        const char *element =
            stored_text(w, store, &(struct point){.at[FOLD_REPEAT] = (uint8_t)repeat});
        text_format(&w->body, "    %s[%s][%s] = (%s)%s;\n", tile, w->tile_column,
                    w->tile_rows[repeat], held, element);
    }
    text_append(&w->body, "    barrier();\n");

    bool is_aligned = access->offset % LANES == 0 && !access->slides_with;
    FOR_EACH_BIT (axis, access_axes(access) & ~(1U << along)) {
        is_aligned &= access->strides[axis] % LANES == 0;
    }
    int vectors = size / LANES + !is_aligned;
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
        store_partial_vector(w, store, array, writer_format(w, "%s < %s", row, sizes[1]), &vector);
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
        FOR_EACH_BIT (axis, axes & (w->nest->roles[AXIS_SHORT] | lane_bit(w))) {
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

void write_store(struct writer *w, const struct store *store) {
    const struct access *access = &w->nest->accesses[store->access];
    const char *array = array_parameter(w, store->slot, store->dtype);
    struct dense_run run = run_of(w, access, true);
    bool overruns = w->schedule->is_ragged && (access_axes(access) & lane_bit(w)) &&
                    !(store->is_padded && (run.axes & lane_bit(w)));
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
