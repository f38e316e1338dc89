#include "runtime/command/reorder.h"

#include <deque>

#include "runtime/command/hazards.h"

namespace ingot::detail {
namespace {

// A result that is made much sooner than it is needed may have left the cache by then.
constexpr size_t kMaxLevelsHoisted = 8;

// Commands that need no barrier between them.
struct Level {
  Hazards hazards;
  std::vector<const Command*> commands;
};

}  // namespace

std::vector<const Command*> reorder_for_fewer_barriers(std::span<const Command> commands) {
  std::vector<const Command*> ordered;
  ordered.reserve(commands.size());
  std::deque<Level> levels;
  const auto close_oldest = [&] {
    std::ranges::copy(levels.front().commands, std::back_inserter(ordered));
    levels.pop_front();
  };

  Level* level = nullptr;
  for (const Command& command : commands) {
    if (level == nullptr || !command.continued) {
      if (levels.size() > kMaxLevelsHoisted) close_oldest();
      size_t place = levels.size();
      while (place > 0 && !levels[place - 1].hazards.conflict_with(command.uses)) --place;
      level = place < levels.size() ? &levels[place] : &levels.emplace_back();
    }
    level->hazards.add(command.uses);
    level->commands.push_back(&command);
  }
  while (!levels.empty()) close_oldest();
  return ordered;
}

}  // namespace ingot::detail
