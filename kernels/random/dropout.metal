#include "kernels/common/elementwise.h"
#include "kernels/functors/random.h"

struct Dropout {
  template <typename T>
  Pair<T, bool> operator()(T x, uint bits, long odds, T scale) {
    const bool kept = Bernoulli()(bits, odds);
    return {x * (kept ? scale : T(0)), kept};
  }
};

TERNARY(DropoutBackward, grad, kept, scale, grad * kept * scale);
