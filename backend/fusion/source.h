// Writes a Chain's kernel in Metal, from the parts in kernels/fusion/.
#pragma once

#include <string>

#include "backend/fusion/chain.h"

namespace ingot::fusion {

struct KernelSource {
  std::string text;
  std::string name;  // which lists the functors
};

KernelSource write_source(const Chain& chain);

}  // namespace ingot::fusion
