// The microkernels on the compiler's own vectors of LANES floats, for any CPU.
#include "ops/math/simd_generic.inc"

#include "ops/linalg/microkernels.inc"
