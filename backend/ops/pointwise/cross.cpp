#include "generated/ops/pointwise/cross.h"

#include <ATen/native/Cross.h>

#include "backend/launch/offsets.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kCross("pointwise/cross.metal", "cross_product");

void cross(const Tensor& out, const Tensor& a, const Tensor& b, int64_t dim) {
  check_dtype("linalg.cross", out.scalar_type(), kNumbers);
  for (const Tensor* input : {&a, &b}) {
    TORCH_CHECK(input->scalar_type() == out.scalar_type(), "linalg.cross: expected scalar type ", out.scalar_type(),
                " but found ", input->scalar_type());
  }
  if (out.numel() == 0) return;
  const TensorIterator vectors = at::TensorIteratorConfig()
                                     .set_check_mem_overlap(false)
                                     .add_owned_output(out.select(dim, 0))
                                     .add_owned_const_input(a.select(dim, 0))
                                     .add_owned_const_input(b.select(dim, 0))
                                     .build();
  const StridedOffsets offsets(vectors);
  const std::array<int64_t, 3> steps{out.stride(dim), a.stride(dim), b.stride(dim)};
  launch(kCross(out.scalar_type(), offsets.index_type(), offsets.rank()),
         flat_threads(vectors.numel(), offsets.is_wide()), writes(out), reads(a), reads(b), vectors.numel(),
         offsets.operand(), steps);
}

}  // namespace

INGOT_STUB("linalg_cross", cross_stub, cross);

}  // namespace ingot
