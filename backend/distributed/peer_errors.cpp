#include "backend/distributed/peer_errors.h"

#include <map>
#include <mutex>

namespace ingot {
namespace {

using c10d::OpType;

// For each group, the calls so far on each channel: its collectives, or the messages of one sender, receiver and tag.
struct CallCounts {
  std::mutex mutex;
  std::map<const c10d::Backend*, std::map<std::string, uint64_t>> by_group;
};

CallCounts& call_counts() {
  static auto& instance = *new CallCounts;
  return instance;
}

}  // namespace

PeerErrors::PeerErrors(const c10d::ProcessGroup& group, c10d::Backend& gloo, OpType type, int64_t peer, int64_t tag)
    : store_(group.getSize() > 1 ? group.getStore() : nullptr), gloo_(gloo), type_(type), peer_(peer), tag_(tag) {}

std::string PeerErrors::next_key() {
  std::string channel = "all";
  if (type_ == OpType::SEND) channel = c10::str(gloo_.getRank(), "-", peer_, "-", tag_);
  if (type_ == OpType::RECV || type_ == OpType::RECVANYSOURCE)
    channel = c10::str(peer_, "-", gloo_.getRank(), "-", tag_);
  const std::lock_guard lock(call_counts().mutex);
  return "ingot-error/" + channel + "/" + std::to_string(call_counts().by_group[&gloo_][channel]++);
}

void PeerErrors::number_call() {
  // A new group may have the address of an old one.
  if (gloo_.getSequenceNumberForGroup() == 0) {
    const std::lock_guard lock(call_counts().mutex);
    call_counts().by_group.erase(&gloo_);
  }
  if (type_ != OpType::RECVANYSOURCE) key_ = next_key();
}

void PeerErrors::post(const Error& error) const {
  if (!store_) return;
  store_->set(key_, c10::str(error.kind() == ErrorKind::Index ? 'I' : 'K', "rank ", gloo_.getRank(),
                             " sent the results of a kernel that failed: ", error.what()));
  store_->wait({key_});  // `set` may return before the store has it
}

std::optional<Error> PeerErrors::check(int source) {
  if (!store_) return std::nullopt;
  if (type_ == OpType::RECVANYSOURCE) {
    peer_ = source;
    key_ = next_key();
  }
  try {
    if (!store_->check({key_})) return std::nullopt;
  } catch (const c10::DistError&) {
    return std::nullopt;  // the rank that serves the store has finished, and left
  }
  const std::string text = store_->get_to_str(key_);
  return Error(text.starts_with('I') ? ErrorKind::Index : ErrorKind::Kernel, text.substr(1));
}

}  // namespace ingot
