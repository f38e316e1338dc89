// The host's side of the elementwise engine (kernels/common/elementwise.h). The functor's arguments are the iterator's
// inputs and then whatever is added here, in order:
//
//   const Functor kLeakyRelu("leaky_relu", "pointwise/activation.metal", "LeakyRelu", kFloats);
//   Elementwise(iter).scalar(slope).run(kLeakyRelu);
#pragma once

#include "backend/device/random_source.h"
#include "backend/fusion/node.h"
#include "backend/launch/scalar_bytes.h"
#include "backend/op.h"

namespace ingot {

// What becomes of a 0-dim CPU tensor, such as a Python number, when the op's dtype is a 16-bit float.
enum class HostOperands : uint8_t { Rounded, Precise };

struct Functor {
  constexpr Functor(const char* op, const char* file, const char* name, DTypes dtypes,
                    HostOperands host_operands = HostOperands::Rounded)
      : op(op), file(file), name(name), dtypes(dtypes), host_operands(host_operands), kernel(file, "elementwise") {}

  std::string_view op;  // begins error messages
  const char* file;
  const char* name;  // of the struct in the file
  DTypes dtypes;
  HostOperands host_operands;
  KernelTemplate kernel;
};

using fusion::Draw;

class Elementwise {
 public:
  // Inputs are converted to `dtype`: by default the iterator's common dtype, or its output's if it has no input.
  explicit Elementwise(const TensorIteratorBase& iter);
  Elementwise(const TensorIteratorBase& iter, ScalarType dtype);
  // Every tensor is seen as integers of its width, so any dtype moves unchanged.
  static Elementwise on_bits(const TensorIteratorBase& iter);

  // Exempts one of the iterator's inputs, such as a mask, from the conversion.
  Elementwise& keep_dtype(int input);

  // In the op's opmath type.
  Elementwise& scalar(const Scalar& value);
  // Rounded to the op's dtype first.
  Elementwise& rounded_scalar(const Scalar& value);
  // In exactly this type.
  Elementwise& scalar(const Scalar& value, ScalarType dtype);
  Elementwise& scalar(const ScalarBytes& value, ScalarType dtype);
  // The element's place in the iteration, as a long.
  Elementwise& position();
  Elementwise& random(Draw draw, const RandomSource& source);
  // A `RandomSequence`, for a functor that draws its own values.
  Elementwise& sequence(const RandomSource& source);
  // A `device ErrorSink*`.
  Elementwise& errors();

  void run(const Functor& functor);

 private:
  using Source = fusion::Source;
  static constexpr int kMaxOutputs = fusion::Node::kMaxOutputs;
  static constexpr int kMaxArguments = kMaxOutputs + fusion::Node::kMaxInputs;

  Elementwise& add(Source source, ScalarType dtype = ScalarType::Undefined, Draw draw = {});
  void take_host_operands(HostOperands rule);
  Operand operand(int index, const Functor& functor) const;

  const TensorIteratorBase& iter_;
  ScalarType dtype_;
  fusion::Node node_;
  std::array<ScalarBytes, kMaxArguments> values_;
  RandomSource random_;
};

// For INGOT_POINTWISE: fills a stub of any signature with a call of `Run`.
template <class Run, class Tag, class... Parameters>
bool fill_stub(at::native::DispatchStub<void (*)(Parameters...), Tag>& stub, Run /*run*/) {
  stub.set_privateuse1_dispatch_ptr(
      // NOLINTNEXTLINE(performance-unnecessary-value-param): the stub fixes the signature
      [](Parameters... parameters) { Run()(std::forward<Parameters>(parameters)...); });
  return true;
}

}  // namespace ingot

// A whole pointwise op: reuses `ops` as INGOT_REUSE does, and fills their stub with a functor from the kernel file that
// the constant `kFile` names. The stub's scalar arguments follow the tensors. The rest are Functor's arguments.
#define INGOT_POINTWISE(ops, stub, ...)                                                        \
  static constinit const Functor stub##_functor(ops, kFile, __VA_ARGS__);                      \
  [[maybe_unused]] static const bool stub##_filled =                                           \
      fill_stub(at::native::stub, [](const TensorIteratorBase& iter, const auto&... scalars) { \
        Elementwise op(iter);                                                                  \
        (op.scalar(scalars), ...);                                                             \
        op.run(stub##_functor);                                                                \
      })
