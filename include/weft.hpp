// Weft for C++17: an array that releases itself, with operators and slicing, and every C function
// wf_NAME as weft::NAME, which throws. docs/cplusplus.md is the guide.
#ifndef WEFT_HPP
#define WEFT_HPP

#include <weft.h>

#include <array>
#include <cstring>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace weft {

class error : public std::runtime_error {
  public:
    error(wf_status code, const char *message) : std::runtime_error(message), code_(code) {}
    wf_status status() const noexcept {
        return code_;
    }

  private:
    wf_status code_;
};

// A failed assignment also leaves its error for the next host call, which would report it again.
inline void throw_if_failed(wf_status status) {
    if (status == WF_OK) return;
    wf_status left = wf_take_error();
    throw error(left == WF_OK ? status : left, wf_last_error());
}

class array;
template <size_t count> class picked;

namespace detail {
template <class T> struct parameter;
using operand = parameter<wf_array>;

template <class T>
using if_number = std::enable_if_t<std::is_arithmetic_v<T> || WF_IS_REAL_(T()), int>;
template <class... T> using if_integers = std::enable_if_t<(std::is_integral_v<T> && ...), int>;

template <class T> wf_dtype dtype_for() {
    static_assert(!std::is_same_v<T, char> && sizeof(T) <= 8, "no dtype has this type");
    return std::is_same_v<T, unsigned char> ? WF_UINT8 : wf_pointee_<T>();
}

// Since std::vector<bool> has no elements to point to.
template <class T> using stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

// ---- What stands for a C function's parameter ----

// A size, sizes in braces, or a wf_shape.
template <> struct parameter<wf_shape> {
    parameter(wf_shape shape) : value(shape) {}
    template <class... T, if_integers<T...> = 0>
    parameter(T... sizes) : value(WF_SHAPE(sizes...)) {}
    wf_shape value;
};

// An axis, axes in braces, or a wf_axes.
template <> struct parameter<wf_axes> {
    parameter(wf_axes axes) : value(axes) {}
    template <class... T, if_integers<T...> = 0> parameter(T... axes) : value(WF_AXES(axes...)) {}
    wf_axes value;
};

template <> struct parameter<const char *> {
    parameter(const char *text) : value(text) {}
    parameter(const std::string &text) : value(text.c_str()) {}
    const char *value;
};
} // namespace detail

// ---- Subscripts ----

// start:stop:step, where {} leaves one out: slice(1, -1), slice({}, {}, -1), slice().
inline wf_subscript slice(std::optional<int64_t> start = {}, std::optional<int64_t> stop = {},
                          std::optional<int64_t> step = {}) {
    return wf_range(start.value_or(WF_OMITTED), stop.value_or(WF_OMITTED),
                    step.value_or(WF_OMITTED));
}

inline const wf_subscript newaxis = WF_NEW_AXIS, ellipsis = WF_ELLIPSIS;

// ---- The array ----

// Owns one handle, in no scope. A copy costs nothing, and later writes to either leave the other.
class array {
  public:
    array() noexcept = default;
    array(array &&other) noexcept : handle_(std::exchange(other.handle_, wf_none())) {}
    array(const array &other) : array(other.handle_) {}
    ~array() {
        wf_release(handle_);
    }

    // Takes over the result of a C call, or throws its error.
    array(wf_array &&result) : array() {
        handle_ = wf_detach(result);
        if (wf_failed(handle_)) throw_if_failed(wf_check(handle_));
    }

    // Copies a handle that stays the caller's.
    array(const wf_array &handle)
        : array(handle.kind == WF_KIND_NONE ? wf_none() : wf_copy(handle)) {}

    template <class T, detail::if_number<T> = 0>
    array(const T *data, detail::parameter<wf_shape> shape)
        : array(wf_from_host(data, detail::dtype_for<T>(), shape.value)) {}

    template <class T, detail::if_number<T> = 0>
    array(std::initializer_list<T> values) : array(values.begin(), values.size()) {}

    template <class T, detail::if_number<T> = 0>
    explicit array(const std::vector<T> &values) : array(values.data(), values.size()) {}

    // Borrowed, for a C call.
    operator wf_array() const noexcept {
        return handle_;
    }

    // A variable names another array from now on, while x[0] = value writes elements.
    array &operator=(array other) &noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    void operator=(const detail::operand &value) &&;

    wf_shape shape() const {
        return wf_shape_of(handle_);
    }
    wf_dtype dtype() const {
        return wf_dtype_of(handle_);
    }
    int rank() const {
        return wf_rank(handle_);
    }
    int64_t dim(int axis) const {
        return wf_dim(handle_, axis);
    }
    int64_t size() const {
        return wf_size(handle_);
    }

    // Of its only element.
    explicit operator bool() const;

    // Integers, slices, newaxis, ellipsis and arrays; or one string, as in x("1:-1, ::2").
    template <class... S> auto operator()(const S &...subscripts) const;
    template <class S> auto operator[](const S &subscript) const {
        return (*this)(subscript);
    }

  private:
    wf_array handle_ = wf_none();
};

namespace detail {

// An array or a C number. A temporary array is released as soon as the call returns, and not at the
// end of the statement, because Weft stores some results only for being held.
template <> struct parameter<wf_array> {
    parameter(wf_array handle) : value(handle) {}
    parameter(const array &x) : value(x) {}
    parameter(array &&x) : value(x), temporary(std::move(x)) {}
    template <size_t count> parameter(const picked<count> &x) : parameter(array(x)) {}
    template <class T, if_number<T> = 0> parameter(T number) : value(wf_operand_(number)) {}
    wf_array value;
    array temporary;
};

// Operands in braces, a vector of arrays, or a wf_list.
template <> struct parameter<wf_list> {
    parameter(wf_list list) : value(list) {}
    parameter(std::initializer_list<operand> operands) {
        for (const operand &x : operands) handles.push_back(x.value);
        value = wf_list_of(handles.data(), handles.size());
    }
    parameter(const std::vector<array> &arrays)
        : handles(arrays.begin(), arrays.end()), value(wf_list_of(handles.data(), handles.size())) {
    }
    std::vector<wf_array> handles;
    wf_list value;
};

// Where several results fail, each is an error array, and one exception tells of them all.
inline void adopt(array *arrays, const wf_array *results, size_t count) {
    for (size_t i = 1; i < count && wf_failed(results[0]); i++) wf_release(results[i]);
    for (size_t i = 0; i < count; i++) arrays[i] = wf_array(results[i]);
}

// A vector with room for the results.
template <> struct parameter<wf_array *> {
    parameter(std::vector<array> &results)
        : arrays(results), handles(results.size()), value(handles.data()) {}
    std::vector<array> &arrays;
    std::vector<wf_array> handles;
    wf_array *value;
};

template <class T, class = void> struct argument {
    using type = T;
    static T &pass(T &x) {
        return x;
    }
};

template <class T> struct argument<T, std::void_t<decltype(parameter<T>::value)>> {
    using type = parameter<T>;
    static T &pass(type &x) {
        return x.value;
    }
};

template <class T> void finish(T &) {}
inline void finish(operand &x) {
    x.temporary = array();
}
inline void finish(parameter<wf_array *> &x) {
    adopt(x.arrays.data(), x.handles.data(), x.handles.size());
}

// ---- What stands for its result ----

template <class R> constexpr size_t arrays_in = 0;

template <class R> auto convert(R result) {
    if constexpr (std::is_same_v<R, wf_array>) {
        return array(wf_array(result));
    } else if constexpr (std::is_same_v<R, wf_status>) {
        throw_if_failed(result);
    } else if constexpr (arrays_in<R> > 0) {
        wf_array handles[arrays_in<R>];
        std::memcpy(handles, &result, sizeof handles);
        std::array<array, arrays_in<R>> arrays;
        adopt(arrays.data(), handles, arrays.size());
        return arrays;
    } else {
        return result;
    }
}

template <auto c_function> struct function;

template <class R, class... P, R (*c_function)(P...)> struct function<c_function> {
    auto operator()(typename argument<P>::type... given) const {
        if constexpr (std::is_void_v<R>) {
            c_function(argument<P>::pass(given)...);
            (finish(given), ...);
        } else {
            R result = c_function(argument<P>::pass(given)...);
            (finish(given), ...);
            return convert(result);
        }
    }

    // sum(x) is sum(x, WF_ALL).
    template <class X, std::enable_if_t<std::is_same_v<void(P...), void(wf_array, wf_axes)> &&
                                            std::is_convertible_v<X, operand>,
                                        int> = 0>
    auto operator()(X &&x) const {
        return (*this)(std::forward<X>(x), WF_ALL);
    }
};

} // namespace detail

// The build lists the C headers' functions, so none is ever missing here.
#define WF_ARRAYS_(type) \
    template <> inline constexpr size_t detail::arrays_in<type> = sizeof(type) / sizeof(wf_array);
#define WF_FUNCTION_(name, c_function) inline constexpr detail::function<c_function> name;
#include <weft/functions.inc>
#undef WF_ARRAYS_
#undef WF_FUNCTION_

// ---- Reading ----

// The only element, converted as by wf_item.
template <class T> T item(const detail::operand &x) {
    T number;
    throw_if_failed(wf_item(x.value, &number));
    return number;
}

// The elements in row-major order, converted as by astype.
template <class T> std::vector<T> to_vector(const detail::operand &x) {
    array converted = wf_astype(x.value, detail::dtype_for<T>());
    std::vector<detail::stored<T>> values(static_cast<size_t>(converted.size()));
    throw_if_failed(wf_read(converted, values.data(), values.size() * sizeof(T)));
    if constexpr (std::is_same_v<T, bool>)
        return {values.begin(), values.end()};
    else
        return values;
}

inline array::operator bool() const {
    return item<bool>(*this);
}

inline std::ostream &operator<<(std::ostream &stream, const array &x) {
    const char *text;
    format(x, WF_STR, &text);
    return stream << text;
}

// ---- Indexing and assigning ----

namespace detail {

template <class S> constexpr bool picks = std::is_convertible_v<const S &, array>;

template <class S> wf_subscript subscript_for(const S &subscript) {
    static_assert(!std::is_floating_point_v<S> && !std::is_same_v<S, bool>, "not a subscript");
    if constexpr (picks<S>)
        return wf_by(wf_none());
    else if constexpr (std::is_same_v<S, wf_subscript>)
        return subscript;
    else
        return wf_at(static_cast<int64_t>(subscript));
}

} // namespace detail

// x[mask] or x[indices], which is no view. It is gathered when it is used as an array, so that
// assigning to it gathers nothing.
template <size_t count> class picked {
  public:
    template <class... S>
    explicit picked(const array &x, const S &...subscripts)
        : target_(x),
          source_(x), items_{detail::subscript_for(subscripts)...}, arrays_{
                                                                        array_in(subscripts)...} {
        for (size_t i = 0; i < count; i++)
            if (items_[i].array.kind == WF_KIND_NONE) items_[i].array = arrays_[i];
    }
    picked(const picked &) = delete;

    operator array() const {
        return wf_index(source_, {items_, count});
    }
    void operator=(const detail::operand &value) && {
        set_index(target_, value.value, {items_, count});
    }
    void operator=(const picked &other) && {
        std::move(*this) = detail::operand(other);
    }

  private:
    template <class S> static array array_in(const S &subscript) {
        if constexpr (detail::picks<S>) return subscript;
        return {};
    }

    wf_array target_;
    array source_;
    wf_subscript items_[count];
    array arrays_[count];
};

template <class... S> auto array::operator()(const S &...subscripts) const {
    if constexpr ((std::is_convertible_v<const S &, std::string> && ...)) {
        return array(wf_slice(handle_, "%s", std::string(subscripts...).c_str()));
    } else if constexpr ((detail::picks<S> || ...)) {
        return picked<sizeof...(S)>(*this, subscripts...);
    } else {
        const wf_subscript items[] = {detail::subscript_for(subscripts)...};
        return array(wf_index(handle_, {items, sizeof...(S)}));
    }
}

inline void array::operator=(const detail::operand &value) && {
    set_index(handle_, value.value, {&ellipsis, 1});
}

// ---- Operators, with NumPy's meanings ----

#define WF_UNARY_(sign, name)                       \
    inline array operator sign(detail::operand x) { \
        return name(std::move(x));                  \
    }

#define WF_BINARY_(sign, name)                                         \
    inline array operator sign(detail::operand a, detail::operand b) { \
        return name(std::move(a), std::move(b));                       \
    }

#define WF_ARITHMETIC_(sign, name)                                          \
    WF_BINARY_(sign, name)                                                  \
    inline array &operator sign##=(array &x, const detail::operand &y) {    \
        in_place(x, wf_##name, y.value);                                    \
        return x;                                                           \
    }                                                                       \
    inline void operator sign##=(array &&view, const detail::operand &y) {  \
        view sign## = y;                                                    \
    }                                                                       \
    template <size_t count>                                                 \
    void operator sign##=(picked<count> &&part, const detail::operand &y) { \
        array values = part;                                                \
        std::move(part) = values sign## = y;                                \
    }

WF_UNARY_(+, positive)
WF_UNARY_(-, negative)
WF_UNARY_(~, bitwise_invert)
WF_BINARY_(==, equal)
WF_BINARY_(!=, not_equal)
WF_BINARY_(<, less)
WF_BINARY_(<=, less_equal)
WF_BINARY_(>, greater)
WF_BINARY_(>=, greater_equal)
WF_ARITHMETIC_(+, add)
WF_ARITHMETIC_(-, sub)
WF_ARITHMETIC_(*, mul)
WF_ARITHMETIC_(/, div)
WF_ARITHMETIC_(%, remainder)
WF_ARITHMETIC_(&, bitwise_and)
WF_ARITHMETIC_(|, bitwise_or)
WF_ARITHMETIC_(^, bitwise_xor)
WF_ARITHMETIC_(<<, bitwise_left_shift)
WF_ARITHMETIC_(>>, bitwise_right_shift)

#undef WF_UNARY_
#undef WF_BINARY_
#undef WF_ARITHMETIC_

} // namespace weft

// Lets the C macros, such as wf_add(x, 1), take a weft::array.
static inline wf_array wf_operand_(const weft::array &x) {
    return x;
}

#endif
