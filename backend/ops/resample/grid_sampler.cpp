// F.grid_sample. PyTorch composes affine_grid of other ops.
#include "generated/ops/resample/grid_sampler.h"

#include <ATen/OpMathType.h>
#include <ATen/native/GridSamplerUtils.h>

#include <algorithm>

#include "backend/launch/checks.h"
#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "backend/tuning/profile.h"
#include "kernels/resample/grid_sampler_params.h"

namespace ingot {
namespace {

const KernelTemplate kForward("resample/grid_sampler.metal", "grid_sample");
const KernelTemplate kBackward("resample/grid_sampler.metal", "grid_sample_backward");

constexpr std::array kTapsOfMode{2, 1, 4};  // bilinear, nearest, bicubic

struct Sampler {
  const char* op;
  int64_t rank;
  int64_t interpolation_mode;
  int64_t padding_mode;
  bool align_corners;

  // Returns the output's sizes.
  at::DimVector check(const Tensor& input, const Tensor& grid) const {
    at::native::check_grid_sampler_common(input, grid);
    rank == 2 ? at::native::check_grid_sampler_2d(input, grid)
              : at::native::check_grid_sampler_3d(input, grid, interpolation_mode);
    TORCH_CHECK(interpolation_mode >= 0 && interpolation_mode <= 2, op, ": invalid interpolation mode ",
                interpolation_mode);
    TORCH_CHECK(padding_mode >= 0 && padding_mode <= 2, op, ": invalid padding mode ", padding_mode);
    check_dtype(op, input.scalar_type(), kFloats);
    check_scalar_type(op, "the grid", grid, input.scalar_type());
    at::DimVector sizes{input.size(0), input.size(1)};
    sizes.append(grid.sizes().begin() + 1, grid.sizes().end() - 1);
    return sizes;
  }

  // A thread takes `channels_per_thread` channels of a point.
  template <class... Operands>
  void run(const KernelTemplate& kernel, const Tensor& input, const Tensor& grid, int64_t channels_per_thread,
           const Operands&... operands) const {
    const int64_t channels = input.size(1);
    const int64_t points = grid.numel() / rank;
    const int64_t splits = ceil_div(channels, channels_per_thread);
    const auto extent = static_cast<int64_t>(readable_span(input).size / input.itemsize());
    with_index_type(std::max({extent, input.numel(), grid.numel(), points * channels}), [&]<class Index>(Index) {
      GridSamplerParams<Index> params{.points = make_divider<Index>(points / input.size(0)),
                                      .splits = make_divider<Index>(splits),
                                      .threads = static_cast<Index>(points * splits),
                                      .channels = static_cast<Index>(channels),
                                      .channels_per_thread = static_cast<Index>(channels_per_thread),
                                      .batch_stride = static_cast<Index>(input.stride(0)),
                                      .channel_stride = static_cast<Index>(input.stride(1)),
                                      .padding = static_cast<GridPadding>(padding_mode),
                                      .align_corners = align_corners};
      for (int64_t axis = 0; axis < rank; ++axis) {
        params.sizes[axis] = static_cast<Index>(input.size(-1 - axis));
        params.strides[axis] = static_cast<Index>(input.stride(-1 - axis));
      }
      const bool wide = sizeof(Index) == 8;
      launch(kernel(input.scalar_type(), rank, kTapsOfMode.at(interpolation_mode), index_type(wide)),
             flat_threads(points * splits, wide), operands..., params);
    });
  }

  Tensor forward(const Tensor& input, const Tensor& grid) const {
    Tensor output = at::empty(check(input, grid), input.options());
    if (output.numel() == 0) return output;
    const DeviceProfile::GridSampler& limits = current_profile().grid_sampler;
    const int64_t channels_per_thread = std::clamp(output.numel() / (2 * threads_to_fill()),
                                                   limits.min_channels_per_thread, limits.max_channels_per_thread);
    run(kForward, input, grid, channels_per_thread, reads(input), reads_dense(grid), writes(output));
    return output;
  }

  // The grid's gradient is given even if it is not wanted, as on CUDA.
  std::tuple<Tensor, Tensor> backward(const Tensor& grad_output, const Tensor& input, const Tensor& grid,
                                      bool wants_input) const {
    const at::DimVector sizes = check(input, grid);
    check_scalar_type(op, "the gradient", grad_output, input.scalar_type());
    TORCH_CHECK(grad_output.sizes() == IntArrayRef(sizes), op, ": expected grad_output to have sizes ",
                IntArrayRef(sizes), " but got ", grad_output.sizes());
    // Contiguous planes keep the atomic updates of neighbouring points close together.
    const Tensor source = wants_input ? input.contiguous() : input;
    Tensor sums;
    if (wants_input) {
      at::globalContext().alertNotDeterministic(op);
      sums = at::empty(input.sizes(), input.options().dtype(at::toOpMathType(input.scalar_type()))).zero_();
    }
    Tensor grad_grid = at::empty(grid.sizes(), grid.options());
    if (grad_output.numel() == 0) {
      grad_grid.zero_();
    } else {
      run(kBackward, source, grid, input.size(1), reads_dense(grad_output), reads(source), reads_dense(grid),
          writes(sums), writes(grad_grid));
    }
    return {wants_input ? sums.to(input.scalar_type()) : Tensor(), std::move(grad_grid)};
  }
};

}  // namespace

INGOT_IMPL(grid_sampler_2d)
(const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  return Sampler{"grid_sampler_2d", 2, interpolation_mode, padding_mode, align_corners}.forward(input, grid);
}

INGOT_IMPL(grid_sampler_3d)
(const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  return Sampler{"grid_sampler_3d", 3, interpolation_mode, padding_mode, align_corners}.forward(input, grid);
}

INGOT_IMPL(grid_sampler_2d_backward)
(const Tensor& grad_output, const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode,
 bool align_corners, std::array<bool, 2> output_mask) {
  const Sampler sampler{"grid_sampler_2d_backward", 2, interpolation_mode, padding_mode, align_corners};
  return sampler.backward(grad_output, input, grid, output_mask[0]);
}

INGOT_IMPL(grid_sampler_3d_backward)
(const Tensor& grad_output, const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode,
 bool align_corners, std::array<bool, 2> output_mask) {
  const Sampler sampler{"grid_sampler_3d_backward", 3, interpolation_mode, padding_mode, align_corners};
  return sampler.backward(grad_output, input, grid, output_mask[0]);
}

}  // namespace ingot
