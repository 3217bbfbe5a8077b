// The extent of a strided layout that came from outside.
#ifndef WEFT_OPS_REGION_H
#define WEFT_OPS_REGION_H

#include "base/shape.h"

// The lowest and highest position of a layout with elements. Fails if they pass 64 bits.
wf_status region_bounds(const struct layout *layout, int64_t *lowest, int64_t *highest);

#endif
