// Runs a script. All that can be refused comes before its first launch, which may write in place.
#include "graph/nest.h"
#include "graph/script/parts.h"

#include <string.h>

enum {
    SHELL_ARGUMENTS = 3,
    OTHER_BINDINGS = 2, // the table, and faults
};

struct running {
    struct script *s;
    const struct script_kernel *kernel;
    struct buffer *scratch, *table;
    size_t owned; // the arrays before this one hold a reference to their buffers
    struct buffer *suspects[FAULTS_MAX_SOURCES];
    size_t suspect_count;
};

static wf_status clear_atlases(struct running *r) {
    FOR_EACH_BIT (dtype, r->kernel->dtypes) {
        struct buffer **atlas = &r->s->atlases[dtype];
        if (!*atlas) TRY(atlas_create(r->s->graph->device, atlas));
        atlas_clear(*atlas);
    }
    return WF_OK;
}

static wf_status place_array(struct running *r, struct array *array, bool *fits) {
    if (faults_suspect(array->buffer)) {
        *fits &= r->suspect_count < FAULTS_MAX_SOURCES;
        if (*fits) r->suspects[r->suspect_count++] = array->buffer;
    }
    if (array->buffer)
        buffer_retain(array->result ? array->buffer : NULL);
    else if (array->result)
        TRY(buffer_create(r->s->graph->device, array_bytes(array->count, array->dtype),
                          &array->buffer));
    r->owned++;
    uint64_t start = 0;
    if (r->kernel->dtypes >> array->dtype & 1)
        *fits &= atlas_add(r->s->atlases[array->dtype], array->buffer ? array->buffer : r->scratch,
                           &start);
    array->start = (start + array->start) >> __builtin_ctzll(dtype_size(array->dtype));
    return WF_OK;
}

static wf_status place_arrays(struct running *r, bool *fits) {
    struct script *s = r->s;
    TRY(clear_atlases(r));
    if (s->scratch_bytes) TRY(buffer_create(s->graph->device, s->scratch_bytes, &r->scratch));
    while (r->owned < s->arrays.count) TRY(place_array(r, &s->arrays.items[r->owned], fits));
    uint32_t bindings = OTHER_BINDINGS;
    FOR_EACH_BIT (dtype, r->kernel->dtypes) bindings += atlas_bindings(s->atlases[dtype]);
    *fits &= bindings <= s->traits->max_bindings;
    return WF_OK;
}

// Touches no node.
static wf_status queue_launches(struct running *r) {
    const struct script *s = r->s;
    bool has_table = false;
    for (size_t i = 0; i < s->launches.count; i++)
        has_table |= s->launches.items[i].word_count > s->inline_words;
    uint64_t table_bytes = s->table.count * sizeof *s->table.items;
    if (has_table) TRY(buffer_create(s->graph->device, table_bytes, &r->table));
    if (has_table) TRY(buffer_upload(r->table, 0, s->table.items, table_bytes));

    struct argument arguments[SHELL_ARGUMENTS + 1 + SCRIPT_INLINE_WORDS / 2 + WF_DTYPE_COUNT] = {0};
    struct argument *pairs = &arguments[SHELL_ARGUMENTS + 1];
    struct launch launch = {.arguments = arguments,
                            .argument_count = SHELL_ARGUMENTS + 1 + s->inline_words / 2};
    arguments[SHELL_ARGUMENTS].buffer = r->table;
    FOR_EACH_BIT (dtype, r->kernel->dtypes)
        arguments[launch.argument_count++].buffer = s->atlases[dtype];
    for (size_t i = 0; i < s->launches.count; i++) {
        const struct script_launch *own = &s->launches.items[i];
        bool is_inline = own->word_count <= s->inline_words;
        const uint32_t *words = &s->table.items[own->first_word];
        for (size_t k = 0; is_inline && k < own->word_count; k += 2)
            pairs[k / 2].value.u =
                words[k] | (k + 1 < own->word_count ? (uint64_t)words[k + 1] << 32 : 0);
        arguments[0].value.u = own->blocks;
        arguments[1].value.u = is_inline ? SCRIPT_IN_ARGUMENTS : own->first_word;
        arguments[2].value.u = own->strands;
        launch.bytes_moved = own->bytes_moved;
        TRY(launch_set_blocks(&launch, s->graph->device, own->blocks));
        TRY(kernel_launch(r->kernel->kernel, &launch));
    }
    return WF_OK;
}

// Only what comes from a suspect array, or from an operation that can fault, is marked.
static void track_faults(struct running *r, uint64_t serial) {
    struct script *s = r->s;
    size_t count = 0;
    for (size_t i = 0; i < s->arrays.count; i++)
        if (s->arrays.items[i].result && s->arrays.items[i].is_suspect)
            s->marked.items[count++] = s->arrays.items[i].buffer;
    if (count)
        faults_track(s->graph, serial, r->suspects, r->suspect_count, s->marked.items, count);
}

static wf_status queue_script(struct running *r, bool *fits) {
    struct script *s = r->s;
    unsigned kernel = 0;
    TRY(s->makes_calls ? calls_get_kernels(s) : forms_get_kernel(s, &kernel));
    r->kernel = &s->kernels[kernel];
    TRY(place_arrays(r, fits));
    if (!*fits) return WF_OK;
    if (!s->makes_calls) TRY(launches_write(s, kernel));
    *fits = s->table.count * sizeof *s->table.items <= s->traits->max_binding_bytes;
    if (!*fits) return WF_OK;
    if (!LIST_RESERVE(s->marked, s->arrays.count)) return WF_ERROR_MEMORY;
    TRY(faults_prepare(s->graph));
    uint64_t serial = device_fault_serial(s->graph->device);
    struct graph_pause pause = graph_pause();
    wf_status status = s->makes_calls ? calls_launch(s, r->scratch) : queue_launches(r);
    graph_resume(pause);
    if (status == WF_OK) track_faults(r, serial);
    return status;
}

wf_status script_run(struct script *s, bool *has_run) {
    struct running r;
    memset(&r, 0, offsetof(struct running, suspects));
    r.s = s;
    r.suspect_count = 0;
    // Storing one result may drop the last reference to another, and so may other threads.
    struct array *arrays = s->arrays.items;
    for (size_t i = 0; i < s->arrays.count; i++) node_retain(arrays[i].result);
    *has_run = true;
    wf_status status = queue_script(&r, has_run);
    for (size_t i = 0; i < r.owned; i++) {
        if (!arrays[i].result) continue;
        if (status == WF_OK && *has_run)
            node_settle(arrays[i].result, arrays[i].buffer);
        else
            buffer_release(arrays[i].buffer);
    }
    for (size_t i = 0; i < s->arrays.count; i++) node_release(arrays[i].result);
    buffer_release(r.scratch);
    buffer_release(r.table);
    return status;
}
