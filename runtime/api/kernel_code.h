// What the compilers found out about a kernel, for checks outside the runtime. It is not a public header.
#pragma once

#include "format/kernel.h"
#include "runtime/api.h"
#include "runtime/kernel_statistics.h"
#include "runtime/size3.h"

namespace ingot {

class Device;
class Kernel;

// Compiles the kernel if need be. The result lives as long as the kernel.
INGOT_API const format::Kernel& compiled_code(Kernel& kernel, Device& device);

// Of a built-in kernel, as an #include names it.
INGOT_API std::string source_file(Kernel& kernel);

// Whether the kernel has a pipeline on the device, as it has after a launch.
INGOT_API bool is_compiled(Kernel& kernel, Device& device);

// What the driver's compiler made of the kernel for a grid of whole threadgroups of this size, which must be within its
// limit. It builds the pipeline that such a launch would use. Nothing if the driver tells nothing.
INGOT_API std::optional<KernelStatistics> kernel_statistics(Kernel& kernel, Device& device, Size3 group);

}  // namespace ingot
