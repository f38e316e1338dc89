// How kernels/common/elementwise.h names a functor's arguments.
#pragma once

#include <string>

#include "backend/fusion/node.h"
#include "backend/launch/chunks.h"

namespace ingot {

inline std::string pattern_name(AccessPattern pattern) {
  constexpr std::array kNames{"Vector", "Broadcast", "Strided"};
  return c10::str("AccessPattern::", kNames.at(static_cast<size_t>(pattern)));
}

// Of an input that is no tensor. `in_order` is ChunkPlan's.
inline std::string scalar_input_type(const fusion::Term& term, bool in_order) {
  constexpr std::array kDraws{"RandomBits<uint>", "RandomBits<ulong>", "StandardNormal<float>",
                              "StandardNormal<double>"};
  switch (term.source) {
    case fusion::Source::Immediate: return c10::str("Immediate<", metal_type(term.stored), ">");
    case fusion::Source::Position: return "Position";
    case fusion::Source::Random:
      return c10::str("Random<", kDraws.at(static_cast<size_t>(term.draw)), in_order ? ", true>" : ", false>");
    case fusion::Source::Sequence: return "Immediate<RandomSequence>";
    default: return "Errors";
  }
}

}  // namespace ingot
