// The type of weft.add and its kin. A plain call goes straight to the library, and weft/_ufuncs.py
// has the keywords and the methods.
#include "binding.h"

#include <string.h>
#include <structmember.h>

// Python 3.11 has this protocol, though its stable ABI names it only from 3.12.
#define HAS_VECTORCALL (1UL << 11)
#define COUNT_OF_ARGUMENTS(flagged) ((Py_ssize_t)((flagged) & (SIZE_MAX >> 1)))

typedef struct {
    PyObject_HEAD PyObject *(*vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *);
    size_t number;      // of an elementwise operation
    PyObject *function; // or else what computes it
    PyObject *attributes;
    int inputs;
} Ufunc;

static PyTypeObject *ufunc_type;

static PyObject *call_with_tuple(PyObject *self, PyObject *arguments, PyObject *keywords) {
    const Ufunc *ufunc = (Ufunc *)self;
    if (PyTuple_Size(arguments) != ufunc->inputs || (keywords && PyDict_Size(keywords) > 0))
        return call_python("weft._ufuncs", "call", "(OOO)", self, arguments,
                           keywords ? keywords : Py_None);
    if (ufunc->function) return PyObject_CallObject(ufunc->function, arguments);
    PyObject *operands[3];
    for (int i = 0; i < ufunc->inputs; i++) operands[i] = PyTuple_GetItem(arguments, i);
    return elementwise_call(ufunc->number, operands, ufunc->inputs);
}

__attribute__((noinline)) static PyObject *call_slowly(PyObject *self, PyObject *const *values,
                                                       Py_ssize_t count, PyObject *names) {
    PyObject *arguments = PyTuple_New(count), *keywords = arguments ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; keywords && i < count; i++)
        PyTuple_SetItem(arguments, i, Py_NewRef(values[i]));
    for (Py_ssize_t i = 0; keywords && names && i < PyTuple_Size(names); i++)
        if (PyDict_SetItem(keywords, PyTuple_GetItem(names, i), values[count + i]) < 0)
            Py_CLEAR(keywords);
    PyObject *result = keywords ? call_with_tuple(self, arguments, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(arguments);
    return result;
}

// Whether all that follows the operands is an array as `out`.
static bool has_only_out(const Ufunc *ufunc, PyObject *const *values, Py_ssize_t count,
                         PyObject *names) {
    Py_ssize_t named = names ? PyTuple_Size(names) : 0;
    return named <= 1 && count + named == ufunc->inputs + 1 && is_array(values[ufunc->inputs]) &&
           (!named || PyUnicode_CompareWithASCIIString(PyTuple_GetItem(names, 0), "out") == 0);
}

static bool are_alike(Array *a, Array *b) {
    wf_shape shape = array_shape(a), other = array_shape(b);
    return wf_dtype_of(array_base(a)->value) == wf_dtype_of(array_base(b)->value) &&
           shape.rank == other.rank &&
           memcmp(shape.dims, other.dims, (size_t)shape.rank * sizeof *shape.dims) == 0;
}

static PyObject *call(PyObject *self, PyObject *const *values, size_t flagged, PyObject *names) {
    const Ufunc *ufunc = (Ufunc *)self;
    Py_ssize_t count = COUNT_OF_ARGUMENTS(flagged);
    if (ufunc->function) return call_slowly(self, values, count, names);
    if (count == ufunc->inputs && !names)
        return elementwise_call(ufunc->number, values, ufunc->inputs);
    if (!has_only_out(ufunc, values, count, names)) return call_slowly(self, values, count, names);
    Array *result = (Array *)elementwise_call(ufunc->number, values, ufunc->inputs);
    if (!result) return NULL;
    Array *out = (Array *)values[ufunc->inputs];
    bool is_stored = are_alike(result, out) && store_in_place(out, result->value);
    Py_DECREF(result);
    if (is_stored) return Py_NewRef((PyObject *)out);
    return PyErr_Occurred() ? NULL : call_slowly(self, values, count, names);
}

static Ufunc *allocate(const char *name, int inputs) {
    Ufunc *ufunc = (Ufunc *)PyType_GenericAlloc(ufunc_type, 0);
    if (!ufunc) return NULL;
    ufunc->vectorcall = call;
    ufunc->inputs = inputs;
    ufunc->attributes = Py_BuildValue("{ss}", "__name__", name);
    if (!ufunc->attributes) Py_CLEAR(ufunc);
    return ufunc;
}

static PyObject *ufunc_new(PyTypeObject *Py_UNUSED(type), PyObject *arguments,
                           PyObject *Py_UNUSED(keywords)) {
    const char *name;
    int inputs;
    PyObject *function;
    if (!PyArg_ParseTuple(arguments, "siO", &name, &inputs, &function)) return NULL;
    Ufunc *ufunc = allocate(name, inputs);
    if (ufunc) ufunc->function = Py_NewRef(function);
    return (PyObject *)ufunc;
}

static void ufunc_free(PyObject *self) {
    Py_XDECREF(((Ufunc *)self)->function);
    Py_XDECREF(((Ufunc *)self)->attributes);
    PyObject_Free(self);
    Py_DECREF(ufunc_type);
}

static const char *standard_name(const char *name) {
    if (strcmp(name, "sub") == 0) return "subtract";
    if (strcmp(name, "mul") == 0) return "multiply";
    return strcmp(name, "div") == 0 ? "divide" : name;
}

int ufunc_add_all(PyObject *module) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(Ufunc, vectorcall), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(Ufunc, attributes), READONLY, NULL},
        {"nin", T_INT, offsetof(Ufunc, inputs), READONLY, "How many operands it takes."},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_doc, "An elementwise function, with NumPy's methods."},
                                  {Py_tp_new, ufunc_new},
                                  {Py_tp_dealloc, ufunc_free},
                                  {Py_tp_call, call_with_tuple},
                                  {Py_tp_members, members},
                                  {0}};
    static PyType_Spec spec = {"weft.ufunc", sizeof(Ufunc), 0, HAS_VECTORCALL, slots};
    ufunc_type = add_type(module, &spec);
    for (size_t number = 0; ufunc_type && number < wf_elementwise_count(); number++) {
        const char *name = standard_name(wf_elementwise_name(number));
        Ufunc *ufunc = allocate(name, wf_elementwise_arity(number));
        if (ufunc) ufunc->number = number;
        int status = PyModule_AddObjectRef(module, name, (PyObject *)ufunc);
        Py_XDECREF((PyObject *)ufunc);
        if (status < 0) return -1;
    }
    return ufunc_type ? 0 : -1;
}

// ---- The work of the methods ----

// clang-format off
#define FOLDING(X)                                                                    \
    X(add) X(mul) X(minimum) X(maximum) X(fmin) X(fmax) X(gcd) X(lcm) X(hypot)        \
    X(logaddexp) X(logaddexp2) X(logical_and) X(logical_or) X(logical_xor)            \
    X(bitwise_and) X(bitwise_or) X(bitwise_xor)
// clang-format on

// NULL unless the order of the operands does not matter.
static wf_operation as_operation(PyObject *object) {
    if (Py_TYPE(object) != ufunc_type || ((Ufunc *)object)->function) return NULL;
    const char *name = wf_elementwise_name(((Ufunc *)object)->number);
#define MATCH(own) \
    if (strcmp(name, #own) == 0) return wf_##own;
    FOLDING(MATCH)
    return NULL;
}

static PyObject *is_reorderable(PyObject *const *arg) {
    return PyBool_FromLong(as_operation(arg[0]) != NULL);
}

static wf_array fold(PyObject *const *arg) {
    return wf_fold(as_operation(arg[0]), as_array(arg[1]), as_axis(arg[2]));
}

static wf_array accumulate(PyObject *const *arg) {
    return wf_accumulate(as_operation(arg[0]), as_array(arg[1]), as_axis(arg[2]));
}

static wf_array reduceat(PyObject *const *arg) {
    wf_operation operation = as_operation(arg[0]);
    wf_array x = as_array(arg[1]), indices = as_indices(arg[2], x);
    int axis = as_axis(arg[3]);
    return WITHOUT_GIL(wf_reduceat(operation, x, indices, axis));
}

static wf_array scatter_with(PyObject *const *arg) {
    wf_operation operation = as_operation(arg[0]);
    wf_array x = as_array(arg[1]), indices = as_array(arg[2]), values = as_operand_like(arg[3], x);
    return WITHOUT_GIL(wf_scatter_with(operation, x, indices, values));
}

const struct function ufunc_functions[] = {
    {DOC("_is_reorderable(operation, /)", "Whether the four below take it."),
     .call = is_reorderable},
    {DOC("_fold(operation, x, axis, /)", "See ufunc.reduce."), .compute = fold},
    {DOC("_accumulate(operation, x, axis, /)", "See ufunc.accumulate."), .create = accumulate},
    {DOC("_reduceat(operation, x, indices, axis, /)", "See ufunc.reduceat."), .create = reduceat},
    {DOC("_scatter_with(operation, x, indices, values, /)", "See ufunc.at."),
     .create = scatter_with},
    {0},
};
