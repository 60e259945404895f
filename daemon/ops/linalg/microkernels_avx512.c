#include "ops/linalg/microkernels.h"

#ifdef __x86_64__
#include "ops/math/simd_avx512.inc"

#define MICROKERNELS avx512_microkernels
#define TILE_VECTORS 4 // 24 sums in 32 registers
#include "ops/linalg/microkernels.inc"
#endif
