// `simd for` in C, which the compiler is asked to vectorise.
//
// One rare case, such as the sine of a huge angle, would keep it from that. So a first loop only
// looks for such cases, and if it finds none, a second does the work without them. Functions get
// the pointer `rare`: they note a rare case there and pass over it, or if it is NULL they take it.
#ifndef WEFT_LANG_C_SIMD_H
#define WEFT_LANG_C_SIMD_H

#include "lang/printer.h"

// For the dialect's table.
void c_any_loop(struct printer *printer, const struct statement *loop);
const char *c_rarely(struct printer *printer, const char *condition);

#endif
