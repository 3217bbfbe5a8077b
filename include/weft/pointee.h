// How the calls that copy elements learn what a pointer points to, and refuse one of another dtype.
// Pointers to void, char, unsigned char and structs stand for bytes, and fit any dtype. uint16_t
// also fits the 16-bit floats. Each such call has a form NAME_typed that takes the pointee's dtype
// first, or WF_NO_DTYPE for bytes.
#ifndef WEFT_POINTEE_H
#define WEFT_POINTEE_H

#include <weft/array.h>

// The dtype of a C integer: those of one signedness are listed by size.
#define WF_INTEGER_DTYPE_(stem, bytes) \
    ((bytes) == 1 ? stem##8 : (bytes) == 2 ? stem##16 : (bytes) == 4 ? stem##32 : stem##64)

#define WF_LONG_DOUBLE_DTYPE_ \
    (sizeof(long double) == 8 ? WF_FLOAT64 : (wf_dtype)(WF_DTYPE_COUNT + 1))

#if defined(__FLT16_MAX__) && (!defined(__clang__) || __clang_major__ >= 15)
#define WF_HALF_POINTEE_(X) X(_Float16, WF_FLOAT16)
#else
#define WF_HALF_POINTEE_(X)
#endif

// clang-format off
#define WF_POINTEES_(X)                                                                          \
    X(bool, WF_BOOL) X(signed char, WF_INT8) X(short, WF_INT16) X(int, WF_INT32)                 \
    X(long, WF_INTEGER_DTYPE_(WF_INT, sizeof(long))) X(long long, WF_INT64)                     \
    X(unsigned short, WF_UINT16) X(unsigned, WF_UINT32) X(unsigned long long, WF_UINT64)         \
    X(unsigned long, WF_INTEGER_DTYPE_(WF_UINT, sizeof(long))) X(float, WF_FLOAT32)             \
    X(double, WF_FLOAT64) X(long double, WF_LONG_DOUBLE_DTYPE_) WF_HALF_POINTEE_(X)
// clang-format on

#ifdef __cplusplus

#include <type_traits>

extern "C++" {
template <class T> static inline wf_dtype wf_pointee_() {
    typedef typename std::remove_cv<typename std::remove_all_extents<T>::type>::type element;
#define WF_MATCH_(type, dtype) std::is_same<element, type>::value ? (dtype):
    return __extension__(WF_POINTEES_(WF_MATCH_) WF_NO_DTYPE);
#undef WF_MATCH_
}
}

#else

// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define WF_MATCH_(type, dtype)                                                                   \
    type *: dtype, const type *: dtype, type(*)[]: dtype, const type(*)[]: dtype,
#define WF_POINTEE_OF_(...) (__extension__ _Generic(*(__typeof__(__VA_ARGS__) *)0,               \
    WF_POINTEES_(WF_MATCH_) default: WF_NO_DTYPE))
// clang-format on

// Of the first argument. The commas of `(float[]){1, 2}` cut it short, so one that starts with a
// parenthesis is known by what that holds, which for a literal or a cast is its type.
#define WF_POINTEE_(...) WF_POINTEE_HEAD_(__VA_ARGS__, )
#define WF_POINTEE_HEAD_(first, ...) WF_POINTEE_EITHER_(WF_LEADING_GROUP_ first, (first), )
#define WF_LEADING_GROUP_(...) , (__VA_ARGS__),
#define WF_POINTEE_EITHER_(...) WF_POINTEE_SECOND_(__VA_ARGS__)
#define WF_POINTEE_SECOND_(first, second, ...) WF_POINTEE_OF_ second
// NOLINTEND(bugprone-macro-parentheses)

#endif

#endif
