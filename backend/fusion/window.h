// The last few ops of a stream, which wait there until something needs their results. The caller holds the stream's
// lock.
#pragma once

#include "backend/fusion/op.h"

namespace ingot::fusion {

class Window final : public detail::DeferredWork {
 public:
  static constexpr int kCapacity = 32;

  // There is one for each stream, which lives as long as the process.
  static Window& of(Stream& stream);

  bool has_room(size_t buffers) const {
    return size_ < kCapacity && buffers_.size() + buffers <= Buffers::kCapacity && !is_scheduled_;
  }
  // Whether an op that waits here writes this memory.
  bool writes(Span span) const;

  // An op takes these two steps. In between, the caller describes it and adds its buffers.
  Op& begin_op();
  Buffers& buffers() { return buffers_; }
  void end_op(Deferral& deferral, const Launch& plain);

  void flush() override;
  void discard() override;

 private:
  explicit Window(Stream& stream) : stream_(stream) {}

  void link(Op& op, Term& term) const;
  void announce(Deferral& deferral, const Op& op) const;
  void schedule();

  Stream& stream_;
  Buffers buffers_;
  std::array<Op, kCapacity> ops_;
  int size_ = 0;
  // A fused launch takes the place of its root's plain one.
  bool is_scheduled_ = false;
  Mask done_ = 0;  // recorded, or part of a later launch
  StoredLaunch spare_;
};

}  // namespace ingot::fusion
