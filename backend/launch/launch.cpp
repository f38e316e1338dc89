#include "backend/launch/launch.h"

#include <ATen/ops/empty_like.h>

#include "backend/device/allocator.h"
#include "include/ingot/tensor_span.h"

namespace ingot {
namespace {

void check_device(const TensorBase& tensor) {
  if (!tensor.defined()) return;
  const c10::Device current(kIngot, current_device_index());
  TORCH_CHECK(tensor.device() == current,
              "Expected all tensors to be on the same device, but found at least two devices, ", current, " and ",
              tensor.device(), "!");
}

Span span_of(const TensorBase& tensor, Access access) {
  Span span = tensor_span(tensor, access);
  if (span.size > 0 && !tensor.is_cpu()) span.address = device_address(reinterpret_cast<const void*>(span.address));
  return span;
}

}  // namespace

Span readable_span(const TensorBase& tensor) {
  return span_of(tensor, Access::Read);
}

Span writable_span(const TensorBase& tensor) {
  return span_of(tensor, Access::Write);
}

Operand reads(const TensorBase& tensor) {
  check_device(tensor);
  return readable_span(tensor);
}

Operand writes(const TensorBase& tensor) {
  check_device(tensor);
  Operand operand = writable_span(tensor);
  operand.access_ = Access::ReadWrite;
  return operand;
}

uint64_t device_bytes(std::span<const Operand> operands) {
  uint64_t total = 0;
  for (const Operand& operand : operands) {
    if (operand.kind_ == Operand::Kind::Buffer) total += operand.span_.size;
    if (operand.kind_ != Operand::Kind::Indirect) continue;
    for (const Span& span : std::span(static_cast<const Span*>(operand.data_), operand.span_.size)) total += span.size;
  }
  return total;
}

void Operand::bind(Encoder& encoder, uint32_t index) const {
  switch (kind_) {
    case Kind::Buffer: return encoder.set_buffer(index, span_);
    case Kind::Bytes: return encoder.set_bytes(index, data_, span_.size);
    case Kind::ErrorSink: return encoder.set_error_sink(index, {static_cast<const char*>(data_), span_.size});
    case Kind::Indirect:
      for (const Span& span : std::span(static_cast<const Span*>(data_), span_.size)) encoder.use(span, access_);
  }
}

Dense::Dense(const Tensor& tensor, Access access) : access_(access) {
  if (!tensor.defined() || tensor.is_contiguous()) {
    dense_ = tensor;
    return;
  }
  dense_ = access == Access::Write ? at::empty_like(tensor, at::MemoryFormat::Contiguous) : tensor.contiguous();
  if (access != Access::Read) target_ = tensor;
}

void Dense::write_back() const {
  if (target_.defined()) target_.copy_(dense_);
}

void dispatch(Stream& stream, const Launch& launch) {
  const auto& [kernel, grid, operands] = launch;
  if (grid.size.volume() == 0) return;
  Encoder encoder = stream.encoder();
  encoder.set_kernel(kernel);
  for (uint32_t index = 0; index < operands.size(); ++index) operands[index].bind(encoder, index);
  if (grid.arithmetic.flops > 0) encoder.set_arithmetic(grid.arithmetic);
  switch (grid.unit) {
    case Grid::Unit::ThreadsInAnyGroup: return encoder.dispatch_threads(grid.size);
    case Grid::Unit::Threads: return encoder.dispatch_threads(grid.size, grid.group);
    case Grid::Unit::Threadgroups: return encoder.dispatch_threadgroups(grid.size, grid.group);
  }
}

}  // namespace ingot
