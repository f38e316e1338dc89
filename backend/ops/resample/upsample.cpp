// F.interpolate. The sizes are read from the tensors, which PyTorch has shaped by then.
#include "generated/ops/resample/upsample.h"

#include "backend/engines/resample/resample.h"
#include "backend/op.h"
#include "backend/torch_version.h"

namespace ingot {
namespace {

constexpr DTypes kNearestDTypes = kFloats | DTypes{at::kByte};
constexpr WindowKind kNearest{"Nearest", "NearestGradient", Combine::Copy, kNearestDTypes};
constexpr WindowKind kNearestExact{"NearestExact", "NearestExactGradient", Combine::Copy, kNearestDTypes};
constexpr WindowKind kLinear{"Linear", "LinearGradient", Combine::Sum, kFloats};
constexpr WindowKind kCubic{"Cubic", "CubicGradient", Combine::Sum, kFloats};
constexpr WindowKind kSmoothLinear{"SmoothLinear", "SmoothLinearGradient", Combine::Sum, kFloats};
constexpr WindowKind kSmoothCubic{"SmoothCubic", "SmoothCubicGradient", Combine::Sum, kFloats};

using Scale = std::optional<double>;

struct Interpolation {
  const char* op;
  const WindowKind& kind;
  c10::SmallVector<Scale, 3> factors;
  bool align_corners = false;

  void forward(const Tensor& input, const Tensor& output) const { between(input, output).forward(input, output); }
  void backward(const Tensor& grad_output, const Tensor& grad_input) const {
    between(grad_input, grad_output).backward(grad_output, grad_input);
  }

  Resampling between(const Tensor& input, const Tensor& output) const {
    Resampling how{op, kind, {}, align_corners};
    int64_t dim = 2;
    for (const Scale& factor : factors) {
      const auto in = static_cast<double>(input.size(dim));
      const auto out = static_cast<double>(output.size(dim++));
      // An axis that keeps its size is copied whatever its factor, except that bicubic copies only whole images.
      const bool copied = &kind == &kCubic ? input.sizes() == output.sizes() : in == out;
      double scale = in / out;
      if (align_corners) {
        scale = out > 1 ? (in - 1) / (out - 1) : 0;
      } else if (factor.value_or(0) > 0) {
        scale = 1 / *factor;
      }
      how.axes.push_back({.scale = copied ? 1 : scale});
    }
    return how;
  }
};

}  // namespace

INGOT_IMPL(upsample_nearest1d, out)
(const Tensor& self, IntArrayRef, Scale scales, const Tensor& out) {
  Interpolation{"upsample_nearest1d", kNearest, {scales}}.forward(self, out);
}

INGOT_IMPL(upsample_nearest1d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, Scale scales, const Tensor& grad_input) {
  Interpolation{"upsample_nearest1d_backward", kNearest, {scales}}.backward(grad_output, grad_input);
}

INGOT_IMPL(upsample_nearest2d, out)
(const Tensor& self, IntArrayRef, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_nearest2d", kNearest, {scales_h, scales_w}}.forward(self, out);
}

INGOT_IMPL(upsample_nearest2d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, Scale scales_h, Scale scales_w, const Tensor& grad_input) {
  Interpolation{"upsample_nearest2d_backward", kNearest, {scales_h, scales_w}}.backward(grad_output, grad_input);
}

INGOT_IMPL(upsample_nearest3d, out)
(const Tensor& self, IntArrayRef, Scale scales_d, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_nearest3d", kNearest, {scales_d, scales_h, scales_w}}.forward(self, out);
}

INGOT_IMPL(upsample_nearest3d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, Scale scales_d, Scale scales_h, Scale scales_w,
 const Tensor& grad_input) {
  Interpolation{"upsample_nearest3d_backward", kNearest, {scales_d, scales_h, scales_w}}.backward(grad_output,
                                                                                                  grad_input);
}

INGOT_IMPL(_upsample_nearest_exact1d, out)
(const Tensor& self, IntArrayRef, Scale scales, const Tensor& out) {
  Interpolation{"upsample_nearest_exact1d", kNearestExact, {scales}}.forward(self, out);
}

INGOT_IMPL(_upsample_nearest_exact1d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, Scale scales, const Tensor& grad_input) {
  Interpolation{"upsample_nearest_exact1d_backward", kNearestExact, {scales}}.backward(grad_output, grad_input);
}

INGOT_IMPL(_upsample_nearest_exact2d, out)
(const Tensor& self, IntArrayRef, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_nearest_exact2d", kNearestExact, {scales_h, scales_w}}.forward(self, out);
}

INGOT_IMPL(_upsample_nearest_exact2d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, Scale scales_h, Scale scales_w, const Tensor& grad_input) {
  Interpolation{"upsample_nearest_exact2d_backward", kNearestExact, {scales_h, scales_w}}.backward(grad_output,
                                                                                                   grad_input);
}

INGOT_IMPL(_upsample_nearest_exact3d, out)
(const Tensor& self, IntArrayRef, Scale scales_d, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_nearest_exact3d", kNearestExact, {scales_d, scales_h, scales_w}}.forward(self, out);
}

INGOT_IMPL(_upsample_nearest_exact3d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, Scale scales_d, Scale scales_h, Scale scales_w,
 const Tensor& grad_input) {
  Interpolation{"upsample_nearest_exact3d_backward", kNearestExact, {scales_d, scales_h, scales_w}}.backward(
      grad_output, grad_input);
}

INGOT_IMPL(upsample_linear1d, out)
(const Tensor& self, IntArrayRef, bool align_corners, Scale scales, const Tensor& out) {
  Interpolation{"upsample_linear1d", kLinear, {scales}, align_corners}.forward(self, out);
}

INGOT_IMPL(upsample_linear1d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, bool align_corners, Scale scales, const Tensor& grad_input) {
  Interpolation{"upsample_linear1d_backward", kLinear, {scales}, align_corners}.backward(grad_output, grad_input);
}

INGOT_IMPL(upsample_bilinear2d, out)
(const Tensor& self, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_bilinear2d", kLinear, {scales_h, scales_w}, align_corners}.forward(self, out);
}

INGOT_IMPL(upsample_bilinear2d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w,
 const Tensor& grad_input) {
  Interpolation{"upsample_bilinear2d_backward", kLinear, {scales_h, scales_w}, align_corners}.backward(grad_output,
                                                                                                       grad_input);
}

INGOT_IMPL(upsample_trilinear3d, out)
(const Tensor& self, IntArrayRef, bool align_corners, Scale scales_d, Scale scales_h, Scale scales_w,
 const Tensor& out) {
  Interpolation{"upsample_trilinear3d", kLinear, {scales_d, scales_h, scales_w}, align_corners}.forward(self, out);
}

INGOT_IMPL(upsample_trilinear3d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, bool align_corners, Scale scales_d, Scale scales_h,
 Scale scales_w, const Tensor& grad_input) {
  Interpolation{"upsample_trilinear3d_backward", kLinear, {scales_d, scales_h, scales_w}, align_corners}.backward(
      grad_output, grad_input);
}

INGOT_IMPL(upsample_bicubic2d, out)
(const Tensor& self, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_bicubic2d", kCubic, {scales_h, scales_w}, align_corners}.forward(self, out);
}

INGOT_IMPL(upsample_bicubic2d_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w,
 const Tensor& grad_input) {
  Interpolation{"upsample_bicubic2d_backward", kCubic, {scales_h, scales_w}, align_corners}.backward(grad_output,
                                                                                                     grad_input);
}

INGOT_IMPL(_upsample_bilinear2d_aa, out)
(const Tensor& self, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_bilinear2d_aa", kSmoothLinear, {scales_h, scales_w}, align_corners}.forward(self, out);
}

INGOT_IMPL(_upsample_bilinear2d_aa_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w,
 const Tensor& grad_input) {
  Interpolation{"upsample_bilinear2d_aa_backward", kSmoothLinear, {scales_h, scales_w}, align_corners}.backward(
      grad_output, grad_input);
}

INGOT_IMPL(_upsample_bicubic2d_aa, out)
(const Tensor& self, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_bicubic2d_aa", kSmoothCubic, {scales_h, scales_w}, align_corners}.forward(self, out);
}

INGOT_IMPL(_upsample_bicubic2d_aa_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w,
 const Tensor& grad_input) {
  Interpolation{"upsample_bicubic2d_aa_backward", kSmoothCubic, {scales_h, scales_w}, align_corners}.backward(
      grad_output, grad_input);
}

#if INGOT_TORCH_AT_LEAST(2, 13)
constexpr WindowKind kLanczos{"Lanczos", "LanczosGradient", Combine::Sum, kFloats};

INGOT_IMPL(_upsample_lanczos2d_aa, out)
(const Tensor& self, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w, const Tensor& out) {
  Interpolation{"upsample_lanczos2d_aa", kLanczos, {scales_h, scales_w}, align_corners}.forward(self, out);
}

INGOT_IMPL(_upsample_lanczos2d_aa_backward, grad_input)
(const Tensor& grad_output, IntArrayRef, IntArrayRef, bool align_corners, Scale scales_h, Scale scales_w,
 const Tensor& grad_input) {
  Interpolation{"upsample_lanczos2d_aa_backward", kLanczos, {scales_h, scales_w}, align_corners}.backward(grad_output,
                                                                                                          grad_input);
}
#endif

}  // namespace ingot
