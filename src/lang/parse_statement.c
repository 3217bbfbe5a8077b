// Statements. A branch that a constant rules out is skipped unread, and a loop is unrolled by
// parsing its body once for each value of the counter.
#include "lang/compiler.h"

static void parse_statement(struct compiler *compiler);

static bool starts_unrolled_loop(const struct token *token) {
    return lang_is_word(token, "unroll") &&
           (token[1].kind == TOKEN_FOR || token[1].kind == TOKEN_IF);
}

// simd = "simd" "for" "(" type counter "=" value ";" counter "<" bound ";" counter "++" ")"
// statement No round jumps, changes a variable from outside, reads what it wrote, or touches an
// element that another writes.
static bool starts_simd_loop(struct compiler *compiler, const struct token *token) {
    return lang_is_word(token, "simd") && token[1].kind == TOKEN_FOR && lang_is_trusted(compiler);
}

static void skip_bracket(struct compiler *compiler, int kind, const char *what) {
    compiler->frame.token = lang_after(lang_expect(compiler, kind, what));
}

static void skip_statement(struct compiler *compiler) {
    lang_enter(compiler);
    if (starts_simd_loop(compiler, lang_peek(compiler))) lang_next(compiler);
    if (starts_unrolled_loop(lang_peek(compiler))) {
        lang_next(compiler);
        if (lang_accept(compiler, TOKEN_IF)) skip_bracket(compiler, '(', "'('");
    }
    int kind = lang_peek(compiler)->kind;
    if (kind == '{') {
        skip_bracket(compiler, '{', "'{'");
    } else if (kind == TOKEN_IF || kind == TOKEN_FOR || kind == TOKEN_WHILE) {
        lang_next(compiler);
        skip_bracket(compiler, '(', "'('");
        skip_statement(compiler);
        if (kind == TOKEN_IF && lang_accept(compiler, TOKEN_ELSE)) skip_statement(compiler);
    } else {
        while (lang_peek(compiler)->kind != ';' && lang_peek(compiler)->kind != '}')
            compiler->frame.token = lang_after(lang_next(compiler));
        lang_expect(compiler, ';', "';'");
    }
    lang_leave(compiler);
}

static void parse_scoped(struct compiler *compiler) {
    lang_open_scope(compiler);
    parse_statement(compiler);
    lang_close_scope(compiler);
}

static void parse_into(struct compiler *compiler, struct block *block) {
    struct block *outer = lang_open_block(compiler, block);
    parse_scoped(compiler);
    lang_close_block(compiler, outer);
}

// body = "{" statement* "}"
void lang_parse_body(struct compiler *compiler) {
    lang_expect(compiler, '{', "'{'");
    while (!lang_accept(compiler, '}')) {
        if (lang_block_ends(compiler->frame.block))
            skip_statement(compiler);
        else
            parse_statement(compiler);
    }
}

// if = "if" "(" expression ")" statement ("else" statement)?
static void parse_if(struct compiler *compiler, const struct token *keyword) {
    lang_expect(compiler, '(', "'('");
    struct term *condition = lang_parse_condition(compiler);
    lang_expect(compiler, ')', "')'");
    if (lang_is_constant(condition)) {
        (condition->bits ? parse_scoped : skip_statement)(compiler);
        if (lang_accept(compiler, TOKEN_ELSE))
            (condition->bits ? skip_statement : parse_scoped)(compiler);
        return;
    }
    struct statement *branch = lang_emit(compiler, STATEMENT_IF, condition);
    branch->token = keyword;
    parse_into(compiler, &branch->body);
    if (lang_accept(compiler, TOKEN_ELSE)) parse_into(compiler, &branch->other);
}

static void break_unless(struct compiler *compiler, struct term *condition,
                         const struct token *keyword) {
    if (lang_is_constant(condition)) {
        if (!condition->bits) lang_emit(compiler, STATEMENT_BREAK, NULL);
        return;
    }
    struct statement *branch =
        lang_emit(compiler, STATEMENT_IF, lang_unary(compiler, OPERATION_NOT, condition));
    branch->token = keyword;
    struct block *outer = lang_open_block(compiler, &branch->body);
    lang_emit(compiler, STATEMENT_BREAK, NULL);
    lang_close_block(compiler, outer);
}

static void parse_loop_body(struct compiler *compiler, struct loop *loop) {
    struct loop *enclosing = compiler->frame.loop;
    compiler->frame.loop = loop;
    parse_scoped(compiler);
    compiler->frame.loop = enclosing;
}

// while = "while" "(" expression ")" statement
// for = "for" "(" (declaration | expression? ";") expression? ";" expression? ")" statement
static void parse_loop(struct compiler *compiler, const struct token *keyword, bool is_simd) {
    bool is_for = keyword->kind == TOKEN_FOR;
    lang_expect(compiler, '(', "'('");
    lang_open_scope(compiler);
    if (is_for && lang_starts_declaration(lang_peek(compiler))) {
        lang_parse_declaration(compiler);
    } else if (is_for) {
        if (lang_peek(compiler)->kind != ';') lang_parse_discarded(compiler);
        lang_expect(compiler, ';', "';'");
    }
    struct loop loop = {.statement = lang_emit(compiler, STATEMENT_LOOP, NULL)};
    loop.statement->token = keyword;
    compiler->module->has_untrusted_loop |= !lang_is_trusted(compiler);
    compiler->frame.loop_depth++;
    struct block *outer = lang_open_block(compiler, &loop.statement->body);
    if (!is_for || lang_peek(compiler)->kind != ';') {
        struct term *condition = lang_parse_condition(compiler);
        if (is_simd) loop.statement->simd_test = condition;
        break_unless(compiler, condition, keyword);
    }
    if (is_for) lang_expect(compiler, ';', "';'");
    if (is_for && lang_peek(compiler)->kind != ')') {
        struct block *body = lang_open_block(compiler, &loop.statement->other);
        lang_parse_discarded(compiler);
        lang_close_block(compiler, body);
    }
    lang_expect(compiler, ')', "')'");
    parse_loop_body(compiler, &loop);
    compiler->frame.loop_depth--;
    lang_close_block(compiler, outer);
    lang_close_scope(compiler);
}

static struct term *need_constant(struct compiler *compiler, struct term *value) {
    if (!lang_is_constant(value))
        lang_error(compiler, value->token,
                   "an unrolled loop needs a constant start, bound and step; or remove 'unroll'");
    return value;
}

// step = ("++" | "--") counter | counter ("++" | "--" | ("=" | "+=" | ...) value)
static struct term *parse_unrolled_step(struct compiler *compiler, const struct binding *counter) {
    const struct token *first = lang_next(compiler);
    const struct token *second = lang_next(compiler);
    const struct token *name = first->kind == TOKEN_NAME ? first : second;
    const struct token *sign = first->kind == TOKEN_NAME ? second : first;
    bool is_by_one = sign->kind == TOKEN_INCREMENT || sign->kind == TOKEN_DECREMENT;
    if (name->kind != TOKEN_NAME || name->symbol != counter->symbol ||
        (!is_by_one && (sign == first || (sign->kind != '=' && sign->kind != TOKEN_UPDATE))))
        lang_error(compiler, first, "an unrolled loop steps its counter, as in '%s++' or '%s *= 2'",
                   counter->symbol->name, counter->symbol->name);
    if (is_by_one)
        return lang_binary(compiler,
                           sign->kind == TOKEN_INCREMENT ? OPERATION_ADD : OPERATION_SUBTRACT,
                           counter->constant, lang_constant(compiler, WF_INT32, 1));
    struct term *value = lang_parse_value(compiler);
    if (sign->kind == '=') return value;
    return lang_binary(compiler, lang_update_operation(sign), counter->constant, value);
}

// Whether the statement at the cursor holds the keyword, perhaps in a loop of its own.
static bool statement_holds(struct compiler *compiler, int keyword) {
    const struct token *start = lang_peek(compiler);
    skip_statement(compiler);
    const struct token *token = lang_peek(compiler);
    compiler->frame.token = start;
    lang_spend_steps(compiler, (size_t)(token - start));
    while (token > start && token[-1].kind != keyword) token--;
    return token > start;
}

// A round with a break or continue becomes a block that can be left.
static void parse_round(struct compiler *compiler, struct loop *loop, bool has_jump) {
    if (!has_jump) {
        parse_loop_body(compiler, loop);
        return;
    }
    loop->statement = lang_emit(compiler, STATEMENT_ONCE, NULL);
    struct block *outer = lang_open_block(compiler, &loop->statement->body);
    compiler->frame.block_depth++; // WGSL takes two levels for it
    if (loop->has_ended)
        break_unless(compiler,
                     lang_unary(compiler, OPERATION_NOT, lang_use(compiler, loop->has_ended)),
                     lang_peek(compiler));
    parse_loop_body(compiler, loop);
    compiler->frame.block_depth--;
    lang_close_block(compiler, outer);
}

static bool parse_unrolling_condition(struct compiler *compiler) {
    if (!lang_accept(compiler, TOKEN_IF)) return true;
    lang_expect(compiler, '(', "'('");
    struct term *condition = lang_parse_condition(compiler);
    if (!lang_is_constant(condition))
        lang_error(compiler, condition->token, "'unroll if' needs a constant condition");
    lang_expect(compiler, ')', "')'");
    return condition->bits;
}

// unrolled = "unroll" ("if" "(" constant ")")?
//            "for" "(" type counter "=" value ";" expression ";" step ")" statement
static void parse_unrolled_loop(struct compiler *compiler) {
    bool unrolls = parse_unrolling_condition(compiler);
    const struct token *keyword = lang_expect(compiler, TOKEN_FOR, "'for'");
    if (!unrolls) {
        parse_loop(compiler, keyword, false);
        return;
    }
    const struct token *body = lang_after(lang_expect(compiler, '(', "'('"));
    struct type type = lang_parse_type(compiler);
    const struct token *name = lang_expect(compiler, TOKEN_NAME, "the counter's name");
    lang_expect(compiler, '=', "'='");
    struct term *value = lang_parse_value(compiler);
    const struct token *condition = lang_expect(compiler, ';', "';'") + 1;
    compiler->frame.token = body;
    struct loop loop = {.is_unrolled = true};
    if (statement_holds(compiler, TOKEN_BREAK))
        loop.has_ended = lang_temporary(compiler, lang_bool(compiler, false))->variable;
    bool has_jump = loop.has_ended || statement_holds(compiler, TOKEN_CONTINUE);
    lang_open_scope(compiler);
    struct binding *counter = lang_bind_name(compiler, name);
    for (;;) {
        counter->constant = need_constant(compiler, lang_convert(compiler, value, type));
        compiler->frame.token = condition;
        if (!need_constant(compiler, lang_parse_condition(compiler))->bits) break;
        lang_expect(compiler, ';', "';'");
        value = parse_unrolled_step(compiler, counter);
        lang_expect(compiler, ')', "')'");
        parse_round(compiler, &loop, has_jump);
    }
    lang_close_scope(compiler);
    compiler->frame.token = body;
    skip_statement(compiler);
}

// jump = ("break" | "continue") ";"
static void parse_jump(struct compiler *compiler, const struct token *keyword) {
    const struct loop *loop = compiler->frame.loop;
    if (!loop) lang_error(compiler, keyword, "'%s' is outside any loop", keyword->symbol->name);
    bool is_break = keyword->kind == TOKEN_BREAK;
    if (is_break && loop->is_unrolled)
        lang_emit_assign(compiler, lang_use(compiler, loop->has_ended), lang_bool(compiler, true));
    bool continues = !is_break && !loop->is_unrolled;
    if (continues) loop->statement->is_continued = true;
    lang_emit(compiler, continues ? STATEMENT_CONTINUE : STATEMENT_BREAK, NULL);
    lang_expect(compiler, ';', "';'");
}

// return = "return" expression? ";"
static void parse_return(struct compiler *compiler, const struct token *keyword) {
    struct type result = compiler->frame.function->result;
    if ((lang_peek(compiler)->kind == ';') != !result.width)
        lang_error(compiler, keyword, "this function returns %s",
                   result.width
                       ? lang_format(compiler, "a %s; give one", lang_type_name(compiler, result))
                       : "nothing; remove the value");
    struct term *value = NULL;
    if (result.width)
        value =
            lang_convert(compiler, lang_read(compiler, lang_parse_expression(compiler)), result);
    if (value) lang_flow(compiler, value, &compiler->frame.function->result_taint);
    compiler->frame.may_have_returned = true;
    lang_emit(compiler, STATEMENT_RETURN, value)->token = keyword;
    lang_expect(compiler, ';', "';'");
}

// statement = body | if | while | for | unrolled | jump | return | declaration | expression? ";"
static void parse_statement(struct compiler *compiler) {
    const struct token *token = lang_peek(compiler);
    lang_enter(compiler);
    if (token->kind == '{') {
        lang_open_scope(compiler);
        lang_parse_body(compiler);
        lang_close_scope(compiler);
    } else if (token->kind == TOKEN_IF) {
        parse_if(compiler, lang_next(compiler));
    } else if (token->kind == TOKEN_FOR || token->kind == TOKEN_WHILE) {
        parse_loop(compiler, lang_next(compiler), false);
    } else if (starts_simd_loop(compiler, token)) {
        lang_next(compiler);
        parse_loop(compiler, lang_next(compiler), true);
    } else if (token->kind == TOKEN_BREAK || token->kind == TOKEN_CONTINUE) {
        parse_jump(compiler, lang_next(compiler));
    } else if (token->kind == TOKEN_RETURN) {
        parse_return(compiler, lang_next(compiler));
    } else if (starts_unrolled_loop(token)) {
        lang_next(compiler);
        parse_unrolled_loop(compiler);
    } else if (lang_starts_declaration(token)) {
        lang_parse_declaration(compiler);
    } else {
        if (token->kind != ';') lang_parse_discarded(compiler);
        lang_expect(compiler, ';', "';'");
    }
    lang_leave(compiler);
}
