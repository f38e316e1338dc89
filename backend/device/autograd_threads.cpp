#include "backend/device/autograd_threads.h"

#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "backend/device/context.h"
#include "runtime/api/exit.h"

namespace ingot {
namespace {

constexpr std::chrono::seconds kLongestWait(10);  // a daemon thread's pass may never end

std::array<std::atomic<bool>, Device::kMaxCount> has_thread{};

// A device's thread runs passes in order, so these end after its earlier ones. They hold no Python objects to free.
void run_empty_passes() {
  for (c10::DeviceIndex index = 0; index < Device::kMaxCount; ++index) {
    if (!has_thread.at(index)) continue;
    const at::TensorOptions options = at::device(c10::Device(kIngot, index)).dtype(at::kFloat);
    at::empty({0}, options).requires_grad_().view({0}).backward(at::empty({0}, options));
  }
}

}  // namespace

void note_autograd_thread(c10::DeviceIndex index) noexcept {
  if (!has_thread[index] && torch::autograd::get_current_graph_task_id() >= 0) has_thread[index] = true;
}

void settle_autograd_threads() {
  if (is_forked_child() || std::ranges::none_of(has_thread, [](bool has) { return has; })) return;
  // A new thread has none of the caller's modes, which a pass would keep. The task swallows a lost device's error.
  std::packaged_task<void()> task(run_empty_passes);
  const std::future<void> done = task.get_future();
  std::thread thread(std::move(task));
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (done.wait_for(detail::kExitPollInterval) != std::future_status::ready) {
    if (detail::is_exit_overdue() || std::chrono::steady_clock::now() > deadline) return thread.detach();
  }
  thread.join();
}

}  // namespace ingot
