// The state of one kernel being written. A thread holds several copies of a value, one for each
// point of the unrolled loops ("folds") that it varies along; each copy is written once, on demand.
#ifndef WEFT_GRAPH_CODEGEN_WRITER_H
#define WEFT_GRAPH_CODEGEN_WRITER_H

#include "base/map.h"
#include "graph/codegen/codegen.h"

// A short axis is the fold of the same number.
enum {
    FOLD_REPEAT = NEST_MAX_AXES, // of the repeat axis
    FOLD_TURN,                   // of the wide axes, within one round
    FOLD_LANE,
    FOLD_COUNT,
};

struct point {
    uint8_t at[FOLD_COUNT];
};

// The variables that hold one copy of a value.
struct copy {
    const char *name;
    // A reduction's accumulator, an arg reduction's best index, and what a sum lost to rounding.
    const char *state, *index, *error;
    // A wide scan's result within the thread's item, and the total of the turn's earlier items.
    const char *own, *before;
};

struct parameter {
    struct argument_source source;
    int group; // numbers of one group and value share a parameter
    const char *name;
};

// Running out of memory is sticky: names become placeholders, and the text is thrown away.
struct writer {
    const struct nest *nest;
    const struct schedule *schedule;
    const struct device_traits *traits;
    struct arena arena;
    bool failed;
    bool writes_ports; // so parameters are declared at file scope

    struct text signature, declarations, body, loop, scratch, expression;
    bool is_looping;
    int loop_count;
    int depth;              // of a CPU kernel's loops
    int turns;              // in the loop being written
    struct map expressions; // text to the variable that holds it
    int name_count;
    struct parameter *parameters;
    size_t parameter_count, parameter_capacity;
    struct lang_import *imports;
    size_t import_count, import_capacity;

    const char *index_type;
    const char *index[NEST_MAX_AXES][MAX_REPEATS]; // by repeat or turn; always within the extent
    // Conditions under which those are real and not clamped; NULL where they always are.
    const char *repeat_is_real[MAX_REPEATS], *turn_is_real[MAX_REPEATS];
    bool has_whole_lanes;
    bool can_fault; // so lanes past an end must repeat a real one

    const char *block, *thread, *wide_thread, *counter;
    const char *flat_start; // of the thread's vector, in a flat schedule

    struct copy *copies[NEST_MAX_VALUES + NEST_SPARE]; // parts of one array
    size_t copy_total;
    struct pending_value {
        int value;
        struct point point;
    } stack[NEST_MAX_VALUES + NEST_SPARE];
    bool gathers_vectors[NEST_MAX_VALUES + NEST_SPARE];
    const char *tiles[NEST_MAX_VALUES + NEST_SPARE];
    const char *tile_column, *tile_rows[MAX_REPEATS];
    const char *tile_origins[NEST_MAX_AXES];
    // Shared arrays through which warps join their results, in elements.
    int exchange_used[WF_DTYPE_COUNT], exchange_size[WF_DTYPE_COUNT];
};

// ---- writer.c: names, parameters and folds ----

struct writer *writer_create(const struct device_traits *traits); // NULL when memory runs out
void writer_free(struct writer *w);
void writer_use(struct writer *w, const struct nest *nest, const struct schedule *schedule);
// Starts a body in which no value has been written. False once memory has run out.
bool writer_begin_function(struct writer *w);
bool writer_begin_values(struct writer *w); // likewise, but goes on with the body
// Puts the source, the parameters and the imports into `arena`. An import with no source of its own
// gets that one.
wf_status writer_publish(struct writer *w, struct arena *arena, const char *source,
                         struct fused_kernel *kernel);
// The same for a kernel of the body.
wf_status writer_publish_kernel(struct writer *w, struct arena *arena, const char *name,
                                struct fused_kernel *kernel);

void *writer_alloc(struct writer *w, size_t count, size_t item_bytes);
const char *writer_format(struct writer *w, const char *format, ...) WF_PRINTF(2, 3);
const char *writer_new_name(struct writer *w);
// Text that varies along the wide axes goes inside their loop; the rest goes before it.
struct text *writer_text(struct writer *w, uint32_t axes);
static inline const char *writer_indent(const struct writer *w, const struct text *text) {
    static const char spaces[] = "                                ";
    return spaces + 28 - 4 * MIN(w->depth + (text == &w->loop), 7);
}

void write_line(struct writer *w, const char *format, ...) WF_PRINTF(2, 3); // of the body

// Names the expression, reusing the variable if the same one was written before.
const char *define(struct writer *w, uint32_t axes, const char *type, const char *format, ...)
    WF_PRINTF(4, 5);
// `define` takes names to be constants, so a loop reads a variable only through a snapshot.
const char *snapshot(struct writer *w, const char *type, const char *variable);
// The conjunction of two conditions, either of which may be NULL.
const char *define_both(struct writer *w, uint32_t axes, const char *first, const char *second);

enum {
    GROUP_OFFSET = NEST_MAX_AXES, // below it, the strides of each axis
    GROUP_EXTENT,                 // from it on, one for each use of a size
};
const char *number_parameter(struct writer *w, int group, int64_t number);
const char *offset_parameter(struct writer *w, const struct access *access); // NULL for none
const char *extent_parameter(struct writer *w, int axis);
const char *array_parameter(struct writer *w, int slot, wf_dtype dtype);
const char *written_array_parameter(struct writer *w, int slot, wf_dtype dtype);
const char *constant_parameter(struct writer *w, int slot, wf_dtype dtype);
void writer_import(struct writer *w, struct lang_import import);
const char *imported_function(struct writer *w, const struct user_function *function);

uint32_t folds_of(const struct writer *w, uint32_t axes);
size_t fold_points(const struct writer *w, uint32_t folds);
// Steps through the points of `folds`, the highest fold fastest; false when back at the first.
bool next_point(const struct writer *w, uint32_t folds, struct point *point);
struct copy *copy_at(struct writer *w, int value, const struct point *point);

static inline const char *type_name(wf_dtype dtype) {
    return dtype_table[dtype].kernel_name;
}

// ---- threads.c: which points of the nest a thread takes ----

void write_parallel_indices(struct writer *w);
// For a port: gives the axes their indices, as the digits of a coordinate.
void write_coordinate(struct writer *w, const struct axis_list *axes, const char *coordinate);
// A pass that peels its tail is written twice.
void begin_pass(struct writer *w, bool is_tail);
void end_pass(struct writer *w);
const char *declare_tile(struct writer *w, const char *type);
// The points of the parallel axes, times `per_point`.
const char *element_count_parameter(struct writer *w, int64_t per_point);
const char *index_at(const struct writer *w, int axis, const struct point *point);
// In a shifted schedule, the lane's own index. Before the row's start it wraps.
const char *shifted_index(struct writer *w, const struct point *point);
// NULL where the lane always holds a real element.
const char *lane_is_real(struct writer *w, const struct point *point);

// ---- loops.c: the whole body, for a CPU ----

void write_loops(struct writer *w);

// ---- addresses.c ----

const char *write_position(struct writer *w, const struct access *access,
                           const struct point *point);

// The position at index 0 of `axes`.
const char *write_start(struct writer *w, const struct access *access, uint32_t axes);

// ---- loads.c and stores.c ----

const char *write_load(struct writer *w, int value, const struct point *point);
const char *write_gather(struct writer *w, int value, const struct point *point);
void write_tile_fill(struct writer *w, int value);
bool store_is_along_row(const struct nest *nest, const struct store *store);
// Those that vary along the wide axes, or the others.
void write_stores(struct writer *w, bool along_row);

// ---- values.c ----

// Writes the value at the point, with whatever it needs, unless that was done before.
const char *write_value(struct writer *w, int value, const struct point *point);
void write_copies(struct writer *w, int value);

// ---- reductions.c ----

// The values that a reduction reads at each of its points: two factors for a sum of products.
int reduction_inputs(const struct writer *w, const struct value *reduction, int *inputs);
// The inputs must have been written.
const char *write_short_reduction(struct writer *w, int value, const struct point *point);
// Call between begin_pass and end_pass.
void write_accumulation(struct writer *w, int value);
// An accumulator after one more round. A float sum's has an error.
struct copy write_step(struct writer *w, const struct value *reduction, const struct point *point,
                       struct copy before);
// The same with its error added, if it has one.
struct copy write_settled(struct writer *w, const struct value *reduction, struct copy sum);
bool reduction_is_float_sum(const struct value *reduction);
wf_dtype accumulator_dtype(const struct writer *w, const struct value *reduction);
const char *write_identity(struct writer *w, const struct value *reduction);
struct copy write_combination(struct writer *w, const struct value *reduction, struct copy a,
                              struct copy b);
// Combines the copies pairwise, overwriting them.
struct copy write_tree(struct writer *w, const struct value *reduction, struct copy *copies,
                       size_t count);
const char *write_result(struct writer *w, const struct value *reduction, const struct copy *copy);

// ---- scans.c ----

// Names every copy along the axis, whose inputs must have been written.
const char *write_short_scan(struct writer *w, int value, struct point point);
// Call between begin_pass and end_pass. The last copy of each item is then an accumulator to join.
void write_scan_items(struct writer *w, int value);
// Counts in the `total` of other threads if they come earlier in the row. Call it from near to far.
void write_scan_carry(struct writer *w, const struct value *scan, struct copy *item,
                      const char *is_earlier, const char *total);
void write_scan_results(struct writer *w, int value);

// How many copies of a joined value go with each accumulator.
static inline size_t item_copies(const struct writer *w, const struct value *value) {
    return value->scanned & lane_bit(w->schedule) ? LANES : 1;
}

// ---- join.c ----

// After their pass, joins the accumulators of one phase across the threads of each row.
void join_phase(struct writer *w, int phase);
void declare_exchanges(struct writer *w);

#endif
