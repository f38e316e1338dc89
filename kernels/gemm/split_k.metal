// The reduction of split-K: adds up the partial products in a fixed order, and applies the epilogue.
#include "kernels/common/read_ahead.h"
#include "kernels/gemm/addend.h"
#include "kernels/gemm/matrix_writer.h"

template <typename Out, typename Epilogue>
kernel void matmul_reduce_splits(device Out* c, device const opmath_t<Out>* partials,
                                 device const typename Epilogue::Storage* epilogue_data, constant MatmulParams& p,
                                 constant typename Epilogue::Params& epilogue_params,
                                 uint3 position [[thread_position_in_grid]]) {
  using Sum = opmath_t<Out>;
  const ulong size = ulong(p.m) * p.n;
  device const Sum* partial = partials + position.z * p.splits * size + ulong(position.y) * p.n + position.x;
  Pack<Sum, 1> sum = {};
  read_ahead<4>(
      0U, p.splits, 1U, [&](uint split) { return partial[split * size]; }, [&](Sum part, uint) { sum.v[0] += part; });
  const MatrixWriter<Out, Epilogue> writer{c, p, {epilogue_data, epilogue_params}, position.z, position.z, p.m};
  writer.write(position.y, position.x, sum);
}
