// x[key] and x[key] = value.
#include "binding.h"

#include <string.h>

enum {
    // Every axis indexed away, as many new ones, and an ellipsis.
    MAX_SUBSCRIPTS = 2 * WF_MAX_RANK + 1
};

struct key {
    wf_subscript items[MAX_SUBSCRIPTS];
    size_t count;
    bool has_arrays;
    bool has_ellipsis;
    wf_scope scope; // a plain slice needs none, and is much the cheaper for it
};

static void open_scope(struct key *key) {
    if (!key->scope.slot) key->scope = wf_scope_begin();
}

// ---- Keys ----

static wf_subscript slice_subscript(PyObject *slice) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0) return WF_COLON;
    // Python clamps a very negative bound to the number that means "omitted".
    return wf_range(start == WF_OMITTED ? start + 1 : start, stop == WF_OMITTED ? stop + 1 : stop,
                    step);
}

// NumPy indexes with a scalar as with an integer, which gives a view. That needs its value here.
static bool is_integer(PyObject *item) {
    if (PyBool_Check(item)) return false;
    if (!is_array(item)) return PyIndex_Check(item) && !PySequence_Check(item);
    if (!array_is_scalar((Array *)item)) return false;
    return wf_dtype_is_integer(wf_dtype_of(((Array *)item)->value));
}

static wf_array index_array(PyObject *item, wf_array indexed) {
    if (PyFloat_Check(item) || !is_array_like(item)) {
        PyErr_Format(PyExc_IndexError,
                     "only integers, slices, ..., None and arrays of integers or bool are indices, "
                     "not %R",
                     Py_TYPE(item));
        return wf_none();
    }
    return as_indices(item, indexed);
}

static void add_subscript(struct key *key, PyObject *item, wf_array indexed) {
    wf_subscript *subscript = &key->items[key->count++];
    if (PySlice_Check(item)) {
        *subscript = slice_subscript(item);
    } else if (item == Py_None) {
        *subscript = WF_NEW_AXIS;
    } else if (item == Py_Ellipsis) {
        *subscript = WF_ELLIPSIS;
        key->has_ellipsis = true;
    } else if (PyLong_CheckExact(item) || is_integer(item)) {
        *subscript = wf_at(PyNumber_AsSsize_t(item, PyExc_IndexError));
    } else {
        open_scope(key);
        *subscript = wf_by(index_array(item, indexed));
        key->has_arrays = true;
    }
}

static bool parse_key(Array *x, PyObject *object, struct key *key) {
    key->count = 0;
    key->scope = (wf_scope){0};
    key->has_arrays = key->has_ellipsis = false;
    bool is_tuple = PyTuple_Check(object);
    Py_ssize_t count = is_tuple ? PyTuple_Size(object) : 1;
    if (count > MAX_SUBSCRIPTS) PyErr_Format(PyExc_IndexError, "too many indices: %zd", count);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        add_subscript(key, is_tuple ? PyTuple_GetItem(object, i) : object, array_base(x)->value);
    return !PyErr_Occurred();
}

static wf_subscripts subscripts_of(const struct key *key) {
    return (wf_subscripts){key->items, key->count};
}

static bool picks_one_element(const Array *x, const struct key *key) {
    for (size_t i = 0; i < key->count; i++)
        if (key->items[i].kind != WF_SUBSCRIPT_INTEGER) return false;
    return (int)key->count == array_rank(x);
}

static bool find_region(Array *x, const struct key *key, wf_region *region) {
    return wf_region_at(array_base(x)->value, x->region, subscripts_of(key), region);
}

// ---- Reading ----

static PyObject *read_key(Array *x, struct key *key) {
    wf_region region;
    bool is_element = picks_one_element(x, key);
    bool may_be_view = !is_element && !array_is_scalar(x);
    if (may_be_view && find_region(x, key, &region)) return array_in_region(x, &region);
    if (!is_element || x->base || key->count == 0) open_scope(key);
    if (key->has_arrays) {
        wf_array value = array_value(x);
        wf_array picked = WITHOUT_GIL(wf_index(value, subscripts_of(key)));
        return key->has_ellipsis ? array_new(picked) : array_computed(picked);
    }
    wf_array value = array_value(x); // which counts a selection
    if (may_be_view && find_region(x, key, &region)) return array_in_region(x, &region);
    wf_array part = wf_index(value, subscripts_of(key));
    if (array_is_scalar(x) || key->count == 0)
        return key->has_ellipsis ? array_new(wf_copy(part)) : array_computed(wf_copy(part));
    Array *element = (Array *)array_computed(part);
    if (element) element->is_read_only = true;
    return (PyObject *)element;
}

static PyObject *get_item(PyObject *self, PyObject *object) {
    struct key key;
    PyObject *result =
        parse_key((Array *)self, object, &key) ? read_key((Array *)self, &key) : NULL;
    wf_scope_end(key.scope);
    return result;
}

// ---- Assigning ----

// `x[i] += y` ends by assigning the view that it has just updated.
static bool is_same_view(Array *x, const struct key *key, PyObject *object) {
    if (key->has_arrays || !is_array(object) || ((Array *)object)->base != array_base(x))
        return false;
    wf_region region;
    if (!find_region(x, key, &region)) return false;
    const wf_region *other = ((Array *)object)->region;
    size_t bytes = (size_t)region.shape.rank * sizeof(int64_t);
    return other->shape.rank == region.shape.rank && other->offset == region.offset &&
           memcmp(other->shape.dims, region.shape.dims, bytes) == 0 &&
           memcmp(other->strides, region.strides, bytes) == 0;
}

static bool write_key(Array *x, struct key *key, PyObject *object) {
    if (is_same_view(x, key, object)) return true;
    open_scope(key);
    wf_array value = as_value_for(object, array_base(x)->value), target = array_value(x);
    if (PyErr_Occurred()) return false;
    // For a view the GIL stays held, or another thread's write to it could be lost during the wait.
    if (key->has_arrays && !x->base)
        return array_assigned(WITHOUT_GIL(wf_set_index(target, value, subscripts_of(key))));
    return array_assigned(wf_set_index(target, value, subscripts_of(key)));
}

static int set_item(PyObject *self, PyObject *object, PyObject *value) {
    Array *x = (Array *)self;
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
        return -1;
    }
    if (!array_check_writable(x)) return -1;
    struct key key;
    bool done = parse_key(x, object, &key) && write_key(x, &key, value);
    wf_scope_end(key.scope);
    return done ? 0 : -1;
}

static Py_ssize_t length(PyObject *self) {
    wf_shape shape = array_shape((Array *)self);
    if (shape.rank > 0) return shape.dims[0];
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_TypeError, "an array of rank 0 has no length");
    return -1;
}

const PyType_Slot indexing_slots[] = {
    {Py_mp_subscript, get_item},
    {Py_mp_ass_subscript, set_item},
    {Py_mp_length, length},
    {0},
};
