#include "kernels/common/elementwise.h"
#include "kernels/functors/unary.h"

// With Identity and Conjugate, these apply the lazy conjugation and negation that two tensors do not share.
UNARY(Negate, -x);
UNARY(NegateConjugate, -conj(x));
