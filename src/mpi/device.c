// Which device a rank uses, and whether MPI can address its memory.
#include "mpi/call.h"

#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static bool mpi_takes_cuda_pointers(void) {
    const char *setting = getenv("WEFT_MPI_DEVICE_MEMORY");
    if (setting && *setting) return strcmp(setting, "0") != 0;
#if (defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
    return MPIX_Query_cuda_support() != 0;
#else
    return false;
#endif
}

bool wf_mpi_passes_device_memory(void) {
    wf_device *device;
    return mpi_takes_cuda_pointers() && wf_device_current(&device) == WF_OK &&
           wf_device_cuda_ordinal(device) >= 0;
}

// WEFT_DEVICE may name a back end, or one adapter of it.
static bool is_allowed(const wf_adapter *adapter) {
    const char *setting = getenv("WEFT_DEVICE"), *id = wf_adapter_id(adapter);
    if (!setting) return true;
    const char *choice = NULL;
    for (size_t i = 0; wf_backend_name(i); i++) { // of two, the later one counts
        const char *found = strstr(choice ? choice : setting, wf_backend_name(i));
        if (found) choice = found;
    }
    if (!choice) return true;
    size_t length = strcspn(choice, ", ");
    return strncmp(id, choice, length) == 0 && (id[length] == ':' || id[length] == '\0');
}

// Counts round the best allowed adapter and the others of its driver, which leaves out a software
// or an integrated one beside them. NULL if there is none.
static const wf_adapter *adapter_for(int host_rank) {
    const wf_adapter *best = NULL;
    for (size_t index = 0;; index++) {
        const wf_adapter *adapter = wf_adapter_at(index);
        if (!adapter && !best) return NULL;
        if (!adapter) adapter = wf_adapter_at(index = 0);
        if (!is_allowed(adapter)) continue;
        if (!best) best = adapter;
        if (strcmp(wf_adapter_driver(adapter), wf_adapter_driver(best)) == 0 && host_rank-- == 0)
            return adapter;
    }
}

static void pick_device(struct mpi_call *call) {
    MPI_Comm host;
    int host_rank;
    mpi_note_code(call, MPI_Comm_split_type(call->group->comm, MPI_COMM_TYPE_SHARED, 0,
                                            MPI_INFO_NULL, &host));
    if (call->status != WF_OK) return;
    MPI_Comm_rank(host, &host_rank);
    MPI_Comm_free(&host);
    // With no adapter, opening says why.
    const wf_adapter *adapter = adapter_for(host_rank);
    wf_device *device = NULL;
    mpi_note(call, wf_device_open(adapter ? wf_adapter_id(adapter) : NULL, &device));
    if (call->status != WF_OK) return;
    wf_device_set_default(device);
    wf_device_close(device);
}

wf_status wf_mpi_pick_device(MPI_Comm comm) {
    struct mpi_call call = mpi_call_named("mpi_pick_device");
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) pick_device(&call);
    return mpi_end(&call, status);
}
