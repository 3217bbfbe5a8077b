// The pool of stages. They are as large as the transfers were, so a program that moves little
// holds little.
#include "base/memory.h"
#include "base/shape.h"
#include "device/internal.h"

enum {
    LEAST_STAGE_BYTES = 64 << 10,
    MAX_POOL_BYTES = 160 << 20,
};

static void dispose(wf_device *device, struct leftover *leftover) {
    struct stage *stage = LEFTOVER_OWNER(struct stage, leftover);
    leftover_free(device, device->backend->free_stage, stage->handle);
    mem_free(stage);
}

static wf_status create(wf_device *device, uint64_t bytes, bool is_upload, struct stage **result) {
    struct stage *stage = mem_alloc(sizeof *stage);
    if (!stage) return WF_ERROR_MEMORY;
    *stage = (struct stage){.bytes = (uint64_t)next_power_of_two(MAX(bytes, LEAST_STAGE_BYTES)),
                            .is_upload = is_upload,
                            .leftover.dispose = dispose};
    wf_status status =
        device->backend->create_stage(device->queue, stage->bytes, is_upload, &stage->handle);
    if (status == WF_OK)
        *result = stage;
    else
        mem_free(stage);
    return status;
}

struct candidates {
    struct stage **smallest_idle;
    uint64_t busy_bytes;
    uint64_t first_ticket; // of the busy ones
};

// The queue puts a fetch after the earlier ones, so a stage for downloads is never busy.
static struct candidates survey(wf_device *device, uint64_t bytes, bool is_upload) {
    struct candidates found = {.first_ticket = UINT64_MAX};
    for (struct stage **link = &device->stages; *link; link = &(*link)->next) {
        const struct stage *stage = *link;
        if (stage->is_upload != is_upload || stage->bytes < bytes) continue;
        if (is_upload && stage->ticket > device->tickets.finished) {
            found.busy_bytes += stage->bytes;
            found.first_ticket = MIN(found.first_ticket, stage->ticket);
        } else if (!found.smallest_idle || stage->bytes < (*found.smallest_idle)->bytes) {
            found.smallest_idle = link;
        }
    }
    return found;
}

wf_status stage_take(wf_device *device, uint64_t bytes, bool is_upload, struct stage **stage) {
    if (is_upload) TRY(queue_poll(device));
    struct candidates found;
    while (!(found = survey(device, bytes, is_upload)).smallest_idle) {
        if (found.busy_bytes < STAGES_AHEAD * device->backend->stage_bytes)
            return create(device, bytes, is_upload, stage);
        TRY(queue_await(device, found.first_ticket, UNTIL_DONE));
    }
    *stage = *found.smallest_idle;
    *found.smallest_idle = (*stage)->next;
    device->stage_bytes -= (*stage)->bytes;
    return WF_OK;
}

wf_status stage_fetch(wf_device *device, struct span source, struct stage **stage) {
    TRY(stage_take(device, source.bytes, false, stage));
    device->has_open_work = true;
    wf_status status = device->backend->fetch(device->queue, (*stage)->handle, source);
    if (status != WF_OK) stage_give_back(device, *stage);
    return status;
}

// The pool is in order of last use, and the stages that lay longest make room.
void stage_give_back(wf_device *device, struct stage *stage) {
    stage->next = device->stages;
    device->stages = stage;
    device->stage_bytes += stage->bytes;
    while (device->stage_bytes > MAX_POOL_BYTES) {
        struct stage **link = &device->stages;
        while ((*link)->next) link = &(*link)->next;
        struct stage *oldest = *link;
        *link = NULL;
        device->stage_bytes -= oldest->bytes;
        leftover_add(device, &oldest->leftover);
    }
}

void stages_close(wf_device *device) {
    for (struct stage *stage; (stage = device->stages);) {
        device->stages = stage->next;
        device->stage_bytes -= stage->bytes;
        leftover_add(device, &stage->leftover);
    }
}
