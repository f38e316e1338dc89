#include "runtime/shader/compile_queue.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "runtime/os/platform.h"

namespace ingot::detail {
namespace {

constexpr unsigned kMaxCompilers = 8;

struct Background {
  std::mutex mutex;
  std::condition_variable idle;
  std::deque<std::function<void()>> jobs;
  unsigned threads = 0;
};

Background& background() {
  static auto& only = *new Background;  // its threads outlive static destructors
  return only;
}

void run_background_jobs() {
  Background& queue = background();
  std::unique_lock lock(queue.mutex);
  while (!queue.jobs.empty()) {
    std::function<void()> job = std::move(queue.jobs.front());
    queue.jobs.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }
  if (--queue.threads == 0) queue.idle.notify_all();
}

// A compile takes far longer than starting a thread, so none is kept idle. False if the process may have no more.
bool start_thread() {
  try {
    std::thread([] {
      platform::become_background_thread("ingot-compile");
      run_background_jobs();
    }).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

unsigned spare_compile_threads() {
  return std::clamp(std::thread::hardware_concurrency(), 1U, kMaxCompilers) - 1;
}

void enqueue_compile(std::function<void()> job) {
  Background& queue = background();
  const std::lock_guard lock(queue.mutex);
  queue.jobs.push_back(std::move(job));
  if (queue.threads < std::max(spare_compile_threads(), 1U) && start_thread()) ++queue.threads;
}

void finish_background_compiles() {
  Background& queue = background();
  std::unique_lock lock(queue.mutex);
  queue.jobs.clear();
  queue.idle.wait(lock, [&] { return queue.threads == 0; });
}

}  // namespace ingot::detail
