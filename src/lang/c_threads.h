// In C a block is a loop over its threads, cut at its barriers: a thread that meets one returns to
// the loop, and resumes there once the others have arrived. What it needs afterwards, and any large
// array, lives in its `struct thread`. Shared memory lives in the `struct block`.
#ifndef WEFT_LANG_C_THREADS_H
#define WEFT_LANG_C_THREADS_H

#include "lang/c_family.h"

// Stands for a parameter's index in the fields by which helpers get what is no launch argument.
#define C_CONTEXT (-2)

enum c_context {
    C_POSITION,
    C_BLOCK,
    C_THREAD,
    C_RARE, // see c_simd.h
};

struct c_state {
    uint32_t variable_count; // the module's own; the library's come after them
    uint32_t *stretches;     // for each: how many waits come before its declaration
    bool *outlives_wait;
    uint32_t stretch;
    uint32_t resume_count;
    uint32_t stack_bytes; // of arrays
    bool exchanges;
    // Something in a `simd for` may carry from one round to the next, so the compiler must judge.
    bool doubts_simd;
    bool has_rare_cases;
    const char *block_members;
};

const char *c_context(struct printer *printer, enum c_context which);
const char *c_context_parameter(enum c_context which);
const char *c_memory_type(wf_dtype dtype);
const char *c_shared_name(struct printer *printer, const struct variable *array);

// For the dialect's table.
void c_begin(struct printer *printer);
const char *c_home(struct printer *printer, const struct variable *variable);
const char *c_inline_call(struct printer *printer, const struct term *call);
void c_barrier(struct printer *printer);
const char *c_shuffle(struct printer *printer, const struct term *term);
const char *c_ballot(struct printer *printer, const struct term *term);

// The two structs; the first lines of a thread; and the loop that makes `call` for each thread.
void c_write_structs(struct printer *printer, struct text *source);
void c_write_resumption(struct printer *printer, struct text *source);
void c_write_block_loop(struct printer *printer, struct text *source, const char *call);

#endif
