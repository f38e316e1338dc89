#include "runtime/device/profile_table.h"

#include <algorithm>
#include <array>
#include <limits>

#include "runtime/device/consumer_profiles.h"
#include "runtime/error.h"
#include "runtime/os/settings.h"

namespace ingot {
namespace {

// Intel's drivers and lavapipe report no count.
constexpr int64_t kDefaultCores = 32;
constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

// Timed on an H200.
constexpr auto kHopperTensorCoreTiles = std::to_array<TileShape>({
    {.tm = 4, .tn = 4, .tk = 4, .wm = 2, .wn = 2, .cost = {.tflops = 368, .tflops_alone = 300, .overhead_k = 212}},
    {.tm = 4, .tn = 4, .tk = 2, .wm = 2, .wn = 2, .cost = {.tflops = 328, .tflops_alone = 227, .overhead_k = 191}},
    {.tm = 3, .tn = 4, .tk = 4, .wm = 2, .wn = 2, .cost = {.tflops = 344, .tflops_alone = 300, .overhead_k = 211}},
    {.tm = 4, .tn = 2, .tk = 4, .wm = 2, .wn = 2, .cost = {.tflops = 272, .tflops_alone = 250, .overhead_k = 203}},
    {.tm = 2, .tn = 4, .tk = 4, .wm = 2, .wn = 2, .cost = {.tflops = 262, .tflops_alone = 250, .overhead_k = 181}},
    {.tm = 2, .tn = 2, .tk = 4, .wm = 2, .wn = 2, .cost = {.tflops = 216, .tflops_alone = 188, .overhead_k = 151}},
    {.tm = 2, .tn = 2, .tk = 2, .wm = 2, .wn = 2, .cost = {.tflops = 185, .tflops_alone = 107, .overhead_k = 136}},
    // For few rows. Deep steps keep more of the other operand in flight.
    {.tm = 2, .tn = 2, .tk = 8, .wm = 2, .wn = 2, .cost = {.tflops = 215, .tflops_alone = 200, .overhead_k = 230}},
    {.tm = 2, .tn = 2, .tk = 8, .wm = 1, .wn = 4, .cost = {.tflops = 180, .tflops_alone = 160, .overhead_k = 200}},
    {.tm = 1, .tn = 1, .tk = 16, .wm = 2, .wn = 2, .cost = {.tflops = 110, .tflops_alone = 94, .overhead_k = 200}},
    {.tm = 1, .tn = 1, .tk = 16, .wm = 1, .wn = 2, .cost = {.tflops = 75, .tflops_alone = 64, .overhead_k = 200}},
    // For narrow groups of a convolution.
    {.tm = 1, .tn = 2, .tk = 2, .wm = 1, .wn = 4, .cost = {.tflops = 85, .tflops_alone = 50, .overhead_k = 80}},
    {.tm = 2, .tn = 1, .tk = 2, .wm = 4, .wn = 1, .cost = {.tflops = 85, .tflops_alone = 50, .overhead_k = 80}},
});
constexpr auto kHopperPlainTiles = std::to_array<TileShape>({
    {.tm = 2, .tn = 2, .tk = 8, .wm = 16, .wn = 16, .cost = {.tflops = 50, .tflops_alone = 44, .overhead_k = 35}},
    {.tm = 2, .tn = 2, .tk = 16, .wm = 16, .wn = 8, .cost = {.tflops = 50.9, .tflops_alone = 41.8, .overhead_k = 48}},
    {.tm = 1, .tn = 1, .tk = 16, .wm = 16, .wn = 16, .cost = {.tflops = 37, .tflops_alone = 32, .overhead_k = 45}},
    // For few rows.
    {.tm = 1, .tn = 1, .tk = 16, .wm = 4, .wn = 32, .cost = {.tflops = 24, .tflops_alone = 12, .overhead_k = 45}},
});
// Not timed: these costs only rank the tiles.
constexpr auto kHopperSplitFloatTiles = std::to_array<TileShape>({
    {.tm = 4, .tn = 4, .tk = 1, .wm = 2, .wn = 2, .cost = {.tflops = 125, .tflops_alone = 85, .overhead_k = 120}},
    {.tm = 4, .tn = 2, .tk = 2, .wm = 2, .wn = 2, .cost = {.tflops = 105, .tflops_alone = 70, .overhead_k = 110}},
    {.tm = 2, .tn = 4, .tk = 2, .wm = 2, .wn = 2, .cost = {.tflops = 105, .tflops_alone = 70, .overhead_k = 110}},
    {.tm = 2, .tn = 2, .tk = 2, .wm = 2, .wn = 2, .cost = {.tflops = 85, .tflops_alone = 50, .overhead_k = 110}},
});
constexpr auto kHopperScaledHalfTiles = std::to_array<TileShape>({
    {.tm = 4, .tn = 2, .tk = 4, .wm = 2, .wn = 4, .cost = {.tflops = 140, .tflops_alone = 110, .overhead_k = 150}},
    {.tm = 2, .tn = 2, .tk = 2, .wm = 2, .wn = 2, .cost = {.tflops = 85, .tflops_alone = 50, .overhead_k = 110}},
});

// Heads of 64 and 128 were timed. The others keep a thread within about 200 registers.
constexpr auto kHopperAttentionSteps = std::to_array<AttentionSteps>({
    {.max_head_dim = 32,
     .forward = {.step = 4},
     .query_gradient = {.step = 2},
     .key_gradients = {.step = 2},
     .fuses_key_gradients = true},
    {.max_head_dim = 64,
     .forward = {.step = 2, .tm = 2},
     .query_gradient = {.step = 2, .tm = 2},
     .key_gradients = {.step = 4},
     .fuses_key_gradients = true},
    {.max_head_dim = 128,
     .forward = {.step = 2, .simdgroups = 8},
     .query_gradient = {.step = 4, .simdgroups = 8},
     .key_gradients = {.step = 4, .simdgroups = 8},
     .fuses_key_gradients = false},
    {.max_head_dim = kNever,
     .forward = {.step = 1},
     .query_gradient = {.step = 1},
     .key_gradients = {.step = 1},
     .fuses_key_gradients = false},
});
// Lavapipe compiles longer steps very slowly.
constexpr auto kCpuAttentionSteps = std::to_array<AttentionSteps>({
    {.max_head_dim = 64,
     .forward = {.step = 2},
     .query_gradient = {.step = 1},
     .key_gradients = {.step = 1},
     .fuses_key_gradients = true},
    {.max_head_dim = kNever,
     .forward = {.step = 2},
     .query_gradient = {.step = 1},
     .key_gradients = {.step = 1},
     .fuses_key_gradients = false},
});

// Tuned on an H100 and an H200. Every other row starts from this one.
constexpr DeviceProfile kHopper{
    .name = "hopper",
    .measured = true,
    .cores = kDefaultCores,
    .threads_per_core = 1024,
    .flops_per_core = 350e9,
    .tensor_core_flops_per_core = 2400e9,
    .float64_slowdown = 4,
    .runtime = {.max_batch_seconds = 0.15,
                .min_piece_threads = 1 << 20,
                .commands_per_submit = 128,
                .default_group_threads = 256,
                .flush_interval_us = 150,
                .max_spin_us = 2000},
    .teams = {.max_accesses = 8,
              .max_accesses_if_idle = 2,
              .min_strided_accesses = 8,
              .min_column_accesses = 4,
              .min_split_accesses = 8,
              .max_fused_accesses = 4,
              .max_resident_elements = 16,
              .min_vector_elements = 32768},
    .copy = {.min_transfer_bytes = kNever,
             .min_transpose_side = 16,
             .min_transpose_elements = 16384,
             .min_cat_transpose_elements = 65536,
             .max_transpose_tile_bytes = 20480},
    .gemm = {.direct = false,
             .tensor_core_tiles = kHopperTensorCoreTiles,
             .split_float_tiles = kHopperSplitFloatTiles,
             .plain_tiles = kHopperPlainTiles,
             .scaled_half_tiles = kHopperScaledHalfTiles,
             .transposes_tiles = false,
             .timed_cores = 132,
             .streaming = {.max_side = 256, .step_us = 0.8},
             .split_k = {.launch_us = 3.2,
                         .us_per_partial = 2.8e-6,
                         .max_splits = 256,
                         .max_untiled_splits = 64,
                         .untiled_groups_per_core = 2},
             .direct_kernel = {},
             .gemv = {.threads = 256,
                      .min_split_k = 4096,
                      .max_sums = 32,
                      .columns = 32,
                      .few_columns = 16,
                      .max_n_for_few = 4096,
                      .lanes = 32,
                      .few_lanes = 8,
                      .max_loads_for_few_lanes = 16,
                      .tall_threads = 1024,
                      .tall_min_k = 1025,
                      .tall_max_n = 2048},
             .max_quantized_gemv_rows = 16},
    .convolution = {.max_depthwise_group = 16,
                    .max_splits = 16,
                    .max_weight_gradient_splits = 512,
                    .splits_per_lane = 8,
                    .min_depthwise_pixels = 16,
                    .max_im2col_vector = 4},
    .attention = {.steps = kHopperAttentionSteps,
                  .plain = {.bm = 32,
                            .bn = 32,
                            .tm = 2,
                            .lanes_per_row = 8,
                            .unroll = 4,
                            .pairwise = false,
                            .may_be_resident = true,
                            .max_doubled_head_dim = 128},
                  .max_fused_plain_head_dim = 64,
                  .preferred_threadgroup_bytes = 21504,
                  .heads_per_band = 96,
                  .decode = {.max_queries = 4,
                             .simdgroups = 8,
                             .grouped_simdgroups = 4,
                             .grouped_rows = 4,
                             .loads_in_flight = 4,
                             .min_step = 1,
                             .max_unsplit_steps = 8}},
    .norm = {.min_split_softmax_row = 16384,
             .min_softmax_split = 2048,
             .min_parameter_gradient_rows = 16,
             .min_channel_accesses = 8,
             .cache_line_bytes = 128},
    .sort = {.min_radix_elements = 131072,
             .max_row_sorted_to_select = 2048,
             .min_select_chunk = 4096,
             .max_select_chunk = 65536,
             .max_unsorted_isin = 128},
    .linalg = {.reflector_block = 128,
               .tall_column_rows_per_group = 2048,
               .max_panel_rows_per_thread = 16,
               .max_rows_for_panel_of_32 = 512,
               .max_rows_for_panel_of_16 = 2048,
               .max_rows_for_panel_of_8 = 16384,
               .syrk_strip = 1024},
    .fft = {.min_strided_columns = 4},
    .histogram = {.min_samples_per_thread = 4,
                  .max_samples_per_thread = 256,
                  .min_samples_per_sum = 16,
                  .max_sums = 262144},
    .grid_sampler = {.min_channels_per_thread = 4, .max_channels_per_thread = 64},
};

// Lavapipe, where a barrier switches coroutines, threadgroup memory is no faster than any other, and a transfer command
// is a memcpy. The choices suit it, but the rates are estimates.
DeviceProfile cpu_row() {
  DeviceProfile row = kHopper;
  row.name = "cpu";
  row.measured = false;
  row.flops_per_core = row.tensor_core_flops_per_core = 0.25e9;
  row.threads_per_core = 32;
  row.float64_slowdown = 2;
  // The device needs the cores that polling would take.
  row.runtime.flush_interval_us = 2000;
  row.runtime.max_spin_us = 0;
  row.teams.max_accesses = row.teams.max_fused_accesses = 256;
  row.teams.min_column_accesses = 64;
  row.teams.max_resident_elements = 4;   // it compiles unrolled code slowly
  row.copy.min_transfer_bytes = 262144;  // shorter ones gain little, and let tests cover the kernels
  row.attention.steps = kCpuAttentionSteps;
  if (detail::debug_options().gpu_matmul) return row;

  row.gemm.direct = true;
  row.gemm.direct_kernel = {
      .blocks = {{{.tm = 1, .tn = 1, .bk = 16}, {.tm = 8, .tn = 1, .bk = 8}, {.tm = 16, .tn = 2, .bk = 4}}},
      .min_split_k = 256};
  // With a row for each lane, all lanes read the same key, which is far cheaper than a gather.
  row.attention.plain = {.bm = 128,
                         .bn = 8,
                         .tm = 1,
                         .lanes_per_row = 1,
                         .unroll = 1,
                         .pairwise = true,
                         .may_be_resident = false,
                         .max_doubled_head_dim = 0};
  row.attention.max_fused_plain_head_dim = kNever;
  row.attention.decode.simdgroups = row.attention.decode.grouped_simdgroups = 1;
  row.attention.decode.grouped_rows = 1;
  row.attention.decode.loads_in_flight = 1;
  row.attention.decode.min_step = 128;
  return row;
}

bool is_hopper(const DeviceProperties& device) {
  constexpr auto kModels = std::to_array<std::string_view>({"H100", "H200", "H800"});
  return device.vendor_id == vendor::kNvidia && std::ranges::any_of(kModels, [&](std::string_view model) {
           return device.name.find(model) != std::string::npos;
         });
}

std::string_view row_for(const DeviceProperties& device) {
  if (const std::string& forced = detail::debug_options().profile; !forced.empty()) return forced;
  if (device.kind == DeviceKind::Cpu) return "cpu";
  return is_hopper(device) ? kHopper.name : detail::consumer_row_for(device);
}

std::vector<DeviceProfile> all_rows() {
  std::vector<DeviceProfile> rows = detail::consumer_rows(kHopper);
  rows.insert(rows.begin(), {kHopper, cpu_row()});
  return rows;
}

DeviceProfile find_row(std::string_view name) {
  const std::vector<DeviceProfile> rows = all_rows();
  if (const auto row = std::ranges::find(rows, name, &DeviceProfile::name); row != rows.end()) return *row;
  std::string message = "INGOT_DEBUG names the unknown profile '" + std::string(name) + "'; the profiles are";
  for (const DeviceProfile& row : rows) message.append(" ").append(row.name);
  fail(ErrorKind::InvalidArgument, message);
}

}  // namespace

void borrow_tiles(DeviceProfile::Gemm& gemm) {
  using Gemm = DeviceProfile::Gemm;
  const auto sides = [](const TileShape& tile) { return std::array{tile.tm, tile.tn, tile.tk, tile.wm, tile.wn}; };
  for (const auto list :
       {&Gemm::tensor_core_tiles, &Gemm::split_float_tiles, &Gemm::scaled_half_tiles, &Gemm::plain_tiles}) {
    std::vector<TileShape> tiles((gemm.*list).begin(), (gemm.*list).end());
    for (const DeviceProfile& row : all_rows()) {
      for (const TileShape& tile : row.gemm.*list) {
        if (std::ranges::count(tiles, sides(tile), sides) == 0) tiles.emplace_back(tile).cost.is_borrowed = true;
      }
    }
    gemm.*list = keep_list(std::move(tiles));
  }
}

DeviceProfile find_profile(const DeviceProperties& device) {
  return detail::named_profile(row_for(device), device);
}

DeviceProfile detail::named_profile(std::string_view row, const DeviceProperties& device) {
  DeviceProfile profile = find_row(row);
  if (device.compute_units > 0) profile.cores = device.compute_units;
  profile.adapts = !profile.measured && device.kind != DeviceKind::Cpu;
  if (!profile.adapts) return profile;
  // Borrowed tiles are rivals of the row's own, so they must bring no new kind of product.
  const DeviceProfile::Gemm own = profile.gemm;
  borrow_tiles(profile.gemm);
  profile.gemm.scaled_half_tiles = own.scaled_half_tiles;
  if (own.split_float_tiles.empty()) profile.gemm.split_float_tiles = {};
  if (own.tensor_core_tiles.empty()) profile.gemm.tensor_core_tiles = {};
  return profile;
}

}  // namespace ingot
