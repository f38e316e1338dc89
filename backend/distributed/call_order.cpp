#include "backend/distributed/call_order.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "backend/distributed/thread_pool.h"

namespace ingot {
namespace {

struct Call {
  std::function<void()> start;  // empty before it joins its queue, and once it has been taken
  bool ready = false;
  bool started = false;
};

struct Queues {
  std::mutex mutex;
  std::condition_variable advanced;
  std::map<const void*, std::deque<std::shared_ptr<Call>>> by_group;  // none is empty
};

Queues& queues() {
  static auto& instance = *new Queues;
  return instance;
}

// A call keeps its place at the front while it starts, which holds back any other thread that comes here.
void advance(const void* group) {
  Queues& all = queues();
  while (true) {
    std::function<void()> start;  // outlives the lock: freeing a tensor can need Python's
    std::unique_lock lock(all.mutex);
    const auto queue = all.by_group.find(group);
    if (queue == all.by_group.end()) return;
    Call& call = *queue->second.front();
    if (!call.ready || !call.start) return;
    start.swap(call.start);
    lock.unlock();
    start();
    lock.lock();
    call.started = true;
    queue->second.pop_front();
    if (queue->second.empty()) all.by_group.erase(queue);
    all.advanced.notify_all();
  }
}

void advance_in_background(const void* group) {
  run_in_background([group] { advance(group); });
}

}  // namespace

void start_in_order(const void* group, Stream* stream, std::function<void()> start) {
  const auto call = std::make_shared<Call>();
  call->ready = stream == nullptr;
  // This comes first, as it can fail.
  if (stream != nullptr) {
    stream->on_completion([group, call] {
      const std::lock_guard lock(queues().mutex);
      call->ready = true;
      if (call->start) advance_in_background(group);
    });
  }
  const std::lock_guard lock(queues().mutex);
  call->start = std::move(start);
  queues().by_group[group].push_back(call);
  if (call->ready) advance_in_background(group);
}

bool has_queued_calls(const void* group) {
  const std::lock_guard lock(queues().mutex);
  return queues().by_group.contains(group);
}

void wait_for_queued_calls(const void* group) {
  Queues& all = queues();
  std::unique_lock lock(all.mutex);
  const auto queue = all.by_group.find(group);
  if (queue == all.by_group.end()) return;
  const std::shared_ptr<Call> last = queue->second.back();
  all.advanced.wait(lock, [&] { return last->started; });
}

}  // namespace ingot
