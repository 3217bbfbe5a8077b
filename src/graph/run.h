// Queues the steps of a plan.
#ifndef WEFT_GRAPH_RUN_H
#define WEFT_GRAPH_RUN_H

#include "graph/plan.h"

// Lets go of graph_lock while it launches. On success, the step's results are stored nodes.
wf_status run_step(const struct walk *walk, const struct step *step);

#endif
