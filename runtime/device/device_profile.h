// The numbers that depend on how fast a device is, as opposed to what it can do. profile_table.cpp has a row of them
// for each architecture. They choose among ways of doing the same work, so a bad one costs only speed.
//
// Include this from .cpp files alone, so that a new field rebuilds little.
#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/api.h"
#include "runtime/device_properties.h"

namespace ingot {

// What the GEMM cost model knows of one tile shape.
struct TileCost {
  double tflops;             // when each core has several threadgroups, which hide each other's latency
  double tflops_alone;       // when each has one
  double overhead_k;         // the prologue and epilogue, as the length of k that would take as long
  bool is_borrowed = false;  // from another row, so that the tile is no default
};

// A threadgroup's tile of a GEMM. On tensor cores, WM x WN simdgroups each hold TM x TN matrices, and a step of the
// main loop is TK matrices of 16-bit floats deep. In plain arithmetic, WM x WN threads each hold TM x TN blocks of 4 x
// 4 elements, and a step is TK elements deep. Narrower or packed elements make a step of as many bytes.
struct TileShape {
  uint32_t tm, tn, tk, wm, wn;
  TileCost cost;
};

// What a thread of the direct matmul kernel sums, and how far its loop is unrolled.
struct DirectBlock {
  int64_t tm, tn, bk;
};

// The template arguments of MatrixBlocks (kernels/attention/matrix_blocks.h).
struct MatrixAttentionShape {
  uint32_t step;  // the keys or queries that it takes at a time, counted in tensor-core matrices
  uint32_t simdgroups = 4;
  uint32_t tm = 1;
  uint32_t splits = 1;
  bool resident = false;
};

// The blocks of each attention kernel on tensor cores.
struct AttentionSteps {
  int64_t max_head_dim;
  MatrixAttentionShape forward, query_gradient, key_gradients;
  bool fuses_key_gradients;  // whether the registers hold the gradients of keys and values at once
};

// The template arguments of PlainBlocks (kernels/attention/plain_blocks.h).
struct PlainAttentionShape {
  uint32_t bm, bn, tm;
  uint32_t lanes_per_row;
  uint32_t unroll;
  bool pairwise;
  bool may_be_resident;
  bool prefetches = true;
  uint32_t max_doubled_head_dim;  // up to which blocks that are not resident have twice the BM and TM
};

struct DeviceProfile {
  std::string_view name;
  bool measured;            // false where the numbers are estimates, or were timed on another architecture
  bool adapts = false;      // whether the autotuner asks the driver for spills, and times hot shapes
  bool is_unknown = false;  // its tiles are the smallest, though the device may well run the largest
  int64_t revision = 0;     // counts changes to its fields, for the keys of caches

  int64_t cores;             // the driver's count, where it gives one
  int64_t threads_per_core;  // resident threads that hide the latency of memory
  // What a large product sustains, in FLOP/s. Estimates are low, so that a time worked out from them is an upper bound.
  double flops_per_core;
  double tensor_core_flops_per_core;
  double float64_slowdown;  // beside float

  struct Runtime {
    double max_batch_seconds;       // of arithmetic, well under the 2 s of the strictest watchdogs
    int64_t min_piece_threads;      // of a dispatch that is cut for its bytes
    int64_t commands_per_submit;    // that repay the cost of a submission, if the device is short of work
    int64_t default_group_threads;  // for a kernel that any size suits
    int64_t flush_interval_us;      // at which a thread looks for batches that the host has left open
    int64_t max_spin_us;            // after which the latency of waking from the driver's sleep no longer matters
  } runtime;

  // Threads that share a row (kernels/common/team.h).
  struct Teams {
    int64_t max_accesses;          // by a thread, before its team grows past a simdgroup
    int64_t max_accesses_if_idle;  // the same, while the grid does not fill the device
    int64_t min_strided_accesses;  // by a thread, along a row that is not contiguous
    int64_t min_column_accesses;   // by a thread, before another shares its column
    int64_t min_split_accesses;    // by a thread, to repay a split reduction's second launch
    // In the kernels that torch.compile generates:
    int64_t max_fused_accesses;     // in place of max_accesses
    int64_t max_resident_elements;  // that a thread keeps in registers between passes over a row
    int64_t min_vector_elements;    // a kernel with fewer is bound by latency, and better spread over more threads
  } teams;

  struct Copy {
    int64_t min_transfer_bytes;  // from which a transfer command beats a kernel
    int64_t min_transpose_side;  // along a shorter axis, most of a tile would be empty
    int64_t min_transpose_elements;
    int64_t min_cat_transpose_elements;  // from which a transposed input of cat repays a launch of its own
    int64_t max_transpose_tile_bytes;    // more would lower occupancy
  } copy;

  struct Gemm {
    bool direct;  // whether to skip threadgroup memory, and its barriers
    std::span<const TileShape> tensor_core_tiles, split_float_tiles, plain_tiles;
    std::span<const TileShape> scaled_half_tiles;  // for bfloat, where tensor cores take only half
    bool transposes_tiles;  // whether tensor cores load slowly from lines that do not run along k; attention's too
    int64_t timed_cores;    // of the device whose speeds the tiles' costs are

    // A product with a short side streams its other operand from memory, whose latency then bounds each step.
    struct Streaming {
      int64_t max_side;
      double step_us;
    } streaming;

    struct SplitK {
      double launch_us, us_per_partial;  // the cost of the reduction
      int64_t max_splits;
      int64_t max_untiled_splits;
      int64_t untiled_groups_per_core;  // the occupancy that kernels without tiles split k to reach
    } split_k;

    struct Direct {
      std::array<DirectBlock, 3> blocks;  // by rising TM
      int64_t min_split_k;
    } direct_kernel;

    struct Gemv {
      int64_t threads;
      int64_t min_split_k;
      int64_t max_sums;                                   // of a thread
      int64_t columns, few_columns, max_n_for_few;        // of a row-major matrix, in one threadgroup
      int64_t lanes, few_lanes, max_loads_for_few_lanes;  // that share a column of a column-major matrix
      int64_t tall_threads, tall_min_k, tall_max_n;       // a tall, narrow matrix makes few threadgroups
    } gemv;

    int64_t max_quantized_gemv_rows;  // more repay dequantizing the weights for a GEMM
  } gemm;

  struct Convolution {
    int64_t max_depthwise_group;  // filters times channels, up to which most of a tile would be padding
    int64_t max_splits, max_weight_gradient_splits;
    int64_t splits_per_lane;       // in the split-K reduction
    int64_t min_depthwise_pixels;  // that a thread sums for the weight gradient
    int64_t max_im2col_vector;     // a longer one spreads a simdgroup's loads over more cache lines
  } convolution;

  struct Attention {
    std::span<const AttentionSteps> steps;  // by rising head dimension
    PlainAttentionShape plain;
    int64_t max_fused_plain_head_dim;     // see AttentionSteps::fuses_key_gradients
    int64_t preferred_threadgroup_bytes;  // more would lower occupancy
    int64_t heads_per_band;               // whose blocks are scheduled together, to share the cache

    struct Decode {
      int64_t max_queries;
      int64_t simdgroups, grouped_simdgroups;  // for one query of each head of keys, and for several
      int64_t grouped_rows;                    // how many of those several a threadgroup takes
      int64_t loads_in_flight;                 // for each thread
      int64_t min_step;                        // in keys, for planning splits
      int64_t max_unsplit_steps;               // up to here, a second launch costs the host more than it saves
    } decode;
  } attention;

  struct Norm {
    int64_t min_split_softmax_row, min_softmax_split;  // splitting a row costs a second launch
    int64_t min_parameter_gradient_rows;               // that a thread of layer norm sums
    int64_t min_channel_accesses;                      // by a thread, to repay its team's reduction
    int64_t cache_line_bytes;
  } norm;

  struct Sort {
    int64_t min_radix_elements;
    int64_t max_row_sorted_to_select;  // longer rows repay the launches of a radix select
    int64_t min_select_chunk, max_select_chunk;
    int64_t max_unsorted_isin;  // candidates, up to which comparing with each beats sorting them
  } sort;

  struct Linalg {
    int64_t reflector_block;  // Householder reflectors that are applied together
    int64_t tall_column_rows_per_group;
    int64_t max_panel_rows_per_thread;
    int64_t max_rows_for_panel_of_32, max_rows_for_panel_of_16, max_rows_for_panel_of_8;
    int64_t syrk_strip;  // narrower ones would skip more of the upper triangle, but leave the device idle
  } linalg;

  struct Fft {
    int64_t min_strided_columns;  // in a tile, so that it reads whole sectors of memory
  } fft;

  struct Histogram {
    int64_t min_samples_per_thread, max_samples_per_thread;
    int64_t min_samples_per_sum, max_sums;  // weighted bins have copies, to spread atomic additions
  } histogram;

  struct GridSampler {
    int64_t min_channels_per_thread, max_channels_per_thread;  // which share the work on coordinates
  } grid_sampler;

  // Of the whole device, in FLOP/s.
  double flops(bool on_tensor_cores = false) const {
    return static_cast<double>(cores) * (on_tensor_cores ? tensor_core_flops_per_core : flops_per_core);
  }
  // To move bytes to or from its memory. No driver reports that rate, but GPUs have about 16 FLOPs for each byte.
  double seconds_to_move(uint64_t bytes) const { return 16 * static_cast<double>(bytes) / flops(); }
};

// A list for a profile, which is never freed.
template <class T>
std::span<const T> keep_list(std::vector<T> items) {
  static auto& kept = *new std::forward_list<std::vector<T>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return kept.emplace_front(std::move(items));
}

}  // namespace ingot
