// Lays groups on a common grid, and turns their loads of each other's results into taps.
#include "graph/codegen/interior.h"
#include "graph/pipeline/pipeline.h"

#include <stdlib.h>
#include <string.h>

enum {
    MIN_TAPS_OF_INPUT = 3, // with fewer, each thread loads it from memory
    ANY_EDGE = EDGE_WRAPS | EDGE_CLAMPS | EDGE_MIRRORS,
};

// A group on its way to being a stage. Arrays indexed by value describe its reads.
struct candidate {
    struct pipeline *p;
    struct stage stage;
    struct nest *part; // scratch
    struct affine *forms;
    struct field_tap *reads;
    bool *is_regular; // it lies at a fixed distance
};

static bool grid_layout(const struct pipeline *p, int node, struct layout *dense) {
    wf_shape shape = shape_squeezed(&fusion_node(p->fusion, node)->shape);
    layout_dense(dense, &shape);
    return shape.rank == p->rank;
}

static int64_t coordinate(const struct layout *dense, int64_t position, int axis) {
    return position / dense->strides[axis] % dense->shape.dims[axis];
}

static int field_of(const struct pipeline *p, int node) {
    for (int i = 0; i < p->field_count; i++)
        if (p->fields[i].node == node) return i;
    return NO_FIELD;
}

// ---- The nest's axes ----

// Renumbers them as the stored array's, which a region may span only in part.
static bool align_axes(struct candidate *c, const struct nest *whole, int node) {
    struct nest *nest = c->stage.nest;
    const struct access *stored = &whole->accesses[whole->stores[0].access];
    struct layout dense;
    if (!grid_layout(c->p, node, &dense) || stored->slides_with) return false;
    int own[GRID_AXES];
    uint32_t left = whole->roles[AXIS_PARALLEL];
    for (int axis = 0; axis < c->p->rank; axis++) {
        own[axis] = NO_AXIS;
        FOR_EACH_BIT (other, left) {
            int64_t stride = stored->strides[other];
            if (stride == dense.strides[axis] ||
                (stride == 2 * dense.strides[axis] && dense.shape.dims[axis] > 2))
                own[axis] = other, c->stage.skips[axis] = stride != dense.strides[axis];
        }
        if (own[axis] != NO_AXIS) left &= ~(1U << own[axis]);
        nest->extents[axis] = own[axis] == NO_AXIS ? 1 : whole->extents[own[axis]];
        c->stage.dims[axis] = dense.shape.dims[axis];
        c->stage.start[axis] = coordinate(&dense, stored->offset, axis);
        if (c->stage.start[axis] + ((nest->extents[axis] - 1) << c->stage.skips[axis]) >=
            dense.shape.dims[axis])
            return false;
    }
    nest->axis_count = c->p->rank;
    nest->roles[AXIS_PARALLEL] = (1U << c->p->rank) - 1;
    for (int i = 0; i < nest->access_count; i++) {
        memset(nest->accesses[i].strides, 0, sizeof stored->strides);
        for (int axis = 0; axis < c->p->rank; axis++)
            if (own[axis] != NO_AXIS)
                nest->accesses[i].strides[axis] = whole->accesses[i].strides[own[axis]];
    }
    for (int i = 0; i < whole->store_count; i++)
        if (whole->stores[i].access != whole->stores[0].access) return false;
    return !left;
}

// ---- Where reads lie ----

// The positions of the reads, over what is left with these margins.
static void look_at(struct candidate *c, const int64_t *before, const int64_t *extents) {
    nest_assign(c->part, c->stage.nest);
    for (int axis = 0; axis < c->p->rank; axis++)
        nest_narrow(c->part, axis, before[axis], extents[axis]);
    interior_find_forms(c->part, c->forms);
}

static const struct access *position_of(const struct candidate *c, int index) {
    const struct value *value = &c->part->values[index];
    if (value->kind == VALUE_LOAD) return &c->part->accesses[value->access];
    const struct affine *form = &c->forms[value->operands[0]];
    return form->is_affine ? &form->access : NULL;
}

static void find_distances(struct candidate *c, const int64_t *margins) {
    const struct nest *nest = c->stage.nest;
    int64_t extents[GRID_AXES];
    for (int axis = 0; axis < c->p->rank; axis++)
        extents[axis] = nest->extents[axis] - 2 * margins[axis];
    look_at(c, margins, extents);
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        const struct access *position = value_reads_array(value) ? position_of(c, i) : NULL;
        struct layout dense;
        bool is_regular = position && !position->slides_with && position->offset >= 0 &&
                          grid_layout(c->p, value->slot, &dense);
        for (int axis = 0; is_regular && axis < c->p->rank; axis++) {
            int64_t first = coordinate(&dense, position->offset, axis);
            int skips = c->stage.skips[axis];
            int64_t size = dense.shape.dims[axis];
            int64_t from = c->reads[i].from[axis] = first - (margins[axis] << skips);
            bool passes_end = from < 0 || from + ((nest->extents[axis] - 1) << skips) >= size;
            is_regular =
                (extents[axis] == 1 || position->strides[axis] == dense.strides[axis] << skips) &&
                first + ((extents[axis] - 1) << skips) < size &&
                (value->kind == VALUE_GATHER ? !skips : !passes_end);
            c->reads[i].edges[axis] = passes_end ? ANY_EDGE : 0;
        }
        c->is_regular[i] = is_regular;
    }
}

static unsigned edges_that_give(int64_t actual, int64_t wanted, int64_t size) {
    if (wanted >= 0 && wanted < size) return actual == wanted ? ANY_EDGE : 0;
    bool is_low = wanted < 0;
    return (actual == (is_low ? wanted + size : wanted - size)) * EDGE_WRAPS |
           (actual == (is_low ? 0 : size - 1)) * EDGE_CLAMPS |
           (actual == (is_low ? -wanted : 2 * size - 2 - wanted)) * EDGE_MIRRORS;
}

// A roll's or a pad's coordinates each depend on one axis, so a diagonal shows all of its edges.
static void probe_edges(struct candidate *c, const int64_t *point) {
    look_at(c, point, (int64_t[]){1, 1, 1});
    for (int i = 0; i < c->part->value_count; i++) {
        if (!c->is_regular[i] || c->part->values[i].kind != VALUE_GATHER) continue;
        const struct access *position = position_of(c, i);
        struct field_tap *read = &c->reads[i];
        struct layout dense;
        grid_layout(c->p, c->part->values[i].slot, &dense);
        c->is_regular[i] = position != NULL;
        for (int axis = 0; position && axis < c->p->rank; axis++) {
            unsigned edges =
                edges_that_give(coordinate(&dense, position->offset, axis),
                                point[axis] + read->from[axis], dense.shape.dims[axis]);
            c->is_regular[i] &= read->edges[axis] ? (read->edges[axis] &= edges) != 0 : edges != 0;
        }
    }
}

static void find_reads(struct candidate *c) {
    const struct nest *nest = c->stage.nest;
    int64_t margins[GRID_AXES] = {0}, most = 0;
    for (int axis = 0; nest_can_fault(nest) && axis < c->p->rank; axis++)
        most = MAX(most, margins[axis] = MIN(MAX_STENCIL_REACH, nest->extents[axis] / 8));
    find_distances(c, margins);
    for (int64_t step = 0; step < 2 * most; step++) {
        int64_t point[GRID_AXES];
        for (int axis = 0; axis < c->p->rank; axis++) {
            int64_t depth = MIN(step / 2, margins[axis]);
            point[axis] = step % 2 ? nest->extents[axis] - 1 - depth : depth;
        }
        probe_edges(c, point);
    }
}

// ---- Fields and taps ----

// Where a tap lies on the grid, were the stage's own origin 0.
static int64_t raw_shift(const struct pipeline *p, const struct stage *stage,
                         const struct field_tap *tap, int axis) {
    return tap->from[axis] - stage->start[axis] +
           p->stages[p->fields[tap->field].stage].origin[axis];
}

// The middle of the reads of `node`, or of all fields if that is negative.
static int64_t middle_of_reads(const struct candidate *c, int node, int axis) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int i = 0; i < c->stage.nest->value_count; i++) {
        struct field_tap read = c->reads[i];
        int slot = c->stage.nest->values[i].slot;
        if (!c->is_regular[i] || (node >= 0 && slot != node)) continue;
        if (node < 0 && (read.field = field_of(c->p, slot)) == NO_FIELD) continue;
        int64_t shift = node < 0 ? raw_shift(c->p, &c->stage, &read, axis)
                                 : read.from[axis] - c->stage.start[axis];
        least = MIN(least, shift);
        most = MAX(most, shift);
    }
    return least > most ? 0 : (least + most) / 2;
}

static bool is_worth_a_field(const struct candidate *c, int node) {
    const struct nest *nest = c->stage.nest;
    int taps = 0;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (!value_reads_array(value) || value->slot != node) continue;
        if (!c->is_regular[i]) return false;
        taps += value->kind == VALUE_GATHER ? MIN_TAPS_OF_INPUT : 1;
    }
    return taps >= MIN_TAPS_OF_INPUT;
}

static wf_status add_input(struct candidate *c, const struct value *read) {
    struct pipeline *p = c->p;
    struct stage *stage = &p->stages[p->stage_count];
    *stage = (struct stage){.group = NO_GROUP, .base_tap = -1, .base_node = -1};
    struct layout dense;
    grid_layout(p, read->slot, &dense);
    nest_clear(c->part);
    struct access all = nest_span(c->part, &dense);
    nest_add_value(c->part, &(struct value){.kind = VALUE_LOAD,
                                            .dtype = read->dtype,
                                            .slot = read->slot,
                                            .access = nest_add_access(c->part, &all)});
    stage->nest = nest_snapshot(&p->fusion->arena, c->part);
    for (int axis = 0; axis < p->rank; axis++) {
        stage->dims[axis] = dense.shape.dims[axis];
        stage->origin[axis] = c->stage.origin[axis] - (int)middle_of_reads(c, read->slot, axis);
    }
    p->fields[p->field_count] = (struct field){read->slot, p->stage_count++, 0, read->dtype, {{0}}};
    stage->end_field = ++p->field_count;
    return stage->nest ? WF_OK : WF_ERROR_MEMORY;
}

// Widens `wrong` by what the tap can reach.
static bool add_tap(struct candidate *c, struct field_tap tap, int wrong[2][GRID_AXES]) {
    struct stage *stage = &c->stage;
    const struct field *field = &c->p->fields[tap.field];
    if (stage->tap_count == MAX_TAPS) return false;
    for (int axis = 0; axis < c->p->rank; axis++) {
        int64_t shift = raw_shift(c->p, stage, &tap, axis) - stage->origin[axis];
        if (llabs(shift) > MAX_STENCIL_REACH) return false;
        tap.shift[axis] = (int)shift;
        tap.edges[axis] &= (uint8_t)-tap.edges[axis];
        int folds = tap.edges[axis] == EDGE_CLAMPS ? 1 : tap.edges[axis] == EDGE_MIRRORS ? 2 : 0;
        int64_t past =
            tap.from[axis] + stage->nest->extents[axis] - c->p->stages[field->stage].dims[axis];
        wrong[0][axis] = MAX(wrong[0][axis], field->wrong[0][axis] - shift + folds * MAX(past, 0));
        wrong[1][axis] =
            MAX(wrong[1][axis], field->wrong[1][axis] + shift + folds * MAX(-tap.from[axis], 0));
    }
    stage->taps[stage->tap_count++] = tap;
    return true;
}

static bool turn_reads_into_taps(struct candidate *c, int wrong[2][GRID_AXES]) {
    struct nest *nest = c->stage.nest;
    struct access everywhere = {0};
    for (int axis = 0; axis < c->p->rank; axis++) everywhere.strides[axis] = 1;
    for (int i = 0; i < nest->value_count; i++) {
        struct value *value = &nest->values[i];
        c->reads[i].field = value_reads_array(value) ? field_of(c->p, value->slot) : NO_FIELD;
        if (c->reads[i].field == NO_FIELD) continue;
        if (!c->is_regular[i] || !add_tap(c, c->reads[i], wrong)) return false;
        *value = (struct value){.kind = VALUE_LOAD,
                                .op = c->stage.tap_count - 1,
                                .dtype = value->dtype,
                                .slot = TAP_SLOT,
                                .access = nest_add_access(nest, &everywhere)};
    }
    nest_tidy(nest);
    return !nest_can_fault(nest); // on the rim's values
}

static wf_status add_inputs(struct candidate *c, bool *fits) {
    struct pipeline *p = c->p;
    const struct nest *nest = c->stage.nest;
    for (const struct value *value = nest->values; value < nest->values + nest->value_count;
         value++) {
        *fits = p->stage_count < MAX_STAGES && p->field_count + nest->store_count <= MAX_FIELDS;
        if (!*fits) break;
        if (value_reads_array(value) && field_of(p, value->slot) == NO_FIELD &&
            is_worth_a_field(c, value->slot))
            TRY(add_input(c, value));
    }
    return WF_OK;
}

static wf_status add_stage(struct candidate *c, const struct group *group, bool *fits) {
    struct pipeline *p = c->p;
    struct stage *stage = &c->stage;
    const struct node *first = fusion_node(p->fusion, group->members[0]);
    find_reads(c);
    for (int axis = 0; axis < p->rank; axis++) {
        int64_t origin = middle_of_reads(c, -1, axis);
        stage->origin[axis] = llabs(origin) < INT16_MAX ? (int)origin : 0;
    }
    TRY(add_inputs(c, fits));
    int wrong[2][GRID_AXES] = {0};
    *fits = *fits && turn_reads_into_taps(c, wrong);
    stage->base_node = first->kind == NODE_UPDATE ? input_index(first, 0) : -1;
    struct field_tap base = {.field = field_of(p, stage->base_node)};
    if (*fits && base.field != NO_FIELD) {
        memcpy(base.from, stage->start, sizeof base.from);
        stage->base_tap = stage->tap_count;
        *fits = add_tap(c, base, wrong);
    }
    if (!*fits) return WF_OK;
    for (int i = 0; i < group->member_count; i++) {
        const struct store *store = &stage->nest->stores[i];
        struct field *field = &p->fields[p->field_count++];
        *field =
            (struct field){group->members[i], p->stage_count, store->value, store->dtype, {{0}}};
        memcpy(field->wrong, wrong, sizeof wrong);
    }
    stage->end_field = p->field_count;
    stage->nest = nest_snapshot(&p->fusion->arena, stage->nest);
    p->stages[p->stage_count++] = *stage;
    return stage->nest ? WF_OK : WF_ERROR_MEMORY;
}

static bool is_plain(const struct fusion *fusion, const struct group *group) {
    const struct nest *nest = group->nest;
    if (!nest || nest->roles[AXIS_WIDE] || nest->roles[AXIS_SHORT] ||
        nest->access_count == NEST_MAX_ACCESSES)
        return false;
    for (int i = 0; i < nest->value_count; i++)
        if (value_reads_array(&nest->values[i]) &&
            fusion_node(fusion, nest->values[i].slot)->count > INT32_MAX)
            return false;
    for (int i = 0; i < group->member_count; i++)
        if (!shape_equal(&fusion_node(fusion, group->members[i])->shape,
                         &fusion_node(fusion, group->members[0])->shape))
            return false;
    return fusion_node(fusion, group->members[0])->count <= INT32_MAX;
}

wf_status pipeline_gather(struct fusion *fusion, int group, struct pipeline *p) {
    *p = (struct pipeline){
        .fusion = fusion,
        .seen_nodes = arena_alloc(&fusion->arena, ((size_t)fusion->walk->count / 64 + 1) * 8)};
    if (!p->seen_nodes) return WF_ERROR_MEMORY;
    p->rank = shape_squeezed(&fusion_node(fusion, fusion->groups[group].members[0])->shape).rank;
    for (bool fits = p->rank > 0 && p->rank <= GRID_AXES;
         fits && group < fusion->group_count && is_plain(fusion, &fusion->groups[group]); group++) {
        const struct group *own = &fusion->groups[group];
        size_t count = (size_t)own->nest->value_count;
        struct candidate c = {
            .p = p,
            .stage = {.nest = fusion->nest, .group = group, .base_tap = -1},
            .part = fusion->trial,
            .forms = arena_alloc(&fusion->arena, count * sizeof *c.forms),
            .reads = arena_alloc(&fusion->arena, count * sizeof *c.reads),
            .is_regular = arena_alloc(&fusion->arena, count),
        };
        c.stage.taps = arena_alloc(&fusion->arena, MIN(count + 1, MAX_TAPS) * sizeof *c.reads);
        if (!c.forms || !c.reads || !c.is_regular || !c.stage.taps) return WF_ERROR_MEMORY;
        nest_assign(fusion->nest, own->nest);
        fits = align_axes(&c, own->nest, own->members[0]);
        if (fits) TRY(add_stage(&c, own, &fits));
    }
    return WF_OK;
}
