#include "backend/launch/offsets.h"

#include <cstring>

#include "kernels/common/offsets.h"
#include "runtime/os/settings.h"

namespace ingot {
namespace {

template <class Index>
void serialize(IntArrayRef sizes, c10::ArrayRef<IntArrayRef> strides, size_t rank,
               c10::SmallVectorImpl<std::byte>& bytes) {
  bytes.resize(rank * (sizeof(Divider<Index>) + (strides.size() * sizeof(Index))));
  std::byte* end = bytes.data();
  const auto append = [&end](const auto& value) {
    std::memcpy(end, &value, sizeof value);
    end += sizeof value;
  };
  for (size_t axis = 0; axis < rank; ++axis) append(make_divider<Index>(axis < sizes.size() ? sizes[axis] : 1));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    for (const IntArrayRef tensor : strides) append(static_cast<Index>(tensor[axis]));
  }
}

}  // namespace

bool needs_wide_index(int64_t largest) {
  static const bool forced = detail::debug_options().wide_indices;
  return forced || largest > INT32_MAX;
}

StridedOffsets::StridedOffsets(IntArrayRef sizes, c10::ArrayRef<IntArrayRef> strides, bool wide) : wide_(wide) {
  fill(sizes, strides);
}

StridedOffsets::StridedOffsets(const TensorIteratorBase& iter, bool wide) : wide_(wide) {
  c10::SmallVector<at::DimVector, 4> strides(iter.ntensors());
  for (int t = 0; t < iter.ntensors(); ++t) {
    for (const int64_t stride : iter.strides(t)) strides[t].push_back(stride / iter.element_size(t));
  }
  fill(iter.shape(), c10::SmallVector<IntArrayRef, 4>(strides.begin(), strides.end()));
}

void StridedOffsets::fill(IntArrayRef sizes, c10::ArrayRef<IntArrayRef> strides) {
  int64_t largest = c10::multiply_integers(sizes);
  for (const IntArrayRef tensor : strides) {
    int64_t last = 0;
    for (size_t axis = 0; axis < sizes.size(); ++axis) last += (sizes[axis] - 1) * tensor[axis];
    largest = std::max(largest, last);
  }
  wide_ = wide_ || needs_wide_index(largest);
  if (sizes.size() > 1) rank_ = static_cast<int>(ceil_div(static_cast<int64_t>(sizes.size()), 4) * 4);
  if (wide_) {
    serialize<uint64_t>(sizes, strides, rank_, bytes_);
  } else {
    serialize<uint32_t>(sizes, strides, rank_, bytes_);
  }
}

}  // namespace ingot
