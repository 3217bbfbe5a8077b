// Heat spreading through a square plate whose edges are held at 0.
#ifndef WEFT_EXAMPLES_HEAT_H
#define WEFT_EXAMPLES_HEAT_H

#include <weft.h>

// A hot ring and a warm bar on a cold plate.
static inline wf_array heat_start(int64_t size) {
    wf_array x = wf_linspace(-1, 1, size, true, WF_FLOAT32);
    wf_array y = wf_slice(x, ":, None");
    wf_array is_ring = wf_less(wf_abs(wf_sub(wf_hypot(x, y), 0.55)), 0.12);
    wf_array is_bar = wf_logical_and(wf_less(wf_abs(x), 0.08), wf_less(wf_abs(y), 0.85));
    return wf_where(is_ring, 1, wf_mul(wf_astype(is_bar, WF_FLOAT32), 0.7));
}

// One explicit time step. The outer rows and columns of `u` stay as they are.
static inline void heat_step(wf_array u) {
    wf_scope scope = wf_scope_begin();
    wf_array vertical = wf_add(wf_slice(u, ":-2, 1:-1"), wf_slice(u, "2:, 1:-1"));
    wf_array horizontal = wf_add(wf_slice(u, "1:-1, :-2"), wf_slice(u, "1:-1, 2:"));
    wf_array total = wf_add(wf_add(vertical, horizontal), wf_slice(u, "1:-1, 1:-1"));
    wf_set_slice(u, wf_mul(total, 0.2), "1:-1, 1:-1");
    wf_scope_end(scope);
}

#endif
