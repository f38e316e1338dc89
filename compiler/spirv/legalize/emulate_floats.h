// Removes arithmetic on the float types that the target cannot compute with. Values of those types are afterwards only
// loaded, stored, selected and bitcast, and the emitter holds them as integers.
//
// bfloat, and half without Feature::Float16, are promoted: each operation is done in float, and rounded to nearest even
// with integer instructions. bfloat always is, since few devices have it and those need not round to nearest.
//
// Without Feature::Float64 a double can still be converted to and from the other float types, and have its sign
// changed. Anything else is refused.
#pragma once

#include <llvm/IR/Function.h>

#include "format/target.h"

namespace ingot::compiler {

void emulate_floats(llvm::Function& function, const format::Target& target);

}  // namespace ingot::compiler
