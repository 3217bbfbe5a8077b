// One collective in progress, and how its ranks agree on failure.
//
// Every call starts by telling all ranks what this one brings, and ends by asking whether any has
// failed. In between, a rank that fails only notes it and goes on with the same messages as the
// others. So the functions here that return a status return the same one on every rank.
#ifndef WEFT_MPI_CALL_H
#define WEFT_MPI_CALL_H

#include "base/error.h"

#include <weft/mpi.h>

// What a rank brings.
struct mpi_claim {
    char name[16]; // of the function
    wf_status status;
    wf_dtype dtype;
    wf_shape shape;
    int64_t setting; // a root, an operation or a width, which all ranks must share
    int64_t rows;    // that it takes in a scatter
    bool passes_device_memory;
};

struct mpi_failure {
    wf_status code;
    char message[ERROR_MESSAGE_BYTES];
};

// Cached on the user's communicator.
struct mpi_group {
    MPI_Comm comm; // a duplicate, so that the user's messages never meet ours
    int rank, size;
    uint64_t piece_bytes;
    char *send_piece, *receive_piece;
    struct mpi_failure failure; // the same on all ranks, until wf_mpi_check
    // One for each rank, and for `first_rows` one more, which is the total.
    struct mpi_claim *claims;
    int64_t *first_rows;
    int *counts, *displacements;
};

struct mpi_call {
    struct mpi_claim claim;
    struct mpi_group *group;
    wf_scope scope;
    bool passes_device_memory; // on all ranks
    wf_status status;          // this rank's first failure, whose message is error_message()
};

// Nothing is sent yet, so the claim can still be changed. `x` may be wf_none().
struct mpi_call mpi_call_named(const char *name);
struct mpi_call mpi_call_for(const char *name, wf_array x, int64_t setting);
wf_status mpi_begin(struct mpi_call *call, MPI_Comm comm);

// Each notes a failure of this rank: from Weft's API, and from MPI where its errors return.
void mpi_note(struct mpi_call *call, wf_status status);
void mpi_note_code(struct mpi_call *call, int code);

// Fails if any rank has noted a failure.
wf_status mpi_agree(struct mpi_call *call);

// One of these ends every call. `status` is the same on all ranks.
wf_status mpi_end(struct mpi_call *call, wf_status status);
wf_array mpi_end_with(struct mpi_call *call, wf_status status, wf_array result);

// Checks that all ranks bring one dtype, and one shape from `first_axis` on.
wf_status mpi_check_alike(const struct mpi_call *call, int first_axis);

// Checks that the ranks' arrays are parts of one, gives its shape, and fills first_rows.
wf_status mpi_join_parts(const struct mpi_call *call, wf_shape *whole);

wf_mpi_rows mpi_even_rows(int64_t total, int rank, int size);

#endif
