// Reading tokens, and the scopes that give names their meaning.
#include "lang/compiler.h"

const struct token *lang_next(struct compiler *compiler) {
    const struct token *token = lang_peek(compiler);
    if (token->kind == TOKEN_END) lang_error(compiler, token, "the source ends too soon");
    lang_spend_steps(compiler, 1);
    return compiler->frame.token++;
}

bool lang_accept(struct compiler *compiler, int kind) {
    return lang_peek(compiler)->kind == kind && lang_next(compiler);
}

bool lang_accept_word(struct compiler *compiler, const char *word) {
    return lang_is_word(lang_peek(compiler), word) && lang_next(compiler);
}

const struct token *lang_expect(struct compiler *compiler, int kind, const char *what) {
    const struct token *token = lang_peek(compiler);
    if (token->kind != kind)
        lang_error(compiler, token, "expected %s before '%.*s'", what, (int)token->length,
                   token->start);
    return lang_next(compiler);
}

struct type lang_parse_type(struct compiler *compiler) {
    const struct token *token = lang_peek(compiler);
    if (token->kind == TOKEN_NAME)
        lang_error(compiler, token,
                   "unknown type '%s'; use one such as int, uint or float, or define it when the "
                   "kernel is built",
                   token->symbol->name);
    const struct symbol *symbol = lang_expect(compiler, TOKEN_TYPE, "a type")->symbol;
    struct type type = symbol->type;
    if (symbol->generic_dtypes) type.dtype = compiler->frame.declaration->generic_dtype;
    if (lang_peek(compiler)->kind == TOKEN_TYPE && type.dtype == WF_INT64 &&
        lang_peek(compiler)->symbol->type.dtype == WF_FLOAT64)
        lang_error(compiler, token, "there is no long double; use double");
    if (lang_peek(compiler)->kind == '*')
        lang_error(compiler, lang_peek(compiler),
                   "there are no pointers; declare an array as '%s name[]'", symbol->name);
    return type;
}

struct view *lang_view(struct compiler *compiler, const struct unit *unit) {
    if (!compiler->views)
        compiler->views =
            lang_alloc(compiler, UNIT_MAIN + compiler->module->unit_count, sizeof(struct view));
    struct view *view = &compiler->views[unit->index];
    if (!view->bindings) {
        view->bindings = lang_alloc(compiler, unit->symbols.count, sizeof(void *));
        view->resolved = lang_alloc(compiler, unit->declaration_count, sizeof(void *));
    }
    return view;
}

static struct binding **binding_slot(struct compiler *compiler, const struct symbol *symbol) {
    return &lang_view(compiler, compiler->frame.declaration->unit)->bindings[symbol->index];
}

struct binding *lang_find_local(struct compiler *compiler, const struct token *name) {
    struct binding *binding = *binding_slot(compiler, name->symbol);
    return binding && binding->owner == compiler->frame.function ? binding : NULL;
}

struct binding *lang_bind_name(struct compiler *compiler, const struct token *name) {
    struct frame *frame = &compiler->frame;
    const struct binding *earlier = lang_find_local(compiler, name);
    if (earlier && earlier->scope == frame->scope)
        lang_error(compiler, name, "'%s' is already declared in this block; rename one of them",
                   name->symbol->name);
    struct binding **slot = binding_slot(compiler, name->symbol);
    struct binding *binding = lang_alloc(compiler, 1, sizeof *binding);
    *binding = (struct binding){.symbol = name->symbol,
                                .owner = frame->function,
                                .scope = frame->scope,
                                .shadowed = *slot,
                                .older = frame->newest};
    return frame->newest = *slot = binding;
}

const struct declaration *lang_find_declaration(struct compiler *compiler,
                                                const struct token *name) {
    const struct symbol *symbol = name->symbol;
    if (symbol->declarations || symbol->name[0] == '_') return symbol->declarations;
    return lang_unit_find(compiler->library, symbol->name);
}

void lang_open_scope(struct compiler *compiler) {
    compiler->frame.scope++;
}

void lang_close_scope(struct compiler *compiler) {
    struct frame *frame = &compiler->frame;
    for (; frame->newest && frame->newest->scope == frame->scope;
         frame->newest = frame->newest->older)
        *binding_slot(compiler, frame->newest->symbol) = frame->newest->shadowed;
    frame->scope--;
}
