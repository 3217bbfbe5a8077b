// Weak values: floats made of nothing but unsuffixed literals and integers, such as 1.0 / n or
// sqrt(2.0). Constants are folded in double. The rest wait, as trees without effects, to be
// computed in double where one is wanted, and otherwise in float.
#include "lang/compiler.h"

bool lang_stay_weak(size_t count, struct term *const operands[]) {
    bool has_weak = false;
    for (size_t i = 0; i < count; i++) {
        if (operands[i]->type.width != 1) return false;
        if (!operands[i]->is_weak && dtype_is_float(operands[i]->type.dtype)) return false;
        has_weak |= operands[i]->is_weak;
    }
    return has_weak;
}

// Unlike lang_term, this makes no temporary of a deep operand, which would need a type.
struct term *lang_weak_term(struct compiler *compiler, enum term_kind kind, size_t count,
                            struct term *const operands[]) {
    lang_spend_terms(compiler, 1);
    struct term *term = lang_alloc(compiler, 1, sizeof *term + count * sizeof(struct term *));
    *term = (struct term){.kind = kind,
                          .type = lang_scalar(WF_FLOAT64),
                          .count = (uint8_t)count,
                          .is_weak = true,
                          .token = lang_peek(compiler) - 1};
    for (size_t i = 0; i < count; i++) {
        term->operands[i] = operands[i];
        term->is_guarded |= operands[i]->is_guarded;
    }
    return term;
}

struct term *lang_weaken(struct compiler *compiler, struct term *value) {
    if (value->is_weak) return value;
    if (!lang_is_constant(value)) return lang_weak_term(compiler, TERM_CAST, 1, &value);
    value = lang_cast(compiler, value, WF_FLOAT64);
    value->is_weak = true;
    return value;
}

struct term *lang_compute_weak(struct compiler *compiler, const struct term *weak, wf_dtype dtype) {
    if (weak->kind == TERM_CAST) return lang_cast(compiler, weak->operands[0], dtype);
    bool chooses = weak->kind == TERM_OPERATION && weak->detail == OPERATION_SELECT;
    wf_dtype working = chooses || dtype == WF_FLOAT64 ? dtype : WF_FLOAT32;
    struct term **operands = lang_alloc(compiler, weak->count, sizeof(struct term *));
    lang_enter(compiler);
    for (size_t i = 0; i < weak->count; i++) {
        wf_dtype own = chooses && i == 2 ? WF_BOOL : working;
        if (weak->kind == TERM_CALL && weak->function->parameters[i]->type.dtype == WF_INT32)
            own = WF_INT32;
        operands[i] = lang_cast(compiler, weak->operands[i], own);
    }
    lang_leave(compiler);
    struct term *value =
        weak->kind == TERM_CALL
            ? lang_call_library(compiler, weak->function->declaration->name, weak->count, operands)
            : lang_operate(compiler, (enum operation)weak->detail, weak->count, operands);
    return lang_cast(compiler, value, dtype);
}

struct term *lang_carry_out(struct compiler *compiler, struct term *value, struct block *inner) {
    if (lang_is_constant(value)) return value;
    if (!value->is_weak) {
        struct term *copy = lang_temporary(compiler, lang_zero(compiler, value->type));
        struct block *outer = lang_open_block(compiler, inner);
        lang_emit_assign(compiler, copy, value);
        lang_close_block(compiler, outer);
        return copy;
    }
    lang_enter(compiler);
    for (size_t i = 0; i < value->count; i++)
        value->operands[i] = lang_carry_out(compiler, value->operands[i], inner);
    lang_leave(compiler);
    value->is_guarded = false;
    return value;
}
