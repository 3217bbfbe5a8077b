// DLPack's capsules, versioned and not. weft/_dlpack.py agrees on devices and streams.
#include "binding.h"

#include <dlpack/dlpack.h>
#include <stdatomic.h>
#include <stdlib.h>

static const char versioned_name[] = "dltensor_versioned", legacy_name[] = "dltensor";

// An integer as the stream that it is the address of.
static void *as_stream(PyObject *object) {
    return PyErr_Occurred() ? NULL : PyLong_AsVoidPtr(object);
}

// ---- Coming in ----

// Stands between Weft and the producer's tensor. A producer's deleter may take the GIL, and Weft
// may call ours under a lock that the GIL's holder is waiting for, so the real one runs later.
struct imported {
    DLManagedTensorVersioned tensor;
    DLManagedTensorVersioned *versioned;
    DLManagedTensor *legacy;
    struct imported *next;
};

static _Atomic(struct imported *) finished_imports;

static int delete_finished_imports(void *Py_UNUSED(argument)) {
    for (struct imported *next, *import = atomic_exchange(&finished_imports, NULL); import;
         import = next) {
        next = import->next;
        if (import->versioned && import->versioned->deleter)
            import->versioned->deleter(import->versioned);
        if (import->legacy && import->legacy->deleter) import->legacy->deleter(import->legacy);
        free(import);
    }
    return 0;
}

static void finish_import(DLManagedTensorVersioned *tensor) {
    struct imported *import = tensor->manager_ctx;
    import->next = atomic_load(&finished_imports);
    while (!atomic_compare_exchange_weak(&finished_imports, &import->next, import)) continue;
    // If Python's queue is full, the next import empties the list.
    if (Py_IsInitialized()) Py_AddPendingCall(delete_finished_imports, NULL);
}

static struct imported *take_capsule(PyObject *capsule) {
    bool is_versioned = PyCapsule_IsValid(capsule, versioned_name);
    if (!is_versioned && !PyCapsule_IsValid(capsule, legacy_name)) {
        PyErr_Format(PyExc_BufferError, "%R is not an unused DLPack capsule", capsule);
        return NULL;
    }
    struct imported *import = calloc(1, sizeof *import);
    if (!import) return (struct imported *)PyErr_NoMemory();
    import->tensor = (DLManagedTensorVersioned){
        .version = {DLPACK_MAJOR_VERSION, 0}, .manager_ctx = import, .deleter = finish_import};
    if (is_versioned) {
        import->versioned = PyCapsule_GetPointer(capsule, versioned_name);
        import->tensor.version = import->versioned->version;
        if (import->tensor.version.major == DLPACK_MAJOR_VERSION)
            import->tensor.dl_tensor = import->versioned->dl_tensor;
    } else {
        import->legacy = PyCapsule_GetPointer(capsule, legacy_name);
        import->tensor.dl_tensor = import->legacy->dl_tensor;
    }
    PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    return import;
}

static PyObject *from_capsule(PyObject *const *arg) {
    wf_sharing sharing = as_flag(arg[1]) ? WF_SHARE : WF_COPY;
    void *stream = as_stream(arg[2]);
    struct imported *import = PyErr_Occurred() ? NULL : take_capsule(arg[0]);
    if (!import) return NULL;
    wf_array value = WITHOUT_GIL(wf_from_dlpack(&import->tensor, sharing, stream));
    delete_finished_imports(NULL);
    PyObject *result = array_new(value);
    if (result) ((Array *)result)->is_foreign = sharing == WF_SHARE;
    return result;
}

// ---- Going out ----

// Counts an array and the tensors that share its memory. A consumer deletes those without the GIL.
struct sharers {
    atomic_size_t count;
};

bool sharers_remain(const struct sharers *sharers) {
    return sharers && sharers->count > 1;
}

void sharers_leave(struct sharers *sharers) {
    if (sharers && atomic_fetch_sub(&sharers->count, 1) == 1) free(sharers);
}

static struct sharers *sharers_join(Array *base) {
    if (!base->sharers) {
        base->sharers = malloc(sizeof *base->sharers);
        if (!base->sharers) return (struct sharers *)PyErr_NoMemory();
        atomic_init(&base->sharers->count, 1);
    }
    base->sharers->count++;
    return base->sharers;
}

// Weft's tensor in both forms, of which a capsule holds one.
struct exported {
    DLManagedTensorVersioned versioned;
    DLManagedTensor legacy;
    DLManagedTensorVersioned *inner;
    struct sharers *sharers;
};

static void delete_export(struct exported *export) {
    if (export->inner) export->inner->deleter(export->inner);
    sharers_leave(export->sharers);
    free(export);
}

static void delete_versioned(DLManagedTensorVersioned *tensor) {
    delete_export(tensor->manager_ctx);
}

static void delete_legacy(DLManagedTensor *tensor) {
    delete_export(tensor->manager_ctx);
}

static void delete_unused_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
    else if (PyCapsule_IsValid(capsule, legacy_name))
        delete_legacy(PyCapsule_GetPointer(capsule, legacy_name));
}

static PyObject *capsule_of(struct exported *export, bool is_versioned) {
    export->versioned = *export->inner;
    export->versioned.manager_ctx = export;
    export->versioned.deleter = delete_versioned;
    export->legacy = (DLManagedTensor){export->inner->dl_tensor, export, delete_legacy};
    if (is_versioned)
        return PyCapsule_New(&export->versioned, versioned_name, delete_unused_capsule);
    return PyCapsule_New(&export->legacy, legacy_name, delete_unused_capsule);
}

static PyObject *to_capsule(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    bool on_host = as_flag(arg[1]), is_versioned = as_flag(arg[4]);
    wf_sharing sharing = as_flag(arg[2]) && is_array(arg[0]) ? WF_SHARE : WF_COPY;
    void *stream = as_stream(arg[3]);
    if (PyErr_Occurred()) return NULL;
    struct exported *export = calloc(1, sizeof *export);
    if (!export) return PyErr_NoMemory();
    wf_status status = WITHOUT_GIL(on_host ? wf_to_host_dlpack(x, &export->inner)
                                           : wf_to_dlpack(x, sharing, stream, &export->inner));
    if (succeeded(status) && sharing == WF_SHARE)
        export->sharers = sharers_join(array_base((Array *)arg[0]));
    PyObject *capsule = PyErr_Occurred() ? NULL : capsule_of(export, is_versioned);
    if (!capsule) delete_export(export);
    return capsule;
}

const struct function dlpack_functions[] = {
    {DOC("_from_capsule(capsule, share, stream, /, device=None)", "Consume a DLPack capsule."),
     .call = from_capsule},
    {DOC("_to_capsule(x, on_host, share, stream, versioned, /)", "Produce a DLPack capsule."),
     .call = to_capsule},
    {0},
};
