#include "mpi/call.h"

#include "base/memory.h"
#include "base/shape.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_PIECE_BYTES = 8 << 20,
    LARGEST_PIECE_BYTES = 1 << 30,
    LARGEST_ELEMENT_BYTES = 8,
};

static wf_status from_code(int code) {
    if (code == MPI_SUCCESS) return WF_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return error_set(WF_ERROR_IO, "MPI failed: %s", text);
}

// ---- Groups ----

static int group_key = MPI_KEYVAL_INVALID;

static void group_free(struct mpi_group *group) {
    if (!group) return;
    if (group->comm != MPI_COMM_NULL) MPI_Comm_free(&group->comm);
    mem_free(group->send_piece);
    mem_free(group->receive_piece);
    mem_free(group->claims);
    mem_free(group->first_rows);
    mem_free(group->counts);
    mem_free(group->displacements);
    mem_free(group);
}

static int on_comm_freed(MPI_Comm comm, int key, void *group, void *user) {
    (void)comm, (void)key, (void)user;
    group_free(group);
    return MPI_SUCCESS;
}

static void create_group_key(void) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_comm_freed, &group_key, NULL);
}

// 0 for a setting that is not a number in range.
static uint64_t wanted_piece_bytes(void) {
    const char *setting = getenv("WEFT_MPI_PIECE_BYTES");
    if (!setting || !*setting) return DEFAULT_PIECE_BYTES;
    char *end;
    uint64_t bytes = strtoull(setting, &end, 10);
    return *end || bytes > LARGEST_PIECE_BYTES ? 0 : bytes - bytes % LARGEST_ELEMENT_BYTES;
}

static struct mpi_group *group_allocate(MPI_Comm comm, uint64_t piece_bytes) {
    struct mpi_group *group = mem_zeroed(1, sizeof *group);
    if (!group) return NULL;
    group->comm = MPI_COMM_NULL;
    MPI_Comm_rank(comm, &group->rank);
    MPI_Comm_size(comm, &group->size);
    size_t size = (size_t)group->size;
    if ((group->send_piece = mem_zeroed(piece_bytes, 1)) != NULL &&
        (group->receive_piece = mem_zeroed(piece_bytes, 1)) != NULL &&
        (group->claims = mem_zeroed(size, sizeof *group->claims)) != NULL &&
        (group->first_rows = mem_zeroed(size + 1, sizeof *group->first_rows)) != NULL &&
        (group->counts = mem_zeroed(size, sizeof *group->counts)) != NULL &&
        (group->displacements = mem_zeroed(size, sizeof *group->displacements)) != NULL)
        return group;
    group_free(group);
    return NULL;
}

static wf_status group_attach(struct mpi_group *group, MPI_Comm comm, uint64_t piece_bytes) {
    int64_t least[] = {(int64_t)piece_bytes, group != NULL};
    TRY(from_code(MPI_Allreduce(MPI_IN_PLACE, least, 2, MPI_INT64_T, MPI_MIN, comm)));
    if (least[0] == 0)
        return error_set(WF_ERROR_VALUE, "WEFT_MPI_PIECE_BYTES must be a number from %d to %d",
                         LARGEST_ELEMENT_BYTES, LARGEST_PIECE_BYTES);
    if (!least[1] || !group) return error_set(WF_ERROR_MEMORY, "a rank is out of host memory");
    group->piece_bytes = (uint64_t)least[0];
    TRY(from_code(MPI_Comm_dup(comm, &group->comm)));
    return from_code(MPI_Comm_set_attr(comm, group_key, group));
}

static wf_status group_find(MPI_Comm comm, struct mpi_group **result) {
    int has_started, has_ended, is_inter, was_found;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended)
        return error_set(WF_ERROR_VALUE, "call this between MPI_Init and MPI_Finalize");
    if (comm == MPI_COMM_NULL)
        return error_set(WF_ERROR_VALUE, "the communicator is MPI_COMM_NULL");
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_group_key);
    TRY(from_code(MPI_Comm_get_attr(comm, group_key, result, &was_found)));
    if (was_found) return WF_OK;

    *result = NULL;
    TRY(from_code(MPI_Comm_test_inter(comm, &is_inter)));
    if (is_inter) return error_set(WF_ERROR_VALUE, "an inter-communicator is not supported");
    uint64_t piece_bytes = wanted_piece_bytes();
    struct mpi_group *group = group_allocate(comm, piece_bytes);
    wf_status status = group_attach(group, comm, piece_bytes);
    if (status == WF_OK)
        *result = group;
    else
        group_free(group);
    return status;
}

// ---- Agreement ----

void mpi_note(struct mpi_call *call, wf_status status) {
    if (call->status != WF_OK || status == WF_OK) return;
    call->status = error_set(status, "%s", wf_last_error());
}

void mpi_note_code(struct mpi_call *call, int code) {
    if (call->status == WF_OK) call->status = from_code(code);
}

static wf_status share_failure(const struct mpi_call *call, int rank) {
    struct mpi_failure failure = {call->status, ""};
    snprintf(failure.message, sizeof failure.message, "%s", error_message());
    TRY(from_code(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, rank, call->group->comm)));
    return error_set(failure.code, "rank %d: %s", rank, failure.message);
}

wf_status mpi_agree(struct mpi_call *call) {
    const struct mpi_group *group = call->group;
    int first = call->status == WF_OK ? group->size : group->rank;
    TRY(from_code(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, group->comm)));
    return first == group->size ? WF_OK : share_failure(call, first);
}

struct mpi_call mpi_call_named(const char *name) {
    struct mpi_call call = {.scope = wf_scope_begin(), .claim = {.dtype = WF_NO_DTYPE}};
    snprintf(call.claim.name, sizeof call.claim.name, "%s", name);
    mpi_note(&call, wf_take_error());
    return call;
}

struct mpi_call mpi_call_for(const char *name, wf_array x, int64_t setting) {
    struct mpi_call call = mpi_call_named(name);
    call.claim.setting = setting;
    call.claim.passes_device_memory = wf_mpi_passes_device_memory();
    if (x.kind == WF_KIND_NONE) return call;
    mpi_note(&call, wf_check(x));
    call.claim.dtype = wf_dtype_of(x);
    call.claim.shape = wf_shape_of(x);
    if (call.claim.passes_device_memory)
        call.claim.passes_device_memory = wf_device_cuda_ordinal(wf_device_of(x)) >= 0;
    return call;
}

static wf_status compare_calls(const struct mpi_claim *claims, int size) {
    for (int rank = 1; rank < size; rank++) {
        if (strcmp(claims[rank].name, claims[0].name) != 0)
            return error_set(WF_ERROR_VALUE, "rank 0 called wf_%s, and rank %d wf_%s",
                             claims[0].name, rank, claims[rank].name);
        if (claims[rank].setting != claims[0].setting)
            return error_set(WF_ERROR_VALUE,
                             "the root, operation or width is %" PRId64 " on rank 0, and %" PRId64
                             " on rank %d",
                             claims[0].setting, claims[rank].setting, rank);
    }
    return WF_OK;
}

wf_status mpi_begin(struct mpi_call *call, MPI_Comm comm) {
    TRY(group_find(comm, &call->group));
    struct mpi_group *group = call->group;
    TRY(group->failure.code);
    struct mpi_claim *claim = &call->claim;
    claim->status = call->status;
    TRY(from_code(MPI_Allgather(claim, sizeof *claim, MPI_BYTE, group->claims, sizeof *claim,
                                MPI_BYTE, group->comm)));
    call->passes_device_memory = true;
    for (int rank = 0; rank < group->size; rank++) {
        if (group->claims[rank].status != WF_OK) return share_failure(call, rank);
        call->passes_device_memory &= group->claims[rank].passes_device_memory;
    }
    return compare_calls(group->claims, group->size);
}

// Makes a failure the group's, unless it has one already, and leaves that in error_message().
static wf_status settle(struct mpi_call *call, wf_status status) {
    if (status == WF_OK) status = mpi_agree(call);
    if (status == WF_OK) return WF_OK;
    error_record(status, "%s: %s", call->claim.name, error_message());
    if (!call->group) return status;
    struct mpi_failure *failure = &call->group->failure;
    if (failure->code == WF_OK) {
        failure->code = status;
        snprintf(failure->message, sizeof failure->message, "%s", error_message());
    }
    return error_set(failure->code, "%s", failure->message);
}

wf_status mpi_end(struct mpi_call *call, wf_status status) {
    status = settle(call, status);
    wf_scope_end(call->scope);
    return status == WF_OK ? WF_OK : wf_fail(status, "%s", error_message());
}

wf_array mpi_end_with(struct mpi_call *call, wf_status status, wf_array result) {
    if (status == WF_OK) mpi_note(call, wf_check(result));
    status = settle(call, status);
    if (status == WF_OK) return wf_scope_return(call->scope, result);
    wf_scope_end(call->scope);
    return wf_error_array(status, "%s", error_message());
}

wf_status wf_mpi_check(wf_status status, MPI_Comm comm) {
    struct mpi_call call = mpi_call_named("mpi_check");
    mpi_note(&call, status);
    status = mpi_end(&call, mpi_begin(&call, comm));
    if (call.group) call.group->failure.code = WF_OK;
    return status;
}

// ---- Shapes ----

wf_status mpi_check_alike(const struct mpi_call *call, int first_axis) {
    const struct mpi_claim *claims = call->group->claims;
    for (int rank = 0; rank < call->group->size; rank++) {
        if (claims[rank].dtype == WF_NO_DTYPE)
            return error_set(WF_ERROR_VALUE, "rank %d passed no array", rank);
        if (claims[rank].dtype != claims[0].dtype)
            return error_set(WF_ERROR_DTYPE, "rank 0 has %s, and rank %d %s",
                             wf_dtype_name(claims[0].dtype), rank,
                             wf_dtype_name(claims[rank].dtype));
        wf_shape shape = claims[rank].shape;
        if (first_axis > 0) shape.dims[0] = claims[0].shape.dims[0];
        if (!shape_equal(&shape, &claims[0].shape))
            return error_set(WF_ERROR_SHAPE, "rank 0 has shape %s, and rank %d %s",
                             shape_text(&claims[0].shape).text, rank,
                             shape_text(&claims[rank].shape).text);
    }
    return WF_OK;
}

wf_status mpi_join_parts(const struct mpi_call *call, wf_shape *whole) {
    const struct mpi_group *group = call->group;
    TRY(mpi_check_alike(call, 1));
    *whole = call->claim.shape;
    if (whole->rank == 0) return error_set(WF_ERROR_SHAPE, "an array with no axes has no rows");
    for (int rank = 0; rank < group->size; rank++)
        if (__builtin_add_overflow(group->first_rows[rank], group->claims[rank].shape.dims[0],
                                   &group->first_rows[rank + 1]))
            return error_set(WF_ERROR_SHAPE, "the parts have more than 2^63 - 1 rows");
    whole->dims[0] = group->first_rows[group->size];
    uint64_t bytes;
    return shape_bytes(whole, wf_dtype_size(call->claim.dtype), &bytes);
}

wf_mpi_rows mpi_even_rows(int64_t total, int rank, int size) {
    int64_t each = total / size, extra = total % size;
    return (wf_mpi_rows){rank * each + MIN(rank, extra), each + (rank < extra)};
}

wf_mpi_rows wf_mpi_even_rows(int64_t total, MPI_Comm comm) {
    int rank = 0, size = 1;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    return mpi_even_rows(total, rank, size);
}
