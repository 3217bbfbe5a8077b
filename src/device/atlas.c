// Where kernels take pointers, an atlas is all memory from address 0. Where they take bindings, its
// segments are the heap's slabs.
#include "device/atlas.h"

#include "base/memory.h"
#include "device/internal.h"

enum {
    MAX_SLABS = 8 // every access chooses among them
};

wf_status atlas_create(wf_device *device, struct buffer **atlas) {
    struct stored_buffer *stored =
        mem_zeroed(1, sizeof *stored + MAX_SLABS * sizeof(struct segment));
    if (!stored) return WF_ERROR_MEMORY;
    stored->buffer.device = device;
    *atlas = &stored->buffer;
    return WF_OK;
}

void atlas_free(struct buffer *atlas) {
    mem_free(atlas);
}

// Until it has a slab of its own it stands on the fault words, as an empty array does.
void atlas_clear(struct buffer *atlas) {
    struct stored_buffer *stored = (struct stored_buffer *)atlas;
    const wf_device *device = atlas->device;
    uint64_t bytes = (uint64_t)FAULT_SLOTS * FAULT_SLOT_BYTES;
    void *block = device->traits.uses_bindings ? device->faults.words : NULL;
    stored->segments[0] = (struct segment){{block, 0, bytes}, bytes, NULL};
    stored->segment_count = 1;
}

bool atlas_add(struct buffer *atlas, const struct buffer *buffer, uint64_t *start) {
    struct stored_buffer *stored = (struct stored_buffer *)atlas;
    const wf_device *device = atlas->device;
    const struct segment *own = &buffer_stored(buffer)->segments[0];
    if (!device->traits.uses_bindings) {
        *start = (uintptr_t)own->span.block + own->span.offset;
        return true;
    }
    if (stored->segments[0].span.block == device->faults.words) stored->segment_count = 0;
    uint32_t number = 0;
    while (number < stored->segment_count && stored->segments[number].span.block != own->span.block)
        number++;
    if (number == MAX_SLABS) return false;
    stored->segments[number] =
        (struct segment){{own->span.block, 0, own->block_bytes}, own->block_bytes, NULL};
    stored->segment_count = MAX(stored->segment_count, number + 1);
    *start = number * device->traits.max_binding_bytes + own->span.offset;
    return true;
}

uint32_t atlas_bindings(const struct buffer *atlas) {
    return buffer_stored(atlas)->segment_count;
}
