#include "graph/codegen/ports.h"

#include "graph/codegen/traffic.h"
#include "graph/codegen/writer.h"

#include <stdlib.h>

// ---- From loop axes to coordinates ----

// Where the nest is in the dense order of the operand.
static const struct access *operand_access(const struct port_nest *port) {
    const struct nest *nest = port->nest;
    return &nest->accesses[port->given < 0 ? nest->stores[0].access
                                           : nest->values[port->given].access];
}

static int coordinate_of(const struct port *port, int axis) {
    int coordinate = 0;
    while (!(port->axes[coordinate] >> axis & 1)) coordinate++;
    return coordinate;
}

// The operand's neighbouring axes that belong to one coordinate, innermost first.
struct stretch {
    int coordinate;
    int64_t end; // the stride of the next one
};

static int find_stretches(const struct port *port, const wf_shape *operand,
                          struct stretch *stretches) {
    int count = 0;
    int64_t end = 1;
    for (int axis = operand->rank - 1; axis >= 0; axis--) {
        if (operand->dims[axis] == 1) continue;
        int coordinate = coordinate_of(port, axis);
        count += count == 0 || stretches[count - 1].coordinate != coordinate;
        stretches[count - 1] = (struct stretch){coordinate, end *= operand->dims[axis]};
    }
    return count;
}

static void prepend(struct axis_list *list, int axis) {
    for (int place = list->count++; place > 0; place--) list->axes[place] = list->axes[place - 1];
    list->axes[0] = axis;
}

// A gather's own position stands in for the one that it reads at.
static const struct access *largest_read(const struct nest *nest) {
    const struct access *largest = NULL;
    int64_t most = 0;
    for (int i = 0; i < nest->value_count; i++) {
        const struct value *value = &nest->values[i];
        int64_t count = nest_extent(nest, value->axes);
        if (value_reads_array(value) && count > most)
            largest = &nest->accesses[value->access], most = count;
    }
    return largest;
}

// A short axis, such as a filter's, is a poor one for neighbouring threads to run along.
static int64_t sparseness(const struct nest *nest, const struct access *access, int axis) {
    if (axis == NO_AXIS) return INT64_MAX;
    if (!access || !access->strides[axis]) return INT64_MAX - 1;
    return MIN(llabs(access->strides[axis]), INT32_MAX) *
           (nest->extents[axis] < TINY_EXTENT ? 4 * TINY_EXTENT - nest->extents[axis] : 1);
}

static void choose_form(struct port_nest *port, const struct device_traits *traits) {
    const struct nest *nest = port->nest;
    const struct access *access = largest_read(nest);
    int64_t least = INT64_MAX;
    FOR_EACH_BIT (coordinate, port->port->vector_coordinates) {
        int axis = innermost(&port->coordinates[coordinate]);
        if (sparseness(nest, access, axis) > least) continue;
        least = sparseness(nest, access, axis);
        // A CPU makes vectors of its own, unless the coordinate has to be taken apart.
        bool gains = port->coordinates[coordinate].count > (traits->vector_bytes ? 1 : 0);
        port->form = (struct port_form){coordinate, gains && nest->extents[axis] % LANES == 0};
    }
}

bool port_arrange(struct port_nest *port, const wf_shape *operand,
                  const struct device_traits *traits) {
    struct nest *nest = port->nest;
    const struct access *access = operand_access(port);
    struct axis_list axes;
    struct stretch stretches[WF_MAX_RANK];
    traffic_merge_parallel(nest, access, &axes);
    int stretch_count = find_stretches(port->port, operand, stretches);
    for (int stretch = 0; stretch < stretch_count;) {
        int axis = innermost(&axes);
        int64_t stride = access->strides[axis], end = stretches[stretch].end;
        if (stride * nest->extents[axis] <= end) {
            axes.count--;
        } else if (end % stride != 0 ||
                   (axes.axes[axes.count - 1] = nest_split(nest, axis, end / stride)) == NO_AXIS) {
            return false;
        }
        prepend(&port->coordinates[stretches[stretch].coordinate], axis);
        stretch += stride * nest->extents[axis] == end;
    }
    nest_derive(nest);
    choose_form(port, traits);
    return true;
}

// ---- Text ----

static bool needs_long_index(const struct port_nest *port, const struct device_traits *traits) {
    const struct nest *nest = port->nest;
    int64_t reach = 0, lowest, highest;
    for (int i = 0; i < port->port->coordinate_count; i++) {
        int64_t extent = 1;
        for (int k = 0; k < port->coordinates[i].count; k++)
            extent *= nest->extents[port->coordinates[i].axes[k]];
        reach = MAX(reach, extent);
    }
    for (int i = 0; i < nest->value_count + (port->given < 0 ? 0 : nest->store_count); i++) {
        if (i < nest->value_count && !value_has_address(&nest->values[i])) continue;
        int access = i < nest->value_count ? nest->values[i].access
                                           : nest->stores[i - nest->value_count].access;
        access_range(nest, &nest->accesses[access], &lowest, &highest);
        reach = MAX(reach, highest);
    }
    return index_dtype_on(traits, reach) == WF_UINT64;
}

static const char *write_load_body(struct writer *w, bool is_vector) {
    int value = w->nest->stores[0].value;
    const char *elements[LANES];
    for (int lane = 0; lane < (is_vector ? LANES : 1); lane++)
        elements[lane] = write_value(w, value, &(struct point){.at[FOLD_LANE] = (uint8_t)lane});
    if (!is_vector) return elements[0];
    return writer_format(w, "%s4(%s, %s, %s, %s)", type_name(w->nest->values[value].dtype),
                         elements[0], elements[1], elements[2], elements[3]);
}

static void write_store_body(struct writer *w, int given, bool is_vector) {
    for (int lane = 0; lane < (is_vector ? LANES : 1); lane++)
        copy_at(w, given, &(struct point){.at[FOLD_LANE] = (uint8_t)lane})->name =
            is_vector ? writer_format(w, "given.%c", "xyzw"[lane]) : "given";
    write_stores(w, false);
}

static void write_function(struct writer *w, const struct port_nest *port, bool is_vector,
                           struct text *functions) {
    const struct nest *nest = port->nest;
    bool stores = port->given >= 0;
    const char *suffix = is_vector ? "4" : "";
    const char *type = type_name(nest->values[stores ? port->given : nest->stores[0].value].dtype);
    const char *name =
        writer_format(w, "%s_%s%s", stores ? "store" : "load", port->port->name, suffix);
    if (!writer_begin_function(w)) return;
    writer_import(w, (struct lang_import){.alias = name});
    text_format(functions, "%s%s %s(", stores ? "void" : type, stores ? "" : suffix, name);
    for (int i = 0; i < port->port->coordinate_count; i++) {
        const char *coordinate = writer_format(w, "i%d", i);
        text_format(functions, "%s%s %s", i ? ", " : "", w->index_type, coordinate);
        write_coordinate(w, &port->coordinates[i], coordinate);
    }
    if (stores) {
        text_format(functions, ", %s%s given", type, suffix);
        write_store_body(w, port->given, is_vector);
    } else {
        const char *result = write_load_body(w, is_vector);
        text_format(&w->body, "    return %s;\n", result);
    }
    text_format(functions, ") {\n%s}\n", text_string(&w->body));
}

static wf_status write_functions(struct writer *w, const struct port_nest *ports, size_t count,
                                 struct text *functions, struct arena *arena,
                                 struct fused_kernel *code) {
    struct schedule schedule = schedule_of_one_item();
    schedule.has_long_index = w->traits->vector_bytes; // what could wrap is not vectorised
    for (size_t i = 0; i < count; i++)
        schedule.has_long_index |= needs_long_index(&ports[i], w->traits);
    for (size_t i = 0; i < count; i++) {
        for (int is_vector = 0; is_vector <= (int)ports[i].form.has_vectors; is_vector++) {
            schedule.lane_axis =
                is_vector ? innermost(&ports[i].coordinates[ports[i].form.along]) : NO_AXIS;
            writer_use(w, ports[i].nest, &schedule);
            write_function(w, &ports[i], is_vector, functions);
        }
    }
    TRY(text_status(functions));
    const char *parameters = w->parameter_count ? text_string(&w->signature) : "extern;\n";
    return writer_publish(w, arena, writer_format(w, "%s%s", parameters, text_string(functions)),
                          code);
}

wf_status ports_write(const struct port_nest *ports, size_t count,
                      const struct device_traits *traits, struct arena *arena,
                      struct fused_kernel *code) {
    struct writer *w = writer_create(traits);
    if (!w) return WF_ERROR_MEMORY;
    w->writes_ports = true;
    struct text functions = {0};
    wf_status status = write_functions(w, ports, count, &functions, arena, code);
    text_free(&functions);
    writer_free(w);
    return status;
}
