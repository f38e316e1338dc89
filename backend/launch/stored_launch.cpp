#include "backend/launch/stored_launch.h"

#include <cstring>

namespace ingot {

void StoredLaunch::assign(const Launch& launch) {
  const auto units = [](const Operand& operand) {
    return (operand.host_bytes().size() + sizeof(std::max_align_t) - 1) / sizeof(std::max_align_t);
  };
  kernel_ = &launch.kernel;
  grid_ = launch.grid;
  operands_.assign(launch.operands.begin(), launch.operands.end());
  size_t total = 0;
  for (const Operand& operand : operands_) total += units(operand);
  if (total > bytes_.size()) bytes_.resize(total);

  std::max_align_t* next = bytes_.data();
  for (Operand& operand : operands_) {
    if (operand.host_bytes().empty()) continue;
    std::memcpy(next, operand.host_bytes().data(), operand.host_bytes().size());
    operand.relocate(next);
    next += units(operand);
  }
}

}  // namespace ingot
