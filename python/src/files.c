// Files, by their paths. weft/_files.py adds open files, and NumPy's parameters.
#include "binding.h"

// A new reference to the path's bytes, for PyBytes_AsString.
static PyObject *encode_path(PyObject *object) {
    PyObject *bytes = NULL;
    return !PyErr_Occurred() && PyUnicode_FSConverter(object, &bytes) ? bytes : NULL;
}

static wf_array load_array(PyObject *const *arg) {
    bool is_whole = arg[1] == Py_None;
    int64_t first = is_whole ? 0 : as_int64(arg[1]), count = is_whole ? 0 : as_int64(arg[2]);
    PyObject *bytes = encode_path(arg[0]);
    if (!bytes) return wf_none();
    const char *path = PyBytes_AsString(bytes);
    wf_array x = WITHOUT_GIL(is_whole ? wf_load(path) : wf_load_rows(path, first, count));
    Py_DECREF(bytes);
    return x;
}

static wf_array load_csv(PyObject *const *arg) {
    wf_dtype dtype = as_dtype(arg[1], WF_NO_DTYPE);
    wf_csv_options options = {*as_text(arg[2]), *as_text(arg[3]), as_text(arg[4]), as_int64(arg[5]),
                              .max_rows = as_int64(arg[6])};
    Py_ssize_t count = PyErr_Occurred() ? 0 : PyTuple_Size(arg[7]);
    int64_t *columns = count > 0 ? PyMem_Calloc((size_t)count, sizeof *columns) : NULL;
    if (count > 0 && !columns) PyErr_NoMemory();
    for (Py_ssize_t i = 0; columns && i < count; i++)
        columns[options.column_count++] = as_int64(PyTuple_GetItem(arg[7], i));
    options.columns = columns;
    PyObject *bytes = encode_path(arg[0]);
    const char *path = bytes ? PyBytes_AsString(bytes) : NULL;
    wf_array x = path ? WITHOUT_GIL(wf_load_csv(path, dtype, &options)) : wf_none();
    Py_XDECREF(bytes);
    PyMem_Free(columns);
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

static const char capsule_name[] = "wf_archive";

static void close_archive(PyObject *capsule) {
    wf_archive_close(PyCapsule_GetPointer(capsule, capsule_name));
}

// Takes over `item`.
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *open_archive(PyObject *const *arg) {
    PyObject *bytes = encode_path(arg[0]);
    if (!bytes) return NULL;
    const char *path = PyBytes_AsString(bytes), *name;
    wf_archive *archive = NULL;
    bool is_open = succeeded(WITHOUT_GIL(wf_archive_open(path, &archive)));
    Py_DECREF(bytes);
    PyObject *capsule = is_open ? PyCapsule_New(archive, capsule_name, close_archive) : NULL;
    if (!capsule) {
        wf_archive_close(archive);
        return NULL;
    }
    PyObject *names = PyList_New(0), *metadata = PyList_New(0);
    for (size_t i = 0; names && metadata && (name = wf_archive_name(archive, i)); i++)
        append(&names, PyUnicode_FromString(name));
    for (size_t i = 0; names && metadata && (name = wf_archive_metadata_key(archive, i)); i++)
        append(&metadata, Py_BuildValue("sy", name, wf_archive_metadata(archive, name)));
    return Py_BuildValue("NNN", capsule, names, metadata);
}

static wf_array load_member(PyObject *const *arg) {
    const char *name = as_text(arg[1]);
    wf_archive *archive = PyErr_Occurred() ? NULL : PyCapsule_GetPointer(arg[0], capsule_name);
    return archive ? WITHOUT_GIL(wf_archive_load(archive, name)) : wf_none();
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
    {DOC("_load_array(path, first, count, /, device=None)", "See weft.load."),
     .create = load_array},
    {DOC("_load_csv(path, dtype, separator, decimal, comment, skipped, rows, columns, /, "
         "device=None)",
         "See weft.loadtxt."),
     .create = load_csv},
    {DOC("_open_archive(path, /)", "A capsule, the names, and the metadata's pairs."),
     .call = open_archive},
    {DOC("_load_member(archive, name, /, device=None)", "See weft.load."), .create = load_member},
    {DOC("_save_array(path, x, /)", "See weft.save."), .call = save},
    {DOC("_save_archive(path, arrays, metadata, format, /)", "See weft.savez."),
     .call = save_archive},
    {0},
};
