// The last few ops of a stream, which wait there until something needs their results. The caller holds the stream's
// lock.
#pragma once

#include <c10/util/FunctionRef.h>

#include "backend/fusion/op.h"

namespace ingot::fusion {

class Window final : public detail::DeferredWork {
 public:
  static constexpr int kCapacity = 40;

  // There is one for each stream, which lives as long as the process.
  static Window& of(Stream& stream);

  struct Size {
    uint64_t bytes;
    size_t buffers;  // at most
  };

  // `describe` fills in the op and adds its buffers, or declines. It may be called again, after a flush.
  bool add(Deferral& deferral, const Launch& plain, Size size, c10::function_ref<bool(Op&)> describe);
  Buffers& buffers() { return buffers_; }
  // Whether an op that waits here writes this memory.
  bool writes(Span span) const;

  void flush() override;
  void discard() override;

 private:
  explicit Window(Stream& stream) : stream_(stream) {}

  bool prepare(Op& op, c10::function_ref<bool(Op&)> describe) const;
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
