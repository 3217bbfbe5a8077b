// Strided regions of an array. A binding builds views that follow assignments to their base out of
// these: it keeps a region in place of a value, and reads or writes the base through it.
#ifndef WEFT_REGION_H
#define WEFT_REGION_H

#include <weft/indexing.h>

WF_BEGIN_DECLARATIONS

// Element (i, j, ...) is the one at row-major position offset + i * strides[0] + j * strides[1] +
// ... of the array. A region that reaches outside its array is WF_ERROR_INDEX.
typedef struct wf_region {
    wf_shape shape;
    int64_t strides[WF_MAX_RANK];
    int64_t offset;
} wf_region;

// A view, as numpy.lib.stride_tricks.as_strided gives, with strides counted in elements.
WF_API wf_array wf_as_strided(wf_array x, const wf_region *region);

// Assigns as wf_set_slice does. The region's axes may not overlap or interleave.
WF_API wf_status wf_set_strided(wf_array x, wf_array value, const wf_region *region);

// An array like wf_as_strided(x, region), or like `x` if `region` is NULL, with undefined elements.
// Apply wf_index, wf_reshape or any other view to it, and ask wf_region_of where the result lies.
WF_API wf_array wf_stand_in(wf_array x, const wf_region *region);

// If `view` is a view of `stand_in`, gives its region within the array that it stands in for.
// False where the operation had to copy, or failed.
WF_API bool wf_region_of(wf_array view, wf_array stand_in, wf_region *region);

// What those two give for wf_index, without making any array. It never waits, and so is false for a
// selection that is not yet counted; also where a subscript is an array, or does not fit.
WF_API bool wf_region_at(wf_array x, const wf_region *region, wf_subscripts subscripts,
                         wf_region *part);

WF_END_DECLARATIONS

#endif
