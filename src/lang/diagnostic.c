// Errors that point at the source, and the limits that keep a compilation small.
#include "lang/compiler.h"

#include <stdio.h>
#include <string.h>

enum {
    EXCERPT_REACH = 60 // characters shown on each side of the caret
};

wf_status lang_guard(struct compiler *compiler, void (*work)(struct compiler *, const void *),
                     const void *context) {
    if (setjmp(compiler->escape)) return error_code();
    work(compiler, context);
    return WF_OK;
}

void lang_escape(struct compiler *compiler) {
    longjmp(compiler->escape, 1);
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static int count_characters(const char *start, const char *end) {
    int count = 0;
    for (; start < end; start++) count += !continues_character(*start);
    return count;
}

// A kernel in a C macro is one long line, so only the part around the token is shown.
static void record_at(wf_status code, const struct token *token, const char *message) {
    const char *line = token->start;
    while (line > token->source->text && line[-1] != '\n' && line[-1] != '\r') line--;
    const char *line_end = token->start + strcspn(token->start, "\r\n");
    const char *first = token->start - MIN(token->start - line, EXCERPT_REACH);
    const char *end = token->start + MIN(line_end - token->start, EXCERPT_REACH);
    while (first < token->start && continues_character(*first)) first++;
    while (end > token->start && continues_character(*end)) end--;
    char excerpt[2 * EXCERPT_REACH + 1] = {0};
    for (const char *at = first; at < end; at++)
        excerpt[at - first] = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    const char *lead = first > line ? "..." : "";
    error_record(code, "%s:%d:%d: error: %s\n%5d | %s%s%s\n      | %*s^", token->source->file,
                 token->line, count_characters(line, token->start) + 1, message, token->line, lead,
                 excerpt, end < line_end ? "..." : "",
                 (int)strlen(lead) + count_characters(first, token->start), "");
}

void lang_refuse(struct compiler *compiler, wf_status code, const struct token *token,
                 const char *format, ...) {
    char message[ERROR_MESSAGE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (token)
        record_at(code, token, message);
    else
        error_record(code, "%s", message);
    lang_escape(compiler);
}

void *lang_need(struct compiler *compiler, void *allocated) {
    if (!allocated) lang_escape(compiler);
    return allocated;
}

void *lang_alloc(struct compiler *compiler, size_t count, size_t item_bytes) {
    return lang_need(compiler, arena_alloc(compiler->arena, count * item_bytes));
}

const char *lang_type_name(struct compiler *compiler, struct type type) {
    const char *name = type.width ? dtype_table[type.dtype].kernel_name : "void";
    return type.width > 1 ? lang_format(compiler, "%s%d", name, type.width) : name;
}

const char *lang_variable_name(const struct variable *variable) {
    return variable->name ? variable->name->symbol->name : "";
}

struct lang_fault_site *lang_fault(struct compiler *compiler, wf_status code,
                                   const struct token *token, const char *text) {
    struct lang_fault_site *site = lang_alloc(compiler, 1, sizeof *site);
    site->code = code;
    site->message = lang_is_trusted(compiler)
                        ? text
                        : lang_format(compiler, "%s:%d: in kernel '%s': %s", token->source->file,
                                      token->line, lang_kernel_name(compiler->module), text);
    return site;
}

void lang_enter(struct compiler *compiler) {
    if (++compiler->recursion > MAX_RECURSION)
        lang_refuse(compiler, WF_ERROR_LIMIT, lang_peek(compiler),
                    "statements, expressions and calls nest more than %d deep; "
                    "give the inner parts names",
                    MAX_RECURSION);
}

void lang_leave(struct compiler *compiler) {
    compiler->recursion--;
}

static void spend(struct compiler *compiler, size_t *spent, size_t count, int limit,
                  const char *unit) {
    *spent += count;
    if (*spent > (size_t)limit)
        lang_refuse(compiler, WF_ERROR_LIMIT, lang_peek(compiler),
                    "the kernel passes %d %s once it is unrolled and inlined; unroll less", limit,
                    unit);
}

void lang_spend_terms(struct compiler *compiler, size_t count) {
    spend(compiler, &compiler->terms, count, MAX_TERMS, "operations");
}

void lang_spend_steps(struct compiler *compiler, size_t count) {
    spend(compiler, &compiler->steps, count, MAX_STEPS, "tokens");
}
