// Products of sparse matrices with dense ones. Every layout is first brought to CSR.
#include <ATen/ops/_convert_indices_from_csr_to_coo.h>
#include <ATen/ops/_sparse_csr_tensor_unsafe.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "backend/device/fallback.h"
#include "backend/launch/dtypes.h"
#include "backend/launch/teams.h"
#include "backend/ops/sparse/sparse.h"
#include "kernels/sparse/product_params.h"

namespace ingot {
namespace {

const KernelTemplate kProduct("sparse/product.metal", "sparse_product");

Tensor sparse_times_dense(const Tensor& sparse, const Tensor& dense) {
  const Tensor csr = sparse.layout() == at::kSparseCsr ? sparse : sparse::to_coo(sparse).to_sparse_csr();
  const Tensor terms = dense.resolve_conj().resolve_neg().contiguous();
  const Tensor starts = csr.crow_indices();
  const Tensor columns = csr.col_indices();
  TORCH_CHECK(starts.numel() == csr.size(0) + 1 && columns.numel() == csr.values().numel() &&
                  starts.dtype() == columns.dtype() && DTypes({at::kInt, at::kLong}).contains(starts.scalar_type()),
              "addmm: the indices of the CSR tensor do not fit its shape and values");
  Tensor out = at::empty({csr.size(0), terms.size(1)}, terms.options());
  if (out.numel() == 0) return out;
  int64_t width = pack_width({terms, out});
  if (terms.size(1) % width != 0) width = 1;
  const int64_t packs = terms.size(1) / width;
  const int64_t team_size = std::min<int64_t>(next_power_of_two(packs), kTeamGroupSize);
  const SparseProductParams params{static_cast<uint64_t>(csr.size(0)), static_cast<uint64_t>(csr.size(1)),
                                   static_cast<uint64_t>(packs), static_cast<uint64_t>(columns.numel()),
                                   static_cast<uint32_t>(team_size)};
  const double flops = 2.0 * static_cast<double>(columns.numel()) * static_cast<double>(terms.size(1));
  launch(kProduct(out.scalar_type(), starts.scalar_type(), width), team_grid(out.size(0), team_size).with_flops(flops),
         writes(out), reads_dense(starts), reads_dense(columns), reads_dense(csr.values().resolve_conj().resolve_neg()),
         reads(terms), params, error_sink("addmm"));
  return out;
}

void check_product(const char* op, const Tensor& a, const Tensor& b, int64_t dims) {
  TORCH_CHECK(a.dim() == dims && b.dim() == dims && a.size(-1) == b.size(-2), op, ": shapes ", a.sizes(), " and ",
              b.sizes(), " cannot be multiplied");
  TORCH_CHECK(a.dtype() == b.dtype(), op, ": expected matrices of one dtype, but got ", a.dtype(), " and ", b.dtype());
  TORCH_CHECK(a.device() == b.device(), op, ": Expected all tensors to be on the same device, but found ", a.device(),
              " and ", b.device());
  check_dtype(op, a.scalar_type(), kNumbers);
}

// Where beta is 0, the addend is not read.
Tensor blend(const Tensor& product, const Tensor& addend, const Scalar& beta, const Scalar& alpha) {
  if (!alpha.equal(1)) product.mul_(alpha);
  return beta.equal(0) ? product : product.add_(addend, beta);
}

}  // namespace

Tensor sparse::addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                     const Scalar& alpha) {
  check_product("addmm", mat1, mat2, 2);
  const bool is_left = mat1.layout() != at::kStrided;
  TORCH_CHECK(self.layout() == at::kStrided && is_left == (mat2.layout() == at::kStrided) &&
                  (is_left ? mat1 : mat2).dense_dim() == 0,
              "addmm: expected a dense addend, a dense matrix and a sparse matrix of scalars");
  const DeviceScope scope(mat1);
  const Tensor product = is_left ? sparse_times_dense(mat1, mat2) : sparse_times_dense(mat2.t(), mat1.t()).t();
  return blend(product, self, beta, alpha);
}

Tensor& sparse::addmm_out(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                          const Scalar& alpha, Tensor& out) {
  const auto is_dense = [](const Tensor& tensor) { return tensor.layout() == at::kStrided; };
  if (is_dense(self) && is_dense(mat1) != is_dense(mat2))
    return assign("addmm", out, addmm(self, mat1, mat2, beta, alpha));
  const auto on_cpu = [](const Tensor& tensor) { return tensor.cpu(); };
  note_fallback("aten::addmm", "two sparse matrices on the ingot device");
  return assign("addmm", out, on_cpu(self).addmm(on_cpu(mat1), on_cpu(mat2), beta, alpha).to(out.device()));
}

Tensor& sparse::addmm_(Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta, const Scalar& alpha) {
  return self.copy_(addmm(self, mat1, mat2, beta, alpha));
}

Tensor& sparse::addmv_out(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
                          const Scalar& alpha, Tensor& out) {
  return assign("addmv", out, addmm(self.unsqueeze(-1), mat, vec.unsqueeze(-1), beta, alpha).squeeze(1));
}

Tensor sparse::sampled_addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                             const Scalar& alpha) {
  constexpr const char* kOp = "sampled_addmm";
  check_product(kOp, mat1, mat2, std::max<int64_t>(mat1.dim(), 2));
  at::DimVector sizes(mat1.sizes());
  sizes.back() = mat2.size(-1);
  TORCH_CHECK(self.layout() == at::kSparseCsr && self.dense_dim() == 0 && self.dtype() == mat1.dtype() &&
                  self.sizes().equals(IntArrayRef(sizes).slice(self.dim() == 2 ? sizes.size() - 2 : 0)),
              kOp, ": expected a CSR tensor of shape ", IntArrayRef(sizes), " and dtype ", mat1.dtype());
  const DeviceScope scope(self);
  const auto for_each_matrix = [&](const Tensor& part) {
    at::DimVector expanded(sizes.begin(), sizes.end() - 2);
    expanded.push_back(part.size(-1));
    return part.expand(expanded).clone(at::MemoryFormat::Contiguous);
  };
  const Tensor starts = for_each_matrix(self.crow_indices());
  const Tensor columns = for_each_matrix(self.col_indices());
  const Tensor rows = at::_convert_indices_from_csr_to_coo(starts, columns)[-2].view(columns.sizes());
  const Tensor left = mat1.take_along_dim(rows.unsqueeze(-1), -2);
  const Tensor right = mat2.mT().take_along_dim(columns.to(at::kLong).unsqueeze(-1), -2);
  const Tensor values = blend(left.mul(right).sum(-1, false, self.scalar_type()), self.values(), beta, alpha);
  return at::_sparse_csr_tensor_unsafe(starts, columns, values, sizes, self.options());
}

}  // namespace ingot
