#include "kernels/common/complex_math.h"
#include "kernels/common/elementwise.h"

struct Arange {
  template <typename T>
  T operator()(long i, T start, T step) {
    if constexpr (kIsInteger<T>) {
      return T(ulong(start) + ulong(i) * ulong(step));
    } else {
      return start + T(i) * step;
    }
  }
};

// Working from the nearer end makes both ends exact.
struct Linspace {
  template <typename T>
  T operator()(long i, T start, T end, T step, long count) {
    return i < (count + 1) / 2 && i != count - 1 ? start + step * real_t<T>(i) : end - step * real_t<T>(count - 1 - i);
  }
};

struct Logspace {
  template <typename T>
  T operator()(long i, T start, T end, T step, long count, T base) {
    return pow(base, Linspace()(i, start, end, step, count));
  }
};
