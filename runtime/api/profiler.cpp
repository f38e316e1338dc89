#include "runtime/profiler.h"

#include <thread>
#include <utility>

#include "runtime/api/device_state.h"
#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/profile/collector.h"
#include "runtime/stream/stream_state.h"

namespace ingot {
namespace {

// Deferred work belongs to the profiles that ran when it was issued.
void flush_all_streams() {
  for (int index = 0; index < Device::kMaxCount && detail::driver_is_usable(); ++index) {
    if (!is_device_open(index)) continue;
    device(index).state().for_each_stream([](detail::StreamState& stream) {
      while (stream.is_deferring() && !stream.try_commit()) std::this_thread::yield();
    });
  }
}

}  // namespace

Profile::Profile(ProfileOptions options) : collector_(std::make_shared<detail::Collector>(std::move(options))) {
  flush_all_streams();
  detail::add_collector(collector_);
}

Profile::~Profile() {
  if (collector_) detail::remove_collector(*collector_);
}

Trace Profile::finish() {
  if (!collector_) fail(ErrorKind::InvalidArgument, "profile: it has already finished");
  flush_all_streams();
  const std::shared_ptr<detail::Collector> collector = std::exchange(collector_, nullptr);
  detail::remove_collector(*collector);
  return collector->finish();
}

}  // namespace ingot
