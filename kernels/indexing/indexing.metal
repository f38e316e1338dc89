// The indexing engine. Each position of an iteration space pairs an element of a plain tensor with one of a table,
// whose place depends on an index read from memory. `offsets` locates the plain tensor, the table and the index.

#include "kernels/common/atomic.h"
#include "kernels/common/offsets.h"
#include "kernels/common/team.h"
#include "kernels/device_error.h"
#include "kernels/indexing/indexing_params.h"

// The offset that an index selects. A bad index is reported, and gives -1.
inline long selected_offset(long index, constant SubscriptParams& subscript, device ErrorSink* errors) {
  const long wrapped = index < 0 && subscript.wraps ? index + subscript.size : index;
  if (ulong(wrapped) < ulong(subscript.size)) return wrapped * subscript.stride;
  report_error(errors, ErrorCode::IndexOutOfRange, index, subscript.size, subscript.dim);
  return -1;
}

template <typename T, typename Subscript, typename Index, int Rank>
kernel void read_selected(device T* plain, device const T* table, device const Subscript* indices,
                          constant SubscriptParams& subscript, constant Offsets<Index, Rank, 3>& offsets,
                          device ErrorSink* errors, uint3 group [[threadgroup_position_in_grid]],
                          uint tid [[thread_index_in_threadgroup]]) {
  const Index position = flat_group<Index>(group) * kTeamGroupSize + tid;
  if (position >= Index(subscript.count)) return;
  const auto place = locate(offsets, position);
  const long offset = selected_offset(indices[place.at[2]], subscript, errors);
  T value{};
  if (offset >= 0) value = table[place.at[1] + offset];
  plain[place.at[0]] = value;
}

struct Assign {
  template <typename T>
  static void apply(device T* target, device const T* value) {
    *target = *value;
  }
};

struct Add {
  template <typename T, typename Value>
  static void apply(device T* target, device const Value* value) {
    atomic_add(target, cast<T>(load(value)));
  }
};

template <typename Combine>
struct Atomically {
  template <typename T, typename Value>
  static void apply(device T* target, device const Value* value) {
    const auto x = cast<opmath_t<T>>(load(value));
    atomic_update(target, [=](T old) { return cast<T>(Combine::combine(cast<opmath_t<T>>(old), x)); });
  }
};

struct Multiply : Atomically<Multiply> {
  template <typename T>
  static T combine(T a, T b) {
    return a * b;
  }
};

struct Maximum : Atomically<Maximum> {
  template <typename T>
  static T combine(T a, T b) {
    return maximum(a, b);
  }
};

struct Minimum : Atomically<Minimum> {
  template <typename T>
  static T combine(T a, T b) {
    return minimum(a, b);
  }
};

template <typename Update, typename Value, typename T, typename Subscript, typename Index, int Rank>
kernel void update_selected(device const Value* plain, device T* table, device const Subscript* indices,
                            constant SubscriptParams& subscript, constant Offsets<Index, Rank, 3>& offsets,
                            device ErrorSink* errors, uint3 group [[threadgroup_position_in_grid]],
                            uint tid [[thread_index_in_threadgroup]]) {
  const Index position = flat_group<Index>(group) * kTeamGroupSize + tid;
  if (position >= Index(subscript.count)) return;
  const auto place = locate(offsets, position);
  const long offset = selected_offset(indices[place.at[2]], subscript, errors);
  if (offset >= 0) Update::apply(table + (place.at[1] + offset), plain + place.at[0]);
}

// Folds one more index into `keys`, which are offsets into the table, or -1 once any of their indices was bad.
template <typename Subscript, typename Index, int Rank>
kernel void fold_index(device long* keys, device const Subscript* indices, constant SubscriptParams& subscript,
                       constant Offsets<Index, Rank, 3>& offsets, constant uint& is_first, device ErrorSink* errors,
                       uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const Index position = flat_group<Index>(group) * kTeamGroupSize + tid;
  if (position >= Index(subscript.count)) return;
  const auto place = locate(offsets, position);
  const long offset = selected_offset(indices[place.at[2]], subscript, errors);
  const long key = is_first ? long(place.at[1]) : keys[position];
  keys[position] = key < 0 || offset < 0 ? -1 : key + offset;
}

// Deterministic updates, as a segmented reduction without atomics. The keys are sorted, and `order` says which row of
// `values`, a contiguous [count, slice], came with each. A run of equal keys is summed in blocks, so that a long one,
// such as a frequent token's, does not fall to a single thread.

// The terms of a segmented sum. `row_of`, unless it is null, maps each key's position to its row of `values`.
template <typename T>
struct Terms {
  device const T* values;
  device const long* row_of;
  device const real_t<opmath_t<T>>* factors;  // may be null
};

template <typename T, typename Index>
opmath_t<T> sum_to_block_end(Terms<T> terms, device const long* keys, device const long* order,
                             constant SegmentParams& params, Index first, Index column) {
  const Index end = min(Index((first / kSegmentBlock + 1) * kSegmentBlock), Index(params.count));
  const long key = keys[first];
  opmath_t<T> sum = cast<opmath_t<T>>(0);
  for (Index i = first; i < end && keys[i] == key; ++i) {
    const long source = order[i];
    const ulong row = terms.row_of ? terms.row_of[source] : source;
    if (row >= params.rows) continue;
    const opmath_t<T> value = cast<opmath_t<T>>(terms.values[row * params.slice + column]);
    sum += terms.factors ? value * terms.factors[source] : value;
  }
  return sum;
}

// For each block but the first, sums the part of a run that continues from the block before.
template <typename T, typename Index>
kernel void sum_continued_runs(device const T* values, device const long* row_of,
                               device const real_t<opmath_t<T>>* factors, device const long* keys,
                               device const long* order, device opmath_t<T>* continued, constant SegmentParams& params,
                               uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const Index position = flat_group<Index>(group) * kTeamGroupSize + tid;
  const Index slice = params.slice;
  const Index first = (position / slice + 1) * kSegmentBlock;
  if (first >= Index(params.count) || keys[first] != keys[first - 1]) return;
  continued[position] =
      sum_to_block_end(Terms<T>{values, row_of, factors}, keys, order, params, first, position % slice);
}

// `offsets` locates a column of a slice in the table.
template <typename T, typename Index, int Rank>
kernel void add_runs(device const T* values, device const long* row_of, device const real_t<opmath_t<T>>* factors,
                     device const long* keys, device const long* order, device const opmath_t<T>* continued,
                     device T* table, constant SegmentParams& params, constant Offsets<Index, Rank, 1>& offsets,
                     uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const Index position = flat_group<Index>(group) * kTeamGroupSize + tid;
  const Index count = params.count;
  const Index slice = params.slice;
  const Index first = position / slice;
  const Index column = position % slice;
  if (first >= count) return;
  const long key = keys[first];
  if (key < 0 || (first > 0 && keys[first - 1] == key)) return;

  opmath_t<T> sum = sum_to_block_end(Terms<T>{values, row_of, factors}, keys, order, params, first, column);
  for (Index block = first / kSegmentBlock + 1; block * kSegmentBlock < count; ++block) {
    if (keys[block * kSegmentBlock] != key) break;
    sum += opmath_t<T>(continued[(block - 1) * slice + column]);
  }
  device T* target = table + (key + locate(offsets, column).at[0]);
  *target = cast<T>(cast<opmath_t<T>>(*target) + sum);
}

// The sort is stable, so the last of a run is the value that a serial loop would leave.
template <typename T, typename Index, int Rank>
kernel void assign_runs(device const T* values, device const long* keys, device const long* order, device T* table,
                        constant SegmentParams& params, constant Offsets<Index, Rank, 1>& offsets,
                        uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const Index position = flat_group<Index>(group) * kTeamGroupSize + tid;
  const Index count = params.count;
  const Index slice = params.slice;
  const Index last = position / slice;
  const Index column = position % slice;
  if (last >= count) return;
  const long key = keys[last];
  if (key < 0 || (last + 1 < count && keys[last + 1] == key)) return;
  table[key + locate(offsets, column).at[0]] = values[Index(order[last]) * slice + column];
}
