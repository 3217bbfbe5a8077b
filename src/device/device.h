// A device as the rest of the library sees it: buffers, kernels and one queue that runs in order.
// Every function here is safe to call from any thread, and none holds the device's lock while it
// waits or compiles. Those that wait for results can fail with WF_ERROR_INTERRUPTED.
#ifndef WEFT_DEVICE_DEVICE_H
#define WEFT_DEVICE_DEVICE_H

#include "base/error.h"
#include "lang/lang.h"

#include <stdatomic.h>

enum kernel_family {
    FAMILY_ELEMENTWISE,
    FAMILY_REDUCTION,
    FAMILY_SCAN,
    FAMILY_SORT,
    FAMILY_SCATTER,
    FAMILY_MATMUL,
    FAMILY_COUNT,
};

// The limits in force and the facts that launch rules choose by. Fixed while the device is open.
struct device_traits {
    bool has_float64;
    // Whether a block that has started keeps running while others wait for it.
    bool has_forward_progress;
    uint32_t subgroup_size; // 0 where warp operations go through shared memory
    uint32_t processors;    // multiprocessors; an estimate where the driver does not tell
    uint32_t max_block_threads;
    uint32_t max_shared_bytes;
    uint32_t max_grid[3];
    uint32_t max_bindings;       // storage bindings in one kernel
    uint32_t max_argument_bytes; // at least 1024
    uint64_t max_binding_bytes;  // a larger buffer takes one binding for each such segment
    uint64_t heap_cap;           // UINT64_MAX when the user set none
    uint32_t workgroup_size[FAMILY_COUNT]; // the user's choice, a power of two; 0 leaves it open
    uint32_t matmul_tile;                  // likewise
    uint32_t threshold_divisor; // of the fuser's size thresholds, so that tests reach past them

    // ---- What the back end states ----

    bool uses_bindings;       // a kernel sees a buffer through bindings, not through a pointer
    bool packs_narrow_stores; // an element under 4 bytes that is stored alone takes atomics
    bool has_atomics64;
    bool shares_host_memory; // a buffer has an address on the host
    // Where a block runs on one processor: the size and count of its vector registers. Else 0.
    // Such a device does best with one thread in a block, and `simd for`.
    uint32_t vector_bytes, vector_registers;
    uint32_t max_loop_rounds; // the driver cuts a thread's loops short after so many; 0 if never

    bool compiles_slowly;     // milliseconds for each access to memory, so unrolling is dear
    bool coalesces_accesses;  // neighbouring threads share one transaction with memory
    bool favours_vectors;     // more vectors in flight pay, and more single loads do not
    bool favours_small_tiles; // a transpose does best with many small blocks
    bool splits_wide_vectors; // four 8-byte elements take two accesses, each half wasted
    bool math_branches;  // divisions and math functions branch, so a thread cannot overlap them
    bool divides_slowly; // even one division of an index costs more than a reciprocal does
    uint32_t useful_block_threads; // a larger block only adds overhead
    uint32_t fast_shared_bytes;    // a block with more runs slower; UINT32_MAX if none does
};

// Lets a higher layer keep state for as long as the device exists.
struct device_attachment {
    void *state;
    void (*free_state)(void *state);
};

// Borrowed. Opens the best device on first use.
wf_status device_default(wf_device **device);
void device_retain(wf_device *device);
void device_release(wf_device *device);
const struct device_traits *device_traits(const wf_device *device);
struct device_attachment *device_attachment(wf_device *device);

// For the child of a fork that came in the middle of another thread's call.
void device_lose_all(void);

// Starts what is queued without waiting for it.
wf_status device_submit(wf_device *device);
// Waits until everything queued has run.
wf_status device_wait(wf_device *device);

// Counts a plan that was found in the cache, or built, for wf_stats.
void device_count_plan(wf_device *device, bool was_cached);

// ---- Buffers ----

enum {
    // A heap buffer starts on such a boundary and is padded to one, so a kernel may read and
    // write whole vectors past its last element.
    BUFFER_ALIGNMENT = 256
};

// The part of a buffer that other layers read; the device's own record begins with it.
struct buffer {
    wf_device *device; // retained
    uint64_t bytes;
    atomic_uint references;
    // Memory that Weft did not allocate: neither padded nor aligned beyond its elements.
    bool is_foreign;
    // Another runtime can see this memory, so it is never updated in place.
    bool is_shared;
    // The graph's record of run-time faults that may have spoilt the contents. NULL, or one
    // reference, which the last buffer_release passes to `release_taint`.
    struct taint *taint;
    void (*release_taint)(struct taint *taint);
};

// The contents are undefined. A buffer may be released while work that uses it is queued.
wf_status buffer_create(wf_device *device, uint64_t bytes, struct buffer **buffer);
struct buffer *buffer_retain(struct buffer *buffer);
void buffer_release(struct buffer *buffer); // takes NULL

// Offsets are multiples of 4, and so are sizes unless the range ends the buffer.
// An upload has finished with `source` on return; a download waits for the queue.
wf_status buffer_upload(struct buffer *buffer, uint64_t offset, const void *source, uint64_t bytes);
wf_status buffer_download(struct buffer *buffer, uint64_t offset, void *target, uint64_t bytes);

// A download in two halves. The first does not wait, and retains the buffer, which may be NULL.
// The second waits only for the work queued before the first, and may be repeated.
struct read;
wf_status read_start(wf_device *device, struct buffer *buffer, uint64_t bytes, struct read **read);
bool read_is_ready(struct read *read); // true also where collecting would fail at once
wf_status read_collect(struct read *read, void *target);
void read_free(struct read *read); // takes NULL

// On a device that shares the host's memory. Queued work may still use it.
void *buffer_host_address(const struct buffer *buffer);

// Both cover the whole of `target`.
wf_status buffer_copy(struct buffer *target, struct buffer *source);
wf_status buffer_zero(struct buffer *target);

// ---- Kernels ----

struct kernel;

// Finds or compiles the kernel, and lends it until this thread has asked the device for 256 more.
wf_status kernel_get(wf_device *device, const struct lang_request *request, struct kernel **kernel);

// Keeps it for longer. The reference does not hold the device, and must end no later than it.
struct kernel *kernel_retain(struct kernel *kernel);
void kernel_release(struct kernel *kernel); // takes NULL

const struct lang_module *kernel_module(const struct kernel *kernel);

// The part of a buffer in several segments that a launch sees: `count` of them, a power of two.
// The kernel takes a segment's number modulo that, but indexes a lone one from its start.
struct segment_window {
    uint32_t first, count; // a count of 0 is the whole buffer
};

// One for each parameter of the kernel, in order.
struct argument {
    struct buffer *buffer;
    const wf_shape *shape; // needed only where the kernel uses len or dim, or is not trusted
    union scalar value;    // the member that the parameter's dtype picks
    struct segment_window window;
};

struct launch {
    uint32_t grid[3]; // 0 means 1
    const struct argument *arguments;
    size_t argument_count;
    uint64_t bytes_moved; // for the trace; 0 takes the sum of the buffers' sizes
    uint64_t work;        // roughly its arithmetic operations, for watchdogs; 0 if unknown
};

// Folds a count of blocks into a grid within the device's limits. The grid may hold a few more,
// so the kernel compares scope_id(GRID, BLOCK) with the count.
wf_status launch_set_blocks(struct launch *launch, const wf_device *device, uint64_t blocks);
// A number of a parameter's dtype, as the bits of the 4- or 8-byte field that carries it.
uint64_t launch_scalar_bits(union scalar value, wf_dtype parameter, wf_dtype field);
wf_status kernel_launch(struct kernel *kernel, const struct launch *launch);

// ---- Run-time faults ----

struct fault {
    uint64_t serial; // of the launch: device_fault_serial just before it
    wf_status code;  // WF_OK when there is no fault left
    char message[1024];
};

// How many launches so far were of kernels that can fault.
uint64_t device_fault_serial(const wf_device *device);

// How many of those are checked: their faults are known. Any wait checks all that came before it.
uint64_t device_checked_serial(const wf_device *device);

// Waits for the queue only if a launch is unchecked.
wf_status device_check_faults(wf_device *device);

// Hands out the oldest known fault not yet taken, if its serial is below `end`. Never waits.
wf_status device_known_fault(wf_device *device, uint64_t end, struct fault *fault);

// The two in turn.
wf_status device_take_fault(wf_device *device, struct fault *fault);

#endif
