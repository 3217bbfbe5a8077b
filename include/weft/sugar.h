// The macros that build arguments. Each expands and evaluates what it is given once, so calls can
// nest deeply. Names that end in an underscore are not for use outside Weft's headers.
#ifndef WEFT_SUGAR_H
#define WEFT_SUGAR_H

#include <weft/array.h>

// An array as it is, or a C number as a weak host number.
#define WF_OPERAND(x) WF_OPERAND_(x, WF_UNIQUE_(wf_operand_))

// WF_SHAPE(2, 3); WF_SHAPE() has rank 0.
#define WF_SHAPE(...) WF_INTEGERS_(wf_shape_, WF_UNIQUE_(wf_sizes_), __VA_ARGS__)

#define WF_AXES(...) WF_INTEGERS_(wf_axes_, WF_UNIQUE_(wf_axes_), __VA_ARGS__)
#define WF_KEEP(...) WF_INTEGERS_(wf_kept_axes_, WF_UNIQUE_(wf_axes_), __VA_ARGS__)
#define WF_ALL wf_every_axis_(false)
#define WF_KEEP_ALL wf_every_axis_(true)

// For use as an argument: the list may not outlive the call.
#define WF_LIST(...) wf_list_(WF_ITEMS_(wf_array, __VA_ARGS__, wf_list_end_()))

#define WF_JOIN_(a, b) a##b
#define WF_NUMBERED_(name, number) WF_JOIN_(name, number)
#define WF_UNIQUE_(name) WF_NUMBERED_(name, __COUNTER__)

// Too many sizes or axes are counted but not kept, so that the operation can refuse them.
static inline wf_shape wf_shape_(const int64_t *sizes, int count) {
    wf_shape shape = {count, {0}};
    for (int i = 0; i < count && i < WF_MAX_RANK; i++) shape.dims[i] = sizes[i];
    return shape;
}

static inline wf_axes wf_axes_(const int64_t *items, int count) {
    wf_axes axes = {count, false, {0}};
    for (int i = 0; i < count && i < WF_MAX_RANK; i++)
        axes.axes[i] = items[i] == (int)items[i] ? (int)items[i] : INT32_MAX;
    return axes;
}

static inline wf_axes wf_kept_axes_(const int64_t *items, int count) {
    wf_axes axes = wf_axes_(items, count);
    axes.keep_dims = true;
    return axes;
}

static inline wf_axes wf_every_axis_(bool keep_dims) {
    wf_axes axes = {WF_EVERY_AXIS, keep_dims, {0}};
    return axes;
}

static inline wf_array wf_list_end_(void) {
    wf_array end = {WF_KIND_END, 0, 0};
    return end;
}

static inline wf_list wf_list_(const wf_array *items) {
    wf_list list = {items, 0};
    while (items[list.count].kind != WF_KIND_END) list.count++;
    return list;
}

static inline wf_array wf_same_(wf_array x) {
    return x;
}

#ifdef __cplusplus

extern "C++" {
#include <initializer_list>
#include <type_traits>

static inline wf_array wf_operand_(wf_array x) {
    return x;
}

template <class T> static inline wf_array wf_operand_(T x) {
    static_assert(std::is_arithmetic<T>::value || std::is_enum<T>::value, "not an array or number");
    if (std::is_same<T, bool>::value) return wf_bool(static_cast<bool>(x));
    if (std::is_floating_point<T>::value) return wf_float(static_cast<double>(x));
    if (std::is_unsigned<T>::value) return wf_uint(static_cast<uint64_t>(x));
    return wf_int(static_cast<int64_t>(x));
}

template <class R> struct wf_builder_ {
    R (*build)(const int64_t *, int);
    template <class... T> R operator()(T... values) const {
        const int64_t items[] = {0, static_cast<int64_t>(values)...};
        return build(items + 1, static_cast<int>(sizeof...(values)));
    }
};

template <class R> static inline wf_builder_<R> wf_build_(R (*build)(const int64_t *, int)) {
    return {build};
}
}

#define WF_OPERAND_(x, name) wf_operand_(x)
#define WF_INTEGERS_(build, name, ...) wf_build_(build)(__VA_ARGS__)
#define WF_ITEMS_(type, ...) (std::initializer_list<type>{__VA_ARGS__}).begin()

#else

// clang-format off
#define WF_OPERAND_(x, name) __extension__({                                                    \
    __auto_type name = x;                                                                       \
    _Generic(name, wf_array: wf_same_, bool: wf_bool, float: wf_float, double: wf_float,        \
             long double: wf_float, unsigned long: wf_uint, unsigned long long: wf_uint,        \
             default: wf_int)(name); })

#define WF_INTEGERS_(build, name, ...) __extension__({                                          \
    const int64_t name[] = {0, __VA_ARGS__};                                                    \
    build(name + 1, (int)(sizeof name / sizeof *name) - 1); })
// clang-format on

#define WF_ITEMS_(type, ...) ((const type[]){__VA_ARGS__})

#endif

#endif
