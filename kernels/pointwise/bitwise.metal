#include "kernels/common/elementwise.h"
#include "kernels/functors/bitwise.h"
