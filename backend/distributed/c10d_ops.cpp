// torch.distributed's ops for a gloo process group. Each calls PyTorch's own kernel, with tensors in pinned memory.
#include <ATen/ScalarOps.h>
#include <torch/library.h>

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "backend/device/context.h"
#include "backend/device/graph.h"
#include "backend/distributed/c10d_collective.h"
#include "backend/distributed/call_order.h"
#include "backend/distributed/thread_pool.h"
#include "backend/torch_version.h"

namespace ingot {
namespace {

using c10::IValue;
using c10d::OpType;
using c10d::ReduceOp;

// A joined tensor holds a part for each rank, end to end.
enum class Form : uint8_t { Shaped, JoinedOutput, JoinedInput };

struct Op {
  const char* name;
  const char* public_name;
  OpType type;
  Form form = Form::Shaped;
};

constexpr std::array kOps{
    Op{"broadcast_", "broadcast", OpType::BROADCAST},
    Op{"allreduce_", "all_reduce", OpType::ALLREDUCE},
    Op{"allreduce_coalesced_", "all_reduce_coalesced", OpType::ALLREDUCE_COALESCED},
    Op{"reduce_", "reduce", OpType::REDUCE},
    Op{"allgather_", "all_gather", OpType::ALLGATHER},
    Op{"allgather_coalesced_", "all_gather_coalesced", OpType::ALLGATHER_COALESCED},
    Op{"_allgather_base_", "all_gather_into_tensor", OpType::_ALLGATHER_BASE, Form::JoinedOutput},
    Op{"allgather_into_tensor_coalesced_", "all_gather_into_tensor", OpType::COALESCED, Form::JoinedOutput},
    Op{"gather_", "gather", OpType::GATHER},
#if INGOT_TORCH_AT_LEAST(2, 14)
    Op{"gather_into_tensor_", "gather_into_tensor", OpType::GATHER},
#endif
    Op{"scatter_", "scatter", OpType::SCATTER},
    Op{"reduce_scatter_", "reduce_scatter", OpType::REDUCE_SCATTER},
    Op{"_reduce_scatter_base_", "reduce_scatter_tensor", OpType::_REDUCE_SCATTER_BASE, Form::JoinedInput},
    Op{"reduce_scatter_tensor_coalesced_", "reduce_scatter_tensor", OpType::COALESCED, Form::JoinedInput},
    Op{"alltoall_", "all_to_all", OpType::ALLTOALL},
    Op{"alltoall_base_", "all_to_all_single", OpType::ALLTOALL_BASE},
    Op{"send", "send", OpType::SEND},
    Op{"recv_", "recv", OpType::RECV},
    Op{"recv_any_source_", "recv", OpType::RECVANYSOURCE},
    Op{"barrier", "barrier", OpType::BARRIER},
    Op{"monitored_barrier_", "monitored_barrier", OpType::UNKNOWN},
};

// Of a tensor, or of lists of them at any depth.
void collect_tensors(const IValue& value, std::vector<Tensor>& found) {
  if (value.isTensor()) return found.push_back(value.toTensor());
  for (const IValue& item : value.toListRef()) collect_tensors(item, found);
}

std::vector<Tensor> tensors_of(const IValue& value) {
  std::vector<Tensor> found;
  collect_tensors(value, found);
  return found;
}

IValue replace_tensors(const IValue& value, c10::function_ref<Tensor(const Tensor&)> replace) {
  if (value.isTensor()) return replace(value.toTensor());
  c10::impl::GenericList list(value.toList().elementType());
  for (const IValue& item : value.toListRef()) list.push_back(replace_tensors(item, replace));
  return list;
}

// Gloo moves only the dtypes that it can add. The others travel as one of those with the same size.
Tensor as_movable(const Tensor& staged) {
  constexpr std::array kKnown{at::kBool, at::kByte,     at::kChar,  at::kInt,   at::kLong,
                              at::kHalf, at::kBFloat16, at::kFloat, at::kDouble};
  if (std::ranges::find(kKnown, staged.scalar_type()) != kKnown.end()) return staged;
  const auto* twin = std::ranges::find(kKnown, staged.itemsize(), &c10::elementSize);
  return twin == kKnown.end() ? staged : staged.view(*twin == at::kBool ? at::kByte : *twin);
}

// Turns the arguments of one call into those for gloo. An op takes one list that it works on in place, or its outputs
// and then its inputs, and then the process group.
class Translation {
 public:
  Translation(const Op& op, HostCall call, const c10d::ProcessGroup& group, c10::Device device)
      : op_(op), call_(std::move(call)), group_(group), device_(device), staging_(op.public_name, device) {}

  c10::intrusive_ptr<StagedWork> launch(const c10d::Backend& gloo) && {
    std::vector<Tensor> results;
    if (op_.type != OpType::BARRIER) {
      results = tensors_of(call_.arguments[0]);
      stage();
    }
    auto work = c10::make_intrusive<StagedWork>(group_.getRank(), op_.type, c10::str("gloo:", op_.public_name),
                                                std::move(results), device_);
    launch_collective(&gloo, device_, std::move(call_), std::move(staging_), work);
    return work;
  }

 private:
  IValue* argument(std::string_view name) {
    const std::optional<int> index = call_.op.schema().argumentIndexWithName(name);
    return index ? &call_.arguments.at(*index) : nullptr;
  }

  bool is_root() { return argument("root_rank")->toInt() == group_.getRank(); }

  void stage() {
    if (IValue* reduction = argument("reduce_op")) *reduction = plain_reduction(*reduction->toCustomClass<ReduceOp>());
    if (op_.type == OpType::ALLTOALL) return stage_all_to_all();
    if (argument("tensors") != nullptr) return stage_argument(0, role_in_place());
    if (op_.form != Form::Shaped) check_joined_sizes();
    stage_argument(0, {.writes = op_.type != OpType::GATHER || is_root()});
    stage_argument(1, {.reads = true});
  }

  Role role_in_place() {
    switch (op_.type) {
      case OpType::SEND: return {.reads = true};
      case OpType::RECV:
      case OpType::RECVANYSOURCE: return {.writes = true};
      case OpType::BROADCAST:
        return {.reads = is_root(), .writes = !is_root() || call_.arguments[0].toListRef().size() > 1};
      case OpType::REDUCE: return {.reads = true, .writes = is_root()};
      default: return {.reads = true, .writes = true};
    }
  }

  void stage_argument(size_t index, Role role) {
    const bool only_moves = argument("reduce_op") == nullptr;
    call_.arguments[index] = replace_tensors(call_.arguments[index], [&](const Tensor& tensor) {
      const Tensor flat = staging_.add(tensor, role);
      const Tensor staged = only_moves ? as_movable(flat) : flat;
      // Flat ones let the ranks' parts be stacked as well as concatenated, of which gloo knows only the second.
      return op_.form == Form::Shaped ? staged.view(tensor.sizes()) : staged;
    });
  }

  void check_joined_sizes() const {
    const bool gathers = op_.form == Form::JoinedOutput;
    const std::vector<Tensor> wholes = tensors_of(call_.arguments[gathers ? 0 : 1]);
    const std::vector<Tensor> parts = tensors_of(call_.arguments[gathers ? 1 : 0]);
    TORCH_CHECK_VALUE(wholes.size() == parts.size(), op_.public_name, ": expected as many outputs as inputs");
    for (size_t i = 0; i < parts.size(); ++i) {
      check_same_dtype(wholes[i], parts[i]);
      TORCH_CHECK_VALUE(wholes[i].numel() == parts[i].numel() * group_.getSize(), op_.public_name, ": shape ",
                        wholes[i].sizes(), " does not hold one part of shape ", parts[i].sizes(), " for each of ",
                        group_.getSize(), " ranks");
    }
  }

  void check_same_dtype(const Tensor& a, const Tensor& b) const {
    TORCH_CHECK_TYPE(a.dtype() == b.dtype(), op_.public_name, ": expected tensors of one dtype, not ", a.scalar_type(),
                     " and ", b.scalar_type());
  }

  // As all_to_all_single, the only form in which gloo takes parts of different sizes.
  void stage_all_to_all() {
    const std::vector<Tensor> outputs = tensors_of(call_.arguments[0]);
    const std::vector<Tensor> inputs = tensors_of(call_.arguments[1]);
    const auto counts = [&](const std::vector<Tensor>& parts) {
      TORCH_CHECK_VALUE(std::ssize(parts) == group_.getSize(), op_.public_name, ": expected a tensor for each of ",
                        group_.getSize(), " ranks, not ", parts.size());
      std::vector<int64_t> found(parts.size());
      std::ranges::transform(parts, found.begin(), &Tensor::numel);
      return IValue(found);
    };
    call_.arguments.insert(call_.arguments.begin() + 3, {counts(outputs), counts(inputs)});
    check_same_dtype(outputs[0], inputs[0]);
    call_.arguments[0] = as_movable(staging_.add(outputs, {.writes = true}));
    call_.arguments[1] = as_movable(staging_.add(inputs, {.reads = true}));
    call_.op = c10::Dispatcher::singleton().findSchemaOrThrow("c10d::alltoall_base_", "");
  }

  // The device does what gloo does not, or not in every op: it scales sums, and keeps those of bools at 0 or 1.
  c10::intrusive_ptr<ReduceOp> plain_reduction(const ReduceOp& asked) {
    const std::vector<Tensor> outputs = tensors_of(call_.arguments[0]);
    const bool is_bool = !outputs.empty() && outputs[0].scalar_type() == at::kBool;
    ReduceOp::RedOpType plain = asked.op_;
    if (plain == ReduceOp::AVG) {
      TORCH_CHECK_TYPE(!is_bool, op_.public_name, ": bools have no average");
      staging_.divide_outputs(group_.getSize());
      plain = ReduceOp::SUM;
    } else if (plain == ReduceOp::PREMUL_SUM) {
      const auto* factor = static_cast<const c10d::NCCLPreMulSumSupplement*>(asked.supplement_.get());
      TORCH_CHECK_VALUE(factor != nullptr, op_.public_name, ": PREMUL_SUM needs a factor");
      staging_.scale_inputs(factor->tensor_factor.defined() ? factor->tensor_factor
                                                            : at::native::wrapped_scalar_tensor(factor->double_factor));
      plain = ReduceOp::SUM;
    }
    return c10::make_intrusive<ReduceOp>(is_bool && plain == ReduceOp::SUM ? ReduceOp::MAX : plain);
  }

  const Op& op_;
  HostCall call_;
  const c10d::ProcessGroup& group_;
  c10::Device device_;
  Staging staging_;
};

// Of the first of our tensors. A rank may pass an empty list of outputs or of inputs.
c10::Device device_of(c10::ArrayRef<IValue> arguments) {
  for (const IValue& argument : arguments) {
    if (!argument.isTensor() && !argument.isList()) break;
    for (const Tensor& tensor : tensors_of(argument)) {
      if (tensor.is_privateuseone()) return tensor.device();
    }
  }
  return c10::kCPU;
}

void route(const c10::OperatorHandle& handle, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  keys = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
  const bool on_device = keys.highestBackendKey() == c10::BackendComponent::PrivateUse1Bit;
  if (!on_device && keys.highestBackendKey() != c10::BackendComponent::CPUBit) {
    return handle.redispatchBoxed(keys, stack);
  }

  const c10::FunctionSchema& schema = handle.schema();
  const c10::ArrayRef<IValue> arguments = torch::jit::last(*stack, schema.arguments().size());
  const auto group = arguments[*schema.argumentIndexWithName("process_group")].toCustomClass<c10d::ProcessGroup>();
  const c10::intrusive_ptr<c10d::Backend> backend = group->getBackend(on_device ? kIngot : c10::kCPU);
  const std::string_view name = std::string_view(schema.name()).substr(std::strlen("c10d::"));
  const Op& op = *std::ranges::find(kOps, name, &Op::name);

  const bool is_staged = on_device ? backend->getBackendName() == "gloo" && !schema.returns().empty()
                                   : op.type == OpType::BARRIER && has_queued_calls(backend.get());
  const auto integer = [&](const char* argument) {
    const std::optional<int> index = schema.argumentIndexWithName(argument);
    return index ? arguments[*index].toInt() : -1;
  };
  PeerErrors peer_errors(*group, *backend, op.type, integer(op.type == OpType::SEND ? "dst" : "src"), integer("tag"));
  if (!is_staged) {
    if (!is_background_stopped()) wait_for_queued_calls(backend.get());
    if (backend->getBackendName() == "gloo") peer_errors.number_call();
    return handle.redispatchBoxed(keys, stack);
  }

  TORCH_CHECK(!is_background_stopped(), op.public_name, ": too late, as the process is exiting");
  const c10::Device device = device_of(arguments);
  const DeviceScope scope(device);
  TORCH_CHECK(!is_capturing(), op.public_name, ": it passes through the host, which a graph cannot capture");
  IValue outputs = arguments[0];
  auto work = Translation(op, {handle, keys, arguments.vec(), std::move(peer_errors)}, *group, device).launch(*backend);
  torch::jit::drop(*stack, arguments.size());
  if (schema.returns().size() == 2) stack->push_back(std::move(outputs));
  stack->emplace_back(c10::intrusive_ptr<c10d::Work>(std::move(work)));
}

// This key comes before every device's. So PyTorch's kernels stay in place, and calls with CPU tensors are seen too,
// which must not overtake ours.
TORCH_LIBRARY_IMPL(c10d, BackendSelect, m) {
  for (const Op& op : kOps) m.impl(op.name, torch::CppFunction::makeFromBoxedFunction<&route>());
}

}  // namespace
}  // namespace ingot
