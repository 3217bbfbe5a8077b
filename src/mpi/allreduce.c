#include "base/memory.h"
#include "base/shape.h"
#include "mpi/transfer.h"

#include <weft/dtype.h>

// MPI has no 16-bit floats, and some of its vectorised sums of narrow integers saturate.
static wf_dtype travelling_dtype(wf_dtype dtype) {
    return wf_dtype_describe(dtype)->widened;
}

static MPI_Datatype mpi_datatype(wf_dtype dtype) {
    bool is_long = wf_dtype_size(dtype) == 8;
    if (wf_dtype_is_float(dtype)) return is_long ? MPI_DOUBLE : MPI_FLOAT;
    if (wf_dtype_describe(dtype)->kind == WF_SIGNED) return is_long ? MPI_INT64_T : MPI_INT32_T;
    return is_long ? MPI_UINT64_T : MPI_UINT32_T;
}

static wf_status combine(struct mpi_call *call, wf_array x, wf_dtype dtype, MPI_Op op,
                         wf_array *result) {
    const wf_shape *shape = &call->claim.shape;
    uint64_t total;
    TRY(shape_bytes(shape, wf_dtype_size(dtype), &total));
    struct mpi_transfer transfer;
    TRY(mpi_transfer_begin(call, wf_astype(x, dtype), dtype, shape, total, &transfer));
    for (uint64_t done = 0; done < total; done += transfer.piece_bytes) {
        uint64_t bytes = MIN(total - done, transfer.piece_bytes);
        mpi_note_code(call, MPI_Allreduce(mpi_next_source(&transfer, bytes),
                                          mpi_next_target(&transfer, bytes),
                                          (int)(bytes / wf_dtype_size(dtype)), mpi_datatype(dtype),
                                          op, call->group->comm));
    }
    *result = mpi_transfer_end(&transfer);
    return WF_OK;
}

static wf_status allreduce(struct mpi_call *call, wf_array x, wf_mpi_op op, wf_array *result) {
    const MPI_Op ops[] = {[WF_MPI_SUM] = MPI_SUM,
                          [WF_MPI_PROD] = MPI_PROD,
                          [WF_MPI_MIN] = MPI_MIN,
                          [WF_MPI_MAX] = MPI_MAX};
    if ((size_t)op >= COUNT_OF(ops)) return error_set(WF_ERROR_VALUE, "%d is no operation", op);
    TRY(mpi_check_alike(call, 0));
    wf_dtype dtype = travelling_dtype(call->claim.dtype);
    TRY(combine(call, x, dtype, ops[op], result));
    // MPI's minimum and maximum drop a NaN or keep it, by the order of the ranks.
    if ((op == WF_MPI_MIN || op == WF_MPI_MAX) && (dtype == WF_FLOAT32 || dtype == WF_FLOAT64)) {
        wf_array has_nan;
        TRY(combine(call, wf_isnan(x), WF_INT32, MPI_MAX, &has_nan));
        *result = wf_where(wf_astype(has_nan, WF_BOOL), __builtin_nan(""), *result);
    }
    *result = wf_astype(*result, call->claim.dtype);
    return WF_OK;
}

wf_array(wf_mpi_allreduce)(wf_array x, wf_mpi_op op, MPI_Comm comm) {
    struct mpi_call call = mpi_call_for("mpi_allreduce", x, op);
    wf_array result = wf_none();
    wf_status status = mpi_begin(&call, comm);
    if (status == WF_OK) status = allreduce(&call, x, op, &result);
    return mpi_end_with(&call, status, result);
}
