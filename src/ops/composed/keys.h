// Unsigned integers in the order of an array's elements, with NaN last.
#ifndef WEFT_OPS_KEYS_H
#define WEFT_OPS_KEYS_H

#include "ops/core/compose.h"

wf_array to_keys(wf_array x);
wf_array from_keys(wf_array keys, wf_dtype dtype);

#endif
