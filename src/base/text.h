// A growing string. A zeroed struct is empty. Running out of memory is sticky, so a writer
// appends freely and checks text_status once.
#ifndef WEFT_BASE_TEXT_H
#define WEFT_BASE_TEXT_H

#include <stdarg.h>
#include <weft/types.h>

struct text {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

void text_append_bytes(struct text *text, const void *bytes, size_t length);
void text_append(struct text *text, const char *string);
void text_format(struct text *text, const char *format, ...) WF_PRINTF(2, 3);
void text_vformat(struct text *text, const char *format, va_list arguments) WF_PRINTF(2, 0);
// Appends the pattern, with each of $0 to $9 replaced by that word.
void text_fill(struct text *text, const char *pattern, const char *const *words);
void text_truncate(struct text *text, size_t length);

// Never NULL; valid until the next change.
const char *text_string(const struct text *text);
wf_status text_status(const struct text *text);
void text_free(struct text *text);

#endif
