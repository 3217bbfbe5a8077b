// Finds the CUDA driver and the toolkit's libraries at run time. Nothing here needs their headers.
#include "device/cuda/toolkit.h"

#include "base/memory.h"
#include "device/cuda/native.h"
#include "device/package.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *driver_library;

static void open_driver(void) {
    driver_library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
}

void *native_cuda_symbol(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return driver_library ? dlsym(driver_library, name) : NULL;
}

int native_cuda_driver_major(void) {
    int (*get_version)(int *) = (int (*)(int *))native_cuda_symbol("cuDriverGetVersion");
    int version = 0;
    return get_version && get_version(&version) == 0 ? version / 1000 : 0;
}

static void *open_in(const char *root, const char *folder, const char *name, int major) {
    char path[2 * PATH_MAX];
    if (!root || !*root) return NULL;
    snprintf(path, sizeof path, "%s/%s/lib%s.so.%d", root, folder, name, major);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) return NULL;
    // NVRTC later opens its companion by name alone, which works once that is loaded.
    glob_t companions;
    snprintf(path, sizeof path, "%s/%s/lib%s-builtins.so.%d.*", root, folder, name, major);
    if (glob(path, 0, NULL, &companions) == 0) dlopen(companions.gl_pathv[0], RTLD_LAZY);
    globfree(&companions);
    return library;
}

// NVIDIA's Python wheels lie beside the package that holds this library.
static void *open_in_wheels(const char *name, const char *wheel, int major) {
    char root[PATH_MAX], folder[64];
    if (!package_beside("nvidia", root)) return NULL;
    if (major >= 13)
        snprintf(folder, sizeof folder, "cu%d/lib", major);
    else
        snprintf(folder, sizeof folder, "%s/lib", wheel);
    return open_in(root, folder, name, major);
}

void *toolkit_open(const char *name, const char *wheel, int major) {
    char file[64];
    snprintf(file, sizeof file, "lib%s.so.%d", name, major);
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) library = open_in_wheels(name, wheel, major);
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                           "/usr/local/cuda", "/opt/cuda"};
    for (size_t i = 0; i < COUNT_OF(roots) * 2 && !library; i++)
        library = open_in(roots[i / 2], i % 2 ? "lib" : "lib64", name, major);
    return library;
}

void *native_cuda_library(const char *name, const char *wheel, int newest_major) {
    void *library = NULL;
    for (int major = MIN(newest_major, CUDA_NEWEST_MAJOR); major >= CUDA_OLDEST_MAJOR && !library;
         major--)
        library = toolkit_open(name, wheel, major);
    return library;
}
