// The formats of a kernel's printf, which the compiler checks and the runtime applies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::format {

// An argument's type. stdlib/metal_logging makes the codes, and compiled libraries hold them.
struct PrintType {
  // Integers are extended to 64 bits. Half and bfloat are passed as floats.
  enum class Kind : uint8_t { Signed, Unsigned, Float, Double, Pointer, String };

  explicit PrintType(uint32_t code)
      : kind(static_cast<Kind>(code & 15)), bytes(code >> 4 & 15), components(code >> 8) {}

  Kind kind;
  uint32_t bytes;
  uint32_t components;
};

// Plain text, and the conversion that follows it. The last piece of a format has none.
struct FormatPiece {
  std::string text;
  std::string spelling;  // as in "%-8.3v4f"
  std::string options;   // its flags, width and precision: "-8.3"
  std::optional<uint32_t> components;
  char conversion = 0;
};

// Throws std::invalid_argument. Lengths such as `l` are taken and ignored, since the types are known.
inline std::vector<FormatPiece> parse_format(std::string_view format) {
  constexpr std::string_view kDigits = "0123456789";
  const auto take = [&](std::string_view characters, size_t max_length) {
    const std::string_view taken = format.substr(0, std::min(format.find_first_not_of(characters), max_length));
    format.remove_prefix(taken.size());
    return std::string(taken);
  };
  std::vector<FormatPiece> pieces(1);
  while (!format.empty()) {
    FormatPiece& piece = pieces.back();
    if (format.front() != '%' || format.starts_with("%%")) {
      piece.text += format.front();
      format.remove_prefix(format.front() == '%' ? 2 : 1);
      continue;
    }
    const std::string_view start = format;
    format.remove_prefix(1);
    piece.options = take("-+ #0", 5);
    piece.options += take(kDigits, 3);
    if (!take(".", 1).empty()) piece.options += "." + take(kDigits, 3);
    if (!take("v", 1).empty()) piece.components = static_cast<uint32_t>(std::stoul("0" + take(kDigits, 2)));
    take("hlzjt", 2);
    const std::string conversion = take("diuoxXcfFeEgGaAsp", 1);
    piece.spelling = start.substr(0, start.size() - format.size() + (conversion.empty() ? 1 : 0));
    if (conversion.empty()) throw std::invalid_argument("'" + piece.spelling + "' is not a conversion that printf has");
    piece.conversion = conversion.front();
    pieces.emplace_back();
  }
  return pieces;
}

}  // namespace ingot::format
