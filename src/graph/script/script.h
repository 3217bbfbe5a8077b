// A script runs small work with no plan. Each stored node is a statement in a table of sizes,
// strides and addresses, and one kernel holds the code of every form that the statements have. A
// block takes a run of small statements in turn, and independent ones share a launch.
#ifndef WEFT_GRAPH_SCRIPT_SCRIPT_H
#define WEFT_GRAPH_SCRIPT_SCRIPT_H

#include "graph/walk.h"

struct script;

enum {
    // One block gets through so many points in about the time of a launch.
    SCRIPT_BLOCK_POINTS = 4096,
};

bool script_takes(const struct node *node);

// Each of these gives NULL, and no error, where the work is better planned.

// For all of a walk, where that looks like a loop over slices.
wf_status script_write_walk(const struct walk *walk, struct script **script);
// For some of its nodes. Only those are stored, so the plan for the others still holds.
wf_status script_write_nodes(const struct walk *walk, const int *nodes, int count,
                             struct script **script);

// `has_run` is false where the device cannot bind its arrays together.
wf_status script_run(struct script *script, bool *has_run);

wf_status script_explain(struct script *script, struct text *text);

#endif
