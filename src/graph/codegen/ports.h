// Writes the functions through which a routine's kernels load and store.
#ifndef WEFT_GRAPH_CODEGEN_PORTS_H
#define WEFT_GRAPH_CODEGEN_PORTS_H

#include "graph/codegen/codegen.h"

// A nest with parallel axes only. A load gives the value of its first store, and stores nothing. A
// store is handed one of its values, in place of loading it.
struct port_nest {
    const struct port *port;
    struct nest *nest;
    int given; // that value, or -1 in a load
    struct axis_list coordinates[PORT_MAX_COORDINATES];
    struct port_form form;
};

// Makes the nest's axes the digits of the coordinates. False if one runs across a border between
// two coordinates, and cannot be split there.
bool port_arrange(struct port_nest *port, const wf_shape *operand,
                  const struct device_traits *traits);

// The text goes into the request's source, and its functions into the imports.
wf_status ports_write(const struct port_nest *ports, size_t count,
                      const struct device_traits *traits, struct arena *arena,
                      struct fused_kernel *code);

#endif
