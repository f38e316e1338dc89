// PyTorch's own pixel_shuffle and pixel_unshuffle copy a permuted view. That suits pixel_unshuffle, whose output has
// long rows, but in pixel_shuffle's view a row is only as long as the factor.
#include "generated/ops/copy/pixel_shuffle.h"

#include <ATen/native/PixelShuffle.h>

#include <numeric>

#include "backend/launch/axes.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "kernels/copy/pixel_shuffle_params.h"

namespace ingot {
namespace {

const KernelTemplate kPixelShuffle("copy/pixel_shuffle.metal", "pixel_shuffle");

// Where each row of the output starts in the input.
Axes row_axes(const Tensor& self, int64_t factor) {
  const int64_t area = factor * factor;
  Axes axes{{factor, {factor * self.stride(-3)}},
            {self.size(-2), {self.stride(-2)}},
            {self.size(-3) / area, {area * self.stride(-3)}}};
  for (int64_t dim = self.dim() - 4; dim >= 0; --dim) axes.push_back({self.size(dim), {self.stride(dim)}});
  merge(axes);
  return axes;
}

}  // namespace

INGOT_IMPL(pixel_shuffle)(const Tensor& self, int64_t upscale_factor) {
  at::native::check_pixel_shuffle_shapes(self, upscale_factor);
  at::DimVector sizes(self.sizes().slice(0, self.dim() - 3));
  sizes.append({self.size(-3) / (upscale_factor * upscale_factor), self.size(-2) * upscale_factor,
                self.size(-1) * upscale_factor});
  Tensor out = at::empty(sizes, self.options());
  if (out.numel() == 0) return out;

  const int64_t pack = std::gcd(out.size(-1), pack_width({out}));
  const int64_t count = out.numel() / pack;
  const auto extent = static_cast<int64_t>(readable_span(self).size / self.itemsize());
  with_index_type(std::max(extent, out.numel()), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    const StridedOffsets rows = offsets_of(row_axes(self, upscale_factor), 1, wide);
    const PixelShuffleParams<Index> params{
        .packs = make_divider<Index>(out.size(-1) / pack),
        .factor = make_divider<Index>(upscale_factor),
        .threads = static_cast<Index>(count),
        .channel_stride = static_cast<Index>(self.stride(-3)),
        .x_stride = static_cast<Index>(self.stride(-1)),
    };
    launch(kPixelShuffle(bits_dtype(self.scalar_type()), index_type(wide), rows.rank(), pack),
           flat_threads(count, wide), writes(out), reads(self), params, rows.operand());
  });
  return out;
}

INGOT_IMPL(channel_shuffle)(const Tensor& self, int64_t groups) {
  TORCH_CHECK(self.dim() > 2, "channel_shuffle expects input with > 2 dims, but got input with sizes ", self.sizes());
  TORCH_CHECK(groups > 0,
              "channel_shuffle: Number of groups to divide channels in must be positive. Value of groups:", groups);
  const int64_t channels = self.size(1);
  TORCH_CHECK(channels % groups == 0, "channel_shuffle: Number of channels must be divisible by groups. Got ", channels,
              " channels and ", groups, " groups.");
  Tensor out = at::empty_like(self, self.suggest_memory_format());
  out.unflatten(1, {channels / groups, groups}).copy_(self.unflatten(1, {groups, channels / groups}).transpose(1, 2));
  return out;
}

}  // namespace ingot
