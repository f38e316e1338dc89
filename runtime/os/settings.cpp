#include "runtime/os/settings.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/os/platform.h"

namespace ingot::detail {
namespace {

std::optional<std::string_view> variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets variables
  if (value == nullptr) return std::nullopt;
  return value;
}

std::filesystem::path own_directory(const char* setting, const std::filesystem::path& users) {
  if (const std::string_view chosen = variable(setting).value_or(""); !chosen.empty()) return chosen;
  return users.empty() ? users : users / "ingot";
}

// A switch that is on by default.
bool is_on(const char* setting) {
  const std::string_view text = variable(setting).value_or("");
  if (text.empty() || text == "0" || text == "1") return text != "0";
  throw std::invalid_argument(setting + (" must be 0 or 1, not '" + std::string(text) + "'"));
}

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find_first_of(", "));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

template <class T>
bool parse_number(std::string_view text, T& number, int base = 10) {
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return result.ec == std::errc() && result.ptr == text.data() + text.size();
}

// For example, half-matrices=8x8x16.
bool add_emulated_matrices(DebugOptions& options, std::string_view item) {
  using enum format::Scalar;
  for (const auto& [prefix, input] : {std::pair<std::string_view, format::Scalar>{"half-matrices=", Half},
                                      {"bfloat-matrices=", BFloat},
                                      {"char-matrices=", Char}}) {
    if (!item.starts_with(prefix)) continue;
    MatrixShape shape{.input = input, .accumulator = input == Char ? Int : Float};
    std::string_view rest = item.substr(prefix.size());
    for (uint32_t* side : {&shape.m, &shape.n, &shape.k}) {
      const std::string_view number = side == &shape.k ? rest : rest.substr(0, rest.find('x'));
      if (!parse_number(number, *side) || (*side != 8 && *side != 16 && *side != 32)) {
        throw std::invalid_argument("INGOT_DEBUG has '" + std::string(item) +
                                    "'; write the shape like 8x8x16, with sides of 8, 16 or 32");
      }
      rest.remove_prefix(std::min(rest.size(), number.size() + 1));
    }
    options.emulated_matrices.push_back(shape);
    return true;
  }
  return false;
}

bool set_matrix_layout(DebugOptions& options, std::string_view item) {
  constexpr std::string_view kPrefix = "matrix-layout=";
  uint32_t digits = 0;
  if (!item.starts_with(kPrefix) || !parse_number(item.substr(kPrefix.size()), digits, 16)) return false;
  options.matrix_layout = digits;
  return true;
}

void add_mask(DebugOptions& options, std::string_view item) {
  const std::string_view name = item.starts_with("no-") ? item.substr(3) : "";
  if (const auto feature = format::find_flag<format::Feature>(format::kFeatureNames, name)) {
    return options.masked.push_back(*feature);
  }
  if (const auto bug = format::find_flag<format::DriverBug>(format::kDriverBugNames, name)) {
    return options.ignored_bugs.push_back(*bug);
  }
  throw std::invalid_argument(
      "INGOT_DEBUG has the unknown item '" + std::string(item) +
      "'; the items are barriers, separate, poison, validate, checked, wide-indices, "
      "force-fusion, gpu-matmul, opaque-pointers, no-large-groups, no-statistics, profile=NAME, lanes=N, "
      "TYPE-matrices=MxNxK, matrix-layout=HEX, no-FEATURE and no-BUG");
}

uint32_t parse_lanes(std::string_view text) {
  uint32_t lanes = 0;
  if (parse_number(text, lanes) && lanes >= 8 && lanes <= 64 && std::has_single_bit(lanes)) return lanes;
  throw std::invalid_argument("INGOT_DEBUG's lanes must be 8, 16, 32 or 64, not '" + std::string(text) + "'");
}

DebugOptions parse_debug_options() {
  DebugOptions options;
  for (const std::string_view item : split_list(variable("INGOT_DEBUG").value_or(""))) {
    if (item == "barriers") {
      options.barriers = true;
    } else if (item == "separate") {
      options.separate = true;
    } else if (item == "poison") {
      options.poison = true;
    } else if (item == "validate") {
      options.validate = true;
    } else if (item == "checked") {
      options.checked = true;
    } else if (item == "wide-indices") {
      options.wide_indices = true;
    } else if (item == "force-fusion") {
      options.force_fusion = true;
    } else if (item == "gpu-matmul") {
      options.gpu_matmul = true;
    } else if (item == "opaque-pointers") {
      options.opaque_pointers = true;
    } else if (item == "no-large-groups") {
      options.small_groups = true;
    } else if (item == "no-statistics") {
      options.no_statistics = true;
    } else if (item.starts_with("profile=")) {
      options.profile = item.substr(item.find('=') + 1);
    } else if (item.starts_with("lanes=")) {
      options.lanes = parse_lanes(item.substr(item.find('=') + 1));
    } else if (!add_emulated_matrices(options, item) && !set_matrix_layout(options, item)) {
      add_mask(options, item);
    }
  }
  return options;
}

}  // namespace

std::atomic<bool> is_poison_paused = false;

bool ptx_is_allowed() {
  return is_on("INGOT_PTX");
}

CompileLimits compile_limits() {
  CompileLimits limits;
  for (const std::string_view item : split_list(variable("INGOT_COMPILE_LIMITS").value_or(""))) {
    const auto read = [&](std::string_view unit, uint32_t& limit) {
      return item.ends_with(unit) && parse_number(item.substr(0, item.size() - unit.size()), limit);
    };
    if (!read("s", limits.seconds) && !read("MiB", limits.mebibytes)) {
      throw std::invalid_argument("INGOT_COMPILE_LIMITS has the unknown item '" + std::string(item) +
                                  "'; write it like 600s,8192MiB");
    }
  }
  return limits;
}

const DebugOptions& debug_options() {
  static const auto* options = new DebugOptions(parse_debug_options());
  return *options;
}

std::optional<std::vector<size_t>> visible_devices() {
  const auto text = variable("INGOT_VISIBLE_DEVICES");
  if (!text) return std::nullopt;
  std::vector<size_t> indices;
  for (const std::string_view item : split_list(*text)) {
    if (!parse_number(item, indices.emplace_back())) {
      throw std::invalid_argument("INGOT_VISIBLE_DEVICES must be a list of device numbers, not '" + std::string(*text) +
                                  "'");
    }
  }
  return indices;
}

std::optional<std::vector<size_t>> visible_cuda_devices() {
  const auto text = variable("CUDA_VISIBLE_DEVICES");
  if (!text || variable("INGOT_REDIRECT_CUDA") != "1") return std::nullopt;
  if (text->starts_with("GPU-") || text->starts_with("MIG-")) return std::nullopt;
  std::vector<size_t> indices;
  for (const std::string_view item : split_list(*text)) {
    size_t index = 0;
    if (!parse_number(item, index)) break;
    indices.push_back(index);
  }
  return indices;
}

std::filesystem::path cache_directory() {
  return own_directory("INGOT_CACHE_DIR", platform::user_cache_directory());
}

std::filesystem::path config_directory() {
  return own_directory("INGOT_CONFIG_DIR", platform::user_config_directory());
}

bool adapts_by_timing() {
  return is_on("INGOT_AUTOTUNE");
}

bool fuses_eager_ops() {
  return is_on("INGOT_FUSION");
}

}  // namespace ingot::detail
