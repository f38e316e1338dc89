// Loops that keep several loads in flight, to hide the latency of memory.
#pragma once

// N values in registers. Unlike a Pack, it has no layout in memory.
template <typename T, int N>
struct Batch {
  static constexpr int kCount = N;
  T v[N];
};

// Calls use(batch, i) with the values of fetch(i), fetch(i + step), ..., until every i from `first` to below `end` has
// been fetched. A batch has `Ahead` values, or one near the end.
template <int Ahead, typename Index, typename Fetch, typename Use>
void read_batches(Index first, Index end, Index step, Fetch fetch, Use use) {
  using Value = decltype(fetch(first));
  Index i = first;
  for (; i + (Ahead - 1) * step < end; i += Ahead * step) {
    Batch<Value, Ahead> batch;
#pragma unroll
    for (int k = 0; k < Ahead; ++k) batch.v[k] = fetch(i + k * step);
    use(batch, i);
  }
#pragma nounroll
  for (; i < end; i += step) use(Batch<Value, 1>{{fetch(i)}}, i);
}

// The same, but calls use(fetch(i), i) for each i.
template <int Ahead, typename Index, typename Fetch, typename Use>
void read_ahead(Index first, Index end, Index step, Fetch fetch, Use use) {
  read_batches<Ahead>(first, end, step, fetch, [&](auto batch, Index i) {
#pragma unroll
    for (int k = 0; k < decltype(batch)::kCount; ++k) use(batch.v[k], i + k * step);
  });
}
