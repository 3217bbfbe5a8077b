// Making arrays, and asking about dtypes.
#include "binding.h"

static wf_array zeros(PyObject *const *arg) {
    return wf_zeros(as_dtype(arg[1], WF_NO_DTYPE), as_shape(arg[0]));
}

static wf_array ones(PyObject *const *arg) {
    return wf_ones(as_dtype(arg[1], WF_NO_DTYPE), as_shape(arg[0]));
}

// An integer of any size can fill an array of floats.
static wf_array fill_value(PyObject *object, wf_dtype dtype) {
    bool is_float = wf_dtype_is_float(dtype);
    return is_float && PyLong_Check(object) ? wf_float(as_double(object)) : as_operand(object);
}

static wf_array full(PyObject *const *arg) {
    wf_dtype dtype = as_dtype(arg[2], WF_NO_DTYPE);
    return wf_full(fill_value(arg[1], dtype), dtype, as_shape(arg[0]));
}

// `options` are (dtype, order, subok, shape, device); `value` is NULL for `number`.
static wf_array filled_like(PyObject *model, PyObject *value, int number,
                            PyObject *const *options) {
    wf_array x = as_array(model);
    if (!succeeded(wf_check(x))) return x;
    wf_dtype dtype = as_dtype(options[0], wf_dtype_of(x));
    wf_device *device = as_device(options[4]);
    wf_device *previous = device_choose(device ? device : wf_device_of(x));
    wf_array filled = wf_full(value ? fill_value(value, dtype) : wf_int(number), dtype,
                              options[3] == Py_None ? wf_shape_of(x) : as_shape(options[3]));
    device_choose(previous);
    return filled;
}

static wf_array zeros_like(PyObject *const *arg) {
    return filled_like(arg[0], NULL, 0, arg + 1);
}

static wf_array ones_like(PyObject *const *arg) {
    return filled_like(arg[0], NULL, 1, arg + 1);
}

static wf_array full_like(PyObject *const *arg) {
    return filled_like(arg[0], arg[1], 0, arg + 2);
}

// A host number, also from a NumPy scalar or an array of rank 0.
static wf_array as_number(PyObject *object) {
    if (PyErr_Occurred()) return wf_none();
    PyObject *integer = PyFloat_Check(object) ? NULL : PyNumber_Index(object);
    if (!integer) {
        PyErr_Clear();
        return wf_float(as_double(object));
    }
    wf_array number = as_operand(integer);
    Py_DECREF(integer);
    return number;
}

static wf_array arange(PyObject *const *arg) {
    bool has_stop = arg[1] != Py_None;
    return wf_arange(has_stop && arg[0] != Py_None ? as_number(arg[0]) : wf_int(0),
                     as_number(arg[has_stop]), arg[2] == Py_None ? wf_int(1) : as_number(arg[2]),
                     as_dtype(arg[3], WF_NO_DTYPE));
}

static wf_array linspace(PyObject *const *arg) {
    return wf_linspace(as_double(arg[0]), as_double(arg[1]), as_int64(arg[2]), as_flag(arg[4]),
                       as_dtype(arg[3], WF_NO_DTYPE));
}

static wf_array eye(PyObject *const *arg) {
    return wf_eye(as_int64(arg[0]), as_int64(arg[arg[1] != Py_None]), as_diagonal(arg[2]),
                  as_dtype(arg[3], WF_NO_DTYPE));
}

static wf_array tril(PyObject *const *arg) {
    return wf_tril(as_array(arg[0]), as_diagonal(arg[1]));
}

static wf_array triu(PyObject *const *arg) {
    return wf_triu(as_array(arg[0]), as_diagonal(arg[1]));
}

static PyObject *meshgrid(PyObject *const *arg) {
    bool cartesian = as_choice(arg[1], "indexing", (const char *[]){"ij", "xy", NULL});
    wf_list vectors = as_list(arg[0], as_array);
    wf_array *grids = list_results(vectors);
    if (!PyErr_Occurred()) wf_meshgrid(vectors, cartesian, grids);
    PyObject *tuple = array_tuple(grids, vectors.count);
    list_free(vectors);
    return tuple;
}

// ---- Dtypes ----

static wf_dtype dtype_of(PyObject *object) {
    if (is_array(object)) return wf_dtype_of(array_base((Array *)object)->value);
    if (PyErr_Occurred() || object == Py_None) return WF_NO_DTYPE;
    PyObject *known = call_python("weft._dtypes", "dtype_of", "(O)", object);
    wf_dtype dtype = known ? as_dtype(known, WF_NO_DTYPE) : WF_NO_DTYPE;
    Py_XDECREF(known);
    return dtype;
}

static PyObject *can_cast(PyObject *const *arg) {
    static const char *const rules[] = {"no", "equiv", "safe", "same_kind", "unsafe", NULL};
    wf_dtype from = dtype_of(arg[0]), to = as_dtype(arg[1], WF_NO_DTYPE);
    bool is_allowed[] = {from == to, from == to, wf_can_cast(from, to),
                         wf_dtype_describe(from)->kind <= wf_dtype_describe(to)->kind, true};
    int rule = as_choice(arg[2], "casting", rules);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(is_allowed[rule]);
}

static PyObject *default_float(PyObject *const *Py_UNUSED(arg)) {
    return dtype_object(wf_default_float(NULL));
}

// Of a weak number only the kind matters.
static wf_array type_operand(PyObject *object) {
    if (PyLong_CheckExact(object)) return wf_int(0);
    if (PyFloat_CheckExact(object) || PyLong_Check(object) || is_array(object))
        return as_operand(object);
    wf_dtype dtype = dtype_of(object);
    return dtype == WF_NO_DTYPE ? wf_none() : wf_zeros(dtype, WF_SHAPE());
}

static PyObject *result_type(PyObject *const *arg) {
    if (PyTuple_Size(arg[0]) == 0)
        return PyErr_Format(PyExc_ValueError, "result_type() needs an array, a dtype or a number");
    wf_list operands = as_list(arg[0], type_operand);
    wf_dtype dtype = wf_result_type(operands);
    list_free(operands);
    return dtype_object(dtype);
}

#define LIKE ", order='K', subok=True, shape=None, *, device=None)"

const struct function creation_functions[] = {
    {DOC("zeros(shape, dtype=None, order='C', *, device=None)",
         "Zeros, of the default float dtype unless one is named."),
     .create = zeros, .takes_order = true},
    {DOC("ones(shape, dtype=None, order='C', *, device=None)", "Ones, as zeros."), .create = ones,
     .takes_order = true},
    {DOC("empty(shape, dtype=None, order='C', *, device=None)", "The same as zeros."),
     .create = zeros, .takes_order = true},
    {DOC("full(shape, fill_value, dtype=None, order='C', *, device=None)", "One value everywhere."),
     .create = full, .takes_order = true},
    {DOC("zeros_like(x, /, dtype=None" LIKE, "Zeros in the shape of x."), .create = zeros_like,
     .takes_order = true},
    {DOC("ones_like(x, /, dtype=None" LIKE, "Ones in the shape of x."), .create = ones_like,
     .takes_order = true},
    {DOC("empty_like(x, /, dtype=None" LIKE, "The same as zeros_like."), .create = zeros_like,
     .takes_order = true},
    {DOC("full_like(x, /, fill_value, dtype=None" LIKE, "One value in the shape of x."),
     .create = full_like, .takes_order = true},
    {DOC("arange(start=None, stop=None, step=1, dtype=None, *, device=None)",
         "start, start + step, ... short of stop."),
     .create = arange},
    {DOC("_linspace(start, stop, num, dtype, endpoint, /, device=None)", "See weft.linspace."),
     .create = linspace},
    {DOC("eye(N, M=None, k=0, dtype=None, order='C', *, device=None)", "Ones on diagonal k."),
     .create = eye, .takes_order = true},
    {DOC("tril(x, /, k=0)", "Zeros above diagonal k of the last two axes."), .create = tril},
    {DOC("triu(x, /, k=0)", "Zeros below diagonal k of the last two axes."), .create = triu},
    {DOC("_meshgrid(arrays, indexing, /)", "See weft.meshgrid."), .call = meshgrid},
    {DOC("can_cast(from_, to, casting='safe')",
         "Whether the rule allows the cast. 'safe' keeps every value."),
     .call = can_cast},
    {DOC("_default_float(device=None)", "float64, or float32 where the device lacks that."),
     .call = default_float},
    {DOC("result_type(*arrays_and_dtypes)", "The dtype that promotion gives."),
     .call = result_type},
    {0},
};
