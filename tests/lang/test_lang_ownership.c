// Over random chains of scopes and maps, no element has two owners, and the device's indices are
// those of a model written straight from the definitions, in arithmetic too wide to wrap.
#include "harness.h"

#include <inttypes.h>
#include <stdlib.h>

typedef unsigned __int128 wide;

#define INVALID ((wide)-1)

enum {
    MAX_AXES = 5,
    LINK_ARGUMENTS = 2 * MAX_AXES + 1, // sizes, target sizes, and the width or offset
    WIDTH = 2 * MAX_AXES,
    PROBES = 24,
    MAX_THREADS = 64 * 12,
};

enum level {
    GRID,
    BLOCK,
    WARP,
    THREAD,
};

enum kind {
    LINEAR,
    CONTINUOUS,
    PLANE,
    RESHAPE,
};

struct link {
    enum level from, to;
    enum kind kind;
    int local_axes, axes;
    int order[MAX_AXES];
    bool is_reversed[MAX_AXES];
};

struct trial {
    uint64_t seed;
    uint32_t block[3], grid[3], warp;
    struct link links[3];
    int link_count;
    int64_t arguments[3][LINK_ARGUMENTS];
    int64_t probes[PROBES][2];
    int64_t length;
};

// ---- The model ----

struct member {
    uint64_t id[3], dim[3], rank, count;
};

static struct member member_of(const struct trial *trial, const struct link *link,
                               uint32_t thread) {
    const uint32_t *block = trial->block, *grid = trial->grid;
    uint32_t threads = block[0] * block[1] * block[2], warps = threads / trial->warp;
    uint32_t r = thread % threads, rb = thread / threads;
    struct member member = {.dim = {1, 1, 1}, .count = 1};
    if (link->from == WARP) {
        member.id[0] = r % trial->warp;
        member.dim[0] = trial->warp;
    } else if (link->to == WARP) {
        member.id[0] = (link->from == GRID ? rb * warps : 0) + r / trial->warp;
        member.dim[0] = (uint64_t)warps * (link->from == GRID ? grid[0] * grid[1] * grid[2] : 1);
    }
    for (int axis = 0; axis < 3; r /= block[axis], rb /= grid[axis], axis++) {
        if (link->from == GRID && link->to != WARP) {
            member.id[axis] = rb % grid[axis];
            member.dim[axis] = grid[axis];
        }
        if (link->from != WARP && link->to == THREAD) {
            member.id[axis] = member.id[axis] * block[axis] + r % block[axis];
            member.dim[axis] *= block[axis];
        }
        member.rank += member.id[axis] * member.count;
        member.count *= member.dim[axis];
    }
    return member;
}

static wide model_reshape(const struct link *link, const int64_t *arguments, wide local,
                          wide rank) {
    wide digits[MAX_AXES];
    for (int axis = 0; axis < link->axes; axis++) {
        wide *number = axis < link->local_axes ? &local : &rank;
        wide size = (wide)arguments[axis], target = (wide)arguments[MAX_AXES + axis];
        if (!size || *number % size >= target) return INVALID;
        digits[axis] = link->is_reversed[axis] ? target - 1 - *number % size : *number % size;
        *number /= size;
    }
    wide element = (wide)arguments[WIDTH], stride = 1;
    for (int i = 0; i < link->axes; i++) {
        element += digits[link->order[i]] * stride;
        stride = MIN(stride * (wide)arguments[MAX_AXES + link->order[i]], (wide)1 << 40);
    }
    return local || rank ? INVALID : element;
}

static wide model_link(const struct trial *trial, int position, uint32_t thread, wide i, wide j) {
    const struct link *link = &trial->links[position];
    const int64_t *arguments = trial->arguments[position];
    struct member member = member_of(trial, link, thread);
    if (i > UINT32_MAX || j > UINT32_MAX || arguments[WIDTH] < 0 || arguments[WIDTH] > UINT32_MAX)
        return INVALID;
    wide w = (wide)arguments[WIDTH];
    wide x = i * member.dim[0] + member.id[0], y = j * member.dim[1] + member.id[1];
    switch (link->kind) {
    case LINEAR: return w ? i % w + member.rank * w + i / w * w * member.count : INVALID;
    case CONTINUOUS: return i < w ? member.rank * w + i : INVALID;
    case PLANE: return x < w ? y * w + x : INVALID;
    default: return model_reshape(link, arguments, i, member.rank);
    }
}

static int64_t model(const struct trial *trial, uint32_t thread, const int64_t probe[2]) {
    wide index = (wide)probe[0];
    for (int i = trial->link_count - 1; i >= 0; i--)
        index =
            model_link(trial, i, thread, index, trial->links[i].kind == PLANE ? (wide)probe[1] : 0);
    return index < (wide)trial->length ? (int64_t)index : -1;
}

// ---- Random trials ----

static int below(struct trial *trial, int bound) {
    return (int)random_below(&trial->seed, bound);
}

static void choose_link(struct trial *trial, struct link *link) {
    bool can_be_plane = link->to == THREAD && trial->block[2] == 1;
    static const enum kind kinds[] = {LINEAR, CONTINUOUS, PLANE, RESHAPE, RESHAPE};
    link->kind = kinds[below(trial, COUNT_OF(kinds))];
    if (link->kind == PLANE && !can_be_plane) link->kind = LINEAR;
    link->local_axes = 1 + below(trial, 2);
    link->axes = link->local_axes + 1 + below(trial, 3);
    for (int axis = 0; axis < link->axes; axis++) {
        int other = below(trial, axis + 1);
        link->order[axis] = link->order[other];
        link->order[other] = axis;
        link->is_reversed[axis] = !below(trial, 3);
    }
}

static void choose_chain(struct trial *trial, int number) {
    static const uint32_t blocks[][3] = {{64, 1, 1}, {8, 4, 1}, {4, 2, 4}, {6, 4, 1}, {1, 8, 3}};
    memcpy(trial->block, blocks[below(trial, COUNT_OF(blocks))], sizeof trial->block);
    trial->warp = 1u << below(trial, 6);
    while (trial->block[0] * trial->block[1] * trial->block[2] % trial->warp) trial->warp /= 2;
    trial->link_count = 0;
    for (enum level from = GRID, to = BLOCK; to <= THREAD; to++) {
        if (to != THREAD && !(number & (int)to)) continue;
        struct link *link = &trial->links[trial->link_count++];
        *link = (struct link){.from = from, .to = to};
        choose_link(trial, link);
        from = to;
    }
}

// Mostly small, so that many indices are valid; otherwise near where arithmetic wraps.
static int64_t choose_size(struct trial *trial, int small, int odds) {
    if (below(trial, odds)) return 1 + below(trial, small);
    int64_t power = INT64_C(1) << (below(trial, 2) ? 32 : 24 + below(trial, 8));
    return below(trial, 8) ? power - 1 - below(trial, 3) : 0;
}

static void choose_arguments(struct trial *trial) {
    for (int i = 0; i < trial->link_count; i++) {
        int64_t *arguments = trial->arguments[i];
        bool is_last = i == trial->link_count - 1;
        for (int axis = 0; axis < MAX_AXES; axis++) {
            arguments[axis] = choose_size(trial, is_last ? 8 : 40, 20);
            arguments[MAX_AXES + axis] =
                below(trial, 2) ? arguments[axis] : choose_size(trial, 40, 8);
        }
        arguments[WIDTH] = choose_size(trial, is_last ? 12 : 400, 6);
    }
}

static void choose_launch(struct trial *trial) {
    bool is_flat = trial->links[0].kind == PLANE;
    memcpy(trial->grid,
           (uint32_t[]){1u + (uint32_t)below(trial, 3), 1u + (uint32_t)below(trial, 2),
                        is_flat ? 1 : 1u + (uint32_t)below(trial, 2)},
           sizeof trial->grid);
    trial->length = below(trial, 3) ? (int64_t)UINT32_MAX - below(trial, 2) : below(trial, 5000);
    for (int i = 0; i < PROBES; i++) {
        int64_t *probe = trial->probes[i];
        const int64_t far[] = {(INT64_C(1) << (12 + i)) - below(trial, 2), INT64_C(1) << 32, -1};
        probe[0] = i < 14 ? i : far[MAX(i - 21, 0)] + (i == 21);
        probe[1] = i < 14 ? below(trial, 3) : choose_size(trial, 9, 2);
        if (i >= 14 && i % 2 && trial->links[trial->link_count - 1].kind == PLANE)
            probe[0] = 0, probe[1] = far[0];
    }
}

// ---- The kernel ----

struct writer {
    struct text text;
    const struct trial *trial;
    bool has_constants; // which the compiler reasons about, in place of loads
};

static void write_argument(struct writer *writer, int link, int index) {
    if (writer->has_constants)
        text_format(&writer->text, "%" PRId64, writer->trial->arguments[link][index]);
    else
        text_format(&writer->text, "arguments[%d]", link * LINK_ARGUMENTS + index);
}

static void write_reshape(struct writer *writer, int position) {
    const struct link *link = &writer->trial->links[position];
    struct text *text = &writer->text;
    for (int axis = 0; axis < link->axes; axis++) {
        text_append(text, !axis ? "local(" : axis == link->local_axes ? "), threads(" : ", ");
        write_argument(writer, position, axis);
        text_append(text, ": ");
        write_argument(writer, position, MAX_AXES + axis);
    }
    for (int i = 0; i < link->axes; i++) {
        int axis = link->order[i];
        text_append(text, i ? ", " : "), order(");
        text_format(text, link->is_reversed[axis] ? "reversed(%c%d)" : "%c%d",
                    axis < link->local_axes ? 'i' : 't',
                    axis < link->local_axes ? axis : axis - link->local_axes);
    }
    text_append(text, "), offset(");
}

static void write_kernel(struct writer *writer) {
    static const char *const scopes[] = {"GRID", "BLOCK", "WARP(S)", "THREAD"};
    static const char *const maps[] = {"linear", "continuous", "2d", "reshape"};
    const struct trial *trial = writer->trial;
    struct text *text = &writer->text;
    text_format(
        text,
        "const int S = %u;\nunchecked kernel void probe(const float c0[], const long arguments[], "
        "const long probes[], long out[]) {\n",
        trial->warp);
    for (int i = 0; i < trial->link_count; i++) {
        const struct link *link = &trial->links[i];
        text_format(text, "chunk c%d = chunk_of(c%d, %s, %s, map_%s(", i + 1, i, scopes[link->from],
                    scopes[link->to], maps[link->kind]);
        if (link->kind == RESHAPE) write_reshape(writer, i);
        write_argument(writer, i, WIDTH);
        text_append(text, link->kind == RESHAPE ? ")));\n" : "));\n");
    }
    const char *indices = trial->links[trial->link_count - 1].kind == PLANE
                              ? "probes[2 * p], probes[2 * p + 1]"
                              : "probes[2 * p]";
    text_format(text,
                "uint thread = scope_id(GRID, BLOCK) * scope_dim(BLOCK, THREAD) + scope_id(BLOCK, "
                "THREAD);\n"
                "for (int p = 0; p < %d; p++)\n"
                "    out[thread * %d + p] = has(c%d, %s) ? index_of(c%d, %s) : -1l;\n}",
                PROBES, PROBES, trial->link_count, indices, trial->link_count, indices);
}

static int compare_elements(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

struct tally {
    size_t owned, past_2_to_31;
};

static void check_launch(struct trial *trial, const char *source, struct tally *tally) {
    static int64_t out[MAX_THREADS * PROBES];
    const uint32_t *block = trial->block, *grid = trial->grid;
    uint32_t count = block[0] * block[1] * block[2] * grid[0] * grid[1] * grid[2] * PROBES;
    // The array is never touched, so its shape may claim more than its buffer holds.
    struct job job = {.source = source,
                      .trusted = true,
                      .operands = {{.shape = {1, {trial->length}}},
                                   ARRAY(trial->arguments),
                                   ARRAY(trial->probes),
                                   {.data = out, .bytes = count * sizeof *out}}};
    memcpy(job.block, block, sizeof job.block);
    memcpy(job.grid, grid, sizeof job.grid);
    assert_ok(run(devices[FULL_DEVICE], &job));
    for (uint32_t i = 0; i < count; i++) {
        int64_t wanted = model(trial, i / PROBES, trial->probes[i % PROBES]);
        if (out[i] != wanted)
            fail_msg("%s\nthread %u, probe %u: %" PRId64 ", not %" PRId64, source, i / PROBES,
                     i % PROBES, out[i], wanted);
    }
    qsort(out, count, sizeof *out, compare_elements);
    for (uint32_t i = 0; i < count; i++) {
        if (i && out[i] >= 0 && out[i] == out[i - 1])
            fail_msg("%s\nelement %" PRId64 " has two owners", source, out[i]);
        tally->owned += out[i] >= 0;
        tally->past_2_to_31 += out[i] > INT32_MAX;
    }
}

static void check_chain(int number, struct tally *tally) {
    struct trial trial = {.seed = (uint64_t)number};
    choose_chain(&trial, number);
    choose_arguments(&trial);
    struct writer writer = {.trial = &trial, .has_constants = number & 4};
    for (int i = 0; i < trial.link_count; i++)
        trial.arguments[i][WIDTH] += !trial.arguments[i][WIDTH];
    write_kernel(&writer);
    for (int launch = 0; launch < (writer.has_constants ? 3 : 12); launch++) {
        if (!writer.has_constants) choose_arguments(&trial);
        if (!writer.has_constants && launch < 2)
            trial.arguments[0][WIDTH] = launch ? -1 : (INT64_C(1) << 32) + 1;
        choose_launch(&trial);
        check_launch(&trial, text_string(&writer.text), tally);
    }
    text_free(&writer.text);
}

// WEFT_TEST_CHAINS sets how many.
TEST(no_element_has_two_owners_and_the_device_follows_the_model) {
    const char *setting = getenv("WEFT_TEST_CHAINS");
    int count = setting ? (int)strtol(setting, NULL, 10) : 48;
    struct tally tally = {0};
    for (int number = 0; number < count; number++) check_chain(number, &tally);
    print_message("%d chains: %zu elements owned, %zu of them past 2^31\n", count, tally.owned,
                  tally.past_2_to_31);
    assert_true(tally.owned > 100000 && tally.past_2_to_31 > 1000);
}

TEST(map_reshape_gives_the_documented_owners) {
    int32_t owners[3][12];
    struct job job = {.source =
                          "kernel void owners(int a[], int b[], int c[]) {"
                          "  chunk x = chunk_of(a, GRID, THREAD, map_reshape(local(3), threads(2, "
                          "2), order(i0, t1, t0)));"
                          "  chunk y = chunk_of(b, GRID, THREAD, map_reshape(local(3), threads(2, "
                          "2), order(t1, i0, t0)));"
                          "  chunk z = chunk_of(c, GRID, THREAD, map_reshape(local(3), threads(2, "
                          "2), order(i0, reversed(t0), t1)));"
                          "  for (int i = 0; has(x, i); i++) x[i] = y[i] = z[i] = global_id.x;"
                          "}",
                      .block = {5},
                      .operands = {ARRAY(owners[0]), ARRAY(owners[1]), ARRAY(owners[2])}};
    assert_ok(run(devices[FULL_DEVICE], &job));
    const int32_t wanted[3][12] = {{0, 0, 0, 2, 2, 2, 1, 1, 1, 3, 3, 3},
                                   {0, 2, 0, 2, 0, 2, 1, 3, 1, 3, 1, 3},
                                   {1, 1, 1, 0, 0, 0, 3, 3, 3, 2, 2, 2}};
    assert_memory_equal(owners, wanted, sizeof wanted);
}

TEST(an_access_outside_its_chunk_is_skipped_and_reported) {
    const char *source = "kernel void fill(int out[], uint width, int at, bool is_wide) {\n"
                         "  chunk mine = chunk_of(out, GRID, THREAD, map_continuous(width));\n"
                         "  if (is_wide) store2(mine, at, int2(1)); else mine[at] = 1;\n"
                         "}";
    const int cases[][3] = {{2, 2, 0}, {2, -1, 0}, {0, 0, 0}, {4, 1, 1}, {3, 0, 1}, {10, 8, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int32_t out[9] = {0};
        struct job job = {.source = source,
                          .block = {2},
                          .operands = {ARRAY(out),
                                       {.value.i = cases[i][0]},
                                       {.value.i = cases[i][1]},
                                       {.value.i = cases[i][2]}}};
        assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_INDEX);
        assert_message("test.wk:3: in kernel 'fill': a write to 'out' through the chunk 'mine'");
        assert_memory_equal(out, (int32_t[9]){0}, sizeof out);
    }
}

TEST(a_launch_that_breaks_a_precondition_is_refused) {
    int32_t out[4] = {0};
    struct job job = {.source =
                          "kernel void k(int out[], int n) { int width = n - len(out);\n"
                          "  chunk c = chunk_of(out, GRID, THREAD, map_linear(width)); c[0] = 1; }",
                      .operands = {ARRAY(out), {.value.i = 4}}};
    assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_VALUE);
    assert_message("test.wk:2: in kernel 'k': map_linear needs a width");
    job.operands[1].value.i = 3;
    assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_VALUE);
    job.operands[1].value.i = 5;
    assert_ok(run(devices[FULL_DEVICE], &job));

    job.source = "kernel void k(int out[], int n) { chunk c = chunk_of(out, GRID, THREAD, "
                 "map_2d(n)); c[0][0] = 1; }";
    job.grid[2] = 2;
    assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_VALUE);
    assert_message("map_2d needs a grid with one block along z");
    job.block[0] = 64;
    memcpy(job.grid, (uint32_t[]){8192, 8192, 1}, sizeof job.grid);
    assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_LIMIT);
    assert_message("in 32 bits");
    job.block[2] = 2;
    assert_int_equal(run(devices[FULL_DEVICE], &job), WF_ERROR_COMPILE);
    assert_message("map_2d needs a block with one thread along z");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_element_has_two_owners_and_the_device_follows_the_model),
        cmocka_unit_test(map_reshape_gives_the_documented_owners),
        cmocka_unit_test(an_access_outside_its_chunk_is_skipped_and_reported),
        cmocka_unit_test(a_launch_that_breaks_a_precondition_is_refused),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
