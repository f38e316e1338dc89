#include "kernels/common/elementwise.h"
#include "kernels/functors/unary.h"
