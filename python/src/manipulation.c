// Views, joining and repeating.
#include "binding.h"

// ---- Views ----

static wf_array reshape_view(wf_array x, PyObject *const *arg) {
    return wf_reshape(x, as_shape(arg[1]));
}

static bool is_row_major(PyObject *order) {
    return order == Py_None ||
           (PyUnicode_Check(order) && PyUnicode_CompareWithASCIIString(order, "C") == 0);
}

static PyObject *reshape(PyObject *const *arg) {
    if (!is_row_major(arg[2]))
        return call_python("weft._layout", "reshape_in_order", "(OOOO)", arg[0], arg[1], arg[2],
                           arg[3]);
    if (as_flag(arg[3])) {
        Array *x = (Array *)array_from(arg[0], WF_NO_DTYPE);
        PyObject *copy = x ? array_new(reshape_view(array_copy(x), arg)) : NULL;
        Py_XDECREF((PyObject *)x);
        return copy;
    }
    PyObject *result = array_apply_view(arg, reshape_view, false);
    if (!result || arg[3] == Py_None || ((Array *)result)->base) return result;
    if (is_array(arg[0]) && array_is_scalar((Array *)arg[0])) return result;
    Py_DECREF(result);
    return PyErr_Format(PyExc_ValueError, "this reshape needs a copy, but copy=False");
}

// As a method, it also takes the sizes one by one.
static PyObject *reshape_method(PyObject *const *arg) {
    PyObject *shape = PyTuple_Size(arg[1]) == 1 ? PyTuple_GetItem(arg[1], 0) : arg[1];
    return reshape((PyObject *[]){arg[0], shape, arg[2], arg[3]});
}

static wf_array flat_view(wf_array x, PyObject *const *Py_UNUSED(arg)) {
    return wf_flatten(x);
}

// Unlike reshape, NumPy's ravel copies elements that have gaps between them.
static PyObject *ravel(PyObject *const *arg) {
    if (!is_row_major(arg[1]))
        return call_python("weft._layout", "ravel_in_order", "(OO)", arg[0], arg[1]);
    Array *flat = (Array *)array_apply_view(arg, flat_view, false);
    if (!flat || !flat->base || flat->region->strides[0] == 1 || flat->region->shape.dims[0] < 2)
        return (PyObject *)flat;
    PyObject *copy = array_new(array_copy(flat));
    Py_DECREF(flat);
    return copy;
}

static wf_array permute_dims(wf_array x, PyObject *const *arg) {
    return arg[1] == Py_None ? wf_transpose(x) : wf_permute_dims(x, as_axes(arg[1]));
}

static wf_array transpose_method(wf_array x, PyObject *const *arg) {
    Py_ssize_t count = PyTuple_Size(arg[1]);
    PyObject *axes = count == 1 ? PyTuple_GetItem(arg[1], 0) : arg[1];
    return permute_dims(x, (PyObject *[]){arg[0], count ? axes : Py_None});
}

static wf_array matrix_transpose(wf_array x, PyObject *const *Py_UNUSED(arg)) {
    return wf_matrix_transpose(x);
}

static wf_array swapaxes(wf_array x, PyObject *const *arg) {
    return wf_swapaxes(x, as_axis(arg[1]), as_axis(arg[2]));
}

static wf_array moveaxis(wf_array x, PyObject *const *arg) {
    return wf_moveaxis(x, as_axes(arg[1]), as_axes(arg[2]));
}

static wf_array expand_dims(wf_array x, PyObject *const *arg) {
    wf_axes places = as_axes(arg[1]), added = {0};
    if (places.count == 0) return wf_reshape(x, wf_shape_of(x));
    if (places.count < 2)
        return wf_expand_dims(x, places.count == 1 ? places.axes[0] : as_axis(arg[1]));
    for (; added.count < places.count; added.count++) {
        added.axes[added.count] = added.count;
        x = wf_expand_dims(x, 0);
    }
    return wf_moveaxis(x, added, places);
}

static wf_array squeeze(wf_array x, PyObject *const *arg) {
    // NumPy lets one integer name the axis that a number lacks.
    if (PyLong_Check(arg[1]) && wf_rank(x) == 0) x = wf_expand_dims(x, 0);
    return wf_squeeze(x, as_axes(arg[1]));
}

static wf_array flip(wf_array x, PyObject *const *arg) {
    return wf_flip(x, as_axes(arg[1]));
}

static wf_array broadcast_to(wf_array x, PyObject *const *arg) {
    return wf_broadcast_to(x, as_shape(arg[1]));
}

static wf_array sliding_window_view(wf_array x, PyObject *const *arg) {
    return wf_sliding_window_view(x, as_shape(arg[1]), as_axes(arg[2]));
}

static wf_array as_strided(wf_array x, PyObject *const *arg) {
    wf_region region = {.shape = as_shape(arg[2]), .offset = as_int64(arg[1])};
    wf_shape strides = as_shape(arg[3]);
    for (int axis = 0; axis < strides.rank; axis++) region.strides[axis] = strides.dims[axis];
    return wf_as_strided(x, &region);
}

static PyObject *broadcast_shape(PyObject *const *arg) {
    wf_list arrays = as_list(arg[0], as_array);
    PyObject *first = NULL;
    if (!PyErr_Occurred() && arrays.count > 0) {
        wf_broadcast_arrays(arrays, list_results(arrays));
        first = array_new(list_results(arrays)[0]);
    }
    list_free(arrays);
    PyObject *shape = first ? PyObject_GetAttrString(first, "shape") : NULL;
    Py_XDECREF(first);
    return shape || PyErr_Occurred() ? shape : PyTuple_New(0);
}

// ---- Joining and repeating ----

static wf_array join(wf_array (*operation)(wf_list, int), PyObject *const *arg) {
    PyObject *axis = arg[1];
    wf_list arrays = as_parts(arg[0], arg[3], arg[4]);
    bool flattens = operation == wf_concat && axis == Py_None;
    wf_array *flat = list_results(arrays);
    for (size_t i = 0; flattens && i < arrays.count; i++) flat[i] = wf_flatten(arrays.items[i]);
    wf_array joined =
        flattens ? wf_concat(wf_list_of(flat, arrays.count), 0) : operation(arrays, as_axis(axis));
    list_free(arrays);
    return joined;
}

static wf_array concat(PyObject *const *arg) {
    return join(wf_concat, arg);
}

static wf_array stack(PyObject *const *arg) {
    return join(wf_stack, arg);
}

static wf_array tile(PyObject *const *arg) {
    return wf_tile(as_array(arg[0]), as_shape(arg[1]));
}

static wf_array repeat(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), repeats = as_operand_like(arg[1], x);
    int axis = arg[2] == Py_None ? 0 : as_axis(arg[2]);
    if (arg[2] == Py_None) x = wf_flatten(x);
    return WITHOUT_GIL(wf_repeat(x, repeats, axis));
}

static wf_array roll(PyObject *const *arg) {
    return wf_roll(as_array(arg[0]), as_shape(arg[1]), as_axes(arg[2]));
}

static wf_array pad(PyObject *const *arg) {
    static const char *const modes[] = {
        [WF_PAD_CONSTANT] = "constant",   [WF_PAD_EDGE] = "edge", [WF_PAD_REFLECT] = "reflect",
        [WF_PAD_SYMMETRIC] = "symmetric", [WF_PAD_WRAP] = "wrap", NULL};
    wf_array x = as_array(arg[0]);
    return wf_pad(x, as_shape(arg[1]), as_shape(arg[2]), as_choice(arg[3], "mode", modes),
                  as_value_for(arg[4], x));
}

// ---- Picking ----

static wf_array take(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[2], &axis), indices = as_indices(arg[1], x);
    wf_index_mode mode = as_index_mode(arg[4]);
    if (mode != WF_INDEX_RAISE && wf_dim(x, axis) >= 0)
        indices = wf_fit_indices(indices, wf_dim(x, axis), mode);
    return wf_take(x, indices, axis);
}

static wf_array take_along_axis(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[2], &axis);
    return wf_take_along_axis(x, as_indices(arg[1], x), axis);
}

// Unlike the other elementwise functions, NumPy's never gives a scalar.
static PyObject *where(PyObject *const *arg) {
    if (arg[1] == Py_None && arg[2] == Py_None)
        return call_python("weft._weft", "nonzero", "(O)", arg[0]);
    if (arg[1] == Py_None || arg[2] == Py_None)
        return PyErr_Format(PyExc_ValueError, "where() takes both of x1 and x2, or neither");
    wf_array operands[3];
    as_operands(arg, 3, operands);
    return array_new(wf_where(operands[0], operands[1], operands[2]));
}

static wf_array clip(PyObject *const *arg) {
    wf_array x = as_terms(arg[0]);
    if ((arg[1] != Py_None && arg[4] != Py_None) || (arg[2] != Py_None && arg[5] != Py_None))
        return wf_error_array(WF_ERROR_VALUE, "clip: a bound is given by both of its names");
    return wf_clip(x, as_optional_like(arg[arg[1] == Py_None ? 4 : 1], x),
                   as_optional_like(arg[arg[2] == Py_None ? 5 : 2], x));
}

const struct function manipulation_functions[] = {
    {DOC("reshape(x, /, shape, order='C', *, copy=None)",
         "The elements in row-major order, in a new shape: a view wherever strides allow one."),
     .call = reshape},
    {DOC("_reshape(x, /, *shape, order='C', copy=None)", "As weft.reshape."),
     .call = reshape_method},
    {DOC("ravel(x, /, order='C')", "One dense axis: a view if x is dense, else a copy."),
     .call = ravel},
    {DOC("permute_dims(x, /, axes=None)",
         "A view whose axis i is axes[i] of x; None reverses them."),
     .view = permute_dims},
    {DOC("_transpose(x, /, *axes)", "As weft.permute_dims."), .view = transpose_method},
    {DOC("matrix_transpose(x, /)", "A view with the last two axes swapped."),
     .view = matrix_transpose},
    {DOC("swapaxes(x, /, axis1, axis2)", "A view with two axes swapped."), .view = swapaxes},
    {DOC("moveaxis(x, /, source, destination)", "A view with axes moved."), .view = moveaxis},
    {DOC("expand_dims(x, /, axis=0)", "A view with new axes of size 1."), .view = expand_dims},
    {DOC("squeeze(x, /, axis=None)", "A view without axes of size 1."), .view = squeeze},
    {DOC("flip(x, /, axis=None)", "A view with axes reversed."), .view = flip},
    {DOC("broadcast_to(x, /, shape)", "A read-only view in a larger shape."), .view = broadcast_to,
     .is_read_only = true},
    {DOC("sliding_window_view(x, /, window_shape, axis=None)",
         "A read-only view of every window, whose own axes come last."),
     .view = sliding_window_view, .is_read_only = true},
    {DOC("_as_strided(x, offset, shape, strides, /)", "See lib.stride_tricks."),
     .view = as_strided},
    {DOC("_broadcast_shape(arrays, /)", "The shape that the arrays broadcast to."),
     .call = broadcast_shape},
    {DOC("concat(arrays, /, axis=0, out=None, *, dtype=None, casting='same_kind')",
         "Join along an axis; None flattens first."),
     .create = concat},
    {DOC("stack(arrays, /, axis=0, out=None, *, dtype=None, casting='same_kind')",
         "Join along a new axis."),
     .create = stack},
    {DOC("tile(x, /, reps)", "Repeat the whole array along each axis."), .create = tile},
    {DOC("repeat(x, /, repeats, axis=None)", "Repeat each element. An array of counts waits."),
     .create = repeat},
    {DOC("roll(x, /, shift, axis=None)", "Shift elements round the ends."), .create = roll},
    {DOC("_pad(x, before, after, mode, value, /)", "See weft.pad."), .create = pad},
    {DOC("take(x, /, indices, axis=None, out=None, mode='raise')",
         "Elements at indices along an axis."),
     .compute = take},
    {DOC("take_along_axis(x, /, indices, axis=-1)", "Elements at each row's own indices."),
     .compute = take_along_axis},
    {DOC("where(condition, x1=None, x2=None, /)",
         "Elementwise, x1 where the condition holds and else x2. With neither, nonzero."),
     .call = where},
    {DOC("clip(x, /, min=None, max=None, out=None, *, a_min=None, a_max=None)",
         "Elementwise, limit to a range. NaN passes through."),
     .compute = clip},
    {0},
};
