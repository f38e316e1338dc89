// An op as a fused kernel's source needs it: a functor and its arguments, with no size, address or value.
#pragma once

#include <array>
#include <span>

#include "backend/aten.h"

namespace ingot::fusion {

// The kinds of random value in kernels/common/philox.h.
enum class Draw : uint8_t { Bits32, Bits64, NormalFloat, NormalDouble };

enum class Source : uint8_t {
  Tensor,
  Immediate,  // a number from the host; in a list op, one for each entry
  Position,
  Random,
  Sequence,
  Errors,
  Coordinate,  // the offsets of a tensor that has no memory
};

struct Term {
  static constexpr int8_t kNone = -1;

  Source source = Source::Tensor;
  ScalarType stored = ScalarType::Byte;
  ScalarType op_dtype = ScalarType::Byte;
  Draw draw = Draw::Bits32;
  // In a window these count its buffers, its ops, and the operands of the op's plain launch. In a Chain they count the
  // kernel's tensors, nodes and scalars.
  int8_t tensor = kNone;
  int8_t node = kNone;  // whose output this input is
  uint8_t part = 0;     // which of its outputs
  uint8_t operand = 0;

  bool has_tensor() const { return source == Source::Tensor || source == Source::Coordinate; }
  bool operator==(const Term&) const = default;
};

enum class Kind : uint8_t {
  Pointwise,
  List,       // a `_foreach_*` op
  Reduction,  // of one dense input
  Producer,   // any kernel that has an epilogue
};

struct Node {
  static constexpr int kMaxOutputs = 2;
  static constexpr int kMaxInputs = 7;

  const char* file = nullptr;  // in kernels/, if the fused kernel's own headers lack the functor
  const char* functor = nullptr;
  Kind kind = Kind::Pointwise;
  uint8_t outputs = 1;
  uint8_t count = 0;
  uint8_t width = 1;                                      // of a reduction's packs
  bool is_per_row = false;                                // in a Chain: it works on the results of reductions
  std::array<Term, kMaxOutputs + kMaxInputs> terms = {};  // the outputs, then the inputs

  std::span<Term> all() { return std::span(terms).first(count); }
  std::span<const Term> all() const { return std::span(terms).first(count); }
  std::span<const Term> inputs() const { return all().subspan(outputs); }
  bool operator==(const Node&) const = default;
};

}  // namespace ingot::fusion
