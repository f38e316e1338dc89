// Ops that fill a tensor from a distribution, and rrelu.
#include "backend/ops/random/random.h"

#include <ATen/Dispatch_v2.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/leaky_relu.h>

#include <cmath>

#include "generated/ops/random/random.h"

namespace ingot {
namespace {

using Generator = std::optional<at::Generator>;

constexpr const char* kFile = "random/random.metal";

constinit const Functor kUniform("uniform_", kFile, "Uniform", kFloats);
constinit const Functor kNormal("normal_", kFile, "Normal", kFloats);
constinit const Functor kLogNormal("log_normal_", kFile, "LogNormal", kFloats);
constinit const Functor kExponential("exponential_", kFile, "Exponential", kFloats);
constinit const Functor kCauchy("cauchy_", kFile, "Cauchy", kFloats);
constinit const Functor kGeometric("geometric_", kFile, "Geometric", kReals);
constinit const Functor kUniformInteger("random_", kFile, "UniformInteger", kReals | kBools);
constinit const Functor kBernoulli("bernoulli_", kFile, "Bernoulli", kReals | kBools);
constinit const Functor kBernoulliEach("bernoulli_", kFile, "BernoulliEach", kFloats);
constinit const Functor kRandomLeakyRelu("rrelu_with_noise", kFile, "RandomLeakyRelu", kFloats);

Elementwise drawing_bits(const TensorIteratorBase& iter, const Generator& generator) {
  return drawing(iter, iter.dtype() == at::kDouble ? Draw::Bits64 : Draw::Bits32, generator);
}

Elementwise drawing_normal(const TensorIteratorBase& iter, const Generator& generator) {
  return drawing(iter, iter.dtype() == at::kDouble ? Draw::NormalDouble : Draw::NormalFloat, generator);
}

// NOLINTBEGIN(performance-unnecessary-value-param): the stubs' signatures
void uniform(TensorIteratorBase& iter, double from, double to, Generator generator) {
  check_dtype(kUniform.op, iter.dtype(), kUniform.dtypes);
  drawing_bits(iter, generator).rounded_scalar(from).scalar(to - from).scalar(to, iter.dtype()).run(kUniform);
}

void normal(const TensorBase& self, double mean, double deviation, Generator generator) {
  drawing_normal(TensorIterator::borrowing_nullary_op(self), generator).scalar(mean).scalar(deviation).run(kNormal);
}

void log_normal(TensorIteratorBase& iter, double mean, double deviation, Generator generator) {
  drawing_normal(iter, generator).scalar(mean).scalar(deviation).run(kLogNormal);
}

void exponential(TensorIteratorBase& iter, double rate, Generator generator) {
  const double smallest = iter.dtype() == at::kHalf ? 0x1p-24 : 0;
  drawing_bits(iter, generator).scalar(rate).scalar(smallest).run(kExponential);
}

void cauchy(TensorIteratorBase& iter, double median, double scale, Generator generator) {
  drawing_bits(iter, generator).scalar(median).scalar(scale).run(kCauchy);
}

void geometric(TensorIteratorBase& iter, double p, Generator generator) {
  const ScalarType dtype = iter.dtype() == at::kDouble ? at::kDouble : at::kFloat;
  drawing_bits(iter, generator).scalar(std::log1p(-p), dtype).run(kGeometric);
}

void random_from_to(TensorIteratorBase& iter, uint64_t range, int64_t base, Generator generator) {
  drawing(iter, Draw::Bits64, generator).scalar(range, at::kUInt64).scalar(base, at::kLong).run(kUniformInteger);
}

void random_full_range(TensorIteratorBase& iter, Generator generator) {
  random_from_to(iter, 0, 0, std::move(generator));
}

// Uniform integers from 0 to the end of the range in which the dtype holds every integer.
void random_default_range(TensorIteratorBase& iter, Generator generator) {
  const uint64_t range = AT_DISPATCH_V2(iter.dtype(), "random_", AT_WRAP([] {
                                          using Limits = std::numeric_limits<scalar_t>;
                                          const uint64_t last = ~uint64_t{0} >> (64 - Limits::digits);
                                          return last + (Limits::is_integer ? 1 : 2);
                                        }),
                                        AT_EXPAND(AT_ALL_TYPES), AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES), at::kBool,
                                        at::kHalf, at::kBFloat16);
  random_from_to(iter, range, 0, std::move(generator));
}

void bernoulli(const TensorBase& self, double p, Generator generator) {
  drawing(TensorIterator::borrowing_nullary_op(self), Draw::Bits32, generator)
      .scalar(odds(p), at::kLong)
      .run(kBernoulli);
}

void bernoulli_each(const TensorBase& self, const TensorBase& p, Generator generator) {
  const Tensor probabilities = Tensor(p).to(self.device());
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).resize_outputs(false).add_output(self).add_const_input(probabilities);
  drawing(config.build(), Draw::Bits32, generator).errors().run(kBernoulliEach);
}
// NOLINTEND(performance-unnecessary-value-param)

Tensor& rrelu(const Tensor& self, const Tensor& noise, const Scalar& lower, const Scalar& upper, bool training,
              const Generator& generator, Tensor& out) {
  TORCH_CHECK(self.sizes() == noise.sizes(),
              "noise tensor shape must match self tensor shape. Got self.shape = ", self.sizes(),
              " noise.shape = ", noise.sizes());
  if (!training) return at::leaky_relu_out(out, self, (lower.toDouble() + upper.toDouble()) / 2);
  check_dtype(kRandomLeakyRelu.op, self.scalar_type(), kFloats);
  drawing_bits(at::TensorIteratorConfig().add_output(out).add_output(noise).add_const_input(self).build(), generator)
      .scalar(lower)
      .scalar(upper.toDouble() - lower.toDouble())
      .scalar(0, self.scalar_type())
      .run(kRandomLeakyRelu);
  return out;
}

}  // namespace

INGOT_STUB("uniform_", uniform_stub, uniform);
INGOT_STUB("normal", normal_stub, normal);
INGOT_STUB("log_normal_", log_normal_stub, log_normal);
INGOT_STUB("exponential_", exponential_stub, exponential);
INGOT_STUB("cauchy_", cauchy_stub, cauchy);
INGOT_STUB("geometric_", geometric_stub, geometric);
INGOT_STUB("random", random_from_to_stub, random_from_to);
INGOT_STUB("random", random_full_64_bits_range_stub, random_full_range);
INGOT_STUB("random", random_stub, random_default_range);
INGOT_STUB("bernoulli", bernoulli_scalar_stub, bernoulli);
INGOT_STUB("bernoulli", bernoulli_tensor_stub, bernoulli_each);

// NOLINTBEGIN(performance-unnecessary-value-param): the ops' signatures
INGOT_IMPL(rrelu_with_noise, out)(const Tensor& self, Tensor& noise, const Scalar& lower, const Scalar& upper,
                                  bool training, Generator generator, Tensor& out) {
  return rrelu(self, noise, lower, upper, training, generator, out);
}

INGOT_IMPL(rrelu_with_noise)(const Tensor& self, Tensor& noise, const Scalar& lower, const Scalar& upper, bool training,
                             Generator generator) {
  Tensor out = at::empty(self.sizes(), self.options());
  return rrelu(self, noise, lower, upper, training, generator, out);
}

INGOT_IMPL(rrelu_with_noise_)(Tensor& self, Tensor& noise, const Scalar& lower, const Scalar& upper, bool training,
                              Generator generator) {
  return rrelu(self, noise, lower, upper, training, generator, self);
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace ingot
