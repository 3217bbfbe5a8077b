// Random programs against a host model, on devices whose options steer the scheduler down each of
// its paths. Integers wrap, so results are exact whatever the order of a reduction.
// WEFT_TEST_GRAPHS sets how many programs each device runs; WEFT_TEST_SEED the first one's seed.
#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"
#include "device/device.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>
#include <weft.h>

enum {
    MAX_ELEMENTS = 150000,
    MAX_ARRAYS = 128,
    // Programs with seeds from each of these on, up to the next, favour one kind of step.
    ODD_MATRIX_SEEDS = 5000000,
    SCAN_SEEDS = 6000000,
    STENCIL_SEEDS = 7000000,
    REARRANGING_SEEDS = 8000000,
};

struct pair {
    wf_array array;
    wf_shape shape;
    int64_t *data;
};

struct program {
    uint64_t seed;
    wf_dtype dtype;
    int count;
    struct pair pairs[MAX_ARRAYS];
};

static int below(struct program *p, int64_t bound) {
    return (int)random_below(&p->seed, bound);
}

static int64_t wrap(const struct program *p, uint64_t value) {
    int spare = 64 - 8 * (int)dtype_size(p->dtype);
    return (int64_t)(value << spare) >> spare;
}

static struct pair *add_pair(struct program *p, wf_array array, const wf_shape *shape) {
    struct pair *pair = &p->pairs[p->count++];
    *pair = (struct pair){array, *shape, calloc((size_t)shape_count(shape), sizeof(int64_t))};
    return pair;
}

static int64_t position(const struct layout *layout, int64_t flat) {
    int64_t place = layout->offset;
    for (int axis = layout->shape.rank - 1; axis >= 0; flat /= layout->shape.dims[axis--])
        place += flat % layout->shape.dims[axis] * layout->strides[axis];
    return place;
}

static struct pair *add_view(struct program *p, wf_array array, const struct pair *base,
                             const struct layout *layout) {
    struct pair *pair = add_pair(p, array, &layout->shape);
    for (int64_t i = 0; i < shape_count(&pair->shape); i++)
        pair->data[i] = base->data[position(layout, i)];
    return pair;
}

static struct pair *add_input(struct program *p, const wf_shape *shape) {
    struct pair *pair = add_pair(p, wf_none(), shape);
    size_t count = (size_t)shape_count(shape), size = dtype_size(p->dtype);
    char *packed = malloc(count * size);
    for (size_t i = 0; i < count; i++) {
        pair->data[i] = wrap(p, (uint64_t)(below(p, 201) - 100));
        memcpy(packed + i * size, &pair->data[i], size);
    }
    pair->array = wf_from_host(packed, p->dtype, *shape);
    free(packed);
    return pair;
}

static wf_shape random_shape(struct program *p) {
    static const int extents[] = {1,  2,  3,  3,  4,   4,   5,   8,    12,   16,   20,   32,
                                  33, 64, 70, 96, 132, 257, 600, 1024, 2051, 4100, 40000};
    for (;;) {
        wf_shape shape = {1 + below(p, 2) + below(p, 3), {0}};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = extents[below(p, COUNT_OF(extents))];
        if (shape_count(&shape) <= MAX_ELEMENTS) return shape;
    }
}

static struct pair *add_binary(struct program *p, const struct pair *a, const struct pair *b) {
    wf_shape shape = a->shape;
    if (!shape_broadcast(&shape, &b->shape) || shape_count(&shape) > MAX_ELEMENTS) return NULL;
    static wf_array (*const functions[])(wf_array, wf_array) = {wf_add, wf_sub, wf_mul, wf_maximum};
    int op = below(p, COUNT_OF(functions));
    struct layout left, right;
    layout_dense(&left, &a->shape);
    layout_dense(&right, &b->shape);
    layout_broadcast(&left, &shape);
    layout_broadcast(&right, &shape);
    struct pair *pair = add_pair(p, functions[op](a->array, b->array), &shape);
    for (int64_t i = 0; i < shape_count(&shape); i++) {
        int64_t x = a->data[position(&left, i)], y = b->data[position(&right, i)];
        uint64_t results[] = {(uint64_t)x + (uint64_t)y, (uint64_t)x - (uint64_t)y,
                              (uint64_t)x * (uint64_t)y, (uint64_t)MAX(x, y)};
        pair->data[i] = wrap(p, results[op]);
    }
    return pair;
}

static int64_t reduce_row(int op, const int64_t *data, const struct layout *row) {
    uint64_t sum = 0;
    int64_t best = 0, least = INT64_MAX;
    for (int64_t i = 0; i < shape_count(&row->shape); i++) {
        int64_t value = data[position(row, i)];
        sum += (uint64_t)value;
        least = MIN(least, value);
        if (value > data[position(row, best)]) best = i;
    }
    return op == 0 ? least : op == 1 ? best : (int64_t)sum;
}

static struct pair *add_reduction(struct program *p, const struct pair *x, bool keep_dims) {
    struct layout kept, row = {0};
    layout_dense(&kept, &x->shape);
    wf_axes axes = {.keep_dims = keep_dims};
    wf_shape shape = {0};
    int certain = below(p, MAX(x->shape.rank, 1));
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (axis == certain || below(p, 4) == 0) {
            axes.axes[axes.count++] = axis;
            row.strides[row.shape.rank] = kept.strides[axis];
            row.shape.dims[row.shape.rank++] = kept.shape.dims[axis];
            kept.shape.dims[axis] = 1;
            if (!keep_dims) continue;
        }
        shape.dims[shape.rank++] = kept.shape.dims[axis];
    }
    int op = below(p, 4);
    wf_array array = op == 0   ? wf_min(x->array, axes)
                     : op == 1 ? wf_astype(wf_argmax(x->array, axes), p->dtype)
                               : wf_sum_as(x->array, axes, p->dtype);
    struct pair *pair = add_pair(p, array, &shape);
    for (int64_t i = 0; i < shape_count(&shape); i++)
        pair->data[i] = wrap(p, (uint64_t)reduce_row(op, x->data + position(&kept, i), &row));
    return pair;
}

// A slice of every axis; one of `size` elements if that is given.
static wf_subscripts random_slices(struct program *p, struct layout *layout, const wf_shape *size,
                                   wf_subscript *items) {
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int64_t extent = layout->shape.dims[axis];
        int64_t count = size ? size->dims[axis] : extent - below(p, MIN(extent, 5));
        if (!size && below(p, 5) == 0) count = 1 + below(p, extent);
        int64_t step = 2 * count <= extent && below(p, 2) ? 2 : 1, span = (count - 1) * step + 1;
        int64_t start = below(p, extent - span + 1), stop = start + span;
        if (below(p, 8) == 0) {
            stop = start == 0 ? WF_OMITTED : start - 1;
            start += span - 1;
            step = -step;
        }
        items[axis] = wf_range(start, stop, step);
        layout->offset += start * layout->strides[axis];
        layout->strides[axis] *= step;
        layout->shape.dims[axis] = count;
    }
    return (wf_subscripts){items, (size_t)layout->shape.rank};
}

static struct pair *add_slice(struct program *p, const struct pair *x, const wf_shape *size) {
    struct layout layout;
    wf_subscript items[WF_MAX_RANK];
    layout_dense(&layout, &x->shape);
    return add_view(p, wf_index(x->array, random_slices(p, &layout, size, items)), x, &layout);
}

static void add_transpose(struct program *p, const struct pair *x) {
    if (x->shape.rank < 2) return;
    int first = below(p, x->shape.rank - 1), second = x->shape.rank - 1;
    struct layout dense, swapped;
    layout_dense(&dense, &x->shape);
    swapped = dense;
    for (int side = 0; side < 2; side++) {
        swapped.shape.dims[side ? first : second] = dense.shape.dims[side ? second : first];
        swapped.strides[side ? first : second] = dense.strides[side ? second : first];
    }
    add_view(p, wf_swapaxes(x->array, first, second), x, &swapped);
}

// Joins two axes, or splits a factor (perhaps 1) off one.
static struct pair *add_reshape(struct program *p, const struct pair *x, bool may_join) {
    int axis = below(p, x->shape.rank + 1);
    wf_shape shape = {0};
    for (int i = 0; i <= x->shape.rank; i++) {
        int64_t extent = i < x->shape.rank ? x->shape.dims[i] : 1;
        if (i == axis && may_join && i + 1 < x->shape.rank) {
            extent *= x->shape.dims[++i];
        } else if (i == axis && x->shape.rank < 5) {
            int64_t factor = may_join && extent % 4 == 0 ? 4 : 1;
            shape.dims[shape.rank++] = factor;
            extent /= factor;
        }
        if (i < x->shape.rank) shape.dims[shape.rank++] = extent;
    }
    struct layout dense;
    layout_dense(&dense, &shape);
    return add_view(p, wf_reshape(x->array, shape), x, &dense);
}

static void add_assignment(struct program *p, struct pair *x) {
    struct layout region;
    wf_subscript items[WF_MAX_RANK];
    layout_dense(&region, &x->shape);
    wf_subscripts subscripts = random_slices(p, &region, NULL, items);
    int first_temporary = p->count;
    struct pair *value = add_input(p, &region.shape);
    if (below(p, 3)) value = add_binary(p, value, add_slice(p, x, &region.shape));
    wf_array copy = wf_copy(x->array);
    wf_release(x->array);
    x->array = copy;
    assert_int_equal(wf_set_index(x->array, value->array, subscripts), WF_OK);
    for (int64_t i = 0; i < shape_count(&region.shape); i++)
        x->data[position(&region, i)] = value->data[i];
    for (; p->count > first_temporary; p->count--) {
        wf_release(p->pairs[p->count - 1].array);
        free(p->pairs[p->count - 1].data);
    }
}

static void add_scan(struct program *p, const struct pair *x) {
    if (x->shape.rank == 0) return;
    int axis = below(p, 3) ? x->shape.rank - 1 : below(p, x->shape.rank);
    bool is_sum = below(p, 3);
    struct layout dense;
    layout_dense(&dense, &x->shape);
    struct pair *pair = add_pair(p,
                                 is_sum ? wf_cumulative_sum(x->array, axis, p->dtype, false)
                                        : wf_cumulative_max(x->array, axis),
                                 &x->shape);
    for (int64_t i = 0, step = dense.strides[axis]; i < shape_count(&x->shape); i++) {
        pair->data[i] = x->data[i];
        if (i / step % x->shape.dims[axis] == 0) continue;
        int64_t before = pair->data[i - step];
        pair->data[i] =
            is_sum ? wrap(p, (uint64_t)before + (uint64_t)x->data[i]) : MAX(before, x->data[i]);
    }
}

// The index that `place` reads along an axis, or -1 for the padding's constant.
static int64_t fold(int64_t place, int64_t size, wf_pad_mode mode) {
    if (place >= 0 && place < size) return place;
    if (mode == WF_PAD_CONSTANT) return -1;
    if (mode == WF_PAD_EDGE || size == 1) return place < 0 ? 0 : size - 1;
    int64_t period = mode == WF_PAD_WRAP ? size : mode == WF_PAD_REFLECT ? 2 * size - 2 : 2 * size;
    place = (place % period + period) % period;
    return place < size ? place : period - place - (mode == WF_PAD_SYMMETRIC);
}

// Adds `weight` times x, moved by `shifts`, to the model of `sum`.
static void add_tap(const struct program *p, struct pair *sum, const struct pair *x,
                    const int64_t *shifts, wf_pad_mode mode, int weight) {
    for (int64_t i = 0; i < shape_count(&sum->shape); i++) {
        int64_t rest = i, place = 0, stride = 1;
        for (int axis = x->shape.rank - 1; axis >= 0 && place >= 0; axis--) {
            int64_t index =
                fold(rest % sum->shape.dims[axis] + shifts[axis], x->shape.dims[axis], mode);
            place = index < 0 ? -1 : place + index * stride;
            rest /= sum->shape.dims[axis];
            stride *= x->shape.dims[axis];
        }
        uint64_t term = place < 0 ? 7 : (uint64_t)x->data[place];
        sum->data[i] = wrap(p, (uint64_t)sum->data[i] + term * (uint64_t)weight);
    }
}

// A weighted sum of slices of x, of slices of a padded x, or of rolls of x.
static void add_stencil(struct program *p, const struct pair *x) {
    enum {
        SLICES,
        PADDED,
        ROLLS
    } kind = below(p, 3);
    if (x->shape.rank == 0) return;
    wf_pad_mode mode = kind == PADDED ? (wf_pad_mode)below(p, 5) : WF_PAD_WRAP;
    wf_shape shape = x->shape, reach = x->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        reach.dims[axis] =
            below(p, MIN(shape.dims[axis] / 2, 3) + (shape.dims[axis] % 2 || shape.dims[axis] > 6));
        if (kind == SLICES) shape.dims[axis] -= 2 * reach.dims[axis];
    }
    wf_scope scope = wf_scope_begin();
    wf_array source = kind == PADDED ? wf_pad(x->array, reach, reach, mode, 7) : x->array;
    struct pair *sum = add_pair(p, wf_int(0), &shape);
    for (int taps = 2 + below(p, 8); taps > 0; taps--) {
        wf_subscript items[WF_MAX_RANK];
        wf_shape rolls = shape;
        wf_axes axes = {.count = shape.rank};
        int64_t shifts[WF_MAX_RANK];
        for (int axis = 0; axis < shape.rank; axis++) {
            int64_t start = below(p, 2 * reach.dims[axis] + 1);
            items[axis] = wf_range(start, start + shape.dims[axis], 1);
            shifts[axis] = kind == SLICES ? start : start - reach.dims[axis];
            rolls.dims[axis] = -shifts[axis];
            axes.axes[axis] = axis;
        }
        wf_array tap = kind == ROLLS ? wf_roll(source, rolls, axes)
                                     : wf_index(source, (wf_subscripts){items, (size_t)shape.rank});
        sum->array = wf_add(sum->array, wf_mul(tap, taps));
        add_tap(p, sum, x, shifts, mode, taps);
    }
    wf_scope_return(scope, sum->array);
}

// Joins x with arrays of its shape, along one of its axes or a new one.
static void add_concat(struct program *p, const struct pair *x) {
    int count = 2 + below(p, below(p, 4) ? 2 : 9);
    if (x->shape.rank == 0 || x->shape.rank > 4 || shape_count(&x->shape) * count > MAX_ELEMENTS)
        return;
    const struct pair *parts[10];
    wf_array arrays[10];
    for (int i = 0; i < count; i++) {
        parts[i] = &p->pairs[below(p, p->count)];
        if (!shape_equal(&parts[i]->shape, &x->shape))
            parts[i] = i < 4 ? add_binary(p, x, i ? parts[i - 1] : x) : x;
        arrays[i] = parts[i]->array;
    }
    int axis = below(p, x->shape.rank);
    wf_list list = wf_list_of(arrays, (size_t)count);
    wf_array joined = below(p, 2) ? wf_concat(list, axis) : wf_stack(list, axis);
    wf_shape shape = wf_shape_of(joined);
    struct layout dense;
    layout_dense(&dense, &x->shape);
    int64_t run = dense.strides[axis] * x->shape.dims[axis];
    struct pair *pair = add_pair(p, joined, &shape);
    for (int64_t i = 0; i < shape_count(&shape); i++)
        pair->data[i] = parts[i / run % count]->data[i / run / count * run + i % run];
}

// Takes a few places of one axis, or rolls along it.
static void add_gather(struct program *p, const struct pair *x) {
    if (x->shape.rank == 0) return;
    int axis = below(p, x->shape.rank), kind = below(p, 3), shift = below(p, 7) - 3;
    int64_t size = x->shape.dims[axis], places[4];
    wf_shape shape = x->shape, along = x->shape;
    if (kind) shape.dims[axis] = 1 + below(p, MIN(size, 4));
    for (int i = 0; i < 4; i++) places[i] = below(p, size);
    for (int i = 0; i < along.rank; i++) along.dims[i] = i == axis ? shape.dims[i] : 1;
    wf_array indices = wf_from_host(places, WF_INT64, WF_SHAPE(MIN(shape.dims[axis], 4)));
    struct pair *pair =
        add_pair(p,
                 kind == 0   ? wf_roll(x->array, WF_SHAPE(shift), WF_AXES(axis))
                 : kind == 1 ? wf_take(x->array, indices, axis)
                             : wf_take_along_axis(x->array, wf_reshape(indices, along), axis),
                 &shape);
    struct layout dense;
    layout_dense(&dense, &shape);
    for (int64_t i = 0, step = dense.strides[axis]; i < shape_count(&shape); i++) {
        int64_t at = i / step % shape.dims[axis];
        int64_t from = kind ? places[at] : fold(at - shift, size, WF_PAD_WRAP);
        pair->data[i] = x->data[(i / step / shape.dims[axis] * size + from) * step + i % step];
    }
}

static void add_step(struct program *p, uint64_t seed) {
    struct pair *x = &p->pairs[p->count - 1 - below(p, below(p, 3) ? MIN(p->count, 2) : p->count)];
    wf_shape shape = x->shape;
    if (seed >= SCAN_SEEDS && below(p, 5) < 2) {
        if (seed >= REARRANGING_SEEDS)
            (below(p, 2) ? add_concat : add_gather)(p, x);
        else
            (seed >= STENCIL_SEEDS ? add_stencil : add_scan)(p, x);
        return;
    }
    switch (below(p, 12)) {
    case 0: add_slice(p, x, NULL); break;
    case 1: add_transpose(p, x); break;
    case 2: add_reshape(p, x, true); break;
    case 3: add_assignment(p, x); break;
    case 4: add_reduction(p, x, false); break;
    case 5:
    case 6: add_binary(p, x, add_reduction(p, x, true)); break;
    case 7: add_binary(p, add_reshape(p, x, false), add_reshape(p, x, false)); break;
    case 8:
        for (int axis = 0; axis < shape.rank; axis++)
            if (below(p, 3) == 0) shape.dims[axis] = shape.dims[axis] > 1 ? 1 : 1 + below(p, 40);
        if (shape_count(&shape) <= MAX_ELEMENTS) add_binary(p, x, add_input(p, &shape));
        break;
    case 9: shape = add_slice(p, x, NULL)->shape; x = add_slice(p, x, &shape); // fall through
    default: add_binary(p, x, &p->pairs[p->count - 1 - below(p, MIN(p->count, 4))]);
    }
}

static void check(const struct program *p, const struct pair *pair, uint64_t seed) {
    size_t count = (size_t)shape_count(&pair->shape), size = dtype_size(p->dtype);
    char *packed = malloc(count * size);
    if (wf_read(pair->array, packed, count * size) != WF_OK)
        fail_msg("seed %d: %s", (int)seed, wf_last_error());
    for (size_t i = 0; i < count; i++)
        if (memcmp(packed + i * size, &pair->data[i], size) != 0)
            fail_msg("seed %d: element %zu of array %d, of shape %s, is wrong", (int)seed, i,
                     (int)(pair - p->pairs), shape_text(&pair->shape).text);
    free(packed);
}

static void run_program(uint64_t seed) {
    static const wf_dtype dtypes[] = {WF_INT32, WF_INT32, WF_INT32, WF_INT8, WF_INT16, WF_INT64};
    struct program p = {.seed = seed};
    p.dtype = dtypes[below(&p, COUNT_OF(dtypes))];
    wf_scope scope = wf_scope_begin();
    bool is_odd_matrix = seed >= ODD_MATRIX_SEEDS && seed < SCAN_SEEDS;
    if (seed >= REARRANGING_SEEDS && seed % 2) {
        struct pair *x = add_input(
            &p, &(wf_shape){3, {2 + below(&p, 2), 170 + below(&p, 9), 196 + below(&p, 9)}});
        if (below(&p, 2)) x = add_binary(&p, x, add_reduction(&p, x, true));
        add_gather(&p, x);
        add_gather(&p, &p.pairs[p.count - 1]);
    } else if (seed >= STENCIL_SEEDS && seed < REARRANGING_SEEDS && seed % 4) {
        int64_t rows = 40 + below(&p, 200),
                columns = 4L * (40 + below(&p, 80)) + seed % 2 * below(&p, 4);
        wf_shape shapes[] = {{2, {rows, columns}},
                             {2, {rows, columns}},
                             {1, {rows * columns}},
                             {3, {rows, columns / 4, 3}},
                             {3, {10, rows / 10 + 4, columns}}};
        add_stencil(&p, add_input(&p, &shapes[below(&p, COUNT_OF(shapes))]));
    } else if (is_odd_matrix) {
        struct pair *x =
            add_input(&p, &(wf_shape){3, {1 + seed % 2, 129 + seed % 9, 129 + below(&p, 140)}});
        add_transpose(&p, x);
        add_binary(&p, &p.pairs[1], &p.pairs[1]);
        add_binary(&p, x, add_reduction(&p, x, true));
    } else {
        wf_shape shape = random_shape(&p);
        add_input(&p, &shape);
    }
    for (int steps = 2 + below(&p, 8); steps > 0; steps--) add_step(&p, seed);

    // Some handles go, some are evaluated together, and some are left pending until they are read.
    wf_array roots[MAX_ARRAYS];
    size_t root_count = 0;
    bool is_kept[MAX_ARRAYS] = {0};
    for (int i = 0; i < p.count; i++) {
        is_kept[i] = i == p.count - 1 || (is_odd_matrix && (i == 2 || i == 4)) || below(&p, 5) == 0;
        if (!is_kept[i]) wf_release(p.pairs[i].array);
        if (is_kept[i] && below(&p, 4)) roots[root_count++] = p.pairs[i].array;
    }
    if (wf_eval_all(wf_list_of(roots, root_count)) != WF_OK)
        fail_msg("seed %d: %s", (int)seed, wf_last_error());
    for (int i = p.count - 1; i >= 0; i--) {
        if (is_kept[i]) check(&p, &p.pairs[i], seed);
        free(p.pairs[i].data);
    }
    wf_scope_end(scope);
}

static wf_device *use_device(const char *options, bool as_on_a_gpu) {
    wf_device *device;
    assert_int_equal(wf_device_open(options, &device), WF_OK);
    // Without this, a machine with no GPU would never run the schedules made for one.
    struct device_traits *traits = (struct device_traits *)device_traits(device);
    if (as_on_a_gpu) {
        traits->compiles_slowly = false;
        traits->coalesces_accesses = true;
        traits->useful_block_threads = traits->max_block_threads;
    }
    wf_device_use(device);
    return device;
}

static void run_programs(const char *options, bool as_on_a_gpu, uint64_t first_seed) {
    const char *count = getenv("WEFT_TEST_GRAPHS"), *seed = getenv("WEFT_TEST_SEED");
    if (seed) first_seed += strtoull(seed, NULL, 10);
    wf_device *device = use_device(options, as_on_a_gpu);
    for (uint64_t i = 0; i < (count ? strtoull(count, NULL, 10) : 4); i++)
        run_program(first_seed + i);
    assert_int_equal(wf_stats(device, WF_STAT_BYTES_IN_USE), 0);
    wf_device_use(NULL);
    wf_device_close(device);
}

TEST(on_the_device_as_it_is) {
    run_programs("", false, 0);
}

TEST(with_one_processor_threads_take_several_items) {
    run_programs("processors=1", true, 1000000);
}

TEST(with_small_workgroups_rows_are_looped_over_and_split) {
    run_programs("workgroup_size=32, subgroup_size=0", true, 2000000);
}

TEST(with_low_thresholds_small_arrays_take_the_paths_of_large_ones) {
    run_programs("thresholds=1M", false, 6000000);
    run_programs("thresholds=1K", true, REARRANGING_SEEDS + 700000);
    run_programs("thresholds=1K", true, STENCIL_SEEDS + 700000);
}

TEST(within_the_default_limits) {
    run_programs("limits=default, features=none", false, 3000000);
}

TEST(with_tiny_bindings_kernels_run_in_pieces) {
    run_programs("binding_bytes=32K", true, 4000000);
}

TEST(on_odd_matrices_vectors_are_shifted_and_tiles_are_packed) {
    run_programs("processors=1", true, ODD_MATRIX_SEEDS);
}

TEST(scans_fuse_with_their_neighbours) {
    run_programs("", false, SCAN_SEEDS);
    run_programs("processors=1", true, SCAN_SEEDS + 300000);
    run_programs("workgroup_size=32, subgroup_size=0", true, SCAN_SEEDS + 600000);
}

TEST(stencils_share_loads_and_run_their_borders_apart) {
    run_programs("processors=1", true, STENCIL_SEEDS);
    run_programs("processors=1, binding_bytes=32K", true, STENCIL_SEEDS + 500000);
}

TEST(joins_fuse_and_gathers_pass_through_expressions) {
    run_programs("processors=1", true, REARRANGING_SEEDS);
    run_programs("limits=default, features=none", false, REARRANGING_SEEDS + 500000);
}

// In this program, two loops over a row both compute an argmax along an axis of size 1.
TEST(a_name_from_one_loop_is_not_used_in_the_next) {
    wf_device *device = use_device("processors=1", true);
    run_program(5001336);
    wf_device_use(NULL);
    wf_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_device_as_it_is),
        cmocka_unit_test(with_one_processor_threads_take_several_items),
        cmocka_unit_test(with_small_workgroups_rows_are_looped_over_and_split),
        cmocka_unit_test(with_low_thresholds_small_arrays_take_the_paths_of_large_ones),
        cmocka_unit_test(within_the_default_limits),
        cmocka_unit_test(a_name_from_one_loop_is_not_used_in_the_next),
        cmocka_unit_test(on_odd_matrices_vectors_are_shifted_and_tiles_are_packed),
        cmocka_unit_test(with_tiny_bindings_kernels_run_in_pieces),
        cmocka_unit_test(scans_fuse_with_their_neighbours),
        cmocka_unit_test(joins_fuse_and_gathers_pass_through_expressions),
        cmocka_unit_test(stencils_share_loads_and_run_their_borders_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
