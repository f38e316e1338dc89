// Finds the fastest of several ways to do a task by timing them on the device.
#pragma once

#include <c10/util/FunctionRef.h>

#include <string>

namespace ingot {

// As on CUDA, torch.backends.cudnn.benchmark asks for them. The winner may differ between runs, and its rounding with
// it, so either deterministic mode overrules that.
bool trials_are_wanted();

// `run` launches the way of that number, and the likeliest come first. `task` must name the work and all the ways:
// under it the answer is kept in memory and on disk. While a graph is being captured, a new task gets way 0.
size_t autotune(const std::string& task, size_t ways, c10::function_ref<void(size_t)> run);

}  // namespace ingot
