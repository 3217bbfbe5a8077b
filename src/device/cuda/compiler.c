#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for dladdr
#endif

#include "device/cuda/compiler.h"

#include "base/error.h"
#include "base/memory.h"
#include "device/cuda/toolkit.h"
#include "device/disk_cache.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define NVRTC_FUNCTIONS(X)       \
    X(nvrtcVersion)              \
    X(nvrtcGetErrorString)       \
    X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs)    \
    X(nvrtcCreateProgram)        \
    X(nvrtcDestroyProgram)       \
    X(nvrtcCompileProgram)       \
    X(nvrtcGetProgramLogSize)    \
    X(nvrtcGetProgramLog)        \
    X(nvrtcGetCUBINSize)         \
    X(nvrtcGetCUBIN)

enum {
    MAX_OPTIONS = 12,
    MAX_ARCHITECTURES = 128,
    ANY_CARD = 0,
    FIRST_CAPABILITY_OF_13 = 75, // CUDA 13 dropped Maxwell, Pascal and Volta
};

struct nvrtc {
#define DECLARE(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
    bool was_sought;
    int version; // such as 1209; 0 if there is none that works
    char version_text[24];
    long long file_bytes; // tells apart the updates of one version
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct nvrtc compilers[CUDA_NEWEST_MAJOR + 1];
static int newest_major; // whose code the driver runs

static void load(struct nvrtc *nvrtc, int wanted_major) {
    void *library = toolkit_open("nvrtc", "cuda_nvrtc", wanted_major);
    nvrtc->was_sought = true;
    if (!library) return;
    bool is_whole = true;
#define FIND(name) is_whole &= (nvrtc->name = (__typeof__(name) *)dlsym(library, #name)) != NULL;
    NVRTC_FUNCTIONS(FIND)
#undef FIND
    int major = 0, minor = 0;
    if (!is_whole || nvrtc->nvrtcVersion(&major, &minor) != NVRTC_SUCCESS) return;
    nvrtc->version = major * 100 + minor;
    snprintf(nvrtc->version_text, sizeof nvrtc->version_text, "%d.%d", major, minor);
    Dl_info info;
    struct stat status;
    if (dladdr((void *)nvrtc->nvrtcVersion, &info) && stat(info.dli_fname, &status) == 0)
        nvrtc->file_bytes = status.st_size;
}

static bool supports(const struct nvrtc *nvrtc, int capability) {
    int count = 0, architectures[MAX_ARCHITECTURES];
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
        nvrtc->nvrtcGetSupportedArchs(architectures) != NVRTC_SUCCESS)
        return false;
    for (int i = 0; i < count; i++)
        if (architectures[i] == capability) return true;
    return false;
}

// The newest that knows the card; for ANY_CARD, the newest. An older one is loaded only if needed.
static const struct nvrtc *compiler_for(int capability) {
    const struct nvrtc *found = NULL;
    pthread_mutex_lock(&lock);
    for (int major = newest_major; major >= CUDA_OLDEST_MAJOR && !found; major--) {
        struct nvrtc *nvrtc = &compilers[major];
        if (!nvrtc->was_sought) load(nvrtc, major);
        if (nvrtc->version && (capability == ANY_CARD || supports(nvrtc, capability)))
            found = nvrtc;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static wf_status no_compiler(int capability) {
    pthread_mutex_lock(&lock);
    bool was_dropped = capability != ANY_CARD && capability < FIRST_CAPABILITY_OF_13;
    int major = was_dropped ? CUDA_OLDEST_MAJOR : newest_major;
    pthread_mutex_unlock(&lock);
    char card[48] = "";
    if (capability != ANY_CARD) snprintf(card, sizeof card, " that compiles for sm_%d", capability);
    return error_set(
        WF_ERROR_DEVICE,
        "no NVRTC%s was found: install the toolkit of CUDA %d (libnvrtc.so.%d) and set "
        "CUDA_HOME, or pip install 'weft-gpu[cuda%d]'",
        card, major, major, major);
}

wf_status cuda_compiler_check(int capability) {
    return compiler_for(capability) ? WF_OK : no_compiler(capability);
}

wf_status cuda_compiler_load(int driver_major) {
    pthread_mutex_lock(&lock);
    newest_major = MIN(driver_major, CUDA_NEWEST_MAJOR);
    pthread_mutex_unlock(&lock);
    return cuda_compiler_check(ANY_CARD);
}

const char *cuda_compiler_version(int capability) {
    const struct nvrtc *nvrtc = compiler_for(capability);
    return nvrtc ? nvrtc->version_text : NULL;
}

struct compiler_options {
    const struct nvrtc *nvrtc;
    char architecture[32];
    const char *list[MAX_OPTIONS];
    int count;
};

static wf_status choose_options(struct compiler_options *options, int capability) {
    const struct nvrtc *nvrtc = options->nvrtc = compiler_for(capability);
    if (!nvrtc) return no_compiler(capability);
    // Arithmetic is IEEE's, step by step, as the kernel language promises.
    static const char *const fixed[] = {"--fmad=false", "--prec-div=true", "--prec-sqrt=true",
                                        "--ftz=false",  "-default-device", "--disable-warnings"};
    snprintf(options->architecture, sizeof options->architecture, "-arch=sm_%d%s", capability,
             capability == 90 ? "a" : "");
    memcpy(options->list, fixed, sizeof fixed);
    options->count = COUNT_OF(fixed);
    options->list[options->count++] = options->architecture;
    if (nvrtc->version >= 1204) options->list[options->count++] = "--minimal";
    if (nvrtc->version >= 1209) options->list[options->count++] = "--no-cache";
    return WF_OK;
}

static wf_status compile_failure(const struct nvrtc *nvrtc, nvrtcProgram program,
                                 nvrtcResult result) {
    size_t bytes = 0;
    if (program) nvrtc->nvrtcGetProgramLogSize(program, &bytes);
    char *log = mem_zeroed(bytes + 1, 1);
    if (!log) return WF_ERROR_MEMORY;
    if (bytes) nvrtc->nvrtcGetProgramLog(program, log);
    wf_status code = result == NVRTC_ERROR_OUT_OF_MEMORY ? WF_ERROR_MEMORY : WF_ERROR_COMPILE;
    error_record(code, "%s\n%s", nvrtc->nvrtcGetErrorString(result), log);
    mem_free(log);
    return code;
}

static wf_status take_cubin(const struct nvrtc *nvrtc, nvrtcProgram program, struct text *cubin) {
    size_t bytes = 0;
    nvrtcResult result = nvrtc->nvrtcGetCUBINSize(program, &bytes);
    if (!mem_reserve(&cubin->data, &cubin->capacity, bytes + 1, 1)) return WF_ERROR_MEMORY;
    if (result == NVRTC_SUCCESS) result = nvrtc->nvrtcGetCUBIN(program, cubin->data);
    cubin->length = bytes;
    return result == NVRTC_SUCCESS ? WF_OK : compile_failure(nvrtc, program, result);
}

static wf_status run_compiler(const char *source, const struct compiler_options *options,
                              struct text *cubin) {
    const struct nvrtc *nvrtc = options->nvrtc;
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->nvrtcCompileProgram(program, options->count, options->list);
    wf_status status = result == NVRTC_SUCCESS ? take_cubin(nvrtc, program, cubin)
                                               : compile_failure(nvrtc, program, result);
    if (program) nvrtc->nvrtcDestroyProgram(&program);
    return status;
}

static wf_status write_key(struct text *key, const char *source,
                           const struct compiler_options *options) {
    text_format(key, "nvrtc %s %lld", options->nvrtc->version_text, options->nvrtc->file_bytes);
    for (int i = 0; i < options->count; i++) text_format(key, " %s", options->list[i]);
    text_format(key, "\n%s", source);
    return text_status(key);
}

bool cuda_find_compiled(const char *source, int capability, struct text *cubin) {
    struct compiler_options options;
    struct text key = {0};
    bool is_found = choose_options(&options, capability) == WF_OK &&
                    write_key(&key, source, &options) == WF_OK && disk_cache_get(&key, cubin);
    text_free(&key);
    return is_found;
}

wf_status cuda_compile(const char *source, int capability, struct text *cubin) {
    struct compiler_options options;
    struct text key = {0};
    TRY(choose_options(&options, capability));
    TRY(run_compiler(source, &options, cubin));
    if (write_key(&key, source, &options) == WF_OK) disk_cache_put(&key, cubin);
    text_free(&key);
    return WF_OK;
}
