// The device object, and the thread's choice of device.
#include "binding.h"

typedef struct {
    PyObject_HEAD wf_device *device;
} Device;

static PyTypeObject *device_type;

static wf_device *device_in(PyObject *self) {
    return ((Device *)self)->device;
}

PyObject *device_object(wf_device *device) {
    Device *object = PyObject_New(Device, device_type);
    if (object) object->device = wf_device_retain(device);
    return (PyObject *)object;
}

wf_device *as_device(PyObject *object) {
    if (object == Py_None || PyErr_Occurred()) return NULL;
    if (Py_TYPE(object) == device_type) return device_in(object);
    // The package keeps a device that is named by a string open for good.
    PyObject *named = call_python("weft._devices", "get_device", "(O)", object);
    wf_device *device = named ? device_in(named) : NULL;
    Py_XDECREF(named);
    return device;
}

wf_device *device_choose(wf_device *device) {
    static _Thread_local wf_device *chosen;
    wf_device *previous = chosen;
    chosen = device;
    wf_device_use(device);
    return previous;
}

// ---- Ctrl-C ----

static unsigned long main_thread;

// A handler's exception stays set, and takes the place of the interrupted call's own.
static bool run_signal_handlers(void *Py_UNUSED(user)) {
    if (PyThread_get_thread_ident() != main_thread || !Py_IsInitialized()) return false;
    PyGILState_STATE state = PyGILState_Ensure();
    bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return has_raised;
}

static int let_signals_interrupt_waits(void) {
    PyObject *thread = call_python("threading", "main_thread", "()");
    PyObject *number = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    if (number) main_thread = PyLong_AsUnsignedLong(number);
    Py_XDECREF(number);
    Py_XDECREF(thread);
    wf_on_wait(run_signal_handlers, NULL);
    return PyErr_Occurred() ? -1 : 0;
}

// ---- The type ----

static PyObject *device_new(PyTypeObject *Py_UNUSED(type), PyObject *arguments,
                            PyObject *keywords) {
    const char *options = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|s:Device", (char *[]){"options", NULL},
                                     &options))
        return NULL;
    wf_device *device;
    if (!succeeded(WITHOUT_GIL(wf_device_open(options, &device)))) return NULL;
    PyObject *object = device_object(device);
    wf_device_close(device);
    return object;
}

static void device_free(PyObject *self) {
    wf_device_close(device_in(self));
    PyObject_Free(self);
    Py_DECREF(device_type);
}

static PyObject *device_compare(PyObject *self, PyObject *other, int comparison) {
    if (Py_TYPE(other) != device_type || (comparison != Py_EQ && comparison != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((device_in(self) == device_in(other)) == (comparison == Py_EQ));
}

static Py_hash_t device_hash(PyObject *self) {
    return (Py_hash_t)((uintptr_t)device_in(self) >> 4);
}

static PyObject *device_repr(PyObject *self) {
    const wf_adapter *adapter = wf_device_adapter(device_in(self));
    return PyUnicode_FromFormat("<weft.Device %s: %s>", wf_adapter_id(adapter),
                                wf_adapter_name(adapter));
}

static PyObject *get_text(PyObject *self, void *getter) {
    const char *(*text_of)(const wf_adapter *) = getter;
    return PyUnicode_FromString(text_of(wf_device_adapter(device_in(self))));
}

static void put_count(PyObject **dictionary, const char *name, uint64_t count) {
    PyObject *number = PyLong_FromUnsignedLongLong(count);
    if (!number || PyDict_SetItemString(*dictionary, name, number) < 0) Py_CLEAR(*dictionary);
    Py_XDECREF(number);
}

static PyObject *get_limits(PyObject *self, void *of_adapter) {
    const wf_device *device = device_in(self);
    PyObject *limits = PyDict_New();
    for (wf_limit limit = 0; limits && wf_limit_name(limit); limit++)
        put_count(&limits, wf_limit_name(limit),
                  of_adapter ? wf_adapter_limit(wf_device_adapter(device), limit)
                             : wf_device_limit(device, limit));
    return limits;
}

static PyObject *get_cuda_ordinal(PyObject *self, void *Py_UNUSED(closure)) {
    int ordinal = wf_device_cuda_ordinal(device_in(self));
    return ordinal < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(ordinal);
}

static PyObject *get_shares_host_memory(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(wf_device_shares_host_memory(device_in(self)));
}

static PyObject *device_trim(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    return none_unless_failed(WITHOUT_GIL(wf_device_trim(device_in(self))));
}

static PyObject *device_enter(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    return call_python("weft._devices", "enter", "(O)", self);
}

static PyObject *device_exit(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(arguments)) {
    return call_python("weft._devices", "leave", "()");
}

int device_add_type(PyObject *module) {
    static PyGetSetDef properties[] = {
        {"id", get_text, NULL, "The adapter, such as 'cuda:0'.", wf_adapter_id},
        {"name", get_text, NULL, "The hardware's name.", wf_adapter_name},
        {"driver", get_text, NULL, "The driver's name and version.", wf_adapter_driver},
        {"limits", get_limits, NULL, "The limits and features in force, by name.", NULL},
        {"adapter_limits", get_limits, NULL, "What the hardware offers, by name.", "adapter"},
        {"cuda_ordinal", get_cuda_ordinal, NULL, "CUDA's number for the device, or None.", NULL},
        {"shares_host_memory", get_shares_host_memory, NULL,
         "Whether arrays can cross to NumPy with no copy.", NULL},
        {0},
    };
    static PyMethodDef methods[] = {
        {"trim", device_trim, METH_NOARGS, "Give unused memory back to the driver."},
        {"__enter__", device_enter, METH_NOARGS, "Make this thread's new arrays here."},
        {"__exit__", device_exit, METH_VARARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc,
         DOC("Device(options='')",
             "Open a device with its own heap and queue: Device('cuda:1, heap_cap=2G').")},
        {Py_tp_new, device_new},
        {Py_tp_dealloc, device_free},
        {Py_tp_richcompare, device_compare},
        {Py_tp_hash, device_hash},
        {Py_tp_repr, device_repr},
        {Py_tp_getset, properties},
        {Py_tp_methods, methods},
        {0},
    };
    static PyType_Spec spec = {"weft.Device", sizeof(Device), 0, Py_TPFLAGS_IMMUTABLETYPE, slots};
    device_type = add_type(module, &spec);
    return device_type ? let_signals_interrupt_waits() : -1;
}

// ---- Functions ----

static PyObject *current_device(PyObject *const *Py_UNUSED(arg)) {
    wf_device *device;
    return succeeded(WITHOUT_GIL(wf_device_current(&device))) ? device_object(device) : NULL;
}

static PyObject *set_default_device(PyObject *const *arg) {
    wf_device *device = as_device(arg[0]);
    if (device) wf_device_set_default(device);
    if (device || PyErr_Occurred()) return none_unless_failed(WF_OK);
    return PyErr_Format(PyExc_TypeError, "the default device cannot be None");
}

static PyObject *use_device(PyObject *const *arg) {
    wf_device *device = as_device(arg[0]);
    if (!PyErr_Occurred()) device_choose(device);
    return none_unless_failed(WF_OK);
}

static PyObject *adapters(PyObject *const *Py_UNUSED(arg)) {
    PyObject *names = PyDict_New();
    const wf_adapter *adapter;
    for (size_t i = 0; names && (adapter = WITHOUT_GIL(wf_adapter_at(i))); i++) {
        PyObject *name = PyUnicode_FromString(wf_adapter_name(adapter));
        if (!name || PyDict_SetItemString(names, wf_adapter_id(adapter), name) < 0) Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *backend_problem(PyObject *const *arg) {
    const char *backends[16] = {0};
    for (size_t i = 0; i + 1 < sizeof backends / sizeof *backends; i++)
        backends[i] = wf_backend_name(i);
    const char *backend = backends[as_choice(arg[0], "backend", backends)];
    return PyErr_Occurred() ? NULL : Py_BuildValue("z", WITHOUT_GIL(wf_backend_problem(backend)));
}

static PyObject *stats(PyObject *const *Py_UNUSED(arg)) {
    wf_device *device;
    PyObject *counts = succeeded(wf_device_current(&device)) ? PyDict_New() : NULL;
    for (wf_stat stat = 0; counts && wf_stat_name(stat); stat++)
        put_count(&counts, wf_stat_name(stat), wf_stats(device, stat));
    return counts;
}

static PyObject *reset_stats(PyObject *const *Py_UNUSED(arg)) {
    wf_stats_reset(NULL);
    Py_RETURN_NONE;
}

const struct function device_functions[] = {
    {DOC("current_device()", "Where this thread's new arrays go."), .call = current_device},
    {DOC("set_default_device(device, /)", "Send all threads' new arrays to this device."),
     .call = set_default_device},
    {DOC("adapters()", "The name of each device that can be opened, by its id, best first."),
     .call = adapters},
    {DOC("backend_problem(backend, /)", "Why 'cuda' or 'webgpu' has no device, or None."),
     .call = backend_problem},
    {DOC("stats(device=None)", "Counts of compiles, launches, cache hits and bytes, by name."),
     .call = stats},
    {DOC("reset_stats(device=None)", "Zero the device's counters."), .call = reset_stats},
    {DOC("_use_device(device, /)", "Choose this thread's device."), .call = use_device},
    {0},
};
