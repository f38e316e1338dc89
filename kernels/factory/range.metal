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

// start + (end - start) i / intervals, truncated toward zero, in exact integer arithmetic.
struct IntegerLinspace {
  long operator()(long i, long start, long end, ulong intervals) {
    const bool rises = end >= start;
    const ulong span = rises ? ulong(end) - ulong(start) : ulong(start) - ulong(end);
    const ulong rest = span % intervals * ulong(i);
    const ulong distance = span / intervals * ulong(i) + rest / intervals;
    const long whole = long(rises ? ulong(start) + distance : ulong(start) - distance);
    if (rest % intervals == 0) return whole;
    return rises ? whole + (whole < 0) : whole - (whole > 0);
  }
};

struct Logspace {
  template <typename T>
  T operator()(long i, T start, T end, T step, long count, T base) {
    return pow(base, Linspace()(i, start, end, step, count));
  }
};
