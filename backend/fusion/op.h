// An op that waits in a window.
#pragma once

#include "backend/fusion/buffers.h"
#include "backend/fusion/node.h"
#include "backend/launch/stored_launch.h"
#include "runtime/api/deferral.h"

namespace ingot::fusion {

// Of a reduction in which one team takes each whole row of its input.
struct RowShape {
  int64_t rows = 0, length = 0, team_size = 0;

  explicit operator bool() const { return rows != 0; }
  bool operator==(const RowShape&) const = default;
};

struct Op {
  Node node;
  int64_t count = 0;  // the positions of its iteration, or the entries of its lists
  RowShape rows;
  bool may_widen = false;       // a producer's output can be of a wider dtype
  size_t epilogue_operand = 0;  // a producer's
  uint64_t bytes = 0;

  Mask reads = 0, writes = 0;
  Mask sources = 0;    // the ops whose outputs its terms are
  Mask ancestors = 0;  // and theirs
  StoredLaunch plain;
  Authorship author;

  int64_t results() const { return rows ? rows.rows : count; }
};

}  // namespace ingot::fusion
