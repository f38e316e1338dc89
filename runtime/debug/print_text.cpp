#include "runtime/debug/print_text.h"

#include <atomic>
#include <bit>
#include <cstdio>

#include "format/print.h"
#include "runtime/print.h"

namespace ingot {
namespace {

using Kind = format::PrintType::Kind;

std::atomic<PrintHandler> print_handler = nullptr;

template <class T>
std::string convert(const std::string& options, const std::string& conversion, T value) {
  const std::string format = "%" + options + conversion;
  std::string text(static_cast<size_t>(std::max(std::snprintf(nullptr, 0, format.c_str(), value), 0)), '\0');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), value);
  return text;
}

std::string literal_at(uint64_t address, detail::Literals literals) {
  if (address == 0) return "(null)";
  if (address - literals.address >= literals.bytes.size()) return "(not a string literal)";
  const std::string_view rest = literals.bytes.substr(address - literals.address);
  return std::string(rest.substr(0, rest.find('\0')));
}

std::string format_value(const format::FormatPiece& piece, format::PrintType type, uint64_t word,
                         detail::Literals literals) {
  const std::string conversion(1, piece.conversion);
  const auto bits = static_cast<unsigned long long>(word);
  switch (piece.conversion) {
    case 's': return convert(piece.options, conversion, literal_at(word, literals).c_str());
    case 'p': return convert("#" + piece.options, "llx", bits);
    case 'c': return convert(piece.options, conversion, static_cast<int>(static_cast<uint8_t>(word)));
    case 'd':
    case 'i':
      if (type.kind == Kind::Unsigned && word > INT64_MAX) return convert(piece.options, "llu", bits);
      return convert(piece.options, "lld", static_cast<long long>(word));
    case 'u':
    case 'o':
    case 'x':
    case 'X': return convert(piece.options, "ll" + conversion, bits & (UINT64_MAX >> (64 - (8 * type.bytes))));
    default: break;
  }
  return convert(piece.options, conversion,
                 type.kind == Kind::Double ? std::bit_cast<double>(word)
                                           : static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(word))));
}

}  // namespace

void set_print_handler(PrintHandler handler) {
  print_handler = handler;
}

size_t detail::count_words(const format::Print& print) {
  size_t words = 0;
  for (const uint32_t code : print.types) words += format::PrintType(code).components;
  return words;
}

std::string detail::format_message(const format::Print& print, std::span<const uint64_t> words, Literals literals) {
  std::string text;
  size_t argument = 0;
  auto word = words.begin();
  for (const format::FormatPiece& piece : format::parse_format(print.format)) {
    text += piece.text;
    if (piece.conversion == 0) break;
    const format::PrintType type(print.types.at(argument++));
    for (uint32_t i = 0; i < type.components; ++i) {
      text += (i == 0 ? "" : ",") + format_value(piece, type, *word++, literals);
    }
  }
  return text;
}

void detail::show_text(std::string_view text) {
  if (text.empty()) return;
  if (const PrintHandler handler = print_handler) return handler(text);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace ingot
