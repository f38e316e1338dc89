// Compiling a kernel takes one core, and the program waits for it. Meanwhile the other cores fill the disk cache with
// the built-in kernels that programs most often go on to need, which kernels/common.txt lists.
#pragma once

#include <string>
#include <vector>

namespace ingot::detail {

// Queues one such kernel for each spare core. `awaited` is ingotc's arguments for the kernel that has missed the cache.
void warm_common_kernels(const std::vector<std::string>& awaited);

}  // namespace ingot::detail
