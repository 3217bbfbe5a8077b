// Source text to tokens. Defined names are replaced here, and brackets are paired.
#include "lang/compiler.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct spelling {
    const char *text;
    int kind;
};

static const struct spelling keywords[] = {
    {"break", TOKEN_BREAK},   {"const", TOKEN_CONST},   {"continue", TOKEN_CONTINUE},
    {"else", TOKEN_ELSE},     {"for", TOKEN_FOR},       {"if", TOKEN_IF},
    {"return", TOKEN_RETURN}, {"sizeof", TOKEN_SIZEOF}, {"while", TOKEN_WHILE},
    {"void", TOKEN_TYPE},
};

static const struct spelling pairs[] = {
    {"&&", TOKEN_AND},        {"||", TOKEN_OR},          {"==", TOKEN_EQUAL},
    {"!=", TOKEN_NOT_EQUAL},  {"<=", TOKEN_AT_MOST},     {">=", TOKEN_AT_LEAST},
    {"<<", TOKEN_SHIFT_LEFT}, {">>", TOKEN_SHIFT_RIGHT}, {"++", TOKEN_INCREMENT},
    {"--", TOKEN_DECREMENT},
};

// C spells an integer type with several of these, in any order.
enum integer_word {
    WORD_UNSIGNED = 1,
    WORD_SIGNED = 2,
    WORD_CHAR = 4,
    WORD_SHORT = 8,
    WORD_INT = 16,
    WORD_LONG = 32,
    WORD_SECOND_LONG = 64,
};

static const struct spelling integer_words[] = {
    {"unsigned", WORD_UNSIGNED}, {"signed", WORD_SIGNED}, {"char", WORD_CHAR},
    {"short", WORD_SHORT},       {"int", WORD_INT},       {"long", WORD_LONG},
};

// The library writes a function once for several dtypes with these.
static const struct {
    const char *name;
    uint32_t dtypes;
} generics[] = {
    {"real", DTYPE_BIT(WF_FLOAT32) | DTYPE_BIT(WF_FLOAT64)},
    {"integer",
     DTYPE_BIT(WF_INT32) | DTYPE_BIT(WF_UINT32) | DTYPE_BIT(WF_INT64) | DTYPE_BIT(WF_UINT64)},
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_hex_digit(char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

static bool is_word_character(char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (is_word_character(text[length])) length++;
    return length;
}

// The width of the type `name` if it is `scalar` or a vector of it, or else 0.
static int type_width(const char *name, const char *scalar) {
    if (name[0] != scalar[0]) return 0;
    size_t length = strlen(scalar);
    if (strncmp(name, scalar, length) != 0) return 0;
    if (!name[length]) return 1;
    return (name[length] == '2' || name[length] == '4') && !name[length + 1] ? name[length] - '0'
                                                                             : 0;
}

// Whether the name is the dtype's in <stdint.h> or <stddef.h>.
static bool is_typedef(const char *name, wf_dtype dtype) {
    const char *end = strchr(name, '_'), *own = dtype_table[dtype].name;
    if (!end || strcmp(end, "_t") != 0 || dtype_is_float(dtype) || dtype == WF_BOOL) return false;
    if (dtype == WF_UINT64 && strcmp(name, "size_t") == 0) return true;
    if (dtype == WF_INT64 && strcmp(name, "ptrdiff_t") == 0) return true;
    return strlen(own) == (size_t)(end - name) && strncmp(name, own, strlen(own)) == 0;
}

static void classify(const struct unit *unit, struct symbol *symbol) {
    symbol->kind = TOKEN_NAME;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (symbol->name[0] == keywords[i].text[0] && strcmp(symbol->name, keywords[i].text) == 0)
            symbol->kind = keywords[i].kind;
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT && !symbol->type.width; dtype++)
        symbol->type =
            (struct type){dtype, type_width(symbol->name, dtype_table[dtype].kernel_name)};
    for (size_t i = 0; unit->index == UNIT_LIBRARY && i < COUNT_OF(generics); i++) {
        int width = type_width(symbol->name, generics[i].name);
        if (!width) continue;
        symbol->type.width = width;
        symbol->generic_dtypes = generics[i].dtypes;
    }
    if (symbol->type.width) symbol->kind = TOKEN_TYPE;
    // C's other spellings stay names until they are used, so a definition may take their place.
    for (size_t i = 0; i < COUNT_OF(integer_words); i++)
        if (symbol->name[0] == integer_words[i].text[0] &&
            strcmp(symbol->name, integer_words[i].text) == 0)
            symbol->integer_word = (uint8_t)integer_words[i].kind;
    bool may_be_typedef = strchr(symbol->name, '_');
    for (wf_dtype dtype = 0; may_be_typedef && dtype < WF_DTYPE_COUNT; dtype++)
        if (is_typedef(symbol->name, dtype)) symbol->type = lang_scalar(dtype);
}

struct symbol *lang_intern(struct compiler *compiler, struct unit *unit, const char *name,
                           size_t length) {
    struct symbol *symbol = map_get(&unit->symbols, name, length);
    if (symbol) return symbol;
    symbol = lang_alloc(compiler, 1, sizeof *symbol + length + 1);
    symbol->name = memcpy(symbol + 1, name, length);
    symbol->index = (uint32_t)unit->symbols.count;
    classify(unit, symbol);
    if (map_put(&unit->symbols, name, length, symbol) != WF_OK) lang_escape(compiler);
    return symbol;
}

static void append(struct compiler *compiler, struct unit *unit, struct token token) {
    if (unit->token_count == MAX_SOURCE_BYTES)
        lang_refuse(compiler, WF_ERROR_LIMIT, &token, "the source has more than %d tokens",
                    MAX_SOURCE_BYTES);
    if (unit->token_count == unit->token_capacity &&
        !mem_reserve(&unit->tokens, &unit->token_capacity, unit->token_count + 1, sizeof token))
        lang_escape(compiler);
    unit->tokens[unit->token_count++] = token;
}

// Joins the word with those just before it into one token for their type.
static void append_integer_word(struct compiler *compiler, struct unit *unit, struct token token) {
    int word = token.symbol->integer_word;
    int words = unit->token_count ? unit->tokens[unit->token_count - 1].integer_words : 0;
    if (word == WORD_LONG && words & WORD_LONG) word = WORD_SECOND_LONG;
    bool repeats = words & word;
    if (words) unit->token_count--;
    words |= word;
    if (repeats || (words & WORD_SIGNED && words & WORD_UNSIGNED) ||
        (words & WORD_CHAR && words & WORD_INT) ||
        __builtin_popcount(words & (WORD_CHAR | WORD_SHORT | WORD_LONG)) > 1)
        lang_error(compiler, &token, "'%s' does not go with the words before it",
                   token.symbol->name);
    size_t bytes = words & WORD_CHAR ? 1 : words & WORD_SHORT ? 2 : words & WORD_LONG ? 8 : 4;
    const char *name =
        dtype_table[wf_dtype_find(words & WORD_UNSIGNED ? KIND_UNSIGNED : KIND_SIGNED, bytes)]
            .kernel_name;
    token.symbol = lang_intern(compiler, unit, name, strlen(name));
    token.kind = TOKEN_TYPE;
    token.integer_words = (uint8_t)words;
    append(compiler, unit, token);
}

static void append_word(struct compiler *compiler, struct unit *unit, struct token token) {
    const struct symbol *symbol = token.symbol;
    if (!symbol->replacement) {
        if (symbol->type.width) token.kind = TOKEN_TYPE;
        (symbol->integer_word ? append_integer_word : append)(compiler, unit, token);
        return;
    }
    bool needs_parentheses = symbol->replacement_count > 1;
    token.kind = '(';
    if (needs_parentheses) append(compiler, unit, token);
    for (size_t i = 0; i < symbol->replacement_count; i++) {
        struct token replacement = symbol->replacement[i];
        replacement.line = token.line;
        replacement.source = token.source;
        replacement.start = token.start;
        replacement.length = token.length;
        append(compiler, unit, replacement);
    }
    token.kind = ')';
    if (needs_parentheses) append(compiler, unit, token);
}

static size_t number_length(const char *text, bool is_hex) {
    size_t length = 1;
    while (is_word_character(text[length]) || text[length] == '.' ||
           ((text[length] == '+' || text[length] == '-') &&
            (text[length - 1] | 0x20) == (is_hex ? 'p' : 'e')))
        length++;
    return length;
}

// Moves the point into the exponent, because strtod's idea of a point follows the locale.
static bool read_float(struct token *token, bool is_hex) {
    char digits[MAX_NAME_BYTES + 32] = "0x";
    size_t skipped = is_hex ? 2 : 0;
    size_t count = skipped;
    long exponent = 0;
    bool has_point = false;
    const char *at = token->start + skipped;
    for (; (is_hex ? is_hex_digit(*at) : is_digit(*at)) || (*at == '.' && !has_point); at++) {
        if (*at != '.') digits[count++] = *at;
        if (has_point) exponent -= is_hex ? 4 : 1;
        has_point |= *at == '.';
    }
    char mark = is_hex ? 'p' : 'e';
    if (count == skipped || (is_hex && (*at | 0x20) != mark)) return false;
    if ((*at | 0x20) == mark) {
        if (!is_digit(at[1 + (at[1] == '+' || at[1] == '-')])) return false;
        char *end;
        long written = strtol(at + 1, &end, 10);
        exponent += MAX(MIN(written, 99999), -99999);
        at = end;
    }
    snprintf(digits + count, sizeof digits - count, "%c%ld", mark, exponent);
    token->is_weak = (*at | 0x20) != 'f';
    token->dtype = token->is_weak ? WF_FLOAT64 : WF_FLOAT32;
    token->bits = lang_constant_from_value(token->dtype, token->is_weak ? strtod(digits, NULL)
                                                                        : strtof(digits, NULL));
    return at + !token->is_weak == token->start + token->length;
}

static bool read_integer(struct token *token, bool is_hex) {
    char *at;
    errno = 0;
    uint64_t value = token->bits = strtoull(token->start, &at, 0);
    bool is_unsigned = false;
    int longs = 0;
    for (; (*at | 0x20) == 'l' || ((*at | 0x20) == 'u' && !is_unsigned); at++) {
        is_unsigned |= (*at | 0x20) == 'u';
        longs += (*at | 0x20) == 'l';
    }
    if (!longs && !is_unsigned && value <= INT32_MAX)
        token->dtype = WF_INT32;
    else if (!longs && (is_unsigned || is_hex) && value <= UINT32_MAX)
        token->dtype = WF_UINT32;
    else
        token->dtype = !is_unsigned && value <= INT64_MAX ? WF_INT64 : WF_UINT64;
    return !errno && longs <= 2 && at == token->start + token->length;
}

static void read_number(struct compiler *compiler, struct token *token) {
    const char *text = token->start;
    bool is_hex = text[0] == '0' && (text[1] | 0x20) == 'x';
    token->kind = TOKEN_NUMBER;
    token->length = (uint32_t)number_length(text, is_hex);
    bool is_float = false;
    for (size_t i = 0; i < token->length; i++)
        is_float |= text[i] == '.' || (text[i] | 0x20) == (is_hex ? 'p' : 'e');
    if (token->length > MAX_NAME_BYTES ||
        !(is_float ? read_float(token, is_hex) : read_integer(token, is_hex)))
        lang_error(compiler, token,
                   "this number is malformed or too large; write it like 7, 7u, 7l, 0xff or 1.5f");
}

static void read_word(struct compiler *compiler, struct unit *unit, struct token *token) {
    token->length = (uint32_t)word_length(token->start);
    if (token->length > MAX_NAME_BYTES)
        lang_refuse(compiler, WF_ERROR_LIMIT, token, "a name may have %d characters at most",
                    MAX_NAME_BYTES);
    token->symbol = lang_intern(compiler, unit, token->start, token->length);
    token->kind = token->symbol->kind;
}

static void read_string(struct compiler *compiler, struct token *token) {
    size_t length = strcspn(token->start + 1, "\"\n");
    if (token->start[length + 1] != '"')
        lang_error(compiler, token, "this text has no closing quote on its line");
    token->kind = TOKEN_STRING;
    token->length = (uint32_t)length + 2;
}

static void read_punctuation(struct compiler *compiler, struct token *token) {
    const char *text = token->start;
    if (*text == '#')
        lang_error(compiler, token,
                   "there is no preprocessor; write 'const int N = 16;', or leave the name open "
                   "and define it when the kernel is built");
    if (!strchr("()[]{},;.?:~!=<>+-*/%&|^", *text))
        lang_error(compiler, token, "this character has no meaning here");
    token->kind = (unsigned char)*text;
    token->length = 1;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (text[0] != pairs[i].text[0] || text[1] != pairs[i].text[1]) continue;
        token->kind = pairs[i].kind;
        token->length = 2;
    }
    if (text[token->length] != '=') return;
    if (token->kind == TOKEN_SHIFT_LEFT || token->kind == TOKEN_SHIFT_RIGHT ||
        (token->length == 1 && strchr("+-*/%&|^", *text))) {
        token->update_kind = token->kind;
        token->kind = TOKEN_UPDATE;
        token->length++;
    }
}

static void skip_space(struct compiler *compiler, struct token *token) {
    for (;;) {
        const char *at = token->start;
        const char *end = at + 1;
        if (at[0] == '/' && at[1] == '/') {
            end = at + strcspn(at, "\r\n");
        } else if (at[0] == '/' && at[1] == '*') {
            for (end = at + 2; end[0] != '*' || end[1] != '/'; end++)
                if (!*end) lang_error(compiler, token, "this comment never ends; add '*/'");
            end += 2;
        } else if (*at != ' ' && (*at < '\t' || *at > '\r')) {
            return;
        }
        for (; at < end; at++) token->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
        token->start = end;
    }
}

// Returns the token that ends the source, without appending it.
static struct token append_tokens(struct compiler *compiler, struct unit *unit,
                                  const struct source *source) {
    struct token token = {.line = source->first_line, .source = source, .start = source->text};
    for (;;) {
        token = (struct token){
            .line = token.line, .source = source, .start = token.start + token.length};
        skip_space(compiler, &token);
        const char *at = token.start;
        if (!*at) return token;
        if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
            read_number(compiler, &token);
        } else if (is_word_character(*at)) {
            read_word(compiler, unit, &token);
            append_word(compiler, unit, token);
            continue;
        } else if (*at == '"') {
            read_string(compiler, &token);
        } else {
            read_punctuation(compiler, &token);
        }
        append(compiler, unit, token);
    }
}

static int closing_bracket(int opening) {
    return opening == '(' ? ')' : opening + 2;
}

// While a bracket is open, its span holds the place of the open one around it.
static void pair_brackets(struct compiler *compiler, struct unit *unit, size_t first) {
    size_t open = SIZE_MAX;
    for (size_t i = first; i < unit->token_count; i++) {
        struct token *token = &unit->tokens[i];
        if (lang_opens_bracket(token)) {
            token->span = open;
            open = i;
        } else if (token->kind == ')' || token->kind == ']' || token->kind == '}') {
            if (open == SIZE_MAX)
                lang_error(compiler, token, "this '%c' closes nothing", token->kind);
            struct token *opening = &unit->tokens[open];
            if (token->kind != closing_bracket(opening->kind))
                lang_error(compiler, token, "expected '%c' to close the '%c' on line %d",
                           closing_bracket(opening->kind), opening->kind, opening->line);
            size_t outer = opening->span;
            opening->span = i - open;
            open = outer;
        }
    }
    if (open != SIZE_MAX)
        lang_error(compiler, &unit->tokens[open], "this '%c' is never closed",
                   unit->tokens[open].kind);
}

void lang_lex(struct compiler *compiler, struct unit *unit, const struct source *source) {
    if (unit->token_count) unit->token_count--; // the end of the source before
    size_t first = unit->token_count;
    append(compiler, unit, append_tokens(compiler, unit, source));
    pair_brackets(compiler, unit, first);
}

void lang_define(struct compiler *compiler, struct unit *unit, struct lang_definition definition) {
    const char *name = definition.name ? definition.name : "";
    size_t length = word_length(name);
    struct symbol *symbol = lang_intern(compiler, unit, name, length);
    if (!length || name[length] || is_digit(*name) || symbol->kind != TOKEN_NAME)
        lang_error(compiler, NULL, "'%s' cannot be defined: it is not a plain name", name);
    if (symbol->replacement) lang_error(compiler, NULL, "'%s' is defined twice", name);
    struct source *source = lang_alloc(compiler, 1, sizeof *source);
    *source = (struct source){definition.value ? definition.value : "", symbol->name, 1};
    append_tokens(compiler, unit, source);
    pair_brackets(compiler, unit, 0);
    if (!unit->token_count) lang_error(compiler, NULL, "the definition of '%s' is empty", name);
    for (size_t i = 0; i < unit->token_count; i++) {
        int kind = unit->tokens[i].kind;
        if (kind == ';' || kind == '{' || kind == TOKEN_STRING)
            lang_error(compiler, &unit->tokens[i], "a definition is a type or an expression");
    }
    lang_spend_steps(compiler, unit->token_count);
    symbol->replacement_count = unit->token_count;
    symbol->replacement = lang_need(compiler, arena_copy(compiler->arena, unit->tokens,
                                                         unit->token_count * sizeof *unit->tokens));
    unit->token_count = 0;
}
