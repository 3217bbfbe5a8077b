#include "support/test.h"

#include <string.h>
#include <weft.h>

#include "pointees.inc"

TEST(compound_literals_are_known_by_their_type) {
    wf_scope scope = wf_scope_begin();
    assert_ok(wf_check(wf_from_host((int[]){1, 2}, WF_INT32, (wf_shape){1, {2}})));
    assert_int_equal(wf_check(wf_from_host((int[]){1, 2}, WF_FLOAT32, WF_SHAPE(2))),
                     WF_ERROR_DTYPE);
    assert_int_equal(wf_check(wf_from_host(&(double){1}, WF_FLOAT32, WF_SHAPE())), WF_ERROR_DTYPE);
    wf_scope_end(scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pointer_to_another_dtype_is_refused),
        cmocka_unit_test(bytes_structs_and_the_bits_of_halves_fit),
        cmocka_unit_test(compound_literals_are_known_by_their_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
