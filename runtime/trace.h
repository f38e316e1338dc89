// What a Profile is asked for, and what it gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/size3.h"
#include "runtime/span.h"

namespace ingot {

namespace detail {
class Program;
}

// One compiled form of a kernel, and what it was made from.
struct KernelCode {
  std::filesystem::path file;  // Metal source or a compiled library; empty if `source` holds it
  std::string source;
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> compiler_arguments;  // ingotc's, without the input and the include folders
  std::vector<uint32_t> spirv;
  std::string ptx;  // in place of SPIR-V, for a kernel that uses <ingot_warpgroup>
};

struct CapturedArgument {
  std::string name;
  uint32_t index = 0;
  std::optional<Span> buffer;
  std::vector<std::byte> bytes;  // if it is not a buffer
  bool reads = false;
  bool writes = false;
};

struct CapturedDispatch {
  std::shared_ptr<const KernelCode> code;
  std::shared_ptr<const detail::Program> program;  // what the driver made of it
  std::vector<CapturedArgument> arguments;         // those that the kernel uses
};

enum class ActivityKind : uint8_t { Kernel, Copy, Fill };

// Nanoseconds since the Unix epoch, on the host's clock.
struct Interval {
  int64_t start = 0;
  int64_t end = 0;
};

// What a framework was doing on the thread that recorded a command.
struct ActivityOrigin {
  uint64_t op = 0;
  uint64_t region = 0;
};

struct Activity {
  ActivityKind kind = ActivityKind::Kernel;
  uint32_t name = 0;  // in Trace::names
  int device = 0;
  int stream = 0;
  int thread = 0;  // the system's id of the thread that recorded it
  ActivityOrigin origin;
  Interval recorded;
  Interval ran;        // empty unless the profile is timed and the device has a clock
  uint64_t bytes = 0;  // of a copy or fill
  Size3 grid;          // of a kernel, in threads
  Size3 group;
  std::shared_ptr<const CapturedDispatch> dispatch;  // with ProfileOptions::capture
};

struct Trace {
  std::vector<std::string> names;
  std::vector<Activity> activities;  // in the order of recording
  uint64_t dropped = 0;              // came after ProfileOptions::max_activities
};

struct ProfileOptions {
  // Timed commands of one stream do not overlap.
  bool timed = true;
  bool wait_for_each = false;
  bool capture = false;  // keeps the code and the arguments of each dispatch
  size_t max_activities = size_t{1} << 20;
  // Called by the thread that issues a command, under the stream's lock.
  std::function<ActivityOrigin()> origin = {};
};

}  // namespace ingot
