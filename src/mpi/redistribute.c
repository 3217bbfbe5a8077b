// The collectives that move rows and change none: broadcast, gather, all-gather and scatter.
#include "base/memory.h"
#include "base/shape.h"
#include "mpi/transfer.h"

#include <inttypes.h>

enum pattern {
    ALLGATHER,
    GATHER,
    SCATTER,
};

// The whole array goes by in windows, each of one piece or less.
struct window {
    uint64_t start, bytes;
    int first_rank; // the one that holds the first byte
};

// A window is a run of whole parts, or else a piece of one. Fills counts and displacements.
static void place_window(const struct mpi_transfer *transfer, uint64_t row_bytes,
                         struct window *window) {
    const struct mpi_group *group = transfer->call->group;
    uint64_t start = window->start, limit = start + transfer->piece_bytes;
    window->bytes = 0;
    for (int rank = 0; rank < group->size; rank++) {
        uint64_t from = (uint64_t)group->first_rows[rank] * row_bytes;
        uint64_t to = (uint64_t)group->first_rows[rank + 1] * row_bytes, count = 0;
        if (from <= start && start < to) {
            window->first_rank = rank;
            count = MIN(to, limit) - start;
            if (from < start) limit = start + count;
        } else if (start < from && to <= limit) {
            count = to - from;
        }
        group->counts[rank] = (int)count;
        group->displacements[rank] = (int)window->bytes;
        window->bytes += count;
    }
}

static int allgather_window(struct mpi_transfer *transfer, const struct window *window,
                            const void *source) {
    const struct mpi_group *group = transfer->call->group;
    void *target = mpi_next_target(transfer, window->bytes);
    int owner = window->first_rank, bytes = (int)window->bytes;
    if (group->counts[owner] != bytes)
        return MPI_Allgatherv(source, group->counts[group->rank], MPI_BYTE, target, group->counts,
                              group->displacements, MPI_BYTE, group->comm);
    // With one sender, a broadcast's tree beats an all-gather's ring. MPI makes the owner's copy,
    // since the memory may be the device's.
    if (group->rank == owner)
        mpi_note_code(transfer->call,
                      MPI_Sendrecv(source, bytes, MPI_BYTE, owner, 0, target, bytes, MPI_BYTE,
                                   owner, 0, group->comm, MPI_STATUS_IGNORE));
    return MPI_Bcast(target, bytes, MPI_BYTE, owner, group->comm);
}

static int move_window(struct mpi_transfer *transfer, enum pattern pattern, int root,
                       const struct window *window) {
    const struct mpi_group *group = transfer->call->group;
    int own = group->counts[group->rank];
    uint64_t on_root = group->rank == root ? window->bytes : 0;
    const void *source = mpi_next_source(transfer, pattern == SCATTER ? on_root : (uint64_t)own);
    if (pattern == ALLGATHER) return allgather_window(transfer, window, source);
    if (pattern == GATHER)
        return MPI_Gatherv(source, own, MPI_BYTE, mpi_next_target(transfer, on_root), group->counts,
                           group->displacements, MPI_BYTE, root, group->comm);
    return MPI_Scatterv(source, group->counts, group->displacements, MPI_BYTE,
                        mpi_next_target(transfer, (uint64_t)own), own, MPI_BYTE, root, group->comm);
}

// first_rows says how `whole` is split. This rank sends `sent`, and receives `rows` rows.
static wf_status move_rows(struct mpi_call *call, enum pattern pattern, wf_array sent,
                           wf_dtype dtype, wf_shape whole, int64_t rows, wf_array *result) {
    uint64_t total;
    TRY(shape_bytes(&whole, wf_dtype_size(dtype), &total));
    uint64_t row_bytes = total ? total / (uint64_t)whole.dims[0] : 0;
    whole.dims[0] = rows;
    struct mpi_transfer transfer;
    TRY(mpi_transfer_begin(call, sent, dtype, &whole, total, &transfer));
    for (struct window window = {0}; window.start < total; window.start += window.bytes) {
        place_window(&transfer, row_bytes, &window);
        mpi_note_code(call, move_window(&transfer, pattern, (int)call->claim.setting, &window));
    }
    *result = mpi_transfer_end(&transfer);
    return WF_OK;
}

static wf_status check_root(const struct mpi_call *call, int root) {
    if (root < 0 || root >= call->group->size)
        return error_set(WF_ERROR_VALUE, "the root is %d, and there are %d ranks", root,
                         call->group->size);
    if (call->group->claims[root].dtype != WF_NO_DTYPE) return WF_OK;
    return error_set(WF_ERROR_VALUE, "the root passed no array");
}

// ---- Gathering ----

static wf_array gather(const char *name, enum pattern pattern, wf_array part, int root,
                       MPI_Comm comm) {
    struct mpi_call call = mpi_call_for(name, part, root);
    wf_array result = wf_none();
    wf_shape whole;
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) status = mpi_join_parts(&call, &whole);
    if (status == WF_OK) status = check_root(&call, root);
    if (status == WF_OK) {
        int64_t rows = pattern == ALLGATHER || call.group->rank == root ? whole.dims[0] : 0;
        status = move_rows(&call, pattern, part, call.claim.dtype, whole, rows, &result);
    }
    return mpi_end_with(&call, status, result);
}

wf_array wf_mpi_allgather(wf_array part, MPI_Comm comm) {
    return gather("mpi_allgather", ALLGATHER, part, 0, comm);
}

wf_array wf_mpi_gather(wf_array part, int root, MPI_Comm comm) {
    return gather("mpi_gather", GATHER, part, root, comm);
}

// ---- Scattering ----

static wf_status split_rows(const struct mpi_group *group, int64_t total) {
    bool is_even = group->claims[0].rows == WF_MPI_EVEN;
    for (int rank = 0; rank < group->size; rank++) {
        int64_t rows = group->claims[rank].rows;
        if (is_even ? rows != WF_MPI_EVEN : rows < 0)
            return error_set(WF_ERROR_VALUE,
                             "all ranks must give a count of rows, or all WF_MPI_EVEN");
        if (is_even) rows = mpi_even_rows(total, rank, group->size).count;
        if (rows > total - group->first_rows[rank])
            return error_set(WF_ERROR_SHAPE, "the ranks take more than the %" PRId64 " rows",
                             total);
        group->first_rows[rank + 1] = group->first_rows[rank] + rows;
    }
    if (group->first_rows[group->size] == total) return WF_OK;
    return error_set(WF_ERROR_SHAPE, "the ranks take only %" PRId64 " of the %" PRId64 " rows",
                     group->first_rows[group->size], total);
}

static wf_status scatter(struct mpi_call *call, wf_array x, int root, wf_array *result) {
    const struct mpi_group *group = call->group;
    TRY(check_root(call, root));
    const struct mpi_claim *claim = &group->claims[root];
    if (claim->shape.rank == 0)
        return error_set(WF_ERROR_SHAPE, "an array with no axes has no rows");
    TRY(split_rows(group, claim->shape.dims[0]));
    int64_t rows = group->first_rows[group->rank + 1] - group->first_rows[group->rank];
    return move_rows(call, SCATTER, group->rank == root ? x : wf_none(), claim->dtype, claim->shape,
                     rows, result);
}

wf_array wf_mpi_scatter(wf_array x, int64_t rows, int root, MPI_Comm comm) {
    struct mpi_call call = mpi_call_for("mpi_scatter", x, root);
    call.claim.rows = rows;
    wf_array result = wf_none();
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) status = scatter(&call, x, root, &result);
    return mpi_end_with(&call, status, result);
}

// ---- Broadcasting ----

static wf_status broadcast(struct mpi_call *call, wf_array x, int root, wf_array *result) {
    const struct mpi_group *group = call->group;
    TRY(check_root(call, root));
    const struct mpi_claim *claim = &group->claims[root];
    uint64_t total;
    TRY(shape_bytes(&claim->shape, wf_dtype_size(claim->dtype), &total));
    bool is_root = group->rank == root;
    struct mpi_transfer transfer;
    TRY(mpi_transfer_begin(call, is_root ? x : wf_none(), claim->dtype,
                           is_root ? NULL : &claim->shape, total, &transfer));
    for (uint64_t done = 0; done < total; done += transfer.piece_bytes) {
        uint64_t bytes = MIN(total - done, transfer.piece_bytes);
        void *piece =
            is_root ? (void *)mpi_next_source(&transfer, bytes) : mpi_next_target(&transfer, bytes);
        mpi_note_code(call, MPI_Bcast(piece, (int)bytes, MPI_BYTE, root, group->comm));
    }
    *result = mpi_transfer_end(&transfer);
    if (is_root) *result = wf_to_device(x, NULL);
    return WF_OK;
}

wf_array wf_mpi_broadcast(wf_array x, int root, MPI_Comm comm) {
    struct mpi_call call = mpi_call_for("mpi_broadcast", x, root);
    wf_array result = wf_none();
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) status = broadcast(&call, x, root, &result);
    return mpi_end_with(&call, status, result);
}
