// The three families of convolution kernels, and what their host code shares. kernels/conv/params.h has the
// sum that they compute. Filters are viewed as groups x filters x channels x taps...
#pragma once

#include <c10/util/SmallVector.h>
#include <c10/util/accumulate.h>

#include <span>

#include "backend/fusion/fusion.h"
#include "backend/launch/template_type.h"
#include "kernels/conv/params.h"

namespace ingot {

// Tap t of the window at position p lies at origin + p * stride + t * dilation.
struct WindowSteps {
  int64_t stride, dilation, origin;
};

// A cross-correlation into a result, or into one phase of it. For the weight gradient, `out` is read and `filters` is
// written.
struct Correlation {
  Tensor out;
  Tensor filters;
  c10::SmallVector<WindowSteps, kMaxWindowAxes> axes;

  int64_t groups() const { return filters.size(0); }
  int64_t filter_count() const { return filters.size(1); }
  int64_t channels() const { return filters.size(2); }
  int64_t taps() const { return c10::multiply_integers(filters.sizes().slice(3)); }
  int64_t pixels() const { return out.numel() / out.size(1); }
  // A 1-d convolution runs as a 2-d one, which saves compiling kernels.
  int rank() const { return std::max(static_cast<int>(axes.size()), 2); }

  // Of a kernel without tiles, which loads an operand or two for each multiply-add.
  double untiled_flops() const;
  // A bound on the kernels' counts and coordinates. Offsets in memory may be larger.
  int64_t largest_index(const Tensor& source) const;
};

struct ConvolutionMethod {
  // The parts share their source. The bias is undefined, or contiguous and aligned.
  void (*correlate)(std::span<const Correlation> parts, const Tensor& source, const Tensor& bias);
  void (*weight_gradient)(const Correlation& whole, const Tensor& source);
};

// Only depthwise takes 64-bit indices and integers. Tiled writes a strided part only if its channels are last.
extern const ConvolutionMethod kTiledConvolution;
extern const ConvolutionMethod kDirectConvolution;
extern const ConvolutionMethod kDepthwiseConvolution;

inline int64_t spanned_elements(const Tensor& tensor) {
  return static_cast<int64_t>(readable_span(tensor).size / tensor.itemsize());
}

// For the kernels' slots. The epilogue's operands are the bias, which may be null, and a BiasParams.
inline TemplateType bias_epilogue(ScalarType dtype) {
  return TemplateType("Epilogue", TemplateType("Bias", dtype));
}
// For a kernel whose first operand is the result, and whose epilogue has that number.
inline fusion::Producer fusable(const Tensor& out, size_t epilogue_operand) {
  return {.out = out, .out_operand = 0, .epilogue_operand = epilogue_operand};
}
inline TemplateType image_loader(ScalarType dtype) {
  return TemplateType("ImageLoader", dtype);
}

// Dense results in the order of `out`, one for each split.
Tensor empty_splits(const Tensor& out, int64_t splits, bool nchw);

// The reduction of split-K. It sums `partials`, which has the shape of `out` after an axis of splits. The bias runs
// along axis 1 of `out`.
void reduce_splits(const Tensor& out, const Tensor& partials, const Tensor& bias = {});

// Views groups x splits x filters x (taps x `channels`) as splits of `filters`. The channels may be padded.
Tensor as_split_filters(const Tensor& partials, const Tensor& filters, int64_t channels);

// `first` is the axis that counts images.
template <class Index>
ImageStrides<Index> image_strides(const Tensor& tensor, int64_t first = 0, int64_t unit = 1) {
  const auto stride = [&](int64_t axis) { return static_cast<Index>(tensor.stride(axis) / unit); };
  ImageStrides<Index> strides{stride(first), stride(first + 1), {}};
  for (int64_t axis = 0; axis < tensor.dim() - first - 2; ++axis) strides.axes[axis] = stride(-1 - axis);
  return strides;
}

// For a `constant Windows<Index, Rank>&`.
template <class Index>
class WindowAxes {
 public:
  WindowAxes(const Correlation& part, const Tensor& source) : rank_(part.rank()) {
    axes_.fill({.outputs = make_divider<Index>(1), .taps = make_divider<Index>(1), .size = 1});
    for (int64_t axis = 0; axis < std::ssize(part.axes); ++axis) {
      const WindowSteps steps = part.axes.rbegin()[axis];
      axes_[axis] = {.outputs = make_divider<Index>(part.out.size(-1 - axis)),
                     .taps = make_divider<Index>(part.filters.size(-1 - axis)),
                     .size = static_cast<Index>(source.size(-1 - axis)),
                     .stride = static_cast<Index>(steps.stride),
                     .dilation = static_cast<Index>(steps.dilation),
                     .origin = static_cast<Index>(steps.origin)};
    }
  }
  Operand operand() const { return bytes(axes_.data(), rank_ * sizeof(WindowAxis<Index>)); }

 private:
  std::array<WindowAxis<Index>, kMaxWindowAxes> axes_;
  size_t rank_;
};

}  // namespace ingot
