// Fourier transforms, as passes of Stockham's algorithm with a large radix. A pass gathers columns of evenly spaced
// elements into a tile in threadgroup memory, transforms each in place by decimation in time, and scatters them.
#include "kernels/common/flat_grid.h"
#include "kernels/common/team.h"
#include "kernels/fft/fft_params.h"
#include "kernels/fft/roots.h"

// For each index of a column: that power of its root of unity, and the place with its digits reversed.
template <typename T>
kernel void fft_tables(device complex<T>* roots, device uint* places, constant FftColumn& column,
                       uint index [[thread_position_in_grid]]) {
  roots[index] = root_of_unity<T>(index, column.length.divisor);
  uint place = 0;
  uint digits = index;
  for (uint s = column.stage_count; s-- > 0;) {
    place += digits % column.stages[s].radix * column.stages[s].span.divisor;
    digits /= column.stages[s].radix;
  }
  places[index] = place;
}

// Bluestein's chirp, exp(-pi i k^2 / n) or its conjugate, and the filter of `padded` taps that undoes it.
template <typename T>
kernel void fft_chirp(device complex<T>* chirp, device complex<T>* filter, constant ulong& n, constant ulong& padded,
                      constant uint& inverse, uint2 position [[thread_position_in_grid]]) {
  const ulong id = flat_position<ulong>(position);
  if (id >= padded) return;
  const ulong k = min(id, padded - id);
  complex<T> value{};
  if (k < n) value = root_of_unity<T>(k * k % (2 * n), 2 * n);
  if (inverse) value = conj(value);
  if (id < n) chirp[id] = value;
  filter[id] = conj(value);
}

template <typename T>
struct Tile {
  // Swizzled within runs of 16, so that no power-of-two stride causes bank conflicts.
  threadgroup complex<T>& operator[](uint i) const { return values[i ^ (((i >> 4) ^ (i >> 8)) & 15)]; }

  threadgroup complex<T>* values;
};

// `roots[k * step]` is the k-th power of this length's root of unity.
template <int Radix, typename T>
array<complex<T>, Radix> small_transform(array<complex<T>, Radix> x, device const complex<T>* roots, uint step) {
  if constexpr (Radix == 2) {
    return {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (Radix == 4) {
    const complex<T> a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = times_i(x[1] - x[3]);
    return {a + c, b - d, a - c, b + d};
  } else {
    // Outputs k and Radix - k share their cosine and sine terms.
    array<complex<T>, Radix> y;
    y[0] = x[0];
#pragma unroll
    for (int k = 1; k <= Radix / 2; ++k) {
      y[0] += x[k] + x[Radix - k];
      complex<T> even = x[0], odd{};
#pragma unroll
      for (int j = 1; j <= Radix / 2; ++j) {
        const complex<T> root = roots[j * k % Radix * step];
        even += (x[j] + x[Radix - j]) * root.re;
        odd += (x[j] - x[Radix - j]) * root.im;
      }
      y[k] = even + times_i(odd);
      y[Radix - k] = even - times_i(odd);
    }
    return y;
  }
}

template <int Radix, typename T>
void run_stage(Tile<T> tile, uint elements, FftStage stage, device const complex<T>* roots, uint tid) {
  const uint span = stage.span.divisor;
  for (uint butterfly = tid; butterfly < elements / Radix; butterfly += kTeamGroupSize) {
    const Division<uint> place = divide_by<uint>(butterfly, stage.span);
    const uint first = place.quotient * span * Radix + place.remainder;
    array<complex<T>, Radix> x;
#pragma unroll
    for (int k = 0; k < Radix; ++k) {
      x[k] = tile[first + k * span];
      if (k > 0 && span > 1) x[k] *= roots[k * place.remainder * stage.root_step];
    }
    x = small_transform<Radix>(x, roots, span * stage.root_step);
#pragma unroll
    for (int k = 0; k < Radix; ++k) tile[first + k * span] = x[k];
  }
}

// An element of the tile, and where its column lies in the tensors.
template <typename Index>
struct Element {
  // Neighbouring threads take neighbours in memory: within a column if `along`, and otherwise across columns.
  Element(uint number, bool along, Index first_column, constant FftPass<Index>& pass, Divider<uint> length) {
    const Division<uint> split = divide_by<uint>(number, along ? length : Divider<uint>(pass.tile_columns));
    const uint column = along ? split.quotient : split.remainder;
    index = along ? split.remainder : split.quotient;
    start = column * length.divisor;
    exists = first_column + column < pass.columns;
    const Division<Index> across = divide_by<Index>(first_column + column, pass.inner);
    const Division<Index> down = divide_by<Index>(across.quotient, pass.spacing);
    inner = across.remainder;
    first = down.remainder;
    outer = down.quotient;
    source = first + index * pass.spacing.divisor;
    phase = divide_by<Index>(first, pass.done).remainder;
  }

  uint index;  // in its column
  uint start;  // of the column in the tile
  bool exists;
  Index outer;
  Index inner;
  Index first;   // the position of the column's first element in the input
  Index source;  // that of this element
  Index phase;   // `first`, within a transform of the earlier passes
};

// The mean and the highest frequency of a real signal have no imaginary part.
template <typename T, typename Index>
complex<T> hermitian_value(complex<T> z, Index position, Index length) {
  return {z.re, position == 0 || 2 * position == length ? T(0) : z.im};
}

// Whether this position of the input is the conjugate of a stored one.
template <typename Index>
bool is_mirrored(constant FftPass<Index>& pass, Index position) {
  return pass.input_form == FftForm::Hermitian && position > pass.signal_length / 2 && position < pass.signal_length;
}

template <typename T, typename Index>
complex<T> read_input(device const T* in, constant FftPass<Index>& pass, Element<Index> element) {
  const Index stored = is_mirrored(pass, element.source) ? pass.signal_length - element.source : element.source;
  if (!element.exists || stored >= pass.input_length) return {};
  const Index at = (element.outer * pass.input_length + stored) * pass.inner.divisor + element.inner;
  return pass.input_form == FftForm::Real ? complex<T>{in[at], 0} : ((device const complex<T>*)in)[at];
}

// Turns a stored element from `read_input` into the input of a column's forward transform.
template <typename T, typename Index>
complex<T> prepare_input(complex<T> z, device const complex<T>* factors, constant FftPass<Index>& pass,
                         Element<Index> element, uint length) {
  if (is_mirrored(pass, element.source)) z = conj(z);
  if (pass.input_form == FftForm::Hermitian) z = hermitian_value(z, element.source, pass.signal_length);
  if (factors && element.source < pass.signal_length) z *= factors[element.source];
  if (pass.inverse) z = conj(z);
  if (pass.done.divisor > 1) z *= root_of_unity<T, Index>(element.index * element.phase, pass.done.divisor * length);
  return z;
}

template <typename T, typename Index>
void write_output(device T* out, device const complex<T>* factors, constant FftPass<Index>& pass,
                  Element<Index> element, uint length, complex<T> z) {
  const Index position = (element.first - element.phase) * length + element.phase + element.index * pass.done.divisor;
  if (!element.exists || position >= pass.output_length) return;
  if (factors) z *= factors[position];
  z = z * real_value<T>(pass.scale);
  if (pass.output_form == FftForm::Hermitian) z = hermitian_value(z, position, pass.signal_length);
  const Index at = (element.outer * pass.output_length + position) * pass.inner.divisor + element.inner;
  if (pass.output_form == FftForm::Real) {
    out[at] = z.re;
  } else {
    ((device complex<T>*)out)[at] = z;
  }
}

// The factors, which may be null, multiply the input and the output by position. The inverse transform is the
// conjugate of the forward transform of the conjugate.
template <typename T, typename Index>
kernel void fft_pass(device T* out, device const T* in, device const complex<T>* output_factors,
                     device const complex<T>* input_factors, device const complex<T>* roots, device const uint* places,
                     constant FftPass<Index>& pass, constant FftColumn& column,
                     uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  threadgroup complex<T> storage[kFftTileBytes / sizeof(complex<T>)];
  const Tile<T> tile{storage};
  const Index first_column = flat_group<Index>(group) * pass.tile_columns.divisor;
  if (first_column >= pass.columns) return;
  const Divider<uint> length = column.length;
  const uint elements = pass.tile_columns.divisor * length.divisor;

  const auto input_element = [&](uint number) {
    return Element<Index>(number, pass.inner.divisor * pass.spacing.divisor == 1, first_column, pass, length);
  };
  // The arithmetic has a loop of its own, so that several loads are in flight here.
  constexpr uint kLoads = 4;
  for (uint number = tid; number < elements; number += kLoads * kTeamGroupSize) {
    complex<T> values[kLoads];
    uint slots[kLoads];
#pragma unroll
    for (uint i = 0; i < kLoads; ++i) {
      const Element<Index> element = input_element(min(number + i * kTeamGroupSize, elements - 1));
      values[i] = read_input(in, pass, element);
      slots[i] = element.start + places[element.index];
    }
#pragma unroll
    for (uint i = 0; i < kLoads; ++i) {
      if (number + i * kTeamGroupSize < elements) tile[slots[i]] = values[i];
    }
  }
  if (pass.input_form == FftForm::Hermitian || input_factors || pass.inverse || pass.done.divisor > 1) {
    for (uint number = tid; number < elements; number += kTeamGroupSize) {
      const Element<Index> element = input_element(number);
      threadgroup complex<T>& z = tile[element.start + places[element.index]];
      z = prepare_input(complex<T>(z), input_factors, pass, element, length.divisor);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (uint s = 0; s < column.stage_count; ++s) {
    const FftStage stage = column.stages[s];
    switch (stage.radix) {
      case 2: run_stage<2>(tile, elements, stage, roots, tid); break;
      case 3: run_stage<3>(tile, elements, stage, roots, tid); break;
      case 4: run_stage<4>(tile, elements, stage, roots, tid); break;
      case 5: run_stage<5>(tile, elements, stage, roots, tid); break;
      default: run_stage<7>(tile, elements, stage, roots, tid); break;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  for (uint number = tid; number < elements; number += kTeamGroupSize) {
    const Element<Index> element(number, pass.inner.divisor * pass.done.divisor == 1, first_column, pass, length);
    const complex<T> z = tile[element.start + element.index];
    write_output(out, output_factors, pass, element, length.divisor, pass.inverse ? conj(z) : z);
  }
}
