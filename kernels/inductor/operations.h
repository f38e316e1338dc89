// What the kernels that torch.compile generates need besides the functors of eager ops.
#pragma once

#include "kernels/common/philox.h"
#include "kernels/device_error.h"
#include "kernels/functors/binary.h"

namespace inductor {

// The index if it is in bounds, and otherwise -1. With `Wraps`, negative indices count from the end.
template <bool Wraps>
long checked_index(long given, long length) {
  const long wrapped = Wraps && given < 0 ? given + length : given;
  return ulong(wrapped) < ulong(length) ? wrapped : -1;
}

// A thread's first error. Reporting it once, at the end, keeps branches away from the loads.
struct DeferredError {
  ErrorCode code = ErrorCode::None;
  long index = 0;
  long size = 0;

  void require(bool holds, ErrorCode otherwise, long bad_index = 0, long bad_size = 0) {
    const bool stays = holds || code != ErrorCode::None;
    code = stays ? code : otherwise;
    index = stays ? index : bad_index;
    size = stays ? size : bad_size;
  }

  template <bool Wraps>
  long checked_index(long given, long length) {
    const long checked = inductor::checked_index<Wraps>(given, length);
    require(checked >= 0, ErrorCode::IndexOutOfRange, given, length);
    return checked;
  }

  void report(device ErrorSink* errors) const {
    if (code != ErrorCode::None) report_error(errors, code, index, size, -1);
  }
};

// Lets a functor take a DeferredError in place of an ErrorSink.
inline void report_error(thread DeferredError* error, ErrorCode code) {
  error->require(false, code);
}

// These two are for index arithmetic, which never divides by 0.
template <typename A, typename B>
auto floor_divide(A a, B b) {
  return a / b - needs_floor_step<decltype(a / b)>(a % b, b);
}

template <typename A, typename B>
auto floor_modulo(A a, B b) {
  return floored_remainder<decltype(a % b)>(a % b, b);
}

// Value number `offset` of a seed's sequence. `shift` is the offset's distance from a multiple of 4 if that is known,
// which lets the lanes of a pack share one block, and otherwise -1.
template <typename Draw>
typename Draw::Value random(long seed, uint offset, int shift) {
  const RandomSequence sequence{ulong(seed), 0};
  if (Draw::kCount != 4 || shift < 0) return random_at<Draw>(sequence, offset);
  return Draw::draw(philox(sequence, (offset - shift) / 4)).v[shift];
}

}  // namespace inductor
