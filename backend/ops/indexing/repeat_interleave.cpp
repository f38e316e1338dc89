#include "generated/ops/indexing/repeat_interleave.h"

#include "backend/launch/offsets.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kRepeatInterleave("indexing/repeat_interleave.metal", "repeat_interleave");

}  // namespace

INGOT_IMPL(repeat_interleave, Tensor)(const Tensor& repeats, std::optional<int64_t> output_size) {
  TORCH_CHECK(repeats.dim() == 1, "repeat_interleave only accept 1D vector as repeat");
  TORCH_CHECK(repeats.scalar_type() == at::kLong || repeats.scalar_type() == at::kInt,
              "repeat_interleave: repeats has to be Long or Int tensor");
  const int64_t count = repeats.numel();
  if (count == 0) return at::empty({0}, repeats.options());
  const Tensor ends = repeats.cumsum(0);
  if (!output_size) {
    TORCH_CHECK(repeats.min().item<int64_t>() >= 0, "repeat_interleave: repeats can not be negative");
    output_size = ends.select(0, -1).item<int64_t>();
  }
  const int64_t total = *output_size;
  Tensor out = at::empty({total}, repeats.options());
  with_index_type(std::max(count, total), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    launch(kRepeatInterleave(out.scalar_type(), index_type(wide)), flat_threads(std::max(count, total), wide),
           writes(out), reads(ends), static_cast<Index>(count), static_cast<Index>(total),
           error_sink("repeat_interleave"));
  });
  return out;
}

}  // namespace ingot
