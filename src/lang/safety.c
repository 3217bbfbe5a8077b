// Walks a checked kernel to find out which threads agree on each value and on each path, and
// carries the hazards of shared memory along. Helpers are walked at each call, and loops until
// nothing more is learnt.
#include "lang/hazard.h"

// Besides these, agreement is a warp's size, down to 1 where any two threads may differ.
enum {
    WHOLE_BLOCK = 64,
    WHOLE_GRID = 128,
};

struct fact {
    int agreement;
    bool changes;              // from one round of a loop to the next
    const struct token *cause; // of the least agreement
};

struct variable_state {
    struct fact fact;
    const struct block *home;
    int loop_depth;
};

// Where jumps lead, and which threads take them together.
struct exit {
    struct hazards hazards;
    struct fact path;
};

struct loop_state {
    struct exit broken;
    struct exit continued;
};

struct call_state {
    struct exit returned;
    struct fact result;
};

struct walk {
    struct compiler *compiler;
    struct variable_state *variables;
    struct hazards hazards;
    struct fact path;    // of the branches, loops and calls around this point, on entering them
    struct fact callers; // of the returns that callers may have taken
    struct loop_state *loop;
    struct call_state *call;
    int loop_depth;
    int shallowest_change; // the least loop depth of a variable that became less uniform
};

static const struct fact uniform = {WHOLE_GRID, false, NULL};

static struct fact walk_value(struct walk *walk, const struct term *term);
static void walk_block(struct walk *walk, const struct block *block);

static struct fact meet(struct fact a, struct fact b) {
    struct fact least = b.agreement < a.agreement ? b : a;
    least.changes = a.changes || b.changes;
    return least;
}

static bool is_same(struct fact a, struct fact b) {
    return a.agreement == b.agreement && a.changes == b.changes;
}

static int agreement_of(const struct walk *walk, uint32_t warp_size) {
    return warp_size >= lang_block_threads(walk->compiler->module) ? WHOLE_BLOCK : (int)warp_size;
}

static struct fact limited(const struct walk *walk, uint32_t warp_size, const struct token *cause) {
    return (struct fact){agreement_of(walk, warp_size), false, cause};
}

static struct fact widened(const struct walk *walk, struct fact fact, uint64_t warp_size) {
    fact.agreement = MAX(fact.agreement, agreement_of(walk, (uint32_t)warp_size));
    return fact;
}

// Threads that have returned see no variable again, so they do not count here.
static struct fact path_for_values(const struct walk *walk) {
    if (!walk->loop) return walk->path;
    return meet(walk->path, meet(walk->loop->broken.path, walk->loop->continued.path));
}

static struct fact whole_path(const struct walk *walk) {
    return meet(path_for_values(walk), meet(walk->call->returned.path, walk->callers));
}

static void need_whole_block(struct walk *walk, const struct token *token) {
    struct fact path = whole_path(walk);
    if (path.agreement < WHOLE_BLOCK)
        lang_error(
            walk->compiler, token,
            "only some threads of a block may reach this %s, because of the condition on line "
            "%d; move it out of that branch or loop, or guard the work rather than returning",
            token->symbol->name, path.cause->line);
}

// ---- Values ----

static struct fact walk_position(const struct walk *walk, const struct term *term) {
    if (term->detail == POSITION_GRID_SIZE) return uniform;
    if (term->detail == POSITION_BLOCK) return (struct fact){WHOLE_BLOCK, false, term->token};
    const uint32_t *block = walk->compiler->module->block;
    uint32_t row = term->bits == 0 ? 1 : term->bits == 1 ? block[0] : block[0] * block[1];
    return limited(walk, MIN(row & -row, 32), term->token);
}

static void declare(struct walk *walk, const struct variable *variable, struct fact fact,
                    const struct block *home) {
    fact.changes |= variable->changes_in_loop;
    walk->variables[variable->id] = (struct variable_state){fact, home, walk->loop_depth};
}

static struct fact walk_call(struct walk *walk, const struct term *term) {
    const struct function *function = term->function;
    for (size_t i = 0; i < term->count; i++) {
        struct fact argument = walk_value(walk, term->operands[i]);
        declare(walk, function->parameters[i], argument, NULL);
    }
    struct call_state call = {{.path = uniform}, uniform};
    struct walk outer = *walk;
    walk->callers = whole_path(walk);
    walk->path = uniform;
    walk->loop = NULL;
    walk->call = &call;
    walk_block(walk, &function->body);
    hazards_merge(walk->compiler, &walk->hazards, call.returned.hazards);
    // Only a helper that never returns gets here with nothing.
    outer.hazards = walk->hazards.of ? walk->hazards : hazards_start(walk->compiler);
    *walk = outer;
    return call.result;
}

static struct fact walk_operands(struct walk *walk, const struct term *term) {
    struct fact fact = uniform;
    for (size_t i = 0; i < term->count; i++) fact = meet(fact, walk_value(walk, term->operands[i]));
    return fact;
}

static struct fact walk_element(struct walk *walk, const struct term *term) {
    const struct variable *array = term->variable;
    struct fact fact = walk_operands(walk, term);
    hazards_access(walk->compiler, walk->hazards, term, false);
    if (array->storage == STORAGE_LOCAL) return meet(fact, walk->variables[array->id].fact);
    if (array->is_const) return fact;
    bool is_common = array->storage == STORAGE_SHARED && !array->is_atomic;
    return meet(fact,
                (struct fact){is_common ? WHOLE_BLOCK : agreement_of(walk, 1), true, term->token});
}

static struct fact walk_shuffle(struct walk *walk, const struct term *term) {
    need_whole_block(walk, term->token);
    struct fact value = walk_value(walk, term->operands[0]);
    if (term->kind == TERM_BALLOT) return widened(walk, value, term->bits);
    struct fact lane = walk_value(walk, term->operands[1]);
    if (value.agreement >= (int)term->bits)
        return meet(value, (struct fact){WHOLE_GRID, lane.changes, NULL});
    if (term->detail == SHUFFLE_INDEX) return meet(widened(walk, value, term->bits), lane);
    return meet(meet(value, lane), limited(walk, 1, term->token));
}

static struct fact walk_term(struct walk *walk, const struct term *term) {
    switch (term->kind) {
    case TERM_VARIABLE:
        return term->variable->storage == STORAGE_LOCAL ? walk->variables[term->variable->id].fact
                                                        : uniform;
    case TERM_ELEMENT: return walk_element(walk, term);
    case TERM_POSITION: return walk_position(walk, term);
    case TERM_SHUFFLE:
    case TERM_BALLOT: return walk_shuffle(walk, term);
    case TERM_CALL:
        if (term->function->declaration->unit->index == UNIT_MAIN) return walk_call(walk, term);
        return walk_operands(walk, term);
    default: return walk_operands(walk, term);
    }
}

static struct fact walk_value(struct walk *walk, const struct term *term) {
    lang_spend_steps(walk->compiler, 1);
    struct fact fact = walk_term(walk, term);
    return term->agreement ? widened(walk, fact, term->agreement) : fact;
}

// ---- Statements ----

static void walk_declaration(struct walk *walk, const struct statement *statement,
                             const struct block *block) {
    const struct variable *variable = statement->variable;
    struct fact fact = statement->value ? walk_value(walk, statement->value) : uniform;
    for (uint32_t i = 0; variable->elements && i < variable->element_count; i++)
        fact =
            meet(fact, variable->elements[i] ? walk_value(walk, variable->elements[i]) : uniform);
    lang_spend_steps(walk->compiler, variable->element_count);
    declare(walk, variable, fact, block);
}

static void walk_assignment(struct walk *walk, const struct statement *statement,
                            const struct block *block) {
    const struct term *target = statement->target;
    bool is_whole = target->kind == TERM_VARIABLE;
    if (target->kind == TERM_COMPONENT) target = target->operands[0];
    struct fact fact = walk_value(walk, statement->value);
    fact = meet(fact, walk_operands(walk, target));
    if (lang_is_memory(target->variable)) {
        hazards_access(walk->compiler, walk->hazards, target, true);
        return;
    }
    struct variable_state *state = &walk->variables[target->variable->id];
    // In the variable's own block, every thread that can still see it makes the assignment.
    if (state->home == block) {
        declare(walk, target->variable, is_whole ? fact : meet(state->fact, fact), block);
        return;
    }
    fact = meet(state->fact, meet(fact, path_for_values(walk)));
    if (!is_same(fact, state->fact))
        walk->shallowest_change = MIN(walk->shallowest_change, state->loop_depth);
    state->fact = fact;
}

// Where threads part ways, both sides run with no barrier between, so one is walked after the
// other.
static void walk_branch(struct walk *walk, const struct statement *statement) {
    struct fact condition = walk_value(walk, statement->value);
    struct fact outer = walk->path;
    condition.cause = statement->token;
    walk->path = meet(outer, condition);
    bool is_either_or = condition.agreement >= WHOLE_BLOCK;
    struct hazards other = {0};
    if (is_either_or) hazards_merge(walk->compiler, &other, walk->hazards);
    walk_block(walk, &statement->body);
    struct hazards first = walk->hazards;
    if (is_either_or) walk->hazards = other;
    walk_block(walk, &statement->other);
    if (is_either_or) hazards_merge(walk->compiler, &walk->hazards, first);
    walk->path = outer;
}

// What some threads did before they jumped still bears on those that go on.
static void jump(struct walk *walk, struct exit *exit) {
    exit->path = meet(exit->path, path_for_values(walk));
    hazards_merge(walk->compiler, &exit->hazards, walk->hazards);
    if (whole_path(walk).agreement >= WHOLE_BLOCK) walk->hazards = (struct hazards){0};
}

// Returns whether another round could find out more.
static bool walk_round(struct walk *walk, const struct statement *statement,
                       struct hazards *entry) {
    struct loop_state *loop = walk->loop;
    struct fact broken = loop->broken.path;
    struct fact returned = walk->call->returned.path;
    int outer_change = walk->shallowest_change;
    walk->shallowest_change = walk->loop_depth;
    walk->hazards = (struct hazards){0};
    hazards_merge(walk->compiler, &walk->hazards, *entry);
    walk_block(walk, &statement->body);
    hazards_merge(walk->compiler, &walk->hazards, loop->continued.hazards);
    loop->continued = (struct exit){.path = uniform};
    walk_block(walk, &statement->other);
    bool has_learnt = hazards_merge(walk->compiler, entry, walk->hazards) ||
                      walk->shallowest_change < walk->loop_depth ||
                      broken.agreement != loop->broken.path.agreement ||
                      returned.agreement != walk->call->returned.path.agreement;
    walk->shallowest_change = MIN(walk->shallowest_change, outer_change);
    return has_learnt;
}

static void walk_loop(struct walk *walk, const struct statement *statement) {
    struct loop_state loop = {{.path = uniform}, {.path = uniform}};
    struct loop_state *enclosing = walk->loop;
    struct fact outer = walk->path;
    walk->path = path_for_values(walk);
    walk->loop = &loop;
    if (statement->kind == STATEMENT_ONCE) {
        walk_block(walk, &statement->body);
    } else {
        struct hazards entry = walk->hazards;
        walk->loop_depth++;
        while (walk_round(walk, statement, &entry)) continue;
        walk->loop_depth--;
        // A thread that left early may run on beside others that are in any later round.
        if (whole_path(walk).agreement >= WHOLE_BLOCK) walk->hazards = (struct hazards){0};
    }
    hazards_merge(walk->compiler, &walk->hazards, loop.broken.hazards);
    walk->loop = enclosing;
    walk->path = outer;
}

static void walk_chunk(struct walk *walk, const struct chunk *chunk) {
    struct scope from = chunk->transition.from;
    const struct variable *memory = chunk->memory;
    int needed = from.level == LEVEL_GRID    ? WHOLE_GRID
                 : from.level == LEVEL_BLOCK ? WHOLE_BLOCK
                                             : (int)from.warp_size;
    for (int i = 0; i < chunk->map.argument_count && !memory->is_const && !memory->is_atomic; i++) {
        const struct term *argument = chunk->map.arguments[i];
        struct fact fact = walk_value(walk, argument);
        if (fact.agreement < needed)
            lang_error(walk->compiler, argument->token,
                       "this argument of the map may differ between the threads of a %s (see line "
                       "%d), and their chunks would overlap; make it the same for all of them",
                       lang_scope_name(walk->compiler, from), fact.cause->line);
        if (fact.changes && walk->loop_depth && memory->storage != STORAGE_SHARED)
            lang_error(walk->compiler, argument->token,
                       "this argument of the map may change from round to round while '%s' is in "
                       "use; make the chunk once, before the loop",
                       lang_variable_name(memory));
    }
    hazards_make_chunk(walk->compiler, walk->hazards, chunk);
}

static void walk_return(struct walk *walk, const struct statement *statement) {
    struct call_state *call = walk->call;
    if (statement->value) {
        struct fact value = walk_value(walk, statement->value);
        call->result =
            meet(meet(call->result, value), meet(path_for_values(walk), call->returned.path));
    }
    jump(walk, &call->returned);
}

static void walk_statement(struct walk *walk, const struct statement *statement,
                           const struct block *block) {
    switch (statement->kind) {
    case STATEMENT_DECLARE: walk_declaration(walk, statement, block); break;
    case STATEMENT_ASSIGN: walk_assignment(walk, statement, block); break;
    case STATEMENT_EVALUATE:
    case STATEMENT_RECORD:
    case STATEMENT_CHECK: walk_value(walk, statement->value); break;
    case STATEMENT_IF: walk_branch(walk, statement); break;
    case STATEMENT_LOOP:
    case STATEMENT_ONCE: walk_loop(walk, statement); break;
    case STATEMENT_BREAK: jump(walk, &walk->loop->broken); break;
    case STATEMENT_CONTINUE: jump(walk, &walk->loop->continued); break;
    case STATEMENT_RETURN: walk_return(walk, statement); break;
    case STATEMENT_CHUNK: walk_chunk(walk, statement->chunk); break;
    case STATEMENT_PREFETCH:
    case STATEMENT_HOLD_LOADS: break;
    case STATEMENT_BARRIER:
        need_whole_block(walk, statement->token);
        hazards_pass_barrier(walk->compiler, walk->hazards);
        break;
    }
}

static void walk_block(struct walk *walk, const struct block *block) {
    struct compiler *compiler = walk->compiler;
    lang_enter(compiler);
    for (const struct statement *at = block->first; at && walk->hazards.of; at = at->next) {
        compiler->frame.token = at->token;
        lang_spend_steps(compiler, 1);
        walk_statement(walk, at, block);
    }
    lang_leave(compiler);
}

void lang_check_safety(struct compiler *compiler) {
    const struct lang_module *module = compiler->module;
    compiler->steps = 0;
    struct walk walk = {
        .compiler = compiler,
        .variables = lang_alloc(compiler, module->variable_count, sizeof *walk.variables),
        .hazards = hazards_start(compiler),
        .path = uniform,
        .callers = uniform,
        .call = &(struct call_state){{.path = uniform}, uniform},
    };
    walk_block(&walk, &module->kernel->body);
}
