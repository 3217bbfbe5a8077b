// How the MPI examples start and end.
#ifndef WEFT_EXAMPLES_MPI_COMMON_H
#define WEFT_EXAMPLES_MPI_COMMON_H

#include "../common.h"

#include <weft/mpi.h>

#define WORLD MPI_COMM_WORLD

static inline bool is_first_rank(void) {
    int rank;
    MPI_Comm_rank(WORLD, &rank);
    return rank == 0;
}

// This rank's rows of an array that every rank can describe. Only they will be computed.
static inline wf_array own_rows(wf_array whole) {
    wf_mpi_rows rows = wf_mpi_even_rows(wf_dim(whole, 0), WORLD);
    return wf_index(whole, WF_SUBSCRIPTS(wf_range(rows.first, rows.first + rows.count, 1)));
}

// `run` may return early on any one rank: the closing wf_mpi_check tells the others.
static inline int run_mpi_example(wf_status (*run)(int, char **), int argc, char **argv) {
    // Weft and the drivers start threads, of which none calls MPI.
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    wf_scope scope = wf_scope_begin();
    wf_status status = wf_mpi_pick_device(WORLD);
    if (status == WF_OK && is_first_rank()) status = print_device();
    if (status == WF_OK) status = run(argc, argv);
    status = wf_mpi_check(status, WORLD);
    if (status != WF_OK && is_first_rank()) fprintf(stderr, "%s: %s\n", argv[0], wf_last_error());
    wf_scope_end(scope);
    MPI_Finalize();
    return status != WF_OK;
}

#endif
