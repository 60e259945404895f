#include "ops/math/exponentials.h"

#ifdef __x86_64__
#include "ops/math/simd_avx2.inc"

#define EXPONENTIALS avx2_exponentials
#include "ops/math/exponentials.inc"
#endif
