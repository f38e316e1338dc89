#include "kernels/common/elementwise.h"
#include "kernels/functors/random.h"
