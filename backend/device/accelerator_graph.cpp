// torch.accelerator.Graph, in the versions of PyTorch that have it.
#include "backend/device/graph.h"
#include "backend/torch_version.h"

#if INGOT_TORCH_AT_LEAST(2, 13)
#include <ATen/core/GraphImplInterface.h>

namespace ingot {
namespace {

class AcceleratorGraph final : public at::GraphImplInterface {
 public:
  explicit AcceleratorGraph(const at::GraphImplArgs& /*arguments*/) {}

  void capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode /*mode*/) override { graph_.capture_begin(pool); }
  void capture_end() override { graph_.capture_end(); }
  void replay() override { graph_.replay(); }
  void reset() override { graph_.reset(); }
  c10::MempoolId_t pool() const override { return graph_.pool(); }
  void debug_dump(const std::string& path) override { graph_.dump(path); }

  // A finished capture can always be replayed and dumped.
  void instantiate() override {}
  void enable_debug_mode() override {}

 private:
  TorchGraph graph_;
};

// The registry's key is the device's name in capitals, as it will be once Python has renamed PrivateUse1.
const at::RegistererGraphImplRegistry kRegistered("INGOT", at::GraphImplRegistry(),
                                                  at::RegistererGraphImplRegistry::DefaultCreator<AcceleratorGraph>);

}  // namespace
}  // namespace ingot
#endif
