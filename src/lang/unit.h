// A unit is source text cut into tokens, with an index of what it declares at file scope.
// It does not change once it is built, so threads can share the library's unit.
#ifndef WEFT_LANG_UNIT_H
#define WEFT_LANG_UNIT_H

#include "base/map.h"
#include "lang/lang.h"

struct compiler;

struct type {
    wf_dtype dtype;
    int width; // 0 for void, 1 for a scalar
};

// Punctuation of one character stands for itself.
enum token_kind {
    TOKEN_END = 0,
    TOKEN_NAME = 128,
    TOKEN_TYPE,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_BREAK,
    TOKEN_CONST,
    TOKEN_CONTINUE,
    TOKEN_ELSE,
    TOKEN_FOR,
    TOKEN_IF,
    TOKEN_RETURN,
    TOKEN_SIZEOF,
    TOKEN_WHILE,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AT_MOST,
    TOKEN_AT_LEAST,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_INCREMENT,
    TOKEN_DECREMENT,
    TOKEN_UPDATE, // such as +=
};

struct source {
    const char *text;
    const char *file;
    int first_line;
};

// One for each different word of a unit.
struct symbol {
    const char *name;
    uint32_t index;
    int kind;
    struct type type;
    uint8_t integer_word;             // see enum integer_word in lexer.c
    uint32_t generic_dtypes;          // a set of dtypes, for the library's `real` and `integer`
    struct declaration *declarations; // several where a function is overloaded
    const struct token *replacement;  // the tokens of a definition
    size_t replacement_count;
};

struct token {
    int kind;
    int line;
    const struct source *source;
    const char *start; // for a token that replaced a defined name, of that name
    uint32_t length;
    uint8_t dtype; // of a number
    bool is_weak;
    uint8_t integer_words; // that spelt a type
    union {
        struct symbol *symbol;
        uint64_t bits;   // of a number
        size_t span;     // from an opening bracket to its partner
        int update_kind; // the '+' of +=
    };
};

enum declaration_kind {
    DECLARATION_GLOBAL,
    DECLARATION_PARAMETER, // of the kernel, declared `extern` in an extension
    DECLARATION_FUNCTION,
    DECLARATION_KERNEL,
};

struct declaration {
    enum declaration_kind kind;
    uint32_t index;
    const struct unit *unit;
    const struct token *first;
    const struct token *name;
    wf_dtype generic_dtype;
    struct declaration *next_overload;
    struct declaration *next;
};

enum {
    UNIT_LIBRARY,
    UNIT_MAIN,
};

struct unit {
    uint32_t index;
    bool is_trusted;   // it goes without run-time checks
    bool is_extension; // see lang_import
    struct token *tokens;
    size_t token_count;
    size_t token_capacity;
    struct map symbols;
    struct declaration *declarations;
    struct declaration *last_declaration;
    uint32_t declaration_count;
};

void lang_define(struct compiler *compiler, struct unit *unit, struct lang_definition definition);
// Appends the source's tokens. The source must outlive the unit.
void lang_lex(struct compiler *compiler, struct unit *unit, const struct source *source);
struct symbol *lang_intern(struct compiler *compiler, struct unit *unit, const char *name,
                           size_t length);
const struct declaration *lang_unit_find(const struct unit *unit, const char *name);
void lang_unit_index(struct compiler *compiler, struct unit *unit);
void lang_unit_free(struct unit *unit);

// The prelude and the printer's support functions, indexed once for the process.
wf_status lang_library(const struct unit **library);

static inline bool lang_opens_bracket(const struct token *token) {
    return token->kind == '(' || token->kind == '[' || token->kind == '{';
}

// The token after this one, or after the whole bracket that it opens.
static inline const struct token *lang_after(const struct token *token) {
    return token + 1 + (lang_opens_bracket(token) ? token->span : 0);
}

// Goes by the spelling in the source, so a definition of the same name does not hide the word.
bool lang_is_word(const struct token *token, const char *word);

#endif
