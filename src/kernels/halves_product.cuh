// The float32 product of two operands that halves.wk has split, on Hopper's 16-bit tensor cores.
// It is CUDA C because the kernel language has no tensor-core instructions.
//
// The cores truncate as they add, which would bias a long sum. So the product of the high parts
// starts afresh every 64 steps of k and is added to the total in ordinary float32. The two cross
// products weigh 2^-11, and can stay in the cores. The product of the low parts is left out.
//
// One warp copies tiles into a ring in shared memory; two groups of 128 threads each multiply 64 of
// a square's 128 rows. A square that would be less accurate than float32 is marked in `redo`.

typedef unsigned long long uint64;

const unsigned STAGES = 3;
const unsigned PART_BYTES = 128 * 64 * 2; // a stage holds high and low parts of both operands
const unsigned STAGE_BYTES = 4 * PART_BYTES;
const unsigned BAND = 8; // squares are walked in bands of this many rows, to reuse the cache

struct __align__(16) note {
    unsigned significant, tiny;
    float unscale, largest;
};

struct sizes {
    unsigned m, n, k, batches, slices, slices_in_split, squares;
};

struct square {
    unsigned matrix, row, column; // `matrix` counts batches and splits
    unsigned a_tile, b_tile, first_slice, slices, index;
};

__device__ square find_square(unsigned number, const sizes &size) {
    unsigned down = (size.m + 127) / 128, across = (size.n + 127) / 128;
    square at;
    at.matrix = number / (down * across);
    unsigned inside = number % (down * across), top = inside / (BAND * across) * BAND;
    unsigned height = min(BAND, down - top);
    at.row = top + (inside - top * across) % height;
    at.column = (inside - top * across) / height;
    at.a_tile = at.matrix % size.batches * down + at.row;
    at.b_tile = at.matrix % size.batches * across + at.column;
    at.first_slice = at.matrix / size.batches * size.slices_in_split;
    at.slices = min(size.slices_in_split, size.slices - at.first_slice);
    at.index = (at.matrix * down + at.row) * across + at.column;
    return at;
}

// Splitting loses up to two bits of an element. That only drowns in the rounding of a sum of many
// terms of like size, so a quarter of each line must be significant. Called by whole warps.
__device__ bool is_splittable(const note *a_notes, const note *b_notes, unsigned k) {
    unsigned least = k;
    for (unsigned line = threadIdx.x % 32; line < 128; line += 32)
        least = min(least, min(a_notes[line].significant, b_notes[line].significant));
    return __all_sync(~0u, least >= k / 4);
}

// ---- The ring ----

struct ring {
    unsigned tiles, barriers, stage, phase;

    __device__ unsigned full() const {
        return barriers + 16 * stage;
    }
    __device__ unsigned empty() const {
        return full() + 8;
    }
    __device__ unsigned data() const {
        return tiles + stage * STAGE_BYTES;
    }
    __device__ void advance() {
        stage = stage + 1 == STAGES ? 0 : stage + 1;
        phase ^= stage == 0;
    }
};

__device__ void wait_for(unsigned barrier, unsigned phase) {
    unsigned is_done;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_done)
                     : "r"(barrier), "r"(phase)
                     : "memory");
    } while (!is_done);
}

__device__ void release(unsigned barrier) {
    if (threadIdx.x % 32 == 0)
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ void copy_tile(unsigned target, const char *source, unsigned barrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(target),
        "l"(source), "r"(2 * PART_BYTES), "r"(barrier)
        : "memory");
}

__device__ void fetch_square(ring &queue, const square &at, const sizes &size, const char *a,
                             const char *b) {
    a += ((uint64)at.a_tile * size.slices + at.first_slice) * 2 * PART_BYTES;
    b += ((uint64)at.b_tile * size.slices + at.first_slice) * 2 * PART_BYTES;
    for (uint64 slice = 0; slice < at.slices; slice++, queue.advance()) {
        wait_for(queue.empty(), queue.phase ^ 1);
        if (threadIdx.x == 0) {
            asm volatile(
                "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(queue.full()),
                "r"(STAGE_BYTES)
                : "memory");
            copy_tile(queue.data(), a + slice * 2 * PART_BYTES, queue.full());
            copy_tile(queue.data() + 2 * PART_BYTES, b + slice * 2 * PART_BYTES, queue.full());
        }
        __syncwarp();
    }
}

// ---- The tensor cores ----

// Lines of 128 bytes with permuted cells, in groups of eight that are 1,024 bytes apart.
__device__ uint64 describe(unsigned address) {
    return (address & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define ALL_SUMS SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)

// Starts 64 x 128 x 64 products. They add to `sums` if `continues`, and else replace them.
__device__ __forceinline__ void multiply(float (&sums)[64], unsigned a, unsigned b,
                                         bool continues) {
#pragma unroll
    for (unsigned step = 0; step < 4; step++)
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %66, 0;"
                     "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
                     "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
                     "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
                     "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
                     "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
                     "}, %64, %65, p, 1, 1, 0, 0; }"
                     : ALL_SUMS
                     : "l"(describe(a) + 2 * step), "l"(describe(b) + 2 * step),
                       "r"((unsigned)(continues || step > 0)));
}

__device__ __forceinline__ void multiply_square(ring &queue, unsigned slices, float (&total)[64]) {
    float high[64], cross[64];
#pragma unroll
    for (unsigned i = 0; i < 64; i++) total[i] = high[i] = cross[i] = 0;
    unsigned previous = 0;
    for (unsigned slice = 0; slice < slices; slice++, queue.advance()) {
        unsigned a = queue.data() + (threadIdx.x / 128 - 1) * (PART_BYTES / 2);
        unsigned b = queue.data() + 2 * PART_BYTES;
        wait_for(queue.full(), queue.phase);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        multiply(high, a, b, false);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        multiply(cross, a, b + PART_BYTES, true);
        multiply(cross, a + PART_BYTES, b, true);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        // The cross products run on while the high one is added up.
        float(&sums)[64] = high;
        asm volatile("wgmma.wait_group.sync.aligned 1;" : ALL_SUMS::"memory");
        if (slice > 0) release(previous);
        previous = queue.empty();
#pragma unroll
        for (unsigned i = 0; i < 64; i++) total[i] += high[i];
    }
    float(&sums)[64] = cross;
    asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS::"memory");
    release(previous);
#pragma unroll
    for (unsigned i = 0; i < 64; i++) total[i] = __fmaf_rn(cross[i], 0x1p-11f, total[i]);
}

// Each tiny element can put an error of 2^-20 into a scaled result. Returns whether those errors
// are below half an ulp of every result of this thread.
__device__ __forceinline__ bool store_square(const float (&total)[64], const square &at,
                                             const sizes &size, const note *a_notes,
                                             const note *b_notes, float *out) {
    unsigned own_row = (threadIdx.x / 32 - 4) * 16 + threadIdx.x % 32 / 4;
    note rows[2] = {a_notes[own_row], a_notes[own_row + 8]};
    bool is_accurate = true;
#pragma unroll
    for (unsigned group = 0; group < 16; group++) {
        unsigned own_column = group * 8 + threadIdx.x % 4 * 2,
                 column = at.column * 128 + own_column;
        note columns[2] = {b_notes[own_column], b_notes[own_column + 1]};
#pragma unroll
        for (unsigned i = 0; i < 2; i++) {
            unsigned row = at.row * 128 + own_row + 8 * i;
            float pair[2];
#pragma unroll
            for (unsigned j = 0; j < 2; j++) {
                float sum = total[4 * group + 2 * i + j];
                is_accurate &= fabsf(sum) >= 16.0f * (rows[i].tiny + columns[j].tiny) ||
                               row >= size.m || column + j >= size.n;
                pair[j] = sum * (rows[i].unscale * columns[j].unscale);
            }
            float *target = out + ((uint64)at.matrix * size.m + row) * size.n + column;
            if (row >= size.m || column >= size.n) continue;
            if (size.n % 2 == 0) {
                *(float2 *)target = make_float2(pair[0], pair[1]);
            } else {
                target[0] = pair[0];
                if (column + 1 < size.n) target[1] = pair[1];
            }
        }
    }
    return is_accurate;
}

extern "C" __global__ void __launch_bounds__(384, 1)
    halves_product(const char *a, const char *b, const note *__restrict__ a_notes,
                   const note *__restrict__ b_notes, float *__restrict__ out,
                   unsigned *__restrict__ redo, const sizes size) {
    extern __shared__ char memory[];
    unsigned tiles = ((unsigned)__cvta_generic_to_shared(memory) + 1023) & ~1023u;
    ring queue = {tiles, tiles + STAGES * STAGE_BYTES, 0, 0};
    if (threadIdx.x < STAGES) {
        unsigned full = queue.barriers + 16 * threadIdx.x;
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full));
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 8;" ::"r"(full + 8)); // multiplying warps
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    __syncthreads();

    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        for (unsigned number = blockIdx.x; threadIdx.x < 32 && number < size.squares;
             number += gridDim.x) {
            square at = find_square(number, size);
            if (is_splittable(a_notes + at.a_tile * 128, b_notes + at.b_tile * 128, size.k))
                fetch_square(queue, at, size, a, b);
        }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        for (unsigned number = blockIdx.x; number < size.squares; number += gridDim.x) {
            square at = find_square(number, size);
            const note *rows = a_notes + at.a_tile * 128, *columns = b_notes + at.b_tile * 128;
            bool is_done = is_splittable(rows, columns, size.k);
            if (is_done) {
                float total[64];
                multiply_square(queue, at.slices, total);
                is_done = store_square(total, at, size, rows, columns, out);
            }
            if (!is_done) redo[at.index] = 1;
        }
    }
}
