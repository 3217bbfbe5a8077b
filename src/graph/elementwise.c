#include "graph/elementwise.h"

#include <string.h>

const struct elementwise_info elementwise_table[OP_COUNT] = {
#define ELEMENTWISE(id, name, arity, rule, cost, on_bool, on_integer, on_float) \
    {#name, arity, RULE_##rule, cost, {on_bool, on_integer, on_integer, on_float}},
#include "graph/elementwise.def"
#undef ELEMENTWISE
};

void elementwise_write(struct text *text, enum elementwise_op op, wf_dtype dtype,
                       const char *const *operands) {
    const char *rest = elementwise_table[op].expression[dtype_kind(dtype)];
    for (const char *mark; (mark = strchr(rest, '$')); rest = mark + 2) {
        text_append_bytes(text, rest, (size_t)(mark - rest));
        text_append(text, operands[mark[1] - '0']);
    }
    text_append(text, rest);
}
