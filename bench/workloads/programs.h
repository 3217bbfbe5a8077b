// The benchmark's programs, written from primitives. bench/workloads/programs.py has their twins.
#ifndef WEFT_BENCH_PROGRAMS_H
#define WEFT_BENCH_PROGRAMS_H

#include <weft.h>

// Fills `out` and returns how many results there are.
typedef size_t program(const wf_array *in, wf_array *out);

program logistic_regression, monte_carlo, game_of_life, image_filter, nearest_neighbours, page_rank;

// NULL for an unknown name.
program *find_program(const char *name);

#endif
