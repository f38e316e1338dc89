#include "runtime/errors/error_sources.h"

#include <atomic>
#include <cstring>

#include "kernels/device_error.h"
#include "runtime/base/bytes.h"

namespace ingot::detail {
namespace {

constexpr uint32_t kSinksPerPage = 1024;
// A record, and the one sink that follows it.
constexpr uint64_t kSlotBytes = sizeof(ErrorRecord) + align_up(sizeof(ErrorSink), alignof(ErrorRecord));

Error describe_record(const ErrorRecord& record, const std::string& op) {
  const auto value = [&](size_t i) { return std::to_string(record.values[i]); };
  const auto error = [&](ErrorKind kind, const std::string& text) { return Error(kind, op + ": " + text); };
  switch (static_cast<ErrorCode>(record.code)) {
    case ErrorCode::IndexOutOfRange:
      return error(ErrorKind::Index, "index " + value(0) + " is out of bounds for " +
                                         (record.values[2] < 0 ? "" : "dimension " + value(2) + " with ") + "size " +
                                         value(1));
    case ErrorCode::TargetOutOfRange:
      return error(ErrorKind::Index, "Target " + value(0) + " is out of bounds for " + value(1) + " classes");
    case ErrorCode::DivisionByZero: return error(ErrorKind::Kernel, "ZeroDivisionError");
    case ErrorCode::InvalidProbabilities:
      return error(ErrorKind::Kernel, "probability tensor contains either `inf`, `nan` or element < 0, or sums to 0");
    case ErrorCode::ValueOutOfRange:
      return error(ErrorKind::Kernel, "the value " + value(0) + " is not between " + value(1) + " and " + value(2));
    case ErrorCode::AssertionFailed: return error(ErrorKind::Kernel, "an assertion failed on the device");
    case ErrorCode::None: break;
  }
  return error(ErrorKind::Kernel, "the kernel reported error " + std::to_string(record.code));
}

// Its first four bytes say whether it holds an error.
class MappedErrorSource : public ErrorSource {
 public:
  MappedErrorSource(std::byte* contents, size_t size) : contents_(contents), size_(size) {
    std::memset(contents, 0, size);
  }

  bool has_error() const final {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(contents_)).load(std::memory_order_relaxed) != 0;
  }
  void clear() final { std::memset(contents_, 0, size_); }

 protected:
  std::byte* const contents_;

 private:
  const size_t size_;
};

class LogCopy final : public MappedErrorSource {
 public:
  LogCopy(std::unique_ptr<vulkan::Buffer> buffer, const ErrorLog& log)
      : MappedErrorSource(buffer->host(), buffer->span().size), buffer_(std::move(buffer)), log_(log) {}

  Error describe() const override { return {ErrorKind::Kernel, log_.describe(contents_)}; }

 private:
  const std::unique_ptr<vulkan::Buffer> buffer_;
  const ErrorLog& log_;
};

}  // namespace

class ErrorSinkPool::Sink final : public MappedErrorSource {
 public:
  Sink(ErrorSinkPool& pool, Slot slot, std::string_view op)
      : MappedErrorSource(slot.host, kSlotBytes), pool_(pool), slot_(slot), op_(op) {}
  ~Sink() override {
    if (!driver_is_usable()) return;
    const std::lock_guard lock(pool_.mutex_);
    pool_.free_.push_back(slot_);
  }

  Error describe() const override {
    ErrorRecord record{};
    std::memcpy(&record, contents_, sizeof record);
    return describe_record(record, op_);
  }

 private:
  ErrorSinkPool& pool_;
  const Slot slot_;
  const std::string op_;
};

BoundErrorSource ErrorSinkPool::acquire(std::string_view op) {
  std::unique_lock lock(mutex_);
  if (free_.empty()) {
    lock.unlock();  // making room gives sinks back
    auto page = device_.allocate_internal(vulkan::MemoryKind::Host, kSinksPerPage * kSlotBytes);
    lock.lock();
    for (uint64_t offset = 0; offset < page->span().size; offset += kSlotBytes) {
      free_.push_back({page->host() + offset, page->span().address + offset});
    }
    pages_.push_back(std::move(page));
  }
  const Slot slot = free_.back();
  free_.pop_back();
  lock.unlock();
  return {std::make_shared<Sink>(*this, slot, op), {slot.address + sizeof(ErrorRecord), sizeof(ErrorSink)}};
}

BoundErrorSource make_error_log(DeviceResources& device, const ErrorLog& log) {
  auto buffer = device.allocate_internal(vulkan::MemoryKind::Host, std::max(log.size, sizeof(uint32_t)));
  const Span span{buffer->span().address, log.size};
  return {std::make_shared<LogCopy>(std::move(buffer), log), span};
}

}  // namespace ingot::detail
