#include "backend/device/float64_fallback.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DefaultDtype.h>
#include <torch/library.h>

#include <algorithm>

#include "backend/device/context.h"
#include "backend/device/fallback.h"
#include "backend/device/float64_decompositions.h"

namespace ingot {
namespace {

using torch::jit::Stack;

// These make views or move elements, which any device can do with doubles, or only choose among other ops.
constexpr auto kNoArithmetic = std::to_array<std::string_view>({"_copy_from_and_resize",
                                                                "_efficientzerotensor",
                                                                "_fused_sdp_choice",
                                                                "_has_compatible_shallow_copy_type",
                                                                "_local_scalar_dense",
                                                                "_nested_from_padded",
                                                                "_nested_tensor_from_mask",
                                                                "_reshape_alias",
                                                                "as_strided",
                                                                "cat",
                                                                "copy_",
                                                                "empty",
                                                                "empty_strided",
                                                                "fill_",
                                                                "flip",
                                                                "gather",
                                                                "index",
                                                                "index_select",
                                                                "is_set_to",
                                                                "record_stream",
                                                                "resize_",
                                                                "roll",
                                                                "set_",
                                                                "unfold",
                                                                "view",
                                                                "view_as_complex",
                                                                "view_as_real",
                                                                "zero_"});

bool is_double(ScalarType dtype) {
  return dtype == at::kDouble || dtype == at::kComplexDouble;
}

bool is_inexact(const Tensor& tensor) {
  return tensor.is_floating_point() || tensor.is_complex();
}

bool is_wrapped_number(const Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

bool lacks_float64(int index) {
  return !device_properties(index).target.has(format::Feature::Float64);
}

// What a call's arguments say about the precision that it computes in, by the rules of type promotion.
class Precision {
 public:
  Precision(std::span<const c10::Argument> parameters, std::span<const c10::IValue> values) {
    for (size_t i = 0; i < values.size(); ++i) add(parameters[i], values[i]);
  }

  c10::DeviceIndex device() const { return device_ >= 0 ? device_ : current_device_index(); }
  bool has_double_scalar() const { return has_double_scalar_; }
  bool has_host_operand() const { return has_host_operand_; }

  bool is_double_arithmetic() const {
    if (has_double_operand_ || (has_zero_dim_double_ && !has_dimensioned_float_)) return true;
    // Integers and Python numbers are promoted to the default dtype.
    return !has_float_ && c10::get_default_dtype_as_scalartype() == at::kDouble;
  }

 private:
  void add(const c10::Argument& parameter, const c10::IValue& value) {
    if (value.isTensor()) {
      const c10::AliasInfo* alias = parameter.alias_info();
      add(parameter, value.toTensor(), /*can_be_scalar=*/alias == nullptr || !alias->isWrite());
    } else if (value.isList()) {
      for (const c10::IValue& element : value.toListRef()) {
        if (element.isTensor()) add(parameter, element.toTensor(), /*can_be_scalar=*/false);
      }
    } else if (value.isDevice() && value.toDevice().type() == kIngot) {
      device_ = value.toDevice().index();
    } else if (value.isInt() && c10::ScalarTypeType::get() == without_optional(parameter.real_type())) {
      has_double_operand_ |= is_double(value.toScalarType());
    }
  }

  void add(const c10::Argument& parameter, const Tensor& tensor, bool can_be_scalar) {
    if (!tensor.defined()) return;
    if (tensor.device().type() == kIngot) device_ = tensor.device().index();
    if (!is_inexact(tensor)) return;
    if (tensor.is_cpu() && tensor.dim() > 0) {
      // The `_foreach` ops take their scalars so.
      has_host_operand_ |= parameter.name() != "scalars";
    } else if (!is_double(tensor.scalar_type())) {
      has_float_ |= !parameter.is_out();
      has_dimensioned_float_ |= !parameter.is_out() && tensor.dim() > 0;
    } else if (tensor.dim() == 0 && can_be_scalar) {
      has_double_scalar_ = true;
      has_zero_dim_double_ |= !is_wrapped_number(tensor);
    } else {
      has_double_operand_ = true;
    }
  }

  static c10::TypePtr without_optional(const c10::TypePtr& type) {
    return type->kind() == c10::TypeKind::OptionalType ? type->containedType(0) : type;
  }

  c10::DeviceIndex device_ = -1;
  bool has_double_operand_ = false;
  bool has_double_scalar_ = false;    // a 0-dim input, or a wrapped Python number
  bool has_zero_dim_double_ = false;  // the former
  bool has_float_ = false;            // an input of a narrower float or complex dtype
  bool has_dimensioned_float_ = false;
  bool has_host_operand_ = false;
};

// Replaces each 0-dim double on the device, keeping its rank in type promotion.
void convert_scalars(std::span<c10::IValue> values, c10::function_ref<Tensor(const Tensor&)> convert) {
  for (c10::IValue& value : values) {
    if (!value.isTensor()) continue;
    const Tensor& scalar = value.toTensor();
    if (!scalar.defined() || scalar.is_cpu() || scalar.dim() > 0 || !is_double(scalar.scalar_type())) continue;
    Tensor converted = convert(scalar);
    if (is_wrapped_number(scalar)) converted.unsafeGetTensorImpl()->set_wrapped_number(true);
    value = std::move(converted);
  }
}

class Float64Kernel final : public c10::OperatorKernel {
 public:
  Float64Kernel(c10::SafeKernelFunction native, std::optional<c10::KernelFunction> decomposition)
      : native_(std::move(native)), decomposition_(std::move(decomposition)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const {
    const std::vector<c10::Argument>& parameters = op.schema().arguments();
    const std::span values = std::span(*stack).last(parameters.size());
    const Precision precision(parameters, values);
    const bool is_double_arithmetic = precision.is_double_arithmetic();
    if ((!is_double_arithmetic && !precision.has_double_scalar()) || !lacks_float64(precision.device())) {
      return native_.callBoxed(op, keys, stack);
    }
    if (!is_double_arithmetic) {
      convert_scalars(values, [](const Tensor& x) { return x.to(x.is_complex() ? at::kComplexFloat : at::kFloat); });
      return native_.callBoxed(op, keys, stack);
    }
    TORCH_CHECK(!precision.has_host_operand(), op.operator_name(),
                ": Expected all tensors to be on the same device, but found at least two devices, ",
                c10::Device(kIngot, precision.device()), " and cpu!");
    if (decomposition_) return decomposition_->callBoxed(op, keys, stack);
    convert_scalars(values, [](const Tensor& x) { return is_wrapped_number(x) ? x.cpu() : x; });
    run_on_cpu(op, *stack, kWithoutFloat64);
  }

 private:
  c10::SafeKernelFunction native_;
  std::optional<c10::KernelFunction> decomposition_;
};

class IgnoreWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

}  // namespace

void register_float64_fallback() {
  bool is_needed = false;
  for (int index = 0; index < device_count(); ++index) is_needed |= lacks_float64(index);
  if (!is_needed) return;

  IgnoreWarnings about_overriding;
  const c10::WarningUtils::WarningHandlerGuard guard(&about_overriding);
  constexpr c10::DispatchKey kKey = c10::DispatchKey::PrivateUse1;
  constexpr std::string_view kNamespace = "aten::";
  static auto& library = *new torch::Library(torch::Library::IMPL, "aten", kKey, __FILE__, __LINE__);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
    if (!op || !name.name.starts_with(kNamespace) || !op->hasKernelForDispatchKey(kKey)) continue;
    const std::string_view short_name = std::string_view(name.name).substr(kNamespace.size());
    if (std::ranges::count(kNoArithmetic, short_name) > 0) continue;
    std::optional<c10::KernelFunction> decomposition = float64_decomposition(short_name);
    if (!decomposition && !op->hasComputedKernelForDispatchKey(c10::DispatchKey::CPU)) continue;
    auto kernel = std::make_unique<Float64Kernel>(op->getComputedKernelForDispatchKey(kKey), std::move(decomposition));
    library.impl(c10::toString(name).c_str(), torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
  }
}

}  // namespace ingot
