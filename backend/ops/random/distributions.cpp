// Distributions whose parameters are tensors and whose samplers reject, and the gradients of their variates.
#include "generated/ops/random/distributions.h"

#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>

#include "backend/device/generator.h"
#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

using Generator = std::optional<at::Generator>;

constexpr const char* kFile = "random/distributions.metal";
constexpr const char* kGradientFile = "random/distribution_gradients.metal";

constinit const Functor kGamma("_standard_gamma", kFile, "Gamma", kFloats);
constinit const Functor kLogOfGamma("_sample_dirichlet", kFile, "LogOfGamma", kFloats);
constinit const Functor kPoisson("poisson (expected rate to be non-negative)", kFile, "Poisson", kFloats);
constinit const Functor kBinomial("binomial", kFile, "Binomial", kFloats);
constinit const Functor kGammaGradient("_standard_gamma_grad", kGradientFile, "GammaGradient", kFloats);
constinit const Functor kDirichletGradient("_dirichlet_grad", kGradientFile, "DirichletGradient", kFloats);

// The result is contiguous, so that a position means the same element whatever the inputs' layouts are.
TensorIterator iterate(const Tensor& result, at::TensorList inputs) {
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(result.dtype() == inputs[0].dtype()).resize_outputs(false).add_owned_output(result);
  for (const Tensor& input : inputs) config.add_owned_const_input(input);
  return config.build();
}

TensorIterator iterate(at::TensorList inputs) {
  at::DimVector shape;
  for (const Tensor& input : inputs) shape = at::infer_size_dimvector(shape, input.sizes());
  return iterate(at::empty(shape, inputs[0].options()), inputs);
}

void sample(Elementwise op, const Functor& functor, const Generator& generator) {
  op.position().sequence(next_sequence(generator)).run(functor);
}

// The least normal number, and the greatest below 1.
std::pair<double, double> inside_unit_interval(ScalarType dtype) {
  return AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "gamma", [] {
    using Limits = std::numeric_limits<scalar_t>;
    return std::pair(static_cast<double>(Limits::min()), 1 - (static_cast<double>(Limits::epsilon()) / 2));
  });
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): the ops' signatures
INGOT_IMPL(_standard_gamma)(const Tensor& self, Generator generator) {
  const TensorIterator iter = iterate(self);
  sample(Elementwise(iter).scalar(inside_unit_interval(self.scalar_type()).first), kGamma, generator);
  return iter.output();
}

// Through logarithms, because the gamma variates of small concentrations often all underflow.
INGOT_IMPL(_sample_dirichlet)(const Tensor& self, Generator generator) {
  const auto [low, high] = inside_unit_interval(self.scalar_type());
  const ScalarType precise = at::toOpMathType(self.scalar_type());
  const TensorIterator iter = iterate(at::empty(self.sizes(), self.options().dtype(precise)), self);
  sample(Elementwise(iter, precise), kLogOfGamma, generator);
  return iter.output().softmax(-1).clamp_(low, high).to(self.scalar_type());
}

INGOT_IMPL(poisson)(const Tensor& self, Generator generator) {
  check_dtype("poisson", self.scalar_type(), kFloats);
  const TensorIterator iter = iterate(self);
  sample(Elementwise(iter).errors(), kPoisson, generator);
  return iter.output();
}

INGOT_IMPL(binomial)(const Tensor& count, const Tensor& prob, Generator generator) {
  TORCH_CHECK_VALUE(count.is_floating_point(),
                    "binomial only supports floating-point dtypes for count, got: ", count.scalar_type());
  TORCH_CHECK_VALUE(prob.is_floating_point(),
                    "binomial only supports floating-point dtypes for prob, got: ", prob.scalar_type());
  const TensorIterator iter = iterate({count, prob});
  sample(Elementwise(iter), kBinomial, generator);
  return iter.output();
}
// NOLINTEND(performance-unnecessary-value-param)

INGOT_IMPL(_standard_gamma_grad)(const Tensor& self, const Tensor& output) {
  const TensorIterator iter = iterate({self, output});
  Elementwise(iter).run(kGammaGradient);
  return iter.output();
}

INGOT_IMPL(_dirichlet_grad)(const Tensor& x, const Tensor& alpha, const Tensor& total) {
  const TensorIterator iter = iterate({x, alpha, total});
  Elementwise(iter).run(kDirichletGradient);
  return iter.output();
}

}  // namespace ingot
