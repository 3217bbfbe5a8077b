// Stacking, splitting and choosing. weft/_stacking.py and weft/_indices.py sort the arguments of
// those whose names are private.
#include "binding.h"

static wf_array atleast(wf_array x, PyObject *const *arg) {
    return wf_atleast(x, as_axis(arg[1]));
}

static wf_array split_part(wf_array x, PyObject *const *arg) {
    return wf_array_split(x, as_int64(arg[1]), as_int64(arg[2]), as_axis(arg[3]));
}

static wf_array rot90(wf_array x, PyObject *const *arg) {
    wf_axes axes = arg[2] == Py_None ? WF_AXES(0, 1) : as_axes(arg[2]);
    if (axes.count != 2) return wf_error_array(WF_ERROR_VALUE, "rot90: it takes two axes");
    return wf_rot90(x, as_int64(arg[1]), axes.axes[0], axes.axes[1]);
}

static wf_array resize(PyObject *const *arg) {
    return wf_resize(as_array(arg[0]), as_shape(arg[1]));
}

static wf_array as_places(PyObject *object, wf_array x) {
    return PyLong_CheckExact(object) ? as_operand(object) : as_indices(object, x);
}

static wf_array insert(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), indices = as_places(arg[1], x), values = as_array(arg[2]);
    int axis = as_axis(arg[3]);
    return WITHOUT_GIL(wf_insert(x, indices, values, axis));
}

static wf_array without(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[0], arg[2], &axis), indices = as_places(arg[1], x);
    return WITHOUT_GIL(wf_delete(x, indices, axis));
}

static wf_array trim_zeros(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    bool front = as_flag(arg[1]), back = as_flag(arg[2]);
    int axis = as_axis(arg[3]);
    return WITHOUT_GIL(wf_trim_zeros(x, front, back, axis));
}

static wf_array pad_with_margins(PyObject *const *arg) {
    static const char *const modes[] = {[WF_MARGIN_MINIMUM] = "minimum",
                                        [WF_MARGIN_MAXIMUM] = "maximum",
                                        [WF_MARGIN_MEAN] = "mean",
                                        [WF_MARGIN_MEDIAN] = "median",
                                        [WF_MARGIN_RAMP] = "linear_ramp",
                                        [WF_MARGIN_ODD_REFLECT] = "reflect",
                                        [WF_MARGIN_ODD_SYMMETRIC] = "symmetric",
                                        NULL};
    double settings[2 * WF_MAX_RANK] = {0};
    for (Py_ssize_t i = 0; i < PyTuple_Size(arg[4]) && i < (Py_ssize_t)2 * WF_MAX_RANK; i++)
        settings[i] = as_double(PyTuple_GetItem(arg[4], i));
    return wf_pad_with_margins(as_array(arg[0]), as_shape(arg[1]), as_shape(arg[2]),
                               as_choice(arg[3], "mode", modes), settings);
}

// ---- Choosing ----

static wf_array fit_indices(PyObject *const *arg) {
    wf_array indices = as_indices(arg[0], wf_none());
    int64_t size = as_int64(arg[1]);
    wf_index_mode mode = as_index_mode(arg[2]);
    return WITHOUT_GIL(wf_fit_indices(indices, size, mode));
}

static wf_array choose(PyObject *const *arg) {
    wf_array index = as_array(arg[0]);
    wf_list choices = as_list(arg[1], as_operand);
    wf_index_mode mode = as_index_mode(arg[3]);
    wf_array result = WITHOUT_GIL(wf_choose(index, choices, mode));
    list_free(choices);
    return result;
}

static wf_array select_first(PyObject *const *arg) {
    wf_list conditions = as_list(arg[0], as_array), choices = as_list(arg[1], as_operand);
    wf_array result = wf_select(conditions, choices, as_operand(arg[2]));
    list_free(conditions);
    list_free(choices);
    return result;
}

static wf_array place(PyObject *const *arg) {
    wf_array x = as_array(arg[0]), mask = as_operand_like(arg[1], x);
    wf_array values = as_value_for(arg[2], x);
    return as_flag(arg[3]) ? wf_place(x, mask, values) : wf_putmask(x, mask, values);
}

static wf_array compress(PyObject *const *arg) {
    int axis;
    wf_array x = as_flat_unless_axis(arg[1], arg[2], &axis), condition = as_operand_like(arg[0], x);
    return WITHOUT_GIL(wf_compress(condition, x, axis));
}

static wf_array unravel_index(PyObject *const *arg) {
    wf_array positions = as_indices(arg[0], wf_none());
    wf_shape shape = as_shape(arg[1]);
    return WITHOUT_GIL(wf_unravel_index(positions, shape));
}

static wf_array ravel_multi_index(PyObject *const *arg) {
    wf_list coordinates = as_list(arg[0], as_array);
    wf_shape shape = as_shape(arg[1]);
    wf_index_mode mode = as_index_mode(arg[2]);
    wf_array positions = WITHOUT_GIL(wf_ravel_multi_index(coordinates, shape, mode));
    list_free(coordinates);
    return positions;
}

#define JOINING(name, text) \
    { DOC(#name "(arrays, /, *, dtype=None, casting='same_kind')", text), .join = wf_##name }

const struct function stacking_functions[] = {
    JOINING(vstack, "Join along the first axis. A vector is a row."),
    JOINING(hstack, "Join along the second axis, or vectors end to end."),
    JOINING(dstack, "Join along the third axis."),
    JOINING(column_stack, "Join along the second axis. A vector is a column."),
    {DOC("_atleast(x, rank, /)", "See weft.atleast_1d."), .view = atleast},
    {DOC("_split_part(x, parts, part, axis, /)", "See weft.array_split."), .view = split_part},
    {DOC("rot90(x, /, k=1, axes=None)", "A view turned k times by a quarter, from one axis (the "
                                        "first) towards another (the second)."),
     .view = rot90},
    {DOC("resize(x, /, new_shape)", "The elements, repeated or cut to fill the shape."),
     .create = resize},
    {DOC("_insert(x, indices, values, axis, /)", "See weft.insert."), .create = insert},
    {DOC("_delete(x, indices, axis, /)", "See weft.delete."), .create = without},
    {DOC("_trim_zeros(x, front, back, axis, /)", "See weft.trim_zeros."), .create = trim_zeros},
    {DOC("_pad_with_margins(x, before, after, mode, *settings)", "See weft.pad."),
     .create = pad_with_margins},
    {DOC("_fit_indices(indices, size, mode, /)", "Indices in range, by that mode."),
     .create = fit_indices},
    {DOC("choose(x, /, choices, out=None, mode='raise')",
         "For each element of x, that of choices[x]. Raising waits."),
     .compute = choose},
    {DOC("select(condlist, choicelist, default=0)",
         "For each element, the choice of the first condition that holds."),
     .create = select_first},
    {DOC("_place(x, mask, values, takes_turns, /)", "See weft.place."), .create = place},
    {DOC("compress(condition, a, axis=None, out=None)",
         "The positions along the axis where the condition holds. Waits."),
     .create = compress},
    {DOC("argwhere(x, /)", "A row of coordinates for each element that is not zero. Waits."),
     .of_one = wf_argwhere, .waits = true},
    {DOC("_unravel_index(indices, shape, /)", "See weft.unravel_index."), .create = unravel_index},
    {DOC("_ravel_multi_index(arrays, shape, mode, /)", "See weft.ravel_multi_index."),
     .compute = ravel_multi_index},
    {0},
};
