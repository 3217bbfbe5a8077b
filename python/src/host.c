// Between arrays and the host: asarray, reading, printing and evaluation.
#include "binding.h"

#include <string.h>

// ---- To the device ----

// The dtype of a buffer in the machine's byte order, from the struct module's code for it.
static wf_dtype buffer_dtype(const Py_buffer *buffer) {
    const char *code = buffer->format ? buffer->format : "B";
    if (strlen(code) != 1 || buffer->itemsize < 1 || buffer->itemsize > 8) return WF_NO_DTYPE;
    static const char *const codes[] = {[WF_BOOLEAN] = "?",
                                        [WF_UNSIGNED] = "BHILQN",
                                        [WF_SIGNED] = "bhilqn",
                                        [WF_FLOATING] = "efd"};
    for (wf_dtype_kind kind = 0; kind < sizeof codes / sizeof *codes; kind++)
        if (strchr(codes[kind], *code)) return wf_dtype_find(kind, (size_t)buffer->itemsize);
    return WF_NO_DTYPE;
}

// A NumPy scalar becomes a launch argument, like a Python number, but keeps its dtype.
static wf_array scalar_constant(PyObject *scalar, wf_dtype dtype) {
    PyObject *number = wf_dtype_is_float(dtype) ? PyNumber_Float(scalar) : PyNumber_Long(scalar);
    wf_array constant = number ? wf_full(as_operand(number), dtype, WF_SHAPE()) : wf_none();
    Py_XDECREF(number);
    return constant;
}

// Gives wf_none() if the object is not a dense buffer of a known dtype. `bits_of` is the dtype to
// read its bytes as, or WF_NO_DTYPE for its own.
static wf_array upload_buffer(PyObject *object, wf_dtype bits_of) {
    Py_buffer buffer;
    if (!PyObject_CheckBuffer(object) || PyBytes_Check(object)) return wf_none();
    if (PyObject_GetBuffer(object, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) {
        PyErr_Clear();
        return wf_none();
    }
    wf_dtype dtype = bits_of == WF_NO_DTYPE ? buffer_dtype(&buffer) : bits_of;
    wf_shape shape = {.rank = buffer.ndim};
    for (int axis = 0; axis < buffer.ndim && axis < WF_MAX_RANK; axis++)
        shape.dims[axis] = buffer.shape[axis];
    wf_array value = wf_none();
    if (wf_dtype_size(dtype) != (size_t)buffer.itemsize)
        value = wf_none();
    else if (shape.rank == 0 && bits_of == WF_NO_DTYPE && PyNumber_Check(object))
        value = scalar_constant(object, dtype);
    else
        value = WITHOUT_GIL(wf_from_host(buffer.buf, dtype, shape));
    PyBuffer_Release(&buffer);
    return value;
}

static PyObject *convert(PyObject *object, wf_dtype dtype) {
    // NumPy's float64 scalars are Python floats, and take the default float as those do.
    if (PyFloat_Check(object) && dtype == WF_NO_DTYPE)
        return array_new(wf_full(wf_float(as_double(object)), dtype, WF_SHAPE()));
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object)) {
        bool wants_float = wf_dtype_is_float(dtype);
        wf_array number = wants_float ? wf_float(as_double(object)) : as_operand(object);
        return array_new(wf_full(number, dtype, WF_SHAPE()));
    }
    wf_array uploaded = upload_buffer(object, WF_NO_DTYPE);
    if (uploaded.kind != WF_KIND_NONE || PyErr_Occurred()) return array_new(uploaded);
    PyObject *wanted = dtype == WF_NO_DTYPE ? Py_NewRef(Py_None) : dtype_object(dtype);
    return call_python("weft._host", "convert", "(ON)", object, wanted);
}

PyObject *array_from(PyObject *object, wf_dtype dtype) {
    if (PyErr_Occurred()) return NULL;
    Array *x = (Array *)(is_array(object) ? Py_NewRef(object) : convert(object, dtype));
    if (!x || dtype == WF_NO_DTYPE || dtype == wf_dtype_of(array_base(x)->value))
        return (PyObject *)x;
    wf_array cast = wf_astype(array_as_it_is(x), dtype);
    // Stored now, or every use would read the upload in its wider dtype.
    bool is_upload = !is_array(object) && array_rank(x) > 0;
    Py_DECREF(x);
    return !is_upload || succeeded(WITHOUT_GIL(wf_eval(cast))) ? array_new(cast) : NULL;
}

// A copy of `x`, on `device` unless that is NULL; or `x` itself if that will do.
static PyObject *place(Array *x, wf_device *device, bool must_copy) {
    if (device && device != wf_device_of(array_base(x)->value)) {
        wf_array value = array_value(x);
        return array_new(WITHOUT_GIL(wf_to_device(value, device)));
    }
    return must_copy ? array_new(array_copy(x)) : Py_NewRef((PyObject *)x);
}

static PyObject *converted(PyObject *object, PyObject *dtype, PyObject *device, bool must_copy) {
    Array *x = (Array *)array_from(object, as_dtype(dtype, WF_NO_DTYPE));
    if (!x) return NULL;
    PyObject *result = place(x, as_device(device), must_copy && (PyObject *)x == object);
    Py_DECREF(x);
    return result;
}

static PyObject *asarray(PyObject *const *arg) {
    bool must_copy = as_flag(arg[4]), must_share = !must_copy && arg[4] != Py_None;
    if (must_share && !is_array(arg[0]))
        return call_python("weft._host", "share_from", "(OOO)", arg[0], arg[1], arg[3]);
    bool is_scalar = is_array(arg[0]) && array_is_scalar((Array *)arg[0]);
    PyObject *result = converted(arg[0], arg[1], arg[3], must_copy || (is_scalar && !must_share));
    if (!result || !must_share || result == arg[0]) return result;
    Py_DECREF(result);
    return PyErr_Format(PyExc_ValueError, "another dtype or device needs a copy, but copy=False");
}

static PyObject *astype(PyObject *const *arg) {
    if (arg[1] == Py_None) return PyErr_Format(PyExc_TypeError, "astype() needs a dtype");
    if (arg[3] != Py_None)
        Py_XDECREF(call_python("weft._casting", "cast", "(OOO)", arg[0], arg[1], arg[3]));
    return converted(arg[0], arg[1], arg[6], as_flag(arg[5]));
}

static PyObject *copy(PyObject *const *arg) {
    return converted(arg[0], Py_None, Py_None, true);
}

static PyObject *to_device(PyObject *const *arg) {
    if (arg[2] != Py_None) return PyErr_Format(PyExc_ValueError, "to_device() takes no stream");
    return as_device(arg[1]) || !PyErr_Occurred() ? converted(arg[0], Py_None, arg[1], false)
                                                  : NULL;
}

static wf_array from_bits(PyObject *const *arg) {
    wf_dtype dtype = as_dtype(arg[1], WF_NO_DTYPE);
    return PyErr_Occurred() ? wf_none() : upload_buffer(arg[0], dtype);
}

static PyObject *unpickle(PyObject *const *arg) {
    return call_python("weft._host", "unpickle", "(OO)", arg[0], arg[1]);
}

// ---- To the host ----

static PyObject *read_into(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    Py_buffer buffer;
    if (PyErr_Occurred() || PyObject_GetBuffer(arg[1], &buffer, PyBUF_WRITABLE) < 0) return NULL;
    wf_status status = WITHOUT_GIL(wf_read(x, buffer.buf, (size_t)buffer.len));
    PyBuffer_Release(&buffer);
    return none_unless_failed(status);
}

static const char reading_name[] = "weft.reading";

static void reading_end(PyObject *capsule) {
    wf_reading_end(PyCapsule_GetPointer(capsule, reading_name));
}

static PyObject *reading_begin(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    wf_reading *reading;
    if (PyErr_Occurred() || !succeeded(WITHOUT_GIL(wf_reading_begin(x, &reading)))) return NULL;
    PyObject *capsule = PyCapsule_New(reading, reading_name, reading_end);
    if (!capsule) wf_reading_end(reading);
    return capsule;
}

static PyObject *reading_is_ready(PyObject *const *arg) {
    wf_reading *reading = PyCapsule_GetPointer(arg[0], reading_name);
    return reading ? PyBool_FromLong(WITHOUT_GIL(wf_reading_is_ready(reading))) : NULL;
}

static PyObject *reading_collect(PyObject *const *arg) {
    wf_reading *reading = PyCapsule_GetPointer(arg[0], reading_name);
    Py_buffer buffer;
    if (!reading || PyObject_GetBuffer(arg[1], &buffer, PyBUF_WRITABLE) < 0) return NULL;
    wf_status status = WITHOUT_GIL(wf_reading_collect(reading, buffer.buf, (size_t)buffer.len));
    PyBuffer_Release(&buffer);
    return none_unless_failed(status);
}

static PyObject *read_number(wf_array x) {
    wf_dtype dtype = wf_dtype_of(x);
    if (wf_dtype_is_float(dtype)) {
        double real;
        return succeeded(WITHOUT_GIL(wf_item(x, &real))) ? PyFloat_FromDouble(real) : NULL;
    }
    if (dtype == WF_UINT64) {
        uint64_t large;
        return succeeded(WITHOUT_GIL(wf_item(x, &large))) ? PyLong_FromUnsignedLongLong(large)
                                                          : NULL;
    }
    int64_t integer;
    if (!succeeded(WITHOUT_GIL(wf_item(x, &integer)))) return NULL;
    return dtype == WF_BOOL ? PyBool_FromLong(integer) : PyLong_FromLongLong(integer);
}

static PyObject *only_element(PyObject *x, PyObject *exception, const char *problem) {
    wf_scope scope = wf_scope_begin();
    wf_array value = as_array(x);
    PyObject *number = NULL;
    if (succeeded(wf_check(value)))
        number = wf_size(value) == 1 ? read_number(value)
                                     : PyErr_Format(exception, problem, (long long)wf_size(value));
    wf_scope_end(scope);
    return number;
}

static PyObject *item(PyObject *const *arg) {
    return only_element(arg[0], PyExc_ValueError, "an array of %lld elements is not one number");
}

static PyObject *to_number(PyObject *x, PyObject *(*convert_number)(PyObject *)) {
    PyObject *number =
        only_element(x, PyExc_TypeError, "an array of %lld elements is not a number");
    PyObject *result = number ? convert_number(number) : NULL;
    Py_XDECREF(number);
    return result;
}

static PyObject *to_int(PyObject *x) {
    return to_number(x, PyNumber_Long);
}

static PyObject *to_float(PyObject *x) {
    return to_number(x, PyNumber_Float);
}

static PyObject *to_index(PyObject *x) {
    wf_dtype dtype = wf_dtype_of(array_base((Array *)x)->value);
    if (wf_dtype_is_integer(dtype) && array_rank((Array *)x) == 0) return to_int(x);
    return PyErr_Format(PyExc_TypeError, "only an integer array of rank 0 can stand for an index");
}

static int to_bool(PyObject *x) {
    PyObject *number = only_element(
        x, PyExc_ValueError,
        "the truth value of an array of %lld elements is ambiguous: use x.any() or x.all()");
    int truth = number ? PyObject_IsTrue(number) : -1;
    Py_XDECREF(number);
    return truth;
}

// ---- Text ----

static PyObject *format(PyObject *x, wf_text_style style) {
    wf_scope scope = wf_scope_begin();
    wf_array value = array_value((Array *)x);
    const char *text;
    wf_status status = WITHOUT_GIL(wf_format(value, style, &text));
    wf_scope_end(scope);
    return succeeded(status) ? PyUnicode_FromString(text) : NULL;
}

static PyObject *to_repr(PyObject *x) {
    return format(x, WF_REPR);
}

static PyObject *to_str(PyObject *x) {
    return format(x, WF_STR);
}

// ---- Evaluation ----

static PyObject *eval(PyObject *const *arg) {
    wf_list arrays = as_leaves(arg[0]);
    wf_status status = PyErr_Occurred() ? WF_OK : WITHOUT_GIL(wf_eval_all(arrays));
    list_free(arrays);
    return none_unless_failed(status);
}

static PyObject *explain(PyObject *const *arg) {
    wf_list arrays = as_leaves(arg[0]);
    const char *text = "";
    wf_status status = PyErr_Occurred() ? WF_OK : wf_explain_all(arrays, &text);
    list_free(arrays);
    return succeeded(status) ? PyUnicode_FromString(text) : NULL;
}

static PyObject *wait_for_device(PyObject *const *Py_UNUSED(arg)) {
    return none_unless_failed(WITHOUT_GIL(wf_sync()));
}

const struct function host_functions[] = {
    {DOC("asarray(obj, /, dtype=None, order=None, *, device=None, copy=None)",
         "An array from numbers, nested sequences, a buffer or a DLPack producer.\n\n"
         "Anything but a Weft array is copied during the call, unless copy=False."),
     .call = asarray, .takes_order = true},
    {DOC("astype(x, /, dtype, order='K', casting=None, subok=True, copy=True, *, device=None)",
         "Cast. Floats become integers by truncating and saturating, with 0 for NaN."),
     .call = astype, .takes_order = true},
    {DOC("copy(x, /, order='K', subok=False)",
         "The same elements, dense, and unaffected by assignments to x."),
     .call = copy, .takes_order = true},
    {DOC("to_device(x, device, /, *, stream=None)", "The array on a device, by way of the host."),
     .call = to_device},
    {DOC("eval(*arrays)", "Start computing and storing the arrays together, and do not wait."),
     .call = eval},
    {DOC("sync(device=None)", "Wait for all the work started on the device."),
     .call = wait_for_device},
    {DOC("explain(*arrays)", "The kernels that eval would launch, and the reason for each cut."),
     .call = explain},
    {DOC("_item(x, /)", "The only element, as a Python number."), .call = item},
    {DOC("_from_bits(buffer, dtype, /)", "An array of a dense buffer's bytes."),
     .create = from_bits},
    {DOC("_upload(buffer, dtype, /)", "What a pickled array names."), .call = unpickle},
    {DOC("_reading_begin(x, /)", "Start a read, and give its capsule."), .call = reading_begin},
    {DOC("_reading_is_ready(reading, /)", "Whether its array is computed."),
     .call = reading_is_ready},
    {DOC("_reading_collect(reading, buffer, /)", "Copy its elements into a dense buffer."),
     .call = reading_collect},
    {DOC("_read_into(x, buffer, /)", "Copy the elements into a dense buffer."), .call = read_into},
    {0},
};

const PyType_Slot host_slots[] = {
    {Py_nb_bool, to_bool},
    {Py_nb_int, to_int},
    {Py_nb_float, to_float},
    {Py_nb_index, to_index},
    {Py_tp_repr, to_repr},
    {Py_tp_str, to_str},
    {0},
};
