#include "backend/python/shader/arguments.h"

#include <torch/csrc/autograd/python_variable.h>

#include "backend/launch/launch.h"
#include "backend/python/shader/options.h"

namespace ingot {
namespace {

namespace py = pybind11;

Span span_of(const Parameters& parameters, const format::Parameter& parameter, const Tensor& tensor,
             const Tensor* first) {
  const auto message = [&](const std::string& text) { return parameters.message(parameter, text); };
  if (tensor.device().type() != kIngot) {
    throw py::type_error(
        message("is a " + c10::DeviceTypeName(tensor.device().type()) + " tensor; move it to the ingot device"));
  }
  if (tensor.device() != first->device()) {
    throw py::type_error(
        message("is on " + tensor.device().str() + ", and an earlier one on " + first->device().str()));
  }
  if (tensor.layout() != at::kStrided || tensor.is_conj() || tensor.is_neg()) {
    throw py::type_error(
        message("does not hold its values as they read; call to_dense(), resolve_conj() or resolve_neg() on it"));
  }
  const Span span = parameter.space == format::Space::Device ? writable_span(tensor) : readable_span(tensor);
  if (parameter.is_reference && span.size == 0) throw py::value_error(message("is an empty tensor"));
  if (const size_t alignment = size_of(parameter.scalar); span.address % alignment != 0) {
    throw py::value_error(message("does not start on a multiple of " + std::to_string(alignment) + " bytes"));
  }
  return span;
}

std::string bytes_of(const Parameters& parameters, const format::Parameter& parameter, py::handle value,
                     ConstantTypes types) {
  types.declared = parameter.scalar;
  try {
    return encode_constant(value, types);
  } catch (const py::type_error& error) {
    throw py::type_error(parameters.message(parameter, error.what()));
  } catch (const py::value_error& error) {
    throw py::value_error(parameters.message(parameter, error.what()));
  }
}

}  // namespace

const Argument* Arguments::find(const format::Parameter& parameter) const {
  if (parameter.space == format::Space::Threadgroup) return nullptr;
  const auto* found = std::ranges::find(bound, parameter.index, &Argument::index);
  return found == bound.end() ? nullptr : found;
}

Arguments convert_arguments(const Parameters& parameters, const py::args& args, py::handle casts,
                            std::optional<uint32_t> error_index) {
  const size_t expected = parameters.buffers.size() - (error_index ? 1 : 0);
  if (args.size() != expected) {
    throw py::type_error(parameters.message("takes " + std::to_string(expected) +
                                            (expected == 1 ? " argument" : " arguments") + ", and was given " +
                                            std::to_string(args.size())));
  }
  const auto types = parse_casts(parameters, casts, expected);

  Arguments arguments;
  for (uint32_t position = 0; position < expected; ++position) {
    const uint32_t index = position < error_index.value_or(UINT32_MAX) ? position : position + 1;
    const py::handle value = PyTuple_GET_ITEM(args.ptr(), position);
    const Tensor* tensor = THPVariable_Check(value.ptr()) ? &THPVariable_Unpack(value.ptr()) : nullptr;
    if (arguments.first_tensor == nullptr && tensor != nullptr && tensor->device().type() == kIngot) {
      arguments.first_tensor = tensor;
    }
    // Whatever is given for an index that the kernel skips is ignored.
    const format::Parameter* parameter = parameters.buffers[index];
    if (parameter == nullptr || (parameter->is_optional && value.is_none())) continue;

    Argument& argument = arguments.bound.emplace_back();
    argument.index = index;
    if (tensor == nullptr || (tensor->is_cpu() && tensor->dim() == 0)) {
      argument.bytes = bytes_of(parameters, *parameter, value, types[position]);
    } else {
      argument.tensor = tensor;
      argument.span = span_of(parameters, *parameter, *tensor, arguments.first_tensor);
    }
  }
  return arguments;
}

}  // namespace ingot
