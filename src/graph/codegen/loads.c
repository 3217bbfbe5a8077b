#include "graph/codegen/addresses.h"
#include "graph/codegen/stencil.h"

static const char *load_element(struct writer *w, const struct value *load,
                                const struct point *point) {
    const char *position = write_position(w, &w->nest->accesses[load->access], point);
    return define(w, load->axes, type_name(load->dtype), "%s[%s]",
                  array_parameter(w, load->slot, load->dtype), position);
}

void write_tile_fill(struct writer *w, int value) {
    const struct value *load = &w->nest->values[value];
    const char *type = type_name(dtype_widened(load->dtype)), *elements[MAX_REPEATS];
    const char *tile = w->tiles[value] = declare_tile(w, type);
    int repeats = w->schedule->repeats;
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
    const char *vector =
        define(w, load->axes, dtype_table[load->dtype].vector_name, "load4(%s, %s)",
               array_parameter(w, load->slot, load->dtype), position);
    const char *element = writer_format(w, "%s.%c", vector, "xyzw"[lane]);
    if (!is_real || !w->can_fault) return element;
    return define(w, load->axes, type, "(%s)(%s ? %s : %s.x)", type, is_real, element, vector);
}

// Taps that meet at an element spell its position alike, and so get the same variable.
static const char *load_tap(struct writer *w, const struct value *load, const struct tap *tap,
                            const struct point *point) {
    struct point start = *point;
    int row = tap->row, column = tap->column + point->at[FOLD_LANE];
    start.at[FOLD_LANE] = 0;
    if (stencil_shares_rows(w->schedule)) {
        row += point->at[FOLD_REPEAT];
        start.at[FOLD_REPEAT] = 0;
    }
    const char *base = write_position(w, &tap->corner, &start);
    int rows = stencil_row_axis(w->schedule), width = tap->is_vector ? LANES : 1;
    if (row > 0 && tap->corner.strides[rows])
        base = define(w, 0, w->index_type, "%s + %du * %s", base, row,
                      number_parameter(w, rows, tap->corner.strides[rows]));
    const char *position = address_text(w, base, column - column % width);
    if (w->schedule->is_ragged)
        position = define(w, 0, w->index_type, "min(%s + %du, %s)", base, column - column % width,
                          number_parameter(w, GROUP_OFFSET, tap->last - tap->last % width));
    if (tap->is_vector) return load_lane(w, load, position, column % LANES, NULL);
    return define(w, 0, type_name(load->dtype), "%s[%s]",
                  array_parameter(w, load->slot, load->dtype), position);
}

const char *write_load(struct writer *w, int value, const struct point *point) {
    const struct value *load = &w->nest->values[value];
    const struct access *access = &w->nest->accesses[load->access];
    const char *type = type_name(load->dtype);
    if (w->tiles[value])
        return define(w, 0, type, "(%s)%s[%s][%s]", type, w->tiles[value], w->tile_column,
                      w->tile_rows[point->at[FOLD_REPEAT]]);
    struct tap tap;
    if (w->schedule->is_stencil && stencil_find_tap(w->nest, w->schedule, value, &tap))
        return load_tap(w, load, &tap, point);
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
                     run.axes & lane_bit(w->schedule) ? lane_is_real(w, point) : NULL);
}

const char *write_gather(struct writer *w, int value, const struct point *point) {
    const struct value *gather = &w->nest->values[value];
    struct point first = *point;
    first.at[FOLD_LANE] = 0;
    const char *start = copy_at(w, gather->operands[0], &first)->name;
    if (w->gathers_vectors[value] && start)
        return load_lane(w, gather, start, point->at[FOLD_LANE], NULL);
    return define(w, gather->axes, type_name(gather->dtype), "%s[%s]",
                  array_parameter(w, gather->slot, gather->dtype),
                  copy_at(w, gather->operands[0], point)->name);
}
