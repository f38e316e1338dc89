// The multi-tensor engine: one launch over lists of tensors, of any number and size. kernels/common/multi_tensor.h is
// the kernel's side.
//
//   TensorTable table("op", {{self, Access::ReadWrite}, {other, Access::Read}});
//   table.launch(kernel, further operands...);
#pragma once

#include <vector>

#include "backend/fusion/node.h"
#include "backend/launch/scalar_bytes.h"
#include "backend/launch/teams.h"
#include "kernels/common/multi_tensor.h"

namespace ingot {

struct ListOperand {
  at::TensorList tensors;
  Access access;
};

// Whether both have no gaps, and equal offsets in them mean equal indices.
bool same_dense_layout(const Tensor& a, const Tensor& b);

class TensorTable {
 public:
  // The lists are equally long and not empty, each has one dtype, and the i-th tensors of all have one shape; it fails
  // otherwise. Where their layouts differ, the kernel gets contiguous copies.
  TensorTable(const char* op, c10::ArrayRef<ListOperand> lists);

  void set_value(size_t entry, const ScalarBytes& value);
  // One for each entry, of one element and this dtype.
  void set_companions(ListOperand companions, ScalarType dtype);

  int64_t entries() const { return static_cast<int64_t>(entries_.size()); }
  int64_t chunks() const { return chunks_; }

  // A threadgroup for each chunk. The kernel's first parameters are the table and its size.
  template <class... Operands>
  void launch(Kernel& kernel, const Operands&... operands) {
    launch_groups(chunks(), kernel, operands...);
    for (const Dense& copy : copies_) copy.write_back();
  }

  // The same for a map, which may be fused. The `tensor` of each of its terms is the number of a list.
  void launch_map(Kernel& kernel, const fusion::Node& node);

  template <class... Operands>
  void launch_groups(int64_t groups, Kernel& kernel, const Operands&... operands) {
    ingot::launch(kernel, flat_grid(groups), table(), size(), operands..., reaches(read_, Access::Read),
                  reaches(written_, Access::ReadWrite));
  }

 private:
  uint64_t declare(const Tensor& tensor, Access access);
  void check_list(at::TensorList tensors, ScalarType dtype) const;
  Operand table();
  TensorTableSize size() const { return {static_cast<uint32_t>(entries()), static_cast<uint32_t>(chunks())}; }

  const char* op_;
  c10::SmallVector<at::TensorList, kMaxTensorLists> lists_;
  std::vector<TensorEntry> entries_;
  int64_t chunks_ = 0;
  std::vector<Span> read_;
  std::vector<Span> written_;
  std::vector<Dense> copies_;
  Tensor uploaded_;
};

}  // namespace ingot
