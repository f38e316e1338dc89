// Turns a group of ops into a Chain, and into the arguments of that chain's kernel. source.cpp declares the parameters
// in the same order.
#pragma once

#include "backend/fusion/grouping.h"

namespace ingot::fusion {

class Lowering {
 public:
  Lowering(std::span<const Op> ops, const Buffers& buffers, const Group& group, int device_index);

  // False if no kernel can run the group.
  bool succeeded() const { return succeeded_; }
  const Chain& chain() const { return chain_; }
  const Grid& grid() const { return grid_; }
  // The memory that the plain ops would move, and the fused kernel does not.
  uint64_t bytes_saved() const;

  void bind(Kernel& kernel, StoredLaunch& launch) const;

 private:
  // A buffer as the kernel sees it, through one of the group's maps or none.
  struct Access {
    int buffer;
    const Layout* map;
  };
  // A scalar parameter, which is an operand of a plain launch.
  struct Scalar {
    const Op* owner;
    size_t operand;
  };

  bool add_nodes();
  int8_t slot_for(int index, const Term& term, bool is_output);
  bool plan_chunks();
  bool plan_epilogue();
  const Op& first_op() const { return ops_[std::countr_zero(group_.members)]; }
  void bind_lists(Kernel& kernel, StoredLaunch& launch) const;
  void bind_epilogue(Kernel& kernel, StoredLaunch& launch) const;

  std::span<const Op> ops_;
  const Buffers& buffers_;
  const Group& group_;
  Chain chain_;
  c10::SmallVector<Access, 16> accesses_;  // for each slot
  c10::SmallVector<Scalar, 16> scalars_;
  std::optional<ChunkPlan> plan_;
  Grid grid_{};
  bool succeeded_ = false;
};

}  // namespace ingot::fusion
