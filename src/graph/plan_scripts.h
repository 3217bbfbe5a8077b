#ifndef WEFT_GRAPH_PLAN_SCRIPTS_H
#define WEFT_GRAPH_PLAN_SCRIPTS_H

#include "graph/plan.h"

// Marks the stretches of steps that a script takes in fewer launches. It may reorder the steps.
wf_status plan_scripts(struct fusion *fusion, struct plan *plan);

#endif
