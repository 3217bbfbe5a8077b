#include "ops/indexing/masked.h"

#include "kernels/threshold.h"
#include "ops/core/handle.h"
#include "ops/core/number.h"
#include "ops/indexing/selection.h"

enum {
    MAX_UNCOUNTED_BYTES = 1 << 30, // a program that collects selections would keep every source
};

bool masked_may_defer(const struct node *x, const struct node *mask) {
    return mask->dtype == WF_BOOL && mask->shape.rank > 0 && x->count > 0 && mask->count > 0 &&
           mask->device == x->device &&
           handle_uncounted_bytes() < threshold(device_traits(x->device), MAX_UNCOUNTED_BYTES);
}

struct node *masked_count(wf_array x) {
    struct node *mask, *whole = handle_uncounted(x, &mask);
    if (!op_hold(node_retain(whole)) || !op_hold(node_retain(mask))) return NULL;
    struct node *selected = expr_select(whole, mask);
    // During the wait, another thread may have counted, assigned or released it.
    if (selected && handle_uncounted(x, &mask) == whole) handle_rebind(x, selected);
    return selected;
}

struct node *masked_common(const wf_array *operands, int count) {
    struct node *common = NULL;
    wf_shape shape = {0};
    int rank = 0, ordinary_rank = 0;
    for (int i = 0; i < count; i++) {
        struct node *mask = NULL, *node = handle_node(operands[i]);
        if (!node) node = handle_uncounted(operands[i], &mask);
        if (!node) continue;
        if (mask && common && (!node_is_same(mask, common) || node->shape.rank != rank))
            return NULL;
        if (!shape_broadcast(&shape, &node->shape)) return NULL;
        if (mask)
            common = mask, rank = node->shape.rank;
        else if (node->shape.rank > ordinary_rank)
            ordinary_rank = node->shape.rank;
    }
    return common && ordinary_rank <= rank - common->shape.rank ? op_hold(node_retain(common))
                                                                : NULL;
}

struct node *masked_terms(wf_array x, wf_axes *axes, struct node **mask) {
    struct node *own, *whole = handle_uncounted(x, &own);
    *mask = NULL;
    if (!whole || (axes->keep_dims && own->shape.rank > 1)) return op_input(x);
    int merged = own->shape.rank - 1; // axes that the selection lacks
    wf_shape selected = {.rank = whole->shape.rank - merged}, spread = own->shape;
    const struct node *like = expr_empty(whole, &selected);
    if (!like) return NULL;
    uint32_t reduced = op_axes(like, axes);
    // An error's message has the true shape.
    if (reduced == AXES_FAILED || !(reduced & 1)) return op_input(x);
    axes->count = 0;
    for (int axis = 0; axis < whole->shape.rank; axis++) {
        if (axis <= merged || reduced >> (axis - merged) & 1) axes->axes[axes->count++] = axis;
        if (axis > merged) spread.dims[spread.rank++] = 1;
    }
    *mask = expr_reshape(own, &spread);
    return *mask ? whole : NULL;
}
