// Kernels that give each row of a contiguous [outer, length, inner] tensor to a team, which makes several passes over
// it. backend/launch/rows.h is the host's side.
#pragma once

#include "kernels/common/team.h"

#ifdef __METAL_VERSION__
#include "kernels/common/read_ahead.h"
#include "kernels/common/types.h"
#endif

namespace ingot {

struct RowParams {
  uint64_t rows;
  uint64_t length;
  uint64_t inner;  // the distance between the elements of a row
  uint32_t team_size;
};

#ifdef __METAL_VERSION__

template <int N>
struct PackWidth {
  static constexpr int kCount = N;
};

// Width > 1 needs dense rows and tensors that start on a whole pack.
template <int Width, typename Index>
struct Row {
  Team<Index> team;
  Index begin;
  Index length;  // 0 for an inactive team
  Index stride;

  Row(constant RowParams& params, uint3 group, uint tid)
      : team(join_team<Index>(params.team_size, group, tid)),
        begin(team.index * Index(params.length)),
        length(team.index < Index(params.rows) ? Index(params.length) : 0),
        stride(Width > 1 ? 1 : Index(params.inner)) {
    if (stride > 1) begin = team.index / stride * Index(params.length) * stride + team.index % stride;
  }

  bool leads() const { return team.member == 0 && length > 0; }

  // Keeps one of `count` splits.
  void narrow(uint split, uint count) {
    const Index per_split = (length + count - 1) / count;
    const Index skipped = min(split * per_split, length);
    begin += skipped * stride;
    length = min(per_split, length - skipped);
  }

  // Calls visit(PackWidth<N>(), offset) for this thread's share of the row. `Ragged` rows may begin and end inside
  // a pack.
  template <bool Ragged = true, typename Visit>
  void each_pack(Visit visit) const {
    const Index head = Ragged ? head_length() : 0;
    const Index packed = (length - head) / Width * Width;
    for (Index i = team.member * Width; i < packed; i += team.size * Width) {
      visit(PackWidth<Width>(), begin + (head + i) * stride);
    }
    if constexpr (Ragged) each_loose_element(head, packed, visit);
  }

  // Likewise calls visit(PackWidth<N>(), offset, pack), with several loads in flight. Few long rows need that, since
  // they have too few threads to hide the latency.
  template <typename T, typename Visit>
  void each_pack_of(device const T* data, Visit visit) const {
    const Index head = head_length();
    const Index packed = (length - head) / Width * Width;
    const auto offset = [&](Index i) { return begin + (head + i) * stride; };
    read_ahead<(Width > 4 ? 2 : 4)>(
        Index(team.member * Width), packed, Index(team.size * Width),
        [&](Index i) { return load_pack<Width>(data + offset(i)); },
        [&](auto pack, Index i) { visit(PackWidth<Width>(), offset(i), pack); });
    each_loose_element(head, packed, [&](auto one, Index at) { visit(one, at, load_pack<1>(data + at)); });
  }

 private:
  Index head_length() const { return min(Index((0 - begin) % Width), length); }

  template <typename Visit>
  void each_loose_element(Index head, Index packed, Visit visit) const {
    if constexpr (Width > 1) {
#pragma nounroll
      for (Index i = team.member; i < length - packed; i += team.size) {
        visit(PackWidth<1>(), begin + (i < head ? i : i + packed));
      }
    }
  }
};

#endif

}  // namespace ingot
