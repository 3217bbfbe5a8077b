// Statements, functions, and the lists that tell a device how to launch the result.
#include "lang/printer.h"

#include <string.h>

struct item *print_item(struct printer *printer, enum item_kind kind, uint64_t first,
                        uint64_t second) {
    const uint64_t key[] = {kind, first, second};
    struct item *item = map_get(&printer->items, key, sizeof key);
    if (item) return item;
    item = lang_alloc(&printer->compiler, 1, sizeof *item);
    if (map_put(&printer->items, key, sizeof key, item) != WF_OK) lang_escape(&printer->compiler);
    return item;
}

void *print_append(struct printer *printer, struct list *list, size_t item_bytes) {
    if (!mem_reserve(&list->items, &list->capacity, list->count + 1, item_bytes))
        lang_escape(&printer->compiler);
    return (char *)list->items + list->count++ * item_bytes;
}

void print_global(struct printer *printer, const char *line) {
    text_append(&printer->globals, line);
    text_append(&printer->globals, "\n");
}

const char *print_field_name(struct printer *printer, struct lang_field field) {
    static const char *const patterns[] = {
        [LANG_FIELD_SCALAR] = "$0",
        [LANG_FIELD_ADDRESS] = "$0",
        [LANG_FIELD_LENGTH] = "length_$0",
        [LANG_FIELD_DIM] = "dim$1_$0",
        [LANG_FIELD_FAULT_SLOT] = "fault_slot",
        [LANG_FIELD_CONSTANT] = "zero",
    };
    const char *name = field.parameter == LANG_FAULT_ARRAY
                           ? "faults"
                           : print_name(printer, printer->module.arguments[field.parameter]);
    return FILL(printer, patterns[field.kind], name, print_number(printer, field.detail));
}

const char *print_pass_down(struct printer *printer, struct lang_field field, const char *name) {
    if (!printer->helper || !printer->dialect->field_parameter) return name;
    struct field_use **link = &printer->helper->fields;
    while (*link && (*link)->name != name) link = &(*link)->next;
    if (*link) return name;
    *link = lang_alloc(&printer->compiler, 1, sizeof **link);
    **link = (struct field_use){field, name, NULL};
    return name;
}

const char *print_field(struct printer *printer, struct lang_field field) {
    struct item *item = print_item(printer, ITEM_FIELD, (uint64_t)field.parameter,
                                   (uint64_t)field.kind << 32 | field.detail);
    if (item->name) return print_pass_down(printer, field, item->name);
    uint32_t bytes = (uint32_t)dtype_size(field.dtype);
    field.offset = (printer->output->argument_bytes + bytes - 1) / bytes * bytes;
    printer->output->argument_bytes = field.offset + bytes;
    *(struct lang_field *)print_append(printer, &printer->fields, sizeof field) = field;
    item->name = print_field_name(printer, field);
    return print_pass_down(printer, field, item->name);
}

const char *print_fault_number(struct printer *printer, const struct lang_fault_site *site) {
    printer->uses_fault = true;
    const char *key = lang_format(&printer->compiler, "%d %s", site->code, site->message);
    const char *number = map_get(&printer->fault_numbers, key, strlen(key));
    if (number) return number;
    char *message = arena_format(&printer->output->arena, "%s", site->message);
    *(struct lang_fault_site *)print_append(printer, &printer->fault_sites, sizeof *site) =
        (struct lang_fault_site){site->code, lang_need(&printer->compiler, message),
                                 site->has_values};
    number = print_uint(printer, (uint32_t)printer->fault_sites.count);
    if (map_put(&printer->fault_numbers, key, strlen(key), (void *)number) != WF_OK)
        lang_escape(&printer->compiler);
    return number;
}

static void print_declaration(struct printer *printer, const struct statement *statement) {
    const struct dialect *dialect = printer->dialect;
    const struct variable *variable = statement->variable;
    const char *name = print_name(printer, variable);
    if (print_home(printer, variable)) {
        if (variable->rank)
            LINE(printer, dialect->clear, name);
        else
            LINE(printer, "$0 = $1;", name, print_value(printer, statement->value));
    } else if (!variable->rank) {
        print_line(printer, FILL_AS(printer, variable->type,
                                    variable->is_assigned ? dialect->variable : dialect->constant,
                                    name, print_value(printer, statement->value)));
    } else {
        print_line(printer, FILL_AS(printer, variable->type, dialect->array, name,
                                    print_number(printer, variable->element_count)));
    }
    for (uint32_t i = 0; variable->rank && variable->elements && i < variable->element_count; i++)
        if (variable->elements[i])
            LINE(printer, "$0[$1] = $2;", name, print_uint(printer, i),
                 print_value(printer, variable->elements[i]));
}

static void print_assignment(struct printer *printer, const struct statement *statement) {
    const struct term *target = statement->target;
    const char *value = print_value(printer, statement->value);
    if (target->kind == TERM_ELEMENT && lang_is_memory(target->variable))
        printer->dialect->store(printer, target, value);
    else
        LINE(printer, "$0 = $1;", print_value(printer, target), value);
}

// SwiftShader's compiler visits a block of a loop once for each shortest path to it, so each branch
// doubles its time and memory. A shorter way round the branch, never taken, leaves one such path.
void print_open_detour(struct printer *printer) {
    if (printer->target->walks_every_path) print_line(printer, "if (!never) {");
}

void print_close_detour(struct printer *printer) {
    if (printer->target->walks_every_path) print_line(printer, "}");
}

static void print_branch(struct printer *printer, const struct statement *statement) {
    const char *condition = print_value(printer, statement->value);
    print_open_detour(printer);
    LINE(printer, "if ($0) {", condition);
    print_block(printer, &statement->body);
    if (statement->other.first) {
        print_line(printer, "} else {");
        print_block(printer, &statement->other);
    }
    print_line(printer, "}");
    print_close_detour(printer);
}

static void print_check(struct printer *printer, const struct statement *statement) {
    const char *operands[] = {"fault[0]", print_fault_number(printer, statement->fault),
                              print_value(printer, statement->value)};
    LINE(printer, "fault[0] = $0;",
         print_operation(printer, OPERATION_SELECT, WF_UINT32, ALWAYS, operands));
}

static void print_record(struct printer *printer, const struct statement *statement) {
    printer->fault_words = MAX(printer->fault_words, statement->word + 2);
    LINE(printer, "fault[$0] = $1;", print_number(printer, statement->word + 1),
         print_value(printer, statement->value));
}

const char *print_fault_values(struct printer *printer, const char *store) {
    const char *text = "";
    for (uint32_t i = 0; i < printer->fault_words; i++)
        text = FILL(printer, "$0 $1", text,
                    FILL(printer, store, print_uint(printer, FAULT_OWN_SITE + i),
                         FILL(printer, "fault[$0]", print_number(printer, i))));
    return text;
}

static void print_loop(struct printer *printer, const struct statement *statement) {
    uint32_t outer = printer->loop;
    printer->loop = printer->temporaries++;
    printer->dialect->loop(printer, statement);
    printer->loop = outer;
}

static void print_inlined_return(struct printer *printer, const struct statement *statement) {
    if (statement->value)
        LINE(printer, "$0 = $1;", printer->inlined->result, print_value(printer, statement->value));
    LINE(printer, "goto $0;", printer->inlined->end);
}

static void print_statement(struct printer *printer, const struct statement *statement) {
    const struct dialect *dialect = printer->dialect;
    switch (statement->kind) {
    case STATEMENT_DECLARE: print_declaration(printer, statement); break;
    case STATEMENT_ASSIGN: print_assignment(printer, statement); break;
    case STATEMENT_EVALUATE: LINE(printer, "$0;", print_value(printer, statement->value)); break;
    case STATEMENT_IF: print_branch(printer, statement); break;
    case STATEMENT_LOOP: print_loop(printer, statement); break;
    case STATEMENT_ONCE:
        print_line(printer, dialect->once[0]);
        print_block(printer, &statement->body);
        print_line(printer, dialect->once[1]);
        break;
    case STATEMENT_BREAK: print_line(printer, "break;"); break;
    case STATEMENT_CONTINUE: dialect->next_round(printer); break;
    case STATEMENT_RETURN:
        if (printer->inlined)
            print_inlined_return(printer, statement);
        else if (statement->value)
            LINE(printer, "return $0;", print_value(printer, statement->value));
        else
            print_line(printer,
                       printer->function == printer->module.kernel ? dialect->leave : "return;");
        break;
    case STATEMENT_BARRIER: dialect->barrier(printer); break;
    case STATEMENT_HOLD_LOADS:
        if (dialect->hold_loads) print_line(printer, dialect->hold_loads);
        break;
    case STATEMENT_PREFETCH:
        if (dialect->prefetch)
            LINE(printer, dialect->prefetch, print_value(printer, statement->value));
        break;
    case STATEMENT_CHECK: print_check(printer, statement); break;
    case STATEMENT_RECORD: print_record(printer, statement); break;
    case STATEMENT_CHUNK: break;
    }
}

void print_block(struct printer *printer, const struct block *block) {
    for (const struct statement *statement = block->first; statement; statement = statement->next)
        print_statement(printer, statement);
}

// May run in the middle of a caller's body, which it leaves as it was.
static const char *print_body(struct printer *printer, const struct function *function) {
    size_t start = printer->body.length;
    int indent = printer->indent;
    const struct function *caller = printer->function;
    const struct inlined_call *inlined = printer->inlined;
    printer->inlined = NULL;
    printer->function = function;
    printer->indent = 1;
    text_append(&printer->body, printer->dialect->function_start);
    print_block(printer, &function->body);
    if (text_status(&printer->body) != WF_OK) lang_escape(&printer->compiler);
    const char *body = FILL(printer, "$0", text_string(&printer->body) + start);
    text_truncate(&printer->body, start);
    printer->indent = indent;
    printer->function = caller;
    printer->inlined = inlined;
    return body;
}

static void print_function(struct printer *printer, const struct function *function,
                           struct item *item) {
    const struct dialect *dialect = printer->dialect;
    const char *own_name = function->declaration->name->symbol->name;
    if (item->is_being_printed) lang_error(&printer->compiler, NULL, "'%s' calls itself", own_name);
    bool caller_uses_fault = printer->uses_fault;
    printer->uses_fault = false;
    item->is_being_printed = true;
    struct item *caller = printer->helper;
    printer->helper = item;
    const char *body = print_body(printer, function);
    printer->helper = caller;
    item->uses_fault = printer->uses_fault;
    printer->uses_fault = caller_uses_fault;
    item->name = FILL(printer, "f$0_$1", print_number(printer, printer->temporaries++), own_name);
    const char **parameters = lang_alloc(
        &printer->compiler, 1 + printer->fields.count + function->parameter_count, sizeof(char *));
    size_t count = 0;
    if (item->uses_fault && dialect->fault_parameter)
        parameters[count++] = dialect->fault_parameter;
    for (const struct field_use *use = item->fields; use; use = use->next)
        parameters[count++] = dialect->field_parameter(printer, use->field);
    for (size_t i = 0; i < function->parameter_count; i++)
        parameters[count++] = FILL_AS(printer, function->parameters[i]->type, dialect->parameter,
                                      print_name(printer, function->parameters[i]));
    const char *head =
        FILL_AS(printer, function->result, dialect->function[function->result.width > 0],
                item->name, print_join(printer, parameters, count));
    text_append(&printer->functions, FILL(printer, "\n$0 {\n$1}\n", head, body));
}

const char *print_call_start(struct printer *printer, const struct function *function,
                             bool takes_no_subnormals) {
    const struct declaration *declaration = function->declaration;
    struct item *item =
        print_item(printer, ITEM_FUNCTION, (uintptr_t)declaration, takes_no_subnormals);
    if (!item->name && declaration->unit == printer->compiler.library) {
        // Parsed only now, because it may ask what the target is.
        struct function *own = lang_parse_signature(&printer->compiler, declaration);
        own->takes_no_subnormals = takes_no_subnormals;
        for (size_t i = 0; i < own->parameter_count; i++)
            own->parameters[i]->taint.may_be_subnormal =
                !takes_no_subnormals || !dtype_is_float(own->parameters[i]->type.dtype);
        lang_define_function(&printer->compiler, own);
        function = own;
    }
    if (!item->name) print_function(printer, function, item);
    printer->uses_fault |= item->uses_fault;
    const char *passed = item->uses_fault && printer->dialect->fault_parameter ? "fault" : "";
    for (const struct field_use *use = item->fields; use; use = use->next)
        passed = FILL(printer, *passed ? "$0, $1" : "$1", passed,
                      print_pass_down(printer, use->field, use->name));
    return FILL(printer, *passed && function->parameter_count ? "$0($1, " : "$0($1", item->name,
                passed);
}

static const void *hand_over(struct printer *printer, const struct list *list, size_t item_bytes,
                             size_t *count) {
    *count = list->count;
    return lang_need(&printer->compiler,
                     arena_copy(&printer->output->arena, list->items, list->count * item_bytes));
}

static void print_module(struct compiler *compiler, const void *unused) {
    (void)unused;
    struct printer *printer = (struct printer *)compiler;
    struct lang_output *output = printer->output;
    if (printer->dialect->begin) printer->dialect->begin(printer);
    printer->dialect->finish(printer, print_body(printer, printer->module.kernel));
    if (text_status(&printer->globals) != WF_OK || text_status(&printer->functions) != WF_OK ||
        text_status(&printer->members) != WF_OK || text_status(&output->source) != WF_OK)
        lang_escape(compiler);
    output->fields =
        hand_over(printer, &printer->fields, sizeof *output->fields, &output->field_count);
    output->bindings =
        hand_over(printer, &printer->bindings, sizeof *output->bindings, &output->binding_count);
    output->fault_sites = hand_over(printer, &printer->fault_sites, sizeof *output->fault_sites,
                                    &output->fault_site_count);
}

static int target_conditions(const struct lang_target *target) {
    if (target->dialect == LANG_CUDA) return ALWAYS;
    if (target->dialect == LANG_C) return target->has_float64 ? ALWAYS : LACKS_FLOAT64;
    return (target->has_int64 ? 0 : LACKS_INT64) |
           (target->has_int64 && target->has_float64 ? 0 : LACKS_FLOAT64) |
           (target->is_nvidia ? ON_NVIDIA : 0) | (target->feigns_flaws ? FEIGNS_FLAWS : 0) |
           (target->flaws & LANG_FLUSHES_SUBNORMALS ? FLUSHES_FLOATS : 0) |
           (target->flaws & LANG_ROUGH_DIVISION ? CORRECTS_QUOTIENTS : 0);
}

wf_status lang_print(const struct lang_module *module, const struct lang_target *target,
                     struct lang_output *output) {
    static const struct dialect *const dialects[] = {
        [LANG_WGSL] = &lang_wgsl, [LANG_CUDA] = &lang_cuda, [LANG_C] = &lang_c};
    *output = (struct lang_output){0};
    struct arena scratch = {0};
    struct printer printer = {
        .compiler = {.arena = &scratch, .module = &printer.module, .target = target},
        .module = *module,
        .target = target,
        .dialect = dialects[target->dialect],
        .output = output,
        .fault_words = 1,
        .conditions = target_conditions(target),
    };
    TRY(lang_library(&printer.compiler.library));
    printer.shares_bindings = wgsl_needs_shared_bindings(&printer);
    wf_status status = lang_guard(&printer.compiler, print_module, NULL);
    map_clear(&printer.items, NULL);
    map_clear(&printer.fault_numbers, NULL);
    mem_free(printer.fields.items);
    mem_free(printer.bindings.items);
    mem_free(printer.fault_sites.items);
    text_free(&printer.globals);
    text_free(&printer.functions);
    text_free(&printer.members);
    text_free(&printer.body);
    arena_free(&scratch);
    if (status != WF_OK) lang_output_free(output);
    return status;
}

void lang_output_free(struct lang_output *output) {
    text_free(&output->source);
    arena_free(&output->arena);
    *output = (struct lang_output){0};
}
