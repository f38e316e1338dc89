// A stream, kept to one thread over several encoders and copies:
//
//   CommandBuffer commands(stream);
//   {
//     Encoder encoder = commands.encoder();
//     ...
//   }
//   commands.commit();
#pragma once

#include "runtime/api.h"
#include "runtime/stream.h"

namespace ingot {

class INGOT_API CommandBuffer {
 public:
  // Holds the stream's lock until it is destroyed. It ends any encoder that this thread has open on the stream: what
  // that has dispatched keeps its place, and what was set on it is forgotten.
  explicit CommandBuffer(Stream& stream);
  ~CommandBuffer();
  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;

  Stream& stream() const { return stream_; }
  Encoder encoder() { return stream_.encoder(); }
  // Starts the recorded work now, and does not wait for it. Recording can go on afterwards.
  void commit() { stream_.commit(); }

 private:
  Stream& stream_;
  detail::StreamState& state_;
};

}  // namespace ingot
