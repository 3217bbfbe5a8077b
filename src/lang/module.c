// From a request to a checked module.
#include "lang/chunk.h"

#include <string.h>

enum {
    MAX_IMPORTS = 4096,
    MAX_FILE_NAME_BYTES = 400,
};

static void read_unit(struct compiler *compiler, struct unit *unit, const char *text,
                      const char *file, int first_line) {
    if (!text) lang_refuse(compiler, WF_ERROR_VALUE, NULL, "the kernel's source is NULL");
    size_t length = strnlen(text, MAX_SOURCE_BYTES + 1);
    if (length > MAX_SOURCE_BYTES)
        lang_refuse(compiler, WF_ERROR_LIMIT, NULL,
                    "%s: a kernel's source may have %d bytes at most", file, MAX_SOURCE_BYTES);
    struct source *source = lang_alloc(compiler, 1, sizeof *source);
    source->text = lang_need(compiler, arena_copy(compiler->arena, text, length + 1));
    source->file = lang_format(compiler, "%.*s", MAX_FILE_NAME_BYTES, file);
    source->first_line = MIN(MAX(first_line, 1), 1 << 30);
    lang_lex(compiler, unit, source);
    lang_unit_index(compiler, unit);
}

static struct unit *add_unit(struct compiler *compiler) {
    struct lang_module *module = compiler->module;
    struct unit *unit = &module->units[module->unit_count];
    unit->index = UNIT_MAIN + (uint32_t)module->unit_count++;
    return unit;
}

static void define_all(struct compiler *compiler, struct unit *unit,
                       const struct lang_request *request) {
    for (size_t i = 0; i < request->definition_count; i++)
        lang_define(compiler, unit, request->definitions[i]);
}

static bool starts_with_extern(const char *source) {
    return source && strncmp(source + strspn(source, " \n"), "extern", strlen("extern")) == 0;
}

static const struct unit *unit_of_import(struct compiler *compiler,
                                         const struct lang_request *request,
                                         struct lang_import import) {
    const struct lang_module *module = compiler->module;
    bool is_extension = request->trusted && starts_with_extern(import.source);
    for (size_t i = 0; is_extension && i < module->unit_count; i++) {
        const struct unit *unit = &module->units[i];
        if (unit->is_extension && strcmp(unit->tokens->source->text, import.source) == 0)
            return unit;
    }
    struct unit *unit = add_unit(compiler);
    unit->is_trusted = unit->is_extension = is_extension;
    if (is_extension) define_all(compiler, unit, request);
    read_unit(compiler, unit, import.source, import.function, 1);
    return unit;
}

static struct symbol *alias_in(struct compiler *compiler, struct unit *unit, const char *alias) {
    return lang_intern(compiler, unit, alias, strlen(alias));
}

static void read_import(struct compiler *compiler, const struct lang_request *request,
                        struct lang_import import) {
    const struct declaration *function =
        lang_unit_find(unit_of_import(compiler, request, import), import.function);
    if (!function || function->kind != DECLARATION_FUNCTION)
        lang_error(compiler, NULL, "the source has no function named '%s'", import.function);
    struct symbol *alias = alias_in(compiler, compiler->module->units, import.alias);
    if (alias->declarations) lang_error(compiler, NULL, "'%s' is declared twice", import.alias);
    alias->declarations = (struct declaration *)function;
}

// An extension's own names come first.
static void share_aliases(struct compiler *compiler, const struct lang_request *request,
                          struct unit *extension) {
    for (size_t i = 0; i < request->import_count; i++) {
        const char *name = request->imports[i].alias;
        struct symbol *alias = alias_in(compiler, extension, name);
        if (!alias->declarations)
            alias->declarations = alias_in(compiler, compiler->module->units, name)->declarations;
    }
}

static void read_units(struct compiler *compiler, const void *context) {
    const struct lang_request *request = context;
    struct lang_module *module = compiler->module;
    if (request->import_count > MAX_IMPORTS)
        lang_refuse(compiler, WF_ERROR_LIMIT, NULL, "a kernel has %d imports at most", MAX_IMPORTS);
    module->units = lang_alloc(compiler, 1 + request->import_count, sizeof *module->units);
    add_unit(compiler)->is_trusted = request->trusted;
    define_all(compiler, module->units, request);
    read_unit(compiler, module->units, request->source, request->file ? request->file : "<kernel>",
              request->first_line);
    for (size_t i = 0; i < request->import_count; i++)
        read_import(compiler, request, request->imports[i]);
    for (size_t i = 0; i < module->unit_count; i++)
        if (module->units[i].is_extension) share_aliases(compiler, request, &module->units[i]);
}

static const struct declaration *find_kernel(struct compiler *compiler, const char *entry) {
    const struct unit *unit = compiler->module->units;
    const struct declaration *found = NULL;
    for (const struct declaration *each = unit->declarations; each; each = each->next) {
        if (each->kind != DECLARATION_KERNEL) continue;
        if (entry && strcmp(entry, each->name->symbol->name) != 0) continue;
        if (found)
            lang_error(compiler, each->name,
                       "the source has several kernels; name the one to build");
        found = each;
    }
    const char *file = unit->tokens->source->file;
    if (!found && entry)
        lang_error(compiler, NULL, "%s: there is no kernel named '%s'", file, entry);
    if (!found)
        lang_error(compiler, NULL, "%s: there is no kernel; write 'kernel void name(...) {...}'",
                   file);
    return found;
}

static void set_block(struct compiler *compiler, const uint32_t block[3]) {
    uint32_t *sizes = compiler->module->block;
    for (int axis = 0; axis < 3; axis++) sizes[axis] = MAX(block[axis], 1);
    if ((double)sizes[0] * sizes[1] * sizes[2] > MAX_BLOCK_THREADS || sizes[2] > 64)
        lang_refuse(compiler, WF_ERROR_LIMIT, NULL,
                    "a block of %u x %u x %u threads is too large: it may have %d, and 64 along z",
                    sizes[0], sizes[1], sizes[2], MAX_BLOCK_THREADS);
}

static enum lang_access access_of(const struct variable *parameter) {
    if (!parameter->rank) return LANG_SCALAR;
    return parameter->is_atomic ? LANG_ATOMIC : parameter->is_const ? LANG_READ : LANG_WRITE;
}

static void add_parameter(struct lang_module *module, struct variable *parameter) {
    module->arguments[module->parameter_count] = parameter;
    module->parameters[module->parameter_count++] = (struct lang_parameter){
        lang_variable_name(parameter), parameter->type.dtype, access_of(parameter)};
}

static void list_parameters(struct compiler *compiler) {
    struct lang_module *module = compiler->module;
    size_t most = module->kernel->parameter_count;
    for (size_t i = 1; i < module->unit_count; i++) most += module->units[i].declaration_count;
    module->arguments = lang_alloc(compiler, most, sizeof(struct variable *));
    module->parameters = lang_alloc(compiler, most, sizeof *module->parameters);
    for (size_t i = 0; i < module->kernel->parameter_count; i++)
        add_parameter(module, module->kernel->parameters[i]);
    for (size_t i = 1; i < module->unit_count; i++)
        for (const struct declaration *each = module->units[i].declarations; each;
             each = each->next)
            if (each->kind == DECLARATION_PARAMETER)
                add_parameter(module, lang_extern(compiler, each, module->parameter_count));
}

static void compile(struct compiler *compiler, const void *context) {
    const struct lang_request *request = context;
    struct lang_module *module = compiler->module;
    module->is_trusted = request->trusted;
    set_block(compiler, request->block);
    read_units(compiler, request);
    struct function *kernel = lang_signature(compiler, find_kernel(compiler, request->entry));
    module->kernel = kernel;
    list_parameters(compiler);
    lang_define_function(compiler, kernel);
    if (!module->is_unchecked) lang_check_safety(compiler);
}

static wf_status build(void (*work)(struct compiler *, const void *),
                       const struct lang_request *request, struct lang_module **module) {
    *module = NULL;
    struct compiler compiler = {0};
    TRY(lang_library(&compiler.library));
    compiler.module = mem_zeroed(1, sizeof *compiler.module);
    if (!compiler.module) return WF_ERROR_MEMORY;
    compiler.arena = &compiler.module->arena;
    wf_status status = lang_guard(&compiler, work, request);
    if (status == WF_OK)
        *module = compiler.module;
    else
        lang_module_free(compiler.module);
    return status;
}

wf_status lang_compile(const struct lang_request *request, struct lang_module **module) {
    return build(compile, request, module);
}

wf_status lang_list_kernels(const struct lang_request *request, struct text *names) {
    struct lang_module *module;
    TRY(build(read_units, request, &module));
    for (const struct declaration *each = module->units->declarations; each; each = each->next) {
        const char *name = each->name->symbol->name;
        if (each->kind == DECLARATION_KERNEL) text_append_bytes(names, name, strlen(name) + 1);
    }
    lang_module_free(module);
    return text_status(names);
}

bool lang_sees_grid_shape(const struct lang_module *module) {
    return module->sees_grid_shape;
}

bool lang_has_loop(const struct lang_module *module) {
    return module->has_untrusted_loop;
}

void lang_first_call(const struct lang_module *module, wf_dtype *dtypes) {
    const struct function *function = module->kernel->body.first->value->function;
    dtypes[0] = function->result.dtype;
    for (size_t i = 0; i < function->parameter_count; i++)
        dtypes[1 + i] = function->parameters[i]->type.dtype;
}

void lang_module_free(struct lang_module *module) {
    if (!module) return;
    for (size_t i = 0; i < module->unit_count; i++) lang_unit_free(&module->units[i]);
    arena_free(&module->arena);
    mem_free(module);
}

const char *lang_kernel_name(const struct lang_module *module) {
    return module->kernel->declaration->name->symbol->name;
}

const struct lang_parameter *lang_parameters(const struct lang_module *module, size_t *count) {
    *count = module->parameter_count;
    return module->parameters;
}
