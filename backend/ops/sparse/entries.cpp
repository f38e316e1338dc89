// Ops that merge or match the entries of sparse tensors, by sorting and indexing on the device.
#include "generated/ops/sparse/entries.h"

#include <ATen/ExpandUtils.h>
#include <ATen/native/DispatchStub.h>
#include <ATen/native/SparseTensorUtils.h>
#include <ATen/ops/_sparse_broadcast_to.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/_unique2.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/result_type.h>
#include <ATen/ops/searchsorted.h>

#include "backend/device/fallback.h"
#include "backend/device/layouts.h"
#include "backend/op.h"
#include "backend/ops/sparse/sparse.h"

// PyTorch exports this, and does not install its header.
namespace at::native {
using flatten_indices_fn = Tensor (*)(const Tensor&, IntArrayRef);
DECLARE_DISPATCH(flatten_indices_fn, flatten_indices_stub)
}  // namespace at::native

namespace ingot {
namespace {

// Each entry's place in row-major order.
Tensor flatten_indices(const Tensor& indices, IntArrayRef sizes) {
  Tensor places = indices.new_zeros({indices.size(1)});
  for (int64_t axis = 0; axis < indices.size(0); ++axis) places = indices[axis].add(places, sizes[axis]);
  return places;
}

Tensor places_of(const Tensor& coo) {
  return flatten_indices(coo._indices(), coo.sizes());
}

Tensor like(const Tensor& coo, const Tensor& indices, const Tensor& values, bool is_coalesced) {
  return at::_sparse_coo_tensor_unsafe(indices, values, coo.sizes(), values.options().layout(at::kSparse),
                                       is_coalesced);
}

// For indexing a dense tensor that has one more leading axis, so that there is an index without sparse axes too.
c10::List<std::optional<Tensor>> subscripts(const Tensor& coo) {
  c10::List<std::optional<Tensor>> list{coo._indices().new_zeros({1}).expand({coo._nnz()})};
  for (Tensor& index : coo._indices().unbind()) list.push_back(std::move(index));
  return list;
}

void check_same_shape(const char* op, const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.sizes() == b.sizes(), op, ": expected operands of one shape, but got ", a.sizes(), " and ", b.sizes());
  TORCH_CHECK(!a.is_sparse() || !b.is_sparse() || a.sparse_dim() == b.sparse_dim(), op,
              ": expected operands with as many sparse dimensions, but got ", a.sparse_dim(), " and ", b.sparse_dim());
}

struct Matches {
  Tensor found;   // for each entry that was looked for
  Tensor values;  // arbitrary where none was found
};

Matches look_up(const Tensor& table, const Tensor& entries) {
  const Tensor sorted = table.coalesce();
  if (sorted._nnz() == 0) {
    return {entries._indices().new_zeros({entries._nnz()}, at::kBool),
            sorted._values().new_zeros(entries._values().sizes())};
  }
  const Tensor places = places_of(sorted);
  const Tensor wanted = places_of(entries);
  const Tensor nearest = at::searchsorted(places, wanted).clamp_max(sorted._nnz() - 1);
  return {places.index_select(0, nearest).eq(wanted), sorted._values().index_select(0, nearest)};
}

Tensor intersect(const Tensor& a, const Tensor& b) {
  check_same_shape("mul", a, b);
  const Tensor entries = a.coalesce();
  const auto [found, values] = look_up(b, entries);
  const Tensor kept = found.nonzero().squeeze(1);
  return like(a, entries._indices().index_select(1, kept), entries._values().mul(values).index_select(0, kept), true);
}

Tensor scale(const Tensor& coo, const Tensor& dense) {
  if (dense.dim() == 0) return like(coo, coo._indices().clone(), coo._values().mul(dense), coo.is_coalesced());
  const at::DimVector sizes = at::infer_size_dimvector(coo.sizes(), dense.sizes());
  const Tensor entries = coo.sizes().equals(sizes) ? coo : at::_sparse_broadcast_to(coo, sizes);
  const Tensor factors = dense.expand(sizes).unsqueeze(0).index(subscripts(entries));
  return like(entries, entries._indices().clone(), entries._values().mul(factors), entries.is_coalesced());
}

// The model's layout, and for a compressed one its blocks and dense axes.
Tensor in_layout_of(const Tensor& model, const Tensor& coo) {
  if (model.is_sparse()) return coo;
  const bool has_blocks = model.layout() == at::kSparseBsr || model.layout() == at::kSparseBsc;
  const Tensor values = model.values();
  const int64_t batches = model.dim() - 2 - model.dense_dim();
  const at::OptionalIntArrayRef blocks =
      has_blocks ? at::OptionalIntArrayRef(values.sizes().slice(batches + 1, 2)) : std::nullopt;
  if (batches > 0) return coo.to_dense().to_sparse(model.layout(), blocks, model.dense_dim());
  return coo.to_sparse(model.layout(), blocks);
}

}  // namespace

Tensor& sparse::assign(const char* op, Tensor& out, const Tensor& result) {
  TORCH_CHECK(c10::canCast(result.scalar_type(), out.scalar_type()), op, ": the result is ", result.scalar_type(),
              ", which cannot be cast to the output's ", out.scalar_type());
  TORCH_CHECK(out.layout() == result.layout(), op, ": the result is ", result.layout(), ", but the output is ",
              out.layout());
  write_back(result.to(out.scalar_type()), out);
  return out;
}

Tensor sparse::coalesce(const Tensor& self) {
  if (self._nnz() < 2) return self.clone()._coalesced_(true);
  const DeviceScope scope(self);
  const auto [places, targets, counts] = at::_unique2(places_of(self), true, true);
  at::DimVector sizes(self._values().sizes());
  sizes[0] = places.size(0);
  const Tensor indices = self._indices().new_empty({self.sparse_dim(), sizes[0]});
  return like(self, indices.index_copy_(1, targets, self._indices()),
              self._values().new_zeros(sizes).index_put_({targets}, self._values(), true), true);
}

// As on CUDA, the sum of two COO tensors holds the entries of both until they outnumber its elements.
Tensor& sparse::add(const Tensor& self, const Tensor& other, const Scalar& alpha, Tensor& out) {
  TORCH_CHECK(other.layout() != at::kStrided, "add(sparse, dense) is not supported. Use add(dense, sparse) instead.");
  const DeviceScope scope(self);
  const ScalarType dtype = at::result_type(self, other);
  const Tensor addend = to_coo(other);
  Tensor values = addend._values().to(dtype);
  if (!alpha.equal(1)) values = values.new_zeros({}).add(values, alpha);
  if (self.layout() == at::kStrided) {
    check_same_shape("add", self, addend);
    const Tensor sum = self.to(dtype, false, !out.is_same(self));
    sum.unsqueeze(0).index_put_(subscripts(addend), values, true);
    return sum.is_same(out) ? out : assign("add", out, sum);
  }
  const Tensor first = to_coo(self);
  check_same_shape("add", first, addend);
  const Tensor sum = like(first, at::cat({first._indices(), addend._indices()}, 1),
                          at::cat({first._values().to(dtype), values}), false);
  return assign("add", out, in_layout_of(self, sum._nnz() > sum.numel() ? sum.coalesce() : sum));
}

Tensor& sparse::multiply(const Tensor& self, const Tensor& other, Tensor& out) {
  const DeviceScope scope(self, other);
  const auto as_factor = [](const Tensor& tensor) {
    return tensor.is_sparse() && tensor.dim() == 0 ? tensor.to_dense() : tensor;
  };
  const bool self_leads = self.is_sparse() && (self.dim() > 0 || !other.is_sparse() || other.dim() == 0);
  const Tensor& coo = self_leads ? self : other;
  const Tensor factor = as_factor(self_leads ? other : self);
  TORCH_CHECK(coo.is_sparse(), "mul: a sparse output needs a sparse operand");
  return assign("mul", out, factor.is_sparse() ? intersect(coo, factor) : scale(coo, factor));
}

Tensor sparse::mask(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.is_sparse(), "sparse_mask: a COO tensor takes a COO mask, but got ", mask.layout());
  check_same_shape("sparse_mask", self, mask);
  if (self.is_same(mask)) return self;
  const DeviceScope scope(self);
  Tensor values;
  if (self.is_sparse()) {
    const Matches matches = look_up(self, mask);
    at::DimVector sizes(matches.values.dim(), 1);
    sizes[0] = mask._nnz();
    values = matches.values.masked_fill(matches.found.logical_not().view(sizes), 0);
  } else {
    values = self.unsqueeze(0).index(subscripts(mask));
  }
  return like(mask, mask._indices().clone(), values, mask.is_coalesced());
}

INGOT_STUB("_to_sparse _to_sparse_csr _to_sparse_csc _to_sparse_bsr _to_sparse_bsc", flatten_indices_stub,
           flatten_indices);

INGOT_IMPL(_convert_indices_from_coo_to_csr, out)(const Tensor& self, int64_t size, bool, const Tensor& out) {
  out.copy_(at::searchsorted(self.reshape({-1}).contiguous(), at::arange(size + 1, self.options())));
}

// The result's rows are the batch's indices, and then each entry's row and column.
INGOT_IMPL(_convert_indices_from_csr_to_coo, out)
(const Tensor& crow_indices, const Tensor& col_indices, bool, bool transpose, const Tensor& out) {
  if (out.numel() == 0) return;
  const int64_t batches = crow_indices.dim() - 1;
  const Tensor entries = at::arange(col_indices.size(-1), crow_indices.options()).expand_as(col_indices).contiguous();
  const Tensor rows = at::searchsorted(crow_indices.slice(-1, 1).contiguous(), entries, false, /*right=*/true);
  out[batches + (transpose ? 1 : 0)].copy_(rows.flatten());
  out[batches + (transpose ? 0 : 1)].copy_(col_indices.flatten());
  for (int64_t axis = 0; axis < batches; ++axis) {
    out[axis].view(col_indices.sizes()).movedim(axis, -1).copy_(at::arange(col_indices.size(axis), out.options()));
  }
}

INGOT_LIST_OPS(Sparse);
INGOT_LIST_OPS(SparseCsr);

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, m) {
  using torch::CppFunction;
  register_layout(m, c10::DispatchKey::SparseCPU, kSparseOps,
                  {{"_coalesce", CppFunction(&sparse::coalesce)},
                   {"add.out", CppFunction(&sparse::add)},
                   {"mul.out", CppFunction(&sparse::multiply)},
                   {"sparse_mask", CppFunction(&sparse::mask)},
                   {"_sparse_mask_projection", cpu_kernel(c10::DispatchKey::SparseCPU, /*is_shared=*/false)},
                   {"addmm", CppFunction(&sparse::addmm)},
                   {"addmm_", CppFunction(&sparse::addmm_)},
                   {"addmm.out", CppFunction(&sparse::addmm_out)}});
}

TORCH_LIBRARY_IMPL(aten, SparseCsrPrivateUse1, m) {
  using torch::CppFunction;
  register_layout(m, c10::DispatchKey::SparseCsrCPU, kSparseCsrOps,
                  {{"add.out", CppFunction(&sparse::add)},
                   {"addmm.out", CppFunction(&sparse::addmm_out)},
                   {"addmv.out", CppFunction(&sparse::addmv_out)},
                   {"sparse_sampled_addmm", CppFunction(&sparse::sampled_addmm)}});
}

}  // namespace ingot
