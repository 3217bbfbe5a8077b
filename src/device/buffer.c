// Buffers: ranges of the heap or of foreign memory, one for each binding that they take.
#include "base/memory.h"
#include "device/clock.h"
#include "device/internal.h"

#include <inttypes.h>
#include <string.h>

enum {
    // Far more than any kernel can bind, but it keeps an absurd size from filling the device.
    MAX_SEGMENTS = 4096
};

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
    if (stored->buffer.is_foreign)
        device->backend->free(device->queue, stored->segments[0].span.block, true);
    else
        for (uint32_t i = 0; i < stored->segment_count; i++)
            heap_free(&device->heap, stored->segments[i].range);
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
    wf_status status = allocate_segments(device, stored);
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

OUT_OF_LINE void buffer_release(struct buffer *buffer) {
    if (!buffer || atomic_fetch_sub(&buffer->references, 1) != 1) return;
    struct stored_buffer *stored = (struct stored_buffer *)buffer;
    wf_device *device = buffer->device;
    if (!process_is_forked()) {
        pthread_mutex_lock(&device->lock);
        free_segments(device, stored);
        pthread_mutex_unlock(&device->lock);
        if (stored->owner.release) stored->owner.release(stored->owner.user);
    }
    if (buffer->taint) buffer->release_taint(buffer->taint);
    mem_free(stored);
    device_release(device);
}

// ---- Transfers ----

// The part of [offset, offset + bytes) that lies in the segment where it starts.
static struct span span_at(const struct buffer *buffer, uint64_t offset, uint64_t bytes) {
    uint64_t full = buffer->device->traits.max_binding_bytes;
    struct span span = buffer_stored(buffer)->segments[offset / full].span;
    span.offset += offset % full;
    span.bytes = MIN(bytes, full - offset % full);
    return span;
}

static wf_status check_range(const struct buffer *buffer, uint64_t offset, uint64_t bytes) {
    if (offset <= buffer->bytes && bytes <= buffer->bytes - offset && offset % 4 == 0 &&
        (bytes % 4 == 0 || offset + bytes == buffer->bytes))
        return WF_OK;
    return error_set(WF_ERROR_VALUE,
                     "%" PRIu64 " bytes at %" PRIu64 " are no aligned part of a buffer of %" PRIu64,
                     bytes, offset, buffer->bytes);
}

static wf_status transfer_locked(struct buffer *buffer, uint64_t offset, char *host, uint64_t bytes,
                                 bool is_upload) {
    wf_device *device = buffer->device;
    double start = device->trace ? clock_microseconds() : 0;
    for (uint64_t done = 0; done < bytes;) {
        struct span span = span_at(buffer, offset + done, bytes - done);
        TRY(is_upload ? device->backend->upload(device->queue, span, host + done)
                      : device->backend->download(device->queue, span, host + done));
        done += span.bytes;
    }
    device->stats[is_upload ? WF_STAT_BYTES_UPLOADED : WF_STAT_BYTES_DOWNLOADED] += bytes;
    trace_host_work(device, "transfer", is_upload ? "upload" : "download", start, bytes);
    return is_upload || !bytes ? WF_OK : device_went_idle(device);
}

static wf_status transfer(struct buffer *buffer, uint64_t offset, char *host, uint64_t bytes,
                          bool is_upload) {
    TRY(check_range(buffer, offset, bytes));
    TRY(device_enter(buffer->device));
    return device_leave(buffer->device, transfer_locked(buffer, offset, host, bytes, is_upload));
}

wf_status buffer_upload(struct buffer *buffer, uint64_t offset, const void *source,
                        uint64_t bytes) {
    return transfer(buffer, offset, (char *)source, bytes, true);
}

wf_status buffer_download(struct buffer *buffer, uint64_t offset, void *target, uint64_t bytes) {
    return transfer(buffer, offset, target, bytes, false);
}

// A NULL source stands for zeros.
static wf_status fill(struct buffer *target, const struct buffer *source) {
    wf_device *device = target->device;
    TRY(device_enter(device));
    wf_status status = WF_OK;
    for (uint64_t done = 0; done < target->bytes && status == WF_OK;) {
        struct span span = span_at(target, done, target->bytes - done);
        status = source
                     ? device->backend->copy(device->queue, span, span_at(source, done, span.bytes))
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
