// Chooses how a product runs.
#include "kernels/matmul.h"

#include "kernels/blas.h"
#include "kernels/cublas.h"

enum {
    SHORT_SUM = 32, // the fuser unrolls sums up to this long
    THIN_SIDE = 16,
    FEW_RESULTS = 16,
    MIN_LIBRARY_PRODUCTS = 1000000,
    MIN_BLAS_SIDE = 512,
    // Up to here, the pass that an epilogue saves outweighs the library's lead in float32.
    MAX_K_FOR_EPILOGUE = 256,
};

bool product_needs_tiles(const struct device_traits *traits, struct matmul_sizes sizes) {
    int64_t narrower = MIN(sizes.m, sizes.n);
    if (narrower <= 1) return false;
    if (traits->matmul_tile) return true;
    if (sizes.k <= SHORT_SUM) return narrower > THIN_SIDE && sizes.k > 4;
    return sizes.m * sizes.n > FEW_RESULTS;
}

static bool takes_panels(const struct device_traits *traits) {
    return works_alone(traits, FAMILY_MATMUL) && !traits->matmul_tile;
}

static struct matmul_tiling tiling_of(const struct routine_call *call,
                                      const struct product *product) {
    return takes_panels(device_traits(call->device)) ? panels_tiling(call, product->sizes)
                                                     : matmul_tiling(call, product);
}

// ---- Libraries ----

static bool prefers_library(const struct routine_call *call, struct matmul_sizes sizes) {
    const struct device_traits *traits = device_traits(call->device);
    wf_dtype dtype = call->inputs[0].dtype;
    if (!dtype_is_float(dtype) || traits->matmul_tile || settings_of_product(call)->pairing)
        return false;
    if (dtype == WF_FLOAT64 && !traits->has_float64) return false;
    if (MAX(MAX(sizes.m, sizes.n), MAX(sizes.k, sizes.batch)) > INT32_MAX) return false;
    if (takes_panels(traits))
        return !dtype_is_narrow_float(dtype) &&
               MIN(MIN(sizes.m, sizes.n), sizes.k) >= threshold(traits, MIN_BLAS_SIDE) &&
               blas_is_available(call->device);
    // Weft's tiles are faster where one side is thin or all results fit a few tiles, unless the
    // library has tensor cores to use.
    bool is_thin = MIN(sizes.m, sizes.n) <= 32 || sizes.k <= 32 ||
                   (sizes.batch * sizes.m * sizes.n <= 128 * 128 && sizes.k >= 4096);
    if (dtype == WF_FLOAT32 && is_thin) return false;
    return sizes.batch * sizes.m * sizes.n * sizes.k >= threshold(traits, MIN_LIBRARY_PRODUCTS) &&
           cublas_is_available(call->device);
}

static bool library_reads(const struct product *product, const struct routine_call *call,
                          int operand, struct layout *layout) {
    bool is_transposed;
    return product_view_as_matrices(product, call, operand, layout) &&
           layout_leading_dimension(layout, &is_transposed);
}

// How many results an element must serve before the library's lead repays storing it.
static int64_t uses_to_store(wf_dtype dtype) {
    return dtype_is_narrow_float(dtype) ? 64 : dtype == WF_FLOAT64 ? 256 : 1024;
}

// PORT_ANY where the library cannot read the operand, or storing it would not pay.
static enum port_demand library_demand(const struct product *product,
                                       const struct routine_call *call, int operand) {
    const struct tensor *input = &call->inputs[operand];
    struct layout layout = input->layout;
    bool is_readable = library_reads(product, call, operand, &layout);
    if (is_readable && !input->is_computed) return PORT_IN_MEMORY;
    int64_t uses = operand == product->left ? product->sizes.n : product->sizes.m;
    double bytes = (double)shape_count(&input->layout.shape) * (double)dtype_size(input->dtype);
    if (uses < uses_to_store(input->dtype) || !has_room_for(call->device, bytes)) return PORT_ANY;
    if (is_readable) return PORT_IN_MEMORY;
    layout_dense(&layout, &input->layout.shape);
    return library_reads(product, call, operand, &layout) ? PORT_DENSE : PORT_ANY;
}

static bool run_library(struct matmul *matmul) {
    const struct routine_call *call = matmul->call;
    if (call->ports->has_epilogue || !prefers_library(call, matmul->product.sizes)) return false;
    struct tensor operands[2], result = call->outputs[0];
    for (int i = 0; i < 2; i++) {
        int operand = matmul->product.left ^ i;
        operands[i] = call->inputs[operand];
        if (!operands[i].buffer ||
            !library_reads(&matmul->product, call, operand, &operands[i].layout))
            return false;
    }
    wf_shape shape = operands[0].layout.shape;
    shape.dims[2] = operands[1].layout.shape.dims[2];
    layout_dense(&result.layout, &shape);
    if (!takes_panels(matmul->job.traits)) return cublas_multiply(&matmul->job, operands, &result);
    blas_multiply(&matmul->job, operands, &result);
    return true;
}

// ---- The routine ----

static void describe_ports(const struct routine_call *call, struct port *ports) {
    struct product product = product_of_call(call);
    struct matmul_tiling tiling = tiling_of(call, &product);
    uint32_t either = 1U << MATMUL_LINE | 1U << MATMUL_STEP;
    ports[product.left] = (struct port){"a",
                                        3,
                                        {product.batch, product.rows, product.summed},
                                        either,
                                        .reads = ceil_div(product.sizes.n, tiling.columns)};
    ports[!product.left] = (struct port){"b",
                                         3,
                                         {product.batch, product.columns, product.summed},
                                         either,
                                         .reads = ceil_div(product.sizes.m, tiling.rows)};
    ports[2] = (struct port){"out",
                             3,
                             {product_result_axes(&product, product.batch),
                              product_result_axes(&product, product.rows),
                              product_result_axes(&product, product.columns)},
                             .vector_coordinates = 1U << 2};
    if (halves_splits(call, product.sizes)) {
        ports[0].reads = ports[1].reads = 2;
    } else if (prefers_library(call, product.sizes)) {
        enum port_demand a = library_demand(&product, call, 0),
                         b = library_demand(&product, call, 1);
        if (a == PORT_ANY || b == PORT_ANY) return;
        ports[0].demand = a;
        ports[1].demand = b;
        if (call->inputs[0].dtype != WF_FLOAT32 || product.sizes.k > MAX_K_FOR_EPILOGUE)
            ports[2].demand = PORT_IN_MEMORY;
    }
}

static wf_status run_matmul(const struct routine_call *call) {
    struct matmul matmul = {job_begin(call->device), call, product_of_call(call), {0}};
    matmul.tiling = tiling_of(call, &matmul.product);
    int64_t splits = halves_splits(call, matmul.product.sizes);
    if (splits)
        halves_run(&matmul, splits);
    else if (!run_library(&matmul))
        (takes_panels(matmul.job.traits) ? panels_run : matmul_run_tiles)(&matmul);
    return job_end(&matmul.job);
}

const struct routine matmul_routine = {.name = "matmul",
                                       .run = run_matmul,
                                       .ported_inputs = 1U << 0 | 1U << 1,
                                       .describe_ports = describe_ports,
                                       .own_bindings = 1};
