// Transfers, piece by piece through stages. The host copies a piece without the device's lock.
#include "base/memory.h"
#include "device/clock.h"
#include "device/copy_crew.h"
#include "device/internal.h"

#include <inttypes.h>

enum {
    // So much of a read that is started reaches the host early. The rest follows when collected.
    MAX_PIECES = 16
};

static wf_status check_range(const struct buffer *buffer, uint64_t offset, uint64_t bytes) {
    if (offset <= buffer->bytes && bytes <= buffer->bytes - offset && offset % 4 == 0 &&
        (bytes % 4 == 0 || offset + bytes == buffer->bytes))
        return WF_OK;
    return error_set(WF_ERROR_VALUE,
                     "%" PRIu64 " bytes at %" PRIu64 " are no aligned part of a buffer of %" PRIu64,
                     bytes, offset, buffer->bytes);
}

static struct span piece_at(const struct buffer *buffer, uint64_t offset, uint64_t bytes) {
    return buffer_span(buffer, offset, MIN(bytes, buffer->device->backend->stage_bytes));
}

// Between the stage and `host`, in the stage's direction.
static wf_status copy_piece(wf_device *device, struct copy_crew *crew, const struct stage *stage,
                            char *host, uint64_t bytes) {
    void *mapped;
    TRY(device->backend->map_stage(device->queue, stage->handle, bytes, &mapped));
    device_unlock(device);
    crew_copy(crew, stage->is_upload ? mapped : host, stage->is_upload ? host : mapped, bytes);
    device_lock(device);
    device->backend->unmap_stage(stage->handle);
    return queue_check(device);
}

// ---- Uploads ----

static wf_status upload_piece(wf_device *device, struct copy_crew *crew, struct span target,
                              const char *source) {
    if (target.bytes <= MAX_INLINE_UPLOAD) {
        TRY(queue_make_room(device));
        return device->backend->upload_inline(device->queue, target, source);
    }
    struct stage *stage;
    TRY(stage_take(device, target.bytes, true, &stage));
    wf_status status = copy_piece(device, crew, stage, (char *)source, target.bytes);
    if (status == WF_OK) status = queue_make_room(device);
    if (status == WF_OK) status = device->backend->send(device->queue, target, stage->handle);
    if (status == WF_OK) status = queue_submit(device, &stage->ticket);
    if (status == WF_OK)
        stage_give_back(device, stage);
    else
        leftover_add(device, &stage->leftover);
    return status;
}

static unsigned crew_size(const wf_device *device) {
    return device->traits.shares_host_memory ? (unsigned)device->limits[WF_LIMIT_PROCESSORS]
                                             : CREW_MAX_HELPERS + 1;
}

static bool can_copy_directly(wf_device *device) {
    uint64_t ticket;
    return device->traits.shares_host_memory && queue_submit(device, &ticket) == WF_OK &&
           queue_poll(device) == WF_OK && queue_is_idle(device);
}

static void copy_directly(wf_device *device, struct copy_crew *crew, void *target,
                          const void *source, uint64_t bytes) {
    device_unlock(device);
    crew_copy(crew, target, source, bytes);
    device_lock(device);
}

static wf_status upload(struct buffer *buffer, struct copy_crew *crew, uint64_t offset,
                        const char *source, uint64_t bytes) {
    wf_device *device = buffer->device;
    double start = device->trace ? clock_microseconds() : 0;
    uint64_t done = bytes && can_copy_directly(device) ? bytes : 0;
    if (done)
        copy_directly(device, crew, (char *)buffer_host_address(buffer) + offset, source, bytes);
    while (done < bytes) {
        struct span piece = piece_at(buffer, offset + done, bytes - done);
        TRY(upload_piece(device, crew, piece, source + done));
        done += piece.bytes;
    }
    device->stats[WF_STAT_BYTES_UPLOADED] += bytes;
    trace_host_work(device, "transfer", "upload", start, bytes);
    return WF_OK;
}

wf_status buffer_upload(struct buffer *buffer, uint64_t offset, const void *source,
                        uint64_t bytes) {
    TRY(check_range(buffer, offset, bytes));
    struct copy_crew crew;
    crew_start(&crew, crew_size(buffer->device), bytes);
    wf_status status = device_enter(buffer->device);
    if (status == WF_OK)
        status = device_leave(buffer->device, upload(buffer, &crew, offset, source, bytes));
    crew_dismiss(&crew);
    return status;
}

// ---- Downloads ----

struct read {
    wf_device *device;
    struct buffer *buffer;
    uint64_t offset, bytes;
    uint64_t ticket;          // covers what was queued before the read, and its first pieces
    uint64_t fetched, copied; // bytes that are on their way to a stage, and that have left it
    struct stage *stages[MAX_PIECES]; // a ring of those in between
    size_t first, count;
    bool is_direct; // from the buffer itself, with no stage
};

static wf_status fetch_ahead(struct read *read, size_t pieces) {
    while (read->count < pieces && read->fetched < read->bytes) {
        struct span piece =
            piece_at(read->buffer, read->offset + read->fetched, read->bytes - read->fetched);
        struct stage **stage = &read->stages[(read->first + read->count) % MAX_PIECES];
        TRY(stage_fetch(read->device, piece, stage));
        read->count++;
        read->fetched += piece.bytes;
        TRY(queue_submit(read->device, &(*stage)->ticket));
    }
    return WF_OK;
}

static void drop_first_stage(struct read *read) {
    stage_give_back(read->device, read->stages[read->first]);
    read->first = (read->first + 1) % MAX_PIECES;
    read->count--;
}

static void rewind_read(struct read *read) {
    while (read->count) drop_first_stage(read);
    read->fetched = read->copied = 0;
}

static wf_status begin(struct read *read, size_t pieces) {
    TRY(fetch_ahead(read, pieces));
    return queue_submit(read->device, &read->ticket);
}

static wf_status copy_pieces(struct read *read, struct copy_crew *crew, char *target) {
    if (read->is_direct && read->bytes) {
        TRY(queue_finish(read->device, UNLESS_INTERRUPTED));
        copy_directly(read->device, crew, target,
                      (char *)buffer_host_address(read->buffer) + read->offset, read->bytes);
        return WF_OK;
    }
    while (read->copied < read->bytes) {
        TRY(fetch_ahead(read, STAGES_AHEAD));
        struct stage *stage = read->stages[read->first];
        uint64_t bytes =
            piece_at(read->buffer, read->offset + read->copied, read->bytes - read->copied).bytes;
        TRY(queue_await(read->device, stage->ticket, UNLESS_INTERRUPTED));
        TRY(copy_piece(read->device, crew, stage, target + read->copied, bytes));
        read->copied += bytes;
        drop_first_stage(read);
    }
    return queue_await(read->device, read->ticket, UNLESS_INTERRUPTED);
}

static wf_status collect(struct read *read, char *target) {
    wf_device *device = read->device;
    double start = device->trace ? clock_microseconds() : 0;
    struct copy_crew crew;
    crew_start(&crew, crew_size(read->device), read->bytes);
    wf_status status = copy_pieces(read, &crew, target);
    crew_dismiss(&crew);
    // A wait that was interrupted before the first piece keeps its place in the queue.
    if (read->copied || status != WF_ERROR_INTERRUPTED) rewind_read(read);
    TRY(status);
    device->stats[WF_STAT_BYTES_DOWNLOADED] += read->bytes;
    trace_host_work(device, "transfer", "download", start, read->bytes);
    return queue_tidy(device);
}

wf_status buffer_download(struct buffer *buffer, uint64_t offset, void *target, uint64_t bytes) {
    TRY(check_range(buffer, offset, bytes));
    struct read read = {buffer->device, buffer, offset, .bytes = bytes,
                        .is_direct = buffer->device->traits.shares_host_memory};
    TRY(device_enter(read.device));
    wf_status status = collect(&read, target);
    rewind_read(&read);
    return device_leave(read.device, status);
}

wf_status read_start(wf_device *device, struct buffer *buffer, uint64_t bytes,
                     struct read **result) {
    if (buffer) TRY(check_range(buffer, 0, bytes));
    struct read *read = mem_zeroed(1, sizeof *read);
    if (!read) return WF_ERROR_MEMORY;
    device_retain(device);
    *read = (struct read){device, buffer_retain(buffer), .bytes = bytes};
    wf_status status = device_enter(device);
    if (status == WF_OK) status = device_leave(device, begin(read, MAX_PIECES));
    if (status == WF_OK)
        *result = read;
    else
        read_free(read);
    return status;
}

bool read_is_ready(struct read *read) {
    if (device_enter(read->device) != WF_OK) return true;
    wf_status status = queue_poll(read->device);
    bool is_finished = read->device->tickets.finished >= read->ticket;
    return device_leave(read->device, status) != WF_OK || is_finished;
}

wf_status read_collect(struct read *read, void *target) {
    TRY(device_enter(read->device));
    return device_leave(read->device, collect(read, target));
}

void read_free(struct read *read) {
    if (!read) return;
    if (!process_lost(read->device->backend)) {
        device_lock(read->device);
        rewind_read(read);
        device_unlock(read->device);
    }
    buffer_release(read->buffer);
    device_release(read->device);
    mem_free(read);
}
