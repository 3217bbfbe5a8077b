// Recording an operation passes through many small functions of several files. With link-time
// optimisation these two make one function of them, with a third fewer instructions.
#ifndef WEFT_BASE_INLINING_H
#define WEFT_BASE_INLINING_H

#define INLINES_CALLEES __attribute__((flatten))
#define OUT_OF_LINE __attribute__((noinline))

#endif
