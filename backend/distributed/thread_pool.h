// The threads that carry collectives forward while their callers go on.
#pragma once

#include <c10/util/FunctionRef.h>

#include <functional>

namespace ingot {

// A task never waits for a free thread, because it may be what the busy ones are waiting for. It must not throw.
void run_in_background(std::function<void()> task);

// For a task's wait for other processes, which `stop_background` does not sit out. After that, it never returns.
void wait_for_peers(c10::function_ref<void()> wait) noexcept;

// Lives as long as other processes depend on this one to finish something.
class PendingCollective {
 public:
  PendingCollective();
  ~PendingCollective();
  PendingCollective(const PendingCollective&) = delete;
  PendingCollective& operator=(const PendingCollective&) = delete;
};

// To be called before Python shuts down: tasks free tensors and run callbacks, for which they need its lock.
void stop_background(bool finish_collectives);
bool is_background_stopped();

}  // namespace ingot
