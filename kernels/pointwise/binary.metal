#include "kernels/common/elementwise.h"
#include "kernels/functors/binary.h"
