#include "graph/elementwise.h"

const struct elementwise_info elementwise_table[OP_COUNT] = {
#define ELEMENTWISE(id, name, arity, rule, cost, on_bool, on_integer, on_float) \
    {#name, arity, RULE_##rule, cost, {on_bool, on_integer, on_integer, on_float}},
#include "graph/elementwise.def"
#undef ELEMENTWISE
};
