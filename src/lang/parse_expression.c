// Expressions. Whatever has an effect is emitted as a statement while it is parsed.
#include "lang/chunk.h"

#include <math.h>
#include <string.h>

struct binary_operator {
    int precedence;
    enum operation operation;
    bool swaps;
};

static const struct binary_operator binary_operators[TOKEN_UPDATE + 1] = {
    [TOKEN_OR] = {1, OPERATION_OR, false},
    [TOKEN_AND] = {2, OPERATION_AND, false},
    ['|'] = {3, OPERATION_OR, false},
    ['^'] = {4, OPERATION_XOR, false},
    ['&'] = {5, OPERATION_AND, false},
    [TOKEN_EQUAL] = {6, OPERATION_EQUAL, false},
    [TOKEN_NOT_EQUAL] = {6, OPERATION_NOT_EQUAL, false},
    ['<'] = {7, OPERATION_LESS, false},
    ['>'] = {7, OPERATION_LESS, true},
    [TOKEN_AT_MOST] = {7, OPERATION_AT_MOST, false},
    [TOKEN_AT_LEAST] = {7, OPERATION_AT_MOST, true},
    [TOKEN_SHIFT_LEFT] = {8, OPERATION_SHIFT_LEFT, false},
    [TOKEN_SHIFT_RIGHT] = {8, OPERATION_SHIFT_RIGHT, false},
    ['+'] = {9, OPERATION_ADD, false},
    ['-'] = {9, OPERATION_SUBTRACT, false},
    ['*'] = {10, OPERATION_MULTIPLY, false},
    ['/'] = {10, OPERATION_DIVIDE, false},
    ['%'] = {10, OPERATION_REMAINDER, false},
};

#define AS_IN_C(name) \
    { #name, name }

static const struct {
    const char *name;
    double value;
} weak_constants[] = {
    AS_IN_C(INFINITY), AS_IN_C(NAN),    AS_IN_C(M_E),        AS_IN_C(M_LOG2E), AS_IN_C(M_LOG10E),
    AS_IN_C(M_LN2),    AS_IN_C(M_LN10), AS_IN_C(M_PI),       AS_IN_C(M_PI_2),  AS_IN_C(M_PI_4),
    AS_IN_C(M_1_PI),   AS_IN_C(M_2_PI), AS_IN_C(M_2_SQRTPI), AS_IN_C(M_SQRT2), AS_IN_C(M_SQRT1_2),
};

// An operand that is computed only under a condition.
struct arm {
    struct block block;
    struct term *value;
};

static struct term *parse_unary(struct compiler *compiler);
static struct term *parse_conditional(struct compiler *compiler);

static struct term *weak_constant(struct compiler *compiler, double value) {
    struct term *term =
        lang_constant(compiler, WF_FLOAT64, lang_constant_from_value(WF_FLOAT64, value));
    term->is_weak = true;
    return term;
}

static struct term *target_constant(struct compiler *compiler, const char *name) {
    const struct lang_target *target = compiler->target;
    if (!target) return NULL;
    bool is_cuda = target->dialect == LANG_CUDA, is_wgsl = target->dialect == LANG_WGSL;
    const struct {
        const char *name;
        bool value;
    } facts[] = {
        {"TARGET_CUDA", is_cuda},
        {"TARGET_WGSL", is_wgsl},
        {"TARGET_C", target->dialect == LANG_C},
        {"TARGET_CUTS_LOOPS", is_wgsl && target->is_software},
        {"TARGET_NVIDIA", is_cuda || target->is_nvidia},
        {"TARGET_INT64", !is_wgsl || target->has_int64},
        {"TARGET_FLOAT64", is_cuda || (target->has_int64 && target->has_float64)},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (strcmp(name, facts[i].name) == 0) return lang_bool(compiler, facts[i].value);
    return NULL;
}

static struct term *parse_predefined(struct compiler *compiler, const struct token *token) {
    const char *name = token->symbol->name;
    if (strcmp(name, "true") == 0) return lang_bool(compiler, true);
    if (strcmp(name, "false") == 0) return lang_bool(compiler, false);
    for (size_t i = 0; i < COUNT_OF(weak_constants); i++)
        if (strcmp(name, weak_constants[i].name) == 0)
            return weak_constant(compiler, weak_constants[i].value);
    struct term *term = lang_parse_position(compiler, token);
    if (!term) term = target_constant(compiler, name);
    if (term) return term;
    if (strcmp(name, "goto") == 0 || strcmp(name, "do") == 0)
        lang_error(compiler, token, "there is no '%s'; use for, while, break and continue", name);
    lang_error(compiler, token,
               "unknown name '%s'; declare it, or define it when the kernel is built", name);
}

// name = identifier | identifier "(" arguments ")" | position "." axis
static struct term *parse_name(struct compiler *compiler, const struct token *token) {
    if (lang_peek(compiler)->kind == '(') return lang_parse_call(compiler, token);
    const struct binding *binding = lang_find_local(compiler, token);
    if (!binding) {
        const struct declaration *declaration = lang_find_declaration(compiler, token);
        if (!declaration) return parse_predefined(compiler, token);
        if (declaration->kind != DECLARATION_GLOBAL && declaration->kind != DECLARATION_PARAMETER)
            lang_error(compiler, token, "'%s' is a function; call it", token->symbol->name);
        binding = lang_global(compiler, declaration);
    }
    if (binding->constant)
        return lang_constant(compiler, binding->constant->type.dtype, binding->constant->bits);
    if (binding->variable->storage == STORAGE_SHARED) lang_need_threads(compiler, token);
    return lang_place(compiler, binding->variable, binding->chunk);
}

// construction = type "(" value ("," value)* ")"
static struct term *parse_construction(struct compiler *compiler) {
    const struct token *token = lang_peek(compiler);
    struct type type = lang_parse_type(compiler);
    lang_expect(compiler, '(', "'('");
    struct term *components[4] = {lang_parse_value(compiler)};
    if (lang_accept(compiler, ')')) return lang_convert(compiler, components[0], type);
    int count = 1;
    while (count < type.width && lang_accept(compiler, ','))
        components[count++] = lang_parse_value(compiler);
    if (count != type.width || !lang_accept(compiler, ')'))
        lang_error(compiler, token, "a %s is made of one value, or of one for each component",
                   lang_type_name(compiler, type));
    for (int i = 0; i < count; i++)
        components[i] = lang_convert(compiler, components[i], lang_scalar(type.dtype));
    return lang_vector(compiler, count, components);
}

// size = "sizeof" "(" (type | expression) ")"
static struct term *parse_size(struct compiler *compiler) {
    lang_expect(compiler, '(', "'('");
    struct type type;
    if (lang_peek(compiler)->kind == TOKEN_TYPE) {
        type = lang_parse_type(compiler);
    } else {
        struct block unused = {0};
        struct block *outer = lang_open_block(compiler, &unused);
        type = lang_settle(compiler, lang_parse_value(compiler))->type;
        lang_close_block(compiler, outer);
    }
    lang_expect(compiler, ')', "')'");
    return lang_constant(compiler, WF_INT32, dtype_size(type.dtype) * (size_t)type.width);
}

// primary = number | name | construction | size | "(" expression ")"
static struct term *parse_primary(struct compiler *compiler) {
    if (lang_peek(compiler)->kind == TOKEN_TYPE) return parse_construction(compiler);
    const struct token *token = lang_next(compiler);
    struct term *term;
    switch (token->kind) {
    case TOKEN_NUMBER:
        term = lang_constant(compiler, token->dtype, token->bits);
        term->is_weak = token->is_weak;
        return term;
    case TOKEN_NAME: return parse_name(compiler, token);
    case TOKEN_SIZEOF: return parse_size(compiler);
    case '(':
        term = lang_parse_expression(compiler);
        lang_expect(compiler, ')', "')'");
        return term;
    case '&':
    case '*': lang_error(compiler, token, "there are no pointers; index an array instead");
    default:
        lang_error(compiler, token, "expected a value before '%.*s'", (int)token->length,
                   token->start);
    }
}

// Computes a place's indices now, so that it can be both read and written.
static struct term *fix_place(struct compiler *compiler, struct term *place) {
    for (size_t i = 0; place->kind == TERM_PLACE && i < place->count; i++)
        place->operands[i] = lang_share(compiler, place->operands[i]);
    return place;
}

static void step(struct compiler *compiler, const struct token *token, struct term *place,
                 struct term *value) {
    enum operation operation = token->kind == TOKEN_INCREMENT ? OPERATION_ADD : OPERATION_SUBTRACT;
    lang_write(compiler, place,
               lang_binary(compiler, operation, value, lang_constant(compiler, WF_INT32, 1)));
}

static struct term *parse_step_after(struct compiler *compiler, const struct token *start,
                                     struct term *place) {
    const struct token *token = lang_next(compiler);
    int next = lang_peek(compiler)->kind;
    struct term *old = lang_read(compiler, fix_place(compiler, place));
    if (start != compiler->frame.discarded || (next != ';' && next != ')'))
        old = lang_temporary(compiler, old);
    step(compiler, token, place, old);
    return old;
}

// postfix = primary ("[" expression "]" | "." ("x" | "y" | "z" | "w") | "++" | "--")*
static struct term *parse_postfix(struct compiler *compiler) {
    const struct token *start = lang_peek(compiler);
    struct term *term = parse_primary(compiler);
    for (;;) {
        int kind = lang_peek(compiler)->kind;
        if (lang_accept(compiler, '[')) {
            struct term *index = lang_read(compiler, lang_parse_expression(compiler));
            lang_expect(compiler, ']', "']'");
            term = lang_index(compiler, term, index);
        } else if (lang_accept(compiler, '.')) {
            term = lang_pick(compiler, term, (uint64_t)lang_parse_axis(compiler, 4));
        } else if (kind == TOKEN_INCREMENT || kind == TOKEN_DECREMENT) {
            term = parse_step_after(compiler, start, term);
        } else {
            return term;
        }
    }
}

static struct term *convert_components(struct compiler *compiler, struct term *value,
                                       wf_dtype dtype) {
    return lang_convert(compiler, value, (struct type){dtype, value->type.width});
}

static struct term *apply_prefix(struct compiler *compiler, const struct token *token,
                                 struct term *operand) {
    bool is_step = token->kind == TOKEN_INCREMENT || token->kind == TOKEN_DECREMENT;
    struct term *value = lang_read(compiler, is_step ? fix_place(compiler, operand) : operand);
    if (is_step) {
        step(compiler, token, operand, value);
        return operand;
    }
    if (token->kind == '!')
        return lang_unary(compiler, OPERATION_NOT, convert_components(compiler, value, WF_BOOL));
    if (!value->is_weak)
        value = convert_components(compiler, value, lang_promoted(value->type.dtype));
    if (token->kind == '+') return value;
    return lang_unary(compiler, token->kind == '-' ? OPERATION_NEGATE : OPERATION_NOT, value);
}

// cast = "(" type ")" unary
static struct term *parse_cast(struct compiler *compiler) {
    lang_next(compiler);
    struct type type = lang_parse_type(compiler);
    lang_expect(compiler, ')', "')'");
    struct term *operand = parse_unary(compiler);
    if (!type.width) return lang_nothing(compiler);
    return lang_convert(compiler, lang_read(compiler, operand), type);
}

// unary = ("+" | "-" | "!" | "~" | "++" | "--") unary | cast | postfix
static struct term *parse_unary(struct compiler *compiler) {
    const struct token *token = lang_peek(compiler);
    int kind = token->kind;
    struct term *term;
    lang_enter(compiler);
    if (kind == '+' || kind == '-' || kind == '!' || kind == '~' || kind == TOKEN_INCREMENT ||
        kind == TOKEN_DECREMENT) {
        lang_next(compiler);
        term = apply_prefix(compiler, token, parse_unary(compiler));
    } else if (kind == '(' && token[1].kind == TOKEN_TYPE && token[2].kind != '(') {
        term = parse_cast(compiler);
    } else {
        term = parse_postfix(compiler);
    }
    lang_leave(compiler);
    return term;
}

static struct term *to_condition(struct compiler *compiler, struct term *term) {
    struct term *value = lang_read(compiler, term);
    if (value->type.width != 1)
        lang_error(compiler, value->token, "a condition is a scalar; pick a component");
    return lang_cast(compiler, value, WF_BOOL);
}

static struct term *parse_binary(struct compiler *compiler, int precedence);

static struct arm parse_arm(struct compiler *compiler, int precedence, bool is_dead) {
    struct arm arm = {0};
    bool was_dead = compiler->frame.is_dead;
    compiler->frame.is_dead |= is_dead;
    struct block *outer = lang_open_block(compiler, &arm.block);
    if (precedence > 0)
        arm.value = to_condition(compiler, parse_binary(compiler, precedence));
    else
        arm.value = lang_read(compiler, precedence ? lang_parse_expression(compiler)
                                                   : parse_conditional(compiler));
    lang_close_block(compiler, outer);
    compiler->frame.is_dead = was_dead;
    return arm;
}

static bool is_cheap(const struct arm *arm) {
    return !arm->block.first && !arm->value->is_guarded;
}

static void assign_in(struct compiler *compiler, struct block *block, const struct arm *arm,
                      struct term *result) {
    *block = arm->block;
    struct block *outer = lang_open_block(compiler, block);
    lang_emit_assign(compiler, result, lang_convert(compiler, arm->value, result->type));
    lang_close_block(compiler, outer);
}

// Skips an arm that a constant rules out if it calls a function that does not exist, as one that
// is imported only where it is needed. Any other arm is parsed, for it bears on the result's type.
// The arm is the right operand of an operator of this precedence, or with 0 one of a conditional.
static bool skip_unknown_arm(struct compiler *compiler, int precedence) {
    const struct token *end = lang_peek(compiler);
    for (int open = 0; end->kind >= TOKEN_NAME || !strchr(open ? ";)]}" : ";)]},:", end->kind);
         end = lang_after(end)) {
        int own = binary_operators[end->kind].precedence;
        if (precedence && (end->kind == '?' || (own && own <= precedence))) break;
        open += (end->kind == '?') - (end->kind == ':');
    }
    lang_spend_steps(compiler, (size_t)(end - lang_peek(compiler)));
    for (const struct token *token = lang_peek(compiler); token < end; token++) {
        if (token->kind != TOKEN_NAME || token[1].kind != '(' || lang_is_callable(compiler, token))
            continue;
        compiler->frame.token = end;
        return true;
    }
    return false;
}

static struct term *parse_short_circuit(struct compiler *compiler, struct term *left,
                                        struct binary_operator found) {
    left = to_condition(compiler, left);
    bool is_or = found.operation == OPERATION_OR;
    bool is_decided = lang_is_constant(left) && left->bits == is_or;
    if (is_decided && skip_unknown_arm(compiler, found.precedence)) return left;
    struct arm right = parse_arm(compiler, found.precedence + 1, is_decided);
    if (is_decided) return left;
    if (lang_is_constant(left) || is_cheap(&right)) {
        lang_splice(compiler, &right.block);
        return lang_binary(compiler, found.operation, left, right.value);
    }
    struct term *result = lang_temporary(compiler, left);
    struct term *is_open = is_or ? lang_unary(compiler, OPERATION_NOT, result) : result;
    assign_in(compiler, &lang_emit(compiler, STATEMENT_IF, is_open)->body, &right, result);
    return result;
}

// binary = unary (operator unary)*, by C's precedence
static struct term *parse_binary(struct compiler *compiler, int precedence) {
    struct term *left = parse_unary(compiler);
    for (;;) {
        struct binary_operator found = binary_operators[lang_peek(compiler)->kind];
        if (found.precedence < precedence) return left;
        int kind = lang_next(compiler)->kind;
        if (kind == TOKEN_AND || kind == TOKEN_OR) {
            left = parse_short_circuit(compiler, left, found);
            continue;
        }
        left = lang_read(compiler, left);
        struct term *right = lang_read(compiler, parse_binary(compiler, found.precedence + 1));
        left = lang_binary(compiler, found.operation, found.swaps ? right : left,
                           found.swaps ? left : right);
    }
}

static struct term *choose(struct compiler *compiler, struct term *condition, struct arm arms[2]) {
    struct term *values[] = {arms[0].value, arms[1].value};
    bool is_weak = values[0] && values[1] && lang_stay_weak(2, values);
    if (lang_is_constant(condition)) {
        const struct arm *live = &arms[!condition->bits];
        lang_splice(compiler, &live->block);
        const struct term *dead = arms[condition->bits].value;
        if (!dead) return live->value;
        if (is_weak || (lang_is_constant(dead) && lang_is_constant(live->value)))
            return lang_select(compiler, condition, arms[0].value, arms[1].value);
        return lang_convert(compiler, live->value, lang_common_type(compiler, live->value, dead));
    }
    if (condition->type.width > 1 || (is_cheap(&arms[0]) && is_cheap(&arms[1]))) {
        lang_splice(compiler, &arms[0].block);
        lang_splice(compiler, &arms[1].block);
        return lang_select(compiler, condition, arms[0].value, arms[1].value);
    }
    if (is_weak) {
        condition = lang_temporary(compiler, condition);
        for (int i = 0; i < 2; i++) values[i] = lang_carry_out(compiler, values[i], &arms[i].block);
        struct statement *branch = lang_emit(compiler, STATEMENT_IF, condition);
        branch->body = arms[0].block;
        branch->other = arms[1].block;
        return lang_select(compiler, condition, values[0], values[1]);
    }
    struct type type = lang_common_type(compiler, arms[0].value, arms[1].value);
    struct term *result = lang_temporary(compiler, lang_zero(compiler, type));
    struct statement *branch = lang_emit(compiler, STATEMENT_IF, condition);
    assign_in(compiler, &branch->body, &arms[0], result);
    assign_in(compiler, &branch->other, &arms[1], result);
    return result;
}

// conditional = binary ("?" expression ":" conditional)?
static struct term *parse_conditional(struct compiler *compiler) {
    struct term *condition = parse_binary(compiler, 1);
    if (!lang_accept(compiler, '?')) return condition;
    lang_enter(compiler);
    condition = convert_components(compiler, lang_read(compiler, condition), WF_BOOL);
    struct arm arms[2] = {0};
    for (unsigned i = 0; i < 2; i++) {
        if (i) lang_expect(compiler, ':', "':'");
        bool is_dead = lang_is_constant(condition) && condition->bits == i;
        if (!is_dead || !skip_unknown_arm(compiler, 0))
            arms[i] = parse_arm(compiler, i ? 0 : -1, is_dead);
    }
    lang_leave(compiler);
    return choose(compiler, condition, arms);
}

// operand = conditional (("=" | "+=" | ...) operand)?
struct term *lang_parse_operand(struct compiler *compiler) {
    struct term *place = parse_conditional(compiler);
    const struct token *token = lang_peek(compiler);
    if (token->kind != '=' && token->kind != TOKEN_UPDATE) return place;
    lang_next(compiler);
    lang_enter(compiler);
    struct term *value = lang_parse_value(compiler);
    lang_leave(compiler);
    if (token->kind == TOKEN_UPDATE)
        value = lang_binary(compiler, lang_update_operation(token),
                            lang_read(compiler, fix_place(compiler, place)), value);
    int next = lang_peek(compiler)->kind;
    bool is_discarded = place->token == compiler->frame.discarded && next == ';';
    if (!is_discarded && place->kind == TERM_PLACE && place->count)
        value = lang_capture(compiler, lang_convert(compiler, value, place->type));
    lang_write(compiler, place, value);
    return place->count ? value : place;
}

// expression = operand ("," operand)*
struct term *lang_parse_expression(struct compiler *compiler) {
    struct term *term = lang_parse_operand(compiler);
    while (lang_accept(compiler, ',')) term = lang_parse_operand(compiler);
    return term;
}

void lang_parse_discarded(struct compiler *compiler) {
    compiler->frame.discarded = lang_peek(compiler);
    lang_parse_expression(compiler);
}

struct term *lang_parse_value(struct compiler *compiler) {
    return lang_read(compiler, lang_parse_operand(compiler));
}

struct term *lang_parse_condition(struct compiler *compiler) {
    return to_condition(compiler, lang_parse_expression(compiler));
}

uint32_t lang_parse_constant(struct compiler *compiler, const char *what, uint32_t least,
                             uint32_t most) {
    const struct token *token = lang_peek(compiler);
    const struct term *value = lang_parse_value(compiler);
    if (!lang_is_constant(value) || dtype_is_float(value->type.dtype) || value->bits < least ||
        value->bits > most)
        lang_error(compiler, token, "%s must be a constant integer from %u to %u", what, least,
                   most);
    return (uint32_t)value->bits;
}

enum operation lang_update_operation(const struct token *update) {
    return binary_operators[update->update_kind].operation;
}
