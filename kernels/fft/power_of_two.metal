// Fourier transforms of floats whose length is a power of two, by Stockham's algorithm. A thread keeps 16 elements in
// registers, evenly spaced over its signal, and threadgroup memory only carries them from one stage to the next.
#include "kernels/common/team.h"
#include "kernels/fft/fft_params.h"
#include "kernels/fft/roots.h"

using Value = complex<float>;
constant constexpr int kHeld = kFftThreadElements;
using Held = array<Value, kHeld>;

// z exp(-2 pi i k / 32), for a k below 32 that is known once loops are unrolled.
inline Value turn(Value z, int k) {
  if (k & 16) z = -z;
  if (k & 8) z = over_i(z);
  constexpr float kCosines[] = {1,           0.98078528f, 0.92387953f, 0.83146961f,
                                0.70710678f, 0.55557023f, 0.38268343f, 0.19509032f};
  return k % 8 == 0 ? z : z * Value{kCosines[k % 8], -kCosines[8 - k % 8]};
}

template <int N>
array<Value, N> transform_registers(array<Value, N> x) {
  if constexpr (N > 1) {
    array<Value, N / 2> even, odd;
#pragma unroll
    for (int k = 0; k < N / 2; ++k) {
      even[k] = x[2 * k];
      odd[k] = x[2 * k + 1];
    }
    even = transform_registers<N / 2>(even);
    odd = transform_registers<N / 2>(odd);
#pragma unroll
    for (int k = 0; k < N / 2; ++k) {
      const Value turned = turn(odd[k], k * 32 / N);
      x[k] = even[k] + turned;
      x[k + N / 2] = even[k] - turned;
    }
  }
  return x;
}

// The first powers of exp(-2 pi i k / n). Each is at most three products from a root that was computed directly.
template <int Count>
array<Value, Count> twiddles(uint k, uint n) {
  array<Value, Count> powers;
#pragma unroll
  for (int r = 1; r < Count; ++r) {
    const int part = r % 4 == 0 ? 4 : (r < 4 ? 1 : r % 4);
    powers[r] = r == part ? root_of_unity<float>(r * k, n) : powers[r - part] * powers[part];
  }
  return powers;
}

// A thread's share of one of its threadgroup's signals. Neighbouring threads take neighbours in memory, which are in
// different signals if `Across`.
template <uint N, bool Across>
struct Share {
  static constant constexpr uint kStep = N / kHeld;
  static constant constexpr uint kSignals = kTeamGroupSize / kStep;

  Share(threadgroup float* tile, uint tid)
      : tile(tile), signal(Across ? tid % kSignals : tid / kStep), first(Across ? tid / kSignals : tid % kStep) {}

  uint position(int k) const { return first + k * kStep; }

  // Swizzled against bank conflicts.
  threadgroup float& at(uint position) const {
    const uint i = Across ? position * kSignals + signal : signal * N + position;
    return tile[i ^ ((i >> 5) & 15) ^ ((i >> 4) & 16)];
  }

  // Puts element k at `to(k)`, and takes that at `from(k)`. The two parts go in turn, which halves the tile.
  template <typename To, typename From>
  Held exchange(Held x, To to, From from) const {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
      for (int k = 0; k < kHeld; ++k) at(to(k)) = part == 0 ? x[k].re : x[k].im;
      threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
      for (int k = 0; k < kHeld; ++k) (part == 0 ? x[k].re : x[k].im) = at(from(k));
    }
    return x;
  }

  // Joins transforms of length `Done`. Only the last stage can have a smaller radix, and so several butterflies.
  template <uint Done = 1>
  Held transform(Held x) const {
    constexpr int kRadix = N / Done < kHeld ? N / Done : kHeld;
    constexpr int kButterflies = kHeld / kRadix;
    const array<Value, kRadix> powers = twiddles<kRadix>(first % Done, Done * kRadix);
#pragma unroll
    for (int b = 0; b < kButterflies; ++b) {
      array<Value, kRadix> y;
#pragma unroll
      for (int r = 0; r < kRadix; ++r) {
        y[r] = x[b + r * kButterflies];
        if (Done > 1 && r > 0) y[r] = turn(y[r] * powers[r], 2 * r * b);
      }
      y = transform_registers<kRadix>(y);
#pragma unroll
      for (int r = 0; r < kRadix; ++r) x[b + r * kButterflies] = y[r];
    }
    if constexpr (Done * kRadix < N) {
      const uint start = first / Done * Done * kHeld + first % Done;
      x = exchange(x, [&](int k) { return start + k * Done; }, [&](int k) { return position(k); });
      return transform<Done * kHeld>(x);
    }
    return x;
  }

  threadgroup float* tile;
  uint signal, first;
};

// A real signal of length 2N is transformed as N complex numbers. This turns that transform into twice the real one's
// first half, or the conjugate of that half into twice the conjugate of that transform.
inline Value untangle(Value z, Value mirrored, Value root) {
  return z + conj(mirrored) + over_i(z - conj(mirrored)) * root;
}

// `Input` is Real for a real signal, and Hermitian for a real result. The inverse transform is the conjugate of the
// forward transform of the conjugate.
template <uint N, bool Across, FftForm Input>
kernel void fft_power_of_two(device Value* out, device const Value* in, constant FftSignals& signals,
                             uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  threadgroup float tile[kTeamGroupSize * kHeld];
  const Share<N, Across> share(tile, tid);
  const uint number = flat_group<uint>(group) * share.kSignals + share.signal;
  const uint inner = Across ? signals.inner.divisor : 1;
  const uint signal = min(number, signals.count - 1);
  const Division<uint> place = Across ? divide_by<uint>(signal, signals.inner) : Division<uint>{signal, 0};
  in += place.quotient * signals.input_length * inner + place.remainder;
  out += place.quotient * signals.output_length * inner + place.remainder;
  const float sign = signals.inverse ? -1 : 1;
  const Value root = root_of_unity<float>(share.first, 2 * N);

  Held x;
#pragma unroll
  for (int k = 0; k < kHeld; ++k) {
    x[k] = in[share.position(k) * inner];
    x[k].im *= sign;
    if constexpr (Input == FftForm::Hermitian) {
      Value mirrored = conj(Value(in[N - share.position(k)]));
      if (share.position(k) == 0) x[k].im = mirrored.im = 0;
      x[k] = untangle(x[k], mirrored, turn(root, k));
    }
  }
  x = share.transform(x);

  if constexpr (Input == FftForm::Real) {
    const Held mirrored =
        share.exchange(x, [&](int k) { return share.position(k); }, [&](int k) { return -share.position(k) % N; });
    if (number >= signals.count) return;
    if (share.first == 0) out[N] = Value{(x[0].re - x[0].im) * signals.scale, 0};
#pragma unroll
    for (int k = 0; k < kHeld; ++k) {
      const uint position = share.position(k);
      Value z = untangle(x[k], mirrored[k], turn(root, k)) * (signals.scale / 2);
      if (position == 0) z = {(x[0].re + x[0].im) * signals.scale, 0};
      out[position] = z;
      if (signals.output_length == 2 * N && position > 0) out[2 * N - position] = conj(z);
    }
  } else if (number < signals.count) {
#pragma unroll
    for (int k = 0; k < kHeld; ++k) out[share.position(k) * inner] = Value{x[k].re, x[k].im * sign} * signals.scale;
  }
}
