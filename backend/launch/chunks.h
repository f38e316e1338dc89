// The host's side of kernels/common/chunks.h: how an iteration is divided among threads, and how each tensor is
// accessed.
#pragma once

#include <optional>

#include "backend/launch/offsets.h"
#include "kernels/common/elementwise_rows.h"

namespace ingot {

struct StridedTensor {
  uint64_t address = 0;
  int64_t element_size = 1;
  bool is_output = false;
  at::DimVector strides;                           // in elements, with the fastest axis first
  AccessPattern pattern = AccessPattern::Strided;  // which a ChunkPlan chooses
};

class ChunkPlan {
 public:
  static constexpr size_t kMaxTensors = 16;

  // For visit_chunk. The first tensor is an output.
  ChunkPlan(IntArrayRef shape, std::span<StridedTensor> tensors);
  // For a kernel that asks for packs of up to `width` elements by their position, which is a multiple of their length.
  ChunkPlan(IntArrayRef shape, std::span<StridedTensor> tensors, int64_t width);

  int rank() const { return outer_ ? outer_->rank() : 0; }
  int64_t chunk() const { return chunk_; }
  bool is_interleaved() const { return interleaved_; }
  bool is_wide() const { return wide_; }
  // Whether every whole chunk is consecutive positions from a multiple of its length.
  bool is_in_order() const { return rank() == 0 && shift_ == 0 && !interleaved_; }
  bool has_whole_packs() const { return rank() == 0 || length_ % chunk_ == 0; }

  Grid grid() const { return flat_threads(threads_, wide_); }
  Operand rows() const { return bytes(rows_.data(), rows_size_); }
  Operand outer() const { return outer_ ? outer_->operand() : Operand(); }

  static int64_t widest_chunk(std::span<const StridedTensor> tensors);

 private:
  int64_t phase(const StridedTensor& tensor) const;
  void finish(IntArrayRef shape, std::span<StridedTensor> tensors, int64_t chunks);
  template <class Index>
  void write_rows(std::span<const StridedTensor> tensors, int64_t chunks);

  int64_t length_;  // of a row
  int64_t chunk_;
  int64_t shift_ = 0;
  int64_t threads_ = 0;
  bool interleaved_ = false;
  bool wide_ = false;
  std::optional<StridedOffsets> outer_;
  alignas(8) std::array<std::byte, sizeof(Rows<uint64_t, kMaxTensors>)> rows_;
  size_t rows_size_ = 0;
};

}  // namespace ingot
