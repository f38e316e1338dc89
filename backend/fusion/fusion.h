// Launches that may be fused with their neighbours. Each takes the op's plain launch, which runs whenever the op is not
// fused, and a description of the op. docs/internals/fusion.md has the design.
#pragma once

#include "backend/fusion/op.h"

namespace ingot::fusion {

enum class Mode : uint8_t {
  Off,
  WhenHot,
  Forced,  // for tests: every chain is fused at first sight
};

Mode mode();
void set_mode(Mode mode);

// A tensor term's `operand` is its place in the plain launch, and its `tensor` an index in these arrays.
void launch_pointwise(const Launch& plain, const Node& node, IntArrayRef shape, std::span<const StridedTensor> strided,
                      std::span<const TensorBase* const> tensors);

// `out` is contiguous, and the parts have its dtype and one shape.
void launch_cat(const Launch& plain, const Tensor& out, const Tensor& first, const Tensor& second, int64_t dim);

// Of kernels/reduce/reduce.metal.
inline constexpr size_t kReduceResultsOperand = 2;
inline constexpr size_t kReduceParamsOperand = 4;

struct Reduction {
  const char* functor;
  ScalarType result;  // the functor's second argument
  int64_t width;
  const Tensor& input;
  std::array<const Tensor*, 2> outputs;  // the second may be null
  RowShape rows = {};
  std::array<Layout, 2> row_layouts = {};  // of the outputs, if there are `rows`
};

void launch_reduction(const Launch& plain, const Reduction& reduction);

// Of kernels/foreach/foreach.metal. The table's size follows.
inline constexpr size_t kTableOperand = 0;

// A tensor term's `tensor` is an index in `lists`, whose tensors are dense and agree in layout.
void launch_lists(const Launch& plain, const Node& node, std::span<const at::TensorList> lists);

// A kernel with a template argument `Epilogue<...>`, whose first dtype is that of `out`. Its other operands must have
// been made by `reads` and `writes`.
struct Producer {
  const Tensor& out;
  size_t out_operand, epilogue_operand;
  bool may_widen = false;  // nothing else depends on that dtype
};

void launch_producer(const Launch& plain, const Producer& producer);

template <class... Operands>
void launch_producer(const Producer& producer, Kernel& kernel, const Grid& grid, const Operands&... operands) {
  launch_producer({kernel, grid, std::array<Operand, sizeof...(Operands)>{operands...}}, producer);
}

}  // namespace ingot::fusion
