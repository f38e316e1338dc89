// Records the kernels, copies and fills of every stream and device:
//
//   Profile profile;
//   ...
//   const Trace trace = profile.finish();
//
// Several profiles may run at once. While none does, a command pays for the test of one flag.
#pragma once

#include <memory>

#include "runtime/api.h"
#include "runtime/trace.h"

namespace ingot {

namespace detail {
class Collector;
}

class INGOT_API Profile {
 public:
  // Opens no device.
  explicit Profile(ProfileOptions options = {});
  ~Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  // Stops recording and, if timed, waits for the work. Errors that kernels report are left for the next wait.
  // It can be called once.
  Trace finish();

 private:
  std::shared_ptr<detail::Collector> collector_;
};

}  // namespace ingot
