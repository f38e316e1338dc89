#include "backend/engines/reduce/scan.h"

#include <ATen/native/ReduceOps.h>

#include "backend/op.h"
#include "generated/ops/reduce/scan.h"

namespace ingot {
namespace {

constexpr Reducer kLastMax{"cummax", "LastArgMax", kReals | kBools};
constexpr Reducer kLastMin{"cummin", "LastArgMin", kReals | kBools};
constexpr Reducer kLogSumExp{"logcumsumexp", "LogSumExp", kInexact};

template <const Reducer& kReducer>
void cumulate(const Tensor& result, const Tensor& self, int64_t dim) {
  scan(kReducer, self, dim, result);
}

void cumulate_extremes(const Reducer& reducer, const Tensor& self, const Tensor& values, const Tensor& indices,
                       int64_t dim) {
  TORCH_CHECK(values.sizes() == self.sizes() && indices.sizes() == self.sizes() &&
                  values.scalar_type() == self.scalar_type() && indices.scalar_type() == at::kLong,
              reducer.op, ": expected values like the input, and int64 indices of its shape");
  scan(reducer, self, dim, values, indices);
}

}  // namespace

INGOT_STUB("cumsum", cumsum_stub, cumulate<kSum>);
INGOT_STUB("cumprod", cumprod_stub, cumulate<kProd>);

INGOT_IMPL(_cummax_helper)(const Tensor& self, Tensor& values, Tensor& indices, int64_t dim) {
  cumulate_extremes(kLastMax, self, values, indices, dim);
}

INGOT_IMPL(_cummin_helper)(const Tensor& self, Tensor& values, Tensor& indices, int64_t dim) {
  cumulate_extremes(kLastMin, self, values, indices, dim);
}

INGOT_IMPL(_logcumsumexp, out)(const Tensor& self, int64_t dim, Tensor& out) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK(out.scalar_type() == self.scalar_type(), "logcumsumexp: expected out to have scalar type ",
              self.scalar_type(), " but got ", out.scalar_type());
  at::native::resize_output(out, self.sizes());
  at::assert_no_internal_overlap(out);
  at::assert_no_partial_overlap(out, self);
  scan(kLogSumExp, self, dim, out);
  return out;
}

INGOT_IMPL(_logcumsumexp)(const Tensor& self, int64_t dim) {
  Tensor out = at::empty(self.sizes(), self.options());
  return op__logcumsumexp_out::impl(self, dim, out);
}

}  // namespace ingot
