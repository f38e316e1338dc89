// A launch that owns its arguments' bytes, so that it can be made later.
#pragma once

#include <vector>

#include "backend/launch/launch.h"

namespace ingot {

class StoredLaunch {
 public:
  // It allocates only to outgrow its earlier contents.
  void assign(const Launch& launch);
  Launch get() const { return {*kernel_, grid_, operands_}; }
  const Operand& operand(size_t index) const { return operands_[index]; }

 private:
  Kernel* kernel_ = nullptr;
  Grid grid_{};
  std::vector<Operand> operands_;
  std::vector<std::max_align_t> bytes_;
};

}  // namespace ingot
