// What the dialects of CUDA C and of plain C share. In both, `T(x)` converts to the scalar type T.
#ifndef WEFT_LANG_C_FAMILY_H
#define WEFT_LANG_C_FAMILY_H

#include "lang/printer.h"

#define C_SCALAR_TYPES                  \
    "typedef signed char i8;\n"         \
    "typedef short i16;\n"              \
    "typedef int i32;\n"                \
    "typedef long long i64;\n"          \
    "typedef unsigned char u8;\n"       \
    "typedef unsigned short u16;\n"     \
    "typedef unsigned u32;\n"           \
    "typedef unsigned long long u64;\n" \
    "typedef float f32;\n"              \
    "typedef double f64;\n"

extern const struct operation_rule c_operations[];

const char *c_literal(struct printer *printer, wf_dtype dtype, uint64_t bits);
const char *c_field(struct printer *printer, const char *name, wf_dtype dtype);
void c_loop(struct printer *printer, const struct statement *statement);
void c_next_round(struct printer *printer);

// The launch arguments that hold an array's pointer, and the first of the launch's fault words.
const char *c_address(struct printer *printer, int parameter);
const char *c_fault_slot(struct printer *printer);

// A shared array's name with its sizes, and what it counts against the device's limit.
const char *c_declarator(struct printer *printer, const struct variable *array);
uint32_t c_shared_bytes(const struct variable *array);

#endif
