// Reads a few bytes sooner than a transfer and a semaphore can: a kernel writes them to host memory, where the host is
// watching for them.
#pragma once

#include "runtime/stream.h"

namespace ingot::detail {

inline constexpr uint64_t kMaxSmallDownload = 64;

// It runs a thread for each byte.
Kernel& small_download_kernel();

// Like Stream::download, it returns once the stream's earlier work has finished.
void small_download(Stream& stream, void* destination, Span source);

}  // namespace ingot::detail
