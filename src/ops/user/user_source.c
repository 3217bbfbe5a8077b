#include "ops/user/user_source.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_FILE_BYTES = 1 << 24 // past what the compiler takes, which has the message for it
};

static wf_status read_file(const char *path, struct text *text) {
    FILE *file = fopen(path, "rb");
    if (!file) return error_set(WF_ERROR_IO, "cannot open %s: %s", path, strerror(errno));
    char piece[4096];
    while (text->length < MAX_FILE_BYTES && !text->failed && !feof(file) && !ferror(file))
        text_append_bytes(text, piece, fread(piece, 1, sizeof piece, file));
    int code = ferror(file) ? errno : 0;
    fclose(file);
    if (code) return error_set(WF_ERROR_IO, "cannot read %s: %s", path, strerror(code));
    TRY(text_status(text));
    if (strlen(text_string(text)) == text->length) return WF_OK;
    return error_set(WF_ERROR_COMPILE, "%s is not text: it holds a zero byte", path);
}

wf_status user_source_load(wf_source source, struct arena *arena, struct lang_request *request) {
    if (!source.text && !source.file) return error_set(WF_ERROR_VALUE, "the source is NULL");
    struct text contents = {0};
    wf_status status = source.text ? WF_OK : read_file(source.file, &contents);
    const char *text = source.text ? source.text : text_string(&contents);
    if (status == WF_OK) request->source = arena_copy(arena, text, strlen(text) + 1);
    text_free(&contents);
    TRY(status);
    request->first_line = source.line;
    request->file = arena_format(arena, "%s", source.file ? source.file : "<kernel>");
    return request->source && request->file ? WF_OK : WF_ERROR_MEMORY;
}

bool user_source_is_name(const char *text) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return *text && !(*text >= '0' && *text <= '9') && !text[strspn(text, allowed)];
}

static char *trim(char *text) {
    text += strspn(text, " \t\n");
    for (size_t length = strlen(text); length > 0 && strchr(" \t\n", text[length - 1]);)
        text[--length] = 0;
    return text;
}

wf_status user_source_define(const char *list, struct arena *arena, struct lang_request *request) {
    if (!list) return WF_OK;
    size_t most = 1;
    for (const char *at = list; *at; at++) most += *at == ',';
    char *rest = arena_copy(arena, list, strlen(list) + 1);
    struct lang_definition *definitions = arena_alloc(arena, most * sizeof *definitions);
    if (!rest || !definitions) return WF_ERROR_MEMORY;
    request->definitions = definitions;
    while (rest) {
        char *value = trim(strsep(&rest, ","));
        if (!*value) continue;
        const char *name = trim(strsep(&value, "="));
        if (!value || !user_source_is_name(name))
            return error_set(WF_ERROR_VALUE,
                             "definitions look like \"T=float, TILE=16\", not \"%s\"", list);
        definitions[request->definition_count++] = (struct lang_definition){name, trim(value)};
    }
    return WF_OK;
}
