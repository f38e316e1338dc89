#include "runtime/graph/command_order.h"

#include <deque>

namespace ingot::detail {
namespace {

// A result that is made much sooner than it is needed may have left the cache by then.
constexpr size_t kMaxWavesPassed = 8;

// Commands that need no barrier between them.
struct Wave {
  Hazards hazards;
  std::vector<CapturedCommand> commands;
};

}  // namespace

std::vector<CapturedCommand> order_for_fewer_barriers(std::vector<CapturedCommand> commands) {
  std::vector<CapturedCommand> ordered;
  ordered.reserve(commands.size());
  std::deque<Wave> waves;
  const auto close_oldest = [&] {
    std::ranges::move(waves.front().commands, std::back_inserter(ordered));
    waves.pop_front();
  };

  Wave* wave = nullptr;
  for (CapturedCommand& command : commands) {
    if (wave == nullptr || !command.continued) {
      if (waves.size() > kMaxWavesPassed) close_oldest();
      size_t place = waves.size();
      while (place > 0 && !waves[place - 1].hazards.conflict_with(command.uses)) --place;
      wave = place < waves.size() ? &waves[place] : &waves.emplace_back();
    }
    wave->hazards.add(command.uses);
    wave->commands.push_back(std::move(command));
  }
  while (!waves.empty()) close_oldest();
  return ordered;
}

}  // namespace ingot::detail
