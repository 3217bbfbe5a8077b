// Turns the tables of functions into Python's built-in functions, and parses their arguments.
#include "binding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The parameters, with defaults, that mean the same in every function.
enum {
    DEVICE,
    OUT,
    ORDER,
    KEEP_DIMS,
    DTYPE,
    CASTING,
    SPECIAL_COUNT
};
static const char *const special_names[] = {
    [DEVICE] = "device=",      [OUT] = "out=",     [ORDER] = "order=",
    [KEEP_DIMS] = "keepdims=", [DTYPE] = "dtype=", [CASTING] = "casting="};

// The state of one function. It lives in a module object of its own, as the function's __self__,
// because that is the one kind of closure that still prints and pickles as a plain function.
struct closure {
    PyMethodDef definition;
    char name[40];
    const struct function *function;
    int count, positional_only, positional;
    int rest;                  // the place of `*name`, or -1
    int places[SPECIAL_COUNT]; // likewise
    PyObject *names[MAX_PARAMETERS];
    PyObject *defaults[MAX_PARAMETERS];
};

// ---- Signatures ----

static PyObject *parse_default(const char *text) {
    if (strncmp(text, "None", 4) == 0) return Py_NewRef(Py_None);
    if (*text == 'T' || *text == 'F') return PyBool_FromLong(*text == 'T');
    if (*text == '\'')
        return PyUnicode_FromStringAndSize(text + 1, (Py_ssize_t)strcspn(text + 1, "'"));
    char *end;
    long integer = strtol(text, &end, 10);
    if (*end == ',' || *end == ')') return PyLong_FromLong(integer);
    return PyFloat_FromDouble(PyOS_string_to_double(text, &end, NULL));
}

static int parse_parameter(struct closure *closure, const char *text) {
    int place = closure->count++;
    size_t length = strcspn(text, "=,)");
    for (int special = 0; special < SPECIAL_COUNT; special++)
        if (strncmp(text, special_names[special], length + 1) == 0)
            closure->places[special] = place;
    closure->names[place] = PyUnicode_FromStringAndSize(text, (Py_ssize_t)length);
    if (!closure->names[place]) return -1;
    PyUnicode_InternInPlace(&closure->names[place]);
    if (text[length] != '=') return 0;
    closure->defaults[place] = parse_default(text + length + 1);
    return closure->defaults[place] ? 0 : -1;
}

static int parse_signature(struct closure *closure, const char *doc) {
    int name_length = (int)strcspn(doc, "(");
    (void)snprintf(closure->name, sizeof closure->name, "%.*s", name_length, doc);
    closure->positional = closure->rest = -1;
    for (int special = 0; special < SPECIAL_COUNT; special++) closure->places[special] = -1;
    for (const char *text = doc + name_length + 1; *text != ')';) {
        if (*text == '/') {
            closure->positional_only = closure->count;
        } else if (*text == '*') {
            closure->positional = closure->count;
            if (text[1] != ',') closure->rest = closure->count++;
        } else if (parse_parameter(closure, text) < 0) {
            return -1;
        }
        text += strcspn(text, ",)");
        text += strspn(text, ", ");
    }
    if (closure->positional < 0) closure->positional = closure->count;
    return 0;
}

// ---- Calls ----

static int find_keyword(const struct closure *closure, PyObject *name) {
    for (int place = closure->positional_only; place < closure->count; place++)
        if (closure->names[place] == name) return place;
    for (int place = closure->positional_only; place < closure->count; place++)
        if (closure->names[place] && PyUnicode_Compare(closure->names[place], name) == 0)
            return place;
    return -1;
}

static bool bind_keywords(const struct closure *closure, PyObject *const *values,
                          PyObject *keywords, PyObject **arg) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(keywords); i < count; i++) {
        PyObject *name = PyTuple_GetItem(keywords, i);
        int place = find_keyword(closure, name);
        if (place < 0 || arg[place]) {
            PyErr_Format(PyExc_TypeError, "%s() got %s argument '%U'", closure->name,
                         place < 0 ? "an unexpected keyword" : "multiple values for", name);
            return false;
        }
        arg[place] = values[i];
    }
    return true;
}

static bool bind_arguments(const struct closure *closure, PyObject *const *values, Py_ssize_t count,
                           PyObject *keywords, PyObject **arg) {
    if (count > closure->positional && closure->rest < 0) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, not %zd",
                     closure->name, closure->positional, count);
        return false;
    }
    for (int place = 0; place < count && place < closure->positional; place++)
        arg[place] = values[place];
    if (keywords && !bind_keywords(closure, values + count, keywords, arg)) return false;
    for (int place = 0; place < closure->count; place++) {
        if (arg[place] || place == closure->rest) continue;
        arg[place] = closure->defaults[place];
        if (arg[place]) continue;
        PyErr_Format(PyExc_TypeError, "%s() is missing the argument '%U'", closure->name,
                     closure->names[place]);
        return false;
    }
    if (closure->rest < 0) return true;
    PyObject *rest = arg[closure->rest] = PyTuple_New(count - closure->positional);
    for (Py_ssize_t i = closure->positional; rest && i < count; i++)
        PyTuple_SetItem(rest, i - closure->positional, Py_NewRef(values[i]));
    return rest != NULL;
}

#define CALL(function, body, ...) \
    ((function)->waits ? WITHOUT_GIL((function)->body(__VA_ARGS__)) : (function)->body(__VA_ARGS__))

static wf_array compute(const struct closure *closure, PyObject *const *arg) {
    const struct function *function = closure->function;
    if (function->compute) return function->compute(arg);
    if (function->of_count) return function->of_count(as_int64(arg[0]));
    if (function->join) {
        wf_list parts = as_parts(arg[0], arg[1], arg[2]);
        wf_array joined = function->join(parts);
        list_free(parts);
        return joined;
    }
    if (function->of_two) {
        wf_array operands[2];
        as_operands(arg, 2, operands);
        return CALL(function, of_two, operands[0], operands[1]);
    }
    wf_array x = as_array(arg[0]);
    if (function->along) return function->along(x, as_axis(arg[1]));
    if (function->of_one) return CALL(function, of_one, x);
    wf_axes axes = as_reduced_axes(arg[1], arg[closure->places[KEEP_DIMS]]);
    return CALL(function, reduce, x, axes);
}

static PyObject *run_body(const struct closure *closure, PyObject *const *arg) {
    const struct function *function = closure->function;
    if (function->call) return function->call(arg);
    if (function->create) return array_new(function->create(arg));
    if (function->view) return array_apply_view(arg, function->view, function->is_read_only);
    PyObject *result = array_computed(compute(closure, arg));
    if (result && function->is_read_only) ((Array *)result)->is_read_only = true;
    return result;
}

// Takes over `result`, and applies `order` and `out` to it.
static PyObject *deliver(const struct closure *closure, PyObject *const *arg, PyObject *result) {
    const int *at = closure->places;
    if (result && closure->function->takes_order && arg[at[ORDER]] != closure->defaults[at[ORDER]])
        result = call_python("weft._layout", "lay_out", "(NO)", result, arg[at[ORDER]]);
    if (!result || at[OUT] < 0 || arg[at[OUT]] == Py_None) return result;
    // As in NumPy, a reduction or a running total may be stored in any dtype.
    const char *rule = at[KEEP_DIMS] >= 0 || at[DTYPE] >= 0 ? "unsafe" : "same_kind";
    PyObject *casting = at[CASTING] < 0 ? PyUnicode_FromString(rule) : Py_NewRef(arg[at[CASTING]]);
    return call_python("weft._casting", "store", "(NON)", result, arg[at[OUT]], casting);
}

static PyObject *call_function(PyObject *self, PyObject *const *values, Py_ssize_t count,
                               PyObject *keywords) {
    const struct closure *closure = PyModule_GetState(self);
    PyObject *arg[MAX_PARAMETERS] = {0};
    if (!bind_arguments(closure, values, count, keywords, arg)) return NULL;
    wf_device *device =
        closure->places[DEVICE] < 0 ? NULL : as_device(arg[closure->places[DEVICE]]);
    wf_device *previous = device ? device_choose(device) : NULL;
    wf_scope scope = wf_scope_begin();
    PyObject *result = PyErr_Occurred() ? NULL : run_body(closure, arg);
    result = deliver(closure, arg, result);
    wf_scope_end(scope);
    if (device) device_choose(previous);
    if (closure->rest >= 0) Py_DECREF(arg[closure->rest]);
    return result;
}

// ---- Registration ----

static int publish(PyObject *module, const struct function *function) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._weft",
                                     .m_size = sizeof(struct closure)};
    PyObject *holder = PyModule_Create(&definition);
    if (!holder) return -1;
    struct closure *closure = PyModule_GetState(holder);
    closure->function = function;
    closure->definition = (PyMethodDef){closure->name, (PyCFunction)(void (*)(void))call_function,
                                        METH_FASTCALL | METH_KEYWORDS, function->doc};
    PyObject *name =
        parse_signature(closure, function->doc) == 0 ? PyModule_GetNameObject(module) : NULL;
    PyObject *built_in = name ? PyCFunction_NewEx(&closure->definition, holder, name) : NULL;
    int status = PyModule_AddObjectRef(module, closure->name, built_in);
    Py_XDECREF(built_in);
    Py_XDECREF(name);
    Py_DECREF(holder);
    return status;
}

int function_add_all(PyObject *module, const struct function *functions) {
    for (const struct function *function = functions; function->doc; function++)
        if (publish(module, function) < 0) return -1;
    return 0;
}

// ---- Methods: Array.sum = _Method(sum), since a built-in function does not bind ----

typedef struct {
    PyObject_HEAD PyObject *function;
} Method;

static PyObject *method_new(PyTypeObject *type, PyObject *arguments,
                            PyObject *Py_UNUSED(keywords)) {
    PyObject *function;
    if (!PyArg_ParseTuple(arguments, "O!", &PyCFunction_Type, &function)) return NULL;
    Method *method = PyObject_New(Method, type);
    if (method) method->function = Py_NewRef(function);
    return (PyObject *)method;
}

static void method_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(((Method *)self)->function);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *method_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    return PyObject_Call(((Method *)self)->function, arguments, keywords);
}

static PyObject *bound_method_type;

static PyObject *method_bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type)) {
    PyObject *function = ((Method *)self)->function;
    if (!instance || instance == Py_None) return Py_NewRef(function);
    return PyObject_CallFunctionObjArgs(bound_method_type, function, instance, NULL);
}

int method_add_type(PyObject *module) {
    static PyType_Slot slots[] = {{Py_tp_new, method_new},
                                  {Py_tp_dealloc, method_free},
                                  {Py_tp_call, method_call},
                                  {Py_tp_descr_get, method_bind},
                                  {0}};
    static PyType_Spec spec = {"weft._weft._Method", sizeof(Method), 0,
                               Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE, slots};
    PyObject *types = PyImport_ImportModule("types");
    bound_method_type = types ? PyObject_GetAttrString(types, "MethodType") : NULL;
    Py_XDECREF(types);
    return bound_method_type && add_type(module, &spec) ? 0 : -1;
}
