// The kernel language: source text -> typed tree -> WGSL, CUDA C or C. See docs/kernel-language.md.
#ifndef WEFT_LANG_LANG_H
#define WEFT_LANG_LANG_H

#include "base/arena.h"
#include "base/dtype.h"
#include "base/text.h"

// Closes an open type or constant: {"T", "float"}, {"TILE", "16"}.
struct lang_definition {
    const char *name;
    const char *value;
};

// Makes one function of another source callable as `alias`. Its other names stay private.
//
// In a trusted request, a source that starts with `extern` is an extension of the kernel. It is
// trusted, sees the definitions and every alias, and may add parameters, which follow the kernel's
// own in the order of their declarations: `extern const float x[]; extern int n;`. One that adds
// none starts with `extern;`. Imports of the same text share one extension.
struct lang_import {
    const char *alias;
    const char *source;
    const char *function;
};

struct lang_request {
    const char *source;
    const char *file;  // for messages; may be NULL
    int first_line;    // of the source inside `file`; 0 means 1
    const char *entry; // NULL picks the source's only kernel
    const struct lang_definition *definitions;
    size_t definition_count;
    const struct lang_import *imports;
    size_t import_count;
    uint32_t block[3]; // 0 means 1
    // Weft's own kernels: no run-time checks of bounds, vector alignment or loops cut short.
    bool trusted;
    // The source never changes or ends, so a cache in memory may know it by its address.
    bool source_is_static;
};

enum lang_access {
    LANG_SCALAR,
    LANG_READ,   // const T a[]
    LANG_WRITE,  // T a[]
    LANG_ATOMIC, // atomic T a[]
};

struct lang_parameter {
    const char *name;
    wf_dtype dtype;
    enum lang_access access;
};

struct lang_module;

// Parses and checks. The module keeps no pointer into the request.
wf_status lang_compile(const struct lang_request *request, struct lang_module **module);
void lang_module_free(struct lang_module *module);
const char *lang_kernel_name(const struct lang_module *module);
const struct lang_parameter *lang_parameters(const struct lang_module *module, size_t *count);

// Whether the kernel can tell the grid's axes apart, so that a long grid cannot be folded.
bool lang_sees_grid_shape(const struct lang_module *module);

// What the size of an array that the kernel writes says about the threads that it needs.
enum lang_coverage {
    LANG_THREAD_FOR_EACH, // as far as the text shows
    LANG_SCATTERED, // atomic, or written at loaded indices, by a thread for each of some array
    LANG_NOT_SHOWN, // an element may take several threads
};

// A launch that covers an array spreads it over the block's axes up to this one.
static inline int lang_last_axis(const uint32_t block[3]) {
    return block[2] > 1 ? 2 : block[1] > 1;
}

enum lang_coverage lang_coverage(const struct lang_module *module, size_t parameter);

// Whether code that is not trusted has a loop that is not unrolled.
bool lang_has_loop(const struct lang_module *module);

// The dtypes of the result and then the parameters of the overload that the kernel calls first.
// Its first statement must be that call, on constants.
void lang_first_call(const struct lang_module *module, wf_dtype *dtypes);

// Appends the names of the source's kernels in their order, each with its closing zero.
wf_status lang_list_kernels(const struct lang_request *request, struct text *names);

enum lang_dialect {
    LANG_WGSL,
    LANG_CUDA,
    LANG_C, // for the host's processors
};

// Where a WebGPU driver's own arithmetic falls short. Printed code makes up for each.
enum lang_flaw {
    // Each flaw of float is followed by that of double.
    LANG_SPLITS_FMA = 1 << 0,
    LANG_ROUGH_DIVISION = 1 << 2,
    LANG_ROUGH_ROOT = 1 << 4,
    LANG_FLUSHES_SUBNORMALS = 1 << 6,
    LANG_COMPARES_NAN_WRONGLY = 1 << 8,
};

static inline uint32_t lang_flaw_of(uint32_t flaws, wf_dtype dtype) {
    return flaws << (dtype == WF_FLOAT64);
}

struct lang_target {
    enum lang_dialect dialect;
    // The rest is for WGSL alone.
    bool has_int64;
    bool has_float64; // counts only together with has_int64
    bool is_software; // in the one way that matters here: it cuts a thread's loops short
    // That driver never splits an fma, which makes guards free, and converts halves as IEEE says.
    bool is_nvidia;
    bool walks_every_path; // SwiftShader: see print_open_detour
    uint32_t flaws;
    bool feigns_flaws;      // spoils the driver's arithmetic beneath the prelude, for tests
    uint32_t max_bindings;  // accesses of different widths share a binding to fit; 0 means any
    uint32_t subgroup_size; // 0 unless subgroups exist and always have this size
    // Arguments that fit are push constants; others are a uniform buffer at group 1, binding 0.
    uint32_t push_constant_bytes;
    // An array larger than one binding lies in several of `segment_bytes` each (a power of two),
    // from the start of the first. One count for each parameter; NULL means one binding each.
    // Where a count is a power of two, later segments wrap around to the first binding.
    const uint32_t *segment_counts;
    uint64_t segment_bytes;
};

enum lang_field_kind {
    LANG_FIELD_SCALAR,     // the parameter's value, converted to `dtype`
    LANG_FIELD_ADDRESS,    // CUDA: the array's pointer; WGSL: its offset in its binding / 16
    LANG_FIELD_LENGTH,     // len(parameter)
    LANG_FIELD_DIM,        // dim(parameter, detail)
    LANG_FIELD_FAULT_SLOT, // the first of the fault array's words that this launch owns
    LANG_FIELD_CONSTANT,   // the bits `detail`, which the driver's optimiser must not know
};

// Stands for the device's array of fault words where a parameter's index is expected.
#define LANG_FAULT_ARRAY (-1)

// One member of the block of launch arguments. `dtype` has 4 or 8 bytes.
struct lang_field {
    enum lang_field_kind kind;
    int parameter;
    uint32_t detail;
    wf_dtype dtype;
    uint32_t offset;
};

// Gives a scalar's value, or a length or size, for one launch.
typedef wf_status lang_field_reader(const void *launch, const struct lang_field *field,
                                    uint64_t *bits);

// Refuses a launch that breaks a precondition of a scope or map.
wf_status lang_check_launch(const struct lang_module *module, const uint32_t grid[3],
                            lang_field_reader *read, const void *launch);

// WGSL: binding i of group 0, always read_write. An array may have several.
struct lang_binding {
    int parameter;
    uint32_t segment;
};

// A place where a kernel can fail at run time.
struct lang_fault_site {
    wf_status code;
    const char *message;
    bool has_values; // which the launch records for the message's placeholders
};

// What C's entry point runs: the blocks from `first` up to `end`, counted with x fastest. `scratch`
// has as many bytes as the `uint64_t` named weft_scratch_bytes says, on a boundary of 64.
typedef void lang_c_entry(const void *arguments, const uint32_t grid[3], uint64_t first,
                          uint64_t end, void *scratch);

// The entry point is named weft_main. On CUDA the fields are its parameters, in order.
struct lang_output {
    struct text source;
    const struct lang_field *fields;
    size_t field_count;
    uint32_t argument_bytes;
    bool uses_push_constants;
    const struct lang_binding *bindings;
    size_t binding_count;
    const struct lang_fault_site *fault_sites;
    size_t fault_site_count;
    uint32_t shared_bytes;
    bool has_simd_loops; // that the C compiler is to vectorise
    struct arena arena;
};

wf_status lang_print(const struct lang_module *module, const struct lang_target *target,
                     struct lang_output *output);
void lang_output_free(struct lang_output *output);

enum {
    // A launch that can fail owns this many words, all zero. A failure sets the first.
    LANG_FAULT_WORDS = 8
};

// Writes the message for the words that a failed launch left, and gives its code.
wf_status lang_describe_fault(const struct lang_fault_site *sites, size_t site_count,
                              const uint32_t words[LANG_FAULT_WORDS], char *message,
                              size_t capacity);

// A number that a kernel can pass to `fail` for {name}. The name must never change or end.
uint32_t lang_number_name(const char *name);

#endif
