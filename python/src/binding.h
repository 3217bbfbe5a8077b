// What the files of the extension share. It uses Python's stable ABI and Weft's public API alone.
#ifndef WEFT_PYTHON_BINDING_H
#define WEFT_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <weft.h>

// The headers of Python 3.12 return these with no new reference, though the stable ABI of
// 3.11 counts them.
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
#define Py_RETURN_FALSE return Py_NewRef(Py_False)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)

// Lets other threads run during a call that may wait. Convert its arguments first.
#define WITHOUT_GIL(call)                           \
    ({                                              \
        PyThreadState *saved = PyEval_SaveThread(); \
        __auto_type outcome = (call);               \
        PyEval_RestoreThread(saved);                \
        outcome;                                    \
    })

// ---- function.c ----

enum {
    MAX_PARAMETERS = 10
};

// A function of the module. The signature that starts its docstring is also what its arguments are
// parsed by, so a body gets one for each parameter, defaults filled in, and a tuple for `*name`.
// It runs inside a scope, and on the device that a parameter named `device` gives, if any.
// Its result is stored in a parameter named `out`, unless that is None.
struct function {
    const char *doc;
    // Exactly one of these is the body.
    wf_array (*compute)(PyObject *const *arg);          // a result of rank 0 is a scalar
    wf_array (*create)(PyObject *const *arg);           // never a scalar
    wf_array (*view)(wf_array x, PyObject *const *arg); // of arg[0], unless it has to copy
    PyObject *(*call)(PyObject *const *arg);
    wf_array (*reduce)(wf_array x, wf_axes axes); // of (x, axis) and `keepdims`
    wf_array (*along)(wf_array x, int axis);      // of (x, axis)
    wf_array (*of_one)(wf_array x);
    wf_array (*of_two)(wf_array a, wf_array b);
    wf_array (*of_count)(int64_t count);
    wf_array (*join)(wf_list arrays); // of (arrays, dtype, casting)
    bool is_read_only;                // of the result
    bool takes_order;                 // so that order='F' lays the result out by columns
    bool waits;                       // so `reduce`, `of_one` or `of_two` runs without the GIL
};

#define DOC(signature, text) signature "\n--\n\n" text

#define REDUCING "(x, /, axis=None, out=None, keepdims=False)"
#define REDUCTION(name, text) \
    { DOC(#name REDUCING, text), .reduce = wf_##name }

// Each list ends with a zeroed entry.
extern const struct function algorithm_functions[], creation_functions[], device_functions[],
    dlpack_functions[], file_functions[], host_functions[], kernel_functions[], linalg_functions[],
    manipulation_functions[], mathematics_functions[], model_functions[], random_functions[],
    reduction_functions[], stacking_functions[], statistics_functions[], ufunc_functions[];

int function_add_all(PyObject *module, const struct function *functions);
int method_add_type(PyObject *module);

// ---- ufunc.c ----

int ufunc_add_all(PyObject *module);

// ---- module.c ----

// Calls a function of the package, such as ("weft._dtypes", "as_dtype"), with a tuple's format.
PyObject *call_python(const char *module, const char *name, const char *format, ...);

// Raises NumPy's exception for a failing status unless one is pending. True if none is afterwards.
bool succeeded(wf_status status);
PyObject *none_unless_failed(wf_status status);

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec);

// ---- arguments.c ----
//
// A failure leaves an exception pending and gives a harmless value, as do all conversions after it.
// So a body converts freely, and array_new or `succeeded` finds the exception.

int64_t as_int64(PyObject *object);
int as_axis(PyObject *object); // one beyond an int's range stays out of range
double as_double(PyObject *object);
bool as_flag(PyObject *object);
const char *as_text(PyObject *object);
int as_choice(PyObject *object, const char *parameter, const char *const *choices); // NULL-ended
wf_shape as_shape(PyObject *object); // an integer or a sequence of them
wf_axes as_axes(PyObject *object);   // likewise; None is every axis
wf_axes as_reduced_axes(PyObject *axis, PyObject *keep_dims);
int64_t as_diagonal(PyObject *object); // one past int64 lies outside, as the nearest does
wf_index_mode as_index_mode(PyObject *object);
wf_dtype as_dtype(PyObject *object, wf_dtype for_none); // a DType, or what numpy.dtype takes
PyObject *dtype_object(wf_dtype dtype);
int dtypes_load(void);

// Handles are borrowed, or belong to the current scope.
wf_array as_array(PyObject *object);
wf_array as_terms(PyObject *object);    // a selection by a mask stays uncounted, as an operand does
wf_array as_operand(PyObject *object);  // Python's numbers stay weak
wf_array as_optional(PyObject *object); // and None is wf_none()
// Likewise beside the array `like`, which gives the device, and says whether an integer past 64
// bits is taken as a float.
wf_array as_operand_like(PyObject *object, wf_array like);
wf_array as_optional_like(PyObject *object, wf_array like);
wf_array as_flat_unless_axis(PyObject *object, PyObject *listed, int *axis); // None flattens
wf_array as_indices(PyObject *object, wf_array indexed);
wf_array as_value_for(PyObject *object, wf_array target); // to be stored in its dtype
void as_operands(PyObject *const *objects, int count, wf_array *operands); // beside each other

void as_searched(PyObject *const *objects, wf_array *operands); // the two of isin or searchsorted

// The elements of a sequence, with room for as many results after them. Free it with list_free.
wf_list as_list(PyObject *sequence, wf_array (*convert)(PyObject *));
wf_list
as_leaves(PyObject *tree); // likewise, through nested lists, tuples and dicts, less any None
// Likewise for arrays to join, cast to `dtype` unless that is None, if the rule `casting` allows.
wf_list as_parts(PyObject *sequence, PyObject *dtype, PyObject *casting);
wf_array *list_results(wf_list list);
void list_free(wf_list list);

// Whether as_operand stands a chance, so that an operator need not defer to the other object.
bool is_array_like(PyObject *object);

// ---- array.c ----

// A view holds no value, only where it lies in its base. So it sees every later assignment, and
// never keeps an old value alive to stand in the way of updating the base in place.
typedef struct Array {
    PyObject_HEAD wf_array value; // of a base
    struct Array *base;           // of a view; never a view itself
    wf_region *region;            // likewise
    PyObject *weak_references;
    struct sharers *sharers; // of a base that was exported without a copy
    bool is_foreign;         // of a base that was imported without a copy
    bool is_read_only;
    bool is_computed; // with rank 0 it is a scalar: it has no views, and += makes a new one
} Array;

extern PyTypeObject *array_type;
int array_add_type(PyObject *module);

static inline bool is_array(PyObject *object) {
    return Py_TYPE(object) == array_type;
}

static inline Array *array_base(Array *x) {
    return x->base ? x->base : x;
}

// These take a handle out of the current scope, or raise its error. Of a view that may be written,
// pass a wf_copy.
PyObject *array_new(wf_array value);
PyObject *array_computed(wf_array value);
PyObject *array_tuple(const wf_array *values, size_t count);

// The first two wait for the count of a selection by a mask, and so can raise.
wf_array array_value(Array *x); // a view's belongs to the current scope
wf_shape array_shape(const Array *x);
wf_array array_as_it_is(Array *x);
int array_rank(const Array *x);
bool array_is_scalar(const Array *x);
wf_array array_copy(Array *x);

// Apply a view operation to array_stand_in(x), and give both to array_view. That returns NULL with
// no exception if the operation had to copy.
wf_array array_stand_in(Array *x);
PyObject *array_view(Array *x, wf_array stand_in, wf_array view);
PyObject *array_in_region(Array *x, const wf_region *region); // of its base
// Does all that for a function's body, and falls back on the copy.
PyObject *array_apply_view(PyObject *const *arg, wf_array (*view)(wf_array, PyObject *const *),
                           bool is_read_only);

// These raise and return false on failure.
bool array_check_writable(Array *x);
bool array_assigned(wf_status status); // takes what a wf_set* call returned

// ---- operators.c and indexing.c: the slots of the array type ----

extern const PyType_Slot operator_slots[], indexing_slots[], host_slots[];
int operators_load(void);
bool store_in_place(Array *target, wf_array result); // by the rule of +=; raises on failure
PyObject *elementwise_call(size_t number, PyObject *const *operands, int count);

// ---- host.c ----

// An Array for anything that asarray takes; `dtype` may be WF_NO_DTYPE.
PyObject *array_from(PyObject *object, wf_dtype dtype);

// ---- device.c ----

int device_add_type(PyObject *module);
PyObject *device_object(wf_device *device);
wf_device *as_device(PyObject *object); // borrowed; NULL for None

// Sends the thread's new arrays to `device`, and returns the choice to pass back afterwards.
wf_device *device_choose(wf_device *device);

// ---- dlpack.c ----

bool sharers_remain(const struct sharers *sharers);
void sharers_leave(struct sharers *sharers); // takes NULL

#endif
