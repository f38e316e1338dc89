// Tells the other ranks when a kernel's error has spoiled what this one sends. The collective itself goes ahead, so
// that the ranks stay in step. The error travels beside it through the group's store, under the number of the call.
#pragma once

#include <optional>
#include <string>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "runtime/error.h"

namespace ingot {

class PeerErrors {
 public:
  // `peer` and `tag` are those of a send or a receive.
  PeerErrors(const c10d::ProcessGroup& group, c10d::Backend& gloo, c10d::OpType type, int64_t peer, int64_t tag);

  // For every call, also one with CPU tensors, just before gloo gets it.
  void number_call();
  // Before the data is sent.
  void post(const Error& error) const;
  // Once the data has arrived. `source` is the sender's rank, for a receive.
  std::optional<Error> check(int source);

 private:
  std::string next_key();

  c10::intrusive_ptr<c10d::Store> store_;  // null if there is nobody to tell
  c10d::Backend& gloo_;
  c10d::OpType type_;
  int64_t peer_;
  int64_t tag_;
  std::string key_;
};

}  // namespace ingot
