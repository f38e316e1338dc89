// flip and roll.
#include "generated/ops/copy/flip.h"

#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/ops/roll_native.h>

#include "backend/launch/offsets.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kFlip("copy/flip.metal", "flip");

}  // namespace

INGOT_IMPL(flip)(const Tensor& self, IntArrayRef dims) {
  const auto flipped = at::dim_list_to_bitset(dims, self.dim());
  Tensor out = at::empty_like(self);

  // Iterates over the output in the order of its memory.
  at::DimVector axes;
  for (int64_t axis = 0; axis < self.dim(); ++axis) {
    if (self.size(axis) != 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int64_t axis) { return out.stride(axis); });
  at::DimVector sizes;
  at::DimVector out_strides;
  at::DimVector in_strides;
  int64_t start = 0;
  for (const int64_t axis : axes) {
    sizes.push_back(self.size(axis));
    out_strides.push_back(out.stride(axis));
    in_strides.push_back(flipped[axis] ? -self.stride(axis) : self.stride(axis));
    if (flipped[axis]) start += (self.size(axis) - 1) * self.stride(axis);
  }

  const auto extent = static_cast<int64_t>(readable_span(self).size / self.itemsize());
  const StridedOffsets offsets(sizes, {out_strides, in_strides}, needs_wide_index(extent));
  launch(kFlip(bits_dtype(self.scalar_type()), offsets.index_type(), offsets.rank()),
         flat_threads(out.numel(), offsets.is_wide()), writes(out), reads(self), offsets.operand(), start, out.numel());
  return out;
}

// PyTorch's CPU kernel only concatenates slices.
INGOT_IMPL(roll)(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  return at::native::roll(self, shifts, dims);
}

}  // namespace ingot
