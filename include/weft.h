// Weft: NumPy for C, on any GPU. The topic headers below are the reference manual.
#ifndef WEFT_H
#define WEFT_H

#include <weft/types.h>

#endif
