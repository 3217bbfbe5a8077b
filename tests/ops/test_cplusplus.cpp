// The header and its macros as C++.
#include "nested_calls.h"

#include <cstdio>
#include <vector>

static bool holds(wf_array x, const std::vector<float> &expected) {
    std::vector<float> values(expected.size());
    if (wf_read(x, values.data(), values.size() * sizeof(float)) != WF_OK)
        std::puts(wf_last_error());
    return values == expected;
}

int main() {
    const std::vector<float> data = {1, 2, 3, 4};
    wf_scope scope = wf_scope_begin();
    wf_array x = wf_from_host(data.data(), WF_FLOAT32, WF_SHAPE(data.size() / 2, 2));
    bool is_right = holds(forty_nested_calls(x), {9, 10, 11, 12});

    wf_set_slice(x, 7U, "%d, :", 0);
    wf_set_index(x, true, WF_SUBSCRIPTS(wf_at(1), wf_range(1, WF_OMITTED, 1)));
    is_right =
        holds(wf_concat(WF_LIST(x, wf_max(x, WF_KEEP(0))), 0), {7, 7, 3, 1, 7, 7}) && is_right;

    long total = 0;
    is_right = wf_item(wf_sum(x, WF_ALL), &total) == WF_OK && total == 18 && is_right;
    is_right = wf_eval(x, wf_zeros(WF_BOOL, WF_SHAPE())) == WF_OK && is_right;
    is_right = WF_OPERANDS(x, 1, 2.5).count == 3 && is_right;
    __extension__ const __int128 huge = static_cast<__int128>(1) << 64;
    is_right = holds(wf_mul(wf_slice(x, "1, 1"), huge), {18446744073709551616.0F}) && is_right;
    is_right = wf_in_place(x, wf_sub, 0.5L) == WF_OK && holds(x, {6.5, 6.5, 2.5, 0.5}) && is_right;
    wf_scope_end(scope);
    return is_right ? 0 : 1;
}
