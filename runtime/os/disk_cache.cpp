#include "runtime/os/disk_cache.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <map>
#include <sstream>

#include "format/archive.h"
#include "runtime/base/bytes.h"
#include "runtime/os/installation.h"
#include "runtime/os/platform.h"
#include "runtime/os/settings.h"

namespace ingot::detail {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxBytes = kGiB;
constexpr uint64_t kBytesPerTrim = 32 * kMiB;
constexpr std::string_view kSuffix = ".ingot-cache";

struct Dependency {
  std::string path;
  std::string digest;

  static void fields(auto& self, auto& visit) { visit(self.path, self.digest); }
};

struct Entry {
  static constexpr std::string_view kMagic = "INGOTCCH";
  static constexpr std::string_view kDescription = "an Ingot cache entry";
  static constexpr uint32_t kVersion = 1;

  std::string key;
  std::vector<Dependency> dependencies;
  std::string value;

  static void fields(auto& self, auto& visit) { visit(self.key, self.dependencies, self.value); }
};

fs::path entry_path(const fs::path& directory, const std::string& key) {
  return directory / digest(key).append(kSuffix);
}

std::optional<std::string> digest_file(const fs::path& path) {
  const std::optional<std::string> contents = read_file(path);
  return contents ? std::optional(digest(*contents)) : std::nullopt;
}

// Built-in kernels share most of their headers, which do not change under a running program. So each is read once.
std::optional<std::string> current_digest(const std::string& path) {
  if (!path.starts_with((kernels_directory() / "").string())) return digest_file(path);
  thread_local std::map<std::string, std::optional<std::string>> known;
  const auto [entry, is_new] = known.try_emplace(path);
  if (is_new) entry->second = digest_file(path);
  return entry->second;
}

// Removes the entries used longest ago, and no file that is not ours.
void trim(const fs::path& directory) {
  struct File {
    fs::file_time_type used;
    uint64_t size;
    fs::path path;
  };
  std::vector<File> files;
  uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator it(directory, error); it != fs::directory_iterator(); it.increment(error)) {
    if (it->path().filename().string().find(kSuffix) == std::string::npos) continue;
    const uint64_t size = it->file_size(error);
    if (error) continue;
    files.push_back({it->last_write_time(error), size, it->path()});
    total += size;
  }
  if (total <= kMaxBytes) return;
  std::ranges::sort(files, {}, &File::used);
  for (const File& file : files) {
    if (total <= kMaxBytes / 4 * 3) break;
    fs::remove(file.path, error);
    total -= file.size;
  }
}

}  // namespace

std::optional<std::string> read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return text;
}

std::string digest(std::string_view bytes) {
  const std::array<uint64_t, 2> hashes = {format::checksum(bytes), std::hash<std::string_view>()(bytes)};
  return to_hex({reinterpret_cast<const char*>(hashes.data()), sizeof hashes});
}

std::optional<std::string> disk_cache::load(const std::string& key) {
  const fs::path directory = cache_directory();
  if (directory.empty()) return std::nullopt;
  const fs::path path = entry_path(directory, key);
  const std::optional<std::string> bytes = platform::read_private(path);
  if (!bytes) return std::nullopt;

  Entry entry;
  try {
    entry = format::deserialize<Entry>(*bytes);
  } catch (const format::FormatError&) {
    return std::nullopt;
  }
  if (entry.key != key) return std::nullopt;
  for (const Dependency& dependency : entry.dependencies) {
    if (current_digest(dependency.path) != dependency.digest) return std::nullopt;
  }
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return std::move(entry.value);
}

void disk_cache::store(const std::string& key, std::string_view value, const std::vector<fs::path>& files) {
  const fs::path directory = cache_directory();
  if (directory.empty()) return;
  Entry entry{key, {}, std::string(value)};
  for (const fs::path& file : files) {
    const std::optional<std::string> digested = digest_file(file);
    if (!digested) return;
    entry.dependencies.push_back({file.string(), *digested});
  }

  std::error_code ignored;
  if (fs::create_directories(directory, ignored)) fs::permissions(directory, fs::perms::owner_all, ignored);
  const std::string bytes = format::serialize(entry);
  platform::write_atomically(entry_path(directory, key), bytes);
  static std::atomic<uint64_t> untrimmed = kBytesPerTrim;  // so the first store trims
  untrimmed += bytes.size();
  if (untrimmed < kBytesPerTrim) return;
  untrimmed = 0;
  trim(directory);
}

}  // namespace ingot::detail
