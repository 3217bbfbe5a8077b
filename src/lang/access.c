// Places: variables and elements, and their reads and writes with the checks those need.
// A place's `detail` is 1 + the component that it picks, or 0.
#include "lang/chunk.h"

#include <string.h>

// An element, and what must hold for it to be touched.
struct access {
    struct node *element;
    struct node *is_valid;
};

static const char *place_name(const struct node *place) {
    return place->chunk ? place->chunk->name->symbol->name : lang_variable_name(place->variable);
}

// How many indices the source gives to reach an element.
static int written_rank(const struct node *place) {
    if (place->chunk) return lang_chunk_rank(place->chunk);
    return place->variable->rank - (place->variable->shared_width > 1);
}

static struct node *extend(struct compiler *compiler, const struct node *place,
                           struct node *index) {
    struct node *indices[MAX_ARRAY_RANK];
    memcpy(indices, place->operands, place->count * sizeof(struct node *));
    indices[place->count] = index;
    struct node *extended =
        lang_node(compiler, NODE_PLACE, place->type, place->count + (index != NULL), indices);
    extended->token = place->token;
    extended->variable = place->variable;
    extended->chunk = place->chunk;
    return extended;
}

struct node *lang_place(struct compiler *compiler, struct variable *variable,
                        const struct chunk *chunk) {
    struct type type = {variable->type.dtype, MAX(variable->type.width, variable->shared_width)};
    struct node *place = lang_node(compiler, NODE_PLACE, type, 0, NULL);
    place->variable = variable;
    place->chunk = chunk;
    return variable->is_shared_scalar && !chunk ? extend(compiler, place, lang_uint(compiler, 0))
                                                : place;
}

struct node *lang_pick(struct compiler *compiler, struct node *vector, uint64_t component) {
    bool is_place = vector->kind == NODE_PLACE && vector->count == written_rank(vector);
    if (!is_place) vector = lang_read(compiler, vector);
    if (compiler->frame.is_dead) component = 0;
    if (vector->type.width == 1 || component >= (uint64_t)vector->type.width)
        lang_error(compiler, lang_peek(compiler) - 1, "a %s has no such component",
                   lang_type_name(compiler, vector->type));
    if (!is_place) return lang_component(compiler, vector, (int)component);
    struct node *place = extend(compiler, vector, NULL);
    place->type.width = 1;
    place->detail = 1 + (int)component;
    return place;
}

struct node *lang_index(struct compiler *compiler, struct node *base, struct node *index) {
    if (index->type.width != 1 || dtype_is_float(index->type.dtype))
        lang_error(compiler, index->token, "an index is an integer, not a %s; cast it",
                   lang_type_name(compiler, lang_settle(compiler, index)->type));
    index = lang_cast(compiler, index, lang_promoted(index->type.dtype));
    if (base->kind == NODE_PLACE && base->count < written_rank(base))
        return extend(compiler, base, index);
    if (base->type.width < 2)
        lang_error(compiler, lang_peek(compiler) - 1, "this is not an array, so it takes no index");
    if (!lang_is_constant(index))
        lang_error(compiler, index->token,
                   "a vector's index must be constant; use 'unroll for', or a local array");
    return lang_pick(compiler, base, index->bits);
}

struct node *lang_widen(struct compiler *compiler, struct node *place, int width) {
    const struct variable *array = place->kind == NODE_PLACE ? place->variable : NULL;
    if (!array || !lang_is_memory(array) || array->is_atomic || array->shared_width > 1)
        lang_error(compiler, place->token,
                   "vector loads and stores take an array parameter, a shared array of scalars or "
                   "a chunk");
    if (array->storage == STORAGE_SHARED && array->dims[array->rank - 1] % (uint32_t)width)
        lang_error(compiler, place->token, "the last size of '%s' must be a multiple of %d",
                   lang_variable_name(array), width);
    place = extend(compiler, place, NULL);
    place->type.width = width;
    return place;
}

struct node *lang_length(struct compiler *compiler, struct variable *array) {
    if (array->storage != STORAGE_ARRAY_ARGUMENT)
        return lang_uint(compiler, array->element_count / (uint32_t)MAX(array->shared_width, 1));
    struct node *node = lang_node(compiler, NODE_LENGTH, lang_scalar(WF_UINT32), 0, NULL);
    node->variable = array;
    return node;
}

struct node *lang_is_below(struct compiler *compiler, struct node *index, struct node *bound) {
    if (index->type.dtype == WF_INT32)
        bound = lang_binary(compiler, OP_MIN, bound, lang_uint(compiler, 1u << 31));
    index = lang_cast(compiler, index, lang_unsigned(dtype_size(index->type.dtype)));
    return lang_binary(compiler, OP_LESS, index, bound);
}

// Whether the `width` elements from `index` on lie below `bound` and are aligned.
static struct node *is_inside(struct compiler *compiler, struct node *index, struct node *bound,
                              int width) {
    struct node *low_bits = lang_constant(compiler, index->type.dtype, (uint64_t)width - 1);
    struct node *misalignment = lang_binary(compiler, OP_AND, index, low_bits);
    return lang_binary(
        compiler, OP_AND,
        lang_is_below(compiler, lang_binary(compiler, OP_OR, index, low_bits), bound),
        lang_binary(compiler, OP_EQUAL, misalignment, lang_zero(compiler, index->type)));
}

static struct node *check_indices(struct compiler *compiler, const struct node *place,
                                  struct node *indices[]) {
    struct variable *array = place->variable;
    struct node *is_valid = lang_bool(compiler, true);
    for (int axis = 0; axis < array->rank; axis++) {
        if (lang_is_trusted(compiler) && !lang_is_constant(indices[axis])) continue;
        indices[axis] = lang_share(compiler, indices[axis]);
        bool is_sized = array->storage != STORAGE_ARRAY_ARGUMENT;
        int width = axis == array->rank - 1 && lang_is_memory(array) ? place->type.width : 1;
        struct node *is_fine = is_inside(compiler, indices[axis],
                                         is_sized ? lang_uint(compiler, array->dims[axis])
                                                  : lang_length(compiler, array),
                                         width);
        if (lang_is_constant(is_fine) && !is_fine->bits && !compiler->frame.is_dead &&
            !lang_block_ends(compiler->frame.block))
            lang_error(compiler, place->token, "the index %lld is outside '%s'%s",
                       (long long)indices[axis]->bits, lang_variable_name(array),
                       width > 1 ? ", or is no multiple of the vector's width" : "");
        is_valid = lang_binary(compiler, OP_AND, is_valid, is_fine);
    }
    return is_valid;
}

static struct access resolve(struct compiler *compiler, const struct node *place) {
    struct variable *variable = place->variable;
    if (place->count < written_rank(place))
        lang_error(compiler, place->token, "'%s' needs %d %s to give a value", place_name(place),
                   written_rank(place), written_rank(place) > 1 ? "indices" : "index");
    struct access access = {.is_valid = lang_bool(compiler, true)};
    if (!variable->rank) {
        access.element = lang_use(compiler, variable);
        return access;
    }
    struct node *indices[MAX_ARRAY_RANK];
    if (variable->shared_width > 1)
        indices[variable->rank - 1] = lang_uint(compiler, (uint32_t)MAX(place->detail - 1, 0));
    if (place->chunk) {
        access.is_valid = lang_chunk_element(compiler, place, indices);
    } else {
        memcpy(indices, place->operands, place->count * sizeof(struct node *));
        access.is_valid = check_indices(compiler, place, indices);
    }
    if (lang_is_trusted(compiler)) access.is_valid = lang_bool(compiler, true);
    struct type type = lang_is_memory(variable) ? place->type : variable->type;
    access.element = lang_node(compiler, NODE_ELEMENT, type, (size_t)variable->rank, indices);
    access.element->token = place->token;
    access.element->variable = variable;
    access.element->chunk = place->chunk;
    for (int axis = 0; axis < variable->rank; axis++)
        access.element->is_guarded |= lang_is_memory(variable) || !lang_is_constant(indices[axis]);
    return access;
}

static struct node *picked(struct compiler *compiler, const struct node *place,
                           struct node *value) {
    return place->detail ? lang_component(compiler, value, place->detail - 1) : value;
}

static bool is_always_valid(struct access access) {
    return lang_is_constant(access.is_valid) && access.is_valid->bits;
}

// Records a fault where the access is not valid, and returns whether it is.
static struct node *check(struct compiler *compiler, const struct node *place, struct access access,
                          const char *verb) {
    struct node *is_valid = lang_share(compiler, access.is_valid);
    const char *array = lang_variable_name(place->variable);
    const char *alignment =
        lang_is_memory(place->variable) && place->type.width > 1 ? " or misaligned" : "";
    lang_emit_check(
        compiler, is_valid, WF_ERROR_INDEX, place->token,
        place->chunk
            ? lang_format(compiler, "a %s '%s' through the chunk '%s' is out of range%s", verb,
                          array, place_name(place), alignment)
            : lang_format(compiler, "a %s '%s' is out of range%s", verb, array, alignment));
    return is_valid;
}

// Opens the block that runs where the access is valid.
static struct block *open_guard(struct compiler *compiler, const struct node *place,
                                struct access access, const char *verb) {
    struct node *is_valid = check(compiler, place, access, verb);
    return lang_open_block(compiler, &lang_emit(compiler, STATEMENT_IF, is_valid)->body);
}

// Nobody writes an input, so a bad read of one can go to another element, with no branch.
// The device gives even an empty array room for a first one.
static struct node *redirect_read(struct compiler *compiler, const struct node *place,
                                  struct access access) {
    struct node **index = access.element->operands, *one = lang_uint(compiler, 1);
    struct node *is_valid = check(compiler, place, access, "read of");
    struct node *word = lang_cast(compiler, *index, WF_UINT32);
    struct node *last = lang_binary(
        compiler, OP_SUBTRACT,
        lang_binary(compiler, OP_MAX, lang_length(compiler, place->variable), one), one);
    *index = lang_temporary(compiler,
                            access.element->type.width == 1
                                ? lang_binary(compiler, OP_MIN, word, last)
                                : lang_select(compiler, is_valid, word, lang_uint(compiler, 0)));
    return access.element;
}

// The value where the access is valid, and zero elsewhere.
static struct node *guard_value(struct compiler *compiler, const struct node *place,
                                struct access access, struct node *value) {
    if (is_always_valid(access)) return value;
    if (lang_is_memory(place->variable) && place->variable->is_const)
        return redirect_read(compiler, place, access);
    struct node *result = lang_temporary(compiler, lang_zero(compiler, value->type));
    struct block *outer = open_guard(compiler, place, access, "read of");
    lang_emit_assign(compiler, result, value);
    lang_close_block(compiler, outer);
    return result;
}

static void refuse_atomic(struct compiler *compiler, const struct node *place) {
    if (place->variable->is_atomic)
        lang_error(compiler, place->token,
                   "'%s' is atomic; use atomic_load, atomic_store, atomic_add and the like",
                   place_name(place));
}

static struct node *constant_element(struct compiler *compiler, const struct node *element) {
    const struct variable *array = element->variable;
    if (element->kind != NODE_ELEMENT || array->storage != STORAGE_TABLE) return NULL;
    uint64_t flat = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        const struct node *index = element->operands[axis];
        if (!lang_is_constant(index) || index->bits >= array->dims[axis]) return NULL;
        flat = flat * array->dims[axis] + index->bits;
    }
    return array->elements[flat] ? array->elements[flat] : lang_zero(compiler, array->type);
}

struct node *lang_read(struct compiler *compiler, struct node *node) {
    if (!node->type.width) lang_error(compiler, node->token, "this gives no value");
    if (node->kind != NODE_PLACE) return node;
    refuse_atomic(compiler, node);
    struct access access = resolve(compiler, node);
    lang_check_ownership(compiler, node, false);
    node->variable->read_widths |= (uint8_t)access.element->type.width;
    struct node *constant = constant_element(compiler, access.element);
    struct node *value = constant ? constant : guard_value(compiler, node, access, access.element);
    return picked(compiler, node, value);
}

void lang_write(struct compiler *compiler, struct node *place, struct node *value) {
    if (place->kind != NODE_PLACE)
        lang_error(compiler, place->token,
                   "this is a constant or a result, and cannot be assigned to");
    struct variable *variable = place->variable;
    refuse_atomic(compiler, place);
    if (variable->is_const)
        lang_error(compiler, place->token, "'%s' is const, and cannot be written",
                   lang_variable_name(variable));
    value = lang_convert(compiler, value, place->type);
    struct access access = resolve(compiler, place);
    lang_check_ownership(compiler, place, true);
    variable->write_widths |= (uint8_t)access.element->type.width;
    struct node *target = picked(compiler, place, access.element);
    if (is_always_valid(access)) {
        lang_emit_assign(compiler, target, value);
        return;
    }
    value = lang_share(compiler, value);
    struct block *outer = open_guard(compiler, place, access, "write to");
    lang_emit_assign(compiler, target, value);
    lang_close_block(compiler, outer);
}

struct node *lang_update_atomically(struct compiler *compiler, enum operation operation,
                                    struct node *place, size_t count, struct node *operands[]) {
    if (place->kind != NODE_PLACE || !place->variable->is_atomic)
        lang_error(compiler, place->token,
                   "atomics take an element of an atomic array; declare it 'atomic T name[]'");
    if (dtype_is_float(place->type.dtype) && operation >= OP_AND && operation <= OP_XOR)
        lang_error(compiler, place->token, "bitwise atomics take integers");
    struct node *all[3];
    for (size_t i = 0; i < count; i++)
        all[i + 1] = lang_share(compiler, lang_convert(compiler, operands[i], place->type));
    struct access access = resolve(compiler, place);
    all[0] = access.element;
    place->variable->write_widths |= 1;
    struct node *atomic = lang_node(compiler, NODE_ATOMIC, place->type, count + 1, all);
    atomic->detail = (int)operation;
    if (is_always_valid(access)) return lang_temporary(compiler, atomic);
    struct node *result = lang_temporary(compiler, lang_zero(compiler, place->type));
    struct block *outer = open_guard(compiler, place, access, "use of");
    lang_emit_assign(compiler, result, lang_temporary(compiler, atomic));
    lang_close_block(compiler, outer);
    return result;
}
