// The Fourier transform along one dimension, of any length.
#pragma once

#include "backend/aten.h"

namespace ingot {

struct Transform {
  int64_t dim;
  int64_t length;
  bool inverse = false;
  double scale = 1;
  bool real_output = false;  // the input is then the first half of a Hermitian spectrum
  bool one_sided = false;    // keeps only the first half of a real input's spectrum
};

// The input is real or complex, of float or double. The result is contiguous.
Tensor fourier_transform(const Tensor& input, const Transform& transform);

}  // namespace ingot
