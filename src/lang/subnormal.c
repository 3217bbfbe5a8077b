// Which values may be subnormal on a driver that flushes. Its arithmetic gives none, so they come
// only from memory, arguments, constants and bits. The rest need no care when they are compared.
//
// A variable may be subnormal if any value that it is ever given may. For an integer, that is said
// of the float with its bits, as in a shuffle. Answers are final once the function and its callers
// are parsed.
#include "lang/compiler.h"

#include <math.h>

// Other functions of the library can at most hand an argument on.
static const char *const never_subnormal[] = {
    "sqrt", "rsqrt", "exp", "exp2", "exp_weight", "log", "log2", "log10", "cos", "sigmoid", NULL};
static const char *const made_of_bits[] = {"nextafter", "nextafterf", NULL};

struct flow {
    struct taint *into;
    struct flow *next;
};

static bool is_among(const struct token *name, const char *const words[]) {
    while (*words && !lang_is_word(name, *words)) words++;
    return *words;
}

static bool follow(struct compiler *compiler, struct taint *from, struct taint *into) {
    if (into && !from->may_be_subnormal) {
        struct flow *flow = lang_alloc(compiler, 1, sizeof *flow);
        *flow = (struct flow){into, from->flows};
        from->flows = flow;
    }
    return from->may_be_subnormal;
}

static bool trace(struct compiler *compiler, const struct term *term, struct taint *into);

static bool trace_operands(struct compiler *compiler, const struct term *term, size_t count,
                           struct taint *into) {
    for (size_t i = 0; i < count; i++)
        if (trace(compiler, term->operands[i], into)) return true;
    return false;
}

static bool trace_operation(struct compiler *compiler, const struct term *term,
                            struct taint *into) {
    if (term->detail == OPERATION_SELECT) return trace_operands(compiler, term, 2, into);
    if (!dtype_is_float(term->type.dtype)) return true;
    bool computes = term->detail <= OPERATION_DIVIDE || term->detail == OPERATION_FMA;
    return !computes && trace_operands(compiler, term, term->count, into);
}

static bool trace_call(struct compiler *compiler, const struct term *term, struct taint *into) {
    const struct declaration *declaration = term->function->declaration;
    if (declaration->unit != compiler->library)
        return follow(compiler, &term->function->result_taint, into);
    if (is_among(declaration->name, never_subnormal)) return false;
    if (!term->count || term->operands[0]->type.dtype != term->type.dtype) return true;
    return !dtype_is_float(term->type.dtype) || is_among(declaration->name, made_of_bits) ||
           trace_operands(compiler, term, term->count, into);
}

// Whether the value is known to be tainted by now. If not, `into` learns of it when it becomes so.
static bool trace(struct compiler *compiler, const struct term *term, struct taint *into) {
    wf_dtype dtype = term->type.dtype;
    bool is_real = dtype_is_float(dtype) && !dtype_is_narrow_float(dtype);
    switch (term->kind) {
    case TERM_CONSTANT: {
        double value = lang_constant_value(dtype, term->bits);
        return !is_real ||
               (value != 0 && ilogb(value) < dtype_min_exponent(dtype) && !isnan(value));
    }
    case TERM_VARIABLE:
    case TERM_ELEMENT: return follow(compiler, &term->variable->taint, into);
    case TERM_CAST: {
        int reach = dtype_table[term->operands[0]->type.dtype].max_exponent;
        return !is_real || reach >= dtype_table[dtype].max_exponent;
    }
    case TERM_COMPONENT:
    case TERM_BITCAST:
    case TERM_SHUFFLE: return trace_operands(compiler, term, 1, into);
    case TERM_VECTOR:
    case TERM_NATIVE: return trace_operands(compiler, term, term->count, into);
    case TERM_OPERATION: return trace_operation(compiler, term, into);
    case TERM_CALL: return trace_call(compiler, term, into);
    default: return true;
    }
}

bool lang_may_be_subnormal(struct compiler *compiler, const struct term *value) {
    return trace(compiler, value, NULL);
}

void lang_flow(struct compiler *compiler, const struct term *value, struct taint *into) {
    if (into->may_be_subnormal || !trace(compiler, value, into)) return;
    struct flow first = {into, NULL};
    for (struct flow *pending = &first; pending;) {
        struct taint *taint = pending->into;
        pending = pending->next;
        taint->may_be_subnormal = true;
        while (taint->flows) {
            struct flow *flow = taint->flows;
            taint->flows = flow->next;
            flow->next = pending;
            pending = flow;
        }
    }
}
