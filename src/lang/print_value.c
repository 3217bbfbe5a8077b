// Expressions as text. They have no side effects, so a part may be computed on an earlier line.
#include "lang/printer.h"

#include <string.h>

// These apply where the dialect has no rule of its own.
static const struct operation_rule common_operations[] = {
    {OP_ADD, ANY, ALWAYS, "($0 + $1)"},
    {OP_SUBTRACT, ANY, ALWAYS, "($0 - $1)"},
    {OP_MULTIPLY, ANY, ALWAYS, "($0 * $1)"},
    {OP_DIVIDE, ANY, ALWAYS, "($0 / $1)"},
    {OP_REMAINDER, ANY, ALWAYS, "($0 % $1)"},
    {OP_AND, ANY, ALWAYS, "($0 & $1)"},
    {OP_OR, ANY, ALWAYS, "($0 | $1)"},
    {OP_XOR, BOOLS, ALWAYS, "($0 != $1)"},
    {OP_XOR, ANY, ALWAYS, "($0 ^ $1)"},
    {OP_SHIFT_LEFT, ANY, ALWAYS, "($0 << $1)"},
    {OP_SHIFT_RIGHT, ANY, ALWAYS, "($0 >> $1)"},
    {OP_MIN, ANY, ALWAYS, "min($0, $1)"},
    {OP_MAX, ANY, ALWAYS, "max($0, $1)"},
    {OP_LESS, ANY, ALWAYS, "($0 < $1)"},
    {OP_AT_MOST, ANY, ALWAYS, "($0 <= $1)"},
    {OP_EQUAL, ANY, ALWAYS, "($0 == $1)"},
    {OP_NOT_EQUAL, ANY, ALWAYS, "($0 != $1)"},
    {OP_NEGATE, ANY, ALWAYS, "(-$0)"},
    {OP_NOT, BOOLS, ALWAYS, "(!$0)"},
    {OP_NOT, ANY, ALWAYS, "(~$0)"},
    {OP_ABS, UINTS | ULONGS, ALWAYS, "$0"},
    {OP_ABS, SIGNED, ALWAYS, "@_absolute($0)"},
    {OP_FMA, ANY, ALWAYS, "fma($0, $1, $2)"},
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

const char *print_operation(struct printer *printer, enum operation operation, wf_dtype dtype,
                            int conditions, const char *const operands[]) {
    if (operation != OP_SELECT) need_dtype(printer, dtype);
    const struct operation_rule *rule = NULL;
    if (!(conditions & IS_BARE))
        rule = find_operation(printer->dialect->operations, operation, dtype,
                              conditions | printer->conditions);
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
const char *print_name(struct printer *printer, const struct variable *variable) {
    return FILL(printer, variable->name ? "v$0_$1" : "v$0", print_number(printer, variable->id),
                lang_variable_name(variable));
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

static const char *print_flat_index(struct printer *printer, const struct node *element) {
    const struct variable *array = element->variable;
    const char *variable_part = NULL;
    uint32_t constant_part = 0;
    uint32_t stride = array->element_count;
    for (int axis = 0; axis < array->rank; axis++) {
        const struct node *index = element->operands[axis];
        stride /= array->dims[axis];
        if (lang_is_constant(index)) {
            constant_part += (uint32_t)index->bits * stride;
            continue;
        }
        const char *term =
            print_cast(printer, index->type.dtype, WF_UINT32, print_value(printer, index));
        if (stride > 1) term = FILL(printer, "$0 * $1", term, print_uint(printer, stride));
        variable_part = variable_part ? FILL(printer, "$0 + $1", variable_part, term) : term;
    }
    if (variable_part && !constant_part) return variable_part;
    return FILL(printer, variable_part ? "$0 + $1" : "$0", print_uint(printer, constant_part),
                variable_part);
}

static const char *print_element(struct printer *printer, const struct node *element) {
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
                                  const struct node *node) {
    wf_dtype dtype = node->type.dtype;
    wf_dtype passed = lang_promoted(dtype);
    if (dtype_size(dtype) < 4 && passed == WF_INT32 && dtype_kind(dtype) != KIND_SIGNED)
        passed = WF_UINT32;
    const char *name = print_field(printer, (struct lang_field){kind, node->variable->parameter,
                                                                (uint32_t)node->detail, passed, 0});
    return print_cast(printer, passed, dtype, printer->dialect->field(printer, name, passed));
}

static const char **print_operands(struct printer *printer, const struct node *node) {
    const char **operands = lang_alloc(&printer->compiler, node->count, sizeof *operands);
    for (size_t i = 0; i < node->count; i++) operands[i] = print_value(printer, node->operands[i]);
    return operands;
}

static int operation_conditions(const struct node *node) {
    const struct node *last = node->operands[node->count - 1];
    bool is_safe = lang_is_constant(last) && last->bits && last->bits != UINT64_MAX;
    return (node->is_bare ? IS_BARE : 0) | (is_safe ? SAFE_DIVISOR : 0);
}

static const char *print_call(struct printer *printer, const char *start, const struct node *node) {
    return FILL(printer, "$0$1)", start,
                print_join(printer, print_operands(printer, node), node->count));
}

static const char *print_conversion(struct printer *printer, const struct node *node) {
    wf_dtype from = node->operands[0]->type.dtype;
    wf_dtype to = node->type.dtype;
    const char *value = print_value(printer, node->operands[0]);
    if (node->is_bare) return FILL_AS(printer, node->type, "$T($0)", value);
    return (node->kind == NODE_CAST ? print_cast : print_bitcast)(printer, from, to, value);
}

const char *print_value(struct printer *printer, const struct node *node) {
    const struct dialect *dialect = printer->dialect;
    switch (node->kind) {
    case NODE_CONSTANT: return dialect->literal(printer, node->type.dtype, node->bits);
    case NODE_VARIABLE:
        if (node->variable->storage == STORAGE_LOCAL) return print_name(printer, node->variable);
        return print_argument(printer, LANG_FIELD_SCALAR, node);
    case NODE_LENGTH: return print_argument(printer, LANG_FIELD_LENGTH, node);
    case NODE_DIM: return print_argument(printer, LANG_FIELD_DIM, node);
    case NODE_ELEMENT: return print_element(printer, node);
    case NODE_COMPONENT:
        return print_component(printer, print_value(printer, node->operands[0]), node->detail);
    case NODE_VECTOR: return print_vector(printer, node->type, print_operands(printer, node));
    case NODE_OPERATION:
        return print_operation(printer, (enum operation)node->detail, node->operands[0]->type.dtype,
                               operation_conditions(node), print_operands(printer, node));
    case NODE_CAST:
    case NODE_BITCAST: return print_conversion(printer, node);
    case NODE_CALL: return print_call(printer, print_call_start(printer, node->function), node);
    case NODE_NATIVE:
        need_dtype(printer, node->type.dtype);
        return print_call(printer, FILL(printer, "$0(", strchr(node->token->symbol->name, '_') + 1),
                          node);
    case NODE_POSITION:
        return FILL(printer, dialect->positions[node->detail], &"x\0y\0z"[2 * node->bits]);
    case NODE_ATOMIC: return dialect->atomic(printer, node);
    case NODE_SHUFFLE: return dialect->shuffle(printer, node);
    case NODE_BALLOT: return dialect->ballot(printer, node);
    default: lang_error(&printer->compiler, node->token, "this gives no value");
    }
}
