// Work that has been issued on a stream and not yet recorded, so that its owner can still fuse it.
#pragma once

namespace ingot::detail {

class DeferredWork {
 public:
  // Records all of it. Any thread may call this, under the stream's lock. After a failure, a later call goes on.
  virtual void flush() = 0;
  // The capture that it was for has been given up.
  virtual void discard() = 0;

 protected:
  ~DeferredWork() = default;
};

}  // namespace ingot::detail
