#include "runtime/stream/dispatch.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "runtime/base/bytes.h"
#include "runtime/debug/bounds.h"
#include "runtime/device/device_state.h"
#include "runtime/profile/capture.h"
#include "runtime/shader/kernel_state.h"
#include "runtime/stream/small_download.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {
namespace {

using format::Passing;
using Uint3 = std::array<uint32_t, 3>;

constexpr uint64_t kFastGroupThreads = 256;
constexpr size_t kMaxPushBytes = 256;
// Fewer would leave part of a large GPU idle.
constexpr double kMinThreadsInPiece = 1 << 20;

std::string describe(Size3 size) {
  const auto text = [](uint64_t value) { return std::to_string(static_cast<int64_t>(value)); };
  return "(" + text(size.x) + ", " + text(size.y) + ", " + text(size.z) + ")";
}

// The bytes of a reference that can be read: a 3-vector's padding cannot.
uint32_t bytes_needed(const format::Parameter& parameter) {
  if (!parameter.is_reference) return 0;
  return parameter.components == 3 && std::has_single_bit(parameter.size) ? parameter.size / 4 * 3 : parameter.size;
}

// Room in the ring for bytes that are passed by address.
uint64_t ring_size(const format::Parameter& parameter, const Binding& binding) {
  return align_up(std::max<uint64_t>({binding.bytes.size(), parameter.is_reference ? parameter.size : 0, 1}),
                  Ring::kAlignment);
}

// Consecutive threadgroups along one axis, all with the same number of threads along it.
struct Run {
  uint32_t first = 0;
  uint32_t groups = 0;
  uint32_t threads = 0;
};

// Writes one vkCmdDispatch. It refers to nothing of the Dispatch, because a graph keeps it.
struct Launch {
  void operator()(VkCommandBuffer commands) const {
    const vulkan::DeviceFunctions& vk = device.context.vk;
    if (push_size != 0) {
      vk.CmdPushConstants(commands, device.pipelines.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, push_size, push.data());
    }
    vk.CmdDispatch(commands, groups[0], groups[1], groups[2]);
  }

  const DeviceState& device;
  Uint3 groups;
  uint32_t push_size;
  std::array<std::byte, kMaxPushBytes> push{};
};

class Dispatch {
 public:
  Dispatch(StreamState& stream, Bindings& bindings, Size3 grid, std::optional<Size3> group)
      : stream_(stream),
        device_(stream.device.context.adapter().properties),
        bindings_(bindings),
        variant_(bindings.kernel->state().variant(stream.device, bindings)),
        code_(variant_->code),
        grid_(grid),
        group_(group ? *group : default_group()) {
    check_sizes();
    check_arguments();
    bound_work();
  }

  void record() {
    for (Run z = next_run(2, {}); z.groups != 0; z = next_run(2, z)) {
      for (Run y = next_run(1, {}); y.groups != 0; y = next_run(1, y)) {
        for (Run x = next_run(0, {}); x.groups != 0; x = next_run(0, x)) launch(x, y, z);
      }
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const {
    fail(ErrorKind::InvalidArgument, bindings_.kernel->name() + ": " + reason);
  }
  [[noreturn]] void refuse(const format::Parameter& parameter, const std::string& reason) const {
    refuse("argument " + std::to_string(parameter.index) + " ('" + parameter.name + "') " + reason);
  }

  // Sizes are powers of two where the grid has a say, so that few pipelines serve every shape.
  Size3 default_group() const {
    const uint64_t limit = variant_->max_threads;
    if (code_.sees_groups || code_.uses_simd) return limit;
    const uint64_t threads = std::min(kFastGroupThreads, std::bit_floor(limit));
    if (grid_.y == 1 && grid_.z == 1) return threads;
    const uint64_t x = std::bit_ceil(std::min(grid_.x, threads));
    const uint64_t y = grid_.z == 1 ? threads / x : std::bit_ceil(std::min(grid_.y, threads / x));
    return {x, y, threads / x / y};
  }

  void check_sizes() const {
    if (std::max({grid_.x, grid_.y, grid_.z}) > UINT32_MAX) {
      refuse("the grid " + describe(grid_) + " must have from 0 to 4294967295 threads on each axis");
    }
    const uint64_t limit = variant_->max_threads;
    if (std::max({group_.x, group_.y, group_.z}) > limit || group_.volume() == 0 || group_.volume() > limit) {
      refuse("the threadgroup " + describe(group_) + " must have from 1 to " + std::to_string(limit) + " threads");
    }
  }

  // Also gathers what the dispatch touches, and how much of the ring it needs.
  void check_arguments() {
    std::vector<Use>& uses = bindings_.uses;
    uses.assign(bindings_.declared.begin(), bindings_.declared.end());
    uint64_t spilled = 0;
    for (size_t i = 0; i < code_.slots.size(); ++i) {
      const format::Slot& slot = code_.slots[i];
      const format::Parameter& parameter = code_.signature.parameters[i];
      if (parameter.space == format::Space::Threadgroup && !parameter.is_optional && !parameter.is_reference &&
          bindings_.threadgroup_lengths.at(parameter.index) == 0) {
        refuse("the threadgroup memory '" + parameter.name + "' has no length");
      }
      if (slot.passing == Passing::Unused) continue;

      const Binding& binding = bindings_.at[parameter.index];
      const bool is_bytes = holds(bindings_.bytes, parameter);
      if (!is_bytes && !holds(bindings_.buffers, parameter)) {
        if (parameter.is_optional) continue;
        refuse(parameter, "is not bound");
      }
      const uint64_t size = is_bytes ? binding.bytes.size() : binding.span.size;
      // A null buffer stands for an argument that the kernel will not look at.
      if (size < bytes_needed(parameter) && (is_bytes || binding.span.address != 0)) {
        refuse(parameter,
               "needs " + std::to_string(bytes_needed(parameter)) + " bytes, and has " + std::to_string(size));
      }
      if (is_bytes) {
        if (slot.writes) refuse(parameter, "is written by the kernel, so it must be device memory");
        if (slot.passing == Passing::Inline) continue;
        spilled += size;
        ring_bytes_ += ring_size(parameter, binding);
      } else if (!holds(bindings_.untracked, parameter) && (slot.reads || slot.writes)) {
        uses.push_back({binding.span, slot.writes});
      }
    }
    if (code_.debug.bounds_offset != format::Kernel::kAbsent) {
      bounds_start_ = ring_bytes_;
      ring_bytes_ += align_up(bounds_size(code_, bindings_), Ring::kAlignment);
    }
    if (code_.block_in_memory) ring_bytes_ += align_up(code_.block_size, Ring::kAlignment);
    if (spilled > Encoder::kMaxBytes || ring_bytes_ > stream_.arguments.max_size()) {
      refuse("its constant arguments take more than " + describe_bytes(Encoder::kMaxBytes));
    }

    for (const Use& use : uses) bytes_touched_ += use.span.size;
    if (code_.indirect && bindings_.declared.empty()) uses.push_back(kUseOfEverything);
  }

  // Cuts a grid with the work of several batches into pieces, so that a batch can end between them.
  void bound_work() {
    const double threads = static_cast<double>(grid_.x) * static_cast<double>(grid_.y) * static_cast<double>(grid_.z);
    if (threads < 2 * kMinThreadsInPiece) [[likely]]
      return;
    const double work = std::max(static_cast<double>(bytes_touched_), threads * sizeof(float));
    double pieces = std::min(work / static_cast<double>(stream_.recorder.max_work()), threads / kMinThreadsInPiece);
    if (pieces < 2) return;
    bytes_per_thread_ = static_cast<double>(std::exchange(bytes_touched_, 0)) / threads;
    for (size_t axis = 3; axis-- > 0 && pieces > 1;) {
      const double groups = std::ceil(static_cast<double>(grid_[axis]) / static_cast<double>(group_[axis]));
      const double taken = std::ceil(groups / pieces);
      most_groups_.at(axis) = static_cast<uint32_t>(taken);
      pieces = taken == 1 ? pieces / groups : 1;
    }
  }

  static bool holds(uint64_t bits, const format::Parameter& parameter) { return (bits >> parameter.index & 1) != 0; }

  Run next_run(size_t axis, const Run& previous) const {
    const auto size = static_cast<uint32_t>(grid_[axis]);
    const auto group = static_cast<uint32_t>(group_[axis]);
    const uint32_t rest = size % group;
    const uint32_t first = previous.first + previous.groups;
    const uint32_t uniform = (size / group) + (rest != 0 && !code_.has_barrier ? 1 : 0);
    if (first < uniform) {
      const uint32_t wanted = std::min(uniform - first, most_groups_[axis]);
      return {first, static_cast<uint32_t>(std::min<uint64_t>(wanted, device_.max_threadgroups[axis])), group};
    }
    // Every invocation must reach every barrier, so this short group is launched with no surplus.
    if (first == uniform && rest != 0 && code_.has_barrier) return {first, 1, rest};
    return {};
  }

  vulkan::Specialization specialize(uint32_t threads) const {
    // Elsewhere the bounds test is nearly free, and dropping it would only double the pipelines.
    const bool whole = (code_.sees_groups || code_.has_barrier) && grid_.x % group_.x == 0 && grid_.y % group_.y == 0 &&
                       grid_.z % group_.z == 0;
    const bool full = code_.uses_simd && threads % device_.target.simd_width == 0 &&
                      stream_.device.context.adapter().enabled.size_control.computeFullSubgroups;
    vulkan::Specialization constants{};
    constants[format::kWorkgroupSize] = threads;
    constants[format::kGroupWidth] = static_cast<uint32_t>(group_.x);
    constants[format::kGroupHeight] = static_cast<uint32_t>(group_.y);
    constants[format::kGroupDepth] = static_cast<uint32_t>(group_.z);
    constants[format::kWholeGroups] = whole ? 1 : 0;
    constants[format::kFullSubgroups] = full ? 1 : 0;
    return constants;
  }

  // The block and the ring may be write-combined memory, and are never read here.
  void write_block(std::byte* block, Ring::Piece ring, const Uint3& base) const {
    const auto put = [&](uint32_t offset, const auto& value) {
      if (offset != format::Kernel::kAbsent) std::memcpy(block + offset, &value, sizeof value);
    };
    put(code_.grid_offset,
        Uint3{static_cast<uint32_t>(grid_.x), static_cast<uint32_t>(grid_.y), static_cast<uint32_t>(grid_.z)});
    put(code_.base_offset, base);
    put(code_.constants_offset, variant_->constants_address());

    for (size_t i = 0; i < code_.slots.size(); ++i) {
      const format::Slot& slot = code_.slots[i];
      if (slot.passing == Passing::Unused) continue;
      const format::Parameter& parameter = code_.signature.parameters[i];
      const Binding& binding = bindings_.at[parameter.index];
      const bool is_bytes = holds(bindings_.bytes, parameter);
      const std::vector<std::byte>& bytes = binding.bytes;
      if (slot.passing == Passing::Inline) {
        if (is_bytes) std::copy_n(bytes.data(), std::min<size_t>(bytes.size(), parameter.size), block + slot.offset);
      } else if (is_bytes) {
        std::ranges::copy(bytes, ring.host);
        put(slot.offset, ring.address);
        const uint64_t size = ring_size(parameter, binding);
        ring.host += size;
        ring.address += size;
      } else {
        put(slot.offset, holds(bindings_.buffers, parameter) ? binding.span.address : uint64_t{0});
      }
    }
  }

  // For a kernel that prints or is checked.
  void write_debug_arguments(std::byte* block, Ring::Piece ring) const {
    const uint64_t batch = stream_.is_capturing() ? UINT64_MAX : stream_.recorder.end();
    const KernelLog::Ticket ticket = stream_.with_reports([&](ErrorReports& reports) {
      return reports.kernel_log().enter(variant_, stream_.recorder.timeline(), batch);
    });
    const uint64_t bounds = ring.address + bounds_start_;
    if (code_.debug.log_offset != format::Kernel::kAbsent) {
      std::memcpy(block + code_.debug.log_offset, &ticket.address, sizeof ticket.address);
    }
    // So that the log keeps the order of launches.
    if (!launched_) bindings_.uses.push_back({{ticket.address, sizeof(format::Log)}, true});
    std::memcpy(block + code_.debug.bounds_offset, &bounds, sizeof bounds);
    write_bounds(ring.host + bounds_start_, ticket.tag, *variant_, bindings_, [&](size_t i) {
      const format::Parameter& parameter = code_.signature.parameters[i];
      return std::exchange(ring.address, ring.address + ring_size(parameter, bindings_.at[parameter.index]));
    });
  }

  CommandDescription describe_for_profile() const {
    if (bindings_.kernel == &small_download_kernel()) return {ActivityKind::Copy, copy_name(false, true), grid_.x};
    return {.kind = ActivityKind::Kernel,
            .name = bindings_.kernel->name(),
            .grid = grid_,
            .group = group_,
            .capture = [this] { return capture_dispatch(*variant_, bindings_); }};
  }

  // Each launch has its own piece of the ring, because a batch may end between two.
  void launch(const Run& x, const Run& y, const Run& z) {
    const uint32_t threads = x.threads * y.threads * z.threads;
    const std::shared_ptr<const Pipeline> pipeline = variant_->pipeline(specialize(code_.invocations(threads)));
    const Ring::Piece ring = ring_bytes_ != 0 ? stream_.take(stream_.arguments, ring_bytes_) : Ring::Piece{};

    Launch call{stream_.device, {x.groups, y.groups, z.groups}, code_.block_size};
    std::byte* block = call.push.data();
    if (code_.block_in_memory) {
      const uint64_t offset = ring_bytes_ - align_up(code_.block_size, Ring::kAlignment);
      const uint64_t address = ring.address + offset;
      block = ring.host + offset;
      call.push_size = sizeof address;
      std::memcpy(call.push.data(), &address, sizeof address);
    }
    write_block(block, ring, {x.first, y.first, z.first});
    if (code_.debug.bounds_offset != format::Kernel::kAbsent) [[unlikely]] {
      write_debug_arguments(block, ring);
    }

    const uint64_t invocations = uint64_t{threads} * x.groups * y.groups * z.groups;
    const auto share = static_cast<uint64_t>(bytes_per_thread_ * static_cast<double>(invocations));
    const uint64_t work = std::max({std::exchange(bytes_touched_, 0), share, invocations * sizeof(float)});
    const Command command{Stage::Compute, bindings_.uses, work, std::exchange(launched_, true), &pipeline};
    const auto description = [this] { return describe_for_profile(); };
    stream_.record(command, description, call);
  }

  StreamState& stream_;
  const DeviceProperties& device_;
  Bindings& bindings_;
  const std::shared_ptr<Variant> variant_;
  const format::Kernel& code_;
  const Size3 grid_;
  const Size3 group_;
  uint64_t ring_bytes_ = 0;
  uint64_t bounds_start_ = 0;  // within them
  uint64_t bytes_touched_ = 0;
  double bytes_per_thread_ = 0;  // in place of that, once the grid is cut
  Uint3 most_groups_{UINT32_MAX, UINT32_MAX, UINT32_MAX};
  bool launched_ = false;
};

}  // namespace

void dispatch(StreamState& stream, Bindings& bindings, Size3 grid, std::optional<Size3> group) {
  if (bindings.kernel == nullptr) fail(ErrorKind::InvalidArgument, "dispatch: no kernel is set");
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  Dispatch(stream, bindings, grid, group).record();
}

}  // namespace ingot::detail
