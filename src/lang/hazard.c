#include "lang/hazard.h"

#include <string.h>

struct hazards hazards_start(struct compiler *compiler) {
    lang_spend_steps(compiler, 4 * (size_t)compiler->shared_count);
    return (struct hazards){lang_alloc(compiler, compiler->shared_count, sizeof(struct hazard))};
}

static bool descends_from(const struct chunk *chunk, const struct chunk *ancestor) {
    while (chunk && chunk != ancestor) chunk = chunk->parent;
    return chunk == ancestor;
}

bool hazards_merge(struct compiler *compiler, struct hazards *hazards, struct hazards other) {
    if (!other.of) return false;
    if (!hazards->of) {
        *hazards = hazards_start(compiler);
        memcpy(hazards->of, other.of, compiler->shared_count * sizeof *other.of);
        return true;
    }
    lang_spend_steps(compiler, compiler->shared_count);
    bool has_changed = false;
    for (uint32_t i = 0; i < compiler->shared_count; i++) {
        struct hazard *own = &hazards->of[i];
        struct hazard before = *own;
        while (!descends_from(other.of[i].newest, own->newest)) own->newest = own->newest->parent;
        if (!own->write) own->write = other.of[i].write;
        if (!own->own_read) own->own_read = other.of[i].own_read;
        if (!own->free_read) own->free_read = other.of[i].free_read;
        has_changed |= memcmp(own, &before, sizeof before) != 0;
    }
    return has_changed;
}

void hazards_pass_barrier(struct compiler *compiler, struct hazards hazards) {
    lang_spend_steps(compiler, compiler->shared_count);
    for (uint32_t i = 0; i < compiler->shared_count; i++)
        hazards.of[i] = (struct hazard){.newest = hazards.of[i].newest};
}

static void need_live(struct compiler *compiler, const struct hazard *hazard,
                      const struct chunk *chunk, const struct token *token) {
    if (!descends_from(hazard->newest, chunk))
        lang_error(
            compiler, token,
            "the chunk '%s' has ended, because '%s' was chunked anew; use the newer chunk, or "
            "make this one again after a barrier",
            chunk->name->symbol->name, lang_variable_name(chunk->memory));
}

void hazards_access(struct compiler *compiler, struct hazards hazards, const struct term *element,
                    bool is_write) {
    const struct variable *memory = element->variable;
    if (memory->storage != STORAGE_SHARED || memory->is_atomic) return;
    struct hazard *hazard = &hazards.of[memory->shared_index];
    const char *name = lang_variable_name(memory);
    need_live(compiler, hazard, element->chunk, element->token);
    if (is_write) {
        if (hazard->free_read)
            lang_error(
                compiler, element->token,
                "'%s' is written while other threads may still be reading it on line %d; call "
                "barrier() between the two",
                name, hazard->free_read->line);
        hazard->write = element->token;
    } else if (lang_is_owned(element->chunk)) {
        hazard->own_read = element->token;
    } else {
        if (hazard->write)
            lang_error(compiler, element->token,
                       "'%s' is read while other threads may still be writing it on line %d; call "
                       "barrier() between the two",
                       name, hazard->write->line);
        hazard->free_read = element->token;
    }
}

void hazards_make_chunk(struct compiler *compiler, struct hazards hazards,
                        const struct chunk *chunk) {
    const struct variable *memory = chunk->memory;
    if (memory->storage != STORAGE_SHARED || memory->is_atomic) return;
    struct hazard *hazard = &hazards.of[memory->shared_index];
    need_live(compiler, hazard, chunk->parent, chunk->name);
    const struct token *use = hazard->write ? hazard->write : hazard->own_read;
    if (use)
        lang_error(
            compiler, chunk->name,
            "'%s' is chunked anew while threads may still be using the old chunk on line %d; "
            "call barrier() between the two",
            lang_variable_name(memory), use->line);
    hazard->newest = chunk;
}
