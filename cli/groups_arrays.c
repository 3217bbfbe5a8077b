// Whole-array operations. Their inputs are small whole numbers, so that sums are exact in any
// order, and their sizes are odd, so that no tile or block fits evenly.
#include "expect.h"
#include "groups.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 37,
    COLUMNS = 2053,
    ELEMENTS = ROWS * COLUMNS, // enough for many blocks
};

static number *random_wholes(size_t count, int64_t low, int64_t high) {
    number *items = numbers(count);
    for (size_t i = 0; i < count; i++)
        items[i] = whole(low + (int64_t)(next_random() % (uint64_t)(high - low + 1)));
    return items;
}

static void add_to(number *total, number term) {
    *total = (number){total->real + term.real, total->bits + term.bits};
}

static void expect_exactly(const char *name, wf_array got, const number *wanted, size_t count) {
    expect((struct check){name, got, wanted, .count = count});
}

void check_transfers(void) {
    static const size_t sizes[] = {1, 3, 4097, (20 << 20) + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i], at = 0;
        uint8_t *sent = group_alloc(size, 1), *back = group_alloc(size, 1);
        for (size_t j = 0; j < size; j++) sent[j] = (uint8_t)next_random();
        if (wf_read(wf_from_host(sent, WF_UINT8, WF_SHAPE(size)), back, size) != WF_OK) {
            expect_that(false, "%zu bytes up and down: %s", size, wf_last_error());
            continue;
        }
        while (at < size - 1 && back[at] == sent[at]) at++;
        expect_that(back[at] == sent[at], "%zu bytes up and down, byte %zu: got %d, wanted %d",
                    size, at, back[at], sent[at]);
    }
    number *items = random_wholes(ELEMENTS, -999, 999), *wanted = numbers(ELEMENTS);
    for (size_t i = 0; i < ELEMENTS; i++) wanted[i % COLUMNS * ROWS + i / COLUMNS] = items[i];
    expect_exactly("transpose of 37 x 2053",
                   wf_transpose(upload(items, WF_INT16, WF_SHAPE(ROWS, COLUMNS))), wanted,
                   ELEMENTS);
}

// Some drivers cut a thread's loops short, and some systems reset a GPU that is busy for long.
void check_long_loops(void) {
    wf_array tens = wf_full(10, WF_FLOAT32, WF_SHAPE(8, 2000000));
    expect_that(wf_eval(tens) == WF_OK, "filling 8 x 2000000: %s", wf_last_error());
    expect_exactly("sum of x % 7 along 8 x 2000000 tens", wf_sum(wf_remainder(tens, 7), WF_AXES(1)),
                   random_wholes(8, 6000000, 6000000), 8);

    wf_array x = wf_zeros(WF_INT32, WF_SHAPE(ELEMENTS));
    wf_status status = WF_OK;
    for (int step = 0; status == WF_OK && step < 1000; step++) {
        wf_scope scope = wf_scope_begin();
        wf_set(x, wf_add(x, 1));
        status = wf_eval(x);
        wf_scope_end(scope);
    }
    expect_that(status == WF_OK, "queueing 1000 launches: %s", wf_last_error());
    expect_exactly("count of 1000 queued launches", x, random_wholes(ELEMENTS, 1000, 1000),
                   ELEMENTS);
}

// Launches a kernel whose last parameter is a result like `x`.
static wf_array launch(wf_source source, wf_kernel_options options, wf_array x) {
    wf_kernel *kernel;
    wf_status status = wf_kernel_build(source, &options, &kernel);
    if (status != WF_OK) return wf_error_array(status, "%s", wf_last_error());
    wf_array result = wf_launch(kernel, WF_COVER, x, wf_zeros_like(x));
    wf_kernel_free(kernel);
    return result;
}

// Each block reverses its elements, through shared memory.
static void check_block_of(uint32_t threads) {
    // clang-format off
    wf_source source = WF_KERNEL(
        kernel void reverse(const int x[], int out[]) {
            shared int line[THREADS];
            chunk cell = chunk_of(line, BLOCK, THREAD, map_linear(1));
            cell[0] = x[global_id.x];
            barrier();
            chunk mine = chunk_of(out, GRID, THREAD, map_linear(1));
            mine[0] = line[THREADS - 1 - thread_id.x];
        });
    // clang-format on
    char definitions[32], name[64];
    snprintf(definitions, sizeof definitions, "THREADS=%u", threads);
    snprintf(name, sizeof name, "reversal in blocks of %u threads", threads);
    size_t count = 5 * threads;
    number *items = random_wholes(count, 1, 999), *wanted = numbers(count);
    for (size_t i = 0; i < count; i++) wanted[i] = items[i + threads - 1 - 2 * (i % threads)];
    wf_kernel_options options = {.definitions = definitions, .block = {threads}};
    expect_exactly(name, launch(source, options, upload(items, WF_INT32, WF_SHAPE(count))), wanted,
                   count);
}

// A driver may refuse, or skip, a launch that takes all it claims to have.
void check_device_limits(void) {
    check_block_of((uint32_t)wf_device_limit(NULL, WF_LIMIT_BLOCK_THREADS));
    number *wanted = numbers(COLUMNS);
    wf_array total = wf_int(0);
    for (int term = 0; term < 40; term++) {
        number *items = random_wholes(COLUMNS, -99, 99);
        for (size_t i = 0; i < COLUMNS; i++) add_to(&wanted[i], items[i]);
        total = wf_add(total, upload(items, WF_FLOAT32, WF_SHAPE(COLUMNS)));
    }
    expect_exactly("sum of 40 arrays", total, wanted, COLUMNS);
}

void check_reductions(void) {
    number *items = random_wholes(ELEMENTS, -99, 99), *of_rows = numbers(ROWS);
    number *of_columns = numbers(COLUMNS), *places = numbers(ROWS), total = {0}, share = {0};
    for (size_t i = 0; i < ELEMENTS; i++) {
        size_t row = i / COLUMNS, column = i % COLUMNS;
        add_to(&of_rows[row], items[i]);
        add_to(&of_columns[column], items[i]);
        add_to(&total, items[i]);
        if (items[i].real > items[row * COLUMNS + places[row].bits].real) places[row].bits = column;
        share.real += items[i].real < 3;
    }
    share.real /= ELEMENTS;
    wf_array x = upload(items, WF_FLOAT32, WF_SHAPE(ROWS, COLUMNS));
    expect_exactly("sum along the rows of 37 x 2053", wf_sum(x, WF_AXES(1)), of_rows, ROWS);
    expect_exactly("sum down the columns of 37 x 2053", wf_sum(x, WF_AXES(0)), of_columns, COLUMNS);
    expect_exactly("sum of 37 x 2053", wf_sum(wf_astype(x, WF_INT32), WF_ALL), &total, 1);
    expect_exactly("argmax along the rows of 37 x 2053", wf_argmax(x, WF_AXES(1)), places, ROWS);
    expect((struct check){"mean of x < 3 over 37 x 2053", wf_mean(wf_less(x, 3), WF_ALL), &share, 1,
                          .ulps = 2});
    wf_set_slice(x, NAN, "20, 1000");
    expect_exactly("max of 37 x 2053 with a NaN", wf_max(x, WF_ALL), &(number){.real = NAN}, 1);
}

static number *running_sums(const number *items, size_t row_length) {
    number *sums = numbers(ELEMENTS);
    for (size_t i = 0; i < ELEMENTS; i++) {
        if (i % row_length) sums[i] = sums[i - 1];
        add_to(&sums[i], items[i]);
    }
    return sums;
}

void check_scans(void) {
    number *items = random_wholes(ELEMENTS, 0, 99);
    expect_exactly("cumsum along the rows of 37 x 2053",
                   wf_cumsum(upload(items, WF_FLOAT32, WF_SHAPE(ROWS, COLUMNS)), 1),
                   running_sums(items, COLUMNS), ELEMENTS);
    expect_exactly("cumsum of 75961", wf_cumsum(upload(items, WF_INT64, WF_SHAPE(ELEMENTS)), 0),
                   running_sums(items, ELEMENTS), ELEMENTS);
}

// By value, and then by the position that `bits` holds.
static int compare_keys(const void *first, const void *second) {
    const number *a = first, *b = second;
    return a->real != b->real ? (a->real > b->real) * 2 - 1
                              : (a->bits > b->bits) - (a->bits < b->bits);
}

// As values in a float dtype, and as the positions that they came from in an integer one.
static number *sorted_rows(const number *items, size_t row_length) {
    number *sorted = numbers(ELEMENTS);
    for (size_t i = 0; i < ELEMENTS; i++) sorted[i] = (number){items[i].real, i % row_length};
    for (size_t first = 0; first < ELEMENTS; first += row_length)
        qsort(sorted + first, row_length, sizeof *sorted, compare_keys);
    return sorted;
}

void check_sorts(void) {
    number *items = random_wholes(ELEMENTS, -30000, 30000);
    wf_array x = upload(items, WF_FLOAT32, WF_SHAPE(COLUMNS, ROWS));
    expect_exactly("sort along the rows of 2053 x 37", wf_sort(x, 1, WF_ASCENDING),
                   sorted_rows(items, ROWS), ELEMENTS);
    expect_exactly("argsort of 75961", wf_argsort(wf_flatten(x), 0, WF_ASCENDING),
                   sorted_rows(items, ELEMENTS), ELEMENTS);
}

void check_scatters(void) {
    number *places = random_wholes(ELEMENTS, 0, COLUMNS - 1),
           *items = random_wholes(ELEMENTS, 1, 99);
    number *sums = numbers(COLUMNS), *last = numbers(COLUMNS), *taken = numbers(ELEMENTS);
    for (size_t i = 0; i < ELEMENTS; i++) {
        add_to(&sums[places[i].bits], items[i]);
        last[places[i].bits] = items[i];
        taken[i] = items[places[i].bits];
    }
    wf_array indices = upload(places, WF_INT32, WF_SHAPE(ELEMENTS));
    wf_array values = upload(items, WF_FLOAT32, WF_SHAPE(ELEMENTS));
    wf_array x = wf_zeros(WF_FLOAT32, WF_SHAPE(COLUMNS));
    expect_exactly("take of 75961", wf_take(values, indices, 0), taken, ELEMENTS);
    expect_exactly("scatter_add of 75961 into 2053", wf_scatter_add(x, indices, values, 0), sums,
                   COLUMNS);
    wf_set_index(x, values, WF_SUBSCRIPTS(wf_by(indices)));
    expect_exactly("assignment of 75961 into 2053", x, last, COLUMNS);
}

static void check_product(wf_dtype dtype, size_t rows, size_t inner, size_t columns) {
    number *a = random_wholes(rows * inner, -3, 3), *b = random_wholes(inner * columns, -3, 3);
    number *wanted = numbers(rows * columns);
    for (size_t i = 0; i < rows * columns; i++)
        for (size_t k = 0; k < inner; k++)
            add_to(&wanted[i], whole((int64_t)(a[i / columns * inner + k].bits *
                                               b[k * columns + i % columns].bits)));
    char name[64];
    snprintf(name, sizeof name, "product of %zu x %zu and %zu x %zu", rows, inner, inner, columns);
    wf_array got = wf_matmul(upload(a, dtype, WF_SHAPE(rows, inner)),
                             upload(b, dtype, WF_SHAPE(inner, columns)));
    expect_exactly(name, got, wanted, rows * columns);
}

void check_products(void) {
    check_product(WF_FLOAT32, 131, 259, 137);
    check_product(WF_FLOAT32, 1, 1031, 259);
    check_product(WF_FLOAT16, 128, 64, 128);
    check_product(WF_INT32, 67, 45, 33);
    if (wf_device_limit(NULL, WF_LIMIT_FLOAT64)) check_product(WF_FLOAT64, 67, 45, 33);
}

void check_attention(void) {
    enum {
        HEADS = 2,
        TOKENS = 67,
        WIDTH = 16,
        COUNT = HEADS * TOKENS * WIDTH,
    };
    number *query = random_wholes(COUNT, -2, 2), *key = random_wholes(COUNT, -2, 2);
    number *value = random_wholes(COUNT, -9, 9), *wanted = numbers(COUNT);
    for (size_t row = 0; row < HEADS * TOKENS; row++) {
        long double total = 0;
        for (size_t seen = row - row % TOKENS; seen <= row; seen++) {
            long double score = 0;
            for (size_t i = 0; i < WIDTH; i++)
                score += query[row * WIDTH + i].real * key[seen * WIDTH + i].real;
            long double weight = expl(score / sqrtl(WIDTH));
            total += weight;
            for (size_t i = 0; i < WIDTH; i++)
                wanted[row * WIDTH + i].real += weight * value[seen * WIDTH + i].real;
        }
        for (size_t i = 0; i < WIDTH; i++) wanted[row * WIDTH + i].real /= total;
    }
    wf_shape shape = WF_SHAPE(HEADS, TOKENS, WIDTH);
    wf_array got =
        wf_attention(upload(query, WF_FLOAT32, shape), upload(key, WF_FLOAT32, shape),
                     upload(value, WF_FLOAT32, shape), &(wf_attention_options){.causal = true});
    expect((struct check){"causal attention of 2 x 67 x 16", got, wanted, COUNT, .absolute = 1e-4});
}

void check_user_kernels(void) {
    // clang-format off
    wf_source source = WF_KERNEL(
        kernel void warp_totals(const int x[], int out[]) {
            int total = warp_sum(x[global_id.x], 32);
            chunk mine = chunk_of(out, GRID, THREAD, map_linear(1));
            mine[0] = total;
        });
    // clang-format on
    const size_t count = 1024;
    number *items = random_wholes(count, -999, 999), *wanted = numbers(count);
    for (size_t i = 0; i < count; i++)
        for (size_t lane = 0; lane < 32; lane++) add_to(&wanted[i], items[i - i % 32 + lane]);
    expect_exactly("warp_sum of 32 threads",
                   launch(source, (wf_kernel_options){.block = {64}},
                          upload(items, WF_INT32, WF_SHAPE(count))),
                   wanted, count);
    check_block_of(64);
}

void check_index_faults(void) {
    number *items = random_wholes(COLUMNS, 0, COLUMNS - 1);
    wf_array x = upload(items, WF_INT32, WF_SHAPE(COLUMNS));
    // The indices are computed, so that only the device can see that they are out of range.
    wf_array indices = wf_add(wf_arange(0, COLUMNS, 1, WF_INT32), wf_full(1, WF_INT32, WF_SHAPE()));
    wf_status status = wf_read(wf_take(x, indices, 0), group_alloc(COLUMNS, 4), COLUMNS * 4);
    expect_that(status == WF_ERROR_INDEX,
                "take of index 2053 from 2053: got %s, wanted an index error",
                status == WF_OK ? "no error" : wf_last_error());
    expect_exactly("take of 2052, after a fault", wf_take(x, wf_slice(indices, ":-1"), 0),
                   items + 1, COLUMNS - 1);
}
