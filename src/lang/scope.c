// Where a thread is: its position in the block and grid, and its id within each scope.
#include "lang/chunk.h"

#include <string.h>

static const char *const level_names[] = {"GRID", "BLOCK", "WARP", "THREAD"};

static const struct {
    const char *name;
    enum level from;
    enum level to;
    bool is_size;
} positions[] = {
    {"thread_id", LEVEL_BLOCK, LEVEL_THREAD, false}, {"block_id", LEVEL_GRID, LEVEL_BLOCK, false},
    {"global_id", LEVEL_GRID, LEVEL_THREAD, false},  {"block_dim", LEVEL_BLOCK, LEVEL_THREAD, true},
    {"grid_dim", LEVEL_GRID, LEVEL_BLOCK, true},
};

int lang_parse_axis(struct compiler *compiler, int count) {
    const struct token *token = lang_next(compiler);
    for (int axis = 0; axis < count && token->length == 1; axis++)
        if (*token->start == "xyzw"[axis]) return axis;
    lang_error(compiler, token, "expected x, y%s", count == 3 ? " or z" : ", z or w");
}

uint32_t lang_parse_warp_size(struct compiler *compiler) {
    const struct token *token = lang_peek(compiler);
    uint32_t size = lang_parse_constant(compiler, "a warp's size", 1, 32);
    uint32_t threads = lang_block_threads(compiler->module);
    if (size & (size - 1)) lang_error(compiler, token, "a warp's size must be a power of two");
    if (threads % size)
        lang_error(compiler, token,
                   "a warp of %u does not divide the block of %u threads; change either size", size,
                   threads);
    return size;
}

// scope = "GRID" | "BLOCK" | "WARP" "(" value ")" | "THREAD"
static struct scope parse_scope(struct compiler *compiler) {
    const struct token *token = lang_next(compiler);
    struct scope scope = {LEVEL_GRID, 0};
    while (!lang_is_word(token, level_names[scope.level]))
        if (scope.level++ == LEVEL_THREAD)
            lang_error(compiler, token, "expected a scope: GRID, BLOCK, WARP(size) or THREAD");
    compiler->frame.token = lang_after(token); // all of a definition that has the scope's name
    if (scope.level != LEVEL_WARP) return scope;
    lang_expect(compiler, '(', "the warp's size, as in WARP(32),");
    scope.warp_size = lang_parse_warp_size(compiler);
    lang_expect(compiler, ')', "')'");
    return scope;
}

const char *lang_scope_name(struct compiler *compiler, struct scope scope) {
    if (scope.level != LEVEL_WARP) return level_names[scope.level];
    return lang_format(compiler, "WARP(%u)", scope.warp_size);
}

// transition = scope "," scope
struct transition lang_parse_transition(struct compiler *compiler) {
    const struct token *token = lang_peek(compiler);
    lang_need_threads(compiler, token);
    struct transition transition = {.from = parse_scope(compiler)};
    lang_expect(compiler, ',', "','");
    transition.to = parse_scope(compiler);
    if (transition.from.level >= transition.to.level)
        lang_error(compiler, token,
                   "there is no transition from %s to %s; go from a wider scope to a narrower one, "
                   "in the order GRID, BLOCK, WARP, THREAD",
                   lang_scope_name(compiler, transition.from),
                   lang_scope_name(compiler, transition.to));
    return transition;
}

static struct term *position(struct compiler *compiler, enum position which, int axis) {
    if (which == POSITION_THREAD && compiler->module->block[axis] == 1)
        return lang_uint(compiler, 0);
    struct term *term = lang_term(compiler, TERM_POSITION, lang_scalar(WF_UINT32), 0, NULL);
    term->detail = (int)which;
    term->bits = (uint64_t)axis;
    return term;
}

static bool has_axes(struct transition transition) {
    return transition.from.level != LEVEL_WARP && transition.to.level != LEVEL_WARP;
}

static const struct transition block_to_thread = {{LEVEL_BLOCK, 0}, {LEVEL_THREAD, 0}};
static const struct transition grid_to_block = {{LEVEL_GRID, 0}, {LEVEL_BLOCK, 0}};

static struct term *warp_dim(struct compiler *compiler, struct transition transition) {
    if (transition.from.level == LEVEL_WARP) return lang_uint(compiler, transition.from.warp_size);
    struct term *warps =
        lang_uint(compiler, lang_block_threads(compiler->module) / transition.to.warp_size);
    if (transition.from.level == LEVEL_BLOCK) return warps;
    return lang_binary(compiler, OPERATION_MULTIPLY,
                       lang_scope_dim(compiler, grid_to_block, LINEAR_AXIS), warps);
}

static struct term *warp_id(struct compiler *compiler, struct transition transition) {
    struct term *rank = lang_scope_id(compiler, block_to_thread, LINEAR_AXIS);
    if (transition.from.level == LEVEL_WARP)
        return lang_binary(compiler, OPERATION_AND, rank,
                           lang_uint(compiler, transition.from.warp_size - 1));
    uint32_t size = transition.to.warp_size;
    struct term *warp = lang_binary(compiler, OPERATION_DIVIDE, rank, lang_uint(compiler, size));
    if (size > 1) warp->agreement = (uint8_t)size;
    if (transition.from.level == LEVEL_BLOCK) return warp;
    return lang_multiply_add(compiler, lang_scope_id(compiler, grid_to_block, LINEAR_AXIS),
                             lang_uint(compiler, lang_block_threads(compiler->module) / size),
                             warp);
}

// Scopes with warps have one axis, x.
struct term *lang_scope_dim(struct compiler *compiler, struct transition transition, int axis) {
    if (!has_axes(transition))
        return axis > 0 ? lang_uint(compiler, 1) : warp_dim(compiler, transition);
    struct term *size = lang_uint(compiler, 1);
    for (int each = 0; each < 3; each++) {
        if (axis != LINEAR_AXIS && axis != each) continue;
        if (transition.from.level == LEVEL_GRID)
            size = lang_binary(compiler, OPERATION_MULTIPLY, size,
                               position(compiler, POSITION_GRID_SIZE, each));
        if (transition.to.level == LEVEL_THREAD)
            size = lang_binary(compiler, OPERATION_MULTIPLY, size,
                               lang_uint(compiler, compiler->module->block[each]));
    }
    return size;
}

struct term *lang_scope_id(struct compiler *compiler, struct transition transition, int axis) {
    if (!has_axes(transition))
        return axis > 0 ? lang_uint(compiler, 0) : warp_id(compiler, transition);
    if (axis == LINEAR_AXIS) {
        struct term *id = lang_scope_id(compiler, transition, 2);
        for (int each = 1; each >= 0; each--)
            id = lang_multiply_add(compiler, id, lang_scope_dim(compiler, transition, each),
                                   lang_scope_id(compiler, transition, each));
        return id;
    }
    if (transition.from.level == LEVEL_BLOCK) return position(compiler, POSITION_THREAD, axis);
    struct term *block = position(compiler, POSITION_BLOCK, axis);
    if (transition.to.level == LEVEL_BLOCK) return block;
    return lang_multiply_add(compiler, block, lang_uint(compiler, compiler->module->block[axis]),
                             position(compiler, POSITION_THREAD, axis));
}

void lang_count_scope(struct compiler *compiler, struct transition transition) {
    if (transition.from.level != LEVEL_GRID) return;
    struct lang_module *module = compiler->module;
    uint32_t ids = lang_block_threads(module) / MAX(transition.to.warp_size, 1);
    module->ids_per_block =
        MAX(module->ids_per_block, transition.to.level == LEVEL_BLOCK ? 1 : ids);
}

static struct term *query(struct compiler *compiler, struct transition transition, bool is_size,
                          int axis) {
    if (!lang_is_trusted(compiler)) lang_count_scope(compiler, transition);
    compiler->module->sees_grid_shape |= transition.from.level == LEVEL_GRID && axis != LINEAR_AXIS;
    return (is_size ? lang_scope_dim : lang_scope_id)(compiler, transition, axis);
}

struct term *lang_parse_position(struct compiler *compiler, const struct token *name) {
    for (size_t i = 0; i < COUNT_OF(positions); i++) {
        if (strcmp(name->symbol->name, positions[i].name) != 0) continue;
        lang_need_threads(compiler, name);
        lang_expect(compiler, '.', "'.x', '.y' or '.z'");
        struct transition transition = {{positions[i].from, 0}, {positions[i].to, 0}};
        return query(compiler, transition, positions[i].is_size, lang_parse_axis(compiler, 3));
    }
    return NULL;
}

// query = ("scope_id" | "scope_dim") "(" transition ("," value)? ")"
struct term *lang_parse_scope_query(struct compiler *compiler, const struct builtin *builtin) {
    struct transition transition = lang_parse_transition(compiler);
    int axis = LINEAR_AXIS;
    if (lang_accept(compiler, ',')) axis = (int)lang_parse_constant(compiler, "the axis", 0, 2);
    return query(compiler, transition, builtin->detail, axis);
}
