// WEFT_DUMP_DIR: writes out each kernel that is compiled, in the language and in both dialects.
#ifndef WEFT_DEVICE_DUMP_H
#define WEFT_DEVICE_DUMP_H

#include "lang/lang.h"

// Does nothing unless the variable is set. The files are NAME-HASH.wk, .wgsl and .cu.
wf_status dump_kernel(const struct lang_request *request, const struct lang_module *module,
                      const struct lang_target *target);

#endif
