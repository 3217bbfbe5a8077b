// One .npy file, of which each rank reads or writes its own rows.
#include "mpi/call.h"

static wf_status load_part(struct mpi_call *call, const char *path, wf_array *part) {
    // Ranks on different machines might see different files under one name.
    TRY(mpi_check_alike(call, 0));
    if (call->claim.shape.rank == 0)
        return error_set(WF_ERROR_SHAPE, "'%s' holds an array with no axes, so no rows", path);
    wf_mpi_rows rows =
        mpi_even_rows(call->claim.shape.dims[0], call->group->rank, call->group->size);
    *part = wf_load_rows(path, rows.first, rows.count);
    return WF_OK;
}

wf_array wf_mpi_load(const char *path, MPI_Comm comm) {
    struct mpi_call call = mpi_call_named("mpi_load");
    mpi_note(&call, wf_load_header(path, &call.claim.dtype, &call.claim.shape));
    wf_array part = wf_none();
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) status = load_part(&call, path, &part);
    return mpi_end_with(&call, status, part);
}

static wf_status write_parts(struct mpi_call *call, wf_draft *draft, wf_array part) {
    const struct mpi_group *group = call->group;
    TRY(mpi_agree(call));
    mpi_note_code(call, MPI_Bcast(draft, sizeof *draft, MPI_BYTE, 0, group->comm));
    if (call->status == WF_OK)
        mpi_note(call, wf_draft_write_rows(draft, group->first_rows[group->rank], part));
    return mpi_agree(call);
}

static wf_status save_parts(struct mpi_call *call, const char *path, wf_array part) {
    wf_shape whole;
    TRY(mpi_join_parts(call, &whole));
    wf_draft draft;
    if (call->group->rank == 0)
        mpi_note(call, wf_draft_begin(path, call->claim.dtype, whole, &draft));
    bool owns_draft = call->group->rank == 0 && call->status == WF_OK;
    wf_status status = write_parts(call, &draft, part);
    if (owns_draft && status == WF_OK) mpi_note(call, wf_draft_commit(&draft));
    if (owns_draft && status != WF_OK) wf_draft_discard(&draft);
    return status;
}

wf_status wf_mpi_save(const char *path, wf_array part, MPI_Comm comm) {
    struct mpi_call call = mpi_call_for("mpi_save", part, 0);
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) status = save_parts(&call, path, part);
    return mpi_end(&call, status);
}
