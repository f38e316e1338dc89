// Parameters of the kernels in this folder.
#pragma once

#include "kernels/common/divider.h"
#include "kernels/common/real_argument.h"

namespace ingot {

enum : uint32_t {
  kFftTileBytes = 16384,   // small enough for several threadgroups to share a core
  kMaxFftStages = 7,       // no length that fits a tile has more
  kFftThreadElements = 16  // in power_of_two.metal
};

// Joins `radix` transforms of length `span` into one.
struct FftStage {
  uint32_t radix;
  uint32_t root_step;  // the column's length over the joined one
  Divider<uint32_t> span;
};

// How a column is transformed in threadgroup memory.
struct FftColumn {
  Divider<uint32_t> length;
  uint32_t stage_count;
  FftStage stages[kMaxFftStages];
};

// How one end of a transform is stored.
enum class FftForm : uint32_t {
  Complex,
  Real,
  Hermitian  // the spectrum of a real signal, of which the first half suffices
};

// Tensors are contiguous, with the shape [outer, length, inner].
template <typename Index>
struct FftPass {
  RealArgument scale;
  Divider<Index> inner;
  Divider<Index> spacing;  // of a column's elements in the input: the transform's length over the column's
  Divider<Index> done;     // the length of the transforms that earlier passes have made
  Index columns;
  Index signal_length;  // about which a Hermitian end is symmetric
  Index input_length;   // zeros follow
  Index output_length;  // the rest is dropped
  Divider<uint32_t> tile_columns;
  FftForm input_form;
  FftForm output_form;
  uint32_t inverse;
};

// Of power_of_two.metal. Lengths count pairs of floats.
struct FftSignals {
  Divider<uint32_t> inner;
  uint32_t count;
  uint32_t input_length, output_length;
  uint32_t inverse;
  float scale;
};

}  // namespace ingot
