// Expressions as text. They have no side effects, so a part may be computed on an earlier line.
#include "lang/printer.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MAX_FIXED_STEPS = 8 // copies and casts between a launch argument and its use
};

// These apply where the dialect has no rule of its own.
static const struct operation_rule common_operations[] = {
    {OPERATION_ADD, ANY, ALWAYS, "($0 + $1)"},
    {OPERATION_SUBTRACT, ANY, ALWAYS, "($0 - $1)"},
    {OPERATION_MULTIPLY, ANY, ALWAYS, "($0 * $1)"},
    {OPERATION_DIVIDE, ANY, ALWAYS, "($0 / $1)"},
    {OPERATION_REMAINDER, ANY, ALWAYS, "($0 % $1)"},
    {OPERATION_AND, ANY, ALWAYS, "($0 & $1)"},
    {OPERATION_OR, ANY, ALWAYS, "($0 | $1)"},
    {OPERATION_XOR, BOOLS, ALWAYS, "($0 != $1)"},
    {OPERATION_XOR, ANY, ALWAYS, "($0 ^ $1)"},
    {OPERATION_SHIFT_LEFT, ANY, ALWAYS, "($0 << $1)"},
    {OPERATION_SHIFT_RIGHT, ANY, ALWAYS, "($0 >> $1)"},
    {OPERATION_MIN, ANY, ALWAYS, "min($0, $1)"},
    {OPERATION_MAX, ANY, ALWAYS, "max($0, $1)"},
    {OPERATION_LESS, ANY, ALWAYS, "($0 < $1)"},
    {OPERATION_AT_MOST, ANY, ALWAYS, "($0 <= $1)"},
    {OPERATION_EQUAL, ANY, ALWAYS, "($0 == $1)"},
    {OPERATION_NOT_EQUAL, ANY, ALWAYS, "($0 != $1)"},
    {OPERATION_NEGATE, ANY, ALWAYS, "(-$0)"},
    {OPERATION_NOT, BOOLS, ALWAYS, "(!$0)"},
    {OPERATION_NOT, ANY, ALWAYS, "(~$0)"},
    {OPERATION_ABS, UINTS | ULONGS, ALWAYS, "$0"},
    {OPERATION_ABS, SIGNED, ALWAYS, "@_absolute($0)"},
    {OPERATION_FMA, ANY, ALWAYS, "fma($0, $1, $2)"},
    {0},
};

// These come before the dialect's.
static const struct cast_rule common_casts[] = {
    {BFLOATS, FLOATS, ALWAYS, "@_bfloat_to_float($0)", 0},
    {FLOATS, BFLOATS, ALWAYS, "@_float_to_bfloat($0)", 0},
    {DOUBLES, HALVES, ALWAYS, "@_double_to_half($0)", 0},
    {DOUBLES, BFLOATS, ALWAYS, "@_double_to_bfloat($0)", 0},
    {WORDS | WIDE, BFLOATS, ALWAYS, "@_integer_to_bfloat($0)", 0},
    {SHORT_FLOATS, ANY & ~FLOATS, ALWAYS, NULL, WF_FLOAT32},
    {ANY & ~FLOATS, SHORT_FLOATS, ALWAYS, NULL, WF_FLOAT32},
    {0},
};

static const struct operation_rule *find_operation(const struct operation_rule *rule,
                                                   enum operation operation, wf_dtype dtype,
                                                   int conditions) {
    for (; rule->dtypes; rule++)
        if (rule->operation == operation && rule->dtypes & DTYPE_BIT(dtype) &&
            !(rule->conditions & ~conditions))
            return rule;
    return NULL;
}

static void need_dtype(struct printer *printer, wf_dtype dtype) {
    if (dtype == WF_FLOAT64 && printer->conditions & LACKS_FLOAT64)
        lang_refuse(&printer->compiler, WF_ERROR_UNSUPPORTED, NULL,
                    "this device has no float64 arithmetic; cast the array to float32 first");
}

// The library takes care of subnormal numbers where they matter.
static bool goes_by_bits(const struct printer *printer, enum operation operation, wf_dtype dtype,
                         int conditions) {
    uint32_t flaws = printer->target->flaws;
    bool compares = operation != OPERATION_ABS && operation != OPERATION_NEGATE;
    if (compares && flaws & lang_flaw_of(LANG_COMPARES_NAN_WRONGLY, dtype)) return true;
    return flaws & lang_flaw_of(LANG_FLUSHES_SUBNORMALS, dtype) &&
           !(conditions & SURVIVES_FLUSHING) &&
           printer->function->declaration->unit != printer->compiler.library;
}

const char *print_operation(struct printer *printer, enum operation operation, wf_dtype dtype,
                            int conditions, const char *const operands[]) {
    if (operation != OPERATION_SELECT) need_dtype(printer, dtype);
    if (goes_by_bits(printer, operation, dtype, conditions)) conditions |= BY_BITS;
    const struct operation_rule *rule = NULL;
    const struct operation_rule *tables[] = {printer->dialect->operations,
                                             printer->dialect->family_operations};
    for (size_t i = 0; i < COUNT_OF(tables) && tables[i] && !rule && !(conditions & IS_BARE); i++)
        rule = find_operation(tables[i], operation, dtype, conditions | printer->conditions);
    if (!rule) rule = find_operation(common_operations, operation, dtype, ALWAYS);
    return print_fill(printer, rule->pattern, lang_scalar(dtype), dtype, operands);
}

static const struct cast_rule *find_cast(const struct cast_rule *rule, wf_dtype from, wf_dtype to,
                                         int conditions) {
    for (; rule->from; rule++)
        if (rule->from & DTYPE_BIT(from) && rule->to & DTYPE_BIT(to) &&
            !(rule->conditions & ~conditions))
            return rule;
    return NULL;
}

static const char *apply_cast(struct printer *printer, const struct cast_rule *rule, wf_dtype from,
                              wf_dtype to, const char *value) {
    if (rule->pattern) return print_fill(printer, rule->pattern, lang_scalar(to), from, &value);
    return print_cast(printer, rule->through, to, print_cast(printer, from, rule->through, value));
}

const char *print_cast(struct printer *printer, wf_dtype from, wf_dtype to, const char *value) {
    if (from == to) return value;
    const struct cast_rule *rule = find_cast(common_casts, from, to, ALWAYS);
    if (!rule) rule = find_cast(printer->dialect->casts, from, to, printer->conditions);
    return apply_cast(printer, rule, from, to, value);
}

static const char *print_bitcast(struct printer *printer, wf_dtype from, wf_dtype to,
                                 const char *value) {
    if (!dtype_is_float(from) && !dtype_is_float(to)) return print_cast(printer, from, to, value);
    if (dtype_size(to) == 2) return value; // 16-bit floats are held as their bits
    return apply_cast(printer, find_cast(printer->dialect->bitcasts, from, to, printer->conditions),
                      from, to, value);
}

const char *print_to_bits(struct printer *printer, wf_dtype dtype, const char *value) {
    return print_bitcast(printer, dtype, lang_unsigned(dtype_size(dtype)), value);
}

const char *print_from_bits(struct printer *printer, wf_dtype dtype, const char *bits) {
    return print_bitcast(printer, lang_unsigned(dtype_size(dtype)), dtype, bits);
}

const char *print_vector(struct printer *printer, struct type type,
                         const char *const components[]) {
    if (type.width == 1) return components[0];
    return FILL_AS(printer, type, printer->dialect->vector,
                   print_join(printer, components, (size_t)type.width));
}

const char *print_component(struct printer *printer, const char *vector, int index) {
    return FILL(printer, printer->dialect->component, vector,
                print_number(printer, (uint64_t)index));
}

// The number in front keeps a name apart from every other, and from the target's own words.
const char *print_own_name(struct printer *printer, const struct variable *variable) {
    return FILL(printer, variable->name ? "v$0_$1" : "v$0", print_number(printer, variable->id),
                lang_variable_name(variable));
}

const char *print_home(struct printer *printer, const struct variable *variable) {
    bool may_have = printer->dialect->home && variable->storage == STORAGE_LOCAL;
    return may_have ? printer->dialect->home(printer, variable) : NULL;
}

const char *print_name(struct printer *printer, const struct variable *variable) {
    const char *home = print_home(printer, variable);
    return home ? home : print_own_name(printer, variable);
}

// A table of floats holds their bits, since WGSL has no constant for infinity.
static wf_dtype table_dtype(const struct variable *table) {
    wf_dtype dtype = table->type.dtype;
    return dtype_is_float(dtype) ? lang_unsigned(dtype_size(dtype)) : dtype;
}

static void declare_table(struct printer *printer, const struct variable *table) {
    struct item *item = print_item(printer, ITEM_GLOBAL, table->id, 0);
    if (item->name) return;
    item->name = print_name(printer, table);
    wf_dtype dtype = table_dtype(table);
    const char **values = lang_alloc(&printer->compiler, table->element_count, sizeof *values);
    for (uint32_t i = 0; i < table->element_count; i++)
        values[i] = printer->dialect->literal(printer, dtype,
                                              table->elements[i] ? table->elements[i]->bits : 0);
    print_global(printer, FILL_AS(printer, lang_scalar(dtype), printer->dialect->table, item->name,
                                  print_number(printer, table->element_count),
                                  print_join(printer, values, table->element_count)));
}

static const char *print_flat_index(struct printer *printer, const struct term *element) {
    const struct variable *array = element->variable;
    const char *variable_part = NULL;
    uint32_t constant_part = 0;
    uint32_t stride = array->element_count;
    for (int axis = 0; axis < array->rank; axis++) {
        const struct term *index = element->operands[axis];
        stride /= array->dims[axis];
        if (lang_is_constant(index)) {
            constant_part += (uint32_t)index->bits * stride;
            continue;
        }
        const char *part = print_cast(printer, index->type.dtype,
                                      printer->dialect->indexes_by_longs ? WF_UINT64 : WF_UINT32,
                                      print_value(printer, index));
        if (stride > 1) part = FILL(printer, "$0 * $1", part, print_uint(printer, stride));
        variable_part = variable_part ? FILL(printer, "$0 + $1", variable_part, part) : part;
    }
    if (variable_part && !constant_part) return variable_part;
    return FILL(printer, variable_part ? "$0 + $1" : "$0", print_uint(printer, constant_part),
                variable_part);
}

static const char *print_element(struct printer *printer, const struct term *element) {
    const struct variable *array = element->variable;
    if (lang_is_memory(array)) return printer->dialect->load(printer, element);
    const char *value =
        FILL(printer, "$0[$1]", print_name(printer, array), print_flat_index(printer, element));
    if (array->storage != STORAGE_TABLE) return value;
    declare_table(printer, array);
    return dtype_is_float(array->type.dtype) ? print_from_bits(printer, array->type.dtype, value)
                                             : value;
}

static const char *print_argument(struct printer *printer, enum lang_field_kind kind,
                                  const struct term *term) {
    wf_dtype dtype = term->type.dtype;
    wf_dtype passed = lang_promoted(dtype);
    if (dtype_size(dtype) < 4 && passed == WF_INT32 && dtype_kind(dtype) != KIND_SIGNED)
        passed = WF_UINT32;
    const char *name = print_field(printer, (struct lang_field){kind, term->variable->parameter,
                                                                (uint32_t)term->detail, passed, 0});
    return print_cast(printer, passed, dtype, printer->dialect->field(printer, name, passed));
}

static const char **print_operands(struct printer *printer, const struct term *term) {
    const char **operands = lang_alloc(&printer->compiler, term->count, sizeof *operands);
    for (size_t i = 0; i < term->count; i++) operands[i] = print_value(printer, term->operands[i]);
    return operands;
}

static bool is_normal_constant(const struct term *term) {
    if (!lang_is_constant(term) || !dtype_is_float(term->type.dtype)) return false;
    return fabs(lang_constant_value(term->type.dtype, term->bits)) >= FLT_MIN;
}

static bool lacks_subnormals(struct printer *printer, const struct term *term) {
    bool meets_flushing = false;
    for (size_t i = 0; i < term->count; i++) {
        const struct term *operand = term->operands[i];
        if (!dtype_is_float(operand->type.dtype) ||
            !(printer->target->flaws & lang_flaw_of(LANG_FLUSHES_SUBNORMALS, operand->type.dtype)))
            continue;
        if (lang_may_be_subnormal(&printer->compiler, operand)) return false;
        meets_flushing = true;
    }
    return meets_flushing;
}

// `min` and `max` always go by the bits, so that fusion cannot change which zero they give.
static bool survives_flushing(struct printer *printer, const struct term *term) {
    if (term->detail == OPERATION_ABS || term->detail == OPERATION_NEGATE)
        return lacks_subnormals(printer, term);
    if (term->detail < OPERATION_LESS || term->detail > OPERATION_NOT_EQUAL) return false;
    return is_normal_constant(term->operands[0]) || is_normal_constant(term->operands[1]) ||
           lacks_subnormals(printer, term);
}

static bool is_fixed(const struct term *term) {
    for (int step = 0; term && step < MAX_FIXED_STEPS; step++) {
        if (term->kind == TERM_CAST) {
            term = term->operands[0];
            continue;
        }
        if (term->kind != TERM_VARIABLE) return lang_is_constant(term);
        if (term->variable->storage == STORAGE_SCALAR_ARGUMENT) return true;
        term = term->variable->is_assigned ? NULL : term->variable->initial;
    }
    return false;
}

static int operation_conditions(struct printer *printer, const struct term *term) {
    const struct term *last = term->operands[term->count - 1];
    bool is_safe = lang_is_constant(last) && last->bits && last->bits != UINT64_MAX;
    return (term->is_bare ? IS_BARE : 0) |
           (survives_flushing(printer, term) ? SURVIVES_FLUSHING : 0) |
           (is_safe ? SAFE_DIVISOR : 0) | (is_fixed(term->operands[0]) ? FIRST_IS_FIXED : 0) |
           (is_fixed(last) ? LAST_IS_FIXED : 0);
}

static const char *print_call(struct printer *printer, const char *start, const struct term *term) {
    return FILL(printer, "$0$1)", start,
                print_join(printer, print_operands(printer, term), term->count));
}

static const char *print_conversion(struct printer *printer, const struct term *term) {
    wf_dtype from = term->operands[0]->type.dtype;
    wf_dtype to = term->type.dtype;
    const char *value = print_value(printer, term->operands[0]);
    if (term->is_bare) return FILL_AS(printer, term->type, "$T($0)", value);
    return (term->kind == TERM_CAST ? print_cast : print_bitcast)(printer, from, to, value);
}

const char *print_value(struct printer *printer, const struct term *term) {
    const struct dialect *dialect = printer->dialect;
    switch (term->kind) {
    case TERM_CONSTANT: return dialect->literal(printer, term->type.dtype, term->bits);
    case TERM_VARIABLE:
        if (term->variable->storage == STORAGE_LOCAL) return print_name(printer, term->variable);
        return print_argument(printer, LANG_FIELD_SCALAR, term);
    case TERM_LENGTH: return print_argument(printer, LANG_FIELD_LENGTH, term);
    case TERM_DIM: return print_argument(printer, LANG_FIELD_DIM, term);
    case TERM_ELEMENT: return print_element(printer, term);
    case TERM_COMPONENT:
        return print_component(printer, print_value(printer, term->operands[0]), term->detail);
    case TERM_VECTOR: return print_vector(printer, term->type, print_operands(printer, term));
    case TERM_OPERATION:
        return print_operation(printer, (enum operation)term->detail, term->operands[0]->type.dtype,
                               operation_conditions(printer, term), print_operands(printer, term));
    case TERM_CAST:
    case TERM_BITCAST: return print_conversion(printer, term);
    case TERM_CALL: {
        const char *result = dialect->inline_call ? dialect->inline_call(printer, term) : NULL;
        if (result) return result;
        bool is_spared = term->function->declaration->unit == printer->compiler.library &&
                         lacks_subnormals(printer, term);
        return print_call(printer, print_call_start(printer, term->function, is_spared), term);
    }
    case TERM_NATIVE:
        need_dtype(printer, term->type.dtype);
        if (lang_is_word(term->token, "native_rarely"))
            return dialect->rarely(printer, print_value(printer, term->operands[0]));
        return print_call(printer, FILL(printer, "$0(", strchr(term->token->symbol->name, '_') + 1),
                          term);
    case TERM_POSITION:
        if (dialect->need_position) dialect->need_position(printer);
        return FILL(printer, dialect->positions[term->detail], &"x\0y\0z"[2 * term->bits]);
    case TERM_ATOMIC: return dialect->atomic(printer, term);
    case TERM_SHUFFLE: return dialect->shuffle(printer, term);
    case TERM_BALLOT: return dialect->ballot(printer, term);
    default: lang_error(&printer->compiler, term->token, "this gives no value");
    }
}
