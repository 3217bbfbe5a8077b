// A failing function records one message for its thread and returns its status, or NULL.
#ifndef WEFT_BASE_ERROR_H
#define WEFT_BASE_ERROR_H

#include "base/inlining.h"

#include <weft/types.h>

enum {
    ERROR_MESSAGE_BYTES = 2048
};

// The arguments may include error_message(), to add context to an earlier failure.
OUT_OF_LINE __attribute__((cold)) void error_record(wf_status code, const char *format, ...)
    WF_PRINTF(2, 3);

// Records the error and yields `code`. A macro, so that analysers see that it is not WF_OK.
#define error_set(code, ...) (error_record((code), __VA_ARGS__), (wf_status)(code))

wf_status error_code(void);
const char *error_message(void);

#define TRY(call)                         \
    do {                                  \
        wf_status tried = (call);         \
        if (tried != WF_OK) return tried; \
    } while (0)

#endif
