// Any bytes as a slice string: what parses must select only elements that exist.
#include "base/memory.h"
#include "ops/indexing/selection.h"
#include "ops/indexing/slice_string.h"

#include <stdlib.h>
#include <string.h>

static void check_inside(const struct layout *layout, int64_t count) {
    if (shape_count(&layout->shape) == 0) return;
    int64_t lowest = layout->offset, highest = layout->offset;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t reach = (layout->shape.dims[axis] - 1) * layout->strides[axis];
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    if (lowest < 0 || highest >= count) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *string = mem_zeroed(size + 1, 1);
    if (!string) return 0;
    memcpy(string, data, size);
    struct parsed_slice slice;
    struct layout dense;
    struct selection selection;
    layout_dense(&dense, &(wf_shape){4, {5, 1, (int64_t)1 << 58, 3}});
    if (slice_string_parse(string, &slice) == WF_OK &&
        selection_from_subscripts(&dense, (wf_subscripts){slice.items, slice.count}, &selection) ==
            WF_OK)
        check_inside(&selection.layout, shape_count(&dense.shape));
    mem_free(string);
    return 0;
}
