// From Python's objects to the arguments of the C API.
#include "binding.h"

#include <string.h>

// ---- Numbers, text and shapes ----

int64_t as_int64(PyObject *object) {
    if (PyErr_Occurred()) return 0;
    int64_t value = PyLong_AsLongLong(object);
    return value == -1 && PyErr_Occurred() ? 0 : value;
}

static int narrow_axis(int64_t axis) {
    return axis == (int)axis ? (int)axis : INT32_MAX;
}

int as_axis(PyObject *object) {
    return narrow_axis(as_int64(object));
}

double as_double(PyObject *object) {
    return PyErr_Occurred() ? 0 : PyFloat_AsDouble(object);
}

bool as_flag(PyObject *object) {
    return object != Py_False && !PyErr_Occurred() && PyObject_IsTrue(object) > 0;
}

const char *as_text(PyObject *object) {
    const char *text = "";
    return !PyErr_Occurred() && PyArg_Parse(object, "s", &text) ? text : "";
}

int as_choice(PyObject *object, const char *parameter, const char *const *choices) {
    const char *text = as_text(object);
    if (PyErr_Occurred()) return 0;
    char known[256] = "";
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0) return i;
    for (size_t i = 0, used = 0; choices[i]; i++, used = strlen(known))
        PyOS_snprintf(known + used, sizeof known - used, "%s'%s'", i ? ", " : "", choices[i]);
    PyErr_Format(PyExc_ValueError, "%s is %R, and must be one of %s", parameter, object, known);
    return 0;
}

// Arrays have __index__ whatever their rank, and a length only when they hold a sequence.
static bool is_one_integer(PyObject *object) {
    if (PyLong_CheckExact(object)) return true;
    if (PyTuple_Check(object) || PyList_Check(object)) return false;
    if (PyObject_Size(object) >= 0) return false;
    PyErr_Clear();
    return true;
}

wf_shape as_shape(PyObject *object) {
    wf_shape shape = {0};
    if (PyErr_Occurred()) return shape;
    if (is_one_integer(object)) return (wf_shape){1, {as_int64(object)}};
    PyObject *items = PySequence_Tuple(object);
    if (!items) return shape;
    Py_ssize_t count = PyTuple_Size(items);
    if (count > WF_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "an array has at most %d axes, not %zd", WF_MAX_RANK, count);
    else
        shape.rank = (int)count;
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = as_int64(PyTuple_GetItem(items, i));
    Py_DECREF(items);
    return shape;
}

wf_axes as_axes(PyObject *object) {
    if (object == Py_None) return WF_ALL;
    wf_shape numbers = as_shape(object);
    wf_axes axes = {.count = numbers.rank};
    for (int i = 0; i < numbers.rank; i++) axes.axes[i] = narrow_axis(numbers.dims[i]);
    return axes;
}

wf_axes as_reduced_axes(PyObject *axis, PyObject *keep_dims) {
    wf_axes axes = as_axes(axis);
    axes.keep_dims = as_flag(keep_dims);
    return axes;
}

int64_t as_diagonal(PyObject *object) {
    return PyErr_Occurred() ? 0 : PyNumber_AsSsize_t(object, NULL);
}

wf_index_mode as_index_mode(PyObject *object) {
    static const char *const modes[] = {
        [WF_INDEX_RAISE] = "raise", [WF_INDEX_WRAP] = "wrap", [WF_INDEX_CLIP] = "clip", NULL};
    return as_choice(object, "mode", modes);
}

// ---- Dtypes ----

static PyObject *dtype_objects[WF_DTYPE_COUNT];

int dtypes_load(void) {
    static const char letters[] = {
        [WF_BOOLEAN] = 'b', [WF_UNSIGNED] = 'u', [WF_SIGNED] = 'i', [WF_FLOATING] = 'f'};
    for (wf_dtype dtype = 0; dtype < WF_DTYPE_COUNT; dtype++) {
        const wf_dtype_info *info = wf_dtype_describe(dtype);
        dtype_objects[dtype] =
            call_python("weft._dtypes", "register", "(sCisiiLKs)", info->name, letters[info->kind],
                        info->size, info->kernel_name, info->fraction_bits, info->max_exponent,
                        (long long)info->lowest, (unsigned long long)info->highest, info->npy_name);
        if (!dtype_objects[dtype]) return -1;
    }
    return 0;
}

PyObject *dtype_object(wf_dtype dtype) {
    if (dtype < WF_DTYPE_COUNT && !PyErr_Occurred()) return Py_NewRef(dtype_objects[dtype]);
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_TypeError, "these have no dtype in common");
    return NULL;
}

static wf_dtype find_dtype(const PyObject *object) {
    wf_dtype dtype = 0;
    while (dtype < WF_DTYPE_COUNT && dtype_objects[dtype] != object) dtype++;
    return dtype;
}

wf_dtype as_dtype(PyObject *object, wf_dtype for_none) {
    if (object == Py_None || PyErr_Occurred()) return for_none;
    wf_dtype dtype = find_dtype(object);
    if (dtype != WF_NO_DTYPE) return dtype;
    if (object == (PyObject *)&PyFloat_Type) return wf_default_float(NULL); // it names no precision
    PyObject *known = call_python("weft._dtypes", "as_dtype", "(O)", object);
    if (!known) return for_none;
    dtype = find_dtype(known);
    Py_DECREF(known);
    return dtype;
}

// ---- Arrays ----

wf_array as_array(PyObject *object) {
    if (PyErr_Occurred()) return wf_none();
    if (is_array(object)) return array_value((Array *)object);
    PyObject *converted = array_from(object, WF_NO_DTYPE);
    if (!converted) return wf_none();
    wf_array value = wf_copy(array_value((Array *)converted));
    Py_DECREF(converted);
    return value;
}

wf_array as_terms(PyObject *object) {
    return is_array(object) && !PyErr_Occurred() ? array_as_it_is((Array *)object)
                                                 : as_array(object);
}

static bool is_float_array(wf_array x) {
    return x.kind == WF_KIND_HANDLE && wf_dtype_is_float(wf_dtype_of(x));
}

static wf_array weak_integer(PyObject *object, wf_array like) {
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow) return wf_int(value);
    if (is_float_array(like)) return wf_float(PyLong_AsDouble(object));
    uint64_t large = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred()) return wf_uint(large);
    PyErr_Clear();
    double nearest = PyLong_AsDouble(object);
    if (PyErr_Occurred()) nearest = overflow * (double)INFINITY;
    PyErr_Clear();
    return wf_huge_int(nearest);
}

wf_array as_operand_like(PyObject *object, wf_array like) {
    if (PyErr_Occurred()) return wf_none();
    if (PyFloat_CheckExact(object)) return wf_float(PyFloat_AsDouble(object));
    if (PyBool_Check(object)) return wf_bool(object == Py_True);
    if (PyLong_Check(object)) return weak_integer(object, like);
    // NumPy's float64 scalars come from the likes of np.sqrt(64), and ask for no precision.
    if (PyFloat_Check(object) && wf_default_float(wf_device_of(like)) != WF_FLOAT64)
        return wf_float(PyFloat_AsDouble(object));
    if (is_array(object) || like.kind != WF_KIND_HANDLE) return as_terms(object);
    wf_device *previous = device_choose(wf_device_of(like));
    wf_array value = as_array(object);
    device_choose(previous);
    return value;
}

// An empty list has no element to say that it holds integers.
wf_array as_indices(PyObject *object, wf_array indexed) {
    wf_array indices = as_operand_like(object, indexed);
    bool is_list = PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
    return is_list && wf_size(indices) == 0 ? wf_astype(indices, WF_INT64) : indices;
}

// A list takes the target's dtype element by element, so that no integer passes through a float.
wf_array as_value_for(PyObject *object, wf_array target) {
    if (!PyList_Check(object) && !PyTuple_Check(object)) return as_operand_like(object, target);
    wf_device *previous = device_choose(wf_device_of(target));
    PyObject *converted = array_from(object, wf_dtype_of(target));
    device_choose(previous);
    wf_array value = converted ? wf_copy(as_array(converted)) : wf_none();
    Py_XDECREF(converted);
    return value;
}

void as_operands(PyObject *const *objects, int count, wf_array *operands) {
    wf_array like = wf_none();
    for (int i = 0; i < count; i++)
        if (is_array(objects[i])) like = array_base((Array *)objects[i])->value;
    for (int i = 0; i < count; i++) operands[i] = as_operand_like(objects[i], like);
}

// A float is rounded as a list beside it was, or it would not find itself there.
void as_searched(PyObject *const *objects, wf_array *operands) {
    as_operands(objects, 2, operands);
    for (int i = 0; i < 2; i++) {
        bool is_beside_list = PyList_Check(objects[1 - i]) || PyTuple_Check(objects[1 - i]);
        if (operands[i].kind == WF_KIND_FLOAT && is_beside_list && is_float_array(operands[1 - i]))
            operands[i] = wf_copy(operands[i]);
    }
}

wf_array as_operand(PyObject *object) {
    return as_operand_like(object, wf_none());
}

wf_array as_optional(PyObject *object) {
    return object == Py_None ? wf_none() : as_operand(object);
}

wf_array as_optional_like(PyObject *object, wf_array like) {
    return object == Py_None ? wf_none() : as_operand_like(object, like);
}

wf_array as_flat_unless_axis(PyObject *object, PyObject *listed, int *axis) {
    *axis = listed == Py_None ? 0 : as_axis(listed);
    return listed == Py_None ? wf_flatten(as_array(object)) : as_array(object);
}

bool is_array_like(PyObject *object) {
    if (is_array(object) || PyFloat_Check(object) || PyLong_Check(object)) return true;
    if (PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object)) return true;
    if (PyBytes_Check(object) || PyUnicode_Check(object)) return false;
    return PyObject_CheckBuffer(object) || PyObject_HasAttrString(object, "__dlpack__");
}

wf_list as_list(PyObject *sequence, wf_array (*convert)(PyObject *)) {
    PyObject *objects = PyErr_Occurred() ? NULL : PySequence_Tuple(sequence);
    if (!objects) return wf_list_of(NULL, 0);
    Py_ssize_t count = PyTuple_Size(objects);
    wf_array *items = PyMem_Calloc(2 * (size_t)count + 1, sizeof *items);
    if (!items) PyErr_NoMemory();
    // Unless the caller holds this very tuple, its arrays may end with it, so take second handles.
    for (Py_ssize_t i = 0; items && i < count; i++) {
        items[i] = convert(PyTuple_GetItem(objects, i));
        if (items[i].kind == WF_KIND_HANDLE && objects != sequence) items[i] = wf_copy(items[i]);
    }
    Py_DECREF(objects);
    return wf_list_of(items, items ? (size_t)count : 0);
}

wf_list as_parts(PyObject *sequence, PyObject *dtype, PyObject *casting) {
    if (dtype == Py_None || PyErr_Occurred()) return as_list(sequence, as_array);
    PyObject *cast = call_python("weft._casting", "cast_all", "(OOO)", sequence, dtype, casting);
    wf_list list = as_list(cast, as_array);
    Py_XDECREF(cast);
    return list;
}

static bool collect_leaves(PyObject *tree,
                           PyObject *leaves) { // NOLINT(*-recursion): Python bounds it
    if (!PyList_Check(tree) && !PyTuple_Check(tree) && !PyDict_Check(tree))
        return tree == Py_None || PyList_Append(leaves, tree) == 0;
    if (Py_EnterRecursiveCall(" in a nest of arrays")) return false;
    PyObject *items = PyDict_Check(tree) ? PyDict_Values(tree) : PySequence_List(tree);
    bool is_good = items != NULL;
    for (Py_ssize_t i = 0; is_good && i < PyList_Size(items); i++)
        is_good = collect_leaves(PyList_GetItem(items, i), leaves);
    Py_XDECREF(items);
    Py_LeaveRecursiveCall();
    return is_good;
}

wf_list as_leaves(PyObject *tree) {
    PyObject *leaves = PyErr_Occurred() ? NULL : PyList_New(0);
    wf_list list =
        leaves && collect_leaves(tree, leaves) ? as_list(leaves, as_array) : wf_list_of(NULL, 0);
    Py_XDECREF(leaves);
    return list;
}

wf_array *list_results(wf_list list) {
    return list.items ? (wf_array *)list.items + list.count : NULL;
}

void list_free(wf_list list) {
    PyMem_Free((void *)list.items);
}
