// Chooses how many stages share a kernel, and its tile, by a model of the time in instructions.
#include "graph/codegen/traffic.h"
#include "graph/pipeline/pipeline.h"
#include "kernels/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // With fewer, the tiles are too few to share out, and the arrays stay in cache anyway.
    MIN_POINTS_PER_PROCESSOR = 1 << 14,
    GROUPS_AHEAD = 6,
    BYTE_COST = 10, // of memory
    SHARED_WORD_COST = 4,
    STAGE_COST = 2, // for each point, besides its arithmetic
    BLOCK_THREADS = 512,
    MAX_HELD_WORDS = 48,    // of fields, in a thread's registers
    MAX_THREAD_WORK = 8192, // more takes a second to compile
    MAX_CHANNELS = 4,
    MIN_ROW_THREADS = 32,
    MAX_ROW_THREADS = 128,
};

static const double LEAST_GAIN = 1.25;

// Whether one of the next groups reads an earlier one's result, by a gather or at two places.
static bool has_stencil_soon(const struct fusion *fusion, int first) {
    for (int group = first + 1; group < MIN(first + GROUPS_AHEAD, fusion->group_count); group++) {
        const struct nest *nest = fusion->groups[group].nest;
        if (!nest || nest->roles[AXIS_WIDE] || nest->roles[AXIS_SHORT]) break;
        int taps = 0;
        for (const struct value *value = nest->values; value < nest->values + nest->value_count;
             value++)
            if (value_reads_array(value) && fusion->facts[value->slot].group >= first)
                taps += 1 + (value->kind == VALUE_GATHER);
        if (taps > 1) return true;
    }
    return false;
}

bool pipeline_may_pay(const struct fusion *fusion, int group) {
    const struct device_traits *traits = fusion->traits;
    return (traits->coalesces_accesses || traits->threshold_divisor > 1) &&
           block_threads(traits, FAMILY_ELEMENTWISE, BLOCK_THREADS) >= MIN_ROW_THREADS &&
           fusion_node(fusion, fusion->groups[group].members[0])->count >=
               threshold(traits, (int64_t)traits->processors * MIN_POINTS_PER_PROCESSOR) &&
           has_stencil_soon(fusion, group);
}

// ---- What the first stages need, whatever the tile ----

struct demand {
    double separate_cost; // of their own kernels
    double input_bytes, output_bytes;
    double point_cost;            // on chip
    int held_words, shared_bytes; // for each point
};

static int words_of(wf_dtype dtype) {
    return (int)dtype_size(dtype_widened(dtype)) / 4;
}

static bool find_outputs(const struct pipeline *p, struct tiling *t, struct demand *demand) {
    const struct stage *last = &p->stages[t->stage_count - 1];
    int64_t end[GRID_AXES] = {0};
    for (int i = 0; i < last->end_field; i++) {
        const struct field *field = &p->fields[i];
        const struct stage *stage = &p->stages[field->stage];
        const struct fact *fact = &p->fusion->facts[field->node];
        if (stage->group == NO_GROUP || (!fact->survives && fact->last_reader <= last->group))
            continue;
        if (t->output_count == NEST_MAX_STORES) return false;
        for (int axis = 0; axis < p->rank; axis++) {
            int64_t origin = stage->origin[axis];
            t->first[axis] = t->output_count ? MIN(t->first[axis], origin) : origin;
            end[axis] = MAX(t->output_count ? end[axis] : INT64_MIN, origin + stage->dims[axis]);
            t->size[axis] = end[axis] - t->first[axis];
            for (int side = 0; side < 2; side++)
                t->rim[side][axis] = MAX(t->rim[side][axis], field->wrong[side][axis]);
        }
        t->outputs[t->output_count++] = i;
        demand->output_bytes += (double)node_bytes(fusion_node(p->fusion, field->node));
    }
    return t->output_count > 0;
}

// Where one tap wraps, the grid does: its arrays must then agree in size, and no tap may fold.
static bool find_periods(const struct pipeline *p, struct tiling *t) {
    for (int axis = 0; axis < p->rank; axis++) {
        unsigned edges = 0;
        bool agree = true;
        for (const struct stage *stage = p->stages; stage < p->stages + t->stage_count; stage++) {
            agree &= stage->dims[axis] == p->stages[0].dims[axis] &&
                     2 * (abs(stage->origin[axis]) + t->rim[0][axis] + t->rim[1][axis]) <
                         stage->dims[axis];
            for (int i = 0; i < stage->tap_count; i++) {
                edges |= stage->taps[i].edges[axis];
                t->padding[axis] = MAX(t->padding[axis], abs(stage->taps[i].shift[axis]));
            }
        }
        if ((edges & EDGE_WRAPS) && (edges != EDGE_WRAPS || !agree)) return false;
        t->periodic |= (edges & EDGE_WRAPS) << axis;
    }
    return true;
}

// A field keeps its registers until its last tap, and its slot until the last shared one.
static void place_fields(const struct pipeline *p, struct tiling *t, struct demand *demand) {
    int count = p->stages[t->stage_count - 1].end_field;
    int last_use[MAX_FIELDS] = {0}, last_shared[MAX_FIELDS] = {0};
    for (int stage = 0; stage < t->stage_count; stage++) {
        for (int i = 0; i < p->stages[stage].tap_count; i++) {
            const struct field_tap *tap = &p->stages[stage].taps[i];
            last_use[tap->field] = stage;
            if (tap_is_shared(tap)) last_shared[tap->field] = stage;
        }
    }
    for (int i = 0; i < count; i++) {
        const struct field *field = &p->fields[i];
        wf_dtype wide = dtype_widened(field->dtype);
        uint64_t taken = 0;
        int held = words_of(wide);
        for (int k = 0; k < i; k++) {
            if (last_use[k] >= field->stage) held += words_of(p->fields[k].dtype);
            if (last_shared[k] > field->stage && dtype_widened(p->fields[k].dtype) == wide)
                taken |= 1ULL << t->slots[k];
        }
        demand->held_words = MAX(demand->held_words, held);
        t->slots[i] = last_shared[i] ? __builtin_ctzll(~taken) : -1;
        if (last_shared[i]) demand->point_cost += SHARED_WORD_COST * words_of(wide);
        if (t->slots[i] < t->slot_counts[wide]) continue;
        t->slot_counts[wide]++;
        demand->shared_bytes += (int)dtype_size(wide);
    }
}

static void note_array(const struct pipeline *p, int node, struct usage *usage, double *bytes) {
    if (p->seen_nodes[node / 64] >> node % 64 & 1) return;
    p->seen_nodes[node / 64] |= 1ULL << node % 64;
    usage->bindings += bindings_for(p->fusion, node_bytes(fusion_node(p->fusion, node)));
    usage->argument_bytes += 8;
    if (bytes) *bytes += (double)node_bytes(fusion_node(p->fusion, node));
}

// Also says whether one kernel can take all of their arrays and numbers.
static bool weigh_stages(const struct pipeline *p, const struct tiling *t, struct demand *demand) {
    struct usage usage = {.argument_bytes = 48 * (int64_t)p->rank};
    memset(p->seen_nodes, 0, ((size_t)p->fusion->walk->count / 64 + 1) * sizeof *p->seen_nodes);
    for (int i = 0; i < t->output_count; i++)
        note_array(p, p->fields[t->outputs[i]].node, &usage, NULL);
    for (const struct stage *stage = p->stages; stage < p->stages + t->stage_count; stage++) {
        const struct nest *nest = stage->nest;
        demand->point_cost += (double)nest_work(nest) + STAGE_COST;
        usage.argument_bytes += 12 * (int64_t)p->rank;
        for (const struct value *value = nest->values; value < nest->values + nest->value_count;
             value++) {
            if (value->kind == VALUE_CONSTANT) usage.argument_bytes += 8;
            if (value->slot == TAP_SLOT || !value_has_address(value)) continue;
            usage.argument_bytes += 4 * (1 + (int64_t)__builtin_popcount(value->axes));
            if (value->kind == VALUE_LOAD) note_array(p, value->slot, &usage, &demand->input_bytes);
        }
        if (stage->base_node >= 0 && stage->base_tap < 0)
            note_array(p, stage->base_node, &usage, NULL);
        if (stage->group == NO_GROUP) continue;
        const struct nest *own = p->fusion->groups[stage->group].nest;
        // A region that skips points moves those in between too, and reads the rows in between.
        double spread =
            (1 + stage->skips[p->rank - 1]) * (1 + 0.5 * stage->skips[MAX(p->rank - 2, 0)]);
        demand->separate_cost +=
            MAX((double)traffic_bytes(own) * spread * BYTE_COST,
                (double)nest_work(nest) * (double)nest_extent(own, own->roles[AXIS_PARALLEL]));
    }
    return usage_fits(p->fusion, usage);
}

// ---- Tiles ----

// Taps that differ only along the repeats read the same elements.
static double shared_read_cost(const struct pipeline *p, const struct tiling *t) {
    double words = 0;
    for (const struct stage *stage = p->stages; stage < p->stages + t->stage_count; stage++) {
        for (int i = 0; i < stage->tap_count; i++) {
            const struct field_tap *tap = &stage->taps[i];
            struct field_tap line = *tap;
            if (t->repeat_axis != NO_AXIS) line.shift[t->repeat_axis] = 0;
            bool is_new = tap_is_shared(&line);
            for (int k = 0; k < i && is_new; k++) {
                bool is_alike = stage->taps[k].field == tap->field;
                for (int axis = 0; axis < p->rank; axis++)
                    is_alike &=
                        axis == t->repeat_axis || stage->taps[k].shift[axis] == line.shift[axis];
                is_new = !is_alike;
            }
            words += words_of(p->fields[tap->field].dtype) *
                     (is_new ? 1 : (double)tap_is_shared(tap) / t->repeats);
        }
    }
    return words * SHARED_WORD_COST;
}

// Infinite where the tile does not fit.
static double cost_of(const struct pipeline *p, const struct tiling *t,
                      const struct demand *demand) {
    const struct device_traits *traits = p->fusion->traits;
    double padded = 1, points = 1, overlap = 1;
    for (int axis = 0; axis < p->rank; axis++) {
        int extent = tile_extent(t, axis), stride = tile_stride(t, axis);
        if (stride <= 0) return INFINITY;
        padded *= extent + 2 * t->padding[axis];
        points *= (double)(ceil_div(t->size[axis], stride) * extent);
        overlap *= (double)extent / stride;
    }
    if (padded * demand->shared_bytes > MIN(traits->max_shared_bytes, traits->fast_shared_bytes) ||
        (t->repeats > 1 && (demand->held_words * t->repeats > MAX_HELD_WORDS ||
                            demand->point_cost * t->repeats > MAX_THREAD_WORK)))
        return INFINITY;
    // The cache serves about half of what neighbouring tiles load again.
    double memory = (demand->input_bytes * (1 + overlap) / 2 + demand->output_bytes) * BYTE_COST;
    double chip =
        points * (demand->point_cost + shared_read_cost(p, t)) / traits->threshold_divisor;
    return MAX(memory, chip) + MIN(memory, chip) / 2;
}

struct search {
    const struct pipeline *p;
    struct tiling best;
    double cost;
};

// `t` has the threads of the last axes. The rest go along `axis`.
static void try_repeats(struct search *search, struct tiling t, const struct demand *demand,
                        int axis, int threads) {
    const struct device_traits *traits = search->p->fusion->traits;
    t.threads[axis] = threads;
    for (t.repeat_axis = search->p->rank > 1 ? 0 : NO_AXIS; t.repeat_axis < search->p->rank - 1;
         t.repeat_axis++) {
        for (t.repeats = t.repeat_axis == NO_AXIS ? 1 : (int)unrolled(traits, 16, 4); t.repeats > 0;
             t.repeats /= 2) {
            double cost = cost_of(search->p, &t, demand);
            if (cost < search->cost) search->cost = cost, search->best = t;
        }
    }
}

static void try_tiles(struct search *search, struct tiling t, const struct demand *demand) {
    int rank = search->p->rank, row_axis = rank - 1;
    int most = (int)block_threads(search->p->fusion->traits, FAMILY_ELEMENTWISE, BLOCK_THREADS);
    for (int axis = 0; axis < GRID_AXES; axis++) t.threads[axis] = 1;
    if (rank > 1 && t.size[row_axis] <= MAX_CHANNELS) {
        t.threads[row_axis] = (int)t.size[row_axis];
        most /= (int)next_power_of_two(t.size[row_axis--]);
    }
    for (int threads = most; threads >= MAX(most / 4, 1); threads /= 2) {
        if (row_axis == 0) try_repeats(search, t, demand, 0, threads);
        for (int row = MIN(MIN_ROW_THREADS, threads);
             row_axis > 0 && row <= MIN(threads, MAX_ROW_THREADS); row *= 2) {
            t.threads[row_axis] = row;
            try_repeats(search, t, demand, row_axis - 1, threads / row);
        }
    }
}

// The best tile for the first stages. Its cost is that of their own kernels if it has none.
static struct search search_tiles(const struct pipeline *p, int stage_count, int group_count) {
    struct tiling t = {.stage_count = stage_count, .group_count = group_count};
    struct demand demand = {0};
    bool fits = find_outputs(p, &t, &demand) && find_periods(p, &t) && group_count > 1;
    fits &= weigh_stages(p, &t, &demand);
    struct search search = {p, .cost = demand.separate_cost / LEAST_GAIN};
    // Kernels of their own might have worked in place.
    if (fits && has_room_for(p->fusion->walk->graph->device, demand.output_bytes)) {
        place_fields(p, &t, &demand);
        t.bytes_moved = (uint64_t)(demand.input_bytes + demand.output_bytes);
        try_tiles(&search, t, &demand);
    }
    if (!search.best.stage_count) search.cost = demand.separate_cost;
    return search;
}

// Takes the later stages to be like the first, so as to leave no short rest.
bool pipeline_tile(const struct pipeline *p, struct tiling *tiling) {
    double costs[MAX_STAGES + 1], least[MAX_STAGES + 1] = {0}, best = INFINITY;
    int stages[MAX_STAGES + 1], groups = 0, chosen = 0;
    for (int count = 1; count <= p->stage_count; count++) {
        if (p->stages[count - 1].group == NO_GROUP) continue;
        struct search search = search_tiles(p, count, ++groups);
        stages[groups] = search.best.stage_count;
        least[groups] = costs[groups] = search.cost;
        for (int first = 1; first < groups; first++)
            least[groups] = MIN(least[groups], costs[first] + least[groups - first]);
    }
    for (int first = groups; first > 1; first--) {
        double cost = costs[first] + least[groups - first];
        if (stages[first] && cost < best) best = cost, chosen = first;
    }
    if (chosen) *tiling = search_tiles(p, stages[chosen], chosen).best;
    return chosen && tiling->stage_count;
}
