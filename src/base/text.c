#include "base/text.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static bool make_room(struct text *text, size_t length) {
    if (!text->failed && !mem_reserve(&text->data, &text->capacity, text->length + length + 1, 1))
        text->failed = true;
    return !text->failed;
}

void text_append_bytes(struct text *text, const void *bytes, size_t length) {
    if (!make_room(text, length)) return;
    if (length) memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_append(struct text *text, const char *string) {
    text_append_bytes(text, string, strlen(string));
}

void text_vformat(struct text *text, const char *format, va_list arguments) {
    // Most pieces are short, so one pass usually does.
    size_t length = 128;
    for (int attempt = 0; attempt < 2 && make_room(text, length); attempt++) {
        size_t room = text->capacity - text->length;
        va_list copy;
        va_copy(copy, arguments);
        int written = vsnprintf(text->data + text->length, room, format, copy);
        va_end(copy);
        length = (size_t)MAX(written, 0);
        if (length < room) text->length += length;
        text->data[text->length] = '\0';
        if (length < room) return;
    }
}

void text_format(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

void text_truncate(struct text *text, size_t length) {
    if (length >= text->length) return;
    text->length = length;
    text->data[length] = '\0';
}

const char *text_string(const struct text *text) {
    return text->length ? text->data : "";
}

wf_status text_status(const struct text *text) {
    if (!text->failed) return WF_OK;
    return error_set(WF_ERROR_MEMORY, "out of host memory after %zu bytes of text", text->length);
}

void text_free(struct text *text) {
    mem_free(text->data);
    *text = (struct text){0};
}
