// Times the checked kernels of checked.wk beside the same algorithms in plain CUDA C, and compares
// their results. Usage: bench_checked_kernels checked.wk
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>
#include <weft.h>

constexpr unsigned TILE = 16, STRIP = 8;

__global__ void product(const float *__restrict__ a, const float *__restrict__ b, float *c,
                        unsigned rows, unsigned depth, unsigned columns) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    unsigned row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (unsigned k = 0; k < depth; k += TILE) {
        unsigned x = k + threadIdx.x, y = k + threadIdx.y;
        left[threadIdx.y][threadIdx.x] = row < rows && x < depth ? a[row * depth + x] : 0;
        right[threadIdx.y][threadIdx.x] =
            y < depth && column < columns ? b[y * columns + column] : 0;
        __syncthreads();
#pragma unroll
        for (unsigned i = 0; i < TILE; i++) sum += left[threadIdx.y][i] * right[i][threadIdx.x];
        __syncthreads();
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}

__global__ void stencil(const float *__restrict__ u, float *out, unsigned rows, unsigned columns) {
    unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows || column >= columns) return;
    unsigned at = row * columns + column;
    float value = u[at];
    if (row > 0 && row < rows - 1 && column > 0 && column < columns - 1)
        value = 0.2f * (value + u[at - 1] + u[at + 1] + u[at - columns] + u[at + columns]);
    out[at] = value;
}

__global__ void strips(const float *__restrict__ u, float *out, unsigned rows, unsigned columns) {
    unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned first = (blockIdx.y * blockDim.y + threadIdx.y) * STRIP;
    if (first >= rows || column >= columns) return;
    unsigned left = max(column, 1u) - 1, right = min(column + 1, columns - 1);
    float middles[STRIP + 2];
#pragma unroll
    for (unsigned i = 0; i < STRIP + 2; i++)
        middles[i] = u[min(max(first + i, 1u) - 1, rows - 1) * columns + column];
#pragma unroll
    for (unsigned i = 0; i < STRIP; i++) {
        unsigned start = min(first + i, rows - 1) * columns;
        float sum =
            middles[i] + middles[i + 1] + middles[i + 2] + u[start + left] + u[start + right];
        if (first + i < rows) out[start + column] = 0.2f * sum;
    }
}

template <int SIZE> __device__ float warp_sum(float value) {
    for (int distance = 1; distance < SIZE; distance *= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

__global__ void reduction(const float *__restrict__ x, float *sums, unsigned count) {
    __shared__ float partial[8];
    float sum = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += x[i];
    sum = warp_sum<32>(sum);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = warp_sum<8>(threadIdx.x < 8 ? partial[threadIdx.x] : 0);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

static void need(bool holds, const char *problem) {
    if (holds) return;
    fprintf(stderr, "bench_checked_kernels: %s\n", problem);
    exit(1);
}

static void check(wf_status status) {
    need(status == WF_OK, wf_last_error());
}

static void check(cudaError_t status) {
    need(status == cudaSuccess, cudaGetErrorString(status));
}

static double microseconds(int launches, const std::function<void()> &launch,
                           const std::function<void()> &wait) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; i++) launch();
    wait();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
               .count() /
           launches;
}

// The input is a square matrix, which the product takes twice.
struct contest {
    const char *name;
    int64_t side;
    int64_t result_count;
    int input_count;
    dim3 grid, block;
    int launches;
    void (*by_hand)(const contest &, const float *input, float *result);
};

static void compare(const char *path, const contest &each) {
    std::vector<float> host(each.side * each.side);
    for (size_t i = 0; i < host.size(); i++) host[i] = float(i * 2654435761u >> 13 & 15);
    float *input, *result;
    check(cudaMalloc(&input, host.size() * sizeof(float)));
    check(cudaMalloc(&result, each.result_count * sizeof(float)));
    check(cudaMemcpy(input, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));

    wf_scope scope = wf_scope_begin();
    wf_kernel *kernel;
    wf_kernel_options options = {each.name, nullptr, {each.block.x, each.block.y, 1}};
    check(wf_kernel_build(wf_source_file(path), &options, &kernel));
    wf_array x = wf_from_host(host.data(), WF_FLOAT32, WF_SHAPE(each.side, each.side));
    wf_array out = wf_zeros(WF_FLOAT32, WF_SHAPE(each.result_count));
    auto launch_checked = [&] {
        wf_scope step = wf_scope_begin();
        wf_geometry grid = WF_BLOCKS(each.grid.x, each.grid.y);
        wf_set(out, each.input_count == 2 ? wf_launch(kernel, grid, x, x, out)
                                          : wf_launch(kernel, grid, x, out));
        wf_scope_end(step);
        check(wf_eval(out));
    };

    double checked = 1e30, by_hand = 1e30;
    for (int round = 0; round < 5; round++) {
        checked = std::min(checked,
                           microseconds(each.launches, launch_checked, [] { check(wf_sync()); }));
        by_hand = std::min(by_hand, microseconds(
                                        each.launches, [&] { each.by_hand(each, input, result); },
                                        [] { check(cudaDeviceSynchronize()); }));
    }
    std::vector<float> got(each.result_count), wanted(each.result_count);
    check(wf_read(out, got.data(), got.size() * sizeof(float)));
    check(cudaMemcpy(wanted.data(), result, wanted.size() * sizeof(float), cudaMemcpyDeviceToHost));
    need(got == wanted, "the results differ");
    printf("%-10s checked %8.1f us   by hand %8.1f us   %+5.1f%%\n", each.name, checked, by_hand,
           100 * (checked / by_hand - 1));
    wf_kernel_free(kernel);
    wf_scope_end(scope);
    check(cudaFree(input));
    check(cudaFree(result));
}

int main(int argc, char **argv) {
    need(argc == 2, "give the path of checked.wk");
    const contest contests[] = {
        {"product",
         2048,
         2048 * 2048,
         2,
         {128, 128},
         {TILE, TILE},
         10,
         [](const contest &c, const float *x, float *out) {
             product<<<c.grid, c.block>>>(x, x, out, c.side, c.side, c.side);
         }},
        {"stencil",
         8192,
         8192 * 8192,
         1,
         {256, 1024},
         {32, 8},
         100,
         [](const contest &c, const float *x, float *out) {
             stencil<<<c.grid, c.block>>>(x, out, c.side, c.side);
         }},
        {"strips",
         8192,
         8192 * 8192,
         1,
         {64, 512},
         {128, 2},
         100,
         [](const contest &c, const float *x, float *out) {
             strips<<<c.grid, c.block>>>(x, out, c.side, c.side);
         }},
        {"reduction",
         8192,
         4096,
         1,
         {4096},
         {256},
         200,
         [](const contest &c, const float *x, float *out) {
             reduction<<<c.grid, c.block>>>(x, out, c.side * c.side);
         }},
    };
    printf("%s\n", wf_adapter_name(wf_device_adapter(nullptr)));
    for (const contest &each : contests) compare(argv[1], each);
}
