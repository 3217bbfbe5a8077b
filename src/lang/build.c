// Making nodes, variables and statements.
#include "lang/compiler.h"

enum {
    // Deeper operands become temporaries, so every walk over an expression is shallow.
    MAX_EXPRESSION_DEPTH = 10
};

struct node *lang_node(struct compiler *compiler, enum node_kind kind, struct type type,
                       size_t count, struct node *const operands[]) {
    lang_spend_nodes(compiler, 1);
    struct node *node = lang_alloc(compiler, 1, sizeof *node + count * sizeof(struct node *));
    node->kind = kind;
    node->type = type;
    node->count = (uint8_t)count;
    node->token = lang_peek(compiler) - 1;
    for (size_t i = 0; i < count; i++) {
        struct node *operand = operands[i];
        if (operand->depth >= MAX_EXPRESSION_DEPTH && kind != NODE_ATOMIC && kind != NODE_COMPONENT)
            operand = lang_temporary(compiler, operand);
        node->operands[i] = operand;
        node->depth = (uint8_t)MAX(node->depth, operand->depth + 1);
        node->is_guarded |= operand->is_guarded;
    }
    return node;
}

struct node *lang_nothing(struct compiler *compiler) {
    return lang_node(compiler, NODE_NOTHING, (struct type){0}, 0, NULL);
}

struct node *lang_constant(struct compiler *compiler, wf_dtype dtype, uint64_t bits) {
    struct node *node = lang_node(compiler, NODE_CONSTANT, lang_scalar(dtype), 0, NULL);
    node->bits = lang_wrap(dtype, bits);
    return node;
}

struct node *lang_uint(struct compiler *compiler, uint32_t value) {
    return lang_constant(compiler, WF_UINT32, value);
}

struct node *lang_bool(struct compiler *compiler, bool value) {
    return lang_constant(compiler, WF_BOOL, value);
}

struct node *lang_zero(struct compiler *compiler, struct type type) {
    struct node *zero = lang_constant(compiler, type.dtype, 0);
    return lang_vector(compiler, type.width, (struct node *[]){zero, zero, zero, zero});
}

struct node *lang_component(struct compiler *compiler, struct node *vector, int index) {
    if (vector->type.width == 1) return vector;
    if (vector->kind == NODE_VECTOR) return vector->operands[index];
    struct node *node =
        lang_node(compiler, NODE_COMPONENT, lang_scalar(vector->type.dtype), 1, &vector);
    node->detail = index;
    return node;
}

struct node *lang_vector(struct compiler *compiler, int width, struct node *const components[]) {
    if (width == 1) return components[0];
    struct type type = {components[0]->type.dtype, width};
    return lang_node(compiler, NODE_VECTOR, type, (size_t)width, components);
}

struct variable *lang_variable(struct compiler *compiler, const struct token *name,
                               struct type type) {
    struct variable *variable = lang_alloc(compiler, 1, sizeof *variable);
    variable->name = name;
    variable->id = compiler->module->variable_count++;
    variable->type = type;
    return variable;
}

struct node *lang_use(struct compiler *compiler, struct variable *variable) {
    struct node *node = lang_node(compiler, NODE_VARIABLE, variable->type, 0, NULL);
    node->variable = variable;
    return node;
}

struct node *lang_temporary(struct compiler *compiler, struct node *value) {
    value = lang_settle(compiler, value);
    struct variable *variable = lang_variable(compiler, NULL, value->type);
    lang_emit_declare(compiler, variable, value);
    return lang_use(compiler, variable);
}

struct node *lang_share(struct compiler *compiler, struct node *value) {
    return value->count ? lang_temporary(compiler, value) : value;
}

struct node *lang_capture(struct compiler *compiler, struct node *value) {
    bool may_change =
        value->kind == NODE_VARIABLE && value->variable->name && !value->variable->is_const;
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
                            struct node *value) {
    lang_spend_nodes(compiler, 1);
    struct statement *statement = lang_alloc(compiler, 1, sizeof *statement);
    statement->kind = kind;
    statement->token = lang_peek(compiler) - 1;
    statement->value = value;
    lang_splice(compiler, &(struct block){statement, statement});
    return statement;
}

void lang_emit_declare(struct compiler *compiler, struct variable *variable, struct node *value) {
    variable->initial = value;
    lang_emit(compiler, STATEMENT_DECLARE, value)->variable = variable;
}

void lang_emit_assign(struct compiler *compiler, struct node *target, struct node *value) {
    struct variable *variable =
        (target->kind == NODE_COMPONENT ? target->operands[0] : target)->variable;
    variable->is_assigned = true;
    variable->changes_in_loop |= variable->name && compiler->frame.loop_depth;
    lang_emit(compiler, STATEMENT_ASSIGN, value)->target = target;
}

void lang_emit_check(struct compiler *compiler, struct node *holds, wf_status code,
                     const struct token *token, const char *text) {
    lang_emit(compiler, STATEMENT_CHECK, holds)->fault = lang_fault(compiler, code, token, text);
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
