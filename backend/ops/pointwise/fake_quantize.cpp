// The ops of quantization-aware training, which work on plain float tensors.
#include "generated/ops/pointwise/fake_quantize.h"

#include <ATen/native/quantized/FakeQuantAffine.h>

#include <cmath>

#include "backend/engines/reduce/reduction.h"
#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

constexpr const char* kFile = "pointwise/fake_quantize.metal";
constexpr const char* kObserver = "fused_moving_avg_obs_fake_quant";

constinit const Functor kFakeQuantize("fake_quantize", kFile, "FakeQuantize", kFloats);
constinit const Functor kInputGradient("fake_quantize", kFile, "InputGradient", {at::kFloat});
constinit const Functor kGridGradients("fake_quantize", kFile, "GridGradients", {at::kFloat});
constinit const Functor kObserveRange(kObserver, kFile, "ObserveRange", kFloats);
constinit const Functor kChooseGrid(kObserver, kFile, "ChooseGrid<false>", kFloats);
constinit const Functor kChooseSymmetricGrid(kObserver, kFile, "ChooseGrid<true>", kFloats);

TensorIterator iterate(at::TensorList outputs, at::TensorList inputs) {
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).resize_outputs(false).allow_cpu_scalars(true);
  for (const Tensor& output : outputs) config.add_owned_output(output);
  for (const Tensor& input : inputs) config.add_owned_const_input(input);
  return config.build();
}

// As a 0-dim tensor, which broadcasts to any shape.
Tensor first_of(const Tensor& tensor) {
  TORCH_CHECK(tensor.numel() > 0, "fake_quantize: a scale, zero point or flag must not be empty");
  return tensor.as_strided({}, {});
}

// The inputs are the values, the scale, the zero point and perhaps a flag that enables it.
void quantize(const Tensor& out, const Tensor& mask, at::TensorList inputs, int64_t low, int64_t high) {
  const TensorIterator iter = iterate({out, mask}, inputs);
  Elementwise op(iter, out.scalar_type());
  for (int i = 1; i < iter.ninputs(); ++i) op.keep_dtype(i);
  op.scalar(low).scalar(high).run(kFakeQuantize);
}

void per_tensor(Tensor& out, Tensor& mask, const Tensor& self, float scale, int64_t zero, int64_t low, int64_t high) {
  const TensorIterator iter = iterate({out, mask}, self);
  Elementwise(iter, self.scalar_type())
      .scalar(scale, at::kFloat)
      .scalar(zero, at::kLong)
      .scalar(low)
      .scalar(high)
      .run(kFakeQuantize);
}

void per_tensor_on_device(Tensor& out, Tensor& mask, const Tensor& self, const Tensor& scale, const Tensor& zero,
                          const Tensor& enabled, int64_t low, int64_t high) {
  quantize(out, mask, {self, first_of(scale), first_of(zero).to(at::kInt), first_of(enabled)}, low, high);
}

void per_channel(TensorIterator& iter, TensorIterator& mask_iter, int64_t low, int64_t high) {
  quantize(iter.output(), mask_iter.output(), {iter.input(0), iter.input(1), iter.input(2)}, low, high);
}

// The engine has two outputs, and these iterators three. `grid` is the scale and the zero point, if they are not
// inputs.
void learnable_backward(const TensorIterator& iter, c10::ArrayRef<Scalar> grid, int64_t low, int64_t high,
                        float factor) {
  c10::SmallVector<Tensor, 4> inputs;
  for (int i = 0; i < iter.ninputs(); ++i) inputs.push_back(iter.input(i));
  const auto start = [&](const TensorIterator& part) {
    Elementwise op(part, at::kFloat);
    for (const Scalar& value : grid) op.scalar(value);
    return op.scalar(low).scalar(high);
  };
  start(iterate(iter.output(0), inputs)).run(kInputGradient);
  start(iterate({iter.output(1), iter.output(2)}, inputs)).scalar(factor).run(kGridGradients);
}

void per_tensor_backward(TensorIterator& iter, float scale, float /*inverse*/, int64_t zero, int64_t low, int64_t high,
                         float factor) {
  learnable_backward(iter, {scale, zero}, low, high, factor);
}

void per_channel_backward(TensorIterator& iter, int64_t low, int64_t high, float factor) {
  learnable_backward(iter, {}, low, high, factor);
}

}  // namespace

INGOT_STUB("fake_quantize_per_tensor_affine_cachemask", fake_quant_tensor_cachemask_stub, per_tensor);
INGOT_STUB("_fake_quantize_per_tensor_affine_cachemask_tensor_qparams", fake_quant_tensor_cachemask_tensor_qparams_stub,
           per_tensor_on_device);
INGOT_STUB("fake_quantize_per_channel_affine_cachemask", fake_quant_per_channel_cachemask_stub, per_channel);
INGOT_STUB("_fake_quantize_learnable_per_tensor_affine_backward", fake_quant_grad_learnable_tensor_stub,
           per_tensor_backward);
INGOT_STUB("_fake_quantize_learnable_per_channel_affine_backward", fake_quant_grad_learnable_channel_stub,
           per_channel_backward);
INGOT_REUSE("_fake_quantize_learnable_per_tensor_affine _fake_quantize_learnable_per_channel_affine");

// The flags are read on the device, so the host never waits.
INGOT_IMPL(_fused_moving_avg_obs_fq_helper)(const Tensor& self, const Tensor& observer_on, const Tensor& fake_quant_on,
                                            Tensor& running_min, Tensor& running_max, Tensor& scale, Tensor& zero_point,
                                            double averaging_const, int64_t quant_min, int64_t quant_max,
                                            int64_t ch_axis, bool per_row_fake_quant, bool symmetric_quant) {
  check_dtype(kObserver, self.scalar_type(), kFloats);
  TORCH_CHECK(ch_axis < self.dim(), kObserver, ": ch_axis must be < self.dim()");
  TORCH_CHECK(quant_min <= quant_max, kObserver, ": `quant_min` should be less than or equal to `quant_max`.");
  const int64_t channels = per_row_fake_quant ? self.size(ch_axis) : 1;
  if (per_row_fake_quant && running_min.numel() == 0) {
    running_min.resize_(channels).fill_(INFINITY);
    running_max.resize_(channels).fill_(-INFINITY);
    scale.resize_(channels).fill_(1);
    zero_point.resize_(channels).zero_();
  }
  at::DimVector shape(self.dim(), 1);
  if (per_row_fake_quant) shape[at::maybe_wrap_dim(ch_axis, self.dim())] = channels;
  const auto by_channel = [&](const Tensor& state) {
    TORCH_CHECK(state.numel() == channels, kObserver, ": expected a range, scale and zero point of ", channels,
                " elements, but got ", state.numel());
    return state.view(shape);
  };
  const Tensor minima = by_channel(running_min);
  const Tensor maxima = by_channel(running_max);
  const Tensor scales = by_channel(scale);
  const Tensor zeros = by_channel(zero_point);
  const Tensor enabled = first_of(fake_quant_on);

  const Tensor observed_min = at::empty(shape, self.options());
  const Tensor observed_max = at::empty(shape, self.options());
  DimSet dims = reduced_dims(self, std::nullopt);
  if (per_row_fake_quant) dims.reset(at::maybe_wrap_dim(ch_axis, self.dim()));
  TORCH_CHECK(self.numel() > 0, kObserver, ": an empty tensor has no range to observe");
  reduce(kMinMax, self, dims, observed_min, observed_max);
  const TensorIterator range =
      iterate({minima, maxima}, {minima, maxima, observed_min, observed_max, first_of(observer_on)});
  Elementwise(range, minima.scalar_type()).keep_dtype(4).scalar(averaging_const).run(kObserveRange);

  const TensorIterator grid = iterate({scales, zeros}, {minima, maxima, scales, zeros, enabled});
  Elementwise(grid, at::kFloat)
      .keep_dtype(3)
      .keep_dtype(4)
      .scalar(quant_min, at::kInt)
      .scalar(quant_max, at::kInt)
      .run(symmetric_quant ? kChooseSymmetricGrid : kChooseGrid);

  const Tensor out = at::empty_like(self);
  const Tensor mask = at::empty_like(self, at::kBool);
  quantize(out, mask, {self, scales, zeros, enabled}, quant_min, quant_max);
  return {out, mask};
}

}  // namespace ingot
