#include "compiler/ir/llvm_passes.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/LastRunTrackingAnalysis.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/MemorySSA.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InferAddressSpaces.h>
#include <llvm/Transforms/Scalar/InferAlignment.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Scalar/TailRecursionElimination.h>
#include <llvm/Transforms/Utils/FixIrreducible.h>
#include <llvm/Transforms/Utils/LowerSwitch.h>
#include <llvm/Transforms/Vectorize/LoadStoreVectorizer.h>

#include "compiler/annotations.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

class Analyses {
 public:
  Analyses() {
    add<AssumptionAnalysis, BasicAA, BlockFrequencyAnalysis, BranchProbabilityAnalysis, CycleAnalysis,
        DominatorTreeAnalysis, LastRunTrackingAnalysis, LazyValueAnalysis, LoopAnalysis, MemorySSAAnalysis,
        OptimizationRemarkEmitterAnalysis, PassInstrumentationAnalysis, PostDominatorTreeAnalysis,
        ScalarEvolutionAnalysis, TargetIRAnalysis, TargetLibraryAnalysis>();
    functions_.registerPass([] {
      AAManager manager;
      manager.registerFunctionAnalysis<BasicAA>();
      return manager;
    });
    functions_.registerPass([this] { return ModuleAnalysisManagerFunctionProxy(modules_); });
  }

  FunctionAnalysisManager& functions() { return functions_; }

 private:
  template <class... Analysis>
  void add() {
    (functions_.registerPass([] { return Analysis(); }), ...);
  }

  ModuleAnalysisManager modules_;
  FunctionAnalysisManager functions_;
};

void add_pass(FunctionPassManager& manager, LlvmPass pass) {
  switch (pass) {
    case LlvmPass::Sroa: return manager.addPass(SROAPass(SROAOptions::ModifyCFG));
    case LlvmPass::InferAddressSpaces: return manager.addPass(InferAddressSpacesPass(kThreadSpace));
    case LlvmPass::InferAlignment: return manager.addPass(InferAlignmentPass());
    case LlvmPass::EarlyCse: return manager.addPass(EarlyCSEPass());
    case LlvmPass::InstCombine: return manager.addPass(InstCombinePass());
    case LlvmPass::InstSimplify: return manager.addPass(InstSimplifyPass());
    case LlvmPass::SimplifyCfg: return manager.addPass(SimplifyCFGPass());
    case LlvmPass::DeadCode: return manager.addPass(ADCEPass());
    case LlvmPass::Scalarize: return manager.addPass(ScalarizerPass());
    case LlvmPass::VectorizeAccesses: return manager.addPass(LoadStoreVectorizerPass());
    case LlvmPass::TailCalls: return manager.addPass(TailCallElimPass());
    case LlvmPass::LowerSwitch: return manager.addPass(LowerSwitchPass());
    case LlvmPass::FixIrreducible: return manager.addPass(FixIrreduciblePass());
  }
}

}  // namespace

void run_llvm_passes(Function& function, std::initializer_list<LlvmPass> passes) {
  static Analyses analyses;
  FunctionPassManager manager;
  for (const LlvmPass pass : passes) add_pass(manager, pass);
  manager.run(function, analyses.functions());
  analyses.functions().clear();  // our own passes change the function without telling the manager
}

void expand_constant_expressions(Function& function) {
  SmallVector<Constant*> globals;
  for (GlobalVariable& global : function.getParent()->globals()) globals.push_back(&global);
  convertUsersOfConstantsToInstructions(globals, &function);
}

void canonicalize(Function& function) {
  // Spaces are inferred before InstCombine, which would otherwise merge loads from two of them into one.
  run_llvm_passes(function, {LlvmPass::Sroa, LlvmPass::InferAddressSpaces, LlvmPass::EarlyCse, LlvmPass::SimplifyCfg,
                             LlvmPass::InstCombine, LlvmPass::SimplifyCfg});
}

}  // namespace ingot::compiler
