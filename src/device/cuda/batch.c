// Launching. The driver takes about three times as long to accept a small kernel as the card takes
// to run it, but a tenth of that to change one in a CUDA graph. So in a long run of launches, they
// gather in batches, and a batch whose kernels were seen in that order before replays as a graph.
#include "base/memory.h"
#include "device/cuda/queue.h"

#include <string.h>

enum {
    DIRECT_LAUNCHES = 4, // at the start of a run, so that an idle card gets work at once
    LEAST_REPLAYED = 3,
    MAX_REPLAYS = 512,
    LARGE_LAUNCH_BYTES = 32 << 20, // such a launch ends its batch
    OVERLAP_CAPABILITY = 90,
};

struct replay {
    CUgraph graph;
    CUgraphExec executable;
    CUgraphNode nodes[CUDA_BATCH_LAUNCHES];
    struct cuda_launch launches[CUDA_BATCH_LAUNCHES]; // as the nodes have them now
};

// Stands in the map for an order of kernels that has come only once.
static struct replay seen_once;

struct parameters {
    CUDA_KERNEL_NODE_PARAMS node;
    void *extra[5];
};

static void describe(struct parameters *parameters, struct cuda_program *program,
                     const uint32_t grid[3], const void *arguments) {
    *parameters = (struct parameters){
        .node = {program->function, grid[0], grid[1], grid[2], program->block[0], program->block[1],
                 program->block[2], .extra = program->argument_bytes ? parameters->extra : NULL},
        .extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                  &program->argument_bytes, CU_LAUNCH_PARAM_END}};
}

// From Hopper on, a kernel is set up while the one before it ends. Its first statement waits.
static bool can_overlap(const struct cuda_queue *queue) {
    return queue->capability >= OVERLAP_CAPABILITY;
}

static CUresult launch_now(const struct cuda_queue *queue, struct cuda_program *program,
                           const uint32_t grid[3], const void *arguments) {
    struct parameters parameters;
    describe(&parameters, program, grid, arguments);
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {grid[0],           grid[1],           grid[2], program->block[0],
                             program->block[1], program->block[2], 0,       queue->stream,
                             &overlap,          can_overlap(queue)};
    return cuda.cuLaunchKernelEx(&config, program->function, NULL, parameters.node.extra);
}

// ---- Graphs ----

static void replay_free(void *pointer) {
    struct replay *replay = pointer;
    if (replay == &seen_once) return;
    // The driver keeps a graph that is still running until it ends.
    if (replay->executable) cuda.cuGraphExecDestroy(replay->executable);
    if (replay->graph) cuda.cuGraphDestroy(replay->graph);
    mem_free(replay);
}

void cuda_drop_replays(struct cuda_queue *queue) {
    map_clear(&queue->batch.replays, replay_free);
}

static CUresult add_node(const struct cuda_queue *queue, struct replay *replay, size_t index) {
    const struct cuda_launch *launch = &replay->launches[index];
    CUgraphNode *node = &replay->nodes[index];
    struct parameters parameters;
    describe(&parameters, launch->program, launch->grid, launch->arguments);
#if CUDA_VERSION >= 12030
    if (index > 0 && can_overlap(queue) && cuda.add_typed_edges) {
        CUgraphEdgeData edge = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
        CUresult result = cuda.cuGraphAddKernelNode(node, replay->graph, NULL, 0, &parameters.node);
        return result ? result : cuda.add_typed_edges(replay->graph, node - 1, node, &edge, 1);
    }
#endif
    return cuda.cuGraphAddKernelNode(node, replay->graph, index ? node - 1 : NULL, index > 0,
                                     &parameters.node);
}

static struct replay *replay_create(const struct cuda_queue *queue) {
    struct replay *replay = mem_zeroed(1, sizeof *replay);
    if (!replay) return NULL;
    memcpy(replay->launches, queue->batch.launches, sizeof replay->launches);
    CUresult result = cuda.cuGraphCreate(&replay->graph, 0);
    for (size_t i = 0; i < queue->batch.count && !result; i++) result = add_node(queue, replay, i);
    if (!result) result = cuda.cuGraphInstantiateWithFlags(&replay->executable, replay->graph, 0);
    if (!result) return replay;
    replay_free(replay);
    return NULL;
}

// NULL means to launch one by one, which is also the answer to any failure here.
static struct replay *find_replay(struct cuda_queue *queue) {
    struct cuda_batch *batch = &queue->batch;
    const void *key[CUDA_BATCH_LAUNCHES];
    size_t key_bytes = batch->count * sizeof *key;
    if (batch->count < LEAST_REPLAYED) return NULL;
    if (queue->has_stale_replays && atomic_exchange(&queue->has_stale_replays, false))
        cuda_drop_replays(queue);
    for (size_t i = 0; i < batch->count; i++) key[i] = batch->launches[i].program;
    struct replay *known = map_get(&batch->replays, key, key_bytes);
    if (known && known != &seen_once) return known;
    if (!known && batch->replays.count >= MAX_REPLAYS) cuda_drop_replays(queue);
    struct replay *replay = known ? replay_create(queue) : &seen_once;
    if (!replay) return NULL;
    if (map_put(&batch->replays, key, key_bytes, replay) == WF_OK) return known ? replay : NULL;
    replay_free(replay);
    return NULL;
}

// A change reaches only later launches of the graph, not those still queued.
static CUresult replay_run(const struct cuda_queue *queue, struct replay *replay) {
    for (size_t i = 0; i < queue->batch.count; i++) {
        const struct cuda_launch *launch = &queue->batch.launches[i];
        size_t bytes = offsetof(struct cuda_launch, arguments) + launch->program->argument_bytes;
        if (memcmp(launch, &replay->launches[i], bytes) == 0) continue;
        struct parameters parameters;
        describe(&parameters, launch->program, launch->grid, launch->arguments);
        CUresult result = cuda.cuGraphExecKernelNodeSetParams(replay->executable, replay->nodes[i],
                                                              &parameters.node);
        if (result) return result;
        memcpy(&replay->launches[i], launch, bytes);
    }
    return cuda.cuGraphLaunch(replay->executable, queue->stream);
}

// ---- Batches ----

// The program counts on the results of a batch, so a failure to start one is the device's loss.
static wf_status start_batch(struct cuda_queue *queue) {
    struct cuda_batch *batch = &queue->batch;
    if (queue->is_unmarked && !batch->failure) batch->failure = cuda_mark_ticket(queue);
    struct replay *replay = batch->failure ? NULL : find_replay(queue);
    if (!replay || replay_run(queue, replay) != CUDA_SUCCESS) {
        for (size_t i = 0; i < batch->count && !batch->failure; i++)
            batch->failure = launch_now(queue, batch->launches[i].program, batch->launches[i].grid,
                                        batch->launches[i].arguments);
    }
    batch->count = 0;
    return batch->failure ? cuda_loss(batch->failure) : WF_OK;
}

wf_status cuda_flush(struct cuda_queue *queue) {
    queue->batch.run_length = 0;
    return start_batch(queue);
}

static void issue_ticket(struct cuda_queue *queue) {
    queue->tickets->issued++;
    queue->is_unmarked = true;
    queue->weight_since_ticket = 0;
}

wf_status cuda_submit(struct cuda_queue *queue) {
    TRY(cuda_flush(queue));
    issue_ticket(queue);
    return WF_OK;
}

static wf_status launch_directly(struct cuda_queue *queue, const struct dispatch *dispatch) {
    struct cuda_program *program = dispatch->program;
    TRY(start_batch(queue));
    TRY(cuda_timer_mark(queue, dispatch->timer, false));
    TRY(cuda_check(launch_now(queue, program, dispatch->grid, dispatch->arguments),
                   "launching a kernel"));
    program->has_run = true;
    return cuda_timer_mark(queue, dispatch->timer, true);
}

static wf_status launch_in_batch(struct cuda_queue *queue, const struct dispatch *dispatch) {
    struct cuda_batch *batch = &queue->batch;
    struct cuda_launch *launch = &batch->launches[batch->count++];
    launch->program = dispatch->program;
    memcpy(launch->grid, dispatch->grid, sizeof launch->grid);
    memcpy(launch->arguments, dispatch->arguments, launch->program->argument_bytes);
    bool is_due = batch->count == CUDA_BATCH_LAUNCHES || dispatch->bytes_moved > LARGE_LAUNCH_BYTES;
    return is_due ? start_batch(queue) : WF_OK;
}

wf_status cuda_launch(struct cuda_queue *queue, const struct dispatch *dispatch) {
    struct cuda_batch *batch = &queue->batch;
    struct cuda_program *program = dispatch->program;
    // A kernel's first launch is direct too: that is the one which can lack resources.
    bool is_batched = batch->run_length++ >= DIRECT_LAUNCHES && program->has_run &&
                      dispatch->timer == NO_TIMER &&
                      program->argument_bytes <= CUDA_BATCHED_ARGUMENT_BYTES;
    bool needs_ticket = cuda_weigh(queue, dispatch->bytes_moved, dispatch->work, is_batched);
    TRY((is_batched ? launch_in_batch : launch_directly)(queue, dispatch));
    if (needs_ticket && batch->count == 0) issue_ticket(queue);
    return WF_OK;
}
