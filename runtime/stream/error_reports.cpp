#include "runtime/stream/error_reports.h"

#include <cstring>

#include "kernels/device_error.h"
#include "runtime/device/device_state.h"

namespace ingot::detail {
namespace {

// Sink 0 has no name, and serves whatever ops come after the rest are taken.
constexpr uint32_t kMaxSinks = 1000;

Error describe(const ErrorRecord& record, const std::string& op) {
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

bool holds_error(const vulkan::Buffer& buffer) {
  return std::atomic_ref(*reinterpret_cast<uint32_t*>(buffer.host())).load(std::memory_order_relaxed) != 0;
}

}  // namespace

ErrorReports::Page& ErrorReports::page(const ErrorLog* log, size_t size) {
  for (const auto& known : pages_) {
    if (known->log == log) return *known;
  }
  auto buffer = device_.allocate_internal(vulkan::MemoryKind::Host, std::max(size, sizeof(uint32_t)));
  std::memset(buffer->host(), 0, buffer->span().size);
  pages_.push_back(std::make_unique<Page>(Page{std::move(buffer), log, newest_}));
  newest_ = pages_.back().get();
  return *pages_.back();
}

uint64_t ErrorReports::sink_address(std::string_view op) {
  bound_ = true;
  const vulkan::Buffer& buffer = *page(nullptr, sizeof(ErrorRecord) + (kMaxSinks * sizeof(ErrorSink))).buffer;
  const auto offset = [](uint32_t index) { return sizeof(ErrorRecord) + (index * sizeof(ErrorSink)); };
  ErrorSink sink{0};
  if (const auto known = sinks_.find(op); known != sinks_.end()) {
    sink.index = known->second;
  } else if (sinks_.size() + 1 < kMaxSinks) {
    sink.index = static_cast<uint32_t>(sinks_.size() + 1);
    sinks_.emplace(op, sink.index);
    std::memcpy(buffer.host() + offset(sink.index), &sink, sizeof sink);
  }
  return buffer.span().address + offset(sink.index);
}

uint64_t ErrorReports::log_address(const ErrorLog& log) {
  bound_ = true;
  return page(&log, log.size).buffer->span().address;
}

bool ErrorReports::any() const {
  for (const Page* page = newest_; page != nullptr; page = page->next) {
    if (holds_error(*page->buffer)) return true;
  }
  return log_.any();
}

void ErrorReports::set_busy_until(vulkan::Timeline& timeline, uint64_t value) {
  const std::lock_guard lock(mutex_);
  timeline_ = &timeline;
  busy_until_ = value;
}

bool ErrorReports::is_known_idle() const {
  const std::lock_guard lock(mutex_);
  return timeline_->known_reached(busy_until_);
}

void ErrorReports::take(Reported& found) {
  const std::lock_guard lock(mutex_);
  if (timeline_ != nullptr) timeline_->wait(busy_until_);
  std::optional<Error>& first = found.error;
  found.text += log_.take_text();
  // An access that was suppressed may well be the cause of any other error.
  if (std::optional<Error> fault = log_.take_fault(); !first) first = std::move(fault);
  for (const auto& page : pages_) {
    if (!holds_error(*page->buffer)) continue;
    std::byte* contents = page->buffer->host();
    if (!first && page->log != nullptr) {
      first.emplace(ErrorKind::Kernel, page->log->describe(contents));
    } else if (!first) {
      ErrorRecord record{};
      std::memcpy(&record, contents, sizeof record);
      const auto sink = std::ranges::find_if(sinks_, [&](const auto& entry) { return entry.second == record.sink; });
      first = describe(record, sink != sinks_.end() ? sink->first : "kernel");
    }
    std::memset(contents, 0, page->log != nullptr ? page->log->size : sizeof(ErrorRecord));
  }
}

}  // namespace ingot::detail
