// How a public operation is written:
//
//     wf_array wf_norm(wf_array x, wf_axes axes) {
//         struct op op = op_begin("norm");
//         struct node *squares = expr_unary(OP_SQUARE, op_input(x));
//         return op_end(op, expr_unary(OP_SQRT, expr_sum(squares, op_axes(squares, &axes),
//         false)));
//     }
//
// Between the two the thread holds graph_lock. Every node that a function here or in expr.h returns
// lasts until the operation ends, so nothing is released by hand. NULL means failure, with an error
// recorded, and a function given NULL fails quietly, so only the result needs a check.
#ifndef WEFT_OPS_OP_H
#define WEFT_OPS_OP_H

#include "graph/graph.h"

#include <weft/array.h>

struct op {
    const char *name;
    uint32_t held_before;
    bool is_outermost;
    bool follows_failure; // of an input of the operation around it
};

// Operations may nest. An error's message gets the prefix "name: ", unless it came from an input.
struct op op_begin(const char *name);

// Of the outermost operation in progress.
const char *op_name(void);

// ---- Ending: exactly one of these ----

// A handle in the current scope for `result`, or an error array if it is NULL.
wf_array op_end(struct op op, struct node *result);

// Likewise for a view of `source`, with the region that view_mark takes.
wf_array op_end_view(struct op op, struct node *result, wf_array source,
                     const struct layout *region);

// Likewise for result[mask], uncounted, unless `mask` is NULL.
wf_array op_end_masked(struct op op, struct node *result, struct node *mask);

// Likewise for several. If `status` is a failure or a result is NULL, all are error arrays.
void op_end_many(struct op op, wf_status status, struct node *const *results, wf_array *arrays,
                 size_t count);

// For a call that returns a status: sets wf_last_error() and calls the callback if it failed.
wf_status op_end_status(struct op op, wf_status status);

// Gives `target` the elements of `result`, which has its shape and dtype. If that is NULL, keeps
// the error for the next host call instead.
wf_status op_end_assignment(struct op op, wf_array target, struct node *result);

// Likewise with the new value of all that view_base gave, when there has been no wait since.
wf_status op_end_base_assignment(struct op op, wf_array target, struct node *base);

// ---- Inputs ----

// Takes over a new reference, such as a node_* constructor's, until the operation ends.
struct node *op_hold(struct node *node);

// The value of an array. A host number becomes a constant of its default dtype. An uncounted
// selection takes a wait.
struct node *op_input(wf_array x);

// Likewise, but refuses a host number.
struct node *op_handle_input(wf_array x);

// The elements that an assignment is about to change: for a view, those that its base has now.
struct node *op_target(wf_array x);

// An array cast to the dtype of `like`, or a host number in that dtype and on its device.
struct node *op_input_like(wf_array x, const struct node *like);

// Promotes arrays and weak host numbers to one dtype. On failure every node is NULL.
wf_status op_inputs_promoted(const wf_array *operands, size_t count, struct node **nodes);

// The values of a list, in a block that the caller gives to mem_free, also on failure.
wf_status op_inputs(wf_list list, struct node ***nodes);
wf_status op_check_list(wf_list list);

// Where this thread's new arrays go; borrowed. NULL on failure.
wf_device *op_device(void);

// An axis of `node` as a number from 0, or -1 on failure. The second is for any rank.
int op_axis(const struct node *node, int axis);
int op_axis_of_rank(int rank, int axis);

// Axes of `node` as bits, or AXES_FAILED, which the expr_ functions take like NULL.
#define AXES_FAILED UINT32_MAX
uint32_t op_axes(const struct node *node, const wf_axes *axes);

wf_status op_check_dtype(wf_dtype dtype);

// Records an error and yields NULL: `return op_fail(WF_ERROR_VALUE, "k is %d", k);`.
#define op_fail(...) (error_record(__VA_ARGS__), (struct node *)NULL)

// ---- Reaching the host ----

// Fails with the error that an assignment left for the next host call, and forgets it.
wf_status op_take_deferred_error(void);

// How a host call takes its array: op_input, then op_take_deferred_error.
struct node *op_host_input(wf_array x);

// Evaluates, waits and checks for faults, then gives a new reference to a buffer with the dense
// elements (NULL if there are none). Other threads can take graph_lock during the wait.
wf_status op_finished_buffer(struct node *node, struct buffer **buffer);

// Likewise, and copies the elements out.
wf_status op_download(struct node *node, void *target);
struct node *op_upload(wf_device *device, const void *data, wf_dtype dtype, const wf_shape *shape);

// Lets go of graph_lock around slow work that touches no node.
void op_pause(void);
void op_resume(void);

#endif
