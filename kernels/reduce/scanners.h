// What the scan kernels need of a reducer. A thread scans a run of N elements in two steps, so that it can learn the
// total before the run from other threads in between:
//
//   scan_run<N>(values, first)    the run by itself, with its `total`
//   finish(before, run)           its N results
#pragma once

#include "kernels/reduce/reducers.h"

// With `Merges` it scans accumulators into accumulators, which makes the carries.
template <typename Op, bool Merges>
struct Scanner : select_t<Merges, Merge<Op>, Op> {
  using Total = typename Op::Accumulator;
  using T = select_t<Merges, Total, typename Op::Input>;
  using Result = Total;
  static constexpr bool kStoresIndices = kTracksIndex<Op> && !Merges;

  template <int N>
  struct Run {
    Total prefixes[N];
    Total total;
  };

  template <int N, typename Values>
  Run<N> scan_run(Values values, long first) const {
    Run<N> run;
    run.prefixes[0] = this->lift(values.v[0], first);
#pragma unroll
    for (int k = 1; k < N; ++k)
      run.prefixes[k] = this->combine(run.prefixes[k - 1], this->lift(values.v[k], first + k));
    run.total = run.prefixes[N - 1];
    return run;
  }

  template <int N>
  Batch<Total, N> finish(Total before, Run<N> run) const {
    Batch<Total, N> results;
#pragma unroll
    for (int k = 0; k < N; ++k) results.v[k] = this->combine(before, run.prefixes[k]);
    return results;
  }

  // Both steps, for a thread that has the total already. It updates that.
  template <int N>
  Batch<Total, N> advance(thread Total& total, Batch<T, N> values, long first) const {
    Batch<Total, N> results;
#pragma unroll
    for (int k = 0; k < N; ++k) results.v[k] = total = this->combine(total, this->lift(values.v[k], first + k));
    return results;
  }

  // Joins the totals of the runs of one SIMD group.
  Total combine_runs(Total a, Total b) const { return this->combine(a, b); }

  T padding() const { return output(this->identity()); }

  T output(Total result) const {
    if constexpr (Merges) {
      return result;
    } else if constexpr (kStoresIndices) {
      return this->second(result);
    } else {
      return this->result(result);
    }
  }
};

// An exponent for every element would make cumprod compute-bound. An ordinary run is multiplied in plain floats, and
// shares the exponent of what comes before it.
template <typename Element>
struct ProductScanner : FloatProd<Element, Element> {
  using T = Element;
  using V = opmath_t<T>;
  using Total = ExtendedFloat<V>;
  using Result = V;
  static constexpr bool kStoresIndices = false;

  template <int N>
  struct Run {
    Batch<T, N> values;
    PlainProducts<V, N> plain;
    Total total;
  };

  template <int N, typename Values>
  Run<N> scan_run(Values values, long) const {
    Run<N> run;
#pragma unroll
    for (int k = 0; k < N; ++k) run.values.v[k] = values.v[k];
    run.plain = this->template plain_products<N>(values);
    run.total = this->template product_of<N>(values, run.plain).normalized();
    return run;
  }

  template <int N>
  Batch<V, N> finish(Total before, Run<N> run) const {
    Batch<V, N> results;
    if (run.plain.in_range) {
#pragma unroll
      for (int k = 0; k < N; ++k) results.v[k] = (before * Total{run.plain.v[k], 0}).value();
    } else {
#pragma unroll
      for (int k = 0; k < N; ++k) results.v[k] = (before = before * this->lift(run.values.v[k], 0)).value();
    }
    return results;
  }

  template <int N>
  Batch<V, N> advance(thread Total& total, Batch<T, N> values, long first) const {
    const Run<N> run = scan_run<N>(values, first);
    const Batch<V, N> results = finish(total, run);
    total = this->combine(total, run.total);
    return results;
  }

  // The product of 64 normalized significands is in range.
  Total combine_runs(Total a, Total b) const { return a * b; }

  T padding() const { return cast<T>(1); }
  T output(V result) const { return cast<T>(result); }
};

template <typename Op, bool Merges, typename T = typename Op::Input>
using scanner_t = select_t<kSame<Op, FloatProd<T, T>> && !Merges, ProductScanner<T>, Scanner<Op, Merges>>;
