// An atlas is a buffer through which a kernel reaches many others, at positions that it reads.
// It holds no reference to them, or to its device.
#ifndef WEFT_DEVICE_ATLAS_H
#define WEFT_DEVICE_ATLAS_H

#include "device/device.h"

wf_status atlas_create(wf_device *device, struct buffer **atlas);
void atlas_free(struct buffer *atlas); // takes NULL
void atlas_clear(struct buffer *atlas);

// Gives the byte at which a buffer of the heap, in one binding, starts. False if the atlas is full.
bool atlas_add(struct buffer *atlas, const struct buffer *buffer, uint64_t *start);

uint32_t atlas_bindings(const struct buffer *atlas);

#endif
