#include "kernels/common/elementwise.h"
#include "kernels/functors/activation.h"
