// Weft: NumPy for C, on any GPU. The topic headers below are the reference manual.
#ifndef WEFT_H
#define WEFT_H

#include <weft/algorithms.h>
#include <weft/array.h>
#include <weft/choosing.h>
#include <weft/creation.h>
#include <weft/device.h>
#include <weft/dtype.h>
#include <weft/einsum.h>
#include <weft/elementwise.h>
#include <weft/factoring.h>
#include <weft/folding.h>
#include <weft/host.h>
#include <weft/indexing.h>
#include <weft/interop.h>
#include <weft/io.h>
#include <weft/kernel.h>
#include <weft/linalg.h>
#include <weft/manipulation.h>
#include <weft/nn.h>
#include <weft/numbers.h>
#include <weft/random.h>
#include <weft/reduction.h>
#include <weft/region.h>
#include <weft/sampling.h>
#include <weft/stacking.h>
#include <weft/statistics.h>
#include <weft/stream.h>
#include <weft/types.h>

#endif
