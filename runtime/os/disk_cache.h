// Bytes kept between processes. The cache is only ever a shortcut: whatever is missing, damaged, stale or cannot be
// written is a miss. Safe from any number of threads and processes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/api.h"

namespace ingot::detail {

std::optional<std::string> read_file(const std::filesystem::path& path);

// Stands for long contents in a key.
std::string digest(std::string_view bytes);
std::string to_hex(std::string_view bytes);

namespace disk_cache {

INGOT_API std::optional<std::string> load(const std::string& key);
// The entry holds for as long as `files` keep their present contents.
INGOT_API void store(const std::string& key, std::string_view value,
                     const std::vector<std::filesystem::path>& files = {});

}  // namespace disk_cache
}  // namespace ingot::detail
