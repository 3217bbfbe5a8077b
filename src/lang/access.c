// Places: variables and elements, and their reads and writes with the checks those need.
// A place's `detail` is 1 + the component that it picks, or 0.
#include "lang/chunk.h"

#include <string.h>

// An element, and what must hold for it to be touched.
struct access {
    struct term *element;
    struct term *is_valid;
};

static const char *place_name(const struct term *place) {
    return place->chunk ? place->chunk->name->symbol->name : lang_variable_name(place->variable);
}

// How many indices the source gives to reach an element.
static int written_rank(const struct term *place) {
    if (place->chunk) return lang_chunk_rank(place->chunk);
    return place->variable->rank - (place->variable->shared_width > 1);
}

static struct term *extend(struct compiler *compiler, const struct term *place,
                           struct term *index) {
    struct term *indices[MAX_ARRAY_RANK];
    memcpy(indices, place->operands, place->count * sizeof(struct term *));
    indices[place->count] = index;
    struct term *extended =
        lang_term(compiler, TERM_PLACE, place->type, place->count + (index != NULL), indices);
    extended->token = place->token;
    extended->variable = place->variable;
    extended->chunk = place->chunk;
    return extended;
}

struct term *lang_place(struct compiler *compiler, struct variable *variable,
                        const struct chunk *chunk) {
    struct type type = {variable->type.dtype, MAX(variable->type.width, variable->shared_width)};
    struct term *place = lang_term(compiler, TERM_PLACE, type, 0, NULL);
    place->variable = variable;
    place->chunk = chunk;
    return variable->is_shared_scalar && !chunk ? extend(compiler, place, lang_uint(compiler, 0))
                                                : place;
}

struct term *lang_pick(struct compiler *compiler, struct term *vector, uint64_t component) {
    bool is_place = vector->kind == TERM_PLACE && vector->count == written_rank(vector);
    if (!is_place) vector = lang_read(compiler, vector);
    if (compiler->frame.is_dead) component = 0;
    if (vector->type.width == 1 || component >= (uint64_t)vector->type.width)
        lang_error(compiler, lang_peek(compiler) - 1, "a %s has no such component",
                   lang_type_name(compiler, vector->type));
    if (!is_place) return lang_component(compiler, vector, (int)component);
    struct term *place = extend(compiler, vector, NULL);
    place->type.width = 1;
    place->detail = 1 + (int)component;
    return place;
}

struct term *lang_index(struct compiler *compiler, struct term *base, struct term *index) {
    if (index->type.width != 1 || dtype_is_float(index->type.dtype))
        lang_error(compiler, index->token, "an index is an integer, not a %s; cast it",
                   lang_type_name(compiler, lang_settle(compiler, index)->type));
    index = lang_cast(compiler, index, lang_promoted(index->type.dtype));
    if (base->kind == TERM_PLACE && base->count < written_rank(base))
        return extend(compiler, base, index);
    if (base->type.width < 2)
        lang_error(compiler, lang_peek(compiler) - 1, "this is not an array, so it takes no index");
    if (!lang_is_constant(index))
        lang_error(compiler, index->token,
                   "a vector's index must be constant; use 'unroll for', or a local array");
    return lang_pick(compiler, base, index->bits);
}

struct term *lang_widen(struct compiler *compiler, struct term *place, int width) {
    const struct variable *array = place->kind == TERM_PLACE ? place->variable : NULL;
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

struct term *lang_length(struct compiler *compiler, struct variable *array) {
    if (array->storage != STORAGE_ARRAY_ARGUMENT)
        return lang_uint(compiler, array->element_count / (uint32_t)MAX(array->shared_width, 1));
    struct term *term = lang_term(compiler, TERM_LENGTH, lang_scalar(WF_UINT32), 0, NULL);
    term->variable = array;
    return term;
}

struct term *lang_is_below(struct compiler *compiler, struct term *index, struct term *bound) {
    if (index->type.dtype == WF_INT32)
        bound = lang_binary(compiler, OPERATION_MIN, bound, lang_uint(compiler, 1u << 31));
    index = lang_cast(compiler, index, lang_unsigned(dtype_size(index->type.dtype)));
    return lang_binary(compiler, OPERATION_LESS, index, bound);
}

// Whether the `width` elements from `index` on lie below `bound` and are aligned.
static struct term *is_inside(struct compiler *compiler, struct term *index, struct term *bound,
                              int width) {
    struct term *low_bits = lang_constant(compiler, index->type.dtype, (uint64_t)width - 1);
    struct term *misalignment = lang_binary(compiler, OPERATION_AND, index, low_bits);
    return lang_binary(
        compiler, OPERATION_AND,
        lang_is_below(compiler, lang_binary(compiler, OPERATION_OR, index, low_bits), bound),
        lang_binary(compiler, OPERATION_EQUAL, misalignment, lang_zero(compiler, index->type)));
}

static struct term *check_indices(struct compiler *compiler, const struct term *place,
                                  struct term *indices[]) {
    struct variable *array = place->variable;
    struct term *is_valid = lang_bool(compiler, true);
    for (int axis = 0; axis < array->rank; axis++) {
        if (lang_is_trusted(compiler) && !lang_is_constant(indices[axis])) continue;
        indices[axis] = lang_share(compiler, indices[axis]);
        bool is_sized = array->storage != STORAGE_ARRAY_ARGUMENT;
        int width = axis == array->rank - 1 && lang_is_memory(array) ? place->type.width : 1;
        struct term *is_fine = is_inside(compiler, indices[axis],
                                         is_sized ? lang_uint(compiler, array->dims[axis])
                                                  : lang_length(compiler, array),
                                         width);
        if (lang_is_constant(is_fine) && !is_fine->bits && !compiler->frame.is_dead &&
            !lang_block_ends(compiler->frame.block))
            lang_error(compiler, place->token, "the index %lld is outside '%s'%s",
                       (long long)indices[axis]->bits, lang_variable_name(array),
                       width > 1 ? ", or is no multiple of the vector's width" : "");
        is_valid = lang_binary(compiler, OPERATION_AND, is_valid, is_fine);
    }
    return is_valid;
}

static struct access resolve(struct compiler *compiler, const struct term *place) {
    struct variable *variable = place->variable;
    if (place->count < written_rank(place))
        lang_error(compiler, place->token, "'%s' needs %d %s to give a value", place_name(place),
                   written_rank(place), written_rank(place) > 1 ? "indices" : "index");
    struct access access = {.is_valid = lang_bool(compiler, true)};
    if (!variable->rank) {
        access.element = lang_use(compiler, variable);
        return access;
    }
    struct term *indices[MAX_ARRAY_RANK];
    if (variable->shared_width > 1)
        indices[variable->rank - 1] = lang_uint(compiler, (uint32_t)MAX(place->detail - 1, 0));
    if (place->chunk) {
        access.is_valid = lang_chunk_element(compiler, place, indices);
    } else {
        memcpy(indices, place->operands, place->count * sizeof(struct term *));
        access.is_valid = check_indices(compiler, place, indices);
    }
    if (lang_is_trusted(compiler)) access.is_valid = lang_bool(compiler, true);
    struct type type = lang_is_memory(variable) ? place->type : variable->type;
    access.element = lang_term(compiler, TERM_ELEMENT, type, (size_t)variable->rank, indices);
    access.element->token = place->token;
    access.element->variable = variable;
    access.element->chunk = place->chunk;
    lang_note_access(compiler, access.element);
    access.element->is_loaded |= lang_is_memory(variable) || variable->holds_loaded;
    for (int axis = 0; axis < variable->rank; axis++)
        access.element->is_guarded |= lang_is_memory(variable) || !lang_is_constant(indices[axis]);
    return access;
}

static struct term *picked(struct compiler *compiler, const struct term *place,
                           struct term *value) {
    return place->detail ? lang_component(compiler, value, place->detail - 1) : value;
}

static bool is_always_valid(struct access access) {
    return lang_is_constant(access.is_valid) && access.is_valid->bits;
}

// Records a fault where the access is not valid, and returns whether it is.
static struct term *check(struct compiler *compiler, const struct term *place, struct access access,
                          const char *verb) {
    struct term *is_valid = lang_share(compiler, access.is_valid);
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
static struct block *open_guard(struct compiler *compiler, const struct term *place,
                                struct access access, const char *verb) {
    struct term *is_valid = check(compiler, place, access, verb);
    return lang_open_block(compiler, &lang_emit(compiler, STATEMENT_IF, is_valid)->body);
}

// Nobody writes an input, so a bad read of one can go to another element, with no branch.
// The device gives even an empty array room for a first one.
static struct term *redirect_read(struct compiler *compiler, const struct term *place,
                                  struct access access) {
    struct term **index = access.element->operands, *one = lang_uint(compiler, 1);
    struct term *is_valid = check(compiler, place, access, "read of");
    struct term *word = lang_cast(compiler, *index, WF_UINT32);
    struct term *last = lang_binary(
        compiler, OPERATION_SUBTRACT,
        lang_binary(compiler, OPERATION_MAX, lang_length(compiler, place->variable), one), one);
    *index = lang_temporary(compiler,
                            access.element->type.width == 1
                                ? lang_binary(compiler, OPERATION_MIN, word, last)
                                : lang_select(compiler, is_valid, word, lang_uint(compiler, 0)));
    return access.element;
}

// The value where the access is valid, and zero elsewhere.
static struct term *guard_value(struct compiler *compiler, const struct term *place,
                                struct access access, struct term *value) {
    if (is_always_valid(access)) return value;
    if (lang_is_memory(place->variable) && place->variable->is_const)
        return redirect_read(compiler, place, access);
    struct term *result = lang_temporary(compiler, lang_zero(compiler, value->type));
    struct block *outer = open_guard(compiler, place, access, "read of");
    lang_emit_assign(compiler, result, value);
    lang_close_block(compiler, outer);
    return result;
}

static void refuse_atomic(struct compiler *compiler, const struct term *place) {
    if (place->variable->is_atomic)
        lang_error(compiler, place->token,
                   "'%s' is atomic; use atomic_load, atomic_store, atomic_add and the like",
                   place_name(place));
}

static struct term *constant_element(struct compiler *compiler, const struct term *element) {
    const struct variable *array = element->variable;
    if (element->kind != TERM_ELEMENT || array->storage != STORAGE_TABLE) return NULL;
    uint64_t flat = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        const struct term *index = element->operands[axis];
        if (!lang_is_constant(index) || index->bits >= array->dims[axis]) return NULL;
        flat = flat * array->dims[axis] + index->bits;
    }
    return array->elements[flat] ? array->elements[flat] : lang_zero(compiler, array->type);
}

struct term *lang_read(struct compiler *compiler, struct term *term) {
    if (!term->type.width) lang_error(compiler, term->token, "this gives no value");
    if (term->kind != TERM_PLACE) return term;
    refuse_atomic(compiler, term);
    struct access access = resolve(compiler, term);
    lang_check_ownership(compiler, term, false);
    term->variable->read_widths |= (uint8_t)access.element->type.width;
    struct term *constant = constant_element(compiler, access.element);
    struct term *value = constant ? constant : guard_value(compiler, term, access, access.element);
    return picked(compiler, term, value);
}

void lang_write(struct compiler *compiler, struct term *place, struct term *value) {
    if (place->kind != TERM_PLACE)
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
    variable->is_scattered |= place->is_loaded && !place->chunk;
    struct term *target = picked(compiler, place, access.element);
    if (is_always_valid(access)) {
        lang_emit_assign(compiler, target, value);
        return;
    }
    value = lang_share(compiler, value);
    struct block *outer = open_guard(compiler, place, access, "write to");
    lang_emit_assign(compiler, target, value);
    lang_close_block(compiler, outer);
}

struct term *lang_update_atomically(struct compiler *compiler, enum operation operation,
                                    struct term *place, size_t count, struct term *operands[]) {
    if (place->kind != TERM_PLACE || !place->variable->is_atomic)
        lang_error(compiler, place->token,
                   "atomics take an element of an atomic array; declare it 'atomic T name[]'");
    if (dtype_is_float(place->type.dtype) && operation >= OPERATION_AND &&
        operation <= OPERATION_XOR)
        lang_error(compiler, place->token, "bitwise atomics take integers");
    struct term *all[3];
    for (size_t i = 0; i < count; i++)
        all[i + 1] = lang_share(compiler, lang_convert(compiler, operands[i], place->type));
    struct access access = resolve(compiler, place);
    all[0] = access.element;
    place->variable->write_widths |= 1;
    struct term *atomic = lang_term(compiler, TERM_ATOMIC, place->type, count + 1, all);
    atomic->detail = (int)operation;
    if (is_always_valid(access)) return lang_temporary(compiler, atomic);
    struct term *result = lang_temporary(compiler, lang_zero(compiler, place->type));
    struct block *outer = open_guard(compiler, place, access, "use of");
    lang_emit_assign(compiler, result, lang_temporary(compiler, atomic));
    lang_close_block(compiler, outer);
    return result;
}
