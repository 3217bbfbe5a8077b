#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local wf_status current_code;
static _Thread_local char current_message[ERROR_MESSAGE_BYTES];

void error_record(wf_status code, const char *format, ...) {
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(current_message, message, strlen(message) + 1);
    current_code = code;
}

wf_status error_code(void) {
    return current_code;
}

const char *error_message(void) {
    return current_message;
}
