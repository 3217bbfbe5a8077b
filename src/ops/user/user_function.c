// Users' functions, as elementwise operations and as the operators of reductions and scans.
#include "base/map.h"
#include "base/memory.h"
#include "ops/algorithms/algorithms.h"
#include "ops/core/number.h"
#include "ops/core/promote.h"
#include "ops/user/user_source.h"

#include <string.h>

struct wf_function {
    struct user_function code;
    struct lang_request origin;
    struct arena arena;
    struct map signatures; // by the lists of dtypes that it is known to take
};

// The result's dtype, then the parameters'.
struct signature {
    wf_dtype dtypes[1 + APPLY_MAX_INPUTS];
};

// By name, place and source. Guarded by graph_lock.
static struct map functions;

// ---- Checking ----

// Compiles the user's source with a kernel after it, so that errors name their own file and line.
static wf_status compile_with_kernel(const wf_function *function, const struct text *kernel,
                                     size_t import_count, struct signature *signature) {
    TRY(text_status(kernel));
    struct text source = {0};
    text_format(&source, "%s\n%s", function->code.source, text_string(kernel));
    struct lang_request request = function->origin;
    request.source = text_string(&source);
    request.entry = "weft_call";
    request.imports =
        &(struct lang_import){"weft_function", function->code.source, function->code.name};
    request.import_count = import_count;
    struct lang_module *module = NULL;
    wf_status status = text_status(&source);
    if (status == WF_OK) status = lang_compile(&request, &module);
    if (status == WF_OK && signature) lang_first_call(module, signature->dtypes);
    lang_module_free(module);
    text_free(&source);
    return status;
}

static wf_status check_exists(const wf_function *function) {
    struct text kernel = {0};
    text_append(&kernel, "kernel void weft_call() {}");
    wf_status status = compile_with_kernel(function, &kernel, 1, NULL);
    text_free(&kernel);
    return status;
}

// Finds the overload for these dtypes. Refuses at the call what would otherwise fail inside a fused
// kernel, far from it.
static const struct signature *resolve(const wf_function *function, const wf_dtype *dtypes,
                                       size_t count) {
    struct signature *signature = map_get(&function->signatures, dtypes, count * sizeof *dtypes);
    if (signature) return signature;
    struct text kernel = {0};
    text_format(&kernel, "kernel void weft_call() { bool weft_result = %s(", function->code.name);
    for (size_t i = 0; i < count; i++)
        text_format(&kernel, "%s(%s)1", i ? ", " : "", dtype_table[dtypes[i]].kernel_name);
    text_append(&kernel, "); }");
    struct signature found = {0};
    wf_status status = compile_with_kernel(function, &kernel, 0, &found);
    text_free(&kernel);
    wf_function *record = (wf_function *)function;
    if (status == WF_OK) signature = arena_copy(&record->arena, &found, sizeof found);
    if (!signature) return NULL;
    status = map_put(&record->signatures, dtypes, count * sizeof *dtypes, signature);
    return status == WF_OK ? signature : NULL;
}

// ---- Building ----

static wf_status intern(wf_function *fresh, const wf_function **function) {
    struct text key = {0};
    text_format(&key, "%s %d %zu %s%s", fresh->code.name, fresh->origin.first_line,
                strlen(fresh->origin.file), fresh->origin.file, fresh->code.source);
    wf_status status = text_status(&key);
    if (status == WF_OK) *function = map_get(&functions, key.data, key.length);
    if (status == WF_OK && !*function) {
        status = check_exists(fresh);
        if (status == WF_OK) status = map_put(&functions, key.data, key.length, fresh);
        if (status == WF_OK) *function = fresh;
    }
    text_free(&key);
    return status;
}

static wf_status build(wf_source source, const char *name, const wf_function **function) {
    if (!function) return error_set(WF_ERROR_VALUE, "the pointer for the function is NULL");
    *function = NULL;
    if (!name || !user_source_is_name(name))
        return error_set(WF_ERROR_VALUE, "\"%s\" is not a function's name", name ? name : "");
    wf_function *fresh = mem_zeroed(1, sizeof *fresh);
    if (!fresh) return WF_ERROR_MEMORY;
    wf_status status = user_source_load(source, &fresh->arena, &fresh->origin);
    fresh->code.source = fresh->origin.source;
    if (status == WF_OK) fresh->code.name = arena_format(&fresh->arena, "%s", name);
    if (status == WF_OK) status = fresh->code.name ? intern(fresh, function) : WF_ERROR_MEMORY;
    if (*function == fresh) return WF_OK;
    arena_free(&fresh->arena);
    mem_free(fresh);
    return status;
}

wf_status wf_function_build(wf_source source, const char *name, const wf_function **function) {
    struct op op = op_begin(NULL); // a compiler's message starts with its place
    return op_end_status(op, build(source, name, function));
}

// ---- Using ----

static struct node *refuse_null(void) {
    return op_fail(WF_ERROR_VALUE, "the function is NULL");
}

static struct node *apply(const wf_function *function, wf_dtype dtype, wf_list list) {
    if (!function) return refuse_null();
    if (!list.items || list.count < 1 || list.count > APPLY_MAX_INPUTS)
        return op_fail(WF_ERROR_LIMIT, "a function takes 1 to %d operands", APPLY_MAX_INPUTS);
    struct operand operands[APPLY_MAX_INPUTS];
    struct promotion promotion = {0};
    for (size_t i = 0; i < list.count; i++) {
        if (operand_from_array(list.items[i], &operands[i]) != WF_OK) return NULL;
        promotion_add(&promotion, &operands[i]);
    }
    wf_dtype promoted = promotion_dtype(&promotion);
    wf_device *device = promotion.device ? promotion.device : op_device();
    // A number asks for an overload as the arrays do, and then takes the type declared there.
    wf_dtype given[APPLY_MAX_INPUTS];
    for (size_t i = 0; i < list.count; i++) {
        struct operand operand = operands[i];
        given[i] = operand.node                            ? operand.node->dtype
                   : number_fits(operand.number, promoted) ? promoted
                                                           : number_dtype(operand.number);
    }
    const struct signature *signature = resolve(function, given, list.count);
    if (!signature) return NULL;
    struct node *inputs[APPLY_MAX_INPUTS];
    for (size_t i = 0; i < list.count; i++)
        if (!(inputs[i] = operand_as(&operands[i], device, signature->dtypes[1 + i]))) return NULL;
    if (dtype == WF_NO_DTYPE) dtype = signature->dtypes[0];
    if (op_check_dtype(dtype) != WF_OK) return NULL;
    return op_hold(node_apply(&function->code, dtype, inputs, list.count));
}

wf_array(wf_apply)(const wf_function *function, wf_dtype dtype, wf_list operands) {
    struct op op = op_begin("apply");
    return op_end(op, apply(function, dtype, operands));
}

// Gives `x` in the type that the function returns, if that combines two such elements.
static struct node *operator_input(const wf_function *function, struct node *x) {
    if (!x) return NULL;
    if (!function) return refuse_null();
    const struct signature *signature = resolve(function, (wf_dtype[]){x->dtype, x->dtype}, 2);
    if (!signature) return NULL;
    wf_dtype dtype = signature->dtypes[0];
    return resolve(function, (wf_dtype[]){dtype, dtype}, 2) ? expr_cast(x, dtype) : NULL;
}

static struct node *reduce(const wf_function *function, wf_array identity, struct node *x,
                           const wf_axes *listed) {
    x = operator_input(function, x);
    uint32_t axes = op_axes(x, listed);
    if (axes == AXES_FAILED) return NULL;
    if (!is_number(identity)) return op_fail(WF_ERROR_VALUE, "the identity must be a host number");
    return op_hold(
        node_reduce_with(&function->code, op_input_like(identity, x), x, axes, listed->keep_dims));
}

wf_array(wf_reduce)(const wf_function *function, wf_array identity, wf_array x, wf_axes axes) {
    struct op op = op_begin("reduce");
    return op_end(op, reduce(function, identity, op_input(x), &axes));
}

wf_array wf_scan(const wf_function *function, wf_array x, int axis) {
    struct op op = op_begin("scan");
    struct node *node = operator_input(function, op_input(x));
    return op_end(op, node ? expr_scan_with(&function->code, node, op_axis(node, axis)) : NULL);
}
