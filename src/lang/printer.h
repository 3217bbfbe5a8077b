// One printer walks the tree; a dialect supplies the patterns and the parts that differ.
//
// In a pattern, $0 to $9 stand for operands, $T for the result's type, and `@name(` calls a
// function of the library. An operand that occurs twice is computed once.
#ifndef WEFT_LANG_PRINTER_H
#define WEFT_LANG_PRINTER_H

#include "lang/compiler.h"
#include "lang/fault.h"

struct printer;

enum {
    BOOLS = DTYPE_BIT(WF_BOOL),
    INTS = DTYPE_BIT(WF_INT32),
    UINTS = DTYPE_BIT(WF_UINT32),
    LONGS = DTYPE_BIT(WF_INT64),
    ULONGS = DTYPE_BIT(WF_UINT64),
    HALVES = DTYPE_BIT(WF_FLOAT16),
    BFLOATS = DTYPE_BIT(WF_BFLOAT16),
    FLOATS = DTYPE_BIT(WF_FLOAT32),
    DOUBLES = DTYPE_BIT(WF_FLOAT64),
    NARROW_SIGNED = DTYPE_BIT(WF_INT8) | DTYPE_BIT(WF_INT16),
    NARROW_UNSIGNED = DTYPE_BIT(WF_UINT8) | DTYPE_BIT(WF_UINT16),
    WORDS = INTS | UINTS,
    WIDE = LONGS | ULONGS,
    SIGNED = INTS | LONGS,
    REALS = FLOATS | DOUBLES,
    SHORT_FLOATS = HALVES | BFLOATS,
    ANY = DTYPE_BIT(WF_DTYPE_COUNT) - 1,
};

// What a rule may ask of the target or the operands.
enum condition {
    ALWAYS = 0,
    LACKS_INT64 = 1,
    LACKS_FLOAT64 = 2,
    ON_NVIDIA = 4,
    SAFE_DIVISOR = 8, // a constant other than 0 and -1
    IS_BARE = 16,
    FEIGNS_FLAWS = 32,
    FLUSHES_FLOATS = 64,
    CORRECTS_QUOTIENTS = 128, // of floats
    SURVIVES_FLUSHING = 256,  // no subnormal operand could change the result
    BY_BITS = 512,            // the driver's own operation could miss a subnormal number or NaN
    FIRST_IS_FIXED = 1024,    // that operand is a constant or a launch argument
    LAST_IS_FIXED = 2048,
};

// The first rule that fits is taken. A table ends with a zeroed rule.
struct operation_rule {
    enum operation operation;
    uint32_t dtypes;
    int conditions;
    const char *pattern;
};

struct cast_rule {
    uint32_t from;
    uint32_t to;
    int conditions;
    const char *pattern;
    wf_dtype through; // where there is no pattern, the cast takes two steps
};

struct dialect {
    const struct operation_rule *operations;
    const struct operation_rule *family_operations; // if given, these come next
    const struct cast_rule *casts;
    const struct cast_rule *bitcasts;
    const char *positions[3];    // $0 is the axis
    const char *temporary;       // name, value
    const char *constant;        // name, value
    const char *variable;        // name, value
    const char *array;           // name, count
    const char *table;           // name, count, values
    const char *vector;          // components
    const char *component;       // vector, index
    const char *parameter;       // name
    const char *function[2];     // without and with a result: name, parameters
    const char *function_start;  // the first lines of each function
    const char *leave;           // the kernel
    const char *fault_parameter; // where functions have to pass the fault on
    const char *once[2];
    bool indexes_by_longs; // its local arrays too
    const char *(*type_name)(struct printer *printer, struct type type);
    const char *(*literal)(struct printer *printer, wf_dtype dtype, uint64_t bits);
    const char *(*field)(struct printer *printer, const char *name, wf_dtype dtype);
    // Declares a launch argument, where functions have to pass those on.
    const char *(*field_parameter)(struct printer *printer, struct lang_field field);
    void (*loop)(struct printer *printer, const struct statement *loop);
    void (*next_round)(struct printer *printer);
    void (*barrier)(struct printer *printer);
    const char *hold_loads; // NULL where the target has no such statement
    const char *prefetch;   // likewise; element
    const char *(*load)(struct printer *printer, const struct term *element);
    void (*store)(struct printer *printer, const struct term *element, const char *value);
    const char *(*atomic)(struct printer *printer, const struct term *term);
    const char *(*shuffle)(struct printer *printer, const struct term *term);
    const char *(*ballot)(struct printer *printer, const struct term *term);
    // The rest, but for `finish`, may be NULL.
    void (*begin)(struct printer *printer);
    // Names a local variable that lives outside its function; NULL for any other.
    const char *(*home)(struct printer *printer, const struct variable *variable);
    const char *clear; // such an array
    // Prints a call's function in its place and gives the result; NULL for an ordinary call.
    const char *(*inline_call)(struct printer *printer, const struct term *call);
    // A condition that hardly ever holds, as the library's native_rarely marks it.
    const char *(*rarely)(struct printer *printer, const char *condition);
    // Comes before each use of a position.
    void (*need_position)(struct printer *printer);
    // Writes the whole source around the kernel's body.
    void (*finish)(struct printer *printer, const char *body);
};

extern const struct dialect lang_wgsl;
extern const struct dialect lang_cuda;
extern const struct dialect lang_c;

// Something that is declared once, on its first use.
enum item_kind {
    ITEM_FUNCTION,
    ITEM_GLOBAL,
    ITEM_FIELD,
    ITEM_BINDING,
    ITEM_EXCHANGE,
    ITEM_WAITS, // whether a function does
};

// A launch argument that a function needs, itself or for those that it calls.
struct field_use {
    struct lang_field field;
    const char *name;
    struct field_use *next;
};

struct item {
    const char *name; // NULL until it is declared
    bool is_being_printed;
    bool uses_fault;
    struct field_use *fields;
};

struct list {
    void *items;
    size_t count;
    size_t capacity;
};

struct inlined_call {
    const char *result, *end; // a variable and a label
};

struct printer {
    struct compiler compiler;
    struct lang_module module; // a copy, which parsing the library's functions may change
    const struct lang_target *target;
    const struct dialect *dialect;
    struct lang_output *output;
    int conditions;
    struct map items;
    struct map fault_numbers;
    struct list fields;
    struct list bindings;
    struct list fault_sites;
    struct text globals;
    struct text functions;
    struct text members; // the variables that have a home
    struct text body;    // of the function being printed, after those of its callers
    int indent;
    const struct function *function; // being printed
    struct item *helper;             // its item, unless it is the kernel
    uint32_t temporaries;
    uint32_t loop; // the number of the innermost one
    bool uses_fault;
    uint32_t fault_words; // that a thread keeps: its site, then the values
    bool shares_bindings;
    const struct inlined_call *inlined; // whose body is being printed
    struct c_state *c;
};

// ---- pattern.c ----

const char *print_fill(struct printer *printer, const char *pattern, struct type result,
                       wf_dtype overload, const char *const operands[]);
#define FILL_AS(printer, type, pattern, ...) \
    print_fill(printer, pattern, type, WF_BOOL, (const char *const[10]){__VA_ARGS__})
#define FILL(printer, ...) FILL_AS(printer, lang_scalar(WF_UINT32), __VA_ARGS__)
#define LINE(printer, ...) print_line(printer, FILL(printer, __VA_ARGS__))

// A line that ends with '{' indents those after it, until one that starts with '}'.
void print_open_detour(struct printer *printer);
void print_close_detour(struct printer *printer);
void print_line(struct printer *printer, const char *line);
const char *print_number(struct printer *printer, uint64_t number);
// The name that both dialects give it. A narrow float is held as its bits.
const char *print_scalar_type(wf_dtype dtype);
const char *print_uint(struct printer *printer, uint32_t number);
const char *print_decimal(struct printer *printer, wf_dtype dtype, uint64_t bits,
                          const char *suffix);
const char *print_join(struct printer *printer, const char *const parts[], size_t count);
const char *print_new_name(struct printer *printer);
// Computes the value here, and returns a name for it.
const char *print_temporary(struct printer *printer, const char *value);
// The same, unless the value is a name already.
const char *print_shared(struct printer *printer, const char *value);

// ---- print_value.c ----

const char *print_value(struct printer *printer, const struct term *term);
const char *print_name(struct printer *printer, const struct variable *variable);
// Its name without its home, and with that if it has one.
const char *print_own_name(struct printer *printer, const struct variable *variable);
const char *print_home(struct printer *printer, const struct variable *variable);
const char *print_operation(struct printer *printer, enum operation operation, wf_dtype dtype,
                            int conditions, const char *const operands[]);
const char *print_cast(struct printer *printer, wf_dtype from, wf_dtype to, const char *value);
// To or from the unsigned integer of the same size.
const char *print_to_bits(struct printer *printer, wf_dtype dtype, const char *value);
const char *print_from_bits(struct printer *printer, wf_dtype dtype, const char *bits);
const char *print_vector(struct printer *printer, struct type type, const char *const components[]);
const char *print_component(struct printer *printer, const char *vector, int index);

// ---- print.c ----

void print_block(struct printer *printer, const struct block *block);
// Prints the function if this is its first use, and returns the start of a call: "name(".
const char *print_call_start(struct printer *printer, const struct function *function,
                             bool takes_no_subnormals);
struct item *print_item(struct printer *printer, enum item_kind kind, uint64_t first,
                        uint64_t second);
void *print_append(struct printer *printer, struct list *list, size_t item_bytes);
void print_global(struct printer *printer, const char *line);
// The name of a launch argument.
const char *print_field(struct printer *printer, struct lang_field field);
// Has the functions that are being printed take `name` as a parameter, and gives it back.
const char *print_pass_down(struct printer *printer, struct lang_field field, const char *name);
const char *print_field_name(struct printer *printer, struct lang_field field);
const char *print_fault_number(struct printer *printer, const struct lang_fault_site *site);
// Statements that copy a thread's fault to the launch's words. In `store`, $0 is a word's number
// and $1 its value.
const char *print_fault_values(struct printer *printer, const char *store);

// ---- wgsl_rules.c ----

extern const struct operation_rule wgsl_operations[];
extern const struct cast_rule wgsl_casts[];
extern const struct cast_rule wgsl_bitcasts[];

// ---- wgsl_memory.c ----

bool wgsl_needs_shared_bindings(const struct printer *printer);
const char *wgsl_load(struct printer *printer, const struct term *element);
void wgsl_store(struct printer *printer, const struct term *element, const char *value);
const char *wgsl_atomic(struct printer *printer, const struct term *term);
const char *wgsl_from_pair(struct printer *printer, wf_dtype dtype, const char *low,
                           const char *high);
const char *wgsl_bind(struct printer *printer, struct lang_binding binding, const char *cell_type);

#endif
