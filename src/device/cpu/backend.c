// The back end for the host's own processors. A block of memory and a stage are both addresses.
#include "base/memory.h"
#include "device/cpu/compiler.h"
#include "device/cpu/machine.h"
#include "device/cpu/pool.h"
#include "device/internal.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define CONTROL_GROUPS "/sys/fs/cgroup", "/proc/self/cgroup"

enum {
    // Launch rules see this many, whatever there are, so that results do not depend on the count.
    NOMINAL_PROCESSORS = 8,
    HUGE_PAGE_BYTES = 2 << 20,
    COLOUR_BYTES = 5 * BUFFER_ALIGNMENT,
    COLOURS = 13,
    COPY_PIECE_BYTES = 256 << 10,
    BYTES_PER_NANOSECOND = 48,
    OPERATIONS_PER_NANOSECOND = 32, // in vectors
    NANOSECONDS_PER_THREAD = 8,     // of a block
};

extern const struct backend cpu_backend;

struct cpu_queue {
    struct pool *pool;
    struct interval timers[TIMER_COUNT];
    unsigned blocks_made;
};

static wf_status list(struct wf_adapter *adapter, size_t capacity, size_t *count) {
    (void)capacity;
    *adapter = (struct wf_adapter){.backend = &cpu_backend, .kind = ADAPTER_HOST};
    TRY(cpu_compiler_find(adapter->driver, sizeof adapter->driver));
    machine_name(adapter->name, sizeof adapter->name);
    uint64_t *limits = adapter->limits;
    limits[WF_LIMIT_MEMORY_BYTES] = machine_memory_bytes(CONTROL_GROUPS);
    limits[WF_LIMIT_PROCESSORS] = machine_processors(CONTROL_GROUPS);
    limits[WF_LIMIT_BINDING_BYTES] = (uint64_t)1 << 62;
    limits[WF_LIMIT_BINDINGS] = MAX_BINDINGS;
    limits[WF_LIMIT_BLOCK_THREADS] = 1024;
    limits[WF_LIMIT_SHARED_BYTES] = 48 << 10;
    limits[WF_LIMIT_GRID_BLOCKS] = INT32_MAX;
    limits[WF_LIMIT_ARGUMENT_BYTES] = limits[WF_LIMIT_PUSH_CONSTANT_BYTES] = MAX_ARGUMENT_BYTES;
    limits[WF_LIMIT_FLOAT64] = limits[WF_LIMIT_INT64] = limits[WF_LIMIT_TIMESTAMPS] = 1;
    *count = 1;
    return WF_OK;
}

static void state_traits(const struct wf_adapter *adapter, struct device_traits *traits) {
    (void)adapter;
    traits->processors = NOMINAL_PROCESSORS;
    traits->has_atomics64 = traits->compiles_slowly = traits->shares_host_memory = true;
    traits->useful_block_threads = 64;
    traits->vector_bytes = machine_vector_bytes();
    traits->vector_registers = machine_vector_registers();
}

// ---- The queue ----

static wf_status open_queue(const struct opening *opening, void **result) {
    struct cpu_queue *queue = *result = mem_zeroed(1, sizeof *queue);
    if (!queue) return WF_ERROR_MEMORY;
    // The mask or the quota may have shrunk since the adapter was listed.
    uint64_t threads =
        MIN(opening->limits[WF_LIMIT_PROCESSORS], machine_processors(CONTROL_GROUPS));
    queue->pool = pool_create((unsigned)threads, opening->tickets);
    return queue->pool ? WF_OK : WF_ERROR_MEMORY;
}

static struct pool *pool_of(void *queue) {
    return ((struct cpu_queue *)queue)->pool;
}

static void close_queue(void *queue) {
    if (pool_of(queue)) pool_destroy(pool_of(queue));
    mem_free(queue);
}

static wf_status submit(void *queue) {
    pool_submit(pool_of(queue));
    return WF_OK;
}

static wf_status poll_queue(void *queue) {
    pool_poll(pool_of(queue));
    return WF_OK;
}

static void help(void *queue, uint64_t ticket) {
    pool_help(pool_of(queue), ticket);
}

static void resume_in_child(void *queue) {
    pool_forget_threads(pool_of(queue));
}

static wf_status add_timed(struct cpu_queue *queue, const struct cpu_work *work, int timer) {
    return pool_add(queue->pool, work, timer == NO_TIMER ? NULL : &queue->timers[timer]);
}

static wf_status read_timers(void *queue, struct interval *intervals, size_t count) {
    memcpy(intervals, ((struct cpu_queue *)queue)->timers, count * sizeof *intervals);
    return WF_OK;
}

static wf_status run_native(wf_device *device, const char *name, uint64_t bytes_moved,
                            const struct cpu_work *work) {
    TRY(queue_make_room(device));
    TRY(add_timed(device->queue, work, trace_prepare(device)));
    trace_commit(device, name, bytes_moved, 0);
    device->stats[WF_STAT_LAUNCHES]++;
    return WF_OK;
}

wf_status native_cpu_run(wf_device *device, const char *name, uint64_t bytes_moved,
                         const struct cpu_work *work) {
    if (device->backend != &cpu_backend)
        return error_set(WF_ERROR_UNSUPPORTED, "%s is not a CPU device", device->adapter.id);
    TRY(device_enter(device));
    return device_leave(device, run_native(device, name, bytes_moved, work));
}

// ---- Memory ----

// It lies right before the block.
struct mapping {
    void *start;
    size_t bytes;
};

// Blocks start at different places in a page, so that the streams of one loop do not compete for
// the same sets of the caches.
static wf_status allocate(void *state, uint64_t bytes, void **block) {
    struct cpu_queue *queue = state;
    size_t lead = (size_t)(queue->blocks_made++ % COLOURS + 1) * COLOUR_BYTES;
    size_t alignment = bytes > HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 1;
    struct mapping mapping = {.bytes = alignment + lead + bytes};
    mapping.start =
        mmap(NULL, mapping.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping.start == MAP_FAILED) return error_set(WF_ERROR_MEMORY, "%s", strerror(errno));
#ifdef MADV_HUGEPAGE
    if (alignment > 1) madvise(mapping.start, mapping.bytes, MADV_HUGEPAGE);
#endif
    *block = (char *)mapping.start + (-(uintptr_t)mapping.start & (alignment - 1)) + lead;
    ((struct mapping *)*block)[-1] = mapping;
    return WF_OK;
}

static void free_block(void *queue, void *block) {
    (void)queue;
    struct mapping mapping = ((struct mapping *)block)[-1];
    munmap(mapping.start, mapping.bytes);
}

static wf_status adopt(void *queue, void *block, uint64_t bytes, uint64_t *block_bytes) {
    (void)queue, (void)block;
    *block_bytes = bytes;
    return WF_OK;
}

static wf_status create_stage(void *queue, uint64_t bytes, bool is_upload, void **stage) {
    (void)is_upload;
    return allocate(queue, bytes, stage);
}

static wf_status map_stage(void *queue, void *stage, uint64_t bytes, void **memory) {
    (void)queue, (void)bytes;
    *memory = stage;
    return WF_OK;
}

static void unmap_stage(void *stage) {
    (void)stage;
}

// ---- Copies ----

struct copy {
    char *target;
    const char *source; // NULL for zeros
    uint64_t bytes;
    bool source_follows; // the settings, which makes it part of the job
};

static void copy_pieces(const void *settings, uint64_t first, uint64_t end, void *scratch) {
    (void)scratch;
    const struct copy *copy = settings;
    const char *source = copy->source_follows ? (const char *)(copy + 1) : copy->source;
    uint64_t start = first * COPY_PIECE_BYTES, stop = MIN(end * COPY_PIECE_BYTES, copy->bytes);
    if (source)
        memcpy(copy->target + start, source + start, stop - start);
    else
        memset(copy->target + start, 0, stop - start);
}

static wf_status add_copy(void *queue, const struct copy *copy) {
    struct cpu_work work = {.run = copy_pieces,
                            .settings = copy,
                            .settings_bytes =
                                sizeof *copy + (copy->source_follows ? copy->bytes : 0),
                            .items = copy->bytes / COPY_PIECE_BYTES + 1,
                            .nanoseconds = 2.0 * (double)copy->bytes / BYTES_PER_NANOSECOND};
    return pool_add(pool_of(queue), &work, NULL);
}

static char *address_of(struct span span) {
    return (char *)span.block + span.offset;
}

static wf_status send(void *queue, struct span target, void *stage) {
    return add_copy(queue, &(struct copy){address_of(target), stage, target.bytes, false});
}

static wf_status fetch(void *queue, void *stage, struct span source) {
    return add_copy(queue, &(struct copy){stage, address_of(source), source.bytes, false});
}

static wf_status copy(void *queue, struct span target, struct span source) {
    return send(queue, target, address_of(source));
}

static wf_status zero(void *queue, struct span target) {
    return send(queue, target, NULL);
}

static wf_status upload_inline(void *queue, struct span target, const void *source) {
    struct copy *carrier = mem_alloc(sizeof *carrier + target.bytes);
    if (!carrier) return WF_ERROR_MEMORY;
    *carrier = (struct copy){address_of(target), NULL, target.bytes, true};
    memcpy(carrier + 1, source, target.bytes);
    wf_status status = add_copy(queue, carrier);
    mem_free(carrier);
    return status;
}

// ---- Programs ----

struct program {
    struct cpu_program code;
    uint32_t argument_bytes;
    double block_nanoseconds;
};

static wf_status compile(void *queue, const struct program_source *source, void **result,
                         bool *was_on_disk) {
    (void)queue;
    struct program *program = mem_zeroed(1, sizeof *program);
    if (!program) return WF_ERROR_MEMORY;
    wf_status status = cpu_program_load(source->output->source.data, &program->code, was_on_disk);
    if (status != WF_OK) {
        mem_free(program);
        return error_set(status, "kernel %s: %s", source->name, error_message());
    }
    uint32_t threads = source->block[0] * source->block[1] * source->block[2];
    program->argument_bytes = (source->output->argument_bytes + 15) & ~15U;
    program->block_nanoseconds = threads * NANOSECONDS_PER_THREAD;
    *result = program;
    return WF_OK;
}

static void free_program(void *queue, void *program) {
    (void)queue;
    cpu_program_unload(&((struct program *)program)->code);
    mem_free(program);
}

struct blocks {
    lang_c_entry *entry;
    uint32_t grid[3];
    _Alignas(16) char arguments[MAX_ARGUMENT_BYTES];
};

static void run_blocks(const void *settings, uint64_t first, uint64_t end, void *scratch) {
    const struct blocks *blocks = settings;
    blocks->entry(blocks->arguments, blocks->grid, first, end, scratch);
}

static wf_status launch(void *queue, const struct dispatch *dispatch) {
    const struct program *program = dispatch->program;
    struct blocks blocks;
    blocks.entry = program->code.entry;
    memcpy(blocks.grid, dispatch->grid, sizeof blocks.grid);
    memcpy(blocks.arguments, dispatch->arguments, program->argument_bytes);
    uint64_t count = (uint64_t)dispatch->grid[0] * dispatch->grid[1] * dispatch->grid[2];
    struct cpu_work work = {
        .run = run_blocks,
        .settings = &blocks,
        .settings_bytes = offsetof(struct blocks, arguments) + program->argument_bytes,
        .items = count,
        .scratch_bytes = program->code.scratch_bytes,
        .nanoseconds = (double)dispatch->bytes_moved / BYTES_PER_NANOSECOND +
                       (double)dispatch->work / OPERATIONS_PER_NANOSECOND +
                       (double)count * program->block_nanoseconds,
        .may_run_long = dispatch->may_run_long,
    };
    return add_timed(queue, &work, dispatch->timer);
}

const struct backend cpu_backend = {
    .name = "cpu",
    .dialect = LANG_C,
    .fixed_limits = 1U << WF_LIMIT_BINDING_BYTES | 1U << WF_LIMIT_PUSH_CONSTANT_BYTES |
                    1U << WF_LIMIT_SUBGROUP_SIZE | 1U << WF_LIMIT_INT64,
    .stage_bytes = 8 << 20,
    .state_traits = state_traits,
    .list = list,
    .open = open_queue,
    .close = close_queue,
    .allocate = allocate,
    .free = free_block,
    .adopt = adopt,
    .create_stage = create_stage,
    .free_stage = free_block,
    .map_stage = map_stage,
    .unmap_stage = unmap_stage,
    .send = send,
    .fetch = fetch,
    .upload_inline = upload_inline,
    .copy = copy,
    .zero = zero,
    .compile = compile,
    .free_program = free_program,
    .launch = launch,
    .submit = submit,
    .poll = poll_queue,
    .read_timers = read_timers,
    .help = help,
    .resume_in_child = resume_in_child,
};
