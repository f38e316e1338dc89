#include "kernels/common/elementwise.h"

struct MaskedFill {
  template <typename T>
  T operator()(T x, bool mask, T value) {
    return mask ? value : x;
  }
};
