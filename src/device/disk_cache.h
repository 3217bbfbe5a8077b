// Compiled kernels on disk, shared by a user's processes. The cache only ever saves time: whatever
// goes wrong with it reads as a miss, and records no error.
#ifndef WEFT_DEVICE_DISK_CACHE_H
#define WEFT_DEVICE_DISK_CACHE_H

#include "base/text.h"

// On a hit, appends the value to `value`, which starts empty.
bool disk_cache_get(const struct text *key, struct text *value);
void disk_cache_put(const struct text *key, const struct text *value);

#endif
