// Bindings for the memory statistics that torch.accelerator lacks.
#include <ATen/core/CachingHostAllocator.h>
#include <torch/csrc/profiler/combined_traceback.h>

#include "backend/device/allocator.h"
#include "backend/device/context.h"
#include "backend/device/memory_history.h"
#include "backend/python/bindings.h"
#include "runtime/allocator.h"

namespace ingot {
namespace {

namespace py = pybind11;
using py::literals::operator""_a;

Allocator& allocator(int64_t index) {
  return device(checked_python_index(index)).allocator();
}

py::dict describe(int device_index, const SegmentInfo& segment) {
  using State = BlockInfo::State;
  constexpr std::array kStates{"active_allocated", "active_pending_free", "inactive"};
  uint64_t allocated = 0;
  uint64_t active = 0;
  uint64_t requested = 0;
  py::list blocks;
  for (const BlockInfo& block : segment.blocks) {
    if (block.state == State::Allocated) allocated += block.span.size;
    if (block.state != State::Free) active += block.span.size;
    requested += block.requested_bytes;
    blocks.append(py::dict("address"_a = block.span.address, "size"_a = block.span.size,
                           "requested_size"_a = block.requested_bytes,
                           "state"_a = kStates.at(static_cast<size_t>(block.state))));
  }
  return py::dict("device"_a = device_index, "address"_a = segment.span.address, "total_size"_a = segment.span.size,
                  "allocated_size"_a = allocated, "active_size"_a = active, "requested_size"_a = requested,
                  "stream"_a = segment.stream, "segment_type"_a = segment.large ? "large" : "small",
                  "segment_pool_id"_a = py::make_tuple(0, segment.pool), "blocks"_a = blocks);
}

py::list memory_segments() {
  py::list segments;
  for (int index = 0; index < Device::kMaxCount; ++index) {
    if (!is_device_open(index)) continue;
    for (const SegmentInfo& segment : device(index).allocator().segments()) segments.append(describe(index, segment));
  }
  return segments;
}

std::shared_ptr<c10::GatheredContext> python_stack() {
  return torch::CapturedTraceback::gather(/*python=*/true, /*script=*/true, /*cpp=*/false);
}

// Each event with its device.
py::list memory_history() {
  const std::deque<MemoryEvent> events = MemoryHistory::events();
  std::vector<torch::CapturedTraceback*> stacks;
  for (const MemoryEvent& event : events) {
    if (event.stack) stacks.push_back(static_cast<torch::CapturedTraceback*>(event.stack.get()));
  }
  const torch::SymbolizedTracebacks symbols = torch::symbolize(stacks);
  std::vector<py::dict> known;
  known.reserve(symbols.all_frames.size());
  for (const torch::unwind::Frame& frame : symbols.all_frames) {
    known.emplace_back("filename"_a = frame.filename, "line"_a = frame.lineno, "name"_a = frame.funcname);
  }
  py::list history;
  auto traceback = symbols.tracebacks.begin();
  for (const MemoryEvent& event : events) {
    py::list frames;
    if (event.stack) {
      for (const uint64_t frame : *traceback++) frames.append(known[frame]);
    }
    history.append(
        py::make_tuple(static_cast<int>(event.device),
                       py::dict("action"_a = event.is_allocation ? "alloc" : "free_completed",
                                "addr"_a = event.span.address, "size"_a = event.span.size, "stream"_a = event.stream,
                                "time_us"_a = event.microseconds, "frames"_a = frames)));
  }
  return history;
}

py::dict host_memory_stats() {
  const at::HostStats stats = at::getHostAllocator(kIngot)->get_stats();
  const auto figures = [](const c10::CachingAllocator::Stat& stat) {
    return py::dict("current"_a = stat.current, "peak"_a = stat.peak, "allocated"_a = stat.allocated,
                    "freed"_a = stat.freed);
  };
  return py::dict("allocations"_a = figures(stats.allocations), "allocated_bytes"_a = figures(stats.allocated_bytes),
                  "active_requests"_a = figures(stats.active_requests), "active_bytes"_a = figures(stats.active_bytes),
                  "num_host_alloc"_a = stats.allocations.allocated, "num_host_free"_a = stats.allocations.freed);
}

}  // namespace

void bind_memory(py::module_& module) {
  module.def("empty_cache", [] { tensor_allocator().emptyCache(); }, py::call_guard<py::gil_scoped_release>());
  module.def("allocated_bytes", [](int64_t index) {
    const MemoryCounter counter = allocator(index).stats().allocated_bytes;
    return std::pair(counter.current, counter.peak);
  });
  module.def("reserved_bytes", [](int64_t index) {
    const MemoryCounter counter = allocator(index).stats().reserved_bytes;
    return std::pair(counter.current, counter.peak);
  });
  module.def("memory_limit", [](int64_t index) {
    const uint64_t limit = allocator(index).limit();
    return limit == UINT64_MAX ? std::nullopt : std::optional(limit);
  });
  module.def("set_memory_limit", [](int64_t index, std::optional<uint64_t> limit) {
    allocator(index).set_limit(limit.value_or(UINT64_MAX));
  });
  module.def("memory_segments", &memory_segments);
  module.def("record_memory_history", [](size_t capacity, bool with_stacks) {
    MemoryHistory::record(capacity, with_stacks ? &python_stack : nullptr);
  });
  module.def("memory_history", &memory_history);
  module.def("host_memory_stats", &host_memory_stats);
  module.def("reset_peak_host_memory", [] { at::getHostAllocator(kIngot)->reset_peak_stats(); });
  module.def("reset_accumulated_host_memory", [] { at::getHostAllocator(kIngot)->reset_accumulated_stats(); });
}

}  // namespace ingot
