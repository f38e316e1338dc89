// The runtime's graphs, on PyTorch's current stream and with its generators.
#pragma once

#include <memory>
#include <mutex>

#include "backend/aten.h"
#include "runtime/graph.h"

namespace ingot {

class GraphRandom;

// PyTorch's form of a PoolId.
c10::MempoolId_t new_graph_pool();

class TorchGraph {
 public:
  TorchGraph() = default;
  ~TorchGraph();
  TorchGraph(const TorchGraph&) = delete;
  TorchGraph& operator=(const TorchGraph&) = delete;

  // {0, 0} asks for a new pool.
  void capture_begin(c10::MempoolId_t pool);
  void capture_end();
  // On the current stream of the device that it was captured on.
  void replay();
  void reset();

  c10::MempoolId_t pool() const { return {0, graph_.pool()}; }
  void dump(const std::string& path) const;

 private:
  std::mutex mutex_;
  Graph graph_;
  c10::DeviceIndex device_ = 0;
  std::shared_ptr<GraphRandom> random_;
  bool finished_ = false;
};

// Whether a graph is capturing the current stream. This never opens a device.
bool is_capturing();

// Switches to a stream that is not being captured, for one-off work whose result is cached, such as autotuning.
class OutsideCapture {
 public:
  OutsideCapture();
  ~OutsideCapture();
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  c10::DeviceIndex device_;
  int previous_;
};

}  // namespace ingot
