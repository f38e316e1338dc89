#include "kernels/common/elementwise.h"

// With Identity, these apply the lazy conjugation and negation that two tensors do not share.
UNARY(Conjugate, conj(x));
UNARY(Negate, -x);
UNARY(NegateConjugate, -conj(x));
