#include "generated/ops/random/multinomial.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/argmax.h>

#include <limits>

#include "backend/engines/reduce/scan.h"
#include "backend/engines/sort/sort.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kCheck("random/multinomial.metal", "check_probabilities");
const KernelTemplate kFindCategories("random/multinomial.metal", "find_categories");

constexpr const char* kOp = "multinomial";

void check_probabilities(const Tensor& rows) {
  const Tensor lowest = at::empty({rows.size(0)}, rows.options());
  const Tensor highest = at::empty_like(lowest);
  reduce(kMinMax, rows, DimSet().set(1), lowest, highest);
  launch(kCheck(rows.scalar_type()), threads(rows.size(0)), reads(lowest), reads(highest), error_sink(kOp));
}

// The Gumbel top-k trick, in its exponential form: the categories with the least Exp(1) / probability are drawn.
void draw_distinct(const Tensor& rows, const std::optional<at::Generator>& generator, Tensor samples) {
  const Tensor waits = at::empty_like(rows).exponential_(1, generator).clamp_min_(std::numeric_limits<float>::min());
  const Tensor speeds = rows.div(waits);
  if (samples.size(1) == 1) {
    at::argmax_out(samples, speeds, 1, true);
  } else {
    sort(kOp, speeds, 1, true, {}, samples);
  }
}

void draw_independent(const Tensor& rows, const std::optional<at::Generator>& generator, const Tensor& samples) {
  const Tensor cumulative = at::empty_like(rows);
  scan(kSum, rows, 1, cumulative);
  const Tensor draws = at::empty(samples.sizes(), rows.options()).uniform_(0, 1, generator);
  launch(kFindCategories(rows.scalar_type()), threads({samples.size(1), samples.size(0)}), reads(rows),
         reads(cumulative), reads(draws), writes_dense(samples), static_cast<uint32_t>(rows.size(1)));
}

}  // namespace

// PyTorch's own version checks the probabilities in about ten launches.
INGOT_IMPL(multinomial, out)
// NOLINTNEXTLINE(performance-unnecessary-value-param): PyTorch fixes the signature
(const Tensor& self, int64_t num_samples, bool replacement, std::optional<at::Generator> generator, Tensor& out) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2, kOp, ": prob_dist must be 1 or 2 dim");
  TORCH_CHECK(self.is_floating_point(), kOp,
              " only supports floating-point dtypes for input, got: ", self.scalar_type());
  TORCH_CHECK(out.scalar_type() == at::kLong, kOp, " expects Long tensor out, got: ", out.scalar_type());
  TORCH_CHECK(num_samples > 0, kOp, ": cannot sample n_sample <= 0 samples");
  const int64_t categories = self.size(-1);
  TORCH_CHECK(replacement || num_samples <= categories, kOp,
              ": cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  TORCH_CHECK(categories > 0, kOp, ": there are no categories to sample");
  TORCH_CHECK(categories <= 1 << 24, kOp, ": number of categories cannot exceed 2^24");
  at::DimVector shape(self.sizes());
  shape.back() = num_samples;
  at::native::resize_output(out, shape);

  const Tensor rows = self.to(at::toOpMathType(self.scalar_type())).contiguous().view({-1, categories});
  const Tensor samples = out.dim() == 1 ? out.unsqueeze(0) : out;
  check_probabilities(rows);
  if (replacement && num_samples > 1) {
    draw_independent(rows, generator, samples);
  } else {
    draw_distinct(rows, generator, samples);
  }
  return out;
}

INGOT_IMPL(multinomial)
(const Tensor& self, int64_t num_samples, bool replacement, std::optional<at::Generator> generator) {
  Tensor out = at::empty({0}, self.options().dtype(at::kLong));
  return op_multinomial_out::impl(self, num_samples, replacement, std::move(generator), out);
}

}  // namespace ingot
