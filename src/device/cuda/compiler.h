// CUDA C to machine code, by NVRTC and through the disk cache. It needs no GPU and no driver.
#ifndef WEFT_DEVICE_CUDA_COMPILER_H
#define WEFT_DEVICE_CUDA_COMPILER_H

#include "base/text.h"

// Loads the newest NVRTC whose code a driver of this major version runs. The first success lasts.
wf_status cuda_compiler_load(int driver_major);

// For a loaded compiler: its version, as in "13.0", and whether it knows a compute capability.
const char *cuda_compiler_version(void);
bool cuda_compiler_supports(int capability);

// Both append the cubin to `cubin`, which starts empty. The first only looks in the disk cache; the
// second compiles, and stores its result there.
bool cuda_find_compiled(const char *source, int capability, struct text *cubin);
wf_status cuda_compile(const char *source, int capability, struct text *cubin);

#endif
