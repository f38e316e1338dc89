// The host's side of kernels/conv/depthwise.metal, which reads images of any strides in place.
#include <ATen/OpMathType.h>

#include <algorithm>

#include "backend/engines/conv/methods.h"
#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

const KernelTemplate kConvolve("conv/depthwise.metal", "convolve_depthwise");
const KernelTemplate kWeightGradient("conv/depthwise.metal", "weight_gradient_depthwise");

bool is_made_of_packs(const Tensor& images, int64_t width) {
  for (int64_t axis = 0; axis < images.dim(); ++axis) {
    if (axis != 1 && images.size(axis) > 1 && images.stride(axis) % width != 0) return false;
  }
  return images.stride(1) == 1 && images.size(1) % width == 0 && is_aligned(images, kWidestAccess);
}

// How `sums` sums are divided into packs, one for each thread.
struct Packing {
  int64_t sums;
  bool packed;
  int64_t width;

  Packing(const Correlation& part, const Tensor& source, int64_t sums)
      : sums(sums), width(kWidestAccess / source.element_size()) {
    packed = part.channels() * part.filter_count() == 1 && is_made_of_packs(source, width) &&
             is_made_of_packs(part.out, width);
    if (!packed) width = sums == 1 ? 1 : 4;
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
    params.pixels = part.pixels();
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
  const int64_t count = packing.packs() * part.pixels();
  const bool packs_are_inner = part.out.stride(1) == 1;
  with_params(part, source, packing, count, [&]<class Index>(DepthwiseParams<Index>& params, Index) {
    params.packs_are_inner = packs_are_inner ? 1 : 0;
    params.inner = make_divider<Index>(packs_are_inner ? packing.packs() : part.pixels());
    launch(instantiate(kConvolve, dtype, image_loader(dtype), bias_epilogue(dtype), index_type(sizeof(Index) == 8),
                       part.rank(), packing.width, packing.packed),
           team_grid(count, 1).with_flops(part.untiled_flops()), writes(part.out), reads(source), reads(weights),
           reads(bias), params, WindowAxes<Index>(part, source).operand(), BiasParams{});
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
  const int64_t chunks_in_row = ceil_div(whole.filters.size(-1), kDepthwiseTaps);
  const int64_t chunks = whole.taps() / whole.filters.size(-1) * chunks_in_row;
  const int64_t teams = packing.packs() * chunks;
  const int64_t pixels_per_split =
      lanes * std::clamp(whole.pixels() * teams / threads_to_fill(), min_pixels, kMaxPixels);
  const int64_t splits = ceil_div(whole.pixels(), pixels_per_split);

  FilterRows rows(whole.filters, 3, packing.packs() * packing.width);
  const Tensor partials = at::empty({splits, rows.size}, source.options().dtype(at::toOpMathType(dtype)));
  with_params(whole, source, packing, teams * splits, [&]<class Index>(DepthwiseParams<Index>& params, Index) {
    params.inner = make_divider<Index>(packing.packs());
    const DepthwiseSplit<Index> plan{.chunks_in_row = make_divider<Index>(chunks_in_row),
                                     .chunks = make_divider<Index>(chunks),
                                     .pixels_per_split = static_cast<Index>(pixels_per_split),
                                     .lanes = static_cast<Index>(lanes)};
    Kernel& kernel = instantiate(kWeightGradient, dtype, image_loader(dtype), image_loader(dtype),
                                 index_type(sizeof(Index) == 8), whole.rank(), packing.width, packing.packed);
    launch(kernel, team_grid(teams * splits, lanes).with_flops(whole.untiled_flops()), writes(partials), reads(source),
           reads(whole.out), params, plan, WindowAxes<Index>(whole, source).operand());
  });
  at::DimVector sizes(whole.filters.sizes());
  sizes.insert(sizes.begin(), splits);
  rows.strides.insert(rows.strides.begin(), rows.size);
  reduce_splits(whole.filters, partials.as_strided(sizes, rows.strides));
}

}  // namespace

const ConvolutionMethod kDepthwiseConvolution{correlate, weight_gradient};

}  // namespace ingot
