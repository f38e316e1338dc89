#pragma once

// Calls use(fetch(i), i) for i = first, first + step, ... below end. Fetching several ahead hides memory latency.
template <int Ahead, typename Index, typename Fetch, typename Use>
void read_ahead(Index first, Index end, Index step, Fetch fetch, Use use) {
  Index i = first;
  for (; i + (Ahead - 1) * step < end; i += Ahead * step) {
    decltype(fetch(i)) fetched[Ahead];
#pragma unroll
    for (int k = 0; k < Ahead; ++k) fetched[k] = fetch(i + k * step);
#pragma unroll
    for (int k = 0; k < Ahead; ++k) use(fetched[k], i + k * step);
  }
#pragma nounroll
  for (; i < end; i += step) use(fetch(i), i);
}
