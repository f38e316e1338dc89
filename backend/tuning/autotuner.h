// The autotuner of every engine: it times candidate plans on the device, and remembers the fastest in memory and on
// disk.
#pragma once

#include <c10/util/FunctionRef.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

// As on CUDA, torch.backends.cudnn.benchmark turns it on. The winner may differ between runs, and its rounding with it,
// so either deterministic mode turns it off.
bool autotuning_is_enabled();

// The index of the fastest candidate. `problem` names the problem and all the candidates.
size_t fastest_candidate(const std::string& problem, size_t count, c10::function_ref<void(size_t)> run);

// `problem` has the numbers that can change the winner. The likeliest candidate comes first, and is the answer when
// there is no time to measure, or a graph is being captured. Each has a `name()`. `run` launches one, and must be safe
// to repeat.
template <class Plan, class Run>
const Plan& autotune(std::string_view kernel, std::span<const int64_t> problem, const std::vector<Plan>& candidates,
                     Run run) {
  std::string key(kernel);
  for (const int64_t number : problem) key.append(" ").append(std::to_string(number));
  for (const Plan& candidate : candidates) key.append("\n").append(candidate.name());
  return candidates[fastest_candidate(key, candidates.size(), [&](size_t index) { run(candidates[index]); })];
}

}  // namespace ingot
