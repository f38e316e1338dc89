#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace ingot::detail {

// A small least-recently-used cache. Safe from any thread.
template <class Key, class Value, size_t kCapacity>
class LruCache {
 public:
  // Null on a miss.
  std::shared_ptr<Value> find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    return found != entries_.end() ? touch(found) : nullptr;
  }

  // `make` runs without the lock. Of threads that miss together, all get the value of the first to finish.
  std::shared_ptr<Value> get(const Key& key, const auto& make) {
    if (std::shared_ptr<Value> known = find(key)) return known;
    std::shared_ptr<Value> value = make();
    const std::lock_guard lock(mutex_);
    auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) {
      if (entries_.size() == kCapacity) entries_.pop_back();
      found = entries_.emplace(entries_.end(), key, std::move(value));
    }
    return touch(found);
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<Value>>;

  const std::shared_ptr<Value>& touch(typename std::vector<Entry>::iterator entry) {
    std::rotate(entries_.begin(), entry, std::next(entry));
    return entries_.front().second;
  }

  std::mutex mutex_;
  std::vector<Entry> entries_;  // the most recently used first
};

}  // namespace ingot::detail
