#include "generated/ops/copy/cat.h"

#include <ATen/ops/as_strided_native.h>

#include <bit>

#include "backend/fusion/fusion.h"
#include "backend/launch/axes.h"
#include "backend/launch/teams.h"
#include "backend/launch/transfer.h"
#include "backend/op.h"
#include "backend/ops/copy/copy.h"
#include "backend/tuning/profile.h"
#include "kernels/copy/cat_params.h"

namespace ingot {
namespace {

const KernelTemplate kCat("copy/cat.metal", "cat");

constexpr size_t kMaxPartsInLaunch = 1024;

// The copy of `part` into its place in `out`, with sizes and strides in bytes.
Axes byte_axes(const Tensor& out, const Tensor& part) {
  const int64_t item = out.element_size();
  Axes axes{{item, {1, 1}}};
  for (int64_t dim = out.dim() - 1; dim >= 0; --dim) {
    axes.push_back({part.size(dim), {out.stride(dim) * item, part.stride(dim) * item}});
  }
  out.is_contiguous() ? merge(axes) : simplify(axes);
  return axes;
}

// Restates the axes in the widest unit that they and the addresses allow, and returns it.
int64_t widen(Axes& axes, uint64_t address_bits) {
  if (axes.empty() || axes[0].strides[0] != 1 || axes[0].strides[1] != 1) return 1;
  const std::span outer = std::span(axes).subspan(1);
  uint64_t bits = address_bits | kWidestAccess | axes[0].size;
  for (const Axis& axis : outer) bits |= axis.strides[0] | axis.strides[1];
  const int shift = std::countr_zero(bits);
  axes[0].size >>= shift;
  for (Axis& axis : outer) axis.strides = {axis.strides[0] >> shift, axis.strides[1] >> shift};
  if (axes[0].size == 1) axes.erase(axes.begin());
  return int64_t{1} << shift;
}

// Gathers inputs for one launch. It builds no views or iterators, which would cost the host more than the launch.
class Batch {
 public:
  explicit Batch(const Tensor& out) : out_(out), written_(writable_span(out)) {}

  // `offset` counts elements from the first of the output. Returns false for a part that needs a general copy.
  bool add(const Tensor& part, int64_t offset) {
    if (part.dtype() != out_.dtype()) return false;
    const Span source = readable_span(part);
    CatPart entry{};
    entry.destination = written_.address + (offset * out_.element_size());
    entry.source = source.address;
    Axes axes = byte_axes(out_, part);
    const int64_t unit = widen(axes, entry.destination | entry.source);
    const int64_t units = count(axes);
    const auto extent = static_cast<int64_t>(std::max(written_.size, source.size)) / unit;
    if (axes.size() > kCatRank || needs_wide_index(extent)) return false;
    if (axes.size() == 1 && prefers_transfer(part.nbytes())) return false;
    const bool is_transposed = unit == out_.element_size() && axes[0].strides[1] > 1;
    if (is_transposed && units >= current_profile().copy.min_cat_transpose_elements) return false;

    axes.resize(kCatRank, {1, {}});
    for (size_t i = 0; i < kCatRank; ++i) {
      entry.offsets.sizes[i] = make_divider<uint32_t>(axes[i].size);
      for (size_t t = 0; t < 2; ++t) entry.offsets.strides[i][t] = static_cast<uint32_t>(axes[i].strides[t]);
    }
    entry.units = static_cast<uint32_t>(units);
    entry.unit_bytes = static_cast<uint32_t>(unit);
    entry.first_chunk = static_cast<uint32_t>(chunks_);
    chunks_ += ceil_div(units, kCatChunk);
    parts_.push_back(entry);
    read_.push_back(source);
    if (parts_.size() == kMaxPartsInLaunch) flush();
    return true;
  }

  size_t size() const { return parts_.size(); }

  void flush() {
    flush([](const Launch& plain) { dispatch(current_stream(), plain); });
  }

  void flush(c10::function_ref<void(const Launch&)> run) {
    if (parts_.empty()) return;
    const auto count = static_cast<uint32_t>(parts_.size());
    run({kCat(), flat_grid(chunks_),
         std::array{bytes(parts_.data(), parts_.size_in_bytes()), Operand(count), reaches(read_, Access::Read),
                    reaches({&written_, 1}, Access::Write)}});
    parts_.clear();
    read_.clear();
    chunks_ = 0;
  }

 private:
  const Tensor& out_;
  Span written_;
  c10::SmallVector<CatPart, 4> parts_;
  c10::SmallVector<Span, 4> read_;
  int64_t chunks_ = 0;
};

}  // namespace

INGOT_IMPL(cat, out)
(const at::ITensorListRef& tensors, int64_t dim, int64_t /*valid*/, bool /*all_contiguous*/, bool /*all_same_dtype*/,
 bool /*all_same_sizes_and_stride*/, at::MemoryFormat /*memory_format*/, const Tensor& out) {
  if (out.numel() == 0) return;
  Batch batch(out);
  int64_t offset = 0;
  for (const Tensor& part : tensors) {
    if (part.numel() == 0) continue;  // one of shape [0] is allowed beside tensors of any shape
    if (!batch.add(part, offset)) {
      copy(at::native::as_strided_tensorimpl(out, part.sizes(), out.strides(), out.storage_offset() + offset), part);
    }
    offset += part.size(dim) * out.stride(dim);
  }
  // Two halves, as in a rotary embedding, can be fused.
  if (tensors.size() != 2 || batch.size() != 2 || !out.is_contiguous()) return batch.flush();
  const Tensor& first = tensors.front();
  const Tensor& second = *std::next(tensors.begin());
  if (first.sizes() != second.sizes()) return batch.flush();
  batch.flush([&](const Launch& plain) { fusion::launch_cat(plain, out, first, second, dim); });
}

}  // namespace ingot
