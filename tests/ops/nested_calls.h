// One expression of 40 nested calls, for C and C++. If a macro expanded an argument twice, the
// compiler would face 2^40 copies.
#ifndef WEFT_TESTS_OPS_NESTED_CALLS_H
#define WEFT_TESTS_OPS_NESTED_CALLS_H

#include <weft.h>

#define FIVE_CALLS(x) wf_add(wf_mul(1, wf_sub(wf_where(1, wf_abs(x), 0), 0.5)), 1.5F)
#define TWENTY_CALLS(x) FIVE_CALLS(FIVE_CALLS(FIVE_CALLS(FIVE_CALLS(x))))

// x + 8, for x from 0 up.
static inline wf_array forty_nested_calls(wf_array x) {
    return TWENTY_CALLS(TWENTY_CALLS(x));
}

#endif
