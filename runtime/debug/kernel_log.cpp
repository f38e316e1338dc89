#include "runtime/debug/kernel_log.h"

#include <atomic>
#include <cstring>

#include "runtime/base/bytes.h"
#include "runtime/debug/print_text.h"

namespace ingot::detail {
namespace {

constexpr uint64_t kMessageBytes = format::Log::kWords * sizeof(uint64_t);

bool is_set(uint32_t& word) {
  return std::atomic_ref(word).load(std::memory_order_relaxed) != 0;
}

std::string describe_place(const format::Fault& fault, const format::Signature& signature,
                           const format::DebugInfo& debug) {
  const auto inside = [&](const std::string& object) {
    return "at byte " + std::to_string(fault.offset) + " of " + object + ", which has " + std::to_string(fault.size) +
           " bytes";
  };
  if ((fault.object & format::Fault::kVariable) != 0) {
    return inside(debug.variables.at(fault.object & ~format::Fault::kVariable));
  }
  if (fault.object < signature.parameters.size()) {
    const format::Parameter& parameter = signature.parameters[fault.object];
    return inside("argument " + std::to_string(parameter.index) + " ('" + parameter.name + "')");
  }
  return "through a stored pointer that points into no argument or declared memory";
}

}  // namespace

KernelLog::KernelLog(DeviceResources& device)
    : buffer_(device.allocate_internal(vulkan::MemoryKind::Host, sizeof(format::Log) + kMessageBytes)),
      log_(*reinterpret_cast<format::Log*>(buffer_->host())) {
  std::memset(buffer_->host(), 0, buffer_->span().size);
}

uint32_t KernelLog::enter(const std::shared_ptr<Variant>& variant) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(variant); found != entries_.end()) return found->second.tag;
  // A graph's log has no stream yet, and keeps every entry.
  for (auto it = entries_.begin(); stream_ != nullptr && it != entries_.end();) {
    uint64_t& last_batch = it->second.last_batch;
    if (it->first.expired()) last_batch = std::min(last_batch, last_batch_);
    const bool is_dead = stream_->timeline.known_reached(last_batch) && !has_text() && !has_error();
    it = is_dead ? entries_.erase(it) : std::next(it);
  }
  const format::Kernel& code = variant->code;
  entries_.emplace(variant,
                   Entry{++last_tag_, code.signature, code.debug, variant->constants_address(), code.constants});
  return last_tag_;
}

void KernelLog::set_last_use(StreamProgress& stream, uint64_t batch) {
  const std::lock_guard lock(mutex_);
  stream_ = &stream;
  last_batch_ = batch;
}

bool KernelLog::is_known_idle() const {
  const std::lock_guard lock(mutex_);
  return stream_->timeline.known_reached(last_batch_);
}

const KernelLog::Entry* KernelLog::find(uint32_t tag) const {
  const auto found = std::ranges::find_if(entries_, [&](const auto& entry) { return entry.second.tag == tag; });
  return found != entries_.end() ? &found->second : nullptr;
}

bool KernelLog::has_text() const {
  return is_set(log_.words_asked);
}

std::string KernelLog::take_text() {
  const std::lock_guard lock(mutex_);
  stream_->timeline.wait(last_batch_);
  const std::span used(reinterpret_cast<uint64_t*>(&log_ + 1), std::min(log_.words_asked, format::Log::kWords));
  std::string text;
  // The message that first failed to fit has left zeros, which are no kernel's tag.
  for (std::span<const uint64_t> rest = used; !rest.empty();) {
    const Entry* entry = find(static_cast<uint32_t>(rest.front()));
    const uint64_t number = rest.front() >> 32;
    if (entry == nullptr || number >= entry->debug.prints.size()) break;
    const format::Print& print = entry->debug.prints[number];
    const size_t words = count_words(print);
    if (words >= rest.size()) break;
    text += format_message(print, rest.subspan(1, words), {entry->constants_address, entry->constants});
    rest = rest.subspan(1 + words);
  }
  if (log_.dropped != 0) {
    text += std::string(text.empty() || text.back() == '\n' ? "" : "\n") + "[printf: " + std::to_string(log_.dropped) +
            " more messages were dropped, as the buffer holds " + describe_bytes(kMessageBytes) + " between waits]\n";
  }
  std::ranges::fill(used, 0);
  log_.words_asked = log_.dropped = 0;
  return text;
}

bool KernelLog::has_error() const {
  return is_set(log_.fault.tag);
}

Error KernelLog::describe() const {
  const std::lock_guard lock(mutex_);
  const format::Fault fault = log_.fault;
  const Entry* entry = find(fault.tag);
  if (entry == nullptr) return {ErrorKind::Kernel, "a kernel has overwritten the log in which kernels report"};
  const format::Check& check = entry->debug.checks.at(fault.check);
  if (fault.object == format::Fault::kNoAccess) {
    const std::string place = check.place.empty() ? "" : " at " + check.place;
    return Error(ErrorKind::Kernel, entry->signature.name + ": " + check.access + place);
  }
  return Error(ErrorKind::Index, entry->signature.name + ": out of bounds at " + check.place + ": " + check.access +
                                     " " + describe_place(fault, entry->signature, entry->debug));
}

}  // namespace ingot::detail
