#include "backend/compat/dormancy.h"

#include <torch/csrc/autograd/engine.h>

#include <atomic>
#include <thread>

#include "runtime/device.h"

namespace ingot {
namespace {

std::atomic<bool> dormant = false;

// Derived only to name the engine's protected members.
struct EngineAccess : torch::autograd::Engine {
  static void start_missing_threads(Engine& engine) {
    const bool has_counted_devices = engine.*&EngineAccess::thread_pool_shared_ != nullptr;
    if (!has_counted_devices) return;
    engine.initialize_device_threads_pool();  // waits for a count that is under way on another thread
    auto& queues = engine.*&EngineAccess::device_ready_queues_;
    for (auto index = static_cast<int>(queues.size()); index < device_count(); ++index) {
      queues.push_back(std::make_shared<torch::autograd::ReadyQueue>());
      std::thread(&Engine::thread_init, &engine, index, queues.back(), /*should_increment=*/true).detach();
    }
  }
};

}  // namespace

void set_dormant(bool value) noexcept {
  dormant = value;
}

bool is_dormant() noexcept {
  return dormant;
}

void start_missing_autograd_threads() {
  [[maybe_unused]] static const bool kDone = [] {
    set_dormant(false);
    EngineAccess::start_missing_threads(torch::autograd::Engine::get_default_engine());
    return true;
  }();
}

}  // namespace ingot
