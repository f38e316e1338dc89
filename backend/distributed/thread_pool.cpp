#include "backend/distributed/thread_pool.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "runtime/api/exit.h"
#include "runtime/device.h"

namespace ingot {
namespace {

constexpr std::chrono::seconds kIdleLife(10);

struct Pool {
  std::mutex mutex;
  std::condition_variable added;
  std::condition_variable settled;
  std::deque<std::function<void()>> tasks;
  size_t idle_threads = 0;
  size_t active_tasks = 0;  // queued or running, and not waiting for peers
  size_t collectives = 0;
  bool stopped = false;

  void lower(size_t& counter) {
    const std::lock_guard lock(mutex);
    if (--counter == 0) settled.notify_all();
  }
};

Pool& pool() {
  static auto& instance = *new Pool;  // its threads outlive static destructors
  return instance;
}

std::function<void()> next_task() {
  Pool& shared = pool();
  std::unique_lock lock(shared.mutex);
  ++shared.idle_threads;
  const bool found = shared.added.wait_for(lock, kIdleLife, [&] { return !shared.tasks.empty() && !shared.stopped; });
  --shared.idle_threads;
  if (!found) return nullptr;
  std::function<void()> task = std::move(shared.tasks.front());
  shared.tasks.pop_front();
  return task;
}

void serve() {
  while (std::function<void()> task = next_task()) {
    task();
    task = nullptr;  // freeing what it holds is part of the task
    pool().lower(pool().active_tasks);
  }
}

}  // namespace

void run_in_background(std::function<void()> task) {
  Pool& shared = pool();
  const std::lock_guard lock(shared.mutex);
  shared.tasks.push_back(std::move(task));
  if (shared.stopped) return;
  ++shared.active_tasks;
  if (shared.tasks.size() > shared.idle_threads) std::thread(serve).detach();
  shared.added.notify_one();
}

void wait_for_peers(c10::function_ref<void()> wait) noexcept {
  Pool& shared = pool();
  shared.lower(shared.active_tasks);
  wait();
  std::unique_lock lock(shared.mutex);
  shared.settled.wait(lock, [&] { return !shared.stopped; });
  ++shared.active_tasks;
}

PendingCollective::PendingCollective() {
  const std::lock_guard lock(pool().mutex);
  ++pool().collectives;
}

PendingCollective::~PendingCollective() {
  pool().lower(pool().collectives);
}

void stop_background(bool finish_collectives) {
  if (is_forked_child()) return;
  Pool& shared = pool();
  std::unique_lock lock(shared.mutex);
  const auto is_settled = [&] { return shared.active_tasks == 0 && (shared.collectives == 0 || !finish_collectives); };
  for (bool overdue = false; !overdue && !shared.settled.wait_for(lock, detail::kExitPollInterval, is_settled);) {
    lock.unlock();  // the check takes Python's
    overdue = detail::is_exit_overdue();
    lock.lock();
  }
  shared.stopped = true;
}

bool is_background_stopped() {
  const std::lock_guard lock(pool().mutex);
  return pool().stopped;
}

}  // namespace ingot
