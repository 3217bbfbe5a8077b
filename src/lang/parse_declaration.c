// Variables, constants and functions. What is declared at file scope is parsed on its first use.
#include "lang/chunk.h"

struct specifiers {
    bool is_const;
    bool is_shared;
    bool is_atomic;
    struct type type;
};

bool lang_starts_declaration(const struct token *token) {
    if (token->kind == TOKEN_TYPE) return token[1].kind != '(';
    if (token->kind != TOKEN_NAME) return token->kind == TOKEN_CONST;
    if (lang_is_word(token, "goto")) return false;
    return token[1].kind == TOKEN_NAME || token[1].kind == TOKEN_TYPE ||
           token[1].kind == TOKEN_CONST;
}

// specifiers = ("static" | "const" | "shared" | "atomic")* type "const"?
static struct specifiers parse_specifiers(struct compiler *compiler) {
    struct specifiers found = {0};
    bool is_static = false;
    for (;;) {
        if (lang_accept(compiler, TOKEN_CONST))
            found.is_const = true;
        else if (lang_accept_word(compiler, "shared"))
            found.is_shared = true;
        else if (lang_accept_word(compiler, "atomic"))
            found.is_atomic = true;
        else if (lang_accept_word(compiler, "static"))
            is_static = true;
        else
            break;
    }
    const struct token *token = lang_peek(compiler);
    struct type type = found.type = lang_parse_type(compiler);
    found.is_const |= lang_accept(compiler, TOKEN_CONST);
    if (!type.width) lang_error(compiler, token, "a variable cannot be void");
    if (is_static && !found.is_const && !found.is_shared)
        lang_error(
            compiler, token,
            "a variable cannot keep its value between calls; make it const, or remove 'static'");
    if (found.is_const && (found.is_shared || found.is_atomic))
        lang_error(compiler, token, "shared and atomic memory cannot be const");
    if (found.is_atomic && (type.width > 1 || dtype_size(type.dtype) < 4))
        lang_error(compiler, token, "atomics work on scalars of 32 or 64 bits");
    return found;
}

static uint32_t count_initializers(const struct token *brace) {
    uint32_t count = 0;
    for (const struct token *token = brace + 1; token->kind != '}'; token = lang_after(token))
        count += token == brace + 1 || token[-1].kind == ',';
    return count;
}

// sizes = ("[" value? "]")*
static void parse_sizes(struct compiler *compiler, struct variable *array, uint32_t most) {
    uint64_t count = 1;
    while (lang_accept(compiler, '[')) {
        const struct token *token = lang_peek(compiler);
        if (array->rank == MAX_ARRAY_RANK - 1)
            lang_refuse(compiler, WF_ERROR_LIMIT, token, "an array has %d axes at most",
                        array->rank);
        uint32_t size;
        if (!array->rank && token->kind == ']' && token[1].kind == '=' && token[2].kind == '{')
            size = MAX(count_initializers(token + 2), 1);
        else
            size = lang_parse_constant(compiler, "an array's size", 1, INT32_MAX);
        lang_expect(compiler, ']', "']'");
        array->dims[array->rank++] = size;
        count *= size;
        if (count > most)
            lang_refuse(compiler, WF_ERROR_LIMIT, array->name, "'%s' may have %u elements at most",
                        lang_variable_name(array), most);
    }
    array->element_count = (uint32_t)count;
}

// initializers = "{" (initializers | value) ("," (initializers | value))* ","? "}"
static void parse_initializers(struct compiler *compiler, struct variable *array, int axis,
                               uint32_t first, uint32_t count) {
    lang_expect(compiler, '{', "'{'");
    uint32_t stride = count / array->dims[axis];
    for (uint32_t done = 0; !lang_accept(compiler, '}');) {
        if (done == count)
            lang_error(compiler, lang_peek(compiler), "'%s' has no room for this value",
                       lang_variable_name(array));
        if (lang_peek(compiler)->kind == '{' && axis + 1 < array->rank && done % stride == 0) {
            parse_initializers(compiler, array, axis + 1, first + done, stride);
            done += stride;
        } else {
            struct term *value = lang_convert(compiler, lang_parse_value(compiler), array->type);
            lang_flow(compiler, value, &array->taint);
            array->elements[first + done++] = value;
        }
        if (lang_peek(compiler)->kind != '}') lang_expect(compiler, ',', "',' or '}'");
    }
}

static bool has_constant_elements(const struct variable *array) {
    for (uint32_t i = 0; i < array->element_count; i++)
        if (array->elements[i] && !lang_is_constant(array->elements[i])) return false;
    return array->type.width == 1;
}

static uint32_t max_shared_bytes(const struct compiler *compiler) {
    return lang_works_alone(compiler->module) ? MAX_WORKSPACE_BYTES : MAX_SHARED_BYTES;
}

static void declare_shared(struct compiler *compiler, struct variable *array) {
    lang_need_threads(compiler, array->name);
    if (lang_peek(compiler)->kind == '=')
        lang_error(compiler, lang_peek(compiler),
                   "shared memory has no initial value; write to it, then call barrier()");
    array->storage = STORAGE_SHARED;
    array->shared_index = compiler->shared_count++;
    array->is_shared_scalar = !array->rank;
    if (array->is_shared_scalar) array->dims[array->rank++] = 1;
    array->shared_width = array->type.width;
    if (array->shared_width > 1) array->dims[array->rank++] = (uint32_t)array->shared_width;
    array->element_count *= (uint32_t)array->shared_width;
    array->type.width = 1;
    uint32_t bytes = array->element_count * (uint32_t)dtype_size(array->type.dtype);
    compiler->shared_bytes += (bytes + 15) / 16 * 16;
    if (compiler->shared_bytes > max_shared_bytes(compiler))
        lang_refuse(compiler, WF_ERROR_LIMIT, array->name,
                    "the kernel needs more than %d bytes of shared memory; use smaller tiles",
                    MAX_SHARED_BYTES);
}

static void declare_array(struct compiler *compiler, struct variable *array) {
    lang_spend_terms(compiler, array->element_count);
    if (lang_accept(compiler, '=')) {
        array->elements = lang_alloc(compiler, array->element_count, sizeof(struct term *));
        parse_initializers(compiler, array, 0, 0, array->element_count);
    }
    if (array->is_const && array->elements && has_constant_elements(array))
        array->storage = STORAGE_TABLE;
    else
        lang_emit_declare(compiler, array, NULL);
}

// declarator = name sizes ("=" (value | initializers))?
static struct binding parse_declarator(struct compiler *compiler, struct specifiers specifiers) {
    const struct token *name = lang_expect(compiler, TOKEN_NAME, "a name");
    struct variable *variable = lang_variable(compiler, name, specifiers.type);
    variable->is_const = specifiers.is_const;
    variable->is_atomic = variable->taint.may_be_subnormal = specifiers.is_atomic;
    parse_sizes(compiler, variable,
                specifiers.is_shared ? max_shared_bytes(compiler) : MAX_LOCAL_ELEMENTS);
    if (specifiers.is_atomic && !specifiers.is_shared)
        lang_error(compiler, name, "only array parameters and shared memory can be atomic");
    if (specifiers.is_const && lang_peek(compiler)->kind != '=')
        lang_error(compiler, name, "'%s' is const, so it needs a value", name->symbol->name);
    if (specifiers.is_shared) {
        declare_shared(compiler, variable);
    } else if (variable->rank) {
        declare_array(compiler, variable);
    } else {
        struct term *value =
            lang_accept(compiler, '=')
                ? lang_convert(compiler, lang_parse_value(compiler), variable->type)
                : lang_zero(compiler, variable->type);
        if (variable->is_const && lang_is_constant(value))
            return (struct binding){.constant = value};
        lang_emit_declare(compiler, variable, value);
    }
    return (struct binding){.variable = variable};
}

// declaration = chunk | specifiers declarator ("," declarator)* ";"
void lang_parse_declaration(struct compiler *compiler) {
    if (lang_accept_word(compiler, "chunk")) {
        lang_parse_chunk(compiler);
        return;
    }
    struct specifiers specifiers = parse_specifiers(compiler);
    do {
        const struct token *name = lang_peek(compiler);
        struct binding meaning = parse_declarator(compiler, specifiers);
        struct binding *binding = lang_bind_name(compiler, name);
        binding->variable = meaning.variable;
        binding->constant = meaning.constant;
    } while (lang_accept(compiler, ','));
    lang_expect(compiler, ';', "';'");
}

static struct frame enter_declaration(struct compiler *compiler,
                                      const struct declaration *declaration, struct block *block) {
    struct frame outer = compiler->frame;
    compiler->frame =
        (struct frame){.token = declaration->first, .declaration = declaration, .block = block};
    lang_enter(compiler);
    return outer;
}

static void leave_declaration(struct compiler *compiler, struct frame outer) {
    lang_leave(compiler);
    compiler->frame = outer;
}

static void **resolved(struct compiler *compiler, const struct declaration *declaration) {
    return &lang_view(compiler, declaration->unit)->resolved[declaration->index];
}

const struct binding *lang_global(struct compiler *compiler,
                                  const struct declaration *declaration) {
    struct binding *binding = *resolved(compiler, declaration);
    const char *name = declaration->name->symbol->name;
    if (binding && !binding->variable && !binding->constant)
        lang_error(compiler, declaration->name, "'%s' is defined in terms of itself", name);
    if (binding) return binding;
    binding = *resolved(compiler, declaration) = lang_alloc(compiler, 1, sizeof *binding);
    struct block statements = {0};
    struct frame outer = enter_declaration(compiler, declaration, &statements);
    struct specifiers specifiers = parse_specifiers(compiler);
    compiler->frame.token = declaration->name;
    *binding = parse_declarator(compiler, specifiers);
    if (statements.first)
        lang_error(compiler, declaration->name,
                   "'%s' is at file scope, so it must be a const scalar or table with a constant "
                   "value; or move it into the kernel",
                   name);
    if (lang_peek(compiler)->kind != ',') lang_expect(compiler, ';', "';'");
    leave_declaration(compiler, outer);
    return binding;
}

// parameter = specifiers name ("[" "]")?
static struct variable *parse_parameter(struct compiler *compiler, struct specifiers specifiers,
                                        size_t position) {
    const struct token *name = lang_expect(compiler, TOKEN_NAME, "a parameter's name");
    struct variable *variable = lang_variable(compiler, name, specifiers.type);
    variable->is_const = specifiers.is_const;
    variable->is_atomic = specifiers.is_atomic;
    variable->parameter = (int)position;
    variable->rank = lang_accept(compiler, '[');
    if (variable->rank) lang_expect(compiler, ']', "']'");
    if (specifiers.is_shared) lang_error(compiler, name, "a parameter cannot be shared");
    if (specifiers.is_atomic && !variable->rank)
        lang_error(compiler, name, "only an array can be atomic; add '[]'");
    if (compiler->frame.declaration->kind == DECLARATION_FUNCTION) {
        if (variable->rank)
            lang_error(compiler, name, "a helper takes scalars and vectors; pass it elements");
        return variable;
    }
    if (specifiers.type.width > 1)
        lang_error(compiler, name,
                   "a kernel takes scalars and arrays of scalars; read vectors with load%d",
                   specifiers.type.width);
    variable->storage = variable->rank ? STORAGE_ARRAY_ARGUMENT : STORAGE_SCALAR_ARGUMENT;
    variable->taint.may_be_subnormal = true;
    return variable;
}

// extern = "extern" parameter ("," name ("[" "]")?)* ";"
struct variable *lang_extern(struct compiler *compiler, const struct declaration *declaration,
                             size_t position) {
    struct frame outer = enter_declaration(compiler, declaration, NULL);
    lang_next(compiler);
    struct specifiers specifiers = parse_specifiers(compiler);
    compiler->frame.token = declaration->name;
    struct variable *variable = parse_parameter(compiler, specifiers, position);
    variable->is_const |= !variable->rank;
    if (lang_peek(compiler)->kind != ',') lang_expect(compiler, ';', "';'");
    leave_declaration(compiler, outer);
    struct binding *binding = lang_alloc(compiler, 1, sizeof *binding);
    binding->variable = variable;
    *resolved(compiler, declaration) = binding;
    return variable;
}

// parameters = "(" ("void" | parameter ("," parameter)*)? ")"
static void parse_parameters(struct compiler *compiler, struct function *function) {
    const struct token *open = lang_expect(compiler, '(', "'('");
    size_t most = lang_in_kernel(compiler) ? MAX_PARAMETERS : MAX_HELPER_PARAMETERS;
    function->parameters = lang_alloc(compiler, MIN(open->span / 2, most), sizeof(void *));
    if (open->span == 2) lang_accept_word(compiler, "void");
    while (!lang_accept(compiler, ')')) {
        size_t position = function->parameter_count;
        if (position) lang_expect(compiler, ',', "',' or ')'");
        if (position == most)
            lang_refuse(compiler, WF_ERROR_LIMIT, lang_peek(compiler),
                        "this function may have %zu parameters at most", most);
        struct variable *parameter =
            parse_parameter(compiler, parse_specifiers(compiler), position);
        function->parameters[function->parameter_count++] = parameter;
    }
}

// function = ("unchecked"? "kernel" | ("static" | "inline")*) type name parameters body
struct function *lang_parse_signature(struct compiler *compiler,
                                      const struct declaration *declaration) {
    struct function *function = lang_alloc(compiler, 1, sizeof *function);
    function->declaration = declaration;
    struct frame outer = enter_declaration(compiler, declaration, &function->body);
    if (lang_in_kernel(compiler)) {
        compiler->module->is_unchecked = lang_accept_word(compiler, "unchecked");
        if (!lang_accept_word(compiler, "kernel"))
            lang_error(compiler, lang_peek(compiler), "expected 'kernel' after 'unchecked'");
    }
    while (lang_accept_word(compiler, "static") || lang_accept_word(compiler, "inline")) continue;
    function->result = lang_parse_type(compiler);
    if (lang_in_kernel(compiler) && function->result.width)
        lang_error(compiler, lang_peek(compiler) - 1,
                   "a kernel returns void; write its results to an array");
    lang_expect(compiler, TOKEN_NAME, "the function's name");
    parse_parameters(compiler, function);
    function->body_start = lang_peek(compiler);
    leave_declaration(compiler, outer);
    return function;
}

struct function *lang_signature(struct compiler *compiler, const struct declaration *declaration) {
    void **known = resolved(compiler, declaration);
    if (!*known) *known = lang_parse_signature(compiler, declaration);
    return *known;
}

static bool can_break(const struct block *block) {
    for (const struct statement *at = block->first; at; at = at->next)
        if (at->kind == STATEMENT_BREAK ||
            (at->kind == STATEMENT_IF && (can_break(&at->body) || can_break(&at->other))))
            return true;
    return false;
}

static bool can_reach_end(const struct block *block) {
    for (const struct statement *at = block->first; at; at = at->next) {
        if (at->kind == STATEMENT_RETURN) return false;
        if (at->kind == STATEMENT_LOOP && !can_break(&at->body)) return false;
        if (at->kind == STATEMENT_IF && !can_reach_end(&at->body) && !can_reach_end(&at->other))
            return false;
    }
    return true;
}

// Parameters cannot change in WGSL, so the body works on copies, which cost nothing.
static void bind_parameter(struct compiler *compiler, struct variable *parameter) {
    struct variable *variable = parameter;
    if (!parameter->rank && !parameter->is_const) {
        variable = lang_variable(compiler, parameter->name, parameter->type);
        lang_emit_declare(compiler, variable, lang_use(compiler, parameter));
    }
    lang_bind_name(compiler, parameter->name)->variable = variable;
}

void lang_define_function(struct compiler *compiler, struct function *function) {
    if (function->has_body) return;
    size_t terms_before = compiler->terms;
    struct frame outer = enter_declaration(compiler, function->declaration, &function->body);
    compiler->frame.function = function;
    compiler->frame.token = function->body_start;
    function->is_being_parsed = true;
    lang_open_scope(compiler);
    for (size_t i = 0; i < function->parameter_count; i++)
        bind_parameter(compiler, function->parameters[i]);
    lang_parse_body(compiler);
    lang_close_scope(compiler);
    if (function->result.width) {
        if (can_reach_end(&function->body))
            lang_error(compiler, lang_peek(compiler) - 1,
                       "'%s' can reach its end without a result; add a return",
                       function->declaration->name->symbol->name);
        // The targets' compilers may not see that this is never reached.
        lang_emit(compiler, STATEMENT_RETURN, lang_zero(compiler, function->result));
    }
    function->is_being_parsed = false;
    function->has_body = true;
    function->weight = compiler->terms - terms_before;
    leave_declaration(compiler, outer);
}
