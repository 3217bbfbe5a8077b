#include "lang/c_family.h"

#include <math.h>

// Signed overflow is undefined in C, so it goes by way of unsigned arithmetic.
#define WRAPPING(operation, sign)                                 \
    {operation, INTS, ALWAYS, "i32(u32($0) " sign " u32($1))"}, { \
        operation, LONGS, ALWAYS, "i64(u64($0) " sign " u64($1))" \
    }

const struct operation_rule c_operations[] = {
    WRAPPING(OPERATION_ADD, "+"),
    WRAPPING(OPERATION_SUBTRACT, "-"),
    WRAPPING(OPERATION_MULTIPLY, "*"),
    WRAPPING(OPERATION_SHIFT_LEFT, "<<"),
    {OPERATION_NEGATE, INTS, ALWAYS, "i32(0u - u32($0))"},
    {OPERATION_NEGATE, LONGS, ALWAYS, "i64(0ull - u64($0))"},
    {OPERATION_DIVIDE, WORDS | WIDE, SAFE_DIVISOR, "($0 / $1)"},
    {OPERATION_DIVIDE, SIGNED, ALWAYS, "($1 == 0 ? 0 : $1 == -1 ? $T(0ull - $0) : $0 / $1)"},
    {OPERATION_DIVIDE, UINTS | ULONGS, ALWAYS, "($1 == 0 ? 0 : $0 / $1)"},
    {OPERATION_REMAINDER, ANY, SAFE_DIVISOR, "($0 % $1)"},
    {OPERATION_REMAINDER, SIGNED, ALWAYS, "($1 == 0 || $1 == -1 ? 0 : $0 % $1)"},
    {OPERATION_REMAINDER, ANY, ALWAYS, "($1 == 0 ? 0 : $0 % $1)"},
    {OPERATION_AND, BOOLS, ALWAYS, "bool($0 & $1)"},
    {OPERATION_OR, BOOLS, ALWAYS, "bool($0 | $1)"},
    {OPERATION_IS_NAN, ANY, ALWAYS, "($0 != $0)"},
    {OPERATION_SELECT, ANY, ALWAYS, "($2 ? $0 : $1)"},
    {0},
};

const char *c_literal(struct printer *printer, wf_dtype dtype, uint64_t bits) {
    if (dtype == WF_BOOL) return bits ? "true" : "false";
    if (dtype == WF_UINT32) return print_uint(printer, (uint32_t)bits);
    if (dtype == WF_INT32 && bits <= INT32_MAX) return print_number(printer, bits);
    if (DTYPE_BIT(dtype) & REALS) {
        if (isfinite(lang_constant_value(dtype, bits)))
            return print_decimal(printer, dtype, bits, dtype == WF_FLOAT32 ? "f" : "");
        return print_from_bits(printer, dtype,
                               c_literal(printer, lang_unsigned(dtype_size(dtype)), bits));
    }
    bool is_negative = dtype_kind(dtype) == KIND_SIGNED && (int64_t)bits < 0;
    return FILL_AS(printer, lang_scalar(dtype), is_negative ? "$T(0 - $0ull)" : "$T($0ull)",
                   print_number(printer, is_negative ? -bits : bits));
}

const char *c_field(struct printer *printer, const char *name, wf_dtype dtype) {
    (void)printer, (void)dtype;
    return name;
}

void c_loop(struct printer *printer, const struct statement *statement) {
    print_line(printer, "for (;;) {");
    if (statement->is_continued) print_line(printer, "{");
    print_block(printer, &statement->body);
    if (statement->is_continued) LINE(printer, "} next$0:;", print_number(printer, printer->loop));
    print_block(printer, &statement->other);
    print_line(printer, "}");
}

void c_next_round(struct printer *printer) {
    LINE(printer, "goto next$0;", print_number(printer, printer->loop));
}

const char *c_address(struct printer *printer, int parameter) {
    return print_field(printer,
                       (struct lang_field){LANG_FIELD_ADDRESS, parameter, 0, WF_UINT64, 0});
}

const char *c_fault_slot(struct printer *printer) {
    return print_field(
        printer, (struct lang_field){LANG_FIELD_FAULT_SLOT, LANG_FAULT_ARRAY, 0, WF_UINT32, 0});
}

const char *c_declarator(struct printer *printer, const struct variable *array) {
    const char *declarator = print_name(printer, array);
    for (int axis = 0; axis < array->rank; axis++)
        declarator = FILL(printer, "$0[$1]", declarator, print_number(printer, array->dims[axis]));
    return declarator;
}

uint32_t c_shared_bytes(const struct variable *array) {
    return (array->element_count * (uint32_t)dtype_size(array->type.dtype) + 15) / 16 * 16;
}
