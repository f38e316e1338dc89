// Matmul where `a` has only a few rows, as in decoding. The time goes into reading `b`, once and `Width` elements at a
// time, while `a` stays in the cache. The addend is read first, so that its wait passes with that for `b`.
#include "kernels/common/read_ahead.h"
#include "kernels/common/team.h"
#include "kernels/gemm/epilogue.h"

// For a column-major `b`. `Lanes` threads, at most a simdgroup, share a column. `AWidth` is `Width` or 1.
template <typename T, typename Out, uint Rows, uint Width, uint AWidth, uint Lanes, uint Threads>
kernel void matmul_vector_columns(MATMUL_PARAMETERS) {
  using Sum = opmath_t<T>;
  const Part<Rows, Threads / Lanes> part(group, p);
  const uint column = part.column + thread_index / Lanes;
  device const T* right = element(b, p.b, part.batch, 0, min(column, p.n - 1));

  const Epilogue<T, Out> epilogue{c, addend, p, alpha, beta, part.batch, part.result};
  Pack<T, 1> addends[Rows];
#pragma unroll
  for (uint i = 0; i < Rows; ++i) addends[i] = epilogue.template read_addend<1>(part.row + i, column);

  Sum sums[Rows] = {};
  const auto read = [&](uint k) { return load_pack<Width>(right + k); };
  read_ahead<4>(
      part.k_begin + thread_index % Lanes * Width, part.k_end, Lanes * Width, read, [&](auto factors, uint k) {
#pragma unroll
        for (uint i = 0; i < Rows; ++i) {
#pragma unroll
          for (uint j = 0; j < Width; j += AWidth) {
            const auto terms = load_pack<AWidth>(element(a, p.a, part.batch, min(part.row + i, p.m - 1), k + j));
#pragma unroll
            for (uint t = 0; t < AWidth; ++t) sums[i] += cast<Sum>(terms.v[t]) * cast<Sum>(factors.v[j + t]);
          }
        }
      });

#pragma unroll
  for (uint i = 0; i < Rows; ++i) {
    const Sum total = lanes_reduce(sums[i], Lanes, [](Sum x, Sum y) { return Sum(x + y); });
    if (thread_index % Lanes == 0) epilogue.write(part.row + i, column, Pack<Sum, 1>{total}, addends[i]);
  }
}

// For a row-major `b`. `Across` threads lie along a row of it, and the threadgroup reads several rows at a time.
template <typename T, typename Out, uint Rows, uint Width, uint Across, uint Threads>
kernel void matmul_vector_rows(MATMUL_PARAMETERS) {
  using Sum = opmath_t<T>;
  constexpr uint kColumns = Across * Width;
  constexpr uint kDown = Threads / Across;
  constexpr uint kAhead = Rows == 1 ? 8 : 4;
  threadgroup Sum shares[kDown][kColumns];
  const Part<Rows, kColumns> part(group, p);
  const uint own = thread_index % Across * Width;

  const Epilogue<T, Out> epilogue{c, addend, p, alpha, beta, part.batch, part.result};
  Pack<T, 1> addends[Rows];
#pragma unroll
  for (uint i = 0; i < Rows; ++i)
    addends[i] = epilogue.template read_addend<1>(part.row + i, part.column + thread_index % kColumns);

  Sum sums[Rows][Width] = {};
  const uint column = min(part.column + own, p.n - Width);
  // A thread has so few terms that each wait for memory counts, so a short last batch repeats a row to stay whole.
  for (uint first = part.k_begin + thread_index / Across; first < part.k_end; first += kAhead * kDown) {
    Pack<T, Width> factors[kAhead];
    T terms[kAhead][Rows];
#pragma unroll
    for (uint n = 0; n < kAhead; ++n) {
      const uint k = min(first + n * kDown, part.k_end - 1);
      factors[n] = load_pack<Width>(element(b, p.b, part.batch, k, 0) + column);
#pragma unroll
      for (uint i = 0; i < Rows; ++i) terms[n][i] = *element(a, p.a, part.batch, min(part.row + i, p.m - 1), k);
    }
#pragma unroll
    for (uint n = 0; n < kAhead; ++n) {
      const bool exists = first + n * kDown < part.k_end;
#pragma unroll
      for (uint at = 0; at < Rows * Width; ++at) {
        thread Sum& sum = sums[at / Width][at % Width];
        sum = exists ? Sum(sum + cast<Sum>(terms[n][at / Width]) * cast<Sum>(factors[n].v[at % Width])) : sum;
      }
    }
  }

  // The threads of a simdgroup join their sums first, which leaves few to add one after another.
  const uint joined = max(simd_width(), Across);
#pragma unroll
  for (uint i = 0; i < Rows; ++i) {
#pragma unroll
    for (uint j = 0; j < Width; ++j) {
      const Sum sum = lanes_reduce<Across>(sums[i][j], joined, [](Sum x, Sum y) { return Sum(x + y); });
      if (thread_index % joined < Across) shares[thread_index / joined][own + j] = sum;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (thread_index < kColumns) {
      Pack<Sum, 1> total = {};
#pragma unroll 16
      for (uint share = 0; share < Threads / joined; ++share) total.v[0] += Sum(shares[share][thread_index]);
      epilogue.write(part.row + i, part.column + thread_index, total, addends[i]);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
}
