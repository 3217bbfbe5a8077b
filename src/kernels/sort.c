#include "kernels/sort.h"

#include "kernels/scan.h"

extern const char wk_sort[];

enum {
    MERGE_ITEMS = 9,   // odd, to spread threads over the banks, and just past a power of two
    MIN_SHRINKAGE = 4, // of a row, in one round of keeping the first elements of its pieces
    MIN_ELEMENTS_FOR_LARGE_TILES = 1 << 22,
    LARGE_TILE_BYTES = 32 << 10, // of shared memory
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    // On a CPU.
    CACHED_KEYS = 1 << 17,
    MIN_ROOM = 64,
    MIN_LONE_KEYS = 4096, // for a block
    MAX_LONE_BLOCKS = 64,
    BATCH = 8, // these two as sort.wk has them
    SLOTS = 1 << 16,
};

// Elements, and the places they came from if those are wanted.
struct sort_buffers {
    struct buffer *keys, *order;
};

struct sorter {
    struct job job;
    const struct sort *sort;
    wf_dtype dtype, index;
    bool is_ordered;
    uint64_t flip, nan_key; // as sort.wk has them
};

static size_t key_bytes(wf_dtype dtype) {
    return MAX(dtype_size(dtype), 4);
}

static size_t staged_bytes(const struct sorter *sorter) {
    return MAX(key_bytes(sorter->dtype), sorter->is_ordered ? dtype_size(sorter->index) : 0);
}

static bool ranks_by_ballot(const struct device_traits *traits) {
    return traits->subgroup_size >= 16;
}

static struct kernel_variant variant_of(const struct sorter *sorter, const char *entry,
                                        uint32_t threads, uint32_t items) {
    return (struct kernel_variant){
        .source = wk_sort,
        .entry = entry,
        .threads = threads,
        .definitions = {DEFINE_TYPE(RAW, wf_dtype_find(KIND_UNSIGNED, dtype_size(sorter->dtype))),
                        DEFINE_TYPE(K, wf_dtype_find(KIND_UNSIGNED, key_bytes(sorter->dtype))),
                        DEFINE_TYPE(STAGED, wf_dtype_find(KIND_UNSIGNED, staged_bytes(sorter))),
                        DEFINE_TYPE(I, sorter->index),
                        DEFINE(FRACTION_BITS, dtype_table[sorter->dtype].fraction_bits),
                        DEFINE(ITEMS, items), DEFINE(ORDERED, sorter->is_ordered),
                        DEFINE(BY_BALLOT, ranks_by_ballot(sorter->job.traits))},
    };
}

static struct kernel *get_kernel(struct sorter *sorter, const char *entry, uint32_t threads,
                                 uint32_t items) {
    struct kernel_variant variant = variant_of(sorter, entry, threads, items);
    return job_kernel(&sorter->job, &variant);
}

static struct sort_buffers get_scratch(struct sorter *sorter, int64_t length) {
    int64_t count = sorter->sort->rows * length;
    struct buffer *keys = job_scratch(&sorter->job, count, sorter->dtype);
    struct buffer *order =
        sorter->is_ordered ? job_scratch(&sorter->job, count, sorter->index) : keys;
    return (struct sort_buffers){keys, order};
}

// ---- Merge sort ----

static uint32_t largest_team(const struct device_traits *traits, wf_dtype dtype, bool is_ordered) {
    uint32_t threads = block_threads(traits, FAMILY_SORT, 512);
    size_t item_bytes = key_bytes(dtype) + (is_ordered ? 4 : 0);
    while ((threads * MERGE_ITEMS + 8) * item_bytes > traits->max_shared_bytes) threads /= 2;
    return threads;
}

int64_t sort_keep(wf_device *device, wf_dtype dtype, int64_t length, int64_t wanted) {
    const struct device_traits *traits = device_traits(device);
    int64_t piece = works_alone(traits, FAMILY_SORT)
                        ? threshold(traits, CACHED_KEYS)
                        : (int64_t)largest_team(traits, dtype, true) * MERGE_ITEMS;
    return length <= piece || wanted <= piece / MIN_SHRINKAGE ? wanted : length;
}

// The length of a row once each of its pieces is cut down to `keep`.
static int64_t kept_length(int64_t length, int64_t piece, int64_t keep) {
    return length / piece * keep + MIN(length % piece, keep);
}

// A row longer than a block's piece is cut down in rounds, which `keep` must be small enough for.
static void merge_sort(struct sorter *sorter, struct sort_buffers source,
                       struct sort_buffers result) {
    struct job *job = &sorter->job;
    const struct sort *sort = sorter->sort;
    uint32_t largest = largest_team(job->traits, sorter->dtype, sorter->is_ordered);
    // Small pieces take fewer merges, as long as they still shrink a lot.
    uint32_t cutting_team = (uint32_t)MIN(next_power_of_two(MAX(2 * sort->keep, 32)), largest);
    struct sort_buffers scratch[2] = {0};
    for (int64_t length = sort->length, round = 0;; round++) {
        bool is_last = length <= (int64_t)largest * MERGE_ITEMS;
        uint32_t team =
            is_last ? (uint32_t)next_power_of_two(ceil_div(length, MERGE_ITEMS)) : cutting_team;
        uint32_t threads = MIN(MAX(team, block_threads(job->traits, FAMILY_SORT, 128)), largest);
        int64_t piece = (int64_t)team * MERGE_ITEMS, pieces = ceil_div(length, piece);
        int64_t kept = kept_length(length, piece, sort->keep);
        if (!is_last && round < 2) scratch[round] = get_scratch(sorter, kept);
        struct sort_buffers target = is_last ? result : scratch[round % 2];
        JOB_LAUNCH(job, get_kernel(sorter, "merge_sort", threads, MERGE_ITEMS),
                   ceil_div(sort->rows * pieces, threads / team), ARRAY(source.keys),
                   ARRAY(source.order), ARRAY(target.keys), ARRAY(target.order), NUMBER(length),
                   NUMBER(kept), NUMBER(pieces), NUMBER(sort->rows * pieces), NUMBER(team),
                   NUMBER(sort->keep), NUMBER(round == 0), NUMBER(sorter->flip),
                   NUMBER(sorter->nan_key));
        if (is_last) return;
        source = target;
        length = kept;
    }
}

// ---- Radix sort ----

static size_t radix_shared_bytes(const struct sorter *sorter, size_t threads, size_t items) {
    const struct device_traits *traits = sorter->job.traits;
    size_t group = ranks_by_ballot(traits) ? warp_size(traits) : 16;
    size_t totals_and_shuffles = threads * (traits->subgroup_size ? 1 : 5);
    return threads * items * staged_bytes(sorter) + threads / group * DIGITS * 4 +
           DIGITS * dtype_size(sorter->index) + totals_and_shuffles;
}

static uint32_t radix_items(const struct sorter *sorter) {
    const struct device_traits *traits = sorter->job.traits;
    bool is_wide = staged_bytes(sorter) == 8;
    if (traits->fast_shared_bytes < LARGE_TILE_BYTES) return unrolled(traits, is_wide ? 7 : 14, 6);
    bool is_long = sorter->sort->rows * sorter->sort->length >=
                   threshold(traits, MIN_ELEMENTS_FOR_LARGE_TILES);
    return is_wide ? 12 : is_long && !sorter->is_ordered ? 24 : 16;
}

static void radix_sort(struct sorter *sorter, struct sort_buffers source,
                       struct sort_buffers result) {
    struct job *job = &sorter->job;
    const struct sort *sort = sorter->sort;
    uint32_t threads = block_threads(job->traits, FAMILY_SORT, 256);
    uint32_t items = radix_items(sorter);
    while (radix_shared_bytes(sorter, threads, items) > job->traits->max_shared_bytes) {
        if (items > 12)
            items--;
        else
            threads /= 2;
    }
    struct kernel *count_digits = get_kernel(sorter, "count_digits", threads, items);
    struct kernel *move_by_digit = get_kernel(sorter, "move_by_digit", threads, items);

    int bits = sort->key_bits ? sort->key_bits : 8 * (int)dtype_size(sorter->dtype);
    int passes = (int)ceil_div(bits, DIGIT_BITS);
    int64_t tiles = ceil_div(sort->length, (int64_t)threads * items), blocks = sort->rows * tiles;
    struct buffer *counts = job_scratch(job, blocks * DIGITS, sorter->index);
    struct sort_buffers scratch = passes > 1 ? get_scratch(sorter, sort->length) : result;
    for (int pass = 0; pass < passes; pass++) {
        struct sort_buffers target = (passes - pass) % 2 ? result : scratch;
        JOB_LAUNCH(job, count_digits, blocks, ARRAY(source.keys), ARRAY(counts),
                   NUMBER(sort->length), NUMBER(tiles), NUMBER(blocks), NUMBER(pass * DIGIT_BITS),
                   NUMBER(pass == 0), NUMBER(sorter->flip), NUMBER(sorter->nan_key));
        scan_counts(job, counts, sorter->index, sort->rows, tiles * DIGITS);
        JOB_LAUNCH(job, move_by_digit, blocks, ARRAY(source.keys), ARRAY(source.order),
                   ARRAY(counts), ARRAY(target.keys), ARRAY(target.order), NUMBER(sort->length),
                   NUMBER(tiles), NUMBER(blocks), NUMBER(pass * DIGIT_BITS),
                   NUMBER((uint64_t)1 << pass * DIGIT_BITS), NUMBER(pass == 0),
                   NUMBER(pass == passes - 1), NUMBER(sorter->flip), NUMBER(sorter->nan_key));
        source = target;
    }
}

// ---- On a CPU ----

static struct kernel *lone_kernel(struct sorter *sorter, const char *entry, bool option) {
    struct kernel_variant variant = variant_of(sorter, entry, 1, 1);
    ADD_DEFINITIONS(&variant, DEFINE(COUNTS, option), DEFINE(BUCKETS, option));
    return job_kernel(&sorter->job, &variant);
}

// Two parts of `count` keys.
static struct sort_buffers get_workspace(struct sorter *sorter, int64_t count) {
    wf_dtype key = wf_dtype_find(KIND_UNSIGNED, key_bytes(sorter->dtype));
    return (struct sort_buffers){
        job_scratch(&sorter->job, 2 * count, key),
        sorter->is_ordered ? job_scratch(&sorter->job, 2 * count, sorter->index) : NULL};
}

static void sort_whole_rows(struct sorter *sorter, struct sort_buffers source,
                            struct sort_buffers result) {
    struct job *job = &sorter->job;
    const struct sort *sort = sorter->sort;
    int64_t own_rows = MAX(ceil_div(MIN_LONE_KEYS, sort->length), sort->rows / MAX_LONE_BLOCKS);
    int64_t blocks = ceil_div(sort->rows, own_rows);
    int64_t room = MIN(MAX(MIN_SHRINKAGE * sort->keep, MIN_ROOM), sort->length);
    struct kernel *kernel = lone_kernel(sorter, "sort_alone", false);
    struct sort_buffers workspace = get_workspace(sorter, blocks * (room + BATCH));
    job->work = 4 * (uint64_t)(SCALAR_STEP_WORK * sort->rows * sort->length);
    JOB_LAUNCH(job, kernel, blocks, ARRAY(source.keys), ARRAY(NULL), ARRAY(workspace.keys),
               ARRAY(workspace.order), ARRAY(result.keys), ARRAY(result.order), NUMBER(0),
               NUMBER(sort->length), NUMBER(sort->rows), NUMBER(own_rows), NUMBER(sort->keep),
               NUMBER(room), NUMBER(blocks * (room + BATCH)), NUMBER(sorter->flip),
               NUMBER(sorter->nan_key));
}

static void sort_in_buckets(struct sorter *sorter, struct sort_buffers source,
                            struct sort_buffers result) {
    struct job *job = &sorter->job;
    int64_t length = sorter->sort->length, apart = length + (int64_t)DIGITS * BATCH;
    int64_t tiles = MIN(ceil_div(length, threshold(job->traits, CACHED_KEYS / 2)), MAX_LONE_BLOCKS);
    struct kernel *choose = lone_kernel(sorter, "choose_buckets", false);
    struct kernel *passes[] = {lone_kernel(sorter, "deal_keys", true),
                               lone_kernel(sorter, "deal_keys", false)};
    struct kernel *finish = lone_kernel(sorter, "sort_alone", true);
    struct buffer *buckets = job_scratch(job, SLOTS, WF_UINT8);
    struct buffer *scale = job_scratch(job, 2, WF_UINT64);
    struct buffer *counts = job_scratch(job, tiles * DIGITS, sorter->index);
    struct sort_buffers workspace = get_workspace(sorter, apart);
    for (int64_t start = 0; start < sorter->sort->rows * length; start += length) {
        JOB_LAUNCH(job, choose, 1, ARRAY(source.keys), ARRAY(buckets), ARRAY(scale), NUMBER(start),
                   NUMBER(length), NUMBER(sorter->flip), NUMBER(sorter->nan_key));
        for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
            if (pass) scan_counts(job, counts, sorter->index, 1, tiles * DIGITS);
            job->work = (uint64_t)(SCALAR_STEP_WORK * length);
            JOB_LAUNCH(job, passes[pass], tiles, ARRAY(source.keys), ARRAY(buckets), ARRAY(scale),
                       ARRAY(counts), ARRAY(workspace.keys), ARRAY(workspace.order), NUMBER(start),
                       NUMBER(length), NUMBER(tiles), NUMBER(sorter->flip),
                       NUMBER(sorter->nan_key));
        }
        job->work = 4 * (uint64_t)(SCALAR_STEP_WORK * length);
        JOB_LAUNCH(job, finish, DIGITS, ARRAY(NULL), ARRAY(counts), ARRAY(workspace.keys),
                   ARRAY(workspace.order), ARRAY(result.keys), ARRAY(result.order), NUMBER(start),
                   NUMBER(0), NUMBER(1), NUMBER(tiles), NUMBER(0), NUMBER(0), NUMBER(apart),
                   NUMBER(sorter->flip), NUMBER(sorter->nan_key));
    }
}

static wf_status run_sort(const struct routine_call *call) {
    const struct sort *sort = call->settings;
    wf_dtype dtype = call->inputs[0].dtype;
    uint64_t last_key = UINT64_MAX >> (64 - 8 * dtype_size(dtype));
    bool has_sign = dtype_is_float(dtype) || dtype_kind(dtype) == KIND_SIGNED;
    struct sorter sorter = {
        .job = job_begin(call->device),
        .sort = sort,
        .dtype = dtype,
        .index = index_dtype(sort->rows * sort->length),
        .is_ordered = call->output_count == 2,
        .flip = (has_sign ? last_key / 2 + 1 : 0) ^ (sort->is_descending ? last_key : 0),
        .nan_key = sort->puts_nan_first ? 0 : last_key,
    };
    struct sort_buffers source = {call->inputs[0].buffer, call->inputs[0].buffer};
    struct sort_buffers result = {call->outputs[0].buffer, call->outputs[sorter.is_ordered].buffer};
    int64_t piece =
        (int64_t)largest_team(sorter.job.traits, dtype, sorter.is_ordered) * MERGE_ITEMS;
    bool is_alone = works_alone(sorter.job.traits, FAMILY_SORT);
    if (is_alone) piece = MAX(threshold(sorter.job.traits, CACHED_KEYS), 1024);
    if (sort->length <= piece || sort->keep < sort->length)
        (is_alone ? sort_whole_rows : merge_sort)(&sorter, source, result);
    else
        (is_alone ? sort_in_buckets : radix_sort)(&sorter, source, result);
    return job_end(&sorter.job);
}

const struct routine sort_routine = {.name = "sort", .run = run_sort};
