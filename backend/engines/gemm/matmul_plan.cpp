#include "backend/engines/gemm/matmul_plan.h"

#include <ATen/OpMathType.h>

#include <algorithm>

#include "backend/engines/gemm/warpgroup_selection.h"
#include "backend/launch/teams.h"
#include "backend/launch/template_type.h"
#include "backend/tuning/profile.h"
#include "kernels/gemm/geometry.h"

namespace ingot {
namespace {

const KernelTemplate kTiled("gemm/tiled.metal", "matmul_tiled");
const KernelTemplate kOnWarpgroups("gemm/warpgroup.metal", "matmul_warpgroups");
const KernelTemplate kGemvColumnMajor("gemm/gemv.metal", "gemv_column_major");
const KernelTemplate kGemvRowMajor("gemm/gemv.metal", "gemv_row_major");
const KernelTemplate kDirect("gemm/direct.metal", "matmul_direct");
const KernelTemplate kReduceSplits("gemm/split_k.metal", "matmul_reduce_splits");

constexpr int64_t kMaxGemvRows = 4;

TemplateType epilogue(const MatmulProblem& problem, Activation activation) {
  constexpr std::array kFunctors{"Identity", "Relu", "Gelu"};
  return TemplateType("Epilogue", TemplateType("ScaledAddend", problem.result),
                      kFunctors.at(static_cast<size_t>(activation)));
}

// Under split-K, the cast and the activation are left to the reduction.
ScalarType written_dtype(const MatmulProblem& problem, SplitK split) {
  return split.count > 1 ? at::toOpMathType(problem.result) : problem.result;
}

TemplateType first_epilogue(const MatmulProblem& problem, SplitK split) {
  return epilogue(problem, split.count > 1 ? Activation::None : problem.activation);
}

// The template arguments that the direct and GEMV kernels begin with.
struct UntiledBlock {
  int64_t bm, bn, threads;
};

MatmulPlan untiled(const KernelTemplate& kernel, const MatmulProblem& problem, UntiledBlock block,
                   int64_t min_k_per_split, const auto&... arguments) {
  const GemmShape& shape = problem.shape;
  const int64_t tiles = ceil_div(shape.m, block.bm) * ceil_div(shape.n, block.bn);
  const bool is_grouped = problem.cuts != Cuts::Nothing;
  const SplitK split =
      is_grouped ? split_k(shape.k, 1) : split_k_to_fill(shape.k, tiles * shape.batch, min_k_per_split);
  const TemplateType loader = problem.dtype == at::kChar ? TemplateType("WideningLoader", problem.dtype, problem.result)
                                                         : TemplateType("StridedLoader", problem.dtype);
  return {.kernel = &instantiate(kernel, written_dtype(problem, split), loader, loader, first_epilogue(problem, split),
                                 is_grouped, block.bm, block.bn, block.threads, arguments...),
          .bm = block.bm,
          .bn = block.bn,
          .threads = block.threads,
          .split = split};
}

MatmulPlan direct(const MatmulProblem& problem) {
  const DeviceProfile::Gemm::Direct& profile = current_profile().gemm.direct_kernel;
  const auto* fitting = std::ranges::find_if(profile.blocks, [&](auto block) { return problem.shape.m <= block.tm; });
  const DirectBlock block = fitting != profile.blocks.end() ? *fitting : profile.blocks.back();
  return untiled(kDirect, problem, {.bm = block.tm, .bn = block.tn * simd_width(), .threads = simd_width()},
                 profile.min_split_k, block.bk);
}

// A row times a tall, narrow matrix makes few threadgroups, so each needs enough threads to issue all its loads at
// once.
int64_t gemv_threads(const MatmulProblem& problem, const DeviceProfile::Gemm::Gemv& profile, int64_t width) {
  const GemmShape& shape = problem.shape;
  const DeviceProperties& device = current_properties();
  const bool is_tall = problem.b.row_major && shape.m == 1 && shape.k >= profile.tall_min_k &&
                       shape.batch * shape.n <= profile.tall_max_n;
  if (is_tall && profile.tall_threads <= device.max_threads_per_threadgroup &&
      gemv_partial_sums(profile.tall_threads, width) * c10::elementSize(at::toOpMathType(problem.result)) <=
          device.target.threadgroup_bytes) {
    return profile.tall_threads;
  }
  return std::min<int64_t>(device.max_threads_per_threadgroup, profile.threads);
}

MatmulPlan gemv(const MatmulProblem& problem) {
  constexpr int64_t kMaxWidth = 8;
  const DeviceProfile::Gemm::Gemv& profile = current_profile().gemm.gemv;
  const auto element_bytes = static_cast<int64_t>(c10::elementSize(problem.dtype));
  const int64_t bm = problem.shape.m <= 2 ? problem.shape.m : kMaxGemvRows;
  const int64_t max_width = problem.b.row_major ? std::min(kMaxWidth, profile.max_sums / bm) : kMaxWidth;
  const int64_t width = problem.b.aligned ? std::min(kWidestAccess / element_bytes, max_width) : 1;
  const int64_t threads = gemv_threads(problem, profile, width);
  if (problem.b.row_major) {
    // Few columns make enough threadgroups out of a small matrix. With scalar loads it takes half as many.
    const int64_t columns = problem.shape.n > profile.max_n_for_few ? profile.columns : profile.few_columns;
    const UntiledBlock block{.bm = bm, .bn = width == 1 ? columns / 2 : columns, .threads = threads};
    return untiled(kGemvRowMajor, problem, block, profile.min_split_k, width);
  }
  const bool is_short = problem.shape.k <= profile.max_loads_for_few_lanes * width;
  const int64_t lanes = std::min(simd_width(), is_short ? profile.few_lanes : profile.lanes);
  const int64_t a_width = problem.a.row_major && problem.a.aligned ? width : 1;
  // Each load of `a` should serve several columns, as long as there are threadgroups for every core.
  int64_t tn = bm == 1 ? 1 : profile.max_sums / 8;
  while (tn > 1 && problem.shape.batch * problem.shape.n < 2 * current_profile().cores * tn * threads / lanes) tn /= 2;
  return untiled(kGemvColumnMajor, problem, {.bm = bm, .bn = tn * threads / lanes, .threads = threads},
                 profile.min_split_k, width, a_width, tn);
}

TileSource tile_source(ScalarType dtype, bool aligned, bool k_major) {
  const bool is_usable = aligned && (k_major || !needs_k_major(dtype));
  return {.kind = is_usable ? TileSource::Kind::Bulk : TileSource::Kind::Unusable, .k_major = k_major};
}

MatmulPlan tiled(const MatmulProblem& problem, const TileChoice& choice) {
  const auto loader = [&](OperandLayout layout) {
    return TemplateType("DenseLoader", problem.dtype, layout.row_major, layout.aligned);
  };
  const ScalarType written = written_dtype(problem, choice.split);
  const auto kernel = [&](const KernelTemplate& of, const auto&... arguments) {
    return &instantiate(of, choice.config->type.c_str(), written, loader(problem.a), loader(problem.b),
                        first_epilogue(problem, choice.split), problem.cuts != Cuts::Nothing, arguments...);
  };
  const bool stores_in_bulk = choice.split.count > 1 ? problem.shape.n * c10::elementSize(written) % kWidestAccess == 0
                                                     : problem.has_plain_rows;
  return {.kernel = choice.config->on_warpgroups ? kernel(kOnWarpgroups, stores_in_bulk) : kernel(kTiled),
          .bm = choice.config->bm,
          .bn = choice.config->bn,
          .threads = choice.config->threads,
          .split = choice.split,
          .tensor_core_products = choice.config->tensor_core_products,
          .on_warpgroups = choice.config->on_warpgroups};
}

}  // namespace

MatmulPlan plan_matmul(const MatmulProblem& problem, c10::function_ref<void(const MatmulPlan&)> trial) {
  const DeviceProfile::Gemm& profile = current_profile().gemm;
  if (profile.direct) return direct(problem);
  const TiledGemm gemm{
      .kernel = problem.cuts == Cuts::Nothing ? "matmul" : "grouped matmul",
      .dtype = problem.dtype,
      .precision = problem.precision,
      .shape = problem.shape,
      .unaligned = !problem.a.aligned || !problem.b.aligned,
      .max_splits = problem.cuts == Cuts::Nothing ? profile.split_k.max_splits : 1,
      .variant = {problem.a.row_major, problem.a.aligned, problem.b.row_major, problem.b.aligned},
      // The copy engine cannot stop at the end of a group's k.
      .a = tile_source(problem.dtype, problem.a.aligned && problem.cuts != Cuts::K, problem.a.row_major),
      .b = tile_source(problem.dtype, problem.b.aligned, !problem.b.row_major)};
  // With three or four rows, GEMV's arithmetic is slower than Hopper's memory.
  if (problem.shape.m <= 2 || (problem.shape.m <= kMaxGemvRows && !suits_warpgroups(gemm))) return gemv(problem);
  const auto kernel = [&](const TileChoice& choice) -> Kernel& { return *tiled(problem, choice).kernel; };
  return tiled(problem, select_tiles(gemm, kernel, [&](const TileChoice& choice) { trial(tiled(problem, choice)); }));
}

Kernel& split_k_reduction(const MatmulProblem& problem) {
  return instantiate(kReduceSplits, problem.result, epilogue(problem, problem.activation));
}

}  // namespace ingot
