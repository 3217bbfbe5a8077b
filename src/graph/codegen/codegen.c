// The outline of a fused kernel: indices, one pass over the row for each phase, then stores.
#include "graph/codegen/traffic.h"
#include "graph/codegen/writer.h"

enum {
    MAX_EARLY_LOADS = 64 // more would spill from registers
};

// Compilers do not lift loads over the branches inside math functions, so they go first.
static void write_loads_early(struct writer *w, bool *is_needed) {
    const struct nest *nest = w->nest;
    size_t count = 0;
    for (int i = nest->value_count - 1; i >= 0; i--) {
        const struct value *value = &nest->values[i];
        if (nest->roles[AXIS_WIDE] && !(value->axes & nest->roles[AXIS_WIDE])) is_needed[i] = false;
        for (int k = 0; is_needed[i] && k < value->operand_count; k++)
            is_needed[value->operands[k]] = true;
        is_needed[i] &= value->kind == VALUE_LOAD;
        if (is_needed[i]) count += fold_points(w, folds_of(w, value->axes));
    }
    if (count > MAX_EARLY_LOADS) return;
    for (int i = 0; i < nest->value_count; i++)
        if (is_needed[i]) write_copies(w, i);
    // CUDA's compiler would move each one back down to its use.
    if (count > 1 && nest_branches(nest, ~0U))
        text_append(writer_text(w, ~0U),
                    w->is_looping ? "        _hold_loads();\n" : "    _hold_loads();\n");
}

static void write_loop(struct writer *w, int phase, bool is_last, bool is_tail) {
    const struct nest *nest = w->nest;
    bool is_needed[NEST_MAX_VALUES + NEST_SPARE] = {0};
    for (int i = 0; i < nest->value_count; i++)
        if (value_is_joined(nest, &nest->values[i]) && nest->values[i].phase == phase)
            is_needed[nest->values[i].operands[0]] = true;
    for (int i = 0; is_last && i < nest->store_count; i++)
        is_needed[nest->stores[i].value] |= store_is_along_row(nest, &nest->stores[i]);

    begin_pass(w, is_tail);
    if (phase == 1 || !w->schedule->is_resident) write_loads_early(w, is_needed);
    for (int i = 0; i < nest->value_count; i++) {
        if (nest->values[i].phase != phase) continue;
        if (value_is_wide(nest, &nest->values[i])) write_accumulation(w, i);
        if (value_is_wide_scan(nest, &nest->values[i])) write_scan_items(w, i);
    }
    if (is_last) write_stores(w, true);
    end_pass(w);
}

static void write_body(struct writer *w) {
    const struct nest *nest = w->nest;
    if (!writer_begin_function(w)) return;
    write_parallel_indices(w);
    int passes = nest_pass_count(nest);
    for (int phase = 1; phase <= passes && !w->failed; phase++) {
        write_loop(w, phase, phase == passes, false);
        if (w->schedule->peels_tail) write_loop(w, phase, phase == passes, true);
        join_phase(w, phase);
    }
    if (w->failed) return;
    if (passes == 0) {
        bool is_needed[NEST_MAX_VALUES + NEST_SPARE] = {0};
        for (int i = 0; i < nest->store_count; i++) is_needed[nest->stores[i].value] = true;
        write_loads_early(w, is_needed);
    }
    write_stores(w, false);
    declare_exchanges(w);
}

static const char *kernel_name(const struct nest *nest, const struct schedule *schedule) {
    if (schedule->tile) return "fused_transpose";
    if (schedule->splits > 1) return "fused_partial_reduction";
    if (nest_pass_count(nest) > 1) return "fused_rows";
    return schedule->wide.count ? "fused_reduction" : "fused_elementwise";
}

static wf_status write_kernel(struct writer *w, struct arena *arena, struct fused_kernel *kernel) {
    const struct schedule *schedule = w->schedule;
    (schedule->loops.is_used ? write_loops : write_body)(w);
    TRY(writer_publish_kernel(w, arena, kernel_name(w->nest, schedule), kernel));
    kernel->request.block[0] = (uint32_t)(schedule->parallel_threads * schedule->wide_threads);
    kernel->blocks = (uint64_t)schedule_blocks(w->nest, schedule);
    kernel->bytes_moved = traffic_bytes(w->nest);
    kernel->work = nest_total_work(w->nest);
    return WF_OK;
}

wf_status codegen_write(const struct nest *nest, const struct schedule *schedule,
                        const struct device_traits *traits, struct arena *arena,
                        struct fused_kernel *kernel) {
    struct writer *w = writer_create(traits);
    if (!w) return WF_ERROR_MEMORY;
    writer_use(w, nest, schedule);
    wf_status status = write_kernel(w, arena, kernel);
    writer_free(w);
    return status;
}
