// A sum of products over any axes, seen as a batch of matrix products.
#ifndef WEFT_KERNELS_PRODUCT_H
#define WEFT_KERNELS_PRODUCT_H

#include "kernels/routine.h"

struct matmul_sizes {
    int64_t batch, m, n, k;
};

// The operands' axes, as bits. Both operands vary along the batch's, and one along the rows' or the
// columns'. The result's last axis is no row's.
struct product {
    uint32_t batch, rows, columns, summed;
    int left; // the operand that has the rows: 0 or 1
    struct matmul_sizes sizes;
};

// The shapes are as for node_product.
struct product product_of(const wf_shape *a, const wf_shape *b, uint32_t summed);

enum product_join {
    JOIN_SUM,
    JOIN_MINIMUM,
    JOIN_MAXIMUM,
};

struct product_settings {
    uint32_t summed;
    // NULL for a sum of products. Else the source of `pair`, which makes a term of two elements.
    const char *pairing;
    enum product_join join;
};

static inline const struct product_settings *settings_of_product(const struct routine_call *call) {
    return call->settings;
}

static inline struct product product_of_call(const struct routine_call *call) {
    return product_of(&call->inputs[0].layout.shape, &call->inputs[1].layout.shape,
                      settings_of_product(call)->summed);
}

// The same axes, among those of the result.
uint32_t product_result_axes(const struct product *product, uint32_t axes);

// Whether the result lies as [batch, m, n].
bool product_is_ordered(const struct product *product);

// Gives an operand the three axes of a strided batch of matrices, for a result that lies as
// [batch, m, n]. Rows and columns that come too early for that count as the batch's. False if the
// operand's strides do not allow it.
bool product_view_as_matrices(const struct product *product, const struct routine_call *call,
                              int operand, struct layout *layout);

#endif
