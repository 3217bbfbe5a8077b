// The text of a user's kernel or function, wherever it comes from.
#ifndef WEFT_OPS_USER_SOURCE_H
#define WEFT_OPS_USER_SOURCE_H

#include "base/arena.h"
#include "lang/lang.h"

#include <weft/kernel.h>

// Fills in the request's source, file and first line, with copies in the arena.
wf_status user_source_load(wf_source source, struct arena *arena, struct lang_request *request);

// Fills in the request's definitions from a list such as "T=float, TILE=16", which may be NULL.
wf_status user_source_define(const char *list, struct arena *arena, struct lang_request *request);

bool user_source_is_name(const char *text);

#endif
