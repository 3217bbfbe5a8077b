// The functions that the compiler itself provides.
#include "lang/chunk.h"
#include "lang/fault.h"

#include <string.h>

void lang_expect_argument(struct compiler *compiler, const struct builtin *builtin) {
    if (!lang_accept(compiler, ','))
        lang_error(compiler, lang_peek(compiler), "'%s' needs another argument", builtin->name);
}

void lang_need_threads(struct compiler *compiler, const struct token *token) {
    const struct unit *unit = compiler->frame.declaration->unit;
    if (unit->index != UNIT_MAIN && !unit->is_extension)
        lang_error(compiler, token,
                   "this function works on its arguments alone; threads, barriers and shared "
                   "memory need a kernel");
}

static size_t parse_values(struct compiler *compiler, const struct builtin *builtin, size_t count,
                           bool is_first, struct term *values[]) {
    for (size_t i = 0; i < count; i++) {
        if (i || !is_first) lang_expect_argument(compiler, builtin);
        values[i] = lang_parse_value(compiler);
    }
    return count;
}

static struct term *parse_operation(struct compiler *compiler, const struct builtin *builtin) {
    enum operation operation = (enum operation)builtin->detail;
    struct term *operands[3];
    size_t count = operation == OPERATION_FMA ? 3 : operation < OPERATION_NEGATE ? 2 : 1;
    return lang_operate(compiler, operation, parse_values(compiler, builtin, count, true, operands),
                        operands);
}

static struct term *bitcast_component(struct compiler *compiler, const void *builtin, size_t count,
                                      struct term *operands[]) {
    (void)count;
    return lang_bitcast(compiler, operands[0], (wf_dtype)((const struct builtin *)builtin)->detail);
}

static struct term *parse_bitcast(struct compiler *compiler, const struct builtin *builtin) {
    struct term *value = lang_parse_value(compiler);
    return lang_map(compiler, bitcast_component, builtin, 1, &value);
}

// _bare_cast(type, value) is the target's own conversion, for values that it gets right.
static struct term *parse_bare_cast(struct compiler *compiler, const struct builtin *builtin) {
    struct type type = lang_parse_type(compiler);
    struct term *value;
    parse_values(compiler, builtin, 1, false, &value);
    struct term *term = lang_term(compiler, TERM_CAST, type, 1, &value);
    term->is_bare = true;
    return term;
}

// Whether the target has a flaw in a type, as in _flushes(real). Flushing is none to a
// function that takes no subnormal numbers.
static struct term *parse_flaw(struct compiler *compiler, const struct builtin *builtin) {
    if (!compiler->target) lang_error(compiler, lang_peek(compiler), "the target is not yet known");
    uint32_t flaw = lang_flaw_of((uint32_t)builtin->detail, lang_parse_type(compiler).dtype);
    bool is_spared =
        builtin->detail == LANG_FLUSHES_SUBNORMALS && compiler->frame.function->takes_no_subnormals;
    return lang_bool(compiler, compiler->target->flaws & flaw && !is_spared);
}

static struct term *parse_vector_place(struct compiler *compiler, const struct builtin *builtin) {
    struct term *array = lang_parse_operand(compiler);
    struct term *index;
    parse_values(compiler, builtin, 1, false, &index);
    return lang_widen(compiler, lang_index(compiler, array, index), builtin->detail);
}

static struct term *parse_load(struct compiler *compiler, const struct builtin *builtin) {
    return lang_share(compiler, lang_read(compiler, parse_vector_place(compiler, builtin)));
}

static struct term *parse_store(struct compiler *compiler, const struct builtin *builtin) {
    struct term *place = parse_vector_place(compiler, builtin);
    struct term *value;
    parse_values(compiler, builtin, 1, false, &value);
    lang_write(compiler, place, value);
    return lang_nothing(compiler);
}

static struct term *parse_atomic(struct compiler *compiler, const struct builtin *builtin) {
    enum operation operation = (enum operation)builtin->detail;
    struct term *place = lang_parse_operand(compiler);
    struct term *operands[2];
    size_t count = operation == OPERATION_LOAD               ? 0
                   : operation == OPERATION_COMPARE_EXCHANGE ? 2
                                                             : 1;
    parse_values(compiler, builtin, count, false, operands);
    struct term *old = lang_update_atomically(compiler, operation, place, count, operands);
    return operation == OPERATION_STORE ? lang_nothing(compiler) : old;
}

static struct variable *parse_array(struct compiler *compiler, const struct builtin *builtin) {
    const struct term *place = lang_parse_operand(compiler);
    if (place->kind != TERM_PLACE || !place->variable->rank || place->count || place->chunk)
        lang_error(compiler, place->token, "'%s' takes the name of an array", builtin->name);
    return place->variable;
}

static struct term *parse_length(struct compiler *compiler, const struct builtin *builtin) {
    return lang_length(compiler, parse_array(compiler, builtin));
}

static struct term *parse_dim(struct compiler *compiler, const struct builtin *builtin) {
    struct variable *array = parse_array(compiler, builtin);
    lang_expect_argument(compiler, builtin);
    if (array->storage != STORAGE_ARRAY_ARGUMENT) {
        uint32_t last = (uint32_t)array->rank - 1;
        return lang_uint(compiler, array->dims[lang_parse_constant(compiler, "the axis", 0, last)]);
    }
    uint32_t axis = lang_parse_constant(compiler, "the axis", 0, WF_MAX_RANK - 1);
    struct term *term = lang_term(compiler, TERM_DIM, lang_scalar(WF_UINT32), 0, NULL);
    term->variable = array;
    term->detail = (int)axis;
    return term;
}

static struct term *parse_barrier(struct compiler *compiler, const struct builtin *builtin) {
    const struct token *name = lang_peek(compiler) - 2;
    lang_need_threads(compiler, name);
    compiler->module->barriers_order_arrays |= builtin->detail;
    lang_emit(compiler, STATEMENT_BARRIER, NULL)->token = name;
    return lang_nothing(compiler);
}

static struct term *parse_hold_loads(struct compiler *compiler, const struct builtin *builtin) {
    (void)builtin;
    lang_emit(compiler, STATEMENT_HOLD_LOADS, NULL);
    return lang_nothing(compiler);
}

// _prefetch(array[index]) of numbers asks a CPU for the element, which need not exist.
static struct term *parse_prefetch(struct compiler *compiler, const struct builtin *builtin) {
    (void)builtin;
    lang_emit(compiler, STATEMENT_PREFETCH, lang_read(compiler, lang_parse_operand(compiler)));
    return lang_nothing(compiler);
}

// Parses a value for each placeholder of the message, and records them.
static void record_values(struct compiler *compiler, const struct builtin *builtin,
                          const char *message) {
    struct term *words[FAULT_VALUE_WORDS];
    uint32_t count = 0;
    for (int width; (width = lang_find_placeholder(&message)); message++) {
        struct term *value;
        parse_values(compiler, builtin, 1, false, &value);
        if (count + (uint32_t)width > FAULT_VALUE_WORDS)
            lang_error(compiler, value->token, "a message has room for two numbers and a name");
        value = lang_temporary(compiler, lang_convert(compiler, value, lang_scalar(WF_UINT64)));
        for (uint32_t shift = 0; shift < 32 * (uint32_t)width; shift += 32)
            words[count++] =
                lang_binary(compiler, OPERATION_SHIFT_RIGHT, value, lang_uint(compiler, shift));
    }
    for (uint32_t i = 0; i < count; i++)
        lang_emit(compiler, STATEMENT_RECORD, lang_cast(compiler, words[i], WF_UINT32))->word = i;
}

// fail = string ("," value)*, of which only trusted code has values
static struct term *parse_fail(struct compiler *compiler, const struct builtin *builtin) {
    const struct token *text = lang_expect(compiler, TOKEN_STRING, "a message in quotes");
    const char *message =
        lang_format(compiler, "%.*s", (int)MIN(text->length - 2, 500), text->start + 1);
    bool has_values = lang_is_trusted(compiler) && lang_peek(compiler)->kind == ',';
    if (has_values) record_values(compiler, builtin, message);
    lang_emit_check(compiler, lang_bool(compiler, false), (wf_status)builtin->detail, text, message)
        ->has_values = has_values;
    return lang_nothing(compiler);
}

static const struct builtin builtins[] = {
    {"fma", parse_operation, OPERATION_FMA},
    {"min", parse_operation, OPERATION_MIN},
    {"max", parse_operation, OPERATION_MAX},
    {"abs", parse_operation, OPERATION_ABS},
    {"isnan", parse_operation, OPERATION_IS_NAN},
    {"popcount", parse_operation, OPERATION_POPCOUNT},
    {"clz", parse_operation, OPERATION_LEADING_ZEROS},
    {"ctz", parse_operation, OPERATION_TRAILING_ZEROS},
    {"mul_hi", parse_operation, OPERATION_MULTIPLY_HIGH},
    {"as_float", parse_bitcast, WF_FLOAT32},
    {"as_int", parse_bitcast, WF_INT32},
    {"as_uint", parse_bitcast, WF_UINT32},
    {"as_double", parse_bitcast, WF_FLOAT64},
    {"as_long", parse_bitcast, WF_INT64},
    {"as_ulong", parse_bitcast, WF_UINT64},
    {"as_half", parse_bitcast, WF_FLOAT16},
    {"as_bfloat", parse_bitcast, WF_BFLOAT16},
    {"as_short", parse_bitcast, WF_INT16},
    {"as_ushort", parse_bitcast, WF_UINT16},
    {"_bare_cast", parse_bare_cast, 0},
    {"_splits_fma", parse_flaw, LANG_SPLITS_FMA},
    {"_divides_roughly", parse_flaw, LANG_ROUGH_DIVISION},
    {"_roots_roughly", parse_flaw, LANG_ROUGH_ROOT},
    {"_flushes", parse_flaw, LANG_FLUSHES_SUBNORMALS},
    {"load2", parse_load, 2},
    {"load4", parse_load, 4},
    {"store2", parse_store, 2},
    {"store4", parse_store, 4},
    {"len", parse_length, 0},
    {"dim", parse_dim, 0},
    {"barrier", parse_barrier, false},
    {"_array_barrier", parse_barrier, true},
    {"_hold_loads", parse_hold_loads, 0},
    {"_prefetch", parse_prefetch, 0},
    {"fail", parse_fail, WF_ERROR_VALUE},
    {"fail_index", parse_fail, WF_ERROR_INDEX},
    {"atomic_add", parse_atomic, OPERATION_ADD},
    {"atomic_min", parse_atomic, OPERATION_MIN},
    {"atomic_max", parse_atomic, OPERATION_MAX},
    {"atomic_and", parse_atomic, OPERATION_AND},
    {"atomic_or", parse_atomic, OPERATION_OR},
    {"atomic_xor", parse_atomic, OPERATION_XOR},
    {"atomic_exchange", parse_atomic, OPERATION_EXCHANGE},
    {"atomic_compare_exchange", parse_atomic, OPERATION_COMPARE_EXCHANGE},
    {"atomic_load", parse_atomic, OPERATION_LOAD},
    {"atomic_store", parse_atomic, OPERATION_STORE},
    {"warp_sum", lang_parse_warp_reduce, OPERATION_ADD},
    {"warp_min", lang_parse_warp_reduce, OPERATION_MIN},
    {"warp_max", lang_parse_warp_reduce, OPERATION_MAX},
    {"warp_ballot", lang_parse_warp_ballot, 0},
    {"warp_shuffle", lang_parse_warp_shuffle, SHUFFLE_INDEX},
    {"warp_shuffle_xor", lang_parse_warp_shuffle, SHUFFLE_XOR},
    {"warp_shuffle_up", lang_parse_warp_shuffle, SHUFFLE_UP},
    {"warp_shuffle_down", lang_parse_warp_shuffle, SHUFFLE_DOWN},
    {"scope_id", lang_parse_scope_query, false},
    {"scope_dim", lang_parse_scope_query, true},
    {"has", lang_parse_chunk_query, false},
    {"index_of", lang_parse_chunk_query, true},
};

const struct builtin *lang_find_builtin(struct compiler *compiler, const char *name) {
    if (name[0] == '_' && !lang_is_trusted(compiler)) return NULL;
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (builtins[i].name[0] == name[0] && strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return NULL;
}
