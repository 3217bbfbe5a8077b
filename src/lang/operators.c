// C's rules for conversions and operators. Constants fold as the terms are made.
#include "lang/compiler.h"

static bool is_constant_of(const struct term *term, uint64_t bits) {
    return lang_is_constant(term) && term->bits == lang_wrap(term->type.dtype, bits);
}

wf_dtype lang_promoted(wf_dtype dtype) {
    return dtype_is_float(dtype) || dtype_size(dtype) >= 4 ? dtype_table[dtype].widened : WF_INT32;
}

wf_dtype lang_unsigned(size_t bytes) {
    return wf_dtype_find(KIND_UNSIGNED, bytes);
}

static int common_width(struct compiler *compiler, size_t count, struct term *const operands[]) {
    int width = 1;
    for (size_t i = 0; i < count; i++) {
        int own = operands[i]->type.width;
        if (own > 1 && width > 1 && own != width)
            lang_error(compiler, operands[i]->token, "vectors of %d and %d components do not mix",
                       width, own);
        width = MAX(width, own);
    }
    return width;
}

struct term *lang_map(struct compiler *compiler, lang_scalar_function *function,
                      const void *context, size_t count, struct term *operands[]) {
    int width = common_width(compiler, count, operands);
    if (width == 1) return function(compiler, context, count, operands);
    for (size_t i = 0; i < count; i++)
        if (operands[i]->kind != TERM_VECTOR && !operands[i]->is_weak)
            operands[i] = lang_share(compiler, operands[i]);
    struct term *results[4];
    struct term **components = lang_alloc(compiler, count, sizeof(struct term *));
    for (int lane = 0; lane < width; lane++) {
        for (size_t i = 0; i < count; i++)
            components[i] = lang_component(compiler, operands[i], lane);
        results[lane] = lang_settle(compiler, function(compiler, context, count, components));
        if (!results[lane]->type.width) results[0] = results[lane];
    }
    return results[0]->type.width ? lang_vector(compiler, width, results) : results[0];
}

static struct term *operation_term(struct compiler *compiler, enum operation operation,
                                   wf_dtype result, size_t count, struct term *const operands[]) {
    struct term *term = lang_term(compiler, TERM_OPERATION, lang_scalar(result), count, operands);
    term->detail = (int)operation;
    term->is_guarded |= (operation == OPERATION_DIVIDE || operation == OPERATION_REMAINDER) &&
                        !lang_is_constant(operands[1]);
    return term;
}

static struct term *saturate_narrow(struct compiler *compiler, struct term *value, wf_dtype dtype) {
    const wf_dtype_info *info = &dtype_table[dtype];
    value = lang_cast(compiler, value, WF_INT32);
    value = lang_binary(compiler, OPERATION_MIN, value,
                        lang_constant(compiler, WF_INT32, info->highest));
    value = lang_binary(compiler, OPERATION_MAX, value,
                        lang_constant(compiler, WF_INT32, (uint64_t)info->lowest));
    return lang_cast(compiler, value, dtype);
}

// Whether every value of `from` is kept by `to`.
static bool is_widening(wf_dtype from, wf_dtype to) {
    if (from == WF_BOOL) return true;
    return dtype_size(from) < dtype_size(to) && dtype_is_float(from) == dtype_is_float(to) &&
           (dtype_kind(from) == KIND_UNSIGNED || dtype_kind(to) != KIND_UNSIGNED);
}

struct term *lang_cast(struct compiler *compiler, struct term *value, wf_dtype dtype) {
    wf_dtype from = value->type.dtype;
    if (lang_is_constant(value) && (from != dtype || value->is_weak))
        return lang_constant(compiler, dtype, lang_constant_cast(from, value->bits, dtype));
    if (value->is_weak) return lang_compute_weak(compiler, value, dtype);
    if (from == dtype) return value;
    if (value->kind == TERM_CAST && value->operands[0]->type.dtype == dtype &&
        is_widening(dtype, from))
        return value->operands[0];
    if (dtype_is_float(from) && !dtype_is_float(dtype) && dtype != WF_BOOL && dtype_size(dtype) < 4)
        return saturate_narrow(compiler, value, dtype);
    return lang_term(compiler, TERM_CAST, lang_scalar(dtype), 1, &value);
}

struct term *lang_settle(struct compiler *compiler, struct term *value) {
    return value->is_weak ? lang_cast(compiler, value, WF_FLOAT32) : value;
}

static struct term *cast_component(struct compiler *compiler, const void *dtype, size_t count,
                                   struct term *operands[]) {
    (void)count;
    return lang_cast(compiler, operands[0], *(const wf_dtype *)dtype);
}

struct term *lang_convert(struct compiler *compiler, struct term *value, struct type type) {
    if (lang_same_type(value->type, type) && !value->is_weak) return value;
    if (!type.width || (value->type.width != type.width && value->type.width != 1))
        lang_error(compiler, value->token, "a %s cannot be converted to %s",
                   lang_type_name(compiler, value->type), lang_type_name(compiler, type));
    value = lang_map(compiler, cast_component, &type.dtype, 1, &value);
    if (value->type.width == type.width) return value;
    value = lang_share(compiler, value);
    return lang_vector(compiler, type.width, (struct term *[]){value, value, value, value});
}

static struct term *reinterpret(struct compiler *compiler, struct term *value, wf_dtype dtype) {
    if (lang_is_constant(value)) return lang_constant(compiler, dtype, value->bits);
    if (value->kind == TERM_BITCAST && value->operands[0]->type.dtype == dtype)
        return value->operands[0];
    return lang_term(compiler, TERM_BITCAST, lang_scalar(dtype), 1, &value);
}

struct term *lang_bitcast(struct compiler *compiler, struct term *value, wf_dtype dtype) {
    size_t bytes = dtype_size(dtype);
    if (value->is_weak) value = lang_cast(compiler, value, bytes == 8 ? WF_FLOAT64 : WF_FLOAT32);
    if (dtype_is_float(value->type.dtype)) {
        if (dtype_size(value->type.dtype) != bytes)
            lang_error(compiler, value->token, "a %s and a %s differ in size; cast it first",
                       lang_type_name(compiler, value->type), dtype_table[dtype].kernel_name);
        value = reinterpret(compiler, value, lang_unsigned(bytes));
    }
    if (!dtype_is_float(dtype)) return lang_cast(compiler, value, dtype);
    return reinterpret(compiler, lang_cast(compiler, value, lang_unsigned(bytes)), dtype);
}

// C's usual arithmetic conversions. Weak literals stay double only among constant integers.
static wf_dtype arithmetic_dtype(size_t count, struct term *const operands[], bool *is_weak) {
    wf_dtype result = WF_INT32;
    bool has_weak = false;
    bool has_variable = false;
    for (size_t i = 0; i < count; i++) {
        has_weak |= operands[i]->is_weak;
        has_variable |= !lang_is_constant(operands[i]);
        if (operands[i]->is_weak) continue;
        wf_dtype own = lang_promoted(operands[i]->type.dtype);
        if (dtype_is_float(own) != dtype_is_float(result)
                ? dtype_is_float(own)
                : dtype_size(own) + (dtype_kind(own) == KIND_UNSIGNED) > dtype_size(result))
            result = own;
    }
    *is_weak = has_weak && !has_variable && !dtype_is_float(result);
    if (*is_weak) return WF_FLOAT64;
    return has_weak && !dtype_is_float(result) ? WF_FLOAT32 : result;
}

struct type lang_common_type(struct compiler *compiler, const struct term *a,
                             const struct term *b) {
    struct term *const both[] = {(struct term *)a, (struct term *)b};
    struct type type = {a->type.dtype, common_width(compiler, 2, both)};
    bool is_weak = false;
    if (a->type.dtype != b->type.dtype || a->is_weak || b->is_weak)
        type.dtype = arithmetic_dtype(2, both, &is_weak);
    if (is_weak) type.dtype = WF_FLOAT32;
    return type;
}

static struct term *weak_operation(struct compiler *compiler, enum operation operation,
                                   size_t count, struct term *const operands[]) {
    struct term *term = lang_weak_term(compiler, TERM_OPERATION, count, operands);
    term->detail = (int)operation;
    return term;
}

static struct term *select_scalar(struct compiler *compiler, struct term *operands[]) {
    struct term *condition = operands[2] = lang_cast(compiler, operands[2], WF_BOOL);
    bool is_weak = lang_stay_weak(2, operands);
    wf_dtype dtype = lang_common_type(compiler, operands[0], operands[1]).dtype;
    for (int i = 0; i < 2; i++)
        operands[i] =
            is_weak ? lang_weaken(compiler, operands[i]) : lang_cast(compiler, operands[i], dtype);
    if (lang_is_constant(condition)) return operands[!condition->bits];
    if (is_weak) return weak_operation(compiler, OPERATION_SELECT, 3, operands);
    return operation_term(compiler, OPERATION_SELECT, dtype, 3, operands);
}

static bool needs_integers(enum operation operation) {
    return (operation >= OPERATION_REMAINDER && operation <= OPERATION_SHIFT_RIGHT) ||
           operation == OPERATION_MULTIPLY_HIGH || operation == OPERATION_NOT ||
           (operation >= OPERATION_POPCOUNT && operation <= OPERATION_TRAILING_ZEROS);
}

static wf_dtype result_dtype(enum operation operation, wf_dtype dtype) {
    if ((operation >= OPERATION_LESS && operation <= OPERATION_NOT_EQUAL) ||
        operation == OPERATION_IS_NAN)
        return WF_BOOL;
    return operation >= OPERATION_POPCOUNT && operation <= OPERATION_TRAILING_ZEROS ? WF_INT32
                                                                                    : dtype;
}

// Identities of integers and bools, which keep index arithmetic short. NULL if none applies.
static struct term *simplify(struct compiler *compiler, enum operation operation, struct term *a,
                             struct term *b) {
    bool commutes = operation == OPERATION_ADD || operation == OPERATION_MULTIPLY ||
                    operation == OPERATION_AND || operation == OPERATION_OR ||
                    operation == OPERATION_XOR;
    if (commutes && lang_is_constant(a) && !lang_is_constant(b))
        return simplify(compiler, operation, b, a);
    if ((operation == OPERATION_DIVIDE || operation == OPERATION_REMAINDER) && is_constant_of(a, 0))
        return a;
    if (!lang_is_constant(b)) return NULL;
    switch (operation) {
    case OPERATION_OR:
        if (is_constant_of(b, UINT64_MAX)) return b;
        return b->bits ? NULL : a;
    case OPERATION_ADD:
    case OPERATION_SUBTRACT:
    case OPERATION_XOR:
    case OPERATION_SHIFT_LEFT:
    case OPERATION_SHIFT_RIGHT: return b->bits ? NULL : a;
    case OPERATION_MULTIPLY:
    case OPERATION_DIVIDE: return b->bits == 0 ? b : b->bits == 1 ? a : NULL;
    case OPERATION_REMAINDER: return b->bits <= 1 ? lang_zero(compiler, a->type) : NULL;
    case OPERATION_AND: return b->bits == 0 ? b : is_constant_of(b, UINT64_MAX) ? a : NULL;
    default: return NULL;
    }
}

static wf_dtype working_dtype(enum operation operation, size_t count, struct term *const operands[],
                              bool *is_weak) {
    bool is_shift = operation == OPERATION_SHIFT_LEFT || operation == OPERATION_SHIFT_RIGHT;
    wf_dtype dtype = arithmetic_dtype(is_shift ? 1 : count, operands, is_weak);
    bool keeps_bool = (operation >= OPERATION_AND && operation <= OPERATION_XOR) ||
                      operation == OPERATION_NOT || operation == OPERATION_EQUAL ||
                      operation == OPERATION_NOT_EQUAL;
    if (keeps_bool && operands[0]->type.dtype == WF_BOOL &&
        operands[count - 1]->type.dtype == WF_BOOL)
        return WF_BOOL;
    if (operation == OPERATION_MULTIPLY_HIGH) return lang_unsigned(dtype_size(dtype));
    if ((operation == OPERATION_FMA || operation == OPERATION_IS_NAN) && !dtype_is_float(dtype))
        return WF_FLOAT32;
    return dtype;
}

static struct term *operate_on_scalars(struct compiler *compiler, const void *context, size_t count,
                                       struct term *operands[]) {
    enum operation operation = *(const enum operation *)context;
    if (operation == OPERATION_SELECT) return select_scalar(compiler, operands);
    for (size_t i = 0; i < count && needs_integers(operation); i++)
        if (dtype_is_float(operands[i]->type.dtype))
            lang_error(compiler, operands[i]->token, "this operation takes integers; %s",
                       operation == OPERATION_REMAINDER
                           ? "use fmod(a, b) or remainder(a, b) for floats"
                           : "cast the value, or use as_uint for its bits");
    bool is_weak;
    wf_dtype dtype = working_dtype(operation, count, operands, &is_weak);
    if (!is_weak && lang_stay_weak(count, operands) && result_dtype(operation, dtype) == dtype)
        return weak_operation(compiler, operation, count, operands);
    uint64_t bits[3] = {0};
    bool is_constant = true;
    for (size_t i = 0; i < count; i++) {
        if (i == 1 && (operation == OPERATION_SHIFT_LEFT || operation == OPERATION_SHIFT_RIGHT))
            operands[i] =
                lang_binary(compiler, OPERATION_AND, lang_cast(compiler, operands[i], WF_UINT32),
                            lang_uint(compiler, 8 * (uint32_t)dtype_size(dtype) - 1));
        else
            operands[i] = lang_cast(compiler, operands[i], dtype);
        is_constant &= lang_is_constant(operands[i]);
        if (is_constant) bits[i] = operands[i]->bits;
    }
    wf_dtype result = result_dtype(operation, dtype);
    struct term *term = NULL;
    if (is_constant) {
        term = lang_constant(compiler, result, lang_fold(operation, dtype, bits));
        term->is_weak = is_weak && result == WF_FLOAT64;
    } else if (count == 2 && !dtype_is_float(dtype)) {
        term = simplify(compiler, operation, operands[0], operands[1]);
    }
    return term ? term : operation_term(compiler, operation, result, count, operands);
}

struct term *lang_operate(struct compiler *compiler, enum operation operation, size_t count,
                          struct term *operands[]) {
    return lang_map(compiler, operate_on_scalars, &operation, count, operands);
}

struct term *lang_unary(struct compiler *compiler, enum operation operation, struct term *a) {
    return lang_operate(compiler, operation, 1, &a);
}

struct term *lang_binary(struct compiler *compiler, enum operation operation, struct term *a,
                         struct term *b) {
    return lang_operate(compiler, operation, 2, (struct term *[]){a, b});
}

struct term *lang_multiply_add(struct compiler *compiler, struct term *a, struct term *b,
                               struct term *c) {
    return lang_binary(compiler, OPERATION_ADD, lang_binary(compiler, OPERATION_MULTIPLY, a, b), c);
}

struct term *lang_select(struct compiler *compiler, struct term *condition, struct term *if_true,
                         struct term *if_false) {
    return lang_operate(compiler, OPERATION_SELECT, 3,
                        (struct term *[]){if_true, if_false, condition});
}
