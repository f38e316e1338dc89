#include "compiler/driver/pipeline.h"

#include <llvm/IR/Verifier.h>

#include "compiler/debug/check_bounds.h"
#include "compiler/debug/lower_prints.h"
#include "compiler/ir/llvm_passes.h"
#include "compiler/passes/choose_width.h"
#include "compiler/passes/expand_copies.h"
#include "compiler/passes/initialize_threadgroup.h"
#include "compiler/passes/inline_calls.h"
#include "compiler/passes/isolate_kernel.h"
#include "compiler/passes/keep_in_step.h"
#include "compiler/passes/merge_matrix_phis.h"
#include "compiler/passes/remove_recursion.h"
#include "compiler/passes/unroll_loops.h"
#include "compiler/spirv/legalize/carry_threads.h"
#include "compiler/spirv/legalize/expand_operations.h"
#include "compiler/spirv/legalize/fit_simdgroups.h"
#include "compiler/spirv/legalize/lay_out_arguments.h"
#include "compiler/spirv/legalize/legalize_accesses.h"
#include "compiler/spirv/legalize/lower_bfloat.h"
#include "compiler/spirv/legalize/pack_constants.h"
#include "compiler/spirv/legalize/refine_division.h"
#include "compiler/spirv/workarounds/even_out_barriers.h"
#include "compiler/spirv/workarounds/guard_loads.h"
#include "compiler/spirv/workarounds/hold_loop_results.h"
#include "compiler/spirv/workarounds/keep_bits_of_signs.h"
#include "compiler/spirv/workarounds/pin_rounding.h"
#include "compiler/spirv/workarounds/prevent_division_folding.h"

namespace ingot::compiler {
namespace {

constexpr int kMaxRounds = 16;

// Each step can make work for the others: unrolling fixes indices, and fixed indices reveal values and trip counts.
void simplify(llvm::Function& function) {
  clean_up(function);
  for (int round = 0; round < kMaxRounds; ++round) {
    if (!inline_resolved_calls(function) && !unroll_loops(function) && !expand_copies(function)) return;
    clean_up(function);
    clean_up(function);
  }
  expand_copies(function);
}

void verify(const llvm::Function& function, llvm::StringRef pass) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyFunction(function, &stream))
    throw std::logic_error("invalid IR after " + pass.str() + ": " + problems);
}

}  // namespace

LoweredKernel run_passes(llvm::Function& kernel, const Variant& variant, format::Kernel& compiled,
                         llvm::raw_ostream* trace) {
  const format::Target& target = variant.target;
  LoweredKernel lowered;
  lowered.entry = &kernel;
  const auto pass = [&](llvm::StringRef name, const auto& run) {
    run(*lowered.entry);
    if (!trace) return;
    *trace << "; after " << name << "\n" << *lowered.entry << "\n";
    verify(*lowered.entry, name);
  };
  using F = llvm::Function;
  const auto tidy = [](F& f) { run_stock(f, {Stock::InstSimplify, Stock::EarlyCse, Stock::DeadCode}); };

  // One function, as simple as LLVM can make it.
  pass("isolate_kernel", isolate_kernel);
  SimdWidth width;
  pass("choose_width", [&](F& f) { width = choose_width(*f.getParent(), variant.is_portable, target); });
  compiled.simd_width = width.lanes;
  pass("bind_constants", [&](F& f) { bind_constants(*f.getParent(), variant.constants, target); });
  pass("initialize_threadgroup", initialize_threadgroup);
  pass("inline_calls", inline_calls);
  pass("keep_in_step", [](F& f) { keep_in_step(*f.getParent()); });
  pass("build_entry", [&](F& f) { lowered.entry = &build_entry(f, variant.threadgroup_lengths, target, compiled); });
  if (variant.is_checked) pass("separate_accesses", separate_accesses);
  pass("simplify", simplify);
  pass("merge_matrix_phis", merge_matrix_phis);
  pass("check_calls", check_calls);

  // Only what Vulkan has. From here on InstCombine must not run: it would undo these.
  if (variant.is_checked) pass("check_bounds", [&](F& f) { check_bounds(f, compiled); });
  pass("lower_prints", [&](F& f) { lower_prints(f, compiled.debug); });
  pass("report_deep_calls", [&](F& f) { report_deep_calls(f, compiled.debug); });
  if (compiled.uses_simd && !width.is_native) {
    pass("fit_simdgroups", [&](F& f) { fit_simdgroups(f, width.lanes, target.simd_width); });
  }
  pass("vectorize", [](F& f) {
    run_stock(f,
              {Stock::Scalarize, Stock::DeadCode, Stock::InferAlignment, Stock::VectorizeAccesses, Stock::Scalarize});
  });
  pass("keep_bits_of_signs", keep_bits_of_signs);
  pass("lower_bfloat", lower_bfloat);
  const bool divides_exactly = target.has(format::Feature::ExactDivision);
  if (!divides_exactly) pass("refine_division", refine_division);
  pass("expand_operations", expand_operations);
  pass("pack_constants", [&](F& f) { compiled.constants = pack_constants(f); });
  pass("legalize_accesses", legalize_accesses);
  pass("tidy", tidy);
  pass("lower_variables", [&](F& f) { lowered.variables = lower_variables(f, target); });
  pass("pin_rounding", pin_rounding);
  if (divides_exactly) pass("prevent_division_folding", prevent_division_folding);
  const bool carries = compiled.threads_per_invocation > 1;
  if (carries) pass("carry_threads", [&](F& f) { carry_threads(f, compiled, lowered.variables); });
  const bool is_lavapipe = target.has(format::Feature::UnmaskedLoads);
  if (is_lavapipe) pass("fence_simdgroup_barriers", fence_simdgroup_barriers);
  if (is_lavapipe && compiled.has_barrier && !variant.is_portable) {
    pass("await_threadgroup", [&](F& f) { await_threadgroup(f, lowered.variables); });
  }
  if (is_lavapipe) pass("guard_loads", [&](F& f) { guard_loads(f, compiled); });
  pass("lay_out_arguments", [&](F& f) { lay_out_arguments(f, variant.by_address, target, compiled); });
  pass("tidy", tidy);
  if (is_lavapipe && !carries) pass("hold_loop_results", hold_loop_results);
  pass("structurize", [&](F& f) { lowered.constructs = structurize(f); });

  verify(*lowered.entry, "the last pass");
  compiled.threadgroup_bytes = lowered.variables.threadgroup_bytes;
  return lowered;
}

}  // namespace ingot::compiler
