// Making terms, variables and statements.
#include "lang/compiler.h"

enum {
    // Deeper operands become temporaries, so every walk over an expression is shallow.
    MAX_EXPRESSION_DEPTH = 10
};

struct term *lang_term(struct compiler *compiler, enum term_kind kind, struct type type,
                       size_t count, struct term *const operands[]) {
    lang_spend_terms(compiler, 1);
    struct term *term = lang_alloc(compiler, 1, sizeof *term + count * sizeof(struct term *));
    term->kind = kind;
    term->type = type;
    term->count = (uint8_t)count;
    term->token = lang_peek(compiler) - 1;
    for (size_t i = 0; i < count; i++) {
        struct term *operand = operands[i];
        if (operand->depth >= MAX_EXPRESSION_DEPTH && kind != TERM_ATOMIC && kind != TERM_COMPONENT)
            operand = lang_temporary(compiler, operand);
        term->operands[i] = operand;
        term->depth = (uint8_t)MAX(term->depth, operand->depth + 1);
        term->is_guarded |= operand->is_guarded;
        term->is_loaded |= operand->is_loaded;
    }
    return term;
}

struct term *lang_nothing(struct compiler *compiler) {
    return lang_term(compiler, TERM_NOTHING, (struct type){0}, 0, NULL);
}

struct term *lang_constant(struct compiler *compiler, wf_dtype dtype, uint64_t bits) {
    struct term *term = lang_term(compiler, TERM_CONSTANT, lang_scalar(dtype), 0, NULL);
    term->bits = lang_wrap(dtype, bits);
    return term;
}

struct term *lang_uint(struct compiler *compiler, uint32_t value) {
    return lang_constant(compiler, WF_UINT32, value);
}

struct term *lang_bool(struct compiler *compiler, bool value) {
    return lang_constant(compiler, WF_BOOL, value);
}

struct term *lang_zero(struct compiler *compiler, struct type type) {
    struct term *zero = lang_constant(compiler, type.dtype, 0);
    return lang_vector(compiler, type.width, (struct term *[]){zero, zero, zero, zero});
}

struct term *lang_component(struct compiler *compiler, struct term *vector, int index) {
    if (vector->type.width == 1) return vector;
    if (vector->kind == TERM_VECTOR) return vector->operands[index];
    struct term *term =
        lang_term(compiler, TERM_COMPONENT, lang_scalar(vector->type.dtype), 1, &vector);
    term->detail = index;
    return term;
}

struct term *lang_vector(struct compiler *compiler, int width, struct term *const components[]) {
    if (width == 1) return components[0];
    struct type type = {components[0]->type.dtype, width};
    return lang_term(compiler, TERM_VECTOR, type, (size_t)width, components);
}

struct variable *lang_variable(struct compiler *compiler, const struct token *name,
                               struct type type) {
    struct variable *variable = lang_alloc(compiler, 1, sizeof *variable);
    variable->name = name;
    variable->id = compiler->module->variable_count++;
    variable->type = type;
    return variable;
}

struct term *lang_use(struct compiler *compiler, struct variable *variable) {
    struct term *term = lang_term(compiler, TERM_VARIABLE, variable->type, 0, NULL);
    term->variable = variable;
    term->is_loaded = variable->holds_loaded;
    return term;
}

struct term *lang_temporary(struct compiler *compiler, struct term *value) {
    value = lang_settle(compiler, value);
    struct variable *variable = lang_variable(compiler, NULL, value->type);
    lang_emit_declare(compiler, variable, value);
    return lang_use(compiler, variable);
}

struct term *lang_share(struct compiler *compiler, struct term *value) {
    return value->count ? lang_temporary(compiler, value) : value;
}

struct term *lang_capture(struct compiler *compiler, struct term *value) {
    bool may_change =
        value->kind == TERM_VARIABLE && value->variable->name && !value->variable->is_const;
    return may_change ? lang_temporary(compiler, value) : lang_share(compiler, value);
}

bool lang_block_ends(const struct block *block) {
    const struct statement *last = block->last;
    return last && (last->kind == STATEMENT_RETURN || last->kind == STATEMENT_BREAK ||
                    last->kind == STATEMENT_CONTINUE);
}

void lang_splice(struct compiler *compiler, const struct block *block) {
    struct block *current = compiler->frame.block;
    if (!block->first || lang_block_ends(current)) return;
    *(current->last ? &current->last->next : &current->first) = block->first;
    current->last = block->last;
}

// A statement that cannot be reached is made, but left out of its block.
struct statement *lang_emit(struct compiler *compiler, enum statement_kind kind,
                            struct term *value) {
    lang_spend_terms(compiler, 1);
    struct statement *statement = lang_alloc(compiler, 1, sizeof *statement);
    statement->kind = kind;
    statement->token = lang_peek(compiler) - 1;
    statement->value = value;
    lang_splice(compiler, &(struct block){statement, statement});
    return statement;
}

// Notes what later checks need to know of a value that the variable is given.
static void give(struct compiler *compiler, struct variable *variable, const struct term *value) {
    lang_flow(compiler, value, &variable->taint);
    if (!compiler->module->is_trusted) variable->growth = lang_growth(value);
}

void lang_emit_declare(struct compiler *compiler, struct variable *variable, struct term *value) {
    variable->initial = value;
    variable->holds_loaded = value && value->is_loaded;
    if (value) give(compiler, variable, value);
    lang_emit(compiler, STATEMENT_DECLARE, value)->variable = variable;
}

void lang_emit_assign(struct compiler *compiler, struct term *target, struct term *value) {
    struct variable *variable =
        (target->kind == TERM_COMPONENT ? target->operands[0] : target)->variable;
    variable->is_assigned = true;
    target->is_loaded = variable->holds_loaded |= value->is_loaded;
    variable->changes_in_loop |= variable->name && compiler->frame.loop_depth;
    give(compiler, variable, value);
    lang_emit(compiler, STATEMENT_ASSIGN, value)->target = target;
}

struct lang_fault_site *lang_emit_check(struct compiler *compiler, struct term *holds,
                                        wf_status code, const struct token *token,
                                        const char *text) {
    return lang_emit(compiler, STATEMENT_CHECK, holds)->fault =
               lang_fault(compiler, code, token, text);
}

struct block *lang_open_block(struct compiler *compiler, struct block *block) {
    struct frame *frame = &compiler->frame;
    if (++frame->block_depth > MAX_BLOCK_DEPTH)
        lang_refuse(compiler, WF_ERROR_LIMIT, lang_peek(compiler),
                    "branches and loops nest more than %d deep; move the inner ones to a function",
                    MAX_BLOCK_DEPTH);
    struct block *outer = frame->block;
    frame->block = block;
    return outer;
}

void lang_close_block(struct compiler *compiler, struct block *outer) {
    compiler->frame.block = outer;
    compiler->frame.block_depth--;
}
