// What ops that draw a random value for each element share.
#pragma once

#include <cmath>

#include "backend/device/generator.h"
#include "backend/launch/elementwise.h"

namespace ingot {

// Starts an op whose functor takes a random value next.
inline Elementwise drawing(const TensorIteratorBase& iter, Draw draw, const std::optional<at::Generator>& generator) {
  const DeviceScope scope(iter.device());
  return Elementwise(iter).random(draw, next_sequence(generator));
}

// A probability, as the functor Bernoulli takes it.
inline int64_t odds(double probability) {
  return std::llround(std::ldexp(probability, 32));
}

}  // namespace ingot
