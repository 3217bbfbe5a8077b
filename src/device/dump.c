#include "device/dump.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static wf_status write_file(const char *folder, const char *name, uint64_t hash,
                            const char *extension, const char *contents) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%.64s-%016" PRIx64 ".%s", folder, name, hash, extension);
    FILE *file = fopen(path, "we");
    bool was_written = file && fputs(contents, file) >= 0;
    if (file && fclose(file) != 0) was_written = false;
    if (was_written) return WF_OK;
    return error_set(WF_ERROR_IO, "WEFT_DUMP_DIR: cannot write %s: %s", path, strerror(errno));
}

// Named by the CUDA text, which is the same on every device. That of a CPU's kernel is not
// written: its tiles are sized for a cache, and exceed a GPU's shared memory.
static wf_status write_files(const char *folder, const struct lang_request *request,
                             const char *name, const struct text *cuda, bool is_for_cpu,
                             const struct text *own) {
    uint64_t hash = XXH3_64bits(text_string(cuda), cuda->length);
    mkdir(folder, 0777);
    TRY(write_file(folder, name, hash, "wk", request->source));
    if (is_for_cpu) return write_file(folder, name, hash, "c", text_string(own));
    TRY(write_file(folder, name, hash, "cu", text_string(cuda)));
    return own->length ? write_file(folder, name, hash, "wgsl", text_string(own)) : WF_OK;
}

wf_status dump_kernel(const struct lang_request *request, const struct lang_module *module,
                      const struct lang_target *target) {
    const char *folder = getenv("WEFT_DUMP_DIR");
    if (!folder || !*folder) return WF_OK;
    struct lang_target cuda_target = {
        .dialect = LANG_CUDA, .has_int64 = true, .has_float64 = true, .subgroup_size = 32};
    struct lang_output cuda = {0}, own = {0};
    wf_status status = lang_print(module, &cuda_target, &cuda);
    if (status == WF_OK && target->dialect != LANG_CUDA) status = lang_print(module, target, &own);
    if (status == WF_OK)
        status = write_files(folder, request, lang_kernel_name(module), &cuda.source,
                             target->dialect == LANG_C, &own.source);
    lang_output_free(&cuda);
    lang_output_free(&own);
    return status;
}
