// Buffers: ranges of the heap or of foreign memory, one for each binding that they take.
#include "base/memory.h"
#include "device/internal.h"

#include <inttypes.h>
#include <string.h>

enum {
    // Far more than any kernel can bind, but it keeps an absurd size from filling the device.
    MAX_SEGMENTS = 4096,
    // The heap grows beside so many bytes that are on their way back to the driver.
    MAX_LEFTOVER_BYTES = 256 << 20,
};

// From take_block: there may be room once the leftovers are gone.
#define DRAIN_FIRST WF_ERROR_LIMIT

// ---- The heap's blocks ----

static wf_status take_block(void *source, uint64_t bytes, void **block) {
    wf_device *device = source;
    uint64_t leaving = device->leftover_heap_bytes;
    uint64_t room = device->heap.cap - device->heap.bytes_reserved - bytes;
    if (leaving > MIN(room, MAX_LEFTOVER_BYTES)) return DRAIN_FIRST;
    wf_status status = device->backend->allocate(device->queue, bytes, block);
    return status == WF_ERROR_MEMORY && leaving ? DRAIN_FIRST : status;
}

static void dispose_slab(wf_device *device, struct leftover *leftover) {
    struct heap_slab *slab = LEFTOVER_OWNER(struct heap_slab, leftover);
    leftover_free(device, device->backend->free, slab->block);
    mem_free(slab);
}

static void give_back_slab(void *device, struct heap_slab *slab) {
    slab->leftover = (struct leftover){.dispose = dispose_slab, .heap_bytes = slab->bytes};
    leftover_add(device, &slab->leftover);
}

void buffers_open(wf_device *device) {
    device->heap.take_block = take_block;
    device->heap.give_back = give_back_slab;
    device->heap.source = device;
    device->heap.cap = device->limits[WF_LIMIT_MEMORY_BYTES];
    device->heap.max_slab_bytes = device->traits.max_binding_bytes;
}

// ---- Buffers ----

static uint64_t segments_needed(const wf_device *device, uint64_t bytes) {
    return bytes ? ((bytes - 1) >> __builtin_ctzll(device->traits.max_binding_bytes)) + 1 : 1;
}

static uint64_t segment_bytes(const struct buffer *buffer, uint32_t index) {
    uint64_t full = buffer->device->traits.max_binding_bytes;
    return MIN(buffer->bytes - index * full, full);
}

static struct stored_buffer *record_create(wf_device *device, uint64_t bytes) {
    struct stored_buffer *stored =
        mem_alloc(sizeof *stored + segments_needed(device, bytes) * sizeof(struct segment));
    if (!stored) return NULL;
    memset(stored, 0, sizeof *stored);
    stored->buffer.device = device;
    stored->buffer.bytes = bytes;
    atomic_init(&stored->buffer.references, 1);
    return stored;
}

static void free_segments(wf_device *device, struct stored_buffer *stored) {
    while (stored->segment_count)
        heap_free(&device->heap, stored->segments[--stored->segment_count].range);
}

static wf_status out_of_memory(const wf_device *device, uint64_t bytes, const char *reason) {
    return error_set(WF_ERROR_MEMORY,
                     "out of memory on %s: %" PRIu64 " bytes were needed, with %" PRIu64
                     " in use, %" PRIu64 " reserved and a cap of %" PRIu64 " (%s)",
                     device->adapter.id, bytes, device->heap.bytes_in_use,
                     device->heap.bytes_reserved, device->heap.cap, reason);
}

static wf_status allocate_segments(wf_device *device, struct stored_buffer *stored) {
    uint64_t count = segments_needed(device, stored->buffer.bytes);
    uint64_t peak_before = device->heap.peak_bytes;
    while (stored->segment_count < count) {
        uint64_t bytes = segment_bytes(&stored->buffer, stored->segment_count);
        struct heap_range *range;
        wf_status status = heap_allocate(&device->heap, bytes, &range);
        if (status != WF_OK) {
            free_segments(device, stored);
            device->heap.peak_bytes = peak_before;
            if (status != WF_ERROR_MEMORY) return status;
            heap_trim(&device->heap);
            return out_of_memory(device, stored->buffer.bytes, error_message());
        }
        stored->segments[stored->segment_count++] = (struct segment){
            {range->slab->block, range->offset, range->bytes}, range->slab->bytes, range};
    }
    return WF_OK;
}

static wf_status create_locked(wf_device *device, uint64_t bytes, struct buffer **buffer) {
    if (bytes > device->heap.cap - device->heap.bytes_in_use)
        return out_of_memory(device, bytes, "that would pass the cap");
    if (segments_needed(device, bytes) > MAX_SEGMENTS)
        return out_of_memory(device, bytes, "an array takes at most 4096 times binding_bytes");
    struct stored_buffer *stored = record_create(device, bytes);
    if (!stored) return WF_ERROR_MEMORY;
    wf_status status;
    while ((status = allocate_segments(device, stored)) == DRAIN_FIRST &&
           device->leftover_heap_bytes && (status = leftovers_drain(device)) == WF_OK) {
    }
    if (status == WF_ERROR_MEMORY) leftovers_sweep(device, false);
    if (status != WF_OK) {
        mem_free(stored);
        return status;
    }
    device_retain(device);
    *buffer = &stored->buffer;
    return WF_OK;
}

wf_status buffer_create(wf_device *device, uint64_t bytes, struct buffer **buffer) {
    TRY(device_enter(device));
    return device_leave(device, create_locked(device, bytes, buffer));
}

static wf_status wrap_locked(wf_device *device, void *memory, uint64_t bytes,
                             struct native_owner owner, struct buffer **buffer) {
    uint64_t count = segments_needed(device, bytes);
    if (!memory) return error_set(WF_ERROR_VALUE, "the memory to wrap is NULL");
    if (count > MAX_SEGMENTS)
        return error_set(WF_ERROR_LIMIT, "an array takes at most 4096 times binding_bytes");
    struct stored_buffer *stored = record_create(device, bytes);
    if (!stored) return WF_ERROR_MEMORY;
    uint64_t block_bytes;
    wf_status status = device->backend->adopt(device->queue, memory, bytes, &block_bytes);
    if (status != WF_OK) {
        mem_free(stored);
        return status;
    }
    uint64_t full = device->traits.max_binding_bytes;
    for (uint32_t i = 0; i < count; i++) {
        struct span span = {memory, i * full, MIN(block_bytes - i * full, full)};
        stored->segments[i] = (struct segment){span, block_bytes, NULL};
    }
    stored->segment_count = (uint32_t)count;
    stored->buffer.is_foreign = stored->buffer.is_shared = true;
    stored->owner = owner;
    device_retain(device);
    *buffer = &stored->buffer;
    return WF_OK;
}

wf_status native_wrap(wf_device *device, void *memory, uint64_t bytes, struct native_owner owner,
                      struct buffer **buffer) {
    TRY(device_enter(device));
    return device_leave(device, wrap_locked(device, memory, bytes, owner, buffer));
}

struct buffer *buffer_retain(struct buffer *buffer) {
    if (buffer) atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

static void dispose_foreign(wf_device *device, struct leftover *leftover) {
    struct stored_buffer *stored = LEFTOVER_OWNER(struct stored_buffer, leftover);
    if (device->backend->let_go)
        device->backend->let_go(device->queue, stored->segments[0].span.block);
    device_unlock(device);
    if (stored->owner.release) stored->owner.release(stored->owner.user);
    mem_free(stored);
    device_lock(device);
}

// A failure of the queue is sticky, so the next call reports it.
static void release_foreign(wf_device *device, struct stored_buffer *stored) {
    // A binding's owner shares the queue, so it is enough that the work has reached the driver.
    bool is_ordered = device->traits.uses_bindings && device->adapter.kind != ADAPTER_SOFTWARE;
    bool must_wait = !stored->owner.release && !is_ordered;
    stored->leftover = (struct leftover){.dispose = dispose_foreign, .is_urgent = true};
    leftover_add(device, &stored->leftover);
    if (!device->is_lost) (void)(must_wait ? queue_finish(device, UNTIL_DONE) : queue_poll(device));
    leftovers_sweep(device, false);
}

OUT_OF_LINE void buffer_release(struct buffer *buffer) {
    if (!buffer || atomic_fetch_sub(&buffer->references, 1) != 1) return;
    struct stored_buffer *stored = (struct stored_buffer *)buffer;
    wf_device *device = buffer->device;
    bool is_left_over = buffer->is_foreign && !process_lost(device->backend);
    if (buffer->taint) buffer->release_taint(buffer->taint);
    if (!process_lost(device->backend)) {
        device_lock(device);
        (is_left_over ? release_foreign : free_segments)(device, stored);
        device_unlock(device);
    }
    if (!is_left_over) mem_free(stored);
    device_release(device);
}

struct span buffer_span(const struct buffer *buffer, uint64_t offset, uint64_t bytes) {
    uint64_t full = buffer->device->traits.max_binding_bytes;
    struct span span = buffer_stored(buffer)->segments[offset / full].span;
    span.offset += offset % full;
    span.bytes = MIN(bytes, full - offset % full);
    return span;
}

void *buffer_host_address(const struct buffer *buffer) {
    struct span span = buffer_stored(buffer)->segments[0].span;
    return (char *)span.block + span.offset;
}

// A NULL source stands for zeros.
static wf_status fill(struct buffer *target, const struct buffer *source) {
    wf_device *device = target->device;
    TRY(device_enter(device));
    wf_status status = WF_OK;
    for (uint64_t done = 0; done < target->bytes && status == WF_OK;) {
        struct span span = buffer_span(target, done, target->bytes - done);
        if ((status = queue_make_room(device)) != WF_OK) break;
        status = source ? device->backend->copy(device->queue, span,
                                                buffer_span(source, done, span.bytes))
                        : device->backend->zero(device->queue, span);
        done += span.bytes;
    }
    return device_leave(device, status);
}

wf_status buffer_copy(struct buffer *target, struct buffer *source) {
    if (source->device != target->device || source->bytes < target->bytes)
        return error_set(WF_ERROR_VALUE, "a copy needs a large enough source on the same device");
    return target == source ? WF_OK : fill(target, source);
}

wf_status buffer_zero(struct buffer *target) {
    return fill(target, NULL);
}
