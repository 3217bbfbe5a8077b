// One array going out and one coming in, as pieces that MPI can address: device memory itself, or
// the group's host buffers. After a failure the pieces are still there, with meaningless contents.
#ifndef WEFT_MPI_TRANSFER_H
#define WEFT_MPI_TRANSFER_H

#include "mpi/call.h"

struct mpi_transfer {
    struct mpi_call *call;
    uint64_t piece_bytes; // fits an int, and is whole elements
    wf_download *download;
    wf_upload *upload;
    const char *device_source;
    char *device_target;
    uint64_t staged_bytes; // received, and not yet uploaded
};

// `sent` may be wf_none(), and `shape` NULL. `most_bytes` bounds what any rank moves, and like the
// status is the same on all. After success, mpi_transfer_end must follow.
wf_status mpi_transfer_begin(struct mpi_call *call, wf_array sent, wf_dtype dtype,
                             const wf_shape *shape, uint64_t most_bytes,
                             struct mpi_transfer *transfer);

// The next bytes to send, and where to receive the next: each at most piece_bytes.
const void *mpi_next_source(struct mpi_transfer *transfer, uint64_t bytes);
void *mpi_next_target(struct mpi_transfer *transfer, uint64_t bytes);

// What was received, or wf_none() if no shape was given.
wf_array mpi_transfer_end(struct mpi_transfer *transfer);

#endif
