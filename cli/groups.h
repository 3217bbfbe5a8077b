// The groups of checks that `weft test` runs, on the current device.
#ifndef WEFT_CLI_GROUPS_H
#define WEFT_CLI_GROUPS_H

// groups_numbers.c
void check_float32_arithmetic(void);
void check_float32_functions(void);
void check_float64_arithmetic(void);
void check_float64_functions(void);
void check_16_bit_floats(void);
void check_64_bit_integers(void);
void check_narrow_integers(void);

// groups_arrays.c
void check_transfers(void);
void check_long_loops(void);
void check_device_limits(void);
void check_reductions(void);
void check_scans(void);
void check_sorts(void);
void check_scatters(void);
void check_products(void);
void check_attention(void);
void check_user_kernels(void);
void check_index_faults(void);

#endif
