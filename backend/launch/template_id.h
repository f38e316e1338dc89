#pragma once

#include <string_view>
#include <vector>

namespace ingot {

// Of `name<a, b<c, d>>`, these are `a` and `b<c, d>`.
std::vector<std::string_view> template_arguments(std::string_view id);

}  // namespace ingot
