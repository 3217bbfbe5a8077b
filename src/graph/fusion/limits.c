// What a nest will ask of the device, estimated from above before it is scheduled.
#include "graph/fusion/fusion.h"

enum {
    MAX_ARGUMENT_BYTES = 1024, // every device has this
    MAX_ARGUMENT_BYTES_OF_CHAIN = 2048,
    MIN_POINTS_DEAR_TO_CUT = 1 << 18,
    RESERVED_BINDINGS = 1, // for faults
    BYTES_PER_AXIS = 24,   // extent, items, output stride; with a short index, a reciprocal too
    RESERVED_BYTES = 96,
};

int64_t bindings_for(const struct fusion *fusion, uint64_t bytes) {
    return (int64_t)((MAX(bytes, 1) - 1) / fusion->traits->max_binding_bytes + 1);
}

static bool is_first_read(const struct nest *nest, int index) {
    for (int i = 0; i < index; i++)
        if (value_reads_array(&nest->values[i]) && nest->values[i].slot == nest->values[index].slot)
            return false;
    return true;
}

// Equal strides along an axis share an argument.
static int new_numbers(const struct nest *nest, int index) {
    const struct access *access = &nest->accesses[nest->values[index].access];
    uint32_t fresh = nest->values[index].axes;
    for (int i = 0; i < index && fresh; i++) {
        if (!value_has_address(&nest->values[i])) continue;
        FOR_EACH_BIT (axis, fresh) {
            if (nest->accesses[nest->values[i].access].strides[axis] == access->strides[axis])
                fresh &= ~(1U << axis);
        }
    }
    return __builtin_popcount(fresh) + (access->offset || access->slides_with);
}

void usage_add_stores(const struct fusion *fusion, const struct nest *nest, struct usage *usage) {
    for (int i = 0; i < nest->store_count; i++) {
        const struct store *store = &nest->stores[i];
        int64_t count = nest_extent(nest, access_axes(&nest->accesses[store->access]));
        usage->bindings += bindings_for(fusion, array_bytes(count, store->dtype));
        usage->argument_bytes += 16;
    }
}

void usage_add_reads(const struct fusion *fusion, const struct nest *nest, struct usage *usage) {
    usage->argument_bytes += BYTES_PER_AXIS * (int64_t)nest->axis_count;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        if (value->kind == VALUE_CONSTANT)
            usage->argument_bytes += (int64_t)dtype_size(dtype_widened(value->dtype));
        if (value_has_address(value)) usage->argument_bytes += 8 * (int64_t)new_numbers(nest, i);
        if (value_is_wide(nest, value)) {
            usage->bindings += 1 + value_is_arg_reduction(value);
            usage->argument_bytes += 24;
        }
        // A buffer of the step itself was counted with its store.
        if (value_reads_array(value) && value->slot >= 0 && is_first_read(nest, i)) {
            usage->bindings += bindings_for(fusion, node_bytes(fusion_node(fusion, value->slot)));
            usage->argument_bytes += 8;
        }
    }
}

bool nest_is_dear_to_cut(const struct fusion *fusion, const struct nest *nest) {
    return !nest->roles[AXIS_WIDE] && !nest->roles[AXIS_SHORT] &&
           nest_extent(nest, nest->roles[AXIS_PARALLEL]) >=
               threshold(fusion->traits, MIN_POINTS_DEAR_TO_CUT);
}

bool usage_fits(const struct fusion *fusion, struct usage usage) {
    return usage.bindings + RESERVED_BINDINGS <= fusion->traits->max_bindings &&
           usage.argument_bytes + RESERVED_BYTES <= MAX_ARGUMENT_BYTES;
}

bool nest_has_room(const struct fusion *fusion, const struct nest *nest, uint64_t output_bytes) {
    struct usage usage = {.bindings = bindings_for(fusion, output_bytes)};
    usage_add_stores(fusion, nest, &usage);
    usage_add_reads(fusion, nest, &usage);
    if (usage.argument_bytes > MAX_ARGUMENT_BYTES / 2 && nest_is_dear_to_cut(fusion, nest))
        usage.argument_bytes -=
            MIN(fusion->traits->max_argument_bytes, MAX_ARGUMENT_BYTES_OF_CHAIN) -
            MAX_ARGUMENT_BYTES;
    return usage_fits(fusion, usage);
}
