// What the factorizations share. Each gives a team to a matrix, and all matrices of a batch take the same steps, so
// the teams of a threadgroup meet at every barrier.
#pragma once

#include "kernels/common/numeric.h"
#include "kernels/common/team.h"
#include "kernels/linalg/params.h"

#define TEAM_PARAMETERS uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]

// One matrix of a batch. That of an inactive team has no rows and no columns.
template <typename T, typename Pointer = device T*>
struct Matrix {
  Pointer data;
  ulong row_stride, column_stride;
  uint rows, columns;

  Matrix(Pointer first, constant BatchLayout& layout, ulong index)
      : data(first + index * layout.batch_stride),
        row_stride(layout.row_stride),
        column_stride(layout.column_stride),
        rows(index < layout.count ? layout.rows : 0),
        columns(index < layout.count ? layout.columns : 0) {}

  bool exists() const { return rows > 0; }
  T operator()(uint row, uint column = 0) const { return data[row * row_stride + column * column_stride]; }
  void set(uint row, uint column, T value) const { data[row * row_stride + column * column_stride] = value; }

  void swap(uint row, uint other_row, uint column) const {
    const T value = (*this)(row, column);
    const T other = (*this)(other_row, column);
    set(row, column, other);
    set(other_row, column, value);
  }
};

template <typename T>
using ConstMatrix = Matrix<T, device const T*>;

inline void matrix_barrier() {
  threadgroup_barrier(mem_flags::mem_device);
}

// The first of a member's rows, which are a team's size apart, that is not above `row`.
inline uint own_row_from(Team<ulong> team, uint row) {
  return row + ((team.member - row) & (team.size - 1));
}

template <typename T>
T conj_if(bool condition, T x) {
  return condition ? conj(x) : x;
}

template <typename T>
real_t<T> squared_magnitude(T x) {
  return cast<real_t<T>>(x * conj(x));
}

// What LAPACK compares when it chooses a pivot.
template <typename T>
real_t<T> pivot_size(T x) {
  if constexpr (kIsComplex<T>) {
    return fabs(x.re) + fabs(x.im);
  } else {
    return fabs(x);
  }
}

// The largest element wins, and the first of equal ones. NaN is the largest.
template <typename Real>
struct Candidate {
  Real size;
  uint row;

  static Candidate none() { return {Real(-1), 0}; }
  static Candidate better(Candidate a, Candidate b) {
    if (sorts_before(a.size, b.size)) return b;
    return sorts_before(b.size, a.size) || a.row < b.row ? a : b;
  }
};

template <typename Real>
Candidate<Real> team_best(Team<ulong> team, Candidate<Real> own, threadgroup TeamScratch<Candidate<Real>>& scratch) {
  return team_reduce(team, own, scratch,
                     [](Candidate<Real> a, Candidate<Real> b) { return Candidate<Real>::better(a, b); });
}

// `info` keeps the first failure, as a column counted from 1. The launch that has column 0 initializes it.
inline void record_failure(device int* info, uint first_column, uint failure) {
  if (first_column == 0 || *info == 0) *info = int(failure);
}
