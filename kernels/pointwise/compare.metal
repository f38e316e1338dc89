#include "kernels/common/elementwise.h"
#include "kernels/functors/compare.h"
