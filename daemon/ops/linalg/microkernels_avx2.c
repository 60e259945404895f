#include "ops/linalg/microkernels.h"

#ifdef __x86_64__
#include "ops/math/simd_avx2.inc"

#define MICROKERNELS avx2_microkernels
#define TILE_VECTORS 2 // 12 sums in 16 registers
#include "ops/linalg/microkernels.inc"
#endif
