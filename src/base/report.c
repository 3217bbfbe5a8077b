#include "base/report.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <weft/array.h>

static pthread_mutex_t callback_lock = PTHREAD_MUTEX_INITIALIZER;
static wf_error_callback installed_callback;
static void *installed_user;

static _Thread_local char last_error[ERROR_MESSAGE_BYTES];
static _Thread_local bool is_in_callback;

void wf_on_error(wf_error_callback callback, void *user) {
    pthread_mutex_lock(&callback_lock);
    installed_callback = callback;
    installed_user = user;
    pthread_mutex_unlock(&callback_lock);
}

void report_to_callback(void) {
    pthread_mutex_lock(&callback_lock);
    wf_error_callback callback = installed_callback;
    void *user = installed_user;
    pthread_mutex_unlock(&callback_lock);
    if (!callback || is_in_callback) return;
    // The callback may call Weft, and fail.
    char message[ERROR_MESSAGE_BYTES];
    wf_status code = error_code();
    memcpy(message, error_message(), strlen(error_message()) + 1);
    is_in_callback = true;
    callback(code, message, user);
    is_in_callback = false;
    error_record(code, "%s", message);
}

void report_as_last_error(void) {
    memcpy(last_error, error_message(), strlen(error_message()) + 1);
}

wf_status report(wf_status status) {
    if (status == WF_OK) return WF_OK;
    report_to_callback();
    report_as_last_error();
    return status;
}

const char *wf_last_error(void) {
    return last_error;
}

wf_status wf_fail(wf_status code, const char *format, ...) {
    char message[ERROR_MESSAGE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    if (format) vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return report(error_set(code == WF_OK ? WF_ERROR_VALUE : code, "%s", message));
}
