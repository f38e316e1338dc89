#include "runtime/errors/fault_tracker.h"

#include <algorithm>

namespace ingot::detail {
namespace {

constexpr size_t kMaxFaults = 64;

}  // namespace

ThreadId this_thread_id() {
  static std::atomic<ThreadId> last = 0;
  thread_local const ThreadId id = ++last;
  return id;
}

bool FaultTracker::Fault::taints(std::span<const Span> memory) const {
  return std::ranges::any_of(memory, [&](Span span) { return tainted.overlaps(span); });
}

void FaultTracker::Fault::follow(ThreadId thread, std::span<const Use> uses, bool is_origin) {
  if (thread == 0) return tainted.remove(uses.front().span);
  const auto reads_taint = [&](const Use& use) { return use.reads() && tainted.overlaps(use.span); };
  const bool spreads = is_origin || (!was_told(thread) && std::ranges::any_of(uses, reads_taint));
  // A kernel need not write all of its span, so a write clears the taint only once the error cannot be lost.
  if (!spreads && told.empty()) return;
  for (const Use& use : uses) {
    if (use.is_unknown()) {
      untraceable |= spreads;
    } else if (use.writes()) {
      spreads ? tainted.add(use.span) : tainted.remove(use.span);
    }
  }
  // An assertion has no results.
  untraceable |= is_origin && std::ranges::none_of(uses, &Use::writes);
}

bool FaultTracker::Fault::applies_to(const Observation& observation) const {
  using Kind = Observation::Kind;
  if (was_told(observation.thread)) return false;
  if (taints(observation.memory)) return true;
  if (observation.kind == Kind::Forward || observation.finished.at(origin.stream->id) < origin.batch) return false;
  const bool is_launcher = observation.thread == origin.thread;
  if (observation.kind == Kind::Read && !untraceable) return is_launcher && told.empty();
  return told.empty() || observation.epoch < first_told_epoch || (is_launcher && !settled);
}

void FaultTracker::add_pending(StreamProgress& stream, const Command& command, Position position, ThreadId thread) {
  for (ErrorSource* source : command.dispatch()->error_sources) {
    ++source->pending_dispatches;
    ++pending_count_;
    pending_.at(stream.id).push_back({&stream, stream.end(), position, thread, source->shared_from_this()});
    tracking_.store(true, std::memory_order_relaxed);
    is_empty_.store(false, std::memory_order_relaxed);
  }
}

void FaultTracker::add_step(Step step, std::span<const Use> uses) {
  for (Fault& fault : faults_) {
    if (fault.tainted.empty()) continue;
    if (!step.graph) fault.follow(step.thread, uses);
    for (const Command& command : step.graph ? step.graph->commands() : std::span<const Command>()) {
      fault.follow(step.thread, command.uses);
    }
  }
  if (pending_count_ == 0) return;
  for (const Use& use : uses) history_uses_.push_back(use);
  step.use_count = uses.size();
  history_.push_back(std::move(step));
}

void FaultTracker::on_command(StreamProgress& stream, const Command& command) {
  const ThreadId thread = this_thread_id();
  const std::lock_guard lock(mutex_);
  if (command.dispatch() != nullptr) add_pending(stream, command, {first_step_ + history_.size()}, thread);
  add_step({thread}, command.uses);
}

void FaultTracker::on_replay(StreamProgress& stream, const std::shared_ptr<const CommandList>& graph,
                             std::span<const size_t> fallible_commands) {
  const ThreadId thread = this_thread_id();
  const std::lock_guard lock(mutex_);
  for (const size_t index : fallible_commands) {
    add_pending(stream, graph->commands()[index], {first_step_ + history_.size(), index}, thread);
  }
  add_step({.thread = thread, .graph = graph}, {});
}

void FaultTracker::on_free(Span span) {
  const Use freed{span, Access::Write};
  const std::lock_guard lock(mutex_);
  add_step({}, {&freed, 1});
}

void FaultTracker::trace_history(Fault& fault, std::span<const Pending> origins) const {
  const auto follow = [&](Position position, ThreadId thread, std::span<const Use> uses) {
    const bool is_origin = std::ranges::binary_search(origins, position, {}, &Pending::position);
    if (is_origin || !fault.tainted.empty()) fault.follow(thread, uses, is_origin);
  };
  std::vector<Use> uses;
  auto next_use = history_uses_.begin();
  uint64_t number = first_step_;
  for (const Step& step : history_) {
    const auto end = next_use + static_cast<std::ptrdiff_t>(step.use_count);
    uses.assign(std::exchange(next_use, end), end);
    if (!step.graph) follow({number}, step.thread, uses);
    for (size_t i = 0; step.graph && i < step.graph->size(); ++i) {
      follow({number, i}, step.thread, step.graph->commands()[i].uses);
    }
    ++number;
  }
}

void FaultTracker::add_fault(std::span<const Pending> origins) {
  if (faults_.size() == kMaxFaults) {
    const auto told = std::ranges::find_if(faults_, [](const Fault& fault) { return !fault.told.empty(); });
    if (told == faults_.end()) {
      // The newest one stands for those that there is no room for.
      faults_.back().untraceable = true;
      return;
    }
    faults_.erase(told);
  }
  Fault fault{origins.front()};
  trace_history(fault, origins);
  const auto position_of = [](const Fault& other) { return other.origin.position; };
  const auto place = std::ranges::upper_bound(faults_, fault.origin.position, {}, position_of);
  faults_.insert(place, std::move(fault));
}

void FaultTracker::collect(const VectorClock& finished) {
  for (std::deque<Pending>& queue : pending_) {
    if (pending_count_ == 0) break;
    while (!queue.empty()) {
      StreamProgress& stream = *queue.front().stream;
      const uint64_t batch = queue.front().batch;
      if (batch > finished.at(stream.id) && !stream.has_finished(batch)) break;

      // What one thread has launched in one batch is observed together, and makes one fault.
      const ThreadId thread = queue.front().thread;
      std::vector<Pending> failed;
      for (; !queue.empty() && queue.front().batch == batch && queue.front().thread == thread; queue.pop_front()) {
        --pending_count_;
        --queue.front().source->pending_dispatches;
        if (queue.front().source->has_error()) failed.push_back(std::move(queue.front()));
      }
      if (!failed.empty()) add_fault(failed);
      for (const Pending& pending : failed) {
        ErrorSource& source = *pending.source;
        if (source.pending_dispatches != 0 || !source.has_error()) continue;
        for (Fault& fault : faults_) {
          if (!fault.error && fault.origin.source.get() == &source) fault.error = source.describe();
        }
        source.clear();
      }
    }
  }
  tidy();
}

void FaultTracker::tidy() {
  uint64_t oldest = first_step_ + history_.size();
  for (const std::deque<Pending>& queue : pending_) {
    if (pending_count_ != 0 && !queue.empty()) oldest = std::min(oldest, queue.front().position.step);
  }
  size_t uses = 0;
  for (; first_step_ < oldest; ++first_step_, history_.pop_front()) uses += history_.front().use_count;
  history_uses_.erase(history_uses_.begin(), history_uses_.begin() + static_cast<std::ptrdiff_t>(uses));

  // With no tainted memory left, only an assertion has anything more to tell.
  std::erase_if(faults_,
                [](const Fault& fault) { return fault.settled && fault.tainted.empty() && !fault.untraceable; });
  const bool has_taint = std::ranges::any_of(faults_, [](const Fault& fault) { return !fault.tainted.empty(); });
  tracking_.store(pending_count_ != 0 || has_taint, std::memory_order_relaxed);
  is_empty_.store(pending_count_ == 0 && faults_.empty(), std::memory_order_relaxed);
}

void FaultTracker::poll() {
  const std::lock_guard lock(mutex_);
  collect({});
}

std::optional<Error> FaultTracker::observe_faults(const Observation& observation) {
  std::unique_lock lock(mutex_);
  collect(observation.finished);
  const auto applies = [&](const Fault& fault) { return fault.applies_to(observation); };
  auto first = std::ranges::find_if(faults_, applies);
  if (first != faults_.end() && !first->error) {
    // Later launches share its memory, and one may be halfway through the report.
    lock.unlock();
    const VectorClock all = streams_.drain(Wait::Requested);
    lock.lock();
    collect(all);
    first = std::ranges::find_if(faults_, applies);
  }
  if (first == faults_.end()) return std::nullopt;

  Error error = first->error ? *first->error : first->origin.source->describe();
  for (Fault& fault : faults_) {
    if (!applies(fault)) continue;
    if (fault.told.empty()) fault.first_told_epoch = ++epoch_;
    fault.settled |= observation.thread == fault.origin.thread || fault.taints(observation.memory);
    fault.told.push_back(observation.thread);
  }
  return error;
}

std::vector<Error> FaultTracker::unreported_errors() {
  const std::lock_guard lock(mutex_);
  collect({});
  std::vector<Error> errors;
  for (const Fault& fault : faults_) {
    if (fault.told.empty()) errors.push_back(fault.error ? *fault.error : fault.origin.source->describe());
  }
  return errors;
}

}  // namespace ingot::detail
