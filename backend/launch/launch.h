// Runs a kernel on the current stream. Operands are bound to the kernel's parameters in order:
//
//   launch(kScale(x.scalar_type()), threads(x.numel()), reads_dense(x), writes_dense(out), ScaleParams{2.0F});
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "backend/aten.h"
#include "backend/device/context.h"
#include "backend/launch/kernel_template.h"
#include "runtime/encoder.h"

namespace ingot {

// Each axis may hold up to 2^32 - 1 threads, in any number of threadgroups. An empty grid launches nothing.
struct Grid {
  enum class Unit : uint8_t { ThreadsInAnyGroup, Threads, Threadgroups };
  Unit unit;
  Size3 size;
  Size3 group;
  Arithmetic arithmetic = {};

  // For a kernel that does much more arithmetic than it touches bytes, so that a long launch can be cut.
  Grid with_flops(double flops, bool on_tensor_cores = false) const {
    return {unit, size, group, {flops, on_tensor_cores}};
  }
};

inline Grid threads(Size3 count) {
  return {Grid::Unit::ThreadsInAnyGroup, count, {}};
}
inline Grid threads(Size3 count, Size3 group) {
  return {Grid::Unit::Threads, count, group};
}
inline Grid threadgroups(Size3 count, Size3 group) {
  return {Grid::Unit::Threadgroups, count, group};
}

// From a tensor's first element to the end of its last. Empty for an empty or undefined tensor.
Span readable_span(const TensorBase& tensor);
Span writable_span(const TensorBase& tensor);

// What is bound to one parameter. Besides the functions below, a Span or a plain value converts to one; a value must
// match its `constant T&` exactly, so pass uint32_t for uint and int64_t for long.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Span span = {}) : span_(span) {}
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_convertible_v<T, Span>)
  Operand(const T& value) : Operand(Kind::Bytes, &value, sizeof value) {}
  // NOLINTEND(google-explicit-constructor)

  void bind(Encoder& encoder, uint32_t index) const;

  // Of a buffer.
  Span span() const { return span_; }
  Access access() const { return access_; }
  // The host's memory that it points to, and a way to point it to a copy of that.
  std::span<const std::byte> host_bytes() const {
    const size_t unit = kind_ == Kind::Buffer ? 0 : (kind_ == Kind::Indirect ? sizeof(Span) : 1);
    return {static_cast<const std::byte*>(data_), span_.size * unit};
  }
  void relocate(const void* copy) { data_ = copy; }

 private:
  enum class Kind : uint8_t { Buffer, Bytes, ErrorSink, Indirect };
  Operand(Kind kind, const void* data, size_t size) : kind_(kind), span_{0, size}, data_(data) {}

  friend Operand writes(const TensorBase& tensor);
  friend uint64_t device_bytes(std::span<const Operand> operands);
  friend Operand bytes(const void* data, size_t size);
  friend Operand error_sink(std::string_view op);
  friend Operand reaches(std::span<const Span> spans, Access access);

  Kind kind_ = Kind::Buffer;
  Access access_ = Access::Read;
  Span span_;
  const void* data_ = nullptr;
};

// A pointer to the tensor's first element, whatever its strides; null for an undefined or absent one. The tensor
// must be on the current device. `writes` also serves a tensor that is both read and written.
Operand reads(const TensorBase& tensor);
Operand writes(const TensorBase& tensor);
template <class T>
Operand reads(const std::optional<T>& tensor) {
  return tensor ? reads(*tensor) : Operand();
}

// Bytes of a length known only at run time. They must outlive the call to `launch`.
inline Operand bytes(const void* data, size_t size) {
  return {Operand::Kind::Bytes, data, size};
}

// For a `device ErrorSink*` (kernels/device_error.h).
inline Operand error_sink(std::string_view op) {
  return {Operand::Kind::ErrorSink, op.data(), op.size()};
}

// Declares memory that the kernel reaches through pointers inside a struct. It binds nothing, so it goes last.
inline Operand reaches(std::span<const Span> spans, Access access) {
  Operand operand(Operand::Kind::Indirect, spans.data(), spans.size());
  operand.access_ = access;
  return operand;
}

// The size of all the buffers among them, and of the memory that they reach.
uint64_t device_bytes(std::span<const Operand> operands);

// A tensor for a kernel that handles only contiguous ones. Any other is copied to a temporary, or from one, or both.
class Dense {
 public:
  Dense(const Tensor& tensor, Access access);
  Operand operand() const { return access_ == Access::Read ? reads(dense_) : writes(dense_); }
  void write_back() const;

  // What the kernel will see, for choices that depend on its alignment.
  const Tensor& tensor() const { return dense_; }

 private:
  Tensor dense_;
  Tensor target_;  // defined only when there is something to write back
  Access access_;
};

inline Dense reads_dense(const Tensor& tensor) {
  return {tensor, Access::Read};
}
inline Dense reads_dense(const std::optional<Tensor>& tensor) {
  return {tensor.value_or(Tensor()), Access::Read};
}
// The kernel must write every element.
inline Dense writes_dense(const Tensor& tensor) {
  return {tensor, Access::Write};
}
inline Dense updates_dense(const Tensor& tensor) {
  return {tensor, Access::ReadWrite};
}

struct Launch {
  Kernel& kernel;
  Grid grid;
  std::span<const Operand> operands;
};

void dispatch(Stream& stream, const Launch& launch);

template <class... Operands>
void launch(Kernel& kernel, const Grid& grid, const Operands&... operands) {
  const auto to_operand = []<class T>(const T& operand) -> Operand {
    if constexpr (std::is_same_v<T, Dense>) {
      return operand.operand();
    } else {
      return operand;
    }
  };
  const auto finish = []<class T>(const T& operand) {
    if constexpr (std::is_same_v<T, Dense>) operand.write_back();
  };
  dispatch(current_stream(), {kernel, grid, std::array<Operand, sizeof...(Operands)>{to_operand(operands)...}});
  (finish(operands), ...);
}

// Facts of the current device, for choosing a kernel or a grid.
inline const DeviceProperties& current_properties() {
  return current_device().properties();
}
inline int64_t simd_width() {
  return current_properties().target.simd_width;
}

// Whether the tensor's first element lies on a multiple of `bytes`.
inline bool is_aligned(const TensorBase& tensor, uint64_t bytes) {
  return reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) % bytes == 0;
}

constexpr int64_t ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

}  // namespace ingot
