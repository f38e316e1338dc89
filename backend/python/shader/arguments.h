// Converts the positional arguments of a call to a user's kernel.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>

#include "backend/aten.h"
#include "backend/python/shader/parameters.h"
#include "runtime/span.h"

namespace ingot {

// A device tensor, or else bytes.
struct Argument {
  uint32_t index = 0;
  const Tensor* tensor = nullptr;
  Span span;
  std::string bytes;
};

// The tensors belong to the Python call.
struct Arguments {
  c10::SmallVector<Argument, 8> bound;
  const Tensor* first_tensor = nullptr;

  // Null if nothing is bound there.
  const Argument* find(const format::Parameter& parameter) const;
};

// The buffer at `error_index` takes no argument.
Arguments convert_arguments(const Parameters& parameters, const pybind11::args& args, pybind11::handle casts,
                            std::optional<uint32_t> error_index);

}  // namespace ingot
