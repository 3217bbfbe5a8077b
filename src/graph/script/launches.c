// Deals statements out to launches. Each goes into the first round that its arrays allow, and a
// round's statements that depend on each other form a strand, which one block runs in order.
#include "graph/script/parts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_TERMS = 256,           // for each thread; a plan would split longer rows among blocks
    MIN_COLUMNS = 16,          // that neighbouring threads take
    BLOCKS_PER_PROCESSOR = 4,  // more would only start later
    ROUNDS_PER_STATEMENT = 32, // of loops, besides those over its points
};

// ---- Blocks and threads ----

static int floor_log2(int64_t value) {
    return 63 - __builtin_clzll((uint64_t)MAX(value, 1));
}

bool statement_reads_columns(const struct script *s, const struct statement *st,
                             const struct form_key *key) {
    const struct operand *operands = operands_of(s, st), *largest = NULL;
    if (key->kept_axes == 0) return false;
    for (int i = 1; i < st->operand_count; i++)
        if (!largest || operand_points(st, key, &operands[i]) > operand_points(st, key, largest))
            largest = &operands[i];
    int across = largest ? abs(largest->strides[key->kept_axes - 1]) : 0;
    return across && across < abs(largest->strides[key->kept_axes + key->reduced_axes - 1]);
}

// Gives the rounds of a thread's loops.
static int64_t choose_blocks(const struct script *s, struct statement *st, bool *suits) {
    int block_bits = floor_log2(s->threads);
    bool is_small = st->count * st->length <= threshold(s->traits, SCRIPT_BLOCK_POINTS);
    st->team_bits = st->member_bit = 0;
    if (st->form->key.reduces) {
        st->team_bits = MIN(floor_log2(st->length / (SCRIPT_TERMS_AT_ONCE / 2 + 1)), block_bits);
        if (statement_reads_columns(s, st, &st->form->key)) {
            int columns = floor_log2(next_power_of_two(MIN(st->count, MIN_COLUMNS)));
            st->team_bits = MIN(st->team_bits, MAX(block_bits - columns, 0));
            st->member_bit = block_bits - st->team_bits;
        }
    }
    int64_t shares = ((st->count - 1) >> (block_bits - st->team_bits)) + 1;
    int64_t terms = ((st->length - 1) >> st->team_bits) + 1;
    int64_t most = (int64_t)s->traits->processors * BLOCKS_PER_PROCESSOR;
    st->blocks = is_small ? 1 : MIN(shares, most);
    *suits &= terms * s->threads <= (int64_t)MAX_TERMS * SCRIPT_THREADS;
    int64_t turns = st->blocks == 1 ? shares : ceil_div(shares, st->blocks);
    return turns * (terms + st->team_bits + 2) + ROUNDS_PER_STATEMENT;
}

// ---- Rounds ----

// Only statements of one block can follow each other within a round.
static void choose_round(struct script *s, struct statement *st) {
    const struct operand *operands = operands_of(s, st);
    struct array *target = &s->arrays.items[operands[0].array];
    int is_wide = st->blocks > 1, latest = target->touched;
    bool is_suspect = st->form->can_fault;
    for (int i = 1; i < st->operand_count; i++) {
        if (!operand_has_array(&operands[i])) continue;
        latest = MAX(latest, s->arrays.items[operands[i].array].written);
        is_suspect |= s->arrays.items[operands[i].array].is_suspect;
    }
    st->round = latest == NONE ? 0 : (latest + 1 + is_wide) / 2;
    target->written = 2 * st->round + is_wide;
    target->is_suspect |= is_suspect;
    for (int i = 0; i < st->operand_count; i++) {
        if (!operand_has_array(&operands[i])) continue;
        struct array *array = &s->arrays.items[operands[i].array];
        array->touched = MAX(array->touched, target->written);
    }
}

void launches_schedule(struct script *s, bool *suits) {
    for (size_t i = 0; i < s->arrays.count; i++)
        s->arrays.items[i].is_suspect = faults_suspect(s->arrays.items[i].buffer);
    int64_t small_rounds = 0, wide_rounds = 0;
    for (size_t i = 0; i < s->statements.count; i++) {
        struct statement *st = &s->statements.items[i];
        int64_t rounds = choose_blocks(s, st, suits);
        if (st->blocks == 1) small_rounds += rounds;
        wide_rounds = MAX(wide_rounds, rounds);
        choose_round(s, st);
    }
    uint32_t most = s->traits->max_loop_rounds;
    *suits &= !most || MAX(small_rounds, wide_rounds) < most / 2;
}

// ---- Strands ----

static int leader_of(struct statement *statements, int index) {
    while (statements[index].leader != index)
        index = statements[index].leader = statements[statements[index].leader].leader;
    return index;
}

// Links each strand through `next`, from its leader. `members` are a round's, in order.
static void form_strands(struct script *s, const int *members, int count) {
    struct statement *statements = s->statements.items;
    int round = statements[members[0]].round;
    for (int i = 0; i < count; i++) {
        struct statement *st = &statements[members[i]];
        struct array *target = &s->arrays.items[operands_of(s, st)->array];
        target->written_in = round;
        target->strand = st->leader = members[i];
        st->next = NONE;
    }
    for (int i = 0; i < count; i++) {
        const struct operand *operands = operands_of(s, &statements[members[i]]);
        for (int k = 0; k < statements[members[i]].operand_count; k++) {
            if (!operand_has_array(&operands[k])) continue;
            const struct array *array = &s->arrays.items[operands[k].array];
            if (array->written_in != round) continue;
            int a = leader_of(statements, members[i]), b = leader_of(statements, array->strand);
            statements[MAX(a, b)].leader = MIN(a, b);
        }
    }
    for (int i = count - 1; i >= 0; i--) {
        int leader = leader_of(statements, members[i]);
        if (leader == members[i]) continue;
        statements[members[i]].next = statements[leader].next;
        statements[leader].next = members[i];
    }
}

// ---- The table, as script.wk reads it ----

static uint32_t *put_pair(uint32_t *word, uint64_t bits) {
    *word++ = (uint32_t)bits;
    *word++ = (uint32_t)(bits >> 32);
    return word;
}

static uint32_t *put_operand(const struct script *s, uint32_t *word, const struct operand *operand,
                             int axis_count) {
    if (operand->kind == FORM_CONSTANT) {
        wf_dtype wide = dtype_widened(operand->dtype);
        word = put_pair(word, launch_scalar_bits(operand->number, wide, wide));
        return word - (dtype_size(wide) == 4);
    }
    if (operand->kind == FORM_INDEX)
        *word++ = (uint32_t)operand->number.u;
    else
        word = put_pair(word, s->arrays.items[operand->array].start + operand->number.u);
    for (int axis = 0; axis < axis_count && operand->kind != FORM_GATHER; axis++)
        *word++ = (uint32_t)operand->strides[axis];
    return word;
}

static wf_status put_statement(struct script *s, const struct statement *st, unsigned kernel,
                               struct script_launch *launch) {
    if (!LIST_RESERVE(s->table, s->table.count + SCRIPT_STATEMENT_WORDS)) return WF_ERROR_MEMORY;
    const struct form_key *key = &st->form->key;
    const struct operand *operands = operands_of(s, st);
    int axis_count = key->kept_axes + key->reduced_axes;
    uint32_t *head = &s->table.items[s->table.count], *word = head + 1;
    *word++ = (uint32_t)st->count;
    if (key->reduces) *word++ = (uint32_t)st->length;
    for (int axis = 1; axis < axis_count; axis++)
        if (axis != key->kept_axes) *word++ = (uint32_t)st->extents[axis];
    for (int i = 0; i < st->operand_count; i++)
        word = put_operand(s, word, &operands[i], i ? axis_count : key->kept_axes);
    *head = st->form->numbers[kernel] | (uint32_t)st->team_bits << 8 |
            (uint32_t)st->member_bit << 12 | (uint32_t)(word - head) << 16;
    s->table.count += (size_t)(word - head);
    launch->statements++;
    for (int i = 0; i < st->operand_count; i++)
        if (operand_has_array(&operands[i]))
            launch->bytes_moved += array_bytes(operand_points(st, key, &operands[i]),
                                               s->arrays.items[operands[i].array].dtype);
    return WF_OK;
}

// A launch starts with each strand's first block and first word, and then the ends of both.
static wf_status put_launch(struct script *s, const int *leaders, int count, unsigned kernel) {
    size_t first = s->table.count, directory = 2 * ((size_t)count + 1);
    if (!LIST_RESERVE(s->launches, s->launches.count + 1) ||
        !LIST_RESERVE(s->table, first + directory))
        return WF_ERROR_MEMORY;
    struct script_launch *launch = &s->launches.items[s->launches.count++];
    *launch = (struct script_launch){.first_word = first, .strands = (uint32_t)count};
    s->table.count += directory;
    for (int i = 0;; i++) {
        launch->word_count = s->table.count - first;
        put_pair(&s->table.items[first + 2 * (size_t)i],
                 launch->blocks | (uint64_t)launch->word_count << 32);
        if (i == count) return WF_OK;
        launch->blocks += (uint64_t)s->statements.items[leaders[i]].blocks;
        for (int next = leaders[i]; next != NONE; next = s->statements.items[next].next)
            TRY(put_statement(s, &s->statements.items[next], kernel, launch));
    }
}

static wf_status put_round(struct script *s, int *members, int count, unsigned kernel) {
    form_strands(s, members, count);
    int strands = 0;
    for (int i = 0; i < count; i++)
        if (s->statements.items[members[i]].leader == members[i]) members[strands++] = members[i];
    for (int first = 0; first < strands; first += SCRIPT_MAX_STRANDS)
        TRY(put_launch(s, members + first, MIN(strands - first, SCRIPT_MAX_STRANDS), kernel));
    return WF_OK;
}

wf_status launches_write(struct script *s, unsigned kernel) {
    int count = (int)s->statements.count;
    s->table.count = s->launches.count = 0;
    if (!LIST_RESERVE(s->numbers, 2 * (size_t)count + 1)) return WF_ERROR_MEMORY;
    int *sorted = s->numbers.items, *ends = sorted + count;
    memset(ends, 0, ((size_t)count + 1) * sizeof *ends);
    for (int i = 0; i < count; i++) ends[s->statements.items[i].round + 1]++;
    for (int round = 1; round < count; round++) ends[round] += ends[round - 1];
    for (int i = 0; i < count; i++) sorted[ends[s->statements.items[i].round]++] = i;
    for (int round = 0, first = 0; first < count; first = ends[round++])
        TRY(put_round(s, sorted + first, ends[round] - first, kernel));
    return WF_OK;
}
