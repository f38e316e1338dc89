#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ingot {

// Ingot's own include folder, which holds kernels/, is always searched last.
struct CompileOptions {
  std::vector<std::filesystem::path> include_dirs = {};
  std::vector<std::string> defines = {};  // NAME or NAME=VALUE
  std::string file_name = {};             // shown in diagnostics
  bool checked = false;  // accesses out of bounds are suppressed, and the next wait fails with ErrorKind::Index
};

// Values for [[function_constant(index)]]. As in Metal, an index that the source does not declare is ignored.
class FunctionConstants {
 public:
  template <class T>
    requires std::is_trivially_copyable_v<T>
  FunctionConstants& set(uint32_t index, const T& value) {
    values_[index].assign(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  FunctionConstants& set_bytes(uint32_t index, std::string bytes) {
    values_[index] = std::move(bytes);
    return *this;
  }
  const std::map<uint32_t, std::string>& values() const { return values_; }

 private:
  std::map<uint32_t, std::string> values_;
};

}  // namespace ingot
