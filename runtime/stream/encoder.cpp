#include "runtime/encoder.h"

#include "runtime/base/bytes.h"
#include "runtime/stream/dispatch.h"
#include "runtime/stream/stream_state.h"

namespace ingot {
namespace {

constexpr uint64_t kThreadgroupAlignment = 16;

void check_index(const char* op, uint32_t index, uint32_t count) {
  if (index < count) return;
  fail(ErrorKind::InvalidArgument,
       std::string(op) + ": the index " + std::to_string(index) + " is not below " + std::to_string(count));
}

// Empties an index, and returns its bit.
uint64_t unbind(detail::Bindings& bindings, const char* op, uint32_t index) {
  check_index(op, index, Encoder::kMaxBuffers);
  const uint64_t bit = uint64_t{1} << index;
  bindings.buffers &= ~bit;
  bindings.bytes &= ~bit;
  bindings.untracked &= ~bit;
  return bit;
}

}  // namespace

Encoder::Encoder(detail::StreamState& stream) : stream_(stream), bindings_(stream.begin_encoder()) {}

Encoder::~Encoder() {
  stream_.end_encoder();
}

void Encoder::set_kernel(Kernel& kernel) {
  bindings_.kernel = &kernel;
}

void Encoder::set_buffer(uint32_t index, Span span) {
  const uint64_t bit = unbind(bindings_, "set_buffer", index);
  bindings_.buffers |= bit;
  bindings_.at[index].span = span;
}

void Encoder::set_bytes(uint32_t index, const void* data, size_t size) {
  if (size > kMaxBytes) {
    fail(ErrorKind::InvalidArgument, "set_bytes: " + detail::describe_bytes(size) + " is more than the " +
                                         detail::describe_bytes(kMaxBytes) + " allowed; use a buffer");
  }
  const uint64_t bit = unbind(bindings_, "set_bytes", index);
  bindings_.bytes |= bit;
  const auto* first = static_cast<const std::byte*>(data);
  bindings_.at[index].bytes.assign(first, first + size);
}

void Encoder::set_error_sink(uint32_t index, std::string_view op) {
  const auto address = [&](detail::ErrorReports& reports) { return reports.sink_address(op); };
  set_buffer(index, {stream_.with_reports(address), sizeof(uint32_t)});
  bindings_.untracked |= uint64_t{1} << index;
}

void Encoder::set_error_log(uint32_t index, const ErrorLog& log) {
  const auto address = [&](detail::ErrorReports& reports) { return reports.log_address(log); };
  set_buffer(index, {stream_.with_reports(address), log.size});
  bindings_.untracked |= uint64_t{1} << index;
}

void Encoder::set_threadgroup_memory(uint32_t index, uint32_t bytes) {
  check_index("set_threadgroup_memory", index, kMaxThreadgroupBuffers);
  bindings_.threadgroup_lengths.at(index) =
      static_cast<uint32_t>(std::min<uint64_t>(detail::align_up(bytes, kThreadgroupAlignment), INT32_MAX));
}

void Encoder::use(Span span, Access access) {
  bindings_.declared.push_back({span, access != Access::Read});
}

void Encoder::dispatch_threads(Size3 grid, Size3 group) {
  detail::dispatch(stream_, bindings_, grid, group);
}

void Encoder::dispatch_threads(Size3 grid) {
  detail::dispatch(stream_, bindings_, grid, std::nullopt);
}

void Encoder::dispatch_threadgroups(Size3 groups, Size3 group) {
  // Saturates, so that the dispatch refuses a grid that is too large.
  const auto threads = [&](size_t axis) {
    uint64_t product = 0;
    return __builtin_mul_overflow(groups[axis], std::max<uint64_t>(group[axis], 1), &product) ? UINT64_MAX : product;
  };
  detail::dispatch(stream_, bindings_, {threads(0), threads(1), threads(2)}, group);
}

}  // namespace ingot
