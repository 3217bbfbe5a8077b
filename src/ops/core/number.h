// Host numbers, held in a wf_array.
#ifndef WEFT_OPS_NUMBER_H
#define WEFT_OPS_NUMBER_H

#include "base/dtype.h"

#include <weft/array.h>

static inline bool is_number(wf_array x) {
    return x.kind >= WF_KIND_BOOL && x.kind <= WF_KIND_FLOAT;
}

// Made by wf_huge_int.
static inline bool number_is_huge(wf_array x) {
    return x.kind == WF_KIND_UINT && x.slot;
}

static inline bool number_is_negative_integer(wf_array x) {
    return (x.kind == WF_KIND_INT || number_is_huge(x)) && (int64_t)x.bits < 0;
}

// The dtype of a number that stands alone, on a device with float64.
wf_dtype number_dtype(wf_array number);
double number_to_double(wf_array number);

// Whether an integer dtype holds the number, less any fraction. Other dtypes hold every number.
bool number_fits(wf_array number, wf_dtype dtype);
wf_status number_check_fits(wf_array number, wf_dtype dtype);

// Converts as a cast does, except that an integer must fit.
wf_status number_to_scalar(wf_array number, wf_dtype dtype, union scalar *scalar);

// One element of host memory. Storing takes a number that fits, and no 16-bit float dtype.
wf_array number_load(const void *element, wf_dtype dtype);
void number_store(wf_array number, wf_dtype dtype, void *element);

// Replaces the number by a value of the dtype, which is not bool, with none between the two.
// Returns the sign of the change. NaN lies above every integer.
int number_move_into(wf_array *number, wf_dtype dtype);

#endif
