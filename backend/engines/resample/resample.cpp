#include "backend/engines/resample/resample.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <numeric>

#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "kernels/resample/params.h"

namespace ingot {
namespace {

const KernelTemplate kCopy("resample/resample.metal", "copy_pixels");
const KernelTemplate kSum("resample/resample.metal", "sum_pixels");
const KernelTemplate kMax("resample/resample.metal", "max_pixels");
const KernelTemplate kSumWhereMax("resample/resample.metal", "sum_where_max");

IntArrayRef leading_sizes(const Tensor& tensor, size_t rank) {
  return tensor.sizes().slice(0, tensor.dim() - rank);
}

IntArrayRef spatial_sizes(const Tensor& tensor, size_t rank) {
  return tensor.sizes().slice(tensor.dim() - rank);
}

void check(const Resampling& how, const Tensor& source, const Tensor& target, const Tensor& indices, bool backward) {
  const size_t rank = how.axes.size();
  const bool sums_copies = backward && how.kind.combine == Combine::Copy;
  check_dtype(how.op, source.scalar_type(), how.kind.dtypes);
  if (sums_copies) check_dtype(how.op, source.scalar_type(), kNumbers);
  TORCH_CHECK(source.scalar_type() == target.scalar_type(), how.op, ": expected dtype ", target.scalar_type(),
              " but got ", source.scalar_type());
  TORCH_CHECK(source.dim() == target.dim() && leading_sizes(source, rank) == leading_sizes(target, rank), how.op,
              ": the batch and channels of shapes ", source.sizes(), " and ", target.sizes(), " differ");
  if (how.kind.combine == Combine::Max) {
    const IntArrayRef sizes = (backward ? source : target).sizes();
    TORCH_CHECK(indices.scalar_type() == at::kLong && indices.sizes() == sizes, how.op,
                ": expected int64 indices of shape ", sizes, " but got ", indices.scalar_type(), " ", indices.sizes());
  }
  at::assert_no_internal_overlap(target);
  at::assert_no_overlap(target, source);
}

at::MemoryFormat choose_format(const Tensor& target, size_t rank) {
  const bool batched = static_cast<size_t>(target.dim()) == rank + 2;
  return batched && !target.is_contiguous() ? target.suggest_memory_format() : at::MemoryFormat::Contiguous;
}

// Where the kernel writes a result: in place if it can.
Tensor stand_in(const Tensor& result, at::MemoryFormat format) {
  return result.is_contiguous(format) ? result : at::empty_like(result, format);
}

// A bound on the offsets, and on the coordinates that windows compute, with room for their sign.
int64_t largest_index(const Resampling& how, const Tensor& input, const Tensor& output) {
  int64_t largest = std::max(input.numel(), output.numel());
  const bool adaptive = std::string_view(how.kind.forward) == "Adaptive";
  auto dim = input.dim() - static_cast<int64_t>(how.axes.size());
  for (const WindowAxis& axis : how.axes) {
    const int64_t in = input.size(dim);
    const int64_t out = output.size(dim++);
    const int64_t reach = in + out + std::abs(axis.padding) + axis.stride + (axis.taps * axis.dilation);
    largest = std::max({largest, 2 * reach, adaptive ? in * out : 0});
  }
  return largest;
}

template <class Index>
std::array<ResampleAxis<Index>, 3> axis_params(const Resampling& how, const Tensor& input, const Tensor& output) {
  std::array<ResampleAxis<Index>, 3> axes{};
  const size_t rank = how.axes.size();
  for (size_t i = 0; i < rank; ++i) {
    const WindowAxis& axis = how.axes[i];
    axes[i] = {.scale = real_argument(axis.scale),
               .input = make_divider<Index>(spatial_sizes(input, rank)[i]),
               .output = make_divider<Index>(spatial_sizes(output, rank)[i]),
               .stride = make_divider<Index>(axis.stride),
               .dilation = make_divider<Index>(axis.dilation),
               .taps = static_cast<Index>(axis.taps),
               .padding = static_cast<Index>(axis.padding)};
  }
  return axes;
}

const KernelTemplate& choose_kernel(Combine combine, bool backward) {
  if (combine == Combine::Max) return backward ? kSumWhereMax : kMax;
  return combine == Combine::Copy && !backward ? kCopy : kSum;
}

// All tensors are dense, in the same format.
void launch_dense(const Resampling& how, const Tensor& source, const Tensor& target, const Tensor& indices,
                  bool backward, bool channels_last) {
  const size_t rank = how.axes.size();
  const Tensor& input = backward ? target : source;
  const Tensor& output = backward ? source : target;
  const int64_t channels = channels_last ? target.size(1) : 1;
  const int64_t outer = c10::multiply_integers(leading_sizes(target, rank)) / channels;
  const bool indices_aligned = !indices.defined() || is_aligned(indices, kWidestAccess);
  const int64_t width = indices_aligned ? std::gcd(channels, pack_width({source, target})) : 1;
  const int64_t count = c10::multiply_integers(spatial_sizes(target, rank)) *
                        (channels_last ? outer * channels / width : ceil_div(outer, kPlanesPerThread));

  const KernelTemplate& kernel = choose_kernel(how.kind.combine, backward);
  const ScalarType dtype = &kernel == &kCopy ? bits_dtype(source.scalar_type()) : source.scalar_type();
  with_index_type(largest_index(how, input, output), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    const ResampleParams<Index> params{.packs = make_divider<Index>(channels / width),
                                       .outer = static_cast<Index>(outer),
                                       .threads = static_cast<Index>(count),
                                       .align_corners = how.align_corners,
                                       .count_padding = how.count_padding};
    const auto axes = axis_params<Index>(how, input, output);
    constexpr double kFlopsPerTap = 16;  // most of it on addresses
    double flops = kFlopsPerTap * static_cast<double>(output.numel());
    for (const WindowAxis& axis : how.axes) flops *= static_cast<double>(std::max<int64_t>(axis.taps, 1));
    launch(kernel(dtype, backward ? how.kind.backward : how.kind.forward, backward, rank, channels_last ? width : 0,
                  index_type(wide)),
           flat_threads(count, wide).with_flops(flops), reads(source), writes(target),
           backward ? reads(indices) : writes(indices), params, bytes(axes.data(), rank * sizeof axes[0]));
  });
}

void run(const Resampling& how, const Tensor& source, const Tensor& target, const Tensor& indices, bool backward) {
  check(how, source, target, indices, backward);
  if (target.numel() == 0) return;
  if (source.numel() == 0) {
    TORCH_CHECK(backward, how.op, ": expected a non-empty input, but got shape ", source.sizes());
    target.zero_();
    return;
  }
  const at::MemoryFormat format = choose_format(target, how.axes.size());
  const Tensor dense_target = stand_in(target, format);
  Tensor dense_indices;
  if (indices.defined()) dense_indices = backward ? indices.contiguous(format) : stand_in(indices, format);
  launch_dense(how, source.contiguous(format), dense_target, dense_indices, backward,
               format != at::MemoryFormat::Contiguous);
  if (!dense_target.is_same(target)) target.copy_(dense_target);
  if (!backward && !dense_indices.is_same(indices)) indices.copy_(dense_indices);
}

}  // namespace

void Resampling::forward(const Tensor& input, const Tensor& output, const Tensor& indices) const {
  run(*this, input, output, indices, false);
}

void Resampling::backward(const Tensor& grad_output, const Tensor& grad_input, const Tensor& indices) const {
  run(*this, grad_output, grad_input, indices, true);
}

at::DimVector with_last_sizes(const Tensor& tensor, IntArrayRef last) {
  at::DimVector sizes(leading_sizes(tensor, last.size()));
  sizes.append(last.begin(), last.end());
  return sizes;
}

}  // namespace ingot
