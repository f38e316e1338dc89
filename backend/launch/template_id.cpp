#include "backend/launch/template_id.h"

namespace ingot {

std::vector<std::string_view> template_arguments(std::string_view id) {
  std::vector<std::string_view> arguments;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < id.size(); ++i) {
    if (depth == 1 && (id[i] == ',' || id[i] == '>')) {
      start = id.find_first_not_of(' ', start);
      arguments.push_back(id.substr(start, i - start));
      start = i + 1;
    }
    if (id[i] == '<' && depth++ == 0) start = i + 1;
    if (id[i] == '>') --depth;
  }
  return arguments;
}

}  // namespace ingot
