#include "ops/math/exponentials.h"

#ifdef __x86_64__
#include "ops/math/simd_avx512.inc"

#define EXPONENTIALS avx512_exponentials
#include "ops/math/exponentials.inc"
#endif
