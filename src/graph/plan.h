// A plan is everything that evaluating a walk takes, worked out once for all walks of its
// structure.
#ifndef WEFT_GRAPH_PLAN_H
#define WEFT_GRAPH_PLAN_H

#include "graph/codegen/codegen.h"
#include "graph/fusion/fusion.h"

enum {
    NO_NODE = -1,
    STEP_MAX_BUFFERS = NEST_MAX_STORES + NEST_SPARE,
};

struct planned_launch {
    struct fused_kernel fused;
    struct kernel *kernel;
    struct launch launch;
};

// An output, or scratch memory.
struct planned_buffer {
    uint64_t bytes;
    int node;  // that it becomes, or NO_NODE
    int donor; // a node that is dead after the step and gives up its buffer, or NO_NODE
};

struct planned_ports {
    struct fused_kernel code;
    struct port_form forms[MAX_PORTS];
    bool has_epilogue;
    bool drops_result; // the epilogue is all that needs it
};

// Stands for so many steps, from its own on. Those are compiled only if it turns them down.
struct planned_script {
    int step_count, node_count;
    const int *nodes;
};

// A routine's results follow the planned buffers, which are then its epilogue's.
struct step {
    const struct routine *routine; // or NULL
    int tuned;                     // the node that it computes
    int group, stages;             // it has several stages if it is a pipeline, from that group on
    struct planned_script script;
    const struct planned_ports *ports;
    int buffer_count, launch_count;
    struct planned_buffer *buffers;
    struct planned_launch *launches;
};

struct plan {
    struct arena arena;
    int step_count;
    struct step *steps;
    size_t bytes; // roughly what it holds
};

// The kernels are written but not yet compiled.
wf_status plan_build(struct fusion *fusion, struct plan **plan);
// Makes the kernel's sliding offsets relative to the origins of their lineages.
void plan_follow_origins(const struct walk *walk, struct fused_kernel *fused);
// Leaves out what is compiled, and what scripts stand for.
wf_status plan_compile(struct plan *plan, wf_device *device);
void plan_free(void *pointer);

#endif
