// Whether this process may still call the driver.
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/error.h"

namespace ingot::detail {

enum class ProcessPhase : uint8_t {
  Running,
  Exiting,    // the driver may already be torn down
  Abandoned,  // it is exiting, and has given up waiting for work that may never end
  Forked,     // the driver's threads are gone, and any lock may be held for ever
};

inline std::atomic<ProcessPhase> process_phase = ProcessPhase::Running;

inline bool driver_is_usable() {
  return process_phase.load(std::memory_order_relaxed) == ProcessPhase::Running;
}

inline void require_driver() {
  const ProcessPhase phase = process_phase.load(std::memory_order_relaxed);
  if (phase < ProcessPhase::Abandoned) [[likely]]
    return;
  fail(ErrorKind::Unavailable,
       phase == ProcessPhase::Forked
           ? "Ingot cannot be used in a process that was forked after its first use; start the process with 'spawn'"
           : "Ingot cannot be used any more: the process is exiting, and has left a kernel running");
}

}  // namespace ingot::detail
