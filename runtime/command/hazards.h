// Decides where barriers are needed, from the bytes that commands have touched since the last one.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/command/command.h"

namespace ingot::detail {

// A set of bytes, as sorted disjoint ranges. To stay fast, it over-approximates once it has many.
class ByteSet {
 public:
  ByteSet() { ranges_.reserve(kMaxRanges + 1); }

  bool overlaps(Span span) const {
    const auto first = std::ranges::upper_bound(ranges_, span.address, {}, &Range::end);
    return span.size != 0 && first != ranges_.end() && first->begin < span.end();
  }

  void add(Span span) {
    if (span.size == 0) return;
    const auto first = std::ranges::lower_bound(ranges_, span.address, {}, &Range::end);
    auto last = first;
    while (last != ranges_.end() && last->begin <= span.end()) ++last;
    if (first == last) {
      ranges_.insert(first, {span.address, span.end()});
    } else {
      *first = {std::min(first->begin, span.address), std::max(std::prev(last)->end, span.end())};
      ranges_.erase(std::next(first), last);
    }
    if (ranges_.size() > kMaxRanges) {
      ranges_.front().end = ranges_.back().end;
      ranges_.resize(1);
    }
  }

  void clear() { ranges_.clear(); }

 private:
  static constexpr size_t kMaxRanges = 512;

  struct Range {
    uint64_t begin;
    uint64_t end;
  };
  std::vector<Range> ranges_;
};

class Hazards {
 public:
  bool conflict_with(std::span<const Use> uses) const {
    return std::ranges::any_of(uses, [this](const Use& use) {
      return written_.overlaps(use.span) || (use.writes() && read_.overlaps(use.span));
    });
  }

  void add(std::span<const Use> uses) {
    if (uses.size() > kMaxUses) return written_.add(hull(uses));
    for (const Use& use : uses) (use.writes() ? written_ : read_).add(use.span);
  }

  void clear() {
    read_.clear();
    written_.clear();
  }

 private:
  // Noting more than these one by one costs more than the barrier that it might save.
  static constexpr size_t kMaxUses = 64;

  static Span hull(std::span<const Use> uses) {
    uint64_t begin = UINT64_MAX;
    uint64_t end = 0;
    for (const Use& use : uses) {
      if (use.span.size == 0) continue;
      begin = std::min(begin, use.span.address);
      end = std::max(end, use.span.end());
    }
    return begin < end ? Span{begin, end - begin} : Span{};
  }

  ByteSet read_;
  ByteSet written_;
};

}  // namespace ingot::detail
