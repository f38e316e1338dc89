// The two passes of batch norm and group norm over a tensor, for contiguous tensors ("planes") and channels_last ones
// ("columns"). With `Gradient` they serve the backward pass, and read `grad_output` as well.

#include "kernels/common/flat_grid.h"
#include "kernels/gemm/epilogue.h"
#include "kernels/norm/channel_norm.h"

constexpr int kInFlight = 4;  // packs that a thread loads before it uses the first

template <typename T, bool Gradient>
using partial_t = select_t<Gradient, GradientTotals<T>, Moments<T>>;

// In the forward pass the center is one of the thread's own elements, so the sum of squares hardly cancels.
template <typename T, bool Gradient>
struct Sums {
  T center;
  T first;
  T second;

  void add(T x, T dy, bool counts = true) {
    const T distance = counts ? x - center : T(0);
    const T factor = !Gradient ? distance : counts ? dy : T(0);
    first += factor;
    second += factor * distance;
  }

  bool is_zero() const { return center == 0 && first == 0 && second == 0; }

  // Whether the squares neither overflowed nor underflowed, and will not as they are merged. If they did, the thread
  // reads its elements again, into Moments.
  bool is_in_range() const {
    const T low = power_of_two<T>(-kMaxExponent<T> / 4), high = power_of_two<T>(kMaxExponent<T> / 4);
    return (second < high * high && fabs(center) < high && (second > low * low || fabs(center) > low)) || is_zero();
  }

  partial_t<T, Gradient> finish(uint count) const {
    if constexpr (Gradient) {
      return {first, second};
    } else {
      if (count == 0) return {};
      const T shift = fast_divide(first, T(count));
      const T squares = second - first * shift;
      return {center + shift, squares < 0 ? T(0) : squares, T(count), is_zero() ? T(0) : T(1)};
    }
  }
};

template <typename X, int Width, bool Gradient>
struct Loaded {
  using T = opmath_t<X>;
  Pack<X, Width> input;
  Pack<X, Width> grad_output;

  template <typename Index>
  void fill(device const X* inputs, device const X* grad_outputs, Index offset) {
    input = load_pack<Width>(inputs + offset);
    if constexpr (Gradient) grad_output = load_pack<Width>(grad_outputs + offset);
  }

  T x(int k) const { return cast<T>(input.v[k]); }
  T dy(int k) const { return Gradient ? cast<T>(grad_output.v[k]) : T(0); }

  T result(int k, Coefficients<T> c) const {
    const T distance = x(k) - c.center;
    const T line = (Gradient ? distance * fabs(c.slope) : distance) * c.slope + c.offset;
    return Gradient ? dy(k) * c.gain + line : line;
  }
};

// `Ragged` planes begin and end inside packs. Those are loaded whole, and the neighbours' elements left out.
template <typename X, typename Center, int Width, bool Gradient, bool Ragged, typename Index>
kernel void sum_planes(device const X* input, device const X* grad_output, device const Center* centers,
                       device partial_t<opmath_t<X>, Gradient>* partials, constant PlaneParams<Index>& params,
                       uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<partial_t<T, Gradient>> scratch;
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const Division<Index> place = divide_by<Index>(team.index, params.channels);
  const Index channel = place.remainder;
  const Index split = place.quotient;
  const bool inactive = split >= params.splits;
  const Index begin = inactive ? 0 : split * params.span + team.member;
  const Index end = inactive ? 0 : min((split + 1) * params.span, Index(params.items));
  const Index length = params.plane.divisor;

  struct Item {
    Index plane;   // where it starts in the tensor
    Index within;  // where the pack starts in the plane; wraps around if before it
  };
  const auto find = [&](Index item) {
    const Division<Index> pack = divide_by<Index>(item, params.packs);
    const Index plane = (pack.quotient * params.channels.divisor + channel) * length;
    return Item{plane, pack.remainder * Width - (Ragged ? plane % Width : 0)};
  };

  Sums<T, Gradient> sums{};
  if constexpr (Gradient) {
    sums.center = cast<T>(centers[divide_by<Index>(channel, params.per_center).quotient]);
  } else if (begin < end) {
    const Item item = find(begin);
    sums.center = cast<T>(input[item.plane + (item.within < length ? item.within : 0)]);
  }

  uint count = 0;
  for (Index next = begin; next < end; next += kInFlight * team.size) {
    Loaded<X, Width, Gradient> packs[kInFlight];
    Index within[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const Item item = find(min(next + i * team.size, end - 1));
      within[i] = item.within;
      const Index offset = item.plane + item.within;
      packs[i].fill(input, grad_output, Ragged ? min(offset, params.elements - Width) : offset);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (i == 0 || next + i * team.size < end) {
#pragma unroll
        for (int k = 0; k < Width; ++k) {
          const bool counts = !Ragged || within[i] + k < length;
          sums.add(packs[i].x(k), packs[i].dy(k), counts);
          count += counts;
        }
      }
    }
  }
  auto total = sums.finish(count);
  if constexpr (!Gradient) {
    if (!sums.is_in_range()) {
      total = {};
#pragma nounroll
      for (Index next = begin; next < end; next += team.size) {
        const Item item = find(next);
#pragma nounroll
        for (Index i = item.within; i != item.within + Width; ++i) {
          if (i < length) total = add_elements<1>(total, load_pack<1>(input + item.plane + i));
        }
      }
    }
  }
  total = team_sum(team, total, scratch);
  if (team.member == 0 && !inactive) partials[channel * params.splits + split] = total;
}

template <typename Epilogue, typename X, int Width>
void store_through(constant typename Epilogue::Params& params, device X* target, Pack<opmath_t<X>, Width> values) {
  Epilogue(nullptr, params).apply(values, NoAddend::Params());
  store_pack<Width>(target, cast_pack<X>(values));
}

// A plane is at least a pack long. The grid runs backwards, as the end of the tensor is what the cache still holds.
template <typename X, int Width, bool Gradient, bool Ragged, typename Index, typename Epilogue>
kernel void apply_planes(device const X* input, device const X* grad_output,
                         device const Coefficients<opmath_t<X>>* coefficients, device X* output,
                         constant PlaneParams<Index>& params, constant typename Epilogue::Params& epilogue_params,
                         uint2 position [[thread_position_in_grid]]) {
  using C = Coefficients<opmath_t<X>>;
  // This many threads stay in order, so that their accesses start on whole cache lines.
  constexpr Index kRun = kTeamGroupSize;
  const Index packs = params.elements / Width;
  const Index id = flat_position<Index>(position);
  const Index pack = (packs - 1) / kRun * kRun - id / kRun * kRun + id % kRun;
  if (pack >= packs) return;
  const Index offset = pack * Width;
  Loaded<X, Width, Gradient> loaded;
  loaded.fill(input, grad_output, offset);

  const Division<Index> plane = divide_by<Index>(offset, params.plane);
  const Index channel = divide_by<Index>(plane.quotient, params.channels).remainder;
  const C own = coefficients[channel];
  const C next = coefficients[!Ragged ? channel : channel + 1 < params.channels.divisor ? channel + 1 : 0];
  const Index left = params.plane.divisor - plane.remainder;
  Pack<opmath_t<X>, Width> results;
#pragma unroll
  for (int k = 0; k < Width; ++k) {
    const bool inside = !Ragged || k < left;
    results.v[k] = loaded.result(k, {inside ? own.center : next.center, inside ? own.slope : next.slope,
                                     inside ? own.offset : next.offset, inside ? own.gain : next.gain});
  }
  store_through<Epilogue>(epilogue_params, output + offset, results);
}

// A thread's pack of columns, and its rows.
template <typename X, int Width, bool Gradient, typename Index>
struct Columns {
  Index batch;
  Index split;
  Index tile;    // its first channel
  Index first;   // the thread's first channel, counting those of earlier batches
  Index offset;  // of the thread's first pack
  Index step;
  uint rows;  // 0 for an inactive thread

  Columns(constant ColumnParams<Index>& params, uint3 group, uint tid) {
    const Division<Index> across = divide_by<Index>(flat_group<Index>(group), params.tiles);
    const Division<Index> down = divide_by<Index>(across.quotient, params.splits);
    batch = down.quotient;
    split = down.remainder;
    tile = across.remainder * params.lanes * Width;
    const Index channel = tile + (tid & (params.lanes - 1)) * Width;
    const uint shift = ctz(uint(params.lanes));
    const uint height = kTeamGroupSize >> shift;
    const Index top = split * params.span + (tid >> shift);
    const Index bottom = min((split + 1) * params.span, Index(params.rows));
    const bool works = batch < params.batches && channel < params.channels && top < bottom;
    first = batch * params.channels + channel;
    offset = (batch * params.rows + top) * params.channels + channel;
    step = height * params.channels;
    rows = works ? (uint(bottom - top) + height - 1) >> ctz(height) : 0;
  }

  template <typename Visit>
  void each_pack(device const X* input, device const X* grad_output, Visit visit) const {
    for (uint row = 0; row < rows; row += kInFlight) {
      Loaded<X, Width, Gradient> packs[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) packs[i].fill(input, grad_output, offset + min(row + i, rows - 1) * step);
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (i == 0 || row + i < rows) visit(packs[i], offset + (row + i) * step);
      }
    }
  }
};

// Moments without the count, which a thread's columns share. With it they would not fit 32 KiB of threadgroup memory.
template <typename T>
struct ColumnMoments {
  T mean;
  T squares;
  T unit;
};

template <typename X, typename Center, int Width, bool Gradient, typename Index>
kernel void sum_columns(device const X* input, device const X* grad_output, device const Center* centers,
                        device partial_t<opmath_t<X>, Gradient>* partials, constant ColumnParams<Index>& params,
                        uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  using Partial = partial_t<T, Gradient>;
  threadgroup select_t<Gradient, Partial, ColumnMoments<T>> exchange[Width * kTeamGroupSize];
  threadgroup T counts[Gradient ? 1 : kTeamGroupSize];
  threadgroup TeamScratch<Partial> scratch;
  const Columns<X, Width, Gradient, Index> columns(params, group, tid);

  Sums<T, Gradient> sums[Width] = {};
  if (columns.rows > 0) {
    Pack<X, Width> top;
    if constexpr (!Gradient) top = load_pack<Width>(input + columns.offset);
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      sums[k].center = Gradient ? cast<T>(centers[divide_by<Index>(columns.first + k, params.per_center).quotient])
                                : cast<T>(top.v[k]);
    }
  }
  columns.each_pack(input, grad_output, [&](Loaded<X, Width, Gradient> pack, Index) {
#pragma unroll
    for (int k = 0; k < Width; ++k) sums[k].add(pack.x(k), pack.dy(k));
  });
  const auto put = [&](uint k, Partial partial) {
    if constexpr (Gradient) {
      exchange[k * kTeamGroupSize + tid] = partial;
    } else {
      exchange[k * kTeamGroupSize + tid] = {partial.mean, partial.squares, partial.unit};
    }
  };
  const auto get = [&](uint k, uint owner) -> Partial {
    const auto held = exchange[k * kTeamGroupSize + owner];
    if constexpr (Gradient) {
      return held;
    } else {
      return {held.mean, held.squares, counts[owner], held.unit};
    }
  };
  uint out_of_range = 0;
#pragma unroll
  for (int k = 0; k < Width; ++k) {
    put(k, sums[k].finish(columns.rows));
    out_of_range |= uint(!sums[k].is_in_range()) << k;
  }
  if constexpr (!Gradient) {
    counts[tid] = T(columns.rows);
#pragma nounroll
    for (; out_of_range != 0; out_of_range &= out_of_range - 1) {
      const uint k = ctz(out_of_range);
      Partial moments{};
#pragma nounroll
      for (uint row = 0; row < columns.rows; ++row) {
        moments = add_elements<1>(moments, load_pack<1>(input + (columns.offset + row * columns.step + k)));
      }
      put(k, moments);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  // The threads regroup, into a team for each of the tile's channels.
  const uint lanes = params.lanes;
  const Team<uint> team = join_team<uint>(kTeamGroupSize / Width >> ctz(lanes), uint3(0), tid);
  const uint lane = team.index & (lanes - 1);
  const uint k = team.index >> ctz(lanes);
  Partial total{};
#pragma nounroll
  for (uint i = 0; i < Width; ++i) {
    total = total + get(k, (i * team.size + team.member) * lanes + lane);
  }
  total = team_sum(team, total, scratch);
  const Index channel = columns.tile + lane * Width + k;
  if (team.member == 0 && columns.batch < params.batches && channel < params.channels) {
    partials[(columns.batch * params.channels + channel) * params.splits.divisor + columns.split] = total;
  }
}

template <typename X, int Width, bool Gradient, typename Index, typename Epilogue>
kernel void apply_columns(device const X* input, device const X* grad_output,
                          device const Coefficients<opmath_t<X>>* coefficients, device X* output,
                          constant ColumnParams<Index>& params, constant typename Epilogue::Params& epilogue_params,
                          uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const Columns<X, Width, Gradient, Index> columns(params, group, tid);
  if (columns.rows == 0) return;
  Coefficients<opmath_t<X>> own[Width];
#pragma unroll
  for (int k = 0; k < Width; ++k) own[k] = coefficients[columns.first + k];
  columns.each_pack(input, grad_output, [&](Loaded<X, Width, Gradient> pack, Index offset) {
    Pack<opmath_t<X>, Width> results;
#pragma unroll
    for (int k = 0; k < Width; ++k) results.v[k] = pack.result(k, own[k]);
    store_through<Epilogue>(epilogue_params, output + offset, results);
  });
}
