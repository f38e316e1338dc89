// The host's side of kernels/conv/tiled.metal. Every load of a tile is wide, so an operand that does not allow
// that is first copied, with its channels last and padded.
#include <ATen/OpMathType.h>

#include <algorithm>

#include "backend/engines/conv/methods.h"
#include "backend/engines/gemm/tile_plan.h"
#include "backend/launch/teams.h"

namespace ingot {
namespace {

const KernelTemplate kConvolve("conv/tiled.metal", "convolve_tiled");
const KernelTemplate kWeightGradient("conv/tiled.metal", "weight_gradient_tiled");

// Half of the widest access to 16-bit floats, which suits 14 x 14 planes and the three channels of a picture.
constexpr int64_t kNarrowWidth = 4;

int64_t round_up(int64_t count, int64_t unit) {
  return ceil_div(count, unit) * unit;
}

int64_t full_width(const Tensor& tensor) {
  return kWidestAccess / tensor.element_size();
}

// The width of accesses to a tensor that is made of runs of `length` elements.
int64_t run_width(const Tensor& tensor, int64_t length) {
  if (!is_aligned(tensor, kWidestAccess)) return 1;
  if (length % full_width(tensor) == 0) return full_width(tensor);
  return length % kNarrowWidth == 0 ? kNarrowWidth : 1;
}

int64_t places(const Tensor& images) {
  return c10::multiply_integers(images.sizes().slice(2));
}

bool is_planar(const Tensor& images) {
  return images.is_contiguous() && places(images) > 1;
}

// The tensor, or a copy, that is contiguous and aligned with `axis` last and padded with zeros to `length`.
Tensor padded_rows(const Tensor& tensor, int64_t axis, int64_t length) {
  Tensor rows = tensor.movedim(axis, -1);
  const int64_t given = rows.size(-1);
  if (given == length && rows.is_contiguous() && is_aligned(rows, kWidestAccess)) return rows;
  at::DimVector sizes(rows.sizes());
  sizes.back() = length;
  Tensor copy = at::empty(sizes, rows.options());
  (given == length ? copy : copy.zero_().narrow(-1, 0, given)).copy_(rows);
  return copy;
}

// Images as one of the matrices in kernels/conv/readers.h.
struct Images {
  Tensor tensor;
  bool planar;
  int64_t width;
  int64_t channels;  // in a group, with their padding

  Images(const Tensor& images, int64_t groups, bool needs_windows)
      : tensor(images), width(run_width(images, places(images))), channels(images.size(1) / groups) {
    planar = !needs_windows && is_planar(images) && width > 1;
    if (planar) return;
    width = channels <= kNarrowWidth ? std::min(kNarrowWidth, full_width(images)) : full_width(images);
    channels = round_up(channels, width);
    tensor = padded_rows(images.unflatten(1, {groups, -1}).movedim(1, -1), 1, channels);
  }

  const char* matrix(bool windows) const {
    if (planar) return "Planes";
    return windows ? "WindowRows" : "PixelRows";
  }
};

// False if each pixel of the result depends on just the same pixel of the source.
bool needs_windows(const Correlation& part, const Tensor& source) {
  return part.taps() > 1 || part.out.sizes().slice(2) != source.sizes().slice(2) ||
         std::ranges::any_of(part.axes, [](WindowSteps steps) { return steps.stride != 1 || steps.origin != 0; });
}

TiledConvolutionParams make_params(const Correlation& part, const Images& source, int64_t filters, Split split) {
  return {.channels = make_divider<uint32_t>(source.channels),
          .terms = static_cast<uint32_t>(part.taps() * source.channels),
          .filters = static_cast<uint32_t>(filters),
          .places = make_divider<uint32_t>(places(part.out)),
          .pixels = static_cast<uint32_t>(part.pixels()),
          .source_pixels = static_cast<uint32_t>(source.tensor.numel() / (part.groups() * source.channels)),
          .groups = static_cast<uint32_t>(part.groups()),
          .splits = static_cast<uint32_t>(split.count),
          .split_length = static_cast<uint32_t>(split.terms),
          .out = {}};
}

void correlate_part(const Correlation& part, const Tensor& source, const Images& images, const Tensor& bias) {
  constexpr int64_t kMaxSplits = 16;
  const ScalarType dtype = source.scalar_type();
  const int64_t weight_width = images.planar ? full_width(source) : images.width;
  const Tensor weights = padded_rows(part.filters, 2, round_up(images.channels, weight_width));
  const bool planar = is_planar(part.out);
  const int64_t filters = part.filter_count();
  const int64_t pixels = part.pixels();
  const ProductShape shape{part.groups(), planar ? filters : pixels, planar ? pixels : filters,
                           part.taps() * images.channels};

  const auto run = [&](const TilePlan& plan) {
    const auto [tiling, split] = plan;
    const Tensor partials = split.count > 1 ? empty_splits(part.out, split.count, planar) : Tensor();
    const Tensor& target = partials.defined() ? partials : part.out;
    TiledConvolutionParams params = make_params(part, images, filters, split);
    params.out = image_strides<uint32_t>(target, partials.defined() ? 1 : 0, part.out.size(1));
    Kernel& kernel = kConvolve(tiling->type.c_str(), dtype, target.scalar_type(), part.rank(),
                               images.matrix(needs_windows(part, source)), images.width, weight_width, planar,
                               run_width(target, planar ? places(part.out) : filters));
    const int64_t down = ceil_div(shape.m, tiling->rows);
    const int64_t across = ceil_div(shape.n, tiling->columns);
    launch(kernel,
           threadgroups({planar ? down : across, planar ? across : down, shape.batch * split.count}, {tiling->threads}),
           writes(target), reads(images.tensor), reads(weights), reads(partials.defined() ? Tensor() : bias), params,
           WindowAxes<uint32_t>(part, source).operand());
    if (partials.defined()) join_splits(part.out, partials, bias);
  };
  run(plan_tiles({"convolution",
                  dtype,
                  convolution_precision(dtype),
                  shape,
                  kMaxSplits,
                  {part.taps(), images.width, images.planar, planar}},
                 run));
}

void correlate(std::span<const Correlation> parts, const Tensor& source, const Tensor& bias) {
  const bool windows = std::ranges::any_of(parts, [&](const Correlation& part) { return needs_windows(part, source); });
  const Images images(source, parts.front().groups(), windows);
  for (const Correlation& part : parts) correlate_part(part, source, images, bias);
}

void weight_gradient(const Correlation& whole, const Tensor& source) {
  constexpr int64_t kMaxSplits = 512;
  const ScalarType dtype = source.scalar_type();
  const bool windows = needs_windows(whole, source);
  const Images images(source, whole.groups(), windows);
  const Images grad(whole.out, whole.groups(), false);
  const ProductShape shape{whole.groups(), grad.channels, whole.taps() * images.channels, whole.pixels()};

  const auto run = [&](const TilePlan& plan) {
    const auto [tiling, split] = plan;
    const Tensor partials = at::empty({shape.batch, split.count, shape.m, round_up(shape.n, kPartialRowUnit)},
                                      source.options().dtype(at::toOpMathType(dtype)));
    Kernel& kernel = kWeightGradient(tiling->type.c_str(), dtype, whole.rank(), images.matrix(windows), images.width,
                                     grad.matrix(false), grad.width);
    const Size3 tiles{ceil_div(shape.m, tiling->rows), ceil_div(shape.n, tiling->columns), shape.batch * split.count};
    launch(kernel, threadgroups(tiles, {tiling->threads}), writes(partials), reads(images.tensor), reads(grad.tensor),
           make_params(whole, images, shape.m, split), WindowAxes<uint32_t>(whole, source).operand());
    join_splits(whole.filters, as_split_filters(partials, whole.filters, images.channels));
  };
  run(plan_tiles({"weight gradient",
                  dtype,
                  convolution_precision(dtype),
                  shape,
                  kMaxSplits,
                  {whole.taps(), images.width, images.planar, grad.planar}},
                 run));
}

}  // namespace

const ConvolutionMethod kTiledConvolution{correlate, weight_gradient};

}  // namespace ingot
