// Decides whether work is for a script, and writes it as one.
#include "graph/script/parts.h"
#include "kernels/job.h"

#include <inttypes.h>

enum {
    // A plan takes about as long to make as a script's plain code loses on so many points. Where
    // only offsets change a plan may serve again, so it gets more of the work.
    MAX_POINTS_AS_LENGTHS_VARY = 8 << 20,
    MAX_POINTS_AS_REGIONS_VARY = 512 << 10,
    MAX_POINTS_OF_ONE_ROW = 32 << 10,
    // A plan frees each temporary after its last reader, and a script all of them at its end.
    FEW_SCRATCH_BYTES = 16 << 10,
    MAX_SCRATCH_BYTES = 256 << 20,
};

void graph_forget_script(struct graph *graph) {
    struct script *s = graph->script;
    if (!s) return;
    forms_forget(s);
    void *lists[] = {s->roles.items,    s->order.items,    s->numbers.items,
                     s->arrays.items,   s->operands.items, s->statements.items,
                     s->launches.items, s->table.items,    (void *)s->marked.items};
    for (size_t i = 0; i < COUNT_OF(lists); i++) mem_free(lists[i]);
    for (int dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) atlas_free(s->atlases[dtype]);
    mem_free(s);
}

static struct script *begin(const struct walk *walk, bool is_whole) {
    struct graph *graph = walk->graph;
    if (!graph->script) graph->script = mem_zeroed(1, sizeof *graph->script);
    struct script *s = graph->script;
    if (!s) return NULL;
    s->graph = graph;
    s->walk = walk;
    s->traits = device_traits(graph->device);
    s->threads = (int)block_threads(s->traits, FAMILY_ELEMENTWISE, SCRIPT_THREADS);
    s->makes_calls = works_alone(s->traits, FAMILY_ELEMENTWISE);
    // A software driver would take a second to compile their unpacking.
    s->inline_words =
        s->traits->compiles_slowly && !s->traits->vector_bytes ? 0 : SCRIPT_INLINE_WORDS;
    s->is_whole = is_whole;
    s->stamp++;
    return s;
}

// Temporaries lie in one buffer, each at its `start`.
static bool place_temporaries(struct script *s) {
    s->scratch_bytes = 0;
    for (struct array *array = s->arrays.items; array < s->arrays.items + s->arrays.count;
         array++) {
        uint64_t bytes = array_bytes(array->count, array->dtype);
        if (bytes > s->traits->max_binding_bytes) return false;
        if (array->buffer || array->result) continue;
        array->start = s->scratch_bytes;
        s->scratch_bytes += (bytes + 15) & ~15ULL;
    }
    return s->scratch_bytes <= MIN(s->traits->max_binding_bytes, MAX_SCRATCH_BYTES) &&
           (s->scratch_bytes <= FEW_SCRATCH_BYTES ||
            has_room_for(s->graph->device, (double)s->scratch_bytes));
}

// A `most_points` of 0 asks that one block take each statement.
static wf_status write_script(struct script *s, int64_t most_points, struct script **script) {
    bool suits = true;
    roles_assign(s);
    TRY(statements_write(s, &suits));
    if (suits) launches_schedule(s, &suits);
    for (size_t i = 0; i < s->statements.count && suits; i++) {
        const struct statement *st = &s->statements.items[i];
        suits = most_points ? st->count * st->length <= most_points
                            : st->blocks == 1 && st->count <= SCRIPT_BLOCK_POINTS;
    }
    if (suits && s->statements.count > 0 && place_temporaries(s)) *script = s;
    return WF_OK;
}

wf_status script_write_walk(const struct walk *walk, struct script **script) {
    *script = NULL;
    struct script *s = begin(walk, true);
    if (!s) return WF_ERROR_MEMORY;
    struct survey survey;
    bool suits = true;
    TRY(roles_gather(s, NULL, 0, &survey, &suits));
    int64_t most = survey.lengths == SURVEY_VARIETY   ? MAX_POINTS_AS_LENGTHS_VARY
                   : survey.regions == SURVEY_VARIETY ? MAX_POINTS_AS_REGIONS_VARY
                                                      : MAX_POINTS_OF_ONE_ROW;
    bool is_loop = most != MAX_POINTS_OF_ONE_ROW;
    most = threshold(s->traits, most);
    if (!suits || survey.most_points > most ||
        !(is_loop || survey.regions > 0 || (survey.reduces && survey.slices)))
        return WF_OK;
    return write_script(s, is_loop ? most : 0, script);
}

wf_status script_write_nodes(const struct walk *walk, const int *nodes, int count,
                             struct script **script) {
    *script = NULL;
    struct script *s = begin(walk, false);
    if (!s) return WF_ERROR_MEMORY;
    struct survey survey;
    bool suits = true;
    TRY(roles_gather(s, nodes, count, &survey, &suits));
    return suits ? write_script(s, MAX_POINTS_AS_REGIONS_VARY, script) : WF_OK;
}

static wf_status explain_calls(const struct script *s, struct text *text) {
    size_t count = s->statements.count;
    text_format(text, "// 1. %zu launch%s; a script runs %zu statement%s: they were asked for\n\n",
                count, count == 1 ? "" : "es", count, count == 1 ? "" : "s");
    for (int i = 0; i < s->form_count; i++) calls_write_kernel(text, &s->used_forms[i]->key);
    return text_status(text);
}

wf_status script_explain(struct script *s, struct text *text) {
    if (s->makes_calls) return explain_calls(s, text);
    TRY(launches_write(s, 0));
    for (size_t i = 0; i < s->launches.count; i++) {
        const struct script_launch *launch = &s->launches.items[i];
        text_format(text, "// %zu. 1 launch, %" PRIu64 " bytes; a script runs %d statement%s: %s\n",
                    i + 1, launch->bytes_moved, launch->statements,
                    launch->statements == 1 ? "" : "s",
                    i + 1 < s->launches.count ? "the next launch waits for all of their blocks"
                                              : "they were asked for");
    }
    text_append(text, "\n// the forms of the statements");
    source_write_forms(text, s->used_forms, s->form_count);
    return text_status(text);
}
