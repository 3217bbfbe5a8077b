// What a back end provides: blocks of memory, programs, and one queue that runs in order.
// It knows no array operation, and never waits for the queue: the device does, by polling. The
// device calls it with its lock held, and takes WF_ERROR_DEVICE from an open queue to mean that
// the device is lost.
#ifndef WEFT_DEVICE_BACKEND_H
#define WEFT_DEVICE_BACKEND_H

#include "device/device.h"

#include <weft/device.h>

enum {
    LIMIT_COUNT = WF_LIMIT_TIMESTAMPS + 1,
    MAX_BACKENDS = 8,
    MAX_BINDINGS = 256,
    MAX_ARGUMENT_BYTES = 4096,
    TIMER_COUNT = 512,
    NO_TIMER = -1,
    MAX_INLINE_UPLOAD = 128 << 10,
    MAX_IN_FLIGHT = 8, // no launch, upload or fill is queued behind more unfinished submissions
};

// Best first.
enum adapter_kind {
    ADAPTER_DISCRETE,
    ADAPTER_INTEGRATED,
    ADAPTER_UNKNOWN,
    ADAPTER_HOST,
    ADAPTER_SOFTWARE,
};

struct wf_adapter {
    const struct backend *backend;
    void *handle;
    int index;
    enum adapter_kind kind;
    int capability; // CUDA's compute capability, such as 90
    bool is_nvidia; // see lang_target
    bool is_swiftshader;
    bool is_unusable; // opening it says why, and it is never the default
    char id[24];
    char name[256];
    char driver[256];
    uint64_t limits[LIMIT_COUNT];
};

// Bytes in a block. Offsets are multiples of 4, and a size may be rounded up to one.
struct span {
    void *block;
    uint64_t offset;
    uint64_t bytes;
};

struct program_source {
    const char *name;
    const struct lang_output *output;
    uint32_t block[3];
};

struct dispatch {
    void *program;
    uint32_t grid[3];
    const void *arguments;
    const struct span *bindings;
    uint64_t bytes_moved;
    int timer;         // below TIMER_COUNT, or NO_TIMER
    uint64_t work;     // roughly its arithmetic operations
    bool may_run_long; // it has a user's loop, whose rounds no one knows
};

// Microseconds on the device's clock.
struct interval {
    double start;
    double end;
};

// Submissions are numbered from 1. The back end counts them here, also those of its own accord.
struct tickets {
    uint64_t issued;
    uint64_t finished; // as of the last poll
};

struct opening {
    const struct wf_adapter *adapter;
    const uint64_t *limits; // in force
    void *own_device;       // the caller's, or NULL
    struct tickets *tickets;
};

struct backend {
    const char *name;
    const char *absence; // if the build left it out: why. It then has nothing below.
    enum lang_dialect dialect;
    uint32_t fixed_limits; // a bit for each wf_limit that options cannot lower
    uint64_t stage_bytes;  // the most that a transfer moves in one piece
    bool frees_wait;       // the driver's frees wait for the queue, so they run without the lock
    bool needs_idle_exit;  // the driver may crash if the process exits while it works

    // Sets those of the traits that are the back end's to state.
    void (*state_traits)(const struct wf_adapter *adapter, struct device_traits *traits);
    // Gives at least one adapter, best first, or an error that says what to install.
    wf_status (*list)(struct wf_adapter *adapters, size_t capacity, size_t *count);
    // On failure a queue that was set is still closed.
    wf_status (*open)(const struct opening *opening, void **queue);
    void (*close)(void *queue);

    wf_status (*allocate)(void *queue, uint64_t bytes, void **block);
    // Like every free here, it comes after the work that used it has finished.
    void (*free)(void *queue, void *block);
    // Checks another runtime's memory and gives the size of its block.
    wf_status (*adopt)(void *queue, void *block, uint64_t bytes, uint64_t *block_bytes);
    void (*let_go)(void *queue, void *block); // of one that was adopted; may be NULL

    // A stage is host memory that the device copies from or to. The host maps it once its last
    // copy has finished, and unmaps it before the next.
    wf_status (*create_stage)(void *queue, uint64_t bytes, bool is_upload, void **stage);
    void (*free_stage)(void *queue, void *stage);
    wf_status (*map_stage)(void *queue, void *stage, uint64_t bytes, void **memory);
    void (*unmap_stage)(void *stage);
    wf_status (*send)(void *queue, struct span target, void *stage);
    wf_status (*fetch)(void *queue, void *stage, struct span source);

    wf_status (*upload_inline)(void *queue, struct span target, const void *source);
    wf_status (*copy)(void *queue, struct span target, struct span source);
    wf_status (*zero)(void *queue, struct span target);

    // Runs without the lock, on any number of threads at once.
    wf_status (*compile)(void *queue, const struct program_source *source, void **program,
                         bool *was_on_disk);
    void (*free_program)(void *queue, void *program);
    wf_status (*launch)(void *queue, const struct dispatch *dispatch);
    // Starts what is queued, which the newest ticket then covers.
    wf_status (*submit)(void *queue);
    wf_status (*poll)(void *queue);
    // Reads the first `count` timers of an idle queue.
    wf_status (*read_timers)(void *queue, struct interval *intervals, size_t count);

    // These two may be NULL. The first runs without the lock, in place of a pause between polls,
    // and returns within some milliseconds.
    void (*help)(void *queue, uint64_t ticket);
    // Revives an idle queue after a fork. Without it, a child cannot use the back end.
    void (*resume_in_child)(void *queue);
};

// Best first, and then NULL. The build writes it, from the folders that have a backend.cmake.
extern const struct backend *const backend_table[];

// Its place in the table, or -1 with an error that lists the names.
int backend_find(const char *name);

#endif
