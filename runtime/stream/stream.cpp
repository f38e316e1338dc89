#include "runtime/stream.h"

#include <array>
#include <cstring>

#include "runtime/allocator.h"
#include "runtime/base/bytes.h"
#include "runtime/device/device_state.h"
#include "runtime/graph.h"
#include "runtime/stream/small_download.h"
#include "runtime/stream/stream_state.h"

namespace ingot {
namespace {

using detail::CommandDescription;
using detail::Stage;
using detail::StreamState;
using detail::Use;

// Bounds the work in one command, and keeps sizes within 32 bits for drivers that assume it.
constexpr uint64_t kMaxTransfer = detail::kGiB;
// Small enough for the host to copy one piece out of its cache while the device fills the next.
constexpr uint64_t kDownloadPiece = 4 * detail::kMiB;
constexpr uint64_t kDownloadPieces = 4;
// From this size an upload starts at once, so that it overlaps with the host's next copy.
constexpr uint64_t kEagerUpload = detail::kMiB;

// One side of a transfer.
struct Place {
  uint64_t address;
  vulkan::Location location;

  Place operator+(uint64_t offset) const {
    return {address + offset, {location.buffer, location.offset + offset, location.on_host}};
  }
};

Place locate(StreamState& stream, Span span, const char* op) {
  stream.device.context.require_alive();
  return {span.address, stream.device.memory.locate(span, op)};
}

// The caller of these holds the stream's lock.
void record_copy(StreamState& stream, Place to, Place from, uint64_t size) {
  for (uint64_t done = 0; done < size; done += kMaxTransfer) {
    const uint64_t count = std::min(kMaxTransfer, size - done);
    const std::array uses = {Use{{from.address + done, count}, false}, Use{{to.address + done, count}, true}};
    const VkBufferCopy region{from.location.offset + done, to.location.offset + done, count};
    const auto describe = [&] {
      return CommandDescription{ActivityKind::Copy, detail::copy_name(from.location.on_host, to.location.on_host),
                                count};
    };
    stream.record({Stage::Transfer, uses, 2 * count}, describe, [=, &stream](VkCommandBuffer commands) {
      stream.device.context.vk.CmdCopyBuffer(commands, from.location.buffer, to.location.buffer, 1, &region);
    });
  }
}

void record_upload(StreamState& stream, Place to, const void* from, uint64_t size) {
  if (size == 0) return;
  const detail::Ring::Piece piece = stream.take(stream.uploads, size);
  std::memcpy(piece.host, from, size);
  record_copy(stream, to, {piece.address, piece.location}, size);
}

void record_word_fill(StreamState& stream, Place to, uint64_t size, uint32_t word) {
  for (uint64_t done = 0; done < size; done += kMaxTransfer) {
    const uint64_t count = std::min(kMaxTransfer, size - done);
    const std::array uses = {Use{{to.address + done, count}, true}};
    const auto describe = [&] { return CommandDescription{ActivityKind::Fill, "Memset", count}; };
    stream.record({Stage::Transfer, uses, count}, describe, [=, &stream](VkCommandBuffer commands) {
      stream.device.context.vk.CmdFillBuffer(commands, to.location.buffer, to.location.offset + done, count, word);
    });
  }
}

// Where the device sees `size` bytes at `pointer`, if they are pinned. They are then kept from reuse.
std::optional<Span> claim_pinned(Stream& stream, const void* pointer, uint64_t size) {
  Allocator& pinned = stream.device().pinned_allocator();
  Allocation* allocation = pinned.find_host(pointer);
  if (allocation == nullptr) return std::nullopt;
  const auto offset = static_cast<uint64_t>(static_cast<const std::byte*>(pointer) - allocation->host);
  if (size > allocation->span.size - offset) return std::nullopt;
  pinned.record_stream(*allocation, stream);
  return allocation->span.subspan(offset, size);
}

}  // namespace

Stream::Stream(Device& device, std::unique_ptr<StreamState> state)
    : device_(device), id_(state->id), state_(std::move(state)) {}

Stream::~Stream() = default;

void upload_constant(Stream& stream, Span destination, const void* source) {
  if (destination.size == 0) return;
  StreamState& state = stream.state();
  const Place to = locate(state, destination, "upload");
  const uint64_t piece = state.uploads.max_size();
  for (uint64_t done = 0; done < destination.size; done += piece) {
    const auto lock = state.lock();
    const uint64_t count = std::min(piece, destination.size - done);
    record_upload(state, to + done, static_cast<const std::byte*>(source) + done, count);
    if (count >= kEagerUpload) state.recorder.commit();
  }
}

void Stream::upload(Span destination, const void* source) {
  if (destination.size != 0) state_->refuse_capture("copying from host memory that is not pinned");
  upload_constant(*this, destination, source);
}

void Stream::download(void* destination, Span source) {
  if (source.size == 0) return;
  state_->refuse_capture("reading a result on the host");
  const Place from = locate(*state_, source, "download");
  if (source.size <= detail::kMaxSmallDownload) return detail::small_download(*this, destination, source);
  if (const std::optional<Span> pinned = claim_pinned(*this, destination, source.size)) {
    copy(*pinned, source);
    synchronize();
    return;
  }

  // The staging memory is this thread's own, so it need not hold the lock while it waits.
  Allocator& pool = state_->device.staging;
  const UniqueAllocation staging(pool.allocate(std::min(source.size, kDownloadPieces * kDownloadPiece)));
  pool.record_stream(*staging, *this);
  const Place to = locate(*state_, staging->span, "download");

  const uint64_t pieces = (source.size + kDownloadPiece - 1) / kDownloadPiece;
  const auto size_of = [&](uint64_t piece) { return std::min(kDownloadPiece, source.size - (piece * kDownloadPiece)); };
  const auto slot_of = [](uint64_t piece) { return piece % kDownloadPieces * kDownloadPiece; };
  std::array<uint64_t, kDownloadPieces> ready{};
  uint64_t requested = 0;
  for (uint64_t piece = 0; piece < pieces; ++piece) {
    for (; requested < std::min(pieces, piece + kDownloadPieces); ++requested) {
      const auto lock = state_->lock();
      record_copy(*state_, to + slot_of(requested), from + (requested * kDownloadPiece), size_of(requested));
      ready.at(requested % kDownloadPieces) = state_->commit();
    }
    state_->wait(ready.at(piece % kDownloadPieces));
    std::memcpy(static_cast<std::byte*>(destination) + (piece * kDownloadPiece), staging->host + slot_of(piece),
                size_of(piece));
  }
}

void Stream::upload_async(Span destination, const void* source) {
  if (const std::optional<Span> pinned = claim_pinned(*this, source, destination.size)) {
    copy(destination, *pinned);
  } else {
    upload(destination, source);
  }
}

void Stream::download_async(void* destination, Span source) {
  if (const std::optional<Span> pinned = claim_pinned(*this, destination, source.size)) {
    copy(*pinned, source);
  } else {
    download(destination, source);
  }
}

void Stream::copy(Span destination, Span source) {
  if (destination.size != source.size) {
    fail(ErrorKind::InvalidArgument, "copy: the source has " + std::to_string(source.size) +
                                         " bytes and the destination " + std::to_string(destination.size));
  }
  if (source.size == 0 || destination.address == source.address) return;
  if (destination.address < source.end() && source.address < destination.end()) {
    fail(ErrorKind::InvalidArgument, "copy: the source and the destination overlap");
  }
  const Place to = locate(*state_, destination, "copy");
  const Place from = locate(*state_, source, "copy");
  const auto lock = state_->lock();
  record_copy(*state_, to, from, source.size);
}

void Stream::fill(Span destination, uint8_t value) {
  if (destination.size == 0) return;
  const Place to = locate(*state_, destination, "fill");
  // Vulkan fills whole words; the bytes on either side are uploaded.
  const uint32_t word = value * 0x01010101U;
  const uint64_t head = std::min(destination.size, -to.location.offset % sizeof word);
  const uint64_t tail = (destination.size - head) % sizeof word;
  const auto lock = state_->lock();
  record_upload(*state_, to, &word, head);
  record_word_fill(*state_, to + head, destination.size - head - tail, word);
  record_upload(*state_, to + (destination.size - tail), &word, tail);
}

void Stream::commit() {
  state_->commit();
}

bool Stream::query() {
  state_->refuse_capture("asking whether work has finished");
  return state_->recorder.timeline().reached(state_->commit());
}

void Stream::synchronize() {
  state_->refuse_capture("waiting for work");
  state_->wait(state_->commit());
}

void Stream::on_completion(std::function<void()> callback) {
  const auto lock = state_->lock();
  state_->refuse_capture("adding a completion callback");
  state_->completions.add(state_->commit(), std::move(callback));
}

StreamCounters Stream::counters() const {
  const detail::Recorder& recorder = state_->recorder;
  return {recorder.command_count(), recorder.barrier_count(), recorder.submitted()};
}

}  // namespace ingot
