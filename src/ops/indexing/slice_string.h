// Slice strings, such as "1, ::-1, None, ...".
#ifndef WEFT_OPS_SLICE_STRING_H
#define WEFT_OPS_SLICE_STRING_H

#include <stdarg.h>
#include <weft/indexing.h>

enum {
    // Every axis indexed away, as many new ones, and an ellipsis.
    MAX_SUBSCRIPTS = 2 * WF_MAX_RANK + 1,
    SLICE_STRING_BYTES = 2048,
};

struct parsed_slice {
    size_t count;
    wf_subscript items[MAX_SUBSCRIPTS];
};

wf_status slice_string_parse(const char *string, struct parsed_slice *slice);
wf_status slice_string_format_and_parse(const char *format, va_list arguments,
                                        struct parsed_slice *slice) WF_PRINTF(1, 0);

#endif
