// Turns the words of a kernel's printf into text, and shows it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "format/debug.h"

namespace ingot::detail {

// The kernel's constant tables, which hold its string literals.
struct Literals {
  uint64_t address;
  std::string_view bytes;
};

size_t count_words(const format::Print& print);
std::string format_message(const format::Print& print, std::span<const uint64_t> words, Literals literals);

void show_text(std::string_view text);

}  // namespace ingot::detail
