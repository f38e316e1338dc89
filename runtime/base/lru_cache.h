#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace ingot::detail {

// A small cache that forgets what was used longest ago. Safe from any thread.
template <class Key, class Value, size_t kCapacity>
class LruCache {
 public:
  std::shared_ptr<Value> get(const Key& key, const auto& make) {
    const std::lock_guard lock(mutex_);
    auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) {
      std::shared_ptr<Value> value = make();
      if (entries_.size() == kCapacity) entries_.pop_back();
      found = entries_.emplace(entries_.end(), key, std::move(value));
    }
    std::rotate(entries_.begin(), found, std::next(found));
    return entries_.front().second;
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<Value>>;

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace ingot::detail
