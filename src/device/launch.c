// From a launch's arguments to the bytes and bindings that a back end dispatches.
#include "base/memory.h"
#include "base/shape.h"
#include "device/internal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

wf_status launch_set_blocks(struct launch *launch, const wf_device *device, uint64_t blocks) {
    const uint32_t *most = device->traits.max_grid;
    uint64_t rest = MAX(blocks, 1);
    if (rest <= most[0]) {
        memcpy(launch->grid, (uint32_t[]){(uint32_t)rest, 1, 1}, sizeof launch->grid);
        return WF_OK;
    }
    uint64_t capacity[] = {1, most[0], (uint64_t)most[0] * most[1]};
    if (rest > capacity[2] * most[2])
        return error_set(WF_ERROR_LIMIT, "%" PRIu64 " workgroups are past the limit grid_blocks=%u",
                         blocks, most[0]);
    // The slowest axes are as short as they can be, which leaves few blocks over.
    for (int axis = 2; axis >= 0; axis--) {
        launch->grid[axis] = (uint32_t)((rest - 1) / capacity[axis] + 1);
        rest = (rest - 1) / launch->grid[axis] + 1;
    }
    return WF_OK;
}

uint64_t launch_scalar_bits(union scalar value, wf_dtype parameter, wf_dtype field) {
    if (parameter == WF_BOOL) return value.u != 0;
    if (field != WF_FLOAT32) return value.u;
    // Rounding straight from double keeps a 16-bit float from being rounded twice.
    if (dtype_is_narrow_float(parameter)) value.f = dtype_round(parameter, value.f);
    float narrow = (float)value.f;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

// A kernel binds the whole block where it can, so that bind groups repeat, and adds an offset.
static bool binds_whole_block(const struct stored_buffer *stored) {
    return stored->segment_count == 1 && !stored->buffer.is_foreign;
}

static const struct buffer *array_of(const struct launch *launch, int parameter) {
    return parameter == LANG_FAULT_ARRAY ? NULL : launch->arguments[parameter].buffer;
}

// An empty array has no buffer, and stands on the fault words, which it never touches.
static uint64_t address_of(const wf_device *device, const struct buffer *buffer) {
    struct span span = {device->faults.words, 0, 0};
    if (buffer) span = buffer_stored(buffer)->segments[0].span;
    if (!device->traits.uses_bindings) return (uintptr_t)span.block + span.offset;
    return buffer && binds_whole_block(buffer_stored(buffer)) ? span.offset / 16 : 0;
}

static struct segment_window window_of(const struct argument *argument) {
    bool is_narrower = argument->window.count < buffer_stored(argument->buffer)->segment_count;
    return is_narrower ? argument->window : (struct segment_window){0};
}

static struct span binding_of(const wf_device *device, const struct launch *launch,
                              const struct lang_binding *binding) {
    const struct buffer *buffer = array_of(launch, binding->parameter);
    if (!buffer)
        return (struct span){device->faults.words, 0, (uint64_t)FAULT_SLOTS * FAULT_SLOT_BYTES};
    struct segment_window window = window_of(&launch->arguments[binding->parameter]);
    uint32_t number = window.first + ((binding->segment - window.first) & (window.count - 1));
    const struct segment *segment =
        &buffer_stored(buffer)->segments[MIN(number, buffer_stored(buffer)->segment_count - 1)];
    if (!binds_whole_block(buffer_stored(buffer))) return segment->span;
    return (struct span){segment->span.block, 0, segment->block_bytes};
}

static wf_status size_of(const struct kernel *kernel, const struct argument *argument,
                         const struct lang_field *field, uint64_t *size) {
    const struct lang_parameter *parameter = &kernel->parameters[field->parameter];
    const wf_shape *shape = argument->shape;
    wf_shape flat;
    if (!shape) {
        uint64_t bytes = argument->buffer ? argument->buffer->bytes : 0;
        flat = (wf_shape){1, {(int64_t)(bytes / dtype_size(parameter->dtype))}};
        shape = &flat;
    }
    if (field->kind == LANG_FIELD_DIM && field->detail >= (uint32_t)shape->rank)
        return error_set(WF_ERROR_SHAPE, "kernel %s uses dim(%s, %u), but %s has the shape %s",
                         kernel->name, parameter->name, field->detail, parameter->name,
                         shape_text(shape).text);
    *size =
        (uint64_t)(field->kind == LANG_FIELD_DIM ? shape->dims[field->detail] : shape_count(shape));
    if (*size <= UINT32_MAX || dtype_size(field->dtype) == 8) return WF_OK;
    return error_set(WF_ERROR_LIMIT,
                     "kernel %s takes arrays of under 2^32 elements, but %s has the shape %s",
                     kernel->name, parameter->name, shape_text(shape).text);
}

static wf_status pack_arguments(const struct kernel *kernel, const struct lang_output *output,
                                const struct launch *launch, uint32_t fault_slot, char *block) {
    memset(block, 0, (output->argument_bytes + 15) & ~15U);
    for (size_t i = 0; i < output->field_count; i++) {
        const struct lang_field *field = &output->fields[i];
        uint64_t bits = 0;
        switch (field->kind) {
        case LANG_FIELD_SCALAR:
            bits = launch_scalar_bits(launch->arguments[field->parameter].value,
                                      kernel->parameters[field->parameter].dtype, field->dtype);
            break;
        case LANG_FIELD_ADDRESS:
            bits = address_of(kernel->device, array_of(launch, field->parameter));
            break;
        case LANG_FIELD_LENGTH:
        case LANG_FIELD_DIM:
            TRY(size_of(kernel, &launch->arguments[field->parameter], field, &bits));
            break;
        case LANG_FIELD_FAULT_SLOT: bits = (uint64_t)fault_slot * LANG_FAULT_WORDS; break;
        case LANG_FIELD_CONSTANT: bits = field->detail; break;
        }
        if (dtype_size(field->dtype) == 8)
            memcpy(block + field->offset, &bits, 8);
        else
            memcpy(block + field->offset, &(uint32_t){(uint32_t)bits}, 4);
    }
    return WF_OK;
}

struct launched {
    const struct kernel *kernel;
    const struct launch *launch;
};

static wf_status read_field(const void *context, const struct lang_field *field, uint64_t *bits) {
    const struct launched *launched = context;
    const struct argument *argument = &launched->launch->arguments[field->parameter];
    if (field->kind != LANG_FIELD_SCALAR) return size_of(launched->kernel, argument, field, bits);
    *bits = launch_scalar_bits(argument->value,
                               launched->kernel->parameters[field->parameter].dtype, field->dtype);
    return WF_OK;
}

static wf_status pick_variant(struct kernel *kernel, const struct launch *launch,
                              struct variant **variant, uint64_t *bytes) {
    uint32_t segment_counts[MAX_PARAMETERS];
    bool is_segmented = false;
    *bytes = 0;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const struct buffer *buffer = launch->arguments[i].buffer;
        segment_counts[i] = 1;
        if (kernel->parameters[i].access == LANG_SCALAR || !buffer) continue;
        if (buffer->device != kernel->device)
            return error_set(WF_ERROR_VALUE, "kernel %s: %s is on another device", kernel->name,
                             kernel->parameters[i].name);
        uint32_t seen = window_of(&launch->arguments[i]).count;
        segment_counts[i] = seen ? seen : buffer_stored(buffer)->segment_count;
        is_segmented |= segment_counts[i] > 1;
        *bytes += buffer->bytes;
    }
    *variant = kernel->plain;
    if (is_segmented) TRY(variant_segmented(kernel, segment_counts, variant));
    bool is_ready = (*variant)->program && !kernel->device->kernels.waiting;
    return is_ready ? WF_OK : variant_prepare(*variant);
}

// Unless the launch says, each thread of a user's kernel may loop over all of its arrays.
static uint64_t work_of(const struct kernel *kernel, const struct launch *launch,
                        const struct dispatch *dispatch) {
    if (launch->work || kernel->is_trusted) return launch->work;
    double work = (double)dispatch->bytes_moved;
    for (int axis = 0; axis < 3; axis++) work *= (double)dispatch->grid[axis] * kernel->block[axis];
    return (uint64_t)MIN(work, 0x1p62);
}

static wf_status launch_locked(struct kernel *kernel, const struct launch *launch) {
    wf_device *device = kernel->device;
    _Alignas(16) char arguments[MAX_ARGUMENT_BYTES];
    struct span bindings[MAX_BINDINGS];
    struct dispatch dispatch = {.arguments = arguments, .bindings = bindings, .timer = NO_TIMER};
    for (int axis = 0; axis < 3; axis++) {
        dispatch.grid[axis] = MAX(launch->grid[axis], 1);
        if (dispatch.grid[axis] > device->traits.max_grid[axis])
            return error_set(
                WF_ERROR_LIMIT, "kernel %s has %u workgroups along %c, but the limit is %u",
                kernel->name, dispatch.grid[axis], "xyz"[axis], device -> traits.max_grid[axis]);
    }
    TRY(lang_check_launch(kernel->module, dispatch.grid, read_field,
                          &(struct launched){kernel, launch}));
    struct variant *variant;
    TRY(pick_variant(kernel, launch, &variant, &dispatch.bytes_moved));
    if (launch->bytes_moved) dispatch.bytes_moved = launch->bytes_moved;
    const struct lang_output *output = &variant->output;
    dispatch.program = variant->program;
    dispatch.work = work_of(kernel, launch, &dispatch);
    dispatch.may_run_long = lang_has_loop(kernel->module);

    TRY(queue_make_room(device));
    if (device->trace) dispatch.timer = trace_prepare(device);
    TRY(pack_arguments(kernel, output, launch, fault_log_slot(&device->faults), arguments));
    for (size_t i = 0; i < output->binding_count; i++)
        bindings[i] = binding_of(device, launch, &output->bindings[i]);
    TRY(device->backend->launch(device->queue, &dispatch));
    if (output->fault_site_count) fault_log_commit(device, output);
    if (device->trace)
        trace_commit(device, kernel->name, dispatch.bytes_moved,
                     kernel->block[0] * kernel->block[1] * kernel->block[2]);
    device->stats[WF_STAT_LAUNCHES]++;
    return WF_OK;
}

wf_status kernel_launch(struct kernel *kernel, const struct launch *launch) {
    if (launch->argument_count != kernel->parameter_count)
        return error_set(WF_ERROR_VALUE, "kernel %s takes %zu arguments, not %zu", kernel->name,
                         kernel->parameter_count, launch->argument_count);
    TRY(device_enter(kernel->device));
    return device_leave(kernel->device, launch_locked(kernel, launch));
}
