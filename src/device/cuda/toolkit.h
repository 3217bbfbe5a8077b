// The libraries of one major version of the toolkit.
#ifndef WEFT_DEVICE_CUDA_TOOLKIT_H
#define WEFT_DEVICE_CUDA_TOOLKIT_H

enum {
    CUDA_OLDEST_MAJOR = 12,
    CUDA_NEWEST_MAJOR = 13,
};

// As native_cuda_library, for exactly that version.
void *toolkit_open(const char *name, const char *wheel, int major);

#endif
