// A stream's work, recorded once and run many times:
//
//   Graph graph;
//   graph.begin_capture(stream);
//   ...                            // dispatches, copies and fills are recorded, and do not run
//   graph.end_capture();
//   graph.replay(stream);
//
// A replay uses the addresses and the bytes of arguments that were captured. Memory that is allocated for a capturing
// stream comes from the graph's pool, and any other that the graph touches is not reused while the graph lives.
//
// A stream that waits for an event of a capturing stream joins the capture until it ends. What cannot be captured, such
// as a wait, fails with ErrorKind::InvalidArgument and records nothing; the capture can go on. So does a command that
// shares written memory with one on the other side of the capture's edge, since a replay could not repeat their order.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/allocation.h"
#include "runtime/api.h"
#include "runtime/stream.h"

namespace ingot {

INGOT_API PoolId new_pool_id();

// Safe from any thread.
class INGOT_API Graph {
 public:
  Graph();
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void begin_capture(Stream& stream, PoolId pool = new_pool_id());
  void end_capture();
  // On any stream of the device that it was captured on.
  void replay(Stream& stream);
  // Ends any capture, and makes the graph as new. Pending replays are unaffected.
  void reset();

  // These need a finished capture.
  Device& device() const;
  PoolId pool() const;
  // Of one replay.
  StreamCounters counters() const;
  // A line for each command, barrier and submission.
  std::string describe() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The graph that the stream's work is going into, or null.
INGOT_API const Graph* capturing_graph(Stream& stream);

// Stream::upload for bytes that never change, which can therefore be captured.
INGOT_API void upload_constant(Stream& stream, Span destination, const void* source);

}  // namespace ingot
