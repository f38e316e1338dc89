#include "backend/profiler/names.h"

#include "backend/launch/template_id.h"

namespace ingot {

std::string readable_kernel_name(std::string_view name) {
  if (!name.starts_with("elementwise<")) return std::string(name);
  const std::vector<std::string_view> arguments = template_arguments(name);
  std::string inputs;
  std::string outputs;
  for (const std::string_view argument : arguments) {
    const bool is_output = argument.starts_with("engine::Out<");
    if (!is_output && !argument.starts_with("engine::In<")) continue;
    std::string& list = is_output ? outputs : inputs;
    list.append(list.empty() ? "" : ", ").append(template_arguments(argument).at(0));
  }
  if (outputs.empty()) return std::string(name);
  return "elementwise<" + std::string(arguments[0]) + ">(" + inputs + ") -> " + outputs;
}

}  // namespace ingot
