#include "runtime/stream/small_download.h"

#include <algorithm>
#include <atomic>

#include "runtime/device/device_state.h"
#include "runtime/shader_library.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {
namespace {

// Returns the value that marks the end of the kernel.
uint64_t post(Stream& stream, Span words, Span source) {
  Encoder encoder = stream.encoder();
  // The caller may next look at pinned memory, and we at error reports. Making those readable takes over a microsecond.
  StreamState& state = stream.state();
  const bool may_have_reports = state.errors.was_bound_since_last_asked();
  state.recorder.finish_commands(may_have_reports || state.device.pinned.stats().segments.current != 0);
  encoder.set_kernel(small_download_kernel());
  encoder.set_buffer(0, source);
  encoder.set_buffer(1, words);
  encoder.dispatch_threads(source.size, kMaxSmallDownload);
  return state.commit();
}

}  // namespace

Kernel& small_download_kernel() {
  // Never freed: threads may still download while the process exits.
  static auto* library = new ShaderLibrary(ShaderLibrary::builtin("copy/small_download.metal"));
  static Kernel& kernel = library->kernel("post_bytes");
  return kernel;
}

void small_download(Stream& stream, void* destination, Span source) {
  StreamState& state = stream.state();
  // Once every word has arrived the device is done with this block, so the stream need not hold it.
  const UniqueAllocation staging(state.device.staging.allocate(source.size * sizeof(uint32_t)));
  const std::span words(reinterpret_cast<uint32_t*>(staging->host), source.size);
  std::ranges::fill(words, 0);

  const uint64_t value = post(stream, staging->span, source);
  const auto has_arrived = [](uint32_t& word) { return std::atomic_ref(word).load(std::memory_order_acquire) != 0; };
  vulkan::Timeline& timeline = state.recorder.timeline();
  if (timeline.spin([&] { return std::ranges::all_of(words, has_arrived); }) && !state.has_reports()) {
    timeline.expect(value);
  } else {
    // The wait may be interrupted before the kernel has written.
    state.device.staging.record_stream(*staging, stream);
    state.wait(value);
  }
  std::ranges::transform(words, static_cast<uint8_t*>(destination), [](uint32_t w) { return static_cast<uint8_t>(w); });
}

}  // namespace ingot::detail
