// Plans the ports of a step that runs a routine.
#ifndef WEFT_GRAPH_PLAN_ROUTINE_H
#define WEFT_GRAPH_PLAN_ROUTINE_H

#include "graph/plan.h"

// Gives NULL if the routine has no ports. With an epilogue, they do the work of the next group too.
wf_status plan_ports(struct fusion *fusion, int group, struct arena *arena,
                     const struct planned_ports **planned);

#endif
