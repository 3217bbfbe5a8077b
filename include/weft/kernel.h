// Users' own kernels and functions, written in the kernel language and run on any back end.
// docs/kernel-tutorial.md shows how, and docs/kernel-language.md defines the language.
#ifndef WEFT_KERNEL_H
#define WEFT_KERNEL_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// ---- Source ----

typedef struct wf_source {
    const char *text; // NULL to read it from `file`
    const char *file; // for messages; may be NULL
    int line;         // where the text starts in that file
} wf_source;

static inline wf_source wf_source_at(const char *text, const char *file, int line) {
    wf_source source = {text, file, line};
    return source;
}

static inline wf_source wf_source_text(const char *text) {
    return wf_source_at(text, NULL, 1);
}

static inline wf_source wf_source_file(const char *path) {
    return wf_source_at(NULL, path, 1);
}

// Source written straight into a C file. Errors give the macro's line and an excerpt.
#define WF_KERNEL(...) wf_source_at(#__VA_ARGS__, __FILE__, __LINE__)

// ---- Kernels ----

typedef struct wf_kernel wf_kernel;

// Zero in any member gives its default.
typedef struct wf_kernel_options {
    const char *entry;       // which kernel, if the source has several
    const char *definitions; // the open types and constants: "T=float, TILE=16"
    uint32_t block[3];       // threads in a block, unless a launch says otherwise; 256 x 1 x 1
} wf_kernel_options;

// Checks the kernel, which takes no device; a refusal is WF_ERROR_COMPILE. `options` may be NULL.
// Any thread may launch the kernel, on any device, and it may be freed with launches pending.
WF_API WF_MUST_CHECK wf_status wf_kernel_build(wf_source source, const wf_kernel_options *options,
                                               wf_kernel **kernel);
WF_API void wf_kernel_free(wf_kernel *kernel); // takes NULL

// Checks the kernel that `options` names, or else every kernel of the source. With a `target`,
// "wgsl", "cuda" or "c", `write` gets each one as it is printed for a device with every feature.
typedef void wf_text_writer(const char *text, void *user);
WF_API WF_MUST_CHECK wf_status wf_kernel_check(wf_source source, const wf_kernel_options *options,
                                               const char *target, wf_text_writer *write,
                                               void *user);

typedef enum wf_access {
    WF_ACCESS_SCALAR,
    WF_ACCESS_READ,   // const T a[]
    WF_ACCESS_WRITE,  // T a[]
    WF_ACCESS_ATOMIC, // atomic T a[]
} wf_access;

typedef struct wf_parameter {
    const char *name; // NULL past the last parameter
    wf_dtype dtype;
    wf_access access;
} wf_parameter;

// The strings last as long as the kernel.
WF_API const char *wf_kernel_name(const wf_kernel *kernel);
WF_API wf_parameter wf_kernel_parameter(const wf_kernel *kernel, size_t index);

// ---- Launching ----

// Sizes run x, y, z, and a shape of rank 0 leaves that member to its default.
typedef struct wf_geometry {
    wf_shape grid;
    wf_shape block;
    bool counts_threads; // `grid` is then the least number of threads, not a number of blocks
} wf_geometry;

static inline wf_geometry wf_geometry_of(wf_shape grid, wf_shape block, bool counts_threads) {
    wf_geometry geometry = {grid, block, counts_threads};
    return geometry;
}

// A thread for each element of the first result. With a block of two axes, x runs along the
// result's last axis and y along the rest; with three, y takes the second to last and z the rest.
// It is refused unless the kernel shows that this is enough: not if it may give an element to
// several threads, or scatters into a result that is smaller than another array or is its only one.
#define WF_COVER wf_geometry_of(WF_SHAPE(), WF_SHAPE(), false)
#define WF_THREADS(...) wf_geometry_of(WF_SHAPE(__VA_ARGS__), WF_SHAPE(), true)
#define WF_BLOCKS(...) wf_geometry_of(WF_SHAPE(__VA_ARGS__), WF_SHAPE(), false)

// Takes one argument for each parameter: a host number for a scalar, and otherwise an array of the
// parameter's dtype, which may be a view or still pending. No argument changes. Each array that the
// kernel may write gives a result, which starts as that argument: pass wf_zeros for a fresh one.
// The argument's storage is reused when nothing else can see it.
//
// A launch is as lazy as any operation. A fault inside it fails the host call that needs a result.
WF_API void wf_launch_all(const wf_kernel *kernel, wf_geometry geometry, wf_list arguments,
                          wf_array *results, size_t result_count);

// For a kernel with one result. The macro takes up to 16 arrays and C numbers:
// wf_launch(clamp, WF_COVER, x, 0.0, 1.0, wf_zeros_like(x)).
WF_API wf_array wf_launch(const wf_kernel *kernel, wf_geometry geometry, wf_list arguments);

// ---- Functions ----

// A function of scalars from a source, which may hold its helpers and overloads too. It lasts as
// long as the process, and building the same one again costs no more memory.
typedef struct wf_function wf_function;

// The body is checked when the function is first used, with the dtypes that it is given there.
WF_API WF_MUST_CHECK wf_status wf_function_build(wf_source source, const char *name,
                                                 const wf_function **function);

// The function as an elementwise operation, which broadcasts and fuses like the built-in ones. It
// takes 1 to 8 operands, converted to its parameters' types as in a C call; a host integer must
// fit. With WF_NO_DTYPE the result has the return type: wf_apply(smooth, WF_NO_DTYPE, x, 0.5).
WF_API wf_array wf_apply(const wf_function *function, wf_dtype dtype, wf_list operands);

// Reduces with a function of two elements that is associative and commutative. `identity` is the
// host number that it leaves any element unchanged by. The elements, like the result, take the
// function's return type, here and in a scan.
WF_API wf_array wf_reduce(const wf_function *function, wf_array identity, wf_array x, wf_axes axes);

// The inclusive scan with a function of two elements, which need only be associative.
WF_API wf_array wf_scan(const wf_function *function, wf_array x, int axis);

WF_END_DECLARATIONS

#define wf_launch(kernel, geometry, ...) wf_launch(kernel, geometry, WF_OPERANDS(__VA_ARGS__))
#define wf_apply(function, dtype, ...) wf_apply(function, dtype, WF_OPERANDS(__VA_ARGS__))
#define wf_reduce(function, identity, x, axes) wf_reduce(function, WF_OPERAND(identity), x, axes)

#endif
