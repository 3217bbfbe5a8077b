#include "mpi/transfer.h"

enum {
    DEVICE_PIECE_BYTES = 1 << 30
};

static void open_target(struct mpi_transfer *transfer, wf_dtype dtype, const wf_shape *shape) {
    transfer->upload = wf_upload_begin(dtype, *shape);
    if (transfer->call->passes_device_memory)
        transfer->device_target = wf_upload_cuda_pointer(transfer->upload);
    if (wf_upload_write(transfer->upload, NULL, 0)) return;
    mpi_note(transfer->call, wf_check(wf_upload_end(transfer->upload)));
    transfer->upload = NULL;
}

static void open_source(struct mpi_transfer *transfer, wf_array sent) {
    mpi_note(transfer->call, wf_download_begin(sent, &transfer->download));
    const void *pointer = NULL;
    if (transfer->download && transfer->call->passes_device_memory)
        mpi_note(transfer->call, wf_download_cuda_pointer(transfer->download, &pointer));
    transfer->device_source = pointer;
}

wf_status mpi_transfer_begin(struct mpi_call *call, wf_array sent, wf_dtype dtype,
                             const wf_shape *shape, uint64_t most_bytes,
                             struct mpi_transfer *transfer) {
    bool is_direct = call->passes_device_memory;
    *transfer = (struct mpi_transfer){
        .call = call, .piece_bytes = is_direct ? DEVICE_PIECE_BYTES : call->group->piece_bytes};
    if (sent.kind != WF_KIND_NONE) open_source(transfer, sent);
    if (shape) open_target(transfer, dtype, shape);
    // A rank without its memory can play along only for one piece through the host.
    wf_status status = is_direct || most_bytes > transfer->piece_bytes ? mpi_agree(call) : WF_OK;
    if (status != WF_OK) {
        wf_download_end(transfer->download);
        wf_upload_cancel(transfer->upload);
    }
    return status;
}

const void *mpi_next_source(struct mpi_transfer *transfer, uint64_t bytes) {
    if (transfer->device_source) {
        transfer->device_source += bytes;
        return transfer->device_source - bytes;
    }
    struct mpi_call *call = transfer->call;
    if (bytes > 0 && call->status == WF_OK)
        mpi_note(call, wf_download_read(transfer->download, call->group->send_piece, bytes));
    return call->group->send_piece;
}

// A failure stays with the upload until its end.
static void upload_staged(struct mpi_transfer *transfer) {
    wf_upload_write(transfer->upload, transfer->call->group->receive_piece, transfer->staged_bytes);
    transfer->staged_bytes = 0;
}

void *mpi_next_target(struct mpi_transfer *transfer, uint64_t bytes) {
    if (transfer->device_target) {
        transfer->device_target += bytes;
        return transfer->device_target - bytes;
    }
    upload_staged(transfer);
    transfer->staged_bytes = bytes;
    return transfer->call->group->receive_piece;
}

wf_array mpi_transfer_end(struct mpi_transfer *transfer) {
    wf_download_end(transfer->download);
    if (!transfer->upload) return wf_none();
    upload_staged(transfer);
    wf_array received = wf_upload_end(transfer->upload);
    mpi_note(transfer->call, wf_check(received));
    return received;
}
