// The host's side of kernels/conv/tiled.metal. Tiles are loaded in packs, so an operand that does not allow
// that is first copied, with its channels last and padded.
#include <ATen/OpMathType.h>

#include <algorithm>

#include "backend/engines/conv/methods.h"
#include "backend/engines/gemm/tile_selection.h"
#include "backend/engines/gemm/warpgroup_selection.h"
#include "backend/engines/gemm/warpgroups.h"
#include "backend/launch/axes.h"
#include "backend/launch/teams.h"
#include "backend/tuning/profile.h"
#include "kernels/gemm/warpgroup_geometry.h"

namespace ingot {
namespace {

const KernelTemplate kConvolve("conv/tiled.metal", "convolve_tiled");
const KernelTemplate kWeightGradient("conv/tiled.metal", "weight_gradient_tiled");
const KernelTemplate kPadChannels("conv/pad_channels.metal", "pad_channels");
const KernelTemplate kConvolveOnWarpgroups("conv/warpgroup.metal", "convolve_warpgroups");
const KernelTemplate kWeightGradientOnWarpgroups("conv/warpgroup.metal", "weight_gradient_warpgroups");
const KernelTemplate kFloatWeightGradient("conv/warpgroup.metal", "float_weight_gradient_warpgroups");

// Packs of 4 in place of 8 divide a 14 x 14 plane, and pad the three channels of an RGB image less.
constexpr int64_t kNarrowWidth = 4;

int64_t round_up(int64_t count, int64_t unit) {
  return ceil_div(count, unit) * unit;
}

int64_t full_width(const Tensor& tensor) {
  return kWidestAccess / tensor.element_size();
}

// The width of accesses to aligned memory that is made of contiguous lines of `length` elements.
int64_t vector_width(ScalarType dtype, int64_t length) {
  const int64_t full = kWidestAccess / static_cast<int64_t>(c10::elementSize(dtype));
  if (length % full == 0) return full;
  return length % kNarrowWidth == 0 ? kNarrowWidth : 1;
}

int64_t vector_width(const Tensor& tensor, int64_t length) {
  return is_aligned(tensor, kWidestAccess) ? vector_width(tensor.scalar_type(), length) : 1;
}

int64_t plane_size(const Tensor& images) {
  return c10::multiply_integers(images.sizes().slice(2));
}

bool is_nchw(const Tensor& images) {
  return images.is_contiguous() && plane_size(images) > 1;
}

// For rows that are shorter than the one pack that each becomes.
void pad_to_packs(const Tensor& packs, const Tensor& rows) {
  Axes axes;
  for (int64_t axis = rows.dim() - 2; axis >= 0; --axis) axes.push_back({rows.size(axis), {rows.stride(axis)}});
  merge(axes);
  const StridedOffsets offsets = offsets_of(axes, 1, needs_wide_index(spanned_elements(rows)));
  launch(instantiate(kPadChannels, rows.scalar_type(), packs.size(-1), offsets.index_type(), offsets.rank()),
         threads(count(axes)), writes(packs), reads(rows), offsets.operand(), static_cast<uint32_t>(rows.size(-1)),
         static_cast<uint64_t>(rows.stride(-1)));
}

// The tensor, or a copy, that is contiguous and aligned with `axis` last and padded with zeros to `length`.
Tensor padded_rows(const Tensor& tensor, int64_t axis, int64_t length) {
  Tensor rows = tensor.movedim(axis, -1);
  const int64_t given = rows.size(-1);
  if (given == length && rows.is_contiguous() && is_aligned(rows, kWidestAccess)) return rows;
  at::DimVector sizes(rows.sizes());
  sizes.back() = length;
  Tensor copy = at::empty(sizes, rows.options());
  if (given < length && length <= full_width(rows) && !needs_wide_index(copy.numel())) {
    pad_to_packs(copy, rows);
  } else {
    (given == length ? copy : copy.zero_().narrow(-1, 0, given)).copy_(rows);
  }
  return copy;
}

// As `tile_source` in kernels/conv/warpgroup.metal chooses.
TileSource tile_source(const Tensor& tensor, int64_t width, bool is_plain_matrix, bool k_major) {
  using enum TileSource::Kind;
  if (tensor.scalar_type() == at::kDouble) return {};
  return {.kind = width < full_width(tensor) ? GatheredNarrow : (is_plain_matrix ? Bulk : Gathered),
          .k_major = k_major};
}

// Images as one of the loaders in kernels/conv/loaders.h takes them.
struct Images {
  Tensor tensor;
  bool nchw;
  int64_t width;
  int64_t channels;  // in a group, with their padding

  Images(const Tensor& images, int64_t groups, bool needs_windows)
      : tensor(images), width(vector_width(images, plane_size(images))), channels(images.size(1) / groups) {
    nchw = !needs_windows && is_nchw(images) && width > 1;
    if (nchw) return;
    width = channels <= kNarrowWidth ? std::min(kNarrowWidth, full_width(images)) : full_width(images);
    channels = round_up(channels, width);
    tensor = padded_rows(images.unflatten(1, {groups, -1}).movedim(1, -1), 1, channels);
  }

  TemplateType loader(bool windows, int rank) const {
    if (windows) return TemplateType("Im2colLoader", tensor.scalar_type(), width, rank);
    return TemplateType(nchw ? "NchwLoader" : "NhwcLoader", tensor.scalar_type(), width);
  }

  // `pixels_are_k` in the weight gradient.
  TileSource source(bool windows, bool pixels_are_k) const {
    const bool k_major = nchw == pixels_are_k;
    return tile_source(tensor, width, !windows && !nchw && (k_major || tensor.itemsize() == 2), k_major);
  }
};

// False if each pixel of the result depends on just the same pixel of the source.
bool needs_windows(const Correlation& part, const Tensor& source) {
  return part.taps() > 1 || part.out.sizes().slice(2) != source.sizes().slice(2) ||
         std::ranges::any_of(part.axes, [](WindowSteps steps) { return steps.stride != 1 || steps.origin != 0; });
}

TiledConvolutionParams make_params(const Correlation& part, const Images& source, int64_t filters, SplitK split) {
  return {.channels = make_divider<uint32_t>(source.channels),
          .filter_size = static_cast<uint32_t>(part.taps() * source.channels),
          .filters = static_cast<uint32_t>(filters),
          .plane = make_divider<uint32_t>(plane_size(part.out)),
          .pixels = static_cast<uint32_t>(part.pixels()),
          .source_pixels = static_cast<uint32_t>(source.tensor.numel() / (part.groups() * source.channels)),
          .groups = static_cast<uint32_t>(part.groups()),
          .splits = static_cast<uint32_t>(split.count),
          .k_per_split = static_cast<uint32_t>(split.k_per_split),
          .out = {}};
}

void correlate_part(const Correlation& part, const Tensor& source, const Images& images, const Tensor& bias) {
  const ScalarType dtype = source.scalar_type();
  const int64_t weight_width = images.nchw ? full_width(source) : images.width;
  const Tensor weights = padded_rows(part.filters, 2, round_up(images.channels, weight_width));
  const bool nchw = is_nchw(part.out);
  const int64_t filters = part.filter_count();
  const int64_t pixels = part.pixels();
  const TileSource of_filters = tile_source(weights, weight_width, true, true);
  const TileSource of_pixels = images.source(needs_windows(part, source), false);
  TiledGemm gemm{.kernel = "convolution",
                 .dtype = dtype,
                 .precision = convolution_precision(dtype),
                 .shape = {.batch = part.groups(), .m = pixels, .n = filters, .k = part.taps() * images.channels},
                 .unaligned = false,
                 .max_splits = current_profile().convolution.max_splits,
                 .variant = {part.taps(), images.width, images.nchw, nchw},
                 .a = of_pixels,
                 .b = of_filters};
  // The result's contiguous axis is n, except that warpgroups gather floats only as `a`.
  if (nchw && (dtype != at::kFloat || !suits_warpgroups(gemm))) {
    std::swap(gemm.shape.m, gemm.shape.n);
    std::swap(gemm.a, gemm.b);
  }
  const GemmShape& shape = gemm.shape;

  const auto kernel_for = [&](const TileChoice& choice) -> Kernel& {
    const bool is_split = choice.split.count > 1;
    const ScalarType written = is_split ? at::toOpMathType(dtype) : dtype;
    const bool aligned = is_split || is_aligned(part.out, kWidestAccess);
    const int64_t line = nchw ? plane_size(part.out) : filters;
    const auto kernel = [&](const KernelTemplate& of, const auto&... arguments) -> Kernel& {
      return instantiate(of, choice.config->type.c_str(), written,
                         images.loader(needs_windows(part, source), part.rank()),
                         TemplateType("NhwcLoader", dtype, weight_width), bias_epilogue(dtype), part.rank(), nchw,
                         aligned ? vector_width(written, line) : 1, arguments...);
    };
    if (!choice.config->on_warpgroups) return kernel(kConvolve);
    const bool is_dense = is_split || nchw || part.out.movedim(1, -1).is_contiguous();
    const int64_t unit = nchw ? int64_t{kPanelBytes} : kWidestAccess;
    return kernel(kConvolveOnWarpgroups, aligned && is_dense && line * c10::elementSize(written) % unit == 0);
  };
  const auto run = [&](const TileChoice& choice) {
    const auto [config, split] = choice;
    const Tensor partials = split.count > 1 ? empty_splits(part.out, split.count, nchw) : Tensor();
    const Tensor& target = partials.defined() ? partials : part.out;
    TiledConvolutionParams params = make_params(part, images, filters, split);
    params.out = image_strides<uint32_t>(target, partials.defined() ? 1 : 0, part.out.size(1));
    Kernel& kernel = kernel_for(choice);
    const int64_t tiles_m = ceil_div(shape.m, config->bm);
    const int64_t tiles_n = ceil_div(shape.n, config->bn);
    const Size3 tiles{(nchw ? tiles_m : tiles_n) * shape.batch, nchw ? tiles_n : tiles_m, split.count};
    const TileGrid grid(tiles, config->threads, config->on_warpgroups);
    launch_producer(fusable(target, 6), kernel, with_gemm_flops(grid.grid, dtype, shape, config->tensor_core_products),
                    writes(target), reads(images.tensor), reads(weights), reads(partials.defined() ? Tensor() : bias),
                    params, WindowAxes<uint32_t>(part, source).operand(), BiasParams{}, writes(grid.descriptors));
    if (partials.defined()) reduce_splits(part.out, partials, bias);
  };
  run(select_tiles(gemm, kernel_for, run));
}

void correlate(std::span<const Correlation> parts, const Tensor& source, const Tensor& bias) {
  const bool windows = std::ranges::any_of(parts, [&](const Correlation& part) { return needs_windows(part, source); });
  const Images images(source, parts.front().groups(), windows);
  for (const Correlation& part : parts) correlate_part(part, source, images, bias);
}

// See float_weight_gradient_warpgroups.
void float_weight_gradient(const Correlation& whole, const Tensor& source, const Images& images,
                           const TiledGemm& gemm) {
  const GemmShape& shape = gemm.shape;
  Tensor grad = whole.out;
  int64_t plane = plane_size(grad);
  int64_t line = plane;
  if (!grad.is_contiguous() || !is_aligned(grad, kWidestAccess) || plane * grad.element_size() % kPanelBytes != 0) {
    plane = shape.k;
    line = round_up(plane, full_width(grad));
    const Tensor by_channel = whole.out.transpose(0, 1);
    grad = at::empty({by_channel.size(0), line}, grad.options());
    grad.narrow(1, 0, plane).view(by_channel.sizes()).copy_(by_channel);
  }
  const auto kernel_for = [&](const TileChoice& choice) -> Kernel& {
    return instantiate(kFloatWeightGradient, choice.config->type.c_str(),
                       images.loader(needs_windows(whole, source), whole.rank()), whole.rank());
  };
  const auto run = [&](const TileChoice& choice) {
    const Tensor partials =
        at::empty({shape.batch, choice.split.count, shape.m, partial_row_stride(shape.n)}, grad.options());
    const TileGrid grid(choice.tiles(shape) * shape.batch * choice.split.count, choice.config->threads, true);
    launch(kernel_for(choice), with_gemm_flops(grid.grid, at::kFloat, shape, 1), writes(partials), reads(images.tensor),
           reads(grad), make_params(whole, images, shape.n, choice.split),
           WindowAxes<uint32_t>(whole, source).operand(), writes(grid.descriptors), static_cast<uint32_t>(plane),
           static_cast<uint32_t>(line));
    reduce_splits(whole.filters, as_split_filters(partials.mT(), whole.filters, images.channels));
  };
  run(select_tiles(gemm, kernel_for, run));
}

void weight_gradient(const Correlation& whole, const Tensor& source) {
  const ScalarType dtype = source.scalar_type();
  const bool windows = needs_windows(whole, source);
  const Images images(source, whole.groups(), windows);
  TiledGemm gemm{.kernel = "weight gradient",
                 .dtype = dtype,
                 .precision = convolution_precision(dtype),
                 .shape = {.batch = whole.groups(),
                           .m = whole.taps() * images.channels,
                           .n = whole.filter_count(),
                           .k = whole.pixels()},
                 .unaligned = false,
                 .max_splits = current_profile().convolution.max_weight_gradient_splits,
                 .variant = {whole.taps(), images.width, images.nchw, 0},
                 .a = images.source(windows, true),
                 .b = {.kind = TileSource::Kind::Bulk}};
  if (dtype == at::kFloat && suits_warpgroups(gemm)) return float_weight_gradient(whole, source, images, gemm);

  const Images grad(whole.out, whole.groups(), false);
  gemm.shape.n = std::exchange(gemm.shape.m, grad.channels);
  gemm.b = std::exchange(gemm.a, grad.source(false, true));
  gemm.variant.back() = grad.nchw ? 1 : 0;
  const GemmShape& shape = gemm.shape;

  const auto kernel_for = [&](const TileChoice& choice) -> Kernel& {
    return instantiate(choice.config->on_warpgroups ? kWeightGradientOnWarpgroups : kWeightGradient,
                       choice.config->type.c_str(), images.loader(windows, whole.rank()),
                       grad.loader(false, whole.rank()), whole.rank());
  };
  const auto run = [&](const TileChoice& choice) {
    const auto [config, split] = choice;
    const Tensor partials = at::empty({shape.batch, split.count, shape.m, partial_row_stride(shape.n)},
                                      source.options().dtype(at::toOpMathType(dtype)));
    Kernel& kernel = kernel_for(choice);
    const Size3 tiles{ceil_div(shape.m, config->bm) * shape.batch, ceil_div(shape.n, config->bn), split.count};
    const TileGrid grid(tiles, config->threads, config->on_warpgroups);
    launch(kernel, with_gemm_flops(grid.grid, dtype, shape, config->tensor_core_products), writes(partials),
           reads(images.tensor), reads(grad.tensor), make_params(whole, images, shape.m, split),
           WindowAxes<uint32_t>(whole, source).operand(), writes(grid.descriptors));
    reduce_splits(whole.filters, as_split_filters(partials, whole.filters, images.channels));
  };
  run(select_tiles(gemm, kernel_for, run));
}

}  // namespace

const ConvolutionMethod kTiledConvolution{correlate, weight_gradient};

}  // namespace ingot
