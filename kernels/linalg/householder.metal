// Householder reflectors I - tau v v', stored as in LAPACK: column j holds v below the diagonal, and v[j] is 1. A
// member always has the same rows, so members exchange nothing but sums.
#include "kernels/linalg/common.h"

// What a reflector needs to know of its column. The squares are summed at three scales, of which one neither
// overflows nor underflows.
template <typename T>
struct ColumnSums {
  using Real = real_t<T>;

  T head;
  Real tail;  // zero only if all that follows the head is
  Real shrunk, plain, grown;

  static Real scale() { return ldexp(Real(1), sizeof(Real) == 4 ? 80 : 600); }

  static ColumnSums of(T x, bool is_head) {
    return {is_head ? x : cast<T>(0), is_head ? Real(0) : pivot_size(x), squared_magnitude(x * (1 / scale())),
            squared_magnitude(x), squared_magnitude(x * scale())};
  }
  ColumnSums operator+(ColumnSums b) const {
    return {head + b.head, tail + b.tail, shrunk + b.shrunk, plain + b.plain, grown + b.grown};
  }
  Real norm() const {
    const Real factor = isinf(plain) ? scale() : (plain < 1 / scale() ? 1 / scale() : Real(1));
    return sqrt(factor > 1 ? shrunk : (factor < 1 ? grown : plain)) * factor;
  }
};

template <typename T>
ColumnSums<T> sum_column(Matrix<T> a, uint j, uint row, uint step) {
  ColumnSums<T> sums{};
  for (; row < a.rows; row += step) sums = sums + ColumnSums<T>::of(a(row, j), row == j);
  return sums;
}

// Turns some rows of column j into the reflector that zeroes it below the diagonal, and returns tau.
template <typename T>
T make_reflector(Matrix<T> a, uint j, uint row, uint step, ColumnSums<T> sums) {
  using Real = real_t<T>;
  if (sums.tail == 0 && (!kIsComplex<T> || sums.head == conj(sums.head))) return cast<T>(0);
  const Real beta = -copysign(sums.norm(), cast<Real>(sums.head));
  const T divisor = sums.head - cast<T>(beta);
  for (; row < a.rows; row += step) a.set(row, j, row == j ? cast<T>(beta) : a(row, j) / divisor);
  return -divisor / beta;
}

template <typename T>
struct Strip {
  static constexpr uint kWidth = kReflectedBytes / sizeof(T);
  T v[kWidth];

  Strip operator+(Strip other) const {
#pragma unroll
    for (uint k = 0; k < kWidth; ++k) other.v[k] += v[k];
    return other;
  }
};

// Columns past the edge of the matrix are clamped to the last one.
template <typename T>
Strip<T> read_strip(Matrix<T> c, uint row, uint column) {
  Strip<T> strip;
#pragma unroll
  for (uint k = 0; k < Strip<T>::kWidth; ++k) strip.v[k] = c(row, min(column + k, c.columns - 1));
  return strip;
}

// Applies reflector j to the strip of `c` that starts at `column`.
template <typename T, typename Reflectors>
void reflect_strip(Team<ulong> team, Reflectors reflectors, uint j, T tau, Matrix<T> c, uint column,
                   threadgroup TeamScratch<Strip<T>>& scratch) {
  Strip<T> sums{};
  for (uint i = own_row_from(team, j); i < c.rows; i += team.size) {
    const T v = i == j ? cast<T>(1) : conj(reflectors(i, j));
    const Strip<T> strip = read_strip(c, i, column);
#pragma unroll
    for (uint k = 0; k < Strip<T>::kWidth; ++k) sums.v[k] += v * strip.v[k];
  }
  sums = team_sum(team, sums, scratch);
  if (tau == cast<T>(0)) return;
  for (uint i = own_row_from(team, j); i < c.rows; i += team.size) {
    const T v = i == j ? tau : tau * reflectors(i, j);
    const Strip<T> strip = read_strip(c, i, column);
#pragma unroll
    for (uint k = 0; k < Strip<T>::kWidth; ++k) {
      if (column + k < c.columns) c.set(i, column + k, strip.v[k] - v * sums.v[k]);
    }
  }
}

template <typename T>
kernel void qr_panel(device T* data, constant BatchLayout& layout, device T* tau_data, constant BatchLayout& tau_layout,
                     constant uint& team_size, TEAM_PARAMETERS) {
  threadgroup TeamScratch<ColumnSums<T>> column_scratch;
  threadgroup TeamScratch<Strip<T>> strip_scratch;
  const Team<ulong> team = join_team<ulong>(team_size, group, tid);
  const Matrix<T> a(data, layout, team.index);
  const Matrix<T> taus(tau_data, tau_layout, team.index);
  for (uint j = 0; j < tau_layout.rows; ++j) {
    const uint row = own_row_from(team, j);
    const ColumnSums<T> sums = team_sum(team, sum_column(a, j, row, team.size), column_scratch);
    const T tau = make_reflector(a, j, row, team.size, sums);
    if (team.member == 0 && a.exists()) taus.set(j, 0, tau);
    for (uint column = j + 1; column < layout.columns; column += Strip<T>::kWidth)
      reflect_strip(team, a, j, conj(tau), a, column, strip_scratch);
  }
}

// A column that is too tall for a team takes two launches, with a row of threadgroups for each matrix.
template <typename T>
kernel void qr_sum_column(device ColumnSums<T>* parts, device T* data, constant BatchLayout& layout,
                          uint3 groups [[threadgroups_per_grid]], TEAM_PARAMETERS) {
  threadgroup TeamScratch<ColumnSums<T>> scratch;
  const Matrix<T> a(data, layout, group.y);
  const ColumnSums<T> own = sum_column(a, 0, group.x * kTeamGroupSize + tid, groups.x * kTeamGroupSize);
  const ColumnSums<T> sums = team_sum(join_team<ulong>(kTeamGroupSize, group, tid), own, scratch);
  if (tid == 0) parts[ulong(group.y) * groups.x + group.x] = sums;
}

template <typename T>
kernel void qr_finish_column(device const ColumnSums<T>* parts, device T* data, constant BatchLayout& layout,
                             device T* tau_data, constant BatchLayout& tau_layout,
                             uint3 groups [[threadgroups_per_grid]], TEAM_PARAMETERS) {
  threadgroup TeamScratch<ColumnSums<T>> scratch;
  ColumnSums<T> own{};
  if (tid < groups.x) own = parts[ulong(group.y) * groups.x + tid];
  const ColumnSums<T> sums = team_sum(join_team<ulong>(kTeamGroupSize, group, tid), own, scratch);
  const uint row = group.x * kTeamGroupSize + tid;
  const T tau = make_reflector(Matrix<T>(data, layout, group.y), 0, row, groups.x * kTeamGroupSize, sums);
  if (row == 0) Matrix<T>(tau_data, tau_layout, group.y).set(0, 0, tau);
}

// Multiplies by the product of the reflectors, or by its adjoint. A team has one strip of one matrix.
template <typename T>
kernel void reflect_strips(device T* c_data, constant BatchLayout& c_layout, device const T* v_data,
                           constant BatchLayout& v_layout, device const T* tau_data, constant BatchLayout& tau_layout,
                           constant bool& adjoint, constant uint& team_size, TEAM_PARAMETERS) {
  threadgroup TeamScratch<Strip<T>> scratch;
  const Team<ulong> team = join_team<ulong>(team_size, group, tid);
  const uint strips = (c_layout.columns - 1) / Strip<T>::kWidth + 1;
  const ulong index = team.index / strips;
  const uint column = uint(team.index - index * strips) * Strip<T>::kWidth;
  const Matrix<T> c(c_data, c_layout, index);
  const ConstMatrix<T> reflectors(v_data, v_layout, index);
  const ConstMatrix<T> taus(tau_data, tau_layout, index);
  for (uint step = 0; step < tau_layout.rows; ++step) {
    const uint j = adjoint ? step : tau_layout.rows - 1 - step;
    reflect_strip(team, reflectors, j, c.exists() ? conj_if(adjoint, taus(j)) : cast<T>(0), c, column, scratch);
  }
}

// Writes each v in full, and tau v', as contiguous rows.
template <typename T>
kernel void unpack_reflectors(device T* plain, device T* scaled, device const T* v_data, constant BatchLayout& v_layout,
                              device const T* tau_data, constant BatchLayout& tau_layout, constant bool& adjoint,
                              uint3 position [[thread_position_in_grid]]) {
  const uint i = position.x, j = position.y;
  const T v = i > j ? ConstMatrix<T>(v_data, v_layout, position.z)(i, j) : cast<T>(i == j ? 1 : 0);
  const T tau = conj_if(adjoint, ConstMatrix<T>(tau_data, tau_layout, position.z)(j));
  const ulong at = (ulong(position.z) * v_layout.columns + j) * v_layout.rows + i;
  plain[at] = v;
  scaled[at] = tau * conj(v);
}
