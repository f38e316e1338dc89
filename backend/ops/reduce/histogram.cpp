#include "generated/ops/reduce/histogram.h"

#include <ATen/native/Histogram.h>
#include <ATen/ops/_histogramdd_bin_edges_native.h>
#include <ATen/ops/_histogramdd_from_bin_cts_native.h>
#include <ATen/ops/_histogramdd_from_bin_tensors_native.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/histogram_native.h>
#include <ATen/ops/zeros.h>

#include <bit>
#include <cmath>

#include "backend/engines/indexing/indexing.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "backend/tuning/profile.h"
#include "kernels/reduce/histogram_params.h"

namespace ingot {
namespace {

const KernelTemplate kCount("reduce/histogram.metal", "count_samples");
const KernelTemplate kPlace("reduce/histogram.metal", "place_samples");

using OptionalRange = std::optional<at::ArrayRef<double>>;

struct Binning {
  std::string_view op;
  const char* rule;  // a struct in histogram.metal
  Tensor samples;    // one for each position along the first dimension
  int64_t bins;
  Tensor edges;
};

Tensor count_samples(const Binning& binning, const Operand& argument) {
  const int64_t samples = binning.samples.size(0);
  Tensor counts = at::zeros({binning.bins}, binning.samples.options().dtype(at::kLong));
  const DeviceProfile::Histogram& limits = current_profile().histogram;
  const int64_t per_thread =
      std::clamp(samples / (2 * threads_to_fill()), limits.min_samples_per_thread, limits.max_samples_per_thread);
  const HistogramParams params{static_cast<uint64_t>(samples), binning.bins,
                               static_cast<uint32_t>(per_thread * kTeamGroupSize), 1};
  launch(kCount(binning.rule, binning.samples.scalar_type()), flat_grid(ceil_div(samples, params.chunk)),
         writes(counts), reads_dense(binning.samples), reads(binning.edges), params, argument);
  return counts;
}

Tensor sum_weights(const Binning& binning, const Operand& argument, const Tensor& weights) {
  const DeviceProfile::Histogram& limits = current_profile().histogram;
  const int64_t samples = binning.samples.size(0);
  const int64_t fit = std::min(samples / limits.min_samples_per_sum, limits.max_sums) / (binning.bins + 1);
  const uint32_t copies = std::bit_floor(static_cast<uint32_t>(std::max<int64_t>(fit, 1)));
  const Tensor places = at::empty({samples}, weights.options().dtype(at::kLong));
  launch(kPlace(binning.rule, binning.samples.scalar_type()), team_grid(samples, 1), writes(places),
         reads_dense(binning.samples), reads(binning.edges),
         HistogramParams{static_cast<uint64_t>(samples), binning.bins, 0, copies}, argument);
  const Tensor sums = at::zeros({copies, binning.bins + 1}, weights.options());
  update_selected(select_elements(binning.op, sums.view(-1), 0, places), weights, Update::Add);
  return sums.slice(1, 0, binning.bins).sum(0);
}

void fill_histogram(const Tensor& self, const std::optional<Tensor>& weight, bool density, Tensor& hist,
                    const at::TensorList& edges) {
  check_dtype("histogram", self.scalar_type(), kFloats);
  TORCH_CHECK(edges.size() <= kMaxHistogramAxes, "histogramdd: at most ", +kMaxHistogramAxes, " dimensions");
  if (edges.empty()) {
    hist.zero_();
    return;
  }
  HistogramAxes axes{static_cast<uint32_t>(edges.size()), {}};
  for (uint32_t axis = 0; axis < axes.count; ++axis) {
    TORCH_CHECK(hist.size(axis) < INT32_MAX, "histogram: too many bins: ", hist.size(axis));
    axes.bins[axis] = static_cast<uint32_t>(hist.size(axis));
  }
  const Binning binning{"histogram", "ByEdges", self.flatten(0, -2), hist.numel(), at::cat(edges)};
  const ScalarType precise = c10::promoteTypes(self.scalar_type(), at::kFloat);
  Tensor totals = weight ? sum_weights(binning, axes, weight->reshape(-1).to(precise)) : count_samples(binning, axes);
  totals = totals.view(hist.sizes());
  if (density) {
    totals = totals.to(precise).div(totals.sum());
    for (int64_t axis = 0; axis < hist.dim(); ++axis) totals.movedim(axis, -1).div_(edges[axis].to(precise).diff());
  }
  hist.copy_(totals);
}

// Even edges are searched like any others, which keeps the counts true to the edges that are returned.
void fill_even_histogram(const Tensor& self, const std::optional<Tensor>& weight, bool density, Tensor& hist,
                         const at::TensorList& edges, bool /*local_search*/) {
  fill_histogram(self, weight, density, hist, edges);
}

void find_outer_edges(const Tensor& samples, int64_t axes, std::vector<double>& lows, std::vector<double>& highs) {
  const auto [low, high] = samples.aminmax(0);
  for (int64_t axis = 0; axis < axes; ++axis) {
    lows[axis] = low[axis].item<double>();
    highs[axis] = high[axis].item<double>();
  }
}

// In the type that the kernel computes in.
template <class T>
Tensor count_evenly(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  Interval<T> range{min.to<T>(), max.to<T>()};
  if (range.low == range.high && self.numel() > 0) {
    const auto [low, high] = self.aminmax();
    range = {low.item().to<T>(), high.item().to<T>()};
  }
  if (range.low == range.high) range = {range.low - 1, range.high + 1};
  TORCH_CHECK(std::isfinite(range.low) && std::isfinite(range.high), "torch.histc: range of [", range.low, ", ",
              range.high, "] is not finite");
  TORCH_CHECK(range.low <= range.high, "torch.histc: max must be larger than min");
  return count_samples({"histc", "ByDivision", self.reshape(-1), bins, {}}, range);
}

Tensor histc_counts(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  check_dtype("histc", self.scalar_type(), kReals);
  TORCH_CHECK(bins > 0, "torch.histc: bins must be > 0, but got ", bins);
  if (!self.is_floating_point()) return count_evenly<int64_t>(self, bins, min, max);
  return (self.scalar_type() == at::kDouble ? count_evenly<double> : count_evenly<float>)(self, bins, min, max);
}

}  // namespace

INGOT_IMPL(bincount)(const Tensor& self, const std::optional<Tensor>& weights, int64_t minlength) {
  check_dtype("bincount", self.scalar_type(), kIntegers);
  TORCH_CHECK(minlength >= 0, "bincount: minlength should be >= 0");
  constexpr const char* kBadInput = "bincount only supports 1-d non-negative integral inputs.";
  TORCH_CHECK(self.dim() == 1, kBadInput);
  if (self.numel() == 0) return at::zeros({minlength}, self.options().dtype(at::kLong));
  const bool weighted = weights && weights->defined();
  TORCH_CHECK(!weighted || weights->sizes() == self.sizes(),
              "bincount: weights should be 1-d and have the same length as input");
  if (weighted && weights->scalar_type() != at::kFloat && weights->scalar_type() != at::kDouble) {
    return self.bincount(weights->to(at::kDouble), minlength);
  }
  const auto [low, high] = self.aminmax();
  TORCH_CHECK(low.item<int64_t>() >= 0, kBadInput);
  const auto greatest = high.item<int64_t>();
  TORCH_CHECK(greatest < INT64_MAX - 1, "bincount: maximum value of input overflowed");
  const Binning binning{"bincount", "ByValue", self, std::max(greatest + 1, minlength), {}};
  if (!weighted) return count_samples(binning, 0U);
  return sum_weights(binning, 0U, *weights);
}

INGOT_IMPL(histc)(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  return histc_counts(self, bins, min, max).to(self.scalar_type());
}

INGOT_IMPL(histc, out)(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max, Tensor& out) {
  TORCH_CHECK(out.scalar_type() == self.scalar_type(), "torch.histc: input tensor and hist tensor should have the ",
              "same dtype, but got input ", self.scalar_type(), " and hist ", out.scalar_type());
  const Tensor counts = histc_counts(self, bins, min, max);
  at::native::resize_output(out, counts.sizes());
  return out.copy_(counts);
}

// CUDA lacks the rest, so INGOT_REUSE does not find the host code that the CPU shares with MPS.

INGOT_STUB("", histogramdd_stub, fill_histogram);
INGOT_STUB("", histogramdd_linear_stub, fill_even_histogram);
INGOT_STUB("", histogram_select_outer_bin_edges_stub, find_outer_edges);

INGOT_IMPL(histogram, bins_tensor)
(const Tensor& self, const Tensor& bins, const std::optional<Tensor>& weight, bool density) {
  return at::native::histogram(self, bins, weight, density);
}

INGOT_IMPL(histogram, bins_tensor_out)
(const Tensor& self, const Tensor& bins, const std::optional<Tensor>& weight, bool density, Tensor& hist,
 Tensor& edges) {
  return at::native::histogram_out(self, bins, weight, density, hist, edges);
}

INGOT_IMPL(histogram, bin_ct)
(const Tensor& self, int64_t bins, OptionalRange range, const std::optional<Tensor>& weight, bool density) {
  return at::native::histogram(self, bins, range, weight, density);
}

INGOT_IMPL(histogram, bin_ct_out)
(const Tensor& self, int64_t bins, OptionalRange range, const std::optional<Tensor>& weight, bool density, Tensor& hist,
 Tensor& edges) {
  return at::native::histogram_out(self, bins, range, weight, density, hist, edges);
}

INGOT_IMPL(_histogramdd_bin_edges)
(const Tensor& self, IntArrayRef bins, OptionalRange range, const std::optional<Tensor>& weight, bool density) {
  return at::native::histogramdd_bin_edges(self, bins, range, weight, density);
}

INGOT_IMPL(_histogramdd_from_bin_cts)
(const Tensor& self, IntArrayRef bins, OptionalRange range, const std::optional<Tensor>& weight, bool density) {
  return at::native::_histogramdd(self, bins, range, weight, density);
}

INGOT_IMPL(_histogramdd_from_bin_tensors)
(const Tensor& self, at::TensorList bins, const std::optional<Tensor>& weight, bool density) {
  return at::native::_histogramdd(self, bins, weight, density);
}

}  // namespace ingot
