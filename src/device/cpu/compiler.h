// From C text to a function in this process, by way of the system's compiler and the disk cache.
#ifndef WEFT_DEVICE_CPU_COMPILER_H
#define WEFT_DEVICE_CPU_COMPILER_H

#include "lang/lang.h"

// Finds a compiler that works, and names it. Call it once, before the rest.
wf_status cpu_compiler_find(char *name, size_t capacity);

struct cpu_program {
    void *library;
    lang_c_entry *entry;
    uint64_t scratch_bytes;
};

wf_status cpu_program_load(const char *source, struct cpu_program *program, bool *was_on_disk);
void cpu_program_unload(struct cpu_program *program);

#endif
