#include "runtime/debug/kernel_log.h"

#include <cstring>

#include "runtime/base/bytes.h"
#include "runtime/debug/print_text.h"
#include "runtime/device/device_state.h"
#include "runtime/shader/kernel_state.h"

namespace ingot::detail {
namespace {

constexpr uint64_t kMessageBytes = format::Log::kWords * sizeof(uint64_t);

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

KernelLog::Ticket KernelLog::enter(const std::shared_ptr<Variant>& variant, const vulkan::Timeline& timeline,
                                   uint64_t batch) {
  if (!buffer_) {
    buffer_ = device_.allocate_internal(vulkan::MemoryKind::Host, sizeof(format::Log) + kMessageBytes);
    std::memset(buffer_->host(), 0, buffer_->span().size);
    log_ = reinterpret_cast<format::Log*>(buffer_->host());
  }
  auto found = entries_.find(variant);
  if (found == entries_.end()) {
    std::erase_if(entries_, [&](const auto& entry) {
      return entry.first.expired() && timeline.known_reached(entry.second.last_batch) && !any();
    });
    const format::Kernel& code = variant->code;
    Entry entry{++last_tag_, batch, code.signature, code.debug, variant->constants_address(), code.constants};
    found = entries_.emplace(variant, std::move(entry)).first;
  }
  found->second.last_batch = batch;
  return {buffer_->span().address, found->second.tag};
}

const KernelLog::Entry* KernelLog::find(uint32_t tag) const {
  const auto found = std::ranges::find_if(entries_, [&](const auto& entry) { return entry.second.tag == tag; });
  return found != entries_.end() ? &found->second : nullptr;
}

bool KernelLog::any() const {
  const auto is_set = [](uint32_t& word) { return std::atomic_ref(word).load(std::memory_order_relaxed) != 0; };
  format::Log* log = log_;
  return log != nullptr && (is_set(log->words_asked) || is_set(log->fault.tag));
}

std::string KernelLog::take_text() {
  format::Log* log = log_;
  if (log == nullptr) return {};
  const std::span used(reinterpret_cast<uint64_t*>(log + 1), std::min(log->words_asked, format::Log::kWords));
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
  if (log->dropped != 0) {
    text += std::string(text.empty() || text.back() == '\n' ? "" : "\n") + "[printf: " + std::to_string(log->dropped) +
            " more messages were dropped, as the buffer holds " + describe_bytes(kMessageBytes) + " between waits]\n";
  }
  std::ranges::fill(used, 0);
  log->words_asked = log->dropped = 0;
  return text;
}

std::optional<Error> KernelLog::take_fault() {
  format::Log* log = log_;
  if (log == nullptr) return std::nullopt;
  const format::Fault fault = std::exchange(log->fault, {});
  const Entry* entry = find(fault.tag);
  if (entry == nullptr) return std::nullopt;
  const format::Check& check = entry->debug.checks.at(fault.check);
  if (fault.object == format::Fault::kNoAccess) {
    const std::string place = check.place.empty() ? "" : " at " + check.place;
    return Error(ErrorKind::Kernel, entry->signature.name + ": " + check.access + place);
  }
  return Error(ErrorKind::Index, entry->signature.name + ": out of bounds at " + check.place + ": " + check.access +
                                     " " + describe_place(fault, entry->signature, entry->debug));
}

}  // namespace ingot::detail
