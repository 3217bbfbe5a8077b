#include "ops/core/compose.h"

#include "ops/algorithms/algorithms.h"
#include "ops/core/handle.h"
#include "ops/core/number.h"
#include "ops/indexing/selection.h"

struct composition compose_begin(const char *name, wf_list inputs) {
    struct composition composition = {.op = op_begin(name), .scope = wf_scope_begin()};
    struct thread_state *thread = handle_operating_thread();
    composition.is_outermost = !thread->composed_name;
    if (composition.is_outermost) thread->composed_name = name;
    composition.has_good_inputs = composition.scope.slot && op_check_list(inputs) == WF_OK;
    for (size_t i = 0; composition.has_good_inputs && i < inputs.count; i++) {
        if (is_number(inputs.items[i])) continue;
        const struct node *node = op_handle_input(inputs.items[i]);
        composition.has_good_inputs = node != NULL;
        if (node && !thread->composed_device) thread->composed_device = node->device;
    }
    return composition;
}

static struct node *result_node(const struct composition *composition, wf_array result) {
    struct failure *failure = handle_operating_thread()->composed_failure;
    // Later steps may have gone astray on the shape or dtype of an error array.
    if (failure) result = handle_create_error(failure);
    return composition->has_good_inputs ? op_input(result) : NULL;
}

static void leave(const struct composition *composition) {
    struct thread_state *thread = handle_operating_thread();
    if (!composition->is_outermost) return;
    failure_release(thread->composed_failure);
    thread->composed_failure = NULL;
    thread->composed_name = NULL;
    thread->composed_device = NULL;
}

void compose_end_many(struct composition composition, wf_array *results, size_t count) {
    struct node *nodes[MAX_COMPOSED_RESULTS] = {0};
    for (size_t i = 0; i < count && (i == 0 || nodes[i - 1]); i++)
        nodes[i] = result_node(&composition, results[i]);
    leave(&composition);
    wf_scope_end(composition.scope);
    op_end_many(composition.op, WF_OK, nodes, results, count);
}

wf_array compose_end(struct composition composition, wf_array result, bool keeps_view) {
    struct node *node = result_node(&composition, result);
    leave(&composition);
    if (!node || !keeps_view) {
        wf_scope_end(composition.scope);
        return op_end(composition.op, node);
    }
    wf_scope_return(composition.scope, result);
    op_end_status(composition.op, WF_OK);
    return result;
}

wf_array array_of(struct node *node) {
    return op_end(op_begin(NULL), node);
}

int axis_of(wf_array x, int axis) {
    return op_axis(op_input(x), axis);
}

static wf_array subscripted(wf_array x, int axis, wf_subscript subscript) {
    if (axis < 0) return array_of(NULL);
    wf_subscript items[WF_MAX_RANK];
    for (int before = 0; before < axis; before++) items[before] = WF_COLON;
    items[axis] = subscript;
    return wf_index(x, (wf_subscripts){items, (size_t)axis + 1});
}

wf_array sliced(wf_array x, int axis, int64_t start, int64_t stop, int64_t step) {
    return subscripted(x, axis, wf_range(start, stop, step));
}

wf_array picked(wf_array x, int axis, int64_t index) {
    return subscripted(x, axis, wf_at(index));
}

wf_array laid_along(wf_array vector, int axis, int rank) {
    if (axis < 0) return array_of(NULL);
    wf_shape shape = {.rank = rank};
    for (int i = 0; i < MIN(rank, WF_MAX_RANK); i++)
        shape.dims[i] = i == axis ? wf_size(vector) : 1;
    return wf_reshape(vector, shape);
}

wf_array counting(int64_t count) {
    return wf_arange(0, count, 1, WF_INT64);
}

wf_array cycled(wf_array x, wf_array positions, int64_t bound) {
    // Narrow division is several times as fast.
    if (bound > wf_size(x))
        positions = wf_remainder(wf_astype(positions, bound <= INT32_MAX ? WF_UINT32 : WF_UINT64),
                                 wf_size(x));
    return array_of(expr_gather(op_input(wf_flatten(x)), op_input(wf_astype(positions, WF_INT64))));
}

wf_array verified_indices(wf_array indices, int64_t size) {
    struct node *node = op_input(indices);
    if (check_integer_indices(node) != WF_OK) return array_of(NULL);
    return array_of(
        expr_cast(selection_verified_index(&(struct picker){.node = node}, size), WF_INT64));
}

wf_array scattered(wf_array x, wf_array positions, wf_array values) {
    struct node *base = op_input(x);
    return array_of(
        expr_scatter_along(SCATTER_SET, base, 0, op_input(positions), op_input_like(values, base)));
}

wf_dtype float_dtype_of(wf_array x) {
    return wf_dtype_is_float(wf_dtype_of(x)) ? wf_dtype_of(x) : wf_default_float(NULL);
}

wf_array as_working_float(wf_array x) {
    return wf_astype(x, promote_half_floats(float_dtype_of(x)));
}

bool read_as(wf_array x, wf_dtype dtype, void *target) {
    struct node *node = expr_cast(op_input(x), dtype);
    return node && op_download(node, target) == WF_OK;
}

wf_array unless_any_as(wf_status code, wf_array is_bad, const char *message, wf_array result) {
    bool is_any = false;
    if (!read_as(wf_any(is_bad, WF_ALL), WF_BOOL, &is_any)) return array_of(NULL);
    return is_any ? wf_error_array(code, "%s", message) : result;
}

wf_array require(wf_array x, enum requirement requirement, const char *what) {
    static const struct {
        const char *text;
        wf_array (*comparison)(wf_array, wf_array);
        double bound;
    } rules[] = {[NOT_ZERO] = {"other than 0", wf_not_equal, 0},
                 [NOT_NEGATIVE] = {"0 or more", wf_greater_equal, 0},
                 [POSITIVE] = {"above 0", wf_greater, 0},
                 [AT_MOST_ONE] = {"1 or less", wf_less_equal, 1},
                 [COUNTABLE] = {"at most 2^62", wf_less_equal, 0x1p62}};
    bool holds = requirement == ANY_VALUE;
    if (is_number(x)) {
        double value = number_to_double(x);
        holds = (bool[]){
            true, value != 0, value >= 0, value > 0, value <= 1, value <= 0x1p62}[requirement];
    } else if (!holds) {
        wf_array each = rules[requirement].comparison(x, wf_float(rules[requirement].bound));
        if (!read_as(wf_all(each, WF_ALL), WF_BOOL, &holds)) return array_of(NULL);
    }
    return holds ? x
                 : wf_error_array(WF_ERROR_VALUE, "%s must be %s", what, rules[requirement].text);
}

wf_array check_rank(wf_array x, int rank, const char *what) {
    wf_shape shape = wf_shape_of(x);
    if (wf_failed(x) || shape.rank == rank) return wf_failed(x) ? x : wf_none();
    return wf_error_array(WF_ERROR_SHAPE, "%s must have rank %d, not shape %s", what, rank,
                          shape_text(&shape).text);
}
