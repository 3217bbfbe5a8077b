#include "base/memory.h"
#include "base/shape.h"
#include "mpi/transfer.h"

#include <inttypes.h>

struct halo {
    struct mpi_call *call;
    wf_array part;
    int64_t width;
    uint64_t row_bytes;
};

// The rows between two parts, which count against the width.
static int64_t gap_between(const struct mpi_group *group, int a, int b) {
    return group->first_rows[MAX(a, b)] - group->first_rows[MIN(a, b) + 1];
}

static int64_t rows_sent(const struct halo *halo, int from, int to) {
    const struct mpi_group *group = halo->call->group;
    if (MIN(from, to) < 0 || MAX(from, to) >= group->size) return 0;
    int64_t wanted = MAX(halo->width - gap_between(group, from, to), 0);
    return MIN(wanted, group->claims[from].shape.dims[0]);
}

// Thin and empty parts make a halo reach past the next rank.
static bool reaches(const struct halo *halo, int distance) {
    const struct mpi_group *group = halo->call->group;
    for (int rank = distance; rank < group->size; rank++)
        if (gap_between(group, rank - distance, rank) < halo->width) return true;
    return false;
}

static void exchange(struct mpi_transfer *transfer, int to, uint64_t sending, int from,
                     uint64_t receiving) {
    while (sending > 0 || receiving > 0) {
        uint64_t out = MIN(sending, transfer->piece_bytes),
                 in = MIN(receiving, transfer->piece_bytes);
        int code = MPI_Sendrecv(mpi_next_source(transfer, out), (int)out, MPI_BYTE,
                                out ? to : MPI_PROC_NULL, 0, mpi_next_target(transfer, in), (int)in,
                                MPI_BYTE, in ? from : MPI_PROC_NULL, 0, transfer->call->group->comm,
                                MPI_STATUS_IGNORE);
        mpi_note_code(transfer->call, code);
        sending -= out;
        receiving -= in;
    }
}

// Every rank sends to the one `offset` further on, and adds what it receives to the far end of
// `side`.
static wf_status shift(const struct halo *halo, int offset, wf_array *side) {
    struct mpi_call *call = halo->call;
    int rank = call->group->rank;
    wf_shape shape = call->claim.shape;
    int64_t count = rows_sent(halo, rank, rank + offset);
    int64_t first = offset > 0 ? shape.dims[0] - count : 0;
    wf_array sent = wf_index(halo->part, WF_SUBSCRIPTS(wf_range(first, first + count, 1)));
    shape.dims[0] = rows_sent(halo, rank - offset, rank);
    struct mpi_transfer transfer;
    TRY(mpi_transfer_begin(call, sent, call->claim.dtype, &shape,
                           (uint64_t)halo->width * halo->row_bytes, &transfer));
    exchange(&transfer, rank + offset, (uint64_t)count * halo->row_bytes, rank - offset,
             (uint64_t)shape.dims[0] * halo->row_bytes);
    wf_array received = mpi_transfer_end(&transfer);
    if (offset == 1 || offset == -1)
        *side = received;
    else
        *side = wf_concat(offset > 0 ? WF_LIST(received, *side) : WF_LIST(*side, received), 0);
    return WF_OK;
}

static wf_status add_halo(struct mpi_call *call, wf_array part, int64_t width, int64_t *rows_before,
                          wf_array *result) {
    if (width < 0) return error_set(WF_ERROR_VALUE, "the width is %" PRId64, width);
    wf_shape whole;
    TRY(mpi_join_parts(call, &whole));
    struct halo halo = {call, part, MIN(width, whole.dims[0]), 0};
    whole.dims[0] = 1;
    TRY(shape_bytes(&whole, wf_dtype_size(call->claim.dtype), &halo.row_bytes));
    wf_array before = wf_none(), after = wf_none();
    for (int distance = 1; reaches(&halo, distance); distance++) {
        TRY(shift(&halo, distance, &before));
        TRY(shift(&halo, -distance, &after));
    }
    *result = wf_to_device(part, NULL);
    if (reaches(&halo, 1)) *result = wf_concat(WF_LIST(before, *result, after), 0);
    *rows_before = MIN(width, call->group->first_rows[call->group->rank]);
    return WF_OK;
}

wf_array wf_mpi_halo(wf_array part, int64_t width, int64_t *before, MPI_Comm comm) {
    struct mpi_call call = mpi_call_for("mpi_halo", part, width);
    wf_array result = wf_none();
    int64_t rows_before = 0;
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) status = add_halo(&call, part, width, &rows_before, &result);
    if (before) *before = rows_before;
    return mpi_end_with(&call, status, result);
}
