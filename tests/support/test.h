// What every test includes: cmocka, a check that shows Weft's message, and seeded random numbers.
#ifndef WEFT_TESTS_SUPPORT_TEST_H
#define WEFT_TESTS_SUPPORT_TEST_H

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                                  \
    do {                                                                 \
        if ((call) != WF_OK) fail_msg("%s: %s", #call, error_message()); \
    } while (0)

uint64_t random_next(uint64_t *seed);
int64_t random_below(uint64_t *seed, int64_t bound);
double random_unit(uint64_t *seed); // in [0, 1)

#endif
