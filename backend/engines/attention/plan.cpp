#include "backend/engines/attention/plan.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/eye.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "backend/device/empty.h"
#include "backend/device/graph.h"
#include "backend/engines/gemm/tiling.h"
#include "backend/launch/teams.h"
#include "runtime/os/settings.h"

namespace ingot {
namespace {

const KernelTemplate kProbeAccumulator("attention/probe.metal", "probe_accumulator");
const KernelTemplate kProbeOperand("attention/probe.metal", "probe_operand");

// See kernels/attention/matrix_layout.h.
struct MatrixLayout {
  int64_t side;
  uint32_t digits;
  bool in_registers;
};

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

std::optional<MatrixLayout> probe_layout(ScalarType dtype) {
  const MatrixShape* shape = best_matrix_shape(dtype);
  if (!shape || shape->m != shape->n || shape->m != shape->k) return std::nullopt;
  const int64_t side = shape->m;
  const int64_t size = side * side;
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

// What is left beside the bits of dropout and the figures for each query.
int64_t threadgroup_bytes() {
  return int64_t{current_properties().target.threadgroup_bytes} - 2560;
}

// Leaves room for several threadgroups on a core.
int64_t preferred_bytes() {
  return std::min<int64_t>(threadgroup_bytes(), 21 << 10);
}

// `step` counts matrices. The block shrinks until it fits.
Blocks on_matrices(ScalarType dtype, int64_t head, const MatrixLayout& layout, int64_t step) {
  int64_t simdgroups = 4;
  const auto rows = [&] { return simdgroups * layout.side; };
  const auto bytes = [&] {
    const int64_t weights = layout.in_registers ? 0 : rows() * ((step * layout.side) + 8);
    return 2 * ((std::max(rows(), 2 * step * layout.side) * (head + 8)) + weights);
  };
  while (bytes() > preferred_bytes() && step > 1) step /= 2;
  while (bytes() > threadgroup_bytes() && simdgroups > 1) simdgroups /= 2;
  return {c10::str("MatrixBlocks<", metal_type(dtype), ", ", head, ", ", simdgroups, ", ", step * layout.side,
                   ", MatrixLayout<", layout.side, ", ", simd_width(), ", ", layout.digits, ">, ",
                   layout.in_registers ? "true" : "false", ">"),
          rows(), simdgroups * simd_width()};
}

struct PlainShape {
  int64_t rows, step, high, across, apart, unroll;
};

Blocks plain_blocks(ScalarType dtype, int64_t head, const PlainShape& shape, bool resident) {
  return {c10::str("PlainBlocks<", metal_type(dtype), ", ", head, ", ", shape.rows, ", ", shape.step, ", ", shape.high,
                   ", ", shape.across, ", ", shape.apart, ", ", resident ? "true" : "false", ", ", shape.unroll, ">"),
          shape.rows, shape.rows / shape.high * shape.across};
}

// `held` rows lie beside the slabs.
int64_t plain_bytes(int64_t head, const PlainShape& shape, int64_t held) {
  return 4 * ((((2 * shape.step) + held) * (head + 4)) + (8 * (shape.rows + (2 * shape.high))));
}

// `slots` tensors are held. Small blocks that keep them in threadgroup memory are the fastest. Where those do not fit,
// the step shrinks until the slabs do.
Blocks in_plain_arithmetic(ScalarType dtype, int64_t head, int64_t slots) {
  PlainShape shape{
      .rows = 32, .step = 32, .high = 2, .across = std::min<int64_t>(simd_width(), 8), .apart = 1, .unroll = 4};
  if (plain_bytes(head, shape, slots * shape.rows) <= threadgroup_bytes()) {
    // Adjacent lanes that read the same key then share the access.
    if (simd_width() >= 2 * shape.across) shape.apart = 2;
    return plain_blocks(dtype, head, shape, true);
  }
  if (head <= 128) {
    shape.rows *= 2;
    shape.high *= 2;
  }
  while (plain_bytes(head, shape, 0) > preferred_bytes() && shape.step > 8) shape.step /= 2;
  return plain_blocks(dtype, head, shape, false);
}

// Every block size is chosen here. They keep a thread within about 200 registers at 32 lanes.
AttentionPlan make_plan(ScalarType dtype, int64_t head) {
  if (prefers_direct_products()) {
    // With a row for each lane, all lanes read the same key, which is far cheaper on a CPU than a gather.
    const Blocks blocks =
        plain_blocks(dtype, head, {.rows = 128, .step = 8, .high = 1, .across = 1, .apart = 1, .unroll = 1}, false);
    return {blocks, blocks, blocks, true};
  }
  if (const auto layout = probe_layout(dtype)) {
    const auto blocks = [&](int64_t step) { return on_matrices(dtype, head, *layout, step); };
    if (layout->side == 8) return {blocks(2), blocks(1), blocks(1), head <= 64};  // lavapipe compiles more very slowly
    if (head == 64) return {blocks(2), blocks(2), blocks(4), true};  // each the fastest of fourteen on an H100
    if (head < 64) return {blocks(4), blocks(2), blocks(2), true};
    if (head == 128) return {blocks(2), blocks(2), blocks(2), false};
    return {blocks(1), blocks(1), blocks(1), false};
  }
  const Blocks backward = in_plain_arithmetic(dtype, head, 2);
  return {in_plain_arithmetic(dtype, head, 1), backward, backward, head <= 64};
}

}  // namespace

int64_t padded_head(int64_t width) {
  return std::max<int64_t>(next_power_of_two(width), 32);
}

const AttentionPlan& plan_attention(ScalarType dtype, int64_t head) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::tuple<c10::DeviceIndex, ScalarType, int64_t>, AttentionPlan>;
  const std::tuple key{current_device_index(), dtype, head};
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  AttentionPlan plan = make_plan(dtype, head);  // without the lock, as it runs ops
  const std::lock_guard lock(mutex);
  return known.emplace(key, std::move(plan)).first->second;
}

}  // namespace ingot
