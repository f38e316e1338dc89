#include "backend/launch/elementwise.h"

#include <algorithm>
#include <bit>
#include <sstream>

#include "backend/launch/offsets.h"
#include "backend/launch/opmath.h"
#include "backend/launch/random_operand.h"
#include "backend/launch/teams.h"
#include "kernels/common/elementwise_rows.h"

namespace ingot {
namespace {

constexpr int64_t kMaxChunk = 8;
constexpr int64_t kInterleavedChunk = 4;
constexpr int64_t kMinInterleavedRow = 256;  // in shorter rows, too many chunks would be partial

// Element sizes are powers of two, and a division would be the slowest thing on this path.
int64_t in_elements(int64_t bytes, ScalarType dtype) {
  return bytes >> std::countr_zero(c10::elementSize(dtype));
}

}  // namespace

struct Elementwise::Plan {
  int64_t length = 1;  // of a row
  int64_t rows = 1;
  int64_t chunk = 1;
  int64_t shift = 0;
  bool interleaved = false;
  bool wide = false;
  int rank = 0;
  int tensors = 0;
  std::array<int, kMaxOutputs + kMaxInputs> operand_of;  // for each tensor

  bool in_order() const { return rank == 0 && shift == 0 && !interleaved; }
};

Elementwise::Elementwise(const TensorIteratorBase& iter)
    : Elementwise(iter, iter.ninputs() == 0 ? iter.dtype() : iter.common_dtype()) {}

Elementwise::Elementwise(const TensorIteratorBase& iter, ScalarType dtype) : iter_(iter), dtype_(dtype) {
  TORCH_INTERNAL_ASSERT(iter.noutputs() >= 1 && iter.noutputs() <= kMaxOutputs);
  for (int i = 0; i < iter.ntensors(); ++i) {
    add(Source::Tensor, iter.dtype(i));
    arguments_[i].op_dtype = dtype;
  }
}

Elementwise Elementwise::on_bits(const TensorIteratorBase& iter) {
  Elementwise op(iter, bits_dtype(iter.dtype()));
  for (int i = 0; i < op.count_; ++i) op.arguments_[i].stored = bits_dtype(iter.dtype(i));
  return op;
}

Elementwise& Elementwise::add(Source source, ScalarType dtype, uint8_t variant) {
  TORCH_INTERNAL_ASSERT(count_ < iter_.noutputs() + kMaxInputs);
  arguments_[count_++] = {source, dtype, dtype, variant};
  return *this;
}

Elementwise& Elementwise::keep_dtype(int input) {
  Argument& argument = arguments_.at(iter_.noutputs() + input);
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
  values_[count_ - 1] = value;
  return *this;
}

Elementwise& Elementwise::position() {
  return add(Source::Position);
}

Elementwise& Elementwise::random(Draw draw, const RandomSource& source) {
  random_ = source;
  return add(Source::Random, ScalarType::Undefined, static_cast<uint8_t>(draw));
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
    Argument& argument = arguments_[i];
    const ScalarType computed = opmath(argument.op_dtype);
    const ScalarType rounded = rule == HostOperands::Precise ? computed : argument.op_dtype;
    values_[i] = ScalarBytes(iter_.data_ptr(i), argument.stored, rounded);
    if (rounded != computed) values_[i] = ScalarBytes(values_[i].data(), rounded, computed);
    argument = {Source::Immediate, computed, computed, 0};
  }
}

// Chooses the chunks, and each tensor's access pattern.
Elementwise::Plan Elementwise::plan() {
  const IntArrayRef shape = iter_.shape();
  Plan plan;
  plan.length = shape.empty() ? 1 : shape[0];
  for (size_t axis = 1; axis < shape.size(); ++axis) plan.rows *= shape[axis];

  size_t widest = 1;
  for (int i = 0; i < iter_.ntensors(); ++i) {
    if (arguments_[i].source != Source::Tensor) continue;
    plan.operand_of[plan.tensors++] = i;
    widest = std::max(widest, c10::elementSize(arguments_[i].stored));
  }
  plan.chunk = std::min(kMaxChunk, kWidestAccess >> std::countr_zero(widest));

  // Where in a chunk every row of the tensor starts, or -1 if its rows cannot be packed.
  const auto phase = [&](int i) -> int64_t {
    const ScalarType dtype = arguments_[i].stored;
    const IntArrayRef strides = iter_.strides(i);
    if (plan.length > 1 && in_elements(strides[0], dtype) != 1) return -1;
    for (size_t axis = 1; axis < strides.size(); ++axis) {
      if ((in_elements(strides[axis], dtype) & (plan.chunk - 1)) != 0) return -1;
    }
    return in_elements(reinterpret_cast<intptr_t>(iter_.data_ptr(i)), dtype) & (plan.chunk - 1);
  };
  plan.shift = phase(0);
  plan.interleaved = plan.shift < 0;
  if (plan.interleaved) {
    plan.shift = 0;
    plan.chunk = plan.length < kMinInterleavedRow ? 1 : kInterleavedChunk;
  }

  int64_t largest = plan.rows * (plan.length + (2 * plan.chunk));
  for (int t = 0; t < plan.tensors; ++t) {
    const int i = plan.operand_of[t];
    const IntArrayRef strides = iter_.strides(i);
    AccessPattern pattern =
        !plan.interleaved && phase(i) == plan.shift ? AccessPattern::Vector : AccessPattern::Strided;
    if (i >= iter_.noutputs() && plan.length > 1 && strides[0] == 0) pattern = AccessPattern::Broadcast;
    arguments_[i].variant = static_cast<uint8_t>(pattern);

    int64_t last = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
    largest = std::max(largest, in_elements(last, arguments_[i].stored));
  }
  plan.wide = needs_wide_index(largest);
  return plan;
}

std::string Elementwise::template_arguments(const Functor& functor, const Plan& plan) const {
  constexpr std::array kPatterns{"Vector", "Broadcast", "Strided"};
  constexpr std::array kDraws{"RandomBits<uint>", "RandomBits<ulong>", "StandardNormal<float>",
                              "StandardNormal<double>"};
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::boolalpha << functor.name << ", " << index_type(plan.wide) << ", " << plan.rank << ", " << plan.tensors
       << ", " << plan.chunk << ", " << plan.interleaved;
  for (int i = 0, slot = 0; i < count_; ++i) {
    const Argument& argument = arguments_[i];
    if (argument.stored != ScalarType::Undefined) check_dtype(functor.op, argument.stored, kAllDTypes);
    text << ", engine::";
    switch (argument.source) {
      case Source::Tensor:
        text << (i < iter_.noutputs() ? "Out<" : "In<") << metal_type(argument.stored) << ", "
             << metal_type(argument.op_dtype) << ", AccessPattern::" << kPatterns.at(argument.variant) << ", " << slot++
             << ">";
        break;
      case Source::Immediate: text << "Immediate<" << metal_type(argument.stored) << ">"; break;
      case Source::Position: text << "Position"; break;
      case Source::Random: text << "Random<" << kDraws.at(argument.variant) << ", " << plan.in_order() << ">"; break;
      case Source::Sequence: text << "Immediate<RandomSequence>"; break;
      case Source::Errors: text << "Errors"; break;
    }
    if (i == 0 && iter_.noutputs() == 1) text << ", engine::None";
  }
  return text.str();
}

Kernel& Elementwise::find_kernel(const Functor& functor, const Plan& plan) const {
  std::array<uint64_t, 1 + kMaxOutputs + kMaxInputs> key;
  key[0] = (plan.rank << 8) | (plan.chunk << 4) | (iter_.noutputs() == 2 ? 8 : 0) | (plan.wide ? 4 : 0) |
           (plan.interleaved ? 2 : 0) | (plan.in_order() ? 1 : 0);
  for (int i = 0; i < count_; ++i) key[i + 1] = std::bit_cast<uint32_t>(arguments_[i]);
  return functor.kernel.find(std::span(key).first(count_ + 1), [&] { return template_arguments(functor, plan); });
}

template <class Index>
void Elementwise::launch_rows(const Functor& functor, const Plan& plan, Operand outer) const {
  const int64_t chunks = (plan.length + plan.shift + plan.chunk - 1) >> std::countr_zero(uint64_t(plan.chunk));
  Rows<Index, kMaxOutputs + kMaxInputs> rows;
  rows.chunks = plan.rank > 0 ? make_divider<Index>(chunks) : Divider<Index>{static_cast<Index>(chunks), 0, 0};
  rows.threads = static_cast<Index>(chunks * plan.rows);
  rows.length = static_cast<Index>(plan.length);
  rows.shift = static_cast<Index>(plan.shift);
  for (int t = 0; t < plan.tensors; ++t) {
    const int i = plan.operand_of[t];
    rows.strides[t] = plan.length > 1 ? static_cast<Index>(in_elements(iter_.strides(i)[0], arguments_[i].stored)) : 0;
  }

  std::array<Operand, 2 + kMaxOutputs + kMaxInputs> operands;
  operands[0] = bytes(&rows, offsetof(decltype(rows), strides) + (plan.tensors * sizeof(Index)));
  operands[1] = outer;
  for (int i = 0; i < count_; ++i) {
    const bool is_output = i < iter_.noutputs();
    Operand& operand = operands[2 + (is_output ? i : i - iter_.noutputs() + kMaxOutputs)];
    switch (arguments_[i].source) {
      case Source::Tensor: operand = is_output ? writes(iter_.tensor_base(i)) : reads(iter_.tensor_base(i)); break;
      case Source::Immediate: operand = bytes(values_[i].data(), c10::elementSize(arguments_[i].stored)); break;
      case Source::Position: break;
      case Source::Random:
      case Source::Sequence: operand = random_operand(random_); break;
      case Source::Errors: operand = error_sink(functor.op); break;
    }
  }
  dispatch(find_kernel(functor, plan), flat_threads(chunks * plan.rows, plan.wide),
           std::span(operands).first(2 + kMaxOutputs + count_ - iter_.noutputs()));
}

void Elementwise::run(const Functor& functor) {
  const DeviceScope scope(iter_.device());
  check_dtype(functor.op, dtype_, functor.dtypes);
  if (iter_.numel() == 0) return;
  take_host_operands(functor.host_operands);
  Plan layout = plan();

  std::optional<StridedOffsets> outer;
  if (iter_.ndim() > 1) {
    c10::SmallVector<at::DimVector, 4> strides(layout.tensors);
    for (int t = 0; t < layout.tensors; ++t) {
      const int i = layout.operand_of[t];
      for (const int64_t stride : iter_.strides(i).slice(1)) {
        strides[t].push_back(in_elements(stride, arguments_[i].stored));
      }
    }
    outer.emplace(iter_.shape().slice(1), c10::SmallVector<IntArrayRef, 4>(strides.begin(), strides.end()),
                  layout.wide);
    layout.rank = outer->rank();
  }
  const Operand offsets = outer ? outer->operand() : Operand();
  layout.wide ? launch_rows<uint64_t>(functor, layout, offsets) : launch_rows<uint32_t>(functor, layout, offsets);
}

}  // namespace ingot
