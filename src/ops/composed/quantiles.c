// Medians and quantiles. Long rows are not sorted: the elements of the wanted ranks are selected.
#include "kernels/select.h"
#include "ops/algorithms/algorithms.h"
#include "ops/composed/keys.h"
#include "ops/core/call.h"

#include <math.h>

enum {
    MIN_LENGTH_TO_SELECT = 512, // shorter rows are sorted on chip, in one launch
    MAX_RANKS_TO_SELECT = 4,    // of a row, since each has passes of its own
    LENGTH_FOR_ONE_BLOCK = 4096,
    LENGTH_FOR_EACH_SEARCH = 512,    // with longer rows, a block for each leaves the device idle
    MIN_ELEMENTS_TO_COUNT = 1 << 22, // fewer are sorted in the time that the launches take
    MAX_RANKS_TO_COUNT = 2,
    MAX_SEARCHES_TO_COUNT = 24, // whose counts fit in shared memory
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

// For each row and quantile, the elements of two neighbouring ranks.
struct neighbours {
    wf_array lower, upper;
};

// ---- Finding the elements ----

// For each search, how many keys with the higher digits of `found` have each digit at `shift`. The
// other keys get as many bins again, so that they do not all wait on one.
static wf_array count_digits(wf_array keys, wf_array found, int shift) {
    wf_shape shape = WF_SHAPE(wf_dim(found, 0), wf_dim(found, 1), 1);
    int64_t bins = shape_count(&shape) * 2 * DIGITS;
    wf_array firsts = wf_reshape(wf_arange(0, bins, 2 * DIGITS, WF_UINT32), shape);
    wf_array above = wf_bitwise_right_shift(wf_sub(keys, found), shift);
    wf_array digits = wf_bitwise_and(wf_astype(above, WF_UINT32), DIGITS - 1);
    wf_array cells =
        wf_add(firsts, wf_where(wf_less(above, DIGITS), digits, wf_add(digits, DIGITS)));
    shape.dims[2] = (int64_t)2 * DIGITS;
    return sliced(wf_reshape(array_of(expr_count_in_bins(op_input(cells), NULL, bins)), shape), 2,
                  0, DIGITS, 1);
}

// For a few long rows. Each pass of the whole device over them settles one more digit of the wanted
// keys, from the highest. Nothing the size of a row is stored.
static wf_array select_by_counting(wf_array keys, wf_array ranks) {
    keys = wf_expand_dims(keys, 1), ranks = wf_expand_dims(ranks, -1);
    wf_dtype dtype = wf_dtype_of(keys);
    wf_array found = wf_zeros(dtype, WF_SHAPE(wf_dim(keys, 0), wf_dim(ranks, 1), 1));
    for (int shift = 8 * (int)wf_dtype_size(dtype); (shift -= DIGIT_BITS) >= 0;) {
        wf_array counts = count_digits(keys, found, shift);
        wf_array is_passed = wf_less_equal(wf_cumsum(counts, -1), ranks);
        found =
            wf_add(found, wf_bitwise_left_shift(wf_sum_as(is_passed, WF_KEEP(-1), dtype), shift));
        ranks = wf_sub(ranks, wf_sum(wf_where(is_passed, counts, 0), WF_KEEP(-1)));
    }
    return wf_squeeze(found, WF_AXES(-1));
}

static wf_array select_in_blocks(wf_array keys, wf_array ranks) {
    wf_shape shape = WF_SHAPE(wf_dim(keys, 0), wf_dim(ranks, 1));
    struct node *inputs[] = {op_input(keys), op_input(wf_full(ranks, WF_UINT32, shape))};
    return array_of(expr_call(&select_routine, inputs, 2, wf_dtype_of(keys), &shape, NULL, 0));
}

// `found` has the keys of the lower ranks. That of the upper is the same, or the next greater.
static struct neighbours with_next(wf_array keys, wf_array found, wf_array upper, wf_dtype dtype) {
    keys = wf_expand_dims(keys, 1);
    wf_array is_reached = wf_less_equal(keys, wf_expand_dims(found, -1));
    wf_array highest = wf_bitwise_invert(wf_zeros(wf_dtype_of(keys), WF_SHAPE()));
    wf_array next = wf_min(wf_where(is_reached, highest, keys), WF_AXES(-1));
    next = wf_where(wf_greater(wf_sum(is_reached, WF_AXES(-1)), upper), found, next);
    return (struct neighbours){from_keys(found, dtype), from_keys(next, dtype)};
}

static struct neighbours find_ranks(wf_array rows, wf_array lower, wf_array upper) {
    const struct device_traits *traits = device_traits(op_device());
    int64_t length = wf_dim(rows, 1), ranks = wf_dim(lower, 1), searches = wf_dim(rows, 0) * ranks;
    bool counts = wf_size(rows) >= threshold(traits, MIN_ELEMENTS_TO_COUNT) &&
                  searches <= MAX_SEARCHES_TO_COUNT && ranks <= MAX_RANKS_TO_COUNT;
    bool has_blocks =
        ranks <= MAX_RANKS_TO_SELECT && length <= SELECT_MAX_LENGTH &&
        length >= threshold(traits, MIN_LENGTH_TO_SELECT) &&
        (length <= LENGTH_FOR_ONE_BLOCK || length / LENGTH_FOR_EACH_SEARCH <= searches);
    if (counts || has_blocks) {
        wf_array keys = to_keys(rows);
        return with_next(keys, (counts ? select_by_counting : select_in_blocks)(keys, lower), upper,
                         wf_dtype_of(rows));
    }
    wf_array sorted = wf_sort(rows, 1, WF_ASCENDING);
    return (struct neighbours){wf_take_along_axis(sorted, lower, 1),
                               wf_take_along_axis(sorted, upper, 1)};
}

// ---- Where a quantile lies ----

// Among n sorted elements, counted from 0, it is at q * (n + stretch) + shift.
static const struct {
    double stretch, shift;
} placements[] = {
    [WF_QUANTILE_LINEAR] = {-1, 0},
    [WF_QUANTILE_LOWER] = {-1, 0},
    [WF_QUANTILE_HIGHER] = {-1, 0},
    [WF_QUANTILE_NEAREST] = {-1, 0},
    [WF_QUANTILE_MIDPOINT] = {-1, 0},
    [WF_QUANTILE_INVERTED_CDF] = {0, -1},
    [WF_QUANTILE_AVERAGED_INVERTED_CDF] = {0, -1},
    [WF_QUANTILE_CLOSEST_OBSERVATION] = {0, -1.5},
    [WF_QUANTILE_INTERPOLATED_INVERTED_CDF] = {0, -1},
    [WF_QUANTILE_HAZEN] = {0, -0.5},
    [WF_QUANTILE_WEIBULL] = {1, -1},
    [WF_QUANTILE_MEDIAN_UNBIASED] = {1.0 / 3, 1.0 / 3 - 1},
    [WF_QUANTILE_NORMAL_UNBIASED] = {0.25, 0.375 - 1},
};

struct request {
    const double *fractions;
    size_t count;
    wf_quantile_method method;
    wf_dtype dtype; // of a value between two elements
    bool skips_nan;
};

struct place {
    wf_array whole, part;
};

// As [1, count]. One number is a launch argument, and needs no upload.
static wf_array row_of(const double *numbers, size_t count, wf_dtype dtype) {
    wf_shape shape = WF_SHAPE(1, (int64_t)count);
    if (count == 1) return wf_full(*numbers, dtype, shape);
    return wf_astype(wf_from_host(numbers, WF_FLOAT64, shape), dtype);
}

// On the host, where a device without float64 does not limit the length.
static struct place place_among(int64_t length, const struct request *request) {
    double *wholes = mem_zeroed(request->count, 2 * sizeof *wholes);
    if (!wholes) return (struct place){array_of(NULL), array_of(NULL)};
    double *parts = wholes + request->count;
    for (size_t i = 0; i < request->count; i++) {
        double at = request->fractions[i] * ((double)length + placements[request->method].stretch);
        at += placements[request->method].shift;
        wholes[i] = floor(at);
        parts[i] = at - wholes[i];
    }
    struct place place = {row_of(wholes, request->count, WF_INT64),
                          row_of(parts, request->count, wf_default_float(NULL))};
    mem_free(wholes);
    return place;
}

static struct place place_among_each(wf_array lengths, const struct request *request) {
    wf_array at = wf_mul(row_of(request->fractions, request->count, wf_default_float(NULL)),
                         wf_add(lengths, placements[request->method].stretch));
    at = wf_add(at, placements[request->method].shift);
    return (struct place){wf_astype(wf_floor(at), WF_INT64), wf_sub(at, wf_floor(at))};
}

// ---- Between the two elements ----

static wf_array blend(struct neighbours pair, wf_array part, wf_dtype dtype) {
    wf_dtype working = dtype == WF_FLOAT64 ? dtype : wf_default_float(NULL);
    wf_array a = wf_astype(pair.lower, working), b = wf_astype(pair.upper, working);
    part = wf_astype(part, working);
    wf_array from_a = wf_add(a, wf_mul(wf_sub(b, a), part));
    wf_array from_b = wf_sub(b, wf_mul(wf_sub(b, a), wf_sub(1, part)));
    wf_array inside = wf_where(wf_less(part, 0.5), from_a, from_b);
    // An infinite neighbour decides, as it does a mean.
    inside = wf_where(wf_logical_or(wf_isinf(a), wf_isinf(b)), wf_add(a, b), inside);
    return wf_astype(wf_where(wf_equal(part, 0), a, wf_where(wf_equal(part, 1), b, inside)), dtype);
}

static wf_array combine(struct neighbours pair, struct place place, const struct request *request) {
    wf_array is_between = wf_greater(place.part, 0), is_odd = wf_bitwise_and(place.whole, 1);
    switch (request->method) {
    case WF_QUANTILE_LOWER: return pair.lower;
    case WF_QUANTILE_HIGHER:
    case WF_QUANTILE_INVERTED_CDF: return wf_where(is_between, pair.upper, pair.lower);
    case WF_QUANTILE_NEAREST:
        return wf_where(wf_where(wf_equal(place.part, 0.5), is_odd, wf_greater(place.part, 0.5)),
                        pair.upper, pair.lower);
    case WF_QUANTILE_CLOSEST_OBSERVATION:
        return wf_where(wf_where(is_between, 0, is_odd), pair.lower, pair.upper);
    case WF_QUANTILE_MIDPOINT: return blend(pair, wf_where(is_between, 0.5, 0.0), request->dtype);
    case WF_QUANTILE_AVERAGED_INVERTED_CDF:
        return blend(pair, wf_where(is_between, 1.0, 0.5), request->dtype);
    default: return blend(pair, place.part, request->dtype);
    }
}

// As [rows, quantiles].
static wf_array quantiles_of_rows(wf_array rows, const struct request *request) {
    RETURN_IF_FAILED(rows);
    if (wf_size(rows) == 0 || request->count == 0)
        return wf_full(NAN, request->dtype, WF_SHAPE(wf_dim(rows, 0), (int64_t)request->count));
    bool is_float = wf_dtype_is_float(wf_dtype_of(rows)), skips = is_float && request->skips_nan;
    wf_array lengths = skips ? wf_count_nonzero(wf_logical_not(wf_isnan(rows)), WF_KEEP(1))
                             : wf_int(wf_dim(rows, 1));
    struct place place =
        skips ? place_among_each(lengths, request) : place_among(wf_dim(rows, 1), request);
    wf_array last = wf_maximum(wf_sub(lengths, 1), 0);
    struct neighbours pair =
        find_ranks(rows, wf_clip(place.whole, 0, last), wf_clip(wf_add(place.whole, 1), 0, last));
    wf_array result = combine(pair, place, request);
    return is_float && !skips ? wf_where(wf_any(wf_isnan(rows), WF_KEEP(1)), NAN, result) : result;
}

static wf_array quantiles(wf_array x, wf_axes listed, struct request request, bool has_first_axis) {
    if ((unsigned)request.method >= COUNT_OF(placements))
        return wf_error_array(WF_ERROR_VALUE, "%d is no method", (int)request.method);
    for (size_t i = 0; i < request.count; i++)
        if (!request.fractions || !(request.fractions[i] >= 0 && request.fractions[i] <= 1))
            return wf_error_array(WF_ERROR_VALUE, "a quantile must be from 0 to 1");
    if (request.dtype == WF_NO_DTYPE) request.dtype = float_dtype_of(x);
    if (!wf_dtype_is_float(request.dtype))
        return wf_error_array(WF_ERROR_DTYPE, "the dtype must be a float");
    uint32_t axes = op_axes(op_input(x), &listed);
    if (axes == AXES_FAILED) return array_of(NULL);
    wf_shape whole = wf_shape_of(x), shape;
    int64_t length = shape_reduce(&whole, axes, listed.keep_dims, &shape);
    wf_axes order = {0};
    for (uint32_t is_reduced = 0; is_reduced < 2; is_reduced++)
        for (int axis = 0; axis < whole.rank; axis++)
            if ((axes >> axis & 1) == is_reduced) order.axes[order.count++] = axis;
    wf_array rows = wf_reshape(wf_permute_dims(x, order), WF_SHAPE(shape_count(&shape), length));
    wf_array result = quantiles_of_rows(rows, &request);
    if (!has_first_axis) return wf_reshape(result, shape);
    if (shape.rank == WF_MAX_RANK)
        return wf_error_array(WF_ERROR_LIMIT, "the result has too many axes");
    shape.dims[shape.rank++] = (int64_t)request.count;
    return wf_moveaxis(wf_reshape(result, shape), WF_AXES(-1), WF_AXES(0));
}

static wf_array median(wf_array x, wf_axes axes, bool skips_nan) {
    return quantiles(
        x, axes, (struct request){&(double){0.5}, 1, WF_QUANTILE_MIDPOINT, WF_NO_DTYPE, skips_nan},
        false);
}

wf_array wf_median(wf_array x, wf_axes axes) {
    return COMPOSED(median(x, axes, false), x);
}

wf_array wf_nanmedian(wf_array x, wf_axes axes) {
    return COMPOSED(median(x, axes, true), x);
}

wf_array wf_quantile(wf_array x, const double *fractions, size_t count, wf_axes axes,
                     wf_quantile_method method, wf_dtype dtype) {
    return COMPOSED(
        quantiles(x, axes, (struct request){fractions, count, method, dtype, false}, true), x);
}

wf_array wf_nanquantile(wf_array x, const double *fractions, size_t count, wf_axes axes,
                        wf_quantile_method method, wf_dtype dtype) {
    return COMPOSED(
        quantiles(x, axes, (struct request){fractions, count, method, dtype, true}, true), x);
}
