// Writes each stored node as a statement: its form, and the numbers that go with that.
#include "graph/nest.h"
#include "graph/script/parts.h"

#include <string.h>

// The statement being written.
struct draft {
    struct script *s;
    bool *suits;
    struct statement *statement;
    struct form_key key;
    const wf_shape *domain;
    int axis_count;
    int axes[SCRIPT_MAX_AXES]; // of the domain: those longer than 1, the reduced ones last
};

// ---- Arrays ----

static int add_array(struct script *s, int64_t count, wf_dtype dtype) {
    s->arrays.items[s->arrays.count] = (struct array){
        .count = count, .dtype = dtype, .written = NONE, .touched = NONE, .written_in = NONE};
    return (int)s->arrays.count++;
}

static int array_of(struct script *s, const struct node *node) {
    struct role *role = role_of(s, node);
    if (role->array != NONE) return role->array;
    role->array = add_array(s, node->count, node->dtype);
    if (node->kind == NODE_STORED) s->arrays.items[role->array].buffer = node->buffer;
    return role->array;
}

// ---- Operands and values ----

static struct operand *add_operand(struct draft *d, enum form_kind kind, int array) {
    struct operand *operand = &d->s->operands.items[d->s->operands.count++];
    *operand = (struct operand){.kind = kind, .array = array};
    d->statement->operand_count++;
    return operand;
}

// `shape` broadcasts to the domain, and is dense unless it has `strides`.
static void set_strides(const struct draft *d, struct operand *operand, const wf_shape *shape,
                        const int64_t *strides) {
    int64_t dense[WF_MAX_RANK], step = 1;
    for (int axis = shape->rank - 1; !strides && axis >= 0; step *= shape->dims[axis--])
        dense[axis] = step;
    for (int i = 0; i < d->axis_count; i++) {
        int axis = d->axes[i] - (d->domain->rank - shape->rank);
        if (axis >= 0 && shape->dims[axis] > 1)
            operand->strides[i] = (int32_t)(strides ? strides : dense)[axis];
    }
}

static int add_value(struct draft *d, struct form_value value) {
    d->key.values[d->key.value_count] = value;
    return d->key.value_count++;
}

static int add_leaf(struct draft *d, const struct node *node, bool is_followed) {
    const struct node *base = is_followed ? node->inputs[0] : node;
    bool is_loaded = role_of(d->s, base)->array != NONE || base->kind == NODE_STORED;
    enum form_kind kind = is_loaded                 ? FORM_LOAD
                          : base->kind == NODE_IOTA ? FORM_INDEX
                                                    : FORM_CONSTANT;
    struct operand *operand = add_operand(d, kind, is_loaded ? array_of(d->s, base) : NONE);
    operand->dtype = base->dtype;
    if (kind == FORM_CONSTANT) {
        operand->number = base->value;
    } else {
        operand->number.i = is_followed ? node->offset : 0;
        set_strides(d, operand, &node->shape, is_followed ? node->strides : NULL);
    }
    return add_value(d, (struct form_value){.kind = (uint8_t)kind, .dtype = (uint8_t)base->dtype});
}

static void name_value(const struct draft *d, const struct node *node, int value) {
    struct role *role = role_of(d->s, node);
    role->statement = (int)d->s->statements.count;
    role->value = value;
}

// An operation of this statement has been added by now.
static uint8_t value_of(struct draft *d, const struct node *node) {
    const struct role *role = role_of(d->s, node);
    if (role->statement != (int)d->s->statements.count)
        name_value(d, node, add_leaf(d, node, node->kind == NODE_VIEW && role->array == NONE));
    return (uint8_t)role->value;
}

static int add_operation(struct draft *d, const struct node *node) {
    struct form_value value = {FORM_OPERATION, node->op, (uint8_t)node->dtype, {0}};
    if (node->kind == NODE_GATHER) {
        value = (struct form_value){FORM_GATHER, 0, value.dtype, {value_of(d, node->inputs[1])}};
        add_operand(d, FORM_GATHER, array_of(d->s, node->inputs[0]));
    } else {
        for (size_t i = 0; i < node->input_count; i++)
            value.operands[i] = value_of(d, node->inputs[i]);
    }
    return add_value(d, value);
}

static void add_product(struct draft *d, const struct node *node) {
    uint8_t wide = (uint8_t)dtype_widened(node->dtype);
    struct form_value term = {FORM_OPERATION, OP_MUL, wide, {0}};
    for (int i = 0; i < 2; i++) {
        term.operands[i] = value_of(d, node->inputs[i]);
        if (wide != node->dtype)
            term.operands[i] = (uint8_t)add_value(
                d, (struct form_value){FORM_OPERATION, OP_CAST, wide, {term.operands[i]}});
    }
    add_value(d, term);
}

// ---- Statements ----

static void add_axes(struct draft *d, uint32_t axes, int64_t *points) {
    *points = 1;
    for (int axis = 0; axis < d->domain->rank; axis++) {
        if (!(axes >> axis & 1) || d->domain->dims[axis] == 1) continue;
        *d->suits &= d->axis_count < SCRIPT_MAX_AXES;
        if (!*d->suits) return;
        *points *= d->statement->extents[d->axis_count] = d->domain->dims[axis];
        d->axes[d->axis_count++] = axis;
    }
}

// Its target is dense until the caller says otherwise.
static wf_status begin(struct draft *d, const wf_shape *domain, uint32_t reduced, int target) {
    struct script *s = d->s;
    if (!LIST_RESERVE(s->operands, s->operands.count + FORM_MAX_VALUES + 1) ||
        !LIST_RESERVE(s->statements, s->statements.count + 1))
        return WF_ERROR_MEMORY;
    struct statement *statement = d->statement = &s->statements.items[s->statements.count];
    statement->first_operand = (int)s->operands.count;
    statement->operand_count = 0;
    memset(&d->key, 0, offsetof(struct form_key, values));
    d->key.dtype = (uint8_t)s->arrays.items[target].dtype;
    d->domain = domain;
    d->axis_count = 0;
    add_axes(d, ~reduced, &statement->count);
    d->key.kept_axes = (uint8_t)d->axis_count;
    add_axes(d, reduced, &statement->length);
    d->key.reduced_axes = (uint8_t)(d->axis_count - d->key.kept_axes);
    struct operand *operand = add_operand(d, FORM_LOAD, target);
    for (int axis = d->key.kept_axes - 1, step = 1; axis >= 0; step *= statement->extents[axis--])
        operand->strides[axis] = step;
    return WF_OK;
}

static bool steps_evenly(const struct draft *d, int axis) {
    const struct operand *operands = operands_of(d->s, d->statement);
    for (int i = 0; i < d->statement->operand_count; i++)
        if (operands[i].strides[axis] !=
            operands[i].strides[axis + 1] * d->statement->extents[axis + 1])
            return false;
    return true;
}

// Moves the axes from `from` on by one place, either way.
static void shift_axes(struct draft *d, int from, int by) {
    struct operand *operands = operands_of(d->s, d->statement);
    size_t count = (size_t)(d->axis_count - from);
    int64_t *extents = d->statement->extents;
    memmove(extents + from + by, extents + from, count * sizeof *extents);
    for (int i = 0; i < d->statement->operand_count; i++)
        memmove(operands[i].strides + from + by, operands[i].strides + from,
                count * sizeof(int32_t));
    d->axis_count += by;
}

static void merge_axes(struct draft *d) {
    for (int axis = d->axis_count - 2; axis >= 0; axis--) {
        if (axis + 1 == d->key.kept_axes || !steps_evenly(d, axis)) continue;
        d->statement->extents[axis + 1] *= d->statement->extents[axis];
        shift_axes(d, axis + 1, -1);
        (*(axis < d->key.kept_axes ? &d->key.kept_axes : &d->key.reduced_axes))--;
    }
}

// A slice that shrinks to one element keeps its form: the last axis then has a stride of 0.
static wf_status finish(struct draft *d) {
    merge_axes(d);
    if (d->key.reduces ? !d->key.reduced_axes : !d->key.kept_axes) {
        *d->suits &= d->axis_count < SCRIPT_MAX_AXES;
        if (!*d->suits) return WF_OK;
        struct operand *operands = operands_of(d->s, d->statement);
        for (int i = 0; i < d->statement->operand_count; i++)
            operands[i].strides[d->axis_count] = 0;
        d->statement->extents[d->axis_count] = 1;
        *(d->key.reduces ? &d->key.reduced_axes : &d->key.kept_axes) = 1;
    }
    if (d->s->makes_calls) *d->suits &= calls_shape_form(d->s, d->statement, &d->key);
    TRY(form_find(d->s, &d->key, &d->statement->form));
    *d->suits &= d->statement->form != NULL;
    d->s->statements.count++;
    return WF_OK;
}

// Adds the operations that only this statement has.
static void add_operations(struct draft *d, const struct node *node) {
    for (int index = role_of(d->s, node)->first; index != NONE;
         index = d->s->roles.items[index].next) {
        const struct node *part = d->s->walk->entries[index].node;
        if (part->kind == NODE_ELEMENTWISE || part->kind == NODE_GATHER)
            name_value(d, part, add_operation(d, part));
    }
}

static void aim_at_region(struct draft *d, const struct node *update) {
    struct operand *target = operands_of(d->s, d->statement);
    target->number.i = update->offset;
    set_strides(d, target, d->domain, update->strides);
}

// From a dense array, to all of `target` or to the region of `update` in it.
static wf_status write_copy(struct draft *d, int source, int target, const struct node *update) {
    const struct array *array = &d->s->arrays.items[source];
    wf_shape all = {1, {array->count}};
    TRY(begin(d, update ? &update->inputs[1]->shape : &all, 0, target));
    if (update) aim_at_region(d, update);
    set_strides(d, add_operand(d, FORM_LOAD, source), d->domain, NULL);
    add_value(d, (struct form_value){.kind = FORM_LOAD, .dtype = (uint8_t)array->dtype});
    return finish(d);
}

static struct access access_of(const struct draft *d, const struct operand *operand) {
    struct access access = {.offset = operand->number.i};
    for (int axis = 0; axis < d->axis_count; axis++) access.strides[axis] = operand->strides[axis];
    return access;
}

static bool operands_may_meet(const struct draft *d, const struct operand *a,
                              const struct operand *b) {
    struct access accesses[] = {access_of(d, a), access_of(d, b)};
    struct nest nest;
    nest.axis_count = d->axis_count;
    nest.accesses = accesses;
    memcpy(nest.extents, d->statement->extents, sizeof d->statement->extents);
    return accesses_may_meet(&nest, 0, 1);
}

// Whether one thread may read what another writes.
static bool overlaps_target(const struct draft *d) {
    const struct operand *target = operands_of(d->s, d->statement);
    for (int i = 1; i < d->statement->operand_count && d->statement->count > 1; i++) {
        const struct operand *read = &target[i];
        if (read->array != target->array) continue;
        bool is_same = read->number.i == target->number.i &&
                       memcmp(read->strides, target->strides, sizeof read->strides) == 0;
        if (read->kind == FORM_GATHER || (!is_same && operands_may_meet(d, target, read)))
            return true;
    }
    return false;
}

static wf_status write_update(struct draft *d, const struct node *node, int place, int *target) {
    struct script *s = d->s;
    const struct node *base = node->inputs[0], *value = node->inputs[1];
    const struct role *old = role_of(s, base);
    *target = array_of(s, base);
    if (old->survives || old->last_reader > place ||
        (base->kind == NODE_STORED && !node_owns_buffer(base))) {
        *target = add_array(s, node->count, node->dtype);
        if (base->kind != NODE_BLANK) TRY(write_copy(d, old->array, *target, NULL));
    }
    TRY(begin(d, &value->shape, 0, *target));
    struct operand dense = *operands_of(s, d->statement);
    aim_at_region(d, node);
    add_operations(d, node);
    value_of(d, value);
    if (!overlaps_target(d)) return finish(d);
    dense.array = add_array(s, value->count, node->dtype);
    *operands_of(s, d->statement) = dense;
    TRY(finish(d));
    return write_copy(d, dense.array, *target, node);
}

static wf_status write_reduction(struct draft *d, const struct node *node, int target) {
    static const uint8_t joins[] = {[REDUCE_SUM] = OP_ADD,
                                    [REDUCE_PROD] = OP_MUL,
                                    [REDUCE_MIN] = OP_MINIMUM,
                                    [REDUCE_MAX] = OP_MAXIMUM};
    wf_shape terms = node->inputs[0]->shape;
    if (node->kind == NODE_PRODUCT) shape_broadcast(&terms, &node->inputs[1]->shape);
    TRY(begin(d, &terms, node->axes, target));
    d->key.reduces = true;
    d->key.join = joins[node->op];
    add_operations(d, node);
    if (node->kind == NODE_PRODUCT)
        add_product(d, node);
    else
        value_of(d, node->inputs[0]);
    return finish(d);
}

// The node gets its array last, so that until then it is not taken for a load.
static wf_status write_node(struct draft *d, struct node *node, int place) {
    struct script *s = d->s;
    int target = node->kind == NODE_UPDATE ? NONE : add_array(s, node->count, node->dtype);
    if (node->kind == NODE_UPDATE) {
        TRY(write_update(d, node, place, &target));
    } else if (node->kind == NODE_REDUCE || node->kind == NODE_PRODUCT) {
        TRY(write_reduction(d, node, target));
    } else if (node->kind != NODE_BLANK) {
        TRY(begin(d, &node->shape, 0, target));
        add_operations(d, node);
        value_of(d, node);
        TRY(finish(d));
    }
    struct role *role = role_of(s, node);
    role->array = target;
    if (role_is_settled(s, role)) s->arrays.items[target].result = node;
    return WF_OK;
}

wf_status statements_write(struct script *s, bool *suits) {
    s->arrays.count = s->operands.count = s->statements.count = 0;
    s->form_count = 0;
    if (!LIST_RESERVE(s->arrays, 2 * (size_t)s->walk->count)) return WF_ERROR_MEMORY;
    struct draft draft = {.s = s, .suits = suits};
    for (int place = 0; place < (int)s->order.count && *suits; place++) {
        int index = s->order.items[place];
        if (s->roles.items[index].is_stored)
            TRY(write_node(&draft, s->walk->entries[index].node, place));
    }
    return WF_OK;
}
