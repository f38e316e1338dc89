#include "runtime/profiler.h"

#include <utility>

#include "runtime/error.h"
#include "runtime/profile/collector.h"

namespace ingot {

Profile::Profile(ProfileOptions options) : collector_(std::make_shared<detail::Collector>(std::move(options))) {
  detail::add_collector(collector_);
}

Profile::~Profile() {
  if (collector_) detail::remove_collector(*collector_);
}

Trace Profile::finish() {
  if (!collector_) fail(ErrorKind::InvalidArgument, "profile: it has already finished");
  const std::shared_ptr<detail::Collector> collector = std::exchange(collector_, nullptr);
  detail::remove_collector(*collector);
  return collector->finish();
}

}  // namespace ingot
