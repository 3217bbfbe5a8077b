// Python's wheels bring optional programs and libraries, which lie beside Weft's own package.
#ifndef WEFT_DEVICE_PACKAGE_H
#define WEFT_DEVICE_PACKAGE_H

#include <limits.h>
#include <stdbool.h>

// Writes where `name` would be, and gives whether it is there.
bool package_beside(const char *name, char path[PATH_MAX]);

#endif
