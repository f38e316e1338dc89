#include "runtime/shader/common_kernels.h"

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include "runtime/os/installation.h"
#include "runtime/os/settings.h"
#include "runtime/shader/disk_cache.h"

namespace ingot::detail {
namespace {

constexpr unsigned kMaxCompilers = 8;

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
    platform::become_background_thread("ingot-compile");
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

format::Kernel compile_with_common_kernels(const CompilerInput& input, const std::vector<std::string>& arguments) {
  if (auto cached = cached_kernel(input, arguments)) return std::move(*cached);
  const unsigned compilers =
      cache_directory().empty() ? 1 : std::min(std::thread::hardware_concurrency(), kMaxCompilers);
  // Each is waited for as it is destroyed. A jthread would need a newer libstdc++ than many systems have.
  std::vector<std::future<void>> others;
  try {
    while (others.size() + 1 < compilers) {
      others.push_back(
          std::async(std::launch::async, compile_next, value_of(arguments, "--target"), value_of(arguments, "-k")));
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the process may have no more threads
  }
  return compile_kernel(input, arguments);
}

}  // namespace ingot::detail
