// The outline of a fused kernel for a CPU: a block's ranges, and the loops over the parallel axes.
#include "graph/codegen/loops.h"

#include <string.h>

enum {
    GROUP_SPAN = GROUP_EXTENT + NEST_MAX_AXES, // these two have one for each axis
    GROUP_PARTS = GROUP_SPAN + NEST_MAX_AXES,
    GROUP_BLOCKS = GROUP_PARTS + NEST_MAX_AXES,
    MAX_LOCAL_ELEMENTS = 256,
    PADDING_BYTES = 64, // keeps the rows of an array in different sets of the cache
};

// ---- Scopes ----

void open_scope(struct outline *o, const char *format, ...) {
    struct writer *w = o->w;
    text_append(&w->body, writer_indent(w, &w->body));
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&w->body, format, arguments);
    va_end(arguments);
    text_append(&w->body, " {\n");
    struct copy *saved = o->outer_copies[o->depth++] =
        writer_alloc(w, w->copy_total, sizeof *saved);
    if (saved) memcpy(saved, w->copies[0], w->copy_total * sizeof *saved);
    w->depth++;
}

void close_scope(struct outline *o) {
    struct writer *w = o->w;
    const struct copy *saved = o->outer_copies[--o->depth];
    if (saved) memcpy(w->copies[0], saved, w->copy_total * sizeof *saved);
    map_clear(&w->expressions, NULL);
    w->depth--;
    write_line(w, "}");
}

const char *open_loop(struct outline *o, struct range range, bool is_simd) {
    const char *counter = writer_new_name(o->w);
    open_scope(o, "%sfor (ulong %s = %s; %s < %s; %s++)",
               is_simd && o->loops->is_simd ? "simd " : "", counter, range.first, counter,
               range.end, counter);
    return counter;
}

void set_axis_index(struct outline *o, int axis, const char *index) {
    for (int turn = 0; turn < o->w->schedule->wide_repeats; turn++) o->w->index[axis][turn] = index;
}

// ---- Values ----

// A small one may end up in registers.
const char *declare_array(struct outline *o, wf_dtype dtype, size_t copies, int64_t length) {
    struct writer *w = o->w;
    const char *name = writer_new_name(w);
    bool is_local = (int64_t)copies * length <= MAX_LOCAL_ELEMENTS;
    if (length > MAX_LOCAL_ELEMENTS / 8) length += PADDING_BYTES / (int64_t)dtype_size(dtype);
    text_format(&w->declarations, "    %s%s %s[%zu][%d];\n", is_local ? "" : "shared ",
                type_name(dtype), name, copies, (int)length);
    return name;
}

static uint32_t short_folds(const struct outline *o, int value) {
    return o->nest->values[value].axes & o->nest->roles[AXIS_SHORT];
}

size_t copy_count(const struct outline *o, int value) {
    return fold_points(o->w, short_folds(o, value));
}

void mark_inputs(const struct outline *o, bool *is_needed) {
    for (int i = o->nest->value_count - 1; i >= 0; i--) {
        const struct value *value = &o->nest->values[i];
        if (!is_needed[i] || o->kept[i] || value_is_joined(o->nest, value)) continue;
        for (int k = 0; k < value->operand_count; k++) is_needed[value->operands[k]] = true;
    }
}

// What a switch passes over must not be computed, if that could fault.
void write_invariants(struct outline *o, const bool *is_needed, uint32_t axes) {
    bool loads_only = false;
    for (int i = 0; i < o->nest->value_count; i++)
        loads_only |= o->w->can_fault && o->nest->values[i].switched;
    for (int i = 0; i < o->nest->value_count; i++) {
        const struct value *value = &o->nest->values[i];
        if (is_needed[i] && !(value->axes & axes) && (!loads_only || value->kind == VALUE_LOAD))
            write_copies(o->w, i);
    }
}

void keep_value(struct outline *o, const char *array, int value, int source, const char *place,
                const struct point *turn) {
    struct point point = *turn;
    int copy = 0;
    do {
        const char *name = write_value(o->w, source, &point);
        write_line(o->w, "%s[%d][%s] = %s;", array, copy++, place, name);
    } while (next_point(o->w, short_folds(o, value), &point));
}

void recall_values(struct outline *o, const char *place, const struct point *turn) {
    for (int i = 0; i < o->nest->value_count; i++) {
        if (!o->kept[i]) continue;
        const char *type = type_name(o->nest->values[i].dtype);
        struct point point = *turn;
        int copy = 0;
        do {
            copy_at(o->w, i, &point)->name =
                define(o->w, 0, type, "%s[%d][%s]", o->kept[i], copy++, place);
        } while (next_point(o->w, short_folds(o, i), &point));
    }
}

// ---- Blocks ----

// Takes the axis's digit off the block's number, and gives what is left.
static const char *write_range(struct outline *o, int axis, const char *number, bool is_last) {
    struct writer *w = o->w;
    int64_t extent = o->nest->extents[axis], span = o->loops->spans[axis];
    const char *rest = number, *digit = number;
    if (!is_last) {
        const char *parts = number_parameter(w, GROUP_PARTS + axis, ceil_div(extent, span));
        rest = define(w, 0, "uint", "%s / (uint)%s", number, parts);
        digit = define(w, 0, "uint", "%s - %s * (uint)%s", number, rest, parts);
    }
    if (axis == o->loops->split_axis && o->nest->roles[AXIS_SPLIT])
        set_axis_index(o, __builtin_ctz(o->nest->roles[AXIS_SPLIT]), digit);
    const char *step = number_parameter(w, GROUP_SPAN + axis, span);
    const char *first = define(w, 0, "ulong", "%s * %s", digit, step);
    o->ranges[axis] = (struct range){
        first, define(w, 0, "ulong", "min(%s + %s, %s)", first, step, extent_parameter(w, axis))};
    return rest;
}

static void write_ranges(struct outline *o) {
    struct writer *w = o->w;
    const struct schedule *schedule = w->schedule;
    const char *number = define(w, 0, "uint", "scope_id(GRID, BLOCK)");
    if (w->traits->max_grid[0] < INT32_MAX)
        write_line(w, "if (%s >= %s) return;", number,
                   number_parameter(w, GROUP_BLOCKS, loops_blocks(o->nest, schedule)));
    bool splits = schedule->splits > 1;
    for (int i = schedule->parallel.count - 1; i >= 0; i--) {
        int axis = schedule->parallel.axes[i];
        if (axis == o->loops->axis && o->loops->has_fixed_extent)
            o->ranges[axis] =
                (struct range){"0", writer_format(w, "%d", (int)o->nest->extents[axis])};
        else
            number = write_range(o, axis, number, i == 0 && !splits);
    }
    FOR_EACH_BIT (axis, o->nest->roles[AXIS_WIDE]) {
        if (splits && axis == o->loops->split_axis)
            write_range(o, axis, number, true);
        else
            o->ranges[axis] = (struct range){"0", extent_parameter(w, axis)};
    }
}

// ---- Nests with no wide axis ----

static const char *tile_element(struct outline *o, const char *tile) {
    struct writer *w = o->w;
    int along = o->loops->axis, across = o->loops->tile_axis;
    return writer_format(w, "%s[%s - %s][%s - %s]", tile, w->index[along][0],
                         o->ranges[along].first, w->index[across][0], o->ranges[across].first);
}

// A transposed load first copies its own rows, which then lie close together in the cache.
static void fill_tiles(struct outline *o, const char **tiles) {
    int along = o->loops->axis, across = o->loops->tile_axis;
    for (int i = 0; i < o->nest->value_count; i++) {
        if (!loops_tile_load(o->nest, &o->nest->values[i], along, across)) continue;
        tiles[i] =
            declare_array(o, o->nest->values[i].dtype, (size_t)o->loops->tile, o->loops->tile);
        set_axis_index(o, along, open_loop(o, o->ranges[along], false));
        set_axis_index(o, across, open_loop(o, o->ranges[across], true));
        const char *element = write_value(o->w, i, &(struct point){0});
        write_line(o->w, "%s = %s;", tile_element(o, tiles[i]), element);
        close_scope(o);
        close_scope(o);
    }
}

static void write_elementwise(struct outline *o, const char *const *tiles) {
    const struct nest *nest = o->nest;
    int axis = o->loops->axis;
    if (axis != NO_AXIS) {
        bool is_needed[MAX_VALUES] = {0};
        for (int i = 0; i < nest->store_count; i++) is_needed[nest->stores[i].value] = true;
        mark_inputs(o, is_needed);
        write_invariants(o, is_needed, 1U << axis);
        set_axis_index(o, axis, open_loop(o, o->ranges[axis], true));
    }
    for (int i = 0; i < nest->value_count; i++)
        if (tiles[i])
            o->w->copies[i]->name =
                define(o->w, 0, type_name(nest->values[i].dtype), "%s", tile_element(o, tiles[i]));
    write_stores(o->w, false);
}

void write_loops(struct writer *w) {
    const struct schedule *schedule = w->schedule;
    struct outline *o = writer_alloc(w, 1, sizeof *o);
    const char **tiles = (const char **)writer_alloc(w, MAX_VALUES, sizeof *tiles);
    if (!writer_begin_function(w)) return;
    *o = (struct outline){.w = w, .nest = w->nest, .loops = &schedule->loops};
    write_ranges(o);
    for (int i = 0; i < schedule->parallel.count; i++) {
        int axis = schedule->parallel.axes[i];
        if (axis == o->loops->tile_axis) fill_tiles(o, tiles);
        if (axis != o->loops->axis) set_axis_index(o, axis, open_loop(o, o->ranges[axis], false));
    }
    if (!schedule->wide.count)
        write_elementwise(o, tiles);
    else if (o->loops->axis == innermost(&schedule->wide))
        write_passes_along_row(o);
    else
        write_passes_across_rows(o);
    while (o->depth) close_scope(o);
}
