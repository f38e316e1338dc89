// The ops that PyTorch builds nn.LSTMCell and nn.GRUCell from, with two matrix products before each.
#include "generated/ops/rnn/cells.h"

#include "backend/launch/offsets.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kLstm("rnn/cells.metal", "lstm_cell");
const KernelTemplate kLstmBackward("rnn/cells.metal", "lstm_cell_backward");
const KernelTemplate kGru("rnn/cells.metal", "gru_cell");
const KernelTemplate kGruBackward("rnn/cells.metal", "gru_cell_backward");

constexpr int64_t kLstmGates = 4;
constexpr int64_t kGruGates = 3;
constexpr int64_t kGruWorkspaceBlocks = 5;

using OptionalTensor = std::optional<Tensor>;

bool is_given(const OptionalTensor& tensor) {
  return tensor && tensor->defined();
}

// One step of a batch. Its tensors have a row for each sample, made of blocks as wide as the state.
class Step {
 public:
  Step(const char* op, const Tensor& state) : op_(op), state_(state) {
    check_dtype(op, state.scalar_type(), kFloats);
    TORCH_CHECK(state.dim() == 2, op, ": expected a state of 2 dimensions, but got the shape ", state.sizes());
  }

  Dense rows(const char* name, const OptionalTensor& tensor, int64_t blocks = 1) const {
    return checked(name, tensor, {state_.size(0), blocks * state_.size(1)});
  }
  Dense bias(const char* name, const OptionalTensor& tensor, int64_t blocks) const {
    return checked(name, tensor, blocks * state_.size(1));
  }
  Tensor new_rows(int64_t blocks = 1) const {
    return at::empty({state_.size(0), blocks * state_.size(1)}, state_.options());
  }

  template <class... Operands>
  void run(const KernelTemplate& kernel, const Operands&... operands) const {
    with_index_type(kGruWorkspaceBlocks * state_.numel(), [&]<class Index>(Index) {
      const bool wide = sizeof(Index) == 8;
      launch(kernel(state_.scalar_type(), index_type(wide)), flat_threads(state_.numel(), wide),
             static_cast<Index>(state_.numel()), make_divider<Index>(state_.size(1)), operands...);
    });
  }

 private:
  Dense checked(const char* name, const OptionalTensor& tensor, IntArrayRef shape) const {
    if (is_given(tensor)) {
      TORCH_CHECK(tensor->sizes() == shape, op_, ": expected ", name, " of shape ", shape, ", but got ",
                  tensor->sizes());
      TORCH_CHECK(tensor->scalar_type() == state_.scalar_type(), op_, ": the state is ", state_.scalar_type(), " but ",
                  name, " is ", tensor->scalar_type());
    }
    return reads_dense(tensor);
  }

  const char* op_;
  const Tensor& state_;
};

Tensor bias_gradient(const Tensor& grad_gates, bool has_bias) {
  return has_bias ? grad_gates.sum(0) : Tensor();
}

}  // namespace

INGOT_IMPL(_thnn_fused_lstm_cell)
(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& cx, const OptionalTensor& input_bias,
 const OptionalTensor& hidden_bias) {
  const Step step("lstm_cell", cx);
  Tensor hy = step.new_rows();
  Tensor cy = step.new_rows();
  Tensor workspace = step.new_rows(kLstmGates);
  step.run(kLstm, step.rows("input_gates", input_gates, kLstmGates),
           step.rows("hidden_gates", hidden_gates, kLstmGates), step.bias("input_bias", input_bias, kLstmGates),
           step.bias("hidden_bias", hidden_bias, kLstmGates), reads_dense(cx), writes(hy), writes(cy),
           writes(workspace));
  return {std::move(hy), std::move(cy), std::move(workspace)};
}

INGOT_IMPL(_thnn_fused_lstm_cell_backward_impl)
(const OptionalTensor& grad_hy, const OptionalTensor& grad_cy, const Tensor& cx, const Tensor& cy,
 const Tensor& workspace, bool has_bias) {
  if (!is_given(grad_hy) && !is_given(grad_cy)) return {};
  const Step step("lstm_cell_backward", cx);
  const Tensor grad_gates = step.new_rows(kLstmGates);
  const Tensor grad_cx = step.new_rows();
  step.run(kLstmBackward, step.rows("grad_hy", grad_hy), step.rows("grad_cy", grad_cy), reads_dense(cx),
           step.rows("cy", cy), step.rows("workspace", workspace, kLstmGates), writes(grad_gates), writes(grad_cx));
  return {grad_gates, grad_cx, bias_gradient(grad_gates, has_bias)};
}

INGOT_IMPL(_thnn_fused_gru_cell)
(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hx, const OptionalTensor& input_bias,
 const OptionalTensor& hidden_bias) {
  const Step step("gru_cell", hx);
  Tensor hy = step.new_rows();
  Tensor workspace = step.new_rows(kGruWorkspaceBlocks);
  step.run(kGru, step.rows("input_gates", input_gates, kGruGates), step.rows("hidden_gates", hidden_gates, kGruGates),
           step.bias("input_bias", input_bias, kGruGates), step.bias("hidden_bias", hidden_bias, kGruGates),
           reads_dense(hx), writes(hy), writes(workspace));
  return {std::move(hy), std::move(workspace)};
}

INGOT_IMPL(_thnn_fused_gru_cell_backward)(const Tensor& grad_hy, const Tensor& workspace, bool has_bias) {
  const Step step("gru_cell_backward", grad_hy);
  const Tensor grad_input_gates = step.new_rows(kGruGates);
  const Tensor grad_hidden_gates = step.new_rows(kGruGates);
  const Tensor grad_hx = step.new_rows();
  step.run(kGruBackward, reads_dense(grad_hy), step.rows("workspace", workspace, kGruWorkspaceBlocks),
           writes(grad_input_gates), writes(grad_hidden_gates), writes(grad_hx));
  return {grad_input_gates, grad_hidden_gates, grad_hx, bias_gradient(grad_input_gates, has_bias),
          bias_gradient(grad_hidden_gates, has_bias)};
}

}  // namespace ingot
