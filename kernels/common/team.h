// A team is a power-of-two number of adjacent threads that share one piece of work, such as a row. It may be part of a
// SIMD group or span several, so kernels written for teams run at any SIMD width. backend/launch/teams.h sizes them.
#pragma once

#include "kernels/common/shared.h"

namespace ingot {

enum : uint32_t {
  kTeamGroupSize = 256,     // threads in a threadgroup, which is also the largest team
  kTeamGridWidth = 1 << 22  // threadgroups along x: more continue along y, as an axis holds under 2^32 threads
};

#ifdef __METAL_VERSION__

template <typename Index>
Index flat_group(uint3 group) {
  return Index(group.y) * kTeamGridWidth + group.x;
}

template <typename Index>
struct Team {
  Index index;  // among all teams; the last threadgroups may hold inactive ones, past the end of the work
  uint size;
  uint member;
  uint first;  // member 0's index in the threadgroup
};

template <typename Index>
Team<Index> join_team(uint size, uint3 group, uint tid) {
  const uint shift = ctz(size);
  return {flat_group<Index>(group) * (kTeamGroupSize >> shift) + (tid >> shift), size, tid & (size - 1),
          tid & ~(size - 1)};
}

// Applies a SIMD shuffle to each word of a value of any type.
template <typename T, typename Shuffle>
T shuffle_words(T value, Shuffle shuffle) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  uint words[kWords] = {};
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int i = 0; i < kWords; ++i) words[i] = shuffle(words[i]);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}

// Reduces each aligned run of `lanes` lanes into all of them, or those of a run that lie `Apart` apart.
template <uint Apart = 1, typename T, typename Combine>
T lanes_reduce(T value, uint lanes, Combine combine) {
#pragma unroll
  for (uint distance = Apart; distance < 64; distance *= 2) {
    if (distance < simd_width() && distance < lanes) {
      value = combine(value, shuffle_words(value, [=](uint word) { return simd_shuffle_xor(word, distance); }));
    }
  }
  return value;
}

// Room for one value from each SIMD group, which has at least 4 lanes.
template <typename T>
struct TeamScratch {
  T values[kTeamGroupSize / 4];
};

// Gives every member the team's total. All threads of the threadgroup must call it, inactive teams too.
template <typename T, typename Index, typename Combine>
T team_reduce(Team<Index> team, T value, threadgroup TeamScratch<T>& scratch, Combine combine) {
  const uint width = simd_width();
  value = lanes_reduce(value, team.size, combine);
  if (team.size <= width) return value;

  threadgroup T* parts = scratch.values + team.first / width;
  if (team.member % width == 0) parts[team.member / width] = value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const uint count = team.size / width;
  const uint lanes = min(count, width);
  uint part = team.member & (lanes - 1);
  value = parts[part];
  for (part += lanes; part < count; part += lanes) value = combine(value, T(parts[part]));
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return lanes_reduce(value, lanes, combine);
}

template <typename T, typename Index>
T team_sum(Team<Index> team, T value, threadgroup TeamScratch<T>& scratch) {
  return team_reduce(team, value, scratch, [](T a, T b) { return a + b; });
}

// A team whose members are interleaved with those of the other teams, so that adjacent threads take adjacent columns.
template <typename Index>
Team<Index> join_column_team(uint size, uint3 group, uint tid) {
  const uint columns = kTeamGroupSize >> ctz(size);
  const uint column = tid & (columns - 1);
  return {flat_group<Index>(group) * columns + column, size, tid >> ctz(columns), column};
}

template <typename T, int Width = 1>
struct ColumnScratch {
  T values[Width * kTeamGroupSize];
};

// A tree reduction of each of `Width` values, into member 0 of a column team. All threads of the threadgroup must call
// it. In each round the upper half of the remaining members hands its values down, through slots of its own.
template <typename T, int Width, typename Index, typename Combine>
void column_reduce(Team<Index> team, thread T* values, threadgroup ColumnScratch<T, Width>& scratch, Combine combine) {
  const uint columns = kTeamGroupSize >> ctz(team.size);
  threadgroup T* own = scratch.values + team.member * columns + team.first;
#pragma nounroll
  for (uint remaining = team.size / 2; remaining > 0; remaining /= 2) {
    if (team.member >= remaining && team.member < 2 * remaining) {
#pragma unroll
      for (int k = 0; k < Width; ++k) own[k * kTeamGroupSize] = values[k];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (team.member < remaining) {
#pragma unroll
      for (int k = 0; k < Width; ++k) values[k] = combine(values[k], T(own[k * kTeamGroupSize + remaining * columns]));
    }
  }
}

// Gives every member of a column team the total.
template <typename T, typename Index, typename Combine>
T team_reduce(Team<Index> team, T value, threadgroup ColumnScratch<T>& scratch, Combine combine) {
  if (team.size == 1) return value;
  column_reduce(team, &value, scratch, combine);
  if (team.member == 0) scratch.values[team.first] = value;
  // This also keeps a later call from writing slots that this one has yet to read.
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return scratch.values[team.first];
}

#endif

}  // namespace ingot
