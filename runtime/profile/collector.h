// What one running Profile has gathered. Safe from any thread; a stream's lock is taken before a collector's.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/command/command.h"
#include "runtime/device/device_resources.h"
#include "runtime/profile/device_clock.h"
#include "runtime/trace.h"

namespace ingot::detail {

// A stream, as a collector sees it.
class ProfiledStream {
 public:
  ProfiledStream(DeviceResources& owner, int stream_id) : device(owner), id(stream_id) {}

  // Waits for the commands timed so far, and hands their times to the collectors.
  virtual void deliver_times() = 0;

  DeviceResources& device;
  const int id;

 protected:
  ~ProfiledStream() = default;
};

class Collector;

// Who issues a command, and when, as each running profile sees it. It describes the thread that constructs it.
struct Author {
  Author();

  int thread;
  int64_t time;
  std::vector<std::pair<const Collector*, ActivityOrigin>> origins;
};

class Collector {
 public:
  explicit Collector(ProfileOptions profile_options) : options(std::move(profile_options)) {}

  // Returns the activity's index, or nothing if it is not kept. A `continued` command adds to the stream's last one.
  std::optional<size_t> add(ProfiledStream& stream, const Command& command,
                            const std::shared_ptr<const CapturedDispatch>& snapshot, const Author& author,
                            Interval recorded);
  // Once for each `add` that returned `index`, in order.
  void add_ticks(size_t index, uint64_t start, uint64_t end);
  Trace finish();

  const ProfileOptions options;

 private:
  struct Ticks {
    std::optional<uint64_t> start;
    int64_t elapsed = 0;
  };

  uint32_t name_index(std::string_view name);
  void place_on_host_clock();

  std::mutex mutex_;
  bool closed_ = false;
  Trace trace_;
  std::vector<Ticks> ticks_;  // for each activity
  std::map<std::string, uint32_t, std::less<>> names_;
  std::map<ProfiledStream*, std::optional<size_t>> last_activities_;
  std::map<int, DeviceClock> clocks_;  // by device
};

using Collectors = std::vector<std::shared_ptr<Collector>>;

void add_collector(std::shared_ptr<Collector> collector);
void remove_collector(const Collector& collector);
std::shared_ptr<const Collectors> running_collectors();

inline std::atomic<bool> any_profile_running = false;
bool any_profile_asks(bool ProfileOptions::* option);

}  // namespace ingot::detail
