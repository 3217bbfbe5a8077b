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

// Likewise for up to 16 arrays and C numbers.
#define WF_OPERANDS(...)                                                                           \
    WF_LIST(WF_PICK_(__VA_ARGS__, WF_EACH_16_, WF_EACH_15_, WF_EACH_14_, WF_EACH_13_, WF_EACH_12_, \
                     WF_EACH_11_, WF_EACH_10_, WF_EACH_9_, WF_EACH_8_, WF_EACH_7_, WF_EACH_6_,     \
                     WF_EACH_5_, WF_EACH_4_, WF_EACH_3_, WF_EACH_2_, WF_EACH_1_, 0)(__VA_ARGS__))

#define WF_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, picked, ...) picked
#define WF_EACH_1_(x) WF_OPERAND(x)
#define WF_EACH_2_(x, ...) WF_OPERAND(x), WF_EACH_1_(__VA_ARGS__)
#define WF_EACH_3_(x, ...) WF_OPERAND(x), WF_EACH_2_(__VA_ARGS__)
#define WF_EACH_4_(x, ...) WF_OPERAND(x), WF_EACH_3_(__VA_ARGS__)
#define WF_EACH_5_(x, ...) WF_OPERAND(x), WF_EACH_4_(__VA_ARGS__)
#define WF_EACH_6_(x, ...) WF_OPERAND(x), WF_EACH_5_(__VA_ARGS__)
#define WF_EACH_7_(x, ...) WF_OPERAND(x), WF_EACH_6_(__VA_ARGS__)
#define WF_EACH_8_(x, ...) WF_OPERAND(x), WF_EACH_7_(__VA_ARGS__)
#define WF_EACH_9_(x, ...) WF_OPERAND(x), WF_EACH_8_(__VA_ARGS__)
#define WF_EACH_10_(x, ...) WF_OPERAND(x), WF_EACH_9_(__VA_ARGS__)
#define WF_EACH_11_(x, ...) WF_OPERAND(x), WF_EACH_10_(__VA_ARGS__)
#define WF_EACH_12_(x, ...) WF_OPERAND(x), WF_EACH_11_(__VA_ARGS__)
#define WF_EACH_13_(x, ...) WF_OPERAND(x), WF_EACH_12_(__VA_ARGS__)
#define WF_EACH_14_(x, ...) WF_OPERAND(x), WF_EACH_13_(__VA_ARGS__)
#define WF_EACH_15_(x, ...) WF_OPERAND(x), WF_EACH_14_(__VA_ARGS__)
#define WF_EACH_16_(x, ...) WF_OPERAND(x), WF_EACH_15_(__VA_ARGS__)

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

#ifdef __SIZEOF_INT128__
__extension__ static inline wf_array wf_uint128_(unsigned __int128 x) {
    return x >> 64 ? wf_huge_int((double)x) : wf_uint((uint64_t)x);
}

__extension__ static inline wf_array wf_int128_(__int128 x) {
    if (x >= 0) return wf_uint128_((unsigned __int128)x);
    return x < INT64_MIN ? wf_huge_int((double)x) : wf_int((int64_t)x);
}

#define WF_WIDE_INTEGERS_ __int128 : wf_int128_, unsigned __int128 : wf_uint128_,
#else
#define WF_WIDE_INTEGERS_
#endif

// These know every float type, such as _Float16, whatever a compiler calls it.
#define WF_IS_POINTER_(x) (__builtin_classify_type(x) == 5)
#define WF_IS_REAL_(x) (__builtin_classify_type(x) == 8)
#define WF_IS_COMPLEX_(x) (__builtin_classify_type(x) == 9)

#ifdef __cplusplus

extern "C++" {
#include <initializer_list>
#include <type_traits>

static inline wf_array wf_operand_(wf_array x) {
    return x;
}

#ifdef __SIZEOF_INT128__
__extension__ static inline wf_array wf_operand_(__int128 x) {
    return wf_int128_(x);
}

__extension__ static inline wf_array wf_operand_(unsigned __int128 x) {
    return wf_uint128_(x);
}
#endif

template <class T> static inline wf_array wf_operand_(T x) {
    static_assert(std::is_integral<T>::value || std::is_enum<T>::value || WF_IS_REAL_(T()),
                  "not an array or a real number");
    if (std::is_same<T, bool>::value) return wf_bool(static_cast<bool>(x));
    if (WF_IS_REAL_(T())) return wf_float(static_cast<double>(x));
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
    _Static_assert(!WF_IS_COMPLEX_(name) && !WF_IS_POINTER_(name),                              \
                   "not an array or a real number");                                            \
    _Generic(name, wf_array: wf_same_, bool: wf_bool, WF_WIDE_INTEGERS_                         \
             unsigned long: wf_uint, unsigned long long: wf_uint,                               \
             default: __builtin_choose_expr(WF_IS_REAL_(name), wf_float, wf_int))(name); })

#define WF_INTEGERS_(build, name, ...) __extension__({                                          \
    const int64_t name[] = {0, __VA_ARGS__};                                                    \
    build(name + 1, (int)(sizeof name / sizeof *name) - 1); })
// clang-format on

#define WF_ITEMS_(type, ...) ((const type[]){__VA_ARGS__})

#endif

#endif
