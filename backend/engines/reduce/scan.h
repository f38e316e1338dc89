// The scan engine.
#pragma once

#include "backend/engines/reduce/reduction.h"

namespace ingot {

// Writes the inclusive prefixes of `input` along `dim` to `result`, which has its shape and dtype, and may be it.
// `indices` is for reducers that pick the last of the extreme elements.
void scan(const Reducer& reducer, const Tensor& input, int64_t dim, const Tensor& result, const Tensor& indices = {});

}  // namespace ingot
