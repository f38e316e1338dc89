// Every copy is some arrangement of two steps: raw bytes cross between memories, and a kernel (or PyTorch, on the host)
// casts, broadcasts and restrides within one.
#include "backend/ops/copy/copy.h"

#include <ATen/EmptyTensor.h>

#include "backend/device/empty.h"
#include "backend/device/fallback.h"
#include "backend/device/host_allocator.h"
#include "backend/engines/copy/transpose.h"
#include "backend/launch/elementwise.h"
#include "backend/launch/transfer.h"
#include "backend/ops/copy/float8.h"
#include "generated/ops/copy/copy.h"
#include "runtime/graph.h"

namespace ingot {
namespace {

constinit const Functor kCast("copy_", "copy/copy.metal", "Identity", kAllDTypes);
constinit const Functor kConjugate("copy_", "copy/copy.metal", "Conjugate", kAllDTypes);
constinit const Functor kNegate("copy_", "copy/copy.metal", "Negate", kNumbers);
constinit const Functor kNegateConjugate("copy_", "copy/copy.metal", "NegateConjugate", kNumbers);

bool same_meaning(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg();
}

// Whether copying one's bytes over the other's copies the tensor. One's shape can be broadcast to the other's.
bool same_bytes(const Tensor& a, const Tensor& b) {
  if (!same_meaning(a, b) || a.numel() != b.numel()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return true;
  for (int64_t axis = -std::min(a.dim(), b.dim()); axis < 0; ++axis) {
    if (a.size(axis) != 1 && a.stride(axis) != b.stride(axis)) return false;
  }
  return a.is_non_overlapping_and_dense();
}

at::DimVector dense_strides(const Tensor& model) {
  if (model.is_non_overlapping_and_dense()) return at::DimVector(model.strides());
  return at::DimVector(at::infer_dense_strides(model.sizes(), model.strides()));
}

// An uninitialized tensor on `device` whose bytes mean what those of `model` do, if that has no gaps.
Tensor twin(const Tensor& model, c10::Device device) {
  const at::DimVector strides = dense_strides(model);
  Tensor result = device.is_cpu() ? Tensor(at::detail::empty_strided_cpu(model.sizes(), strides, model.scalar_type()))
                                  : empty_tensor(model.sizes(), strides, model.options().device(device));
  result._set_conj(model.is_conj());
  result._set_neg(model.is_neg());
  return result;
}

Tensor without_gaps(const Tensor& tensor) {
  return tensor.is_non_overlapping_and_dense() ? tensor : twin(tensor, tensor.device()).copy_(tensor);
}

// Undoes `expand`, so that each element crosses the bus once.
Tensor without_repeats(const Tensor& tensor) {
  Tensor result = tensor;
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    if (tensor.stride(axis) == 0 && tensor.size(axis) > 1) result = result.narrow(axis, 0, 1);
  }
  return result;
}

ScalarType converted_as(const Tensor& tensor) {
  return c10::isFloat8Type(tensor.scalar_type()) ? at::kFloat : tensor.scalar_type();
}

bool device_converts(const Tensor& destination, const Tensor& source) {
  if (same_meaning(destination, source)) return true;
  const ScalarType to = converted_as(destination);
  const ScalarType from = converted_as(source);
  if (!has_metal_type(to) || !has_metal_type(from)) return false;
  // Without float64, kernels convert a double only to and from the other floats.
  const bool has_double = c10::toRealValueType(to) == at::kDouble || c10::toRealValueType(from) == at::kDouble;
  return !has_double || (kInexact.contains(to) && kInexact.contains(from)) ||
         current_device().has(format::Feature::Float64);
}

bool spans_overlap(const Tensor& a, const Tensor& b) {
  return a.is_alias_of(b) && readable_span(a).overlaps(readable_span(b));
}

void copy_on_device(const Tensor& destination, const Tensor& source) {
  if (!device_converts(destination, source)) {
    const bool lacks_float64 = has_metal_type(converted_as(source)) && has_metal_type(converted_as(destination));
    note_fallback(c10::str("aten::copy_ from ", source.scalar_type(), " to ", destination.scalar_type()),
                  lacks_float64 ? kWithoutFloat64 : kAnyDevice);
    return copy(destination, source.cpu());
  }
  if (spans_overlap(destination, source)) {
    // Interleaved views may share elements, and the kernel's threads run in no order.
    const Tensor held = twin(source, source.device());
    copy_on_device(held, source);
    return copy_on_device(destination, held);
  }
  if (prefers_transfer(destination.nbytes()) && same_bytes(destination, source)) {
    return current_stream().copy(writable_span(destination), readable_span(source));
  }
  if (destination.dtype() != source.dtype() &&
      (c10::isFloat8Type(destination.scalar_type()) || c10::isFloat8Type(source.scalar_type()))) {
    return cast_float8(destination, source);
  }

  const TensorIterator iter = at::TensorIteratorConfig()
                                  .add_output(destination)
                                  .add_const_input(source)
                                  .resize_outputs(false)
                                  .set_check_mem_overlap(false)
                                  .check_all_same_dtype(false)
                                  .build();
  const ScalarType dtype = destination.scalar_type();
  if (same_meaning(destination, source)) {
    if (!try_transposing_copy(iter, bits_dtype(dtype), bits_dtype(dtype))) Elementwise::on_bits(iter).run(kCast);
    return;
  }
  const bool conjugate = destination.is_conj() != source.is_conj();
  const bool negate = destination.is_neg() != source.is_neg();
  if (!conjugate && !negate && try_transposing_copy(iter, source.scalar_type(), dtype)) return;
  // The cast comes first, so that signs are flipped in the destination's dtype. Only bool has no sign to flip.
  if (negate && dtype != at::kBool) return Elementwise(iter, dtype).run(conjugate ? kNegateConjugate : kNegate);
  Elementwise(iter, dtype).run(conjugate ? kConjugate : kCast);
}

// These two wait as they must, and serve any CPU tensor. Its span is its pointer, checked against its storage.
void upload(const Tensor& destination, const Tensor& source) {
  if (same_bytes(destination, source)) {
    const auto* data = reinterpret_cast<const void*>(readable_span(source).address);
    // A graph captures a 0-dim CPU tensor by value, as it does when one is an op's operand.
    if (source.dim() == 0) return upload_constant(current_stream(), writable_span(destination), data);
    return current_stream().upload(writable_span(destination), data);
  }
  if (!device_converts(destination, source) || destination.element_size() < source.element_size()) {
    const Tensor converted = at::empty_like(source, destination.options().device(at::kCPU));
    converted._set_conj(destination.is_conj());
    converted._set_neg(destination.is_neg());
    return upload(destination, converted.copy_(source));
  }
  const Tensor packed = without_gaps(source);
  if (same_bytes(destination, packed)) return upload(destination, packed);
  const Tensor arrived = twin(packed, destination.device());
  upload(arrived, packed);
  copy_on_device(destination, arrived);
}

void download(const Tensor& destination, const Tensor& source) {
  if (same_bytes(destination, source)) {
    auto* data = reinterpret_cast<void*>(writable_span(destination).address);
    return current_stream().download(data, readable_span(source));
  }
  if (destination.is_non_overlapping_and_dense() && same_meaning(destination, source) &&
      destination.numel() == source.numel()) {
    const Tensor ready = twin(destination, source.device());
    copy_on_device(ready, source);
    return download(destination, ready);
  }
  const Tensor packed = without_gaps(source);
  const Tensor arrived = twin(packed, at::kCPU);
  download(arrived, packed);
  destination.copy_(arrived);
}

// `pinned` is one of the other two: the device's view of pinned memory. It is touched only in the order of its
// addresses, because the bus is slow at any other.
void enqueue_pinned(const Tensor& destination, const Tensor& source, const Tensor& pinned) {
  const auto step = [](const Tensor& to, const Tensor& from) {
    same_bytes(to, from) ? current_stream().copy(writable_span(to), readable_span(from)) : copy_on_device(to, from);
  };
  if (same_bytes(destination, source)) return step(destination, source);
  const Tensor staged = twin(pinned, pinned.device());
  step(staged, source);
  step(destination, staged);
}

// The device does all the work on pinned memory, so that such copies keep their order without the host waiting.
void copy_with_host(const Tensor& destination, const Tensor& source, bool non_blocking) {
  const bool uploads = source.is_cpu();
  const Tensor pinned =
      uploads ? map_pinned(source, readable_span(source)) : map_pinned(destination, writable_span(destination));
  if (pinned.defined() && device_converts(destination, source)) {
    enqueue_pinned(uploads ? destination : pinned, uploads ? pinned : source, pinned);
    if (!non_blocking) current_stream().synchronize();
    return;
  }
  if (pinned.defined()) current_stream().synchronize();
  uploads ? upload(destination, source) : download(destination, source);
}

// In the words of PyTorch's other devices, which programs look for.
std::string describe_mismatch(IntArrayRef destination, IntArrayRef source) {
  try {
    const at::DimVector broadcast = at::infer_size_dimvector(destination, source);
    return c10::str("output with shape ", destination, " doesn't match the broadcast shape ", IntArrayRef(broadcast));
  } catch (const c10::Error& error) {
    return error.msg();
  }
}

void check_copy(const Tensor& destination, const Tensor& source) {
  TORCH_CHECK(at::is_expandable_to(source.sizes(), destination.sizes()), "copy_: cannot copy shape ", source.sizes(),
              " into shape ", destination.sizes(), ": ", describe_mismatch(destination.sizes(), source.sizes()));
  at::assert_no_internal_overlap(destination);
  if (source.is_complex() && !destination.is_complex() && destination.scalar_type() != at::kBool) {
    TORCH_WARN_ONCE("Casting complex values to real discards the imaginary part");
  }
}

}  // namespace

void copy(const Tensor& destination, const Tensor& source, bool non_blocking) {
  TORCH_CHECK(!destination._is_zerotensor(), "copy_: a ZeroTensor is immutable; clone it first");
  check_copy(destination, source);
  if (destination.numel() == 0) return;
  if (source._is_zerotensor()) return static_cast<void>(destination.zero_());

  const DeviceScope scope(destination, source);
  if (source.is_cpu() || destination.is_cpu())
    return copy_with_host(destination, without_repeats(source), non_blocking);
  if (destination.device() != source.device()) {
    return static_cast<void>(destination.copy_(without_repeats(source).cpu()));
  }

  if (destination.is_alias_of(source)) {
    const bool same_view = destination.storage_offset() == source.storage_offset() &&
                           destination.sizes() == source.sizes() && destination.strides() == source.strides();
    if (same_view && same_meaning(destination, source)) return;
    at::assert_no_partial_overlap(destination, source);
  }
  copy_on_device(destination, source);
}

INGOT_IMPL(copy_)(Tensor& self, const Tensor& src, bool non_blocking) {
  copy(self, src, non_blocking);
  return self;
}

INGOT_IMPL(_local_scalar_dense)(const Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "item: a tensor with 0 elements cannot be converted to a scalar");
  alignas(16) std::array<std::byte, 16> element;
  current_stream().download(element.data(), readable_span(self).subspan(0, self.itemsize()));
  return to_scalar(element.data(), self.scalar_type());
}

}  // namespace ingot
