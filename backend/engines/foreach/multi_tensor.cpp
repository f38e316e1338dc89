#include "backend/engines/foreach/multi_tensor.h"

#include <algorithm>
#include <cstring>

#include "backend/fusion/fusion.h"
#include "runtime/graph.h"

namespace ingot {

bool same_dense_layout(const Tensor& a, const Tensor& b) {
  if (a.sizes() != b.sizes()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return true;
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    if (a.size(dim) > 1 && a.stride(dim) != b.stride(dim)) return false;
  }
  return a.is_non_overlapping_and_dense();
}

TensorTable::TensorTable(const char* op, c10::ArrayRef<ListOperand> lists)
    : op_(op), entries_(lists.front().tensors.size()) {
  TORCH_INTERNAL_ASSERT(lists.size() <= kMaxTensorLists && !entries_.empty());
  for (const ListOperand& list : lists) {
    check_list(list.tensors, list.tensors.empty() ? ScalarType::Undefined : list.tensors.front().scalar_type());
    lists_.push_back(list.tensors);
  }
  read_.reserve(entries_.size() * lists.size());
  written_.reserve(entries_.size() * lists.size());

  for (size_t i = 0; i < entries_.size(); ++i) {
    const Tensor& first = lists.front().tensors[i];
    const bool in_place =
        std::ranges::all_of(lists, [&](const ListOperand& list) { return same_dense_layout(first, list.tensors[i]); });
    TensorEntry& entry = entries_[i];
    uint64_t address_bits = 0;
    for (size_t list = 0; list < lists.size(); ++list) {
      const auto& [tensors, access] = lists[list];
      const Tensor* tensor = &tensors[i];
      if (!in_place) {
        TORCH_CHECK(tensor->sizes() == first.sizes(), op, ": the tensors at index ", i,
                    " must have one shape, but have ", first.sizes(), " and ", tensor->sizes());
        if (access != Access::Read) at::assert_no_internal_overlap(*tensor);
        tensor = &copies_.emplace_back(*tensor, access).tensor();
      }
      address_bits |= entry.addresses[list] = declare(*tensor, access);
    }
    entry.header.aligned = address_bits % kWidestAccess == 0 ? 1 : 0;
    entry.header.count = first.numel();
    entry.header.first_chunk = static_cast<uint32_t>(chunks_);
    chunks_ += ceil_div(first.numel(), kTensorChunk);
  }
}

void TensorTable::check_list(at::TensorList tensors, ScalarType dtype) const {
  TORCH_CHECK(tensors.size() == entries_.size(), op_, ": the lists must be equally long, but have ", entries_.size(),
              " and ", tensors.size(), " tensors");
  const c10::Device device(kIngot, current_device_index());
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.device() == device, op_, ": expected all tensors to be on ", device, ", but one is on ",
                tensor.device());
    TORCH_CHECK(tensor.scalar_type() == dtype, op_, ": expected a list of ", dtype, " tensors, but one is ",
                tensor.scalar_type());
  }
}

uint64_t TensorTable::declare(const Tensor& tensor, Access access) {
  if (access == Access::Read) return read_.emplace_back(readable_span(tensor)).address;
  return written_.emplace_back(writable_span(tensor)).address;
}

void TensorTable::set_value(size_t entry, const ScalarBytes& value) {
  std::memcpy(entries_.at(entry).values, value.data(), sizeof(EntryValue));
}

void TensorTable::set_companions(ListOperand companions, ScalarType dtype) {
  check_list(companions.tensors, dtype);
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Tensor& tensor = companions.tensors[i];
    TORCH_CHECK(tensor.numel() == 1, op_, ": expected a tensor of one element, but got the shape ", tensor.sizes());
    entries_[i].companion = declare(tensor, companions.access);
  }
}

void TensorTable::launch_map(Kernel& kernel, const fusion::Node& node) {
  if (!copies_.empty()) return launch(kernel, Operand());
  const TensorTableSize table_size = size();
  const std::array<Operand, 5> operands{
      table(), table_size, {}, reaches(read_, Access::Read), reaches(written_, Access::ReadWrite)};
  fusion::launch_lists({kernel, flat_grid(chunks()), operands}, node, lists_);
}

Operand TensorTable::table() {
  const size_t size = entries_.size() * sizeof(TensorEntry);
  if (size <= Encoder::kMaxBytes / 4) return bytes(entries_.data(), size);
  uploaded_ = at::empty({static_cast<int64_t>(size)}, at::device(kIngot).dtype(at::kByte));
  upload_constant(current_stream(), writable_span(uploaded_), entries_.data());
  return reads(uploaded_);
}

}  // namespace ingot
