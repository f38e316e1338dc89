// PyTorch's dtypes in a kernel, and the conversions between them. Every built-in kernel file includes this.
//
// The dtypes are bool, uchar, char, short, ushort, int, uint, long, ulong, half, bfloat, float, double, and
// complex<half>, complex<float> and complex<double>.
#pragma once

#include "kernels/common/shared.h"

template <typename T>
struct alignas(2 * sizeof(T)) complex {
  T re;
  T im;
};

namespace detail {
template <bool Condition, typename A, typename B>
struct Select {
  using type = A;
};
template <typename A, typename B>
struct Select<false, A, B> {
  using type = B;
};
template <typename T>
struct Real {
  using type = T;
};
template <typename T>
struct Real<complex<T>> {
  using type = T;
};
}  // namespace detail

template <bool Condition, typename A, typename B>
using select_t = typename detail::Select<Condition, A, B>::type;

// The type of the parts of a complex type, and any other type itself.
template <typename T>
using real_t = typename detail::Real<T>::type;

template <typename A, typename B>
constexpr bool kSame = __is_same(A, B);
template <typename T>
constexpr bool kIsBool = kSame<T, bool>;
template <typename T>
constexpr bool kIsComplex = !kSame<T, real_t<T>>;
template <typename T>
constexpr bool kIsShortFloat = kSame<T, half> || kSame<T, bfloat>;
template <typename T>
constexpr bool kIsFloat = kIsShortFloat<T> || kSame<T, float> || kSame<T, double>;
template <typename T>
constexpr bool kIsUnsigned = kSame<T, uchar> || kSame<T, ushort> || kSame<T, uint> || kSame<T, ulong>;
template <typename T>
constexpr bool kIsInteger = !kIsBool<T> && !kIsFloat<T> && !kIsComplex<T>;

// The type to compute in: 16-bit floats widen to float.
template <typename T>
using opmath_t = select_t<kIsShortFloat<T>, float, select_t<kSame<T, complex<half>>, complex<float>, T>>;

// The type to sum in.
template <typename T>
using accumulate_t = select_t<kIsInteger<T> || kIsBool<T>, long, opmath_t<T>>;

// The unsigned integer as wide as a real type.
template <typename T>
using bits_t = select_t<sizeof(T) == 1, uchar, select_t<sizeof(T) == 2, ushort, select_t<sizeof(T) == 4, uint, ulong>>>;

// Converts as `Tensor.to` does. Use it for constants too: cast<T>(0) is valid for every dtype.
template <typename To, typename From>
To cast(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {cast<real_t<To>>(x.re), cast<real_t<To>>(x.im)};
  } else if constexpr (kIsComplex<From> && kIsBool<To>) {
    return cast<bool>(x.re) || cast<bool>(x.im);
  } else if constexpr (kIsComplex<From>) {
    return cast<To>(x.re);
  } else if constexpr (kIsComplex<To>) {
    return {cast<real_t<To>>(x), cast<real_t<To>>(0.0f)};
  } else if constexpr (kIsBool<To> && kIsFloat<From>) {
    // By bits, because a device may compare denormals as zero.
    return bits_t<From>(as_type<bits_t<From>>(x) << 1) != 0;
  } else if constexpr (kIsShortFloat<From>) {
    return cast<To>(float(x));
  } else if constexpr (kIsShortFloat<To>) {
    return To(float(x));
  } else if constexpr (kIsFloat<From> && kIsUnsigned<To> && sizeof(To) < 8) {
    return To(long(x));  // negative values wrap
  } else {
    return To(x);
  }
}

template <typename T>
opmath_t<T> widen(T x) {
  return cast<opmath_t<T>>(x);
}

// The least and the greatest value of a real dtype; infinite for floats.
template <typename T>
T greatest() {
  if constexpr (kIsFloat<T>) {
    return cast<T>(__builtin_inff());
  } else if constexpr (kIsBool<T>) {
    return true;
  } else {
    return T(~0UL >> (64 - 8 * sizeof(T) + (kIsUnsigned<T> ? 0 : 1)));
  }
}

template <typename T>
T least() {
  if constexpr (kIsFloat<T>) {
    return cast<T>(-__builtin_inff());
  } else if constexpr (kIsBool<T>) {
    return false;
  } else {
    return T(~greatest<T>());
  }
}

template <typename T>
T quiet_nan() {
  return cast<T>(__builtin_nanf(""));
}

// A vector load or store: N elements moved as one access. N is a power of two and the address a multiple of min(16,
// sizeof(Pack)).
template <typename T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T v[N];
};

template <typename To, typename From, int N>
Pack<To, N> cast_pack(Pack<From, N> values) {
  Pack<To, N> converted;
#pragma unroll
  for (int k = 0; k < N; ++k) converted.v[k] = cast<To>(values.v[k]);
  return converted;
}

// Any non-zero byte of a bool tensor is true, and a view of another dtype can put any there.
template <typename T>
T load(device const T* p) {
  if constexpr (kIsBool<T>) {
    return *(device const uchar*)p != 0;
  } else {
    return *p;
  }
}

template <int N, typename T>
Pack<T, N> load_pack(device const T* p) {
  if constexpr (kIsBool<T>) {
    const Pack<uchar, N> bytes = *(device const Pack<uchar, N>*)p;
    Pack<bool, N> values;
#pragma unroll
    for (int i = 0; i < N; ++i) values.v[i] = bytes.v[i] != 0;
    return values;
  } else {
    return *(device const Pack<T, N>*)p;
  }
}

template <int N, typename T>
void store_pack(device T* p, Pack<T, N> values) {
  *(device Pack<T, N>*)p = values;
}
