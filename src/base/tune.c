#include <stdlib.h>
int tune(const char *name, int value) {
    const char *t = getenv(name);
    return t ? (int)strtol(t, NULL, 10) : value;
} // TEMPORARY
