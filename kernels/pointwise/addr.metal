#include "kernels/common/elementwise.h"

struct Addr {
  template <typename T>
  T operator()(T addend, T x, T y, T beta, T alpha) {
    const T product = T(alpha * x * y);
    return beta == cast<T>(0) ? product : T(beta * addend + product);  // a NaN in an unused addend must not spread
  }
};
