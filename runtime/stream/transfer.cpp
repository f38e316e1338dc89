#include "runtime/stream/transfer.h"

#include <array>
#include <cstring>

#include "runtime/base/bytes.h"

namespace ingot::detail {
namespace {

// Bounds the work in one command, and keeps sizes within 32 bits for drivers that assume it.
constexpr uint64_t kMaxTransfer = kGiB;
// From this size an upload starts at once, so that it overlaps with the host's next copy.
constexpr uint64_t kEagerUpload = kMiB;

void record_one_copy(StreamState& stream, const Copy& copy) {
  const std::array uses = {Use{{copy.from.address, copy.size}, Access::Read},
                           Use{{copy.to.address, copy.size}, Access::Write}};
  stream.record({.operation = copy, .uses = uses, .work = {.bytes = 2 * copy.size}});
}

void record_upload(StreamState& stream, Location to, const void* from, uint64_t size) {
  if (size == 0) return;
  const MappedBytes staged = stream.reserve({}, &stream.uploads, size);
  std::memcpy(staged.host, from, size);
  record_one_copy(stream, {to, staged.location, size});
}

void record_word_fill(StreamState& stream, Location to, uint64_t size, uint32_t word) {
  for (uint64_t done = 0; done < size; done += kMaxTransfer) {
    const Fill piece{to + done, std::min(kMaxTransfer, size - done), word};
    const Use use{{piece.to.address, piece.size}, Access::Write};
    stream.reserve({});
    stream.record({.operation = piece, .uses = {&use, 1}, .work = {.bytes = piece.size}});
  }
}

// Earlier work may still use the bytes, so the host writes them only once the stream is idle. It waits for that only
// where staging would have to: a copy on the device costs less than letting it run dry.
bool upload_in_place(StreamState& stream, Span destination, const void* source) {
  std::byte* bytes = stream.device.memory.host_view(destination, "upload").bytes;
  if (bytes == nullptr || stream.is_observed()) return false;
  if (destination.size > stream.uploads.capacity()) {
    stream.device.streams.wait(stream, stream.commit().at(stream.id), Wait::Implicit);
  } else if (!stream.has_finished(stream.end())) {
    return false;
  }
  // Only a command clears the taint of a kernel's error from the memory that it overwrites.
  stream.device.faults.poll();
  if (stream.device.faults.is_tracking()) return false;
  std::memcpy(bytes, source, destination.size);
  return true;
}

}  // namespace

Location locate(StreamState& stream, Span span, const char* op) {
  stream.device.context.require_alive();
  return stream.device.memory.locate(span, op);
}

std::optional<Span> claim_pinned(StreamState& stream, const void* pointer, uint64_t size) {
  Block* block = stream.device.pinned.find_host(pointer);
  if (block == nullptr) return std::nullopt;
  const auto offset = static_cast<uint64_t>(static_cast<const std::byte*>(pointer) - block->host);
  if (size > block->span.size - offset) return std::nullopt;
  stream.device.pinned.record_stream(*block, stream);
  return block->span.subspan(offset, size);
}

void record_copy(StreamState& stream, Location to, Location from, uint64_t size) {
  for (uint64_t done = 0; done < size; done += kMaxTransfer) {
    stream.reserve({});
    record_one_copy(stream, {to + done, from + done, std::min(kMaxTransfer, size - done)});
  }
}

void copy(StreamState& stream, Span destination, Span source) {
  if (destination.size != source.size) {
    fail(ErrorKind::InvalidArgument, "copy: the source has " + std::to_string(source.size) +
                                         " bytes and the destination " + std::to_string(destination.size));
  }
  if (source.size == 0 || destination.address == source.address) return;
  if (destination.overlaps(source)) {
    fail(ErrorKind::InvalidArgument, "copy: the source and the destination overlap");
  }
  const Location to = locate(stream, destination, "copy");
  const Location from = locate(stream, source, "copy");
  const auto held = stream.lock();
  record_copy(stream, to, from, source.size);
}

void fill(StreamState& stream, Span destination, uint8_t value) {
  if (destination.size == 0) return;
  const Location to = locate(stream, destination, "fill");
  // A Fill takes whole words; the bytes on either side are uploaded.
  const uint32_t word = value * 0x01010101U;
  const uint64_t head = std::min(destination.size, -to.offset % sizeof word);
  const uint64_t tail = (destination.size - head) % sizeof word;
  const auto held = stream.lock();
  record_upload(stream, to, &word, head);
  record_word_fill(stream, to + head, destination.size - head - tail, word);
  record_upload(stream, to + (destination.size - tail), &word, tail);
}

void upload(StreamState& stream, Span destination, const void* source) {
  if (destination.size == 0) return;
  const Location to = locate(stream, destination, "upload");
  if (upload_in_place(stream, destination, source)) return;
  const uint64_t piece = stream.uploads.max_size();
  for (uint64_t done = 0; done < destination.size; done += piece) {
    const auto held = stream.lock();
    const uint64_t count = std::min(piece, destination.size - done);
    record_upload(stream, to + done, static_cast<const std::byte*>(source) + done, count);
    if (count >= kEagerUpload) stream.submit();
  }
}

}  // namespace ingot::detail
