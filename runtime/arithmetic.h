#pragma once

namespace ingot {

// An estimate of a dispatch's arithmetic, for a kernel whose time does not follow from the bytes that it touches.
struct Arithmetic {
  double flops = 0;
  bool on_tensor_cores = false;
};

}  // namespace ingot
