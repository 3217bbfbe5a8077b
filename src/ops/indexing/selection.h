// Which elements of a layout a list of NumPy subscripts picks. Use it inside an operation.
#ifndef WEFT_OPS_SELECTION_H
#define WEFT_OPS_SELECTION_H

#include "ops/core/expr.h"

#include <weft/indexing.h>

// A subscript that is an array. A mask covers as many axes as it has, and integers cover one.
struct picker {
    struct node *node;
    int axis;        // its first in the selection's layout
    int source_axis; // and in the array that is indexed, for messages
};

struct selection {
    struct layout layout; // with integers, slices and new axes applied
    struct picker pickers[WF_MAX_RANK];
    int picker_count;
    int picked_axis; // where the pickers' common shape goes among the axes that they leave
};

bool subscripts_have_arrays(wf_subscripts subscripts);

wf_status selection_from_subscripts(const struct layout *source, wf_subscripts subscripts,
                                    struct selection *selection);

// Drops the axes that the pickers cover from the layout, and gives what they add to its offset, in
// their common shape. With `checks_now`, waits to check the integers; otherwise they fault later.
struct node *selection_resolve(struct selection *selection, bool checks_now);

// Like expr_checked_index, but fails now if the host has seen an index that is out of range.
struct node *selection_checked_index(const struct picker *picker, int64_t size);

// Like expr_checked_index, in any integer dtype, but an index out of range fails here and now.
struct node *selection_verified_index(const struct picker *picker, int64_t size);

// The position of every element of a resolved selection, in a source of `count` elements.
struct node *selection_positions(const struct selection *selection, struct node *offsets,
                                 int64_t count);

// The positions that a layout covers, in a source of `count` elements.
struct node *expr_layout_positions(wf_device *device, const struct layout *layout, int64_t count);

wf_status check_integer_indices(const struct node *indices);

#endif
