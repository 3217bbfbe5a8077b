// Arrays: their handles, who owns them, and how errors travel.
//
// Values are immutable, and a handle names one. Arguments are borrowed; a result belongs to the
// thread's innermost scope, or with none open to its root scope, which ends with the thread.
// Any thread may use or release any handle.
#ifndef WEFT_ARRAY_H
#define WEFT_ARRAY_H

#include <weft/types.h>

WF_BEGIN_DECLARATIONS

enum wf_array_kind {
    WF_KIND_NONE,
    WF_KIND_HANDLE,
    WF_KIND_ERROR,
    WF_KIND_BOOL,
    WF_KIND_INT,
    WF_KIND_UINT,
    WF_KIND_FLOAT,
    WF_KIND_END, // of a WF_LIST
};

// A handle, or a host number standing for an array. Pass it by value and leave the members alone.
// Using a handle after its end is WF_ERROR_HANDLE, never a crash.
typedef struct wf_array {
    uint32_t kind;
    uint32_t slot;
    uint64_t bits; // the slot's generation, or the number
} wf_array;

// No array, for the arguments that are optional. A zeroed wf_array is the same.
static inline wf_array wf_none(void) {
    wf_array none = {WF_KIND_NONE, 0, 0};
    return none;
}

// ---- Host numbers ----
//
// These go wherever an array does, and need no release. They are weak, as Python's numbers are in
// NumPy 2: they take the dtype of the arrays beside them, and an integer that does not fit it is
// WF_ERROR_OVERFLOW. Alone they are bool, int64 and wf_default_float. The functions that are also
// macros take plain C numbers: wf_mul(x, 0.5).

static inline wf_array wf_bool(bool value) {
    wf_array number = {WF_KIND_BOOL, 0, value};
    return number;
}

static inline wf_array wf_int(int64_t value) {
    wf_array number = {WF_KIND_INT, 0, (uint64_t)value};
    return number;
}

static inline wf_array wf_uint(uint64_t value) {
    wf_array number = {value >> 63 ? WF_KIND_UINT : WF_KIND_INT, 0, value};
    return number;
}

static inline wf_array wf_float(double value) {
    wf_array number = {WF_KIND_FLOAT, 0, 0};
    __builtin_memcpy(&number.bits, &value, sizeof value);
    return number;
}

// An integer that 64 bits do not hold, by its nearest double. It can be compared and searched for,
// or meet floats.
static inline wf_array wf_huge_int(double nearest) {
    wf_array number = {WF_KIND_UINT, 1, wf_float(nearest).bits};
    return number;
}

// Several arrays, borrowed: WF_LIST(a, b, c), or wf_list_of(items, count).
typedef struct wf_list {
    const wf_array *items;
    size_t count;
} wf_list;

static inline wf_list wf_list_of(const wf_array *items, size_t count) {
    wf_list list = {items, count};
    return list;
}

// Axes to work along: WF_AXES(0, -1); WF_KEEP(1), which leaves a reduced axis in place with size 1;
// WF_ALL; or WF_KEEP_ALL.
typedef struct wf_axes {
    int count; // or WF_EVERY_AXIS
    bool keep_dims;
    int axes[WF_MAX_RANK];
} wf_axes;

#define WF_EVERY_AXIS (-1)

// ---- Ownership ----

typedef struct wf_scope {
    uint32_t slot;
    uint64_t generation;
} wf_scope;

WF_API wf_scope wf_scope_begin(void);

// Releases the scope's arrays, and those of any scope still open inside it. A scope that has ended
// or is another thread's leaves an error for the next host call.
WF_API void wf_scope_end(wf_scope scope);

// Ends the scope but hands `result` to the one around it: `return wf_scope_return(scope, y);`.
WF_API wf_array wf_scope_return(wf_scope scope, wf_array result);

// Moves the handle from its scope to the parent of that scope, and returns it.
WF_API wf_array wf_keep(wf_array x);

// Returns the handle, which now also lasts until a matching wf_release.
WF_API wf_array wf_retain(wf_array x);

// Takes the handle out of its scope and returns it, so that it lasts just until wf_release.
WF_API wf_array wf_detach(wf_array x);

// Undoes one wf_retain or wf_detach; with none left, takes the handle from its scope early.
// Releasing a handle that has ended leaves an error for the next host call.
WF_API void wf_release(wf_array x);

// A second handle for the same value, unaffected by assignments to the first. It costs no copy.
WF_API wf_array wf_copy(wf_array x);

// ---- Properties ----
//
// For an error array these give a rank of -1, sizes of -1, WF_NO_DTYPE and NULL.

#define WF_NO_DTYPE ((wf_dtype)WF_DTYPE_COUNT)

WF_API wf_shape wf_shape_of(wf_array x);
WF_API int wf_rank(wf_array x);
WF_API int64_t wf_dim(wf_array x, int axis); // -1 too if there is no such axis
WF_API int64_t wf_size(wf_array x);          // elements
WF_API wf_dtype wf_dtype_of(wf_array x);
WF_API wf_device *wf_device_of(wf_array x); // borrowed

// Whether `x` was selected by a mask, and asking for its shape or size may still wait. If that wait
// fails they are an error array's, and the next host call reports why.
WF_API bool wf_is_uncounted(wf_array x);

// ---- Errors ----
//
// A failed operation returns an error array, and an operation given one passes it on. So a program
// checks once, at a host call: wf_eval, wf_read, wf_item, wf_sync, wf_print or wf_save.

// Whether an operation returned an error array. Cheaper than wf_check, but blind to stale handles.
static inline bool wf_failed(wf_array x) {
    return x.kind == WF_KIND_ERROR;
}

// The error that `x` carries, which also becomes wf_last_error(). Does no work on the device.
WF_API WF_MUST_CHECK wf_status wf_check(wf_array x);

// The message of the thread's last call that returned a failing status; "" before any.
WF_API const char *wf_last_error(void);

// Returns and forgets the error that a failed assignment or release left for the next host call.
WF_API wf_status wf_take_error(void);

// For code built on Weft: an error array, and a failing status that sets wf_last_error().
WF_API wf_array wf_error_array(wf_status code, const char *format, ...) WF_PRINTF(2, 3);
WF_API wf_status wf_fail(wf_status code, const char *format, ...) WF_PRINTF(2, 3);

// Called once for each error, on the thread and in the call where it arises. NULL removes it.
typedef void (*wf_error_callback)(wf_status code, const char *message, void *user);
WF_API void wf_on_error(wf_error_callback callback, void *user);

WF_END_DECLARATIONS

#include <weft/sugar.h>

#endif
