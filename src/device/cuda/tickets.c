// Knowing which submissions have finished. An event costs as much as a launch, so the newest
// ticket gets one only if more work follows it; until then the stream itself answers.
#include "device/cuda/queue.h"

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
