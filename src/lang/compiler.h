// The state of one compilation, and what the parts of the front end offer each other.
// Everything is allocated in an arena, so the first error simply jumps back to lang_guard.
#ifndef WEFT_LANG_COMPILER_H
#define WEFT_LANG_COMPILER_H

#include "base/error.h"
#include "base/memory.h"
#include "lang/tree.h"

#include <setjmp.h>

enum {
    MAX_SOURCE_BYTES = 1 << 20,
    MAX_NAME_BYTES = 255,
    MAX_RECURSION = 256,   // statements, expressions and calls inside one another
    MAX_BLOCK_DEPTH = 100, // WGSL allows 127
    MAX_TERMS = 400000,    // after unrolling and inlining
    MAX_STEPS = 4000000,   // tokens read, after unrolling
    MAX_PARAMETERS = 1024,
    MAX_HELPER_PARAMETERS = 64,
    MAX_OVERLOADS = 64,
    MAX_LOCAL_ELEMENTS = 4096,
    MAX_SHARED_BYTES = 48 << 10,
    MAX_WORKSPACE_BYTES = 16 << 20, // see lang_works_alone
    MAX_BLOCK_THREADS = 1024,
};

// What a name means.
struct binding {
    struct symbol *symbol;
    const struct function *owner;
    int scope;
    struct variable *variable;
    struct term *constant;
    const struct chunk *chunk;
    struct binding *shadowed;
    struct binding *older;
};

struct loop {
    struct statement *statement;
    struct variable *has_ended; // where an unrolled loop has a break
    bool is_unrolled;
};

// Where the parser is. A function or constant is parsed when it is first used, in a new frame.
struct frame {
    const struct token *token;
    const struct declaration *declaration;
    struct function *function;
    struct block *block;
    int block_depth;
    int scope;
    struct binding *newest;
    struct loop *loop;
    int loop_depth; // of loops that are not unrolled
    bool may_have_returned;
    const struct token *discarded; // starts an expression whose value nobody needs
    bool is_dead;                  // in an operand that a constant condition leaves out
};

// What this compilation knows about the names of one unit.
struct view {
    struct binding **bindings; // by symbol
    void **resolved;           // by declaration: a function, or a global's binding
};

struct compiler {
    jmp_buf escape;
    struct arena *arena;
    struct lang_module *module;
    const struct unit *library;
    const struct lang_target *target; // NULL until the module is printed
    struct view *views;
    struct frame frame;
    int recursion;
    size_t terms;
    size_t steps;
    uint32_t shared_bytes;
    uint32_t shared_count;
};

// ---- diagnostic.c ----

wf_status lang_guard(struct compiler *compiler, void (*work)(struct compiler *, const void *),
                     const void *context);
// Leaves with the error that was last recorded.
_Noreturn void lang_escape(struct compiler *compiler);
_Noreturn void lang_refuse(struct compiler *compiler, wf_status code, const struct token *token,
                           const char *format, ...) WF_PRINTF(4, 5);
#define lang_error(compiler, token, ...) lang_refuse(compiler, WF_ERROR_COMPILE, token, __VA_ARGS__)
void *lang_alloc(struct compiler *compiler, size_t count, size_t item_bytes);
void *lang_need(struct compiler *compiler, void *allocated);
#define lang_format(compiler, ...) \
    ((const char *)lang_need(compiler, arena_format((compiler)->arena, __VA_ARGS__)))
const char *lang_type_name(struct compiler *compiler, struct type type);
const char *lang_variable_name(const struct variable *variable);
// A run-time fault whose message starts with the place and the kernel.
struct lang_fault_site *lang_fault(struct compiler *compiler, wf_status code,
                                   const struct token *token, const char *text);
void lang_enter(struct compiler *compiler);
void lang_leave(struct compiler *compiler);
void lang_spend_terms(struct compiler *compiler, size_t count);
void lang_spend_steps(struct compiler *compiler, size_t count);

// ---- cursor.c ----

const struct token *lang_next(struct compiler *compiler);
bool lang_accept(struct compiler *compiler, int kind);
bool lang_accept_word(struct compiler *compiler, const char *word);
const struct token *lang_expect(struct compiler *compiler, int kind, const char *what);
struct type lang_parse_type(struct compiler *compiler);
struct view *lang_view(struct compiler *compiler, const struct unit *unit);
struct binding *lang_bind_name(struct compiler *compiler, const struct token *name);
struct binding *lang_find_local(struct compiler *compiler, const struct token *name);
const struct declaration *lang_find_declaration(struct compiler *compiler,
                                                const struct token *name);
void lang_open_scope(struct compiler *compiler);
void lang_close_scope(struct compiler *compiler);

static inline const struct token *lang_peek(const struct compiler *compiler) {
    return compiler->frame.token;
}

static inline bool lang_in_library(const struct compiler *compiler) {
    return compiler->frame.declaration->unit->index == UNIT_LIBRARY;
}

static inline bool lang_in_kernel(const struct compiler *compiler) {
    return compiler->frame.declaration->kind == DECLARATION_KERNEL;
}

// Whether the code being parsed goes without run-time checks.
static inline bool lang_is_trusted(const struct compiler *compiler) {
    return compiler->frame.declaration->unit->is_trusted;
}

// ---- build.c: terms and statements, which take the place of the last token read ----

struct term *lang_term(struct compiler *compiler, enum term_kind kind, struct type type,
                       size_t count, struct term *const operands[]);
struct term *lang_nothing(struct compiler *compiler);
struct term *lang_constant(struct compiler *compiler, wf_dtype dtype, uint64_t bits);
struct term *lang_uint(struct compiler *compiler, uint32_t value);
struct term *lang_bool(struct compiler *compiler, bool value);
struct term *lang_zero(struct compiler *compiler, struct type type);
struct term *lang_component(struct compiler *compiler, struct term *vector, int index);
struct term *lang_vector(struct compiler *compiler, int width, struct term *const components[]);
struct variable *lang_variable(struct compiler *compiler, const struct token *name,
                               struct type type);
struct term *lang_use(struct compiler *compiler, struct variable *variable);
// A new variable that starts with the value.
struct term *lang_temporary(struct compiler *compiler, struct term *value);
// The value in a form that is cheap to repeat, until the next assignment.
struct term *lang_share(struct compiler *compiler, struct term *value);
// The value in a form that no later assignment changes.
struct term *lang_capture(struct compiler *compiler, struct term *value);
struct statement *lang_emit(struct compiler *compiler, enum statement_kind kind,
                            struct term *value);
void lang_emit_declare(struct compiler *compiler, struct variable *variable, struct term *value);
void lang_emit_assign(struct compiler *compiler, struct term *target, struct term *value);
struct lang_fault_site *lang_emit_check(struct compiler *compiler, struct term *holds,
                                        wf_status code, const struct token *token,
                                        const char *text);
void lang_splice(struct compiler *compiler, const struct block *block);
bool lang_block_ends(const struct block *block);
// Statements go to `block` until it is closed with what this returned.
struct block *lang_open_block(struct compiler *compiler, struct block *block);
void lang_close_block(struct compiler *compiler, struct block *outer);

// ---- operators.c: C's typing rules, with constants folded ----

wf_dtype lang_promoted(wf_dtype dtype);
wf_dtype lang_unsigned(size_t bytes);
struct term *lang_settle(struct compiler *compiler, struct term *value);
struct term *lang_convert(struct compiler *compiler, struct term *value, struct type type);
struct term *lang_cast(struct compiler *compiler, struct term *value, wf_dtype dtype);
struct term *lang_bitcast(struct compiler *compiler, struct term *value, wf_dtype dtype);
// Takes vectors, and scalars among them.
struct term *lang_operate(struct compiler *compiler, enum operation operation, size_t count,
                          struct term *operands[]);
struct term *lang_unary(struct compiler *compiler, enum operation operation, struct term *a);
struct term *lang_binary(struct compiler *compiler, enum operation operation, struct term *a,
                         struct term *b);
struct term *lang_multiply_add(struct compiler *compiler, struct term *a, struct term *b,
                               struct term *c);
struct term *lang_select(struct compiler *compiler, struct term *condition, struct term *if_true,
                         struct term *if_false);
struct type lang_common_type(struct compiler *compiler, const struct term *a, const struct term *b);
// Applies a function of scalars to each component of the operands.
typedef struct term *lang_scalar_function(struct compiler *compiler, const void *context,
                                          size_t count, struct term *operands[]);
struct term *lang_map(struct compiler *compiler, lang_scalar_function *function,
                      const void *context, size_t count, struct term *operands[]);

// ---- weak.c ----

// Whether an operation on these is weak too: one is, and the others are weak or integers.
bool lang_stay_weak(size_t count, struct term *const operands[]);
struct term *lang_weak_term(struct compiler *compiler, enum term_kind kind, size_t count,
                            struct term *const operands[]);
struct term *lang_weaken(struct compiler *compiler, struct term *value);
// For a weak value that is not a constant.
struct term *lang_compute_weak(struct compiler *compiler, const struct term *weak, wf_dtype dtype);
// Makes a value of the block `inner`, which is yet to be emitted, usable after it and still weak.
struct term *lang_carry_out(struct compiler *compiler, struct term *value, struct block *inner);

// ---- subnormal.c ----

// Notes that the value is given to a variable, or returned.
void lang_flow(struct compiler *compiler, const struct term *value, struct taint *into);
bool lang_may_be_subnormal(struct compiler *compiler, const struct term *value);

// ---- coverage.c ----

struct growth lang_growth(const struct term *term);
void lang_note_access(struct compiler *compiler, const struct term *element);

// ---- access.c: places ----

struct term *lang_place(struct compiler *compiler, struct variable *variable,
                        const struct chunk *chunk);
struct term *lang_index(struct compiler *compiler, struct term *base, struct term *index);
struct term *lang_pick(struct compiler *compiler, struct term *vector, uint64_t component);
struct term *lang_widen(struct compiler *compiler, struct term *place, int width);
// Turns a place into its value, and refuses what has none.
struct term *lang_read(struct compiler *compiler, struct term *term);
void lang_write(struct compiler *compiler, struct term *place, struct term *value);
struct term *lang_update_atomically(struct compiler *compiler, enum operation operation,
                                    struct term *place, size_t count, struct term *operands[]);
struct term *lang_length(struct compiler *compiler, struct variable *array);
// Whether 0 <= index < bound, for an index of any integer type and a uint bound.
struct term *lang_is_below(struct compiler *compiler, struct term *index, struct term *bound);

// ---- The parser ----

struct term *lang_parse_expression(struct compiler *compiler); // may be a place, or nothing
struct term *lang_parse_operand(struct compiler *compiler);    // likewise, up to a comma
struct term *lang_parse_value(struct compiler *compiler);
struct term *lang_parse_condition(struct compiler *compiler);
uint32_t lang_parse_constant(struct compiler *compiler, const char *what, uint32_t least,
                             uint32_t most);
void lang_parse_discarded(struct compiler *compiler);
enum operation lang_update_operation(const struct token *update);
void lang_parse_body(struct compiler *compiler);
bool lang_starts_declaration(const struct token *token);
void lang_parse_declaration(struct compiler *compiler);
const struct binding *lang_global(struct compiler *compiler, const struct declaration *declaration);
struct variable *lang_extern(struct compiler *compiler, const struct declaration *declaration,
                             size_t position);
struct function *lang_signature(struct compiler *compiler, const struct declaration *declaration);
// A signature of its own, which calls do not find.
struct function *lang_parse_signature(struct compiler *compiler,
                                      const struct declaration *declaration);
void lang_define_function(struct compiler *compiler, struct function *function);
struct term *lang_parse_call(struct compiler *compiler, const struct token *name);
struct term *lang_call_library(struct compiler *compiler, const struct token *name, size_t count,
                               struct term *arguments[]);
bool lang_is_callable(struct compiler *compiler, const struct token *name);

// ---- Built-in functions. Each parses its arguments, between the parentheses. ----

struct builtin {
    const char *name;
    struct term *(*parse)(struct compiler *compiler, const struct builtin *builtin);
    int detail;
};

const struct builtin *lang_find_builtin(struct compiler *compiler, const char *name);
void lang_expect_argument(struct compiler *compiler, const struct builtin *builtin);
// Refuses what only a kernel and its own helpers may do.
void lang_need_threads(struct compiler *compiler, const struct token *token);
struct term *lang_parse_warp_reduce(struct compiler *compiler, const struct builtin *builtin);
struct term *lang_parse_warp_shuffle(struct compiler *compiler, const struct builtin *builtin);
struct term *lang_parse_warp_ballot(struct compiler *compiler, const struct builtin *builtin);

#endif
