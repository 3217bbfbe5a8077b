// The module's entry point, and the way from C to the package's Python files.
#include "binding.h"

// Importing one that is loaded costs several times as much as the usual call.
static PyObject *find_module(const char *name) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
    return module ? Py_NewRef(module) : PyImport_ImportModule(name);
}

PyObject *call_python(const char *module_name, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *module = arguments ? find_module(module_name) : NULL;
    PyObject *function = module ? PyObject_GetAttrString(module, name) : NULL;
    PyObject *result = function ? PyObject_CallObject(function, arguments) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(module);
    Py_XDECREF(arguments);
    return result;
}

static const char *exception_name(wf_status status) {
    switch (status) {
    case WF_ERROR_VALUE:
    case WF_ERROR_SHAPE:
    case WF_ERROR_LIMIT:
    case WF_ERROR_FORMAT: return "ValueError";
    case WF_ERROR_AXIS: return "AxisError";
    case WF_ERROR_INDEX: return "IndexError";
    case WF_ERROR_DTYPE: return "TypeError";
    case WF_ERROR_OVERFLOW: return "OverflowError";
    case WF_ERROR_MEMORY: return "MemoryError";
    case WF_ERROR_UNSUPPORTED: return "NotImplementedError";
    case WF_ERROR_DEVICE: return "DeviceError";
    case WF_ERROR_COMPILE: return "CompileError";
    case WF_ERROR_LINALG: return "LinAlgError";
    case WF_ERROR_IO: return "OSError";
    default: return "RuntimeError";
    }
}

bool succeeded(wf_status status) {
    if (PyErr_Occurred()) return false;
    if (status == WF_OK) return true;
    Py_XDECREF(call_python("weft._errors", "raise_error", "(sy)", exception_name(status),
                           wf_last_error()));
    return false;
}

PyObject *none_unless_failed(wf_status status) {
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, type) < 0) Py_CLEAR(type);
    return type;
}

static int fill_module(PyObject *module) {
    if (dtypes_load() < 0 || operators_load() < 0 || array_add_type(module) < 0 ||
        device_add_type(module) < 0 || method_add_type(module) < 0 || ufunc_add_all(module) < 0)
        return -1;
    // These come second, as a few replace an elementwise function to follow NumPy's details.
    const struct function *lists[] = {
        algorithm_functions, creation_functions,   device_functions,    dlpack_functions,
        file_functions,      host_functions,       kernel_functions,    manipulation_functions,
        model_functions,     random_functions,     reduction_functions, mathematics_functions,
        stacking_functions,  statistics_functions, ufunc_functions,     linalg_functions};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        if (function_add_all(module, lists[i]) < 0) return -1;
    return PyModule_AddStringConstant(module, "__version__", WEFT_PACKAGE_VERSION);
}

PyMODINIT_FUNC PyInit__weft(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._weft", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && fill_module(module) < 0) Py_CLEAR(module);
    return module;
}
