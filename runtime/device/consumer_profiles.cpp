#include "runtime/device/consumer_profiles.h"

#include <array>
#include <limits>

namespace ingot::detail {
namespace {

constexpr int64_t kAny = std::numeric_limits<int64_t>::max();

// Costs that were not timed only rank the tiles. These are Hopper's for a thread's share of the same size.
constexpr TileCost kPlain8x8{.tflops = 50, .tflops_alone = 44, .overhead_k = 35};
constexpr TileCost kPlain4x4{.tflops = 37, .tflops_alone = 32, .overhead_k = 45};
constexpr TileCost kLargeMatrixTile{.tflops = 328, .tflops_alone = 227, .overhead_k = 191};
constexpr TileCost kSmallMatrixTile{.tflops = 185, .tflops_alone = 107, .overhead_k = 136};

constexpr auto kAmdPlainTiles = std::to_array<TileShape>({
    {.tm = 2, .tn = 2, .tk = 8, .wm = 16, .wn = 16, .cost = kPlain8x8},
    {.tm = 1, .tn = 1, .tk = 16, .wm = 16, .wn = 16, .cost = kPlain4x4},
});
constexpr auto kSmallPlainTiles = std::to_array<TileShape>({
    {.tm = 1, .tn = 1, .tk = 16, .wm = 16, .wn = 16, .cost = kPlain4x4},
});

constexpr auto kRdnaMatrixTiles = std::to_array<TileShape>({
    {.tm = 4, .tn = 2, .tk = 2, .wm = 2, .wn = 4, .cost = kLargeMatrixTile},
    {.tm = 2, .tn = 2, .tk = 2, .wm = 2, .wn = 2, .cost = kSmallMatrixTile},
});
constexpr auto kArcAMatrixTiles = std::to_array<TileShape>({
    {.tm = 1, .tn = 2, .tk = 1, .wm = 8, .wn = 4, .cost = kSmallMatrixTile},
});
constexpr auto kArcBMatrixTiles = std::to_array<TileShape>({
    {.tm = 2, .tn = 1, .tk = 2, .wm = 4, .wn = 4, .cost = kSmallMatrixTile},
});
constexpr auto kSmallMatrixTiles = std::to_array<TileShape>({
    {.tm = 2, .tn = 2, .tk = 2, .wm = 2, .wn = 2, .cost = kSmallMatrixTile},
});

constexpr auto kShortAttentionSteps = std::to_array<AttentionSteps>({
    {.max_head_dim = kAny,
     .forward = {.step = 1},
     .query_gradient = {.step = 1},
     .key_gradients = {.step = 1},
     .fuses_key_gradients = false},
});

constexpr auto kRdnaAttentionSteps = std::to_array<AttentionSteps>({
    {.max_head_dim = 64,
     .forward = {.step = 2, .simdgroups = 8},
     .query_gradient = {.step = 2, .simdgroups = 8},
     .key_gradients = {.step = 2, .simdgroups = 8},
     .fuses_key_gradients = false},
    {.max_head_dim = 128,
     .forward = {.step = 2, .simdgroups = 8},
     .query_gradient = {.step = 1, .simdgroups = 8},
     .key_gradients = {.step = 2, .simdgroups = 8, .splits = 2},
     .fuses_key_gradients = false},
    {.max_head_dim = kAny,
     .forward = {.step = 2, .simdgroups = 8, .splits = 2},
     .query_gradient = {.step = 1, .simdgroups = 8, .splits = 4, .resident = true},
     .key_gradients = {.step = 1, .simdgroups = 8, .splits = 4, .resident = true},
     .fuses_key_gradients = false},
});

// Intel's compiler holds two copies of an accumulator, so a lane has room for 16 sums. Larger heads take plain blocks.
constexpr std::array<AttentionSteps, 2> intel_attention_steps(uint32_t matrices_in_32_rows) {
  const auto for_heads = [&](int64_t head_dim, uint32_t splits) {
    const MatrixAttentionShape shape{
        .step = 2, .simdgroups = matrices_in_32_rows * splits, .splits = splits, .resident = true};
    return AttentionSteps{.max_head_dim = head_dim,
                          .forward = shape,
                          .query_gradient = shape,
                          .key_gradients = shape,
                          .fuses_key_gradients = false};
  };
  return {for_heads(64, 4), for_heads(128, 8)};
}
constexpr auto kArcAAttentionSteps = intel_attention_steps(4);
constexpr auto kArcBAttentionSteps = intel_attention_steps(2);

struct Rates {
  double flops_per_core;
  double tensor_core_flops_per_core;
  double float64_slowdown = 32;
};

DeviceProfile estimated(DeviceProfile row, std::string_view name, Rates rates) {
  row.name = name;
  row.measured = false;
  row.flops_per_core = rates.flops_per_core;
  row.tensor_core_flops_per_core = rates.tensor_core_flops_per_core;
  row.float64_slowdown = rates.float64_slowdown;
  return row;
}

// Shapes that fit the smallest register file that we know of: Intel's, with 128 floats for each lane.
DeviceProfile cautious(const DeviceProfile& base, std::string_view name, Rates rates) {
  DeviceProfile row = estimated(base, name, rates);
  row.gemm.plain_tiles = kSmallPlainTiles;
  row.gemm.tensor_core_tiles = kSmallMatrixTiles;
  row.gemm.split_float_tiles = row.gemm.scaled_half_tiles = {};
  row.gemm.gemv.max_sums = 16;
  row.attention.steps = kShortAttentionSteps;
  row.attention.plain.bn = 16;
  row.attention.plain.tm = 1;
  row.attention.plain.unroll = 2;
  row.attention.plain.prefetches = false;
  row.attention.plain.may_be_resident = false;  // which would take too much of a core's threadgroup memory
  row.attention.plain.max_doubled_head_dim = 0;
  row.attention.decode.grouped_rows = 1;
  row.attention.decode.grouped_simdgroups = row.attention.decode.simdgroups = 16;
  return row;
}

DeviceProfile unknown(const DeviceProfile& base, std::string_view name, Rates rates) {
  DeviceProfile row = cautious(base, name, rates);
  row.is_unknown = true;
  return row;
}

DeviceProfile amd(const DeviceProfile& base, std::string_view name, Rates rates) {
  DeviceProfile row = cautious(base, name, rates);
  row.gemm.plain_tiles = kAmdPlainTiles;
  row.gemm.tensor_core_tiles = row.gemm.scaled_half_tiles = kRdnaMatrixTiles;
  row.gemm.transposes_tiles = true;
  row.attention.steps = kRdnaAttentionSteps;
  row.attention.plain.prefetches = true;
  row.attention.plain.max_doubled_head_dim = 128;
  row.attention.decode = base.attention.decode;
  row.attention.decode.loads_in_flight = 2;
  return row;
}

DeviceProfile intel(const DeviceProfile& base, std::string_view name, Rates rates,
                    std::span<const TileShape> matrix_tiles, std::span<const AttentionSteps> attention_steps) {
  DeviceProfile row = cautious(base, name, rates);
  row.gemm.tensor_core_tiles = matrix_tiles;
  row.gemm.transposes_tiles = true;
  row.attention.steps = attention_steps;
  row.norm.cache_line_bytes = 64;
  return row;
}

std::string_view amd_row_for(const DeviceProperties& device) {
  constexpr uint32_t kRdna4Family = 0x75;  // the high byte of their PCI IDs
  if (device.target.simd_width == 64) return "gcn";
  if (device.subgroup_matrices.empty()) return "rdna2";
  return device.device_id >> 8 == kRdna4Family ? "rdna4" : "rdna3";
}

std::string_view intel_row_for(const DeviceProperties& device) {
  if (device.target.simd_width == 16) return "arc-b";
  return device.subgroup_matrices.empty() ? "iris-xe" : "arc-a";
}

}  // namespace

std::vector<DeviceProfile> consumer_rows(const DeviceProfile& base) {
  return {
      // Every GeForce since Pascal has Hopper's 255 registers for a thread, and its 48 KiB for a threadgroup.
      estimated(base, "geforce",
                {.flops_per_core = 100e9, .tensor_core_flops_per_core = 400e9, .float64_slowdown = 64}),
      amd(base, "gcn", {.flops_per_core = 60e9, .tensor_core_flops_per_core = 60e9, .float64_slowdown = 16}),
      amd(base, "rdna2", {.flops_per_core = 100e9, .tensor_core_flops_per_core = 100e9}),
      amd(base, "rdna3", {.flops_per_core = 100e9, .tensor_core_flops_per_core = 300e9}),
      amd(base, "rdna4", {.flops_per_core = 120e9, .tensor_core_flops_per_core = 600e9}),
      intel(base, "iris-xe", {.flops_per_core = 60e9, .tensor_core_flops_per_core = 60e9}, kArcAMatrixTiles,
            kArcAAttentionSteps),
      intel(base, "arc-a", {.flops_per_core = 100e9, .tensor_core_flops_per_core = 300e9}, kArcAMatrixTiles,
            kArcAAttentionSteps),
      intel(base, "arc-b", {.flops_per_core = 150e9, .tensor_core_flops_per_core = 600e9}, kArcBMatrixTiles,
            kArcBAttentionSteps),
      unknown(base, "unknown-discrete", {.flops_per_core = 30e9, .tensor_core_flops_per_core = 60e9}),
      unknown(base, "unknown-integrated", {.flops_per_core = 4e9, .tensor_core_flops_per_core = 4e9}),
  };
}

std::string_view consumer_row_for(const DeviceProperties& device) {
  switch (device.vendor_id) {
    case vendor::kNvidia: return "geforce";
    case vendor::kAmd: return amd_row_for(device);
    case vendor::kIntel: return intel_row_for(device);
    default: return device.kind == DeviceKind::Discrete ? "unknown-discrete" : "unknown-integrated";
  }
}

}  // namespace ingot::detail
