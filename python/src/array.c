// The array object: who owns its handle, how views follow their base, and its properties.
#include "binding.h"

#include <string.h>
#include <structmember.h>

PyTypeObject *array_type;

// ---- Making and ending ----

static Array *allocate(size_t extra_bytes) {
    Array *x = PyObject_Malloc(sizeof *x + extra_bytes);
    if (!x) return (Array *)PyErr_NoMemory();
    *x = (Array){.value = wf_none()};
    return (Array *)PyObject_Init((PyObject *)x, array_type);
}

static PyObject *wrap(wf_array value, bool is_computed) {
    Array *x = succeeded(wf_failed(value) ? wf_check(value) : WF_OK) ? allocate(0) : NULL;
    if (!x) {
        wf_release(value);
        return NULL;
    }
    x->value = wf_detach(value);
    x->is_computed = is_computed;
    return (PyObject *)x;
}

PyObject *array_new(wf_array value) {
    return wrap(value, false);
}

PyObject *array_computed(wf_array value) {
    return wrap(value, true);
}

PyObject *array_tuple(const wf_array *values, size_t count) {
    PyObject *tuple = PyErr_Occurred() ? NULL : PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = array_new(values[i]);
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static void array_free(PyObject *self) {
    Array *x = (Array *)self;
    if (x->weak_references) PyObject_ClearWeakRefs(self);
    if (x->base)
        Py_DECREF(x->base);
    else
        wf_release(x->value);
    sharers_leave(x->sharers);
    PyObject_Free(self);
    Py_DECREF(array_type);
}

// ---- Values and views ----

// The library would count a selection by itself, but with the GIL held. Raises on failure.
static bool count_selection(const Array *x) {
    if (!wf_is_uncounted(x->value) || WITHOUT_GIL(wf_size(x->value)) >= 0) return true;
    return succeeded(wf_take_error());
}

wf_array array_value(Array *x) {
    if (x->base) return wf_as_strided(x->base->value, x->region);
    return count_selection(x) ? x->value : wf_none();
}

wf_array array_as_it_is(Array *x) {
    return x->base ? array_value(x) : x->value;
}

wf_shape array_shape(const Array *x) {
    if (x->base) return x->region->shape;
    return count_selection(x) ? wf_shape_of(x->value) : (wf_shape){0};
}

int array_rank(const Array *x) {
    return x->base ? x->region->shape.rank : wf_rank(x->value);
}

bool array_is_scalar(const Array *x) {
    return x->is_computed && wf_rank(x->value) == 0;
}

static bool is_shared(Array *x) {
    return array_base(x)->is_foreign || sharers_remain(array_base(x)->sharers);
}

wf_array array_copy(Array *x) {
    wf_array value = array_value(x);
    return is_shared(x) ? WITHOUT_GIL(wf_snapshot(value)) : wf_contiguous(value);
}

wf_array array_stand_in(Array *x) {
    return wf_stand_in(array_value(array_base(x)), x->region);
}

PyObject *array_view(Array *x, wf_array stand_in, wf_array view) {
    if (!succeeded(wf_failed(view) ? wf_check(view) : WF_OK)) return NULL;
    wf_region region;
    if (array_is_scalar(x) || !wf_region_of(view, stand_in, &region)) return NULL;
    return array_in_region(x, &region);
}

PyObject *array_in_region(Array *x, const wf_region *region) {
    Array *result = allocate(sizeof *region);
    if (!result) return NULL;
    result->base = (Array *)Py_NewRef((PyObject *)array_base(x));
    result->region = memcpy(result + 1, region, sizeof *region);
    result->is_read_only = x->is_read_only;
    return (PyObject *)result;
}

PyObject *array_apply_view(PyObject *const *arg, wf_array (*view)(wf_array, PyObject *const *),
                           bool is_read_only) {
    Array *x = (Array *)array_from(arg[0], WF_NO_DTYPE);
    if (!x) return NULL;
    wf_array stand_in = array_stand_in(x);
    PyObject *result = array_view(x, stand_in, view(stand_in, arg));
    if (!result && !PyErr_Occurred()) result = array_computed(wf_copy(view(array_value(x), arg)));
    if (result && is_read_only) ((Array *)result)->is_read_only = true;
    Py_DECREF(x);
    return result;
}

// ---- Assignment ----

bool array_check_writable(Array *x) {
    if (x->is_read_only && array_is_scalar(x))
        PyErr_SetString(PyExc_TypeError,
                        "an element is no view, so the array would not see the change");
    else if (x->is_read_only)
        PyErr_SetString(
            PyExc_ValueError,
            "assignment destination is read-only: it is a broadcast, or a view of windows, of a "
            "diagonal or of bits. Assign to x.copy()");
    else if (is_shared(x))
        PyErr_SetString(PyExc_ValueError,
                        "assignment destination is read-only: its memory is shared with another "
                        "library, which would not see the change. Assign to x.copy()");
    return !PyErr_Occurred();
}

bool array_assigned(wf_status status) {
    // Raised here, so the next host call need not report it again.
    if (status != WF_OK) wf_take_error();
    return succeeded(status);
}

// ---- Properties ----

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    wf_shape shape = array_shape((Array *)self);
    PyObject *tuple = PyErr_Occurred() ? NULL : PyTuple_New(shape.rank);
    for (int axis = 0; tuple && axis < shape.rank; axis++) {
        PyObject *size = PyLong_FromLongLong(shape.dims[axis]);
        if (!size || PyTuple_SetItem(tuple, axis, size) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *get_rank(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(array_rank((Array *)self));
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    wf_shape shape = array_shape((Array *)self);
    int64_t size = 1;
    for (int axis = 0; axis < shape.rank; axis++) size *= shape.dims[axis];
    return PyErr_Occurred() ? NULL : PyLong_FromLongLong(size);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return dtype_object(wf_dtype_of(array_base((Array *)self)->value));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return device_object(wf_device_of(array_base((Array *)self)->value));
}

static PyObject *get_base(PyObject *self, void *Py_UNUSED(closure)) {
    Array *base = ((Array *)self)->base;
    return Py_NewRef(base ? (PyObject *)base : Py_None);
}

static PyObject *get_layout(PyObject *self, void *Py_UNUSED(closure)) {
    Array *x = (Array *)self;
    wf_shape shape = array_shape(x);
    if (PyErr_Occurred()) return NULL;
    PyObject *strides = PyTuple_New(shape.rank);
    int64_t dense = 1;
    for (int axis = shape.rank - 1; strides && axis >= 0; dense *= shape.dims[axis--]) {
        PyObject *stride = PyLong_FromLongLong(x->base ? x->region->strides[axis] : dense);
        if (!stride || PyTuple_SetItem(strides, axis, stride) < 0) Py_CLEAR(strides);
    }
    return Py_BuildValue("LNNN", (long long)(x->base ? x->region->offset : 0), strides,
                         PyBool_FromLong(x->is_read_only || is_shared(x)),
                         PyBool_FromLong(array_is_scalar(x)));
}

static wf_array transpose(wf_array x, PyObject *const *Py_UNUSED(arg)) {
    return wf_transpose(x);
}

static wf_array matrix_transpose(wf_array x, PyObject *const *Py_UNUSED(arg)) {
    return wf_matrix_transpose(x);
}

static PyObject *get_view(PyObject *self, void *view) {
    wf_scope scope = wf_scope_begin();
    PyObject *result = array_apply_view(&self, view, false);
    wf_scope_end(scope);
    return result;
}

// ---- The type ----

static PyObject *construct(PyTypeObject *Py_UNUSED(type), PyObject *arguments, PyObject *keywords) {
    return call_python("weft._methods", "construct", "(OO)", arguments,
                       keywords ? keywords : Py_None);
}

static PyGetSetDef properties[] = {
    {"shape", get_shape, NULL, "The size of each axis.", NULL},
    {"ndim", get_rank, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"dtype", get_dtype, NULL, "The type of the elements.", NULL},
    {"device", get_device, NULL, "Where the elements are.", NULL},
    {"base", get_base, NULL, "The array that this is a view of, or None.", NULL},
    {"_layout", get_layout, NULL, "Offset, strides, and whether it is read-only and a scalar.",
     NULL},
    {"T", get_view, NULL, "A view with the axes reversed.", transpose},
    {"mT", get_view, NULL, "A view with the last two axes swapped.", matrix_transpose},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Array, weak_references), READONLY, NULL},
    {0},
};

static const PyType_Slot own_slots[] = {
    {Py_tp_doc, "An array on a device, computed when it is needed. Make one with weft.asarray."},
    {Py_tp_new, construct},
    {Py_tp_dealloc, array_free},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {0},
};

int array_add_type(PyObject *module) {
    const PyType_Slot *lists[] = {own_slots, operator_slots, indexing_slots, host_slots};
    // Each slot's number appears at most once.
    PyType_Slot slots[Py_am_send + 1] = {{0}}, *next = slots;
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        for (const PyType_Slot *slot = lists[i]; slot->slot; slot++) *next++ = *slot;
    PyType_Spec spec = {"weft.Array", sizeof(Array), 0, 0, slots};
    array_type = add_type(module, &spec);
    return array_type ? 0 : -1;
}
