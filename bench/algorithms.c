// Times scans, sorts, compaction, scatters and histograms on the current device.
#include "algorithms.h"

#define M (1 << 20)

struct data {
    wf_array x, indices;
};

static wf_array cumsum_rows(struct data data) {
    return wf_cumsum(data.x, 1);
}

static wf_array cumsum_columns(struct data data) {
    return wf_cumsum(data.x, 0);
}

static wf_array sort(struct data data) {
    return wf_sort(data.x, 1, WF_ASCENDING);
}

static wf_array argsort(struct data data) {
    return wf_argsort(data.x, 1, WF_ASCENDING);
}

static wf_array top50(struct data data) {
    return wf_topk(data.x, 50, 1, WF_DESCENDING).indices;
}

static wf_array nonzero(struct data data) {
    return wf_flatnonzero(data.x);
}

static wf_array unique(struct data data) {
    return wf_unique_values(data.indices);
}

static wf_array histogram(struct data data) {
    return wf_histogram(data.x, 100, (double[]){0.5, 1.5}, wf_none()).counts;
}

static wf_array bincount(struct data data) {
    return wf_bincount(data.indices, wf_none(), 0);
}

static wf_array scatter_add(struct data data) {
    return wf_scatter_add(wf_zeros(WF_FLOAT32, WF_SHAPE(M, wf_dim(data.x, 1))), data.indices,
                          data.x, 0);
}

static wf_array scatter(struct data data) {
    wf_array target = wf_zeros(WF_FLOAT32, WF_SHAPE(M, wf_dim(data.x, 1)));
    require(wf_set_index(target, data.x, WF_SUBSCRIPTS(wf_by(data.indices))));
    return target;
}

enum values {
    UNIFORM, // in [0.5, 1.5)
    NORMAL,
    HALF_TRUE,
};

static const struct row {
    const char *name;
    wf_array (*run)(struct data);
    int rows, columns;
    enum values values;
    int index_bound; // of one index for each row
} rows[] = {
    {"cumsum_64M", cumsum_rows, 1, 64 * M, UNIFORM, 0},
    {"cumsum_8192x8192_rows", cumsum_rows, 8192, 8192, UNIFORM, 0},
    {"cumsum_1Mx63_rows", cumsum_rows, M, 63, UNIFORM, 0},
    {"cumsum_8192x8192_columns", cumsum_columns, 8192, 8192, UNIFORM, 0},
    {"cumsum_16Mx3_columns", cumsum_columns, 16 * M, 3, UNIFORM, 0},
    {"sort_16M_uniform", sort, 1, 16 * M, UNIFORM, 0},
    {"sort_16M_normal", sort, 1, 16 * M, NORMAL, 0},
    {"sort_100K", sort, 1, 100000, NORMAL, 0},
    {"sort_16Kx1000", sort, 16384, 1000, NORMAL, 0},
    {"sort_1Mx16", sort, M, 16, NORMAL, 0},
    {"order_16M", argsort, 1, 16 * M, NORMAL, 0},
    {"order_4096x4096", argsort, 4096, 4096, NORMAL, 0},
    {"top50_16M", top50, 1, 16 * M, NORMAL, 0},
    {"top50_64x50257", top50, 64, 50257, NORMAL, 0},
    {"nonzero_64M", nonzero, 1, 64 * M, HALF_TRUE, 0},
    {"unique_16M_of_1M", unique, 16 * M, 1, UNIFORM, M},
    {"histogram_64M", histogram, 1, 64 * M, UNIFORM, 0},
    {"bincount_16M_of_1000", bincount, 16 * M, 1, UNIFORM, 1000},
    {"scatter_add_16M_to_1M", scatter_add, 16 * M, 1, UNIFORM, M},
    {"scatter_add_1Mx16_to_64", scatter_add, M, 16, UNIFORM, 64},
    {"scatter_16M_to_1M", scatter, 16 * M, 1, UNIFORM, M},
};

struct trial {
    const struct row *row;
    struct data data;
};

static void call(void *user) {
    const struct trial *trial = user;
    wf_scope scope = wf_scope_begin();
    stored(trial->row->run(trial->data));
    wf_scope_end(scope);
}

static struct data make_data(const struct row *row) {
    wf_shape shape = WF_SHAPE(row->rows, row->columns);
    wf_key key = wf_key_of(2, 0);
    wf_array x =
        row->values == NORMAL ? wf_random_normal(key, WF_FLOAT32, shape) : uniform(1, shape);
    struct data data = {stored(row->values == HALF_TRUE ? wf_less(x, 1) : x), wf_none()};
    if (row->index_bound)
        data.indices =
            stored(wf_random_integers(key, 0, row->index_bound, WF_INT32, WF_SHAPE(row->rows)));
    return data;
}

static void run_matching(const char *part) {
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!strstr(rows[i].name, part)) continue;
        wf_scope scope = wf_scope_begin();
        struct trial trial = {&rows[i], make_data(&rows[i])};
        printf("%-28s %9.1f us\n", rows[i].name, time_calls(call, wait_for_weft, &trial));
        wf_scope_end(scope);
    }
}

int main(int argc, char **argv) {
    run_chosen(argc, argv, run_matching);
    return 0;
}
