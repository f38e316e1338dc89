#include "backend/distributed/turns.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "backend/distributed/background.h"

namespace ingot {
namespace {

struct Turn {
  std::function<void()> start;  // empty before it joins its line, and once it has been taken
  bool ready = false;
  bool over = false;
};

struct Lines {
  std::mutex mutex;
  std::condition_variable advanced;
  std::map<const void*, std::deque<std::shared_ptr<Turn>>> by_group;  // none is empty
};

Lines& lines() {
  static auto& instance = *new Lines;
  return instance;
}

// A turn keeps its place at the front while it starts, which holds back any other thread that comes here.
void advance(const void* group) {
  Lines& all = lines();
  while (true) {
    std::function<void()> start;  // outlives the lock: freeing a tensor can need Python's
    std::unique_lock lock(all.mutex);
    const auto line = all.by_group.find(group);
    if (line == all.by_group.end()) return;
    Turn& turn = *line->second.front();
    if (!turn.ready || !turn.start) return;
    start.swap(turn.start);
    lock.unlock();
    start();
    lock.lock();
    turn.over = true;
    line->second.pop_front();
    if (line->second.empty()) all.by_group.erase(line);
    all.advanced.notify_all();
  }
}

void advance_in_background(const void* group) {
  run_in_background([group] { advance(group); });
}

}  // namespace

void start_in_turn(const void* group, Stream* stream, std::function<void()> start) {
  const auto turn = std::make_shared<Turn>();
  turn->ready = stream == nullptr;
  // This comes first, as it can fail.
  if (stream != nullptr) {
    stream->on_completion([group, turn] {
      const std::lock_guard lock(lines().mutex);
      turn->ready = true;
      if (turn->start) advance_in_background(group);
    });
  }
  const std::lock_guard lock(lines().mutex);
  turn->start = std::move(start);
  lines().by_group[group].push_back(turn);
  if (turn->ready) advance_in_background(group);
}

bool has_waiting_turns(const void* group) {
  const std::lock_guard lock(lines().mutex);
  return lines().by_group.contains(group);
}

void wait_for_turn(const void* group) {
  Lines& all = lines();
  std::unique_lock lock(all.mutex);
  const auto line = all.by_group.find(group);
  if (line == all.by_group.end()) return;
  const std::shared_ptr<Turn> last = line->second.back();
  all.advanced.wait(lock, [&] { return last->over; });
}

}  // namespace ingot
