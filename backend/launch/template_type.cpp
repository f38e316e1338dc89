#include "backend/launch/template_type.h"

namespace ingot {

std::string TemplateType::text() const {
  std::string text;
  for (const uint64_t token : tokens()) {
    if (token == kOpen || token == kClose) {
      text += token == kOpen ? '<' : '>';
      continue;
    }
    if (!text.empty() && text.back() != '<') text += ", ";
    text += TemplateArgument::text(token);
  }
  return text;
}

}  // namespace ingot
