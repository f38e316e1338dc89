// The staging buffers in pinned memory for the tensors of one collective. They are contiguous, so that ranks need not
// agree on strides.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/aten.h"
#include "runtime/span.h"

namespace ingot {

struct Role {
  bool reads = false;
  bool writes = false;
};

class Staging {
 public:
  Staging(std::string op, c10::Device device) : op_(std::move(op)), device_(device) {}

  // What is read is first multiplied by `factor`, a tensor of one element.
  void scale_inputs(Tensor factor) { factor_ = std::move(factor); }
  void divide_outputs(int64_t divisor) { divisor_ = divisor; }

  // One flat staging buffer for these tensors, end to end. If they are read, the current stream fills it.
  Tensor add(at::TensorList tensors, Role role);

  // Has the current stream copy back what is written.
  void write_back() const;

  const std::vector<Span>& inputs() const { return inputs_; }
  bool has_outputs() const { return !outputs_.empty(); }

 private:
  struct Output {
    Tensor tensor;
    Tensor staged;
  };

  std::string op_;
  c10::Device device_;
  Tensor factor_;
  std::optional<int64_t> divisor_;
  std::vector<Span> inputs_;  // the staging buffers that are read, in the host's addresses
  std::vector<Output> outputs_;
};

}  // namespace ingot
