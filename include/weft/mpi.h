// Array programs over many ranks: the optional library weft_mpi. See docs/mpi.md.
//
// An array is spread along its first axis, in the order of the ranks. Parts may be uneven or empty.
// A function that takes a communicator is collective.
//
// If one rank brings an error, or what the ranks pass does not fit together, all of them get that
// error, and so does every later call on that communicator until wf_mpi_check. So no rank is left
// waiting as long as each, however it leaves its work, ends with wf_mpi_check.
#ifndef WEFT_MPI_H
#define WEFT_MPI_H

#include <mpi.h>
#include <weft.h>

WF_BEGIN_DECLARATIONS

// Makes one of the host's GPUs this process's default device, by its rank among those on the host.
// Ranks share GPUs when there are too few. WEFT_DEVICE can name the back end, and set options.
WF_API WF_MUST_CHECK wf_status wf_mpi_pick_device(MPI_Comm comm);

// Returns the same on all ranks: the communicator's error, which it clears, or else that of the
// first rank whose `status` is a failure, with that rank's wf_last_error().
WF_API WF_MUST_CHECK wf_status wf_mpi_check(wf_status status, MPI_Comm comm);

// Whether arrays on the current device reach MPI as device pointers, or else through host memory.
WF_API bool wf_mpi_passes_device_memory(void);

// ---- Collectives. Each waits for its input, and puts its result on the current device. ----

typedef enum wf_mpi_op {
    WF_MPI_SUM,
    WF_MPI_PROD,
    WF_MPI_MIN,
    WF_MPI_MAX,
} wf_mpi_op;

// Combines the ranks' arrays element by element, keeping their dtype and shape. NaN wins.
WF_API wf_array wf_mpi_allreduce(wf_array x, wf_mpi_op op, MPI_Comm comm);

// The root's array. The others may pass wf_none().
WF_API wf_array wf_mpi_broadcast(wf_array x, int root, MPI_Comm comm);

// The parts joined, on every rank or on the root alone. The others get an array with no rows.
WF_API wf_array wf_mpi_allgather(wf_array part, MPI_Comm comm);
WF_API wf_array wf_mpi_gather(wf_array part, int root, MPI_Comm comm);

// In an even split the first ranks take one more row than the rest.
#define WF_MPI_EVEN (-1)

// Splits the root's array; the others may pass wf_none(). Each rank says how many rows it takes,
// or all say WF_MPI_EVEN.
WF_API wf_array wf_mpi_scatter(wf_array x, int64_t rows, int root, MPI_Comm comm);

// The part with the `width` rows before it and after it, whichever ranks hold them, and fewer at
// the ends of the whole array. `before`, unless NULL, receives the number of rows put in front.
WF_API wf_array wf_mpi_halo(wf_array part, int64_t width, int64_t *before, MPI_Comm comm);

// ---- One .npy file, on a file system that all ranks see ----

// Reads this rank's rows of an even split, and no others.
WF_API wf_array wf_mpi_load(const char *path, MPI_Comm comm);

// Each rank writes its own rows, and the file replaces its target once all have. The path is
// rank 0's.
WF_API WF_MUST_CHECK wf_status wf_mpi_save(const char *path, wf_array part, MPI_Comm comm);

// This rank's rows in an even split. Not collective.
typedef struct wf_mpi_rows {
    int64_t first, count;
} wf_mpi_rows;

WF_API wf_mpi_rows wf_mpi_even_rows(int64_t total, MPI_Comm comm);

WF_END_DECLARATIONS

#define wf_mpi_allreduce(x, op, comm) wf_mpi_allreduce(WF_OPERAND(x), op, comm)

#endif
