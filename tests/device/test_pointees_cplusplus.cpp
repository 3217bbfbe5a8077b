#include <cstring>
#include <weft.h>

extern "C" {
#include "support/test.h"
}

#include "pointees.inc"

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pointer_to_another_dtype_is_refused),
        cmocka_unit_test(bytes_structs_and_the_bits_of_halves_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
