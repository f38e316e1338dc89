// How a kernel reports bad input. A launch keeps its first report, which fails whoever observes its work.
//
//   kernel void gather(..., device ingot::ErrorSink* errors) {     // Encoder::set_error_sink
//     if (index >= size) return ingot::report_error(errors, ingot::ErrorCode::IndexOutOfRange, index, size, dim);
#pragma once

#ifndef __METAL_VERSION__
#include <cstdint>
#endif

namespace ingot {

// Each comment names the code's values. The messages are in runtime/errors/error_sources.cpp.
enum class ErrorCode : uint32_t {  // NOLINT(performance-enum-size): the device swaps it atomically
  None,
  IndexOutOfRange,   // index, size, dimension (negative for none)
  TargetOutOfRange,  // a loss's target class, the number of classes
  DivisionByZero,
  InvalidProbabilities,  // NaN, infinite, negative or all zero
  ValueOutOfRange,       // value, lowest, highest
  AssertionFailed,
};

struct ErrorRecord {
  uint32_t code;
  uint32_t sink;
  int64_t values[3];
};

// Sinks follow their record, and `index` counts those in between. Compiled libraries have this layout.
struct ErrorSink {
  uint32_t index;
};

#ifdef __METAL_VERSION__
inline void report_error(device ErrorSink* sink, ErrorCode code, long a = 0, long b = 0, long c = 0) {
  const uint index = sink->index;
  device ErrorRecord* record = reinterpret_cast<device ErrorRecord*>(sink - index) - 1;
  device metal::atomic_uint* claim = reinterpret_cast<device metal::atomic_uint*>(&record->code);
  uint seen = 0;
  while (!metal::atomic_compare_exchange_weak_explicit(claim, &seen, uint(code), metal::memory_order_relaxed,
                                                       metal::memory_order_relaxed)) {
    if (seen != 0) return;
  }
  record->sink = index;
  record->values[0] = a;
  record->values[1] = b;
  record->values[2] = c;
}
#endif

}  // namespace ingot
