// The reduction engine. A new reduction is a struct in kernels/reduce/reducers.h and a constant like kSum.
#pragma once

#include <ATen/core/DimVector.h>

#include <bitset>

#include "backend/launch/dtypes.h"

namespace ingot {

struct Reducer {
  const char* op;       // for errors
  const char* functor;  // a template of the input and result dtypes
  DTypes dtypes;        // of the input
};

inline constexpr Reducer kSum{"sum", "Sum", kAllDTypes};
inline constexpr Reducer kProd{"prod", "Prod", kAllDTypes};
inline constexpr Reducer kMinMax{"aminmax", "MinMax", kReals | kBools};
inline constexpr Reducer kCountNonzero{"count_nonzero", "CountNonzero", kAllDTypes};

// The p-norm, which takes p as its argument.
Reducer norm_reducer(double p);

using DimSet = std::bitset<64>;

// As PyTorch's reductions read `dim`: none means all.
DimSet reduced_dims(const Tensor& input, at::OptionalIntArrayRef dims);
at::DimVector reduced_shape(const Tensor& input, DimSet dims, bool keepdim);

// The results have the reduced shape, with or without the reduced dimensions, and any strides. `second` is for
// reducers with two. Indices count along the reduced dimension, of which there must then be one.
void reduce(const Reducer& reducer, const Tensor& input, DimSet dims, const Tensor& result, const Tensor& second = {},
            double argument = 0);

// Reduces functor(a, b) without storing it. The functor is one of kernels/functors/binary.h, and the tensors have one
// shape and dtype.
void reduce_fused(const Reducer& reducer, const char* functor, const Tensor& a, const Tensor& b, DimSet dims,
                  const Tensor& result);

// For PyTorch's dispatch stubs, whose iterators come from TensorIterator::reduce_op.
void reduce(const Reducer& reducer, const TensorIteratorBase& iter, double argument = 0);

}  // namespace ingot
