#include "backend/engines/gemm/matmul_plan.h"

#include <ATen/OpMathType.h>

#include <algorithm>

#include "backend/launch/teams.h"

namespace ingot {
namespace {

const KernelTemplate kTiled("gemm/tiled.metal", "matmul_tiled");
const KernelTemplate kVectorColumns("gemm/vector.metal", "matmul_vector_columns");
const KernelTemplate kVectorRows("gemm/vector.metal", "matmul_vector_rows");
const KernelTemplate kDirect("gemm/direct.metal", "matmul_direct");

constexpr int64_t kMaxVectorRows = 4;

int64_t width(const MatmulProblem& problem, OperandLayout operand) {
  return operand.wide ? kWidestAccess / static_cast<int64_t>(c10::elementSize(problem.dtype)) : 1;
}

ScalarType written(const MatmulProblem& problem, Split split) {
  return split.count > 1 ? at::toOpMathType(problem.dtype) : problem.result;
}

// A plan without its kernel.
MatmulPlan untiled(const ProductShape& shape, int64_t rows, int64_t columns, int64_t threads, int64_t least_terms) {
  const int64_t tiles = ceil_div(shape.m, rows) * ceil_div(shape.n, columns);
  return {nullptr, tiles, threads, split_to_fill(tiles * shape.batch, shape.k, least_terms)};
}

MatmulPlan direct(const MatmulProblem& problem) {
  struct Block {
    int64_t rows, columns, terms;
  };
  const int64_t m = problem.shape.m;
  const auto [rows, columns, terms] = m == 1 ? Block{1, 1, 16} : m <= 8 ? Block{8, 1, 8} : Block{16, 2, 4};
  MatmulPlan plan = untiled(problem.shape, rows, columns * simd_width(), simd_width(), 256);
  plan.kernel = &kDirect(problem.dtype, written(problem, plan.split), simd_width(), rows, columns, terms);
  return plan;
}

// A row times a tall, narrow matrix makes few threadgroups, so each needs the threads to ask for all its terms at once.
int64_t vector_threads(const MatmulProblem& problem) {
  constexpr int64_t kBytesPerThread = 32;  // of threadgroup memory
  const ProductShape& shape = problem.shape;
  const DeviceProperties& device = current_properties();
  const bool is_tall = problem.b.row_major && shape.m == 1 && shape.k > 1024 && shape.batch * shape.n <= 2048;
  const bool is_roomy =
      device.max_threads_per_threadgroup >= 1024 && device.target.threadgroup_bytes >= 1024 * kBytesPerThread;
  return is_tall && is_roomy ? 1024 : std::min<int64_t>(device.max_threads_per_threadgroup, 256);
}

MatmulPlan by_vectors(const MatmulProblem& problem) {
  constexpr int64_t kMinTerms = 4096;
  const int64_t rows = problem.shape.m == 1 ? 1 : kMaxVectorRows;
  const int64_t threads = vector_threads(problem);
  const int64_t b_width = std::min<int64_t>(width(problem, problem.b), 8);
  if (problem.b.row_major) {
    // Narrow strips make enough threadgroups out of a small matrix.
    const int64_t across = (problem.shape.n > 4096 ? 32 : 16) / std::max<int64_t>(b_width, 2);
    MatmulPlan plan = untiled(problem.shape, rows, across * b_width, threads, kMinTerms);
    plan.kernel = &kVectorRows(problem.dtype, written(problem, plan.split), rows, b_width, across, threads);
    return plan;
  }
  const int64_t lanes = std::min<int64_t>(simd_width(), problem.shape.k > 16 * b_width ? 32 : 8);
  const int64_t a_width = problem.a.row_major && problem.a.wide ? b_width : 1;
  MatmulPlan plan = untiled(problem.shape, rows, threads / lanes, threads, kMinTerms);
  plan.kernel = &kVectorColumns(problem.dtype, written(problem, plan.split), rows, b_width, a_width, lanes, threads);
  return plan;
}

MatmulPlan by_tiles(const MatmulProblem& problem, const TilePlan& plan) {
  const Tiling& tiling = *plan.tiling;
  Kernel& kernel = kTiled(tiling.type.c_str(), problem.dtype, written(problem, plan.split), problem.a.row_major,
                          problem.b.row_major, problem.a.wide, problem.b.wide);
  return {&kernel, plan.tiles(problem.shape), tiling.threads, plan.split};
}

}  // namespace

MatmulPlan plan_matmul(const MatmulProblem& problem, c10::function_ref<void(const MatmulPlan&)> trial) {
  if (prefers_direct_products()) return direct(problem);
  if (problem.shape.m <= kMaxVectorRows) return by_vectors(problem);
  const TiledProduct product{.kernel = "matmul",
                             .dtype = problem.dtype,
                             .precision = problem.precision,
                             .shape = problem.shape,
                             .most_splits = 256,
                             .layout = {problem.a.row_major, problem.a.wide, problem.b.row_major, problem.b.wide}};
  return by_tiles(problem, plan_tiles(product, [&](const TilePlan& plan) { trial(by_tiles(problem, plan)); }));
}

}  // namespace ingot
