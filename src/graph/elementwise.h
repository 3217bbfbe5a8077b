// The one table of elementwise operations, which the fuser, the API and the bindings all read.
#ifndef WEFT_GRAPH_ELEMENTWISE_H
#define WEFT_GRAPH_ELEMENTWISE_H

#include "base/dtype.h"
#include "base/text.h"

enum {
    ELEMENTWISE_MAX_ARITY = 3
};

// How the operands' promoted dtype gives the dtype they are cast to, and the result's.
enum type_rule {
    RULE_SAME,      // both are the promoted dtype
    RULE_NUMERIC,   // likewise, but bool becomes int8
    RULE_FLOAT,     // integers and bool become the float that NumPy picks
    RULE_DIVIDE,    // integers and bool become float64
    RULE_PREDICATE, // the result is bool
    RULE_LOGICAL,   // operands are cast to bool
    RULE_SELECT,    // the first operand is cast to bool; the others are promoted
    RULE_INTERNAL,  // no public function: the caller gives every dtype
};

enum elementwise_op {
#define ELEMENTWISE(id, ...) OP_##id,
#include "graph/elementwise.def"
#undef ELEMENTWISE
    OP_COUNT
};

struct elementwise_info {
    const char *name;
    int arity;
    enum type_rule rule;
    int cost; // roughly, instructions for float32
    // Kernel-language text by the last operand's kind, over $0, $1 and $2; NULL refuses the kind.
    // The fuser casts the value to the result's dtype.
    const char *expression[KIND_FLOAT + 1];
};

extern const struct elementwise_info elementwise_table[OP_COUNT];

// These are the operations whose code in the prelude calls `fail`.
static inline bool elementwise_can_fault(enum elementwise_op op, wf_dtype dtype) {
    return op == OP_CHECK_INDEX || (op == OP_POW && !dtype_is_float(dtype));
}

// These draw random numbers from an index, a seed and a stream. Four neighbours cost little more
// than one, and the prelude's function with a 4 after the operation's name gives them at once.
static inline bool elementwise_draws(enum elementwise_op op) {
    return op == OP_RANDOM_WORD || op == OP_RANDOM_LONG || op == OP_RANDOM_NORMAL_FLOAT ||
           op == OP_RANDOM_NORMAL_DOUBLE;
}

// Appends the operation's expression over the named operands, the last of which has `dtype`.
void elementwise_write(struct text *text, enum elementwise_op op, wf_dtype dtype,
                       const char *const *operands);

#endif
