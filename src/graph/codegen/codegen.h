// From a loop nest to kernel-language text and the recipe for its launch.
#ifndef WEFT_GRAPH_CODEGEN_CODEGEN_H
#define WEFT_GRAPH_CODEGEN_CODEGEN_H

#include "graph/codegen/schedule.h"

enum source_kind {
    SOURCE_BUFFER,   // the slot's buffer
    SOURCE_CONSTANT, // the value of the slot's node
    SOURCE_NUMBER,   // a size, stride or offset
    SOURCE_SLIDING,  // an offset that follows the origin of the slot's lineage
};

struct argument_source {
    enum source_kind kind;
    int slot;
    uint64_t number;
    struct segment_window window; // of a buffer
};

struct fused_kernel {
    struct lang_request request;
    uint64_t blocks;
    uint64_t bytes_moved, work;
    struct argument_source *arguments;
    size_t argument_count;
};

// Everything that `kernel` points to is put in `arena`.
wf_status codegen_write(const struct nest *nest, const struct schedule *schedule,
                        const struct device_traits *traits, struct arena *arena,
                        struct fused_kernel *kernel);

#endif
