// The `_foreach_*` ops, in one launch each. Lists that would need promotion, broadcasting or restriding go to PyTorch's
// own kernels, which check the arguments and call the plain op on each tensor, still on the device.
#include <ATen/OpMathType.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>

#include "backend/device/empty.h"
#include "backend/engines/foreach/multi_tensor.h"
#include "backend/engines/reduce/reduction.h"
#include "backend/launch/opmath.h"
#include "backend/op.h"
#include "kernels/common/real_argument.h"

namespace ingot {
namespace {

using torch::jit::Stack;

constexpr const char* kFile = "foreach/foreach.metal";
const KernelTemplate kMap(kFile, "foreach_map");
const KernelTemplate kConvert(kFile, "foreach_convert");
const KernelTemplate kReduce(kFile, "foreach_reduce");
const KernelTemplate kMerge(kFile, "foreach_merge");

enum class Kind : uint8_t {
  Arithmetic,
  Overwrites,  // only in place: the old values of `self` play no part, and the new ones need no arithmetic
  Duplicates,  // never in place, and needs no arithmetic either
};

struct Map {
  const char* name;
  const char* functor;
  DTypes dtypes = kInexact;
  Kind kind = Kind::Arithmetic;
};

constexpr std::array kMaps = std::to_array<Map>({
    {"abs", "Abs", kReals},
    {"acos", "Acos"},
    {"add", "AddSigned<1>", kAllDTypes},
    {"addcdiv", "AddCDiv"},
    {"addcmul", "AddCMul", kNumbers},
    {"asin", "Asin"},
    {"atan", "Atan"},
    {"ceil", "Ceil", kFloats},
    {"clamp_max", "Minimum", kReals},
    {"clamp_min", "Maximum", kReals},
    {"clone", "Identity", kAllDTypes, Kind::Duplicates},
    {"copy", "Identity", kAllDTypes, Kind::Overwrites},
    {"cos", "Cos"},
    {"cosh", "Cosh"},
    {"div", "Div"},
    {"erf", "Erf", kFloats},
    {"erfc", "Erfc", kFloats},
    {"exp", "Exp"},
    {"expm1", "Expm1"},
    {"floor", "Floor", kFloats},
    {"frac", "Frac", kFloats},
    {"lerp", "Lerp"},
    {"lgamma", "Lgamma", kFloats},
    {"log", "Log"},
    {"log10", "Log10"},
    {"log1p", "Log1p"},
    {"log2", "Log2"},
    {"maximum", "Maximum", kReals},
    {"minimum", "Minimum", kReals},
    {"mul", "Mul", kAllDTypes},
    {"neg", "Neg", kNumbers},
    {"pow", "Pow"},
    {"reciprocal", "Reciprocal"},
    {"round", "Round", kFloats},
    {"rsqrt", "Rsqrt"},
    {"sigmoid", "Sigmoid"},
    {"sign", "Sign", kReals},
    {"sin", "Sin"},
    {"sinh", "Sinh"},
    {"sqrt", "Sqrt"},
    {"sub", "AddSigned<-1>", kNumbers},
    {"tan", "Tan"},
    {"tanh", "Tanh"},
    {"trunc", "Trunc", kFloats},
    {"zero", "Zero", kAllDTypes, Kind::Overwrites},
});

void run_on_each_tensor(const c10::OperatorHandle& op, Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

bool is_like(const Tensor& tensor, const Tensor& model) {
  return tensor.defined() && tensor.device() == model.device() && tensor.dtype() == model.dtype() &&
         tensor.layout() == at::kStrided && !tensor.is_nested();
}

// Whether the list has one dtype and needs no copy beside `first`, which may be the list itself.
bool fits(at::TensorList list, at::TensorList first) {
  const auto matches = [&](const Tensor& tensor, const Tensor& partner) {
    return is_like(tensor, list.front()) && same_dense_layout(tensor, partner);
  };
  return !list.empty() && !first.empty() && list.front().defined() && list.front().device().type() == kIngot &&
         list.front().device() == first.front().device() && std::ranges::equal(list, first, matches);
}

// Whether the number neither promotes tensors of this dtype nor overflows it.
bool suits(const Scalar& number, ScalarType dtype) {
  if (dtype == at::kBool || number.isBoolean()) return dtype == at::kBool && number.isBoolean();
  if (!kIntegers.contains(dtype)) return c10::isComplexType(dtype) || !number.isComplex();
  if (number.type() != at::kLong) return false;
  const int64_t value = number.toLong();
  return to_scalar(ScalarBytes(&value, at::kLong, dtype).data(), dtype).equal(value);
}

// A call's arguments. A launch takes lists, and at most one 0-dim tensor and one number or list of numbers.
struct Arguments {
  // Past these, a source is the number of a list.
  static constexpr uint64_t kFromTensor = kMaxTensorLists;
  static constexpr uint64_t kFromEntry = kMaxTensorLists + 1;

  Arguments(c10::ArrayRef<c10::IValue> values, bool takes_one_for_each) {
    for (const c10::IValue& value : values) {
      if (value.isTensorList()) {
        sources.push_back(lists.size());
        lists.push_back(value.toTensorVector());
      } else if (value.isTensor() && value.toTensor().defined() && value.toTensor().is_cpu()) {
        sources.push_back(kFromEntry);
        take_host_numbers(value.toTensor(), takes_one_for_each);
      } else if (value.isTensor()) {
        sources.push_back(kFromTensor);
        tensor = value.toTensor();
      } else {
        sources.push_back(kFromEntry);
        has_number_list = value.isList();
        for (const c10::IValue& number : has_number_list ? value.toListRef() : c10::ArrayRef<c10::IValue>(value)) {
          numbers.push_back(number.toScalar());
        }
      }
    }
  }

  // A tensor of the wrong shape is left to PyTorch's kernel, which refuses it.
  void take_host_numbers(const Tensor& source, bool one_for_each) {
    is_regular = source.layout() == at::kStrided && source.dim() == (one_for_each ? 1 : 0) && source.is_contiguous();
    if (!is_regular) return;
    has_number_list = one_for_each;
    const auto* data = static_cast<const char*>(source.const_data_ptr());
    for (int64_t i = 0; i < source.numel(); ++i) {
      numbers.push_back(to_scalar(data + (i * source.element_size()), source.scalar_type()));
    }
  }

  bool suit_one_launch(const Map& map) const {
    const auto fits_first = [&](const std::vector<Tensor>& list) {
      return fits(list, lists[0]) && map.dtypes.contains(list[0].scalar_type()) &&
             (map.kind == Kind::Overwrites || list[0].dtype() == lists[0][0].dtype());
    };
    if (!is_regular || lists.empty() || !std::ranges::all_of(lists, fits_first)) return false;
    const Tensor& model = lists[0][0];
    // The plain copy warns that imaginary parts are lost.
    if (lists.back()[0].is_complex() && !model.is_complex()) return false;
    return std::ranges::all_of(numbers, [&](const Scalar& x) { return suits(x, model.scalar_type()); }) &&
           numbers.size() == (has_number_list ? lists[0].size() : std::min<size_t>(numbers.size(), 1)) &&
           (!tensor.defined() || (is_like(tensor, model) && tensor.dim() == 0));
  }

  c10::SmallVector<uint64_t, 4> sources;
  c10::SmallVector<std::vector<Tensor>, 3> lists;
  Tensor tensor;
  std::vector<Scalar> numbers;
  bool has_number_list = false;
  bool is_regular = true;
};

class MapKernel final : public c10::OperatorKernel {
 public:
  MapKernel(const Map& map, std::string op, bool in_place) : map_(map), op_(std::move(op)), in_place_(in_place) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, Stack* stack) {
    const std::vector<c10::Argument>& schema = op.schema().arguments();
    const size_t count = schema.size();
    const std::string& last = schema.back().name();
    const bool is_unit_alpha = last == "alpha" && stack->back().isInt() && stack->back().toInt() == 1;
    const bool skips_last = last == "non_blocking" || last == "memory_format" || is_unit_alpha;
    if (last == "memory_format" && !stack->back().isNone() &&
        stack->back().toMemoryFormat() != at::MemoryFormat::Preserve) {
      return run_on_each_tensor(op, stack);
    }
    // addcmul and addcdiv may take their numbers as a CPU tensor.
    const Arguments arguments(torch::jit::last(*stack, count).slice(0, count - (skips_last ? 1 : 0)),
                              last == "scalars");
    if ((last == "scalars" && arguments.tensor.defined()) || !arguments.suit_one_launch(map_))
      return run_on_each_tensor(op, stack);

    const DeviceScope scope(arguments.lists[0][0]);
    std::vector<Tensor> results;
    if (in_place_) {
      for (const Tensor& tensor : arguments.lists[0]) tensor.unsafeGetTensorImpl()->bump_version();
    } else {
      results.reserve(arguments.lists[0].size());
      for (const Tensor& t : arguments.lists[0]) results.push_back(empty_tensor(t.sizes(), t.strides(), t.options()));
    }
    run(arguments, results);
    torch::jit::drop(*stack, count);
    if (!in_place_) torch::jit::push(*stack, std::move(results));
  }

 private:
  void run(const Arguments& arguments, at::TensorList results) const {
    c10::SmallVector<ListOperand, kMaxTensorLists> lists;
    if (!in_place_) lists.push_back({results, Access::Write});
    for (const auto& list : arguments.lists) lists.push_back({list, lists.empty() ? Access::ReadWrite : Access::Read});
    TensorTable table(op_.c_str(), lists);

    ScalarType dtype = arguments.lists[0][0].scalar_type();
    if (const ScalarType source = arguments.lists.back()[0].scalar_type(); source != dtype) {
      for (const ScalarType each : {dtype, source}) check_dtype(op_, each, kAllDTypes);
      return table.launch(kConvert(dtype, source));
    }
    if (map_.kind != Kind::Arithmetic) dtype = bits_dtype(dtype);
    check_dtype(op_, dtype, kAllDTypes);
    ScalarBytes value;
    for (size_t i = 0; i < arguments.lists[0].size() && !arguments.numbers.empty(); ++i) {
      if (i < arguments.numbers.size()) value = ScalarBytes(arguments.numbers[i], at::toOpMathType(dtype));
      table.set_value(i, value);
    }
    if (arguments.tensor.defined()) return table.launch(kernel(arguments, dtype), reads(arguments.tensor));
    table.launch_map(kernel(arguments, dtype), node(arguments, dtype));
  }

  c10::ArrayRef<uint64_t> sources_of(const Arguments& arguments) const {
    return c10::ArrayRef<uint64_t>(arguments.sources).slice(map_.kind == Kind::Overwrites ? 1 : 0);
  }

  fusion::Node node(const Arguments& arguments, ScalarType dtype) const {
    fusion::Node node{.file = kFile, .functor = map_.functor, .kind = fusion::Kind::List, .count = 1};
    const auto list = [&](uint64_t number) {
      return fusion::Term{.stored = dtype, .op_dtype = dtype, .tensor = static_cast<int8_t>(number)};
    };
    node.terms[0] = list(0);
    for (const uint64_t source : sources_of(arguments)) {
      node.terms.at(node.count++) = source < kMaxTensorLists
                                        ? list(source + (in_place_ ? 0 : 1))
                                        : fusion::Term{.source = fusion::Source::Immediate, .stored = opmath(dtype)};
    }
    return node;
  }

  Kernel& kernel(const Arguments& arguments, ScalarType dtype) const {
    const c10::ArrayRef<uint64_t> sources = sources_of(arguments);
    c10::SmallVector<uint64_t, 8> key{TemplateArgument(map_.functor).key(), TemplateArgument(dtype).key(), in_place_};
    key.append(sources.begin(), sources.end());
    return kMap.find(key, [&] {
      std::string text = c10::str(map_.functor, ", ", metal_type(dtype));
      for (const uint64_t source : sources) {
        if (source < kMaxTensorLists) {
          text += c10::str(", FromList<", source + (in_place_ ? 0 : 1), ">");
        } else {
          text += source == Arguments::kFromTensor ? ", FromTensor" : ", FromEntry";
        }
      }
      return text;
    });
  }

  const Map& map_;
  std::string op_;
  bool in_place_;
};

bool any_is_empty(at::TensorList tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& tensor) { return tensor.numel() == 0; });
}

// Replaces the op's arguments with a 0-dim result for each tensor.
void reduce_each(const c10::OperatorHandle& op, Stack* stack, at::TensorList tensors, const char* functor,
                 ScalarType result_dtype, double argument) {
  const DeviceScope scope(tensors[0]);
  const char* name = op.operator_name().name.c_str();
  check_dtype(name, result_dtype, kAllDTypes);
  const at::TensorOptions options = tensors[0].options();
  std::vector<Tensor> results(tensors.size());
  for (Tensor& result : results) result = empty_tensor({}, {}, options.dtype(result_dtype));
  TensorTable table(name, {{tensors, Access::Read}});
  table.set_companions({results, Access::Write}, result_dtype);
  // No accumulator is wider than 64 bits.
  const Tensor partials = at::empty({table.chunks()}, options.dtype(at::kLong));
  const ScalarType dtype = tensors[0].scalar_type();
  table.launch(kReduce(functor, dtype, result_dtype), writes(partials), real_argument(argument));
  table.launch_groups(table.entries(), kMerge(functor, dtype, result_dtype), reads(partials), real_argument(argument));
  torch::jit::drop(*stack, op.schema().arguments().size());
  torch::jit::push(*stack, std::move(results));
}

template <bool TakesRoot>
void norms(const c10::OperatorHandle& op, Stack* stack) {
  const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, 3);
  const std::vector<Tensor> tensors = arguments[0].toTensorVector();
  const Scalar order = arguments[1].toScalar();
  if (!fits(tensors, tensors) || order.isComplex() || order.isBoolean()) return run_on_each_tensor(op, stack);
  const double p = order.toDouble();
  const ScalarType dtype = tensors[0].scalar_type();
  const ScalarType result_dtype = arguments[2].isNone() ? dtype : arguments[2].toScalarType();
  if (!kFloats.contains(dtype) || !kFloats.contains(result_dtype) ||
      c10::promoteTypes(dtype, result_dtype) != result_dtype || ((p < 0 || std::isinf(p)) && any_is_empty(tensors)) ||
      (!TakesRoot && (p == 0 || std::isinf(p)))) {
    return run_on_each_tensor(op, stack);
  }
  const char* functor = norm_reducer(p).functor;
  if (!TakesRoot && p != 1) functor = p == 2 ? "SquareSum" : "PowerSum";
  reduce_each(op, stack, tensors, functor, result_dtype, p);
}

void maxima(const c10::OperatorHandle& op, Stack* stack) {
  const std::vector<Tensor> tensors = stack->back().toTensorVector();
  if (!fits(tensors, tensors) || !(kReals | kBools).contains(tensors[0].scalar_type()) || any_is_empty(tensors)) {
    return run_on_each_tensor(op, stack);
  }
  reduce_each(op, stack, tensors, "Max", tensors[0].scalar_type(), 0);
}

void register_overloads(torch::Library& library, const Map& map, bool in_place) {
  const std::string op = c10::str("_foreach_", map.name, in_place ? "_" : "");
  for (const std::string overload : {"", "Scalar", "List", "ScalarList", "Tensor", "ScalarAndTensor"}) {
    if (!c10::Dispatcher::singleton().findSchema({"aten::" + op, overload})) continue;
    library.impl((overload.empty() ? op : c10::str(op, ".", overload)).c_str(),
                 torch::CppFunction::makeFromBoxedFunctor(std::make_unique<MapKernel>(map, op, in_place)));
  }
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  for (const Map& map : kMaps) {
    register_overloads(m, map, true);
    if (map.kind != Kind::Overwrites) register_overloads(m, map, false);
  }
  m.impl("_foreach_norm.Scalar", torch::CppFunction::makeFromBoxedFunction<&norms<true>>());
  m.impl("_foreach_max", torch::CppFunction::makeFromBoxedFunction<&maxima>());
  if (c10::Dispatcher::singleton().findSchema({"aten::_foreach_powsum", "Scalar"})) {
    m.impl("_foreach_powsum.Scalar", torch::CppFunction::makeFromBoxedFunction<&norms<false>>());
  }
}

}  // namespace
}  // namespace ingot
