// A stream's recursive lock, and the bindings of the encoders that hold it.
#pragma once

#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/shader/bindings.h"

namespace ingot::detail {

class StreamLock {
 public:
  void lock() {
    mutex_.lock();
    ++depth_;
  }
  bool try_lock() {
    if (!mutex_.try_lock()) return false;
    ++depth_;
    return true;
  }
  void unlock() {
    if (--depth_ == 0) is_kept_ = false;
    mutex_.unlock();
  }

  bool is_held_by_caller() {
    const std::unique_lock held(*this, std::try_to_lock);
    return held && depth_ > 1;
  }

  // The caller of the rest holds the lock.

  int depth() const { return depth_; }
  // Other threads may not come between what the holder has recorded and what it records next.
  void keep() { is_kept_ = true; }
  // Runs a slow step, such as a compile or a wait, and lets other threads use the stream meanwhile. That is not
  // possible under an outer holder, or after `keep`.
  auto while_released(const auto& step) {
    if (depth_ != 1 || is_kept_) return step();
    const Release release(*this);
    return step();
  }

  // Runs a step that records work of its own. What it keeps, it keeps only until it ends.
  void as_outer_holder(const auto& step) {
    const bool was_kept = is_kept_;
    step();
    is_kept_ = was_kept;
  }

  // Encoders may nest, so each has bindings of its own.
  Bindings& open_encoder() {
    if (free_.empty()) free_.push_back(&all_.emplace_back());
    open_.push_back(free_.back());
    free_.pop_back();
    open_.back()->reset();
    return *open_.back();
  }
  void close_encoder(Bindings& bindings) {
    std::erase(open_, &bindings);
    free_.push_back(&bindings);
  }
  void reset_encoders() {
    for (Bindings* bindings : open_) bindings->reset();
  }

 private:
  class Release {
   public:
    explicit Release(StreamLock& owner) : owner_(owner), encoders_(std::exchange(owner.open_, {})) { owner.unlock(); }
    ~Release() {
      owner_.lock();
      owner_.open_ = std::move(encoders_);
    }
    Release(const Release&) = delete;
    Release& operator=(const Release&) = delete;

   private:
    StreamLock& owner_;
    std::vector<Bindings*> encoders_;
  };

  std::recursive_mutex mutex_;
  int depth_ = 0;
  bool is_kept_ = false;
  std::deque<Bindings> all_;
  std::vector<Bindings*> free_;
  std::vector<Bindings*> open_;  // by the holder
};

}  // namespace ingot::detail
