// Gives a stored node, or a routine's input, loops of its own.
#include "graph/codegen/schedule.h"
#include "graph/fusion/fusion.h"

enum {
    MAX_SPLITS = 4,
};

bool fusion_can_schedule(struct fusion *fusion) {
    struct schedule schedule;
    if (!fusion->nest->roles[AXIS_WIDE]) return true;
    nest_assign(fusion->trial, fusion->nest);
    return schedule_nest(fusion->trial, fusion->traits, true, &schedule);
}

// `span` has the elements of the node, or of an update's region, and no axis of size 1.
static bool lower_over(struct fusion *fusion, int group, int index, const wf_shape *span,
                       struct refusal *refusal) {
    const struct node *node = fusion_node(fusion, index);
    struct nest *nest = fusion->nest;
    struct layout dense;
    struct sharing sharing;
    layout_dense(&dense, span);
    struct access access;
    bool is_lowered;
    do {
        nest_clear(nest);
        access = nest_span(nest, &dense);
        is_lowered = lower_store(fusion, group, index, &access, &sharing, refusal);
    } while (!is_lowered && refusal->has_split_sum);
    if (!is_lowered || group == PORT_GROUP) return is_lowered;
    if (node->kind == NODE_UPDATE) {
        struct layout region = update_region(node);
        access_compose(nest, &access, &region, &access);
        access.slides_with = 1 + walk_sliding_lineage(fusion->walk, node);
        nest->stores[0].access = nest_add_access(nest, &access);
        // A large region is better written straight into a new buffer.
        *refusal = (struct refusal){.node = input_index(node, 1), .cut = CUT_OVERLAP};
        if (node->inputs[1]->count * 2 < node->count &&
            fusion->facts[refusal->node].cut == CUT_NONE &&
            !fusion_can_overwrite(nest, input_index(node, 0), &nest->stores[0]))
            return false;
    }
    if (fusion_can_schedule(fusion)) return true;
    if (nest_wide_scan(nest)) {
        *refusal =
            (struct refusal){.node = lower_scan_to_store(fusion, index), .cut = CUT_KERNEL_FULL};
        return false;
    }
    *refusal = (struct refusal){.node = -1, .cut = CUT_FEW_LONG_ROWS};
    for (int i = nest->value_count - 1; i >= 0; i--)
        if (value_is_wide(nest, &nest->values[i]) && nest->values[i].node != index)
            refusal->node = nest->values[i].node;
    return false;
}

// Where a reshape merged axes that strides cannot, the loops try taking them apart again.
static bool lower_root(struct fusion *fusion, int group, int index, const wf_shape *shape,
                       struct refusal *refusal) {
    wf_shape span = shape_squeezed(shape);
    if (lower_over(fusion, group, index, &span, refusal)) return true;
    struct refusal latest = *refusal;
    for (int splits = 0; latest.inner_extent && splits < MAX_SPLITS && span.rank < WF_MAX_RANK;
         splits++) {
        for (int axis = span.rank++; axis > latest.axis; axis--)
            span.dims[axis] = span.dims[axis - 1];
        span.dims[latest.axis] /= latest.inner_extent;
        span.dims[latest.axis + 1] = latest.inner_extent;
        if (lower_over(fusion, group, index, &span, &latest)) return true;
    }
    return false;
}

bool fusion_lower_alone(struct fusion *fusion, int index, struct refusal *refusal) {
    const struct node *node = fusion_node(fusion, index);
    return lower_root(fusion, NO_GROUP, index,
                      node->kind == NODE_UPDATE ? &node->inputs[1]->shape : &node->shape, refusal);
}

bool fusion_lower_port(struct fusion *fusion, int index, struct refusal *refusal) {
    return lower_root(fusion, PORT_GROUP, index, &fusion_node(fusion, index)->shape, refusal);
}
