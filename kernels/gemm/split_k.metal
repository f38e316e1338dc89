// Adds up the partial products of a matmul that was split along k.
#include "kernels/gemm/epilogue.h"

template <typename T>
kernel void matmul_join(device T* c, device const opmath_t<T>* partials, device const T* addend,
                        constant MatmulParams& p, constant opmath_t<T>& alpha, constant opmath_t<T>& beta,
                        uint3 position [[thread_position_in_grid]]) {
  const ulong size = ulong(p.m) * p.n;
  device const opmath_t<T>* partial = partials + position.z * p.splits * size + ulong(position.y) * p.n + position.x;
  Pack<opmath_t<T>, 1> sum = {};
  for (uint split = 0; split < p.splits; ++split) sum.v[0] += partial[split * size];
  Epilogue<T, T>{c, addend, p, alpha, beta, position.z, position.z}.write(position.y, position.x, sum);
}
