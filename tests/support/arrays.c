#include "support/arrays.h"

#include "base/shape.h"

#include <stdlib.h>
#include <string.h>

static wf_scope test_scope;

wf_array counting(wf_shape shape) {
    int64_t count = shape_count(&shape);
    int32_t *values = malloc((size_t)count * sizeof *values + 1);
    for (int64_t i = 0; values && i < count; i++) values[i] = (int32_t)i;
    wf_array x = wf_from_host(values, WF_INT32, shape);
    free(values);
    return x;
}

const char *one_line(wf_array x) {
    static char line[8192];
    const char *text;
    if (wf_format(x, WF_STR, &text) != WF_OK) return wf_last_error();
    size_t length = 0;
    for (; *text && length < sizeof line - 1; text++) {
        bool is_space = *text == ' ' || *text == '\n';
        if (is_space && (length == 0 || strchr(" [", line[length - 1]))) continue;
        if (*text == ']' && length > 0 && line[length - 1] == ' ') length--;
        line[length++] = (char)(is_space ? ' ' : *text);
    }
    line[length] = 0;
    return line;
}

const char *shape_line(wf_array x) {
    static struct shape_text line;
    if (wf_check(x) != WF_OK) return wf_last_error();
    wf_shape shape = wf_shape_of(x);
    line = shape_text(&shape);
    return line.text;
}

bool is_failure(wf_status status, wf_status code, const char *part) {
    if (status == code && strstr(wf_last_error(), part)) return true;
    print_error("status %d: %s\n", status, status == WF_OK ? "no error" : wf_last_error());
    return false;
}

int scoped_setup(void **state) {
    (void)state;
    test_scope = wf_scope_begin();
    return 0;
}

int scoped_teardown(void **state) {
    (void)state;
    wf_scope_end(test_scope);
    wf_device_use(NULL);
    if (wf_take_error() == WF_OK) return 0;
    print_error("left behind: %s\n", wf_last_error());
    return 1;
}
