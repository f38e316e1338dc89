// Ops in which each pixel of the result comes from a window along each spatial axis: pooling, upsampling and padding.
// A gradient is such an op too, whose window holds the outputs that read a pixel, so it needs no atomics.
#pragma once

#include <c10/util/SmallVector.h>

#include "backend/aten.h"
#include "backend/launch/checks.h"
#include "backend/launch/dtypes.h"

namespace ingot {

// The reduction over a window's pixels.
enum class Combine : uint8_t { Copy, Sum, Max };

// The names are those of windows in kernels/resample/.
struct WindowKind {
  const char* forward;
  const char* backward;
  Combine combine;
  DTypes dtypes;
};

// kernels/resample/params.h describes these.
struct WindowAxis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  double scale = 0;
};

struct Resampling {
  const char* op;
  WindowKind kind;
  c10::SmallVector<WindowAxis, 3> axes;  // the tensors' last ones, in order
  bool align_corners = false;
  bool count_padding = false;

  // Results must have their shapes already. Their memory format decides how the kernel runs.
  void forward(const Tensor& input, const Tensor& output, const Tensor& indices = {}) const;
  void backward(const Tensor& grad_output, const Tensor& grad_input, const Tensor& indices = {}) const;
};

// The sizes of `tensor` with the last ones replaced.
at::DimVector with_last_sizes(const Tensor& tensor, IntArrayRef last);

}  // namespace ingot
