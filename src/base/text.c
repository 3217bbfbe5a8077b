#include "base/text.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static bool make_room(struct text *text, size_t length) {
    if (text->length + length >= text->capacity && !text->failed &&
        !mem_reserve(&text->data, &text->capacity, text->length + length + 1, 1))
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

static void append_integer(struct text *text, int value) {
    char digits[12], *start = digits + sizeof digits;
    unsigned size = value < 0 ? 0 - (unsigned)value : (unsigned)value;
    do {
        *--start = (char)('0' + size % 10);
    } while (size /= 10);
    if (value < 0) *--start = '-';
    text_append_bytes(text, start, (size_t)(digits + sizeof digits - start));
}

static bool has_only_strings_and_integers(const char *format) {
    for (; (format = strchr(format, '%')); format += 2)
        if (format[1] != 's' && format[1] != 'd' && format[1] != '%') return false;
    return true;
}

// Generated code is made of these, and vsnprintf would be the largest cost of making a plan.
static void append_strings_and_integers(struct text *text, const char *format, va_list arguments) {
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        if (mark > format) text_append_bytes(text, format, (size_t)(mark - format));
        if (mark[1] == 'd')
            append_integer(text, va_arg(arguments, int));
        else
            text_append(text, mark[1] == 's' ? va_arg(arguments, const char *) : "%");
    }
    text_append(text, format);
}

void text_vformat(struct text *text, const char *format, va_list arguments) {
    if (has_only_strings_and_integers(format)) {
        append_strings_and_integers(text, format, arguments);
        return;
    }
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

void text_fill(struct text *text, const char *pattern, const char *const *words) {
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2) {
        text_append_bytes(text, pattern, (size_t)(mark - pattern));
        text_append(text, words[mark[1] - '0']);
    }
    text_append(text, pattern);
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
