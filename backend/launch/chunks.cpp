#include "backend/launch/chunks.h"

#include <algorithm>
#include <bit>

#include "backend/launch/teams.h"

namespace ingot {
namespace {

constexpr int64_t kMaxChunk = 8;
constexpr int64_t kInterleavedChunk = 4;
constexpr int64_t kMinInterleavedRow = 256;  // in shorter rows, too many chunks would be partial

// A division would be the slowest thing on this path.
int64_t over_power_of_two(int64_t dividend, int64_t divisor) {
  return dividend >> std::countr_zero(static_cast<uint64_t>(divisor));
}

}  // namespace

int64_t ChunkPlan::widest_chunk(std::span<const StridedTensor> tensors) {
  int64_t widest = 1;
  for (const StridedTensor& tensor : tensors) widest = std::max(widest, tensor.element_size);
  return std::min(kMaxChunk, over_power_of_two(kWidestAccess, widest));
}

// NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): `finish` writes as much of rows_ as is used
ChunkPlan::ChunkPlan(IntArrayRef shape, std::span<StridedTensor> tensors)
    : length_(shape.empty() ? 1 : shape[0]), chunk_(widest_chunk(tensors)), shift_(phase(tensors.front())) {
  if (shift_ < 0) {
    interleaved_ = true;
    shift_ = 0;
    chunk_ = length_ < kMinInterleavedRow ? 1 : kInterleavedChunk;
  }
  finish(shape, tensors, over_power_of_two(length_ + shift_ + chunk_ - 1, chunk_));
}

ChunkPlan::ChunkPlan(IntArrayRef shape, std::span<StridedTensor> tensors, int64_t width)
    : length_(shape.empty() ? 1 : shape[0]), chunk_(width) {
  finish(shape, tensors, length_);
}
// NOLINTEND(cppcoreguidelines-pro-type-member-init)

// Where in a chunk every row of the tensor starts, or -1 if its rows cannot be packed.
int64_t ChunkPlan::phase(const StridedTensor& tensor) const {
  if (length_ > 1 && tensor.strides[0] != 1) return -1;
  for (size_t axis = 1; axis < tensor.strides.size(); ++axis) {
    if ((tensor.strides[axis] & (chunk_ - 1)) != 0) return -1;
  }
  return over_power_of_two(static_cast<int64_t>(tensor.address), tensor.element_size) & (chunk_ - 1);
}

void ChunkPlan::finish(IntArrayRef shape, std::span<StridedTensor> tensors, int64_t chunks) {
  int64_t rows = 1;
  for (size_t axis = 1; axis < shape.size(); ++axis) rows *= shape[axis];
  threads_ = rows * chunks;

  int64_t largest = rows * (length_ + (2 * chunk_));
  for (StridedTensor& tensor : tensors) {
    tensor.pattern = !interleaved_ && phase(tensor) == shift_ ? AccessPattern::Vector : AccessPattern::Strided;
    if (!tensor.is_output && length_ > 1 && tensor.strides[0] == 0) tensor.pattern = AccessPattern::Broadcast;
    int64_t last = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * tensor.strides[axis];
    largest = std::max(largest, last);
  }
  wide_ = needs_wide_index(largest);
  wide_ ? write_rows<uint64_t>(tensors, chunks) : write_rows<uint32_t>(tensors, chunks);
  if (shape.size() <= 1) return;
  c10::SmallVector<IntArrayRef, kMaxTensors> strides;
  for (const StridedTensor& tensor : tensors) strides.push_back(IntArrayRef(tensor.strides).slice(1));
  outer_.emplace(shape.slice(1), strides, wide_);
}

template <class Index>
void ChunkPlan::write_rows(std::span<const StridedTensor> tensors, int64_t chunks) {
  using Layout = Rows<Index, kMaxTensors>;
  Layout& rows = *new (rows_.data()) Layout;
  rows.chunks = threads_ > chunks ? make_divider<Index>(chunks) : Divider<Index>{static_cast<Index>(chunks), 0, 31};
  rows.threads = static_cast<Index>(threads_);
  rows.length = static_cast<Index>(length_);
  rows.shift = static_cast<Index>(shift_);
  for (size_t t = 0; t < tensors.size(); ++t)
    rows.strides[t] = static_cast<Index>(length_ > 1 ? tensors[t].strides[0] : 0);
  rows_size_ = offsetof(Layout, strides) + (tensors.size() * sizeof(Index));
}

}  // namespace ingot
