// A reduction over all pairs of two arrays' lines is a product with other operators, and takes the
// same tiles. The work on each pair becomes a function in the kernel language.
#include "graph/pairs.h"

#include "kernels/matmul.h"

#include <stdio.h>

enum {
    MAX_OPERATIONS = 12,
    MAX_FUNCTIONS = 1024, // which last as long as the process
};

struct pairing {
    const struct node *root;
    struct node *sides[2];
    const struct node *operations[MAX_OPERATIONS]; // inputs first
    int operation_count;
};

// Gives its number: 0 or 1 for a side, and from 2 on for an operation; or -1.
static int number_of(const struct pairing *pairing, const struct node *node) {
    for (int i = 0; i < 2 + pairing->operation_count; i++)
        if (node == (i < 2 ? pairing->sides[i] : pairing->operations[i - 2])) return i;
    return -1;
}

static bool gather(struct pairing *pairing, struct node *node, int depth) { // NOLINT(*-recursion)
    if (number_of(pairing, node) >= 0) return true;
    if (node->count < pairing->root->count) {
        if (pairing->sides[1] || node->dtype != pairing->root->dtype) return false;
        pairing->sides[pairing->sides[0] != NULL] = node;
        return true;
    }
    struct node *operands[ELEMENTWISE_MAX_ARITY];
    size_t count = node->kind == NODE_ELEMENTWISE ? node_operands(node, operands) : 0;
    for (size_t i = 0; i < count; i++)
        if (depth == MAX_OPERATIONS || !gather(pairing, operands[i], depth + 1)) return false;
    if (count == 0 || pairing->operation_count == MAX_OPERATIONS) return false;
    pairing->operations[pairing->operation_count++] = node;
    return true;
}

static void write_function(const struct pairing *pairing, struct text *text) {
    const char *type = dtype_table[pairing->root->dtype].kernel_name;
    text_format(text, "%s pair(%s v0, %s v1) {\n", type, type, type);
    for (int i = 0; i < pairing->operation_count; i++) {
        const struct node *node = pairing->operations[i];
        char names[ELEMENTWISE_MAX_ARITY][16];
        for (int k = 0; k < node->input_count; k++)
            (void)snprintf(names[k], sizeof names[k], "v%d", number_of(pairing, node->inputs[k]));
        type = dtype_table[node->dtype].kernel_name;
        text_format(text, "    %s v%d = (%s)(", type, i + 2, type);
        elementwise_write(text, node->op, node->inputs[node->input_count - 1]->dtype,
                          (const char *[]){names[0], names[1], names[2]});
        text_append(text, ");\n");
    }
    text_format(text, "    return v%d;\n}\n", pairing->operation_count + 1);
}

// Leaves `function` NULL once there are too many.
static wf_status intern(const struct text *text, const struct user_function **function) {
    static struct map known;
    TRY(text_status(text));
    *function = map_get(&known, text->data, text->length);
    if (*function || known.count == MAX_FUNCTIONS) return WF_OK;
    struct user_function *added = arena_alloc(&known.keys, sizeof *added);
    if (added) *added = (struct user_function){arena_format(&known.keys, "%s", text->data), "pair"};
    if (!added || !added->source) return WF_ERROR_MEMORY;
    *function = added;
    return map_put(&known, text->data, text->length, added);
}

// Gives a side the rank of the terms. False unless it varies along all of `axes`.
static bool align(const struct node *side, const struct node *terms, uint32_t axes,
                  wf_shape *shape) {
    shape->rank = terms->shape.rank;
    for (int axis = 0, added = shape->rank - side->shape.rank; axis < shape->rank; axis++) {
        shape->dims[axis] = axis < added ? 1 : side->shape.dims[axis - added];
        if ((axes >> axis & 1) && shape->dims[axis] != terms->shape.dims[axis]) return false;
    }
    return true;
}

wf_status pairs_record(enum reduce_op op, struct node *terms, uint32_t axes, struct node **result) {
    *result = NULL;
    struct pairing pairing = {.root = terms};
    wf_shape shapes[2];
    if (dtype_size(terms->dtype) < 4 || !gather(&pairing, terms, 0) || !pairing.sides[1] ||
        !align(pairing.sides[0], terms, axes, &shapes[0]) ||
        !align(pairing.sides[1], terms, axes, &shapes[1]) ||
        !pairs_need_tiles(device_traits(terms->device),
                          product_of(&shapes[0], &shapes[1], axes).sizes))
        return WF_OK;
    struct text text = {0};
    const struct user_function *function = NULL;
    write_function(&pairing, &text);
    wf_status status = intern(&text, &function);
    text_free(&text);
    if (status != WF_OK || !function) return status;
    struct node *a = node_reshape(pairing.sides[0], &shapes[0]);
    struct node *b = a ? node_reshape(pairing.sides[1], &shapes[1]) : NULL;
    *result = node_product(a, b, axes);
    node_release(a);
    node_release(b);
    if (!*result) return error_code();
    (*result)->op = (uint8_t)op;
    (*result)->function = function;
    return WF_OK;
}
