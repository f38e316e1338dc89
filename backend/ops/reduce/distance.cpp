// cdist and pdist. For large Euclidean distances PyTorch's cdist uses matmul instead, and does not come here.
#include "generated/ops/reduce/distance.h"

#include <ATen/ExpandUtils.h>

#include <cmath>

#include "backend/launch/checks.h"
#include "backend/launch/rows.h"
#include "backend/op.h"
#include "backend/tuning/flops.h"
#include "kernels/reduce/distance_params.h"

namespace ingot {
namespace {

const KernelTemplate kForward("reduce/distance.metal", "distances");
const KernelTemplate kBackward("reduce/distance.metal", "distances_backward");

const char* norm_of(double p) {
  if (p == 0) return "Hamming";
  if (p == 1) return "Manhattan";
  if (p == 2) return "Euclidean";
  if (std::isinf(p)) return "Chebyshev";
  return p < 1 ? "MinkowskiSmallP" : "MinkowskiLargeP";
}

Tensor with_batch(const Tensor& matrices, IntArrayRef batch) {
  at::DimVector sizes(batch);
  sizes.append({matrices.size(-2), matrices.size(-1)});
  return matrices.expand(sizes).contiguous();
}

class Distances {
 public:
  // `condensed` keeps only the pairs above the diagonal, in a vector.
  Distances(const char* op, const Tensor& x, const Tensor& y, double p, bool condensed)
      : op_(op), p_(p), condensed_(condensed) {
    TORCH_CHECK(x.dim() >= 2 && y.dim() >= 2, op, " only supports at least 2D tensors, got: ", x.dim(), "D and ",
                y.dim(), "D");
    TORCH_CHECK(!condensed || x.dim() == 2, op, " only supports 2D tensors, got: ", x.dim(), "D");
    TORCH_CHECK(x.size(-1) == y.size(-1), op, ": X1 and X2 must have the same number of columns. X1: ", x.size(-1),
                " X2: ", y.size(-1));
    TORCH_CHECK(x.is_floating_point(), op, " only supports floating-point dtypes, X1 got: ", x.scalar_type());
    TORCH_CHECK(p >= 0, op, " only supports non-negative p values");
    check_dtype(op, x.scalar_type(), kFloats);
    check_scalar_type(op, "X2", y, x.scalar_type());
    sizes_ = at::infer_size_dimvector(x.sizes().slice(0, x.dim() - 2), y.sizes().slice(0, y.dim() - 2));
    x_ = with_batch(x, sizes_);
    y_ = condensed ? x_ : with_batch(y, sizes_);
    pairs_ = c10::multiply_integers(sizes_) * x.size(-2) * y.size(-2);
    if (condensed) {
      sizes_.push_back(x.size(0) * (x.size(0) - 1) / 2);
    } else {
      sizes_.append({x.size(-2), y.size(-2)});
    }
  }

  Tensor forward() const {
    Tensor out = at::empty(sizes_, x_.options());
    if (out.numel() == 0 || x_.size(-1) == 0) return out.zero_();
    run(kForward, {pairs_, x_.size(-1), 1}, reads(x_), reads(y_), writes(out));
    return out;
  }

  // Of the first operand, after broadcasting.
  Tensor backward(const Tensor& grad, const Tensor& distances) const {
    Tensor out = at::empty(x_.sizes(), x_.options());
    for (const Tensor* given : {&grad, &distances}) {
      check_scalar_type(op_, "the distances and their gradient", *given, x_.scalar_type());
      TORCH_CHECK(given->sizes() == IntArrayRef(sizes_), op_, ": expected distances and a gradient of shape ",
                  IntArrayRef(sizes_), " but got ", given->sizes());
    }
    if (out.numel() == 0 || grad.numel() == 0 || p_ == 0) return out.zero_();
    run(kBackward, {out.numel() / x_.size(-1), y_.size(-2), x_.size(-1)}, reads_dense(grad), reads(x_), reads(y_),
        reads_dense(distances), writes(out));
    return out;
  }

 private:
  // Each row of `sums` is one team's terms.
  template <class... Operands>
  void run(const KernelTemplate& kernel, const RowShape& sums, const Operands&... operands) const {
    const RowLaunch plan = plan_rows(sums, 1);
    constexpr int64_t kCostOfTerm = 16;  // in multiply-adds: two loads and a power, with no tiling
    const Grid grid =
        plan.grid.with_flops(multiply_add_flops(x_.scalar_type(), {sums.rows(), sums.length, kCostOfTerm}));
    with_index_type(std::max({pairs_, x_.numel(), y_.numel()}), [&]<class Index>(Index) {
      const DistanceParams<Index> params{.p = real_argument(p_),
                                         .rows = make_divider<Index>(x_.size(-2)),
                                         .others = make_divider<Index>(y_.size(-2)),
                                         .columns = make_divider<Index>(x_.size(-1)),
                                         .teams = static_cast<Index>(sums.rows()),
                                         .team_size = plan.params.team_size,
                                         .condensed = condensed_};
      launch(kernel(x_.scalar_type(), norm_of(p_), index_type(sizeof(Index) == 8)), grid, operands..., params);
    });
  }

  const char* op_;
  double p_;
  bool condensed_;
  Tensor x_;
  Tensor y_;
  at::DimVector sizes_;  // of the result
  int64_t pairs_;
};

}  // namespace

INGOT_IMPL(_cdist_forward)(const Tensor& x1, const Tensor& x2, double p, std::optional<int64_t> compute_mode) {
  const int64_t mode = compute_mode.value_or(0);
  TORCH_CHECK(mode >= 0 && mode <= 2, "cdist: possible modes: 0, 1, 2, but was: ", mode);
  return Distances("cdist", x1, x2, p, false).forward();
}

INGOT_IMPL(_cdist_backward)(const Tensor& grad, const Tensor& x1, const Tensor& x2, double p, const Tensor& cdist) {
  return Distances("cdist", x1, x2, p, false).backward(grad, cdist);
}

INGOT_IMPL(_pdist_forward)(const Tensor& self, double p) {
  return Distances("pdist", self, self, p, true).forward();
}

INGOT_IMPL(_pdist_backward)(const Tensor& grad, const Tensor& self, double p, const Tensor& pdist) {
  return Distances("pdist", self, self, p, true).backward(grad, pdist);
}

}  // namespace ingot
