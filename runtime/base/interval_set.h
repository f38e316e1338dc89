#pragma once

#include <algorithm>
#include <iterator>
#include <map>

#include "runtime/span.h"

namespace ingot::detail {

// An exact set of bytes, as disjoint intervals.
class IntervalSet {
 public:
  bool empty() const { return begin_by_end_.empty(); }

  bool overlaps(Span span) const {
    const auto first = begin_by_end_.upper_bound(span.address);
    return span.size != 0 && first != begin_by_end_.end() && first->second < span.end();
  }

  void add(Span span) {
    if (span.size == 0) return;
    uint64_t begin = span.address;
    uint64_t end = span.end();
    auto it = begin_by_end_.lower_bound(begin);
    for (; it != begin_by_end_.end() && it->second <= end; it = begin_by_end_.erase(it)) {
      begin = std::min(begin, it->second);
      end = std::max(end, it->first);
    }
    begin_by_end_.emplace_hint(it, end, begin);
  }

  void remove(Span span) {
    while (overlaps(span)) {
      const auto first = begin_by_end_.upper_bound(span.address);
      const auto [end, begin] = *first;
      begin_by_end_.erase(first);
      if (begin < span.address) begin_by_end_.emplace(span.address, begin);
      if (end > span.end()) begin_by_end_.emplace(end, span.end());
    }
  }

 private:
  std::map<uint64_t, uint64_t> begin_by_end_;
};

}  // namespace ingot::detail
