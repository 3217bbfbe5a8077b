// Feeds the input to the slice-string parser, and checks what it accepts.
#include "ops/slice_string.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *string = strndup((const char *)data, size);
    struct parsed_slice slice;
    if (slice_string_parse(string, &slice) == WF_OK) {
        if (slice.count > MAX_SUBSCRIPTS) abort();
        for (size_t i = 0; i < slice.count; i++)
            if (slice.items[i].kind > WF_SUBSCRIPT_ELLIPSIS) abort();
    }
    free(string);
    return 0;
}
