// The forms that a device has met, and the kernels that have their code.
#include "graph/script/parts.h"
#include "kernels/job.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_KNOWN_FORMS = 2048,
    // A loop's stretches each have some of its forms. A kernel for so many statements takes in the
    // forms of the one before, so that soon one kernel serves them all.
    MIN_STATEMENTS_OF_LOOP = 16,
    MAX_INHERITED_FORMS = 16,
};

static const char SHELL[] =
    "unchecked kernel void script(uint blocks, uint first, uint strands) {\n"
    "    uint block = scope_id(GRID, BLOCK);\n"
    "    if (block < blocks) run_strand(block, first, strands);\n"
    "}\n";

static void free_form(void *form) {
    kernel_release(((struct form *)form)->own_kernel);
    mem_free(form);
}

void forms_forget(struct script *s) {
    for (int i = 0; i < SCRIPT_MAX_KERNELS; i++) kernel_release(s->kernels[i].kernel);
    memset(s->kernels, 0, sizeof s->kernels);
    map_clear(&s->forms, free_form);
}

static wf_status add_form(struct script *s, const struct form_key *key, size_t key_bytes,
                          struct form **added) {
    struct form *form = *added = mem_zeroed(1, sizeof *form);
    if (!form) return WF_ERROR_MEMORY;
    memcpy(&form->key, key, key_bytes);
    for (const struct form_value *value = key->values; value < key->values + key->value_count;
         value++) {
        bool is_operation = value->kind == FORM_OPERATION;
        form->can_fault |= is_operation && elementwise_can_fault(value->op, value->dtype);
        form->cost += is_operation ? elementwise_table[value->op].cost : 1;
    }
    wf_status status = map_put(&s->forms, key, key_bytes, form);
    if (status != WF_OK) mem_free(form);
    return status;
}

wf_status form_find(struct script *s, const struct form_key *key, struct form **form) {
    if (s->form_count == 0 && s->forms.count >= MAX_KNOWN_FORMS) forms_forget(s);
    size_t key_bytes = offsetof(struct form_key, values) + key->value_count * sizeof *key->values;
    *form = map_get(&s->forms, key, key_bytes);
    if (!*form) TRY(add_form(s, key, key_bytes, form));
    if ((*form)->stamp == s->stamp) return WF_OK;
    if (s->form_count == SCRIPT_MAX_FORMS) {
        *form = NULL;
        return WF_OK;
    }
    (*form)->stamp = s->stamp;
    s->used_forms[s->form_count++] = *form;
    return WF_OK;
}

static void inherit_forms(struct script *s) {
    const struct script_kernel *newest = &s->kernels[(s->kernels_made - 1) % SCRIPT_MAX_KERNELS];
    int shared = 0;
    for (int i = 0; i < newest->form_count; i++) shared += newest->forms[i]->stamp == s->stamp;
    if (s->statements.count < MIN_STATEMENTS_OF_LOOP || shared == 0 ||
        s->form_count + newest->form_count - shared > MAX_INHERITED_FORMS)
        return;
    for (int i = 0; i < newest->form_count; i++)
        if (newest->forms[i]->stamp != s->stamp) s->used_forms[s->form_count++] = newest->forms[i];
}

wf_status forms_compile(const struct script *s, struct text *source,
                        const struct lang_request *request, struct kernel **kernel) {
    wf_status status = text_status(source);
    struct graph_pause pause = graph_pause();
    if (status == WF_OK) status = kernel_get(s->graph->device, request, kernel);
    graph_resume(pause);
    text_free(source);
    return status;
}

static wf_status compile(const struct script *s, struct kernel **kernel) {
    const struct {
        const char *name;
        int number;
    } constants[] = {{"THREADS", s->threads},
                     {"TERMS", (int)unrolled(s->traits, SCRIPT_TERMS_AT_ONCE, 1)},
                     {"WINDOW", SCRIPT_WINDOW_WORDS},
                     {"STATEMENT_WORDS", SCRIPT_STATEMENT_WORDS},
                     {"IN_ARGUMENTS", SCRIPT_IN_ARGUMENTS}};
    struct lang_definition definitions[COUNT_OF(constants)];
    char numbers[COUNT_OF(constants)][16];
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        (void)snprintf(numbers[i], sizeof numbers[i], "%du", constants[i].number);
        definitions[i] = (struct lang_definition){constants[i].name, numbers[i]};
    }
    struct text source = {0};
    source_write(&source, s->used_forms, s->form_count, (int)s->inline_words);
    struct lang_request request = {
        .source = SHELL,
        .definitions = definitions,
        .definition_count = COUNT_OF(definitions),
        .imports = &(struct lang_import){"run_strand", text_string(&source), "run_strand"},
        .import_count = 1,
        .block = {(uint32_t)s->threads},
        .trusted = true};
    return forms_compile(s, &source, &request, kernel);
}

wf_status forms_get_kernel(struct script *s, unsigned *number) {
    uint64_t suitable = UINT64_MAX;
    for (int i = 0; i < s->form_count; i++) suitable &= s->used_forms[i]->kernels;
    if (suitable) {
        *number = (unsigned)__builtin_ctzll(suitable);
        return WF_OK;
    }
    inherit_forms(s);
    struct kernel *compiled;
    TRY(compile(s, &compiled));
    *number = s->kernels_made++ % SCRIPT_MAX_KERNELS;
    struct script_kernel *kernel = &s->kernels[*number];
    for (int i = 0; i < kernel->form_count; i++) kernel->forms[i]->kernels &= ~(1ULL << *number);
    kernel_release(kernel->kernel);
    kernel->kernel = kernel_retain(compiled);
    kernel->dtypes = source_dtypes(s->used_forms, s->form_count);
    kernel->form_count = s->form_count;
    for (int i = 0; i < s->form_count; i++) {
        struct form *form = kernel->forms[i] = s->used_forms[i];
        form->kernels |= 1ULL << *number;
        form->numbers[*number] = (uint8_t)i;
    }
    return WF_OK;
}
