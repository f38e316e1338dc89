// The host's side of format::Log, in which kernels print and checked kernels report: the memory, and what it takes to
// read their records. Safe from any thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "format/kernel.h"
#include "runtime/command/command.h"
#include "runtime/shader/kernel_state.h"

namespace ingot::detail {

class KernelLog final : public ErrorSource {
 public:
  explicit KernelLog(DeviceResources& device);

  uint64_t address() const { return buffer_->span().address; }
  // Returns the tag that the variant's records carry.
  uint32_t enter(const std::shared_ptr<Variant>& variant);

  // Kernels use the log until this batch has finished.
  void set_last_use(StreamProgress& stream, uint64_t batch);
  bool is_known_idle() const;

  bool has_text() const;
  // Waits for the last use, which must have been submitted, and clears the text.
  std::string take_text();

  bool has_error() const override;
  Error describe() const override;
  void clear() override { log_.fault = {}; }

 private:
  // A library may end before its work, so this is a copy.
  struct Entry {
    uint32_t tag;
    format::Signature signature;
    format::DebugInfo debug;
    uint64_t constants_address;
    std::string constants;
    uint64_t last_batch = UINT64_MAX;  // known once the variant is gone
  };

  const Entry* find(uint32_t tag) const;

  const std::unique_ptr<vulkan::Buffer> buffer_;
  format::Log& log_;
  mutable std::mutex mutex_;
  std::map<std::weak_ptr<Variant>, Entry, std::owner_less<>> entries_;
  uint32_t last_tag_ = 0;
  StreamProgress* stream_ = nullptr;  // of the last use
  uint64_t last_batch_ = 0;
};

}  // namespace ingot::detail
