// Random operands with their values on the host, and a comparison within a tolerance.
#ifndef WEFT_TESTS_MODELS_REFERENCE_H
#define WEFT_TESTS_MODELS_REFERENCE_H

#include "base/shape.h"
#include "numerics/numbers.h"

struct sample {
    wf_array array;
    number *values; // the caller frees them
};

// Uniform in [-2, 2).
static inline struct sample sample_new(uint64_t *seed, wf_dtype dtype, wf_shape shape) {
    size_t count = (size_t)shape_count(&shape);
    number *values = numbers_new(count);
    for (size_t i = 0; i < count; i++) values[i] = round_to_float(4 * random_unit(seed) - 2, dtype);
    return (struct sample){numbers_upload(values, dtype, shape), values};
}

// Within a few roundings, relative to the value or to 1. A 16-bit result is rounded just once.
static inline void assert_near(wf_array x, const number *wanted, size_t count) {
    number *got = numbers_download(x);
    assert_int_equal(wf_size(x), count);
    wf_dtype dtype = wf_dtype_of(x);
    for (size_t i = 0; i < count; i++) {
        number unit = last_place(fmaxl(fabsl(wanted[i]), 1), dtype);
        if (!(fabsl(got[i] - wanted[i]) <= (dtype_size(dtype) == 2 ? 0.51 : 16) * unit))
            fail_msg("element %zu is %.17Lg, not %.17Lg", i, got[i], wanted[i]);
    }
    free(got);
}

#endif
