// The host's side of kernels/conv/direct.metal, which reads operands of any strides in place.
#include <ATen/OpMathType.h>

#include "backend/engines/conv/methods.h"

namespace ingot {
namespace {

const KernelTemplate kConvolve("conv/direct.metal", "convolve_direct");
const KernelTemplate kWeightGradient("conv/direct.metal", "weight_gradient_direct");

// Short sums round less, and old lavapipes end a thread's loops after 65535 iterations.
constexpr int64_t kMaxKPerSplit = 4096;

DirectConvolutionParams make_params(const Correlation& part, const Tensor& source, int64_t k) {
  return {.source = image_strides<uint64_t>(source),
          .out = image_strides<uint64_t>(part.out),
          .weights = image_strides<uint64_t>(part.filters, 1),
          .group_stride = static_cast<uint64_t>(part.filters.stride(0)),
          .split_stride = 0,
          .channels = static_cast<uint32_t>(part.channels()),
          .filters = static_cast<uint32_t>(part.filter_count()),
          .taps = static_cast<uint32_t>(part.taps()),
          .pixels = static_cast<uint32_t>(part.pixels()),
          .splits = static_cast<uint32_t>(ceil_div(k, kMaxKPerSplit)),
          .k_per_split = kMaxKPerSplit};
}

Grid make_grid(const Correlation& part, int64_t threads, int64_t splits) {
  return threadgroups(
             {ceil_div(threads, simd_width()), ceil_div(part.filter_count(), kDirectFilters), part.groups() * splits},
             {simd_width()})
      .with_flops(part.untiled_flops());
}

void correlate_part(const Correlation& part, const Tensor& source, const Tensor& bias) {
  DirectConvolutionParams params = make_params(part, source, part.taps() * part.channels());
  const Tensor partials = params.splits > 1 ? empty_splits(part.out, params.splits, true) : Tensor();
  if (partials.defined()) {
    params.out = image_strides<uint64_t>(partials, 1);
    params.split_stride = partials.stride(0);
  }
  const Tensor& target = partials.defined() ? partials : part.out;
  const ScalarType dtype = source.scalar_type();
  launch_producer(fusable(target, 6),
                  instantiate(kConvolve, target.scalar_type(), image_loader(dtype), image_loader(dtype),
                              bias_epilogue(dtype), part.rank(), simd_width()),
                  make_grid(part, part.pixels(), params.splits), writes(target), reads(source), reads(part.filters),
                  reads(partials.defined() ? Tensor() : bias), params, WindowAxes<uint32_t>(part, source).operand(),
                  BiasParams{});
  if (partials.defined()) reduce_splits(part.out, partials, bias);
}

void correlate(std::span<const Correlation> parts, const Tensor& source, const Tensor& bias) {
  for (const Correlation& part : parts) correlate_part(part, source, bias);
}

void weight_gradient(const Correlation& whole, const Tensor& source) {
  const DirectConvolutionParams params = make_params(whole, source, whole.pixels());
  const int64_t filter_size = whole.taps() * whole.channels();
  const Tensor partials = at::empty({whole.groups(), params.splits, whole.filter_count(), filter_size},
                                    source.options().dtype(at::toOpMathType(source.scalar_type())));
  const TemplateType loader = image_loader(source.scalar_type());
  launch(instantiate(kWeightGradient, loader, loader, whole.rank(), simd_width()),
         make_grid(whole, filter_size, params.splits), writes(partials), reads(source), reads(whole.out), params,
         WindowAxes<uint32_t>(whole, source).operand());
  reduce_splits(whole.filters, as_split_filters(partials, whole.filters, whole.channels()));
}

}  // namespace

const ConvolutionMethod kDirectConvolution{correlate, weight_gradient};

}  // namespace ingot
