#include "backend/engines/reduce/reduction.h"

#include <ATen/WrapDimUtilsMulti.h>

#include <cmath>

#include "backend/engines/reduce/pass.h"
#include "backend/launch/opmath.h"

namespace ingot {
namespace {

// The loader's inputs have one shape, and the results have it with or without the reduced dimensions.
ReduceAxes axes_of(const ReduceLoader& loader, DimSet dims, const Tensor& result, const Tensor& second) {
  const Tensor& input = loader.first;
  ReduceAxes axes;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    Axis axis{input.size(dim), {input.stride(dim), loader.second ? loader.second->stride(dim) : 0}};
    if (!dims[dim]) {
      const auto stride = [&](const Tensor& tensor) {
        if (!tensor.defined()) return int64_t{0};
        return tensor.stride(tensor.dim() == input.dim() ? dim : static_cast<int64_t>(axes.kept.size()));
      };
      axis.strides[loader.inputs()] = stride(result);
      axis.strides[loader.inputs() + 1] = stride(second);
    }
    (dims[dim] ? axes.reduced : axes.kept).push_back(axis);
  }
  return axes;
}

void reduce_loaded(const Reducer& reducer, const ReduceLoader& loader, DimSet dims, const Tensor& result,
                   const Tensor& second, double argument) {
  const ScalarType stored = loader.first.scalar_type();
  check_dtype(reducer.op, stored, reducer.dtypes);
  check_dtype(reducer.op, result.scalar_type(), kAllDTypes);
  if (result.numel() == 0) return;
  const TypedReducer typed{.functor = reducer.functor,
                           .input = loader.kind == ReduceLoader::Kind::Fused ? opmath(stored) : stored,
                           .result = result.scalar_type(),
                           .argument = argument};
  run_reduction(typed, loader, {ReduceEpilogue::Kind::Results, result, &second}, axes_of(loader, dims, result, second));
}

}  // namespace

Reducer norm_reducer(double p) {
  const auto functor = [p] {
    if (std::isinf(p)) return p > 0 ? "NormMax" : "NormMin";
    if (p == 0) return "CountNonzero";
    if (p == 1) return "Norm1";
    if (p == 2) return "Norm2";
    return std::abs(p) <= 1 ? "NormSmallP" : "NormLargeP";
  };
  return {"norm", functor(), kInexact};
}

DimSet reduced_dims(const Tensor& input, at::OptionalIntArrayRef dims) {
  if (dims.has_value() && !dims->empty()) return at::dim_list_to_bitset(dims, input.dim());
  return at::dim_list_to_bitset(std::nullopt, input.dim());
}

at::DimVector reduced_shape(const Tensor& input, DimSet dims, bool keepdim) {
  at::DimVector shape;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    if (!dims[dim] || keepdim) shape.push_back(dims[dim] ? 1 : input.size(dim));
  }
  return shape;
}

void reduce(const Reducer& reducer, const Tensor& input, DimSet dims, const Tensor& result, const Tensor& second,
            double argument) {
  reduce_loaded(reducer, {ReduceLoader::Kind::Elements, input}, dims, result, second, argument);
}

void reduce_fused(const Reducer& reducer, const char* functor, const Tensor& a, const Tensor& b, DimSet dims,
                  const Tensor& result) {
  TORCH_INTERNAL_ASSERT(a.sizes() == b.sizes() && a.scalar_type() == b.scalar_type());
  reduce_loaded(reducer, {ReduceLoader::Kind::Fused, a, &b, functor}, dims, result, Tensor(), 0);
}

void reduce(const Reducer& reducer, const TensorIteratorBase& iter, double argument) {
  const Tensor& input = iter.tensor(iter.noutputs());
  const Tensor& result = iter.tensor(0);
  DimSet dims;
  for (int64_t dim = 0; dim < input.dim(); ++dim) dims[dim] = result.size(dim) != input.size(dim);
  reduce(reducer, input, dims, result, {}, argument);
}

}  // namespace ingot
