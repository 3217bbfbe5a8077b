// Chunks: making chains of them, the rules that the text alone settles, and reaching elements.
#include "lang/chunk.h"

static bool is_checked(const struct compiler *compiler, const struct variable *memory) {
    return !compiler->module->is_unchecked && lang_is_memory(memory) && !memory->is_const &&
           !memory->is_atomic && !compiler->frame.declaration->unit->is_extension;
}

static const char *name_of(const struct chunk *chunk) {
    return chunk->name->symbol->name;
}

void lang_check_ownership(struct compiler *compiler, const struct term *place, bool is_write) {
    const struct variable *memory = place->variable;
    const struct chunk *chunk = place->chunk;
    bool is_shared = memory->storage == STORAGE_SHARED;
    if (!is_checked(compiler, memory) || lang_is_owned(chunk) || (is_shared && !is_write)) return;
    const char *name = lang_variable_name(memory);
    const char *source = chunk ? name_of(chunk) : name;
    const char *scope = chunk       ? lang_scope_name(compiler, chunk->transition.to)
                        : is_shared ? "BLOCK"
                                    : "GRID";
    if (is_write)
        lang_error(
            compiler, place->token,
            "threads could write the same element of '%s'; write through a chunk that ends at "
            "THREAD, as in 'chunk mine = chunk_of(%s, %s, THREAD, map_linear(1));'",
            name, source, scope);
    lang_error(compiler, place->token,
               "another thread may write this element of '%s'; declare the array const, or read "
               "through a chunk that ends at THREAD, as in 'chunk mine = chunk_of(%s, %s, THREAD, "
               "map_linear(1));'",
               name, source, scope);
}

static void check_link(struct compiler *compiler, const struct chunk *chunk,
                       const struct token *token) {
    const struct chunk *parent = chunk->parent;
    struct scope from = chunk->transition.from;
    if (parent) {
        struct scope to = parent->transition.to;
        if (from.level != to.level || from.warp_size != to.warp_size)
            lang_error(
                compiler, token, "'%s' ends at %s, so a chunk of it must start there, not at %s",
                name_of(parent), lang_scope_name(compiler, to), lang_scope_name(compiler, from));
        if (parent->map.kind == MAP_2D)
            lang_error(compiler, token,
                       "'%s' takes two indices, so it ends its chain; use map_reshape for tiles",
                       name_of(parent));
        return;
    }
    bool is_shared = chunk->memory->storage == STORAGE_SHARED;
    if (!compiler->module->is_unchecked && from.level != (is_shared ? LEVEL_BLOCK : LEVEL_GRID))
        lang_error(compiler, token, "a chain on %s must start at %s, which is who can reach it",
                   is_shared ? "shared memory" : "an array", is_shared ? "BLOCK" : "GRID");
}

static void extend_chain(struct compiler *compiler, const struct chunk *chunk) {
    struct variable *memory = chunk->memory;
    if (!is_checked(compiler, memory) || memory->storage == STORAGE_SHARED) return;
    if (memory->last_link != chunk->parent)
        lang_error(compiler, chunk->name,
                   "'%s' already has a chain, to '%s' on line %d, and two could overlap; make one "
                   "chunk, outside any loop, and use it for every access",
                   lang_variable_name(memory), name_of(memory->last_link),
                   memory->last_link->name->line);
    memory->last_link = chunk;
}

static void check_flatness(struct compiler *compiler, struct transition transition,
                           const struct token *token) {
    struct lang_module *module = compiler->module;
    if (transition.from.level == LEVEL_WARP || transition.to.level == LEVEL_WARP) return;
    if (transition.to.level == LEVEL_THREAD && module->block[2] > 1)
        lang_error(compiler, token, "map_2d needs a block with one thread along z, not %u",
                   module->block[2]);
    if (transition.from.level != LEVEL_GRID) return;
    module->needs_flat_grid = token;
    module->sees_grid_shape = true;
}

static void check_preconditions(struct compiler *compiler, const struct chunk *chunk,
                                const struct token *token) {
    const struct term *is_sound = chunk->map.is_sound;
    const char *message = chunk->map.kind == MAP_LINEAR
                              ? "map_linear needs a width from 1 to 2^32 - 1"
                              : "a map's arguments must be from 0 to 2^32 - 1";
    lang_count_scope(compiler, chunk->transition);
    if (chunk->map.kind == MAP_2D) check_flatness(compiler, chunk->transition, token);
    if (lang_is_constant(is_sound)) {
        if (!is_sound->bits) lang_error(compiler, token, "%s", message);
        return;
    }
    const struct frame *frame = &compiler->frame;
    if (lang_is_trusted(compiler) || !lang_in_kernel(compiler) || frame->block_depth ||
        frame->may_have_returned)
        return;
    struct precondition *precondition = lang_alloc(compiler, 1, sizeof *precondition);
    *precondition = (struct precondition){
        is_sound, lang_fault(compiler, WF_ERROR_VALUE, token, message)->message,
        compiler->module->preconditions};
    compiler->module->preconditions = precondition;
}

// chunk = "chunk" name "=" "chunk_of" "(" name "," transition "," map ")" ";"
void lang_parse_chunk(struct compiler *compiler) {
    struct chunk *chunk = lang_alloc(compiler, 1, sizeof *chunk);
    lang_spend_terms(compiler, sizeof *chunk / sizeof(struct term));
    chunk->name = lang_expect(compiler, TOKEN_NAME, "the chunk's name");
    if (!lang_accept(compiler, '=') || !lang_accept_word(compiler, "chunk_of"))
        lang_error(compiler, lang_peek(compiler), "expected '= chunk_of(memory, FROM, TO, map)'");
    lang_expect(compiler, '(', "'('");
    const struct token *token = lang_peek(compiler);
    const struct term *source = lang_parse_operand(compiler);
    if (source->kind != TERM_PLACE || !lang_is_memory(source->variable) ||
        lang_peek(compiler) != token + 1)
        lang_error(compiler, token,
                   "chunk_of takes the name of an array parameter, shared memory or a chunk");
    chunk->memory = source->variable;
    chunk->parent = source->chunk;
    token = lang_expect(compiler, ',', "', FROM, TO, map'") + 1;
    chunk->transition = lang_parse_transition(compiler);
    check_link(compiler, chunk, token);
    token = lang_expect(compiler, ',', "', map'") + 1;
    lang_parse_map(compiler, &chunk->map);
    check_preconditions(compiler, chunk, token);
    lang_place_member(compiler, chunk);
    lang_expect(compiler, ')', "')'");
    lang_expect(compiler, ';', "';'");
    extend_chain(compiler, chunk);
    lang_emit(compiler, STATEMENT_CHUNK, NULL)->chunk = chunk;
    struct binding *binding = lang_bind_name(compiler, chunk->name);
    binding->variable = chunk->memory;
    binding->chunk = chunk;
}

int lang_chunk_rank(const struct chunk *chunk) {
    return chunk->map.kind == MAP_2D ? 2 : 1;
}

static void require_run(struct mapping *mapping, const struct term *place, struct bounded *index,
                        uint32_t width) {
    struct compiler *compiler = mapping->compiler;
    index->value = lang_share(compiler, index->value);
    struct term *low_bits =
        lang_binary(compiler, OPERATION_AND, index->value, lang_uint(compiler, width - 1));
    lang_require(mapping, lang_binary(compiler, OPERATION_EQUAL, low_bits, lang_uint(compiler, 0)));
    for (const struct chunk *link = place->chunk; link; link = link->parent) {
        struct term *keeps_runs = lang_keeps_runs(compiler, &link->map, width);
        if (lang_is_constant(keeps_runs) && !keeps_runs->bits)
            lang_error(
                compiler, place->token,
                "the elements of '%s' do not lie in aligned runs of %u; give its map a width "
                "(or a first and fastest local axis) that is a multiple of that",
                name_of(link), width);
        lang_require(mapping, keeps_runs);
    }
}

// The index in the memory of the first of `width` elements.
static struct term *follow_chain(struct mapping *mapping, const struct term *place,
                                 uint32_t width) {
    struct compiler *compiler = mapping->compiler;
    struct bounded indices[2] = {0};
    for (size_t i = 0; i < place->count; i++)
        indices[i] = lang_local_index(mapping, place->operands[i]);
    if (width > 1) require_run(mapping, place, indices, width);
    for (const struct chunk *link = place->chunk; link; link = link->parent)
        indices[0] = lang_apply_map(mapping, link, indices);
    struct term *whole_runs =
        lang_binary(compiler, OPERATION_AND, lang_length(compiler, place->variable),
                    lang_uint(compiler, ~(width - 1)));
    lang_require_below(mapping, indices, whole_runs);
    return indices[0].value;
}

struct term *lang_chunk_element(struct compiler *compiler, const struct term *place,
                                struct term *indices[]) {
    const struct variable *memory = place->variable;
    const struct chunk *chunk = place->chunk;
    struct mapping mapping = {.compiler = compiler};
    if (!lang_is_trusted(compiler)) mapping.is_valid = lang_bool(compiler, true);
    bool holds_vectors = memory->shared_width > 1;
    struct term *flat =
        follow_chain(&mapping, place, holds_vectors ? 1 : (uint32_t)place->type.width);
    int rank = memory->rank - holds_vectors;
    if (rank == 2 && chunk->map.kind == MAP_2D && !chunk->parent &&
        lang_is_constant(chunk->map.width) && chunk->map.width->bits == memory->dims[1]) {
        indices[0] = mapping.row.value;
        indices[1] = mapping.column.value;
        return mapping.is_valid;
    }
    for (int axis = rank - 1; axis > 0; axis--) {
        struct term *size = lang_uint(compiler, memory->dims[axis]);
        flat = lang_share(compiler, flat);
        indices[axis] = lang_binary(compiler, OPERATION_REMAINDER, flat, size);
        flat = lang_binary(compiler, OPERATION_DIVIDE, flat, size);
    }
    indices[0] = flat;
    return mapping.is_valid;
}

// query = ("has" | "index_of") "(" chunk "," value ("," value)? ")"
struct term *lang_parse_chunk_query(struct compiler *compiler, const struct builtin *builtin) {
    struct term *place = lang_parse_operand(compiler);
    if (place->kind != TERM_PLACE || !place->chunk || place->count)
        lang_error(compiler, place->token, "'%s' takes a chunk, and then its indices",
                   builtin->name);
    while (place->count < lang_chunk_rank(place->chunk)) {
        lang_expect_argument(compiler, builtin);
        place = lang_index(compiler, place, lang_parse_value(compiler));
    }
    bool wants_index = builtin->detail;
    struct mapping mapping = {.compiler = compiler,
                              .is_valid = wants_index ? NULL : lang_bool(compiler, true)};
    struct term *index = follow_chain(&mapping, place, 1);
    return wants_index ? index : mapping.is_valid;
}
