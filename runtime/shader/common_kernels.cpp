#include "runtime/shader/common_kernels.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <sstream>

#include "runtime/os/disk_cache.h"
#include "runtime/os/installation.h"
#include "runtime/os/settings.h"
#include "runtime/shader/compile_queue.h"
#include "runtime/shader/compiler.h"

namespace ingot::detail {
namespace {

// Gives each of the list's kernels once for each target, as "file name".
std::optional<std::string> take_line(const std::string& target) {
  static auto& mutex = *new std::mutex;
  static auto& lists = *new std::map<std::string, std::istringstream>;
  const std::lock_guard lock(mutex);
  const auto [list, is_new] = lists.try_emplace(target);
  if (is_new) list->second.str(read_file(kernels_directory() / "common.txt").value_or(""));
  for (std::string line; std::getline(list->second, line);) {
    if (!line.starts_with('#')) return line;
  }
  return std::nullopt;
}

// Compiles the next kernel that is neither cached nor the one that is being waited for.
void compile_next(const std::string& target, const std::string& awaited) noexcept {
  try {
    while (const auto line = take_line(target)) {
      const size_t space = line->find(' ');
      const std::string name = line->substr(space + 1);
      const CompilerInput input{.file = kernels_directory() / line->substr(0, space)};
      const std::vector<std::string> arguments = {"-k", name, "--portable", "--target", target};
      if (name == awaited || cached_kernel(input, arguments)) continue;
      compile_kernel(input, arguments);
      return;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a program that needs the kernel will be told
  }
}

const std::string& value_of(const std::vector<std::string>& arguments, std::string_view option) {
  return arguments.at(std::ranges::find(arguments, option) - arguments.begin() + 1);
}

}  // namespace

void warm_common_kernels(const std::vector<std::string>& awaited) {
  if (cache_directory().empty()) return;
  const auto job = [target = value_of(awaited, "--target"), name = value_of(awaited, "-k")] {
    compile_next(target, name);
  };
  for (unsigned i = 0; i < spare_compile_threads(); ++i) enqueue_compile(job);
}

}  // namespace ingot::detail
