// For tests of the public API: small arrays from literals, and checks that show what differs.
#ifndef WEFT_TESTS_SUPPORT_ARRAYS_H
#define WEFT_TESTS_SUPPORT_ARRAYS_H

#include "support/test.h"

#include <weft.h>

#define VECTOR_OF(type, dtype, ...)                  \
    wf_from_host((const type[]){__VA_ARGS__}, dtype, \
                 WF_SHAPE(sizeof((const type[]){__VA_ARGS__}) / sizeof(type)))
#define FLOATS(...) VECTOR_OF(float, WF_FLOAT32, __VA_ARGS__)
#define INTS(...) VECTOR_OF(int32_t, WF_INT32, __VA_ARGS__)
#define BOOLS(...) VECTOR_OF(bool, WF_BOOL, __VA_ARGS__)

// 0, 1, 2, ... as int32, from the host.
wf_array counting(wf_shape shape);

// The array on one line with single spaces, as in "[[1 2] [3 4]]"; or else its error's message.
const char *one_line(wf_array x);

// Whether the last error has this code, and a message that holds `part`. Prints it if not.
bool is_failure(wf_status status, wf_status code, const char *part);

#define assert_array(x, expected) assert_string_equal(one_line(x), expected)
#define assert_shape(x, expected) assert_string_equal(shape_line(x), expected)
#define assert_fails(status, code, part) assert_true(is_failure(status, code, part))
#define assert_error(x, code, part) assert_fails(wf_check(x), code, part)

const char *shape_line(wf_array x);

// Runs a test inside a scope, and fails it if it leaves an error for the next host call.
int scoped_setup(void **state);
int scoped_teardown(void **state);
#define SCOPED_TEST(name) cmocka_unit_test_setup_teardown(name, scoped_setup, scoped_teardown)

#endif
