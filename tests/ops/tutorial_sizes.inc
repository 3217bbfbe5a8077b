// The end of the tutorial's main: each of its kernels against the array library. The elements are
// small whole numbers, so every sum is exact in any order.
#define SAME(a, b)                                                        \
    do {                                                                  \
        bool is_same;                                                     \
        check(wf_item(wf_all(wf_equal(a, b), WF_ALL), &is_same));         \
        if (!is_same) printf("%s differs in case %zu\n", #a, case_index); \
    } while (0)
#define DIGITS(dtype, ...) \
    wf_random_integers(wf_key_next(&key), 0, 10, dtype, WF_SHAPE(__VA_ARGS__))

wf_key key = wf_key_of(7, 0);
const int64_t lengths[] = {0, 1, 255, 257, 4097, 70001};
for (size_t case_index = 0; case_index < sizeof lengths / sizeof *lengths; case_index++) {
    wf_array whole = DIGITS(WF_INT32, lengths[case_index]);
    wf_array x = wf_astype(whole, WF_FLOAT32), bytes = wf_astype(whole, WF_UINT8);
    check(wf_eval(whole, x, bytes));
    SAME(cast_to_half(x), x);
    SAME(clamp(x, 2, 7), wf_clip(x, 2, 7));
    SAME(sum(x), wf_sum(x, WF_ALL));
    SAME(running_sum(whole), wf_cumsum(whole, 0));
    SAME(byte_counts(bytes), wf_bincount(whole, wf_none(), 256));
}

const int64_t sizes[][3] = {{1, 1, 1}, {0, 3, 5}, {4, 0, 2}, {16, 32, 48}, {37, 50, 67}};
for (size_t case_index = 0; case_index < sizeof sizes / sizeof *sizes; case_index++) {
    const int64_t *size = sizes[case_index];
    wf_array a = wf_astype(DIGITS(WF_INT32, size[0], size[1]), WF_FLOAT32);
    wf_array b = wf_astype(DIGITS(WF_INT32, size[1], size[2]), WF_FLOAT32);
    check(wf_eval(a, b));
    wf_array product = wf_matmul(a, b);
    SAME(naive_product(a, b), product);
    SAME(tiled_product(a, b), product);
    SAME(transpose(a), wf_transpose(a));
}
