// Knowing which submissions have finished. An event costs as much as a launch, so the newest
// ticket gets one only if more work follows it; until then the stream itself answers.
#include "device/cuda/queue.h"

// The driver's queue holds about 1,000 entries, and blocks when it is full. Tickets let the device
// wait before that, without its lock, and for a few milliseconds of work at a time.
enum {
    TICKET_WEIGHT = 384,
    DIRECT_WEIGHT = 4, // a launch in a batch counts as 1
    BYTES_PER_WEIGHT = 32 << 20,
    WORK_PER_WEIGHT = 1 << 30,
};

bool cuda_weigh(struct cuda_queue *queue, uint64_t bytes_moved, uint64_t work, bool is_batched) {
    queue->weight_since_ticket +=
        (is_batched ? 1 : DIRECT_WEIGHT) + bytes_moved / BYTES_PER_WEIGHT + work / WORK_PER_WEIGHT;
    return queue->weight_since_ticket >= TICKET_WEIGHT;
}

CUresult cuda_mark_ticket(struct cuda_queue *queue) {
    // In a full ring, the newest mark moves on to stand for this ticket too.
    if (queue->mark_count < CUDA_MARKS) queue->mark_count++;
    struct cuda_mark *mark =
        &queue->marks[(queue->first_mark + queue->mark_count - 1) % CUDA_MARKS];
    mark->ticket = queue->tickets->issued;
    queue->is_unmarked = false;
    CUresult result =
        mark->event ? CUDA_SUCCESS : cuda.cuEventCreate(&mark->event, CU_EVENT_DISABLE_TIMING);
    return result ? result : cuda.cuEventRecord(mark->event, queue->stream);
}

wf_status cuda_poll(struct cuda_queue *queue) {
    CUresult result = CUDA_SUCCESS;
    while (queue->mark_count) {
        const struct cuda_mark *mark = &queue->marks[queue->first_mark];
        if ((result = cuda.cuEventQuery(mark->event)) != CUDA_SUCCESS) break;
        queue->tickets->finished = mark->ticket;
        queue->first_mark = (queue->first_mark + 1) % CUDA_MARKS;
        queue->mark_count--;
    }
    if (result == CUDA_SUCCESS && queue->is_unmarked &&
        (result = cuda.cuStreamQuery(queue->stream)) == CUDA_SUCCESS) {
        queue->tickets->finished = queue->tickets->issued;
        queue->is_unmarked = false;
    }
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY) return WF_OK;
    return cuda_loss(result);
}
