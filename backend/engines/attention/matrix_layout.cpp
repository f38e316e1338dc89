#include "backend/engines/attention/matrix_layout.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/eye.h>

#include <algorithm>
#include <bit>

#include "backend/device/empty.h"
#include "backend/device/graph.h"
#include "backend/engines/gemm/tile_config.h"
#include "runtime/os/settings.h"

namespace ingot {
namespace {

const KernelTemplate kProbeAccumulator("attention/probe.metal", "probe_accumulator");
const KernelTemplate kProbeOperand("attention/probe.metal", "probe_operand");

// Empty unless each bit of an element's number is one bit of its position.
std::optional<uint32_t> layout_digits(std::span<const float> positions) {
  uint32_t digits = 0;
  for (uint32_t number = 0; number < positions.size(); ++number) {
    const auto position = static_cast<uint32_t>(positions[number]);
    const uint32_t lowest = number & -number;
    if (number == 0) {
      if (position != 0) return std::nullopt;
    } else if (number == lowest) {
      if (!std::has_single_bit(position)) return std::nullopt;
      digits |= static_cast<uint32_t>(std::countr_zero(position)) << (4 * std::countr_zero(number));
    } else if (positions[number] != positions[lowest] + positions[number - lowest]) {
      return std::nullopt;
    }
  }
  return digits;
}

}  // namespace

std::optional<MatrixLayout> probe_layout(ScalarType dtype) {
  const MatrixShape* shape = best_matrix_shape(dtype);
  if (!shape || shape->m != shape->n || shape->m != shape->k) return std::nullopt;
  const uint32_t side = shape->m;
  const int64_t size = int64_t{side} * side;
  if (size / simd_width() > 16) return std::nullopt;

  const OutsideCapture running;
  const at::TensorOptions floats = at::device(c10::Device(kIngot, current_device_index())).dtype(at::kFloat);
  const Tensor expected = at::arange(size, at::kFloat);
  const Tensor positions = expected.to(floats);
  const Grid one_simdgroup = threadgroups(1, simd_width());
  const Tensor found = empty_tensor({2, size}, {}, floats);
  launch(kProbeAccumulator(side, simd_width()), one_simdgroup, writes(found), reads(positions));
  const Tensor seen = found.cpu();
  const auto digits = layout_digits({static_cast<const float*>(seen.const_data_ptr()), static_cast<size_t>(size)});
  if (!digits || !seen[1].equal(expected)) return std::nullopt;

  if (std::ranges::count(detail::debug_options().masked, format::Feature::WorkgroupMatrix) > 0) {
    return MatrixLayout{side, *digits, false};
  }
  const Tensor identity = at::eye(side, dtype).to(floats.device());
  launch(kProbeOperand(dtype, side, simd_width()), one_simdgroup, writes(found), reads(positions), reads(identity));
  return MatrixLayout{side, *digits, found.cpu()[0].equal(expected)};
}

}  // namespace ingot
