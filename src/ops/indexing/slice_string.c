#include "ops/indexing/slice_string.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

static const char *skip_spaces(const char *cursor) {
    while (*cursor == ' ' || *cursor == '\t' || *cursor == '\n') cursor++;
    return cursor;
}

static bool accept(const char **cursor, const char *word) {
    const char *next = *cursor;
    for (; *word; word++, next++)
        if (*next != *word) return false;
    *cursor = skip_spaces(next);
    return true;
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

// integer = ["-" | "+"] digit {digit}. One too large for int64 is past the end of any axis already.
static int64_t parse_optional_integer(const char **cursor) {
    const char *next = *cursor;
    bool is_negative = *next == '-';
    if (is_negative || *next == '+') next++;
    if (!is_digit(*next)) return WF_OMITTED;
    int64_t value = 0;
    for (; is_digit(*next); next++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *next - '0', &value))
            value = INT64_MAX;
    *cursor = skip_spaces(next);
    return is_negative ? -value : value;
}

// subscript = "..." | "None" | "newaxis" | integer | [integer] ":" [integer] [":" [integer]]
static bool parse_subscript(const char **cursor, wf_subscript *subscript) {
    if (accept(cursor, "...")) {
        *subscript = WF_ELLIPSIS;
    } else if (accept(cursor, "None") || accept(cursor, "newaxis")) {
        *subscript = WF_NEW_AXIS;
    } else {
        *subscript = wf_at(parse_optional_integer(cursor));
        if (!accept(cursor, ":")) return subscript->start != WF_OMITTED;
        subscript->kind = WF_SUBSCRIPT_SLICE;
        subscript->stop = parse_optional_integer(cursor);
        if (accept(cursor, ":")) subscript->step = parse_optional_integer(cursor);
    }
    return true;
}

// string = [subscript {"," subscript} [","]]
wf_status slice_string_parse(const char *string, struct parsed_slice *slice) {
    slice->count = 0;
    for (const char *cursor = skip_spaces(string); *cursor;) {
        if (slice->count == MAX_SUBSCRIPTS)
            return error_set(WF_ERROR_INDEX, "there are more than %d subscripts", MAX_SUBSCRIPTS);
        if (!parse_subscript(&cursor, &slice->items[slice->count++]) ||
            (*cursor && !accept(&cursor, ",")))
            return error_set(WF_ERROR_VALUE,
                             "cannot read \"%.200s\" at column %td: it takes integers, "
                             "start:stop:step, None and ..., with commas between",
                             string, cursor - string + 1);
    }
    return WF_OK;
}

wf_status slice_string_format_and_parse(const char *format, va_list arguments,
                                        struct parsed_slice *slice) {
    slice->count = 0;
    if (!format) return error_set(WF_ERROR_VALUE, "the slice string is NULL");
    if (!strchr(format, '%')) return slice_string_parse(format, slice);
    char string[SLICE_STRING_BYTES];
    int length = vsnprintf(string, sizeof string, format, arguments);
    if (length < 0 || length >= SLICE_STRING_BYTES)
        return error_set(WF_ERROR_LIMIT, "the slice string is longer than %d bytes",
                         SLICE_STRING_BYTES - 1);
    return slice_string_parse(string, slice);
}
