#include <ATen/native/ReduceAllOps.h>
#include <ATen/native/ReduceOps.h>
#include <ATen/native/TensorCompare.h>

#include "backend/engines/reduce/reduction.h"
#include "backend/op.h"
#include "backend/torch_version.h"
#include "generated/ops/reduce/reduce.h"

namespace ingot {
namespace {

constexpr DTypes kOrdered = kReals | kBools;
constexpr Reducer kNanSum{"nansum", "NanSum", kAllDTypes};
constexpr Reducer kMean{"mean", "Mean", kAllDTypes};
constexpr Reducer kAll{"all", "All", kAllDTypes};
constexpr Reducer kAny{"any", "Any", kAllDTypes};
constexpr Reducer kMax{"max", "Max", kOrdered};
constexpr Reducer kMin{"min", "Min", kOrdered};
constexpr Reducer kArgMax{"argmax", "ArgMax", kOrdered};
constexpr Reducer kArgMin{"argmin", "ArgMin", kOrdered};
constexpr Reducer kXorSum{"hash_tensor", "XorSum", kOrdered};
constexpr Reducer kVar{"var", "Var", kInexact};
constexpr Reducer kStd{"std", "Std", kInexact};

template <const Reducer& kReducer>
void reduce_iterator(TensorIterator& iter) {
  reduce(kReducer, iter);
}

template <const Reducer& kReducer>
void reduce_everything(Tensor& result, const Tensor& self) {
  reduce(kReducer, self, DimSet().set(), result);
}

template <const Reducer& kReducer>
void reduce_with_indices(const Tensor& values, const Tensor& indices, const Tensor& self, int64_t dim, bool) {
  reduce(kReducer, self, reduced_dims(self, dim), indices, values);
}

void min_and_max(const Tensor& self, int64_t dim, bool, Tensor& min, Tensor& max) {
  reduce(kMinMax, self, reduced_dims(self, dim), min, max);
}

void min_and_max_of_all(const Tensor& self, Tensor& min, Tensor& max) {
  TORCH_CHECK(self.numel() > 0, "aminmax: cannot compute aminmax over an empty dimension");
  reduce(kMinMax, self, DimSet().set(), min, max);
}

void norm(TensorIterator& iter, const Scalar& order) {
  reduce(norm_reducer(order.toDouble()), iter, order.toDouble());
}

double reduced_count(const Tensor& self, DimSet dims) {
  double count = 1;
  for (int64_t dim = 0; dim < self.dim(); ++dim) count *= dims[dim] ? static_cast<double>(self.size(dim)) : 1;
  return count;
}

// The variance or the standard deviation, and the mean if asked for.
std::tuple<Tensor, Tensor> variance_and_mean(const Reducer& reducer, const Tensor& self, at::OptionalIntArrayRef dim,
                                             const std::optional<Scalar>& correction, bool keepdim, bool with_mean) {
  TORCH_CHECK(kInexact.contains(self.scalar_type()), reducer.op,
              ": std and var only support floating point and complex dtypes");
  const DimSet dims = reduced_dims(self, dim);
  const double divisor = reduced_count(self, dims) - (correction ? correction->toDouble() : 1);
  if (divisor <= 0) {
    TORCH_WARN(reducer.op, "(): degrees of freedom is <= 0. The correction should be less than the number of elements ",
               "reduced into each result.");
  }
  const at::DimVector shape = reduced_shape(self, dims, keepdim);
  Tensor result = at::empty(shape, self.options().dtype(c10::toRealValueType(self.scalar_type())));
  Tensor mean = with_mean ? at::empty(shape, self.options()) : Tensor();
  reduce(reducer, self, dims, result, mean, std::max(divisor, 0.0));
  return {std::move(result), std::move(mean)};
}

Tensor& spread_out(const Reducer& reducer, const Tensor& self, at::OptionalIntArrayRef dim,
                   const std::optional<Scalar>& correction, bool keepdim, Tensor& out) {
  const Tensor result = std::get<0>(variance_and_mean(reducer, self, dim, correction, keepdim, false));
  TORCH_CHECK(c10::canCast(result.scalar_type(), out.scalar_type()), reducer.op, ": result type ", result.scalar_type(),
              " can't be cast to the desired output type ", out.scalar_type());
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

}  // namespace

INGOT_STUB("nansum", nansum_stub, reduce_iterator<kNanSum>);
INGOT_STUB("prod", prod_stub, reduce_iterator<kProd>);
INGOT_STUB("all", and_stub, reduce_iterator<kAll>);
INGOT_STUB("any", or_stub, reduce_iterator<kAny>);
INGOT_STUB("amax", max_values_stub, reduce_iterator<kMax>);
INGOT_STUB("amin", min_values_stub, reduce_iterator<kMin>);
INGOT_STUB("argmax", argmax_stub, reduce_iterator<kArgMax>);
INGOT_STUB("argmin", argmin_stub, reduce_iterator<kArgMin>);
INGOT_STUB("max", max_all_stub, reduce_everything<kMax>);
INGOT_STUB("min", min_all_stub, reduce_everything<kMin>);
INGOT_STUB("max.dim_max", max_stub, reduce_with_indices<kArgMax>);
INGOT_STUB("min.dim_min", min_stub, reduce_with_indices<kArgMin>);
INGOT_STUB("aminmax _aminmax", aminmax_stub, min_and_max);
INGOT_STUB("aminmax", aminmax_allreduce_stub, min_and_max_of_all);
INGOT_STUB("norm linalg_vector_norm", norm_stub, norm);

// Older versions compose it from other ops, if they have it.
#if INGOT_TORCH_AT_LEAST(2, 13)
INGOT_STUB("linalg__powsum", powsum_stub, [](TensorIterator& iter, const Scalar& order) {
  const double p = order.toDouble();
  const char* general = p == 2 ? "SquareSum" : "PowerSum";
  reduce({"linalg._powsum", p == 1 ? "Norm1" : general, kInexact}, iter, p);
});
#endif

// PyTorch's own sum and mean would first copy the input to the result's dtype, which for a mask is 8 times its size.
INGOT_IMPL(sum, IntList_out)
(const Tensor& self, at::OptionalIntArrayRef dim, bool, std::optional<ScalarType>, const Tensor& out) {
  reduce(kSum, self, reduced_dims(self, dim), out);
}

INGOT_IMPL(mean, out)
(const Tensor& self, at::OptionalIntArrayRef dim, bool, std::optional<ScalarType>, const Tensor& out) {
  check_dtype("mean", out.scalar_type(), kInexact);
  const DimSet dims = reduced_dims(self, dim);
  reduce(kMean, self, dims, out, {}, reduced_count(self, dims));
}

INGOT_IMPL(hash_tensor, out)(const Tensor& self, IntArrayRef dim, bool, int64_t mode, const Tensor& out) {
  TORCH_CHECK(mode == 0, "Unknown hash_tensor mode: ", mode);
  reduce(kXorSum, self, reduced_dims(self, dim), out);
}

INGOT_IMPL(count_nonzero, dim_IntList)(const Tensor& self, IntArrayRef dim) {
  const DimSet dims = reduced_dims(self, dim);
  Tensor result = at::empty(reduced_shape(self, dims, false), self.options().dtype(at::kLong));
  reduce(kCountNonzero, self, dims, result);
  return result;
}

INGOT_IMPL(var, correction)
(const Tensor& self, at::OptionalIntArrayRef dim, const std::optional<Scalar>& correction, bool keepdim) {
  return std::get<0>(variance_and_mean(kVar, self, dim, correction, keepdim, false));
}

INGOT_IMPL(std, correction)
(const Tensor& self, at::OptionalIntArrayRef dim, const std::optional<Scalar>& correction, bool keepdim) {
  return std::get<0>(variance_and_mean(kStd, self, dim, correction, keepdim, false));
}

INGOT_IMPL(var, correction_out)
(const Tensor& self, at::OptionalIntArrayRef dim, const std::optional<Scalar>& correction, bool keepdim, Tensor& out) {
  return spread_out(kVar, self, dim, correction, keepdim, out);
}

INGOT_IMPL(std, correction_out)
(const Tensor& self, at::OptionalIntArrayRef dim, const std::optional<Scalar>& correction, bool keepdim, Tensor& out) {
  return spread_out(kStd, self, dim, correction, keepdim, out);
}

INGOT_IMPL(var_mean, correction)
(const Tensor& self, at::OptionalIntArrayRef dim, const std::optional<Scalar>& correction, bool keepdim) {
  return variance_and_mean(kVar, self, dim, correction, keepdim, true);
}

INGOT_IMPL(std_mean, correction)
(const Tensor& self, at::OptionalIntArrayRef dim, const std::optional<Scalar>& correction, bool keepdim) {
  return variance_and_mean(kStd, self, dim, correction, keepdim, true);
}

INGOT_IMPL(trace)(const Tensor& self) {
  TORCH_CHECK(self.dim() == 2, "trace: expected a matrix, but got tensor with dim ", self.dim());
  return self.diagonal().sum();
}

}  // namespace ingot
