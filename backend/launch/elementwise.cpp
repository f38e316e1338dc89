#include "backend/launch/elementwise.h"

#include <bit>

#include "backend/fusion/fusion.h"
#include "backend/launch/argument_types.h"
#include "backend/launch/opmath.h"
#include "backend/launch/random_operand.h"

namespace ingot {
namespace {

using fusion::Node;
using fusion::Term;
using Tensors = std::span<const StridedTensor>;

std::string template_arguments(const Functor& functor, const Node& node, const ChunkPlan& plan, Tensors tensors) {
  using std::to_string;
  std::string text =
      c10::str(functor.name, ", ", index_type(plan.is_wide()), ", ", to_string(plan.rank()), ", ",
               to_string(tensors.size()), ", ", to_string(plan.chunk()), plan.is_interleaved() ? ", true" : ", false");
  for (int i = 0; i < node.count; ++i) {
    const Term& term = node.terms[i];
    if (term.stored != ScalarType::Undefined) check_dtype(functor.op, term.stored, kAllDTypes);
    text += ", engine::";
    if (term.source == fusion::Source::Tensor) {
      text += c10::str(i < node.outputs ? "Out<" : "In<", metal_type(term.stored), ", ", metal_type(term.op_dtype),
                       ", ", pattern_name(tensors[term.tensor].pattern), ", ", to_string(term.tensor), ">");
    } else {
      text += scalar_input_type(term, plan.is_in_order());
    }
    if (i == 0 && node.outputs == 1) text += ", engine::None";
  }
  return text;
}

Kernel& find_kernel(const Functor& functor, const Node& node, const ChunkPlan& plan, Tensors tensors) {
  std::array<uint64_t, 1 + Node::kMaxOutputs + Node::kMaxInputs> key;
  key[0] = (plan.rank() << 8) | (plan.chunk() << 4) | (node.outputs == 2 ? 8 : 0) | (plan.is_wide() ? 4 : 0) |
           (plan.is_interleaved() ? 2 : 0) | (plan.is_in_order() ? 1 : 0);
  for (size_t t = 0; t < tensors.size(); ++t) key[0] |= static_cast<uint64_t>(tensors[t].pattern) << (32 + (2 * t));
  for (int i = 0; i < node.count; ++i) key[i + 1] = std::bit_cast<uint64_t>(node.terms[i]);
  return functor.kernel.find(std::span(key).first(node.count + 1),
                             [&] { return template_arguments(functor, node, plan, tensors); });
}

}  // namespace

Elementwise::Elementwise(const TensorIteratorBase& iter)
    : Elementwise(iter, iter.ninputs() == 0 ? iter.dtype() : iter.common_dtype()) {}

Elementwise::Elementwise(const TensorIteratorBase& iter, ScalarType dtype) : iter_(iter), dtype_(dtype) {
  TORCH_INTERNAL_ASSERT(iter.noutputs() >= 1 && iter.noutputs() <= kMaxOutputs);
  node_.outputs = static_cast<uint8_t>(iter.noutputs());
  for (int i = 0; i < iter.ntensors(); ++i) {
    add(Source::Tensor, iter.dtype(i));
    node_.terms[i].op_dtype = dtype;
  }
}

Elementwise Elementwise::on_bits(const TensorIteratorBase& iter) {
  Elementwise op(iter, bits_dtype(iter.dtype()));
  for (int i = 0; i < op.node_.count; ++i) op.node_.terms[i].stored = bits_dtype(iter.dtype(i));
  return op;
}

Elementwise& Elementwise::add(Source source, ScalarType dtype, Draw draw) {
  TORCH_INTERNAL_ASSERT(node_.count < node_.outputs + Node::kMaxInputs);
  node_.terms[node_.count++] = {source, dtype, dtype, draw};
  return *this;
}

Elementwise& Elementwise::keep_dtype(int input) {
  Term& argument = node_.terms.at(iter_.noutputs() + input);
  argument.op_dtype = argument.stored;
  return *this;
}

Elementwise& Elementwise::scalar(const Scalar& value) {
  return scalar(value, opmath(dtype_));
}

Elementwise& Elementwise::rounded_scalar(const Scalar& value) {
  return scalar(ScalarBytes(ScalarBytes(value, dtype_).data(), dtype_, opmath(dtype_)), opmath(dtype_));
}

Elementwise& Elementwise::scalar(const Scalar& value, ScalarType dtype) {
  return scalar(ScalarBytes(value, dtype), dtype);
}

Elementwise& Elementwise::scalar(const ScalarBytes& value, ScalarType dtype) {
  add(Source::Immediate, dtype);
  values_[node_.count - 1] = value;
  return *this;
}

Elementwise& Elementwise::position() {
  return add(Source::Position);
}

Elementwise& Elementwise::random(Draw draw, const RandomSource& source) {
  random_ = source;
  return add(Source::Random, ScalarType::Undefined, draw);
}

Elementwise& Elementwise::sequence(const RandomSource& source) {
  random_ = source;
  return add(Source::Sequence);
}

Elementwise& Elementwise::errors() {
  return add(Source::Errors);
}

void Elementwise::take_host_operands(HostOperands rule) {
  for (int i = iter_.noutputs(); i < iter_.ntensors(); ++i) {
    if (!iter_.device(i).is_cpu()) continue;
    TORCH_CHECK(iter_.is_scalar(i), "Expected all tensors to be on the same device, but found at least two devices, ",
                iter_.device(), " and cpu!");
    Term& argument = node_.terms[i];
    const ScalarType computed = opmath(argument.op_dtype);
    const ScalarType rounded = rule == HostOperands::Precise ? computed : argument.op_dtype;
    values_[i] = ScalarBytes(iter_.data_ptr(i), argument.stored, rounded);
    if (rounded != computed) values_[i] = ScalarBytes(values_[i].data(), rounded, computed);
    argument = {Source::Immediate, computed, computed};
  }
}

Operand Elementwise::operand(int index, const Functor& functor) const {
  const Term& term = node_.terms[index];
  switch (term.source) {
    case Source::Tensor:
      return index < node_.outputs ? writes(iter_.tensor_base(index)) : reads(iter_.tensor_base(index));
    case Source::Immediate: return bytes(values_[index].data(), c10::elementSize(term.stored));
    case Source::Random:
    case Source::Sequence: return random_operand(random_);
    case Source::Errors: return error_sink(functor.op);
    default: return {};
  }
}

void Elementwise::run(const Functor& functor) {
  const DeviceScope scope(iter_.device());
  check_dtype(functor.op, dtype_, functor.dtypes);
  if (iter_.numel() == 0) return;
  take_host_operands(functor.host_operands);
  node_.file = functor.file;
  node_.functor = functor.name;

  // The plan's two operands come first, and there is always room for two outputs.
  std::array<Operand, 2 + kMaxArguments> operands;
  c10::SmallVector<StridedTensor, kMaxArguments> strided;
  c10::SmallVector<const TensorBase*, kMaxArguments> tensors;
  const int skipped = kMaxOutputs - node_.outputs;
  for (int i = 0; i < node_.count; ++i) {
    Term& term = node_.terms[i];
    term.operand = static_cast<uint8_t>(2 + i + (i < node_.outputs ? 0 : skipped));
    operands[term.operand] = operand(i, functor);
    if (term.source != Source::Tensor) continue;
    term.tensor = static_cast<int8_t>(tensors.size());
    tensors.push_back(&iter_.tensor_base(i));
    StridedTensor& tensor = strided.emplace_back();
    tensor.address = operands[term.operand].span().address;
    tensor.element_size = static_cast<int64_t>(c10::elementSize(term.stored));
    tensor.is_output = i < node_.outputs;
    // Element sizes are powers of two, and a division would be the slowest thing on this path.
    const int shift = std::countr_zero(static_cast<uint64_t>(tensor.element_size));
    for (const int64_t stride : iter_.strides(i)) tensor.strides.push_back(stride >> shift);
  }
  const ChunkPlan plan(iter_.shape(), strided);
  operands[0] = plan.rows();
  operands[1] = plan.outer();
  const Launch plain{find_kernel(functor, node_, plan, strided), plan.grid(),
                     std::span(operands).first(2 + skipped + node_.count)};
  fusion::launch_pointwise(plain, node_, iter_.shape(), strided, tensors);
}

}  // namespace ingot
