// Calls that reach the host. Each fails with the error that an earlier assignment left, if any,
// else with that of its array; wf_last_error() then has the message.
#ifndef WEFT_HOST_H
#define WEFT_HOST_H

#include <stdio.h>
#include <weft/creation.h>
#include <weft/pointee.h>

WF_BEGIN_DECLARATIONS

// Starts computing and storing, and does not wait. Arrays evaluated together can share kernels:
// the macro takes any number, as in wf_eval(x, y, z).
WF_API WF_MUST_CHECK wf_status wf_eval(wf_array x);
WF_API WF_MUST_CHECK wf_status wf_eval_all(wf_list arrays);

// Waits for all the work started on a device, and reports any fault in it. wf_sync takes the device
// that this thread makes arrays on; NULL means the same.
WF_API WF_MUST_CHECK wf_status wf_sync(void);
WF_API WF_MUST_CHECK wf_status wf_sync_device(wf_device *device);

// Copies the elements out in row-major order. `bytes` is the room in `buffer`, and must suffice.
// Nothing is converted, so a pointer to another dtype is WF_ERROR_DTYPE: see weft/pointee.h.
WF_API WF_MUST_CHECK wf_status wf_read(wf_array x, void *buffer, size_t bytes);
WF_API WF_MUST_CHECK wf_status wf_read_typed(wf_dtype pointee, wf_array x, void *buffer,
                                             size_t bytes);
WF_API wf_array wf_from_host_typed(wf_dtype pointee, const void *data, wf_dtype dtype,
                                   wf_shape shape);

// Reads the only element, converted to `dtype`. A fraction is cut off for an integer, and a value
// that does not fit one is WF_ERROR_OVERFLOW. wf_item(x, &number) takes any C number type.
WF_API WF_MUST_CHECK wf_status wf_item_as(wf_array x, wf_dtype dtype, void *number);

// ---- Reading without waiting ----
//
//     wf_reading *loss;
//     wf_reading_begin(wf_mean(errors, WF_ALL), &loss);
//     ... queue the next step ...
//     wf_reading_collect(loss, &value, sizeof value);
//     wf_reading_end(loss);
//
// One thread at a time may use a reading.
typedef struct wf_reading wf_reading;

// Starts computing `x` and copying it to the host. Later assignments to `x` do not show.
WF_API WF_MUST_CHECK wf_status wf_reading_begin(wf_array x, wf_reading **reading);

// Whether `x` is computed, or has failed.
WF_API bool wf_reading_is_ready(wf_reading *reading);

// As wf_read, but waits only for what was started before the reading. It may be called again.
WF_API WF_MUST_CHECK wf_status wf_reading_collect(wf_reading *reading, void *buffer, size_t bytes);
WF_API WF_MUST_CHECK wf_status wf_reading_collect_typed(wf_dtype pointee, wf_reading *reading,
                                                        void *buffer, size_t bytes);

// Never waits, and may come before collecting. Takes NULL.
WF_API void wf_reading_end(wf_reading *reading);

// ---- Text ----
//
// Returned text belongs to the thread, and lasts until its next call of one of these functions.

// As NumPy prints. Past 1,000 elements only the edges are shown, and only they are downloaded.
WF_API WF_MUST_CHECK wf_status wf_print(wf_array x);
WF_API WF_MUST_CHECK wf_status wf_fprint(FILE *file, wf_array x);

typedef enum wf_text_style {
    WF_STR,  // [1. 2.]
    WF_REPR, // array([1., 2.], dtype=float32)
} wf_text_style;

WF_API WF_MUST_CHECK wf_status wf_format(wf_array x, wf_text_style style, const char **text);

// The kernels that evaluating would launch, and the reason for each cut between them. Runs nothing.
// If wf_explain fails, it gives the error's message.
WF_API const char *wf_explain(wf_array x);
WF_API WF_MUST_CHECK wf_status wf_explain_all(wf_list arrays, const char **text);

WF_END_DECLARATIONS

#define wf_eval(...) wf_eval_all(WF_LIST(__VA_ARGS__))
#define wf_item(x, number) WF_ITEM_(x, number, WF_UNIQUE_(wf_number_))

WF_MUST_CHECK static inline wf_status wf_item_long_double_(wf_array x, wf_dtype dtype,
                                                           long double *number) {
    double value;
    wf_status status = wf_item_as(x, dtype, &value);
    if (status == WF_OK) *number = value;
    return status;
}

#ifdef __cplusplus

extern "C++" {
template <class T>
static inline wf_array wf_from_host(const T *data, wf_dtype dtype, wf_shape shape) {
    return wf_from_host_typed(wf_pointee_<T>(), data, dtype, shape);
}

template <class T>
WF_MUST_CHECK static inline wf_status wf_read(wf_array x, T *buffer, size_t bytes) {
    return wf_read_typed(wf_pointee_<T>(), x, buffer, bytes);
}

template <class T>
WF_MUST_CHECK static inline wf_status wf_reading_collect(wf_reading *reading, T *buffer,
                                                         size_t bytes) {
    return wf_reading_collect_typed(wf_pointee_<T>(), reading, buffer, bytes);
}

WF_MUST_CHECK static inline wf_status wf_item_(wf_array x, long double *number) {
    return wf_item_long_double_(x, WF_FLOAT64, number);
}

template <class T> WF_MUST_CHECK static inline wf_status wf_item_(wf_array x, T *number) {
    static_assert(std::is_arithmetic<T>::value && sizeof(T) <= 8, "not a pointer to a number");
    wf_dtype dtype = std::is_signed<T>::value ? WF_INTEGER_DTYPE_(WF_INT, sizeof(T))
                                              : WF_INTEGER_DTYPE_(WF_UINT, sizeof(T));
    if (std::is_floating_point<T>::value) dtype = sizeof(T) == 4 ? WF_FLOAT32 : WF_FLOAT64;
    return wf_item_as(x, std::is_same<T, bool>::value ? WF_BOOL : dtype, number);
}
}

#define WF_ITEM_(x, number, name) wf_item_(x, number)

#else

#define wf_from_host(...) wf_from_host_typed(WF_POINTEE_(__VA_ARGS__), __VA_ARGS__)
#define wf_read(x, ...) wf_read_typed(WF_POINTEE_(__VA_ARGS__), x, __VA_ARGS__)
#define wf_reading_collect(reading, ...) \
    wf_reading_collect_typed(WF_POINTEE_(__VA_ARGS__), reading, __VA_ARGS__)

// The call is outside the statement expression, so that ignoring its status warns.
typedef struct wf_target_ {
    void *number;
    wf_dtype dtype;
    bool is_long_double;
} wf_target_;

WF_MUST_CHECK static inline wf_status wf_item_(wf_array x, wf_target_ target) {
    if (target.is_long_double) return wf_item_long_double_(x, target.dtype, target.number);
    return wf_item_as(x, target.dtype, target.number);
}

// clang-format off
#define WF_ITEM_(x, number, name) wf_item_(x, __extension__({                                    \
    __auto_type name = number;                                                                   \
    (wf_target_){name, _Generic(*name, bool: WF_BOOL, float: WF_FLOAT32, double: WF_FLOAT64,     \
        long double: WF_FLOAT64, char: (char)-1 < 0 ? WF_INT8 : WF_UINT8,                        \
        signed char: WF_INT8, short: WF_INT16, int: WF_INT32, long long: WF_INT64,               \
        long: WF_INTEGER_DTYPE_(WF_INT, sizeof(long)), unsigned char: WF_UINT8,                 \
        unsigned short: WF_UINT16, unsigned: WF_UINT32, unsigned long long: WF_UINT64,           \
        unsigned long: WF_INTEGER_DTYPE_(WF_UINT, sizeof(long))),                               \
        _Generic(*name, long double: true, default: false)}; }))
// clang-format on

#endif

#endif
