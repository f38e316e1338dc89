#include "generated/ops/factory/range.h"

#include <ATen/native/RangeUtils.h>
#include <ATen/ops/logspace.h>

#include "backend/launch/elementwise.h"
#include "backend/launch/scalar_bytes.h"

namespace ingot {
namespace {

constinit const Functor kArange("arange", "factory/range.metal", "Arange", kReals);
constinit const Functor kLinspace("linspace", "factory/range.metal", "Linspace", kNumbers);
constinit const Functor kIntegerLinspace("linspace", "factory/range.metal", "IntegerLinspace", kIntegers);
constinit const Functor kLogspace("logspace", "factory/range.metal", "Logspace", kNumbers);

// The widest float that the device has, because an error in the step grows along the range.
ScalarType precise_dtype(const Tensor& out) {
  const ScalarType real = current_device().has(format::Feature::Float64) ? at::kDouble : at::kFloat;
  return out.is_complex() ? c10::toComplexType(real) : real;
}

// An `out` with the right number of elements keeps its shape, and is filled in row-major order.
TensorIterator iterate(Tensor& out, int64_t count) {
  if (out.numel() != count) at::native::resize_output(out, {count});
  at::TensorIteratorConfig config;
  return config.add_output(out).enforce_linear_iteration().check_all_same_dtype(false).resize_outputs(false).build();
}

Tensor& step_from(const Scalar& start, const Scalar& step, int64_t count, Tensor& out) {
  const ScalarType dtype = c10::isIntegralType(out.scalar_type(), false) ? at::kLong : precise_dtype(out);
  const TensorIterator iter = iterate(out, count);
  Elementwise(iter).position().scalar(start, dtype).scalar(step, dtype).run(kArange);
  return out;
}

c10::complex<double> rounded(const Scalar& value, ScalarType dtype) {
  return to_scalar(ScalarBytes(value, dtype).data(), dtype).toComplexDouble();
}

void space_evenly(const Scalar& start, const Scalar& end, int64_t steps, std::optional<double> base, Tensor& out) {
  const Functor& functor = base ? kLogspace : kLinspace;
  TORCH_CHECK(steps >= 0, functor.op, ": number of steps must be non-negative");
  check_dtype(functor.op, out.scalar_type(), kNumbers);
  // Like PyTorch's other devices, it rounds the ends of a range to the dtype first.
  const c10::complex<double> first = steps > 1 ? rounded(start, out.scalar_type()) : start.toComplexDouble();
  const c10::complex<double> last = steps > 1 ? rounded(end, out.scalar_type()) : first;
  const c10::complex<double> step = (last - first) / static_cast<double>(std::max<int64_t>(steps - 1, 1));

  const ScalarType dtype = precise_dtype(out);
  const TensorIterator iter = iterate(out, steps);
  Elementwise op(iter);
  // Truncating a float would turn its rounding error into a wrong integer.
  if (dtype == at::kFloat && kIntegers.contains(out.scalar_type())) {
    if (base) {
      const at::TensorOptions doubles = out.options().dtype(at::kDouble);
      out.copy_(at::logspace(first.real(), last.real(), steps, *base, doubles).view(out.sizes()));
    } else {
      op.position().scalar(start, at::kLong).scalar(end, at::kLong);
      op.scalar(std::max<int64_t>(steps - 1, 1), at::kUInt64).run(kIntegerLinspace);
    }
    return;
  }
  op.position().scalar(first, dtype).scalar(last, dtype).scalar(step, dtype).scalar(steps, at::kLong);
  if (base) op.scalar(*base, dtype);
  op.run(functor);
}

}  // namespace

INGOT_IMPL(arange, start_out)(const Scalar& start, const Scalar& end, const Scalar& step, Tensor& out) {
  TORCH_CHECK_VALUE(out.scalar_type() != at::kLong || step.toLong() != 0, "arange: step must be nonzero");
  const int64_t count = out.scalar_type() == at::kLong ? at::native::compute_arange_size<int64_t>(start, end, step)
                                                       : at::native::compute_arange_size<double>(start, end, step);
  return step_from(start, step, count, out);
}

INGOT_IMPL(range, out)(const Scalar& start, const Scalar& end, const Scalar& step, Tensor& out) {
  at::native::arange_check_bounds(start, end, step);
  if (c10::isIntegralType(out.scalar_type(), false)) {
    TORCH_CHECK(step.toLong() != 0, "range: step must be nonzero");
    return step_from(start, step, ((end.toLong() - start.toLong()) / step.toLong()) + 1, out);
  }
  const double steps = (end.toDouble() - start.toDouble()) / step.toDouble();
  TORCH_CHECK(steps < 0x1p62, "range: invalid size, possible overflow?");
  return step_from(start, step, static_cast<int64_t>(steps + 1), out);
}

INGOT_IMPL(linspace, out)(const Scalar& start, const Scalar& end, int64_t steps, Tensor& out) {
  space_evenly(start, end, steps, std::nullopt, out);
  return out;
}

INGOT_IMPL(logspace, out)(const Scalar& start, const Scalar& end, int64_t steps, double base, Tensor& out) {
  space_evenly(start, end, steps, base, out);
  return out;
}

}  // namespace ingot
