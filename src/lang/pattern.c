// Filling patterns, and the small pieces of text that both dialects share.
#include "lang/printer.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_PIECES = 96
};

struct piece {
    const char *start;
    size_t length;
};

static const char *concatenate(struct printer *printer, const struct piece pieces[], size_t count) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) length += pieces[i].length;
    char *text = lang_alloc(&printer->compiler, length + 1, 1);
    char *end = text;
    for (size_t i = 0; i < count; end += pieces[i++].length)
        memcpy(end, pieces[i].start, pieces[i].length);
    return text;
}

static struct piece whole(const char *text) {
    return (struct piece){text, strlen(text)};
}

// Takes the overload for `dtype`, or else the last.
static const char *library_call_start(struct printer *printer, struct piece name, wf_dtype dtype) {
    struct compiler *compiler = &printer->compiler;
    const struct declaration *declaration =
        lang_unit_find(compiler->library, concatenate(printer, &name, 1));
    if (!declaration)
        lang_error(compiler, NULL, "the library lacks '%.*s'", (int)name.length, name.start);
    while (declaration->next_overload &&
           lang_signature(compiler, declaration)->parameters[0]->type.dtype != dtype)
        declaration = declaration->next_overload;
    return print_call_start(printer, lang_signature(compiler, declaration), false);
}

static bool occurs_again(const char *mark) {
    for (const char *at = mark + 2; *at; at++)
        if (at[0] == '$' && at[1] == mark[1]) return true;
    return false;
}

const char *print_fill(struct printer *printer, const char *pattern, struct type result,
                       wf_dtype overload, const char *const operands[]) {
    struct piece pieces[MAX_PIECES];
    const char *shared[10] = {0};
    size_t count = 0;
    for (const char *at = pattern; *at;) {
        const char *start = at;
        if (at[0] == '@' && at[1] == '@') {
            pieces[count++] = (struct piece){at, 1};
            at += 2;
        } else if (*at == '@') {
            at = strchr(at, '(') + 1;
            struct piece name = {start + 1, (size_t)(at - start - 2)};
            pieces[count++] = whole(library_call_start(printer, name, overload));
        } else if (at[0] == '$' && at[1] == 'T') {
            pieces[count++] = whole(printer->dialect->type_name(printer, result));
            at += 2;
        } else if (*at == '$') {
            int i = at[1] - '0';
            if (!shared[i])
                shared[i] = occurs_again(at) ? print_shared(printer, operands[i]) : operands[i];
            pieces[count++] = whole(shared[i]);
            at += 2;
        } else {
            while (*at && *at != '$' && *at != '@') at++;
            pieces[count++] = (struct piece){start, (size_t)(at - start)};
        }
    }
    return concatenate(printer, pieces, count);
}

void print_line(struct printer *printer, const char *line) {
    static const char spaces[] = "                                                ";
    size_t length = strlen(line);
    printer->indent -= line[0] == '}';
    text_append_bytes(&printer->body, spaces, MIN((size_t)printer->indent * 4, sizeof spaces - 1));
    text_append_bytes(&printer->body, line, length);
    text_append_bytes(&printer->body, "\n", 1);
    printer->indent += line[length - 1] == '{';
}

const char *print_number(struct printer *printer, uint64_t number) {
    enum {
        DIGITS = 20
    };
    char *digit = (char *)lang_alloc(&printer->compiler, DIGITS + 1, 1) + DIGITS;
    do *--digit = (char)('0' + number % 10);
    while (number /= 10);
    return digit;
}

const char *print_scalar_type(wf_dtype dtype) {
    static const char *const names[][4] = {
        [KIND_BOOL] = {"bool"},
        [KIND_UNSIGNED] = {"u8", "u16", "u32", "u64"},
        [KIND_SIGNED] = {"i8", "i16", "i32", "i64"},
        [KIND_FLOAT] = {"u8", "u16", "f32", "f64"},
    };
    return names[dtype_kind(dtype)][__builtin_ctzll(dtype_size(dtype))];
}

const char *print_uint(struct printer *printer, uint32_t number) {
    return concatenate(printer, (struct piece[]){whole(print_number(printer, number)), whole("u")},
                       2);
}

// A finite float, with digits enough to give it back exactly. The point is placed here because
// printf's follows the locale.
const char *print_decimal(struct printer *printer, wf_dtype dtype, uint64_t bits,
                          const char *suffix) {
    double value = lang_constant_value(dtype, bits);
    char written[48];
    snprintf(written, sizeof written, "%.*e", dtype == WF_FLOAT32 ? 8 : 16, __builtin_fabs(value));
    const char *exponent = strrchr(written, 'e');
    struct piece fraction = {exponent - (dtype == WF_FLOAT32 ? 8 : 16), 0};
    fraction.length = (size_t)(exponent - fraction.start);
    while (fraction.length > 1 && fraction.start[fraction.length - 1] == '0') fraction.length--;
    bool is_negative = __builtin_signbit(value);
    struct piece pieces[] = {
        whole(is_negative ? "(-" : ""),
        {written, 1},
        whole("."),
        fraction,
        whole(strcmp(exponent, "e+00") == 0 ? "" : exponent),
        whole(suffix),
        whole(is_negative ? ")" : ""),
    };
    return concatenate(printer, pieces, COUNT_OF(pieces));
}

const char *print_join(struct printer *printer, const char *const parts[], size_t count) {
    struct piece *pieces = lang_alloc(&printer->compiler, 2 * count, sizeof *pieces);
    for (size_t i = 0; i < count; i++) {
        pieces[2 * i] = whole(i ? ", " : "");
        pieces[2 * i + 1] = whole(parts[i]);
    }
    return concatenate(printer, pieces, 2 * count);
}

const char *print_new_name(struct printer *printer) {
    return FILL(printer, "t$0", print_number(printer, printer->temporaries++));
}

const char *print_temporary(struct printer *printer, const char *value) {
    const char *name = print_new_name(printer);
    LINE(printer, printer->dialect->temporary, name, value);
    return name;
}

const char *print_shared(struct printer *printer, const char *value) {
    return strpbrk(value, "([ ") ? print_temporary(printer, value) : value;
}
