// What the files of this folder share.
#ifndef WEFT_GRAPH_SCRIPT_PARTS_H
#define WEFT_GRAPH_SCRIPT_PARTS_H

#include "device/atlas.h"
#include "graph/script/script.h"

enum {
    NONE = -1,
    SCRIPT_MAX_AXES = 6,
    FORM_MAX_VALUES = 64,
    SCRIPT_MAX_FORMS = 48,
    SCRIPT_MAX_KERNELS = 64,
    SCRIPT_MAX_STRANDS = 128, // in one launch
    // A table of up to so many words travels in the launch's arguments.
    SCRIPT_INLINE_WORDS = 96,
    SCRIPT_IN_ARGUMENTS = INT32_MAX, // stands for its place
    SCRIPT_STATEMENT_WORDS = 2 + SCRIPT_MAX_AXES + (FORM_MAX_VALUES + 1) * (2 + SCRIPT_MAX_AXES),
    SCRIPT_WINDOW_WORDS = 1536,
    SCRIPT_THREADS = 512,
    SCRIPT_TERMS_AT_ONCE = 4,
};

// A growing array that keeps its memory from script to script.
#define LIST(type)              \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define LIST_RESERVE(list, needed)  \
    ((needed) <= (list).capacity || \
     mem_reserve((void *)&(list).items, &(list).capacity, needed, sizeof *(list).items))

// What the script makes of one node of the walk. A place is in the order of the pending ones.
struct role {
    uint64_t stamp; // the script's, if the node is part of it
    int uses;
    int level;
    int owner;       // the place of the statement that computes it, or NONE if several do
    int last_reader; // the place of the last statement that needs it
    int last_update; // of the last update to it, or NONE
    int next;        // the node after it in its statement, which starts at the owner's `first`
    int first, value_count;
    int array;            // that holds it, or NONE
    int statement, value; // the last statement that had it, and its number there
    bool is_target, is_stored, survives;
};

// ---- Forms: all of a statement but its numbers ----

enum form_kind {
    FORM_LOAD,
    FORM_CONSTANT,
    FORM_INDEX,
    FORM_GATHER,
    FORM_OPERATION,
};

struct form_value {
    uint8_t kind, op, dtype; // where it is no operation, calls.c has a use for `op`
    uint8_t operands[ELEMENTWISE_MAX_ARITY];
};

// A statement stores its last value at each point of its kept axes, joined over the reduced ones.
struct form_key {
    uint8_t kept_axes, reduced_axes;
    uint8_t join; // an elementwise operation, if `reduces`
    bool reduces;
    uint8_t dtype;
    bool is_simd, runs_across; // these three are calls.c's
    uint8_t target_step;
    uint8_t value_count;
    struct form_value values[FORM_MAX_VALUES];
};

struct form {
    uint64_t stamp;                      // of the last script that had it
    uint64_t kernels;                    // that have it, as bits
    uint8_t numbers[SCRIPT_MAX_KERNELS]; // in each of those
    struct kernel *own_kernel;           // on a CPU
    uint64_t cost;                       // of a point, roughly in instructions
    bool can_fault;
    struct form_key key;
};

struct script_kernel {
    struct kernel *kernel;
    uint32_t dtypes; // of its arrays, as bits
    struct form *forms[SCRIPT_MAX_FORMS];
    int form_count;
};

// ---- Statements ----

struct array {
    int64_t count;
    wf_dtype dtype;
    struct buffer *buffer; // of the node that it starts as, or NULL
    struct node *result;   // that it ends as, or NULL for a temporary
    uint64_t start;        // in its atlas, in elements
    bool is_suspect;
    // Twice the latest round that writes it, and that touches it; one more for many blocks.
    int written, touched;
    int written_in, strand; // the round being dealt out, and a statement of that which touches it
};

// The target comes first, and then one for each value that is no operation.
struct operand {
    enum form_kind kind;
    int array;
    union scalar number; // a constant, or else an offset
    wf_dtype dtype;
    int32_t strides[SCRIPT_MAX_AXES];
};

struct statement {
    struct form *form;
    int first_operand, operand_count;
    int64_t extents[SCRIPT_MAX_AXES];
    int64_t count, length; // points of the kept axes, and of the reduced ones
    // Threads that share a result are 2^team_bits, at 2^member_bit apart.
    int team_bits, member_bit;
    int64_t blocks;
    int round, leader, next; // a strand's first statement leads it
};

struct script_launch {
    size_t first_word, word_count;
    uint32_t strands;
    int statements;
    uint64_t blocks, bytes_moved;
};

// One for each device, which the thread that has claimed the graph uses.
struct script {
    struct graph *graph;
    const struct walk *walk;
    const struct device_traits *traits;
    int threads;
    size_t inline_words;
    bool makes_calls; // see calls.c
    uint64_t stamp;
    bool is_whole; // it is for all of the walk

    LIST(struct role) roles;
    LIST(int) order;
    LIST(int) numbers; // scratch
    LIST(struct array) arrays;
    LIST(struct operand) operands;
    LIST(struct statement) statements;
    LIST(struct script_launch) launches;
    LIST(uint32_t) table;
    LIST(struct buffer *) marked; // results that a fault may spoil
    uint64_t scratch_bytes;

    struct map forms;
    struct form *used_forms[SCRIPT_MAX_FORMS];
    int form_count;
    struct script_kernel kernels[SCRIPT_MAX_KERNELS];
    unsigned kernels_made;
    struct buffer *atlases[WF_DTYPE_COUNT];
};

static inline struct role *role_of(const struct script *s, const struct node *node) {
    return &s->roles.items[node->walk_index];
}

static inline struct operand *operands_of(const struct script *s, const struct statement *st) {
    return &s->operands.items[st->first_operand];
}

static inline bool operand_has_array(const struct operand *operand) {
    return operand->kind == FORM_LOAD || operand->kind == FORM_GATHER;
}

static inline int64_t operand_points(const struct statement *st, const struct form_key *key,
                                     const struct operand *operand) {
    int64_t points = 1;
    for (int axis = 0; axis < key->kept_axes + key->reduced_axes; axis++)
        if (operand->strides[axis]) points *= st->extents[axis];
    return points;
}

// Whether the node is stored for good, and so lets go of its inputs.
static inline bool role_is_settled(const struct script *s, const struct role *role) {
    return role->is_stored && role->survives && (s->is_whole || role->is_target);
}

// A function that takes `suits` clears it where the work is not for a script.

// ---- roles.c ----

// What the nodes say about the program that made them.
struct survey {
    int regions; // different ones that are assigned to, up to a few
    int lengths; // likewise for the sizes of assignments and reductions
    bool reduces, slices;
    int64_t most_points; // of any node's loops
};

enum {
    SURVEY_VARIETY = 8
};

// Lists the pending nodes under the targets, which are the walk's roots if NULL.
wf_status roles_gather(struct script *s, const int *targets, int count, struct survey *survey,
                       bool *suits);
void roles_assign(struct script *s);

// ---- statements.c ----

wf_status statements_write(struct script *s, bool *suits);

// ---- launches.c ----

// Whether a reduction's largest load runs along the kept axes in memory.
bool statement_reads_columns(const struct script *s, const struct statement *st,
                             const struct form_key *key);
// Gives each statement its blocks, and its round: the launch that it can be part of.
void launches_schedule(struct script *s, bool *suits);
// Fills the table, once the arrays have their starts.
wf_status launches_write(struct script *s, unsigned kernel);

// ---- forms.c ----

// Adds it to the script's forms, unless those are too many.
wf_status form_find(struct script *s, const struct form_key *key, struct form **form);
// The number of a kernel that has all of the script's forms.
wf_status forms_get_kernel(struct script *s, unsigned *kernel);
void forms_forget(struct script *s);
// Compiles outside the graph's lock. Frees `source`, which `request` points into.
wf_status forms_compile(const struct script *s, struct text *source,
                        const struct lang_request *request, struct kernel **kernel);

// ---- calls.c ----

// Adds to the key how the statement's loops run. False if it has too many arguments.
bool calls_shape_form(const struct script *s, const struct statement *st, struct form_key *key);
void calls_write_kernel(struct text *text, const struct form_key *key);
wf_status calls_get_kernels(struct script *s);
// Touches no node. Temporaries lie in `scratch`.
wf_status calls_launch(const struct script *s, struct buffer *scratch);

// ---- source.c ----

// Value i is named v and two digits.
void source_write_operation(struct text *text, const struct form_key *key,
                            const struct form_value *value);
uint32_t source_dtypes(struct form *const *forms, int count);
void source_write(struct text *text, struct form *const *forms, int count, int inline_words);
void source_write_forms(struct text *text, struct form *const *forms, int count);

#endif
