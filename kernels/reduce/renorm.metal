#include "kernels/common/elementwise.h"

// The margin is PyTorch's.
BINARY(RenormFactor, norm, limit, norm > limit ? limit / (norm + 1 / T(10000000)) : T(1));
