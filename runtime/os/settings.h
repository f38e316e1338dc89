// The environment variables that the runtime reads.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "format/target.h"
#include "runtime/api.h"
#include "runtime/device_properties.h"

namespace ingot::detail {

// INGOT_DEBUG
struct DebugOptions {
  bool barriers = false;         // after every command
  bool separate = false;         // a buffer for every allocation
  bool poison = false;           // fresh memory is filled with 0xff
  bool validate = false;         // a validation error ends the process
  bool checked = false;          // users' kernels are compiled with bounds checks
  bool wide_indices = false;     // PyTorch ops index with 64 bits at any size
  bool force_fusion = false;     // eager ops are fused at first sight, and wait for the compiler
  bool gpu_matmul = false;       // a CPU device runs the matmul kernels of GPUs
  bool opaque_pointers = false;  // the host crashes on a tensor's pointer, even on a CPU device
  bool small_groups = false;     // threadgroups have the limits of a mobile GPU
  bool no_statistics = false;    // the driver tells nothing of the kernels that it compiles
  std::string profile;           // the name of a row that stands in for the device's own
  uint32_t lanes = 0;            // that built-in kernels have, in place of the device's best
  std::vector<format::Feature> masked;
  std::vector<MatrixShape> emulated_matrices;   // in place of the device's own
  std::optional<uint32_t> matrix_layout;        // of accumulators, for a device that cannot run attention's probe
  std::vector<format::DriverBug> ignored_bugs;  // their workarounds are off
};

// For tests of fusion, since the fill of `poison` would come between any two ops.
INGOT_API extern std::atomic<bool> is_poison_paused;

// INGOT_COMPILE_LIMITS, for each run of the compiler. 0 is no limit.
struct CompileLimits {
  uint32_t seconds = 300;
  uint32_t mebibytes = 4096;
};

// These throw std::invalid_argument for what they cannot parse.
bool ptx_is_allowed();  // INGOT_PTX
CompileLimits compile_limits();
INGOT_API const DebugOptions& debug_options();
std::optional<std::vector<size_t>> visible_devices();

// What CUDA_VISIBLE_DEVICES lists, if "cuda" is redirected to Ingot. As for CUDA, the list ends at the first item that
// is no device number, such as -1. UUIDs, which only NVIDIA's tools know, select nothing and hide nothing.
std::optional<std::vector<size_t>> visible_cuda_devices();

// These are empty when there is no such place. The second holds stored profiles.
std::filesystem::path cache_directory();
std::filesystem::path config_directory();

// These are 0 or 1, and throw std::invalid_argument for anything else.
INGOT_API bool adapts_by_timing();  // INGOT_AUTOTUNE
INGOT_API bool fuses_eager_ops();   // INGOT_FUSION

}  // namespace ingot::detail
