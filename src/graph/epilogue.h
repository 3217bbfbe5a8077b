// Elementwise work on a routine's output, done by the routine's own kernel in place of a launch.
#ifndef WEFT_GRAPH_EPILOGUE_H
#define WEFT_GRAPH_EPILOGUE_H

#include "graph/plan.h"

struct planned_epilogue {
    struct epilogue text; // with no arguments or result yet
    const struct argument_source *sources;
    int node; // that it stores
    bool keeps_output;
};

// If `group` is a call that can do the work of the next group too, gives that work. Otherwise NULL.
wf_status epilogue_plan(const struct fusion *fusion, int group, struct arena *arena,
                        const struct planned_epilogue **planned);

wf_status epilogue_run(const struct walk *walk, const struct step *step);

#endif
