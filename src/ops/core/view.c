#include "ops/core/view.h"

#include "base/memory.h"
#include "ops/core/handle.h"

#ifdef __SANITIZE_ADDRESS__
#define MAX_SPARES 0 // reuse would hide a use after free
#else
#define MAX_SPARES 256
#endif

// It outlives its handle for as long as a view of it does, but keeps no value alive.
struct view {
    size_t references;
    struct view *source; // NULL for a base
    wf_array handle;     // wf_none() once that has left
    bool is_read_only;
    struct layout region;
    struct node *new_value; // during view_rebind
};

// Programs make and drop views at a great rate.
static struct view *spares;
static int spare_count;

static struct view *allocate(void) {
    struct view *view = spares;
    if (!view) return mem_alloc(sizeof *view);
    spares = view->source;
    spare_count--;
    return view;
}

static void recycle(struct view *view) {
    if (spare_count == MAX_SPARES) {
        mem_free(view);
        return;
    }
    view->source = spares;
    spares = view;
    spare_count++;
}

// Only the axes in use, as copying the whole struct costs as much as the rest of a view.
static void copy_layout(struct layout *to, const struct layout *from) {
    to->offset = from->offset;
    to->shape.rank = from->shape.rank;
    for (int axis = 0; axis < from->shape.rank; axis++) {
        to->shape.dims[axis] = from->shape.dims[axis];
        to->strides[axis] = from->strides[axis];
    }
}

static bool is_live(const struct view *view) {
    return view->handle.kind == WF_KIND_HANDLE;
}

static void release(struct view *view) {
    while (view && --view->references == 0) {
        struct view *source = view->source;
        recycle(view);
        view = source;
    }
}

void view_leave(struct view *view) {
    if (!view) return;
    view->handle = wf_none();
    release(view);
}

static struct view *view_of(wf_array x) {
    return handle_node(x) ? *handle_view(x) : NULL;
}

// The record of `x` for making a view of it, or NULL if it needs a new one as a base. Skipping the
// sources that have ended keeps a line of views that each replace the last from growing.
static struct view *view_as_source(wf_array x) {
    struct view *view = view_of(x);
    while (view && view->source && !is_live(view->source)) {
        struct view *ended = view->source;
        if (!ended->source) {
            if (view->references > 1) break; // other regions are measured from that base
            release(view);
            return *handle_view(x) = NULL;
        }
        view->source = ended->source;
        view->source->references++;
        release(ended);
    }
    return view;
}

static struct view *attach(wf_array x, struct view *source) {
    struct view *view = *handle_view(x) = allocate();
    if (!view) return NULL;
    view->references = 1;
    view->source = source;
    view->handle = x;
    view->is_read_only = false;
    if (source) source->references++;
    return view;
}

void view_region(wf_array x, const struct node *node, struct layout *region) {
    const struct view *view = view_as_source(x);
    if (view && !view->is_read_only)
        copy_layout(region, &view->region);
    else
        layout_dense(region, &node->shape);
}

wf_status view_mark(wf_array x, wf_array source, const struct layout *region) {
    if (!handle_node(source)) return WF_OK; // a host number
    struct view *parent = view_as_source(source);
    if (!parent) {
        parent = attach(source, NULL);
        if (!parent) return WF_ERROR_MEMORY;
        layout_dense(&parent->region, &handle_node(source)->shape);
    }
    struct view *view = attach(x, parent);
    if (!view) return WF_ERROR_MEMORY;
    view->is_read_only = !region || parent->is_read_only;
    if (region) copy_layout(&view->region, region);
    return WF_OK;
}

// The first in the line of `view` that still has a handle, not counting `view`; or NULL.
static const struct view *oldest_source(const struct view *view) {
    const struct view *oldest = NULL;
    while (view && (view = view->source))
        if (is_live(view)) oldest = view;
    return oldest;
}

bool view_has_source(wf_array x) {
    return oldest_source(view_of(x)) != NULL;
}

struct node *view_base(wf_array x, struct layout *region) {
    const struct view *view = view_of(x), *oldest = oldest_source(view);
    struct node *value = op_handle_input(oldest ? oldest->handle : x);
    if (!value) return NULL;
    if (!oldest) return layout_dense(region, &value->shape), value;
    if (view->is_read_only)
        return op_fail(WF_ERROR_VALUE,
                       "the view is read-only: it is a broadcast, windows, or a reshape that had "
                       "to copy. Assign to the array that it came from, or to a wf_copy of it");
    copy_layout(region, &view->region);
    if (!oldest->source) return value;
    // The base has ended, and all that can still be seen of it is this part.
    const struct view *base = oldest;
    while (base->source) base = base->source;
    struct node *blank = op_hold(node_blank(value->device, value->dtype, &base->region.shape));
    return op_hold(node_update(blank, &oldest->region, value));
}

wf_status view_rebind(wf_array x, struct node *base) {
    struct view *first = view_of(x);
    if (!oldest_source(first)) {
        handle_rebind(x, base);
        return WF_OK;
    }
    // All or none of them change.
    for (struct view *view = first; view; view = view->source)
        if (is_live(view) && !(view->new_value = op_hold(node_view(base, &view->region))))
            return error_code();
    for (struct view *view = first; view; view = view->source)
        if (is_live(view)) handle_rebind(view->handle, view->new_value);
    return WF_OK;
}
