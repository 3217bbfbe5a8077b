// What lets a write to a view reach the array that it came from. Use it inside an operation.
//
// A view's handle names a value like any other, and also knows its region of its base: the first
// array in its line that is no view. A write updates the base, and then the view and every handle
// between the two name their parts of the result.
#ifndef WEFT_OPS_VIEW_H
#define WEFT_OPS_VIEW_H

#include "ops/core/op.h"

// Where `x`, whose value is `node`, lies in the dense layout of its base.
void view_region(wf_array x, const struct node *node, struct layout *region);

// Makes the new handle `view` one of `source`. With a NULL region it refuses writes.
wf_status view_mark(wf_array view, wf_array source, const struct layout *region);

// Whether a write to `x` has another handle to reach.
bool view_has_source(wf_array x);

// The present value of the array that a write to `x` changes, and the region of `x` in it.
struct node *view_base(wf_array x, struct layout *region);

// Rebinds `x` and the handles that it came from, given the new value of what view_base gave.
wf_status view_rebind(wf_array x, struct node *base);

// For a handle that ends or is given another array. Takes NULL.
struct view;
void view_leave(struct view *view);

#endif
