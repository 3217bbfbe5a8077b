// Files. weft/_files.py picks the format.
#include "binding.h"

// A new reference to the path's bytes, for PyBytes_AsString.
static PyObject *encode_path(PyObject *object) {
    PyObject *bytes = NULL;
    return !PyErr_Occurred() && PyUnicode_FSConverter(object, &bytes) ? bytes : NULL;
}

static wf_array load_npy(PyObject *const *arg) {
    bool is_whole = arg[1] == Py_None;
    int64_t first = is_whole ? 0 : as_int64(arg[1]), count = is_whole ? 0 : as_int64(arg[2]);
    PyObject *bytes = encode_path(arg[0]);
    if (!bytes) return wf_none();
    const char *path = PyBytes_AsString(bytes);
    wf_array x = WITHOUT_GIL(is_whole ? wf_load(path) : wf_load_rows(path, first, count));
    Py_DECREF(bytes);
    return x;
}

static PyObject *save(PyObject *const *arg) {
    wf_array x = as_array(arg[1]);
    PyObject *bytes = encode_path(arg[0]);
    if (!bytes) return NULL;
    const char *path = PyBytes_AsString(bytes);
    wf_status status = WITHOUT_GIL(wf_save(path, x));
    Py_DECREF(bytes);
    return none_unless_failed(status);
}

// ---- Archives ----

// Takes over `value`.
static void put(PyObject **dictionary, const char *key, PyObject *value) {
    if (!value || PyDict_SetItemString(*dictionary, key, value) < 0) Py_CLEAR(*dictionary);
    Py_XDECREF(value);
}

static PyObject *archive_arrays(wf_archive *archive) {
    PyObject *arrays = PyDict_New();
    const char *name;
    for (size_t i = 0; arrays && (name = wf_archive_name(archive, i)); i++) {
        wf_array x = WITHOUT_GIL(wf_archive_load(archive, name));
        // An array of a dtype that Weft lacks gives the message to raise if it is ever wanted.
        put(&arrays, name,
            wf_check(x) == WF_ERROR_DTYPE ? PyUnicode_DecodeFSDefault(wf_last_error())
                                          : array_new(x));
    }
    return arrays;
}

static PyObject *decode_metadata(const char *value) {
    return call_python("weft._files", "decode_metadata", "(y)", value);
}

static PyObject *archive_metadata(wf_archive *archive) {
    PyObject *metadata = PyDict_New();
    const char *key;
    for (size_t i = 0; metadata && (key = wf_archive_metadata_key(archive, i)); i++)
        put(&metadata, key, decode_metadata(wf_archive_metadata(archive, key)));
    return metadata;
}

static PyObject *read_archive(PyObject *object, PyObject *(*read)(wf_archive *)) {
    PyObject *bytes = encode_path(object);
    if (!bytes) return NULL;
    const char *path = PyBytes_AsString(bytes);
    wf_archive *archive = NULL;
    PyObject *result =
        succeeded(WITHOUT_GIL(wf_archive_open(path, &archive))) ? read(archive) : NULL;
    wf_archive_close(archive);
    Py_DECREF(bytes);
    return result;
}

static PyObject *load_archive(PyObject *const *arg) {
    return read_archive(arg[0], archive_arrays);
}

static PyObject *load_metadata(PyObject *const *arg) {
    return read_archive(arg[0], archive_metadata);
}

// Takes tuples of pairs, which keep their strings alive while other threads run.
static PyObject *save_archive(PyObject *const *arg) {
    static const char *const formats[] = {"npz", "compressed npz", "safetensors", NULL};
    int format = as_choice(arg[3], "format", formats);
    Py_ssize_t array_count = PyErr_Occurred() ? -1 : PyTuple_Size(arg[1]);
    Py_ssize_t metadata_count = array_count < 0 ? -1 : PyTuple_Size(arg[2]);
    PyObject *bytes = encode_path(arg[0]), *value;
    if (!bytes) return NULL;
    wf_named_array *arrays = PyMem_Calloc((size_t)array_count + 1, sizeof *arrays);
    wf_metadata *metadata = PyMem_Calloc((size_t)metadata_count + 1, sizeof *metadata);
    if (!arrays || !metadata) PyErr_NoMemory();
    for (Py_ssize_t i = 0; arrays && i < array_count && !PyErr_Occurred(); i++)
        if (PyArg_ParseTuple(PyTuple_GetItem(arg[1], i), "sO;an array's name must be a string",
                             &arrays[i].name, &value))
            arrays[i].array = as_array(value);
    for (Py_ssize_t i = 0; metadata && i < metadata_count && !PyErr_Occurred(); i++)
        PyArg_ParseTuple(PyTuple_GetItem(arg[2], i), "sy;metadata maps strings to strings",
                         &metadata[i].key, &metadata[i].value);
    const char *path = PyBytes_AsString(bytes);
    wf_status status = WF_OK;
    if (!PyErr_Occurred())
        status = WITHOUT_GIL(format == 2 ? wf_save_safetensors(path, arrays, (size_t)array_count,
                                                               metadata, (size_t)metadata_count)
                                         : wf_save_npz(path, arrays, (size_t)array_count, format));
    PyMem_Free(metadata);
    PyMem_Free(arrays);
    Py_DECREF(bytes);
    return none_unless_failed(status);
}

const struct function file_functions[] = {
    {DOC("save(path, x, /)", "Write a .npy file to exactly this path, replacing it atomically."),
     .call = save},
    {DOC("load_metadata(path, /)", "The free text in a safetensors file, by key."),
     .call = load_metadata},
    {DOC("_load_npy(path, first, count, /, device=None)", "See weft.load."), .create = load_npy},
    {DOC("_load_archive(path, /, device=None)", "See weft.load."), .call = load_archive},
    {DOC("_save_archive(path, arrays, metadata, format, /)", "See weft.savez."),
     .call = save_archive},
    {0},
};
