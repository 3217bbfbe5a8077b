#include "device/cpu/compiler.h"

#include "base/error.h"
#include "base/memory.h"
#include "device/cpu/machine.h"
#include "device/cpu/workshop.h"
#include "device/disk_cache.h"
#include "device/package.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_WORDS = 40
};

struct compiler {
    char path[PATH_MAX];
    bool is_zig, is_clang;
};

static struct compiler chosen;

// ---- Compiling ----

struct command {
    const char *words[MAX_WORDS];
    size_t count;
};

#define ADD_WORDS(command, ...)                                           \
    do {                                                                  \
        const char *const added[] = {__VA_ARGS__};                        \
        memcpy((command)->words + (command)->count, added, sizeof added); \
        (command)->count += COUNT_OF(added);                              \
    } while (0)

static struct command command_of(const struct compiler *compiler) {
    struct command command = {{compiler->path}, 1};
    if (compiler->is_zig) ADD_WORDS(&command, "cc", "-g0", "-fno-sanitize=undefined");
    ADD_WORDS(&command, "-std=gnu11", "-O2", "-w", "-pipe", "-fPIC", "-shared", "-s",
              "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-stack-protector",
              "-fno-strict-aliasing", "-fno-asynchronous-unwind-tables");
    // GCC's second level takes half as long again, minutes for some kernels, and it threads jumps
    // in ways that keep loops from being vectorised.
    if (!compiler->is_clang)
        ADD_WORDS(&command, "-O1", "-fopenmp-simd", "-ftree-loop-vectorize",
                  "-fexpensive-optimizations", "-fno-thread-jumps",
                  "--param=vect-epilogues-nomask=0", "-falign-loops=32", "-fno-use-linker-plugin");
    const char *libraries = "-lm";
#ifdef __x86_64__
    ADD_WORDS(&command, "-march=native",
              machine_vector_bytes() == 64 ? "-mprefer-vector-width=512"
                                           : "-mprefer-vector-width=256");
    // A virtual machine often names an older processor, whose tuning would split the vectors.
    if (!compiler->is_clang) ADD_WORDS(&command, "-mtune=generic");
#ifdef __linux__
    if (__builtin_cpu_supports("fma")) libraries = "-nostdlib"; // which links sooner
#endif
#endif
    ADD_WORDS(&command, "-o", WORKSHOP_LIBRARY, WORKSHOP_SOURCE, libraries);
    return command;
}

// A compiler that is replaced has another size or time.
static wf_status write_key(const struct command *command, const char *source, struct text *key) {
    struct stat status = {0};
    stat(command->words[0], &status);
    text_format(key, "cpu %lld %lld\n", (long long)status.st_size, (long long)status.st_mtime);
    for (size_t i = 0; i < command->count; i++) text_format(key, "%s\n", command->words[i]);
    machine_describe(key);
    text_append(key, source);
    return text_status(key);
}

static wf_status build(const struct workshop *shop, const struct command *command,
                       const char *source, const struct text *key, bool *was_on_disk) {
    struct text code = {0};
    *was_on_disk = disk_cache_get(key, &code);
    wf_status status = *was_on_disk ? workshop_write(shop, WORKSHOP_LIBRARY, code.data, code.length)
                                    : workshop_write(shop, WORKSHOP_SOURCE, source, strlen(source));
    if (status == WF_OK && !*was_on_disk) {
        status = workshop_run(shop, command->words);
        if (status == WF_OK) status = workshop_read(shop, WORKSHOP_LIBRARY, &code);
        if (status == WF_OK) disk_cache_put(key, &code);
    }
    text_free(&code);
    return status;
}

static wf_status open_library(const struct workshop *shop, struct cpu_program *program) {
    program->library = dlopen(workshop_path(shop, WORKSHOP_LIBRARY).text, RTLD_NOW | RTLD_LOCAL);
    if (!program->library) return error_set(WF_ERROR_COMPILE, "cannot load it: %s", dlerror());
    const uint64_t *scratch_bytes = dlsym(program->library, "weft_scratch_bytes");
    program->entry = (lang_c_entry *)dlsym(program->library, "weft_main");
    if (scratch_bytes && program->entry) {
        program->scratch_bytes = *scratch_bytes;
        return WF_OK;
    }
    cpu_program_unload(program);
    return error_set(WF_ERROR_COMPILE, "the compiler's output lacks the kernel");
}

static wf_status load(const struct compiler *compiler, const char *source,
                      struct cpu_program *program, bool *was_on_disk) {
    struct command command = command_of(compiler);
    struct workshop shop;
    struct text key = {0};
    TRY(workshop_open(&shop));
    wf_status status = write_key(&command, source, &key);
    if (status == WF_OK) status = build(&shop, &command, source, &key, was_on_disk);
    if (status == WF_OK) status = open_library(&shop, program);
    text_free(&key);
    workshop_close(&shop);
    return status;
}

wf_status cpu_program_load(const char *source, struct cpu_program *program, bool *was_on_disk) {
    return load(&chosen, source, program, was_on_disk);
}

void cpu_program_unload(struct cpu_program *program) {
    dlclose(program->library);
}

// ---- Finding a compiler ----

static bool is_program(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

// Folders of PATH that depend on where the process is are passed over.
static bool locate(const char *name, char path[PATH_MAX]) {
    if (*name == '/') return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    if (strchr(name, '/')) return realpath(name, path) && is_program(path);
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        if (*rest == '/' && snprintf(path, PATH_MAX, "%.*s/%s", length, rest, name) < PATH_MAX &&
            is_program(path))
            return true;
        rest += length;
    }
    return false;
}

// The trial is cached like any kernel, so most processes start no compiler for it. Its scratch
// size tells Clang from GCC.
static wf_status try_compiler(struct compiler *compiler) {
    static const char trial[] = "#ifdef __clang__\n"
                                "const unsigned long long weft_scratch_bytes = 1;\n"
                                "#else\n"
                                "const unsigned long long weft_scratch_bytes = 0;\n"
                                "#endif\n"
                                "void weft_main(void) { __auto_type wide = (__int128)0; }\n";
    struct cpu_program program;
    bool was_on_disk;
    compiler->is_zig = strcmp(strrchr(compiler->path, '/'), "/zig") == 0;
    compiler->is_clang = true; // GCC takes all of its options
    TRY(load(compiler, trial, &program, &was_on_disk));
    compiler->is_clang = program.scratch_bytes;
    cpu_program_unload(&program);
    return WF_OK;
}

static wf_status find_any(void) {
    char wheel[PATH_MAX];
    const char *names[] = {"cc", "gcc", "clang",
                           package_beside("ziglang/zig", wheel) ? wheel : "zig"};
    bool was_found = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!locate(names[i], chosen.path)) continue;
        was_found = true;
        wf_status status = try_compiler(&chosen);
        if (status == WF_OK || status == WF_ERROR_MEMORY) return status;
    }
    return error_set(WF_ERROR_DEVICE,
                     "%s; install GCC or Clang, or in Python run: pip install 'weft-gpu[cpu]'",
                     was_found ? error_message() : "there is no C compiler");
}

wf_status cpu_compiler_find(char *name, size_t capacity) {
    const char *wanted = getenv("WEFT_CC");
    if (!wanted || !*wanted)
        TRY(find_any());
    else if (locate(wanted, chosen.path))
        TRY(try_compiler(&chosen));
    else
        return error_set(WF_ERROR_DEVICE, "WEFT_CC names one program, and there is no '%s'",
                         wanted);
    snprintf(name, capacity, "%s at %.200s", chosen.is_clang ? "Clang" : "GCC", chosen.path);
    return WF_OK;
}
