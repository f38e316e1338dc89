// Which inputs an output reads along one axis, in pooling and padding, and which outputs read an input.
#pragma once

#include "kernels/common/types.h"
#include "kernels/resample/params.h"

// The base of every window. Its taps are begin, begin + step and so on, below end. The result is the sum of each tap's
// weight times the pixel at its source, over the divisor. Windows replace the members in which they differ.
template <typename T, typename Index>
struct Window {
  using Coordinate = select_t<sizeof(Index) == 4, int, long>;
  using Axis = ResampleAxis<Index>;
  using Params = ResampleParams<Index>;
  static constexpr bool kWeighted = false;
  static constexpr bool kDivided = false;

  Coordinate begin;
  Coordinate end;
  Coordinate step = 1;

  Coordinate source(Coordinate tap) const { return tap; }
  T weight(Coordinate) const { return 1; }
  T divisor() const { return 1; }
};

// The members of a dependent base are not found by their plain names.
#define WINDOW_MEMBERS()                       \
  using typename Window<T, Index>::Coordinate; \
  using typename Window<T, Index>::Axis;       \
  using typename Window<T, Index>::Params;     \
  using Window<T, Index>::begin;               \
  using Window<T, Index>::end

template <typename T, typename Index>
struct Sliding : Window<T, Index> {
  WINDOW_MEMBERS();
  Coordinate padded_length;

  Sliding(Axis axis, Params, Coordinate output) {
    const Coordinate size = axis.input.divisor;
    const Coordinate padding = axis.padding;
    this->step = axis.dilation.divisor;
    begin = output * Coordinate(axis.stride.divisor) - padding;
    end = begin + Coordinate((axis.taps - 1) * axis.dilation.divisor) + 1;
    padded_length = min(end, size + padding) - begin;
    end = min(end, size);
    if (begin < 0) begin = this->step - 1 - divide_by<Index>(-begin - 1, axis.dilation).remainder;
  }

  // With dilation these include windows that step over the input, which a maximum's indices tell apart.
  static void readers(Axis axis, Coordinate input, thread Coordinate& first, thread Coordinate& last) {
    const Index padded = input + axis.padding;
    const Index length = (axis.taps - 1) * axis.dilation.divisor + 1;
    first = padded < length ? 0 : divide_by<Index>(padded - length, axis.stride).quotient + 1;
    last = min(divide_by<Index>(padded, axis.stride).quotient + 1, axis.output.divisor);
  }
};

template <typename T, typename Index>
struct SlidingAverage : Sliding<T, Index> {
  WINDOW_MEMBERS();
  static constexpr bool kDivided = true;
  T count;

  SlidingAverage(Axis axis, Params params, Coordinate output) : Sliding<T, Index>(axis, params, output) {
    const T fixed = real_value<T>(axis.scale);
    count = fixed != 0 ? fixed : T(params.count_padding ? this->padded_length : end - begin);
  }

  T divisor() const { return count; }
};

// The pixels of a row of `to` that overlap one pixel of a row of `from`, when both rows are equally long.
template <typename Index, typename Coordinate>
void overlap(Coordinate pixel, Divider<Index> from, Index to, thread Coordinate& begin, thread Coordinate& end) {
  begin = divide_by<Index>(pixel * to, from).quotient;
  end = divide_by<Index>((pixel + 1) * to - 1, from).quotient + 1;
}

template <typename T, typename Index>
struct Adaptive : Window<T, Index> {
  WINDOW_MEMBERS();
  static constexpr bool kDivided = true;

  Adaptive(Axis axis, Params, Coordinate output) { overlap(output, axis.output, axis.input.divisor, begin, end); }

  T divisor() const { return T(end - begin); }

  static void readers(Axis axis, Coordinate input, thread Coordinate& first, thread Coordinate& last) {
    overlap(input, axis.input, axis.output.divisor, first, last);
  }
};

// The gradient of a pooling window.
template <typename Forward, typename T, typename Index>
struct Pooled : Window<T, Index> {
  WINDOW_MEMBERS();
  static constexpr bool kWeighted = true;
  Axis axis;
  Params params;

  Pooled(Axis axis, Params params, Coordinate input) : axis(axis), params(params) {
    Forward::readers(axis, input, begin, end);
  }

  T weight(Coordinate output) const { return 1 / Forward(axis, params, output).divisor(); }
};

template <typename T, typename Index>
using SlidingGradient = Pooled<Sliding<T, Index>, T, Index>;
template <typename T, typename Index>
using SlidingAverageGradient = Pooled<SlidingAverage<T, Index>, T, Index>;
template <typename T, typename Index>
using AdaptiveGradient = Pooled<Adaptive<T, Index>, T, Index>;

// A window of one pixel gives only `begin`.
template <typename T, typename Index>
struct Reflect : Window<T, Index> {
  WINDOW_MEMBERS();

  Reflect(Axis axis, Params, Coordinate output) {
    const Coordinate last = axis.input.divisor - 1;
    begin = last - abs(last - abs(output - Coordinate(axis.padding)));
  }
};

// Taps 0 to 2 are the input's mirror image before it, itself, and its image after it.
template <typename T, typename Index>
struct ReflectGradient : Window<T, Index> {
  WINDOW_MEMBERS();
  Coordinate before;
  Coordinate itself;
  Coordinate after;

  ReflectGradient(Axis axis, Params, Coordinate input) {
    const Coordinate last = axis.input.divisor - 1;
    before = Coordinate(axis.padding) - input;
    itself = Coordinate(axis.padding) + input;
    after = itself + 2 * (last - input);
    const auto exists = [&](Coordinate output) { return Index(output) < axis.output.divisor; };
    begin = input > 0 && exists(before) ? 0 : exists(itself) ? 1 : 2;
    end = input < last && exists(after) ? 3 : exists(itself) ? 2 : 1;
  }

  Coordinate source(Coordinate tap) const { return tap == 0 ? before : tap == 1 ? itself : after; }
};

template <typename T, typename Index>
struct Replicate : Window<T, Index> {
  WINDOW_MEMBERS();

  Replicate(Axis axis, Params, Coordinate output) {
    begin = clamp(output - Coordinate(axis.padding), Coordinate(0), Coordinate(axis.input.divisor - 1));
  }
};

template <typename T, typename Index>
struct ReplicateGradient : Window<T, Index> {
  WINDOW_MEMBERS();

  ReplicateGradient(Axis axis, Params, Coordinate input) {
    const Coordinate size = axis.output.divisor;
    const Coordinate itself = input + Coordinate(axis.padding);
    begin = input == 0 ? 0 : max(itself, Coordinate(0));
    end = Index(input + 1) == axis.input.divisor ? size : min(itself + 1, size);
  }
};
