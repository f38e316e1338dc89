#include "runtime/command/command_list.h"

#include <algorithm>
#include <cstring>

#include "runtime/base/bytes.h"

namespace ingot::detail {
namespace {

constexpr size_t kChunkBytes = 32 * kKiB;

}  // namespace

template <class T>
std::span<const T> CommandList::store(std::span<const T> values) {
  if (values.empty()) return {};
  const size_t bytes = align_up(values.size_bytes(), alignof(std::max_align_t));
  if (used_ != 0 && used_ + bytes > chunks_[chunk_].size()) {
    ++chunk_;
    used_ = 0;
  }
  if (used_ == 0) [[unlikely]] {
    if (chunk_ == chunks_.size()) chunks_.emplace_back();
    if (chunks_[chunk_].size() < bytes) chunks_[chunk_].resize(std::max(bytes, kChunkBytes));
  }
  void* place = chunks_[chunk_].data() + std::exchange(used_, used_ + bytes);
  std::memcpy(place, static_cast<const void*>(values.data()), values.size_bytes());
  return {static_cast<const T*>(place), values.size()};
}

void CommandList::push_back(const Command& command) {
  Command& stored = commands_.emplace_back(command);
  stored.uses = store(command.uses);
  auto* dispatch = std::get_if<Dispatch>(&stored.operation);
  if (dispatch == nullptr) return;
  dispatch->arguments = store(dispatch->arguments);
  dispatch->error_sources = store(dispatch->error_sources);
  for (ErrorSource* source : dispatch->error_sources) retain(source->shared_from_this());
  if (std::exchange(last_program_, dispatch->program) != dispatch->program) retain(last_program_->shared_from_this());
}

void CommandList::clear(Retained& retained) {
  retained.swap(retained_);
  commands_.clear();
  last_program_ = nullptr;
  chunk_ = used_ = 0;
}

}  // namespace ingot::detail
