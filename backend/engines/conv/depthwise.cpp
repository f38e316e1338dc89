// The host's side of kernels/conv/depthwise.metal and depthwise_runs.metal, which read images of any strides in place.
#include <ATen/OpMathType.h>

#include <algorithm>
#include <optional>

#include "backend/engines/conv/methods.h"
#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

const KernelTemplate kConvolve("conv/depthwise.metal", "convolve_depthwise");
const KernelTemplate kWeightGradient("conv/depthwise.metal", "weight_gradient_depthwise");
const KernelTemplate kConvolveRuns("conv/depthwise_runs.metal", "convolve_runs");
const KernelTemplate kWeightGradientRuns("conv/depthwise_runs.metal", "weight_gradient_runs");

bool is_made_of_packs(const Tensor& images, int64_t width) {
  for (int64_t axis = 0; axis < images.dim(); ++axis) {
    if (axis != 1 && images.size(axis) > 1 && images.stride(axis) % width != 0) return false;
  }
  return images.stride(1) == 1 && images.size(1) % width == 0 && is_aligned(images, kWidestAccess);
}

// The outputs that a thread of the register-tiled kernels takes down a column, or 1 where those do not apply.
int64_t run_length(const Correlation& part, const Tensor& source) {
  constexpr int64_t kMaxTaps = 9;
  constexpr int64_t kShortRun = 4;
  constexpr int64_t kLongRun = 8;
  if (part.axes.size() != 2 || part.channels() * part.filter_count() > 1 || !source.is_floating_point() ||
      source.scalar_type() == at::kDouble) {
    return 1;
  }
  const WindowSteps down = part.axes.front();
  const int64_t rows = part.out.size(2);
  // A bound on all that with_params counts.
  const int64_t largest = std::max({part.largest_index(source), spanned_elements(source), spanned_elements(part.out),
                                    (part.out.numel() + part.out.size(1) * kLongRun) * part.filters.size(4),
                                    part.filters.numel() * kDepthwiseTaps});
  if (down.stride > 2 || std::abs(down.dilation) != 1 || part.filters.size(3) > kMaxTaps || rows < kShortRun ||
      needs_wide_index(largest * 2)) {
    return 1;
  }
  if (down.stride == 2 || rows == kShortRun) return kShortRun;
  return rows % (kLongRun - 1) == 0 ? kLongRun - 1 : kLongRun;  // ImageNet's maps are multiples of 7
}

// How the sums are divided into packs, one for each thread, and the outputs into runs.
struct Packing {
  int64_t sums;
  int64_t run;
  bool packed;
  int64_t width;
  Correlation runs;  // with the first output of each

  Packing(const Correlation& part, const Tensor& source, int64_t sums)
      : sums(sums),
        run(run_length(part, source)),
        width((run > 1 ? 4 : kWidestAccess) / source.element_size()),
        runs(part) {
    packed = part.channels() * part.filter_count() == 1 && is_made_of_packs(source, width) &&
             is_made_of_packs(part.out, width);
    if (!packed) width = sums == 1 || run > 1 ? 1 : 4;
    if (run == 1) return;
    runs.out = part.out.slice(2, 0, std::nullopt, run);
    runs.axes.front().stride *= run;
  }

  int64_t packs() const { return ceil_div(sums, width); }
};

// Calls `body` with the parameters that both kernels need, and their index type.
template <class Body>
void with_params(const Correlation& part, const Tensor& source, const Packing& packing, int64_t teams, Body body) {
  const int64_t largest = std::max({part.largest_index(source), spanned_elements(source), spanned_elements(part.out),
                                    part.filters.numel() * packing.width, teams * kDepthwiseTaps});
  with_index_type(largest, [&]<class Index>(Index) {
    DepthwiseParams<Index> params{};
    params.source = image_strides<Index>(source);
    params.out = image_strides<Index>(part.out);
    params.channels = make_divider<Index>(part.channels());
    params.filters = make_divider<Index>(part.filter_count());
    params.sums = packing.sums;
    params.taps = part.taps();
    params.pixels = packing.runs.pixels();
    params.teams = teams;
    body(params, Index{});
  });
}

// A contiguous layout of the filters, in which their first `leading` axes are innermost and padded to `row_length`.
struct FilterRows {
  at::DimVector strides;
  int64_t size;

  FilterRows(const Tensor& filters, int64_t leading, int64_t row_length) : strides(filters.dim()), size(1) {
    const auto lay_out = [&](int64_t begin, int64_t end) {
      for (int64_t axis = end - 1; axis >= begin; --axis) {
        strides[axis] = size;
        size *= filters.size(axis);
      }
    };
    lay_out(0, leading);
    size = row_length;
    lay_out(leading, filters.dim());
  }
};

void correlate_part(const Correlation& part, const Tensor& source, const Tensor& bias) {
  const Packing packing(part, source, part.out.size(1));
  const FilterRows rows(part.filters, 2, packing.packs() * packing.width);
  const Tensor weights = at::empty({rows.size}, source.options());
  weights.as_strided(part.filters.sizes(), rows.strides).copy_(part.filters);

  const ScalarType dtype = source.scalar_type();
  const int64_t count = packing.packs() * packing.runs.pixels();
  const bool packs_are_inner = part.out.stride(1) == 1;
  with_params(part, source, packing, count, [&]<class Index>(DepthwiseParams<Index>& params, Index) {
    params.packs_are_inner = packs_are_inner ? 1 : 0;
    params.inner = make_divider<Index>(packs_are_inner ? packing.packs() : packing.runs.pixels());
    const auto convolve = [&](Kernel& kernel, const auto&... more) {
      launch_producer(fusable(part.out, 6 + sizeof...(more)), kernel,
                      team_grid(count, 1).with_flops(part.untiled_flops()), writes(part.out), reads(source),
                      reads(weights), reads(bias), params, WindowAxes<Index>(packing.runs, source).operand(), more...,
                      BiasParams{});
    };
    if (packing.run > 1) {
      const WindowSteps down = part.axes.front();
      convolve(instantiate(kConvolveRuns, dtype, bias_epilogue(dtype), packing.width, part.filters.size(3), down.stride,
                           packing.run, down.dilation < 0),
               static_cast<uint32_t>(part.out.size(2)));
    } else {
      convolve(instantiate(kConvolve, dtype, image_loader(dtype), bias_epilogue(dtype), index_type(sizeof(Index) == 8),
                           part.rank(), packing.width, packing.packed));
    }
  });
}

void correlate(std::span<const Correlation> parts, const Tensor& source, const Tensor& bias) {
  for (const Correlation& part : parts) correlate_part(part, source, bias);
}

void weight_gradient(const Correlation& whole, const Tensor& source) {
  constexpr int64_t kMaxPixels = 4096;  // for each thread: a longer serial sum loses accuracy
  const int64_t min_pixels = current_profile().convolution.min_depthwise_pixels;
  const ScalarType dtype = source.scalar_type();
  const Packing packing(whole, source, whole.out.size(1) * whole.channels());
  const int64_t lanes = packing.packed ? 1 : simd_width();
  const bool has_runs = packing.run > 1;
  const int64_t chunks_in_row = ceil_div(whole.filters.size(-1), kDepthwiseTaps);
  const int64_t chunks = has_runs ? whole.filters.size(-1) : whole.taps() / whole.filters.size(-1) * chunks_in_row;
  const int64_t teams = packing.packs() * chunks;
  const int64_t pixels = packing.runs.pixels();
  const int64_t pixels_per_split = lanes * std::clamp(pixels * teams / (threads_to_fill() * (has_runs ? 2 : 1)),
                                                      ceil_div(min_pixels, packing.run), kMaxPixels / packing.run);
  const int64_t splits = ceil_div(pixels, pixels_per_split);

  FilterRows rows(whole.filters, 3, packing.packs() * packing.width);
  const Tensor partials = at::empty({splits, rows.size}, source.options().dtype(at::toOpMathType(dtype)));
  with_params(whole, source, packing, teams * splits, [&]<class Index>(DepthwiseParams<Index>& params, Index) {
    const bool packs_are_inner = packing.packed || !has_runs;
    params.packs_are_inner = packs_are_inner ? 1 : 0;
    params.inner = make_divider<Index>(packs_are_inner ? packing.packs() : chunks);
    const DepthwiseSplit<Index> plan{.chunks_in_row = make_divider<Index>(chunks_in_row),
                                     .chunks = make_divider<Index>(packs_are_inner ? chunks : packing.packs()),
                                     .pixels_per_split = static_cast<Index>(pixels_per_split),
                                     .lanes = static_cast<Index>(lanes)};
    const auto sum = [&](Kernel& kernel, const auto&... more) {
      launch(kernel, team_grid(teams * splits, lanes).with_flops(whole.untiled_flops()), writes(partials),
             reads(source), reads(whole.out), params, plan, WindowAxes<Index>(packing.runs, source).operand(), more...);
    };
    if (has_runs) {
      sum(instantiate(kWeightGradientRuns, dtype, packing.width, whole.filters.size(3), whole.axes.front().stride,
                      packing.run),
          static_cast<uint32_t>(whole.out.size(2)));
    } else {
      sum(instantiate(kWeightGradient, dtype, image_loader(dtype), image_loader(dtype), index_type(sizeof(Index) == 8),
                      whole.rank(), packing.width, packing.packed));
    }
  });
  at::DimVector sizes(whole.filters.sizes());
  sizes.insert(sizes.begin(), splits);
  rows.strides.insert(rows.strides.begin(), rows.size);
  reduce_splits(whole.filters, partials.as_strided(sizes, rows.strides));
}

}  // namespace

const ConvolutionMethod kDepthwiseConvolution{correlate, weight_gradient};

}  // namespace ingot
