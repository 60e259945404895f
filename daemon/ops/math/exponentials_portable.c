#include "ops/math/exponentials.h"

#define INLINE static inline __attribute__((always_inline))
#define LANES 4
#include "ops/math/simd_generic.inc"

#define EXPONENTIALS portable_exponentials
#include "ops/math/exponentials.inc"
