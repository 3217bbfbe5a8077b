// The index of a unit's declarations, and the library's unit.
#include "lang/compiler.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY_FILES(FILE)  \
    FILE(lang_support)       \
    FILE(lang_feigned)       \
    FILE(math_subnormal)     \
    FILE(math_division)      \
    FILE(math_basic)         \
    FILE(math_integer)       \
    FILE(math_exact)         \
    FILE(math_polynomials)   \
    FILE(math_exp)           \
    FILE(math_log)           \
    FILE(math_trig)          \
    FILE(math_special)       \
    FILE(c_names)            \
    FILE(math_random)        \
    FILE(math_distributions) \
    FILE(math_activation)

#define DECLARE_TEXT(name) extern const char wk_##name[];
#define LIST_SOURCE(name) {wk_##name, #name ".wk", 1},

LIBRARY_FILES(DECLARE_TEXT)

static const struct source library_sources[] = {LIBRARY_FILES(LIST_SOURCE)};

static struct {
    pthread_mutex_t lock;
    bool is_ready;
    struct unit unit;
    struct arena arena;
} library = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool lang_is_word(const struct token *token, const char *word) {
    return token->start[0] == word[0] && strncmp(token->start, word, token->length) == 0 &&
           !word[token->length];
}

static void declare(struct compiler *compiler, struct unit *unit, struct declaration declaration) {
    const struct token *name = declaration.name;
    if (name->kind != TOKEN_NAME)
        lang_error(compiler, name, "expected the name of a function or constant here");
    struct declaration **link = &name->symbol->declarations;
    for (int count = 1; *link; link = &(*link)->next_overload, count++) {
        if (declaration.kind != DECLARATION_FUNCTION || (*link)->kind != DECLARATION_FUNCTION)
            lang_error(compiler, name, "'%s' is already declared on line %d; rename one of them",
                       name->symbol->name, (*link)->name->line);
        if (count == MAX_OVERLOADS)
            lang_refuse(compiler, WF_ERROR_LIMIT, name, "a function has %d overloads at most",
                        MAX_OVERLOADS);
    }
    declaration.unit = unit;
    declaration.index = unit->declaration_count++;
    *link = lang_need(compiler, arena_copy(compiler->arena, &declaration, sizeof declaration));
    *(unit->last_declaration ? &unit->last_declaration->next : &unit->declarations) = *link;
    unit->last_declaration = *link;
}

static const struct token *index_function(struct compiler *compiler, struct unit *unit,
                                          const struct token *first, const struct token *name) {
    const struct token *body = lang_after(name + 1);
    if (body->kind != '{')
        lang_error(
            compiler, body,
            "expected the function's body; a function needs no declaration ahead of its use");
    bool is_kernel = lang_is_word(first, "kernel") || lang_is_word(first, "unchecked");
    struct declaration declaration = {.kind = is_kernel ? DECLARATION_KERNEL : DECLARATION_FUNCTION,
                                      .first = first,
                                      .name = name};
    uint32_t dtypes = 0;
    for (const struct token *token = first; token < body; token++)
        if (token->kind == TOKEN_TYPE) dtypes |= token->symbol->generic_dtypes;
    do {
        declaration.generic_dtype = dtypes ? (wf_dtype)__builtin_ctz(dtypes) : WF_BOOL;
        declare(compiler, unit, declaration);
        dtypes &= dtypes - 1;
    } while (dtypes);
    return lang_after(body);
}

static const struct token *index_globals(struct compiler *compiler, struct unit *unit,
                                         const struct token *first, const struct token *name) {
    bool is_extern = lang_is_word(first, "extern");
    if (is_extern && !unit->is_extension)
        lang_error(compiler, first, "there is no 'extern'; pass the value as a parameter");
    enum declaration_kind kind = is_extern ? DECLARATION_PARAMETER : DECLARATION_GLOBAL;
    for (const struct token *token = name;; name = ++token) {
        declare(compiler, unit, (struct declaration){.kind = kind, .first = first, .name = name});
        for (; token->kind != ',' && token->kind != ';'; token = lang_after(token))
            if (token->kind == TOKEN_END) lang_error(compiler, token, "expected ';'");
        if (token->kind == ';') return token + 1;
    }
}

// unit = (word+ "(" ... ")" "{" ... "}" | word+ ... ("," name ...)* ";" | ";")*
void lang_unit_index(struct compiler *compiler, struct unit *unit) {
    const struct token *token = unit->tokens;
    while (token->kind != TOKEN_END) {
        const struct token *first = token;
        if (token->kind == ';' || (lang_is_word(token, "extern") && token[1].kind == ';')) {
            token++;
            continue;
        }
        while (token->kind == TOKEN_NAME || token->kind == TOKEN_TYPE || token->kind == TOKEN_CONST)
            token++;
        if (token - first < 2)
            lang_error(compiler, first, "expected a kernel, a function or a constant");
        token =
            (token->kind == '(' ? index_function : index_globals)(compiler, unit, first, token - 1);
    }
}

const struct declaration *lang_unit_find(const struct unit *unit, const char *name) {
    const struct symbol *symbol = map_get(&unit->symbols, name, strlen(name));
    return symbol ? symbol->declarations : NULL;
}

void lang_unit_free(struct unit *unit) {
    mem_free(unit->tokens);
    map_clear(&unit->symbols, NULL);
    *unit = (struct unit){0};
}

static void index_library(struct compiler *compiler, const void *unused) {
    (void)unused;
    library.unit.is_trusted = true;
    for (size_t i = 0; i < COUNT_OF(library_sources); i++)
        lang_lex(compiler, &library.unit, &library_sources[i]);
    lang_unit_index(compiler, &library.unit);
}

wf_status lang_library(const struct unit **unit) {
    wf_status status = WF_OK;
    pthread_mutex_lock(&library.lock);
    if (!library.is_ready) {
        struct compiler compiler = {.arena = &library.arena};
        status = lang_guard(&compiler, index_library, NULL);
        library.is_ready = status == WF_OK;
    }
    if (!library.is_ready) {
        lang_unit_free(&library.unit);
        arena_free(&library.arena);
    }
    pthread_mutex_unlock(&library.lock);
    *unit = &library.unit;
    return status;
}
