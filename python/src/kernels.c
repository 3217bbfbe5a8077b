// Users' kernels and functions, held in capsules by the classes in weft/_kernels.py.
#include "binding.h"

static const char kernel_capsule[] = "weft.kernel", function_capsule[] = "weft.function";

static void *in_capsule(PyObject *capsule, const char *name) {
    return PyErr_Occurred() ? NULL : PyCapsule_GetPointer(capsule, name);
}

static const char *as_optional_text(PyObject *object) {
    return object == Py_None ? NULL : as_text(object);
}

// From (text, file).
static wf_source as_source(PyObject *const *arg) {
    return wf_source_at(as_optional_text(arg[0]), as_optional_text(arg[1]), 1);
}

// ---- Kernels ----

static void free_kernel(PyObject *capsule) {
    wf_kernel_free(PyCapsule_GetPointer(capsule, kernel_capsule));
}

static PyObject *build_kernel(PyObject *const *arg) {
    wf_source source = as_source(arg);
    wf_kernel_options options = {.entry = as_optional_text(arg[2]), .definitions = as_text(arg[3])};
    wf_shape block = as_shape(arg[4]);
    for (int axis = 0; axis < block.rank && !PyErr_Occurred(); axis++)
        if (axis < 3 && block.dims[axis] > 0 && block.dims[axis] <= UINT32_MAX)
            options.block[axis] = (uint32_t)block.dims[axis];
        else
            PyErr_Format(PyExc_ValueError, "block is %R, and needs 1 to 3 positive sizes", arg[4]);
    wf_kernel *kernel;
    if (PyErr_Occurred() || !succeeded(WITHOUT_GIL(wf_kernel_build(source, &options, &kernel))))
        return NULL;
    PyObject *capsule = PyCapsule_New(kernel, kernel_capsule, free_kernel);
    if (!capsule) wf_kernel_free(kernel);
    return capsule;
}

static PyObject *describe_kernel(PyObject *const *arg) {
    static const char *const accesses[] = {[WF_ACCESS_SCALAR] = "scalar",
                                           [WF_ACCESS_READ] = "read",
                                           [WF_ACCESS_WRITE] = "write",
                                           [WF_ACCESS_ATOMIC] = "atomic"};
    const wf_kernel *kernel = in_capsule(arg[0], kernel_capsule);
    PyObject *parameters = kernel ? PyList_New(0) : NULL;
    for (size_t i = 0; parameters && wf_kernel_parameter(kernel, i).name; i++) {
        wf_parameter parameter = wf_kernel_parameter(kernel, i);
        PyObject *item = Py_BuildValue("sNs", parameter.name, dtype_object(parameter.dtype),
                                       accesses[parameter.access]);
        if (!item || PyList_Append(parameters, item) < 0) Py_CLEAR(parameters);
        Py_XDECREF(item);
    }
    return parameters ? Py_BuildValue("sN", wf_kernel_name(kernel), parameters) : NULL;
}

static PyObject *launch(PyObject *const *arg) {
    const wf_kernel *kernel = in_capsule(arg[0], kernel_capsule);
    wf_geometry geometry = wf_geometry_of(as_shape(arg[2]), as_shape(arg[3]), as_flag(arg[4]));
    wf_list arguments = as_list(arg[1], as_operand);
    size_t count = 0, taken = 0;
    for (; kernel && wf_kernel_parameter(kernel, taken).name; taken++)
        count += wf_kernel_parameter(kernel, taken).access >= WF_ACCESS_WRITE;
    if (!PyErr_Occurred() && taken != arguments.count)
        PyErr_Format(PyExc_TypeError, "the kernel %s takes %zu arguments, not %zu",
                     wf_kernel_name(kernel), taken, arguments.count);
    if (!PyErr_Occurred())
        wf_launch_all(kernel, geometry, arguments, list_results(arguments), count);
    PyObject *results = array_tuple(list_results(arguments), count);
    list_free(arguments);
    return results;
}

// ---- Functions ----

static PyObject *build_function(PyObject *const *arg) {
    wf_source source = as_source(arg);
    const char *name = as_text(arg[2]);
    const wf_function *function;
    if (PyErr_Occurred() || !succeeded(wf_function_build(source, name, &function))) return NULL;
    return PyCapsule_New((void *)function, function_capsule, NULL);
}

static wf_array apply(PyObject *const *arg) {
    wf_list operands = as_list(arg[1], as_operand);
    wf_array result =
        (wf_apply)(in_capsule(arg[0], function_capsule), as_dtype(arg[2], WF_NO_DTYPE), operands);
    list_free(operands);
    return result;
}

static wf_array reduce(PyObject *const *arg) {
    wf_axes axes = as_axes(arg[3]);
    axes.keep_dims = as_flag(arg[4]);
    return wf_reduce(in_capsule(arg[0], function_capsule), as_operand(arg[2]), as_array(arg[1]),
                     axes);
}

static wf_array scan(PyObject *const *arg) {
    return wf_scan(in_capsule(arg[0], function_capsule), as_array(arg[1]), as_axis(arg[2]));
}

const struct function kernel_functions[] = {
    {DOC("_build_kernel(text, file, entry, definitions, block, /)", "See weft.Kernel."),
     .call = build_kernel},
    {DOC("_describe_kernel(kernel, /)", "Its name and parameters."), .call = describe_kernel},
    {DOC("_launch(kernel, arguments, grid, block, counts_threads, /)", "See weft.Kernel."),
     .call = launch},
    {DOC("_build_function(text, file, name, /)", "See weft.Function."), .call = build_function},
    {DOC("_apply(function, operands, dtype, /)", "See weft.Function."), .compute = apply},
    {DOC("_reduce(function, x, identity, axis, keepdims, /)", "See weft.Function."),
     .compute = reduce},
    {DOC("_scan(function, x, axis, /)", "See weft.Function."), .create = scan},
    {0},
};
