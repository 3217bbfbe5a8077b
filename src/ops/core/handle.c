#include "ops/core/handle.h"

#include "base/memory.h"
#include "base/report.h"
#include "ops/core/view.h"

#include <pthread.h>
#include <string.h>

// A handle or a scope. A scope and its handles form a ring, so any of them can leave at once.
struct slot {
    uint64_t generation; // never used twice; 0 when the slot is free
    struct node *node;
    struct node *mask; // of an uncounted selection
    struct failure *failure;
    uint32_t previous, next; // `next` also links the free slots
    uint32_t scope;          // the owner, or 0; a scope's parent
    uint32_t retains;
    struct view *view; // NULL unless it is a view, or has had one
    bool is_anchored;
};

_Thread_local struct thread_state handle_thread;

// Slot 0 is never used, so that 0 can mean none.
static struct slot *slots;
static size_t slot_count, slot_capacity;
static uint32_t first_free;
static uint64_t last_generation;
static int64_t uncounted_bytes;

// ---- Failures ----

static struct failure out_of_memory = {1, WF_ERROR_MEMORY, "out of host memory"};

struct failure *failure_capture(void) {
    const char *message = error_message();
    size_t bytes = strlen(message) + 1;
    struct failure *failure = mem_alloc(sizeof *failure + bytes);
    if (!failure) return failure_retain(&out_of_memory);
    *failure = (struct failure){1, error_code(), memcpy(failure + 1, message, bytes)};
    return failure;
}

struct failure *failure_retain(struct failure *failure) {
    failure->references++;
    return failure;
}

void failure_release(struct failure *failure) {
    if (failure && --failure->references == 0 && failure != &out_of_memory) mem_free(failure);
}

wf_status failure_record(const struct failure *failure) {
    return error_set(failure->code, "%s", failure->message);
}

void handle_defer(struct failure *failure) {
    handle_watch_thread();
    if (!handle_thread.deferred) handle_thread.deferred = failure_retain(failure);
}

// Left by a thread that ended before its next host call, and so now for that of any thread.
static struct failure *orphan;

struct failure *handle_take_deferred(void) {
    struct thread_state *thread = handle_operating_thread();
    struct failure **place = thread->deferred ? &thread->deferred : &orphan, *failure = *place;
    *place = NULL;
    return failure;
}

// For the calls that have no way to return the error that was just recorded.
static void defer_recorded_error(void) {
    struct failure *failure = failure_capture();
    handle_defer(failure);
    failure_release(failure);
    report_to_callback();
}

// ---- Slots ----

OUT_OF_LINE static bool add_free_slot(void) {
    size_t index = MAX(slot_count, 1);
    if (index == UINT32_MAX) return false;
    if (!mem_reserve(&slots, &slot_capacity, index + 1, sizeof *slots)) return false;
    slots[0] = slots[index] = (struct slot){0};
    slot_count = index + 1;
    first_free = (uint32_t)index;
    return true;
}

static inline uint32_t take_slot(void) {
    if (!first_free && !add_free_slot()) return 0;
    uint32_t index = first_free;
    first_free = slots[index].next;
    slots[index] = (struct slot){.generation = ++last_generation, .previous = index, .next = index};
    return index;
}

static int64_t bytes_of(const struct node *node) {
    return MIN(node->count, INT32_MAX) * (int64_t)dtype_size(node->dtype);
}

OUT_OF_LINE static void drop_mask(struct slot *slot) {
    uncounted_bytes -= bytes_of(slot->node);
    node_release(slot->mask);
    slot->mask = NULL;
}

static inline void free_slot(uint32_t index) {
    struct slot *slot = &slots[index];
    struct node *node = slot->node;
    if (slot->is_anchored) node_unanchor(node);
    failure_release(slot->failure);
    if (slot->view) view_leave(slot->view);
    if (slot->mask) drop_mask(slot);
    slot->generation = 0;
    slot->next = first_free;
    first_free = index;
    node_release(node);
}

static inline struct slot *find_slot(uint32_t index, uint64_t generation) {
    bool is_live = index < slot_count && generation && slots[index].generation == generation;
    return is_live ? &slots[index] : NULL;
}

static inline struct slot *find_array(wf_array x) {
    struct slot *slot = find_slot(x.slot, x.bits);
    if (!slot) return NULL;
    if (x.kind == WF_KIND_HANDLE) return slot->node ? slot : NULL;
    return x.kind == WF_KIND_ERROR && slot->failure ? slot : NULL;
}

static inline void join_scope(uint32_t index, uint32_t scope) {
    uint32_t last = slots[scope].previous;
    slots[index].scope = scope;
    slots[index].previous = last;
    slots[index].next = scope;
    slots[last].next = slots[scope].previous = index;
}

static inline void leave_scope(uint32_t index) {
    struct slot *slot = &slots[index];
    slots[slot->previous].next = slot->next;
    slots[slot->next].previous = slot->previous;
    slot->scope = 0;
}

static void move_to_scope(uint32_t index, uint32_t scope) {
    leave_scope(index);
    join_scope(index, scope);
}

static void anchor(struct slot *slot) {
    if (slot->is_anchored || !slot->node) return;
    slot->is_anchored = true;
    node_anchor(slot->node);
}

// ---- Scopes and threads ----

static bool open_scope(struct thread_state *thread) {
    uint32_t scope = take_slot();
    if (!scope) return false;
    slots[scope].scope = thread->scope;
    thread->scope = scope;
    return true;
}

// Newest first, so that each release frees one node and not, at the end, a whole chain.
INLINES_CALLEES static void close_scope(struct thread_state *thread) {
    uint32_t scope = thread->scope;
    while (slots[scope].previous != scope) {
        uint32_t index = slots[scope].previous;
        leave_scope(index);
        if (!slots[index].retains) free_slot(index);
    }
    thread->scope = slots[scope].scope;
    free_slot(scope);
}

static void end_thread(void *state) {
    struct thread_state *thread = state;
    graph_lock();
    while (thread->scope) close_scope(thread);
    if (orphan)
        failure_release(thread->deferred);
    else
        orphan = thread->deferred;
    graph_unlock();
    mem_free(thread->held);
    text_free(&thread->text);
    *thread = (struct thread_state){0};
}

static pthread_key_t exit_key;
static bool has_exit_key;

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

OUT_OF_LINE void handle_watch_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (handle_thread.has_exit_handler) return;
    pthread_once(&once, create_exit_key);
    handle_thread.has_exit_handler =
        has_exit_key && pthread_setspecific(exit_key, &handle_thread) == 0;
}

struct text *handle_fresh_text(void) {
    handle_watch_thread();
    text_free(&handle_thread.text);
    return &handle_thread.text;
}

static inline bool ensure_root_scope(struct thread_state *thread) {
    if (thread->scope) return true;
    handle_watch_thread();
    return open_scope(thread);
}

// Without memory the scope is a null one, and its arrays go to the scope around it.
wf_scope wf_scope_begin(void) {
    struct thread_state *thread = &handle_thread;
    wf_scope scope = {0};
    graph_lock();
    if (ensure_root_scope(thread) && open_scope(thread))
        scope = (wf_scope){thread->scope, slots[thread->scope].generation};
    graph_unlock();
    return scope;
}

static bool is_within(uint32_t inner, uint32_t outer) {
    while (inner && inner != outer) inner = slots[inner].scope;
    return inner != 0;
}

wf_array wf_scope_return(wf_scope scope, wf_array result) {
    if (!scope.slot) return result;
    struct thread_state *thread = &handle_thread;
    graph_lock();
    if (find_slot(scope.slot, scope.generation) && is_within(thread->scope, scope.slot)) {
        uint32_t parent = slots[scope.slot].scope;
        while (thread->scope != parent) {
            const struct slot *slot = find_array(result);
            if (slot && parent && slot->scope == thread->scope) move_to_scope(result.slot, parent);
            close_scope(thread);
        }
    } else {
        error_record(WF_ERROR_HANDLE, "scope_end: the scope has ended, or is another thread's");
        defer_recorded_error();
    }
    graph_unlock();
    return result;
}

void wf_scope_end(wf_scope scope) {
    wf_scope_return(scope, wf_none());
}

// ---- Handles ----

static inline uint32_t take_owned_slot(void) {
    struct thread_state *thread = handle_operating_thread();
    uint32_t index = ensure_root_scope(thread) ? take_slot() : 0;
    if (index) join_scope(index, thread->scope);
    return index;
}

// The one error array that needs no slot.
static const wf_array no_memory_array = {WF_KIND_ERROR, 0, 0};

wf_array handle_create(struct node *node) {
    uint32_t index = take_owned_slot();
    if (!index) return no_memory_array;
    slots[index].node = node_retain(node);
    return (wf_array){WF_KIND_HANDLE, index, slots[index].generation};
}

wf_array handle_create_error(struct failure *failure) {
    uint32_t index = take_owned_slot();
    if (!index) return no_memory_array;
    slots[index].failure = failure_retain(failure);
    return (wf_array){WF_KIND_ERROR, index, slots[index].generation};
}

struct node *handle_node(wf_array x) {
    const struct slot *slot = find_array(x);
    return slot && !slot->mask ? slot->node : NULL;
}

const struct node *handle_like(wf_array x) {
    const struct slot *slot = find_array(x);
    return slot ? slot->node : NULL;
}

struct node *handle_uncounted(wf_array x, struct node **mask) {
    const struct slot *slot = find_array(x);
    *mask = slot ? slot->mask : NULL;
    return *mask ? slot->node : NULL;
}

void handle_set_mask(wf_array x, struct node *mask) {
    slots[x.slot].mask = node_retain(mask);
    uncounted_bytes += bytes_of(slots[x.slot].node);
}

int64_t handle_uncounted_bytes(void) {
    return uncounted_bytes;
}

struct failure *handle_failure(wf_array x) {
    if (x.kind == WF_KIND_ERROR && !x.slot) return &out_of_memory;
    const struct slot *slot = find_array(x);
    return slot ? slot->failure : NULL;
}

wf_status handle_explain(wf_array x) {
    if (x.kind == WF_KIND_NONE) return error_set(WF_ERROR_HANDLE, "the handle names no array");
    if (x.kind != WF_KIND_HANDLE && x.kind != WF_KIND_ERROR)
        return error_set(WF_ERROR_HANDLE, "this is not the handle of an array");
    return error_set(WF_ERROR_HANDLE, "the handle is stale: it was released, or its scope ended "
                                      "(wf_keep or wf_retain makes one last)");
}

void handle_rebind(wf_array x, struct node *node) {
    struct slot *slot = &slots[x.slot];
    struct node *old = slot->node;
    if (slot->mask) drop_mask(slot);
    if (slot->is_anchored) node_unanchor(old);
    slot->is_anchored = false;
    slot->node = node_retain(node);
    anchor(slot);
    node_release(old);
}

struct view **handle_view(wf_array x) {
    return &slots[x.slot].view;
}

// ---- Ownership ----

// A handle that a program holds on to is its state.
static struct slot *find_and_anchor(wf_array x) {
    struct slot *slot = find_array(x);
    if (slot) anchor(slot);
    return slot;
}

wf_array wf_keep(wf_array x) {
    graph_lock();
    const struct slot *slot = find_and_anchor(x);
    if (slot && slots[slot->scope].scope) move_to_scope(x.slot, slots[slot->scope].scope);
    graph_unlock();
    return x;
}

wf_array wf_retain(wf_array x) {
    graph_lock();
    struct slot *slot = find_and_anchor(x);
    if (slot) slot->retains++;
    graph_unlock();
    return x;
}

wf_array wf_detach(wf_array x) {
    graph_lock();
    struct slot *slot = find_and_anchor(x);
    if (slot) slot->retains++;
    if (slot && slot->scope) leave_scope(x.slot);
    graph_unlock();
    return x;
}

void wf_release(wf_array x) {
    if ((x.kind != WF_KIND_HANDLE && x.kind != WF_KIND_ERROR) || !x.slot) return;
    graph_lock();
    struct slot *slot = find_array(x);
    if (slot) {
        if (slot->retains)
            slot->retains--;
        else
            leave_scope(x.slot);
        if (!slot->retains && !slot->scope) free_slot(x.slot);
    } else {
        error_record(WF_ERROR_HANDLE,
                     "release: the handle was released before, or its scope ended");
        defer_recorded_error();
    }
    graph_unlock();
}
