// What the compiler found out about a kernel, for checks outside the runtime. It is not a public header.
#pragma once

#include "format/kernel.h"
#include "runtime/api.h"

namespace ingot {

class Device;
class Kernel;

// Compiles the kernel if need be. The result lives as long as the kernel.
INGOT_API const format::Kernel& compiled_code(Kernel& kernel, Device& device);

}  // namespace ingot
