#include "backend/device/fallback.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/SparseCsrTensorUtils.h>
#include <ATen/native/CPUFallback.h>
#include <torch/library.h>

#include <cstdlib>
#include <mutex>
#include <span>

#include "backend/device/context.h"
#include "backend/device/generator.h"
#include "backend/device/graph.h"

namespace ingot {
namespace {

struct Counts {
  struct Entry {
    int64_t calls = 0;
    bool warned = false;
  };
  std::mutex mutex;
  std::map<std::string, Entry> entries;
};

Counts& counted() {
  static auto& instance = *new Counts;
  return instance;
}

// The CPU's kernel needs a CPU generator. Seeding one from the device's keeps results tied to the device's RNG state.
void replace_generators(const c10::FunctionSchema& schema, torch::jit::Stack& stack) {
  const size_t count = schema.arguments().size();
  for (size_t i = 0; i < count; ++i) {
    if (!c10::GeneratorType::get()->isSubtypeOf(*schema.arguments()[i].type())) continue;
    c10::IValue& argument = torch::jit::peek(stack, i, count);
    const RandomSequence sequence = next_sequence(argument.toOptional<at::Generator>()).value;
    // That generator keeps only the low 32 bits of its seed.
    const uint64_t mixed = ((sequence.seed * 0x9E3779B97F4A7C15U) + sequence.offset) * 0xBF58476D1CE4E5B9U;
    argument = at::detail::createCPUGenerator(mixed >> 32U);
  }
}

// An argument that the CPU's kernel writes, and the copy that it is given instead.
struct StagedOutput {
  Tensor argument;
  Tensor copy;
};

// PyTorch's fallback would lose two kinds of write: batch norm's to its running statistics, which its schema does not
// declare, and those of CPU kernels such as tril's, which ignore the strides of `out`.
std::vector<StagedOutput> stage_outputs(const c10::FunctionSchema& schema, torch::jit::Stack& stack) {
  const bool is_batch_norm =
      schema.name() == "aten::native_batch_norm" || schema.name() == "aten::batch_norm_update_stats";
  std::vector<StagedOutput> staged;
  const size_t count = schema.arguments().size();
  for (size_t i = 0; i < count; ++i) {
    c10::IValue& argument = torch::jit::peek(stack, i, count);
    if (!argument.isTensor() || !argument.toTensor().defined()) continue;
    const Tensor tensor = argument.toTensor();
    if (is_batch_norm && schema.arguments()[i].name().starts_with("running_")) {
      staged.push_back({tensor, tensor.cpu()});
    } else if (schema.arguments()[i].is_out() && tensor.layout() == at::kStrided && !tensor.is_contiguous()) {
      staged.push_back({tensor, tensor.contiguous()});
    } else {
      continue;
    }
    argument = staged.back().copy;
  }
  return staged;
}

void finish_results(const c10::FunctionSchema& schema, torch::jit::Stack& stack, std::span<const StagedOutput> staged) {
  for (const StagedOutput& output : staged) write_back(output.copy, output.argument);
  const size_t count = schema.returns().size();
  for (size_t i = 0; i < count; ++i) {
    c10::IValue& result = torch::jit::peek(stack, i, count);
    if (!result.isTensor() || !result.toTensor().defined()) continue;
    for (const StagedOutput& output : staged) {
      if (result.toTensor().is_same(output.copy)) result = output.argument;
    }
    // PyTorch puts new results on the device of the first tensor, which may be a Python number on the CPU.
    if (schema.returns()[i].alias_info() == nullptr) {
      result = result.toTensor().to(c10::Device(kIngot, current_device_index()));
    }
  }
}

void run_unimplemented(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  run_on_cpu(op, *stack, kAnyDevice);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<&run_unimplemented>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_copy_from_and_resize", &write_back);
}

}  // namespace

Tensor write_back(const Tensor& result, const Tensor& argument) {
  if (argument.is_sparse()) {
    argument.sparse_resize_and_clear_(result.sizes(), result.sparse_dim(), result.dense_dim());
  } else if (argument.layout() != at::kStrided) {
    const Tensor moved = result.to(argument.device());
    const auto [starts, indices] = at::sparse_csr::getCompressedPlainIndices(moved);
    at::sparse_csr::get_sparse_csr_impl(argument)->set_member_tensors(starts, indices, moved.values(), moved.sizes());
    return argument;
  } else if (argument.sizes() != result.sizes()) {
    argument.resize_(result.sizes());
  }
  return argument.copy_(result);
}

void enter_device_of(const c10::OperatorHandle& op, const torch::jit::Stack& stack, DeviceScope& scope) {
  for (const c10::IValue& argument : torch::jit::last(stack, op.schema().arguments().size())) {
    if (argument.isTensor() && argument.toTensor().defined()) scope.enter(argument.toTensor().device());
    if (argument.isTensorList() && !argument.toTensorList().empty())
      scope.enter(argument.toTensorList().get(0).device());
    if (argument.isDevice()) scope.enter(argument.toDevice());
  }
}

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack& stack, std::string_view device,
                c10::DispatchKey key) {
  const c10::FunctionSchema& schema = op.schema();
  const std::string name = c10::toString(op.operator_name());
  TORCH_CHECK_NOT_IMPLEMENTED(op.hasComputedKernelForDispatchKey(key), name, ": not implemented for ", device,
                              ", and there is no CPU kernel to fall back to");
  DeviceScope scope;
  enter_device_of(op, stack, scope);
  note_fallback(name, device);
  replace_generators(schema, stack);
  const std::vector<StagedOutput> staged = stage_outputs(schema, stack);
  at::native::cpu_fallback(op, &stack, /*error_on_views=*/true, key);
  finish_results(schema, stack, staged);
}

void note_fallback(const std::string& op, std::string_view device) {
  TORCH_CHECK(!is_capturing(), op, ": it runs on the CPU for lack of a kernel, which a graph cannot capture");
  const char* setting = std::getenv("INGOT_FALLBACK");
  const std::string_view mode = setting == nullptr || *setting == '\0' ? "warn" : setting;
  TORCH_CHECK_VALUE(mode == "warn" || mode == "error" || mode == "silent",
                    "INGOT_FALLBACK must be warn, error or silent, not '", mode, "'");
  TORCH_CHECK_NOT_IMPLEMENTED(mode != "error", op, ": not implemented for ", device,
                              ", and INGOT_FALLBACK=error forbids running it on the CPU");
  {
    const std::lock_guard lock(counted().mutex);
    Counts::Entry& entry = counted().entries[op];
    ++entry.calls;
    if (mode == "silent" || std::exchange(entry.warned, true)) return;
  }
  TORCH_WARN(op, ": not implemented for ", device, ", so it runs on the CPU, which is slow. Set INGOT_FALLBACK ",
             "to silent to hide this warning, or to error to forbid it.");
}

std::map<std::string, int64_t> fallback_counts() {
  const std::lock_guard lock(counted().mutex);
  std::map<std::string, int64_t> counts;
  for (const auto& [op, entry] : counted().entries) counts.emplace(op, entry.calls);
  return counts;
}

}  // namespace ingot
