#include "backend/engines/fft/fft.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <bit>

#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "backend/tuning/profile.h"
#include "kernels/fft/fft_params.h"

namespace ingot {
namespace {

const KernelTemplate kTables("fft/fft.metal", "fft_tables");
const KernelTemplate kChirp("fft/fft.metal", "fft_chirp");
const KernelTemplate kPass("fft/fft.metal", "fft_pass");
const KernelTemplate kPowerOfTwo("fft/power_of_two.metal", "fft_power_of_two");

constexpr std::array<int64_t, 5> kRadices{4, 2, 3, 5, 7};

// The input or the output of a transform.
struct End {
  Tensor data;  // contiguous, of shape [outer, length, inner]
  FftForm form = FftForm::Complex;
  Tensor factors{};  // by position, or undefined
};

// Without prime factors above the largest radix.
bool is_smooth(int64_t n) {
  for (const int64_t radix : kRadices) {
    while (n % radix == 0) n /= radix;
  }
  return n == 1;
}

FftColumn plan_column(int64_t length) {
  FftColumn column{};
  column.length = make_divider<uint32_t>(length);
  int64_t rest = length;
  for (const int64_t radix : kRadices) {
    for (; rest % radix == 0; rest /= radix) {
      TORCH_INTERNAL_ASSERT(column.stage_count < kMaxFftStages);
      column.stages[column.stage_count++] = {static_cast<uint32_t>(radix), static_cast<uint32_t>(rest / radix),
                                             make_divider<uint32_t>(length / rest)};
    }
  }
  return column;
}

// A transform of a smooth length.
class Passes {
 public:
  Passes(int64_t length, const Transform& transform, const at::TensorOptions& complex)
      : length_(length), transform_(transform), complex_(complex) {}

  void run(End input, const End& output) const {
    const int64_t outer = input.data.size(0);
    const int64_t inner = input.data.size(2);
    const int64_t min_columns = current_profile().fft.min_strided_columns;
    const int64_t longest = inner == 1 && length_ <= tile_size() ? tile_size() : tile_size() / min_columns;
    int64_t done = 1;
    while (length_ / done > longest) {
      int64_t column = longest;
      while (length_ / done % column != 0) --column;
      End between{at::empty({outer, length_, inner}, complex_)};
      run_pass(input, between, done, column, 1);
      input = std::move(between);
      done *= column;
    }
    run_pass(input, output, done, length_ / done, transform_.scale);
  }

 private:
  int64_t tile_size() const { return kFftTileBytes / static_cast<int64_t>(complex_.dtype().itemsize()); }

  // Tiles are left partly empty where full ones would be too few to fill the device.
  int64_t choose_tile_columns(int64_t columns, int64_t column_length) const {
    const int64_t to_fill = ceil_div(columns, threads_to_fill() / kTeamGroupSize);
    const int64_t for_all_threads = ceil_div(int64_t{4} * kTeamGroupSize, column_length);
    return std::min({std::max(to_fill, for_all_threads), tile_size() / column_length, columns});
  }

  void run_pass(const End& input, const End& output, int64_t done, int64_t column_length, double scale) const {
    const ScalarType real = c10::toRealValueType(complex_.dtype().toScalarType());
    const FftColumn column = plan_column(column_length);
    const Tensor roots = at::empty(column_length, complex_);
    const Tensor places = at::empty(column_length, complex_.dtype(at::kInt));
    launch(kTables(real), threads(column_length), writes(roots), writes(places), column);

    const int64_t elements = input.data.size(0) * length_ * input.data.size(2);
    const int64_t columns = elements / column_length;
    const int64_t tile_columns = choose_tile_columns(columns, column_length);
    with_index_type(elements + tile_size(), [&]<class Index>(Index) {
      const FftPass<Index> pass{
          .scale = real_argument(scale),
          .inner = make_divider<Index>(input.data.size(2)),
          .spacing = make_divider<Index>(length_ / column_length),
          .done = make_divider<Index>(done),
          .columns = static_cast<Index>(columns),
          .signal_length = static_cast<Index>(transform_.length),
          .input_length = static_cast<Index>(input.data.size(1)),
          .output_length = static_cast<Index>(output.data.size(1)),
          .tile_columns = make_divider<uint32_t>(tile_columns),
          .input_form = input.form,
          .output_form = output.form,
          .inverse = transform_.inverse,
      };
      launch(kPass(real, index_type(sizeof(Index) == 8)), flat_grid(ceil_div(columns, tile_columns)),
             writes(output.data), reads(input.data), reads(output.factors), reads(input.factors), reads(roots),
             reads(places), pass, column);
    });
  }

  int64_t length_;
  Transform transform_;
  at::TensorOptions complex_;
};

// Bluestein's algorithm: between two products with a chirp, the transform is a convolution, which can be padded.
void run_padded(End input, End output, const Transform& transform, const at::TensorOptions& complex) {
  const int64_t least = (2 * transform.length) - 1;
  const int64_t padded = std::min(next_power_of_two(least), 3 * next_power_of_two(ceil_div(least, 3)));
  const Tensor chirp = at::empty(transform.length, complex);
  const Tensor filter = at::empty({1, padded, 1}, complex);
  launch(kChirp(c10::toRealValueType(chirp.scalar_type())), flat_threads(padded, true), writes(chirp), writes(filter),
         transform.length, padded, static_cast<uint32_t>(transform.inverse));
  input.factors = output.factors = chirp;

  const Passes forward(padded, {.dim = 1, .length = transform.length}, complex);
  const Tensor response = at::empty_like(filter);
  forward.run({filter}, {response});
  const Tensor spectrum = at::empty({input.data.size(0), padded, input.data.size(2)}, complex);
  forward.run(input, {spectrum, FftForm::Complex, response});
  const double scale = transform.scale / static_cast<double>(padded);
  Passes(padded, {.dim = 1, .length = transform.length, .inverse = true, .scale = scale}, complex)
      .run({spectrum}, output);
}

// The common case, in one launch. False for any other.
bool try_power_of_two(const End& input, const End& output, const Transform& transform) {
  constexpr int64_t kTile = int64_t{kTeamGroupSize} * kFftThreadElements;
  constexpr int64_t kMinLength = 32;
  constexpr int64_t kMinStridedSignals = 4;  // which fill a sector of memory
  const bool is_complex = input.form == FftForm::Complex;
  const int64_t length = is_complex ? transform.length : transform.length / 2;
  const int64_t inner = input.data.size(2);
  const auto pairs = [](const End& end) { return end.form == FftForm::Real ? end.data.size(1) / 2 : end.data.size(1); };
  if (c10::toRealValueType(input.data.scalar_type()) != at::kFloat ||
      !std::has_single_bit(static_cast<uint64_t>(transform.length)) || length < kMinLength ||
      length > (inner == 1 ? kTile : kTile / kMinStridedSignals) || (inner > 1 && !is_complex) ||
      (input.form == FftForm::Hermitian && pairs(input) <= length) || !is_aligned(input.data, 2 * sizeof(float)) ||
      needs_wide_index(input.data.numel() + output.data.numel())) {
    return false;
  }
  const int64_t count = input.data.size(0) * inner;
  const FftSignals signals{make_divider<uint32_t>(inner),
                           static_cast<uint32_t>(count),
                           static_cast<uint32_t>(pairs(input)),
                           static_cast<uint32_t>(pairs(output)),
                           static_cast<uint32_t>(transform.inverse),
                           static_cast<float>(transform.scale)};
  constexpr std::array kForms{"FftForm::Complex", "FftForm::Real", "FftForm::Hermitian"};
  launch(kPowerOfTwo(length, inner > 1, kForms.at(static_cast<size_t>(input.form))),
         flat_grid(ceil_div(count, kTile / length)), writes(output.data), reads(input.data), signals);
  return true;
}

Tensor around(const Tensor& tensor, int64_t dim) {
  return tensor.view({c10::multiply_integers(tensor.sizes().slice(0, dim)), tensor.size(dim), -1});
}

}  // namespace

Tensor fourier_transform(const Tensor& input, const Transform& transform) {
  const auto complex = input.options().dtype(c10::toComplexType(input.scalar_type()));
  at::DimVector sizes(input.sizes());
  sizes[transform.dim] = transform.one_sided ? (transform.length / 2) + 1 : transform.length;
  Tensor output =
      at::empty(sizes, transform.real_output ? complex.dtype(c10::toRealValueType(input.scalar_type())) : complex);
  if (output.numel() == 0) return output;

  End from{around(input.contiguous(), transform.dim)};
  End to{around(output, transform.dim)};
  if (transform.real_output) {
    from.form = FftForm::Hermitian;
    to.form = FftForm::Real;
  } else if (!input.is_complex()) {
    from.form = FftForm::Real;
    to.form = FftForm::Hermitian;
  }
  if (try_power_of_two(from, to, transform)) return output;
  if (is_smooth(transform.length)) {
    Passes(transform.length, transform, complex).run(from, to);
  } else {
    run_padded(from, to, transform, complex);
  }
  return output;
}

}  // namespace ingot
