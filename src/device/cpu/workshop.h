// A new folder that no other user can write or replace, where one kernel is compiled and loaded.
#ifndef WEFT_DEVICE_CPU_WORKSHOP_H
#define WEFT_DEVICE_CPU_WORKSHOP_H

#include "base/text.h"

#include <limits.h>

// Its files. In a command, each stands for its whole path.
extern const char WORKSHOP_SOURCE[], WORKSHOP_LIBRARY[];

struct workshop {
    char folder[PATH_MAX / 4];
};

struct workshop_path {
    char text[PATH_MAX / 2];
};

wf_status workshop_open(struct workshop *shop);
void workshop_close(const struct workshop *shop);

struct workshop_path workshop_path(const struct workshop *shop, const char *file);
wf_status workshop_write(const struct workshop *shop, const char *file, const char *bytes,
                         size_t length);
wf_status workshop_read(const struct workshop *shop, const char *file, struct text *contents);

// Runs a program by its path, with no shell. The words end with NULL.
wf_status workshop_run(const struct workshop *shop, const char *const *words);

#endif
