// The typed tree. Expressions have no side effects and no arithmetic on vectors: the parser turns
// assignments, calls and short circuits into statements, and vector arithmetic into components.
#ifndef WEFT_LANG_TREE_H
#define WEFT_LANG_TREE_H

#include "lang/unit.h"

enum {
    MAX_ARRAY_RANK = 5 // four axes, and the components where the elements are vectors
};

enum storage {
    STORAGE_LOCAL,
    STORAGE_TABLE, // a constant array at file scope
    STORAGE_SHARED,
    STORAGE_SCALAR_ARGUMENT,
    STORAGE_ARRAY_ARGUMENT,
};

// What subnormal.c knows of a variable or a function's result.
struct taint {
    bool may_be_subnormal;
    struct flow *flows; // to those that may be if this one is
};

// The least that a value gains from one block to the next, along each axis: see coverage.c.
struct growth {
    float step[3];
    int unknown_factors[3]; // that the step is multiplied by
};

struct variable {
    const struct token *name; // NULL for a temporary
    uint32_t id;
    enum storage storage;
    struct type type; // of an element, for an array
    int rank;
    uint32_t dims[MAX_ARRAY_RANK];
    uint32_t element_count;
    int parameter;
    bool is_const;
    bool is_atomic;
    bool is_assigned; // after its declaration
    // Shared memory always holds scalars. These say what it was declared with.
    bool is_shared_scalar;
    int shared_width;
    // The widths of the accesses to memory, each its own bit.
    uint8_t read_widths;
    uint8_t write_widths;
    bool changes_in_loop;
    bool holds_loaded;    // as far as the parser has read
    bool is_scattered;    // written at an index that was loaded
    bool keeps_pace;      // reached at an index that grows as the threads do
    struct growth growth; // of its latest value, as far as the parser has read
    struct taint taint;
    uint32_t shared_index;
    const struct chunk *last_link; // of the chain on an array parameter
    const struct term *initial;
    struct term **elements; // the initial values of an array; those left out are NULL
};

enum operation {
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_REMAINDER,
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_SHIFT_LEFT, // the count is a uint below the width
    OPERATION_SHIFT_RIGHT,
    OPERATION_MIN,
    OPERATION_MAX,
    OPERATION_MULTIPLY_HIGH,
    OPERATION_LESS,
    OPERATION_AT_MOST,
    OPERATION_EQUAL,
    OPERATION_NOT_EQUAL,
    OPERATION_NEGATE,
    OPERATION_NOT,
    OPERATION_ABS,
    OPERATION_IS_NAN,
    OPERATION_POPCOUNT,
    OPERATION_LEADING_ZEROS,
    OPERATION_TRAILING_ZEROS,
    OPERATION_FMA,
    OPERATION_SELECT, // if true, if false, condition
    // For atomics alone.
    OPERATION_EXCHANGE,
    OPERATION_COMPARE_EXCHANGE,
    OPERATION_LOAD,
    OPERATION_STORE,
};

enum position {
    POSITION_THREAD,
    POSITION_BLOCK,
    POSITION_GRID_SIZE,
};

enum shuffle {
    SHUFFLE_INDEX,
    SHUFFLE_XOR,
    SHUFFLE_UP,
    SHUFFLE_DOWN,
};

enum term_kind {
    TERM_NOTHING,
    TERM_CONSTANT, // `bits`, sign-extended for a signed integer
    TERM_PLACE,    // in the parser alone: a variable or element that is not yet read or written
    TERM_VARIABLE,
    TERM_ELEMENT,   // of `variable`, with an operand for each index
    TERM_COMPONENT, // `detail` of a vector
    TERM_VECTOR,
    TERM_OPERATION, // `detail` is the operation; the first operand has the type it works in
    TERM_CAST,
    TERM_BITCAST, // between a float and the unsigned integer of its size
    TERM_CALL,
    TERM_NATIVE,   // the target's own function, named by `token`
    TERM_POSITION, // `detail` is the position, `bits` the axis
    TERM_LENGTH,
    TERM_DIM,     // `detail` is the axis
    TERM_ATOMIC,  // `detail` is the operation, the first operand the element
    TERM_SHUFFLE, // of a uint, with a lane or distance; `detail` is the kind, `bits` the warp's
                  // size
    TERM_BALLOT,  // `bits` is the warp's size
};

struct term {
    enum term_kind kind;
    struct type type;
    int detail;
    uint8_t count;
    uint8_t depth;
    bool is_weak;      // it has yet to take a float type: see weak.c
    bool is_loaded;    // it depends on what memory holds
    bool is_bare;      // printed as the target's operator, with no guard
    bool is_guarded;   // may not be, or is too costly to be, computed ahead of its condition
    uint8_t agreement; // the value is known to be the same within warps of this size
    const struct token *token;
    union {
        uint64_t bits;
        struct variable *variable;
        struct function *function;
    };
    const struct chunk *chunk; // through which a place or element is reached
    struct term *operands[];
};

enum statement_kind {
    STATEMENT_DECLARE,
    STATEMENT_ASSIGN,
    STATEMENT_EVALUATE,
    STATEMENT_IF,
    STATEMENT_LOOP, // `body`, then `other`, until a break
    STATEMENT_ONCE, // a block that a break leaves
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_RETURN,
    STATEMENT_BARRIER,
    STATEMENT_HOLD_LOADS, // keeps the target's compiler from moving earlier loads past it
    STATEMENT_PREFETCH,   // the element that `value` would load
    STATEMENT_CHECK,      // records a fault unless `value` holds
    STATEMENT_RECORD,     // keeps `value` as word number `word` of the values for a fault
    STATEMENT_CHUNK,      // marks where a chunk was made, for the safety checks
};

struct block {
    struct statement *first;
    struct statement *last;
};

struct statement {
    enum statement_kind kind;
    const struct token *token;
    struct statement *next;
    struct term *value;
    union {
        struct variable *variable;
        struct term *target;
        struct lang_fault_site *fault;
        const struct chunk *chunk;
        bool is_continued;
        uint32_t word;
    };
    // Of a `simd for`: `counter < bound`, which the first statement of its body tests.
    const struct term *simd_test;
    struct block body;
    struct block other;
};

struct function {
    const struct declaration *declaration;
    struct type result;
    struct variable **parameters;
    size_t parameter_count;
    const struct token *body_start;
    struct block body;
    bool has_body; // a library function gets its body when it is printed
    bool is_being_parsed;
    bool takes_no_subnormals; // a library function, as printed for such arguments
    struct taint result_taint;
    size_t weight; // terms, with every call inlined
};

// What the arguments of a map must meet, where the host may be able to tell before a launch.
struct precondition {
    const struct term *holds;
    const char *message;
    const struct precondition *next;
};

struct lang_module {
    struct arena arena;
    struct unit *units; // the main one, then the imports
    size_t unit_count;
    const struct function *kernel;
    struct variable **arguments; // the kernel's parameters, then those of its extensions
    struct lang_parameter *parameters;
    size_t parameter_count;
    uint32_t block[3];
    uint32_t variable_count;
    bool is_unchecked;
    bool is_trusted;
    bool barriers_order_arrays; // though it is trusted
    bool has_untrusted_loop;
    bool sees_grid_shape;
    const struct token *needs_flat_grid; // a map_2d from GRID
    uint32_t ids_per_block;              // in the finest scope that is numbered across the grid
    const struct precondition *preconditions;
};

static inline uint32_t lang_block_threads(const struct lang_module *module) {
    return module->block[0] * module->block[1] * module->block[2];
}

// Weft's own kernels for a CPU have one thread in a block, whose shared memory is its workspace.
static inline bool lang_works_alone(const struct lang_module *module) {
    return module->is_trusted && lang_block_threads(module) == 1;
}

static inline bool lang_is_memory(const struct variable *variable) {
    return variable->storage == STORAGE_SHARED || variable->storage == STORAGE_ARRAY_ARGUMENT;
}

static inline bool lang_is_constant(const struct term *term) {
    return term->kind == TERM_CONSTANT;
}

static inline struct type lang_scalar(wf_dtype dtype) {
    return (struct type){dtype, 1};
}

static inline bool lang_same_type(struct type a, struct type b) {
    return a.dtype == b.dtype && a.width == b.width;
}

#define DTYPE_BIT(dtype) (1u << (dtype))

// ---- constant.c: values as the bits that a TERM_CONSTANT holds ----

uint64_t lang_wrap(wf_dtype dtype, uint64_t bits);
double lang_constant_value(wf_dtype dtype, uint64_t bits);
uint64_t lang_constant_cast(wf_dtype from, uint64_t bits, wf_dtype to);
uint64_t lang_constant_from_value(wf_dtype dtype, double value);
uint64_t lang_fold(enum operation operation, wf_dtype dtype, const uint64_t operands[3]);

#endif
