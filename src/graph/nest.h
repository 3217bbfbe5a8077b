// A fused kernel before it is given threads: a loop nest over values in dependency order.
// Views have become index arithmetic, so every load and store is affine in the loop axes.
#ifndef WEFT_GRAPH_NEST_H
#define WEFT_GRAPH_NEST_H

#include "base/memory.h"
#include "graph/graph.h"

enum {
    NEST_MAX_AXES = 22,
    NEST_MAX_STORES = 16,
    NEST_MAX_VALUES = 1024,
    NEST_MAX_ACCESSES = 256,
    NEST_MAX_WIDE_REDUCTIONS = 16,
    // Splitting a reduction adds an axis, and stores and loads of its partial results.
    NEST_SPARE = 2 * NEST_MAX_WIDE_REDUCTIONS,
    SHORT_EXTENT = 32, // a reduction up to this long can be unrolled
    TINY_EXTENT = 8,   // a parallel axis up to this long can be
    MAX_UNROLLED_COPIES = 256,
    MAX_ACCUMULATORS = 32,
    SCAN_COST = 16, // in instructions, for each element
};

#define FOR_EACH_BIT(bit, mask)                                             \
    for (int bit##_rest = (int)(mask), bit;                                 \
         bit##_rest && ((bit) = __builtin_ctz((unsigned)bit##_rest), true); \
         bit##_rest &= bit##_rest - 1)

enum axis_role {
    AXIS_PARALLEL, // spread over threads
    AXIS_WIDE,     // reduced by a group of threads; every wide reduction covers all such axes
    AXIS_SHORT,    // unrolled inside one thread
    AXIS_SPLIT,    // which share of the wide axes a block takes
    AXIS_ROLE_COUNT,
};

// A position in a node's dense layout: offset + the sum of stride * loop index.
struct access {
    int64_t offset;
    int64_t slides_with; // 1 + the lineage (see walk.h) whose origin the offset follows, or 0
    int64_t strides[NEST_MAX_AXES];
};

enum value_kind {
    VALUE_LOAD,
    VALUE_CONSTANT,
    VALUE_INDEX, // the position of its access
    VALUE_OP,
    VALUE_GATHER,
    VALUE_REDUCE, // operands: the term, then an arg reduction's index or a custom one's identity
    VALUE_SCAN,
    VALUE_SWITCH, // one of two operands, by the index along a short axis
};

// A slot names a buffer or constant: a node by its place in the walk, or the step's own buffer k.
#define STEP_SLOT(k) (-1 - (k))

struct value {
    enum value_kind kind;
    int op;
    wf_dtype dtype;
    int slot;
    int access;
    int node;              // what it was lowered from, or -1
    uint32_t axes;         // that it varies along
    uint32_t reduced;      // axes that a reduction runs over
    uint32_t scanned;      // the axis that a scan runs along, as a bit
    uint32_t switched;     // likewise for a switch
    uint32_t takes_second; // the indices along it, as bits
    int phase;             // how many rounds of wide reductions and scans come before it
    bool is_foreign;       // in memory with no alignment or padding
    bool is_unordered;     // an arg reduction whose indices do not rise along its axes
    int operand_count;
    int16_t operands[APPLY_MAX_INPUTS];
    const struct user_function *function;
};

enum store_part {
    STORE_RESULT,
    STORE_ACCUMULATOR, // these two are a split reduction's partial state
    STORE_BEST_INDEX,
};

struct store {
    int value;
    int access;
    int slot;
    wf_dtype dtype;
    enum store_part part;
    bool is_padded; // whole vectors may be written past its last element
};

struct nest {
    int axis_count;
    int64_t extents[NEST_MAX_AXES];
    uint32_t roles[AXIS_ROLE_COUNT]; // axes as bits; a merged axis is in none
    int store_count, value_count, access_count;
    struct store stores[NEST_MAX_STORES + NEST_SPARE];
    struct value *values;
    struct access *accesses;
};

// An empty nest with room to grow to every limit; NULL when memory runs out.
struct nest *nest_create(struct arena *arena);
// A copy with no room to grow.
struct nest *nest_snapshot(struct arena *arena, const struct nest *nest);
void nest_assign(struct nest *target, const struct nest *source);
void nest_clear(struct nest *nest);

int nest_add_axis(struct nest *nest, int64_t extent, enum axis_role role);
void nest_set_role(struct nest *nest, uint32_t axes, enum axis_role role);
int nest_add_access(struct nest *nest, const struct access *access);
int nest_add_value(struct nest *nest, const struct value *value);
// Gives the nest one parallel axis for each of the layout's, and returns the layout's access.
struct access nest_span(struct nest *nest, const struct layout *layout);

// Leaves a parallel axis with `inner_extent`, and returns a new one for the rest of it. Gives -1 if
// that does not divide it, or no axis is free. Call nest_derive afterwards.
int nest_split(struct nest *nest, int axis, int64_t inner_extent);

// Keeps only a part of an axis.
void nest_narrow(struct nest *nest, int axis, int64_t start, int64_t extent);

// Derives each value's axes and phase anew. Tidying also drops the values that no store needs.
void nest_derive(struct nest *nest);
void nest_tidy(struct nest *nest);

// The product of the extents, saturating.
int64_t nest_extent(const struct nest *nest, uint32_t axes);
// How many copies of something that varies along `axes` a thread holds.
int64_t nest_copies(const struct nest *nest, uint32_t axes);
// How many times a thread runs over the wide axes.
int nest_pass_count(const struct nest *nest);
// Roughly the instructions for one point of the parallel and wide axes.
int64_t nest_work(const struct nest *nest);
uint64_t nest_total_work(const struct nest *nest); // for all points, saturating

// The last scan along the wide axis, or NULL.
const struct value *nest_wide_scan(const struct nest *nest);

// Where the value draws random numbers at affine indices, those; else NULL.
const struct access *value_draw_indices(const struct nest *nest, const struct value *value);

// Whether some of the work along `axes` is a division or a math function, which on CUDA branch.
bool nest_branches(const struct nest *nest, uint32_t axes);

bool value_can_fault(const struct value *value);
// Whether computing with values from past an end could read out of range or report an error.
bool nest_can_fault(const struct nest *nest);

uint32_t access_axes(const struct access *access);
void access_range(const struct nest *nest, const struct access *access, int64_t *lowest,
                  int64_t *highest);
bool access_ranges_overlap(const struct nest *nest, int a, int b);
// False where the two are known to share no element, though their ranges may interleave.
bool accesses_may_meet(const struct nest *nest, int a, int b);
// Whether it reaches each of the positions 0 to count - 1 exactly once.
bool access_is_permutation(const struct nest *nest, const struct access *access, int64_t count);
// Follows `access`, a position in the dense order of `view`'s shape, through that view. Fails
// where the result is not affine, as when one loop axis runs over several of a transpose's.
bool access_compose(const struct nest *nest, const struct access *access, const struct layout *view,
                    struct access *result);

// Where access_compose fails: finds an axis of `axes` that runs over the end of a stretch of the
// view. Returns the extent of an inner part that would not, or 0 if there is none.
int64_t access_find_split(const struct nest *nest, const struct access *access,
                          const struct layout *view, uint32_t axes, int *axis);

int operation_cost(int op, const struct user_function *function);

static inline bool value_is_wide(const struct nest *nest, const struct value *value) {
    return value->reduced & nest->roles[AXIS_WIDE];
}

static inline bool value_is_wide_scan(const struct nest *nest, const struct value *value) {
    return value->scanned & nest->roles[AXIS_WIDE];
}

// Whether the threads of a row must exchange values to compute it.
static inline bool value_is_joined(const struct nest *nest, const struct value *value) {
    return (value->reduced | value->scanned) & nest->roles[AXIS_WIDE];
}

static inline bool value_is_arg_reduction(const struct value *value) {
    return value->kind == VALUE_REDUCE &&
           (value->op == REDUCE_ARGMIN || value->op == REDUCE_ARGMAX);
}

static inline bool value_has_address(const struct value *value) {
    return value->kind == VALUE_LOAD || value->kind == VALUE_INDEX;
}

static inline bool value_reads_array(const struct value *value) {
    return value->kind == VALUE_LOAD || value->kind == VALUE_GATHER;
}

#endif
