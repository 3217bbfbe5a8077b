// Calls: choosing among overloads, and the target's own functions, which only the library sees.
#include "lang/compiler.h"

#include <limits.h>
#include <string.h>

#define NATIVE_PREFIX "native_"

struct arguments {
    struct term **values;
    size_t count;
};

static const struct {
    const char *name;
    enum operation operation;
} bare_operators[] = {
    {"add", OPERATION_ADD},    {"sub", OPERATION_SUBTRACT}, {"mul", OPERATION_MULTIPLY},
    {"div", OPERATION_DIVIDE}, {"less", OPERATION_LESS},    {"equal", OPERATION_EQUAL},
};

// arguments = (value ("," value)*)?
static struct arguments parse_arguments(struct compiler *compiler, const struct token *open) {
    struct arguments arguments = {
        .values = lang_alloc(compiler, MIN(open->span, MAX_HELPER_PARAMETERS), sizeof(void *))};
    while (lang_peek(compiler)->kind != ')') {
        if (arguments.count) lang_expect(compiler, ',', "',' or ')'");
        if (arguments.count == MAX_HELPER_PARAMETERS)
            lang_refuse(compiler, WF_ERROR_LIMIT, lang_peek(compiler),
                        "a call has %d arguments at most", MAX_HELPER_PARAMETERS);
        struct term *value = lang_parse_value(compiler);
        arguments.values[arguments.count++] = value;
    }
    return arguments;
}

enum {
    COST_PROMOTION = 1,
    COST_WIDENING = 4,
    COST_TO_FLOAT = 16,
    COST_NARROWING = 256,
    COST_IMPOSSIBLE = 1 << 20,
};

static int conversion_cost(const struct term *value, struct type type, bool by_component) {
    wf_dtype from = value->type.dtype;
    wf_dtype to = type.dtype;
    if (type.width != (by_component ? 1 : value->type.width))
        return value->type.width == 1 ? COST_NARROWING : COST_IMPOSSIBLE;
    if (value->is_weak && dtype_is_float(to)) return to == WF_FLOAT32 ? 0 : COST_PROMOTION;
    if (from == to) return 0;
    if (lang_promoted(from) == to) return COST_PROMOTION;
    if (dtype_size(to) < 4) return 2 * COST_NARROWING;
    if (!dtype_is_float(from) && dtype_is_float(to)) return COST_TO_FLOAT + (to != WF_FLOAT32);
    if (dtype_is_float(from) != dtype_is_float(to) || dtype_size(to) < dtype_size(from))
        return COST_NARROWING;
    // As in C, int gives way to uint, and both to long.
    return COST_WIDENING + (dtype_size(to) == 8) + (dtype_kind(to) == KIND_UNSIGNED) +
           (dtype_size(to) == dtype_size(from) && dtype_kind(to) == KIND_SIGNED) * COST_WIDENING;
}

static struct function *best_overload(struct compiler *compiler,
                                      const struct declaration *declaration,
                                      struct arguments arguments, bool by_component) {
    struct function *best = NULL;
    int best_cost = COST_IMPOSSIBLE;
    for (; declaration; declaration = declaration->next_overload) {
        struct function *function = lang_signature(compiler, declaration);
        if (function->parameter_count != arguments.count) continue;
        if (by_component && function->result.width > 1) continue;
        lang_spend_steps(compiler, arguments.count);
        int cost = 0;
        for (size_t i = 0; i < arguments.count; i++)
            cost +=
                conversion_cost(arguments.values[i], function->parameters[i]->type, by_component);
        if (cost >= best_cost) continue;
        best = function;
        best_cost = cost;
    }
    return best;
}

static struct term *call(struct compiler *compiler, const void *callee, size_t count,
                         struct term *arguments[]) {
    struct function *function = (struct function *)callee;
    for (size_t i = 0; i < count; i++) {
        arguments[i] = lang_convert(compiler, arguments[i], function->parameters[i]->type);
        lang_flow(compiler, arguments[i], &function->parameters[i]->taint);
    }
    if (function->has_body)
        lang_spend_terms(compiler, function->weight);
    else if (function->declaration->unit != compiler->library)
        lang_define_function(compiler, function);
    struct term *term = lang_term(compiler, TERM_CALL, function->result, count, arguments);
    term->function = function;
    if (function->result.width) return lang_temporary(compiler, term);
    lang_emit(compiler, STATEMENT_EVALUATE, term);
    return lang_nothing(compiler);
}

// Whether a function of the library was chosen for floats only for want of an argument with a type.
static bool is_weak_call(const struct compiler *compiler, const struct function *function,
                         struct arguments arguments) {
    const struct declaration *declaration = function->declaration;
    if (declaration->unit != compiler->library ||
        !declaration->name->symbol->declarations->next_overload)
        return false;
    for (size_t i = 0; i < arguments.count; i++) {
        const struct term *value = arguments.values[i];
        wf_dtype wanted = function->parameters[i]->type.dtype;
        bool is_exponent = i > 0 && wanted == WF_INT32;
        if ((wanted != WF_FLOAT32 && !is_exponent) || value->type.width != 1 ||
            (!value->is_weak && dtype_is_float(value->type.dtype)))
            return false;
    }
    return lang_same_type(function->result, lang_scalar(WF_FLOAT32));
}

static struct term *call_declared(struct compiler *compiler, const struct token *name,
                                  const struct declaration *declaration,
                                  struct arguments arguments) {
    const char *text = name->symbol->name;
    if (declaration->kind != DECLARATION_FUNCTION)
        lang_error(compiler, name, "'%s' is not a helper function, so it cannot be called", text);
    struct function *whole = best_overload(compiler, declaration, arguments, false);
    struct function *function =
        whole ? whole : best_overload(compiler, declaration, arguments, true);
    if (!function)
        lang_error(compiler, name,
                   "'%s' does not take these %zu arguments; it is declared with %zu", text,
                   arguments.count, lang_signature(compiler, declaration)->parameter_count);
    if (function->is_being_parsed)
        lang_error(compiler, name, "'%s' calls itself, and there is no recursion; use a loop",
                   text);
    if (is_weak_call(compiler, function, arguments)) {
        struct term *weak = lang_weak_term(compiler, TERM_CALL, arguments.count, arguments.values);
        weak->function = function;
        return weak;
    }
    if (whole) return call(compiler, function, arguments.count, arguments.values);
    return lang_map(compiler, call, function, arguments.count, arguments.values);
}

struct term *lang_call_library(struct compiler *compiler, const struct token *name, size_t count,
                               struct term *arguments[]) {
    return call_declared(compiler, name, name->symbol->declarations,
                         (struct arguments){arguments, count});
}

// What stands in for a native function where the target feigns flaws, but for inside itself.
static const struct declaration *find_feigned(struct compiler *compiler, const char *name) {
    if (!compiler->target->feigns_flaws || compiler->target->dialect != LANG_WGSL) return NULL;
    const struct declaration *found =
        lang_unit_find(compiler->library, lang_format(compiler, "_feigned_%s", name));
    return found && found->name == compiler->frame.declaration->name ? NULL : found;
}

static struct term *call_native(struct compiler *compiler, const struct token *name,
                                struct arguments arguments) {
    if (!arguments.count) lang_error(compiler, name, "a native function needs an argument");
    const char *own_name = name->symbol->name + strlen(NATIVE_PREFIX);
    const struct declaration *feigned = find_feigned(compiler, own_name);
    if (feigned) return call_declared(compiler, name, feigned, arguments);
    for (size_t i = 0; i < COUNT_OF(bare_operators); i++) {
        if (strcmp(own_name, bare_operators[i].name) != 0) continue;
        if (arguments.count != 2) lang_error(compiler, name, "this operator takes two arguments");
        struct term *term =
            lang_operate(compiler, bare_operators[i].operation, 2, arguments.values);
        term->is_bare = dtype_is_float(arguments.values[0]->type.dtype);
        return term;
    }
    struct type type = lang_settle(compiler, arguments.values[0])->type;
    for (size_t i = 0; i < arguments.count; i++) {
        struct term *value = arguments.values[i];
        if (value->is_weak) value = lang_convert(compiler, value, type);
        // WGSL would evaluate a call on constants by itself, and refuse one that is not finite.
        arguments.values[i] = lang_is_constant(value) ? lang_temporary(compiler, value) : value;
    }
    struct term *term = lang_term(compiler, TERM_NATIVE, type, arguments.count, arguments.values);
    term->token = name;
    return term;
}

static bool is_native(const struct compiler *compiler, const struct token *name) {
    return lang_in_library(compiler) &&
           strncmp(name->symbol->name, NATIVE_PREFIX, strlen(NATIVE_PREFIX)) == 0;
}

bool lang_is_callable(struct compiler *compiler, const struct token *name) {
    return lang_find_declaration(compiler, name) || is_native(compiler, name) ||
           lang_find_builtin(compiler, name->symbol->name) || lang_is_word(name, "WARP");
}

// call = name "(" arguments ")"
struct term *lang_parse_call(struct compiler *compiler, const struct token *name) {
    const struct token *open = lang_next(compiler);
    const struct declaration *declaration = lang_find_declaration(compiler, name);
    const struct builtin *builtin =
        declaration ? NULL : lang_find_builtin(compiler, name->symbol->name);
    struct term *result;
    if (builtin)
        result = builtin->parse(compiler, builtin);
    else if (declaration)
        result = call_declared(compiler, name, declaration, parse_arguments(compiler, open));
    else if (is_native(compiler, name))
        result = call_native(compiler, name, parse_arguments(compiler, open));
    else if (lang_is_word(name, "switch"))
        lang_error(compiler, name, "there is no 'switch'; use if and else");
    else
        lang_error(compiler, name, "unknown function '%s'", name->symbol->name);
    if (lang_peek(compiler)->kind == ',')
        lang_error(compiler, lang_peek(compiler), "'%s' takes no more arguments",
                   name->symbol->name);
    lang_expect(compiler, ')', "')'");
    return result;
}
