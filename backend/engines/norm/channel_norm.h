// Batch norm and group norm take three launches in each direction. This engine has the first and the last:
//
//   1. Several teams each sum one split of a channel, into [channels, splits] partial sums.
//   2. The op's own small kernel merges those into Coefficients for each channel.
//   3. The coefficients are applied to every element.
#pragma once

#include "backend/launch/teams.h"
#include "kernels/norm/channel_norm.h"

namespace ingot {

class ChannelNorm {
 public:
  // Whether a channel spans the batch, or each image has channels of its own.
  enum class Scope : uint8_t { Batch, Image };

  // The input is [images, channels, ...] and not empty. The backward pass gives `grad_output`.
  ChannelNorm(Scope scope, const Tensor& input, const Tensor& grad_output = {});

  int64_t splits() const { return splits_; }
  ScalarType compute_dtype() const;

  Tensor moments() const { return sum({}, 1); }
  // Each run of `per_mean` channels has one of the contiguous `means`.
  Tensor gradient_totals(const Tensor& means, int64_t per_mean) const { return sum(means, per_mean); }

  Tensor empty_coefficients() const;
  // The results have the input's memory format.
  Tensor apply(const Tensor& coefficients) const { return apply(coefficients, input_, grad_output_); }
  Tensor apply_to_gradient_alone(const Tensor& coefficients) const { return apply(coefficients, grad_output_, {}); }

 private:
  void plan_planes();
  void plan_columns();
  template <class Index>
  PlaneParams<Index> plane_params(int64_t per_center) const;
  template <class Index>
  ColumnParams<Index> column_params(int64_t per_center) const;
  Grid column_grid() const { return flat_grid(batches_ * splits_ * tiles()); }
  int64_t tiles() const { return ceil_div(channels_, width_ * lanes_); }
  bool is_ragged() const { return plane_ % width_ != 0; }
  int64_t packs_in_plane() const;

  Tensor sum(const Tensor& centers, int64_t per_center) const;
  Tensor apply(const Tensor& coefficients, const Tensor& input, const Tensor& grad_output) const;

  Tensor input_;
  Tensor grad_output_;
  bool columns_;
  // The tensor is [batches, rows, channels, plane]. Columns have planes of 1, and planes have one batch.
  int64_t batches_ = 1;
  int64_t rows_ = 1;
  int64_t channels_ = 1;
  int64_t plane_ = 1;
  int64_t width_ = 1;
  int64_t lanes_ = 1;  // threads in a team, or across a tile of columns
  int64_t splits_ = 1;
  int64_t span_ = 1;
};

// For `teams` teams that each merge `terms` partial sums.
struct Merge {
  Merge(int64_t teams, int64_t terms, int64_t splits, int64_t count, int64_t groups = 1, int64_t group_size = 1);

  MergeParams params;
  Grid grid;
};

// The dtype of two optional vectors that hold a value for each channel: the input's, or the one that it is computed in.
ScalarType check_channel_vectors(std::string_view op, const char* names, const Tensor& input, const Tensor& first,
                                 const Tensor& second, ScalarType if_absent);

}  // namespace ingot
