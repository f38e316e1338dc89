#include "backend/fusion/window.h"

#include "backend/fusion/fusion.h"
#include "backend/fusion/kernel_cache.h"
#include "backend/fusion/lowering.h"
#include "backend/fusion/track_record.h"
#include "backend/tuning/profile.h"

namespace ingot::fusion {
namespace {

constexpr double kLaunchSeconds = 2e-6;
constexpr int kCrowded = 16;
// So that a busy host does not cut the chains of a test.
constexpr double kForcedPatienceSeconds = 0.2;

}  // namespace

Window& Window::of(Stream& stream) {
  static std::array<std::array<Window*, Device::kMaxStreams>, Device::kMaxCount> windows;
  Window*& window = windows[stream.device().index()][stream.id()];
  if (window == nullptr) window = new Window(stream);
  return *window;
}

bool Window::writes(Span span) const {
  bool found = false;
  for (const Op& op : std::span(ops_).first(size_)) {
    for_each_bit(op.writes, [&](int buffer) { found |= buffers_[buffer].piece.span.address == span.address; });
  }
  return found;
}

bool Window::prepare(Op& op, c10::function_ref<bool(Op&)> describe) const {
  op.rows = {};
  op.reads = op.writes = op.sources = op.ancestors = 0;
  if (!describe(op)) return false;
  for (int i = 0; i < op.node.count; ++i) {
    Term& term = op.node.terms[i];
    if (term.source != Source::Tensor) continue;
    (i < op.node.outputs ? op.writes : op.reads) |= bit(term.tensor);
    if (i >= op.node.outputs) link(op, term);
  }
  return true;
}

// An input can come straight from the last op that wrote its memory, if both have each element at the same position,
// or if the reader only rearranges a dense result.
void Window::link(Op& op, Term& term) const {
  const Buffer& read = buffers_[term.tensor];
  int index = size_ - 1;
  while (index >= 0 && (ops_[index].writes & read.shares) == 0) --index;
  if (index < 0) return;
  const Op& source = ops_[index];
  for (int part = 0; part < source.node.outputs; ++part) {
    const int8_t output = source.node.terms.at(part).tensor;
    const Buffer& written = buffers_[output];
    const auto is_rearranged = [&] {
      return written.form == Buffer::Form::Strided && read.form == written.form && read.piece == written.piece &&
             read.element_size == written.element_size && written.layout == Layout::dense(source.results()) &&
             read.layout.rearranges(source.results());
    };
    if ((source.writes & read.shares) != bit(output) || (output != term.tensor && !is_rearranged())) continue;
    term.node = static_cast<int8_t>(index);
    term.part = static_cast<uint8_t>(part);
    op.sources |= bit(index);
    op.ancestors |= bit(index) | source.ancestors;
  }
}

void Window::announce(Deferral& deferral, const Op& op) const {
  c10::SmallVector<detail::Use, 8> uses;
  for_each_bit(op.reads | op.writes, [&](int index) {
    const Buffer& buffer = buffers_[index];
    const Access access =
        !contains(op.writes, index) ? Access::Read : (contains(op.reads, index) ? Access::ReadWrite : Access::Write);
    for (const Span span : buffer.spans()) uses.push_back({span, access});
  });
  deferral.announce(uses);
}

bool Window::add(Deferral& deferral, const Launch& plain, Size size, c10::function_ref<bool(Op&)> describe) {
  if (size_ == kCapacity || buffers_.size() + size.buffers > Buffers::kCapacity || is_scheduled_) deferral.flush();
  if (size_ == 0) buffers_.clear();  // of any op that failed here
  if (!prepare(ops_.at(size_), describe)) return false;
  // Where a new chain begins, a flush cuts none in two.
  if (ops_[size_].sources == 0 && (size_ >= kCrowded || buffers_.size() > Buffers::kCapacity / 2) && size_ > 0) {
    deferral.flush();
    if (!prepare(ops_[0], describe)) return false;
  }
  Op& op = ops_[size_];
  op.bytes = size.bytes;
  op.plain.assign(plain);
  if (deferral.needs_uses()) announce(deferral, op);
  op.author = deferral.defer(*this, mode() == Mode::Forced ? kForcedPatienceSeconds : 0);
  ++size_;
  return true;
}

void Window::schedule() {
  const std::span<const Op> ops = std::span(ops_).first(size_);
  const int device_index = stream_.device().index();
  // A graph's launches are fixed for good.
  const bool may_wait = mode() == Mode::Forced || is_capturing(stream_);
  form_groups(ops, buffers_, [&](const Group& group) {
    const Lowering lowering(ops, buffers_, group, device_index);
    if (!lowering.succeeded()) return Verdict::Impossible;
    const double saved = (kLaunchSeconds * (std::popcount(group.members) - 1)) +
                         device_profile(device_index).seconds_to_move(lowering.bytes_saved());
    const CachedKernel cached = find_kernel({lowering.chain(), lowering.grid(), saved, may_wait});
    if (cached.has_failed) return Verdict::Impossible;
    for_each_bit(group.members, [&](int index) { TrackRecord::note_chain(ops[index].plain.get().kernel); });
    if (cached.kernel == nullptr) return Verdict::Waiting;
    lowering.bind(*cached.kernel, spare_);
    std::swap(ops_[group.root].plain, spare_);
    done_ |= group.members & ~bit(group.root);
    return Verdict::Fused;
  });
}

void Window::flush() {
  if (!std::exchange(is_scheduled_, true) && size_ > 1) schedule();
  for (int i = 0; i < size_; ++i) {
    if (contains(done_, i)) continue;
    const uint64_t recorded = commands_recorded(stream_);
    attribute_next_commands(stream_, ops_[i].author);
    try {
      dispatch(stream_, ops_[i].plain.get());
    } catch (...) {
      if (commands_recorded(stream_) != recorded) done_ |= bit(i);  // an op in place must not run twice
      throw;
    }
    done_ |= bit(i);
  }
  discard();
}

void Window::discard() {
  size_ = 0;
  done_ = 0;
  is_scheduled_ = false;
  buffers_.clear();
}

}  // namespace ingot::fusion
