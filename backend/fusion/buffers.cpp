#include "backend/fusion/buffers.h"

#include <algorithm>

namespace ingot::fusion {
namespace {

using Form = Buffer::Form;

Span bounds_of(const Buffer& buffer) {
  if (buffer.form != Form::List) return buffer.piece.span;
  uint64_t first = UINT64_MAX;
  uint64_t end = 0;
  for (const Piece& each : buffer.list) {
    if (each.span.size != 0) first = std::min(first, each.span.address);
    end = std::max(end, each.span.end());
  }
  return first < end ? Span{first, end - first} : Span{};
}

bool overlap(const Buffer& a, const Buffer& b) {
  if (a.form != Form::List && b.form != Form::List) return a.piece.span.overlaps(b.piece.span);
  std::span<const Span> first = a.spans();
  std::span<const Span> second = b.spans();
  while (!first.empty() && !second.empty()) {
    if (first.front().overlaps(second.front())) return true;
    std::span<const Span>& earlier = first.front().end() <= second.front().address ? first : second;
    earlier = earlier.subspan(1);
  }
  return false;
}

bool have_same_addresses(const Buffer& a, const Buffer& b) {
  if (a.form != b.form || a.form == Form::Opaque || a.element_size != b.element_size) {
    return false;
  }
  if (a.form == Form::Strided) return a.layout == b.layout;
  return std::ranges::equal(a.list, b.list, [](const Piece& x, const Piece& y) {
    return x.span.address == y.span.address && x.span.size == y.span.size;
  });
}

}  // namespace

bool Buffer::is_freed() const {
  if (form != Form::List) return piece.lifetime.has_ended();
  return std::ranges::all_of(list, [](const Piece& each) { return each.span.size == 0 || each.lifetime.has_ended(); });
}

Buffer& Buffers::begin(Form form, int64_t element_size, const Piece& piece) {
  Buffer& buffer = buffers_.at(size_);
  buffer.form = form;
  buffer.element_size = element_size;
  buffer.piece = piece;
  buffer.bytes = piece.span.size;
  buffer.list.clear();
  return buffer;
}

int Buffers::add_strided(const Piece& piece, int64_t element_size, const Layout& layout) {
  begin(Form::Strided, element_size, piece).layout = layout;
  return intern();
}

int Buffers::add_list(at::TensorList tensors) {
  Buffer& buffer = begin(Form::List, tensors.front().element_size(), {});
  for (const Tensor& tensor : tensors) {
    buffer.bytes += buffer.list.emplace_back(Piece{readable_span(tensor), Lifetime(tensor)}).span.size;
  }
  return intern();
}

int Buffers::add_opaque(Span span) {
  begin(Form::Opaque, 1, {.span = span, .lifetime = {}});
  return intern();
}

// Keeps the buffer that has been begun, unless it is there already.
int Buffers::intern() {
  Buffer& added = buffers_[size_];
  const Span bounds = bounds_[size_] = bounds_of(added);
  Mask near = 0;
  for (int i = 0; i < size_; ++i) near |= bounds.overlaps(bounds_[i]) ? bit(i) : 0;
  Mask aliases = 0;
  for (Mask left = near; left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    if (bounds.address != bounds_[i].address || !have_same_addresses(added, buffers_[i])) continue;
    if (added.piece == buffers_[i].piece && added.list == buffers_[i].list) return i;
    aliases |= bit(i);
  }

  if (added.form == Form::List) {
    added.sorted.clear();
    for (const Piece& each : added.list) {
      if (each.span.size != 0) added.sorted.push_back(each.span);
    }
    std::ranges::sort(added.sorted, {}, &Span::address);
  }
  added.overlaps = added.shares = added.aliases = bit(size_);
  for_each_bit(near, [&](int i) {
    Buffer& other = buffers_[i];
    if (!overlap(added, other)) return;
    const auto relate = [&](Mask Buffer::* relation) {
      added.*relation |= bit(i);
      other.*relation |= bit(size_);
    };
    relate(&Buffer::overlaps);
    if (!other.is_freed()) relate(&Buffer::shares);
    if (contains(aliases, i)) relate(&Buffer::aliases);
  });
  return size_++;
}

Mask Buffers::overlapping(Mask buffers) const {
  Mask all = 0;
  for_each_bit(buffers, [&](int index) { all |= buffers_[index].overlaps; });
  return all;
}

}  // namespace ingot::fusion
