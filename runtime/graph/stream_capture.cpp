#include "runtime/graph/stream_capture.h"

#include "runtime/base/bytes.h"

namespace ingot::detail {
namespace {

constexpr uint64_t kConstantsChunk = 64 * kKiB;

[[noreturn]] void refuse_crossing(const std::string& what) {
  fail(ErrorKind::InvalidArgument,
       what +
           ", and a replay would not repeat that. To have a stream's work captured too, first make it wait for the "
           "capturing stream");
}

}  // namespace

StreamCapture::StreamCapture(const Graph& owner, DeviceResources& resources, std::shared_ptr<GraphMemory> memory)
    : graph(owner), device(resources), pool(memory->pool()), reports(resources), memory_(std::move(memory)) {}

bool StreamCapture::add_stream(int id) {
  const std::lock_guard lock(mutex_);
  if (!closed_) streams_.push_back(id);
  return !closed_;
}

void StreamCapture::declare(std::span<const Use> uses) {
  const std::lock_guard lock(mutex_);
  const auto was_written_outside = [&](const Use& use) {
    return !use.is_unknown() && written_outside_.overlaps(use.span);
  };
  if (std::ranges::any_of(uses, was_written_outside)) {
    refuse_crossing("this work is being captured, but uses memory that a stream outside the capture wrote during it");
  }
  for (const Use& use : uses) {
    if (use.is_unknown()) continue;
    memory_->hold(use.span);
    (use.writes() ? written_ : read_).add(use.span);
  }
}

void StreamCapture::add(Command command, int stream) {
  const std::lock_guard lock(mutex_);
  // Another stream's command may have come between the pieces.
  command.continued &= std::exchange(last_stream_, stream) == stream;
  work_.commands.push_back(command);
}

MappedBytes StreamCapture::allocate_bytes(uint64_t size) {
  std::unique_lock lock(mutex_);
  if (work_.constants.empty() || used_ + size > work_.constants.back()->span.size) {
    lock.unlock();  // making room can wait for a thread that needs it
    UniqueBlock chunk(device.constants.allocate(std::max(size, kConstantsChunk)));
    lock.lock();
    work_.constants.push_back(std::move(chunk));
    used_ = 0;
  }
  const Block& chunk = *work_.constants.back();
  const uint64_t offset = std::exchange(used_, align_up(used_ + size, MappedBytes::kAlignment));
  return {chunk.host + offset, device.memory.locate(chunk.span.subspan(offset, size), "capture")};
}

void StreamCapture::check_outside(std::span<const Use> uses) {
  const std::lock_guard lock(mutex_);
  const auto conflicts = [&](const Use& use) {
    return !use.is_unknown() && (written_.overlaps(use.span) || (use.writes() && read_.overlaps(use.span)));
  };
  if (std::ranges::any_of(uses, conflicts)) {
    refuse_crossing("this work is on a stream outside a graph's capture, but shares memory with captured work");
  }
  for (const Use& use : uses) {
    if (use.writes() && !use.is_unknown()) written_outside_.add(use.span);
  }
}

void StreamCapture::on_free(Span span) {
  const std::lock_guard lock(mutex_);
  written_outside_.remove(span);
}

std::vector<int> StreamCapture::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  return std::exchange(streams_, {});
}

bool StreamCapture::is_closed() {
  const std::lock_guard lock(mutex_);
  return closed_;
}

CapturedWork StreamCapture::take_work() {
  std::shared_ptr<KernelLog> log = reports.find_kernel_log();
  const std::lock_guard lock(mutex_);
  memory_.reset();
  work_.kernel_log = std::move(log);
  return std::move(work_);
}

void OpenCaptures::add(const std::shared_ptr<StreamCapture>& capture) {
  const std::lock_guard lock(mutex_);
  open_.push_back(capture);
  any_ = true;
}

void OpenCaptures::remove(const std::shared_ptr<StreamCapture>& capture) {
  const std::lock_guard lock(mutex_);
  std::erase(open_, capture);
  any_ = !open_.empty();
}

std::vector<std::shared_ptr<StreamCapture>> OpenCaptures::list() {
  const std::lock_guard lock(mutex_);
  return open_;
}

}  // namespace ingot::detail
