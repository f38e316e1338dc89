#include "generated/ops/random/randperm.h"

#include <ATen/native/TensorFactories.h>

#include "backend/engines/sort/sort.h"
#include "backend/op.h"

namespace ingot {

// Sorts random keys. They have 63 bits, so ties are too rare to bias the order.
INGOT_IMPL(randperm, generator_out)(int64_t n, std::optional<at::Generator> generator, Tensor& out) {
  TORCH_CHECK(n >= 0, "randperm: n must be non-negative, got ", n);
  at::native::check_supported_max_int_with_precision(n, out);
  out.resize_({n});
  const Tensor keys = at::empty({n}, out.options().dtype(at::kLong)).random_(std::move(generator));
  const Tensor order = out.scalar_type() == at::kLong ? out : at::empty_like(keys);
  sort("randperm", keys, 0, false, {}, order);
  return order.is_same(out) ? out : out.copy_(order);
}

}  // namespace ingot
