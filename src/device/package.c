#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for dladdr
#endif

#include "device/package.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool package_beside(const char *name, char path[PATH_MAX]) {
    static const char landmark;
    Dl_info self;
    const char *slash = dladdr(&landmark, &self) ? strrchr(self.dli_fname, '/') : NULL;
    return slash &&
           snprintf(path, PATH_MAX, "%.*s/../%s", (int)(slash - self.dli_fname), self.dli_fname,
                    name) < PATH_MAX &&
           access(path, F_OK) == 0;
}
