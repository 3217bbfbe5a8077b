#include "lang/c_threads.h"

enum {
    MAX_STACK_BYTES = 16 << 10 // a kernel may run on a caller's thread, whose stack may be small
};

const char *c_context(struct printer *printer, enum c_context which) {
    static const char *const names[] = {"here", "all", "own", "rare"};
    struct lang_field field = {.parameter = C_CONTEXT, .detail = which};
    return print_pass_down(printer, field, names[which]);
}

const char *c_context_parameter(enum c_context which) {
    static const char *const parameters[] = {"const struct position here",
                                             "struct block *restrict all",
                                             "struct thread *restrict own", "u32 *rare"};
    return parameters[which];
}

// Another runtime's true may be any byte but 0.
const char *c_memory_type(wf_dtype dtype) {
    return print_scalar_type(dtype == WF_BOOL ? WF_UINT8 : dtype);
}

const char *c_shared_name(struct printer *printer, const struct variable *array) {
    struct item *item = print_item(printer, ITEM_GLOBAL, array->id, 0);
    if (!item->name) {
        item->name = print_name(printer, array);
        printer->c->block_members =
            FILL(printer, "$0    _Alignas(64) $1 $2;\n", printer->c->block_members,
                 c_memory_type(array->type.dtype), c_declarator(printer, array));
        if (!lang_works_alone(&printer->module))
            printer->output->shared_bytes += c_shared_bytes(array);
    }
    return FILL(printer, "$0->$1", c_context(printer, C_BLOCK), item->name);
}

// ---- Which variables outlive a wait ----

static bool is_alone(const struct printer *printer) {
    return lang_block_threads(&printer->module) == 1;
}

static bool block_waits(struct printer *printer, const struct block *block);

static bool function_waits(struct printer *printer, const struct function *function) {
    if (function->declaration->unit == printer->compiler.library || is_alone(printer)) return false;
    struct item *item = print_item(printer, ITEM_WAITS, (uintptr_t)function, 0);
    if (!item->name) item->name = block_waits(printer, &function->body) ? "waits" : "";
    return *item->name;
}

// A call or an exchange is always the whole value of its statement.
static bool term_waits(struct printer *printer, const struct term *term) {
    return term->kind == TERM_SHUFFLE || term->kind == TERM_BALLOT ||
           (term->kind == TERM_CALL && function_waits(printer, term->function));
}

static bool block_waits(struct printer *printer, const struct block *block) {
    for (const struct statement *at = block->first; at; at = at->next)
        if (at->kind == STATEMENT_BARRIER || (at->value && term_waits(printer, at->value)) ||
            block_waits(printer, &at->body) || block_waits(printer, &at->other))
            return true;
    return false;
}

static void note_uses(struct c_state *state, const struct term *term) {
    if (!term) return;
    for (size_t i = 0; i < term->count; i++) note_uses(state, term->operands[i]);
    if (term->kind != TERM_VARIABLE && term->kind != TERM_ELEMENT) return;
    uint32_t id = term->variable->id;
    if (term->variable->storage == STORAGE_LOCAL && state->stretches[id] != state->stretch)
        state->outlives_wait[id] = true;
}

static void follow_block(struct printer *printer, const struct block *block);

static void follow_wait(struct printer *printer, const struct term *term) {
    struct c_state *state = printer->c;
    if (term->kind != TERM_CALL) {
        state->stretch++;
        if (term->kind == TERM_SHUFFLE) note_uses(state, term->operands[1]);
        return;
    }
    for (size_t i = 0; i < term->count; i++)
        state->stretches[term->function->parameters[i]->id] = state->stretch;
    follow_block(printer, &term->function->body);
}

static void follow_block(struct printer *printer, const struct block *block) {
    struct c_state *state = printer->c;
    for (const struct statement *at = block->first; at; at = at->next) {
        note_uses(state, at->value);
        if (at->value && term_waits(printer, at->value)) follow_wait(printer, at->value);
        if (at->kind == STATEMENT_ASSIGN) note_uses(state, at->target);
        if (at->kind == STATEMENT_DECLARE) {
            const struct variable *variable = at->variable;
            state->stretches[variable->id] = state->stretch;
            for (uint32_t i = 0; variable->elements && i < variable->element_count; i++)
                note_uses(state, variable->elements[i]);
        }
        // A later round of a loop comes after the waits of an earlier one.
        state->stretch += at->kind == STATEMENT_BARRIER ||
                          (at->kind == STATEMENT_LOOP &&
                           (block_waits(printer, &at->body) || block_waits(printer, &at->other)));
        follow_block(printer, &at->body);
        follow_block(printer, &at->other);
    }
}

void c_begin(struct printer *printer) {
    struct compiler *compiler = &printer->compiler;
    uint32_t count = printer->module.variable_count;
    struct c_state *state = printer->c = lang_alloc(compiler, 1, sizeof *state);
    *state = (struct c_state){.variable_count = count,
                              .stretches = lang_alloc(compiler, count, sizeof(uint32_t)),
                              .outlives_wait = lang_alloc(compiler, count, sizeof(bool)),
                              .block_members = ""};
    if (!is_alone(printer)) follow_block(printer, &printer->module.kernel->body);
}

static bool needs_home(struct printer *printer, const struct variable *variable) {
    struct c_state *state = printer->c;
    if (variable->id < state->variable_count && state->outlives_wait[variable->id]) return true;
    uint32_t bytes = variable->element_count * (uint32_t)variable->type.width *
                     (uint32_t)dtype_size(variable->type.dtype);
    state->doubts_simd |= printer->function->declaration->unit->index != UNIT_MAIN;
    if (state->stack_bytes + bytes > MAX_STACK_BYTES) return true;
    state->stack_bytes += bytes;
    return false;
}

const char *c_home(struct printer *printer, const struct variable *variable) {
    struct c_state *state = printer->c;
    bool outlives = variable->id < state->variable_count && state->outlives_wait[variable->id];
    if (!outlives && !variable->rank) return NULL;
    struct item *item = print_item(printer, ITEM_GLOBAL, variable->id, 0);
    if (!item->name) {
        item->name = needs_home(printer, variable) ? print_own_name(printer, variable) : "";
        if (*item->name)
            text_append(&printer->members,
                        FILL_AS(printer, variable->type,
                                variable->rank ? "    $T $0[$1];\n" : "    $T $0;\n", item->name,
                                print_number(printer, variable->element_count)));
    }
    return *item->name ? FILL(printer, "$0->$1", c_context(printer, C_THREAD), item->name) : NULL;
}

// ---- Waits ----

// Only the kernel's own function can be resumed, so a helper that waits is printed inside it.
const char *c_inline_call(struct printer *printer, const struct term *call) {
    const struct function *function = call->function;
    if (!function_waits(printer, function)) return NULL;
    struct inlined_call inlined = {"(void)0", print_new_name(printer)};
    if (function->result.width) {
        inlined.result = print_new_name(printer);
        print_line(printer, FILL_AS(printer, function->result, "$T $0 = {0};", inlined.result));
    }
    print_line(printer, "{");
    for (size_t i = 0; i < call->count; i++) {
        const struct variable *parameter = function->parameters[i];
        const char *value = print_value(printer, call->operands[i]);
        print_line(printer, FILL_AS(printer, parameter->type,
                                    print_home(printer, parameter) ? "$0 = $1;" : "$T $0 = $1;",
                                    print_name(printer, parameter), value));
    }
    const struct inlined_call *outer = printer->inlined;
    printer->inlined = &inlined;
    print_block(printer, &function->body);
    printer->inlined = outer;
    LINE(printer, "} $0:;", inlined.end);
    return inlined.result;
}

void c_barrier(struct printer *printer) {
    if (!is_alone(printer))
        LINE(printer, "WAIT($0);", print_number(printer, ++printer->c->resume_count));
}

// Exchanges take two rows in turn, so a thread may write the next while others still read the last.
static const char *exchange(struct printer *printer, const struct term *term) {
    printer->c->exchanges = true;
    LINE(printer, "all->exchange[own->row ^= 1][here.rank] = $0;",
         print_value(printer, term->operands[0]));
    c_barrier(printer);
    return "all->exchange[own->row]";
}

const char *c_shuffle(struct printer *printer, const struct term *term) {
    static const char *const sources[] = {
        [SHUFFLE_INDEX] = "(here.rank & ~$1) | $0",
        [SHUFFLE_XOR] = "here.rank ^ $0",
        [SHUFFLE_UP] = "here.rank - ((here.rank & $1) >= $0 ? $0 : 0)",
        [SHUFFLE_DOWN] = "here.rank + ((here.rank & $1) + $0 <= $1 ? $0 : 0)",
    };
    const char *row = exchange(printer, term);
    const char *lane = print_value(printer, term->operands[1]);
    return FILL(
        printer, "$0[$1]", row,
        FILL(printer, sources[term->detail], lane, print_uint(printer, (uint32_t)term->bits - 1)));
}

const char *c_ballot(struct printer *printer, const struct term *term) {
    return FILL(printer, "ballot($0 + (here.rank & -$1), $1)", exchange(printer, term),
                print_uint(printer, (uint32_t)term->bits));
}

// ---- The source around the kernel ----

void c_write_structs(struct printer *printer, struct text *source) {
    const struct c_state *state = printer->c;
    uint32_t threads = lang_block_threads(&printer->module);
    text_format(source, "struct block {\n%s    u32 exchange[2][%u];\n};\n", state->block_members,
                state->exchanges ? threads : 1);
    text_format(source, "struct thread {\n    u32 resume, row, fault[%u];\n%s};\n",
                printer->fault_words, text_string(&printer->members));
    text_format(source,
                "struct scratch { struct block block; struct thread threads[%u]; };\n"
                "const u64 weft_scratch_bytes = sizeof(struct scratch);\n",
                state->resume_count ? threads : 1);
}

void c_write_resumption(struct printer *printer, struct text *source) {
    uint32_t count = printer->c->resume_count;
    if (printer->uses_fault && !count)
        text_format(source, "    u32 fault[%u] = {0};\n", printer->fault_words);
    if (!count) return;
    text_append(source, "    u32 *const fault = own->fault;\n    switch (own->resume) {\n");
    for (uint32_t i = 1; i <= count; i++)
        text_format(source, "    case %u: goto resume%u;\n", i, i);
    text_append(source, "    case ~0u: return false;\n    }\n"
                        "    own->row = 0;\n"
                        "    __builtin_memset(own->fault, 0, sizeof own->fault);\n");
}

void c_write_block_loop(struct printer *printer, struct text *source, const char *call) {
    const uint32_t *block = printer->module.block;
    bool waits = printer->c->resume_count;
    text_append(source, "    struct position here = {.grid = {grid[0], grid[1], grid[2]}};\n"
                        "    here.block.x = first % here.grid.x;\n"
                        "    here.block.y = first / here.grid.x % here.grid.y;\n"
                        "    here.block.z = first / here.grid.x / here.grid.y;\n"
                        "    for (; first < end; first++) {\n");
    if (waits)
        text_format(source,
                    "        for (u32 i = 0; i < %u; i++) scratch->threads[i].resume = 0;\n"
                    "        for (bool waits = true; waits && !(waits = false);)\n",
                    lang_block_threads(&printer->module));
    for (int axis = 2; axis >= 0; axis--)
        if (block[axis] > 1)
            text_format(source, "        for (u32 %c = 0; %c < %u; %c++)\n", "xyz"[axis],
                        "xyz"[axis], block[axis], "xyz"[axis]);
    text_format(
        source,
        "        {\n"
        "            here.thread = (struct triple){%s, %s, %s};\n"
        "            here.rank = here.thread.x + %u * (here.thread.y + %u * here.thread.z);\n"
        "            struct thread *own = scratch->threads%s;\n"
        "            %s%s;\n"
        "        }\n",
        block[0] > 1 ? "x" : "0", block[1] > 1 ? "y" : "0", block[2] > 1 ? "z" : "0", block[0],
        block[1], waits ? " + here.rank" : "", waits ? "waits |= " : "", call);
    text_append(source,
                "        if (++here.block.x < here.grid.x) continue;\n"
                "        here.block.x = 0;\n"
                "        if (++here.block.y == here.grid.y) here.block.y = 0, here.block.z++;\n"
                "    }\n");
}
