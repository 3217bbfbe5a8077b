#include "graph/elementwise.h"

const struct elementwise_info elementwise_table[OP_COUNT] = {
#define ELEMENTWISE(id, name, arity, rule, cost, on_bool, on_integer, on_float) \
    {#name, arity, RULE_##rule, cost, {on_bool, on_integer, on_integer, on_float}},
#include "graph/elementwise.def"
#undef ELEMENTWISE
};

void elementwise_write(struct text *text, enum elementwise_op op, wf_dtype dtype,
                       const char *const *operands) {
    text_fill(text, elementwise_table[op].expression[dtype_kind(dtype)], operands);
}
