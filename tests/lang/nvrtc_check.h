// Has NVRTC compile printed kernels, which needs no GPU. Many share one run, which is far quicker.
#ifndef WEFT_TESTS_LANG_NVRTC_CHECK_H
#define WEFT_TESTS_LANG_NVRTC_CHECK_H

#include "base/error.h"
#include "device/cuda/compiler.h"
#include "lang/lang.h"

static inline bool has_nvrtc(void) {
#ifdef WEFT_WITH_CUDA
    return cuda_compiler_load(99) == WF_OK;
#else
    return false;
#endif
}

static inline wf_status append_as_cuda(struct text *sources, const struct lang_request *request) {
    struct lang_module *module;
    struct lang_output output;
    TRY(lang_compile(request, &module));
    wf_status status = lang_print(module, &(struct lang_target){.dialect = LANG_CUDA}, &output);
    lang_module_free(module);
    TRY(status);
    text_format(sources, "#define weft_main kernel%zu\nnamespace at%zu {\n%s}\n#undef weft_main\n",
                sources->length, sources->length, text_string(&output.source));
    lang_output_free(&output);
    return text_status(sources);
}

// Empties the text.
static inline wf_status compile_with_nvrtc(struct text *sources) {
    wf_status status = WF_ERROR_UNSUPPORTED;
#ifdef WEFT_WITH_CUDA
    struct text cubin = {0};
    status = cuda_compile(text_string(sources), 90, &cubin);
    text_free(&cubin);
#endif
    text_free(sources);
    return status;
}

#endif
