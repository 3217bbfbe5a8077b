// A port is how a routine's kernels reach an operand: through functions that the fuser writes from
// the expression around the routine. For the port NAME and coordinates i, j, ... they are
//
//     T load_NAME(i, j, ...)            void store_NAME(i, j, ..., T element)
//     T4 load_NAME4(i, j, ...)          void store_NAME4(i, j, ..., T4 elements)
//
// The second pair moves four neighbours along one coordinate, which is then a multiple of 4. Every
// element that a kernel names must exist, and it stores each one once.
#ifndef WEFT_KERNELS_PORT_H
#define WEFT_KERNELS_PORT_H

#include "base/shape.h"
#include "device/device.h"

enum {
    PORT_MAX_COORDINATES = 4,
    MAX_PORTS = 5,
    MAX_KERNEL_ARGUMENTS = 512, // in all that the fuser writes, with a routine's own
};

// What a library call beside the kernels needs.
enum port_demand {
    PORT_ANY,
    PORT_IN_MEMORY, // with any strides; an output is stored as it is
    PORT_DENSE,
};

// What a routine asks for.
struct port {
    const char *name; // NULL for none
    int coordinate_count;
    // The operand's axes that each coordinate counts through in row-major order, as bits.
    uint32_t axes[PORT_MAX_COORDINATES];
    uint32_t vector_coordinates; // along which the kernels can move four elements, as bits
    int64_t reads;               // of each element, roughly
    enum port_demand demand;
};

// What the fuser made of it.
struct port_form {
    int along;        // of the vector coordinates, the one that runs most densely through memory
    bool has_vectors; // the functions for four elements exist, and move along that one
};

// The functions of all of a routine's ports. Their arguments follow a kernel's own.
struct port_code {
    const struct lang_import *imports;
    size_t import_count;
    const struct argument *arguments;
    size_t argument_count;
    const struct port_form *forms; // for each input, and then for the first output
    bool has_epilogue;             // storing does more than write that output
};

// One coordinate, which counts through all elements.
static inline struct port port_flat(const char *name, int64_t reads) {
    return (struct port){name, 1, {UINT32_MAX}, .reads = reads};
}

#endif
