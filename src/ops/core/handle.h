// The table behind handles and scopes, and what each thread keeps. Use it under graph_lock.
#ifndef WEFT_OPS_HANDLE_H
#define WEFT_OPS_HANDLE_H

#include "graph/graph.h"

#include <weft/array.h>

// An error that error arrays share.
struct failure {
    size_t references;
    wf_status code;
    const char *message;
};

// A copy of the thread's recorded error. Never NULL: without memory it describes that instead.
struct failure *failure_capture(void);
struct failure *failure_retain(struct failure *failure);
void failure_release(struct failure *failure); // takes NULL
wf_status failure_record(const struct failure *failure);

struct thread_state {
    uint32_t scope;                   // the innermost; 0 until the thread has a root scope
    const char *operation;            // the name of the latest that was outermost
    const char *composed_name;        // of the outermost composition in progress: see compose.h
    wf_device *composed_device;       // of its first array
    struct failure *composed_failure; // the first inside it
    bool is_in_operation;
    bool has_exit_handler;
    struct node **held; // by the operations in progress
    size_t held_count;
    size_t held_capacity;
    struct failure *input_failure; // the first error array that the current operation was given
    struct failure *deferred;      // for the next host call
    struct text text;              // what wf_format or wf_explain last returned
};

extern _Thread_local struct thread_state handle_thread;

// The same, inside an operation. It saves the call that each thread-local access costs in a shared
// library.
static inline struct thread_state *handle_operating_thread(void) {
    return graph_holder;
}

// Arranges for the thread's state to be freed when it ends.
void handle_watch_thread(void);

// The thread's text, emptied.
struct text *handle_fresh_text(void);

// Keeps a failure for the next host call, unless an earlier one is waiting.
void handle_defer(struct failure *failure);
// Inside an operation. The caller takes over the failure, or gets NULL.
struct failure *handle_take_deferred(void);

// These retain what they are given. Without memory they return an error array that says so.
wf_array handle_create(struct node *node);
wf_array handle_create_error(struct failure *failure);

// Borrowed. NULL, with nothing recorded, for anything but a live handle of that kind.
struct node *handle_node(wf_array x);
struct failure *handle_failure(wf_array x);

// An uncounted selection (see indexing/masked.h) has no handle_node. These give all that it selects
// from, borrowed: the first for its dtype and device, and of an ordinary handle too.
const struct node *handle_like(wf_array x);
struct node *handle_uncounted(wf_array x, struct node **mask);
int64_t handle_uncounted_bytes(void); // of all of them

// Records why handle_node found nothing, when `x` is no error array either.
wf_status handle_explain(wf_array x);

// For these three, `x` is live.
void handle_rebind(wf_array x, struct node *node);
void handle_set_mask(wf_array x, struct node *mask); // which has none
struct view **handle_view(wf_array x);               // see view.h

#endif
