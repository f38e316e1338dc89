// The main loop of a tiled GEMM on Hopper's tensor cores. Threadgroups are persistent and warp-specialized: a producer
// warpgroup fills a ring of stages from two sources (tile_sources.h), and runs ahead into the next tile while two
// consumer warpgroups multiply and write to a sink (tile_sinks.h).
#pragma once

#include "kernels/gemm/stage_ring.h"
#include "kernels/gemm/tile_sinks.h"

// The consumers share each BM x BN tile, or with `PingPong` take turns with whole tiles, so that one's epilogue hides
// behind the other's products.
template <typename T, uint BM, uint BN, bool PingPong>
struct WarpgroupTiles {
  static constexpr uint kBM = BM;
  static constexpr uint kBN = BN;

  // `locate(number)` gives each of `count` WarpgroupWorks.
  template <typename A, typename B, typename Sink, typename Locate>
  static void multiply(A a, B b, Sink sink, Locate locate, uint count, uint group, uint groups, uint thread_index) {
    using Loads = Producer<A, B>;
    threadgroup Memory<A, B> memory;
    const uint simdgroup = simdgroup_of(thread_index);
    if (simdgroup < 2) a.prepare(memory.drafts[simdgroup], simdgroup == 1);
    if (simdgroup / 2 == 1) b.prepare(memory.drafts[simdgroup], simdgroup == 3);
    if (simdgroup == 4) sink.prepare(memory.drafts[simdgroup]);
    if (simdgroup > 4) memory.ring.template init<7>(simdgroup - 5, Loads::kArrivals, PingPong ? 4 : 8);
    threadgroup_barrier(mem_flags::mem_threadgroup);

    const Schedule<Locate> schedule{locate, count, group, groups};
    if (simdgroup < 4) {
      release_registers<Loads::kRegisters>();
      if (Loads::kGathers || simdgroup == 0) Loads::run(memory, a, b, schedule, thread_index);
    } else {
      acquire_registers<(kRegistersOfThree - Loads::kRegisters) / 2>();
      consume<Loads>(memory, sink, schedule, simdgroup - 4, thread_index % 32);
    }
  }

 private:
  using Sums = warpgroup_sums<tile_sum_t<T>, BN>;
  static constexpr uint kBK = kStepDepth<T>;
  static constexpr uint kTM = BM / (PingPong ? 1 : 2) / kWarpgroupRows;
  static constexpr uint kRegistersOfThree = 3 * 168;  // what a thread of each warpgroup starts with

  static constexpr uint kMaxStages = 16;
  static constexpr uint kFittingStages =
      (kWarpgroupTileBytes - 8 * sizeof(SimdgroupStaging)) / ((BM + BN) * kPanelBytes);
  static constexpr uint kStages = kFittingStages < kMaxStages ? kFittingStages : kMaxStages;
  using Position = RingPosition<kStages>;

  template <typename A, typename B>
  struct Memory {
    typename A::Tile a[kStages];
    typename B::Tile b[kStages];
    SimdgroupStaging staging[8];
    tensor_descriptor drafts[kGroupDescriptors];
    StageRing<kStages> ring;
  };

  template <typename Locate>
  struct Schedule {
    Locate locate;
    uint count, first, stride;
  };

  template <typename A, typename B>
  struct Producer {
    static constexpr bool kHasBulk = A::kIsBulk || B::kIsBulk;
    static constexpr bool kGathers = !A::kIsBulk || !B::kIsBulk;
    static constexpr uint kArrivals = kHasBulk + kGathers * kWarpgroupThreads;
    static constexpr uint kRegisters = kGathers ? 120 : 40;

    template <typename Locate>
    static void run(threadgroup Memory<A, B>& memory, A a, B b, Schedule<Locate> schedule, uint thread_index) {
      const bool issues = simdgroup_of(thread_index) == 0 && simd_is_first();
      if (!kGathers && !issues) return;
      Position position;
#pragma nounroll
      for (uint number = schedule.first; number < schedule.count; number += schedule.stride) {
        const WarpgroupWork work = schedule.locate(number);
        const auto left = a.cursor({work.matrix, work.row, work.k_end}, thread_index);
        const auto right = b.cursor({work.matrix, work.column, work.k_end}, thread_index);
#pragma nounroll
        for (uint k = work.k_begin; k < work.k_end; k += kBK) {
          memory.ring.wait_until_empty(position);
          const uint stage = position.advance().stage;
          threadgroup async_barrier& full = memory.ring.full[stage];
          if (kHasBulk && issues) full.arrive_and_expect(left.bulk_bytes() + right.bulk_bytes());
          if (!A::kIsBulk || issues) left.fill(memory.a[stage], k, full);
          if (!B::kIsBulk || issues) right.fill(memory.b[stage], k, full);
          if constexpr (kGathers) full.arrive_after_copies();
        }
      }
    }
  };

  template <typename Loads, typename A, typename B, typename Sink, typename Locate>
  static void consume(threadgroup Memory<A, B>& memory, Sink sink, Schedule<Locate> schedule, uint simdgroup,
                      uint lane) {
    const uint consumer = simdgroup / 4;
    const uint first_row = PingPong ? 0 : consumer * kTM * kWarpgroupRows;
    Position position;
    uint owner = 0;
#pragma nounroll
    for (uint number = schedule.first; number < schedule.count; number += schedule.stride, owner ^= 1) {
      const WarpgroupWork work = schedule.locate(number);
      const uint steps = ceil_div(work.k_end - work.k_begin, kBK);
      if (PingPong && owner != consumer) {
        position.skip(steps);
        continue;
      }
      const SimdgroupRows rows{work, work.row + first_row + simdgroup % 4 * 16, lane, &memory.staging[simdgroup]};
      const auto inputs = sink.template prefetch<BN, kTM>(rows);
      Sums sums[kTM];
#pragma unroll
      for (uint i = 0; i < kTM; ++i) sums[i] = Sums(0);

      // A barrier's parity cannot tell laps apart, so a consumer must not look at the ring before its turn.
      if (PingPong && number != schedule.first) named_barrier_wait(1 + consumer, 2 * kWarpgroupThreads);
      Position previous = position;
#pragma nounroll
      for (uint step = 0; step < steps; ++step) {
        memory.ring.wait_until_full(position);
        if constexpr (Loads::kGathers && !kSame<T, float>) tile_fence();
        multiply_stage<A, B>(sums, memory.a[position.stage], memory.b[position.stage], first_row, simdgroup, lane);
        if (step > 0) memory.ring.release(previous);
        previous = position.advance();
      }
      if (PingPong && number + schedule.stride < schedule.count) {
        named_barrier_arrive(2 - consumer, 2 * kWarpgroupThreads);
      }
      if constexpr (!kSame<T, double>) warpgroup_wait<0>(sums);
      if (steps > 0) memory.ring.release(previous);
      sink.write(sums, rows, inputs);
    }
    sink.finish();
  }

  // On return, the stage before this one has been read.
  template <typename A, typename B>
  static void multiply_stage(thread Sums (&sums)[kTM], threadgroup const typename A::Tile& a,
                             threadgroup const typename B::Tile& b, uint first_row, uint simdgroup, uint lane) {
    if constexpr (kSame<T, double>) {
      multiply_doubles<A::kKMajor, B::kKMajor>(sums[0], a, b, first_row + simdgroup % 4 * 16, lane);
    } else if constexpr (kSame<T, float> && !A::kIsBulk) {
      static_assert(B::kIsBulk);
      multiply_unrounded<A::kKMajor>(sums, a, b, first_row + simdgroup % 4 * 16 + lane / 4, lane % 4);
    } else {
      warpgroup_begin();
#pragma unroll
      for (uint k = 0; k < kBK; k += kBK / 4) {
#pragma unroll
        for (uint i = 0; i < kTM; ++i) {
          sums[i].multiply_add(operand<A::kKMajor>(a, first_row + i * kWarpgroupRows, k), operand<B::kKMajor>(b, 0, k));
        }
      }
      warpgroup_commit();
      warpgroup_wait<1>();
    }
  }

  template <bool KMajor, typename Tile>
  static auto operand(threadgroup const Tile& tile, uint first, uint k) {
    if constexpr (KMajor) {
      return tile.k_major(first, k);
    } else {
      return tile.mn_major(k, first);
    }
  }

  // `a` passes through registers, to be rounded, and may then lie either way round. Each half of the step loads during
  // the other's products.
  template <bool AKMajor, typename TileA, typename TileB>
  static void multiply_unrounded(thread Sums (&sums)[kTM], threadgroup const TileA& a, threadgroup const TileB& b,
                                 uint row, uint column) {
#pragma unroll
    for (uint first = 0; first < kBK; first += 16) {
      register_operand<tfloat32> left[2][kTM];
#pragma unroll
      for (uint n = 0; n < 8 * kTM; ++n) {
        const uint m = row + n / 8 * kWarpgroupRows + n % 2 * 8, k = first + column + n % 8 / 2 * 4;
        left[n / 4 % 2][n / 8].set(n % 4, tfloat32(as_type<float>((AKMajor ? a.at(m, k) : a.at(k, m))->bits)));
      }
      warpgroup_begin(left);
#pragma unroll
      for (uint n = 0; n < 2 * kTM; ++n)
        sums[n % kTM].multiply_add(left[n / kTM][n % kTM], b.k_major(0, first + n / kTM * 8));
      warpgroup_commit();
      warpgroup_wait<1>();
    }
  }

  // Any order of k serves, if both operands have it. These make the loads of `b` free of bank conflicts.
  template <bool AKMajor, bool BKMajor, typename TileA, typename TileB>
  static void multiply_doubles(thread Sums& sums, threadgroup const TileA& a, threadgroup const TileB& b, uint row,
                               uint lane) {
    static_assert(kTM == 1);
    const auto pair = [](threadgroup const auto& tile, bool k_major, uint mn, uint k) -> Pack<double, 2> {
      if (k_major) return *(threadgroup const Pack<double, 2>*)tile.at(mn, k);
      return {{*tile.at(k, mn), *tile.at(k + 1, mn)}};
    };
#pragma unroll
    for (uint half_step = 0; half_step < 2; ++half_step) {
      const uint k = BKMajor ? lane % 4 * 4 + half_step * 2 : lane % 4 * 2 + half_step * 8;
      const Pack<double, 2> upper = pair(a, AKMajor, row + lane / 4, k),
                            lower = pair(a, AKMajor, row + 8 + lane / 4, k);
      const double left[] = {upper.v[0], lower.v[0], upper.v[1], lower.v[1]};
#pragma unroll
      for (uint column = 0; column < BN; column += 8) {
        const Pack<double, 2> right = pair(b, BKMajor, column + lane / 4, k);
        sums.multiply_add(column, left, right.v);
      }
    }
  }
};
