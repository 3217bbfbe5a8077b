// Writes a pipeline's kernel. The writer of fused kernels does each stage's arithmetic, once its
// taps have names.
#include "graph/codegen/writer.h"
#include "graph/pipeline/pipeline.h"

enum {
    // Groups of parameters, with one for each axis.
    GROUP_TILES = GROUP_EXTENT + NEST_MAX_AXES,
    GROUP_START = GROUP_TILES + GRID_AXES,
    GROUP_SIZE = GROUP_START + GRID_AXES,
    GROUP_FROM = GROUP_SIZE + GRID_AXES,
    GROUP_BLOCKS = GROUP_FROM + GRID_AXES,
};

struct pipeline_writer {
    struct writer *w;
    const struct pipeline *p;
    const struct tiling *t;
    struct schedule schedule;
    int pitches[GRID_AXES], slot_size; // in shared memory
    const char *corner[GRID_AXES];     // of the tile, on the grid
    const char *local[GRID_AXES];      // the thread's first point in the tile
    const char *own_place;             // the same in a slot
    const char *places[MAX_FIELDS];    // and in each field's, under a name of its own
    const char *values[MAX_FIELDS][MAX_REPEATS];
};

// ---- Coordinates ----

static const char *size_parameter(struct pipeline_writer *pw, const struct stage *stage, int axis) {
    return number_parameter(pw->w, GROUP_SIZE + axis, stage->dims[axis]);
}

static const char *in_tile(struct pipeline_writer *pw, int axis, int repeat) {
    if (axis != pw->t->repeat_axis || repeat == 0) return pw->local[axis];
    return define(pw->w, 0, "int", "%s + %d", pw->local[axis], repeat);
}

// In the stage's arrays, perhaps past an end.
static const char *in_array(struct pipeline_writer *pw, const struct stage *stage, int axis,
                            int repeat, bool may_wrap) {
    const char *at = define(pw->w, 0, "int", "%s + %s - (%d)", pw->corner[axis],
                            in_tile(pw, axis, repeat), stage->origin[axis]);
    if (!may_wrap || !(pw->t->periodic >> axis & 1)) return at;
    const char *size = define(pw->w, 0, "int", "(int)%s", size_parameter(pw, stage, axis));
    const char *added = define(pw->w, 0, "int", "%s + %s", at, size);
    const char *raised = define(pw->w, 0, "int", "%s < 0 ? %s : %s", at, added, at);
    const char *taken = define(pw->w, 0, "int", "%s - %s", at, size);
    return define(pw->w, 0, "int", "%s < 0 ? %s : %s", taken, raised, taken);
}

static const char *in_region(struct pipeline_writer *pw, const struct stage *stage, int axis,
                             int repeat) {
    const char *at = in_array(pw, stage, axis, repeat, true);
    if (stage->start[axis] != 0)
        at = define(pw->w, 0, "int", "%s - (int)%s", at,
                    number_parameter(pw->w, GROUP_START + axis, stage->start[axis]));
    // Turning it by one bit halves it, and sends the points in between out of range.
    return stage->skips[axis]
               ? define(pw->w, 0, "int", "(int)((uint)%s >> 1 | (uint)%s << 31)", at, at)
               : at;
}

static const char *clamped(struct pipeline_writer *pw, const char *at, const char *size) {
    return define(pw->w, 0, "uint", "min((uint)max(%s, 0), %s - 1u)", at, size);
}

static const char *dense_position(struct pipeline_writer *pw, const struct stage *stage, int repeat,
                                  bool is_clamped) {
    const char *position = "0u";
    for (int axis = 0; axis < pw->p->rank; axis++) {
        const char *size = size_parameter(pw, stage, axis);
        const char *at = in_array(pw, stage, axis, repeat, is_clamped);
        position = define(pw->w, 0, "uint", "%s * %s + (uint)%s", position, size,
                          is_clamped ? clamped(pw, at, size) : at);
    }
    return position;
}

// The repeats' axis comes last, so that they share the conditions of the others.
static int condition_axis(const struct pipeline_writer *pw, int step) {
    return (pw->t->repeat_axis + 1 + step) % pw->p->rank;
}

// ---- Taps ----

// From the thread's first point in the tile to what a tap that folds at the ends reads.
static const char *folded_distance(struct pipeline_writer *pw, const struct field_tap *tap,
                                   int axis, int repeat) {
    struct writer *w = pw->w;
    const struct stage *source = &pw->p->stages[pw->p->fields[tap->field].stage];
    const char *last = define(w, 0, "int", "(int)%s - 1", size_parameter(pw, source, axis));
    const char *at = define(w, 0, "int", "(int)%s + (int)%s", w->index[axis][repeat],
                            number_parameter(w, GROUP_FROM + axis, tap->from[axis]));
    at = tap->edges[axis] == EDGE_CLAMPS
             ? define(w, 0, "int", "min(max(%s, 0), %s)", at, last)
             : define(w, 0, "int", "%s - abs(%s - abs(%s))", last, last, at);
    return define(w, 0, "int", "(min(max(%s + (%d) - %s, 0), %d) - %s) * %d", at,
                  source->origin[axis], pw->corner[axis], tile_extent(pw->t, axis) - 1,
                  pw->local[axis], pw->pitches[axis]);
}

static const char *write_tap(struct pipeline_writer *pw, const struct field_tap *tap, int repeat) {
    const struct field *field = &pw->p->fields[tap->field];
    const char *place = pw->places[tap->field];
    int distance = 0, row = repeat;
    bool is_own = true;
    for (int axis = 0; axis < pw->p->rank; axis++) {
        bool repeats = axis == pw->t->repeat_axis;
        if (tap->edges[axis] > EDGE_WRAPS) {
            place =
                define(pw->w, 0, "int", "%s + %s", place, folded_distance(pw, tap, axis, repeat));
            is_own = false;
            continue;
        }
        distance += (tap->shift[axis] + (repeats ? repeat : 0)) * pw->pitches[axis];
        row += repeats ? tap->shift[axis] : 0;
        is_own &= repeats || tap->shift[axis] == 0;
    }
    if (is_own && row >= 0 && row < pw->t->repeats) return pw->values[tap->field][row];
    const char *type = type_name(field->dtype);
    return define(pw->w, 0, type, "(%s)%s_tiles[%s + (%d)]", type,
                  type_name(dtype_widened(field->dtype)), place, distance);
}

// ---- Stages ----

// An update's result: `value` inside its region, and its base elsewhere.
static const char *write_choice(struct pipeline_writer *pw, const struct stage *stage,
                                wf_dtype dtype, const char *value, int repeat) {
    struct writer *w = pw->w;
    const char *is_inside = NULL, *type = type_name(dtype);
    for (int step = 0; step < pw->p->rank; step++) {
        int axis = condition_axis(pw, step);
        if (stage->nest->extents[axis] == stage->dims[axis]) continue;
        is_inside =
            define_both(w, 0, is_inside,
                        define(w, 0, "bool", "(uint)%s < %s", in_region(pw, stage, axis, repeat),
                               extent_parameter(w, axis)));
    }
    if (!is_inside) return value;
    if (stage->base_tap >= 0)
        return define(w, 0, type, "%s ? %s : %s", is_inside, value,
                      write_tap(pw, &stage->taps[stage->base_tap], repeat));
    const char *position = dense_position(pw, stage, repeat, true), *name = writer_new_name(w);
    text_format(&w->body, "    %s %s = %s;\n    if (!%s) %s = %s[%s];\n", type, name, value,
                is_inside, name, array_parameter(w, stage->base_node, dtype), position);
    return name;
}

static void write_point(struct pipeline_writer *pw, const struct stage *stage, int first_field,
                        int repeat) {
    struct writer *w = pw->w;
    const struct nest *nest = stage->nest;
    struct point point = {.at[FOLD_REPEAT] = (uint8_t)repeat};
    for (int axis = 0; axis < pw->p->rank; axis++)
        w->index[axis][repeat] =
            clamped(pw, in_region(pw, stage, axis, repeat), extent_parameter(w, axis));
    for (int i = 0; i < nest->value_count; i++)
        if (nest->values[i].slot == TAP_SLOT)
            copy_at(w, i, &point)->name = write_tap(pw, &stage->taps[nest->values[i].op], repeat);
    for (int i = first_field; i < stage->end_field; i++) {
        const struct field *field = &pw->p->fields[i];
        const char *value = write_value(w, field->value, &point);
        pw->values[i][repeat] =
            stage->base_node < 0 ? value : write_choice(pw, stage, field->dtype, value, repeat);
    }
}

static void share_fields(struct pipeline_writer *pw, int first, int end) {
    struct writer *w = pw->w;
    int pitch = pw->t->repeat_axis == NO_AXIS ? 0 : pw->pitches[pw->t->repeat_axis];
    bool has_shared = false;
    for (int i = first; i < end; i++) {
        if (pw->t->slots[i] < 0) continue;
        // The slot's last field may still be being read.
        if (first > 0 && !has_shared) text_append(&w->body, "    barrier();\n");
        has_shared = true;
        const char *type = type_name(dtype_widened(pw->p->fields[i].dtype));
        pw->places[i] = writer_new_name(w);
        text_format(&w->body, "    int %s = %s + %d;\n", pw->places[i], pw->own_place,
                    pw->t->slots[i] * pw->slot_size);
        for (int repeat = 0; repeat < pw->t->repeats; repeat++)
            text_format(&w->body, "    %s_tiles[%s + %d] = (%s)%s;\n", type, pw->places[i],
                        repeat * pitch, type, pw->values[i][repeat]);
    }
    if (has_shared) text_append(&w->body, "    barrier();\n");
}

static void write_output(struct pipeline_writer *pw, int output) {
    struct writer *w = pw->w;
    const struct tiling *t = pw->t;
    const struct field *field = &pw->p->fields[t->outputs[output]];
    const struct stage *stage = &pw->p->stages[field->stage];
    const char *array = written_array_parameter(w, STEP_SLOT(output), field->dtype);
    for (int repeat = 0; repeat < t->repeats; repeat++) {
        const char *is_stored = NULL;
        for (int step = 0; step < pw->p->rank; step++) {
            int axis = condition_axis(pw, step);
            const char *in_middle =
                define(w, 0, "bool", "(uint)(%s - %d) < %du", in_tile(pw, axis, repeat),
                       t->rim[0][axis], tile_stride(t, axis));
            const char *is_real =
                define(w, 0, "bool", "(uint)%s < %s", in_array(pw, stage, axis, repeat, false),
                       size_parameter(pw, stage, axis));
            is_stored = define_both(w, 0, is_stored, define_both(w, 0, in_middle, is_real));
        }
        const char *position = dense_position(pw, stage, repeat, false);
        text_format(&w->body, "    if (%s) %s[%s] = %s;\n", is_stored, array, position,
                    pw->values[t->outputs[output]][repeat]);
    }
}

// ---- The outline ----

static void write_tile(struct pipeline_writer *pw, uint64_t blocks) {
    struct writer *w = pw->w;
    const struct tiling *t = pw->t;
    const char *block = define(w, 0, "uint", "scope_id(GRID, BLOCK)"), *thread = "thread_id.x";
    text_format(&w->body, "    if (%s >= %s) return;\n", block,
                number_parameter(w, GROUP_BLOCKS, (int64_t)blocks));
    pw->own_place = "0";
    pw->slot_size = 1;
    for (int axis = pw->p->rank - 1; axis >= 0; axis--) {
        const char *tiles =
            number_parameter(w, GROUP_TILES + axis, ceil_div(t->size[axis], tile_stride(t, axis)));
        pw->corner[axis] = define(w, 0, "int", "(int)(%s %% %s) * %d + (%d)", block, tiles,
                                  tile_stride(t, axis), (int)t->first[axis] - t->rim[0][axis]);
        block = define(w, 0, "uint", "%s / %s", block, tiles);
        pw->local[axis] = define(w, 0, "int", "(int)(%s %% %du) * %d", thread, t->threads[axis],
                                 tile_extent(t, axis) / t->threads[axis]);
        thread = define(w, 0, "uint", "%s / %du", thread, t->threads[axis]);
        pw->pitches[axis] = pw->slot_size;
        pw->own_place = define(w, 0, "int", "%s + (%s + %d) * %d", pw->own_place, pw->local[axis],
                               t->padding[axis], pw->slot_size);
        pw->slot_size *= tile_extent(t, axis) + 2 * t->padding[axis];
    }
    for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++)
        if (t->slot_counts[dtype])
            text_format(&w->declarations, "    shared %s %s_tiles[%d];\n", type_name(dtype),
                        type_name(dtype), t->slot_counts[dtype] * pw->slot_size);
}

static wf_status write_kernel(struct pipeline_writer *pw, struct arena *arena,
                              struct fused_kernel *kernel) {
    struct writer *w = pw->w;
    const struct tiling *t = pw->t;
    uint64_t blocks = 1, work = 0;
    uint32_t threads = 1;
    for (int axis = 0; axis < pw->p->rank; axis++) {
        blocks *= (uint64_t)ceil_div(t->size[axis], tile_stride(t, axis));
        threads *= (uint32_t)t->threads[axis];
    }
    for (int i = 0, first_field = 0, output = 0; i < t->stage_count; i++) {
        const struct stage *stage = &pw->p->stages[i];
        writer_use(w, stage->nest, &pw->schedule);
        if (i == 0) write_tile(pw, blocks);
        if (!writer_begin_values(w)) break;
        for (int repeat = 0; repeat < t->repeats; repeat++)
            write_point(pw, stage, first_field, repeat);
        for (; output < t->output_count && t->outputs[output] < stage->end_field; output++)
            write_output(pw, output);
        share_fields(pw, first_field, stage->end_field);
        first_field = stage->end_field;
        work += nest_total_work(stage->nest);
    }
    TRY(writer_publish_kernel(w, arena, "fused_stencils", kernel));
    kernel->request.block[0] = threads;
    kernel->blocks = blocks;
    kernel->bytes_moved = t->bytes_moved;
    kernel->work = work;
    return WF_OK;
}

wf_status pipeline_write(const struct pipeline *pipeline, const struct tiling *tiling,
                         struct arena *arena, struct fused_kernel *kernel) {
    struct pipeline_writer pw = {.w = writer_create(pipeline->fusion->traits),
                                 .p = pipeline,
                                 .t = tiling,
                                 .schedule = schedule_of_one_item()};
    if (!pw.w) return WF_ERROR_MEMORY;
    pw.schedule.repeat_axis = tiling->repeat_axis;
    pw.schedule.repeats = tiling->repeats;
    wf_status status = write_kernel(&pw, arena, kernel);
    writer_free(pw.w);
    return status;
}
