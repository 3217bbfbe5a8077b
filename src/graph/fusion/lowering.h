// What the parts of lowering share. A function that gives an int gives a value's index, REFUSED, or
// PUSHED when the node's inputs must come first.
#ifndef WEFT_GRAPH_FUSION_LOWERING_H
#define WEFT_GRAPH_FUSION_LOWERING_H

#include "graph/fusion/fusion.h"

struct lowering_frame {
    struct value value;
    int first_value; // the nest's count when this began
    int inputs_left;
    int inputs[APPLY_MAX_INPUTS]; // taken from the end
    int accesses[APPLY_MAX_INPUTS];
};

struct lowering {
    struct fusion *fusion;
    struct nest *nest;
    int group, root;
    int old_values;
    int depth;
    struct summed_axis {
        int product;    // the node that the axis was added for
        int64_t weight; // the terms of one step along it
    } summed[NEST_MAX_AXES];
    uint32_t summed_axes;
    int unrolled_by[NEST_MAX_AXES]; // the node that made each axis short
    int largest_part, largest_size; // the finished node with most values under it
    int repeated; // the costliest node that is computed at several positions, or -1
    uint32_t shared_axes[NEST_MAX_VALUES];
    int shared_count;
    struct refusal refusal;
};

enum {
    REFUSED = -1,
    PUSHED = -2,
};

static inline bool lower_can_shrink(const struct lowering *l) {
    return l->largest_part >= 0 || l->group >= 0;
}

// ---- lower.c ----

int lower_refuse(struct lowering *l, int node, enum cut cut);
int lower_refuse_as_full(struct lowering *l);
// access_compose, which refuses `node` where it fails.
bool lower_compose(struct lowering *l, int node, const struct access *access,
                   const struct layout *view, struct access *result);
int lower_add_value(struct lowering *l, const struct value *value);
int lower_begin_elementwise(struct lowering *l, struct lowering_frame *frame,
                            const struct node *node);

// ---- lower_axes.c ----

int lower_begin_reduction(struct lowering *l, struct lowering_frame *frame, const struct node *node,
                          const struct access *access);
// Gives the product's value, once the frame has its operands'.
int lower_finish_product(struct lowering *l, const struct value *product);
// Where one of a product's summed axes is why a view cannot be followed, splits it for next time.
bool lower_split_sum(struct lowering *l, const struct access *access, const struct layout *view);
int lower_begin_scan(struct lowering *l, struct lowering_frame *frame, const struct node *node,
                     const struct access *access);
int lower_begin_switch(struct lowering *l, struct lowering_frame *frame, const struct node *node,
                       const struct access *access);
// The input that a switch takes all over the access, or -1.
int lower_only_input(const struct lowering *l, const struct node *node, int access);
bool lower_may_repeat_row(const struct lowering *l);

// ---- lower_checks.c ----

// `stored` is the access of the root's store. Gives 0 or REFUSED.
int lower_check(struct lowering *l, const struct access *stored);

#endif
