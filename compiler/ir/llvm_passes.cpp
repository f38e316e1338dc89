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

void add_pass(FunctionPassManager& manager, Stock pass) {
  switch (pass) {
    case Stock::Sroa: return manager.addPass(SROAPass(SROAOptions::ModifyCFG));
    case Stock::InferAddressSpaces: return manager.addPass(InferAddressSpacesPass(kThreadSpace));
    case Stock::InferAlignment: return manager.addPass(InferAlignmentPass());
    case Stock::EarlyCse: return manager.addPass(EarlyCSEPass());
    case Stock::InstCombine: return manager.addPass(InstCombinePass());
    case Stock::InstSimplify: return manager.addPass(InstSimplifyPass());
    case Stock::SimplifyCfg: return manager.addPass(SimplifyCFGPass());
    case Stock::DeadCode: return manager.addPass(ADCEPass());
    case Stock::Scalarize: return manager.addPass(ScalarizerPass());
    case Stock::VectorizeAccesses: return manager.addPass(LoadStoreVectorizerPass());
    case Stock::TailCalls: return manager.addPass(TailCallElimPass());
    case Stock::LowerSwitch: return manager.addPass(LowerSwitchPass());
    case Stock::FixIrreducible: return manager.addPass(FixIrreduciblePass());
  }
}

}  // namespace

void run_stock(Function& function, std::initializer_list<Stock> passes) {
  static Analyses analyses;
  FunctionPassManager manager;
  for (const Stock pass : passes) add_pass(manager, pass);
  manager.run(function, analyses.functions());
  analyses.functions().clear();  // our own passes change the function without telling the manager
}

void expose_globals(Function& function) {
  SmallVector<Constant*> globals;
  for (GlobalVariable& global : function.getParent()->globals()) globals.push_back(&global);
  convertUsersOfConstantsToInstructions(globals, &function);
}

void clean_up(Function& function) {
  // Spaces are inferred before InstCombine, which would otherwise merge loads from two of them into one.
  run_stock(function, {Stock::Sroa, Stock::InferAddressSpaces, Stock::EarlyCse, Stock::SimplifyCfg, Stock::InstCombine,
                       Stock::SimplifyCfg});
}

}  // namespace ingot::compiler
