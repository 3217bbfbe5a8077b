#include "base/memory.h"
#include "ops/core/expr.h"
#include "ops/core/number.h"

#include <math.h>
#include <weft/creation.h>

// ---- Leaves ----

struct node *expr_number(wf_device *device, wf_dtype dtype, wf_array number) {
    union scalar value;
    if (!device || number_to_scalar(number, dtype, &value) != WF_OK) return NULL;
    return op_hold(node_constant(device, dtype, value));
}

struct node *expr_int(const struct node *like, int64_t value) {
    return like ? expr_number(like->device, like->dtype, wf_int(value)) : NULL;
}

struct node *expr_size(const struct node *like, int64_t size) {
    if (!like || size < 0 || size > INT32_MAX) return expr_int(like, size);
    return op_hold(node_fixed(like->device, like->dtype, size));
}

struct node *expr_float(const struct node *like, double value) {
    return like ? expr_number(like->device, like->dtype, wf_float(value)) : NULL;
}

struct node *expr_empty(const struct node *like, const wf_shape *shape) {
    if (!like || shape_check(shape) != WF_OK) return NULL;
    return op_hold(node_stored(like->device, NULL, like->dtype, shape));
}

struct node *expr_iota(wf_device *device, int64_t count, int axis, int rank) {
    if (!device || axis < 0) return NULL;
    wf_shape shape = {.rank = rank};
    for (int i = 0; i < rank; i++) shape.dims[i] = i == axis ? count : 1;
    if (shape_check(&shape) != WF_OK) return NULL;
    return expr_reshape(op_hold(node_iota(device, count)), &shape);
}

// ---- One value throughout ----

static wf_array fill(const char *name, wf_array value, wf_dtype dtype, const wf_shape *shape) {
    struct op op = op_begin(name);
    if (dtype == WF_NO_DTYPE) return op_end(op, expr_broadcast(op_input(value), shape));
    if (op_check_dtype(dtype) != WF_OK) return op_end(op, NULL);
    struct node *node = is_number(value) ? expr_number(op_device(), dtype, value)
                                         : expr_cast(op_input(value), dtype);
    return op_end(op, expr_broadcast(node, shape));
}

wf_array(wf_full)(wf_array value, wf_dtype dtype, wf_shape shape) {
    return fill("full", value, dtype, &shape);
}

wf_array wf_zeros(wf_dtype dtype, wf_shape shape) {
    return fill("zeros", wf_float(0), dtype, &shape);
}

wf_array wf_ones(wf_dtype dtype, wf_shape shape) {
    return fill("ones", wf_float(1), dtype, &shape);
}

wf_array wf_empty(wf_dtype dtype, wf_shape shape) {
    return fill("empty", wf_float(0), dtype, &shape);
}

static wf_array fill_like(const char *name, wf_array x, wf_array value) {
    struct op op = op_begin(name);
    struct node *like = op_input(x);
    return op_end(op, like ? expr_broadcast(op_input_like(value, like), &like->shape) : NULL);
}

wf_array(wf_full_like)(wf_array x, wf_array value) {
    return fill_like("full_like", x, value);
}

wf_array wf_zeros_like(wf_array x) {
    return fill_like("zeros_like", x, wf_int(0));
}

wf_array wf_ones_like(wf_array x) {
    return fill_like("ones_like", x, wf_int(1));
}

wf_array wf_empty_like(wf_array x) {
    return fill_like("empty_like", x, wf_int(0));
}

// ---- Ranges ----

// Holds any host integer, and the difference of two.
__extension__ typedef __int128 wide_int;

static wide_int to_wide(wf_array number) {
    return number.kind == WF_KIND_INT ? (wide_int)(int64_t)number.bits : (wide_int)number.bits;
}

static struct node *refuse_long_range(void) {
    return op_fail(WF_ERROR_VALUE, "the range has more than 2^63 - 1 elements, or no end");
}

// In arithmetic that wraps, which gives the true values wherever those fit the dtype.
static struct node *integer_steps(int64_t count, uint64_t start, uint64_t step, wf_dtype dtype) {
    struct node *values = expr_iota(op_device(), count, 0, 1);
    if (step != 1) values = expr_with_int(OP_MUL, values, (int64_t)step);
    if (start != 0) values = expr_with_int(OP_ADD, values, (int64_t)start);
    return expr_cast(values, dtype);
}

// NumPy rounds the first two values to the dtype, and carries on by their difference.
static struct node *float_steps(int64_t count, double start, double step, wf_dtype dtype) {
    double first = dtype_round(dtype, start), second = dtype_round(dtype, start + step);
    struct node *values =
        expr_cast(expr_iota(op_device(), count, 0, 1), promote_half_floats(dtype));
    values = expr_with_float(OP_MUL, values, count > 1 ? second - first : 0);
    return expr_cast(expr_with_float(OP_ADD, values, first), dtype);
}

static struct node *integer_range(wf_array start, wf_array stop, wf_array step, wf_dtype dtype) {
    wide_int span = to_wide(stop) - to_wide(start), stride = to_wide(step);
    wide_int count = (span + stride + (stride > 0 ? -1 : 1)) / stride;
    if (count > INT64_MAX) return refuse_long_range();
    int64_t length = count > 0 ? (int64_t)count : 0;
    if (dtype_is_float(dtype))
        return float_steps(length, number_to_double(start), number_to_double(step), dtype);
    if (length && number_check_fits(start, dtype) != WF_OK) return NULL;
    return integer_steps(length, start.bits, step.bits, dtype);
}

static struct node *float_range(double start, double stop, double step, wf_dtype dtype) {
    double count = ceil((stop - start) / step);
    if (!(count < 0x1p63)) return refuse_long_range();
    if (count == 0 && stop != start && (stop > start) == (step > 0)) count = 1; // it underflowed
    int64_t length = count > 0 ? (int64_t)count : 0;
    if (dtype_is_float(dtype)) return float_steps(length, start, step, dtype);
    union scalar first, second;
    if ((length && number_check_fits(wf_float(start), dtype) != WF_OK) ||
        number_to_scalar(wf_float(start), dtype, &first) != WF_OK ||
        number_to_scalar(wf_float(start + step), dtype, &second) != WF_OK)
        return NULL;
    return integer_steps(length, first.u, second.u - first.u, dtype);
}

static struct node *range(wf_array start, wf_array stop, wf_array step, wf_dtype dtype) {
    if (!is_number(start) || !is_number(stop) || !is_number(step))
        return op_fail(WF_ERROR_VALUE, "start, stop and step must be host numbers");
    if (number_is_huge(start) || number_is_huge(stop) || number_is_huge(step))
        return op_fail(WF_ERROR_OVERFLOW, "start, stop and step must fit in 64 bits");
    if (number_to_double(step) == 0) return op_fail(WF_ERROR_VALUE, "the step is 0");
    bool has_float = MAX(MAX(start.kind, stop.kind), step.kind) == WF_KIND_FLOAT;
    if (dtype == WF_NO_DTYPE) dtype = has_float ? wf_default_float(NULL) : WF_INT64;
    if (op_check_dtype(dtype) != WF_OK) return NULL;
    if (!has_float) return integer_range(start, stop, step, dtype);
    return float_range(number_to_double(start), number_to_double(stop), number_to_double(step),
                       dtype);
}

wf_array(wf_arange)(wf_array start, wf_array stop, wf_array step, wf_dtype dtype) {
    struct op op = op_begin("arange");
    return op_end(op, range(start, stop, step, dtype));
}

static struct node *linspace(double start, double stop, int64_t count, bool endpoint,
                             wf_dtype dtype) {
    if (count < 0) return op_fail(WF_ERROR_VALUE, "the count is negative");
    struct node *index =
        op_check_dtype(dtype) == WF_OK ? expr_iota(op_device(), count, 0, 1) : NULL;
    if (!index) return NULL;
    // NumPy works in float64. Narrower floats do without it on a device that lacks it.
    bool is_narrow = promote_half_floats(dtype) == WF_FLOAT32;
    wf_dtype working = is_narrow ? default_float(index->device) : WF_FLOAT64;
    double step = (stop - start) / (double)MAX(count - endpoint, 1);
    struct node *values = expr_cast(index, working);
    if (step == 0) { // it may have underflowed
        values = expr_with_float(OP_DIV, values, (double)MAX(count - endpoint, 1));
        step = stop - start;
    }
    values = expr_with_float(OP_MUL, values, step);
    values = expr_with_float(OP_ADD, values, start);
    if (endpoint && count > 1)
        values =
            expr_where(expr_with_int(OP_EQUAL, index, count - 1), expr_float(values, stop), values);
    if (!dtype_is_float(dtype) && dtype != WF_BOOL) values = expr_unary(OP_FLOOR, values);
    return expr_cast(values, dtype);
}

wf_array wf_linspace(double start, double stop, int64_t count, bool endpoint, wf_dtype dtype) {
    struct op op = op_begin("linspace");
    if (dtype == WF_NO_DTYPE) dtype = wf_default_float(NULL);
    return op_end(op, linspace(start, stop, count, endpoint, dtype));
}

// ---- Matrices ----

// Compares each element's diagonal, its column less its row, with `diagonal`.
static struct node *diagonal_mask(wf_device *device, int64_t rows, int64_t columns,
                                  enum elementwise_op comparison, int64_t diagonal) {
    if (shape_check(&(wf_shape){2, {rows, columns}}) != WF_OK) return NULL;
    struct node *diagonals =
        expr_binary(OP_SUB, expr_iota(device, columns, 1, 2), expr_iota(device, rows, 0, 2));
    return expr_with_int(comparison, diagonals, diagonal);
}

wf_array wf_eye(int64_t rows, int64_t columns, int64_t diagonal, wf_dtype dtype) {
    struct op op = op_begin("eye");
    if (dtype == WF_NO_DTYPE) dtype = wf_default_float(NULL);
    if (op_check_dtype(dtype) != WF_OK) return op_end(op, NULL);
    return op_end(op,
                  expr_cast(diagonal_mask(op_device(), rows, columns, OP_EQUAL, diagonal), dtype));
}

static struct node *triangle(struct node *x, enum elementwise_op comparison, int64_t diagonal) {
    if (x && x->shape.rank == 1) x = expr_broadcast(x, &(wf_shape){2, {x->count, x->count}});
    if (!x) return NULL;
    if (x->shape.rank < 2)
        return op_fail(WF_ERROR_SHAPE, "shape %s is no matrix", shape_text(&x->shape).text);
    const int64_t *sizes = &x->shape.dims[x->shape.rank - 2];
    return expr_where(diagonal_mask(x->device, sizes[0], sizes[1], comparison, diagonal), x,
                      expr_int(x, 0));
}

wf_array wf_tril(wf_array x, int64_t diagonal) {
    struct op op = op_begin("tril");
    return op_end(op, triangle(op_input(x), OP_LESS_EQUAL, diagonal));
}

wf_array wf_triu(wf_array x, int64_t diagonal) {
    struct op op = op_begin("triu");
    return op_end(op, triangle(op_input(x), OP_GREATER_EQUAL, diagonal));
}

static wf_status spread_over_grid(struct node **vectors, size_t count, bool cartesian) {
    if (count > WF_MAX_RANK)
        return error_set(WF_ERROR_SHAPE, "%zu vectors pass the largest rank, %d", count,
                         WF_MAX_RANK);
    size_t swap = cartesian && count > 1;
    wf_shape grid = {.rank = (int)count};
    for (size_t i = 0; i < count; i++) grid.dims[i < 2 ? i ^ swap : i] = vectors[i]->count;
    for (size_t i = 0; i < count; i++) {
        wf_shape line = grid;
        for (size_t axis = 0; axis < count; axis++)
            if (axis != (i < 2 ? i ^ swap : i)) line.dims[axis] = 1;
        vectors[i] = expr_broadcast(expr_reshape(vectors[i], &line), &grid);
    }
    return WF_OK;
}

void wf_meshgrid(wf_list vectors, bool cartesian, wf_array *grids) {
    if (!grids) return;
    struct op op = op_begin("meshgrid");
    struct node **nodes;
    wf_status status = op_inputs(vectors, &nodes);
    if (status == WF_OK) status = spread_over_grid(nodes, vectors.count, cartesian);
    op_end_many(op, status, nodes, grids, vectors.count);
    mem_free(nodes);
}
