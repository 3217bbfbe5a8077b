// Chunks.
#include "lang/chunk.h"

void lang_need_shared(struct compiler *compiler, const struct token *token) {
    lang_need_threads(compiler, token);
}

void lang_parse_chunk(struct compiler *compiler) {
    lang_error(compiler, lang_peek(compiler), "chunks are not supported yet");
}

int lang_chunk_rank(const struct chunk *chunk) {
    return chunk != NULL;
}

struct node *lang_chunk_element(struct compiler *compiler, const struct node *place,
                                struct node *indices[]) {
    (void)indices;
    lang_error(compiler, place->token, "chunks are not supported yet");
}

struct node *lang_parse_chunk_query(struct compiler *compiler, const struct builtin *builtin) {
    lang_error(compiler, lang_peek(compiler), "'%s' takes a chunk", builtin->name);
}
