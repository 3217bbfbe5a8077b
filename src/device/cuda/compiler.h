// CUDA C to machine code, by NVRTC and through the disk cache. It needs no GPU and no driver.
#ifndef WEFT_DEVICE_CUDA_COMPILER_H
#define WEFT_DEVICE_CUDA_COMPILER_H

#include "base/text.h"

// Comes first, and fails unless there is an NVRTC whose code a driver of this major version runs.
wf_status cuda_compiler_load(int driver_major);

// Each card gets the newest of those that knows its compute capability. The first says what to
// install if there is none; the second gives its version, as in "13.0", or NULL.
wf_status cuda_compiler_check(int capability);
const char *cuda_compiler_version(int capability);

// Both append the cubin to `cubin`, which starts empty. The first only looks in the disk cache; the
// second compiles, and stores its result there.
bool cuda_find_compiled(const char *source, int capability, struct text *cubin);
wf_status cuda_compile(const char *source, int capability, struct text *cubin);

#endif
