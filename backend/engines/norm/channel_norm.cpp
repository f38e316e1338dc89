#include "backend/engines/norm/channel_norm.h"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <numeric>

#include "backend/device/empty.h"
#include "backend/fusion/fusion.h"
#include "backend/launch/offsets.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

constexpr const char* kNoEpilogue = "Epilogue<NoAddend>";

const KernelTemplate kSumPlanes("norm/channel_norm.metal", "sum_planes");
const KernelTemplate kSumColumns("norm/channel_norm.metal", "sum_columns");
const KernelTemplate kApplyPlanes("norm/channel_norm.metal", "apply_planes");
const KernelTemplate kApplyColumns("norm/channel_norm.metal", "apply_columns");

constexpr int64_t kMaxPerThread = 256;  // a longer serial sum loses accuracy

// How many accesses each thread makes, out of `total`, so that the device is filled twice over.
int64_t accesses_per_thread(int64_t total) {
  return std::clamp(total / (2 * threads_to_fill()), current_profile().norm.min_channel_accesses, kMaxPerThread);
}

template <class T>
constexpr int64_t kFields = sizeof(T) / sizeof(float);

}  // namespace

ChannelNorm::ChannelNorm(Scope scope, const Tensor& input, const Tensor& grad_output) {
  const at::MemoryFormat format = input.suggest_memory_format();
  input_ = input.contiguous(format);
  if (grad_output.defined()) grad_output_ = grad_output.contiguous(format);
  width_ = pack_width({input_, grad_output_});

  const int64_t images = input.size(0);
  const int64_t pixels = input.numel() / images / input.size(1);
  const bool whole_batch = scope == Scope::Batch;
  columns_ = !input_.is_contiguous() || (whole_batch && pixels == 1);
  if (columns_) {
    batches_ = whole_batch ? 1 : images;
    rows_ = whole_batch ? images * pixels : pixels;
    channels_ = input.size(1);
    plan_columns();
  } else {
    rows_ = whole_batch ? images : 1;
    channels_ = whole_batch ? input.size(1) : images * input.size(1);
    plane_ = pixels;
    plan_planes();
  }
}

int64_t ChannelNorm::packs_in_plane() const {
  const int64_t latest_start = width_ - std::gcd(plane_, width_);  // of a plane, within a pack
  return ceil_div(latest_start + plane_, width_);
}

void ChannelNorm::plan_planes() {
  if (plane_ < width_ || input_.numel() % width_ != 0) width_ = 1;
  const int64_t items = rows_ * packs_in_plane();
  const int64_t per_thread = accesses_per_thread(items * channels_);
  // Teams are no smaller than a SIMD group if that would scatter its accesses.
  lanes_ = std::clamp<int64_t>(next_power_of_two(ceil_div(items, per_thread)),
                               std::min(next_power_of_two(items), simd_width()), kTeamGroupSize);
  span_ = ceil_div(ceil_div(items, ceil_div(items, lanes_ * per_thread)), lanes_) * lanes_;
  splits_ = ceil_div(items, span_);
}

void ChannelNorm::plan_columns() {
  // A tile is as narrow as whole cache lines allow, because its threadgroup leaves a partial sum for each channel.
  const int64_t tile_bytes = current_profile().norm.cache_line_bytes;
  width_ = std::gcd(width_, channels_);
  lanes_ = std::min(next_power_of_two(channels_ / width_), tile_bytes / (width_ * input_.element_size()));
  const int64_t height = kTeamGroupSize / lanes_;
  const int64_t max_rows = height * accesses_per_thread(input_.numel() / width_);
  span_ = ceil_div(ceil_div(rows_, ceil_div(rows_, max_rows)), height) * height;
  splits_ = ceil_div(rows_, span_);
}

template <class Index>
PlaneParams<Index> ChannelNorm::plane_params(int64_t per_center) const {
  return {.channels = make_divider<Index>(channels_),
          .plane = make_divider<Index>(plane_),
          .packs = make_divider<Index>(packs_in_plane()),
          .per_center = make_divider<Index>(per_center),
          .elements = static_cast<Index>(input_.numel()),
          .items = static_cast<Index>(rows_ * packs_in_plane()),
          .span = static_cast<Index>(span_),
          .splits = static_cast<Index>(splits_),
          .team_size = static_cast<uint32_t>(lanes_)};
}

template <class Index>
ColumnParams<Index> ChannelNorm::column_params(int64_t per_center) const {
  return {.tiles = make_divider<Index>(tiles()),
          .splits = make_divider<Index>(splits_),
          .per_center = make_divider<Index>(per_center),
          .batches = static_cast<Index>(batches_),
          .rows = static_cast<Index>(rows_),
          .channels = static_cast<Index>(channels_),
          .span = static_cast<Index>(span_),
          .lanes = static_cast<uint32_t>(lanes_)};
}

ScalarType ChannelNorm::compute_dtype() const {
  return at::toOpMathType(input_.scalar_type());
}

Tensor ChannelNorm::empty_coefficients() const {
  return empty_tensor({batches_ * channels_, kFields<Coefficients<float>>}, {},
                      input_.options().dtype(compute_dtype()));
}

Tensor ChannelNorm::sum(const Tensor& centers, int64_t per_center) const {
  const bool gradient = grad_output_.defined();
  const ScalarType dtype = input_.scalar_type();
  const ScalarType center_dtype = gradient ? centers.scalar_type() : dtype;
  const int64_t fields = gradient ? kFields<GradientTotals<float>> : kFields<Moments<float>>;
  Tensor partials = empty_tensor({batches_ * channels_, splits_, fields}, {}, input_.options().dtype(compute_dtype()));
  with_index_type(input_.numel(), [&]<class Index>(Index) {
    const char* index = index_type(sizeof(Index) == 8);
    const auto run = [&](Kernel& kernel, const Grid& grid, const Operand& params) {
      launch(kernel, grid, reads(input_), reads(grad_output_), reads(centers), writes(partials), params);
    };
    if (columns_) {
      run(kSumColumns(dtype, center_dtype, width_, gradient, index), column_grid(), column_params<Index>(per_center));
    } else {
      run(kSumPlanes(dtype, center_dtype, width_, gradient, is_ragged(), index), team_grid(channels_ * splits_, lanes_),
          plane_params<Index>(per_center));
    }
  });
  return partials;
}

Tensor ChannelNorm::apply(const Tensor& coefficients, const Tensor& input, const Tensor& grad_output) const {
  const bool gradient = grad_output.defined();
  const ScalarType dtype = input.scalar_type();
  Tensor output = empty_tensor(input.sizes(), {}, input.options().memory_format(input_.suggest_memory_format()));
  with_index_type(input.numel(), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    const auto run = [&](Kernel& kernel, const Grid& grid, const Operand& params) {
      fusion::launch_producer({.out = output, .out_operand = 3, .epilogue_operand = 5}, kernel, grid, reads(input),
                              reads(grad_output), reads(coefficients), writes(output), params, uint8_t{0});
    };
    if (columns_) {
      run(kApplyColumns(dtype, width_, gradient, index_type(wide), kNoEpilogue), column_grid(),
          column_params<Index>(1));
    } else {
      const int64_t count = ceil_div(input.numel() / width_, kTeamGroupSize) * kTeamGroupSize;
      run(kApplyPlanes(dtype, width_, gradient, is_ragged(), index_type(wide), kNoEpilogue), flat_threads(count, wide),
          plane_params<Index>(1));
    }
  });
  return output;
}

Merge::Merge(int64_t teams, int64_t terms, int64_t splits, int64_t count, int64_t groups, int64_t group_size)
    : params{static_cast<uint64_t>(teams),  static_cast<uint64_t>(splits),     static_cast<uint64_t>(count),
             static_cast<uint64_t>(groups), static_cast<uint64_t>(group_size), choose_team_size(teams, terms)},
      grid(team_grid(teams, params.team_size)) {}

ScalarType check_channel_vectors(std::string_view op, const char* names, const Tensor& input, const Tensor& first,
                                 const Tensor& second, ScalarType if_absent) {
  if (!first.defined() && !second.defined()) return if_absent;
  const ScalarType dtype = (first.defined() ? first : second).scalar_type();
  TORCH_CHECK(dtype == input.scalar_type() || dtype == at::toOpMathType(input.scalar_type()), op, ": expected ", names,
              " of dtype ", input.scalar_type(), " but found ", dtype);
  for (const Tensor* vector : {&first, &second}) {
    if (!vector->defined()) continue;
    TORCH_CHECK(vector->scalar_type() == dtype, op, ": ", names, " must have one dtype, but found ", dtype, " and ",
                vector->scalar_type());
    TORCH_CHECK(vector->numel() == input.size(1), op, ": ", names, " should contain ", input.size(1), " elements, not ",
                vector->numel());
  }
  return dtype;
}

}  // namespace ingot
