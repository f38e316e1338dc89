// The memory that a window's ops touch. Each view is listed once, with those that it overlaps, so that the rest of
// fusion works on masks of bits.
#pragma once

#include <bit>
#include <vector>

#include "backend/device/allocator.h"
#include "backend/fusion/layout.h"

namespace ingot::fusion {

// A set of a window's buffers, or of its ops.
using Mask = uint64_t;

constexpr Mask bit(int index) {
  return Mask{1} << index;
}
constexpr bool contains(Mask mask, int index) {
  return index >= 0 && (mask & bit(index)) != 0;
}
void for_each_bit(Mask mask, const auto& visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

// The memory of one tensor.
struct Piece {
  Span span;
  Lifetime lifetime;

  bool operator==(const Piece& other) const {
    return span.address == other.span.address && span.size == other.span.size && lifetime == other.lifetime;
  }
};

struct Buffer {
  enum class Form : uint8_t {
    Strided,
    List,    // dense tensors, one for each entry
    Opaque,  // accessed in an order that fusion does not know
  };

  Form form = Form::Opaque;
  int64_t element_size = 1;
  uint64_t bytes = 0;
  Piece piece;
  Layout layout;
  std::vector<Piece> list;
  std::vector<Span> sorted;  // the list's

  Mask overlaps = 0;
  Mask shares = 0;   // those of them that may hold the same values, since neither was freed before the other came
  Mask aliases = 0;  // those that have the same address at every position

  // By address.
  std::span<const Span> spans() const { return form == Form::List ? std::span(sorted) : std::span(&piece.span, 1); }
  bool is_freed() const;
};

class Buffers {
 public:
  static constexpr int kCapacity = 64;

  int size() const { return size_; }
  void clear() { size_ = 0; }
  const Buffer& operator[](int index) const { return buffers_[index]; }

  // These return the buffer's number. There must be room for it.
  int add_strided(const Piece& piece, int64_t element_size, const Layout& layout);
  int add_list(at::TensorList tensors);
  int add_opaque(Span span);

  Mask overlapping(Mask buffers) const;

 private:
  Buffer& begin(Buffer::Form form, int64_t element_size, const Piece& piece);
  int intern();

  std::array<Buffer, kCapacity> buffers_;
  std::array<Span, kCapacity> bounds_;  // of each, which rule out most pairs
  int size_ = 0;
};

}  // namespace ingot::fusion
