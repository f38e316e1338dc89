// The host's side of kernels/reduce/reduce.metal, on which reduction.h and scan.h are built.
#pragma once

#include "backend/engines/reduce/reduction.h"
#include "backend/launch/axes.h"

namespace ingot {

// A reducer with its template arguments, and the number that it takes from the host.
struct TypedReducer {
  const char* functor;
  ScalarType input;
  ScalarType result;
  double argument = 0;

  // Room for `count` of its accumulators. Only kernels know their exact size.
  Tensor empty_accumulators(int64_t count, const Tensor& like) const;
};

// One of kernels/reduce/loaders.h.
struct ReduceLoader {
  enum class Kind : uint8_t { Elements, Fused, Accumulators };

  Kind kind;
  const Tensor& first;
  const Tensor* second = nullptr;  // these two are for a fused one
  const char* functor = nullptr;

  size_t inputs() const { return kind == Kind::Fused ? 2 : 1; }
};

// One of kernels/reduce/epilogues.h.
struct ReduceEpilogue {
  enum class Kind : uint8_t { Results, Accumulators };

  Kind kind;
  const Tensor& first;
  const Tensor* second = nullptr;
};

// Every axis has a stride for each of the loader's inputs. A kept one then has one for each of the two results.
struct ReduceAxes {
  Axes kept;
  Axes reduced;
};

// One launch, or two if there are too few outputs to fill the device. There must be at least one output.
void run_reduction(const TypedReducer& reducer, const ReduceLoader& loader, const ReduceEpilogue& epilogue,
                   ReduceAxes axes);

}  // namespace ingot
